// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Protection domains, and their regions, windows and address handles. */

#include "provider.h"

DECLARE_DRV_CMD(tbv_create_ah, IB_USER_VERBS_CMD_CREATE_AH, empty,
		rxe_create_ah_resp);

/* The end of a destructor: @object stays if the module has refused. */
static int release(void *object, int err)
{
	if (!err)
		free(object);
	return err;
}

static struct ibv_pd *alloc_pd(struct ibv_context *context)
{
	struct ibv_pd *pd = calloc(1, sizeof(*pd));
	struct ib_uverbs_alloc_pd_resp response;
	struct ibv_alloc_pd command;
	int err;

	if (!pd)
		return NULL;
	err = ibv_cmd_alloc_pd(context, pd, &command, sizeof(command),
			       &response, sizeof(response));
	return err ? tbv_discard(pd, err) : pd;
}

static int dealloc_pd(struct ibv_pd *pd)
{
	return release(pd, ibv_cmd_dealloc_pd(pd));
}

static struct ibv_mr *reg_mr(struct ibv_pd *pd, void *start, size_t length,
			     uint64_t iova, int access)
{
	struct verbs_mr *mr = calloc(1, sizeof(*mr));
	struct ib_uverbs_reg_mr_resp response;
	struct ibv_reg_mr command;
	int err;

	if (!mr)
		return NULL;
	err = ibv_cmd_reg_mr(pd, start, length, iova, access, mr, &command,
			     sizeof(command), &response, sizeof(response));
	return err ? tbv_discard(mr, err) : &mr->ibv_mr;
}

static struct ibv_mr *reg_dmabuf_mr(struct ibv_pd *pd, uint64_t offset,
				    size_t length, uint64_t iova, int fd,
				    int access)
{
	struct verbs_mr *mr = calloc(1, sizeof(*mr));
	int err;

	if (!mr)
		return NULL;
	err = tbv_cmd_reg_dmabuf_mr(pd, offset, length, iova, fd, access, mr);
	return err ? tbv_discard(mr, err) : &mr->ibv_mr;
}

static int rereg_mr(struct verbs_mr *mr, int flags, struct ibv_pd *pd,
		    void *start, size_t length, int access)
{
	struct ib_uverbs_rereg_mr_resp response;
	struct ibv_rereg_mr command;

	return ibv_cmd_rereg_mr(mr, flags, start, length, (uintptr_t)start,
				access, pd, &command, sizeof(command),
				&response, sizeof(response));
}

static int dereg_mr(struct verbs_mr *mr)
{
	return release(mr, ibv_cmd_dereg_mr(mr));
}

static struct ibv_mw *alloc_mw(struct ibv_pd *pd, enum ibv_mw_type type)
{
	struct ibv_mw *mw = calloc(1, sizeof(*mw));
	struct ib_uverbs_alloc_mw_resp response;
	struct ibv_alloc_mw command;
	int err;

	if (!mw)
		return NULL;
	err = ibv_cmd_alloc_mw(pd, type, mw, &command, sizeof(command),
			       &response, sizeof(response));
	return err ? tbv_discard(mw, err) : mw;
}

static int dealloc_mw(struct ibv_mw *mw)
{
	return release(mw, ibv_cmd_dealloc_mw(mw));
}

static struct ibv_ah *create_ah(struct ibv_pd *pd, struct ibv_ah_attr *attr)
{
	struct tbv_ah *ah = calloc(1, sizeof(*ah));
	struct tbv_create_ah_resp response = {};
	int err;

	if (!ah)
		return NULL;
	err = ibv_cmd_create_ah(pd, &ah->verbs, attr, &response.ibv_resp,
				sizeof(response));
	if (err)
		return tbv_discard(ah, err);
	ah->number = response.ah_num;
	return &ah->verbs;
}

static int destroy_ah(struct ibv_ah *ibah)
{
	return release(to_ah(ibah), ibv_cmd_destroy_ah(ibah));
}

const struct verbs_context_ops tbv_memory_ops = {
	.alloc_mw = alloc_mw,
	.alloc_pd = alloc_pd,
	.create_ah = create_ah,
	.dealloc_mw = dealloc_mw,
	.dealloc_pd = dealloc_pd,
	.dereg_mr = dereg_mr,
	.destroy_ah = destroy_ah,
	.reg_dmabuf_mr = reg_dmabuf_mr,
	.reg_mr = reg_mr,
	.rereg_mr = rereg_mr,
};
