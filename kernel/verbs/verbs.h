/* SPDX-License-Identifier: GPL-2.0-only */
/* The verbs objects. Each section names the file that implements it. */
#ifndef TBV_KERNEL_VERBS_VERBS_H
#define TBV_KERNEL_VERBS_VERBS_H

#include <linux/workqueue.h>

#include "engine/engine.h"
#include "include/tbv-abi.h"
#include "kernel/verbs/queue.h"

#define TBV_PORT 1
#define TBV_MAX_WR 32767U
#define TBV_MAX_CQE 1048575U
#define TBV_MAX_MULTICAST 256
#define TBV_MAX_FAST_PAGES 65536U

/* For the engine's constants that are passed on untranslated. */
#define TBV_SAME_NUMBER(ours, theirs) \
	static_assert((int)(ours) == (int)(theirs))

/* Objects that are limited by number, and counted for debugfs. */
enum tbv_object {
	TBV_OBJECT_PD,
	TBV_OBJECT_MR,
	TBV_OBJECT_MW,
	TBV_OBJECT_CQ,
	TBV_OBJECT_QP,
	TBV_OBJECT_SRQ,
	TBV_OBJECT_AH,
	TBV_OBJECT_COUNT,
};

struct tbv_cq {
	struct ib_cq ibcq;
	/* Guards the rest, and the size. The kernel polls from any context. */
	spinlock_t lock;
	struct tbv_queue queue;
	u32 consumer; /* as we last saw it */
	enum ib_cq_notify_flags armed;
	bool overflowed;
	bool overtaken; /* the consumer has passed the producer */
	/* Taken first. Either lock keeps @queue from being replaced. */
	struct mutex resize_lock;
};

/* A QP's own receives, or an SRQ's. */
struct tbv_rq {
	struct tbv_queue queue;
	u32 max_sge;
	/* Guards the producer's side, when that is the kernel. */
	spinlock_t post_lock;
};

struct tbv_srq {
	struct ib_srq ibsrq;
	/* Guards the consumer's side of @rq, its replacement, and @limit. */
	spinlock_t lock;
	struct tbv_rq rq;
	u32 limit;
	/* Taken first. Either lock keeps @rq from being replaced. */
	struct mutex resize_lock;
};

/*
 * Apart from its ib_qp, which the core frees at once: the data path finds this
 * under RCU, and leaves it alone once it has been reset.
 */
struct tbv_vqp {
	struct tbv_qp core;
	struct ib_qp *ibqp;
	/* The engine's send lock guards our side of @sq, and @sq_taken. */
	struct tbv_queue sq;
	u32 sq_taken;
	struct tbv_doorbell_poll *poll; /* that lists it, under whose lock */
	struct tbv_rq rq; /* our side under the engine's receive lock */
	struct ib_qp_cap cap;
	bool signal_all;
	struct hrtimer timer;
	struct work_struct deferred;
	/* Under the lock in sweep.c. */
	struct list_head sweep_node;
	unsigned long failed_at;
	/* The kernel posts from any context: under this, then in @doorbell. */
	spinlock_t post_lock;
	struct work_struct doorbell;
	/* Serialises modifying and querying, and guards @attr. */
	struct mutex modify_lock;
	struct ib_qp_attr attr;
	struct rcu_head rcu;
};

struct tbv_qp_handle {
	struct ib_qp ibqp;
	struct tbv_vqp *qp;
};

struct tbv_ah {
	struct ib_ah ibah;
	u32 number;
	struct tbv_address address;
	struct rdma_ah_attr attr;
};

struct tbv_mkey;

struct tbv_mw {
	struct ib_mw ibmw;
	struct tbv_mkey *key;
};

static inline struct tbv_cq *to_cq(struct ib_cq *ibcq)
{
	return container_of(ibcq, struct tbv_cq, ibcq);
}

static inline struct tbv_srq *to_srq(struct ib_srq *ibsrq)
{
	return container_of(ibsrq, struct tbv_srq, ibsrq);
}

static inline struct tbv_vqp *to_qp(struct ib_qp *ibqp)
{
	return container_of(ibqp, struct tbv_qp_handle, ibqp)->qp;
}

static inline struct tbv_vqp *to_vqp(struct tbv_qp *core)
{
	return container_of(core, struct tbv_vqp, core);
}

static inline struct tbv_ah *to_ah(struct ib_ah *ibah)
{
	return container_of(ibah, struct tbv_ah, ibah);
}

static inline struct tbv_doorbell *tbv_doorbell_of(const struct tbv_vqp *qp)
{
	return (struct tbv_doorbell *)qp->sq.shared;
}

/* Copies SGEs out of a slot, and returns the sum of the copies' lengths. */
static inline u64 tbv_read_sges(struct tbv_sge *to, const void *from, u32 count)
{
	const struct rxe_sge *sge = from;
	u64 sum = 0;

	for (u32 i = 0; i < count; i++) {
		to[i].addr = READ_ONCE(sge[i].addr);
		to[i].length = READ_ONCE(sge[i].length);
		to[i].key = READ_ONCE(sge[i].lkey);
		sum += to[i].length;
	}
	return sum;
}

/* objects.c */
extern const struct ib_device_ops tbv_context_ops;
int tbv_object_get(struct ib_device *ibdev, enum tbv_object kind);
void tbv_object_put(enum tbv_object kind);
u32 tbv_object_limit(enum tbv_object kind);
void tbv_objects_show(struct seq_file *file);

/* mr.c */
extern const struct ib_device_ops tbv_mr_ops;
extern const struct ib_device_ops tbv_key_ops;
int tbv_keys_init(void);
void tbv_keys_exit(void);
struct tbv_region *tbv_find_region(struct tbv_engine *engine, u32 key);

/* cq.c */
extern const struct ib_device_ops tbv_cq_ops;
bool tbv_cq_complete(struct tbv_qp *core, const struct tbv_completion *done);

/* ah.c */
extern const struct ib_device_ops tbv_ah_ops;
int tbv_address_from_attr(struct ib_device *ibdev, struct tbv_address *address,
			  const struct rdma_ah_attr *attr);
bool tbv_address_of_handle(struct tbv_address *address, u32 number,
			   const struct ib_pd *pd);
bool tbv_address_of_vector(struct tbv_address *address,
			   const struct rxe_av *shared,
			   struct ib_device *ibdev);

/* mcast.c */
extern const struct ib_device_ops tbv_mcast_ops;
struct tbv_qp *tbv_next_mcast_qp(struct tbv_engine *engine, const u8 *gid,
				 u32 *cursor);

/* rq.c */
extern const struct ib_device_ops tbv_srq_ops;
int tbv_rq_create(struct ib_device *ibdev, struct tbv_rq *rq, u32 entries,
		  u32 max_sge, struct ib_udata *udata, struct mminfo *info);
int tbv_rq_post(struct ib_device *ibdev, struct tbv_rq *rq,
		const struct ib_recv_wr *wr, const struct ib_recv_wr **bad_wr);
bool tbv_rq_peek(const struct tbv_rq *rq, u32 nth, u64 *length);
bool tbv_take_receive(struct tbv_qp *core, struct tbv_receive *receive,
		      bool flushing);

/* sq.c */
bool tbv_take_send(struct tbv_qp *core, struct tbv_send *send);
void tbv_retire_send(struct tbv_qp *core);

/* post.c */
extern const struct ib_device_ops tbv_post_ops;
void tbv_ring_doorbell(struct tbv_vqp *qp);
void tbv_flush_posted(struct tbv_vqp *qp);

/* qp.c */
extern const struct ib_device_ops tbv_qp_life_ops;
void tbv_qps_init(struct tbv_engine *engine);
void tbv_qps_exit(void);
int tbv_qp_create(struct ib_qp *ibqp, struct ib_qp_init_attr *init,
		  struct ib_udata *udata, bool sends_linger);
int tbv_qp_destroy(struct ib_qp *ibqp, struct ib_udata *udata);
void tbv_qps_lose_peer(const struct tbv_channel *channel);
void tbv_qps_lose_device(const struct ib_device *ibdev);
struct tbv_qp *tbv_find_qp(struct tbv_engine *engine, u32 qpn);
void tbv_qp_event(struct tbv_qp *core, enum tbv_event event);
void tbv_qp_start_timer(struct tbv_qp *core, u64 delay_ns);
void tbv_qp_defer(struct tbv_qp *core);
void tbv_qp_finish(struct tbv_vqp *qp);

/* sweep.c */
void tbv_sweep_add(struct tbv_vqp *qp);
void tbv_sweep_remove(struct tbv_vqp *qp);
void tbv_sweep_exit(void);

/* qp_modify.c */
extern const struct ib_device_ops tbv_qp_state_ops;
int tbv_qp_modify(struct tbv_vqp *qp, const struct ib_qp_attr *attr, int mask);

#endif
