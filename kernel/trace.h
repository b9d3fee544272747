/* SPDX-License-Identifier: GPL-2.0-only */
/* Tracepoints. docs/troubleshooting.md shows their use. None may show a key. */
#undef TRACE_SYSTEM
#define TRACE_SYSTEM thunderbolt_ibverbs

#if !defined(TBV_KERNEL_TRACE_H) || defined(TRACE_HEADER_MULTI_READ)
#define TBV_KERNEL_TRACE_H

#include <linux/tracepoint.h>

#include "engine/login/login.h"
#include "engine/transport/qp.h"

#define TBV_DROP_NAME(id, name) { #name },

/* clang-format off */
DECLARE_EVENT_CLASS(tbv_request,
	TP_PROTO(const struct tbv_qp *qp, u64 wr_id, u32 op, u32 length, u32 status),
	TP_ARGS(qp, wr_id, op, length, status),
	TP_STRUCT__entry(
		__field(u64, wr_id)
		__field(u32, qpn)
		__field(u32, op)
		__field(u32, length)
		__field(u32, status)
	),
	TP_fast_assign(
		/* The kernel's consumers keep a pointer there. */
		__entry->wr_id = qp->actor.privileged ? 0 : wr_id;
		__entry->qpn = qp->actor.qpn;
		__entry->op = op;
		__entry->length = length;
		__entry->status = status;
	),
	TP_printk("qp=%u wr_id=%llu op=%s length=%u status=%u", __entry->qpn, __entry->wr_id,
		  __print_symbolic(__entry->op, { 0, "send" }, { 1, "write" },
				   { 2, "atomic_write" }, { 3, "flush" }, { 4, "read" },
				   { 5, "compare_swap" }, { 6, "fetch_add" }, { 7, "bind" },
				   { 8, "register" }, { 9, "invalidate" }, { 10, "receive" },
				   { 11, "receive_write" }),
		  __entry->length, __entry->status)
);

DEFINE_EVENT(tbv_request, tbv_post,
	TP_PROTO(const struct tbv_qp *qp, u64 wr_id, u32 op, u32 length, u32 status),
	TP_ARGS(qp, wr_id, op, length, status));

DEFINE_EVENT(tbv_request, tbv_completion,
	TP_PROTO(const struct tbv_qp *qp, u64 wr_id, u32 op, u32 length, u32 status),
	TP_ARGS(qp, wr_id, op, length, status));

DECLARE_EVENT_CLASS(tbv_frame,
	TP_PROTO(const struct tbv_link *link, const struct tbv_rail *rail,
		 const struct tbv_link_header *header, u32 length),
	TP_ARGS(link, rail, header, length),
	TP_STRUCT__entry(
		__field(u32, peer)
		__field(u32, rail)
		__field(u32, seq)
		__field(u32, ack)
		__field(u16, length)
		__field(u8, type)
		__field(u8, packed)
	),
	TP_fast_assign(
		__entry->peer = link->number;
		__entry->rail = rail->number;
		__entry->seq = le32_to_cpu(header->seq);
		__entry->ack = le32_to_cpu(header->ack);
		__entry->length = length;
		__entry->type = header->stamp.type;
		__entry->packed = header->stamp.packed;
	),
	TP_printk("peer=%u rail=%u %s seq=%u ack=%u length=%u packed=%u", __entry->peer,
		  __entry->rail,
		  __print_symbolic(__entry->type, { 1, "data" }, { 2, "status" }, { 3, "ask" }),
		  __entry->seq, __entry->ack, __entry->length, __entry->packed)
);

DEFINE_EVENT(tbv_frame, tbv_frame_out,
	TP_PROTO(const struct tbv_link *link, const struct tbv_rail *rail,
		 const struct tbv_link_header *header, u32 length),
	TP_ARGS(link, rail, header, length));

DEFINE_EVENT(tbv_frame, tbv_frame_in,
	TP_PROTO(const struct tbv_link *link, const struct tbv_rail *rail,
		 const struct tbv_link_header *header, u32 length),
	TP_ARGS(link, rail, header, length));

TRACE_EVENT(tbv_loss,
	TP_PROTO(const struct tbv_link *link, const struct tbv_rail *rail, u32 frames),
	TP_ARGS(link, rail, frames),
	TP_STRUCT__entry(
		__field(u32, peer)
		__field(u32, rail)
		__field(u32, frames)
	),
	TP_fast_assign(
		__entry->peer = link->number;
		__entry->rail = rail->number;
		__entry->frames = frames;
	),
	TP_printk("peer=%u rail=%u frames=%u", __entry->peer, __entry->rail, __entry->frames)
);

TRACE_EVENT(tbv_rail,
	TP_PROTO(const struct tbv_link *link, const struct tbv_rail *rail),
	TP_ARGS(link, rail),
	TP_STRUCT__entry(
		__field(u32, peer)
		__field(u32, rail)
		__field(bool, up)
		__field(bool, resting)
	),
	TP_fast_assign(
		__entry->peer = link->number;
		__entry->rail = rail->number;
		__entry->up = rail->tx.up;
		__entry->resting = rail->tx.health.resting;
	),
	TP_printk("peer=%u rail=%u %s", __entry->peer, __entry->rail,
		  !__entry->up ? "down" : __entry->resting ? "resting" : "up")
);

TRACE_EVENT(tbv_link,
	TP_PROTO(const struct tbv_peer *peer),
	TP_ARGS(peer),
	TP_STRUCT__entry(
		__field(u64, guid)
		__field(u32, peer)
		__field(u32, state)
	),
	TP_fast_assign(
		__entry->guid = peer->guid;
		__entry->peer = peer->channel->link.number;
		__entry->state = peer->state;
	),
	TP_printk("peer=%u guid=%016llx %s", __entry->peer, __entry->guid,
		  __print_symbolic(__entry->state, { 0, "unused" }, { 1, "connecting" },
				   { 2, "up" }, { 3, "interrupted" }))
);

TRACE_EVENT(tbv_login,
	TP_PROTO(const struct tbv_login *login),
	TP_ARGS(login),
	TP_STRUCT__entry(
		__field(u64, guid)
		__field(u32, state)
		__field(bool, detour)
	),
	TP_fast_assign(
		__entry->guid = login->theirs.host_id;
		__entry->state = login->state;
		__entry->detour = login->leg.way.hosts[0];
	),
	TP_printk("guid=%016llx by=%s %s", __entry->guid, __entry->detour ? "detour" : "cable",
		  __print_symbolic(__entry->state, { 0, "login" }, { 1, "other_version" },
				   { 2, "same_guid" }, { 3, "refused" }, { 4, "joined" },
				   { 5, "left" }, { 6, "untrusted" }))
);

TRACE_EVENT(tbv_qp_state,
	TP_PROTO(const struct tbv_qp *qp),
	TP_ARGS(qp),
	TP_STRUCT__entry(
		__field(u32, qpn)
		__field(u32, dest_qpn)
		__field(u32, state)
	),
	TP_fast_assign(
		__entry->qpn = qp->actor.qpn;
		__entry->dest_qpn = qp->attr.dest_qpn;
		__entry->state = qp->state;
	),
	TP_printk("qp=%u dest_qp=%u %s", __entry->qpn, __entry->dest_qpn,
		  __print_symbolic(__entry->state, { 0, "RESET" }, { 1, "INIT" }, { 2, "RTR" },
				   { 3, "RTS" }, { 4, "SQD" }, { 5, "SQE" }, { 6, "ERR" }))
);

TRACE_EVENT(tbv_drop,
	TP_PROTO(const struct tbv_link *link, enum tbv_counter cause),
	TP_ARGS(link, cause),
	TP_STRUCT__entry(
		__field(u32, peer)
		__array(char, cause, 24)
	),
	TP_fast_assign(
		static const char names[][24] = { TBV_COUNTERS(TBV_DROP_NAME) };

		__entry->peer = link->number;
		strscpy_pad(__entry->cause, names[cause], sizeof(__entry->cause));
	),
	TP_printk("peer=%u %s", __entry->peer, __entry->cause)
);

TRACE_EVENT(tbv_polling,
	TP_PROTO(const struct tbv_channel *channel, bool starts),
	TP_ARGS(channel, starts),
	TP_STRUCT__entry(
		__field(u32, peer)
		__field(bool, starts)
	),
	TP_fast_assign(
		__entry->peer = channel->link.number;
		__entry->starts = starts;
	),
	TP_printk("peer=%u %s", __entry->peer, __entry->starts ? "starts" : "stops")
);
/* clang-format on */

#endif

#undef TRACE_INCLUDE_PATH
#define TRACE_INCLUDE_PATH kernel
#undef TRACE_INCLUDE_FILE
#define TRACE_INCLUDE_FILE trace
#include <trace/define_trace.h>
