// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Stands in for libibverbs. Its one context is driven by whichever library it is
 * linked to, under whatever names a test gives the two.
 */
#include <infiniband/verbs.h>
#include <stdbool.h>

struct ibv_qp *provider_call(struct ibv_context *context,
			     struct ibv_qp_init_attr_ex *attr);
const char *what_is_mended(void);

static struct verbs_context verbs;

static struct ibv_cq_ex *create_cq(struct ibv_context *context,
				   struct ibv_cq_init_attr_ex *attr)
{
	(void)context;
	(void)attr;
	return NULL;
}

struct ibv_context *ibv_open_device(struct ibv_device *device)
{
	(void)device;
	verbs = (struct verbs_context){
		.create_qp_ex = provider_call,
		.create_cq_ex = create_cq,
		.sz = sizeof(verbs),
		.context.abi_compat = __VERBS_ABI_IS_EXTENDED,
	};
	return &verbs.context;
}

const char *what_is_mended(void)
{
	bool lists = verbs.create_qp_ex != provider_call;

	if (!verbs.sz)
		return "never opened";
	if (verbs.create_cq_ex != create_cq)
		return lists ? "both" : "polling";
	return lists ? "lists" : "nothing";
}
