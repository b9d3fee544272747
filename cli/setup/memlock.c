// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Lifts the limit on locked memory for later logins, and for those that are open. */
#include "setup/memlock.h"

#include "setup/undo.h"
#include "util/files.h"

#include <stdio.h>
#include <unistd.h>

static struct list login_shells(void)
{
	struct list shells = {};
	const char *shell;

	while ((shell = getusershell()))
		list_add_once(&shells, file_resolve("%s", shell));
	endusershell();
	return shells;
}

/* A user's shell or systemd hands its limit on to every job that it starts. */
static bool starts_jobs(const char *process, const struct list *shells)
{
	const char *group = line_after(file_text("/proc/%s/cgroup", process),
				       "0::/user.slice/");
	const char *program = file_resolve("/proc/%s/exe", process);

	return group && program &&
	       (same(base_name(program), "systemd") ||
		list_has(shells, program));
}

static void lift_open_logins(void)
{
	struct list processes = file_names("/proc", "[1-9]*");
	struct list shells = login_shells();

	for (size_t i = 0; i < processes.count; i++) {
		const char *process = processes.item[i];
		const char *limit =
			line_after(file_text("/proc/%s/limits", process),
				   "Max locked memory");

		/* It fails only for a process that has just ended. */
		if (limit && !starts_with(limit, "unlimited") &&
		    starts_jobs(process, &shells))
			try_change(WORDS("prlimit", "--memlock=unlimited",
					 "--pid", process));
	}
}

void lift_memlock(void)
{
	static const char manager[] =
		"[Manager]\nDefaultLimitMEMLOCK=infinity\n";

	change_file("/etc/systemd/system.conf.d/90-tbv.conf", manager, NULL);
	change_file("/etc/systemd/user.conf.d/90-tbv.conf", manager, NULL);
	if (change_file("/etc/security/limits.d/90-tbv.conf",
			"* - memlock unlimited\nroot - memlock unlimited\n",
			NULL))
		puts("The memlock limit is lifted for open shells and later logins, and for services from the next boot.");
	lift_open_logins();
}
