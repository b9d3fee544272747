// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* tbv bench: connects the two ends, and runs through the sizes. */
#include "cmd/bench/measure.h"
#include "cmd/bench/output.h"
#include "cmd/commands.h"
#include "model/fabric.h"
#include "model/host.h"
#include "util/files.h"
#include "util/options.h"
#include "util/process.h"
#include "util/tcp.h"

#include <errno.h>
#include <math.h>
#include <unistd.h>

#define PROTOCOL_VERSION 1
#define DEFAULT_PORT 18520
#define DEFAULT_SIZES "8,64,512,4K,16K,64K,256K,1M"
#define MAX_SIZES 64
#define BUFFER_BYTES (32 * MIB)
#define CONNECT_SECONDS 10

struct bench {
	const char *host;
	int port;
	long long size[MAX_SIZES];
	size_t size_count;
	double seconds, least_percent;
	bool json, no_tcp;
	const char *csv, *svg, *report;

	struct bench_end end;
	json_object *result;
};

/* The port's rate covers all peers, and a bench uses the cables to one. */
static double link_gbps(const struct device *device, json_object *peer_hello)
{
	struct fabric fabric = read_fabric();
	const char *id = NULL;
	double gbps = 0;

	if (device->kind != KIND_USB4)
		return device_ceiling_gbps(device);
	for (size_t i = 0; i < fabric.peer_count; i++)
		if (same(fabric.peer[i].mac, get_text(peer_hello, "mac")))
			id = fabric.peer[i].id;
	for (size_t i = 0; i < fabric.cable_count; i++)
		if (same(fabric.cable[i].peer, id) && fabric.cable[i].lanes > 0)
			gbps += fabric.cable[i].lanes *
				fabric.cable[i].lane_gbps;
	return gbps ?: device->gbps;
}

static json_object *make_hello(const struct bench_end *end)
{
	json_object *hello = json_object_new_object();

	put_whole(hello, "protocol", PROTOCOL_VERSION);
	describe_node(put_object(hello, "node"), end->device);
	put_text(hello, "link_layer", end->device->link_layer);
	put_text(hello, "mac",
		 file_text("/sys/class/net/" USB4_INTERFACE "/address"));
	put_real(hello, "ceiling_gbps", device_ceiling_gbps(end->device));
	rdma_describe(end, hello);
	return hello;
}

static json_object *hear_hello(const struct bench_end *end)
{
	json_object *hello = hear(end);

	if (get_whole(hello, "protocol") != PROTOCOL_VERSION)
		die("the other side is not this version of tbv bench");
	return hello;
}

static void open_buffer(struct bench_end *end, long long largest)
{
	if (largest < 1 || largest > MAX_MESSAGE_SIZE)
		die("the other side asked for messages that are too large");
	rdma_open(end, 2 * largest,
		  2 * largest > BUFFER_BYTES ? 2 * largest : BUFFER_BYTES);
}

static bool wants_table(const struct bench *bench)
{
	return !bench->json && !same(bench->csv, "-") &&
	       !same(bench->svg, "-") && !same(bench->report, "-");
}

/* The TCP figures come from a second connection, to the device's own address. */
static void serve(struct bench *bench)
{
	struct bench_end *end = &bench->end;
	int listener = tcp_listen(NULL, bench->port);
	json_object *hello, *message, *row;

	if (listener < 0)
		die("cannot listen on port %d: %s", bench->port,
		    strerror(errno));
	notice("waiting on port %d; on the other host, run: tbv bench %s",
	       bench->port, end->device->address ?: host_name());
	wait_readable(listener, INFINITY);
	end->control = tcp_accept(listener, PATIENCE_SECONDS);
	if (end->control < 0)
		die("cannot accept a connection: %s", strerror(errno));
	hello = hear_hello(end);
	open_buffer(end, get_whole(hello, "largest"));
	message = make_hello(end);
	rdma_connect(end, hello);
	tell(end, message);
	json_object_put(hello);
	message = hear(end);
	if (get_flag(message, "tcp"))
		end->stream = tcp_accept(listener, PATIENCE_SECONDS);
	json_object_put(message);
	close(listener);

	bench->result = serve_measurements(end);
	if (!wants_table(bench))
		return;
	print_heading(bench->result);
	for_each_item(row, get_value(bench->result, "rows"))
		print_row(row);
}

/* The other side may be started a moment later. */
static int call_server(const struct bench *bench)
{
	const char *address = peer_address_by_name(bench->host);
	double deadline = now() + CONNECT_SECONDS;
	int fd;

	/* A peer's address may be only a guess. */
	if (!address || host_resolves(bench->host))
		address = bench->host;
	while ((fd = tcp_connect(address, bench->port, PATIENCE_SECONDS)) < 0 &&
	       errno == ECONNREFUSED && now() < deadline)
		pause_for(0.1);
	if (fd < 0 && errno == ENXIO)
		die("cannot find the host '%s'", bench->host);
	if (fd < 0)
		die("cannot reach %s on port %d: %s; %s", address, bench->port,
		    strerror(errno),
		    errno == ECONNREFUSED ?
			    "run tbv bench there first" :
			    "see tbv doctor there for its firewall");
	return fd;
}

static void open_stream(struct bench *bench, json_object *server)
{
	const char *address = get_text(server, "address");
	json_object *message = json_object_new_object();
	struct address parsed;

	if (!address || !parse_address(address, &parsed))
		address = bench->host;
	if (!bench->no_tcp) {
		bench->end.stream =
			tcp_connect(address, bench->port, PATIENCE_SECONDS);
		if (bench->end.stream < 0)
			notice("no TCP figures, as %s cannot be reached: %s",
			       address, strerror(errno));
	}
	put_text(bench->result, "tcp_address",
		 bench->end.stream < 0 ? NULL : address);
	put_flag(message, "tcp", bench->end.stream >= 0);
	tell(&bench->end, message);
}

static void meet_server(struct bench *bench)
{
	struct bench_end *end = &bench->end;
	long long largest = bench->size[bench->size_count - 1];
	json_object *hello;
	double gbps;

	open_buffer(end, largest);
	end->control = call_server(bench);
	hello = make_hello(end);
	put_whole(hello, "largest", largest);
	put_shared(bench->result, "client", get_value(hello, "node"));
	tell(end, hello);

	hello = hear_hello(end);
	if (get_whole(hello, "buffer_size") < 2 * largest)
		die("the other side's buffer is too small");
	if (get_whole(hello, "buffer_size") < (long long)end->buffer_size)
		end->buffer_size = get_whole(hello, "buffer_size");
	if (same(get_text(hello, "gid"), end->device->gid))
		notice("both ends are on this host, so this measures loopback");
	rdma_connect(end, hello);
	gbps = link_gbps(end->device, hello);
	if (get_real(hello, "ceiling_gbps") > 0 &&
	    end->device->kind != KIND_USB4)
		gbps = fmin(gbps, get_real(hello, "ceiling_gbps"));
	put_shared(bench->result, "server", get_value(hello, "node"));
	put_real(bench->result, "link_gbps", gbps);
	open_stream(bench, get_value(hello, "node"));
	json_object_put(hello);
}

static void show_progress(const struct bench *bench, size_t done)
{
	if (!isatty(STDERR_FILENO))
		return;
	fputs("\r\033[K", stderr);
	if (done < bench->size_count)
		fprintf(stderr, "[%zu/%zu] %s", done + 1, bench->size_count,
			byte_size(bench->size[done]));
}

static void run_client(struct bench *bench)
{
	json_object *rows;

	bench->result = json_object_new_object();
	meet_server(bench);
	rows = put_array(bench->result, "rows");
	if (wants_table(bench))
		print_heading(bench->result);
	for (size_t i = 0; i < bench->size_count; i++) {
		json_object *row = append_object(rows);

		show_progress(bench, i);
		put_whole(row, "bytes", bench->size[i]);
		measure(&bench->end, &rdma_wire, bench->size[i], bench->seconds,
			row);
		if (bench->end.stream >= 0)
			measure(&bench->end, &tcp_wire, bench->size[i],
				bench->seconds, row);
		show_progress(bench, bench->size_count);
		if (wants_table(bench))
			print_row(row);
	}
	judge_result(bench->result, bench->least_percent);
	tell(&bench->end, json_object_get(bench->result));
}

static void save(const char *path, const char *text)
{
	if (same(path, "-"))
		fputs(text, stdout);
	else
		file_write(path, text);
}

static const struct bench *reported;

/* A run that fails is the one most worth reporting. */
static void save_report(const char *error)
{
	const struct device *device = reported->end.device;
	json_object *result = reported->result ?: new_object();

	last_words = NULL;
	if (error)
		put_text(result, "error", error);
	save(reported->report,
	     result_bug_report(result, device ? device->name : NULL));
}

static void check_writable(const char *path)
{
	const char *folder =
		path && strchr(path, '/') ? parent_folder(path) ?: "/" : ".";

	if (path && !same(path, "-") &&
	    access(access(path, F_OK) ? folder : path, W_OK))
		misuse("cannot write %s: %s", path, strerror(errno));
}

static void read_sizes(struct bench *bench, const char *text)
{
	struct list sizes = split(text ?: DEFAULT_SIZES, ",");

	if (!sizes.count || sizes.count > MAX_SIZES)
		misuse("--sizes needs 1 to %d sizes, such as 8,4K,1M",
		       MAX_SIZES);
	for (size_t i = 0; i < sizes.count; i++) {
		long long size = option_bytes("--sizes", sizes.item[i], 0);
		size_t at = bench->size_count++;

		if (size < 1 || size > MAX_MESSAGE_SIZE)
			misuse("--sizes go from 1 to 256M, not '%s'",
			       sizes.item[i]);
		for (; at && bench->size[at - 1] > size; at--)
			bench->size[at] = bench->size[at - 1];
		bench->size[at] = size;
	}
}

static const char *read_options(struct bench *bench, int argc, char **argv)
{
	const char *device = NULL, *port = NULL, *sizes = NULL, *seconds = NULL,
		   *percent = NULL;
	const struct option_spec options[] = {
		DEVICE_VALUE(&device),
		VALUE("port", "PORT", &port,
		      "the TCP port of the waiting side; default 18520"),
		VALUE("sizes", "BYTES,...", &sizes, "default " DEFAULT_SIZES),
		VALUE("seconds", "SECONDS", &seconds,
		      "for each figure; default 0.25"),
		FLAG("no-tcp", &bench->no_tcp, "measure RDMA only"),
		VALUE("min-percent", "N", &percent,
		      "fail below this share of the link's rate"),
		JSON_FLAG(&bench->json),
		VALUE("csv", "FILE", &bench->csv,
		      "write the table as CSV; - is standard output"),
		VALUE("svg", "FILE", &bench->svg, "write a plot"),
		VALUE("report", "FILE", &bench->report,
		      "write all that a bug report needs"),
		{},
	};
	struct list hosts = parse_options(argc, argv, options).own;

	bench->host = hosts.count ? hosts.item[0] : NULL;
	bench->port = option_whole("--port", port, DEFAULT_PORT, 1, 65535);
	bench->seconds = option_real("--seconds", seconds, 0.25, 0.001,
				     PATIENCE_SECONDS);
	bench->least_percent = option_real("--min-percent", percent, 0, 0, 100);
	read_sizes(bench, sizes);
	check_writable(bench->csv);
	check_writable(bench->svg);
	check_writable(bench->report);
	return device;
}

int bench_main(int argc, char **argv)
{
	static struct bench bench = { .end.stream = -1 };
	const char *wanted = read_options(&bench, argc, argv);
	const struct device *device;

	reported = &bench;
	if (bench.report)
		last_words = save_report;
	device = bench.end.device = need_device(wanted);
	if (device->kind == KIND_APPLE)
		die("%s leads to a Mac, which has neither RC nor tbv",
		    device->name);
	if (!device->active || (!device->infiniband && !device->address))
		die("%s %s; see tbv doctor", device->name,
		    device->active ? "has no IP address" : "is not active");
	(bench.host ? run_client : serve)(&bench);
	rdma_close(&bench.end);

	if (wants_table(&bench))
		print_verdict(bench.result);
	if (bench.json)
		puts(json_text(bench.result));
	if (bench.csv)
		save(bench.csv, result_csv(bench.result));
	if (bench.svg)
		save(bench.svg, result_svg(bench.result));
	if (bench.report)
		save_report(NULL);
	return same(get_text(bench.result, "verdict"), "failed") ?
		       EXIT_FINDING :
		       EXIT_SUCCESS;
}
