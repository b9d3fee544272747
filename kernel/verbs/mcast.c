// SPDX-License-Identifier: GPL-2.0-only
/* Which QPs are attached to which multicast groups. */

#include "kernel/verbs/verbs.h"

/* Guards the table, of which a free one has QP number 0. */
static DEFINE_SPINLOCK(mcast_lock);
static struct tbv_mcast_qp {
	union ib_gid gid;
	u32 qpn;
} mcast_qps[TBV_MAX_MULTICAST];

/* Walks a group from *@cursor = 0, and returns 0 at the end. */
static u32 next_qpn(const u8 *gid, u32 *cursor)
{
	u32 qpn = 0;

	spin_lock(&mcast_lock);
	for (; !qpn && *cursor < TBV_MAX_MULTICAST; ++*cursor)
		if (!memcmp(mcast_qps[*cursor].gid.raw, gid,
			    sizeof(union ib_gid)))
			qpn = mcast_qps[*cursor].qpn;
	spin_unlock(&mcast_lock);
	return qpn;
}

struct tbv_qp *tbv_next_mcast_qp(struct tbv_engine *engine, const u8 *gid,
				 u32 *cursor)
{
	struct tbv_qp *qp = NULL;
	u32 qpn;

	while (!qp && (qpn = next_qpn(gid, cursor)))
		qp = tbv_find_qp(engine, qpn);
	return qp;
}

static struct tbv_mcast_qp *find_mcast_qp(const union ib_gid *gid, u32 qpn)
{
	lockdep_assert_held(&mcast_lock);
	for (u32 i = 0; i < TBV_MAX_MULTICAST; i++)
		if (mcast_qps[i].qpn == qpn &&
		    (!qpn || !memcmp(&mcast_qps[i].gid, gid, sizeof(*gid))))
			return &mcast_qps[i];
	return NULL;
}

/* Every peer is sent every multicast, so joining is a local matter. */
static int attach_mcast(struct ib_qp *ibqp, union ib_gid *gid, u16 lid)
{
	struct tbv_mcast_qp *entry;

	spin_lock_bh(&mcast_lock);
	entry = find_mcast_qp(gid, ibqp->qp_num) ?: find_mcast_qp(gid, 0);
	if (entry)
		*entry = (struct tbv_mcast_qp){ *gid, ibqp->qp_num };
	spin_unlock_bh(&mcast_lock);
	if (!entry)
		return tbv_refuse(ibqp->device, -ENOMEM,
				  "all %d multicast attachments are in use",
				  TBV_MAX_MULTICAST);
	return 0;
}

static int detach_mcast(struct ib_qp *ibqp, union ib_gid *gid, u16 lid)
{
	struct tbv_mcast_qp *entry;

	spin_lock_bh(&mcast_lock);
	entry = find_mcast_qp(gid, ibqp->qp_num);
	if (entry)
		entry->qpn = 0;
	spin_unlock_bh(&mcast_lock);
	if (!entry)
		return tbv_refuse(ibqp->device, -EINVAL,
				  "QP %u is not attached to %pI6c",
				  ibqp->qp_num, gid->raw);
	return 0;
}

const struct ib_device_ops tbv_mcast_ops = {
	.attach_mcast = attach_mcast,
	.detach_mcast = detach_mcast,
};
