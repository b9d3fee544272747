// SPDX-License-Identifier: GPL-2.0-only
/* Memory regions and windows, and the table that finds them by key. */

#include <linux/vmalloc.h>
#include <rdma/ib_umem.h>

#include "kernel/verbs/dmabuf.h"
#include "kernel/verbs/verbs.h"

/* Never more than two thirds full, so that a random place is soon found. */
#define TABLE_SIZE (1U << 18)
#define SUPPORTED_ACCESS                                                       \
	(TBV_LOCAL_WRITE | TBV_REMOTE_WRITE | TBV_REMOTE_READ |                \
	 TBV_REMOTE_ATOMIC | TBV_MAY_BIND | TBV_FLUSH_GLOBAL | IB_ZERO_BASED | \
	 IB_ACCESS_HUGETLB | IB_ACCESS_OPTIONAL)

TBV_SAME_NUMBER(TBV_LOCAL_WRITE, IB_ACCESS_LOCAL_WRITE);
TBV_SAME_NUMBER(TBV_REMOTE_WRITE, IB_ACCESS_REMOTE_WRITE);
TBV_SAME_NUMBER(TBV_REMOTE_READ, IB_ACCESS_REMOTE_READ);
TBV_SAME_NUMBER(TBV_REMOTE_ATOMIC, IB_ACCESS_REMOTE_ATOMIC);
TBV_SAME_NUMBER(TBV_MAY_BIND, IB_ACCESS_MW_BIND);
TBV_SAME_NUMBER(TBV_ZERO_BASED, IB_ZERO_BASED);
TBV_SAME_NUMBER(TBV_RELAXED_ORDERING, IB_ACCESS_RELAXED_ORDERING);

struct tbv_mkey {
	struct tbv_region region;
	struct rcu_head rcu;
};

struct tbv_mr {
	struct ib_mr ibmr;
	struct tbv_mkey *key;
	struct ib_umem *umem;
	struct tbv_dmabuf dmabuf;
	u8 **pages;
	size_t page_count;
	size_t pages_set;
};

/* An entry is claimed with cmpxchg() and read under RCU. */
static struct tbv_region **table;

static struct tbv_region **place_of(u32 key)
{
	return &table[(key >> 8) % TABLE_SIZE];
}

struct tbv_region *tbv_find_region(struct tbv_engine *engine, u32 key)
{
	struct tbv_region *region = READ_ONCE(*place_of(key));

	return region && READ_ONCE(region->key) >> 8 == key >> 8 ? region :
								   NULL;
}

static enum tbv_object object_of(const struct tbv_region *region)
{
	return tbv_region_is_mw(region) ? TBV_OBJECT_MW : TBV_OBJECT_MR;
}

/* Publishes a copy of @region under a random key. */
static struct tbv_mkey *issue_key(struct ib_device *ibdev,
				  const struct tbv_region *region)
{
	struct tbv_mkey *key;

	if (tbv_object_get(ibdev, object_of(region)))
		return NULL;
	key = kzalloc(sizeof(*key), GFP_KERNEL_ACCOUNT);
	if (!key) {
		tbv_object_put(object_of(region));
		return NULL;
	}
	key->region = *region;
	/* Two lock classes: a window's lock is taken around its region's. */
	if (tbv_region_is_mw(region))
		rwlock_init(&key->region.lock);
	else
		rwlock_init(&key->region.lock);
	do
		key->region.key = get_random_u32();
	while (!(key->region.key >> 8) ||
	       cmpxchg(place_of(key->region.key), NULL, &key->region));
	return key;
}

static int revoke_key(struct ib_device *ibdev, struct tbv_mkey *key)
{
	bool closed;

	local_bh_disable();
	closed = tbv_region_close(&key->region);
	local_bh_enable();
	if (!closed)
		return tbv_refuse(ibdev, -EBUSY,
				  "a window is still bound to the region");
	WRITE_ONCE(*place_of(key->region.key), NULL);
	tbv_object_put(object_of(&key->region));
	kfree_rcu(key, rcu);
	return 0;
}

static struct tbv_mr *to_mr(struct ib_mr *ibmr)
{
	return container_of(ibmr, struct tbv_mr, ibmr);
}

static void free_mr(struct tbv_mr *mr)
{
	ib_umem_release(mr->umem);
	tbv_dmabuf_put(&mr->dmabuf);
	kvfree(mr->pages);
	kfree(mr);
}

static struct tbv_mr *alloc_mr(size_t system_pages)
{
	struct tbv_mr *mr = kzalloc(sizeof(*mr), GFP_KERNEL_ACCOUNT);

	if (!mr)
		return NULL;
	mr->page_count = system_pages * (PAGE_SIZE / TBV_PAGE_SIZE);
	mr->pages = kvcalloc(mr->page_count, sizeof(*mr->pages),
			     GFP_KERNEL_ACCOUNT | __GFP_NOWARN);
	if (mr->pages)
		return mr;
	kfree(mr);
	return NULL;
}

static void use_pages(struct tbv_region *region, const struct tbv_mr *mr)
{
	region->pages = mr->pages;
	region->page_count = mr->page_count;
	region->write_combined = region->kind == TBV_REGION_USER &&
				 tbv_is_write_combined(mr->pages[0]);
}

/* Takes over @mr, which may be NULL. */
static struct ib_mr *finish_mr(struct ib_device *ibdev, struct tbv_mr *mr,
			       struct tbv_region *region)
{
	if (!mr)
		return ERR_PTR(
			tbv_refuse(ibdev, -ENOMEM,
				   "no memory for the page table of a region"));
	use_pages(region, mr);
	mr->key = issue_key(ibdev, region);
	if (!mr->key) {
		free_mr(mr);
		return ERR_PTR(-ENOMEM);
	}
	mr->ibmr.lkey = mr->key->region.key;
	mr->ibmr.rkey = mr->key->region.key;
	return &mr->ibmr;
}

static int add_page(struct tbv_mr *mr, u8 *page, size_t size)
{
	if (size / TBV_PAGE_SIZE > mr->page_count - mr->pages_set)
		return -ENOMEM;
	for (size_t at = 0; at < size; at += TBV_PAGE_SIZE)
		mr->pages[mr->pages_set++] = page + at;
	return 0;
}

/* @start is where it begins in its memory: a process's, or a dma-buf. */
static int describe(struct tbv_region *region, struct ib_pd *pd, u64 start,
		    u64 length, u64 iova, int access)
{
	*region = (struct tbv_region){
		.kind = TBV_REGION_USER,
		.domain = pd,
		.valid = true,
		.access = access,
		.addr = access & IB_ZERO_BASED ? 0 : iova,
		.length = length,
		.skew = offset_in_page(start),
	};
	if (access & ~SUPPORTED_ACCESS)
		return tbv_refuse(pd->device, -EOPNOTSUPP,
				  "the access flags %#x are not supported",
				  access & ~SUPPORTED_ACCESS);
	if (!length || iova + length - 1 < iova || start + length < start)
		return tbv_refuse(
			pd->device, -EINVAL,
			"a region of %llu bytes is empty or wraps around",
			length);
	return 0;
}

static struct tbv_mr *pin_pages(struct ib_device *device, u64 start, u64 length,
				int access)
{
	struct ib_umem *umem = ib_umem_get_va(device, start, length, access);
	struct sg_page_iter iter;
	struct tbv_mr *mr;

	if (IS_ERR(umem))
		return tbv_refuse(
			device, ERR_CAST(umem),
			"%llu bytes cannot be pinned (%pe); check their mapping and the memlock limit",
			length, umem);
	mr = alloc_mr(ib_umem_num_pages(umem));
	if (!mr) {
		ib_umem_release(umem);
		return ERR_PTR(
			tbv_refuse(device, -ENOMEM,
				   "no memory for the page table of a region"));
	}
	mr->umem = umem;
	for_each_sgtable_page(&umem->sgt_append.sgt, &iter, 0) {
		add_page(mr, page_address(sg_page_iter_page(&iter)), PAGE_SIZE);
		cond_resched();
	}
	return mr;
}

static struct ib_mr *reg_user_mr(struct ib_pd *pd, u64 start, u64 length,
				 u64 iova, int access,
				 TBV_DMA_HANDLE struct ib_udata *udata)
{
	struct tbv_region region;
	struct tbv_mr *mr;
	int err = describe(&region, pd, start, length, iova, access);

	if (err)
		return ERR_PTR(err);
	if (tbv_has_dma_handle())
		return ERR_PTR(tbv_refuse(pd->device, -EOPNOTSUPP,
					  "DMA handles are not supported"));
	mr = pin_pages(pd->device, start, length, access);
	if (IS_ERR(mr))
		return ERR_CAST(mr);
	/* For re-registration. Not each of the core's commands sets it. */
	mr->ibmr.iova = iova;
	return finish_mr(pd->device, mr, &region);
}

static struct ib_mr *
reg_dmabuf_mr(struct ib_pd *pd, u64 start, u64 length, u64 iova, int fd,
	      int access, TBV_DMA_HANDLE struct TBV_DMABUF_REQUEST *request)
{
	struct tbv_dmabuf dmabuf = {};
	struct tbv_region region;
	struct tbv_mr *mr;
	int err;

	if (tbv_has_dma_handle())
		return ERR_PTR(tbv_refuse(pd->device, -EOPNOTSUPP,
					  "DMA handles are not supported"));
	/* The descriptor comes first: programs probe with -1 and no length. */
	err = tbv_dmabuf_get(&dmabuf, pd->device, fd, start + length,
			     ib_access_writable(access));
	if (err)
		return ERR_PTR(err);
	err = describe(&region, pd, start, length, iova, access);
	mr = err ? NULL : alloc_mr(PFN_UP(region.skew + length));
	if (!mr) {
		tbv_dmabuf_put(&dmabuf);
		return ERR_PTR(err ?: -ENOMEM);
	}
	mr->dmabuf = dmabuf;
	add_page(mr, dmabuf.map.vaddr + start - region.skew,
		 mr->page_count * TBV_PAGE_SIZE);
	return finish_mr(pd->device, mr, &region);
}

/* Gives @mr the pages of @source, which may be itself, and the reverse. */
static int change_mr(struct tbv_mr *mr, struct tbv_mr *source,
		     struct tbv_region *region)
{
	bool changed;

	use_pages(region, source);
	local_bh_disable();
	changed = tbv_region_change(&mr->key->region, region);
	local_bh_enable();
	if (!changed)
		return tbv_refuse(mr->ibmr.device, -EBUSY,
				  "a window is still bound to the region");
	swap(mr->umem, source->umem);
	swap(mr->pages, source->pages);
	swap(mr->page_count, source->page_count);
	return 0;
}

/* The keys stay, and a refusal leaves the region as it was. */
static struct ib_mr *rereg_user_mr(struct ib_mr *ibmr, int flags, u64 start,
				   u64 length, u64 iova, int access,
				   struct ib_pd *pd, struct ib_udata *udata)
{
	struct tbv_mr *mr = to_mr(ibmr), *source = mr;
	struct tbv_region region;
	int err;

	if (!mr->umem)
		return ERR_PTR(tbv_refuse(
			ibmr->device, -EOPNOTSUPP,
			"only a region of a process's own memory can be changed"));
	if (!(flags & IB_MR_REREG_ACCESS))
		access = mr->key->region.access;
	if (!(flags & IB_MR_REREG_TRANS)) {
		start = mr->umem->address;
		length = mr->umem->length;
		iova = ibmr->iova;
	}
	err = describe(&region, pd, start, length, iova, access);
	if (err)
		return ERR_PTR(err);
	/* Pages that were pinned for reading may be shared with others. */
	if (flags & IB_MR_REREG_TRANS ||
	    (ib_access_writable(access) && !mr->umem->writable))
		source = pin_pages(pd->device, start, length, access);
	if (IS_ERR(source))
		return ERR_CAST(source);
	err = change_mr(mr, source, &region);
	if (source != mr)
		free_mr(source);
	return err ? ERR_PTR(err) : NULL;
}

static struct ib_mr *get_dma_mr(struct ib_pd *pd, int access)
{
	struct tbv_region region = {
		.kind = TBV_REGION_DMA,
		.domain = pd,
		.valid = true,
		.access = access,
	};

	return finish_mr(pd->device, alloc_mr(0), &region);
}

static struct ib_mr *alloc_fast_mr(struct ib_pd *pd, enum ib_mr_type type,
				   u32 max_pages)
{
	struct tbv_region region = { .kind = TBV_REGION_FAST, .domain = pd };

	if (type != IB_MR_TYPE_MEM_REG)
		return ERR_PTR(tbv_refuse(pd->device, -EOPNOTSUPP,
					  "the region type %d is not supported",
					  type));
	if (max_pages > TBV_MAX_FAST_PAGES)
		return ERR_PTR(
			tbv_refuse(pd->device, -EINVAL,
				   "a fast region has at most %u pages, not %u",
				   TBV_MAX_FAST_PAGES, max_pages));
	return finish_mr(pd->device, alloc_mr(max_pages), &region);
}

/* With no DMA device, the core's DMA addresses are pointers. */
static int set_page(struct ib_mr *ibmr, u64 addr)
{
	struct tbv_mr *mr = to_mr(ibmr);
	/* The table starts at the 4 KiB that hold the first byte. */
	u32 skip = mr->pages_set ? 0 :
				   round_down(ibmr->iova - addr, TBV_PAGE_SIZE);

	return add_page(mr, (u8 *)(uintptr_t)addr + skip,
			ibmr->page_size - skip);
}

static int map_mr_sg(struct ib_mr *ibmr, struct scatterlist *sg, int count,
		     unsigned int *offset)
{
	if (ibmr->page_size < TBV_PAGE_SIZE)
		return tbv_refuse(ibmr->device, -EINVAL,
				  "pages of %u bytes are too small",
				  ibmr->page_size);
	to_mr(ibmr)->pages_set = 0;
	return ib_sg_to_pages(ibmr, sg, count, offset, set_page);
}

static int dereg_mr(struct ib_mr *ibmr, struct ib_udata *udata)
{
	int err = revoke_key(ibmr->device, to_mr(ibmr)->key);

	if (!err)
		free_mr(to_mr(ibmr));
	return err;
}

static int alloc_mw(struct ib_mw *ibmw, struct ib_udata *udata)
{
	struct tbv_mw *mw = container_of(ibmw, struct tbv_mw, ibmw);
	struct tbv_region region = {
		.kind = ibmw->type == IB_MW_TYPE_1 ? TBV_MW_TYPE_1 :
						     TBV_MW_TYPE_2,
		.domain = ibmw->pd,
	};

	mw->key = issue_key(ibmw->device, &region);
	if (!mw->key)
		return -ENOMEM;
	ibmw->rkey = mw->key->region.key;
	return 0;
}

static int dealloc_mw(struct ib_mw *ibmw)
{
	return revoke_key(ibmw->device,
			  container_of(ibmw, struct tbv_mw, ibmw)->key);
}

const struct ib_device_ops tbv_mr_ops = {
	.dereg_mr = dereg_mr,
	.get_dma_mr = get_dma_mr,
	.reg_user_mr = reg_user_mr,
	.reg_user_mr_dmabuf = reg_dmabuf_mr,
	.rereg_user_mr = rereg_user_mr,
};

/* For keys that a work request makes valid. */
const struct ib_device_ops tbv_key_ops = {
	.alloc_mr = alloc_fast_mr,
	.alloc_mw = alloc_mw,
	.dealloc_mw = dealloc_mw,
	.map_mr_sg = map_mr_sg,
	INIT_RDMA_OBJ_SIZE(ib_mw, tbv_mw, ibmw),
};

int tbv_keys_init(void)
{
	table = vcalloc(TABLE_SIZE, sizeof(*table));
	return table ? 0 : -ENOMEM;
}

void tbv_keys_exit(void)
{
	vfree(table);
}
