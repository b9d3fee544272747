// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Every byte of every operation, at many sizes and alignments. */
#include "../test.h"

#define FRAME ((size_t)4096)
/* More than any header that could share a frame with the payload. */
#define HEADER_ROOM ((size_t)96)
#define GAP ((size_t)32)
#define BATCH 127
#define SWEEP_LIMIT (4 * MIB)

struct piece {
	size_t length;
	/* Where it lies at the side that has it and at the one that gets it. */
	size_t from, to;
};

struct sweep {
	struct endpoint *ep;
	enum ibv_wr_opcode opcode;
	struct piece pieces[BATCH];
	size_t count, used;
	uint64_t random;
};

static bool needs_receive(enum ibv_wr_opcode opcode)
{
	return opcode != IBV_WR_RDMA_WRITE && opcode != IBV_WR_RDMA_READ;
}

static enum ibv_wc_opcode completion_opcode(enum ibv_wr_opcode opcode)
{
	if (opcode == IBV_WR_RDMA_READ)
		return IBV_WC_RDMA_READ;
	if (opcode == IBV_WR_SEND || opcode == IBV_WR_SEND_WITH_IMM)
		return IBV_WC_SEND;
	return IBV_WC_RDMA_WRITE;
}

static void request_batch(const struct sweep *sweep)
{
	bool reading = sweep->opcode == IBV_WR_RDMA_READ;
	struct endpoint *ep = sweep->ep;

	for (size_t i = 0; i < sweep->count; i++) {
		const struct piece *piece = &sweep->pieces[i];
		struct work work;

		work_init(&work, ep, sweep->opcode, piece->to, piece->length);
		if (reading)
			work_aim(&work, ep->remote.memory + piece->from,
				 ep->remote.rkey);
		else
			work.sge = sge_at(ep, piece->from, piece->length);
		MUST(try_post(ep, &work.wr));
	}
	for (size_t i = 0; i < sweep->count; i++) {
		struct ibv_wc wc;

		step("%zu bytes", sweep->pieces[i].length);
		wc = expect_sent(ep, sweep->pieces[i].to);
		CHECK_EQ(wc.opcode, completion_opcode(sweep->opcode));
		if (reading)
			CHECK_EQ(wc.byte_len, sweep->pieces[i].length);
	}
}

static void check_arrival(const struct sweep *sweep, const struct piece *piece)
{
	struct ibv_wc wc = expect_received(sweep->ep, piece->to, piece->length);

	CHECK_EQ(wc.opcode, sweep->opcode == IBV_WR_RDMA_WRITE_WITH_IMM ?
				    IBV_WC_RECV_RDMA_WITH_IMM :
				    IBV_WC_RECV);
	CHECK_EQ(!!(wc.wc_flags & IBV_WC_WITH_IMM),
		 sweep->opcode != IBV_WR_SEND);
}

static void check_batch(const struct sweep *sweep)
{
	size_t end = 0;

	for (size_t i = 0; i < sweep->count; i++) {
		const struct piece *piece = &sweep->pieces[i];

		step("%zu bytes from offset %zu to %zu", piece->length,
		     piece->from, piece->to);
		if (needs_receive(sweep->opcode))
			check_arrival(sweep, piece);
		expect_blank(sweep->ep, end, piece->to - end);
		expect_data(sweep->ep, piece->to, piece->length);
		end = piece->to + piece->length;
	}
	expect_blank(sweep->ep, end, sweep->used - end);
}

static void run_batch(struct sweep *sweep)
{
	bool is_target = is_client == (sweep->opcode == IBV_WR_RDMA_READ);
	struct endpoint *ep = sweep->ep;

	if (is_target)
		memset(ep->data, BLANK, sweep->used);
	for (size_t i = 0; i < sweep->count; i++) {
		const struct piece *piece = &sweep->pieces[i];

		if (!is_target)
			pattern_fill(ep->data + piece->from, piece->length,
				     piece->to);
		else if (needs_receive(sweep->opcode))
			post_receive(ep, piece->to, piece->length + GAP / 4);
	}
	peer_sync();
	if (is_client)
		request_batch(sweep);
	/* A receive completion alone must mean that the data is there. */
	if (!needs_receive(sweep->opcode))
		peer_sync();
	if (is_target)
		check_batch(sweep);
	sweep->count = 0;
	sweep->used = 0;
}

static void add(struct sweep *sweep, size_t length)
{
	size_t room = length + 2 * GAP;

	if (sweep->count == BATCH ||
	    sweep->used + room > sweep->ep->config.size)
		run_batch(sweep);
	sweep->pieces[sweep->count++] = (struct piece){
		.length = length,
		.from = sweep->used + random_below(&sweep->random, GAP),
		.to = sweep->used + 1 + random_below(&sweep->random, GAP),
	};
	sweep->used += room;
}

static void add_range(struct sweep *sweep, size_t first, size_t last)
{
	for (size_t length = first; length <= last; length++)
		add(sweep, length);
}

static void sweep_sizes(enum ibv_qp_type type, enum ibv_wr_opcode opcode)
{
	struct sweep sweep = {
		.ep = endpoint_connect(CONFIG(.type = type, .depth = BATCH,
					      .size = SWEEP_LIMIT + FRAME)),
		.opcode = opcode,
		.random = options.seed,
	};

	add_range(&sweep, 0, 72);
	add_range(&sweep, FRAME - HEADER_ROOM, FRAME + 8);
	add_range(&sweep, 2 * (FRAME - HEADER_ROOM), 2 * FRAME + 8);
	for (size_t length = 128; length <= 128 * KIB; length *= 2)
		add_range(&sweep, length - 1, length + 1);
	add(&sweep, MIB + 1);
	add(&sweep, SWEEP_LIMIT);
	run_batch(&sweep);
}

TEST(bytes, send)
{
	sweep_sizes(IBV_QPT_RC, IBV_WR_SEND);
}

TEST(bytes, send_imm)
{
	sweep_sizes(IBV_QPT_RC, IBV_WR_SEND_WITH_IMM);
}

TEST(bytes, write)
{
	sweep_sizes(IBV_QPT_RC, IBV_WR_RDMA_WRITE);
}

TEST(bytes, write_imm)
{
	sweep_sizes(IBV_QPT_RC, IBV_WR_RDMA_WRITE_WITH_IMM);
}

TEST(bytes, read)
{
	sweep_sizes(IBV_QPT_RC, IBV_WR_RDMA_READ);
}

TEST(uc, send_bytes)
{
	sweep_sizes(IBV_QPT_UC, IBV_WR_SEND_WITH_IMM);
}

TEST(uc, write_bytes)
{
	sweep_sizes(IBV_QPT_UC, IBV_WR_RDMA_WRITE_WITH_IMM);
}

static void move_large(size_t length, const enum ibv_wr_opcode *opcodes,
		       size_t count)
{
	struct sweep sweep = {
		.ep = endpoint_connect(CONFIG(.size = length + FRAME)),
		.random = options.seed,
	};

	for (size_t i = 0; i < count; i++) {
		sweep.opcode = opcodes[i];
		add(&sweep, length);
		run_batch(&sweep);
	}
}

static const enum ibv_wr_opcode every_opcode[] = {
	IBV_WR_SEND,	      IBV_WR_RDMA_WRITE,	  IBV_WR_RDMA_READ,
	IBV_WR_SEND_WITH_IMM, IBV_WR_RDMA_WRITE_WITH_IMM,
};

TEST(large, 64_mib)
{
	move_large(64 * MIB, every_opcode, ARRAY_SIZE(every_opcode));
}

TEST(huge, longest_message)
{
	CHECK(device.port.max_msg_sz >= 1024 * MIB);
	watchdog_start(10 * options.patience);
	move_large(device.port.max_msg_sz, every_opcode, 3);
}
