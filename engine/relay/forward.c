// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Moves maps and parcels between neighbours. A link is reliable and ordered, so
 * its parcels are one stream of bytes, cut wherever a packet is full. Nothing
 * here ever waits for room, so relays cannot deadlock.
 */

#include "engine/relay/relay.h"

#define LABEL_FIXED_SIZE ((u32)offsetof(struct tbv_label, hosts))

static_assert(TBV_PAYLOAD_SIZE % LABEL_FIXED_SIZE == 0);
static_assert(sizeof(struct tbv_map_wire) <= TBV_LEAST_ROOM);

static u32 label_size(const struct tbv_label *label)
{
	return LABEL_FIXED_SIZE + label->host_count * sizeof(label->hosts[0]);
}

/* Padded, so that no packet ends inside the start of a label. */
static u32 parcel_size(const struct tbv_label *label)
{
	return label_size(label) + ((le16_to_cpu(label->length) + 7) & ~7U);
}

static struct tbv_relay_port *port_of(struct tbv_neighbour *neighbour)
{
	return container_of(neighbour, struct tbv_relay_port, neighbour);
}

static struct tbv_relay_port *find_port(struct tbv_relay *relay, u64 guid)
{
	tbv_assert_held(&relay->lock);
	for (u32 i = 0; i < relay->neighbour_count; i++)
		if (relay->neighbours[i]->guid == guid)
			return port_of(relay->neighbours[i]);
	return NULL;
}

bool tbv_relay_is_neighbour(struct tbv_relay *relay, u64 guid)
{
	bool found;

	tbv_lock_bh(&relay->lock);
	found = find_port(relay, guid);
	tbv_unlock_bh(&relay->lock);
	return found;
}

/* Whether every parcel has been handed to its link. */
bool tbv_relay_is_idle(struct tbv_relay *relay)
{
	bool busy = false;

	tbv_lock_bh(&relay->lock);
	for (u32 i = 0; i < relay->neighbour_count; i++)
		busy |= port_of(relay->neighbours[i])->started;
	tbv_unlock_bh(&relay->lock);
	return !busy;
}

static void start_flow(struct tbv_relay_port *port)
{
	struct tbv_channel *channel = port->channel;

	if (port->started)
		return;
	port->started = true;
	tbv_flow_start(channel, &port->flow);
	channel->engine->ops->wake(channel);
}

static bool enqueue(struct tbv_relay *relay, struct tbv_relay_port *port,
		    enum tbv_parcel_queue which, struct tbv_parcel *parcel)
{
	struct tbv_parcels *queue = &port->queues[which];

	tbv_assert_held(&relay->lock);
	if (queue->count >= relay->queue_limit)
		return false;
	list_add_tail(&parcel->queue, &queue->list);
	queue->count++;
	start_flow(port);
	return true;
}

static struct tbv_parcel *dequeue(struct tbv_parcels *queue,
				  struct list_head *item)
{
	struct tbv_parcel *parcel =
		container_of(item, struct tbv_parcel, queue);

	list_del_init(item);
	queue->count--;
	if (parcel->sender)
		parcel->sender->gone++;
	return parcel;
}

/* A frame that cannot go is lost, as on a cable. */
void tbv_relay_send(struct tbv_detour *detour, enum tbv_parcel_kind kind,
		    const void *body, u32 length)
{
	const struct tbv_itinerary *itinerary = &detour->itinerary;
	struct tbv_relay *relay = detour->relay;
	struct tbv_parcel *parcel = relay->ops->alloc(relay);
	struct tbv_relay_port *port;
	bool queued;

	if (parcel) {
		struct tbv_label *label = &parcel->label;

		parcel->sender = kind == TBV_PARCEL_FRAME ? detour : NULL;
		label->length = cpu_to_le16(length);
		label->kind = kind;
		label->host_count = itinerary->count;
		label->reserved = 0;
		for (u32 i = 0; i < itinerary->count; i++)
			label->hosts[i] = cpu_to_le64(itinerary->hosts[i]);
		memset(parcel->bytes + parcel_size(label) - 8, 0, 8);
		memcpy(parcel->bytes + label_size(label), body, length);
	}

	tbv_lock_bh(&relay->lock);
	port = find_port(relay, itinerary->hosts[1]);
	queued = parcel && port &&
		 enqueue(relay, port, TBV_PARCELS_OWN, parcel);
	detour->gone += !queued && kind == TBV_PARCEL_FRAME;
	tbv_unlock_bh(&relay->lock);
	if (parcel && !queued)
		relay->ops->free(relay, parcel);
}

/* Drops the frames that a detour still has queued. */
void tbv_relay_recall(struct tbv_detour *detour)
{
	struct tbv_relay *relay = detour->relay;
	struct tbv_relay_port *port =
		find_port(relay, detour->itinerary.hosts[1]);
	struct list_head *at, *next;
	struct tbv_parcels *queue;

	if (!port)
		return;
	queue = &port->queues[TBV_PARCELS_OWN];
	for (at = queue->list.next; at != &queue->list; at = next) {
		next = at->next;
		if (container_of(at, struct tbv_parcel, queue)->sender ==
		    detour)
			relay->ops->free(relay, dequeue(queue, at));
	}
}

/* Our own parcels and those of others take turns. */
static struct tbv_parcel *next_parcel(struct tbv_relay *relay,
				      struct tbv_relay_port *port)
{
	struct tbv_parcel *parcel = NULL;

	tbv_lock_bh(&relay->lock);
	for (u32 i = 0; !parcel && i < TBV_PARCEL_QUEUES; i++) {
		struct tbv_parcels *queue =
			&port->queues[port->turn++ % TBV_PARCEL_QUEUES];

		if (queue->count)
			parcel = dequeue(queue, queue->list.next);
	}
	if (!parcel && !port->map_due) {
		port->started = false;
		tbv_flow_stop(port->channel, &port->flow);
	}
	tbv_unlock_bh(&relay->lock);
	return parcel;
}

static int fill_map(struct tbv_relay *relay, struct tbv_relay_port *port,
		    struct tbv_packet *packet)
{
	*packet = (struct tbv_packet){ .op = TBV_PACKET_MAP };
	tbv_lock_bh(&relay->lock);
	tbv_map_build((void *)packet->payload, &relay->map);
	WRITE_ONCE(port->map_due, false);
	tbv_unlock_bh(&relay->lock);
	return sizeof(struct tbv_map_wire);
}

static int fill(struct tbv_flow *flow, struct tbv_channel *channel,
		struct tbv_packet *packet, u32 room)
{
	struct tbv_relay_port *port = channel->relay_port;
	struct tbv_relay *relay = port->relay;
	u32 size = 0;

	tbv_assert_held(&channel->link.tx.lock);
	if (unlikely(READ_ONCE(port->map_due)))
		return fill_map(relay, port, packet);

	*packet = (struct tbv_packet){ .op = TBV_PACKET_PARCELS };
	while (size < room) {
		u32 total, piece;

		if (!port->leaving)
			port->leaving = next_parcel(relay, port);
		if (!port->leaving)
			return size ? (int)size : TBV_NOTHING;
		total = parcel_size(&port->leaving->label);
		piece = min(total - port->sent, room - size);
		memcpy(packet->payload + size,
		       port->leaving->bytes + port->sent, piece);
		size += piece;
		port->sent += piece;
		if (port->sent == total) {
			relay->ops->free(relay, port->leaving);
			port->leaving = NULL;
			port->sent = 0;
		}
	}
	/* Many QPs on this link must not make every detour through it stall. */
	tbv_flow_favour(channel, flow);
	return size;
}

static struct tbv_detour *find_detour(struct tbv_relay *relay,
				      const struct tbv_label *label)
{
	for (u32 i = 0; i < TBV_MAX_DETOURS; i++) {
		const struct tbv_itinerary *way = &relay->detours[i].itinerary;
		u32 same = 0;

		if (way->count != label->host_count)
			continue;
		while (same < way->count &&
		       way->hosts[way->count - 1 - same] ==
			       le64_to_cpu(label->hosts[same]))
			same++;
		if (same == way->count)
			return &relay->detours[i];
	}
	return NULL;
}

/* Only the newest hello is kept: each has its sender's whole state. */
static bool post_hello(struct tbv_detour *detour,
		       const struct tbv_parcel *parcel)
{
	const struct tbv_label *label = &parcel->label;
	struct tbv_hello_wire hello;

	if (!tbv_hello_accept(&hello, parcel->bytes + label_size(label),
			      le16_to_cpu(label->length)) ||
	    hello.host_id != label->hosts[0])
		return false;
	detour->mail = hello;
	detour->has_mail = true;
	detour->relay->ops->review_soon(detour->relay);
	return true;
}

static bool post_frame(struct tbv_detour *detour, struct tbv_parcel *parcel)
{
	if (detour->buffers_used == TBV_DETOUR_CAPACITY)
		return false;
	detour->buffers_used++;
	parcel->frame = (struct tbv_frame){
		.rail = detour->rail,
		.data = parcel->bytes + label_size(&parcel->label),
		.length = le16_to_cpu(parcel->label.length),
	};
	list_add_tail(&parcel->queue, &detour->arrived);
	if (detour->channel)
		detour->relay->ops->arrived(detour->channel);
	return true;
}

/*
 * Where we first stand on the label, or 0 unless @from stands just before. So a
 * parcel only ever moves on along its label, and a host can forge none but
 * labels that lead through itself.
 */
static u32 position(const struct tbv_relay *relay,
		    const struct tbv_relay_port *from,
		    const struct tbv_label *label)
{
	u64 before = 0;

	for (u32 i = 0; i < label->host_count; i++) {
		u64 host = le64_to_cpu(label->hosts[i]);

		if (host == relay->peers->guid)
			return before && before == from->neighbour.guid ? i : 0;
		before = host;
	}
	return 0;
}

static bool may_relay(const struct tbv_relay *relay,
		      const struct tbv_label *label)
{
	for (u32 i = 0; i < label->host_count; i++)
		if (!tbv_is_admitted(&relay->admitted,
				     le64_to_cpu(label->hosts[i])))
			return false;
	return true;
}

/* Returns whether the parcel was kept. */
static bool dispatch(struct tbv_relay *relay, struct tbv_channel *from,
		     struct tbv_parcel *parcel)
{
	const struct tbv_label *label = &parcel->label;
	u32 here = relay->enabled ? position(relay, from->relay_port, label) :
				    0;
	enum tbv_counter cause = TBV_DROP_RELAY_FULL;
	struct tbv_detour *detour = NULL;
	struct tbv_relay_port *next = NULL;

	if (here + 1 == label->host_count)
		detour = find_detour(relay, label);
	else if (here && may_relay(relay, label))
		next = find_port(relay, le64_to_cpu(label->hosts[here + 1]));

	if (next) {
		if (enqueue(relay, next, TBV_PARCELS_OTHERS, parcel)) {
			tbv_count(&from->link, TBV_FRAMES_RELAYED, 1);
			return true;
		}
	} else if (!detour) {
		cause = TBV_DROP_NO_ROUTE;
	} else if (label->kind == TBV_PARCEL_FRAME) {
		if (post_frame(detour, parcel))
			return true;
	} else {
		if (post_hello(detour, parcel))
			return false;
		cause = TBV_DROP_MALFORMED;
	}
	tbv_link_drop(&from->link, cause);
	return false;
}

/* With no memory for it, a parcel's bytes are skipped. */
static bool open_parcel(struct tbv_relay *relay, struct tbv_relay_port *port,
			const u8 *start)
{
	struct tbv_label label;

	memcpy(&label, start, LABEL_FIXED_SIZE);
	if (le16_to_cpu(label.length) > TBV_FRAME_SIZE ||
	    (label.kind != TBV_PARCEL_FRAME &&
	     label.kind != TBV_PARCEL_HELLO) ||
	    label.host_count < 3 || label.host_count > TBV_MAX_HOSTS ||
	    label.reserved)
		return false;
	port->received = LABEL_FIXED_SIZE;
	port->expected = parcel_size(&label);
	port->arriving = relay->ops->alloc(relay);
	if (port->arriving) {
		port->arriving->sender = NULL;
		memcpy(port->arriving->bytes, &label, LABEL_FIXED_SIZE);
	}
	return true;
}

/* A job keeps the links on its way awake, and a detour's questions do not. */
static bool holds_work(const struct tbv_parcel *parcel)
{
	const struct tbv_label *label = &parcel->label;
	const struct tbv_link_header *header =
		(const void *)(parcel->bytes + label_size(label));
	const struct tbv_packet *packet = (const void *)(header + 1);

	return label->kind == TBV_PARCEL_FRAME &&
	       le16_to_cpu(label->length) >=
		       TBV_FRAME_SIZE - TBV_PAYLOAD_SIZE &&
	       header->stamp.type == TBV_FRAME_DATA &&
	       tbv_packet_is_work(packet->op);
}

static void close_parcel(struct tbv_relay *relay, struct tbv_channel *channel)
{
	struct tbv_parcel *parcel = channel->relay_port->arriving;
	bool kept;

	channel->relay_port->arriving = NULL;
	if (!parcel) {
		tbv_link_drop(&channel->link, TBV_DROP_RELAY_FULL);
		return;
	}
	if (holds_work(parcel))
		tbv_note_work(channel);
	tbv_lock_bh(&relay->lock);
	kept = dispatch(relay, channel, parcel);
	tbv_unlock_bh(&relay->lock);
	if (!kept)
		relay->ops->free(relay, parcel);
}

static bool take_parcels(struct tbv_relay *relay, const struct tbv_arrival *in)
{
	struct tbv_relay_port *port = in->channel->relay_port;

	if (!in->size || in->size % LABEL_FIXED_SIZE)
		return false;
	for (u32 at = 0, piece; at < in->size; at += piece) {
		if (port->received == port->expected) {
			if (!open_parcel(relay, port, in->payload + at))
				return false;
			at += LABEL_FIXED_SIZE;
		}
		piece = min(port->expected - port->received, in->size - at);
		if (port->arriving)
			memcpy(port->arriving->bytes + port->received,
			       in->payload + at, piece);
		port->received += piece;
		if (port->received == port->expected)
			close_parcel(relay, in->channel);
	}
	return true;
}

/* It may come before we have noticed that its sender is a neighbour. */
static bool take_map(struct tbv_relay *relay, const struct tbv_arrival *in)
{
	struct tbv_map *known = &in->channel->relay_port->neighbour.map;
	struct tbv_map map;

	if (!tbv_map_parse(&map, in->payload, in->size))
		return false;
	tbv_lock_bh(&relay->lock);
	if (relay->enabled && !tbv_map_equal(known, &map)) {
		*known = map;
		relay->ops->review_soon(relay);
	}
	tbv_unlock_bh(&relay->lock);
	return true;
}

void tbv_relay_receive(const struct tbv_arrival *in)
{
	struct tbv_relay_port *port = in->channel->relay_port;

	tbv_assert_held(&in->channel->link.rx.lock);
	if (!port)
		tbv_drop(in, TBV_DROP_NO_ROUTE);
	else if (in->op == TBV_PACKET_MAP ? !take_map(port->relay, in) :
					    !take_parcels(port->relay, in))
		tbv_drop(in, TBV_DROP_MALFORMED);
}

static void announce(struct tbv_relay *relay, struct tbv_relay_port *port)
{
	if (!relay->enabled)
		return;
	WRITE_ONCE(port->map_due, true);
	start_flow(port);
}

static void remove_neighbour(struct tbv_relay *relay,
			     struct tbv_relay_port *port)
{
	u32 kept = 0;

	tbv_assert_held(&relay->lock);
	for (u32 i = 0; i < relay->neighbour_count; i++)
		if (relay->neighbours[i] != &port->neighbour)
			relay->neighbours[kept++] = relay->neighbours[i];
	relay->neighbour_count = kept;
	port->neighbour.guid = 0;
	for (u32 i = 0; i < TBV_PARCEL_QUEUES; i++) {
		struct tbv_parcels *queue = &port->queues[i];

		while (queue->count)
			relay->ops->free(relay,
					 dequeue(queue, queue->list.next));
	}
}

/* A peer is a neighbour while a cable to it works. */
static void review_neighbour(struct tbv_relay *relay,
			     const struct tbv_peer *peer)
{
	struct tbv_relay_port *port = peer->channel->relay_port;

	tbv_lock_bh(&relay->lock);
	if (!READ_ONCE(peer->channel->link.tx.cabled_up)) {
		remove_neighbour(relay, port);
	} else if (!port->neighbour.guid &&
		   relay->neighbour_count < ARRAY_SIZE(relay->neighbours)) {
		port->neighbour.guid = peer->guid;
		port->is_new = true;
		relay->neighbours[relay->neighbour_count++] = &port->neighbour;
	}
	tbv_unlock_bh(&relay->lock);
}

/* Renews the map, and tells the neighbours if it has changed. */
void tbv_relay_survey(struct tbv_relay *relay)
{
	struct tbv_admitted admitted;
	struct tbv_peer *peer;
	struct tbv_map map;
	bool changed;
	u8 marks;

	tbv_mutex_lock(&relay->peers->lock);
	tbv_list_admitted(&admitted, relay->peers);
	marks = tbv_trust_marks(relay->peers);
	tbv_for_each_peer(relay->peers, peer)
		review_neighbour(relay, peer);
	tbv_mutex_unlock(&relay->peers->lock);

	tbv_lock_bh(&relay->lock);
	relay->admitted = admitted;
	tbv_map_survey(&map, relay->peers->guid, marks, relay->neighbours,
		       relay->neighbour_count);
	changed = !tbv_map_equal(&map, &relay->map);
	relay->map = map;
	for (u32 i = 0; i < relay->neighbour_count; i++) {
		struct tbv_relay_port *port = port_of(relay->neighbours[i]);

		if (changed || port->is_new)
			announce(relay, port);
		port->is_new = false;
	}
	tbv_unlock_bh(&relay->lock);
}

void tbv_relay_get_map(struct tbv_relay *relay, struct tbv_map *map)
{
	tbv_lock_bh(&relay->lock);
	*map = relay->map;
	tbv_unlock_bh(&relay->lock);
}

void tbv_relay_add_port(struct tbv_relay *relay, struct tbv_relay_port *port,
			struct tbv_channel *channel)
{
	port->relay = relay;
	port->channel = channel;
	channel->relay_port = port;
	INIT_LIST_HEAD(&port->flow.turn);
	port->flow.fill = fill;
	for (u32 i = 0; i < TBV_PARCEL_QUEUES; i++)
		INIT_LIST_HEAD(&port->queues[i].list);
}

/* The caller holds both locks of the link. */
void tbv_relay_port_reset(struct tbv_channel *channel)
{
	struct tbv_relay_port *port = channel->relay_port;
	struct tbv_relay *relay;

	if (!port)
		return;
	relay = port->relay;
	tbv_lock_bh(&relay->lock);
	remove_neighbour(relay, port);
	memset(&port->neighbour.map, 0, sizeof(port->neighbour.map));
	WRITE_ONCE(port->map_due, false);
	relay->ops->review_soon(relay);
	tbv_unlock_bh(&relay->lock);

	if (port->leaving)
		relay->ops->free(relay, port->leaving);
	if (port->arriving)
		relay->ops->free(relay, port->arriving);
	port->leaving = NULL;
	port->arriving = NULL;
	port->sent = 0;
	port->received = port->expected;
}
