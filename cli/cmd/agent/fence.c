// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Hands fence/fence.c to the children. */
#include "cmd/agent/fence.h"

#include "model/network.h"
#include "util/files.h"
#include "util/preload.h"

CARRY_LIBRARY(fence);

static void add_subnet(struct list *words, const char *text)
{
	struct address subnet;
	int bits;

	if (!text || !parse_address(text, &subnet))
		return;
	bits = 8 * (int)address_size(subnet.family);
	list_add(words,
		 format("%s%s/%d", subnet.family == AF_INET ? "::ffff:" : "",
			subnet.text,
			128 - bits +
				(subnet.prefix < 0 ? bits : subnet.prefix)));
}

void raise_fence(const struct devices *ports, const struct list *hosts,
		 long open_port)
{
	struct list words = {};

	list_add(&words, format("%ld", open_port));
	add_subnet(&words, "127.0.0.0/8");
	add_subnet(&words, "::1");
	for (size_t i = 0; i < hosts->count; i++)
		add_subnet(&words, hosts->item[i]);
	/* With several ports, a host calls from whichever leads here. */
	for (size_t i = 0; i < ports->count && ports->count > 1; i++) {
		const struct address *own = own_address(ports->item[i].address);

		if (own)
			add_subnet(&words,
				   format("%s/%d", own->text, own->prefix));
	}
	setenv("TBV_FENCE", list_join(&words, " "), 1);
	preload_from_memory(&fence_library);
}

bool is_fenced(pid_t pid)
{
	const char *maps = file_text("/proc/%d/maps", pid);

	return !maps || !*maps || contains(maps, fence_library.name);
}
