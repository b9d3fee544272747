/* SPDX-License-Identifier: GPL-2.0-only */
/* What engine/env.h asks for. Calls that cannot sleep need softirqs off. */
#ifndef TBV_KERNEL_COMPAT_TBV_PLATFORM_H
#define TBV_KERNEL_COMPAT_TBV_PLATFORM_H

#include <crypto/algapi.h>
#include <linux/atomic.h>
#include <linux/cache.h>
#include <linux/etherdevice.h>
#include <linux/io.h>
#include <linux/kernel.h>
#include <linux/list.h>
#include <linux/mutex.h>
#include <linux/prefetch.h>
#include <linux/spinlock.h>
#include <linux/string.h>

#include "kernel/compat/compat.h"
#include "kernel/compat/wc_copy.h"

#define tbv_lock_t spinlock_t
#define tbv_lock_init spin_lock_init
#define tbv_lock spin_lock
#define tbv_unlock spin_unlock
#define tbv_lock_bh spin_lock_bh
#define tbv_unlock_bh spin_unlock_bh
#define tbv_assert_held lockdep_assert_held

#define tbv_mutex_t struct mutex
#define tbv_mutex_init mutex_init
#define tbv_mutex_lock mutex_lock
#define tbv_mutex_unlock mutex_unlock

#define tbv_rwlock_t rwlock_t
#define tbv_read_lock read_lock
#define tbv_read_unlock read_unlock
#define tbv_write_lock write_lock
#define tbv_write_unlock write_unlock

#define tbv_store_ordered smp_store_release

#endif
