// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Maps, parcels and the login of detours, against a neighbour who lies. */

#include "input.h"
#include "relay_victim.h"

enum action {
	SEND_LINE,
	SEND_MAP,
	SEND_BYTES,
	SEND_PARCELS,
	SEND_HELLO,
	SEND_ANSWER,
	SEND_FRAMES,
	LET_TIME_PASS,
	REPLUG,
	DROP_LINK,
	ACTION_COUNT,
};

static struct tbv_relay *const relay = &relay_victim.host.engine;

static u64 take_guid(struct input *input)
{
	u8 choice = take(input, 1) % 16;

	return choice < 12 ? choice : relay_victim.guid;
}

static void take_hosts(struct input *input, struct tbv_itinerary *way)
{
	for (u32 more = take(input, 1) % (TBV_MAX_HOSTS + 1 - way->count);
	     more--;)
		way->hosts[way->count++] = take_guid(input);
}

static void send_false_line(struct input *input)
{
	struct tbv_itinerary line = { 2, { relay_victim.guid, GUID_TEST } };

	take_hosts(input, &line);
	if (line.count < TBV_MAX_HOSTS)
		line.hosts[line.count++] = GUID_FAR;
	send_line(&line);
}

static void send_map(struct input *input)
{
	const struct tbv_packet packet = { .op = TBV_PACKET_MAP };
	struct tbv_itinerary hosts = { 1, { GUID_TEST } };
	struct tbv_map_wire map = {};

	take_hosts(input, &hosts);
	for (u32 i = 0; i < hosts.count; i++) {
		map.hosts[i] = cpu_to_le64(hosts.hosts[i]);
		map.neighbours[i] = take(input, 1);
		map.marks[i] = take(input, 1);
	}
	send_packet(&packet, &map,
		    min(take_near(input, sizeof(map)), sizeof(map)));
}

static void send_bytes(struct input *input)
{
	u8 bytes[2 * TBV_FRAME_SIZE] = {};
	u32 size = take(input, 2) % sizeof(bytes);

	take_bytes(input, bytes, take(input, 1));
	send_parcel_bytes(bytes, size);
}

static void send_parcels(struct input *input)
{
	static const u8 body[TBV_FRAME_SIZE];
	u32 length = take(input, 2) % (TBV_FRAME_SIZE + 1);
	struct tbv_itinerary way = {};
	u8 kind = take(input, 1) % 4;

	take_hosts(input, &way);
	for (u32 count = take(input, 1) % 32 + 1; count--;)
		send_parcel(&way, kind, body, length);
}

static void send_false_hello(struct input *input,
			     const struct tbv_detour *detour)
{
	struct tbv_hello hello = honest_hello(detour, take(input, 1) % 4 + 1);

	hello.flags = take(input, 1);
	hello.host_id = take_near(input, hello.host_id);
	hello.echo = take_near(input, hello.echo);
	hello.serial = take_near(input, detour->login.theirs.serial);
	hello.serial_seen = take_near(input, hello.serial_seen);
	hello.proof = take_near(input, hello.proof);
	send_hello(detour, &hello);
}

/* Any bytes at all, laid over data frames that would be accepted. */
static void send_frames(struct input *input, const struct tbv_detour *detour)
{
	struct {
		struct tbv_link_header header;
		struct tbv_packet packet;
	} start = {
		honest_header_on(&relay_victim.far_channel.link, detour->rail,
				 TBV_FRAME_DATA),
		honest_packet(QP_RC, take(input, 1) % (TBV_PACKET_PROBE + 1),
			      0),
	};
	u32 length = take(input, 1), from = take(input, 1);
	u8 frame[512] __attribute__((aligned(8))) = {};
	struct tbv_link_header *header = (void *)frame;

	memcpy(frame, &start, sizeof(start));
	take_bytes(input, frame + from, take(input, 1));
	/* The victim's interface takes packets from the test's own link only. */
	if (frame[sizeof(*header)] == TBV_PACKET_ETHERNET)
		return;
	for (u32 count = 3 * take(input, 1) + 1; count--;) {
		seal(frame, length);
		send_back(detour, TBV_PARCEL_FRAME, frame, length);
		header->seq = cpu_to_le32(le32_to_cpu(header->seq) + 1);
	}
}

static void act_on_detour(struct input *input, enum action action)
{
	const struct tbv_detour *detour = &relay->detours[take(input, 1) % 4];

	if (!detour->itinerary.count)
		return;
	if (action == SEND_HELLO)
		send_false_hello(input, detour);
	else if (action == SEND_ANSWER)
		answer_on(detour);
	else
		send_frames(input, detour);
}

static void replug(void)
{
	for (struct victim_rail *rail = victim.rails;
	     rail < victim.rails + VICTIM_RAILS; rail++)
		(rail->attached ? victim_detach : victim_attach)(rail);
}

static void act(struct input *input)
{
	enum action action = take(input, 1) % ACTION_COUNT;

	switch (action) {
	case SEND_LINE:
		send_false_line(input);
		break;
	case SEND_MAP:
		send_map(input);
		break;
	case SEND_BYTES:
		send_bytes(input);
		break;
	case SEND_PARCELS:
		send_parcels(input);
		break;
	case LET_TIME_PASS:
		for (u32 count = take(input, 1) % 16; count--;)
			relay_victim_run(TBV_SEC / 4);
		break;
	case REPLUG:
		replug();
		break;
	case DROP_LINK:
		relay_host_drop(&relay_victim.host, relay_victim.far);
		break;
	default:
		act_on_detour(input, action);
	}
}

static void check_way(const struct tbv_itinerary *way)
{
	check(way->count >= 3 && way->count <= TBV_MAX_HOSTS &&
		      way->hosts[0] == relay_victim.guid &&
		      way->hosts[1] == GUID_TEST &&
		      tbv_destination(way) != GUID_SILENT,
	      "a detour starts or ends wrongly");
	for (u32 i = 0; i < way->count; i++)
		for (u32 j = 0; j < i; j++)
			check(way->hosts[i] != way->hosts[j], "a detour loops");
}

static void check_relay(void)
{
	/* Two queues for each neighbour, and two parcels in pieces on each link. */
	u32 most = 2 * 2 * VICTIM_RELAY_QUEUE + 3 * 2;

	for (u32 i = 0; i < TBV_MAX_DETOURS; i++) {
		if (!relay->detours[i].itinerary.count)
			continue;
		check_way(&relay->detours[i].itinerary);
		check(relay->detours[i].buffers_used <= TBV_DETOUR_CAPACITY,
		      "a detour has too many buffers");
		most += relay->detours[i].buffers_used;
	}
	check(relay_victim.host.parcels <= most, "parcels pile up");
	check(relay->wanted_count < TBV_MAX_ITINERARIES, "a way may be missed");
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	struct input input = { data, size };
	u8 choice = take(&input, 1);

	victim_start();
	relay_victim_start(choice % 2 ? GUID_LOWER_VICTIM : GUID_HIGHER_VICTIM,
			   choice != 0xff);
	relay_victim.host.shortage_odds = choice & 2 ? 8 : 0;
	if (choice & 4) {
		administer(&relay_victim.host, tbv_trust_close_on_links);
		relay_host_load_key(&relay_victim.host);
	}
	while (input.size) {
		act(&input);
		relay_victim_run(TBV_USEC);
		check_relay();
	}
	relay_victim_stop();
	victim_stop();
	return 0;
}
