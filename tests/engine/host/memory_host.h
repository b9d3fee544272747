/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * A host that keeps its tables and queues in plain memory. The simulator, the
 * fuzzers, the unit tests and the benchmarks each add rails and a clock to it.
 */
#ifndef TBV_MEMORY_HOST_H
#define TBV_MEMORY_HOST_H

#include "check.h"
#include "engine/engine.h"
#include "engine/nhi/ring.h"

#define HOST_QPS 1024U
#define HOST_REGIONS (1U << 16)
#define HOST_CHANNELS TBV_MAX_HOSTS

#define ACCESS_ALL                                              \
	(TBV_LOCAL_WRITE | TBV_REMOTE_WRITE | TBV_REMOTE_READ | \
	 TBV_REMOTE_ATOMIC | TBV_MAY_BIND | TBV_FLUSH_GLOBAL)

/* An address names a channel by the first byte of its MAC. */
struct host {
	struct tbv_engine engine;
	struct tbv_ops ops;
	struct tbv_channel *channels[HOST_CHANNELS];
	struct host_qp *qps[HOST_QPS];
	struct tbv_region *regions[HOST_REGIONS];
	u32 qps_made;
	u32 regions_made;
};

/* Sizes are powers of two. */
struct host_qp_shape {
	enum tbv_qp_type type;
	u32 sends;
	u32 slots; /* how many of them the engine may take at once */
	u32 receives;
	u32 send_bytes; /* of SGEs or inline data */
	u32 seed;
};

struct host_qp {
	struct tbv_qp engine;
	struct host_qp_shape shape;
	bool in_group; /* there is one multicast group */
	u8 *sends;
	u32 sends_posted;
	u32 sends_taken;
	u32 sends_retired;
	struct tbv_receive *receives;
	u32 receives_posted;
	u32 receives_taken;
};

static inline struct host_qp *to_host_qp(struct tbv_qp *qp)
{
	return container_of(qp, struct host_qp, engine);
}

static inline struct tbv_sge whole(const struct tbv_region *region)
{
	return (struct tbv_sge){ region->addr, region->length, region->key };
}

void *zeroed(size_t size);

/* Both start from zeroed memory. @ops has the callbacks that report things. */
void host_init(struct host *host, const struct tbv_ops *ops);
void host_add_channel(struct host *host, struct tbv_channel *channel,
		      void **buffers, u8 *memory, u32 depth);

/* Gives @region a key and a lock. Its domain is the host, like each QP's. */
void host_add_region(struct host *host, struct tbv_region *region);
void host_remove_region(struct host *host, struct tbv_region *region);
struct tbv_region *host_map(struct host *host, void *memory, u64 length,
			    u32 access);
void host_unmap(struct host *host, struct tbv_region *region);

void host_add_qp(struct host *host, struct host_qp *qp,
		 const struct host_qp_shape *shape);
struct tbv_qp_attr host_usual_attr(u32 dest_qpn);
void host_connect(struct host_qp *qp, struct tbv_channel *channel,
		  const struct tbv_qp_attr *attr);
/* Does all that the QP has deferred. */
void host_finish(struct host_qp *qp);
void host_modify(struct host_qp *qp, enum tbv_qp_state state);
void host_remove_qp(struct host_qp *qp);
void host_free_queues(struct host_qp *qp);
void host_lose_peer(struct host *host, struct tbv_channel *channel);

static inline bool host_can_post(const struct host_qp *qp)
{
	return qp->sends_posted - qp->sends_retired < qp->shape.sends;
}

/* @list holds the SGEs or the inline bytes. The caller kicks the QP. */
void host_post_send(struct host_qp *qp, const struct tbv_send *send,
		    const void *list);
void host_post_receive(struct host_qp *qp, u64 wr_id, const struct tbv_sge *sge,
		       u32 count);

#endif
