// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * A replay of the calls that MLX's JACCL makes for an all-reduce of two ranks.
 * It is not JACCL: the other rank is the stand-in's pattern.
 */
#include "stand_in.h"

#include <stdlib.h>

#define DEPTH 32
#define PIPELINE 2
#define SIZE_CLASSES 8
#define CHUNKS 6
#define GID_INDEX 1
#define PSN 7
#define ACCESS                                             \
	(IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_READ | \
	 IBV_ACCESS_REMOTE_WRITE)

struct rank {
	struct ibv_cq *cq;
	struct ibv_qp *qp;
	/* Sends, then receives; a request's id is its buffer's index. */
	struct ibv_mr *buffers[2 * PIPELINE];
	unsigned int sends, receives; /* posted */
};

static void create_qp(struct rank *rank)
{
	struct ibv_qp_init_attr init = {
		.qp_type = IBV_QPT_UC,
		.cap = { DEPTH, DEPTH, 1, 1, 0 },
	};

	rank->cq =
		MADE(ibv_create_cq(device.context, 2 * DEPTH, NULL, NULL, 0));
	init.send_cq = init.recv_cq = rank->cq;
	rank->qp = MADE(ibv_create_qp(device.pd, &init));
}

static void connect_qp(struct rank *rank)
{
	struct ibv_qp_attr init = { .qp_state = IBV_QPS_INIT,
				    .port_num = PORT,
				    .qp_access_flags = ACCESS };
	struct ibv_qp_attr rtr = {
		.qp_state = IBV_QPS_RTR,
		.path_mtu = IBV_MTU_1024,
		.rq_psn = PSN,
		.dest_qp_num = MAC_QPN,
		.ah_attr = { .dlid = 1, .port_num = PORT, .is_global = 1 },
	};
	struct ibv_qp_attr rts = { .qp_state = IBV_QPS_RTS, .sq_psn = PSN };

	MUST(ibv_modify_qp(rank->qp, &init,
			   IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT |
				   IBV_QP_ACCESS_FLAGS));
	MUST(ibv_query_port(device.context, PORT, &device.port));
	CHECK_EQ(device.port.lid, 1);
	/* The Mac is told this GID, and must find its address by ARP. */
	MUST(ibv_query_gid(device.context, PORT, GID_INDEX, &device.gid));
	mac_connect(rank->qp);

	rtr.ah_attr.grh = (struct ibv_global_route){ .dgid = mac_gid(),
						     .sgid_index = GID_INDEX,
						     .hop_limit = 1 };
	MUST(ibv_modify_qp(rank->qp, &rtr,
			   IBV_QP_STATE | IBV_QP_AV | IBV_QP_PATH_MTU |
				   IBV_QP_DEST_QPN | IBV_QP_RQ_PSN));
	MUST(ibv_modify_qp(rank->qp, &rts, IBV_QP_STATE | IBV_QP_SQ_PSN));
}

static void post_buffer(struct rank *rank, unsigned int id)
{
	const struct ibv_mr *mr = rank->buffers[id];
	struct ibv_sge sge = { (uintptr_t)mr->addr, mr->length, mr->lkey };
	struct ibv_recv_wr receive = { id, NULL, &sge, 1 }, *bad_receive;
	struct ibv_send_wr *bad_send, send = {
		.wr_id = id,
		.sg_list = &sge,
		.num_sge = 1,
		.opcode = IBV_WR_SEND,
		.send_flags = IBV_SEND_SIGNALED,
	};

	if (id >= PIPELINE) {
		MUST(ibv_post_recv(rank->qp, &receive, &bad_receive));
		rank->receives++;
		return;
	}
	message_fill(mr->addr, mr->length, rank->sends++);
	MUST(ibv_post_send(rank->qp, &send, &bad_send));
}

/* Whole buffers go both ways, two at a time, while it spins on its one CQ. */
static void all_reduce(struct rank *rank, size_t size)
{
	unsigned int received = rank->receives, end = received + CHUNKS;
	struct ibv_wc wc[2 * PIPELINE];

	router("mac receive %zu %d", size, CHUNKS);
	router("mac send %zu %d", size, CHUNKS);
	for (unsigned int id = 2 * PIPELINE; id--;) {
		rank->buffers[id] =
			memory_register(memory_alloc(size), size, ACCESS);
		post_buffer(rank, id);
	}
	for (int left = 2 * CHUNKS, count; left; left -= count) {
		count = ibv_poll_cq(rank->cq, ARRAY_SIZE(wc), wc);
		for (int i = 0; i < count; i++) {
			bool is_send = wc[i].wr_id < PIPELINE;

			CHECK_EQ(wc[i].status, IBV_WC_SUCCESS);
			if (!is_send)
				message_check(rank->buffers[wc[i].wr_id]->addr,
					      size, received++);
			if ((is_send ? rank->sends : rank->receives) < end)
				post_buffer(rank, wc[i].wr_id);
		}
	}
	mac_await("received", end);
	for (unsigned int id = 0; id < 2 * PIPELINE; id++)
		MUST(ibv_dereg_mr(rank->buffers[id]));
}

void replay_jaccl(void)
{
	struct rank rank = {};

	create_qp(&rank);
	connect_qp(&rank);
	for (int i = 0; i < SIZE_CLASSES; i++) {
		step("buffers of %d bytes", FRAME << i);
		all_reduce(&rank, (size_t)FRAME << i);
	}
	MUST(ibv_destroy_qp(rank.qp));
	MUST(ibv_destroy_cq(rank.cq));
	MUST(ibv_dealloc_pd(device.pd));
	MUST(ibv_close_device(device.context));
}
