/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Locks for threads, with as many atomic operations as the kernel's have. */
#ifndef TBV_SPIN_LOCK_H
#define TBV_SPIN_LOCK_H

/* The number of readers, or negative while a writer has it. */
typedef int tbv_lock_t;
typedef int tbv_rwlock_t;

#define TBV_WRITER (-0x40000000)

#define tbv_lock_init(lock) (*(lock) = 0)
#define tbv_rwlock_init tbv_lock_init
#define tbv_mw_lock_init tbv_lock_init
#define tbv_lock_bh tbv_lock
#define tbv_unlock_bh tbv_unlock
#define tbv_write_lock tbv_lock
#define tbv_assert_held(lock) ((void)(lock))
#define tbv_may_race() ((void)0)

static inline void tbv_lock(tbv_lock_t *lock)
{
	while (!__sync_bool_compare_and_swap(lock, 0, TBV_WRITER))
		while (READ_ONCE(*lock))
			;
}

static inline void tbv_unlock(tbv_lock_t *lock)
{
	__atomic_store_n(lock, 0, __ATOMIC_RELEASE);
}

static inline void tbv_write_unlock(tbv_rwlock_t *lock)
{
	__atomic_fetch_sub(lock, TBV_WRITER, __ATOMIC_RELEASE);
}

static inline void tbv_read_lock(tbv_rwlock_t *lock)
{
	if (__atomic_fetch_add(lock, 1, __ATOMIC_ACQUIRE) < 0)
		while (__atomic_load_n(lock, __ATOMIC_ACQUIRE) < 0)
			;
}

static inline void tbv_read_unlock(tbv_rwlock_t *lock)
{
	__atomic_fetch_sub(lock, 1, __ATOMIC_RELEASE);
}

#endif
