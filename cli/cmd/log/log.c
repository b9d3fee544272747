// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* tbv log: reads the files and prints the report. */
#include "cmd/log/log.h"

#include "cmd/commands.h"
#include "cmd/log/lines.h"
#include "util/options.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

static void NO_RETURN refuse(const char *name, const char *reason)
{
	notice("cannot read %s: %s", name, reason);
	exit(EXIT_MISUSE);
}

static void refuse_compressed(const char *name, const unsigned char *start,
			      size_t size)
{
	static const char *const formats[][2] = {
		{ "\x1f\x8b", "zcat" },
		{ "\x28\xb5\x2f\xfd", "zstdcat" },
		{ "\xfd"
		  "7zXZ",
		  "xzcat" },
		{ "BZh9", "bzcat" },
		{ "PK\3\4", "unzip -p" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(formats); i++)
		if (size >= strlen(formats[i][0]) &&
		    memcmp(start, formats[i][0], strlen(formats[i][0])) == 0)
			refuse(name,
			       format("it is compressed; try %s FILE | tbv log",
				      formats[i][1]));
}

static void read_log(struct line_reader *reader, const char *path)
{
	static unsigned char block[64 * KIB];
	bool piped = same(path, "-"), first = true;
	const char *name = piped ? "standard input" : path;
	int fd = piped ? STDIN_FILENO : open(path, O_RDONLY | O_CLOEXEC);
	ssize_t size;

	if (fd < 0)
		refuse(name, strerror(errno));
	for (; (size = read(fd, block, sizeof(block))) > 0; first = false) {
		if (first)
			refuse_compressed(name, block, size);
		lines_feed(reader, block, size);
	}
	if (size < 0)
		refuse(name, strerror(errno));
	lines_finish(reader);
	if (!piped)
		close(fd);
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
	static struct line_reader reader = { .take_line = nccl_take_line,
					     .context = &log };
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
		read_log(&reader, paths.item[i]);
	describe_log(report, &log, gbps);
	if (json)
		puts(json_text(report));
	else
		print_report(report);
	return log_verdict(&log) == VERDICT_RDMA ? EXIT_SUCCESS : EXIT_FINDING;
}
