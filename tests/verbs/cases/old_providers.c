// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * The faults of old rxe providers: each works, or fails and is named in the
 * kernel's log. Some tests make the calls and so meet whichever provider is
 * installed. The others do to the queues what an old one does.
 */
#include <rdma/ib_user_verbs.h>
#include <unistd.h>

#include "../lib/kernel_log.h"
#include "../lib/mapped.h"
#include "../test.h"

#define NAMES_INLINE_LIST "ibv_wr_set_inline_data_list() does in the rxe"
#define NAMES_END_POLL "ibv_end_poll() does in the rxe"
#define DEPTH 3
#define LENGTH 40

static struct endpoint *connect_for_batches(void)
{
	kernel_log_start();
	return endpoint_connect(CONFIG(.extended_ops = IBV_QP_EX_WITH_SEND,
				       .inline_bytes = LENGTH, .depth = DEPTH));
}

static struct ibv_qp_ex *start_send(struct endpoint *ep)
{
	struct ibv_qp_ex *qp = ibv_qp_to_qp_ex(ep->qp);

	ibv_wr_start(qp);
	qp->wr_id = 0;
	qp->wr_flags = IBV_SEND_SIGNALED;
	ibv_wr_send(qp);
	return qp;
}

/* Completes the client's batch, and checks that @length bytes arrive. */
static void deliver_batch(struct endpoint *ep, size_t length)
{
	if (is_client) {
		MUST(ibv_wr_complete(ibv_qp_to_qp_ex(ep->qp)));
		expect_sent(ep, 0);
	} else {
		post_receive(ep, 0, KIB);
		expect_received(ep, 0, length);
	}
}

/* Each slot has held the same bytes before, if @reused. */
static void send_list(uint8_t *bytes, size_t length, bool reused)
{
	struct endpoint *ep = connect_for_batches();
	struct ibv_data_buf parts[] = { { bytes, 1 },
					{ bytes + 1, length - 1 } };
	bool sent = false;

	for (size_t n = 0; reused && n <= DEPTH; n++) {
		if (is_client)
			ibv_wr_set_inline_data(start_send(ep), bytes, length);
		deliver_batch(ep, length);
	}
	if (is_client) {
		struct ibv_qp_ex *qp = start_send(ep);
		enum ibv_wc_status status;

		ibv_wr_set_inline_data_list(qp, ARRAY_SIZE(parts), parts);
		MUST(ibv_wr_complete(qp));
		status = cq_wait(ep->send_cq).status;
		sent = status == IBV_WC_SUCCESS;
		CHECK(sent || status == IBV_WC_LOC_QP_OP_ERR);
		CHECK_EQ(kernel_log_has(NAMES_INLINE_LIST), !sent);
	} else {
		memset(ep->data, BLANK, length);
		post_receive(ep, 0, KIB);
	}
	peer_swap(&sent, &sent, sizeof(sent));
	if (!is_client && sent) {
		expect_received(ep, 0, length);
		CHECK(!memcmp(ep->data, bytes, length));
	} else if (!is_client) {
		expect_no_completion(ep->recv_cq);
	}
}

TEST(extended, inline_list_arrives_or_fails)
{
	uint8_t bytes[LENGTH] = {};

	step("zeros in a new slot");
	send_list(bytes, 2, false);
	step("the bytes that the slot held last");
	pattern_fill(bytes, LENGTH, options.seed);
	send_list(bytes, LENGTH, true);
}

static void post_empty(struct endpoint *ep)
{
	struct work work;

	work_init(&work, ep, IBV_WR_SEND, 0, 0);
	work.wr.num_sge = 0;
	MUST(try_post(ep, &work.wr));
}

/* What a slot held before must not make an empty request look like that fault. */
TEST(extended, empty_sends_are_not_suspected)
{
	struct endpoint *ep = connect_for_batches();
	struct work work;

	/* Three requests a round, so each slot has each kind in turn. */
	for (size_t round = 0; round <= DEPTH; round++) {
		step("round %zu", round);
		if (is_client)
			start_send(ep);
		deliver_batch(ep, 0);
		if (is_client)
			ibv_wr_set_inline_data(start_send(ep), ep->data,
					       LENGTH);
		deliver_batch(ep, LENGTH);
		if (is_client) {
			ibv_wr_set_sge(start_send(ep), ep->mr->lkey,
				       (uintptr_t)ep->data, LENGTH);
			ibv_wr_abort(ibv_qp_to_qp_ex(ep->qp));
			start_send(ep);
		}
		deliver_batch(ep, 0);
	}

	step("after inline data that a full queue refused");
	if (is_client) {
		for (size_t n = 0; n < DEPTH; n++)
			post_empty(ep);
		work_init(&work, ep, IBV_WR_SEND, 0, LENGTH);
		work.wr.send_flags |= IBV_SEND_INLINE;
		CHECK_EQ(try_post(ep, &work.wr), ENOMEM);
	}
	peer_sync();
	for (size_t n = 0; n <= DEPTH; n++) {
		if (is_client) {
			expect_sent(ep, 0);
			if (!n)
				post_empty(ep);
		} else {
			post_receive(ep, 0, KIB);
			expect_received(ep, 0, 0);
		}
	}
}

/* A QP in the error state, whose receives each give @cq a completion. */
static struct endpoint *completion_source(struct ibv_cq *cq)
{
	struct endpoint *ep =
		endpoint_create(CONFIG(.recv_cq = cq, .depth = cq->cqe));

	endpoint_advance(ep, IBV_QPS_INIT);
	MUST(qp_move(ep->qp, IBV_QPS_ERR));
	return ep;
}

/* Adds completions @first to @last - 1. */
static void complete(struct endpoint *ep, struct rxe_queue_buf *queue,
		     uint32_t first, uint32_t last)
{
	for (uint32_t id = first; id < last; id++)
		post_receive(ep, id, 1);
	mapped_await_producer(queue, last);
}

/* As the manual page has it. Returns the next id. */
static uint32_t drain(struct ibv_cq_ex *cq, uint32_t id)
{
	struct ibv_poll_cq_attr attr = {};

	MUST(ibv_start_poll(cq, &attr));
	do
		CHECK_EQ(cq->wr_id, id++);
	while (!ibv_next_poll(cq));
	ibv_end_poll(cq);
	return id;
}

TEST(extended, polling_to_the_end_repeats_nothing)
{
	struct ibv_cq_init_attr_ex attr = {
		.cqe = DEPTH,
		.channel = MADE(ibv_create_comp_channel(device.context)),
	};
	struct ibv_cq_ex *cq = MADE(ibv_create_cq_ex(device.context, &attr));
	struct rxe_queue_buf *queue = mapped_latest(CQ_SLOT_BYTES);
	struct ibv_cq *plain = ibv_cq_ex_to_cq(cq);
	struct endpoint *ep = completion_source(plain);
	struct ibv_poll_cq_attr poll_attr = {};
	uint32_t id, size = plain->cqe;
	bool overtook;

	if (!is_client)
		return;
	kernel_log_start();
	/* Leave an old completion in every slot, and then fill the CQ. */
	for (id = 0; id <= queue->index_mask; id++) {
		complete(ep, queue, id, id + 1);
		expect_completion(plain, IBV_WC_WR_FLUSH_ERR);
	}
	complete(ep, queue, id, id + size);
	CHECK_EQ(drain(cq, id), id + size);

	overtook = ibv_start_poll(cq, &poll_attr) != ENOENT;
	if (overtook)
		CHECK_EQ(cq->status, IBV_WC_GENERAL_ERR);
	MUST(ibv_destroy_qp(ep->qp));
	MUST(ibv_destroy_cq(plain));
	CHECK_EQ(kernel_log_has(NAMES_END_POLL), overtook);
}

TEST(cq, overtaking_consumer_is_stopped)
{
	struct ibv_cq *cq = cq_create(DEPTH);
	struct rxe_queue_buf *queue = mapped_latest(CQ_SLOT_BYTES);
	struct endpoint *ep = endpoint_connect(CONFIG(.recv_cq = cq));
	const struct ib_uverbs_wc *next;
	uint32_t held = 2;

	kernel_log_start();
	for (uint32_t n = 0; n <= queue->index_mask; n++)
		expect_delivery(ep, 0, 8);
	if (is_client) {
		for (uint32_t n = 0; n <= held; n++) {
			post(ep, IBV_WR_SEND, 0, 8);
			cq_wait(ep->send_cq);
		}
		return;
	}
	for (uint32_t n = 0; n < held; n++)
		post_receive(ep, 0, 8);
	mapped_await_producer(queue, held);

	queue->consumer_index = held + 1;
	next = mapped_slot(queue, queue->consumer_index);
	CHECK_EQ(next->status, IBV_WC_GENERAL_ERR);
	post_receive(ep, 0, 8);
	expect_event(IBV_EVENT_CQ_ERR, cq);
	expect_event(IBV_EVENT_QP_FATAL, ep->qp);
	CHECK(kernel_log_has(NAMES_END_POLL));
}

/* The command as it was before rdma-core 39: with no room for a number. */
static void create_ah_without_number(const struct ibv_ah_attr *path)
{
	struct ib_uverbs_create_ah_resp response;
	struct {
		struct ib_uverbs_cmd_hdr header;
		char body[sizeof(struct ib_uverbs_create_ah)];
	} command = {
		.header.command = IB_USER_VERBS_CMD_CREATE_AH,
		.header.in_words = sizeof(command) / 4,
		.header.out_words = sizeof(response) / 4,
	};
	struct ib_uverbs_create_ah body = {
		.response = (uintptr_t)&response,
		.pd_handle = device.pd->handle,
		.attr = { .is_global = 1, .port_num = PORT },
	};

	body.attr.grh.sgid_index = path->grh.sgid_index;
	body.attr.grh.hop_limit = path->grh.hop_limit;
	memcpy(body.attr.grh.dgid, &path->grh.dgid, sizeof(path->grh.dgid));
	memcpy(command.body, &body, sizeof(body));
	MUST(write(device.context->cmd_fd, &command, sizeof(command)) < 0 ? -1 :
									    0);
}

/* Holds a send back, to put @vector in the place of its handle's number. */
static void send_by_vector(struct endpoint *ep, struct rxe_queue_buf *queue,
			   const struct rxe_av *vector)
{
	struct rxe_send_wqe *slot = mapped_slot(queue, queue->producer_index);

	MUST(qp_move(ep->qp, IBV_QPS_SQD));
	post(ep, IBV_WR_SEND, 0, LENGTH);
	slot->wr.wr.ud.ah_num = 0;
	slot->wr.wr.ud.av = *vector;
	MUST(qp_move(ep->qp, IBV_QPS_RTS));
}

TEST(ud, address_in_the_send)
{
	struct endpoint *ep = endpoint_connect(CONFIG(.type = IBV_QPT_UD));
	struct rxe_queue_buf *queue = mapped_latest(SEND_SLOT_BYTES);
	struct ibv_ah_attr path = device_path_to(&ep->remote.gid);
	struct rxe_av vector = { .port_num = PORT };

	if (!is_client) {
		/* An IPv4 header ends the room, with the two addresses. */
		const uint8_t *source = ep->data + GRH_BYTES - 8;

		post_receive(ep, 0, KIB);
		peer_sync();
		expect_received(ep, 0, GRH_BYTES + LENGTH);
		HERE(pattern_check(ep->data + GRH_BYTES, LENGTH, 0));
		CHECK(!memcmp(source, ep->remote.gid.raw + 12, 4));
		return;
	}
	create_ah_without_number(&path);
	memcpy(&vector.grh, &path.grh, sizeof(vector.grh));
	if (!options.loopback)
		MUST(ibv_resolve_eth_l2_from_gid(device.context, &path,
						 vector.dmac, NULL));
	fill(ep, 0, LENGTH);
	peer_sync();
	send_by_vector(ep, queue, &vector);
	expect_sent(ep, 0);

	step("a source that the port does not have");
	vector.grh.sgid_index = device.port.gid_tbl_len - 1;
	send_by_vector(ep, queue, &vector);
	expect_completion(ep->send_cq, IBV_WC_LOC_QP_OP_ERR);
}
