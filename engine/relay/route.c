// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * The two ends of a detour: which to have, their login, and their rail. A login
 * is a cable's without the rails, so the same proof guards a live link.
 */

#include "engine/relay/relay.h"

#define REPEAT_MIN_NS (125 * TBV_MSEC)
/* Also how often a working detour tells of changed names. */
#define REPEAT_MAX_NS (2 * TBV_SEC)

static_assert(TBV_DETOUR_CAPACITY >= TBV_MIN_CAPACITY);

#define for_each_detour(relay, detour)    \
	for ((detour) = (relay)->detours; \
	     (detour) < (relay)->detours + TBV_MAX_DETOURS; (detour)++)

static void transmit(struct tbv_rail *rail, u32 buffer, u32 length)
{
	struct tbv_detour *detour = rail->detour;

	tbv_relay_send(detour, TBV_PARCEL_FRAME,
		       tbv_rail_buffer(&detour->channel->link, rail, buffer),
		       length);
}

static u32 reap(struct tbv_rail *rail)
{
	struct tbv_detour *detour = rail->detour;
	struct tbv_relay *relay = detour->relay;
	u32 gone;

	tbv_lock_bh(&relay->lock);
	gone = detour->gone;
	detour->gone = 0;
	tbv_unlock_bh(&relay->lock);
	return gone;
}

static void recycle(struct tbv_frame *frame)
{
	struct tbv_detour *detour = frame->rail->detour;
	struct tbv_relay *relay = detour->relay;

	tbv_lock_bh(&relay->lock);
	detour->buffers_used--;
	tbv_unlock_bh(&relay->lock);
	relay->ops->free(relay, container_of(frame, struct tbv_parcel, frame));
}

static void changed(struct tbv_rail *rail)
{
	rail->detour->relay->ops->changed(rail);
}

static void recall(struct tbv_rail *rail)
{
	struct tbv_relay *relay = rail->detour->relay;

	tbv_lock_bh(&relay->lock);
	tbv_relay_recall(rail->detour);
	tbv_unlock_bh(&relay->lock);
}

static const struct tbv_rail_ops rail_ops = {
	.transmit = transmit,
	.reap = reap,
	.recycle = recycle,
	.changed = changed,
	.recall = recall,
};

static struct tbv_parcel *take_arrived(struct tbv_detour *detour)
{
	struct tbv_parcel *parcel;

	tbv_assert_held(&detour->relay->lock);
	parcel = list_first_entry_or_null(&detour->arrived, struct tbv_parcel,
					  queue);
	if (parcel)
		list_del_init(&parcel->queue);
	return parcel;
}

/* For the receiver of the link that has this detour's rail. */
struct tbv_frame *tbv_detour_next(struct tbv_detour *detour)
{
	struct tbv_relay *relay = detour->relay;
	struct tbv_parcel *parcel;

	/* Whoever adds one runs the receiver afterwards. */
	if (list_empty(&detour->arrived))
		return NULL;
	tbv_lock_bh(&relay->lock);
	parcel = take_arrived(detour);
	tbv_unlock_bh(&relay->lock);
	return parcel ? &parcel->frame : NULL;
}

static bool is_up(const struct tbv_detour *detour)
{
	return detour->channel && READ_ONCE(detour->rail->tx.up);
}

/*
 * Proofs are made over nonces that are tied to the way. So a host cannot join
 * itself to a link by passing the hellos of one way on along another.
 */
static u64 tie(const struct tbv_detour *detour, u64 nonce)
{
	const struct tbv_itinerary *way = &detour->itinerary;
	bool forwards = way->hosts[0] < tbv_destination(way);
	__le64 hosts[TBV_MAX_HOSTS] = {};

	for (u32 i = 0; i < way->count; i++)
		hosts[forwards ? i : way->count - 1 - i] =
			cpu_to_le64(way->hosts[i]);
	return detour->relay->ops->hash(nonce, hosts, sizeof(hosts));
}

static void say(struct tbv_detour *detour, u64 echo, u8 flags)
{
	struct tbv_relay *relay = detour->relay;
	struct tbv_hello hello = {
		.flags = flags,
		.host_id = relay->guid,
		.nonce = tie(detour, detour->nonce),
		.echo = echo ? tie(detour, echo) : 0,
	};
	struct tbv_hello_wire wire;

	relay->ops->introduce(relay, tbv_destination(&detour->itinerary),
			      &hello);
	hello.nonce = detour->nonce;
	hello.echo = echo;
	tbv_hello_build(&wire, &hello);
	tbv_relay_send(detour, TBV_PARCEL_HELLO, &wire, sizeof(wire));
}

/* A pair of nonces gives a tag, so one of them is new after each leave. */
static void renew_nonce(struct tbv_detour *detour, u64 now)
{
	detour->nonce = detour->relay->ops->random() | 1;
	detour->repeat_interval = REPEAT_MIN_NS;
	detour->repeat_at = now;
}

static void set_channel(struct tbv_detour *detour, struct tbv_channel *channel)
{
	struct tbv_relay *relay = detour->relay;

	tbv_lock_bh(&relay->lock);
	tbv_relay_recall(detour);
	detour->gone = 0;
	detour->channel = channel;
	tbv_unlock_bh(&relay->lock);
}

static void leave(struct tbv_detour *detour, bool for_good)
{
	if (!detour->channel)
		return;
	detour->relay->ops->leave(detour, for_good);
	set_channel(detour, NULL);
}

static bool join(struct tbv_detour *detour)
{
	const struct tbv_relay_ops *ops = detour->relay->ops;
	struct tbv_hello tied = detour->theirs;
	struct tbv_channel *channel;

	tied.nonce = tie(detour, tied.nonce);
	tied.echo = tie(detour, tied.echo);
	channel = ops->join(detour, &tied);
	if (!channel)
		return false;
	set_channel(detour, channel);
	memset(detour->rail, 0, sizeof(*detour->rail));
	tbv_rail_init(detour->rail, &rail_ops, detour->status_page,
		      TBV_DETOUR_CAPACITY);
	detour->rail->detour = detour;
	if (!ops->attach(detour, tied.nonce + tied.echo))
		leave(detour, false);
	return detour->channel;
}

/* A way keeps its parcels in order, so no hello is older than the one before. */
static bool take_fresh(struct tbv_detour *detour, const struct tbv_hello *hello,
		       u64 now)
{
	bool restarted = hello->nonce != detour->theirs.nonce;

	detour->theirs = *hello;
	if (hello->flags & TBV_HELLO_LEAVING) {
		leave(detour, hello->flags & TBV_HELLO_FOR_GOOD);
		renew_nonce(detour, now + REPEAT_MIN_NS);
		return false;
	}
	if (restarted)
		leave(detour, false);
	return !detour->channel && join(detour);
}

static void read_mail(struct tbv_detour *detour, u64 now)
{
	struct tbv_relay *relay = detour->relay;
	bool has_mail, fresh, joined;
	struct tbv_hello hello;

	tbv_lock_bh(&relay->lock);
	has_mail = detour->has_mail;
	detour->has_mail = false;
	hello = detour->mail;
	tbv_unlock_bh(&relay->lock);
	if (!has_mail)
		return;

	fresh = hello.echo == detour->nonce;
	joined = fresh && take_fresh(detour, &hello, now);
	if (joined || hello.flags & TBV_HELLO_WANTS_REPLY)
		say(detour, hello.nonce, fresh ? 0 : TBV_HELLO_WANTS_REPLY);
}

static void converse(struct tbv_detour *detour, u64 now)
{
	if (detour->channel &&
	    !detour->relay->ops->update(detour, &detour->theirs)) {
		leave(detour, false);
		renew_nonce(detour, now);
	}
	read_mail(detour, now);
	if (now < detour->repeat_at)
		return;

	if (is_up(detour)) {
		say(detour, detour->theirs.nonce, 0);
		/* Rounded, so that all detours share one wake-up. */
		detour->repeat_at = (now / REPEAT_MAX_NS + 1) * REPEAT_MAX_NS;
		return;
	}
	say(detour, detour->theirs.nonce, TBV_HELLO_WANTS_REPLY);
	detour->repeat_at = now + detour->repeat_interval;
	detour->repeat_interval =
		min(detour->repeat_interval * 3 / 2, REPEAT_MAX_NS);
}

static bool is_same(const struct tbv_itinerary *a,
		    const struct tbv_itinerary *b)
{
	return a->count == b->count &&
	       !memcmp(a->hosts, b->hosts, a->count * sizeof(a->hosts[0]));
}

static void open_detour(struct tbv_relay *relay,
			const struct tbv_itinerary *itinerary, u64 now)
{
	struct tbv_detour *detour, *unused = NULL;

	for_each_detour(relay, detour) {
		if (is_same(&detour->itinerary, itinerary))
			return;
		if (!unused && !detour->itinerary.count)
			unused = detour;
	}
	if (!unused)
		return;
	memset(&unused->theirs, 0, sizeof(unused->theirs));
	renew_nonce(unused, now);
	tbv_lock_bh(&relay->lock);
	unused->itinerary = *itinerary;
	tbv_unlock_bh(&relay->lock);
}

static void close_detour(struct tbv_detour *detour, u8 flags)
{
	struct tbv_relay *relay = detour->relay;
	struct tbv_parcel *parcel;

	if (detour->channel) {
		leave(detour, flags & TBV_HELLO_FOR_GOOD);
		say(detour, detour->theirs.nonce, TBV_HELLO_LEAVING | flags);
	}
	tbv_lock_bh(&relay->lock);
	detour->itinerary.count = 0;
	detour->has_mail = false;
	detour->buffers_used = 0;
	while ((parcel = take_arrived(detour)))
		relay->ops->free(relay, parcel);
	tbv_unlock_bh(&relay->lock);
}

/*
 * A detour that works stays until something shorter works, whatever the map
 * says. Otherwise a lie about the map could interrupt a link, and replace it.
 */
static bool is_needed(struct tbv_detour *detour)
{
	const struct tbv_itinerary *way = &detour->itinerary;
	struct tbv_relay *relay = detour->relay;
	struct tbv_detour *other;

	for (u32 i = 0; i < relay->wanted_count; i++)
		if (is_same(&relay->wanted[i], way))
			return true;
	if (!is_up(detour) || !tbv_relay_is_neighbour(relay, way->hosts[1]) ||
	    tbv_relay_is_neighbour(relay, tbv_destination(way)))
		return false;
	for_each_detour(relay, other)
		if (other->channel == detour->channel && is_up(other) &&
		    other->itinerary.count < way->count)
			return false;
	return true;
}

/* Brings the detours in line with the map. Returns when to review again. */
u64 tbv_relay_review(struct tbv_relay *relay, u64 now)
{
	u64 deadline = TBV_NEVER;
	struct tbv_detour *detour;

	tbv_relay_survey(relay);
	if (!relay->enabled)
		return deadline;
	relay->wanted_count = tbv_map_itineraries(&relay->map, relay->wanted);
	for_each_detour(relay, detour) {
		if (!detour->itinerary.count || is_needed(detour))
			continue;
		/* Its last mail may say that the peer has gone for good. */
		read_mail(detour, now);
		close_detour(detour, 0);
	}
	for (u32 i = 0; i < relay->wanted_count; i++)
		if (relay->wanted[i].count > 2)
			open_detour(relay, &relay->wanted[i], now);
	for_each_detour(relay, detour) {
		if (!detour->itinerary.count)
			continue;
		converse(detour, now);
		deadline = min(deadline, detour->repeat_at);
	}
	return deadline;
}

/*
 * Says goodbye on each detour, and relays no more. Call it as the reviewer.
 * Returns whether there was anyone to tell.
 */
bool tbv_relay_stop(struct tbv_relay *relay)
{
	struct tbv_detour *detour;
	bool told = false;

	tbv_lock_bh(&relay->lock);
	relay->enabled = false;
	tbv_unlock_bh(&relay->lock);
	for_each_detour(relay, detour) {
		told |= !!detour->channel;
		close_detour(detour, TBV_HELLO_FOR_GOOD);
	}
	return told;
}

void tbv_relay_init(struct tbv_relay *relay, const struct tbv_relay_ops *ops,
		    u64 guid, bool enabled)
{
	struct tbv_detour *detour;

	relay->ops = ops;
	relay->guid = guid;
	relay->enabled = enabled;
	relay->queue_limit = TBV_RELAY_QUEUE;
	tbv_lock_init(&relay->lock);
	tbv_map_survey(&relay->map, guid, NULL, 0);
	for_each_detour(relay, detour) {
		detour->relay = relay;
		INIT_LIST_HEAD(&detour->arrived);
	}
}
