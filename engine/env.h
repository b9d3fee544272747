/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * The engine is freestanding. Whoever compiles it puts a tbv_platform.h on the
 * include path, which supplies
 *
 *  - under their Linux names: the fixed-width and little-endian types with
 *    their conversions, mem*(), READ_ONCE() and its kin, cmpxchg(),
 *    get_unaligned(), prefetch() and prefetchw(), min(), max(),
 *    DIV_ROUND_UP(), container_of(),
 *    ether_addr_to_u64(), local_bh_disable(), iowrite32(),
 *    dma_rmb(), crypto_memneq(), memzero_explicit(), __uninitialized and
 *    struct list_head;
 *  - tbv_lock_t, with tbv_lock_init(), tbv_lock(), tbv_unlock() and
 *    tbv_assert_held(), and tbv_lock_bh() and tbv_unlock_bh(), which also keep
 *    other calls from interrupting;
 *  - tbv_rwlock_t, with tbv_read_lock(), tbv_write_lock() and their unlocks;
 *  - tbv_mutex_t, with tbv_mutex_init(), tbv_mutex_lock() and its unlock;
 *  - tbv_store_ordered(), a release store of payload, and for write-combined
 *    memory wmb() and tbv_read_combined(), which is a memcpy() from it.
 *
 * A tbv_trace.h beside it supplies tbv_trace(), for the events of kernel/trace.h.
 *
 * Time arrives as an argument, in nanoseconds, and memory comes from the
 * caller. Only logins, the peers and the relay's review may sleep. Of the other
 * calls, none may interrupt another on one CPU.
 *
 * Locks nest in this order: the peers' mutex, link receive, link send, QP
 * receive, QP send, datagram queue, relay, memory window, region, channel.
 */
#ifndef TBV_ENGINE_ENV_H
#define TBV_ENGINE_ENV_H

#include <tbv_platform.h>

#define TBV_USEC 1000ULL
#define TBV_MSEC (1000 * TBV_USEC)
#define TBV_SEC (1000 * TBV_MSEC)
#define TBV_NEVER (~0ULL)

/*
 * A copy fetches its bytes so far ahead. Its first ones are fetched during the work
 * on the packet before, which would otherwise leave the memory idle.
 */
#define TBV_COPY_AHEAD 1792U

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
