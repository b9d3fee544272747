// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * The connection manager in an Intel controller's firmware, as Linux's icm.c meets
 * it. It finds peers and sets up paths itself. A cable gets one tunnel: a second
 * is accepted and never made, and a disconnect ends the first whoever asks.
 */
#include "router.h"

enum {
	DRIVER_READY = 0x03,
	APPROVE_PEER = 0x10,
	DISCONNECT_PEER = 0x11,
	PEER_CONNECTED = 0x06,
	PEER_DISCONNECTED = 0x07,
};

#define FAILED BIT(8)
#define ONE_PACKET BIT(24)
#define READY_DWORDS 4
#define APPROVE_DWORDS 9
#define DISCONNECT_DWORDS 8
#define MAILBOX_DRIVER_LEAVES 0x07

static void end_tunnel(const struct end *end)
{
	struct controller *controller = end->controller;
	unsigned int host = config_host_adapter(controller);

	for (unsigned int id = FIRST_DATA_HOP; id < HOPS; id++)
		if (config_next_hop(controller, end->lane, id).enabled)
			config_set_hop(controller, end->lane, id,
				       (struct hop){});
	for (unsigned int ring = 1; ring < controller->ring_count; ring++)
		if (config_next_hop(controller, host, ring).adapter ==
		    end->lane)
			config_set_hop(controller, host, ring, (struct hop){});
}

static bool has_tunnel(const struct end *end)
{
	for (unsigned int id = FIRST_DATA_HOP; id < HOPS; id++)
		if (config_next_hop(end->controller, end->lane, id).enabled)
			return true;
	return false;
}

/* Each word has a HopID on the cable, and above it a ring. */
static bool make_tunnel(const struct end *end, uint32_t out, uint32_t in)
{
	struct controller *controller = end->controller;
	unsigned int host = config_host_adapter(controller);

	if (FIELD(in, 15, 0) >= HOPS || out >> 16 >= controller->ring_count)
		return false;
	if (has_tunnel(end))
		return true;
	config_set_hop(controller, host, out >> 16,
		       (struct hop){ true, end->lane, FIELD(out, 15, 0) });
	config_set_hop(controller, end->lane, FIELD(in, 15, 0),
		       (struct hop){ true, host, in >> 16 });
	return true;
}

void firmware_link_changed(const struct end *end)
{
	const struct end *far = end->far;
	uint32_t event[14] = { PEER_CONNECTED | ONE_PACKET };

	if (end->cable->up) {
		config_uuid(far->controller, event + 2);
		config_uuid(end->controller, event + 6);
		event[11] = end->lane;
		event[13] = far->lane;
	} else {
		end_tunnel(end);
		event[0] = PEER_DISCONNECTED | ONE_PACKET;
		event[2] = end->lane;
		config_uuid(far->controller, event + 3);
	}
	if (end->controller->awake)
		control_to_driver(end->controller, PACKET_FIRMWARE_EVENT, event,
				  end->cable->up ? 14 : 7);
}

static bool carry_out(struct controller *controller, const uint32_t *request,
		      unsigned int count)
{
	unsigned int code = FIELD(request[0], 7, 0);
	const struct end *end = NULL;

	if (code == APPROVE_PEER && count == APPROVE_DWORDS) {
		end = controller_end(controller, request[2]);
		return end && end->cable->up &&
		       make_tunnel(end, request[7], request[8]);
	}
	if (code == DISCONNECT_PEER && count == DISCONNECT_DWORDS)
		end = controller_end(controller, request[3]);
	if (end)
		end_tunnel(end);
	return end;
}

/* A reply repeats its request. */
void firmware_request(struct controller *controller, uint32_t *request,
		      unsigned int count)
{
	uint32_t ready[READY_DWORDS] = { DRIVER_READY | ONE_PACKET };

	if (FIELD(request[0], 7, 0) == DRIVER_READY) {
		control_to_driver(controller, PACKET_FIRMWARE_REPLY, ready,
				  READY_DWORDS);
		controller_set_awake(controller, true);
		return;
	}
	request[0] |= ONE_PACKET |
		      (carry_out(controller, request, count) ? 0 : FAILED);
	control_to_driver(controller, PACKET_FIRMWARE_REPLY, request, count);
}

void firmware_mailbox(struct controller *controller, uint32_t command)
{
	if (FIELD(command, 7, 0) == MAILBOX_DRIVER_LEAVES)
		controller_set_awake(controller, false);
}
