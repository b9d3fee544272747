/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The provider's objects. Each section names the file that implements it. */
#ifndef TBV_PROVIDER_H
#define TBV_PROVIDER_H

#include <stdlib.h>

#include "compat.h"
#include "ring.h"

#include <kernel-abi/rdma_user_rxe.h>

struct tbv_cq {
	struct verbs_cq verbs;
	struct tbv_ring ring;
	struct ibv_wc current; /* of extended polling, under the ring's lock */
};

/* A QP's own receives, or an SRQ's. */
struct tbv_rq {
	struct tbv_ring ring;
	uint32_t max_sge;
};

struct tbv_srq {
	struct ibv_srq verbs;
	struct tbv_rq rq;
};

/* What has been built since ibv_wr_start(), under the send queue's lock. */
struct tbv_batch {
	struct rxe_send_wqe *latest; /* or NULL */
	uint32_t end;
	int error;
};

struct tbv_qp {
	struct verbs_qp verbs;
	struct ibv_qp_cap cap;
	struct tbv_ring sq;
	struct tbv_batch batch;
	/* A thread that posts receives leaves the sender's line alone. */
	struct tbv_rq rq __attribute__((aligned(64)));
};

struct tbv_ah {
	struct ibv_ah verbs;
	uint32_t number;
};

static inline struct tbv_qp *to_qp(struct ibv_qp *ibqp)
{
	return container_of(ibqp, struct tbv_qp, verbs.qp);
}

static inline struct tbv_ah *to_ah(struct ibv_ah *ibah)
{
	return container_of(ibah, struct tbv_ah, verbs);
}

/* The end of a constructor that has failed. */
static inline void *tbv_discard(void *object, int error)
{
	free(object);
	errno = error;
	return NULL;
}

/* memory.c */
extern const struct verbs_context_ops tbv_memory_ops;

/* cq.c */
extern const struct verbs_context_ops tbv_cq_ops;
void tbv_cq_purge(struct ibv_cq *ibcq, uint32_t qp_num);

/* qp.c */
extern const struct verbs_context_ops tbv_qp_ops;

/* receive.c */
extern const struct verbs_context_ops tbv_receive_ops;

/* doorbell.c */
bool tbv_has_failed(const struct tbv_qp *qp);
bool tbv_write_command(struct ibv_context *context, const void *command,
		       size_t size);
int tbv_call_kernel(struct tbv_qp *qp);
int tbv_send_start(struct tbv_qp *qp);
int tbv_send_finish(struct tbv_qp *qp, uint32_t end);

/* send.c */
extern const struct verbs_context_ops tbv_send_ops;

/* batch.c */
bool tbv_batch_supports(enum ibv_qp_type type, uint64_t operations);
void tbv_batch_enable(struct tbv_qp *qp);

#endif
