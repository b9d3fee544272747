/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * One host with QPs and memory of every kind, whose peer is the test. The peer
 * has valid tags and every key, so only the engine's own checks protect it.
 */
#ifndef TBV_FUZZ_VICTIM_H
#define TBV_FUZZ_VICTIM_H

#include "memory_host.h"

#define VICTIM_RAILS 3U
#define VICTIM_REGION_SIZE (3 * TBV_PAGE_SIZE)
#define VICTIM_QUEUE 8U
/* Fills the memory that the peer may not read. */
#define VICTIM_CANARY 0xc5

enum victim_qp {
	QP_RC,
	QP_RC_NO_RIGHTS,
	QP_UC,
	QP_UD,
	QP_NOT_READY,
	QP_OF_OTHER_PEER,
	QP_COUNT,
};

enum victim_region {
	/* These may change. */
	REGION_OPEN,
	REGION_INBOX, /* of receives and READs */
	/* This may where the window lies. */
	REGION_UNDER_WINDOW,
	/* These must not. */
	REGION_READ_ONLY,
	REGION_PRIVATE,
	REGION_OTHER_DOMAIN,
	REGION_CLOSED,
	REGION_OF_OTHER_PEER, /* its QP's receives */
	REGION_COUNT,
};

struct victim_rail {
	struct tbv_rail rail;
	bool attached;
	bool stalled;
	u32 queued;
	u32 held;
	u8 status_page[TBV_FRAME_SIZE] ____cacheline_aligned;
};

struct victim {
	struct host host;
	struct tbv_channel channel;
	struct tbv_channel other_channel;
	struct victim_rail rails[VICTIM_RAILS];
	struct host_qp qps[QP_COUNT];
	struct tbv_region *regions[REGION_COUNT];
	u8 *memory[REGION_COUNT];
	struct tbv_region window;
	struct tbv_region dma;
	u64 now;
	u32 tags_made;
	u32 completions;
	struct tbv_completion last_completion;
	u32 ether_to_send;
	u32 deferred; /* a bit for each QP, until the next pump */
};

extern struct victim victim;

/* Its rails are up. Stopping checks its memory. */
void victim_start(void);
void victim_stop(void);

/* The number of the peer's QP that one of the victim's is connected to. */
static inline u32 peer_qpn(enum victim_qp qp)
{
	return 100 + qp;
}

void victim_attach(struct victim_rail *rail);
void victim_detach(struct victim_rail *rail);
void victim_pump(u64 after_ns);
void victim_post_receive(enum victim_qp which, u32 length);
void victim_post_send(enum victim_qp which, enum tbv_op op, u32 length,
		      u8 flags);
u64 victim_drops(void);

/* What an honest peer would send next, who has seen all of the victim's frames. */
struct tbv_link_header honest_header(const struct victim_rail *rail,
				     enum tbv_frame_type type);
struct tbv_link_header honest_header_on(const struct tbv_link *link,
					const struct tbv_rail *rail,
					enum tbv_frame_type type);
struct tbv_rail_report honest_report(const struct tbv_rail *rail);
u32 honest_status(struct tbv_status *status);
/* An honest header and packet for a whole message, with @length to follow. */
struct tbv_packet honest_packet(enum victim_qp which, enum tbv_packet_op op,
				u32 length);

/* Gives a frame its right check. */
void seal(void *frame, u32 length);
/* The frame is @header and then @body, cut to @length and sealed. */
void send_frame(struct victim_rail *rail, const struct tbv_link_header *header,
		const void *body, u32 length, bool damaged);
void send_status(struct victim_rail *rail);
void send_packet(const struct tbv_packet *packet, const void *payload,
		 u32 size);

#endif
