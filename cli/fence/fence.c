// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * A library that the launchers preload. PyTorch, Ray and llama.cpp listen on all
 * interfaces and run what they are sent, and no setting stops that. So a caller
 * from outside the job is hung up on before the program sees it. It cannot borrow
 * an address from inside, as the handshake's answer would go there.
 *
 * $TBV_FENCE is "PORT SUBNET/PREFIX...": the one port to leave open, and who may
 * call the others, in IPv6's form. This runs on any image's C library, so it is
 * linked to none.
 */
#include <arpa/inet.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#define MAX_SUBNETS 2048
#define MAPPED_PREFIX 96

struct subnet {
	struct in6_addr address;
	long prefix;
};

union end {
	struct sockaddr any;
	struct sockaddr_in v4;
	struct sockaddr_in6 v6;
};

static bool raised;
static long open_port;
static struct subnet subnets[MAX_SUBNETS];
static int subnet_count;

/* At once, since programs that set their title overwrite their environment. */
static void __attribute__((__constructor__)) read_fence(void)
{
	char *text = getenv("TBV_FENCE");

	raised = text;
	if (!text)
		return;
	open_port = strtol(text, &text, 10);
	while (*text++ == ' ' && subnet_count < MAX_SUBNETS) {
		struct subnet *subnet = &subnets[subnet_count];
		char address[INET6_ADDRSTRLEN] = "";
		size_t length = strcspn(text, "/");

		if (length >= sizeof(address) || !text[length])
			return;
		memcpy(address, text, length);
		subnet->prefix = strtol(text + length + 1, &text, 10);
		subnet_count +=
			inet_pton(AF_INET6, address, &subnet->address) == 1 &&
			subnet->prefix <= 128;
	}
}

static struct in6_addr address_of(const union end *end)
{
	struct in6_addr address = { .s6_addr = { [10] = 0xff, [11] = 0xff } };

	if (end->any.sa_family == AF_INET6)
		return end->v6.sin6_addr;
	memcpy(&address.s6_addr[MAPPED_PREFIX / 8], &end->v4.sin_addr,
	       sizeof(end->v4.sin_addr));
	return address;
}

static bool is_within(struct in6_addr address, const struct subnet *subnet)
{
	for (long bit = 0; bit < subnet->prefix; bit++)
		if ((address.s6_addr[bit / 8] ^
		     subnet->address.s6_addr[bit / 8]) &
		    0x80 >> bit % 8)
			return false;
	return true;
}

static bool is_welcome(int fd)
{
	union end local = {}, caller = {};
	socklen_t size = sizeof(local);

	if (getsockname(fd, &local.any, &size))
		return false;
	/* IPv4 keeps its port in the same place. */
	if ((local.any.sa_family != AF_INET &&
	     local.any.sa_family != AF_INET6) ||
	    ntohs(local.v6.sin6_port) == open_port)
		return true;
	if (getpeername(fd, &caller.any, &size))
		return false;
	for (int i = 0; i < subnet_count; i++)
		if (is_within(address_of(&caller), &subnets[i]))
			return true;
	/* This host may call any address of its own. */
	return is_within(address_of(&caller),
			 &(struct subnet){ address_of(&local), 128 });
}

int accept4(int listener, struct sockaddr *caller, socklen_t *size, int flags)
{
	socklen_t room = size ? *size : 0;
	int fd;

	while ((fd = (int)syscall(SYS_accept4, listener, caller, size,
				  flags)) >= 0 &&
	       raised && !is_welcome(fd)) {
		close(fd);
		if (size)
			*size = room;
	}
	return fd;
}

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name) */
int accept(int listener, struct sockaddr *caller, socklen_t *size)
{
	return accept4(listener, caller, size, 0);
}
