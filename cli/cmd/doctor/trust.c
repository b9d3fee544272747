// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The membership, and the hosts that refuse or are refused. */
#include "model/trust.h"

#include "cmd/doctor/doctor.h"
#include "model/host.h"
#include "model/state.h"
#include "util/files.h"

static void check_closed(const struct membership *membership)
{
	if (membership->loading) {
		finding(FAIL, "trust",
			"the members have not been loaded, so no host is admitted");
		fix("load them", as_root("tbv up"));
		return;
	}
	finding(PASS, "trust", "this host admits only its %s",
		plural(membership->member_count, "member"));
	for (size_t i = 0; i < membership->member_count; i++) {
		const char *name = title_of(&membership->member[i]);

		if (membership->member[i].key)
			continue;
		finding(WARN, "trust",
			"%s has shown no key, so any host with its GUID is admitted",
			name);
		fix(format("run this on %s", name), "sudo tbv up");
	}
}

static bool firewall_was_opened(void)
{
	json_object *state = read_state(NULL);

	return get_flag(state, "trust") &&
	       (get_flag(state, "persist") || is_of_this_boot(state));
}

void check_trust(void)
{
	struct membership membership = read_membership();
	struct refusals refusals = read_refusals();

	if (membership.closed) {
		check_closed(&membership);
	} else if (firewall_was_opened()) {
		finding(FAIL, "trust",
			"the firewall has been opened, and any host that is plugged in is admitted");
		fix("admit only the hosts on the cables now",
		    as_root("tbv up --trust"));
	}
	for (size_t i = 0; i < refusals.count; i++) {
		finding(FAIL, "trust", "%s", refusals.item[i].seen);
		fix(refusals.item[i].advice, refusals.item[i].command);
	}
}
