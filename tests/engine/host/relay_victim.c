// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The victim's relay, and what honest hosts would send to it. */

#include "relay_victim.h"

struct relay_victim relay_victim;

static void arrived(struct tbv_channel *channel)
{
	check(channel->engine == &victim.host.engine,
	      "a strange channel is run");
}

static void review_soon(struct relay_host *relay)
{
	check(relay == &relay_victim.host, "a strange relay is reviewed");
}

/* The victim has its rails already. */
static void assume_link(u64 guid, struct tbv_channel *channel)
{
	struct relay_host *relay = &relay_victim.host;
	struct relay_peer *peer = relay_host_add_peer(relay, guid, channel);
	const struct tbv_hello hello = { .host_id = guid,
					 .key = key_of(guid),
					 .key_lasts = true };
	const struct tbv_secret token = { { 1, 1 } };

	tbv_mutex_lock(&relay->table.lock);
	tbv_peer_found(&relay->table, &peer->core, &hello, &token, victim.now);
	tbv_mutex_unlock(&relay->table.lock);
}

void relay_victim_start(u64 guid, bool enabled)
{
	static u8 frames[TBV_TX_WINDOW * TBV_FRAME_SIZE] ____cacheline_aligned;
	static void *buffers[TBV_TX_WINDOW];
	struct relay_host *relay = &relay_victim.host;

	memset(&relay_victim, 0, sizeof(relay_victim));
	relay_victim.guid = guid;
	relay->arrived = arrived;
	relay->review_soon = review_soon;
	relay_host_seed(1);
	relay_host_init(relay, &victim.host, guid, enabled);
	relay->engine.queue_limit = VICTIM_RELAY_QUEUE;
	host_add_channel(&victim.host, &relay_victim.far_channel, buffers,
			 frames, TBV_DEFAULT_DEPTH);

	assume_link(GUID_TEST, &victim.channel);
	assume_link(GUID_SILENT, &victim.other_channel);
	relay_victim.far =
		relay_host_add_peer(relay, GUID_FAR, &relay_victim.far_channel);
	victim.other_channel.link.tx.rails_up = 1;
	victim.other_channel.link.tx.cabled_up = 1;
	relay_victim_run(0);
}

void relay_victim_stop(void)
{
	/* Losing the silent host would rightly fail it. */
	host_modify(&victim.qps[QP_OF_OTHER_PEER], TBV_QP_RESET);
	relay_host_stop(&relay_victim.host);
}

void relay_victim_run(u64 after_ns)
{
	struct tbv_channel *far = &relay_victim.far_channel;

	victim.now += after_ns;
	relay_host_review(&relay_victim.host, victim.now);
	receive_detours(far, TBV_DETOUR_CAPACITY, victim.now);
	tbv_lock(&far->link.tx.lock);
	tbv_channel_pump(far, victim.now, 64);
	tbv_unlock(&far->link.tx.lock);
	for (u32 i = 0; i < VICTIM_RAILS; i++)
		send_status(&victim.rails[i]);
	victim_pump(0);
}

void send_line(const struct tbv_itinerary *line)
{
	const struct tbv_packet packet = { .op = TBV_PACKET_MAP };
	struct tbv_map_wire map = {};

	for (u32 i = 0; i < line->count; i++) {
		map.hosts[i] = cpu_to_le64(line->hosts[i]);
		map.neighbours[i] = (5U << i >> 1) & ((1U << line->count) - 1);
	}
	send_packet(&packet, &map, sizeof(map));
}

void send_parcel_bytes(const void *bytes, u32 size)
{
	const struct tbv_packet packet = { .op = TBV_PACKET_PARCELS };

	for (u32 at = 0; at < size; at += TBV_PAYLOAD_SIZE)
		send_packet(&packet, (const u8 *)bytes + at,
			    min(size - at, TBV_PAYLOAD_SIZE));
}

void send_parcel(const struct tbv_itinerary *way, enum tbv_parcel_kind kind,
		 const void *body, u32 length)
{
	u32 start = offsetof(struct tbv_label, hosts) + 8 * way->count;
	struct tbv_parcel parcel = {};

	parcel.label.length = cpu_to_le16(length);
	parcel.label.kind = kind;
	parcel.label.host_count = way->count;
	for (u32 i = 0; i < way->count; i++)
		parcel.label.hosts[i] = cpu_to_le64(way->hosts[i]);
	memcpy(parcel.bytes + start, body, length);
	send_parcel_bytes(parcel.bytes, start + (length + 7) / 8 * 8);
}

static struct tbv_itinerary reverse(const struct tbv_itinerary *way)
{
	struct tbv_itinerary back = { .count = way->count };

	for (u32 i = 0; i < way->count; i++)
		back.hosts[i] = way->hosts[way->count - 1 - i];
	return back;
}

void send_back(const struct tbv_detour *detour, enum tbv_parcel_kind kind,
	       const void *body, u32 length)
{
	struct tbv_itinerary back = reverse(&detour->itinerary);

	send_parcel(&back, kind, body, length);
}

struct tbv_secret founding_token(const struct tbv_hello *hello)
{
	if (relay_victim.guid < hello->host_id)
		return (struct tbv_secret){ { hello->echo, hello->nonce } };
	return (struct tbv_secret){ { hello->nonce, hello->echo } };
}

struct tbv_hello honest_hello(const struct tbv_detour *detour, u64 nonce)
{
	const struct tbv_peer *far = &relay_victim.far->core;
	struct tbv_hello hello = {
		.host_id = tbv_destination(&detour->itinerary),
		.nonce = nonce,
		.echo = detour->login.nonce,
		.serial_seen = detour->login.ours.serial,
		.key = key_of(tbv_destination(&detour->itinerary)),
		.key_lasts = true,
	};
	struct tbv_secret token = tbv_peer_in_use(far) ? far->token :
							 founding_token(&hello);

	hello.proof = tbv_proof(&detour->login.leg, &token, &hello);
	return hello;
}

void send_hello(const struct tbv_detour *detour, const struct tbv_hello *hello)
{
	struct tbv_hello_wire wire =
		signed_by(&hello->key, &detour->login.leg, hello);

	send_back(detour, TBV_PARCEL_HELLO, &wire, sizeof(wire));
}

void answer_on(const struct tbv_detour *detour)
{
	const struct tbv_rail *rail = detour->rail;
	struct answer {
		struct tbv_link_header header;
		struct tbv_status status;
	} frame = {
		.header = honest_header_on(&relay_victim.far_channel.link, rail,
					   TBV_FRAME_STATUS),
		.status.rail_count = cpu_to_le32(1),
		.status.rails[0] = honest_report(rail),
	};
	const u32 length = offsetof(struct answer, status.rails[1]);

	seal(&frame, length);
	send_back(detour, TBV_PARCEL_FRAME, &frame, length);
}
