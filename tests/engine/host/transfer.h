/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* A connection whose requests the caller chooses, with no oracle. */
#ifndef TBV_SIM_TRANSFER_H
#define TBV_SIM_TRANSFER_H

#include "network.h"

/* Bytes go from one side's outbox to the other's inbox. */
struct side {
	struct sim_qp *qp;
	struct side *peer;
	struct tbv_region *source, *target;
	u8 *outbox, *inbox;
};

/* @near is on @port. The caller sets each QP's owner and its callback. */
void transfer_open(struct side *near, struct side *far, struct port *port,
		   u32 size);
void transfer_close(struct side *side);
/* Posts the receive for a SEND too. The caller kicks the QP. */
void transfer_post(struct side *side, enum tbv_op op, u32 length);

/* Walks a frame's packets. One of the link's own has none. */
struct tbv_contents packets_in(const u8 *frame, u32 length);
/* The first of them, or NULL. */
const struct tbv_packet *packet_in(const u8 *frame);
/* Notes the most bytes that a packet of @side finds queued on its rail. */
void watch_queue(const struct side *side);
u64 most_bytes_ahead(void);

#endif
