// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Reads the byte and error counters of a port. */
#include "model/traffic.h"

#include "model/fabric.h"
#include "util/files.h"
#include "util/process.h"

#define ETHERNET_HEADER_BYTES 14
#define ROUTINE_KINDS 5

enum direction {
	TX,
	RX
};

static const char *const error_names[] = {
	/* Ours, first the routine ones. A cable is judged by its rate of loss. */
	"frames_lost",
	"frames_resent",
	"drop_damaged",
	"drop_relay_full",
	"drop_no_route",
	"rail_failures",
	"link_resets",
	"drop_malformed",
	"drop_access_denied",
	"drop_invalid_request",
	"drop_wrong_peer",
	"drop_wrong_psn",
	/* InfiniBand's, then mlx5's, irdma's and soft-RoCE's. */
	"symbol_error",
	"link_downed",
	"port_rcv_errors",
	"port_xmit_discards",
	"packet_seq_err",
	"out_of_sequence",
	"local_ack_timeout_err",
	"RetransSegs",
	"InProtoErrors",
	"rcvd_seq_err",
	"out_of_seq_request",
	"retry_exceeded_err",
	"send_err",
};

_Static_assert(ARRAY_SIZE(error_names) == ERROR_KINDS, "one name each");

/* The first row whose counters exist is the device's. */
static const struct byte_counters {
	const char *name[2][2];
	int bytes_per_count;
} byte_counters[] = {
	{ { { "port_xmit_data" }, { "port_rcv_data" } }, 4 },
	{ { { "ip4OutOctets", "ip6OutOctets" },
	    { "ip4InOctets", "ip6InOctets" } },
	  1 },
	{ { { "tx_bytes" }, { "rx_bytes" } }, 1 },
	{ { { "rdma_tx_bytes" }, { "rdma_rx_bytes" } }, 1 },
};

static long long statistic(const char *interface, enum direction direction,
			   const char *what)
{
	return file_number("/sys/class/net/%s/statistics/%s_%s",
			   interface ?: "", direction == TX ? "tx" : "rx",
			   what);
}

long long interface_bytes(const char *interface)
{
	return statistic(interface, TX, "bytes") +
	       statistic(interface, RX, "bytes");
}

static long long peer_counter(const struct peer *peer, const char *name)
{
	return file_number("%s/counters/%s", peer->folder, name);
}

static void read_peers(struct traffic *traffic)
{
	struct list ids = file_names(PEERS_FOLDER, "peer*");

	traffic->count = ids.count;
	traffic->flow = scratch(traffic->count * sizeof(*traffic->flow));
	for (size_t i = 0; i < traffic->count; i++) {
		const struct peer peer = read_peer(ids.item[i]);
		struct flow *flow = &traffic->flow[i];

		*flow = (struct flow){
			.key = peer.id,
			.name = peer.name,
			.interface = USB4_INTERFACE,
			.present = peer.state,
			.rdma_tx = peer_counter(&peer, "rdma_tx_bytes"),
			.rdma_rx = peer_counter(&peer, "rdma_rx_bytes"),
			.ip_tx = peer_counter(&peer, "ip_tx_bytes"),
			.ip_rx = peer_counter(&peer, "ip_rx_bytes"),
		};
		for (int kind = 0; kind < ERROR_KINDS; kind++)
			flow->errors[kind] =
				peer_counter(&peer, error_names[kind]);
	}
}

static long long card_bytes(const struct device *device,
			    enum direction direction)
{
	for (size_t i = 0; i < ARRAY_SIZE(byte_counters); i++) {
		const char *const *name = byte_counters[i].name[direction];
		long long count = port_counter(device, name[0]);

		if (count < 0)
			continue;
		if (name[1] && port_counter(device, name[1]) > 0)
			count += port_counter(device, name[1]);
		return count * byte_counters[i].bytes_per_count;
	}
	return -1;
}

static void read_shared_wire(struct shared_wire *wire,
			     const struct device *device)
{
	enum {
		IN_SEGMENTS = 10,
		OUT_SEGMENTS
	};
	const char *snmp = file_text("/proc/net/snmp");
	const char *names = snmp ? strstr(snmp, "\nTcp: ") : NULL;
	struct list tcp = split(names ? strchr(names + 1, '\n') : NULL, " \n");

	wire->rdma_packets[TX] = port_counter(device, "sent_pkts");
	wire->rdma_packets[RX] = port_counter(device, "rcvd_pkts");
	wire->loopback_packets = statistic("lo", TX, "packets");
	for (int way = TX; way <= RX; way++) {
		wire->packets[way] =
			statistic(device->interface, way, "packets");
		wire->bytes[way] = statistic(device->interface, way, "bytes");
		if (tcp.count > OUT_SEGMENTS)
			wire->tcp_segments[way] =
				atoll(tcp.item[way == TX ? OUT_SEGMENTS :
							   IN_SEGMENTS]);
	}
}

/*
 * Takes each packet that was not soft-RoCE's for a full one of IP, so the
 * estimate errs against RDMA. Soft-RoCE counts its loopback too, which could
 * hide a TCP stream, hence the second look at TCP's own count.
 */
static void divide_wire(struct traffic *traffic)
{
	const struct shared_wire *wire = &traffic->wire;
	long long ip[2], rdma[2];

	for (int way = TX; way <= RX; way++) {
		long long others = wire->packets[way] - wire->rdma_packets[way];
		long long tcp =
			wire->tcp_segments[way] - wire->loopback_packets;

		others = tcp > others ? tcp : others;
		ip[way] = others > 0 ? others * (traffic->mtu +
						 ETHERNET_HEADER_BYTES) :
				       0;
		if (ip[way] > wire->bytes[way] || !wire->rdma_packets[way])
			ip[way] = wire->bytes[way];
		rdma[way] = wire->bytes[way] - ip[way];
	}
	traffic->flow->rdma_tx = rdma[TX];
	traffic->flow->rdma_rx = rdma[RX];
	traffic->flow->ip_tx = ip[TX];
	traffic->flow->ip_rx = ip[RX];
}

struct traffic read_traffic(const struct device *device)
{
	struct traffic traffic = { .time = now(), .mtu = device->mtu };

	if (device->kind == KIND_USB4) {
		read_peers(&traffic);
		return traffic;
	}
	traffic.count = 1;
	traffic.flow = scratch(sizeof(*traffic.flow));
	*traffic.flow = (struct flow){
		.key = "port",
		.name = "all peers",
		.interface = device->interface,
		.present = true,
		.rdma_tx = card_bytes(device, TX),
		.rdma_rx = card_bytes(device, RX),
		.ip_tx = statistic(device->interface, TX, "bytes"),
		.ip_rx = statistic(device->interface, RX, "bytes"),
	};
	for (int kind = 0; kind < ERROR_KINDS; kind++)
		traffic.flow->errors[kind] =
			port_counter(device, error_names[kind]);
	/* An InfiniBand port counts IPoIB's bytes among its own. */
	if (device->infiniband && traffic.flow->rdma_tx >= 0 &&
	    traffic.flow->ip_tx >= 0)
		traffic.includes_ip = true;
	if (device->kind == KIND_SOFTWARE &&
	    port_counter(device, "sent_pkts") >= 0) {
		traffic.estimated = true;
		read_shared_wire(&traffic.wire, device);
		divide_wire(&traffic);
	}
	return traffic;
}

const struct flow *find_flow(const struct traffic *traffic, const char *key)
{
	for (size_t i = 0; i < traffic->count; i++)
		if (same(traffic->flow[i].key, key))
			return &traffic->flow[i];
	return NULL;
}

/* A counter that went back belongs to a device that was made anew. */
static void subtract(long long *after, long long before)
{
	if (before > 0 && *after >= before)
		*after -= before;
}

static void subtract_flow(struct flow *flow, const struct flow *before)
{
	subtract(&flow->rdma_tx, before->rdma_tx);
	subtract(&flow->rdma_rx, before->rdma_rx);
	subtract(&flow->ip_tx, before->ip_tx);
	subtract(&flow->ip_rx, before->ip_rx);
	for (int kind = 0; kind < ERROR_KINDS; kind++)
		subtract(&flow->errors[kind], before->errors[kind]);
}

static void subtract_wire(struct shared_wire *wire,
			  const struct shared_wire *before)
{
	subtract(&wire->loopback_packets, before->loopback_packets);
	for (int way = TX; way <= RX; way++) {
		subtract(&wire->rdma_packets[way], before->rdma_packets[way]);
		subtract(&wire->packets[way], before->packets[way]);
		subtract(&wire->bytes[way], before->bytes[way]);
		subtract(&wire->tcp_segments[way], before->tcp_segments[way]);
	}
}

static void take_out_ip(long long *rdma, long long ip)
{
	*rdma = *rdma > ip ? *rdma - ip : 0;
}

struct traffic traffic_between(const struct traffic *before,
			       const struct traffic *after)
{
	struct traffic change = *after;

	change.time -= before->time;
	change.flow = scratch(change.count * sizeof(*change.flow));
	for (size_t i = 0; i < change.count; i++) {
		const struct flow *earlier =
			find_flow(before, after->flow[i].key);
		struct flow *flow = &change.flow[i];

		*flow = after->flow[i];
		if (earlier)
			subtract_flow(flow, earlier);
		if (change.includes_ip) {
			take_out_ip(&flow->rdma_tx, flow->ip_tx);
			take_out_ip(&flow->rdma_rx, flow->ip_rx);
		}
	}
	if (change.estimated) {
		subtract_wire(&change.wire, &before->wire);
		divide_wire(&change);
	}
	return change;
}

bool is_routine(const char *counter)
{
	for (int kind = 0; kind < ROUTINE_KINDS; kind++)
		if (same(counter, error_names[kind]))
			return true;
	return false;
}

const char *flow_errors(const struct flow *flow)
{
	struct list found = {};

	for (int kind = ROUTINE_KINDS; kind < ERROR_KINDS; kind++)
		if (flow->errors[kind] > 0)
			list_add(&found, format("%s %lld", error_names[kind],
						flow->errors[kind]));
	return found.count ? list_join(&found, ", ") : NULL;
}

void describe_flow(json_object *object, const struct flow *flow)
{
	json_object *errors;

	put_whole(object, "rdma_tx_bytes", flow->rdma_tx);
	put_whole(object, "rdma_rx_bytes", flow->rdma_rx);
	put_whole(object, "ip_tx_bytes", flow->ip_tx);
	put_whole(object, "ip_rx_bytes", flow->ip_rx);
	errors = put_object(object, "errors");
	for (int kind = 0; kind < ERROR_KINDS; kind++)
		if (flow->errors[kind] >= 0)
			put_whole(errors, error_names[kind],
				  flow->errors[kind]);
}
