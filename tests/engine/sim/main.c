// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Runs the engine between simulated hosts, once for each seed. */

#include <fnmatch.h>
#include <getopt.h>
#include <signal.h>
#include <unistd.h>

#include "script.h"
#include "traffic.h"

/* A run in which nothing completes for this long, or this often, has hung. */
#define HANG_NS (60 * TBV_SEC)
#define HANG_STEPS 3000000

static const char usage[] =
	"Usage: sim [--seed FIRST] [--seeds COUNT] [--operations EACH]\n"
	"           [--at-least OPERATIONS] [--relay]\n"
	"       sim --scripted [PATTERN]\n"
	"Goes on past COUNT seeds until OPERATIONS have succeeded.\n"
	"There are two hosts, or with --relay up to eight, which log in.\n";

#define COUNTER_NAME(id, name) #name,
static const char *const counter_names[] = { TBV_COUNTERS(COUNTER_NAME) };
static u64 counters[TBV_COUNTER_COUNT];
static char failure[256];

const char *__asan_default_options(void)
{
	return "abort_on_error=1:quarantine_size_mb=16:malloc_context_size=0:"
	       "detect_stack_use_after_return=0";
}

const char *__ubsan_default_options(void)
{
	return "abort_on_error=1:print_stacktrace=1";
}

static void report_failure(int signal)
{
	(void)signal;
	_exit(write(STDOUT_FILENO, failure, strlen(failure)) < 0 ? 2 : 1);
}

static void run_to_the_end(void)
{
	u64 progress = 0, since = now, steps = 0;

	while (!connections_done() || !reconnects_done() || !datagrams_done() ||
	       !leavers_done() || !faults_done()) {
		u64 finished = totals.succeeded + totals.failed +
			       totals.datagrams + totals.packets;

		if (finished != progress) {
			progress = finished;
			since = now;
			steps = 0;
		}
		if (clock_step() && now - since < HANG_NS &&
		    steps++ < HANG_STEPS)
			continue;
		connections_describe();
		check(false, "hung at %llu ns", now);
	}
}

static void watch_memory(struct port *port)
{
	connections_watch(port);
	reconnects_watch();
}

static void two_hosts(struct network_shape *shape, u32 operations)
{
	datagrams_offer_ops(&shape->ops);
	network_start(shape);
	faults_plan();
	network_connect();
	connections_start(operations ?: one_of(200, 200, 200, 2500));
	reconnects_start();
	net.after_frame = watch_memory;
	datagrams_start();
	for (u32 count = below(4); count; count--)
		leavers_add(&net.ports[one_in(6) ? PORT_LOOPBACK : below(2)]);
	faults_start();
	run_to_the_end();
	reconnects_stop();
	datagrams_stop();
	network_stop();

	totals.packed_frames += net.packed_frames;
	for (u32 i = 0; i < PORT_COUNT; i++)
		for (u32 which = 0; which < TBV_COUNTER_COUNT; which++)
			counters[which] += port_counter(&net.ports[i], which);
}

static void simulate(u64 seed, u32 operations, bool relaying)
{
	struct network_shape shape = {};

	clock_start(seed * 0x2545f4914f6cdd1dULL, seed % 2 ? 30 : 0);
	shape.rails = relaying ? one_of(1, 2) : one_of(1, 2, 4, 4, MAX_WIRES);
	shape.capacity = one_in(4) ? TBV_MIN_CAPACITY : TBV_RX_CAPACITY;
	shape.depth = one_of(TBV_DEFAULT_DEPTH, TBV_DEFAULT_DEPTH, 2, 16,
			     TBV_TX_RING_SIZE - TBV_STATUS_BUFFERS - 1);
	if (relaying)
		all_to_all(&shape, operations, counters);
	else
		two_hosts(&shape, operations);
	check(!counters[TBV_DROP_MALFORMED], "a frame is taken for malformed");
}

static void print_totals(u64 seeds)
{
	printf("%llu seeds, %llu faults: %llu operations succeeded (%llu bytes) and %llu failed as they had to; %llu datagrams, %llu Ethernet packets\n",
	       seeds, totals.faults, totals.succeeded, totals.bytes,
	       totals.failed, totals.datagrams, totals.packets);
	printf("  %llu packed frames; %llu programs left in mid-message\n",
	       totals.packed_frames, totals.left_in_mid_message);
	for (u32 which = 0; which < TBV_COUNTER_COUNT; which++)
		if (counters[which])
			printf("  %s: %llu\n", counter_names[which],
			       counters[which]);
}

static int run_scripts(const char *pattern)
{
	for (const struct script *script = scripts; script;
	     script = script->next) {
		if (fnmatch(pattern, script->name, 0))
			continue;
		snprintf(failure, sizeof(failure), "FAIL %s: see above\n",
			 script->name);
		script->run();
		printf("PASS %s\n", script->name);
		fflush(stdout);
	}
	return 0;
}

static u64 number(const char *text)
{
	char *end;
	u64 value = strtoull(text, &end, 0);

	if (end == text || *end) {
		fprintf(stderr, "sim: '%s' is not a number\n", text);
		exit(2);
	}
	return value;
}

int main(int argc, char **argv)
{
	static const struct option options[] = {
		{ "seed", required_argument, NULL, 's' },
		{ "seeds", required_argument, NULL, 'c' },
		{ "operations", required_argument, NULL, 'o' },
		{ "at-least", required_argument, NULL, 'a' },
		{ "relay", no_argument, NULL, 'r' },
		{ "scripted", no_argument, NULL, 'S' },
		{ "help", no_argument, NULL, 'h' },
		{}
	};
	u64 first = 1, seeds = 1, operations = 0, at_least = 0, done;
	bool relaying = false, scripted = false;
	int option;

	while ((option = getopt_long(argc, argv, "", options, NULL)) != -1) {
		if (option == 's') {
			first = number(optarg);
		} else if (option == 'c') {
			seeds = number(optarg);
		} else if (option == 'o') {
			operations = number(optarg);
		} else if (option == 'a') {
			at_least = number(optarg);
		} else if (option == 'r') {
			relaying = true;
		} else if (option == 'S') {
			scripted = true;
		} else {
			fputs(usage, option == 'h' ? stdout : stderr);
			return option == 'h' ? 0 : 2;
		}
	}

	signal(SIGABRT, report_failure);
	if (scripted)
		return run_scripts(optind < argc ? argv[optind] : "*");
	for (done = 0; done < seeds || totals.succeeded < at_least; done++) {
		snprintf(
			failure, sizeof(failure),
			"FAIL simulation: seed %llu; replay it with lab/enter --image dev tests/engine/sim/run --seed %llu --operations %llu%s\n",
			first + done, first + done, operations,
			relaying ? " --relay" : "");
		simulate(first + done, operations, relaying);
	}
	print_totals(done);
	puts("PASS simulation");
	return 0;
}
