// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Receiving on UD: joins a datagram's frames, and makes up its IP header. */

#include "engine/transport/qp.h"

/* A receive buffer keeps this much for an IP header. */
#define GRH_SIZE 40U
#define IPV4_SIZE 20U
/* What RoCE v2 would put around the data: UDP, two IB headers and a CRC. */
#define ROCE_OVERHEAD 32U
#define PROTOCOL_UDP 17

static void put_be16(u8 *to, u32 value)
{
	to[0] = value >> 8;
	to[1] = value;
}

static void make_ipv4(u8 *ip, const struct tbv_route *route, u32 length)
{
	u32 sum = 0;

	ip[0] = 0x45;
	ip[1] = route->traffic_class;
	put_be16(ip + 2, IPV4_SIZE + length);
	ip[6] = 0x40; /* do not fragment */
	ip[8] = route->hop_limit;
	ip[9] = PROTOCOL_UDP;
	memcpy(ip + 12, route->sgid + 12, 4);
	memcpy(ip + 16, route->dgid + 12, 4);
	/* libibverbs tells the two versions apart by this checksum. */
	for (u32 i = 0; i < IPV4_SIZE; i += 2)
		sum += ip[i] << 8 | ip[i + 1];
	sum = (sum & 0xffff) + (sum >> 16);
	put_be16(ip + 10, ~(sum + (sum >> 16)));
}

static void make_ipv6(u8 *ip, const struct tbv_route *route, u32 length)
{
	u32 label = le32_to_cpu(route->flow_label);

	put_be16(ip, 0x6000 | route->traffic_class << 4 | (label >> 16 & 0xf));
	put_be16(ip + 2, label);
	put_be16(ip + 4, length);
	ip[6] = PROTOCOL_UDP;
	ip[7] = route->hop_limit;
	memcpy(ip + 8, route->sgid, sizeof(route->sgid));
	memcpy(ip + 24, route->dgid, sizeof(route->dgid));
}

static u8 make_grh(u8 *grh, const struct tbv_route *route, u32 length)
{
	static const u8 mapped[12] = { [10] = 0xff, [11] = 0xff };

	length = ROCE_OVERHEAD + ((length + 3) & ~3U);
	memset(grh, 0, GRH_SIZE);
	if (memcmp(route->sgid, mapped, sizeof(mapped)) != 0) {
		make_ipv6(grh, route, length);
		return TBV_WORK_IPV6;
	}
	make_ipv4(grh + GRH_SIZE - IPV4_SIZE, route, length);
	return TBV_WORK_IPV4;
}

static void place(struct tbv_qp *qp, const struct tbv_arrival *in,
		  const struct tbv_route *route)
{
	struct tbv_responder *resp = &qp->responder;
	u32 length = in->size - TBV_ROUTE_SIZE;
	struct tbv_completion done = {
		.op = TBV_OP_RECEIVE,
		.flags = in->flags & (TBV_WORK_IMMEDIATE | TBV_WORK_SOLICITED),
		.result = resp->receive.result,
		.length = GRH_SIZE + length,
		.immediate = in->immediate,
		.src_qpn = in->src_qpn,
	};
	u8 grh[GRH_SIZE];

	done.flags |= make_grh(grh, route, length);
	/* Any host can send a long datagram, so that does not fail the QP. */
	if (!done.result && done.length > resp->receive.length) {
		done.result = TBV_LOCAL_LENGTH_ERROR;
		tbv_drop(in, TBV_DROP_INVALID);
	} else if (done.result ||
		   !tbv_list_check(&qp->actor, resp->receive.sge, done.length,
				   TBV_LOCAL_WRITE) ||
		   !tbv_scatter(&qp->actor, &resp->cursor, grh, GRH_SIZE) ||
		   !tbv_scatter(&qp->actor, &resp->cursor,
				in->payload + TBV_ROUTE_SIZE, length)) {
		done.result = done.result ?: TBV_LOCAL_PROTECTION_ERROR;
		tbv_qp_fail(qp, TBV_EVENT_NONE);
	} else {
		tbv_count(&in->channel->link, TBV_RDMA_RX_BYTES, length);
		tbv_qp_count_received(qp, in->channel, length);
	}
	tbv_qp_complete_receive(qp, &done);
}

static void deliver_to(struct tbv_qp *qp, const struct tbv_arrival *in,
		       const struct tbv_route *route)
{
	if (!qp || qp->type != TBV_QP_UD) {
		tbv_drop(in, TBV_DROP_NO_QP);
		return;
	}
	tbv_lock(&qp->rx_lock);
	if (!tbv_qp_can_receive(qp))
		tbv_drop(in, TBV_DROP_NOT_READY);
	else if (in->key != qp->attr.qkey)
		tbv_drop(in, TBV_DROP_BAD_QKEY);
	else if (!tbv_qp_take_receive(qp))
		tbv_drop(in, TBV_DROP_NO_RECEIVE);
	else
		place(qp, in, route);
	tbv_unlock(&qp->rx_lock);
	tbv_qp_settle(qp);
}

/* @in holds the whole datagram. */
static void deliver(const struct tbv_arrival *in)
{
	struct tbv_engine *engine = in->channel->engine;
	struct tbv_route route;
	struct tbv_qp *qp;
	u32 cursor = 0;

	memcpy(&route, in->payload, sizeof(route));
	if (in->dst_qpn != TBV_MULTICAST_QPN) {
		deliver_to(engine->ops->find_qp(engine, in->dst_qpn), in,
			   &route);
		return;
	}
	while ((qp = engine->ops->next_mcast_qp(engine, route.dgid, &cursor)))
		deliver_to(qp, in, &route);
}

void tbv_datagram_receive(const struct tbv_arrival *in)
{
	struct tbv_datagrams *datagrams = &in->channel->datagrams;
	u32 offset = in->flags & TBV_PACKET_FIRST ? 0 : datagrams->received;
	struct tbv_arrival whole = *in;

	tbv_assert_held(&in->channel->link.rx.lock);
	datagrams->received = 0;
	if (in->length < TBV_ROUTE_SIZE ||
	    in->length > sizeof(datagrams->arriving) ||
	    offset + in->size > in->length ||
	    !(offset || in->flags & TBV_PACKET_FIRST)) {
		tbv_drop(in, TBV_DROP_MALFORMED);
		return;
	}

	if (in->size != in->length) {
		memcpy(datagrams->arriving + offset, in->payload, in->size);
		if (offset + in->size < in->length) {
			datagrams->received = offset + in->size;
			return;
		}
		whole.payload = datagrams->arriving;
		whole.size = in->length;
	}
	deliver(&whole);
}
