// SPDX-License-Identifier: GPL-2.0-only
/* The counters of usb4_rdma0, under our names and under those that monitors know. */

#include <rdma/ib_pma.h>
#include <rdma/rdma_netlink.h>
#include <rdma/restrack.h>

#include "kernel/link/peer.h"
#include "kernel/verbs/device.h"
#include "kernel/verbs/verbs.h"

/* Where the attribute begins in the data of a performance query. */
#define ATTRIBUTE_OFFSET 40

#define DESCRIBE(id, text) { .name = #text },
static const struct rdma_stat_desc names[] = { TBV_COUNTERS(
	DESCRIBE) TBV_COUNTER_ALIASES(DESCRIBE) };
static const enum tbv_counter sources[] = { TBV_COUNTERS(
	TBV_COUNTER_ID) TBV_COUNTER_ALIASES(TBV_COUNTER_ID) };

static struct rdma_hw_stats *alloc_stats(struct ib_device *ibdev, u32 port)
{
	return rdma_alloc_hw_stats_struct(names, ARRAY_SIZE(names), 0);
}

static int get_stats(struct ib_device *ibdev, struct rdma_hw_stats *stats,
		     u32 port, int index)
{
	for (u32 i = 0; i < ARRAY_SIZE(sources); i++)
		stats->value[i] = tbv_peers_counter(sources[i]);
	return tbv_stats_updated(stats, index);
}

/* InfiniBand's narrow counters stop at their largest value. */
static u64 sum_up_to(u64 most, enum tbv_counter one, enum tbv_counter other)
{
	return min(tbv_peers_counter(one) + tbv_peers_counter(other), most);
}

static void count_errors(struct ib_pma_portcounters *counters)
{
	counters->link_error_recovery_counter =
		min_t(u64, tbv_peers_counter(TBV_RAIL_FAILURES), U8_MAX);
	counters->link_downed_counter =
		min_t(u64, tbv_peers_counter(TBV_LINK_RESETS), U8_MAX);
	counters->port_xmit_discards = cpu_to_be16(
		min_t(u64, tbv_peers_counter(TBV_DROP_UD_QUEUE), U16_MAX));
	counters->port_rcv_errors = cpu_to_be16(
		sum_up_to(U16_MAX, TBV_DROP_DAMAGED, TBV_DROP_MALFORMED));
	counters->port_rcv_switch_relay_errors = cpu_to_be16(
		sum_up_to(U16_MAX, TBV_DROP_NO_ROUTE, TBV_DROP_RELAY_FULL));
}

/* Data is counted in units of four bytes. */
static void count_traffic(struct ib_pma_portcounters_ext *counters)
{
	counters->port_xmit_data =
		cpu_to_be64(tbv_peers_counter(TBV_RDMA_TX_BYTES) / 4);
	counters->port_rcv_data =
		cpu_to_be64(tbv_peers_counter(TBV_RDMA_RX_BYTES) / 4);
	counters->port_xmit_packets =
		cpu_to_be64(tbv_peers_counter(TBV_DATA_TX_POSTED));
	counters->port_rcv_packets =
		cpu_to_be64(tbv_peers_counter(TBV_DATA_RX_COMPLETED));
}

/*
 * The core fills ports/1/counters by asking this. It also offers each datagram
 * that arrives, such as rdma_cm's, and those pass.
 */
static int process_mad(struct ib_device *ibdev, int flags, u32 port,
		       const struct ib_wc *arrival, const struct ib_grh *grh,
		       const struct ib_mad *in, struct ib_mad *out,
		       size_t *size, u16 *pkey_index)
{
	void *attribute = out->data + ATTRIBUTE_OFFSET;

	if (arrival || in->mad_hdr.mgmt_class != IB_MGMT_CLASS_PERF_MGMT)
		return IB_MAD_RESULT_SUCCESS;
	if (in->mad_hdr.attr_id == IB_PMA_CLASS_PORT_INFO)
		((struct ib_class_port_info *)attribute)->capability_mask =
			IB_PMA_CLASS_CAP_EXT_WIDTH_NOIETF;
	else if (in->mad_hdr.attr_id == IB_PMA_PORT_COUNTERS)
		count_errors(attribute);
	else if (in->mad_hdr.attr_id == IB_PMA_PORT_COUNTERS_EXT)
		count_traffic(attribute);
	else
		return IB_MAD_RESULT_FAILURE;
	return IB_MAD_RESULT_SUCCESS | IB_MAD_RESULT_REPLY;
}

static int put_peer(struct sk_buff *message, struct tbv_channel *channel)
{
	int err;

	if (!channel)
		return 0;
	if (to_napi(channel)->index == TBV_MAX_PEERS)
		return rdma_nl_put_driver_string(message, "peer", "(local)");
	mutex_lock(&tbv_peers.lock);
	err = rdma_nl_put_driver_string(message, "peer",
					to_kpeer(channel)->core.name);
	mutex_unlock(&tbv_peers.lock);
	return err;
}

static int describe_qp(struct sk_buff *message, struct ib_qp *ibqp)
{
	struct nlattr *table = nla_nest_start(message, RDMA_NLDEV_ATTR_DRIVER);
	const struct tbv_qp *qp = &to_qp(ibqp)->core;

	if (table && !put_peer(message, READ_ONCE(qp->channel)) &&
	    !rdma_nl_put_driver_u64(message, "tx_bytes",
				    READ_ONCE(qp->bytes_sent)) &&
	    !rdma_nl_put_driver_u64(message, "rx_bytes",
				    READ_ONCE(qp->bytes_received))) {
		nla_nest_end(message, table);
		return 0;
	}
	nla_nest_cancel(message, table);
	return -EMSGSIZE;
}

const struct ib_device_ops tbv_counter_ops = {
	.alloc_hw_port_stats = alloc_stats,
	.fill_res_qp_entry = describe_qp,
	.get_hw_stats = get_stats,
	.process_mad = process_mad,
};
