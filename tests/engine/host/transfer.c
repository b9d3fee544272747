// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* What the scripted cases and the simulated benchmark share. */

#include "transfer.h"

static const struct sim_qp *watched;
static u64 most_ahead;

static void open_side(struct side *side, struct side *peer, struct port *port,
		      u32 size)
{
	const struct host_qp_shape shape = {
		.sends = 64,
		.slots = 64,
		.receives = 64,
		.send_bytes = sizeof(struct tbv_sge),
	};

	side->qp = sim_qp_create(port, &shape);
	side->peer = peer;
	side->outbox = zeroed(size);
	side->inbox = zeroed(size);
	side->source = host_map(port->host, side->outbox, size, ACCESS_ALL);
	side->target = host_map(port->host, side->inbox, size, ACCESS_ALL);
}

void transfer_open(struct side *near, struct side *far, struct port *port,
		   u32 size)
{
	open_side(near, far, port, size);
	open_side(far, near, port->far, size);
	sim_qp_connect(near->qp, far->qp);
	sim_qp_connect(far->qp, near->qp);
}

void transfer_close(struct side *side)
{
	host_unmap(side->qp->port->host, side->source);
	host_unmap(side->qp->port->host, side->target);
	sim_qp_destroy(side->qp);
	free(side->inbox);
	free(side->outbox);
}

void transfer_post(struct side *side, enum tbv_op op, u32 length)
{
	bool reads = op == TBV_OP_READ;
	struct tbv_sge local = whole(reads ? side->target : side->source);
	struct tbv_sge remote =
		whole(reads ? side->peer->source : side->peer->target);
	const struct tbv_send send = {
		.op = op,
		.flags = TBV_WORK_SIGNALED,
		.sge_count = 1,
		.length = length,
		.remote = { .addr = remote.addr, .key = remote.key },
	};

	local.length = length;
	if (op == TBV_OP_SEND)
		host_post_receive(&side->peer->qp->host, 0, &remote, 1);
	host_post_send(&side->qp->host, &send, &local);
}

const struct tbv_packet *packet_in(const u8 *frame)
{
	const struct tbv_link_header *header = (const void *)frame;

	return header->stamp.type == TBV_FRAME_DATA ?
		       (const void *)(header + 1) :
		       NULL;
}

struct tbv_contents packets_in(const u8 *frame, u32 length)
{
	const struct tbv_link_header *header = (const void *)frame;
	struct tbv_contents walk = {};

	if (packet_in(frame))
		tbv_contents_open(&walk, header + 1, length - sizeof(*header),
				  header->stamp.packed);
	return walk;
}

static void note_queue(struct wire *wire, const u8 *frame, u32 length)
{
	struct tbv_contents walk = packets_in(frame, length);
	const struct tbv_packet *packet;

	while (wire->port == watched->port &&
	       (packet = tbv_contents_next(&walk)))
		if (le32_to_cpu(packet->src_qpn) ==
		    watched->host.engine.actor.qpn)
			most_ahead = max(most_ahead, wire->bytes_queued);
}

void watch_queue(const struct side *side)
{
	watched = side->qp;
	most_ahead = 0;
	net.on_transmit = note_queue;
}

u64 most_bytes_ahead(void)
{
	return most_ahead;
}
