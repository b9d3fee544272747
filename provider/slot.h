/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Fills the slots of work queues, with just what kernel/verbs/sq.c reads. */
#ifndef TBV_PROVIDER_SLOT_H
#define TBV_PROVIDER_SLOT_H

#include "provider.h"

static inline void tbv_copy_sges(struct rxe_dma_info *to,
				 const struct ibv_sge *sges, size_t count)
{
	to->num_sge = count;
	for (size_t i = 0; i < count; i++)
		to->sge[i] = (struct rxe_sge){
			.addr = sges[i].addr,
			.length = sges[i].length,
			.lkey = sges[i].lkey,
		};
}

/* Leaves a request with no data. */
static inline void tbv_slot_init(struct rxe_send_wqe *wqe, uint64_t id,
				 uint32_t opcode, uint32_t flags)
{
	memset(wqe, 0, offsetof(struct rxe_send_wr, wr.ud.av));
	wqe->wr.wr_id = id;
	wqe->wr.opcode = opcode;
	wqe->wr.send_flags = flags & ~IBV_SEND_INLINE;
	wqe->dma.length = 0;
	wqe->dma.num_sge = 0;
}

static inline void tbv_slot_aim(struct rxe_send_wqe *wqe, uint32_t rkey,
				uint64_t address)
{
	wqe->wr.wr.rdma.remote_addr = address;
	wqe->wr.wr.rdma.rkey = rkey;
}

static inline void tbv_slot_aim_atomic(struct rxe_send_wqe *wqe, uint32_t rkey,
				       uint64_t address, uint64_t compare_add,
				       uint64_t swap)
{
	wqe->wr.wr.atomic.remote_addr = address;
	wqe->wr.wr.atomic.compare_add = compare_add;
	wqe->wr.wr.atomic.swap = swap;
	wqe->wr.wr.atomic.rkey = rkey;
}

static inline int tbv_slot_address(struct rxe_send_wqe *wqe, struct ibv_ah *ah,
				   uint32_t qpn, uint32_t qkey)
{
	if (!ah)
		return EINVAL;
	wqe->wr.wr.ud.ah_num = to_ah(ah)->number;
	wqe->wr.wr.ud.remote_qpn = qpn;
	wqe->wr.wr.ud.remote_qkey = qkey;
	return 0;
}

static inline void tbv_slot_bind(struct rxe_send_wqe *wqe,
				 const struct ibv_mw *window, uint32_t rkey,
				 const struct ibv_mw_bind_info *info)
{
	wqe->wr.wr.mw.addr = info->addr;
	wqe->wr.wr.mw.length = info->length;
	wqe->wr.wr.mw.mr_lkey = info->mr ? info->mr->lkey : 0;
	wqe->wr.wr.mw.mw_rkey = window->rkey;
	wqe->wr.wr.mw.rkey = rkey;
	wqe->wr.wr.mw.access = info->mw_access_flags;
}

static inline int tbv_slot_set_sges(const struct tbv_qp *qp,
				    struct rxe_send_wqe *wqe,
				    const struct ibv_sge *sges, size_t count)
{
	if (count > qp->cap.max_send_sge)
		return EINVAL;
	tbv_copy_sges(&wqe->dma, sges, count);
	return 0;
}

/* Adds inline bytes. */
static inline int tbv_slot_append(const struct tbv_qp *qp,
				  struct rxe_send_wqe *wqe, const void *data,
				  size_t length)
{
	uint32_t used = wqe->dma.length;

	if (used + length < length || used + length > qp->cap.max_inline_data)
		return EINVAL;
	if (length)
		memcpy((uint8_t *)(wqe + 1) + used, data, length);
	wqe->dma.length = used + length;
	wqe->wr.send_flags |= IBV_SEND_INLINE;
	return 0;
}

#endif
