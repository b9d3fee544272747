// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Chooses the ports of a job, as tbv env would or as NCCL will. */
#include "model/ports.h"

static struct devices room_for(size_t count)
{
	return (struct devices){ .item = scratch(count *
						 sizeof(struct device)) };
}

bool has_port(const struct devices *ports, const struct device *port)
{
	for (size_t i = 0; i < ports->count; i++)
		if (same(ports->item[i].name, port->name) &&
		    ports->item[i].port == port->port)
			return true;
	return false;
}

static void add_port(struct devices *ports, const struct device *port)
{
	if (!has_port(ports, port))
		ports->item[ports->count++] = *port;
}

/* NCCL cannot mix link layers, and one of another rate is for storage or the LAN. */
static bool is_equal(const struct device *port, const struct device *best)
{
	return port->kind == KIND_CARD && best->kind == KIND_CARD &&
	       port->active && (port->infiniband || port->address) &&
	       port->infiniband == best->infiniband &&
	       port->gbps == best->gbps && same(port->driver, best->driver);
}

struct devices choose_ports(const struct list *wanted)
{
	struct devices all = list_devices(), ports = room_for(all.count + 1);

	for (size_t i = 0; i < wanted->count; i++)
		add_port(&ports, need_device(wanted->item[i]));
	if (ports.count)
		return ports;
	add_port(&ports, need_device(NULL));
	for (size_t i = 0; i < all.count; i++)
		if (is_equal(&all.item[i], ports.item))
			add_port(&ports, &all.item[i]);
	return ports;
}

/* NCCL_IB_HCA is [^][=]NAME[:PORT],... and a name is a prefix without '='. */
static bool hca_matches(const char *setting, const struct device *device,
			bool exactly)
{
	struct list entries = split(setting + strspn(setting, "^="), ",");

	for (size_t i = 0; i < entries.count; i++) {
		struct list parts = split(entries.item[i], ":");

		if (parts.count &&
		    (exactly ? same : starts_with)(device->name,
						   parts.item[0]) &&
		    (parts.count < 2 || atoi(parts.item[1]) == device->port))
			return true;
	}
	return false;
}

bool hca_selects(const char *setting, const struct device *device)
{
	bool excludes = *setting == '^';

	if (!setting[strspn(setting, "^=,")])
		return true;
	return hca_matches(setting, device, setting[excludes] == '=') !=
	       excludes;
}

struct devices ports_of_job(const struct list *wanted)
{
	struct devices usual = choose_ports(wanted), all = list_devices();
	struct devices ports = room_for(all.count);
	const char *setting = getenv("NCCL_IB_HCA");

	if (wanted->count || !setting || !*setting)
		return usual;
	for (size_t i = 0; i < all.count; i++) {
		const struct device *port = &all.item[i];

		/* NCCL passes over a port that is down, though the user meant it. */
		if (port->kind == usual.item->kind &&
		    hca_selects(setting, port) &&
		    (port->active || hca_matches(setting, port, true)))
			add_port(&ports, port);
	}
	return ports.count ? ports : usual;
}

struct devices ports_left_out(const struct devices *chosen)
{
	struct devices all = list_devices(), ports = room_for(all.count);

	for (size_t i = 0; i < all.count; i++)
		if (all.item[i].active && all.item[i].kind == KIND_CARD &&
		    chosen->item->kind == KIND_CARD &&
		    !has_port(chosen, &all.item[i]))
			add_port(&ports, &all.item[i]);
	return ports;
}
