/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* What the transport asks of the program that it runs in. */
#ifndef TBV_ENGINE_OPS_H
#define TBV_ENGINE_OPS_H

#include "engine/work.h"

struct tbv_channel;
struct tbv_engine;
struct tbv_qp;
struct tbv_region;

enum tbv_event {
	TBV_EVENT_NONE,
	TBV_EVENT_FATAL,
	TBV_EVENT_INVALID_REQUEST,
	TBV_EVENT_ACCESS_DENIED,
	TBV_EVENT_ESTABLISHED,
	TBV_EVENT_DRAINED,
	TBV_EVENT_ERROR_STATE, /* it will take no more receives */
};

enum tbv_direction {
	TBV_OUT,
	TBV_IN,
	TBV_DIRECTIONS
};

struct tbv_tally;

/**
 * struct tbv_ops - callbacks, none of which may call the engine
 * @find_qp: The QP with this number, or NULL.
 * @find_region: The region that has this key but for its low byte, or NULL.
 * @find_channel: The channel to an address, or NULL.
 * @next_channel: Walk all channels, loopback included, from *@cursor = 0.
 * @next_mcast_qp: Walk the QPs of a multicast group, likewise.
 * @take_send: Fill in the next posted send, or return false.
 * @retire_send: Free the slot of the oldest send that was taken.
 * @take_receive: Fill in the next posted receive, or return false. With
 *	@flushing, a shared receive queue is left alone.
 * @complete: Report a completion. Returning false fails the QP.
 * @event: Report an asynchronous event.
 * @start_timer: Call tbv_qp_timer() once, after @delay_ns or a little more. It
 *	replaces a timer that is running.
 * @defer: Call tbv_qp_catch_up() soon, with no lock held, and where other work
 *	can come between two calls.
 * @tally: Count payload for a QP that was given a tally.
 * @wake: Call tbv_channel_pump() soon.
 * @ether_length: The size of the next Ethernet packet to send, or 0.
 * @ether_read: Copy a piece of it out. After the last piece it is sent.
 * @ether_write: Take a piece of an arriving one. Pieces come in order, and
 *	offset 0 abandons a packet that was not finished.
 *
 * The memory of a QP or region that was taken out of use has to stay until the
 * engine calls that were running at that moment have returned.
 */
struct tbv_ops {
	struct tbv_qp *(*find_qp)(struct tbv_engine *engine, u32 qpn);
	struct tbv_region *(*find_region)(struct tbv_engine *engine, u32 key);
	struct tbv_channel *(*find_channel)(struct tbv_engine *engine,
					    const struct tbv_address *address);
	struct tbv_channel *(*next_channel)(struct tbv_engine *engine,
					    u32 *cursor);
	struct tbv_qp *(*next_mcast_qp)(struct tbv_engine *engine,
					const u8 *gid, u32 *cursor);

	bool (*take_send)(struct tbv_qp *qp, struct tbv_send *send);
	void (*retire_send)(struct tbv_qp *qp);
	bool (*take_receive)(struct tbv_qp *qp, struct tbv_receive *receive,
			     bool flushing);
	bool (*complete)(struct tbv_qp *qp, const struct tbv_completion *done);
	void (*event)(struct tbv_qp *qp, enum tbv_event event);
	void (*start_timer)(struct tbv_qp *qp, u64 delay_ns);
	void (*defer)(struct tbv_qp *qp);
	void (*tally)(struct tbv_tally *tally, struct tbv_channel *channel,
		      enum tbv_direction direction, u32 bytes);

	void (*wake)(struct tbv_channel *channel);
	u32 (*ether_length)(struct tbv_channel *channel);
	void (*ether_read)(struct tbv_channel *channel, u32 offset, void *to,
			   u32 length);
	void (*ether_write)(struct tbv_channel *channel, u32 total, u32 offset,
			    const void *from, u32 length);
};

struct tbv_engine {
	const struct tbv_ops *ops;
};

#endif
