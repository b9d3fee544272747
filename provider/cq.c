// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Completion queues. Polling enters the kernel only where no core polls for us. */

#include "include/tbv-abi.h"
#include "provider.h"

DECLARE_DRV_CMD(tbv_create_cq, IB_USER_VERBS_CMD_CREATE_CQ, empty,
		rxe_create_cq_resp);
DECLARE_DRV_CMD(tbv_resize_cq, IB_USER_VERBS_CMD_RESIZE_CQ, empty,
		rxe_resize_cq_resp);

/* The module's entries serve as they are. */
static_assert(sizeof(struct ibv_wc) == sizeof(struct ib_uverbs_wc), "");
static_assert(offsetof(struct ibv_wc, sl) == offsetof(struct ib_uverbs_wc, sl),
	      "");

static struct tbv_cq *to_cq(struct ibv_cq *ibcq)
{
	return container_of(ibcq, struct tbv_cq, verbs.cq);
}

static struct tbv_ring *ring_of(struct ibv_cq_ex *cq)
{
	return &to_cq(ibv_cq_ex_to_cq(cq))->ring;
}

/*
 * Locks the ring. If that is empty, a program that spins on it may as well do the
 * receiving. One that sleeps on a channel would only pay for a call.
 */
static void lock_for_polling(struct ibv_cq *ibcq)
{
	struct tbv_ring *ring = &to_cq(ibcq)->ring;
	const struct tbv_cq_header *header;
	/* The command must offer room for a completion, and gets none. */
	uint64_t response[(sizeof(struct ib_uverbs_poll_cq_resp) +
			   sizeof(struct ib_uverbs_wc)) /
			  sizeof(uint64_t)];
	struct ibv_poll_cq command = {
		.hdr.command = IB_USER_VERBS_CMD_POLL_CQ,
		.hdr.in_words = sizeof(command) / 4,
		.hdr.out_words = sizeof(response) / 4,
		.response = (uintptr_t)response,
		.cq_handle = ibcq->handle,
		.ne = 1,
	};

	tbv_ring_lock(ring);
	header = (const struct tbv_cq_header *)ring->shared;
	if (ring->index != tbv_ring_producer(ring) || ibcq->channel ||
	    !__atomic_load_n(&header->unattended, __ATOMIC_RELAXED))
		return;
	/* After a failure, the interrupts do the same. */
	tbv_write_command(ibcq->context, &command, sizeof(command));
}

static int poll_cq(struct ibv_cq *ibcq, int most, struct ibv_wc *wcs)
{
	struct tbv_ring *ring = &to_cq(ibcq)->ring;
	uint32_t index, end;
	int count = 0;

	lock_for_polling(ibcq);
	end = tbv_ring_producer(ring);
	for (index = ring->index; index != end && count < most;
	     index = tbv_ring_next(ring, index))
		wcs[count++] = *(struct ibv_wc *)tbv_ring_slot(ring, index);
	if (count)
		tbv_ring_consume(ring, index);
	tbv_ring_unlock(ring);
	return count;
}

/*
 * Drops the entries of a QP that can add no more. The others move up towards
 * the producer, so the module can go on appending meanwhile.
 */
void tbv_cq_purge(struct ibv_cq *ibcq, uint32_t qp_num)
{
	struct tbv_ring *ring = &to_cq(ibcq)->ring;
	uint32_t from, to;

	tbv_ring_lock(ring);
	to = tbv_ring_producer(ring);
	for (from = to; from != ring->index;) {
		const struct ibv_wc *wc;

		from = (from - 1) & ring->mask;
		wc = tbv_ring_slot(ring, from);
		if (wc->qp_num == qp_num)
			continue;
		to = (to - 1) & ring->mask;
		*(struct ibv_wc *)tbv_ring_slot(ring, to) = *wc;
	}
	tbv_ring_consume(ring, to);
	tbv_ring_unlock(ring);
}

/*
 * An entry is copied and its slot freed at once: the program may post more as
 * soon as it has seen one, and the CQ need have no room to spare.
 */
static int next_poll(struct ibv_cq_ex *current)
{
	struct tbv_cq *cq = to_cq(ibv_cq_ex_to_cq(current));
	struct tbv_ring *ring = &cq->ring;

	if (ring->index == tbv_ring_producer(ring))
		return ENOENT;
	cq->current = *(struct ibv_wc *)tbv_ring_slot(ring, ring->index);
	tbv_ring_consume(ring, tbv_ring_next(ring, ring->index));
	current->wr_id = cq->current.wr_id;
	current->status = cq->current.status;
	return 0;
}

static void end_poll(struct ibv_cq_ex *current)
{
	tbv_ring_unlock(ring_of(current));
}

static int start_poll(struct ibv_cq_ex *current, struct ibv_poll_cq_attr *attr)
{
	int err;

	if (attr && attr->comp_mask)
		return EINVAL;
	lock_for_polling(ibv_cq_ex_to_cq(current));
	err = next_poll(current);
	if (err)
		end_poll(current);
	return err;
}

#define FIELDS(X)                     \
	X(enum ibv_wc_opcode, opcode) \
	X(uint32_t, vendor_err)       \
	X(uint32_t, byte_len)         \
	X(__be32, imm_data)           \
	X(uint32_t, qp_num)           \
	X(uint32_t, src_qp)           \
	X(unsigned int, wc_flags)     \
	X(uint32_t, slid)             \
	X(uint8_t, sl)                \
	X(uint8_t, dlid_path_bits)

#define DEFINE_READER(type, field)                                \
	static type read_##field(struct ibv_cq_ex *cq)            \
	{                                                         \
		return to_cq(ibv_cq_ex_to_cq(cq))->current.field; \
	}
FIELDS(DEFINE_READER)

static void enable_extended_polling(struct ibv_cq_ex *cq)
{
	cq->start_poll = start_poll;
	cq->next_poll = next_poll;
	cq->end_poll = end_poll;
#define SET_READER(type, field) cq->read_##field = read_##field;
	FIELDS(SET_READER)
}

static int destroy_cq(struct ibv_cq *ibcq)
{
	struct tbv_cq *cq = to_cq(ibcq);
	int err = ibv_cmd_destroy_cq(ibcq);

	if (err)
		return err;
	tbv_ring_destroy(&cq->ring);
	free(cq);
	return 0;
}

static struct ibv_cq *create_cq(struct ibv_context *context, int entries,
				struct ibv_comp_channel *channel, int vector)
{
	struct tbv_cq *cq = calloc(1, sizeof(*cq));
	struct tbv_create_cq_resp response = {};
	struct tbv_create_cq command = {};
	int err;

	if (!cq)
		return NULL;
	err = ibv_cmd_create_cq(context, entries, channel, vector,
				&cq->verbs.cq, &command.ibv_cmd,
				sizeof(command), &response.ibv_resp,
				sizeof(response));
	if (err)
		return tbv_discard(cq, err);
	tbv_ring_init(&cq->ring);
	err = tbv_ring_map(&cq->ring, context, &response.mi);
	if (!err)
		return &cq->verbs.cq;
	destroy_cq(&cq->verbs.cq);
	return tbv_discard(NULL, err);
}

static struct ibv_cq_ex *create_cq_ex(struct ibv_context *context,
				      struct ibv_cq_init_attr_ex *attr)
{
	bool has_flags = attr->comp_mask & IBV_CQ_INIT_ATTR_MASK_FLAGS;
	struct ibv_cq *ibcq;

	if (attr->comp_mask & ~IBV_CQ_INIT_ATTR_MASK_FLAGS ||
	    (has_flags && attr->flags & ~IBV_CREATE_CQ_ATTR_SINGLE_THREADED) ||
	    attr->wc_flags & ~(uint64_t)IBV_WC_STANDARD_FLAGS)
		return tbv_discard(NULL, EOPNOTSUPP);
	ibcq = create_cq(context, attr->cqe, attr->channel, attr->comp_vector);
	if (!ibcq)
		return NULL;
	enable_extended_polling(&to_cq(ibcq)->verbs.cq_ex);
	return &to_cq(ibcq)->verbs.cq_ex;
}

/* The module moves the unpolled entries to the start of a new ring. */
static int resize_cq(struct ibv_cq *ibcq, int entries)
{
	struct tbv_ring *ring = &to_cq(ibcq)->ring;
	struct tbv_resize_cq_resp response = {};
	struct tbv_resize_cq command = {};
	int err;

	tbv_ring_lock(ring);
	err = ibv_cmd_resize_cq(ibcq, entries, &command.ibv_cmd,
				sizeof(command), &response.ibv_resp,
				sizeof(response));
	if (!err)
		err = tbv_ring_map(ring, ibcq->context, &response.mi);
	tbv_ring_unlock(ring);
	return err;
}

const struct verbs_context_ops tbv_cq_ops = {
	.create_cq = create_cq,
	.create_cq_ex = create_cq_ex,
	.destroy_cq = destroy_cq,
	.poll_cq = poll_cq,
	.req_notify_cq = ibv_cmd_req_notify_cq,
	.resize_cq = resize_cq,
};
