// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* tbv log: reads the files and prints the report. */
#include "cmd/log/log.h"

#include "cmd/commands.h"
#include "cmd/log/lines.h"
#include "util/options.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#define UNPACK "if it is compressed, unpack it, as in zcat FILE | tbv log"

static void NO_RETURN refuse(const char *name, const char *reason)
{
	notice("cannot read %s: %s", name, reason);
	exit(EXIT_MISUSE);
}

static long long lines_understood(const struct nccl_log *log)
{
	return log->messages + log->table.rows;
}

static void read_log(struct nccl_log *log, const char *path)
{
	static unsigned char block[64 * KIB];
	struct line_reader reader = { .take_line = nccl_take_line,
				      .context = log };
	long long before = lines_understood(log);
	bool piped = same(path, "-");
	const char *name = piped ? "standard input" : path;
	int fd = piped ? STDIN_FILENO : open(path, O_RDONLY | O_CLOEXEC);
	ssize_t size;

	if (fd < 0)
		refuse(name, strerror(errno));
	while ((size = read(fd, block, sizeof(block))) > 0)
		lines_feed(&reader, block, size);
	if (size < 0)
		refuse(name, strerror(errno));
	if (!piped)
		close(fd);
	if (lines_finish(&reader))
		return;
	if (lines_understood(log) == before)
		refuse(name, "it is not text; " UNPACK);
	notice("much of %s is not text, so messages may be missed; " UNPACK,
	       name);
}

static const char *paint_verdict(json_object *object)
{
	const char *verdict = get_text(object, "verdict");

	return paint(same(verdict, "rdma")	? GREEN :
		     starts_with(verdict, "un") ? YELLOW :
						  RED,
		     verdict);
}

static void print_host(json_object *host)
{
	json_object *remark;

	printf("%s: %s (%s)\n", paint(BOLD, get_text(host, "host")),
	       paint_verdict(host), get_text(host, "evidence"));
	if (get_text(host, "devices"))
		printf("  devices: %s\n", get_text(host, "devices"));
	for_each_item(remark, get_value(host, "remarks"))
		printf("  %s\n", get_text(remark, "meaning"));
	if (get_text(host, "other_warning"))
		printf("  last other warning: %s\n",
		       get_text(host, "other_warning"));
}

static void print_table(json_object *table)
{
	printf("%s: %s, %s\n",
	       paint(BOLD, get_text(table, "operation") ?: "nccl-tests"),
	       plural(get_whole(table, "rows"), "row"),
	       plural(get_whole(table, "wrong_values"), "wrong value"));
	printf("  time: %g us at %s\n", get_real(table, "smallest_time_us"),
	       byte_size(get_real(table, "smallest_bytes")));
	printf("  bus bandwidth: %.2f GB/s at best, %.2f GB/s at %s",
	       get_real(table, "peak_busbw_gbytes"),
	       get_real(table, "largest_busbw_gbytes"),
	       byte_size(get_real(table, "largest_bytes")));
	if (get_real(table, "percent_of_link") >= 0)
		printf(", %.0f%% of %g Gb/s",
		       get_real(table, "percent_of_link"),
		       get_real(table, "link_gbps"));
	printf("\n  %s\n", get_text(table, "judgement"));
}

static void print_report(json_object *report)
{
	json_object *host;

	if (get_text(report, "library"))
		puts(get_text(report, "library"));
	for_each_item(host, get_value(report, "hosts"))
		print_host(host);
	if (get_value(report, "table"))
		print_table(get_value(report, "table"));
	printf("verdict: %s: %s\n", paint_verdict(report),
	       get_text(report, "summary"));
}

int log_main(int argc, char **argv)
{
	static struct nccl_log log;
	const char *rate = NULL;
	bool json = false;
	const struct option_spec options[] = {
		VALUE("rate", "GBPS", &rate,
		      "a node's link rate, to judge bus bandwidth by"),
		JSON_FLAG(&json),
		{},
	};
	struct list paths = parse_options(argc, argv, options).own;
	double gbps = option_real("--rate", rate, 0, 0.001, 1e6);
	json_object *report = new_object();

	if (!paths.count && isatty(STDIN_FILENO))
		misuse("name a log, or pipe one in");
	if (!paths.count)
		list_add(&paths, "-");
	for (size_t i = 0; i < paths.count; i++)
		read_log(&log, paths.item[i]);
	describe_log(report, &log, gbps);
	if (json)
		puts(json_text(report));
	else
		print_report(report);
	return log_verdict(&log) == VERDICT_RDMA ? EXIT_SUCCESS : EXIT_FINDING;
}
