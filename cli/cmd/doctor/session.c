// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* What a job inherits from this session: limits, tools and NCCL's settings. */
#include "cmd/doctor/doctor.h"
#include "model/host.h"
#include "model/jobs.h"
#include "model/nccl.h"
#include "model/ports.h"
#include "model/state.h"
#include "model/system.h"
#include "util/files.h"

#include <linux/capability.h>

/* The capability counts only in the first user namespace. */
static bool may_lock_anything(const char *process)
{
	const char *capabilities =
		line_after(file_text("/proc/%s/status", process), "CapEff:");

	return capabilities &&
	       strtoull(capabilities, NULL, 16) >> CAP_IPC_LOCK & 1 &&
	       contains(file_text("/proc/%s/uid_map", process), "4294967295");
}

static void check_memlock(const char *process, const char *owner)
{
	const char *limit = line_after(file_text("/proc/%s/limits", process),
				       "Max locked memory");
	bool own = same(process, "self");

	if (!limit)
		finding(UNKNOWN, "memlock", "the limit of %s cannot be read",
			owner);
	else if (starts_with(limit, "unlimited") || may_lock_anything(process))
		finding(PASS, "memlock", "%s can lock any amount of memory",
			owner);
	else if (finding(atof(limit) < GIB ? FAIL : WARN, "memlock",
			 "%s can lock only %s", owner,
			 byte_size(atof(limit))) &&
		 in_container())
		fix("lift the limit on the host first, then " CONTAINER_ADVICE,
		    NULL);
	else
		fix(format("lift it now with the command; for good with %s",
			   is_nixos() ?
				   NIXOS_OPTIONS
				   ".unlimitedMemlock, or security.pam.loginLimits" :
				   "tbv up --persist, or '* - memlock unlimited' in /etc/security/limits.d and LimitMEMLOCK=infinity in a unit"),
		    as_root(format("prlimit --memlock=unlimited --pid %s",
				   own ? "$$" : process)));
}

static void check_ray_memlock(void)
{
	struct list processes = file_names("/proc", "[1-9]*");

	for (size_t i = 0; i < processes.count; i++)
		if (same(file_text("/proc/%s/comm", processes.item[i]),
			 "raylet"))
			check_memlock(processes.item[i], "the running Ray");
}

static void check_packages(void)
{
	if (find_program("ibv_devinfo") && find_program("ib_write_bw")) {
		finding(PASS, "packages",
			"ibv_devinfo and ib_write_bw are installed");
		return;
	}
	finding(WARN, "packages",
		"ibv_devinfo or ib_write_bw is missing%s; tbv needs neither, but guides do",
		in_container() ? " in the container" : "");
	/* Arch's own repositories have no perftest. */
	fix("install rdma-core's tools, and perftest",
	    install_command((struct packages){
		    .debian =
			    "rdma-core ibverbs-utils ibverbs-providers perftest",
		    .fedora = "rdma-core libibverbs-utils perftest" }));
}

static const char *setting_for_tcp(void)
{
	if (strtol(nccl_setting("NCCL_IB_DISABLE") ?: "0", NULL, 0))
		return "NCCL_IB_DISABLE";
	return alike(nccl_setting("NCCL_NET"), "Socket") ? "NCCL_NET" : NULL;
}

static void check_nccl_device(const struct devices *ports)
{
	const char *setting = nccl_setting("NCCL_IB_HCA") ?: "", *seen;
	struct devices devices = list_devices();
	struct list chosen = {};
	enum level level = PASS;

	for (size_t i = 0; i < devices.count; i++) {
		const struct device *other = &devices.item[i];

		if (!hca_selects(setting, other) ||
		    (!other->active && !has_port(ports, other)))
			continue;
		list_add(&chosen, port_name(other));
		if (!has_port(ports, other) && !contains(setting, other->name))
			level = WARN;
	}
	for (size_t i = 0; i < ports->count; i++)
		if (!hca_selects(setting, &ports->item[i]))
			level = FAIL;
	seen = format("%s selects %s",
		      *setting ? nccl_setting_text("NCCL_IB_HCA") :
				 "NCCL_IB_HCA, unset,",
		      chosen.count ? list_join(&chosen, ", ") : "nothing");
	if (setting_for_tcp()) {
		level = FAIL;
		seen = format("%s sends NCCL over TCP",
			      nccl_setting_text(setting_for_tcp()));
	}
	if (finding(level, "nccl-device", "%s", seen))
		fix("name the ports exactly",
		    format("eval \"$(tbv env --device %s)\"",
			   shell_word(ports->count > 1 ? port_names(ports) :
							 ports->item->name)));
}

/* NCCL takes the first that it finds, and Gloo needs all that are named. */
static void check_setup_interface(const char *name, const char *selection)
{
	struct list found = nccl_interfaces(selection);
	const char *first = found.count ? found.item[0] : NULL;
	bool is_local = same(first, "lo");

	if (finding(first && !is_local ? PASS : FAIL, "nccl-interface",
		    "%s selects %s%s", nccl_setting_text(name),
		    first ?: "an interface that is not here, or has no address",
		    is_local ? " first, which no other host reaches" : ""))
		fix("name an interface of this host that the others reach",
		    MEND_COMMAND);
}

static void check_setup_interfaces(void)
{
	const char *nccl = nccl_setting("NCCL_SOCKET_IFNAME");
	struct list gloo = split(getenv("GLOO_SOCKET_IFNAME"), ",");

	if (nccl)
		check_setup_interface("NCCL_SOCKET_IFNAME", nccl);
	for (size_t i = 0; i < gloo.count; i++)
		check_setup_interface("GLOO_SOCKET_IFNAME",
				      format("=%s", gloo.item[i]));
}

static void check_selinux(void)
{
	if (!file_exists("/sys/fs/selinux/enforce"))
		return;
	if (!selinux_enforces() ||
	    file_number("/sys/fs/selinux/booleans/container_use_devices") ==
		    1) {
		finding(PASS, "selinux", "SELinux lets containers use devices");
		return;
	}
	finding(WARN, "selinux",
		"SELinux is enforcing, and keeps confined containers from /dev/infiniband");
	fix("use the flags of tbv env, which have label=disable, or allow devices",
	    as_root("setsebool -P container_use_devices on"));
}

/* The list may also exclude protocols, or give them for single collectives. */
static void check_nccl_protocol(void)
{
	const char *setting = nccl_setting("NCCL_PROTO");
	struct list entries = split(setting, "^,; ");
	bool excludes = starts_with(setting, "^"), names_simple = false;

	if (!entries.count)
		return;
	for (size_t i = 0; i < entries.count; i++)
		names_simple |=
			alike(after(entries.item[i], ":") ?: entries.item[i],
			      "Simple");
	if (finding(names_simple == excludes ? WARN : PASS, "nccl-protocol",
		    "%s %s", nccl_setting_text("NCCL_PROTO"),
		    names_simple == excludes ?
			    "rules out the Simple protocol; LL spends half of each byte on flags, which cost others 29% of their prefill" :
			    "allows the Simple protocol"))
		fix("let NCCL choose", "unset NCCL_PROTO");
}

void check_state_file(void)
{
	const char *problem;

	if (read_state(&problem))
		return;
	finding(FAIL, "state", "cannot use " STATE_FILE ": %s", problem);
	fix("tbv up and tbv down refuse until you mend it, or undo its steps by hand and delete it",
	    NULL);
}

void check_jobs(void)
{
	json_object *jobs = new_array(), *job;

	add_jobs_of_this_host(jobs);
	for_each_item(job, jobs) {
		const char *name = shell_word(get_text(job, "name"));

		if (!job_is_broken(job)) {
			finding(PASS, "jobs", "the job %s is %s", name,
				get_text(job, "health") ?: "?");
			continue;
		}
		finding(FAIL, "jobs", "%s", job_trouble(job));
		fix(format("see why, and then run tbv jobs restart %s or tbv jobs stop %s",
			   name, name),
		    format("tbv jobs logs %s", name));
	}
}

void check_session(const struct exam *exam)
{
	check_memlock("self", "this session");
	check_ray_memlock();
	check_packages();
	if (!only_apple_matters(exam->device))
		check_nccl_device(&exam->ports);
	check_setup_interfaces();
	check_nccl_protocol();
	check_selinux();
}
