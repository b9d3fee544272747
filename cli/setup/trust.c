// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * The module decides who is a member, and a file keeps a copy. A module option
 * makes each later load admit nobody until that copy is back.
 */
#include "setup/trust.h"

#include "model/fabric.h"
#include "setup/identity.h"
#include "setup/undo.h"
#include "util/files.h"
#include "util/process.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

/* Not the lock of tbv up, whose network manager may be waiting for udev to run us. */
#define LOCK_FILE "/run/tbv-trust.lock"
#define MAX_MEMBERS_BYTES (64 * KIB)
#define OPTION "members_only"

/* A reboot empties /run. */
#define PASSING_MEMBERS "/run/tbv/members"
#define LASTING_MEMBERS "/etc/tbv/members"
#define PASSING_OPTION "/run/modprobe.d/tbv.conf"
#define LASTING_OPTION "/etc/modprobe.d/tbv.conf"

static int lock = -1;
/* It stays open under the lock, so that no change is split between two loads. */
static int control = -1;

static void lock_trust(void)
{
	if (lock < 0 && !is_dry_run())
		lock = lock_file(LOCK_FILE);
}

static void unlock_trust(void)
{
	if (lock >= 0)
		close(lock);
	if (control >= 0)
		close(control);
	lock = -1;
	control = -1;
}

static const char *try_control(const char *line)
{
	if (control < 0)
		control = open(TRUST_FOLDER "/control", O_WRONLY | O_CLOEXEC);
	if (control >= 0 && write_all(control, line, strlen(line)))
		return NULL;
	if (errno == ENOSPC)
		return format(
			"there are %d members already; remove one with tbv trust --forget NAME",
			MAX_TRUSTED);
	return format("the module refused '%s': %s", line, strerror(errno));
}

static void insist(const char *problem)
{
	if (problem)
		die("%s", problem);
}

static const char *members_file(void)
{
	if (file_exists(LASTING_MEMBERS))
		return LASTING_MEMBERS;
	return file_exists(PASSING_MEMBERS) ? PASSING_MEMBERS : NULL;
}

/* After a reboot, a member that was only arriving may have others behind it. */
static void save_members(const char *path)
{
	struct membership membership = read_membership();
	struct list lines = membership.lines;
	const char *text =
		"# Kept by tbv. Change it with tbv trust; tbv down removes it.\n";

	/* The module may have just been unloaded, or loaded again. */
	if (!membership.closed || membership.loading)
		return;
	for (size_t i = 0; i < lines.count; i++) {
		struct list words = split(lines.item[i], " ");

		if (words.count > 3 && same(words.item[3], "arriving"))
			words.item[3] = "forming";
		text = format("%s%s\n", text, list_join(&words, " "));
	}
	if (same(saved_text(path, MAX_MEMBERS_BYTES), text))
		return;
	umask(022);
	make_folders(parent_folder(path));
	file_write(path, text);
}

static const char *restore_members(const char *path)
{
	const char *text = saved_text(path, MAX_MEMBERS_BYTES);
	struct membership saved = {};
	const char *problem = text ? parse_membership(text, &saved) :
				     strerror(errno);

	for (size_t i = 0; !problem && i < saved.lines.count; i++)
		problem = try_control(saved.lines.item[i]);
	try_control("closed");
	return problem ?
		       format("cannot use %s: %s; mend it, or delete it and run tbv up --trust",
			      path, problem) :
		       NULL;
}

/* The key comes last, as the sign to us and to the module that all is loaded. */
static const char *load_trust(void)
{
	const char *problem;

	if (own_key())
		return NULL;
	problem = members_file() ? restore_members(members_file()) : NULL;
	return problem ?: offer_identity() ?: try_control("identity");
}

const char *sync_trust(void)
{
	const char *problem;

	if (is_dry_run() || !file_exists(TRUST_FOLDER))
		return NULL;
	lock_trust();
	problem = load_trust();
	if (!problem && members_file())
		save_members(members_file());
	unlock_trust();
	return problem;
}

/* As by the NixOS module, whose firewall rule is not ours either. */
static bool is_required_by_others(void)
{
	struct list names = file_names("/etc/modprobe.d", "*.conf");

	for (size_t i = 0; i < names.count; i++) {
		struct list lines = split(
			file_text("/etc/modprobe.d/%s", names.item[i]), "\n");

		for (size_t j = 0; j < lines.count; j++)
			if (!same(names.item[i], base_name(LASTING_OPTION)) &&
			    starts_with(lines.item[j], "options") &&
			    contains(lines.item[j], " " OPTION "=1"))
				return true;
	}
	return false;
}

static void remove_file(const char *path)
{
	if (file_exists("%s", path))
		change(WORDS("rm", path), NULL, NULL);
}

void require_members(bool lasting)
{
	if (module_is_loaded() && !file_exists(TRUST_FOLDER) && !is_dry_run())
		die("the module that is loaded is an older one, which admits any host; run sudo modprobe -r thunderbolt-ibverbs first");
	lock_trust();
	if (is_required_by_others())
		return;
	lasting |= file_exists(LASTING_OPTION);
	write_own_file(lasting ? LASTING_OPTION : PASSING_OPTION,
		       "options " USB4_MODULE " " OPTION "=1\n");
	if (lasting)
		remove_file(PASSING_OPTION);
}

static void admit_present_hosts(void)
{
	struct fabric fabric = read_fabric();

	for (size_t i = 0; i < fabric.cable_count; i++)
		if (fabric.cable[i].uuid && !fabric.cable[i].is_apple)
			insist(try_control(
				format("seat %s", fabric.cable[i].uuid)));
	insist(try_control("linked"));
}

void close_membership(bool lasting)
{
	const char *old = members_file(), *path = PASSING_MEMBERS;

	if (lasting || same(old, LASTING_MEMBERS) || is_required_by_others())
		path = LASTING_MEMBERS;
	if (!same(old, path))
		print_change(format("write %s", path));
	if (is_dry_run())
		return;
	if (!old)
		admit_present_hosts();
	else if (own_key() && !read_membership().closed)
		insist(restore_members(old));
	insist(load_trust());
	save_members(path);
	if (old && !same(old, path))
		remove_file(old);
	unlock_trust();
}

void end_membership(void)
{
	bool was_closed = members_file() || file_exists(LASTING_OPTION) ||
			  file_exists(PASSING_OPTION);

	if (is_required_by_others())
		return;
	lock_trust();
	remove_file(LASTING_OPTION);
	remove_file(PASSING_OPTION);
	remove_file(LASTING_MEMBERS);
	remove_file(PASSING_MEMBERS);
	if (was_closed && !is_dry_run() && file_exists(TRUST_FOLDER))
		insist(try_control("open"));
	unlock_trust();
}

static void change_members(const char *line)
{
	lock_trust();
	insist(try_control(line));
	save_members(members_file() ?: LASTING_MEMBERS);
	unlock_trust();
}

void admit_member(const struct identity *host)
{
	change_members(format("member %s %s settled %s", host->guid,
			      host->key ?: "-", host->name ?: ""));
}

void expel_member(const struct identity *host)
{
	change_members(format("forget %s", host->guid));
}
