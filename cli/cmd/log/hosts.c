// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Keeps an entry for each process, and at the end joins those of one host. */
#include "cmd/log/hosts.h"

/* Finds the slot of the entry whose writer starts with these bytes, or a free one. */
static uint16_t *find_slot(struct log_hosts *hosts, uint16_t *slots,
			   const void *key, size_t size)
{
	size_t hash = 0;

	for (size_t i = 0; i < size; i++)
		if (((const uint8_t *)key)[i])
			hash = (hash ^ ((const uint8_t *)key)[i]) * 0x01000193;
	for (hash ^= hash >> 15;; hash++) {
		uint16_t *slot = &slots[hash % WRITER_SLOTS];

		if (!*slot ||
		    !memcmp(&hosts->host[*slot - 1].writer, key, size))
			return slot;
	}
}

static uint16_t *name_slot(struct log_hosts *hosts, const char *name)
{
	return find_slot(hosts, hosts->by_name, name, strlen(name) + 1);
}

bool knows_name(struct log_hosts *hosts, const char *name)
{
	return *name_slot(hosts, name);
}

static struct log_host *add_writer(struct log_hosts *hosts,
				   const struct writer *writer)
{
	if (hosts->count >= MAX_WRITERS) {
		hosts->count = MAX_WRITERS + 1;
		strcpy(hosts->host[MAX_WRITERS].writer.name, "(others)");
		return &hosts->host[MAX_WRITERS];
	}
	hosts->host[hosts->count++].writer = *writer;
	*find_slot(hosts, hosts->by_writer, writer, sizeof(*writer)) =
		hosts->count;
	*name_slot(hosts, writer->name) = hosts->count;
	return &hosts->host[hosts->count - 1];
}

struct log_host *find_writer(struct log_hosts *hosts,
			     const struct writer *writer)
{
	uint16_t slot =
		*find_slot(hosts, hosts->by_writer, writer, sizeof(*writer));

	return slot ? &hosts->host[slot - 1] : add_writer(hosts, writer);
}

static bool agree(const char *a, const char *b)
{
	return !*a || !*b || same(a, b);
}

struct log_host *set_address(struct log_hosts *hosts, struct log_host *host,
			     const char *address)
{
	if (!agree(host->address, address))
		host = add_writer(hosts, &host->writer);
	if (host != &hosts->host[MAX_WRITERS])
		snprintf(host->address, sizeof(host->address), "%s", address);
	return host;
}

static bool are_one_host(const struct log_host *a, const struct log_host *b)
{
	if (!same(a->writer.name, b->writer.name))
		return false;
	if (*a->address && *b->address)
		return same(a->address, b->address);
	return agree(a->writer.origin, b->writer.origin);
}

#define KEEP_LONGER(sum, more, field)                             \
	do {                                                      \
		if (strlen((more)->field) > strlen((sum)->field)) \
			strcpy((sum)->field, (more)->field);      \
	} while (0)

static void add_host(struct log_host *sum, const struct log_host *more)
{
	KEEP_LONGER(sum, more, writer.origin);
	KEEP_LONGER(sum, more, address);
	KEEP_LONGER(sum, more, devices);
	KEEP_LONGER(sum, more, plugin);
	for (int over = 0; over < TRANSPORTS; over++) {
		sum->channels[over] += more->channels[over];
		sum->chose[over] |= more->chose[over];
	}
	sum->gpudirect_channels += more->gpudirect_channels;
	sum->local_channels += more->local_channels;
	sum->lists_sockets |= more->lists_sockets;
	add_symptoms(&sum->symptoms, &more->symptoms);
}

void merge_hosts(struct log_hosts *hosts)
{
	size_t kept = 0;

	for (size_t i = 0; i < hosts->count; i++) {
		struct log_host process = hosts->host[i];
		size_t at = 0;

		hosts->host[i] = (struct log_host){};
		while (at < kept && !are_one_host(&hosts->host[at], &process))
			at++;
		if (at < kept)
			add_host(&hosts->host[at], &process);
		else
			hosts->host[kept++] = process;
	}
	hosts->count = kept;
}
