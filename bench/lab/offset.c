// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Compares the work of a WRITE at the two ends of a region of 1 GiB. */

#include <stdio.h>
#include <stdlib.h>

#include "../../tests/verbs/lib/endpoint.h"
#include "../../tests/verbs/lib/options.h"
#include "../../tests/verbs/lib/peer.h"

#define REGION_SIZE (1024 * MIB)
#define MESSAGE_SIZE (4 * KIB)
#define MESSAGES 2000

static const struct program_option no_options[] = { { 0 } };

static long long instructions(void)
{
	/* NOLINTNEXTLINE(cert-env33-c): a fixed command */
	FILE *labctl = MADE(popen("labctl icount", "r"));
	char line[32];

	CHECK(fgets(line, sizeof(line), labctl));
	MUST(pclose(labctl));
	return strtoll(line, NULL, 10);
}

static long long count_writes(struct endpoint *ep, size_t offset, int messages)
{
	long long before = instructions();

	peer_sync();
	for (int i = 0; is_client && i < messages; i++) {
		post(ep, IBV_WR_RDMA_WRITE, offset, MESSAGE_SIZE);
		expect_sent(ep, offset);
	}
	peer_sync();
	return instructions() - before;
}

static void measure(struct endpoint *ep, const char *place, size_t offset)
{
	long long overhead = count_writes(ep, offset, 0);

	printf("%s %lld\n", place,
	       (count_writes(ep, offset, MESSAGES) - overhead) / MESSAGES);
}

int main(int argc, char **argv)
{
	struct endpoint *ep;

	if (options_parse(argc, argv, "Run it under lab/run --icount.",
			  no_options) != argc)
		leave(EXIT_USAGE, "'%s' is not an option", argv[argc - 1]);
	peer_choose_side();
	peer_meet();
	device_open();
	ep = endpoint_connect(CONFIG(.size = REGION_SIZE));
	count_writes(ep, 0, 1);
	measure(ep, "near", 0);
	measure(ep, "far", REGION_SIZE - MESSAGE_SIZE);
	return 0;
}
