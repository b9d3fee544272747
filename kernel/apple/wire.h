/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Apple's wire. A QP is one tunnel, a message is a run of frames with nothing
 * but its bytes, and the hardware's credits stand for posted receives.
 */
#ifndef TBV_KERNEL_APPLE_WIRE_H
#define TBV_KERNEL_APPLE_WIRE_H

#include <linux/netdevice.h>

#include "engine/transport/raw.h"
#include "kernel/tb/frame_map.h"
#include "kernel/tb/tunnel.h"
#include "kernel/verbs/verbs.h"

#define TBV_APPLE_HOPID 9
#define TBV_APPLE_QPN (TBV_APPLE_HOPID << 8)
/* Ends a message's last frame, where TBV_PDF_END ends the others. */
#define TBV_APPLE_PDF_LAST 3
#define TBV_APPLE_RING_SIZE 1024

enum tbv_apple_counter {
	TBV_APPLE_TX_FRAMES,
	TBV_APPLE_TX_BYTES,
	TBV_APPLE_RX_FRAMES,
	TBV_APPLE_RX_BYTES,
	TBV_APPLE_DROP_DAMAGED,
	TBV_APPLE_DROP_NO_QP,
	TBV_APPLE_COUNTERS,
};

struct tbv_apple_slot {
	struct ring_frame hw;
	void *data;
	u32 msn; /* of the send that it belongs to */
};

/* The slots from @head to @tail are the controller's. */
struct tbv_apple_slots {
	struct tbv_apple_slot *slots;
	struct tbv_buffers buffers;
	u32 head;
	u32 tail;
};

struct tbv_apple_wire {
	struct tbv_ring_pair rings;
	struct tbv_tunnel tunnel;
	struct device *dma;
	struct napi_struct napi;
	struct hrtimer timer;
	/* Held to change @open or @qp, and the QP's state. Comes first. */
	struct mutex setup_lock;

	/* Guards the rest. Comes before the QP's locks. */
	spinlock_t lock;
	bool open;
	struct tbv_vqp *qp;
	struct tbv_apple_slots tx;
	struct tbv_apple_slots rx;
	bool arrived; /* the frame at @rx.head, which waits for a receive */
	bool in_message; /* the last frame did not end one */
	bool discarding; /* to the end of that */
	u32 look_ns;
	u64 counters[TBV_APPLE_COUNTERS];
};

/* wire.c */
void tbv_apple_wire_init(struct tbv_apple_wire *wire);
void tbv_apple_wire_destroy(struct tbv_apple_wire *wire);
int tbv_apple_wire_open(struct tbv_apple_wire *wire, struct tb_xdomain *xd);
void tbv_apple_wire_close(struct tbv_apple_wire *wire);
void tbv_apple_wire_fail(struct tbv_apple_wire *wire);
void tbv_apple_wire_attach(struct tbv_apple_wire *wire, struct tbv_vqp *qp);
void tbv_apple_wire_kick(struct tbv_apple_wire *wire);

/* send.c and receive.c, under the wire's lock. They return frames handled. */
int tbv_apple_reap(struct tbv_apple_wire *wire);
int tbv_apple_send(struct tbv_apple_wire *wire, int budget);
int tbv_apple_receive(struct tbv_apple_wire *wire, int budget);
int tbv_apple_offer(struct tbv_apple_wire *wire);
bool tbv_apple_has_frame(struct tbv_apple_wire *wire);

static inline struct tbv_apple_slot *
tbv_apple_slot(const struct tbv_apple_slots *ring, u32 index)
{
	return &ring->slots[index % TBV_APPLE_RING_SIZE];
}

static inline u32 tbv_apple_queued(const struct tbv_apple_slots *ring)
{
	return ring->tail - ring->head;
}

#endif
