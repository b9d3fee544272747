// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * verbs-traffic: checked two-way traffic of mixed operations on RC QPs, to run
 * while something else is going wrong.
 *
 * The seed fixes the length and content of every message, so the receiver can
 * tell a lost, repeated, misplaced or damaged one. Writes are read back, and a
 * fetch-and-add must find the count of those before it.
 */
#include <endian.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

#include "lib/endpoint.h"
#include "lib/options.h"
#include "lib/pattern.h"
#include "lib/peer.h"

#define MAX_FLOWS 64
#define WINDOW 4
#define RECEIVES 4
/* A WRITE is placed before it needs a receive, so it needs more room. */
#define LANDINGS (2 * RECEIVES)
#define LAST_MESSAGE 0xffffffff
#define TICK_MS 200
/* What llama.cpp and Gloo ask for. An outage of the link must not use it up. */
#define TIMEOUT_67_MS 14

/* The slots of a flow's buffer. */
enum {
	SLOT_SOURCE = 0,
	SLOT_RESULT = SLOT_SOURCE + WINDOW,
	SLOT_SCRATCH = SLOT_RESULT + WINDOW,
	SLOT_RECEIVE = SLOT_SCRATCH + WINDOW,
	SLOT_LANDING = SLOT_RECEIVE + RECEIVES,
	SLOT_COUNTER = SLOT_LANDING + LANDINGS,
	SLOTS,
};

struct content {
	uint64_t seed;
	size_t length;
	size_t skew;
};

/* One QP, with the traffic in both of its directions. */
struct flow {
	struct endpoint *ep;
	uint64_t random;
	uint64_t posted, completed;
	uint64_t messages_sent, messages_received;
	uint64_t adds_completed;
	struct content pending[WINDOW];
	unsigned int receives_posted;
	/* Posted since the device last answered a call. */
	unsigned int receives_unseen;
	bool said_last, heard_last, failed;
};

static const char usage[] =
	"Usage: verbs-traffic --listen ADDRESS | --connect ADDRESS | --loopback\n"
	"                     [OPTION...]\n\n"
	"Runs until either side gets SIGTERM or SIGINT or reaches a limit. Give\n"
	"both sides the same --seed, --qps and --size. Exit status: 0 all was\n"
	"right, 1 wrong data or another fault, 3 QPs failed and all their\n"
	"requests completed, 4 hung, 5 the other side left.\n";

static uint64_t flow_count = 2, max_size = 128 * KIB, seconds, operation_limit;
static const char *progress_path;
static bool idle;

static const struct program_option own_options[] = {
	{ "qps", "number of QPs", .number = &flow_count },
	{ "size", "largest message in bytes", .number = &max_size },
	{ "seconds", "stop after this long; 0 is never", .number = &seconds },
	{ "operations", "stop after this many; 0 is never",
	  .number = &operation_limit },
	{ "progress", "once connected, keep the count of operations here",
	  .text = &progress_path },
	{ "idle", "post receives only", .flag = &idle },
	{},
};

static struct flow flows[MAX_FLOWS];
static volatile sig_atomic_t stopping;
static unsigned long long operations, bytes;
static unsigned int failed_flows, qp_events;
static enum ibv_wc_status first_error;
static bool device_gone;

static size_t slot_offset(size_t slot)
{
	return slot * ((max_size + 2 * sizeof(uint64_t)) & ~(size_t)7);
}

/* As many messages are small as are large. */
static struct content random_content(uint64_t *random)
{
	struct content content = { .seed = random_next(random) };
	size_t most = max_size >> (2 * random_below(random, 6));

	content.length = random_below(random, most + 1);
	content.skew = random_below(random, sizeof(uint64_t));
	return content;
}

static struct content message_content(const struct flow *flow, bool from_client,
				      uint64_t number)
{
	uint64_t seed = options.seed;
	uint64_t random = random_next(&seed) ^ number << 8 ^
			  (flow - flows) << 1 ^ from_client;

	return random_content(&random);
}

static void prepare(struct flow *flow, struct work *work,
		    enum ibv_wr_opcode opcode, size_t local, size_t remote)
{
	size_t turn = flow->posted % WINDOW;
	const struct content *content = &flow->pending[turn];
	struct endpoint *ep = flow->ep;

	work_init(work, ep, opcode, slot_offset(local + turn), content->length);
	work_aim(work, ep->remote.memory + slot_offset(remote) + content->skew,
		 ep->remote.rkey);
	work->wr.wr_id = flow->posted;
	if (local == SLOT_SOURCE)
		pattern_fill(ep->data + slot_offset(local + turn),
			     content->length, content->seed);
}

static void post_operation(struct flow *flow)
{
	size_t turn = flow->posted % WINDOW;
	struct content *content = &flow->pending[turn];
	uint64_t kind = random_below(&flow->random, 4);
	struct work work, read_back;

	if (stopping) {
		*content = (struct content){};
		prepare(flow, &work, IBV_WR_SEND_WITH_IMM, SLOT_SOURCE, 0);
		work.wr.imm_data = htobe32(LAST_MESSAGE);
		flow->said_last = true;
	} else if (kind < 2) {
		uint64_t number = flow->messages_sent++;

		*content = message_content(flow, is_client, number);
		prepare(flow, &work,
			kind ? IBV_WR_SEND_WITH_IMM :
			       IBV_WR_RDMA_WRITE_WITH_IMM,
			SLOT_SOURCE, SLOT_LANDING + number % (size_t)LANDINGS);
		work.wr.imm_data = htobe32(number % LAST_MESSAGE);
		if (content->length <= flow->ep->cap.max_inline_data)
			work.wr.send_flags |= IBV_SEND_INLINE;
	} else if (kind == 2) {
		*content = random_content(&flow->random);
		prepare(flow, &work, IBV_WR_RDMA_WRITE, SLOT_SOURCE,
			SLOT_SCRATCH + turn);
		prepare(flow, &read_back, IBV_WR_RDMA_READ, SLOT_RESULT,
			SLOT_SCRATCH + turn);
		work.wr.send_flags = 0;
		work.wr.wr_id = UINT64_MAX;
		work.wr.next = &read_back.wr;
	} else {
		*content = (struct content){ .length = sizeof(uint64_t) };
		prepare(flow, &work, IBV_WR_ATOMIC_FETCH_AND_ADD, SLOT_RESULT,
			SLOT_COUNTER);
	}
	if (try_post(flow->ep, &work.wr))
		leave(EXIT_QP_FAILED, "cannot post: %s", strerror(errno));
	flow->posted++;
}

static void post_next_receive(struct flow *flow)
{
	uint64_t number = flow->messages_received + flow->receives_posted++;

	flow->receives_unseen++;
	post_receive(flow->ep, slot_offset(SLOT_RECEIVE + number % RECEIVES),
		     max_size);
}

static bool note_error(struct flow *flow, const struct ibv_wc *wc)
{
	if (wc->status == IBV_WC_SUCCESS)
		return false;
	if (!first_error || first_error == IBV_WC_WR_FLUSH_ERR)
		first_error = wc->status;
	failed_flows += !flow->failed;
	flow->failed = true;
	return true;
}

static void operation_completed(struct flow *flow, const struct ibv_wc *wc)
{
	size_t turn = flow->completed % WINDOW;
	const struct content *content = &flow->pending[turn];
	uint8_t *result = flow->ep->data + slot_offset(SLOT_RESULT + turn);

	/* An unsignalled WRITE that fails has a completion after all. */
	if (note_error(flow, wc) && wc->wr_id == UINT64_MAX)
		return;
	CHECK_EQ(wc->wr_id, flow->completed);
	flow->completed++;
	if (wc->status != IBV_WC_SUCCESS)
		return;
	if (wc->opcode == IBV_WC_RDMA_READ)
		HERE(pattern_check(result, content->length, content->seed));
	if (wc->opcode == IBV_WC_FETCH_ADD)
		CHECK_EQ(*(uint64_t *)result, flow->adds_completed++);
	operations++;
	bytes += content->length;
}

static void message_arrived(struct flow *flow, const struct ibv_wc *wc)
{
	uint64_t number = flow->messages_received;
	struct content content = message_content(flow, !is_client, number);
	size_t offset = wc->wr_id;

	flow->receives_posted--;
	if (note_error(flow, wc))
		return;
	CHECK(!flow->heard_last);
	if (be32toh(wc->imm_data) == LAST_MESSAGE) {
		flow->heard_last = true;
		stopping = true;
		return;
	}
	CHECK_EQ(be32toh(wc->imm_data), number % LAST_MESSAGE);
	CHECK_EQ(wc->byte_len, content.length);
	if (wc->opcode == IBV_WC_RECV_RDMA_WITH_IMM)
		offset = slot_offset(SLOT_LANDING + number % (size_t)LANDINGS) +
			 content.skew;
	HERE(pattern_check(flow->ep->data + offset, content.length,
			   content.seed));
	flow->messages_received++;
	bytes += content.length;
	if (!flow->failed)
		post_next_receive(flow);
}

/* Returns whether anything completed. */
static bool serve(struct flow *flow)
{
	bool progress = false;
	struct ibv_wc wc;

	while (ibv_poll_cq(flow->ep->send_cq, 1, &wc) == 1) {
		operation_completed(flow, &wc);
		progress = true;
	}
	for (int i = 0; i < RECEIVES; i++) {
		if (ibv_poll_cq(flow->ep->recv_cq, 1, &wc) != 1)
			break;
		message_arrived(flow, &wc);
		progress = true;
	}
	while (!flow->failed && !flow->said_last && (!idle || stopping) &&
	       flow->posted - flow->completed < WINDOW)
		post_operation(flow);
	return progress;
}

static bool serve_all(void)
{
	bool progress = false;

	for (size_t i = 0; i < flow_count; i++)
		progress |= serve(&flows[i]);
	return progress;
}

static bool all_finished(void)
{
	for (struct flow *flow = flows; flow < flows + flow_count; flow++) {
		/* Posting one makes no call, so it can miss the last flush. */
		unsigned int lost = device_gone ? flow->receives_unseen : 0;

		if (flow->completed != flow->posted)
			return false;
		if (flow->failed ? flow->receives_posted > lost :
				   !flow->said_last || !flow->heard_last)
			return false;
	}
	return true;
}

static struct ibv_cq *nth_cq(size_t n)
{
	return n % 2 ? flows[n / 2].ep->recv_cq : flows[n / 2].ep->send_cq;
}

static void sleep_until_completion(void)
{
	static bool armed[2 * MAX_FLOWS];
	struct pollfd fds[2 * MAX_FLOWS];
	bool look_again = false;

	for (size_t n = 0; n < 2 * flow_count; n++) {
		fds[n] = (struct pollfd){ nth_cq(n)->channel->fd, POLLIN, 0 };
		if (armed[n])
			continue;
		/* This fails once the device is gone; its flushes remain. */
		armed[n] = !ibv_req_notify_cq(nth_cq(n), 0);
		if (armed[n])
			flows[n / 2].receives_unseen = 0;
		else
			device_gone = true;
		look_again |= armed[n];
	}
	if (look_again || poll(fds, 2 * flow_count, TICK_MS) <= 0)
		return;
	for (size_t n = 0; n < 2 * flow_count; n++) {
		struct ibv_cq *cq;
		void *context;

		if (!fds[n].revents)
			continue;
		if (!ibv_get_cq_event(nth_cq(n)->channel, &cq, &context))
			ibv_ack_cq_events(cq, 1);
		armed[n] = false;
	}
}

/*
 * When a device goes, the kernel discards the QP events that are still unread
 * and, some time later, ends with one event that stands for every QP.
 */
static void count_events(void)
{
	struct ibv_async_event event;
	struct ibv_port_attr port;

	while (!stays_quiet(device.context->async_fd) ||
	       ibv_query_port(device.context, PORT, &port)) {
		MUST(ibv_get_async_event(device.context, &event));
		ibv_ack_async_event(&event);
		qp_events += event.event_type == IBV_EVENT_QP_FATAL;
		if (event.event_type == IBV_EVENT_DEVICE_FATAL) {
			qp_events = MAX(qp_events, flow_count);
			return;
		}
	}
}

/* Replaces the file, so that a reader never sees half a number. */
static void publish_progress(void)
{
	char draft[4096];
	FILE *file;

	if (!progress_path)
		return;
	snprintf(draft, sizeof(draft), "%s.new", progress_path);
	file = MADE(fopen(draft, "w"));
	fprintf(file, "%llu\n", operations);
	MUST(fclose(file));
	MUST(rename(draft, progress_path));
}

static long long now_ms(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
	return now.tv_sec * 1000LL + now.tv_nsec / 1000000;
}

static void run(void)
{
	long long started = now_ms(), ticked = started;
	bool progress = false;

	publish_progress();
	while (!all_finished()) {
		if (serve_all())
			progress = true;
		else
			sleep_until_completion();
		if (operation_limit && operations >= operation_limit)
			stopping = true;
		if (now_ms() - ticked < TICK_MS)
			continue;
		ticked = now_ms();
		if (seconds && (uint64_t)(ticked - started) >= seconds * 1000)
			stopping = true;
		if (progress || (idle && !stopping))
			watchdog_feed();
		progress = false;
		publish_progress();
	}
	publish_progress();
}

static void connect_flows(void)
{
	uint64_t mine[] = { options.seed, flow_count, max_size };
	uint64_t theirs[ARRAY_SIZE(mine)];
	uint64_t random = options.seed + is_client;

	peer_swap(mine, theirs, sizeof(mine));
	if (memcmp(mine, theirs, sizeof(mine)) != 0)
		leave(EXIT_USAGE,
		      "the sides differ in --seed, --qps or --size");
	for (struct flow *flow = flows; flow < flows + flow_count; flow++) {
		flow->ep = endpoint_connect(CONFIG(.size = slot_offset(SLOTS),
						   .inline_bytes = 64,
						   .timeout = TIMEOUT_67_MS));
		flow->random = random_next(&random);
		memset(flow->ep->data + slot_offset(SLOT_COUNTER), 0,
		       sizeof(uint64_t));
		while (flow->receives_posted < RECEIVES)
			post_next_receive(flow);
	}
	peer_sync();
}

static void stop(int number)
{
	(void)number;
	stopping = true;
}

int main(int argc, char **argv)
{
	struct sigaction on_stop = {
		.sa_handler = stop,
		.sa_flags = SA_RESTART,
	};

	if (options_parse(argc, argv, usage, own_options) != argc)
		leave(EXIT_USAGE, "'%s' is not an option", argv[argc - 1]);
	if (!flow_count || flow_count > MAX_FLOWS || max_size > 64 * MIB)
		leave(EXIT_USAGE, "--qps takes 1 to %d and --size up to %zu",
		      MAX_FLOWS, 64 * MIB);
	watchdog_start(options.patience);
	peer_choose_side();
	if (options.loopback && !is_client)
		progress_path = NULL;
	peer_meet();
	sigaction(SIGTERM, &on_stop, NULL);
	sigaction(SIGINT, &on_stop, NULL);
	device_open();
	connect_flows();

	step("seed %llu", (unsigned long long)options.seed);
	run();
	if (failed_flows)
		count_events();
	printf("operations=%llu bytes=%llu failed_qps=%u events=%u status='%s'\n",
	       operations, bytes, failed_flows, qp_events,
	       ibv_wc_status_str(first_error));
	fflush(stdout);
	if (failed_flows)
		return EXIT_QP_FAILED;
	peer_sync();
	return peer_reap();
}
