// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Judges the result of tbv bench, and writes it as a table, CSV or a bug report. */
#include "cmd/bench/output.h"

#include "cmd/doctor/doctor.h"
#include "cmd/status.h"
#include "util/files.h"
#include "util/process.h"

#include <math.h>

#define LARGE_MESSAGE (64 * KIB)
#define SMALL_MESSAGE 64
#define MAX_KERNEL_LINES 200

static const char *const columns[] = {
	"rdma_latency_us", "rdma_p99_us", "rdma_gbps",
	"tcp_latency_us",  "tcp_p99_us",  "tcp_gbps",
};

struct expectation {
	double percent;
	/* 0 where only TCP gives a yardstick. */
	double latency_us;
};

/* AMD's USB4 controllers move about half of what their cables signal. */
static struct expectation expectation_for(json_object *node)
{
	if (same(get_text(node, "kind"), "usb4"))
		return (struct expectation){ 45, 0 };
	if (same(get_text(node, "kind"), "software"))
		return (struct expectation){ 0, 0 };
	return (struct expectation){
		80, same(get_text(node, "link_layer"), "InfiniBand") ? 2 : 6
	};
}

void judge_result(json_object *result, double least_percent)
{
	json_object *rows = get_value(result, "rows"), *row, *smallest = NULL;
	struct expectation expected =
		expectation_for(get_value(result, "client"));
	double peak = 0, largest = 0, link = get_real(result, "link_gbps"),
	       percent, latency;
	struct list advice = {};

	for_each_item(row, rows) {
		peak = fmax(peak, get_real(row, "rdma_gbps"));
		largest = fmax(largest, get_real(row, "bytes"));
		if (!smallest && get_real(row, "bytes") <= SMALL_MESSAGE)
			smallest = row;
	}
	percent = link > 0 ? 100 * peak / link : -1;
	if (percent >= 0 && percent < expected.percent &&
	    largest >= LARGE_MESSAGE)
		list_add(
			&advice,
			format("Expect at least %g%% of the link. Run tbv doctor on both hosts; look at %s.",
			       expected.percent,
			       expected.latency_us ?
				       "MTU, PFC, cable, PCIe and NUMA, in that order" :
				       "cable speed and rails"));
	latency = get_real(smallest, "rdma_latency_us");
	if (expected.latency_us && latency > expected.latency_us)
		list_add(
			&advice,
			format("Expect small messages to take under %g us. Look at ASPM, NUMA and the CPU's power saving.",
			       expected.latency_us));
	else if (expected.percent && get_real(smallest, "tcp_latency_us") > 0 &&
		 latency > get_real(smallest, "tcp_latency_us"))
		list_add(
			&advice,
			"Small messages are slower than over TCP. See whether another program keeps the CPUs busy.");
	put_real(result, "peak_gbps", peak);
	put_real(result, "percent_of_link", percent);
	put_text(result, "verdict",
		 least_percent > 0 && percent < least_percent ? "failed" :
		 advice.count				      ? "slow" :
								"ok");
	put_words(result, "advice", advice.item);
}

static const char *node_text(json_object *result, const char *side,
			     const char *key)
{
	return get_text(get_value(result, side), key) ?: "?";
}

const char *result_title(json_object *result)
{
	return format("%s to %s over %s", node_text(result, "client", "host"),
		      node_text(result, "server", "host"),
		      node_text(result, "client", "device"));
}

void print_heading(json_object *result)
{
	printf("%s; latency is half a round trip\n", result_title(result));
	puts(paint(BOLD, format("%9s %10s %10s %10s %10s %10s %10s", "size",
				"RDMA us", "p99 us", "RDMA Gb/s", "TCP us",
				"p99 us", "TCP Gb/s")));
	fflush(stdout);
}

void print_row(json_object *row)
{
	printf("%9s", byte_size(get_real(row, "bytes")));
	for (size_t i = 0; i < ARRAY_SIZE(columns); i++) {
		double value = get_real(row, columns[i]);

		printf(" %10s",
		       value < 0 ? "-" :
				   format("%.*f",
					  contains(columns[i], "gbps") ? 3 : 2,
					  value));
	}
	putchar('\n');
	fflush(stdout);
}

void print_verdict(json_object *result)
{
	const char *verdict = get_text(result, "verdict") ?: "unknown";
	struct list advice = get_words(result, "advice");

	printf("%s: every byte arrived intact; at best %.3g Gb/s",
	       paint(same(verdict, "ok")   ? GREEN :
		     same(verdict, "slow") ? YELLOW :
					     RED,
		     verdict),
	       get_real(result, "peak_gbps"));
	if (get_real(result, "percent_of_link") >= 0)
		printf(", %.3g%% of the link's %g",
		       get_real(result, "percent_of_link"),
		       get_real(result, "link_gbps"));
	putchar('\n');
	for (size_t i = 0; i < advice.count; i++)
		puts(plain(advice.item[i]));
}

/* A spreadsheet would take a cell that starts like a formula for one. */
static const char *csv_cell(const char *text)
{
	char *cell = scratch(2 * strlen(text) + 4), *end = cell;

	*end++ = '"';
	if (*text && strchr("=+-@ ", *text))
		*end++ = '\'';
	for (; *text; *end++ = *text++)
		if (*text == '"')
			*end++ = '"';
	*end = '"';
	return cell;
}

const char *result_csv(json_object *result)
{
	struct list cells = {};
	json_object *row;

	list_add(&cells, "client,server,device,bytes");
	for (size_t i = 0; i < ARRAY_SIZE(columns); i++)
		list_add(&cells, format(",%s", columns[i]));
	for_each_item(row, get_value(result, "rows")) {
		list_add(&cells,
			 format("\n%s,%s,%s,%lld",
				csv_cell(node_text(result, "client", "host")),
				csv_cell(node_text(result, "server", "host")),
				csv_cell(node_text(result, "client", "device")),
				get_whole(row, "bytes")));
		for (size_t i = 0; i < ARRAY_SIZE(columns); i++)
			list_add(&cells,
				 get_real(row, columns[i]) < 0 ?
					 "," :
					 format(",%g",
						get_real(row, columns[i])));
	}
	list_add(&cells, "\n");
	return list_join(&cells, "");
}

static void add_kernel_log(json_object *report)
{
	struct outcome dmesg = capture(WORDS("dmesg"), 30);
	struct list lines = split(dmesg.output, "\n"), kept = {};

	for (size_t i = 0; i < lines.count; i++)
		if (contains(lines.item[i], "thunderbolt") ||
		    contains(lines.item[i], "infiniband") ||
		    contains(lines.item[i], USB4_INTERFACE))
			list_add(&kept, plain(lines.item[i]));
	if (dmesg.status)
		list_add(&kept, outcome_reason(&dmesg));
	put_words(report, "kernel_log",
		  kept.count > MAX_KERNEL_LINES ?
			  kept.item + kept.count - MAX_KERNEL_LINES :
			  kept.item);
}

static void add_files(json_object *object, const char *folder,
		      const char *const *names)
{
	for (; names && *names; names++)
		put_text(object, *names, file_text("%s/%s", folder, *names));
}

static void add_machine(json_object *machine)
{
	const char *cpu = line_after(file_text("/proc/cpuinfo"), "model name");
	struct list domains =
		file_names("/sys/bus/thunderbolt/devices", "domain*");
	json_object *controllers = put_array(machine, "controllers");

	put_text(machine, "cpu", starts_with(cpu, ": ") ? cpu + 2 : cpu);
	put_text(machine, "system",
		 line_after(file_text("/etc/os-release"), "PRETTY_NAME="));
	add_files(machine, "/sys/class/dmi/id",
		  WORDS("sys_vendor", "product_name", "bios_version"));
	for (size_t i = 0; i < domains.count; i++)
		add_files(
			append_object(controllers),
			parent_folder(file_resolve("/sys/bus/thunderbolt/devices/%s", domains.item[i])) ?:
				"",
			WORDS("vendor", "device", "revision"));
}

const char *result_bug_report(json_object *result, const char *device)
{
	const char *parameters = "/sys/module/" USB4_MODULE "/parameters";
	json_object *report = new_object();

	put_shared(report, "bench", result);
	add_machine(put_object(report, "machine"));
	add_files(put_object(report, "parameters"), parameters,
		  file_names(parameters, "*").item);
	describe_status(put_object(report, "status"));
	describe_health(put_object(report, "doctor"), device);
	add_kernel_log(report);
	return format("%s\n", json_text(report));
}
