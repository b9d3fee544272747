// SPDX-License-Identifier: GPL-2.0-only
/* Address handles, and the addresses that they and QPs stand for. */

#include <linux/etherdevice.h>
#include <rdma/ib_cache.h>

#include "kernel/link/search.h"
#include "kernel/verbs/verbs.h"

/* Its lock keeps a handle from being freed while it is read. */
static DEFINE_XARRAY_FLAGS(handles, XA_FLAGS_ALLOC1 | XA_FLAGS_LOCK_IRQ);

int tbv_address_from_attr(struct ib_device *ibdev, struct tbv_address *address,
			  const struct rdma_ah_attr *attr)
{
	const struct ib_global_route *grh = rdma_ah_read_grh(attr);
	struct tbv_route *route = &address->route;
	u8 own_mac[ETH_ALEN] __aligned(2);
	int err;

	if (!(rdma_ah_get_ah_flags(attr) & IB_AH_GRH) || !grh->sgid_attr)
		return tbv_refuse(ibdev, -EINVAL,
				  "an address needs a GRH with a source GID");
	err = rdma_read_gid_l2_fields(grh->sgid_attr, NULL, own_mac);
	if (err)
		return tbv_refuse(ibdev, err,
				  "the source GID %u has no interface",
				  grh->sgid_index);

	memset(address, 0, sizeof(*address));
	memcpy(route->sgid, grh->sgid_attr->gid.raw, sizeof(route->sgid));
	memcpy(route->dgid, grh->dgid.raw, sizeof(route->dgid));
	route->flow_label = cpu_to_le32(grh->flow_label);
	route->traffic_class = grh->traffic_class;
	route->hop_limit = grh->hop_limit;
	memcpy(address->mac, attr->roce.dmac, ETH_ALEN);
	address->local = ether_addr_equal(address->mac, own_mac) ||
			 !memcmp(route->sgid, route->dgid, sizeof(route->sgid));
	return 0;
}

bool tbv_address_of_handle(struct tbv_address *address, u32 number,
			   const struct ib_pd *pd)
{
	unsigned long flags;
	struct tbv_ah *ah;
	bool found;

	xa_lock_irqsave(&handles, flags);
	ah = xa_load(&handles, number);
	found = ah && ah->ibah.pd == pd;
	if (found)
		*address = ah->address;
	xa_unlock_irqrestore(&handles, flags);
	return found;
}

/*
 * Before rdma-core 39, the stock provider knows no handle's number, and puts
 * the whole address in each send. The source comes from our own table.
 */
bool tbv_address_of_vector(struct tbv_address *address,
			   const struct rxe_av *shared, struct ib_device *ibdev)
{
	struct rdma_ah_attr attr = { .type = RDMA_AH_ATTR_TYPE_ROCE };
	const struct ib_gid_attr *source;
	struct rxe_av av = *shared;
	int err;

	/* From here on, only the copy is read. */
	barrier();
	if (av.port_num != TBV_PORT)
		return false;
	source = rdma_get_gid_attr(ibdev, TBV_PORT, av.grh.sgid_index);
	if (IS_ERR(source))
		return false;
	rdma_ah_set_grh(&attr, NULL, av.grh.flow_label, av.grh.sgid_index,
			av.grh.hop_limit, av.grh.traffic_class);
	rdma_ah_set_dgid_raw(&attr, av.grh.dgid.raw);
	attr.grh.sgid_attr = source;
	memcpy(attr.roce.dmac, av.dmac, ETH_ALEN);
	err = tbv_address_from_attr(ibdev, address, &attr);
	rdma_put_gid_attr(source);
	return !err;
}

static int destroy_ah(struct ib_ah *ibah, u32 destroy_flags)
{
	unsigned long flags;

	xa_lock_irqsave(&handles, flags);
	__xa_erase(&handles, to_ah(ibah)->number);
	xa_unlock_irqrestore(&handles, flags);
	tbv_object_put(TBV_OBJECT_AH);
	return 0;
}

static int create_ah(struct ib_ah *ibah, struct rdma_ah_init_attr *init,
		     struct ib_udata *udata)
{
	struct rxe_create_ah_resp response = {};
	struct ib_device *ibdev = ibah->device;
	struct tbv_ah *ah = to_ah(ibah);
	unsigned long flags;
	int err;

	err = tbv_address_from_attr(ibdev, &ah->address, init->ah_attr) ?:
		      tbv_object_get(ibdev, TBV_OBJECT_AH);
	if (err)
		return err;
	if (init->flags & RDMA_CREATE_AH_SLEEPABLE)
		tbv_search_await(&ah->address);
	ah->attr = *init->ah_attr;
	ah->attr.grh.sgid_attr = NULL;

	xa_lock_irqsave(&handles, flags);
	err = __xa_alloc(&handles, &ah->number, ah, xa_limit_31b, GFP_ATOMIC);
	xa_unlock_irqrestore(&handles, flags);
	if (err) {
		tbv_object_put(TBV_OBJECT_AH);
		return err;
	}
	/* A provider that asks for no number uses tbv_address_of_vector(). */
	if (udata && !udata->outlen)
		return 0;
	response.ah_num = ah->number;
	err = tbv_respond(ibdev, udata, &response, sizeof(response));
	if (err)
		destroy_ah(ibah, 0);
	return err;
}

static int query_ah(struct ib_ah *ibah, struct rdma_ah_attr *attr)
{
	*attr = to_ah(ibah)->attr;
	return 0;
}

const struct ib_device_ops tbv_ah_ops = {
	.create_ah = create_ah,
	.create_user_ah = create_ah,
	.destroy_ah = destroy_ah,
	.query_ah = query_ah,
	INIT_RDMA_OBJ_SIZE(ib_ah, tbv_ah, ibah),
};
