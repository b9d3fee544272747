// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The faults of old rxe providers, some of which the driver cannot see. */
#include "cmd/doctor/doctor.h"
#include "cmd/env/mend.h"
#include "mend/releases.h"
#include "util/files.h"

static const struct {
	int mended_in;
	/* By the library of tbv env. */
	bool can_be_mended;
	const char *text;
} faults[] = {
	{ FULL_QUEUE_MENDED, false,
	  "an ibv_wr_*() batch can overfill the send queue" },
	{ END_POLL_MENDED, true,
	  "ibv_end_poll() steps past the last completion" },
	{ NEXT_POLL_MENDED, true,
	  "ibv_next_poll() unlocks too early for threads that share a CQ" },
	{ INLINE_LISTS_MENDED, true, "ibv_wr_set_inline_data_list() fails" },
};

static void advise(int release)
{
	if (release < FULL_QUEUE_MENDED)
		fix("programs that use only ibv_post_send() and ibv_poll_cq() are safe; for others use a newer rdma-core or the usb4_rdma provider, as tbv env cannot mend the overfilling",
		    NULL);
	else
		fix("tbv run, vllm and llama mend this themselves; run other programs under tbv env, unless they use only ibv_post_send() and ibv_poll_cq()",
		    MEND_COMMAND);
}

/* Call it once libibverbs has loaded its providers. */
void check_provider_faults(const struct device *device)
{
	const char *maps = file_text("/proc/self/maps");
	struct list found = {};
	bool mended;
	int release;

	if (device->kind == KIND_CARD || !contains(maps, "/librxe-rdmav") ||
	    (is_our_modules(device) && contains(maps, "/libusb4_rdma-rdmav")))
		return;
	release = release_in(maps);
	if (!release) {
		finding(UNKNOWN, "provider-faults",
			"the name of libibverbs does not tell its release");
		return;
	}
	mended = is_mended(maps);
	for (size_t i = 0; i < ARRAY_SIZE(faults); i++)
		if (release < faults[i].mended_in &&
		    !(faults[i].can_be_mended && mended))
			list_add(&found, faults[i].text);
	if (!found.count) {
		finding(PASS, "provider-faults",
			"the rxe provider of rdma-core %d has no known fault%s",
			release,
			release < INLINE_LISTS_MENDED ?
				" that the library of tbv env does not mend" :
				"");
		return;
	}
	finding(WARN, "provider-faults",
		"in the rxe provider of rdma-core %d, unless patched: %s",
		release, list_join(&found, "; "));
	advise(release);
}
