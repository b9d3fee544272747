// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Looks for connections and listeners over netlink. */
#include "model/sockets.h"

#include "util/mnl.h"

#include <errno.h>
#include <linux/inet_diag.h>
#include <linux/sock_diag.h>
#include <netinet/tcp.h>

/* A NULL @address and a negative @port match any. */
struct local_end {
	const struct address *address;
	int port;
};

static bool matches(const struct inet_diag_msg *socket,
		    const struct local_end *end)
{
	struct in6_addr bytes;
	const uint8_t *start = bytes.s6_addr;
	int family = socket->idiag_family;

	if (end->port >= 0 && ntohs(socket->id.idiag_sport) != end->port)
		return false;
	if (!end->address)
		return true;
	memcpy(&bytes, socket->id.idiag_src, sizeof(bytes));
	/* An IPv6 socket has an IPv4 address in its last four bytes. */
	if (family == AF_INET6 && IN6_IS_ADDR_V4MAPPED(&bytes)) {
		family = AF_INET;
		start += sizeof(bytes) - address_size(family);
	}
	return family == end->address->family &&
	       memcmp(start, end->address->bytes, address_size(family)) == 0;
}

static int has_socket_in(int family, int protocol, int state,
			 const struct local_end *end)
{
	struct request request = new_request(SOCK_DIAG_BY_FAMILY, NLM_F_DUMP,
					     sizeof(struct inet_diag_req_v2));
	const struct reply *at;

	*(struct inet_diag_req_v2 *)request.fixed = (struct inet_diag_req_v2){
		.sdiag_family = family,
		.sdiag_protocol = protocol,
		.idiag_states = 1U << state,
	};
	request.reply_fixed_size = sizeof(struct inet_diag_msg);
	at = ask(NETLINK_SOCK_DIAG, &request);
	if (!at && errno)
		return -1;
	for (; at; at = at->next)
		if (matches(at->fixed, end))
			return 1;
	return 0;
}

static int has_socket(int protocol, int state, const struct local_end *end)
{
	return has_socket_in(AF_INET, protocol, state, end) ?:
		       has_socket_in(AF_INET6, protocol, state, end);
}

int address_has_connection(const struct address *address)
{
	struct local_end end = { address, -1 };

	return has_socket(IPPROTO_TCP, TCP_ESTABLISHED, &end) ?:
		       has_socket(IPPROTO_UDP, TCP_ESTABLISHED, &end);
}

int port_is_listening(int port)
{
	return has_socket(IPPROTO_TCP, TCP_LISTEN,
			  &(struct local_end){ NULL, port });
}
