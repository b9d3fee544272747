/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * A UC QP on a wire with no headers, such as Apple's. A message is a run of
 * frames with nothing but its bytes, all full but the last. The caller moves the
 * frames, and holds none of the QP's locks unless a call asks for them.
 */
#ifndef TBV_ENGINE_TRANSPORT_RAW_H
#define TBV_ENGINE_TRANSPORT_RAW_H

#include "engine/transport/qp.h"

#define TBV_RAW_MAX_MESSAGE (4095 * TBV_FRAME_SIZE)

enum tbv_raw_mark {
	TBV_RAW_MORE,
	TBV_RAW_LAST,
	TBV_RAW_UNMARKED, /* so it is not known where messages begin */
};

struct tbv_raw_frame {
	void *data;
	u32 length;
	enum tbv_raw_mark mark;
	bool damaged;
	u32 msn; /* of the send that it belongs to */
	enum tbv_result refusal; /* of a send that the wire cannot carry */
};

enum tbv_raw_fate {
	TBV_RAW_WAITS, /* for a receive; offer the frame again */
	TBV_RAW_PLACED,
	TBV_RAW_DAMAGED,
	TBV_RAW_REFUSED, /* its receive has failed */
	TBV_RAW_UNWANTED, /* the QP has failed */
};

void tbv_raw_kick(struct tbv_qp *qp);
bool tbv_raw_fill(struct tbv_qp *qp, struct tbv_raw_frame *frame);
void tbv_raw_sent(struct tbv_qp *qp, u32 msn);
enum tbv_raw_fate tbv_raw_place(struct tbv_qp *qp,
				const struct tbv_raw_frame *frame);
bool tbv_raw_is_receiving(const struct tbv_qp *qp, u32 *room);

#endif
