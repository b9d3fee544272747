// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The management Ethernet: a switch for QEMU's length-prefixed frames. */
#include "router.h"

#include <endian.h>
#include <string.h>

#define MAC_SIZE 6
#define MAX_BACKLOG (4 << 20)

/* lab/boot gives host n this address with n as its last byte. */
static const uint8_t mac_prefix[MAC_SIZE - 1] = { 0x52, 0x54, 0, 0, 0 };

static size_t ethernet_message(struct conn *conn, uint8_t *data,
			       size_t available)
{
	const uint8_t *destination = data + sizeof(uint32_t);
	uint32_t length;
	bool known;
	size_t size;

	if (available < sizeof(length))
		return 0;
	memcpy(&length, data, sizeof(length));
	size = sizeof(length) + be32toh(length);
	if (available < size)
		return 0;
	if (size < sizeof(length) + MAC_SIZE)
		return size;

	known = !memcmp(destination, mac_prefix, sizeof(mac_prefix));
	for (unsigned int i = 0; i < lab.host_count; i++) {
		struct conn *port = lab.hosts[i].ethernet;

		if (port && port != conn && port->output_size < MAX_BACKLOG &&
		    (!known ||
		     destination[MAC_SIZE - 1] == lab.hosts[i].number))
			conn_send(port, data, size);
	}
	return size;
}

static void ethernet_opened(struct conn *conn)
{
	struct host *host = conn->owner;

	host->ethernet = conn;
}

static void ethernet_closed(struct conn *conn)
{
	struct host *host = conn->owner;

	if (host->ethernet == conn)
		host->ethernet = NULL;
}

const struct conn_ops ethernet_ops = {
	.opened = ethernet_opened,
	.message = ethernet_message,
	.closed = ethernet_closed,
};
