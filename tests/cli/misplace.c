// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Preloaded, it has the device work on other memory than the program's. */
#include <infiniband/verbs.h>
#include <stdlib.h>

#undef ibv_reg_mr

struct ibv_mr *ibv_reg_mr(struct ibv_pd *pd, void *addr, size_t length,
			  int access)
{
	return ibv_reg_mr_iova2(pd, aligned_alloc(4096, length), length,
				(uintptr_t)addr, access);
}
