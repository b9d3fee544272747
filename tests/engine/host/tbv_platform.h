/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* What engine/env.h asks for, in an ordinary process. */
#ifndef TBV_PLATFORM_H
#define TBV_PLATFORM_H

#include <assert.h>
#include <endian.h>
#include <linux/types.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>
#include <sys/cdefs.h>

typedef __u8 u8;
typedef __u16 u16;
typedef __u32 u32;
typedef __u64 u64;
typedef __s16 s16;
typedef __s32 s32;
typedef __s64 s64;

#define cpu_to_le16 htole16
#define cpu_to_le32 htole32
#define cpu_to_le64 htole64
#define le16_to_cpu le16toh
#define le32_to_cpu le32toh
#define le64_to_cpu le64toh

#undef static_assert
#define static_assert(condition) _Static_assert(condition, #condition)

#define ____cacheline_aligned __attribute__((aligned(64)))
#define likely(condition) __builtin_expect(!!(condition), 1)
#define unlikely(condition) __builtin_expect(!!(condition), 0)
#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
#define DIV_ROUND_UP(n, d) (((n) + (d) - 1) / (d))
#define container_of(pointer, type, field) \
	((type *)((char *)(pointer) - offsetof(type, field)))

#define min(a, b)                     \
	({                            \
		__auto_type a_ = (a); \
		__auto_type b_ = (b); \
		a_ < b_ ? a_ : b_;    \
	})
#define max(a, b)                     \
	({                            \
		__auto_type c_ = (a); \
		__auto_type d_ = (b); \
		c_ > d_ ? c_ : d_;    \
	})

#define READ_ONCE(x) (*(const volatile typeof(x) *)&(x))
#define WRITE_ONCE(x, value) ((void)(*(volatile typeof(x) *)&(x) = (value)))
#define smp_load_acquire(p) \
	(tbv_may_race(), __atomic_load_n(p, __ATOMIC_ACQUIRE))
#define smp_store_release(p, value) \
	(__atomic_store_n(p, value, __ATOMIC_RELEASE), tbv_may_race())
#define wmb() (__atomic_thread_fence(__ATOMIC_SEQ_CST), tbv_may_race())
#define dma_rmb() __atomic_thread_fence(__ATOMIC_ACQUIRE)
#define __iomem
#define __uninitialized
#define iowrite32(value, address) WRITE_ONCE(*(u32 *)(address), value)
#define cmpxchg(p, old, new) \
	(tbv_may_race(), __sync_val_compare_and_swap(p, old, new))
#define prefetch(p) __builtin_prefetch(p)
#ifdef __x86_64__
#define prefetchw(p) asm("prefetchw (%0)" : : "r"(p))
#else
#define prefetchw(p) __builtin_prefetch(p, 1)
#endif
#define get_unaligned(p)                                            \
	({                                                          \
		typeof(*(p) + 0) value_;                            \
		memcpy(&value_, (const void *)(p), sizeof(value_)); \
		value_;                                             \
	})

struct list_head {
	struct list_head *next, *prev;
};

static inline void INIT_LIST_HEAD(struct list_head *ring)
{
	WRITE_ONCE(ring->next, ring);
	ring->prev = ring;
}

static inline bool list_empty(const struct list_head *ring)
{
	return READ_ONCE(ring->next) == ring;
}

static inline void list_join(struct list_head *first, struct list_head *second)
{
	second->prev = first;
	WRITE_ONCE(first->next, second);
}

static inline void list_add_tail(struct list_head *item, struct list_head *ring)
{
	list_join(ring->prev, item);
	list_join(item, ring);
}

static inline void list_del_init(struct list_head *item)
{
	list_join(item->prev, item->next);
	INIT_LIST_HEAD(item);
}

static inline void list_move_tail(struct list_head *item,
				  struct list_head *ring)
{
	list_join(item->prev, item->next);
	list_add_tail(item, ring);
}

#define list_first_entry_or_null(ring, type, field) \
	(list_empty(ring) ? NULL : container_of((ring)->next, type, field))

#define list_for_each_entry(item, ring, field)                            \
	for ((item) = container_of((ring)->next, typeof(*(item)), field); \
	     &(item)->field != (ring);                                    \
	     (item) =                                                     \
		     container_of((item)->field.next, typeof(*(item)), field))

static inline u64 ether_addr_to_u64(const u8 *mac)
{
	u64 number = 0;

	memcpy(&number, mac, 6);
	return be64toh(number) >> 16;
}

#define crypto_memneq memcmp
#define memzero_explicit explicit_bzero

#define local_bh_disable() ((void)0)
#define local_bh_enable() ((void)0)

#define tbv_mutex_t tbv_lock_t
#define tbv_mutex_init tbv_lock_init
#define tbv_mutex_lock tbv_lock
#define tbv_mutex_unlock tbv_unlock

#ifdef TBV_CHECK_LOCKS
#include "checked_lock.h"
#else
#include "spin_lock.h"
#endif

/* Simulated CPUs do not change over here, or each word would cost a switch. */
#define tbv_store_ordered(p, value) __atomic_store_n(p, value, __ATOMIC_RELEASE)

static inline void tbv_read_combined(void *to, const void *from, size_t length)
{
	memcpy(to, from, length);
}

#endif
