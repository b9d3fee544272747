// SPDX-License-Identifier: GPL-2.0-only
/* The files that show peers, the topology and totals. */

#include <linux/debugfs.h>
#include <linux/etherdevice.h>

#include "kernel/link/detours.h"
#include "kernel/sysfs.h"
#include "kernel/tb/control.h"
#include "kernel/verbs/verbs.h"

struct tbv_peer_dir {
	struct kobject kobj;
	struct tbv_kpeer *peer;
};

/* One of a family of files that share a show function. */
struct tbv_peer_file {
	struct kobj_attribute attr;
	u32 which;
};

enum {
	PEER_STATE,
	PEER_NAME,
	PEER_GUID,
	PEER_MAC,
	PEER_RAILS_UP,
	PEER_DETOURS_UP,
	PEER_POLLING,
};

static struct kobject *peers_dir;
static struct tbv_peer_dir *peer_dirs[TBV_MAX_PEERS];
static struct dentry *debug_dir;

static struct tbv_kpeer *peer_of(struct kobject *kobj)
{
	return container_of(kobj, struct tbv_peer_dir, kobj)->peer;
}

static u32 which(struct kobj_attribute *attr)
{
	return container_of(attr, struct tbv_peer_file, attr)->which;
}

static ssize_t describe_peer(struct tbv_kpeer *peer, u32 field, char *text)
{
	static const char *const states[] = {
		[TBV_PEER_UNUSED] = "unused",
		[TBV_PEER_CONNECTING] = "connecting",
		[TBV_PEER_UP] = "up",
		[TBV_PEER_INTERRUPTED] = "interrupted",
	};
	const struct tbv_link_tx *tx = &peer->napi.channel.link.tx;
	u8 mac[ETH_ALEN];

	switch (field) {
	case PEER_STATE:
		return sysfs_emit(text, "%s\n", states[peer->core.state]);
	case PEER_NAME:
		return sysfs_emit(text, "%s\n", peer->core.name);
	case PEER_GUID:
		return sysfs_emit(text, "%016llx\n", peer->core.guid);
	case PEER_MAC:
		u64_to_ether_addr(peer->core.mac, mac);
		return sysfs_emit(text, "%pM\n", mac);
	case PEER_RAILS_UP:
		return sysfs_emit(text, "%u\n", READ_ONCE(tx->cabled_up));
	case PEER_POLLING:
		return sysfs_emit(text, "%d\n", READ_ONCE(peer->napi.polled));
	default:
		return sysfs_emit(text, "%u\n", READ_ONCE(tx->detours_up));
	}
}

static ssize_t peer_show(struct kobject *kobj, struct kobj_attribute *attr,
			 char *text)
{
	ssize_t length;

	mutex_lock(&tbv_peers.lock);
	length = describe_peer(peer_of(kobj), which(attr), text);
	mutex_unlock(&tbv_peers.lock);
	return length;
}

static ssize_t cpu_show(struct kobject *kobj, struct kobj_attribute *attr,
			char *text)
{
	return sysfs_emit(text, "%d\n",
			  tbv_cpu_of(&peer_of(kobj)->napi.cores, which(attr)));
}

static ssize_t counter_show(struct kobject *kobj, struct kobj_attribute *attr,
			    char *text)
{
	const u64 *counters = peer_of(kobj)->napi.channel.link.counters;

	return sysfs_emit(text, "%llu\n", READ_ONCE(counters[which(attr)]));
}

#define PEER_FILE(name, show, which)                                         \
	(&(&(struct tbv_peer_file){ __ATTR(name, 0444, show, NULL), which }) \
		  ->attr.attr)
#define COUNTER_FILE(id, name) PEER_FILE(name, counter_show, TBV_##id),

static struct attribute *peer_files[] = {
	PEER_FILE(state, peer_show, PEER_STATE),
	PEER_FILE(name, peer_show, PEER_NAME),
	PEER_FILE(guid, peer_show, PEER_GUID),
	PEER_FILE(mac, peer_show, PEER_MAC),
	PEER_FILE(rails_up, peer_show, PEER_RAILS_UP),
	PEER_FILE(detours_up, peer_show, PEER_DETOURS_UP),
	PEER_FILE(polling, peer_show, PEER_POLLING),
	PEER_FILE(receiving_cpu, cpu_show, TBV_ROLE_RECEIVER),
	PEER_FILE(sending_cpu, cpu_show, TBV_ROLE_SENDER),
	NULL,
};

static struct attribute *counter_files[] = { TBV_COUNTERS(COUNTER_FILE) NULL };

static const struct attribute_group *peer_groups[] = {
	&(const struct attribute_group){ .attrs = peer_files },
	&(const struct attribute_group){ .name = "counters",
					 .attrs = counter_files },
	NULL,
};

static void release_peer_dir(struct kobject *kobj)
{
	kfree(container_of(kobj, struct tbv_peer_dir, kobj));
}

static const struct kobj_type peer_type = {
	.release = release_peer_dir,
	.sysfs_ops = &kobj_sysfs_ops,
	.default_groups = peer_groups,
};

int tbv_sysfs_add_peer(struct tbv_kpeer *peer)
{
	struct tbv_peer_dir *dir = kzalloc(sizeof(*dir), GFP_KERNEL);
	int err;

	if (!dir)
		return -ENOMEM;
	dir->peer = peer;
	err = kobject_init_and_add(&dir->kobj, &peer_type, peers_dir, "peer%u",
				   peer->napi.index);
	if (err)
		kobject_put(&dir->kobj);
	else
		peer_dirs[peer->napi.index] = dir;
	return err;
}

static int summary_show(struct seq_file *file, void *data)
{
	struct tbv_peer_totals totals;

	tbv_peers_count(&totals);
	seq_printf(file, "version: %s\n", TBV_VERSION);
	seq_printf(file, "peers_up: %u\n", totals.peers_up);
	seq_printf(file, "rails_up: %u\n", totals.rails_up);
	seq_printf(file, "links_with_job: %u\n", totals.jobs);
	tbv_objects_show(file);
	for (u32 i = 0; i < TBV_COUNTER_COUNT; i++)
		seq_printf(file, "%s: %llu\n", counter_files[i]->name,
			   tbv_peers_counter(i));
	seq_printf(file, "drop_malformed_hello: %ld\n",
		   atomic_long_read(&tbv_bad_hellos));
	return 0;
}
DEFINE_SHOW_ATTRIBUTE(summary);

static ssize_t topology_show(struct device *dev, struct device_attribute *attr,
			     char *text)
{
	return tbv_detours_show_topology(text);
}

static DEVICE_ATTR_RO(topology);

int tbv_sysfs_init(struct device *parent)
{
	int err;

	peers_dir = kobject_create_and_add("peers", &parent->kobj);
	if (!peers_dir)
		return -ENOMEM;
	err = device_create_file(parent, &dev_attr_topology);
	if (err) {
		kobject_put(peers_dir);
		return err;
	}
	debug_dir = debugfs_create_dir(KBUILD_MODNAME, NULL);
	debugfs_create_file("summary", 0444, debug_dir, NULL, &summary_fops);
	return 0;
}

/* The cables are gone, so no peer is added meanwhile. */
void tbv_sysfs_exit(void)
{
	debugfs_remove(debug_dir);
	device_remove_file(kobj_to_dev(peers_dir->parent), &dev_attr_topology);
	for (u32 i = 0; i < TBV_MAX_PEERS && peer_dirs[i]; i++)
		kobject_put(&peer_dirs[i]->kobj);
	kobject_put(peers_dir);
}
