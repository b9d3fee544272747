// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * A library that tbv env and the launchers preload. It mends the inline lists and
 * the extended polling of old rxe providers, with their own sound calls and
 * libibverbs' public structures. See docs/reference.md.
 *
 * This runs on any image's C library, so it is linked to none.
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <infiniband/verbs.h>
#include <limits.h>
#include <link.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "releases.h"

/*
 * Before glibc 2.34 these are in libdl, which sh lacks. A process that has
 * libibverbs has it too. musl has no dlvsym().
 */
#pragma weak dladdr
#pragma weak dlclose
#pragma weak dlopen
#pragma weak dlsym
#pragma weak dlvsym

/* Of usb4_rdma0 and of soft-RoCE. */
#define MAX_INLINE 512

/*
 * A CQ's state is in its comp_mask, for which libibverbs defines no bit.
 * IN_BATCH is a lock, which guards the program's batch and STOCK_IS_POLLING.
 */
#define IN_BATCH (1U << 31)
#define STOCK_IS_POLLING (1U << 30)

typedef struct ibv_context *opener(struct ibv_device *device);

/*
 * All devices share these, and libibverbs never unloads a provider. Threads
 * that store one at once store the same.
 */
static struct {
	struct ibv_qp *(*_Atomic create_qp)(struct ibv_context *context,
					    struct ibv_qp_init_attr_ex *attr);
	struct ibv_cq_ex *(*_Atomic create_cq)(
		struct ibv_context *context, struct ibv_cq_init_attr_ex *attr);
	int (*_Atomic start_poll)(struct ibv_cq_ex *cq,
				  struct ibv_poll_cq_attr *attr);
	void (*_Atomic end_poll)(struct ibv_cq_ex *cq);
} stock;

static void set_inline_data_list(struct ibv_qp_ex *qp, size_t count,
				 const struct ibv_data_buf *parts)
{
	char bytes[MAX_INLINE];
	size_t used = 0;

	for (size_t i = 0; i < count; i++) {
		if (parts[i].length > sizeof(bytes) - used) {
			/* The provider fails the batch before it reads a byte. */
			used = SIZE_MAX;
			break;
		}
		if (parts[i].length)
			memcpy(bytes + used, parts[i].addr, parts[i].length);
		used += parts[i].length;
	}
	qp->wr_set_inline_data(qp, bytes, used);
}

static struct ibv_qp *create_qp(struct ibv_context *context,
				struct ibv_qp_init_attr_ex *attr)
{
	struct ibv_qp *qp = stock.create_qp(context, attr);

	if (qp && attr->comp_mask & IBV_QP_INIT_ATTR_SEND_OPS_FLAGS)
		((struct ibv_qp_ex *)qp)->wr_set_inline_data_list =
			set_inline_data_list;
	return qp;
}

/*
 * The provider's own next_poll is never called: each completion is a batch of
 * its own there. That drops its lock in between, so ours keeps other threads out
 * until the program ends its batch.
 */
static int take_completion(struct ibv_cq_ex *cq, struct ibv_poll_cq_attr *attr)
{
	int error = stock.start_poll(cq, attr);

	__atomic_store_n(&cq->comp_mask,
			 error ? IN_BATCH : IN_BATCH | STOCK_IS_POLLING,
			 __ATOMIC_RELAXED);
	return error;
}

static void release_completion(struct ibv_cq_ex *cq)
{
	if (__atomic_load_n(&cq->comp_mask, __ATOMIC_RELAXED) &
	    STOCK_IS_POLLING)
		stock.end_poll(cq);
}

static void end_poll(struct ibv_cq_ex *cq)
{
	release_completion(cq);
	/* Pairs with the acquire in start_poll(). */
	__atomic_store_n(&cq->comp_mask, 0, __ATOMIC_RELEASE);
}

static int start_poll(struct ibv_cq_ex *cq, struct ibv_poll_cq_attr *attr)
{
	int error;

	while (__atomic_fetch_or(&cq->comp_mask, IN_BATCH, __ATOMIC_ACQUIRE) &
	       IN_BATCH)
		sched_yield();
	error = take_completion(cq, attr);
	if (error)
		end_poll(cq);
	return error;
}

/* ENOENT must mean an empty CQ, since a program may then sleep on its channel. */
static int next_poll(struct ibv_cq_ex *cq)
{
	release_completion(cq);
	return take_completion(cq, &(struct ibv_poll_cq_attr){});
}

static struct ibv_cq_ex *create_cq(struct ibv_context *context,
				   struct ibv_cq_init_attr_ex *attr)
{
	struct ibv_cq_ex *cq = stock.create_cq(context, attr);

	if (!cq)
		return NULL;
	stock.start_poll = cq->start_poll;
	stock.end_poll = cq->end_poll;
	cq->start_poll = start_poll;
	cq->next_poll = next_poll;
	cq->end_poll = end_poll;
	return cq;
}

/* The file that holds @code, or "". */
static const char *file_of(const void *code)
{
	Dl_info found;

	return dladdr(code, &found) && found.dli_fname ? found.dli_fname : "";
}

static bool is_named(const char *path, const char *prefix)
{
	const char *slash = strrchr(path, '/');

	return !strncmp(slash ? slash + 1 : path, prefix, strlen(prefix));
}

/* Where the release is not known, it counts as old: mending does no harm. */
static void mend(struct ibv_context *context, const char *libibverbs)
{
	struct verbs_context *verbs = verbs_get_ctx_op(context, create_cq_ex);
	typeof(verbs->create_qp_ex) first = NULL;
	char path[PATH_MAX];
	int release;

	/* This also passes over what another copy of this library has mended. */
	if (!verbs || !is_named(file_of(verbs->create_qp_ex), "librxe-rdmav"))
		return;
	release = realpath(libibverbs, path) ? release_in(path) : 0;
	if (release >= INLINE_LISTS_MENDED)
		return;
	/* A second rdma-core in the process is left as it is. */
	if (!atomic_compare_exchange_strong(&stock.create_qp, &first,
					    verbs->create_qp_ex) &&
	    first != verbs->create_qp_ex)
		return;
	verbs->create_qp_ex = create_qp;
	if (release >= NEXT_POLL_MENDED)
		return;
	stock.create_cq = verbs->create_cq_ex;
	verbs->create_cq_ex = create_cq;
}

static opener *opener_in(void *scope)
{
	return dlvsym ? dlvsym(scope, "ibv_open_device", "IBVERBS_1.1") :
			dlsym(scope, "ibv_open_device");
}

/* That of the libibverbs which the loaded @file is, or depends on. */
static opener *opener_of(const char *file)
{
	void *handle = dlopen(file, RTLD_LAZY | RTLD_NOLOAD);
	opener *found;

	if (!handle)
		return NULL;
	found = opener_in(handle);
	dlclose(handle);
	return is_named(file_of(found), "libibverbs") ? found : NULL;
}

static int note_libibverbs(struct dl_phdr_info *loaded, size_t size, void *file)
{
	(void)size;
	if (!is_named(loaded->dlpi_name, "libibverbs"))
		return 0;
	*(const char **)file = loaded->dlpi_name;
	return 1;
}

/*
 * What @caller would have called without us. RTLD_NEXT misses a libibverbs that
 * came with a plugin, and a Python wheel may bring one under a name of its own.
 */
static opener *find_opener(const void *caller)
{
	opener *found = opener_in(RTLD_NEXT) ?: opener_of(file_of(caller));
	const char *file;

	/* A tail call hides the caller. */
	if (!found && dl_iterate_phdr(note_libibverbs, &file))
		found = opener_of(file);
	return found;
}

struct ibv_context *ibv_open_device(struct ibv_device *device)
{
	opener *open = dlsym ? find_opener(__builtin_return_address(0)) : NULL;
	struct ibv_context *context;

	if (!open) {
		errno = ENOSYS;
		return NULL;
	}
	context = open(device);
	if (context)
		mend(context, file_of(open));
	return context;
}

/* AddressSanitizer would end a program for any library that is loaded before it. */
const char *__asan_default_options(void)
{
	return "verify_asan_link_order=0";
}
