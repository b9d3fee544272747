// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Compile tests, which are not part of the provider. rdma-core changes these
 * calls without a new ABI number. Where TRY_X compiles, compat.h sees HAVE_X.
 */

#include <infiniband/driver.h>

__attribute__((unused)) static void try_feature(struct ibv_qp_ex *qp)
{
#ifdef TRY_CONTEXT_FDS
	ibv_cmd_get_context(NULL, NULL, 0, NULL, NULL, 0);
#endif
#ifdef TRY_DMABUF_ATTRIBUTES
	ibv_cmd_reg_dmabuf_mr(NULL, 0, 0, 0, 0, 0, NULL, NULL);
#endif
#ifdef TRY_QP_ATTRIBUTES
	ibv_cmd_create_qp_ex2(NULL, NULL, NULL, NULL, 0, NULL, 0, NULL);
#endif
#ifdef TRY_FLUSH
	qp->wr_flush = NULL;
#endif
}
