// SPDX-License-Identifier: GPL-2.0-only
/* The files that show peers, cables and totals. */

#include <linux/debugfs.h>
#include <linux/etherdevice.h>

#include "kernel/link/relay.h"
#include "kernel/tb/cable.h"
#include "kernel/sysfs.h"
#include "kernel/verbs/verbs.h"

struct tbv_peer_dir {
	struct kobject kobj;
	struct tbv_peer *peer;
};

/* One of a family of files that share a show function. */
struct tbv_peer_file {
	struct kobj_attribute attr;
	u32 which;
};

struct tbv_cable_rail_file {
	struct device_attribute attr;
	u32 lane;
	size_t offset;
};

enum {
	PEER_STATE,
	PEER_NAME,
	PEER_GUID,
	PEER_MAC,
	PEER_RAILS_UP,
	PEER_DETOURS_UP
};

static struct kobject *peers_dir;
static struct tbv_peer_dir *peer_dirs[TBV_MAX_PEERS];
static struct dentry *debug_dir;

static struct tbv_peer *peer_of(struct kobject *kobj)
{
	return container_of(kobj, struct tbv_peer_dir, kobj)->peer;
}

static u32 which(struct kobj_attribute *attr)
{
	return container_of(attr, struct tbv_peer_file, attr)->which;
}

static ssize_t describe_peer(struct tbv_peer *peer, u32 field, char *text)
{
	static const char *const states[] = {
		[TBV_PEER_UNUSED] = "unused",
		[TBV_PEER_CONNECTING] = "connecting",
		[TBV_PEER_UP] = "up",
		[TBV_PEER_INTERRUPTED] = "interrupted",
	};
	const struct tbv_link_tx *tx = &tbv_peer_link(peer)->tx;
	u8 mac[ETH_ALEN];

	switch (field) {
	case PEER_STATE:
		return sysfs_emit(text, "%s\n", states[peer->state]);
	case PEER_NAME:
		return sysfs_emit(text, "%s\n", peer->name);
	case PEER_GUID:
		return sysfs_emit(text, "%016llx\n", peer->guid);
	case PEER_MAC:
		u64_to_ether_addr(peer->mac, mac);
		return sysfs_emit(text, "%pM\n", mac);
	case PEER_RAILS_UP:
		return sysfs_emit(text, "%u\n", READ_ONCE(tx->cabled_up));
	default:
		return sysfs_emit(text, "%u\n", READ_ONCE(tx->detours_up));
	}
}

static ssize_t peer_show(struct kobject *kobj, struct kobj_attribute *attr,
			 char *text)
{
	ssize_t length;

	tbv_peers_lock();
	length = describe_peer(peer_of(kobj), which(attr), text);
	tbv_peers_unlock();
	return length;
}

static ssize_t counter_show(struct kobject *kobj, struct kobj_attribute *attr,
			    char *text)
{
	const u64 *counters = tbv_peer_link(peer_of(kobj))->counters;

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

int tbv_sysfs_add_peer(struct tbv_peer *peer)
{
	struct tbv_peer_dir *dir = kzalloc(sizeof(*dir), GFP_KERNEL);
	int err;

	if (!dir)
		return -ENOMEM;
	dir->peer = peer;
	err = kobject_init_and_add(&dir->kobj, &peer_type, peers_dir, "peer%u",
				   peer->index);
	if (err)
		kobject_put(&dir->kobj);
	else
		peer_dirs[peer->index] = dir;
	return err;
}

static ssize_t state_show(struct device *dev, struct device_attribute *attr,
			  char *text)
{
	static const char *const states[] = {
		[TBV_LOGIN_WAITING] = "login",
		[TBV_LOGIN_OTHER_VERSION] = "other_version",
		[TBV_LOGIN_SAME_GUID] = "same_guid",
		[TBV_LOGIN_REFUSED] = "refused",
		[TBV_LOGIN_JOINED] = "joined",
		[TBV_LOGIN_LEFT] = "left",
	};
	const struct tbv_login *login = dev_get_drvdata(dev);

	return sysfs_emit(text, "%s\n", states[READ_ONCE(login->state)]);
}

static ssize_t cable_peer_show(struct device *dev,
			       struct device_attribute *attr, char *text)
{
	const struct tbv_login *login = dev_get_drvdata(dev);
	const struct tbv_peer *peer = READ_ONCE(login->leg.peer);

	return peer ? sysfs_emit(text, "peer%u\n", peer->index) :
		      sysfs_emit(text, "\n");
}

static ssize_t rails_wanted_show(struct device *dev,
				 struct device_attribute *attr, char *text)
{
	const struct tbv_login *login = dev_get_drvdata(dev);

	return sysfs_emit(text, "%u\n", READ_ONCE(login->rails_agreed));
}

static ssize_t rails_up_show(struct device *dev, struct device_attribute *attr,
			     char *text)
{
	const struct tbv_login *login = dev_get_drvdata(dev);
	u32 count = 0;

	for (u32 i = 0; i < TBV_CABLE_RAILS; i++)
		count += READ_ONCE(login->lanes[i].source.rail.tx.up);
	return sysfs_emit(text, "%u\n", count);
}

static ssize_t peer_versions_show(struct device *dev,
				  struct device_attribute *attr, char *text)
{
	const struct tbv_login *login = dev_get_drvdata(dev);
	u32 versions = READ_ONCE(login->their_versions);

	return sysfs_emit(text, "%u-%u\n", versions >> 16, versions & U16_MAX);
}

static DEVICE_ATTR_RO(state);
static DEVICE_ATTR_RO(rails_wanted);
static DEVICE_ATTR_RO(rails_up);
static DEVICE_ATTR_RO(peer_versions);
static struct device_attribute dev_attr_peer =
	__ATTR(peer, 0444, cable_peer_show, NULL);

static struct attribute *cable_files[] = {
	&dev_attr_state.attr,	      &dev_attr_peer.attr,
	&dev_attr_rails_wanted.attr,  &dev_attr_rails_up.attr,
	&dev_attr_peer_versions.attr, NULL,
};

static ssize_t lane_show(struct device *dev, struct device_attribute *attr,
			 char *text)
{
	const struct tbv_cable_rail_file *file =
		container_of(attr, struct tbv_cable_rail_file, attr);
	const struct tbv_login *login = dev_get_drvdata(dev);
	const struct tbv_cable_rail *lane = &login->lanes[file->lane];
	const void *rail = &lane->source.rail;
	const char *state = "absent";

	if (file->offset)
		return sysfs_emit(
			text, "%llu\n",
			READ_ONCE(*(const u64 *)(rail + file->offset)));
	if (READ_ONCE(lane->source.rail.tx.up))
		state = "up";
	else if (READ_ONCE(lane->in_link))
		state = "probing";
	else if (READ_ONCE(lane->tunnel.out_hopid))
		state = "waiting";
	return sysfs_emit(text, "%s\n", state);
}

#define LANE_FILE(name, lane, offset)                                          \
	(&(&(struct tbv_cable_rail_file){ __ATTR(name, 0444, lane_show, NULL), \
					  lane, offset })                      \
		  ->attr.attr)
#define RAIL_COUNT(name, lane, field) \
	LANE_FILE(name, lane, offsetof(struct tbv_rail, field))
#define LANE_GROUP(lane)                                                \
	(&(const struct attribute_group){                               \
		.name = "rail" #lane,                                   \
		.attrs =                                                \
			(struct attribute *[]){                         \
				LANE_FILE(state, lane, 0),              \
				RAIL_COUNT(tx_bytes, lane, tx.bytes),   \
				RAIL_COUNT(rx_bytes, lane, rx.bytes),   \
				RAIL_COUNT(tx_frames, lane, tx.frames), \
				RAIL_COUNT(rx_frames, lane, rx.frames), \
				NULL,                                   \
			},                                              \
	})

const struct attribute_group *tbv_cable_groups[] = {
	&(const struct attribute_group){ .name = "ibverbs",
					 .attrs = cable_files },
	LANE_GROUP(0),
	LANE_GROUP(1),
	LANE_GROUP(2),
	LANE_GROUP(3),
	NULL,
};

static int summary_show(struct seq_file *file, void *data)
{
	struct tbv_peer_totals totals;

	tbv_peers_count(&totals);
	seq_printf(file, "version: %s\n", TBV_VERSION);
	seq_printf(file, "peers_up: %u\n", totals.peers_up);
	seq_printf(file, "rails_up: %u\n", totals.rails_up);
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
