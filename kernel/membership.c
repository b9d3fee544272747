// SPDX-License-Identifier: GPL-2.0-only
/*
 * The folder trust/ in sysfs, and the log of refusals. The module stores nothing:
 * it sends a uevent, and udev runs tbv to load or save the membership.
 */

#include <linux/uuid.h>

#include "kernel/link/crypto.h"
#include "kernel/link/detours.h"
#include "kernel/membership.h"
#include "kernel/params.h"
#include "kernel/tb/control.h"
#include "kernel/tb/seats.h"

/* A fingerprint is the first half of a key. */
#define FINGERPRINT "%16phN"
#define NO_KEY "-"

static struct device *owner;

static const char *const stages[] = {
	[TBV_ARRIVING] = "arriving",
	[TBV_FORMING] = "forming",
	[TBV_SETTLED] = "settled",
	[TBV_NAMED] = "named",
};

static void review_logins(void)
{
	tbv_inboxes_wake();
	tbv_detours_review();
}

void tbv_membership_announce(void)
{
	review_logins();
	kobject_uevent(&owner->kobj, KOBJ_CHANGE);
}

static void log_ours(enum tbv_standing standing, const struct tbv_host *host)
{
	if (standing == TBV_STRANGER)
		pr_warn_ratelimited(
			"refused %s, which is not a member; to admit it, run: sudo tbv trust %s\n",
			host->name, host->name);
	else if (standing == TBV_OTHER_KEY && tbv_is_key(&host->key))
		pr_warn_ratelimited(
			"refused %s, which has a member's name or GUID but another key; if it was installed anew, run: sudo tbv trust " FINGERPRINT
			"\n",
			host->name, &host->key);
	else if (standing != TBV_WELCOME)
		pr_warn_ratelimited(
			"refused %s, which has a member's name or GUID but has not loaded its key; run there: sudo tbv up\n",
			host->name);
}

static void log_theirs(enum tbv_standing standing, const char *name)
{
	const struct tbv_trust *trust = &tbv_peers.trust;
	struct tbv_hello ours = {};
	struct tbv_host self = {};

	tbv_peers.ops->introduce(&tbv_peers, &ours);
	tbv_name_tame(self.name, ours.name);
	if (standing == TBV_STRANGER)
		pr_warn_ratelimited(
			"%s refuses this host, which is not a member there; to be admitted, run there: sudo tbv trust %s\n",
			name, self.name);
	else if (standing == TBV_OTHER_KEY && trust->key_lasts)
		pr_warn_ratelimited(
			"%s refuses this host, which has a member's name or GUID but another key; if it was installed anew, run there: sudo tbv trust " FINGERPRINT
			"\n",
			name, &trust->key);
	else if (standing != TBV_WELCOME)
		pr_warn_ratelimited(
			"%s refuses this host, which has not loaded its key; run: sudo tbv up\n",
			name);
}

void tbv_membership_log_refusal(const struct tbv_refusal *refusal)
{
	lockdep_assert_held(&tbv_peers.lock);
	log_ours(refusal->ours, &refusal->host);
	log_theirs(refusal->theirs, refusal->host.name);
}

static int emit_key(char *text, int at, const struct tbv_login_key *key)
{
	return tbv_is_key(key) ? sysfs_emit_at(text, at, "%32phN", key) :
				 sysfs_emit_at(text, at, NO_KEY);
}

/* The name comes last, as it may be empty. */
static int emit_host(char *text, int at, const struct tbv_host *host,
		     const char *state)
{
	int end = at + sysfs_emit_at(text, at, "%016llx ", host->guid);

	end += emit_key(text, end, &host->key);
	return end - at +
	       sysfs_emit_at(text, end, " %s %s\n", state, host->name);
}

static const char *state_of(const struct tbv_trust *trust)
{
	if (!trust->closed)
		return "open";
	return trust->loading ? "loading" : "closed";
}

/* Its lines, written to "control" one by one, restore it. */
static ssize_t membership_show(struct device *dev,
			       struct device_attribute *attr, char *text)
{
	const struct tbv_trust *trust = &tbv_peers.trust;
	int at = 0;

	mutex_lock(&tbv_peers.lock);
	for (u32 i = 0; i < trust->member_count; i++) {
		at += sysfs_emit_at(text, at, "member ");
		at += emit_host(text, at, &trust->members[i].host,
				stages[trust->members[i].stage]);
	}
	for (u32 i = 0; i < trust->seat_count; i++)
		at += sysfs_emit_at(text, at, "seat %pUb\n", &trust->seats[i]);
	at += sysfs_emit_at(text, at, "%s\n", state_of(trust));
	mutex_unlock(&tbv_peers.lock);
	return at;
}

static bool is_first_refusal(const struct tbv_leg *leg)
{
	const struct tbv_host *host = &leg->refusal.host;
	struct tbv_leg *other;

	list_for_each_entry(other, &tbv_peers.legs, entry)
		if (other->refusal.host.guid == host->guid &&
		    tbv_same_key(&other->refusal.host.key, &host->key))
			return other == leg && host->guid;
	return false;
}

static ssize_t refusals_show(struct device *dev, struct device_attribute *attr,
			     char *text)
{
	static const char *const standings[] = {
		[TBV_WELCOME] = "welcome",
		[TBV_STRANGER] = "stranger",
		[TBV_OTHER_KEY] = "other_key",
		[TBV_KEY_NOT_LOADED] = "key_not_loaded",
	};
	struct tbv_leg *leg;
	char both[32];
	int at = 0;

	mutex_lock(&tbv_peers.lock);
	list_for_each_entry(leg, &tbv_peers.legs, entry) {
		if (!is_first_refusal(leg))
			continue;
		snprintf(both, sizeof(both), "%s,%s",
			 standings[leg->refusal.ours],
			 standings[leg->refusal.theirs]);
		at += emit_host(text, at, &leg->refusal.host, both);
	}
	mutex_unlock(&tbv_peers.lock);
	return at;
}

static ssize_t public_key_show(struct device *dev,
			       struct device_attribute *attr, char *text)
{
	struct tbv_login_key key = {};
	int at;

	mutex_lock(&tbv_peers.lock);
	if (tbv_peers.trust.key_lasts)
		key = tbv_peers.trust.key;
	mutex_unlock(&tbv_peers.lock);
	at = emit_key(text, 0, &key);
	return at + sysfs_emit_at(text, at, "\n");
}

static bool read_key(struct tbv_login_key *key, const char *text)
{
	return !strcmp(text, NO_KEY) ||
	       (strlen(text) == 2 * sizeof(*key) &&
		!hex2bin(key->bytes, text, sizeof(*key)));
}

static int add_member(char **words, int count)
{
	struct tbv_host host = {};
	int stage = match_string(stages, ARRAY_SIZE(stages), words[3]);

	if (stage < 0 || kstrtou64(words[1], 16, &host.guid) || !host.guid ||
	    !read_key(&host.key, words[2]))
		return -EINVAL;
	tbv_name_tame(host.name, count > 4 ? words[4] : "");
	return tbv_trust_admit(&tbv_peers, &host, stage) ? 0 : -ENOSPC;
}

static int add_seat(const char *text)
{
	uuid_t uuid;

	return uuid_parse(text, &uuid) ?: tbv_seats_add(&uuid);
}

/* It takes a member's GUID, or a seat's UUID. */
static int forget(const char *text)
{
	struct tbv_cable_id cable;
	uuid_t uuid;
	u64 guid;

	if (!kstrtou64(text, 16, &guid))
		return tbv_trust_forget(&tbv_peers, guid) ? 0 : -ENOENT;
	if (uuid_parse(text, &uuid))
		return -EINVAL;
	export_uuid(cable.bytes, &uuid);
	return tbv_trust_end_seat(&tbv_peers, &cable) ? 0 : -ENOENT;
}

static int change_membership(char **words, int count)
{
	lockdep_assert_held(&tbv_peers.lock);
	if ((count == 4 || count == 5) && !strcmp(words[0], "member"))
		return add_member(words, count);
	if (count == 2 && !strcmp(words[0], "seat"))
		return add_seat(words[1]);
	if (count == 2 && !strcmp(words[0], "forget"))
		return forget(words[1]);
	if (count == 1 && !strcmp(words[0], "linked"))
		return tbv_trust_close_on_links(&tbv_peers) ? 0 : -ENOSPC;
	if (count == 1 && !strcmp(words[0], "closed"))
		tbv_trust_close(&tbv_peers);
	else if (count == 1 && !strcmp(words[0], "open"))
		tbv_trust_open(&tbv_peers);
	else
		return -EINVAL;
	return 0;
}

static ssize_t control_store(struct device *dev, struct device_attribute *attr,
			     const char *text, size_t size)
{
	int count, err;
	char **words = argv_split(GFP_KERNEL, text, &count);

	if (!words)
		return -ENOMEM;
	if (count == 1 && !strcmp(words[0], "identity")) {
		err = tbv_secret_load(&tbv_peers);
	} else {
		mutex_lock(&tbv_peers.lock);
		err = change_membership(words, count);
		mutex_unlock(&tbv_peers.lock);
	}
	argv_free(words);
	review_logins();
	return err ?: size;
}

static DEVICE_ATTR_RO(membership);
static DEVICE_ATTR_RO(refusals);
static DEVICE_ATTR_RO(public_key);
static DEVICE_ATTR_WO(control);

static struct attribute *files[] = {
	&dev_attr_membership.attr,
	&dev_attr_refusals.attr,
	&dev_attr_public_key.attr,
	&dev_attr_control.attr,
	NULL,
};

static const struct attribute_group folder = { .name = "trust",
					       .attrs = files };

/* Comes before the first login. */
int tbv_membership_init(struct device *parent)
{
	int err;

	owner = parent;
	mutex_lock(&tbv_peers.lock);
	if (tbv_params.admits == TBV_ADMITS_MEMBERS)
		tbv_trust_await_loading(&tbv_peers);
	else if (tbv_params.admits == TBV_ADMITS_CABLED)
		tbv_trust_close(&tbv_peers);
	mutex_unlock(&tbv_peers.lock);
	err = sysfs_create_group(&owner->kobj, &folder);
	if (!err)
		kobject_uevent(&owner->kobj, KOBJ_CHANGE);
	return err;
}

void tbv_membership_exit(void)
{
	sysfs_remove_group(&owner->kobj, &folder);
}
