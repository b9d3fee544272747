// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Reads RDMA ports from sysfs, and chooses the best. */
#include "model/device.h"

#include "model/network.h"
#include "util/files.h"

#include <arpa/inet.h>
#include <errno.h>
#include <infiniband/verbs.h>

#define CLASS_FOLDER "/sys/class/infiniband"
#define ROCE_HEADER_BYTES 96

const char *module_parameter(const char *name)
{
	return file_text("/sys/module/" USB4_MODULE "/parameters/%s", name);
}

bool module_serves_only_apple(void)
{
	return same(module_parameter("profile"), "mac_compat");
}

bool module_serves_apple(void)
{
	return module_serves_only_apple() ||
	       same(module_parameter("profile"), "mixed");
}

/* "4: ACTIVE" gives "ACTIVE". */
static const char *after_number(const char *text)
{
	const char *colon = text ? strstr(text, ": ") : NULL;

	return colon ? plain(colon + 2) : NULL;
}

static int gid_rank(const struct in6_addr *gid, const char *type)
{
	int rank = same(type, "RoCE v2") ? 10 : 1;

	if (IN6_IS_ADDR_V4MAPPED(gid))
		return rank +
		       (gid->s6_addr[12] == 169 && gid->s6_addr[13] == 254 ? 2 :
									     3);
	return rank + !IN6_IS_ADDR_LINKLOCAL(gid);
}

static const char *gid_address(const struct in6_addr *gid)
{
	char *text = scratch(INET6_ADDRSTRLEN);

	if (IN6_IS_ADDR_V4MAPPED(gid))
		return inet_ntop(AF_INET, &gid->s6_addr[12], text,
				 INET6_ADDRSTRLEN);
	if (IN6_IS_ADDR_LINKLOCAL(gid))
		return NULL;
	return inet_ntop(AF_INET6, gid, text, INET6_ADDRSTRLEN);
}

static void choose_gid(struct device *device)
{
	const char *port = device->port_folder;
	struct list indexes = file_names(format("%s/gids", port), "[0-9]*");
	int best = 0;

	for (size_t i = 0; i < indexes.count; i++) {
		const char *index = indexes.item[i], *type;
		const char *text = file_text("%s/gids/%s", port, index);
		struct in6_addr gid;

		/* An empty slot is zero but for, on InfiniBand, the prefix. */
		if (!text || inet_pton(AF_INET6, text, &gid) != 1 ||
		    (!gid.s6_addr32[2] && !gid.s6_addr32[3]))
			continue;
		type = file_text("%s/gid_attrs/types/%s", port, index);
		if (gid_rank(&gid, type) <= best)
			continue;
		best = gid_rank(&gid, type);
		device->gid_index = atoi(index);
		device->gid = text;
		device->gid_type = type;
		device->interface =
			file_text("%s/gid_attrs/ndevs/%s", port, index);
		if (device->infiniband)
			return;
		device->address = gid_address(&gid);
	}
}

/* For a port whose GIDs name none: one that is down, IPoIB, or iWARP. */
static const char *find_interface(const struct device *device)
{
	struct list names =
		file_names(format("%s/device/net", device->folder), "*");

	if (device->kind == KIND_USB4) {
		const char *chosen = module_parameter("roce_netdev");

		return chosen && *chosen &&
				       file_exists("/sys/class/net/%s",
						   chosen) ?
			       chosen :
			       USB4_INTERFACE;
	}
	if (device->kind == KIND_APPLE)
		return NULL;
	for (size_t i = 0; i < names.count; i++)
		if (names.count == 1 ||
		    file_number("/sys/class/net/%s/dev_port", names.item[i]) ==
			    device->port - 1)
			return names.item[i];
	return file_text("%s/parent", device->folder);
}

static const char *pci_ancestor(const char *path)
{
	for (; path; path = parent_folder(path))
		if (same(base_name(file_resolve("%s/subsystem", path)), "pci"))
			return path;
	return NULL;
}

static void read_port(struct device *device, const char *name, int port)
{
	const char *folder = format(CLASS_FOLDER "/%s", name);
	const char *at = format("%s/ports/%d", folder, port);
	const char *parent = file_resolve("%s/device", folder);

	*device = (struct device){
		.name = name,
		.port = port,
		.folder = folder,
		.port_folder = at,
		.state = after_number(file_text("%s/state", at)),
		.physical_state = after_number(file_text("%s/phys_state", at)),
		.link_layer = file_text("%s/link_layer", at),
		.gbps = file_real("%s/rate", at),
		.gid_index = -1,
		.mtu = -1,
	};
	device->active = same(device->state, "ACTIVE");
	device->infiniband = same(device->link_layer, "InfiniBand");
	if (same(parent, USB4_FOLDER))
		device->kind = same(file_text("%s/node_desc", folder),
				    APPLE_DESCRIPTION) ?
				       KIND_APPLE :
				       KIND_USB4;
	else if (file_exists("%s/parent", folder) ||
		 starts_with(file_text("%s/node_desc", folder),
			     "Software iWARP"))
		device->kind = KIND_SOFTWARE;
	else
		device->pci_folder = pci_ancestor(parent);
	if (device->pci_folder)
		device->driver = base_name(
			file_resolve("%s/driver", device->pci_folder));

	choose_gid(device);
	device->interface = device->interface ?: find_interface(device);
	if (!device->interface)
		return;
	device->mtu = file_number("/sys/class/net/%s/mtu", device->interface);
	if (device->infiniband ||
	    contains(file_text("%s/node_type", folder), "RNIC"))
		device->address = interface_address(device->interface);
}

struct devices list_devices(void)
{
	struct list names = file_names(CLASS_FOLDER, "*"), owners = {},
		    ports = {};
	struct devices devices;

	for (size_t i = 0; i < names.count; i++) {
		struct list found = file_names(format(CLASS_FOLDER "/%s/ports",
						      names.item[i]),
					       "[1-9]*");

		for (size_t j = 0; j < found.count; j++) {
			list_add(&owners, names.item[i]);
			list_add(&ports, found.item[j]);
		}
	}
	devices.count = ports.count;
	devices.item = scratch(ports.count * sizeof(*devices.item));
	for (size_t i = 0; i < ports.count; i++)
		read_port(&devices.item[i], owners.item[i],
			  atoi(ports.item[i]));
	return devices;
}

static double merit(const struct device *device)
{
	bool reachable = device->infiniband || device->address;

	/* It carries too little for any command to choose it unasked. */
	if (device->kind == KIND_APPLE)
		return -1;
	return device->active * 4e6 + reachable * 2e6 +
	       (device->kind != KIND_SOFTWARE) * 1e6 + device->gbps;
}

const char *port_name(const struct device *device)
{
	return format("%s:%d", device->name, device->port);
}

const char *port_names(const struct devices *ports)
{
	struct list names = {};

	for (size_t i = 0; i < ports->count; i++)
		list_add(&names, port_name(&ports->item[i]));
	return list_join(&names, ",");
}

const struct device *find_device(const char *wanted)
{
	struct devices devices = list_devices();
	const struct device *best = NULL;

	for (size_t i = 0; i < devices.count; i++) {
		const struct device *device = &devices.item[i];

		if (wanted && !alike(wanted, device->name) &&
		    !alike(wanted, port_name(device)) &&
		    !same(wanted, device->interface))
			continue;
		if (!best || merit(device) > merit(best))
			best = device;
	}
	return best;
}

const struct device *need_device(const char *wanted)
{
	const struct device *device = find_device(wanted);
	struct devices devices;

	if (device)
		return device;
	devices = list_devices();
	if (!devices.count)
		die("there is no RDMA device; run tbv up, or see tbv doctor");
	die("there is no RDMA device '%s', only %s", wanted,
	    port_names(&devices));
}

bool is_out_of_namespace(const struct device *device)
{
	return device->kind == KIND_USB4 && !device->address &&
	       !file_exists("/sys/class/net/%s", device->interface);
}

double pcie_lanes_gbps(double gigatransfers, double lanes)
{
	return gigatransfers * lanes * (gigatransfers < 8 ? 0.8 : 128.0 / 130);
}

double pcie_gbps(const struct device *device)
{
	double least = -1;

	for (const char *at = device->pci_folder; at; at = parent_folder(at)) {
		double speed = file_real("%s/current_link_speed", at);
		double width = file_real("%s/current_link_width", at);
		double gbps = pcie_lanes_gbps(speed, width);

		if (speed > 0 && width > 0 && (least < 0 || gbps < least))
			least = gbps;
	}
	return least;
}

double device_ceiling_gbps(const struct device *device)
{
	double pcie = pcie_gbps(device);

	return pcie > 0 && pcie < device->gbps ? pcie : device->gbps;
}

int device_rdma_mtu(const struct device *device)
{
	if (device->infiniband)
		return -1;
	for (int mtu = 4096; mtu >= 256; mtu /= 2)
		if (mtu + ROCE_HEADER_BYTES <= device->mtu)
			return mtu;
	return -1;
}

void describe_device(json_object *object, const struct device *device)
{
	static const char *const kinds[] = { "card", "usb4", "software",
					     "apple" };

	put_text(object, "device", device->name);
	put_whole(object, "port", device->port);
	put_text(object, "kind", kinds[device->kind]);
	put_text(object, "state", device->state);
	put_text(object, "link_layer", device->link_layer);
	put_real(object, "gbps", device->gbps);
	put_text(object, "interface", device->interface);
	put_text(object, "address", device->address);
	put_whole(object, "mtu", device->mtu);
	put_whole(object, "gid_index", device->gid_index);
	put_text(object, "gid_type", device->gid_type);
}

struct ibv_context *open_verbs(const struct device *device)
{
	struct ibv_device **all = ibv_get_device_list(NULL);
	struct ibv_context *context = NULL;
	int error = ENODEV;

	for (size_t i = 0; all && all[i]; i++) {
		if (!same(ibv_get_device_name(all[i]), device->name))
			continue;
		context = ibv_open_device(all[i]);
		error = errno;
	}
	if (all)
		ibv_free_device_list(all);
	errno = error;
	return context;
}

long long port_counter(const struct device *device, const char *name)
{
	long long value =
		file_number("%s/counters/%s", device->port_folder, name);

	if (value >= 0)
		return value;
	return file_number("%s/hw_counters/%s", device->port_folder, name);
}
