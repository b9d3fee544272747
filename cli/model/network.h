/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The live IP network: addresses, routes, ARP and TCP. */
#ifndef TBV_MODEL_NETWORK_H
#define TBV_MODEL_NETWORK_H

#include "util/text.h"

#include <netinet/in.h>

struct address {
	const char *interface;
	const char *text;
	int family;
	int prefix;
	bool link_local;
	/* In network order; IPv4 takes the first four. */
	uint8_t bytes[16];
};

struct addresses {
	struct address *item;
	size_t count;
};

struct addresses list_addresses(void);
/* Its first IPv4 address, or NULL. */
const char *interface_address(const char *interface);
/* The entry of this host that is @text, or NULL. */
const struct address *own_address(const char *text);
/* Reads ADDRESS or ADDRESS/PREFIX; the prefix is -1 where it is left out. */
bool parse_address(const char *text, struct address *address);
bool subnets_overlap(const struct address *a, const struct address *b);
/* An interface other than @except with a route that overlaps @subnet. */
const char *interface_routing(const struct address *subnet, const char *except);
/* The interface of the default route, or NULL. */
const char *default_interface(void);

/* From the neighbour table, or NULL. */
const char *neighbour_address(const char *interface, const char *mac);
/* Asks by ARP: 1 if another host has @address, 0 if none, -1 if it cannot ask. */
int address_is_taken(const char *interface, const struct address *address);

bool host_resolves(const char *host);
/* Each gives a socket, or -1 and errno. NULL listens on every address. */
int tcp_listen(const char *address, int port);
int tcp_connect(const char *host, int port, double seconds);
int tcp_accept(int listener, double seconds);
int socket_port(int fd);

/* Whether a connection has @address as its local end. */
bool address_has_connection(const struct address *address);
bool port_is_listening(int port);

#endif
