// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Hands fence/fence.c to the children. tbv carries it, as it travels alone. */
#include "cmd/agent/fence.h"

#include "model/network.h"
#include "util/files.h"
#include "util/process.h"

#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>

#define LIBRARY_NAME "tbv-fence"

extern const char fence_library[], fence_library_end[];

__asm__(".pushsection .rodata\n"
	"fence_library: .incbin \"" FENCE_LIBRARY "\"\n"
	"fence_library_end:\n"
	".popsection");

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
	int fd = memfd_create(LIBRARY_NAME, MFD_CLOEXEC);
	struct list words = {};

	if (fd < 0 ||
	    !write_all(fd, fence_library,
		       (uintptr_t)fence_library_end - (uintptr_t)fence_library))
		die("cannot create a file in memory: %s", strerror(errno));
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
	setenv("LD_PRELOAD",
	       trimmed(format("%s /proc/%d/fd/%d", getenv("LD_PRELOAD") ?: "",
			      getpid(), fd)),
	       1);
}

bool is_fenced(pid_t pid)
{
	const char *maps = file_text("/proc/%d/maps", pid);

	return !maps || !*maps || contains(maps, LIBRARY_NAME);
}
