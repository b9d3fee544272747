// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * UD and Ethernet beside the connections. Both arrive in order and whole, and
 * none is missing unless the engine counted it or the link was reset.
 */

#include "traffic.h"

#define MAX_DATAGRAMS 512U
#define GRH_SIZE 40U

/* What one port sends. */
static struct source {
	struct timer timer;
	struct port *port;
	struct sim_qp *sender;
	struct sim_qp *receiver;
	u32 longest;
	u32 total;
	u32 posted;
	u32 completed;
	u32 next_due;
	u32 received;
	struct area *from[MAX_DATAGRAMS];
	struct area *to[MAX_DATAGRAMS];

	u32 packets;
	u32 packets_queued;
	u32 packets_sent;
	u32 packets_due;
	u32 packet_offset;
} sources[PORT_COUNT];

static bool excused;

static struct source *source_of(struct port *port)
{
	return &sources[port - net.ports];
}

/* No two packets of a run are of one length, so the length names them. */
static u32 packet_length(u32 serial)
{
	return serial % 8 ? 14 + serial * 61 : TBV_MAX_ETHERNET - serial * 1008;
}

static u32 ether_length(struct tbv_channel *channel)
{
	const struct source *source = source_of(to_port(channel));

	return source->packets_sent == source->packets_queued ?
		       0 :
		       packet_length(source->packets_sent);
}

static void ether_read(struct tbv_channel *channel, u32 offset, void *to,
		       u32 length)
{
	struct source *source = source_of(to_port(channel));
	u32 total = ether_length(channel);

	check(offset + length <= total, "a packet is read past its end");
	memcpy(to, message_bytes(total) + offset, length);
	source->packets_sent += offset + length == total;
}

static void ether_write(struct tbv_channel *channel, u32 total, u32 offset,
			const void *from, u32 length)
{
	struct source *source = source_of(to_port(channel)->far);

	while (excused && source->packets_due < source->packets_queued &&
	       packet_length(source->packets_due) != total)
		source->packets_due++;
	check(total == packet_length(source->packets_due) &&
		      (offset == source->packet_offset || (excused && !offset)),
	      "an Ethernet packet arrives out of turn");
	check(!memcmp(from, message_bytes(total) + offset, length),
	      "an Ethernet packet has wrong bytes");
	source->packet_offset = (offset + length) % total;
	if (!source->packet_offset) {
		source->packets_due++;
		totals.packets++;
	}
}

void datagrams_offer_ops(struct tbv_ops *ops)
{
	ops->ether_length = ether_length;
	ops->ether_read = ether_read;
	ops->ether_write = ether_write;
}

static void completed(struct sim_qp *qp, const struct tbv_completion *done)
{
	struct source *source = qp->owner;
	u32 serial = done->immediate;

	check(!done->result, "a datagram fails with status %u", done->result);
	if (done->op == TBV_OP_SEND) {
		check(done->wr_id == source->completed++,
		      "a datagram completes out of turn");
		return;
	}
	check(serial >= source->next_due && serial < source->posted &&
		      done->wr_id == source->received++,
	      "a datagram arrives out of turn");
	source->next_due = serial + 1;
	check(done->src_qpn == source->sender->host.engine.actor.qpn &&
		      done->length == GRH_SIZE + source->from[serial]->length &&
		      area_holds(source->to[done->wr_id], GRH_SIZE,
				 message_bytes(serial),
				 done->length - GRH_SIZE),
	      "a datagram has wrong bytes");
	totals.datagrams++;
}

static void post_datagram(struct source *source)
{
	u32 serial = source->posted++;
	u32 length = source->longest - up_to(source->longest);
	struct area *from, *to;
	struct tbv_send send = {
		.wr_id = serial,
		.op = TBV_OP_SEND,
		.flags = TBV_WORK_SIGNALED | TBV_WORK_IMMEDIATE,
		.length = length,
		.immediate = serial,
		.datagram.address.mac[0] = source == &sources[PORT_LOOPBACK],
		.datagram.qpn = source->receiver->host.engine.actor.qpn,
		.datagram.qkey = source->receiver->host.engine.attr.qkey,
	};

	from = area_create(source->port->host, length, 1 + below(2), 0, 1);
	area_store(from, message_bytes(serial), length);
	to = area_create(source->port->far->host, GRH_SIZE + source->longest,
			 1 + below(2), TBV_LOCAL_WRITE, 1);
	source->from[serial] = from;
	source->to[serial] = to;
	send.sge_count = from->count;
	host_post_receive(&source->receiver->host, serial, to->sge, to->count);
	host_post_send(&source->sender->host, &send, from->sge);
}

static void step(struct timer *timer)
{
	struct source *source = container_of(timer, struct source, timer);

	for (u32 batch = up_to(source->total - source->posted); batch--;)
		post_datagram(source);
	sim_qp_kick(source->sender);
	source->packets_queued +=
		up_to(source->packets - source->packets_queued);
	tbv_ether_kick(&source->port->channel);
	port_wake(source->port);
	if (source->posted < source->total ||
	    source->packets_queued < source->packets)
		timer_set(timer, now + up_to(TBV_MSEC));
}

static struct sim_qp *create_qp(struct source *source, struct port *port)
{
	const struct host_qp_shape shape = {
		.type = TBV_QP_UD,
		.sends = source->total > 32 ? MAX_DATAGRAMS : 32,
		.receives = source->total > 32 ? MAX_DATAGRAMS : 32,
		.send_bytes = 2 * sizeof(struct tbv_sge),
	};
	struct sim_qp *qp = sim_qp_create(port, &shape);

	qp->owner = source;
	qp->completed = completed;
	sim_qp_connect(qp, qp);
	return qp;
}

void datagrams_start(void)
{
	excused = false;
	for (u32 i = 0; i < PORT_COUNT; i++) {
		struct source *source = &sources[i];
		bool flood = one_in(20);

		*source = (struct source){ .port = &net.ports[i] };
		source->total = flood ? below(MAX_DATAGRAMS) : up_to(32);
		source->longest = flood ? 64 : TBV_MAX_DATAGRAM;
		source->packets = up_to(24);
		source->sender = create_qp(source, source->port);
		source->receiver = create_qp(source, source->port->far);
		timer_init(&source->timer, IN_PROGRAM, step);
		timer_set(&source->timer, now);
	}
}

bool datagrams_done(void)
{
	for (struct source *source = sources; source < sources + PORT_COUNT;
	     source++) {
		u64 dropped = port_counter(source->port, TBV_DROP_UD_QUEUE);

		if (source->completed < source->total ||
		    source->packets_sent < source->packets)
			return false;
		if (!excused && (source->received + dropped != source->total ||
				 source->packets_due != source->packets))
			return false;
	}
	return true;
}

void datagrams_excuse(void)
{
	excused = true;
}

void datagrams_stop(void)
{
	for (struct source *source = sources; source < sources + PORT_COUNT;
	     source++) {
		sim_qp_destroy(source->sender);
		sim_qp_destroy(source->receiver);
		for (u32 i = 0; i < source->posted; i++) {
			area_free(source->from[i]);
			area_free(source->to[i]);
		}
	}
}
