/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Connections with random work, and the oracle that knows what must happen. */
#ifndef TBV_SIM_TRAFFIC_H
#define TBV_SIM_TRAFFIC_H

#include "area.h"

/* What is wrong with a request, on purpose. */
enum flaw {
	FLAWLESS,
	FLAW_WRONG_KEY,
	FLAW_OTHER_DOMAIN,
	FLAW_PAST_THE_END,
	FLAW_NO_RIGHT,
	FLAW_WRONG_LOCAL_KEY,
	FLAW_SHORT_RECEIVE,
	FLAW_BAD_RECEIVE,
	FLAW_NO_RECEIVE,
	FLAW_MISALIGNED,
	FLAW_COUNT,
};

struct window {
	struct tbv_region region;
	struct area *area;
	struct window *next;
};

struct op {
	u8 op;
	u8 flags;
	enum flaw flaw;
	u32 length;
	u32 immediate;
	const u8 *data;
	struct area *local;
	/* What a WRITE or READ names, or the receive of a SEND. */
	struct area *remote;
	struct window *window;
	u64 original; /* an atomic's result */
	u32 placed;
};

/*
 * What one QP asks of the other. Each count follows the newest request that
 * has got so far.
 */
struct stream {
	struct connection *connection;
	struct stream *reverse;
	struct sim_qp *qp; /* NULL once it is destroyed */
	struct port *port;
	struct op *ops;
	u32 total;
	u32 posted;
	u32 provided; /* with a receive, if it needs one */
	u32 executed;
	u32 completed;
	u32 freed;
	u32 flawed; /* the index of the request with a flaw, or more */
	enum flaw flaw;
	bool failed;
	u32 receives_completed;
	u64 ready_at;
	struct tbv_qp_attr attr;
	struct area *counter;
	u64 counter_value;
	struct window *windows; /* that this stream has bound */
	struct window *granted; /* by the reverse one, and not yet used */
	struct window *to_revoke;
};

enum ending {
	END_IN_PEACE,
	END_BY_FLAW,
	END_BY_DESTROYING,
	END_BY_ERROR_STATE,
	END_BY_CLOSING_A_REGION,
};

struct connection {
	struct timer timer;
	enum tbv_qp_type type;
	struct stream streams[2];
	enum ending ending;
	u32 ends_after;
	/* From now on any request may fail. One that succeeds is still checked. */
	bool doomed;
	bool late_receives;
	u32 max_length;
	u32 max_parts;
	u64 pause_ns;
};

struct totals {
	u64 succeeded;
	u64 failed;
	u64 bytes;
	u64 datagrams;
	u64 packets;
	u64 faults;
	u64 packed_frames;
	u64 left_in_mid_message;
};

extern struct totals totals;

static inline bool op_uses_receive(const struct op *op)
{
	return op->op == TBV_OP_SEND || op->flags & TBV_WORK_IMMEDIATE;
}

static inline bool op_is_write(const struct op *op)
{
	return op->op == TBV_OP_WRITE || op->op == TBV_OP_ATOMIC_WRITE;
}

/* requests.c */
void stream_post(struct stream *stream);
void stream_provide(struct stream *stream, u32 end);
void stream_free_ops(struct stream *stream, u32 end);
void stream_free_windows(struct stream *stream);

/* oracle.c */
void oracle_watch(struct stream *stream);
void oracle_completed(struct sim_qp *qp, const struct tbv_completion *done);
void oracle_close(struct stream *stream);

/* connections.c */
void connections_start(u32 operations);
bool connections_done(void);
void connections_watch(struct port *port);
void connections_doom(void);
void connections_describe(void);

/* reconnects.c */
void reconnects_start(void);
void reconnects_watch(void);
bool reconnects_done(void);
void reconnects_excuse(void);
void reconnects_stop(void);

/* leavers.c */
void leavers_add(struct port *port);
bool leavers_done(void);

/* datagrams.c */
void datagrams_offer_ops(struct tbv_ops *ops);
void datagrams_start(void);
bool datagrams_done(void);
void datagrams_excuse(void);
void datagrams_stop(void);

/* faults.c */
void faults_characterise(struct port *port, u32 loss_ppm);
void faults_plan(void);
void faults_start(void);
bool faults_done(void);

/* all_to_all.c */
void all_to_all(const struct network_shape *shape, u32 operations,
		u64 *counters);

#endif
