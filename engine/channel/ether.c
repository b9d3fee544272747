// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Cuts the host's Ethernet packets into frames, and checks those that come. */

#include "engine/channel/channel.h"

int tbv_ether_fill(struct tbv_flow *flow, struct tbv_channel *channel,
		   struct tbv_packet *packet, u32 room)
{
	const struct tbv_ops *ops = channel->engine->ops;
	struct tbv_ether *ether = &channel->ether;
	u32 total = ops->ether_length(channel);
	u32 size;

	tbv_assert_held(&channel->link.tx.lock);
	if (!total) {
		tbv_flow_stop(channel, flow);
		/* A packet queued just now found the flow still started. */
		if (ops->ether_length(channel))
			tbv_flow_start(channel, flow);
		return TBV_NOTHING;
	}

	size = min(total - ether->sent, room);
	*packet = (struct tbv_packet){
		.op = TBV_PACKET_ETHERNET,
		.flags = ether->sent ? 0 : TBV_PACKET_FIRST,
		.length = cpu_to_le32(total),
	};
	ops->ether_read(channel, ether->sent, packet->payload, size);
	ether->sent = (ether->sent + size) % total;
	tbv_count(&channel->link, TBV_IP_TX_BYTES, size);
	return size;
}

void tbv_ether_receive(const struct tbv_arrival *in)
{
	struct tbv_channel *channel = in->channel;
	struct tbv_ether *ether = &channel->ether;

	tbv_assert_held(&channel->link.rx.lock);
	if (in->flags & TBV_PACKET_FIRST) {
		ether->received = 0;
		ether->total = in->length <= TBV_MAX_ETHERNET ? in->length : 0;
	}
	if (!in->size || in->size > ether->total - ether->received) {
		ether->received = ether->total;
		tbv_drop(in, TBV_DROP_MALFORMED);
		return;
	}
	channel->engine->ops->ether_write(
		channel, ether->total, ether->received, in->payload, in->size);
	ether->received += in->size;
	tbv_count(&channel->link, TBV_IP_RX_BYTES, in->size);
}
