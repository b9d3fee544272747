// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * A replay of the calls that NCCL's InfiniBand transport makes, on host memory.
 * It is not NCCL, which needs a GPU.
 */
#include <dlfcn.h>
#include <limits.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>

#include "../test.h"

#define FIFO_SLOTS 256
#define ROUNDS (2 * FIFO_SLOTS + 8)
#define IN_FLIGHT 8
#define PARTS 3
#define PART_LIMIT ((size_t)6000)
#define DATA_START (FIFO_SLOTS * sizeof(struct clear_to_send))

/* The receiver writes this into the sender's memory to ask for data. */
struct clear_to_send {
	uint64_t address;
	uint64_t filler[5];
	uint32_t rkey;
	uint32_t size;
	uint64_t round;
};

static void check_gid_type_file(int index)
{
	char path[PATH_MAX], type[32];
	FILE *file;

	snprintf(path, sizeof(path), "%s/ports/%d/gid_attrs/types/%d",
		 device.context->device->ibdev_path, PORT, index);
	file = MADE(fopen(path, "r"));
	if (index == 0 || index == device.gid_index)
		CHECK(fgets(type, sizeof(type), file) &&
		      !strcmp(type, "RoCE v2\n"));
	fclose(file);
}

/* NCCL takes its calls from the library itself, past any that is preloaded. */
TEST(nccl_replay, found_through_dlopen)
{
	void *library = MADE(dlopen("libibverbs.so.1", RTLD_NOW));
	struct ibv_device **(*list_devices)(int *count) =
		MADE(dlvsym(library, "ibv_get_device_list", "IBVERBS_1.1"));
	struct ibv_device **list = MADE(list_devices(NULL));

	while (*list &&
	       strcmp((*list)->name, device.context->device->name) != 0)
		list++;
	CHECK(*list);
}

TEST(nccl_replay, discovery)
{
	struct endpoint *ep = endpoint_connect(CONFIG());
	char link[PATH_MAX], parent[PATH_MAX];
	struct ibv_ece ece = {};
	union ibv_gid gid;

	CHECK_EQ(__builtin_popcount(device.port.active_speed), 1);
	CHECK_EQ(__builtin_popcount(device.port.active_width), 1);
	snprintf(link, sizeof(link), "%s/device",
		 device.context->device->ibdev_path);
	MADE(realpath(link, parent));
	for (int index = 0; index < device.port.gid_tbl_len; index++) {
		MUST(ibv_query_gid(device.context, PORT, index, &gid));
		check_gid_type_file(index);
	}
	CHECK_EQ(ibv_query_ece(ep->qp, &ece), EOPNOTSUPP);
	CHECK(!ibv_reg_dmabuf_mr(device.pd, 0, 0, 0, -1, 0));
	/* NCCL takes any other error than these two to mean that it works. */
	if (getenv("RDMAV_DRIVERS"))
		CHECK_EQ(errno, EBADF);
	else
		CHECK(errno == EOPNOTSUPP || errno == EPROTONOSUPPORT);
}

static struct endpoint *connect_as_nccl_does(size_t size)
{
	struct endpoint *ep = endpoint_create(
		CONFIG(.depth = 512, .reads = 1, .size = size,
		       .inline_bytes = sizeof(struct clear_to_send)));
	struct ibv_qp_init_attr no_receives = {
		.qp_type = IBV_QPT_RC,
		.send_cq = ep->send_cq,
		.recv_cq = ep->send_cq,
		.cap = { .max_send_wr = 512, .max_send_sge = 1 },
	};

	if (is_client) {
		MUST(ibv_destroy_qp(ep->qp));
		ep->qp = MADE(ibv_create_qp(device.pd, &no_receives));
	}
	ep->mr = MADE(ibv_reg_mr_iova2(device.pd, ep->data, size,
				       (uintptr_t)ep->data,
				       IBV_ACCESS_LOCAL_WRITE | REMOTE_ACCESS |
					       IBV_ACCESS_RELAXED_ORDERING));
	memset(ep->data, 0, size);
	endpoint_introduce(ep);
	endpoint_advance(ep, IBV_QPS_RTS);
	return ep;
}

static size_t part_length(size_t round)
{
	return 1 + round * 977 % PART_LIMIT;
}

static size_t buffer_offset(size_t round)
{
	return DATA_START + round % IN_FLIGHT * PARTS * PART_LIMIT;
}

static void ask_for_data(struct endpoint *ep, size_t round)
{
	size_t offset = round % FIFO_SLOTS * sizeof(struct clear_to_send);
	struct clear_to_send *record = (void *)(ep->data + offset);
	struct work work;

	MUST(try_post_receive(ep, round, NULL, 0));
	record->address = (uintptr_t)ep->data + buffer_offset(round);
	pattern_fill(record->filler, sizeof(record->filler), round);
	record->rkey = ep->mr->rkey;
	record->size = PARTS * part_length(round);
	record->round = round + 1;
	work_init(&work, ep, IBV_WR_RDMA_WRITE, offset, sizeof(*record));
	work.wr.send_flags = (offset ? 0 : IBV_SEND_SIGNALED) |
			     (round % 2 ? IBV_SEND_INLINE : 0);
	MUST(try_post(ep, &work.wr));
	if (!offset)
		expect_sent(ep, 0);
}

static void receive_rounds(struct endpoint *ep)
{
	struct endpoint *flush = endpoint_create(CONFIG(.reads = 1));

	flush->remote = endpoint_address(ep);
	flush->remote.qpn = flush->qp->qp_num;
	endpoint_advance(flush, IBV_QPS_RTS);
	for (size_t round = 0; round < IN_FLIGHT; round++)
		ask_for_data(ep, round);
	for (size_t round = 0; round < ROUNDS; round++) {
		size_t length = PARTS * part_length(round);
		size_t last = buffer_offset(round) + length - 1;
		struct work read;

		step("round %zu", round);
		expect_received(ep, round, round % 2 ? 0 : part_length(round));
		HERE(pattern_check(ep->data + buffer_offset(round), length,
				   round));

		work_init(&read, flush, IBV_WR_RDMA_READ, 0, 1);
		work_aim(&read, flush->remote.memory + last, ep->mr->rkey);
		MUST(try_post(flush, &read.wr));
		expect_sent(flush, 0);
		CHECK_EQ(flush->data[0], ep->data[last]);

		if (round + IN_FLIGHT < ROUNDS)
			ask_for_data(ep, round + IN_FLIGHT);
	}
}

static void send_round(struct endpoint *ep, size_t round)
{
	struct clear_to_send *record =
		(struct clear_to_send *)ep->data + round % FIFO_SLOTS;
	/* With adaptive routing, the immediate rides on an empty WRITE. */
	size_t count = PARTS + round % 2, part = part_length(round);
	struct work chain[PARTS + 1], *last = &chain[count - 1];

	while (__atomic_load_n(&record->round, __ATOMIC_ACQUIRE) != round + 1)
		sched_yield();
	HERE(pattern_check(record->filler, sizeof(record->filler), round));
	CHECK_EQ(record->size, PARTS * part);
	CHECK(record->rkey != 0);

	pattern_fill(ep->data + buffer_offset(round), PARTS * part, round);
	for (size_t i = 0; i < count; i++) {
		work_init(&chain[i], ep, IBV_WR_RDMA_WRITE,
			  buffer_offset(round) + i * part, part);
		work_aim(&chain[i], record->address + i * part, record->rkey);
		chain[i].wr.send_flags = 0;
		chain[i].wr.next = &chain[i] == last ? NULL : &chain[i + 1].wr;
	}
	if (count > PARTS) {
		last->wr.num_sge = 0;
		work_aim(last, 0, 0);
	}
	last->wr.opcode = IBV_WR_RDMA_WRITE_WITH_IMM;
	last->wr.imm_data = immediate_for(round);
	last->wr.send_flags = IBV_SEND_SIGNALED;
	last->wr.wr_id = round;
	MUST(try_post(ep, &chain[0].wr));
}

TEST(nccl_replay, transfers)
{
	struct endpoint *ep = connect_as_nccl_does(
		DATA_START + (size_t)IN_FLIGHT * PARTS * PART_LIMIT);

	if (!is_client) {
		receive_rounds(ep);
		return;
	}
	for (size_t round = 0; round < ROUNDS + IN_FLIGHT; round++) {
		step("round %zu", round);
		if (round >= IN_FLIGHT)
			expect_sent(ep, round - IN_FLIGHT);
		if (round < ROUNDS)
			send_round(ep, round);
	}
}

#define EVERY_BYTE 0x0101010101010101ULL

/*
 * Each word holds the number of the WRITE that placed it in all its bytes.
 * Returns that of the last word.
 */
static uint64_t inspect_words(const uint64_t *words, size_t count)
{
	uint64_t top = __atomic_load_n(&words[count - 1], __ATOMIC_ACQUIRE);

	for (size_t i = count; i--;) {
		uint64_t word = __atomic_load_n(&words[i], __ATOMIC_ACQUIRE);

		if (word != (word & 0xff) * EVERY_BYTE)
			fail("word %zu is torn: %016llx", i,
			     (unsigned long long)word);
		if (word < top)
			fail("word %zu is older than the last word", i);
	}
	return top & 0xff;
}

/*
 * In the low-latency protocols a GPU watches flags inside the data. The WRITEs
 * start at odd addresses, so that frames would meet inside a word if they could.
 */
TEST(nccl_replay, words_are_whole_and_the_last_comes_last)
{
	const size_t words = 6000, generations = 120;
	struct endpoint *ep = connect_as_nccl_does(8 * (words + 1));

	peer_sync();
	if (!is_client) {
		while (inspect_words((uint64_t *)ep->data + 1, words) <
		       generations)
			sched_yield();
		return;
	}
	for (size_t generation = 1; generation <= generations; generation++) {
		size_t start = 1 + generation % 8;

		memset(ep->data, generation, ep->config.size);
		post(ep, IBV_WR_RDMA_WRITE, start, ep->config.size - start);
		expect_sent(ep, start);
	}
}
