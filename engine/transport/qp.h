/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * A queue pair. One lock covers what it sends and another what it receives, so
 * that both directions can copy at once.
 */
#ifndef TBV_ENGINE_TRANSPORT_QP_H
#define TBV_ENGINE_TRANSPORT_QP_H

#include "engine/channel/channel.h"
#include "engine/memory/region.h"

#define TBV_RETRY_FOREVER 7
/* How long an acknowledgement waits for a packet to ride on. */
#define TBV_ACK_DELAY_NS (20 * TBV_USEC)
/* The same for one that nobody has asked for. */
#define TBV_LAZY_ACK_NS (400 * TBV_USEC)
/* How often a QP that waits for its peer looks at what has become of that. */
#define TBV_TICK_NS (250 * TBV_MSEC)
#define TBV_FULL_ALLOWANCE (1U << 30)
/* Sends, and receives, that are flushed under one hold of a QP's locks. */
#define TBV_FLUSH_BATCH 64U

enum tbv_qp_type {
	TBV_QP_RC,
	TBV_QP_UC,
	TBV_QP_UD,
};

/* Numbered as the verbs interface numbers them. */
enum tbv_qp_state {
	TBV_QP_RESET,
	TBV_QP_INIT,
	TBV_QP_RTR,
	TBV_QP_RTS,
	TBV_QP_SQD,
	TBV_QP_SQE,
	TBV_QP_ERROR,
};

/* The verbs attributes of the same names. */
struct tbv_qp_attr {
	u32 dest_qpn;
	u32 sq_psn;
	u32 rq_psn;
	u32 qkey;
	u32 access;
	u8 max_rd_atomic;
	u8 min_rnr_timer;
	u8 rnr_retry;
	u8 retry_count;
	u8 timeout;
	bool notify_drained;
};

/* An RC QP sends in runs, and each begins with a probe; see probe.c. */
enum tbv_run_state {
	TBV_RUN_ENDED,
	TBV_RUN_PROBED,
	TBV_RUN_GOING,
};

/* How an RC requester stands with its responder; see probe.c and send_done.c. */
struct tbv_rc_state {
	u32 awaited; /* responses */
	u32 allowance; /* of sends that are not acknowledged */
	u16 run;
	u8 run_state;
	bool opened; /* a responder has answered, and no other will do */
	bool wants_receive;
	bool paused; /* until @resume_at */
	u8 rnr_count;
	u64 backoff_ns;
	u64 waited_ns;
	u64 resume_at;
};

/* Whether new requests wait for an acknowledgement; see gather.c. */
struct tbv_gather_state {
	u32 asked;
	bool asking; /* for the acknowledgement of @asked */
	bool gathering;
	u8 haste; /* doorbells in a round trip, of late */
};

/* A link may still hold frames of sends that were given up; see flush.c. */
struct tbv_withdrawal {
	struct tbv_channel *channel; /* or NULL */
	u32 first; /* the oldest of those sends */
};

/* Where the datagram that is being sent has got to; see ud_send.c. */
struct tbv_ud_state {
	struct tbv_channel *waits_for; /* whose queue is full, or NULL */
	u32 next_channel; /* of a multicast */
};

/*
 * Sends are numbered without end, and the number is the message's on the wire:
 * head <= acked <= next <= begun <= tail.
 */
struct tbv_requester {
	struct tbv_flow flow;
	u8 *slots;
	u32 slot_size;
	u32 slot_count; /* a power of two */
	u32 head; /* the oldest that has not completed */
	u32 acked; /* RC by the peer, the others by having been sent */
	u32 next; /* the one being sent */
	u32 begun; /* follows the newest that was ever started */
	u32 tail; /* follows the newest taken from the host */
	u32 offset;
	u32 slice; /* the most that a packet of a lone message takes, or 0 */
	struct tbv_cursor cursor;
	bool timer_runs;
	bool draining;
	bool discarding; /* all up to @tail */
	/* RC waits for a reply with these, and UD for room in a queue. */
	u8 quiet_ticks;
	u32 mark; /* the link's next frame when the quiet began */
	struct tbv_gather_state gather;
	struct tbv_rc_state rc;
	struct tbv_withdrawal withdrawal;
	struct tbv_ud_state ud;
};

/* A READ or an atomic that has been accepted and not yet answered. */
struct tbv_response {
	struct tbv_sge range; /* an atomic has its result in @range.addr */
	u32 msn;
	bool atomic;
};

struct tbv_responses {
	struct tbv_flow flow;
	struct tbv_response *queue; /* TBV_MAX_READS of them */
	u32 head;
	u32 tail;
	u32 offset;
	/* A failed request, which is reported after the responses before it. */
	struct tbv_reply verdict;
	enum tbv_event verdict_event;
};

/* The request that is arriving. */
struct tbv_responder {
	bool open; /* a probe with the right PSN has opened the connection */
	bool in_run;
	bool in_message;
	bool has_receive;
	bool established;
	bool condemned; /* takes no more requests */
	u8 quick_answers; /* of ours, in a row */
	u16 run;
	u32 expected; /* follows the last request that was accepted */
	struct tbv_arrival first;
	u32 offset;
	struct tbv_cursor cursor;
	struct tbv_receive receive;
	/* UC: the last key that was wrong, and when all will be forgiven. */
	u32 wrong_key;
	u64 forgiven_at;
};

/* The response that is arriving. */
struct tbv_reading {
	struct tbv_send *send;
	u32 msn;
	u32 offset;
	bool moved; /* since the last tick */
	struct tbv_cursor cursor;
};

struct tbv_qp {
	struct tbv_actor actor;
	enum tbv_qp_type type;
	struct tbv_tally *tally; /* or NULL */
	/* These change under both locks, but SQE is entered under @tx_lock. */
	enum tbv_qp_state state;
	struct tbv_qp_attr attr;
	struct tbv_channel *channel;
	/* Set under either lock. tbv_qp_settle() then enters the error state. */
	bool failing;
	enum tbv_event fail_event;
	/* Hints, with no lock: the last request was soon followed by ours. */
	bool answered_soon;
	u64 request_seen_at;

	/* Guards the next three. */
	tbv_lock_t tx_lock ____cacheline_aligned;
	u64 bytes_sent;
	struct tbv_requester requester;
	struct tbv_responses responses;

	/* Guards the rest. */
	tbv_lock_t rx_lock ____cacheline_aligned;
	u64 bytes_received;
	struct tbv_reading reading;
	struct tbv_responder responder;
};

static inline const struct tbv_ops *tbv_qp_ops(const struct tbv_qp *qp)
{
	return qp->actor.engine->ops;
}

static inline struct tbv_send *tbv_send_at(const struct tbv_qp *qp, u32 msn)
{
	const struct tbv_requester *req = &qp->requester;

	return (void *)(req->slots +
			(size_t)(msn & (req->slot_count - 1)) * req->slot_size);
}

static inline bool tbv_qp_slots_are_full(const struct tbv_qp *qp)
{
	const struct tbv_requester *req = &qp->requester;

	return req->tail - req->head == req->slot_count;
}

static inline enum tbv_qp_state tbv_qp_state(const struct tbv_qp *qp)
{
	return READ_ONCE(qp->state);
}

static inline bool tbv_qp_can_send(const struct tbv_qp *qp)
{
	return (qp->state == TBV_QP_RTS || qp->state == TBV_QP_SQD) &&
	       !READ_ONCE(qp->failing) && !qp->requester.discarding;
}

static inline bool tbv_qp_can_receive(const struct tbv_qp *qp)
{
	enum tbv_qp_state state = READ_ONCE(qp->state);

	return state >= TBV_QP_RTR && state != TBV_QP_ERROR &&
	       !READ_ONCE(qp->failing);
}

static inline void tbv_qp_count_sent(struct tbv_qp *qp,
				     struct tbv_channel *channel, u32 bytes)
{
	tbv_add(&qp->bytes_sent, bytes);
	if (unlikely(qp->tally))
		tbv_qp_ops(qp)->tally(qp->tally, channel, TBV_OUT, bytes);
}

static inline void tbv_qp_count_received(struct tbv_qp *qp,
					 struct tbv_channel *channel, u32 bytes)
{
	tbv_add(&qp->bytes_received, bytes);
	if (unlikely(qp->tally))
		tbv_qp_ops(qp)->tally(qp->tally, channel, TBV_IN, bytes);
}

static inline void tbv_qp_set_timer(struct tbv_qp *qp, u64 delay_ns)
{
	tbv_assert_held(&qp->tx_lock);
	qp->requester.timer_runs = true;
	tbv_qp_ops(qp)->start_timer(qp, delay_ns);
}

/* The timer is never stopped, so that a busy QP starts it once a tick. */
static inline void tbv_qp_keep_ticking(struct tbv_qp *qp)
{
	if (unlikely(!qp->requester.timer_runs))
		tbv_qp_set_timer(qp, TBV_TICK_NS);
}

/* qp.c */
void tbv_qp_lock(struct tbv_qp *qp);
void tbv_qp_unlock(struct tbv_qp *qp);
void tbv_qp_enter(struct tbv_qp *qp, enum tbv_qp_state state);
void tbv_qp_fail(struct tbv_qp *qp, enum tbv_event event);
void tbv_qp_enter_error(struct tbv_qp *qp);
void tbv_qp_lose_peer(struct tbv_qp *qp, const struct tbv_channel *channel);

bool tbv_qp_take_send(struct tbv_qp *qp);
void tbv_qp_complete_oldest(struct tbv_qp *qp, enum tbv_result result);
void tbv_qp_retire(struct tbv_qp *qp);
bool tbv_qp_take_receive(struct tbv_qp *qp);
void tbv_qp_complete_receive(struct tbv_qp *qp, struct tbv_completion *done);
bool tbv_qp_load(struct tbv_qp *qp, const struct tbv_send *send, void *to,
		 u32 size);
void tbv_qp_address(struct tbv_qp *qp, struct tbv_packet *packet);

static inline void tbv_qp_settle(struct tbv_qp *qp)
{
	if (unlikely(READ_ONCE(qp->failing)))
		tbv_qp_enter_error(qp);
}

/* The send to work on, or NULL if there is none or it has to wait. */
static inline struct tbv_send *tbv_qp_next_send(struct tbv_qp *qp)
{
	struct tbv_requester *req = &qp->requester;

	tbv_assert_held(&qp->tx_lock);
	if (!tbv_qp_can_send(qp) || req->rc.paused)
		return NULL;
	if (qp->state == TBV_QP_SQD && req->next == req->begun)
		return NULL;
	if (req->next == req->tail && !tbv_qp_take_send(qp))
		return NULL;
	return tbv_send_at(qp, req->next);
}

/* flush.c */
bool tbv_qp_discard_sends(struct tbv_qp *qp);
bool tbv_qp_flush_batch(struct tbv_qp *qp);
bool tbv_qp_flush(struct tbv_qp *qp);
void tbv_qp_withdraw(struct tbv_qp *qp);

/* At a doorbell: if it does not, what has been posted is discarded. */
static inline bool tbv_qp_accepts_sends(struct tbv_qp *qp)
{
	if (tbv_qp_can_send(qp))
		return true;
	if (!READ_ONCE(qp->failing))
		tbv_qp_discard_sends(qp);
	return false;
}

/* send.c */
int tbv_requester_fill(struct tbv_flow *flow, struct tbv_channel *channel,
		       struct tbv_packet *packet, u32 room);

/* gather.c, under the QP's send lock. */
bool tbv_qp_gathers(struct tbv_qp *qp);
bool tbv_qp_asks_for_ack(struct tbv_qp *qp, const struct tbv_send *send);
bool tbv_qp_end_gathering(struct tbv_qp *qp);

/* probe.c, under the QP's send lock. */
int tbv_probe_fill(struct tbv_qp *qp, struct tbv_packet *packet);
void tbv_probe_answered(struct tbv_qp *qp, const struct tbv_reply *reply);
bool tbv_probe_tick(struct tbv_qp *qp);

/* send_done.c, under the QP's send lock. */
void tbv_accepted_before(struct tbv_requester *req, u32 msn);

/* send_done.c, under the QP's receive lock. */
void tbv_take_ack(struct tbv_qp *qp, u32 msn);
void tbv_take_reply(struct tbv_qp *qp, const struct tbv_reply *reply);
void tbv_take_response(struct tbv_qp *qp, const struct tbv_arrival *in);

/* recv.c, under the QP's receive lock. */
void tbv_take_request(struct tbv_qp *qp, const struct tbv_arrival *in);

/* read_reply.c */
void tbv_response_queue(struct tbv_qp *qp, const struct tbv_response *response);
u32 tbv_responses_owed(struct tbv_qp *qp);
void tbv_responses_drop(struct tbv_qp *qp);
void tbv_response_condemn(struct tbv_qp *qp, u32 msn, enum tbv_verdict verdict,
			  enum tbv_event event);
int tbv_response_fill(struct tbv_flow *flow, struct tbv_channel *channel,
		      struct tbv_packet *packet, u32 room);

/* ud_send.c and ud_recv.c */
void tbv_datagram_send(struct tbv_qp *qp);
bool tbv_datagram_tick(struct tbv_qp *qp);
void tbv_datagram_stop_waiting(struct tbv_qp *qp);
int tbv_datagram_fill(struct tbv_flow *flow, struct tbv_channel *channel,
		      struct tbv_packet *packet, u32 room);
void tbv_datagram_receive(const struct tbv_arrival *in);

static inline struct tbv_reply tbv_qp_reply(const struct tbv_qp *qp, u32 msn,
					    enum tbv_verdict verdict)
{
	return (struct tbv_reply){
		.dst_qpn = cpu_to_le32(qp->attr.dest_qpn),
		.src_qpn = cpu_to_le32(qp->actor.qpn),
		.msn = cpu_to_le32(msn),
		.run = cpu_to_le16(READ_ONCE(qp->responder.run)),
		.verdict = verdict,
	};
}

#endif
