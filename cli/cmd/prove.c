// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* tbv prove: runs a command, and weighs its RDMA bytes against its IP bytes. */
#include "cmd/commands.h"
#include "model/fabric.h"
#include "model/meter.h"
#include "model/ports.h"
#include "util/files.h"
#include "util/options.h"
#include "util/process.h"
#include "util/quantity.h"

#include <errno.h>
#include <unistd.h>

#define DEFAULT_MINIMUM MIB
#define LOOK_SECONDS 0.5
/* Setting connections up takes a few datagrams of the kernel's. */
#define LEAST_WORTH_TELLING (64 * KIB)

struct proof {
	struct meter meter;
	long long minimum;
	struct list ignored;

	int status;
	struct traffic traffic;
	/* Interfaces other than the ports', with their bytes. */
	struct list others;
	long long *other_bytes;

	long long rdma_bytes, ip_bytes;
};

static bool carries_port(const struct devices *ports, const char *interface)
{
	for (size_t i = 0; i < ports->count; i++) {
		const char *own = ports->item[i].kind == KIND_USB4 ?
					  USB4_INTERFACE :
					  ports->item[i].interface;

		if (own &&
		    (same(interface, own) ||
		     file_exists("/sys/class/net/%s/upper_%s", interface, own)))
			return true;
	}
	return false;
}

/* Bridges, VLANs and tunnels are left out, as their bytes also cross these. */
static void start_counting_others(struct proof *proof)
{
	struct list all = file_names("/sys/class/net", "*");

	proof->other_bytes = scratch(all.count * sizeof(*proof->other_bytes));
	for (size_t i = 0; i < all.count; i++) {
		const char *name = all.item[i];

		if (carries_port(&proof->meter.ports, name) ||
		    !file_exists("/sys/class/net/%s/device", name))
			continue;
		proof->other_bytes[proof->others.count] = interface_bytes(name);
		list_add(&proof->others, name);
	}
}

static void pass_signal_on(pid_t command)
{
	int number = __atomic_exchange_n(&stop_signal, 0, __ATOMIC_RELAXED);

	/* The terminal sends its own Ctrl-C to the command. */
	if (number &&
	    (number != SIGINT || tcgetpgrp(STDIN_FILENO) != getpgrp()))
		kill(command, number);
}

static int follow_command(struct proof *proof, pid_t command)
{
	int child = open_child(command), status;

	while (!reap_children(command, &status)) {
		pass_signal_on(command);
		if (!wait_readable(child, LOOK_SECONDS) && !stop_signal)
			meter_look(&proof->meter);
	}
	close(child);
	return status;
}

static void run_command(struct proof *proof, const char *const *argv,
			int output)
{
	pid_t command;

	start_counting_others(proof);
	meter_start(&proof->meter);
	adopt_orphans();
	catch_stop_signals();
	command = spawn(argv, STDIN_FILENO, output, STDERR_FILENO, false);
	if (command < 0)
		die("cannot run %s: %s", argv[0], strerror(errno));
	proof->status = follow_command(proof, command);

	proof->traffic = meter_read(&proof->meter);
	for (size_t i = 0; i < proof->others.count; i++) {
		long long moved = interface_bytes(proof->others.item[i]) -
				  proof->other_bytes[i];

		proof->other_bytes[i] = moved > 0 ? moved : 0;
	}
}

static void count_ip(struct proof *proof, const char *interface,
		     long long bytes)
{
	if (bytes > 0 && !list_has(&proof->ignored, interface) &&
	    !list_has(&proof->ignored, "all"))
		proof->ip_bytes += bytes;
}

/* Why it is not proven, or NULL. */
static const char *judge(struct proof *proof)
{
	const char *doubt = meter_doubt(&proof->meter);

	proof->rdma_bytes = rdma_bytes(&proof->traffic);
	for (size_t i = 0; i < proof->traffic.count; i++) {
		const struct flow *flow = &proof->traffic.flow[i];

		count_ip(proof, flow->interface, flow->ip_tx + flow->ip_rx);
	}
	for (size_t i = 0; i < proof->others.count; i++)
		count_ip(proof, proof->others.item[i], proof->other_bytes[i]);

	if (proof->status)
		return format("the command failed with status %d",
			      proof->status);
	if (proof->rdma_bytes < 0)
		return format("%s has no byte counters that tbv knows",
			      port_names(&proof->meter.ports));
	if (proof->rdma_bytes < proof->minimum)
		return format(
			"%s went over RDMA to or from other hosts, under the minimum of %s, and %s over IP",
			byte_size(proof->rdma_bytes), byte_size(proof->minimum),
			byte_size(proof->ip_bytes));
	if (proof->rdma_bytes < proof->ip_bytes)
		return format("more went over IP (%s) than over RDMA (%s)",
			      byte_size(proof->ip_bytes),
			      byte_size(proof->rdma_bytes));
	if (doubt)
		return format("%s; --all-processes counts the whole host",
			      doubt);
	return NULL;
}

static struct list warnings_of(const struct proof *proof)
{
	const struct meter *meter = &proof->meter;
	struct list warnings = {};

	if (meter->others_bytes >= LEAST_WORTH_TELLING)
		list_add(
			&warnings,
			format("others moved %s over RDMA meanwhile, which is not counted; --all-processes counts it, as for a mount or a daemon",
			       byte_size(meter->others_bytes)));
	if (proof->traffic.estimated)
		list_add(
			&warnings,
			"soft-RoCE shares its interface's counters with IP, so the split is an estimate that errs against RDMA");
	return warnings;
}

static const char *device_names(const struct proof *proof)
{
	const struct devices *ports = &proof->meter.ports;

	return plain(ports->count > 1 ? port_names(ports) : ports->item->name);
}

static bool worth_showing(const struct flow *flow)
{
	return flow->present || flow->rdma_tx > 0 || flow->rdma_rx > 0;
}

static const char *count_text(long long bytes)
{
	return bytes < 0 ? "unknown" : byte_size(bytes);
}

static void print_proof(const struct proof *proof, const char *objection)
{
	struct list warnings = warnings_of(proof);

	printf("%s\n", paint(BOLD, format("%-18s %11s %13s %11s %11s  errors",
					  "peer", "RDMA sent", "RDMA received",
					  "IP sent", "IP received")));
	for (size_t i = 0; i < proof->traffic.count; i++) {
		const struct flow *flow = &proof->traffic.flow[i];

		if (worth_showing(flow))
			printf("%-18s %11s %13s %11s %11s  %s\n", flow->name,
			       count_text(flow->rdma_tx),
			       count_text(flow->rdma_rx),
			       count_text(flow->ip_tx), count_text(flow->ip_rx),
			       flow_errors(flow) ?: "none");
	}
	for (size_t i = 0; i < proof->others.count; i++)
		if (proof->other_bytes[i])
			printf("IP on %s: %s\n", plain(proof->others.item[i]),
			       byte_size(proof->other_bytes[i]));
	for (size_t i = 0; i < warnings.count; i++)
		printf("%s: %s\n", paint(YELLOW, "warning"), warnings.item[i]);
	if (objection)
		printf("%s: %s\n", paint(RED, "not proven"), plain(objection));
	else
		printf("%s: %s went over RDMA on %s, and %s over IP\n",
		       paint(GREEN, "proven"), byte_size(proof->rdma_bytes),
		       device_names(proof), byte_size(proof->ip_bytes));
}

static void print_json(const struct proof *proof, const char *objection)
{
	json_object *report = new_object(), *peers, *others;

	put_flag(report, "proven", !objection);
	put_text(report, "reason", objection);
	put_text(report, "device", device_names(proof));
	put_whole(report, "exit_status", proof->status);
	put_real(report, "seconds", proof->traffic.time);
	put_whole(report, "rdma_bytes", proof->rdma_bytes);
	put_flag(report, "all_processes", proof->meter.whole_host);
	put_whole(report, "others_rdma_bytes", proof->meter.others_bytes);
	put_whole(report, "ip_bytes", proof->ip_bytes);
	put_whole(report, "minimum_bytes", proof->minimum);
	peers = put_array(report, "peers");
	for (size_t i = 0; i < proof->traffic.count; i++) {
		const struct flow *flow = &proof->traffic.flow[i];
		json_object *peer;

		if (!worth_showing(flow))
			continue;
		peer = append_object(peers);
		put_text(peer, "name", flow->name);
		describe_flow(peer, flow);
	}
	others = put_object(report, "other_interface_bytes");
	for (size_t i = 0; i < proof->others.count; i++)
		put_whole(others, plain(proof->others.item[i]),
			  proof->other_bytes[i]);
	put_words(report, "warnings", warnings_of(proof).item);
	puts(json_text(report));
}

static void check_ignored(const struct list *ignored)
{
	for (size_t i = 0; i < ignored->count; i++)
		if (!same(ignored->item[i], "all") &&
		    !file_exists("/sys/class/net/%s", ignored->item[i]))
			notice("--ignore: there is no interface '%s'",
			       ignored->item[i]);
}

int prove_main(int argc, char **argv)
{
	struct list devices = {}, ignored = {};
	const char *minimum = NULL, *objection;
	struct proof proof = {};
	bool json = false;
	const struct option_spec options[] = {
		VALUE("min", "BYTES", &minimum,
		      "the least RDMA, sent plus received; default 1M"),
		LIST("ignore", "INTERFACE,...", &ignored,
		     "do not hold IP on these, or on 'all', against it"),
		FLAG("all-processes", &proof.meter.whole_host,
		     "count the whole host's RDMA, as for a mount or a daemon"),
		DEVICES_LIST(&devices),
		FLAG("json", &json,
		     "report as JSON; the command's output goes to stderr"),
		{},
	};
	struct list command = parse_options(argc, argv, options).passed_on;

	proof.minimum = option_bytes("--min", minimum, DEFAULT_MINIMUM);
	if (!command.count)
		misuse("no command to run");
	proof.ignored = list_items(&ignored);
	check_ignored(&proof.ignored);
	devices = list_items(&devices);
	proof.meter.ports = ports_of_job(&devices);
	run_command(&proof, command.item, json ? STDERR_FILENO : STDOUT_FILENO);
	objection = judge(&proof);
	(json ? print_json : print_proof)(&proof, objection);
	return objection ? EXIT_FINDING : EXIT_SUCCESS;
}
