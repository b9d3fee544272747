/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Every difference between the releases of rdma-core. See features.c. */
#ifndef TBV_PROVIDER_COMPAT_H
#define TBV_PROVIDER_COMPAT_H

#include <tbv_features.h>

#ifdef HAVE_CONTEXT_FDS
#define tbv_cmd_get_context(context, command, response)                 \
	ibv_cmd_get_context(context, command, sizeof(*(command)), NULL, \
			    response, sizeof(*(response)))
#else
#define tbv_cmd_get_context(context, command, response)                     \
	ibv_cmd_get_context(context, command, sizeof(*(command)), response, \
			    sizeof(*(response)))
#endif

#ifdef HAVE_DMABUF_ATTRIBUTES
#define tbv_cmd_reg_dmabuf_mr(...) ibv_cmd_reg_dmabuf_mr(__VA_ARGS__, NULL)
#else
#define tbv_cmd_reg_dmabuf_mr ibv_cmd_reg_dmabuf_mr
#endif

#ifdef HAVE_QP_ATTRIBUTES
#define tbv_cmd_create_qp(...) ibv_cmd_create_qp_ex2(__VA_ARGS__, NULL)
#else
#define tbv_cmd_create_qp ibv_cmd_create_qp_ex2
#endif

#ifdef HAVE_FLUSH
#define TBV_WITH_FLUSH IBV_QP_EX_WITH_FLUSH
#else
#define TBV_WITH_FLUSH 0
#endif

#endif
