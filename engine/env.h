/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * The engine is freestanding. Whoever compiles it puts a tbv_platform.h on the
 * include path, which supplies
 *
 *  - under their Linux names: the fixed-width and little-endian types with
 *    their conversions, mem*(), READ_ONCE() and its kin, cmpxchg(),
 *    get_unaligned(), prefetchw(), min(), max(), container_of() and
 *    struct list_head;
 *  - tbv_lock_t, with tbv_lock_init(), tbv_lock(), tbv_unlock() and
 *    tbv_assert_held(), and tbv_lock_bh() and tbv_unlock_bh(), which also keep
 *    other calls from interrupting;
 *  - tbv_rwlock_t, with tbv_rwlock_init(), tbv_read_lock(), tbv_write_lock()
 *    and their unlocks;
 *  - for write-combined memory, wmb() and tbv_read_combined(), a memcpy().
 *
 * Time arrives as an argument, in nanoseconds, and memory comes from the
 * caller. But for the relay's review, nothing here sleeps, and no call may
 * interrupt another on one CPU.
 *
 * Locks nest in this order: link receive, link send, QP receive, QP send,
 * datagram queue, relay, window, region, channel.
 */
#ifndef TBV_ENGINE_ENV_H
#define TBV_ENGINE_ENV_H

#include <tbv_platform.h>

#define TBV_USEC 1000ULL
#define TBV_MSEC (1000 * TBV_USEC)
#define TBV_SEC (1000 * TBV_MSEC)
#define TBV_NEVER (~0ULL)

/* Sequence numbers wrap, so they are compared by distance. */
static inline bool tbv_before(u32 a, u32 b)
{
	return (s32)(a - b) < 0;
}

static inline bool tbv_before16(u16 a, u16 b)
{
	return (s16)(a - b) < 0;
}

/* Whether @first <= @seq < @end. */
static inline bool tbv_within(u32 seq, u32 first, u32 end)
{
	return seq - first < end - first;
}

#endif
