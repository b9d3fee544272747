// SPDX-License-Identifier: GPL-2.0-only
/* The table through which the engine calls back. */

#include "kernel/verbs/device.h"
#include "kernel/link/netdev.h"
#include "kernel/verbs/verbs.h"

static struct tbv_qp *next_mcast_qp(struct tbv_engine *engine, const u8 *gid,
				    u32 *cursor)
{
	struct tbv_qp *qp = NULL;
	u32 qpn;

	while (!qp && (qpn = tbv_next_mcast_qp(gid, cursor)))
		qp = tbv_find_qp(engine, qpn);
	return qp;
}

/* The loopback channel has no Ethernet: nothing ever starts that flow. */
static const struct tbv_ops ops = {
	.find_qp = tbv_find_qp,
	.find_region = tbv_find_region,
	.find_channel = tbv_find_channel,
	.next_channel = tbv_next_channel,
	.next_mcast_qp = next_mcast_qp,
	.take_send = tbv_take_send,
	.retire_send = tbv_retire_send,
	.take_receive = tbv_take_receive,
	.complete = tbv_cq_complete,
	.event = tbv_qp_event,
	.start_timer = tbv_qp_start_timer,
	.defer = tbv_qp_defer,
	.wake = tbv_napi_wake,
	.ether_length = tbv_netdev_length,
	.ether_read = tbv_netdev_read,
	.ether_write = tbv_netdev_write,
};

struct tbv_engine tbv_engine = { .ops = &ops };
