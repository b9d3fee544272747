/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Locks for simulated CPUs, which enforce the rules of engine/env.h. */
#ifndef TBV_CHECKED_LOCK_H
#define TBV_CHECKED_LOCK_H

enum lock_rank {
	RANK_PEERS = 1,
	RANK_LINK_RX,
	RANK_LINK_TX,
	RANK_QP_RX,
	RANK_QP_TX,
	RANK_DATAGRAMS,
	RANK_RELAY,
	RANK_MW,
	RANK_REGION,
	RANK_CHANNEL,
};

typedef struct {
	u8 rank;
	u8 holder; /* the CPU, counted from 1 */
} tbv_lock_t;
typedef tbv_lock_t tbv_rwlock_t;

/* A lock's rank follows from how its initialiser names it. */
#define tbv_lock_init(lock) checked_lock_init(lock, #lock)
#define tbv_rwlock_init(lock) checked_lock_init(lock, "region")
#define tbv_mw_lock_init(lock) checked_lock_init(lock, "window")
#define tbv_lock_bh tbv_lock
#define tbv_unlock_bh tbv_unlock
#define tbv_read_lock tbv_lock
#define tbv_read_unlock tbv_unlock
#define tbv_write_lock tbv_lock
#define tbv_write_unlock tbv_unlock

void checked_lock_init(tbv_lock_t *lock, const char *name);
void tbv_lock(tbv_lock_t *lock);
void tbv_unlock(tbv_lock_t *lock);
void tbv_assert_held(const tbv_lock_t *lock);

struct task {
	void (*run)(void *argument);
	void *argument;
};

/* Runs two tasks as two CPUs would, changing over at locks and barriers. */
void run_racing(struct task first, struct task second, u64 seed);
void tbv_may_race(void);

#endif
