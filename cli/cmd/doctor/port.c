// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The port, its interface, and its addresses. */
#include "cmd/doctor/doctor.h"
#include "model/fabric.h"
#include "model/firewall.h"
#include "model/host.h"
#include "model/nccl.h"
#include "model/netlink.h"
#include "model/routes.h"
#include "model/traffic.h"
#include "model/system.h"
#include "util/files.h"
#include "util/process.h"

#define FULL_RDMA_MTU 4096
#define ERROR_WATCH_SECONDS 0.2
#define UNASSIGNED_LID 0xffff

static bool is_ours(const char *interface)
{
	return same(interface, USB4_INTERFACE);
}

static const char *mtu_command(const struct device *device, int mtu)
{
	return as_root(format("ip link set dev %s mtu %d",
			      shell_word(device->interface), mtu));
}

static const char *firewall_command(const char *interface, bool ufw)
{
	if (is_ours(interface))
		return as_root("tbv up --trust");
	if (ufw)
		return as_root(
			format("ufw allow in on %s", shell_word(interface)));
	return format(
		"%s && %s",
		as_root(format(
			"firewall-cmd --permanent --zone=trusted --change-interface=%s",
			shell_word(interface))),
		as_root("firewall-cmd --reload"));
}

static void check_state(const struct device *device)
{
	const char *interface = device->interface;

	if (!device->state) {
		finding(UNKNOWN, "port", "the state cannot be read");
		return;
	}
	if (!finding(device->active ? PASS : FAIL, "port",
		     "%s, physical state %s", device->state,
		     device->physical_state ?: "unknown"))
		return;
	if (device->infiniband && same(device->state, "INIT"))
		fix("start a subnet manager, such as opensm, on one node or on the switch",
		    opensm_command());
	else if (!device->infiniband && interface &&
		 !interface_is_up(interface))
		fix(format("bring %s up", interface),
		    as_root(is_ours(interface) ?
				    "tbv up" :
				    format("ip link set dev %s up",
					   shell_word(interface))));
	else if (device->infiniband && same(device->physical_state, "Disabled"))
		fix("enable the port",
		    as_root(format("ibportstate -C %s -P %d -D 0 %d enable",
				   shell_word(device->name), device->port,
				   device->port)));
	else
		fix("check the cable, and that the other end is up", NULL);
}

static void check_rate(const struct device *device)
{
	double best = device->kind == KIND_CARD && !device->infiniband &&
				      device->interface ?
			      best_common_gbps(device->interface) :
			      -1;
	const char *rate = file_text("%s/rate", device->port_folder);
	/* InfiniBand trains one lane of the four when a cable is bad. */
	bool narrow = device->infiniband && contains(rate, "(1X");

	finding(device->link_layer ? PASS : UNKNOWN, "link-layer", "%s",
		device->link_layer ?: "cannot be read");
	if (!device->active)
		return;
	if (device->gbps <= 0)
		finding(UNKNOWN, "rate", "the rate cannot be read");
	else if (finding(narrow || best > device->gbps ? WARN : PASS, "rate",
			 "%s%s", rate,
			 best > 0 ? format("; both ends offer %g Gb/s", best) :
				    ""))
		fix("swap the cable, and look for a forced speed on the switch",
		    NULL);
}

static void check_subnet_manager(const struct device *device)
{
	long long lid = file_number("%s/lid", device->port_folder);
	long long manager = file_number("%s/sm_lid", device->port_folder);

	if (lid < 0 || manager < 0)
		finding(UNKNOWN, "subnet-manager", "the LIDs cannot be read");
	else if (finding(lid % UNASSIGNED_LID && manager % UNASSIGNED_LID ?
				 PASS :
				 FAIL,
			 "subnet-manager",
			 "the port's LID is %lld, the manager's %lld", lid,
			 manager))
		fix("start one, such as opensm, on one node or on the switch",
		    opensm_command());
}

/* A rule can send the subnet elsewhere, whatever the main table says. */
static void check_routes(const struct address *own)
{
	struct list others = addresses_on_link(own);

	if (!others.count || !interface_is_up(own->interface))
		return;
	for (size_t i = 0; i < others.count; i++) {
		const char *other = others.item[i];
		/* A call has no source address yet, and an answer has. */
		const char *way = route_interface(other, NULL);

		if (same(way, own->interface))
			way = route_interface(other, own);
		if (same(way, own->interface))
			continue;
		finding(FAIL, "route",
			"the kernel sends %s by %s, and not by %s", other,
			way ?: "a route that drops packets", own->interface);
		fix("a VPN or another rule that ip rule lists has taken the subnet; allow the local network in its settings, or until the next boot put a rule before it",
		    as_root(format(
			    "ip%s rule add to %s/%d table main priority 1",
			    own->family == AF_INET6 ? " -6" : "", own->text,
			    own->prefix)));
		return;
	}
	finding(PASS, "route", "the kernel sends the subnet of %s by %s",
		own->text, own->interface);
}

static void check_address(const struct device *device)
{
	const struct address *address = own_address(device->address);
	const char *interface = device->interface ?: "its interface", *other;

	if (!device->address) {
		finding(FAIL, "address",
			"%s has no IP address, so the port has no GID that a peer can reach",
			interface);
		if (is_ours(interface))
			fix("give it one", as_root("tbv up"));
		else
			fix("give it one, with another last number on each host and another subnet on each link",
			    as_root(format(
				    "ip address add 192.168.100.1/24 dev %s",
				    shell_word(interface))));
		return;
	}
	other = address ? interface_routing(address, interface) : NULL;
	if (other) {
		finding(FAIL, "address", "%s/%d on %s overlaps a network on %s",
			address->text, address->prefix, interface, other);
		fix("give each link a subnet of its own", NULL);
	} else if (address && is_ours(interface) &&
		   address_is_taken(interface, address) == 1) {
		finding(FAIL, "address", "a peer also has %s", address->text);
		fix("choose another on one of the two; give it, if you gave this one",
		    as_root("tbv up"));
	} else {
		finding(PASS, "address", "%s has %s", interface,
			device->address);
		if (address)
			check_routes(address);
	}
}

static void check_gid(const struct device *device)
{
	const char *set = nccl_setting("NCCL_IB_GID_INDEX");

	if (!device->address)
		return;
	if (!device->gid_type) {
		finding(UNKNOWN, "gid", "the GID's type cannot be read");
	} else if (!same(device->gid_type, "RoCE v2")) {
		finding(WARN, "gid", "%s has no RoCE v2 GID, only %s",
			device->address, device->gid_type);
		fix("put the card in RoCE v2 mode; for an E810, devlink's enable_roce",
		    NULL);
	} else if (set && atoi(set) >= 0 && atoi(set) != device->gid_index &&
		   !same(file_text("%s/gid_attrs/types/%d", device->port_folder,
				   atoi(set)),
			 "RoCE v2")) {
		finding(FAIL, "gid", "%s is no RoCE v2 GID; %s is at index %d",
			nccl_setting_text("NCCL_IB_GID_INDEX"), device->address,
			device->gid_index);
		fix("look it up on each node, as it moves when addresses change",
		    "eval \"$(tbv env)\"");
	} else if (set && atoi(set) >= 0 && atoi(set) != device->gid_index) {
		finding(WARN, "gid", "%s, but %s is at index %d",
			nccl_setting_text("NCCL_IB_GID_INDEX"), device->address,
			device->gid_index);
		fix("look it up on each node, as it moves when addresses change",
		    "eval \"$(tbv env)\"");
	} else {
		finding(PASS, "gid", "index %d is RoCE v2 for %s",
			device->gid_index, device->address);
	}
}

static void check_cm_mode(const struct device *device)
{
	const char *path = format(
		"/sys/kernel/config/rdma_cm/%s/ports/%d/default_roce_mode",
		device->name, device->port);
	const char *mode = file_text("%s", path);

	if (!mode)
		finding(UNKNOWN, "cm-mode",
			"configfs does not show it; the kernel's default is RoCE v2");
	else if (finding(same(mode, "RoCE v2") ? PASS : WARN, "cm-mode",
			 "rdma_cm uses %s", mode))
		fix("choose RoCE v2",
		    format("echo 'RoCE v2' | %s",
			   as_root(format("tee %s", shell_word(path)))));
}

static void check_mtu(const struct exam *exam)
{
	const struct device *device = exam->device;
	int derived = device_rdma_mtu(device),
	    rdma = exam->active_mtu ?: derived;
	bool healthy = rdma >= FULL_RDMA_MTU &&
		       (device->infiniband || derived >= FULL_RDMA_MTU);

	if (rdma < 0)
		finding(UNKNOWN, "mtu", "the MTU cannot be read");
	else if (device->infiniband && finding(healthy ? PASS : WARN, "mtu",
					       "the RDMA MTU is %d", rdma))
		fix("raise it in the subnet manager's partition settings",
		    NULL);
	else if (!device->infiniband && device->interface &&
		 finding(healthy ? PASS : WARN, "mtu",
			 "%s has MTU %d, and the RDMA MTU is %d",
			 device->interface, device->mtu, rdma))
		fix("raise it on both ends and on any switch between",
		    mtu_command(device, JUMBO_MTU));
}

static void check_errors(const struct device *device)
{
	const char *changes = format("/sys/class/net/%s/carrier_changes",
				     device->interface ?: "");
	struct traffic before = read_traffic(device), after, change;
	long long flaps = file_number("%s", changes);
	struct list rising = {}, past = {};
	bool counted = false;

	pause_for(ERROR_WATCH_SECONDS);
	after = read_traffic(device);
	change = traffic_between(&before, &after);
	for (size_t i = 0; i < change.count; i++) {
		for (int kind = 0; kind < ERROR_KINDS; kind++)
			counted |= after.flow[i].errors[kind] >= 0;
		list_extend(&rising, WORDS(flow_errors(&change.flow[i])));
		list_extend(&past, WORDS(flow_errors(&after.flow[i])));
	}
	if (file_number("%s", changes) != flaps)
		list_add(&rising, "carrier_changes");
	if (rising.count) {
		finding(WARN, "link-errors", "rising now: %s",
			list_join(&rising, ", "));
		fix("swap the cable; for sequence errors on a switch, see PFC",
		    NULL);
	} else if (!counted) {
		finding(UNKNOWN, "link-errors",
			"the device shows no error counters");
	} else {
		finding(PASS, "link-errors", "none%s%s",
			past.count ? " now; earlier: " : "",
			list_join(&past, ", "));
	}
}

static void check_firewall(const char *interface)
{
	struct firewall firewall = {
		.description = "the firewall is not in these files"
	};

	if (system_is_live())
		firewall = read_firewall(interface);
	if (firewall.admits == ADMITS_UNKNOWN)
		finding(UNKNOWN, "firewall", "%s; --peer HOST tests it",
			firewall.description);
	else if (finding(firewall.admits == ADMITS_ALL ? PASS : FAIL,
			 "firewall", "%s", firewall.description))
		fix("NCCL, Ray and MPI listen on any port, so trust the interface; this trusts whatever is plugged into it",
		    firewall_command(interface, firewall.kind == FIREWALL_UFW));
}

void check_apple_port(const struct device *device)
{
	check_state(device);
	check_errors(device);
}

void check_port(const struct exam *exam)
{
	const struct device *device = exam->device;

	if (is_out_of_namespace(device)) {
		finding(FAIL, "interface",
			"%s is not in this network namespace, so the port has no GID here",
			device->interface);
		fix("run the job in the host's network; " CONTAINER_ADVICE,
		    NULL);
		return;
	}
	check_state(device);
	check_rate(device);
	if (device->infiniband) {
		check_subnet_manager(device);
	} else {
		check_address(device);
		check_gid(device);
		if (device->kind == KIND_CARD)
			check_cm_mode(device);
	}
	if (rdma_follows_mtu(device))
		check_mtu(exam);
	else
		finding(PASS, "mtu",
			"RDMA over USB4 does not depend on the MTU, which sizes only IP packets");
	check_errors(device);
	if (device->interface)
		check_firewall(device->interface);
}
