// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Drives the stand-in Mac through labctl. */
#include "stand_in.h"

#include <arpa/inet.h>
#include <glob.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define MAC_ADDRESS "::ffff:203.0.113.2"
#define LOOK_INTERVAL_US 2000

/* labctl's own way to the router, since starting a shell is dear. */
static FILE *open_port(void)
{
	FILE *port = NULL;
	glob_t found;

	MUST(glob("/dev/vport*p[1-8]", 0, NULL, &found));
	for (size_t i = found.gl_pathc; !port && i--;)
		port = fopen(found.gl_pathv[i], "r+");
	globfree(&found);
	return MADE(port);
}

const char *router(const char *format, ...)
{
	static char output[1024];
	static FILE *port;
	char command[128], line[256], tag[16];
	va_list arguments;

	port = port ?: open_port();
	va_start(arguments, format);
	vsnprintf(command, sizeof(command), format, arguments);
	va_end(arguments);
	snprintf(tag, sizeof(tag), "p%d ", getpid());
	dprintf(fileno(port), "\n%s%s\n", tag, command);

	for (*output = 0; fgets(line, sizeof(line), port);) {
		const char *rest = line + strlen(tag);

		if (strncmp(line, tag, strlen(tag)) != 0)
			continue;
		if (!strcmp(rest, "ok\n"))
			return output;
		if (*rest != '+')
			break;
		strncat(output, rest + 2, sizeof(output) - strlen(output) - 1);
	}
	fail("labctl %s: %s", command, output);
}

unsigned int mac_cable(void)
{
	unsigned int count = 0;

	for (const char *at = router("cables"); *at; at++)
		count += *at == '\n';
	return count - 1;
}

union ibv_gid mac_gid(void)
{
	union ibv_gid gid;

	CHECK(inet_pton(AF_INET6, MAC_ADDRESS, &gid) == 1);
	return gid;
}

/* Fails if the Mac has found fault with what it was sent. */
static const char *status(void)
{
	const char *text = router("mac status");

	if (!strstr(text, "qp: connected") && !strstr(text, "qp: resolving"))
		fail("the Mac says: %s", text);
	return text;
}

void mac_connect(const struct ibv_qp *qp)
{
	const uint8_t *address = device.gid.raw + 12;

	router("mac connect %u.%u.%u.%u %u", address[0], address[1], address[2],
	       address[3], qp->qp_num);
	while (!strstr(status(), "qp: connected"))
		usleep(LOOK_INTERVAL_US);
}

long long mac_count(const char *key)
{
	char label[32];

	snprintf(label, sizeof(label), "\n%s: ", key);
	return strtoll(MADE(strstr(status(), label)) + strlen(label), NULL, 10);
}

void mac_await(const char *key, long long count)
{
	while (mac_count(key) < count)
		usleep(LOOK_INTERVAL_US);
	CHECK_EQ(mac_count(key), count);
}

static uint32_t word_at(unsigned int nth, size_t offset)
{
	return (nth * 16777619 + (uint32_t)(offset / 4)) * 2654435761U;
}

void message_fill(void *data, size_t length, unsigned int nth)
{
	uint8_t *bytes = data;
	size_t at = 0;
	uint32_t word;

	for (; word = word_at(nth, at), at + 4 <= length; at += 4)
		memcpy(bytes + at, &word, 4);
	memcpy(bytes + at, &word, length - at);
}

void message_check(const void *data, size_t length, unsigned int nth)
{
	const uint8_t *bytes = data;
	size_t at = 0;
	uint32_t word;

	while (word = word_at(nth, at),
	       at + 4 <= length && !memcmp(bytes + at, &word, 4))
		at += 4;
	if (at + 4 <= length || memcmp(bytes + at, &word, length - at) != 0)
		fail("message %u is wrong at byte %zu", nth, at);
}

struct endpoint *mac_endpoint(struct endpoint_config config)
{
	struct endpoint *ep;

	config.type = IBV_QPT_UC;
	ep = endpoint_create(config);
	ep->remote = (struct address){ .gid = mac_gid(), .qpn = MAC_QPN };
	endpoint_advance(ep, IBV_QPS_RTS);
	mac_connect(ep->qp);
	return ep;
}
