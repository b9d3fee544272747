// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Reads the IP network, probes it by ARP, and opens TCP sockets. */
#include "model/network.h"

#include "util/files.h"
#include "util/process.h"

#include <arpa/inet.h>
#include <errno.h>
#include <ifaddrs.h>
#include <linux/if_packet.h>
#include <net/if.h>
#include <netdb.h>
#include <netinet/ether.h>
#include <netinet/tcp.h>
#include <unistd.h>

#define ARP_PROBES 3
#define ARP_WAIT_SECONDS 0.15

static size_t address_size(int family)
{
	return family == AF_INET ? 4 : 16;
}

static const void *socket_bytes(const struct sockaddr *socket)
{
	if (socket->sa_family == AF_INET)
		return &((const struct sockaddr_in *)socket)->sin_addr;
	return &((const struct sockaddr_in6 *)socket)->sin6_addr;
}

static void set_address(struct address *address, int family, const void *bytes)
{
	const uint8_t *first = bytes;

	*address = (struct address){ .family = family, .prefix = -1 };
	memcpy(address->bytes, bytes, address_size(family));
	address->text = inet_ntop(family, bytes, scratch(INET6_ADDRSTRLEN),
				  INET6_ADDRSTRLEN);
	if (family == AF_INET)
		address->link_local = first[0] == 169 && first[1] == 254;
	else
		address->link_local = first[0] == 0xfe && first[1] >> 6 == 2;
}

static int mask_length(const void *mask, int family)
{
	int length = 0;

	for (size_t i = 0; i < address_size(family); i++)
		length += __builtin_popcount(((const uint8_t *)mask)[i]);
	return length;
}

struct addresses list_addresses(void)
{
	struct addresses addresses = {};
	struct ifaddrs *all, *at;
	size_t room = 0;

	if (getifaddrs(&all))
		return addresses;
	for (at = all; at; at = at->ifa_next)
		room++;
	addresses.item = scratch(room * sizeof(*addresses.item));
	for (at = all; at; at = at->ifa_next) {
		int family = at->ifa_addr ? at->ifa_addr->sa_family : 0;
		struct address *address = &addresses.item[addresses.count];

		if (family != AF_INET && family != AF_INET6)
			continue;
		set_address(address, family, socket_bytes(at->ifa_addr));
		address->prefix =
			mask_length(socket_bytes(at->ifa_netmask), family);
		address->interface = format(
			"%.*s", (int)strcspn(at->ifa_name, ":"), at->ifa_name);
		addresses.count++;
	}
	freeifaddrs(all);
	return addresses;
}

const char *interface_address(const char *interface)
{
	struct addresses all = list_addresses();

	for (size_t i = 0; i < all.count; i++)
		if (all.item[i].family == AF_INET &&
		    same(all.item[i].interface, interface))
			return all.item[i].text;
	return NULL;
}

const struct address *own_address(const char *text)
{
	struct addresses all = list_addresses();

	for (size_t i = 0; i < all.count; i++)
		if (same(all.item[i].text, text))
			return &all.item[i];
	return NULL;
}

bool parse_address(const char *text, struct address *address)
{
	const char *slash = strchrnul(text, '/');
	int family = strchr(text, ':') ? AF_INET6 : AF_INET;
	uint8_t bytes[16];
	char *end;
	long prefix;

	if (inet_pton(family, format("%.*s", (int)(slash - text), text),
		      bytes) != 1)
		return false;
	set_address(address, family, bytes);
	if (!*slash)
		return true;
	prefix = strtol(slash + 1, &end, 10);
	address->prefix = prefix;
	return !*end && prefix > 0 && prefix <= 8 * (long)address_size(family);
}

bool subnets_overlap(const struct address *a, const struct address *b)
{
	unsigned int bits = 8 * address_size(a->family);

	if (a->family != b->family)
		return false;
	if (a->prefix >= 0)
		bits = a->prefix;
	if (b->prefix >= 0 && (unsigned int)b->prefix < bits)
		bits = b->prefix;
	for (unsigned int bit = 0; bit < bits; bit++)
		if ((a->bytes[bit / 8] ^ b->bytes[bit / 8]) & 0x80 >> bit % 8)
			return false;
	return true;
}

/* Gives false for the heading of /proc/net/route. */
static bool parse_route(const char *line, struct address *route)
{
	struct list fields = split(line, " \t");
	uint32_t destination, mask;

	if (fields.count < 8 || same(fields.item[0], "Iface"))
		return false;
	destination = strtoul(fields.item[1], NULL, 16);
	mask = strtoul(fields.item[7], NULL, 16);
	set_address(route, AF_INET, &destination);
	route->prefix = mask_length(&mask, AF_INET);
	route->interface = fields.item[0];
	return true;
}

const char *interface_routing(const struct address *subnet, const char *except)
{
	struct list lines = split(file_text("/proc/net/route"), "\n");
	struct addresses all = list_addresses();
	struct address route;

	for (size_t i = 0; i < all.count; i++)
		if (!same(all.item[i].interface, except) &&
		    subnets_overlap(&all.item[i], subnet))
			return all.item[i].interface;
	/* A wider route, such as a VPN's or the default, yields to the subnet. */
	for (size_t i = 0; i < lines.count; i++)
		if (parse_route(lines.item[i], &route) &&
		    route.prefix >= subnet->prefix &&
		    !same(route.interface, except) &&
		    subnets_overlap(&route, subnet))
			return route.interface;
	return NULL;
}

const char *default_interface(void)
{
	struct list lines = split(file_text("/proc/net/route"), "\n");
	struct address route;

	for (size_t i = 0; i < lines.count; i++)
		if (parse_route(lines.item[i], &route) && !route.prefix)
			return route.interface;
	return NULL;
}

const char *neighbour_address(const char *interface, const char *mac)
{
	struct list lines = split(file_text("/proc/net/arp"), "\n");

	for (size_t i = 0; i < lines.count; i++) {
		struct list fields = split(lines.item[i], " ");

		if (fields.count == 6 && !same(fields.item[2], "0x0") &&
		    same(fields.item[3], mac) &&
		    same(fields.item[5], interface))
			return fields.item[0];
	}
	return NULL;
}

static bool arp_answered(int fd, const struct ether_arp *probe)
{
	double deadline = now() + ARP_WAIT_SECONDS;
	struct ether_arp reply;

	while (now() < deadline && wait_readable(fd, deadline - now()))
		if (recv(fd, &reply, sizeof(reply), 0) == sizeof(reply) &&
		    memcmp(reply.arp_spa, probe->arp_tpa, 4) == 0 &&
		    memcmp(reply.arp_sha, probe->arp_sha, ETH_ALEN) != 0)
			return true;
	return false;
}

/* The probe of RFC 5227, whose sender has no address yet. */
int address_is_taken(const char *interface, const struct address *address)
{
	const char *mac = file_text("/sys/class/net/%s/address", interface);
	struct sockaddr_ll everyone = {
		.sll_family = AF_PACKET,
		.sll_protocol = htons(ETH_P_ARP),
		.sll_ifindex = if_nametoindex(interface),
		.sll_halen = ETH_ALEN,
		.sll_addr = { 0xff, 0xff, 0xff, 0xff, 0xff, 0xff },
	};
	struct ether_arp probe = {
		.ea_hdr = { htons(ARPHRD_ETHER), htons(ETH_P_IP), ETH_ALEN, 4,
			    htons(ARPOP_REQUEST) },
	};
	struct sockaddr *target = (struct sockaddr *)&everyone;
	int fd, taken;

	if (address->family != AF_INET || !mac || !everyone.sll_ifindex ||
	    !ether_aton_r(mac, (struct ether_addr *)probe.arp_sha))
		return -1;
	memcpy(probe.arp_tpa, address->bytes, 4);
	fd = socket(AF_PACKET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	if (fd < 0)
		return -1;
	taken = bind(fd, target, sizeof(everyone));
	for (int i = 0; i < ARP_PROBES && !taken; i++) {
		if (sendto(fd, &probe, sizeof(probe), 0, target,
			   sizeof(everyone)) < 0)
			taken = -1;
		else
			taken = arp_answered(fd, &probe);
	}
	close(fd);
	return taken;
}

static struct addrinfo *look_up(const char *host, int port, int flags)
{
	struct addrinfo hints = { .ai_socktype = SOCK_STREAM,
				  .ai_flags = flags };
	struct addrinfo *found;

	if (!getaddrinfo(host, format("%d", port), &hints, &found))
		return found;
	errno = ENXIO;
	return NULL;
}

bool host_resolves(const char *host)
{
	struct addrinfo *found = look_up(host, 0, 0);

	if (!found)
		return false;
	freeaddrinfo(found);
	return true;
}

static void set_flag(int fd, int level, int option, int value)
{
	setsockopt(fd, level, option, &value, sizeof(value));
}

static int listen_at(int fd, const struct addrinfo *at)
{
	set_flag(fd, SOL_SOCKET, SO_REUSEADDR, 1);
	if (at->ai_family == AF_INET6)
		set_flag(fd, IPPROTO_IPV6, IPV6_V6ONLY, 0);
	return bind(fd, at->ai_addr, at->ai_addrlen) ?: listen(fd, 4);
}

static void limit_waits(int fd, double seconds)
{
	struct timeval limit = { .tv_sec = (time_t)seconds };

	setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &limit, sizeof(limit));
	setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof(limit));
	set_flag(fd, IPPROTO_TCP, TCP_NODELAY, 1);
}

/* Listens if @seconds is 0. Later transfers are bound by the same time. */
static int open_socket(const char *host, int port, double seconds)
{
	struct addrinfo *found =
		look_up(host, port, seconds ? 0 : AI_NUMERICHOST);
	int fd = -1, error = errno;

	for (struct addrinfo *at = found; at && fd < 0; at = at->ai_next) {
		fd = socket(at->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
		error = errno;
		if (fd < 0)
			continue;
		limit_waits(fd, seconds);
		if (seconds ? connect(fd, at->ai_addr, at->ai_addrlen) :
			      listen_at(fd, at)) {
			error = errno == EINPROGRESS ? ETIMEDOUT : errno;
			close(fd);
			fd = -1;
		}
	}
	if (found)
		freeaddrinfo(found);
	errno = error;
	return fd;
}

int tcp_listen(const char *address, int port)
{
	int fd = open_socket(address ?: "::", port, 0);

	if (fd < 0 && !address && errno == EAFNOSUPPORT)
		return open_socket("0.0.0.0", port, 0);
	return fd;
}

int tcp_connect(const char *host, int port, double seconds)
{
	return open_socket(host, port, seconds);
}

int tcp_accept(int listener, double seconds)
{
	int fd = -1;

	if (wait_readable(listener, seconds))
		fd = accept4(listener, NULL, NULL, SOCK_CLOEXEC);
	if (fd >= 0)
		limit_waits(fd, seconds);
	return fd;
}

int socket_port(int fd)
{
	/* IPv4 keeps its port in the same place. */
	struct sockaddr_in6 local = {};
	socklen_t size = sizeof(local);

	if (getsockname(fd, (struct sockaddr *)&local, &size))
		return -1;
	return ntohs(local.sin6_port);
}

/* /proc/net/tcp and its kin give the local end as HEX-ADDRESS:HEX-PORT. */
static bool has_socket(const char *const *tables, const char *local, int state)
{
	for (; *tables; tables++) {
		struct list lines =
			split(file_text("/proc/net/%s", *tables), "\n");

		for (size_t i = 1; i < lines.count; i++) {
			struct list fields = split(lines.item[i], " ");

			if (fields.count > 3 &&
			    contains(fields.item[1], local) &&
			    strtol(fields.item[3], NULL, 16) == state)
				return true;
		}
	}
	return false;
}

bool address_has_connection(const struct address *address)
{
	const char *hex = "";
	uint32_t word;

	for (size_t i = 0; i < address_size(address->family);
	     i += sizeof(word)) {
		memcpy(&word, &address->bytes[i], sizeof(word));
		hex = format("%s%08X", hex, word);
	}
	return has_socket(WORDS("tcp", "tcp6", "udp", "udp6"),
			  format("%s:", hex), TCP_ESTABLISHED);
}

bool port_is_listening(int port)
{
	return has_socket(WORDS("tcp", "tcp6"), format(":%04X", port),
			  TCP_LISTEN);
}
