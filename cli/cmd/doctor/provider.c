// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The faults of old rxe providers, some of which the driver cannot see. */
#include "cmd/doctor/doctor.h"
#include "util/files.h"

static const struct {
	int mended_in;
	/* Only what can go wrong without an error is worth a warning. */
	enum level level;
	const char *text;
} faults[] = {
	{ 39, WARN, "an ibv_wr_*() batch can overfill the send queue" },
	{ 55, WARN, "ibv_end_poll() steps past the last completion" },
	{ 59, WARN,
	  "ibv_next_poll() unlocks too early for threads that share a CQ" },
	{ 64, PASS, "ibv_wr_set_inline_data_list() fails" },
};

/* The library is libibverbs.so.1.N.RELEASE.POINT. Gives 0 if it is not. */
static int release_of(const char *maps)
{
	const char *name = strstr(maps, "/libibverbs.so.1.");
	struct list parts = split(name ? split(name, "\n").item[0] : NULL, ".");

	return parts.count > 4 ? atoi(parts.item[4]) : 0;
}

/* Call it once libibverbs has loaded its providers. */
void check_provider_faults(const struct device *device)
{
	const char *maps = file_text("/proc/self/maps");
	enum level level = PASS;
	struct list found = {};
	int release;

	if (device->kind == KIND_CARD || !contains(maps, "/librxe-rdmav") ||
	    (is_our_modules(device) && contains(maps, "/libusb4_rdma-rdmav")))
		return;
	release = release_of(maps);
	if (!release) {
		finding(UNKNOWN, "provider-faults",
			"the name of libibverbs does not tell its release");
		return;
	}
	for (size_t i = 0; i < ARRAY_SIZE(faults); i++) {
		if (release >= faults[i].mended_in)
			continue;
		list_add(&found, faults[i].text);
		if (faults[i].level > level)
			level = faults[i].level;
	}
	if (!found.count)
		finding(PASS, "provider-faults",
			"the rxe provider of rdma-core %d has no known fault",
			release);
	else if (finding(level, "provider-faults",
			 "in the rxe provider of rdma-core %d, unless patched: %s",
			 release, list_join(&found, "; ")))
		fix("programs that use only ibv_post_send() and ibv_poll_cq() are safe; for others use rdma-core 64 or later, or the usb4_rdma provider",
		    NULL);
}
