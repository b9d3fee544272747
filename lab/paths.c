// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * A plugin for QEMU that counts a guest's instructions on a path from one function
 * to another, and in each function. docs/dev/lab.md has its files.
 */

#include <inttypes.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define MAX_CPUS 8
#define MAX_PATHS 8
/* In blocks. A longer path is no sample. */
#define HISTORY (1U << 14)
#define ORDERS_INTERVAL (1U << 12)

/* Version 7 of QEMU's interface, whose header Debian does not ship. */
int qemu_plugin_version = 7;
int qemu_plugin_install(uint64_t id, const void *info, int argc, char **argv);
void qemu_plugin_register_vcpu_tb_trans_cb(uint64_t id,
					   void (*call)(void *tb, void *data),
					   void *data);
void qemu_plugin_register_vcpu_tb_exec_cb(void *tb,
					  void (*call)(unsigned int cpu,
						       void *data),
					  int flags, void *data);
size_t qemu_plugin_tb_n_insns(void *tb);
uint64_t qemu_plugin_tb_vaddr(void *tb);

struct block {
	uint64_t address;
	uint64_t length;
	uint64_t runs; /* CPUs that race here may lose a few */
	struct block *next;
};

struct symbol {
	uint64_t address;
	char *name;
	uint64_t instructions;
};

struct path {
	char *name;
	uint64_t from, via[2], to;
	uint64_t least;
	struct sample {
		uint64_t began;
		unsigned int passed;
	} samples[MAX_CPUS];
};

static struct cpu {
	const struct block *history[HISTORY];
	uint64_t count;
} cpus[MAX_CPUS];

/* Guards the list of blocks, the symbols, each path's least count and the files. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct block *blocks;
static struct symbol *symbols;
static size_t symbol_count;
static struct path paths[MAX_PATHS];
static _Atomic unsigned int path_count;
static char *prefix, *orders;

static FILE *open_file(const char *suffix, const char *mode)
{
	char name[4096];
	FILE *file;

	snprintf(name, sizeof(name), "%s.%s", prefix, suffix);
	file = fopen(name, mode);
	if (!file) {
		perror(name);
		exit(1);
	}
	return file;
}

static int by_address(const void *a, const void *b)
{
	const struct symbol *first = a, *second = b;

	return (first->address > second->address) -
	       (first->address < second->address);
}

/* The first stands for all that lies below the others. */
static void read_symbols(void)
{
	FILE *file = open_file("symbols", "r");
	struct symbol symbol = { .name = "programs" };

	symbol_count = 0;
	do {
		symbols = reallocarray(symbols, symbol_count + 1,
				       sizeof(*symbols));
		if (!symbols)
			abort();
		symbols[symbol_count++] = symbol;
		/* NOLINTNEXTLINE(cert-err34-c): the kernel and nm have written it */
	} while (fscanf(file, "%" SCNx64 " %*c %ms%*[^\n]", &symbol.address,
			&symbol.name) == 2);
	fclose(file);
	qsort(symbols, symbol_count, sizeof(*symbols), by_address);
}

static struct symbol *symbol_at(uint64_t address)
{
	size_t low = 0, high = symbol_count;

	while (high - low > 1) {
		size_t middle = (low + high) / 2;

		*(symbols[middle].address <= address ? &low : &high) = middle;
	}
	return &symbols[low];
}

static uint64_t address_of(const char *name)
{
	for (size_t i = 0; i < symbol_count; i++)
		if (!strcmp(symbols[i].name, name))
			return symbols[i].address;
	fprintf(stderr, "paths: the guest has no function '%s'\n", name);
	exit(1);
}

static void write_profile(const char *name)
{
	FILE *file = open_file(name, "w");

	for (size_t i = 0; i < symbol_count; i++) {
		if (symbols[i].instructions)
			fprintf(file, "%" PRIu64 " %s\n",
				symbols[i].instructions, symbols[i].name);
		symbols[i].instructions = 0;
	}
	fclose(file);
}

static void profile_all(const char *name)
{
	for (struct block *block = blocks; block; block = block->next) {
		symbol_at(block->address)->instructions +=
			block->runs * block->length;
		block->runs = 0;
	}
	write_profile(name);
}

static void add_path(char word[][64])
{
	paths[path_count] = (struct path){
		.name = strdup(word[0]),
		.from = address_of(word[1]),
		.via = { address_of(word[2]), address_of(word[3]) },
		.to = address_of(word[4]),
		.least = UINT64_MAX,
	};
	path_count++;
}

static void obey(const char *line)
{
	char word[5][64];

	if (!strcmp(line, "symbols\n"))
		read_symbols();
	else if (sscanf(line, "profile %63s", word[0]) == 1)
		profile_all(word[0]);
	else if (sscanf(line, "path %63s %63s %63s %63s %63s", word[0], word[1],
			word[2], word[3], word[4]) == 5 &&
		 path_count < MAX_PATHS)
		add_path(word);
}

static void take_orders(void)
{
	char line[512];
	FILE *file;

	pthread_mutex_lock(&lock);
	file = fopen(orders, "r");
	if (file) {
		path_count = 0;
		/* NOLINTNEXTLINE(clang-analyzer-unix.BlockInCriticalSection): the CPUs are to wait */
		while (fgets(line, sizeof(line), file))
			obey(line);
		fclose(file);
		unlink(orders);
	}
	pthread_mutex_unlock(&lock);
}

/* An interrupt or a timer only ever adds, so the least sample is the bare path. */
static void end_sample(struct path *path, const struct cpu *cpu, uint64_t began)
{
	uint64_t sum = 0;

	for (uint64_t i = began; i < cpu->count; i++)
		sum += cpu->history[i % HISTORY]->length;
	pthread_mutex_lock(&lock);
	if (sum < path->least) {
		path->least = sum;
		for (uint64_t i = began; i < cpu->count; i++) {
			const struct block *block = cpu->history[i % HISTORY];

			symbol_at(block->address)->instructions +=
				block->length;
		}
		write_profile(path->name);
	}
	pthread_mutex_unlock(&lock);
}

static void follow(struct path *path, unsigned int number, uint64_t address)
{
	struct sample *sample = &path->samples[number];
	const struct cpu *cpu = &cpus[number];

	if (address == path->from)
		*sample = (struct sample){ .began = cpu->count };
	while (sample->passed < 2 && address == path->via[sample->passed])
		sample->passed++;
	if (address != path->to || sample->passed < 2)
		return;
	if (sample->began && cpu->count - sample->began < HISTORY)
		end_sample(path, cpu, sample->began);
	*sample = (struct sample){};
}

static void block_runs(unsigned int number, void *data)
{
	struct cpu *cpu = &cpus[number % MAX_CPUS];
	struct block *block = data;

	for (unsigned int i = 0; i < path_count; i++)
		follow(&paths[i], number % MAX_CPUS, block->address);
	block->runs++;
	cpu->history[cpu->count++ % HISTORY] = block;
	if (!(cpu->count % ORDERS_INTERVAL) && !access(orders, F_OK))
		take_orders();
}

static void block_is_translated(void *tb, void *unused)
{
	struct block *block = malloc(sizeof(*block));

	(void)unused;
	if (!block)
		abort();
	pthread_mutex_lock(&lock);
	*block = (struct block){ qemu_plugin_tb_vaddr(tb),
				 qemu_plugin_tb_n_insns(tb), 0, blocks };
	blocks = block;
	pthread_mutex_unlock(&lock);
	qemu_plugin_register_vcpu_tb_exec_cb(tb, block_runs, 0, block);
}

/* Its one argument is out=PREFIX. */
int qemu_plugin_install(uint64_t id, const void *info, int argc, char **argv)
{
	(void)info;
	/* NOLINTNEXTLINE(cert-err34-c): no number is read */
	if (argc != 1 || sscanf(argv[0], "out=%m[^\n]", &prefix) != 1 ||
	    asprintf(&orders, "%s.orders", prefix) < 0)
		return 1;
	qemu_plugin_register_vcpu_tb_trans_cb(id, block_is_translated, NULL);
	return 0;
}
