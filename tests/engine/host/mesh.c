// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Builds a mesh from ports, and knows which ways it should end up with. */

#include <sys/mman.h>

#include "mesh.h"

#define SETTLE_NS (120 * TBV_SEC)
#define PORT_MEMORY (TBV_TX_WINDOW * TBV_FRAME_SIZE + sizeof(struct port))

struct mesh mesh;

/* Most of it is never touched. */
static void *map_zeros(size_t size)
{
	void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE,
			    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	check(memory != MAP_FAILED, "out of memory");
	return memory;
}

static void review_soon(struct relay_host *relay)
{
	struct node *node = container_of(relay, struct node, relay);

	timer_hasten(&node->review, now + up_to(node->latency_ns));
}

static void review(struct timer *timer)
{
	struct node *node = container_of(timer, struct node, review);

	timer_hasten(timer, relay_host_review(&node->relay, now));
}

static void rails_changed(struct port *port)
{
	review_soon(&container_of(port->host, struct node, host)->relay);
}

static void arrived(struct tbv_channel *channel)
{
	port_interrupt(to_port(channel));
}

/* In no relation to the nodes' order, since the lower one leads a link. */
static u64 guid_of(u64 index)
{
	return relay_hash(mesh.count, &index, sizeof(index));
}

static void start_relay(u32 index)
{
	struct node *node = &mesh.nodes[index];

	node->relay = (struct relay_host){ .arrived = arrived,
					   .review_soon = review_soon };
	relay_host_init(&node->relay, &node->host, guid_of(index), true);
	for (u32 i = 0; i < mesh.count; i++)
		if (i != index)
			node->peers[i] =
				relay_host_add_peer(&node->relay, guid_of(i),
						    &node->ports[i]->channel);
}

void mesh_start(u32 count, const struct network_shape *shape)
{
	mesh = (struct mesh){ .nodes = map_zeros(count * sizeof(struct node)),
			      .count = count };
	net.rails_changed = rails_changed;
	relay_host_seed(random_bits());
	for_each_pair(a, b)
		mesh.nodes[a].ports[b] = map_zeros(PORT_MEMORY);
	for (u32 i = 0; i < count; i++) {
		network_init_host(&mesh.nodes[i].host, shape);
		timer_init(&mesh.nodes[i].review, ON_HOST_0 << i, review);
		start_relay(i);
	}
	for_each_pair(a, b) {
		struct port *port = mesh_port(a, b);

		port->host = &mesh.nodes[a].host;
		port->far = mesh_port(b, a);
		port_init(port, ON_HOST_0 << a, (u8 *)(port + 1), shape);
	}
}

void mesh_stop(void)
{
	for_each_pair(a, b)
		port_stop(mesh_port(a, b));
	for (u32 i = 0; i < mesh.count; i++)
		relay_host_stop(&mesh.nodes[i].relay);
	for_each_pair(a, b)
		munmap(mesh_port(a, b), PORT_MEMORY);
	munmap(mesh.nodes, mesh.count * sizeof(struct node));
	net.rails_changed = NULL;
}

static void set_plugged(u32 a, u32 b, bool plugged)
{
	struct port *port = mesh_port(a, b);

	mesh.cables[a] = (mesh.cables[a] & ~(1U << b)) | plugged << b;
	for (u32 i = 0; i < port->wire_count; i++)
		port->wires[i].cuts = !plugged;
}

void mesh_cut(u32 a, u32 b)
{
	set_plugged(a, b, false);
	set_plugged(b, a, false);
}

void mesh_notice_cut(u32 a, u32 b)
{
	struct port *port = mesh_port(a, b);

	for (u32 i = 0; i < port->wire_count; i++)
		wire_detach(&port->wires[i]);
}

static void plug_end(u32 a, u32 b, u64 token)
{
	struct relay_peer *peer = mesh.nodes[a].peers[b];
	struct port *port = mesh_port(a, b);

	mesh_notice_cut(a, b);
	if (peer->token && peer->token != token)
		relay_host_drop(&mesh.nodes[a].relay, peer);
	peer->token = token;
	peer->was_up = true;
	set_plugged(a, b, true);
	for (u32 i = 0; i < port->wire_count; i++)
		wire_attach(&port->wires[i], net.tags_made + 1 + i);
}

/* The cable's login is the module's, so only its outcome is here. */
void mesh_plug(u32 a, u32 b)
{
	u64 token = mesh.nodes[a].peers[b]->token;

	if (!token || token != mesh.nodes[b].peers[a]->token)
		token = random_bits() | 1;
	plug_end(a, b, token);
	plug_end(b, a, token);
	net.tags_made += MAX_WIRES;
}

void mesh_reboot(u32 node)
{
	check(!mesh.cables[node], "a node reboots with a cable in");
	for (u32 i = 0; i < mesh.count; i++)
		if (i != node)
			mesh_notice_cut(node, i);
	relay_host_stop(&mesh.nodes[node].relay);
	start_relay(node);
}

/* Counts the walks of each length until one arrives, which are shortest ways. */
static u32 shortest_ways(u32 from, u32 to)
{
	u32 walks[TBV_MAX_HOSTS + 1][TBV_MAX_HOSTS] = {}, length = 0;

	walks[0][from] = 1;
	for (; length < TBV_MAX_HOSTS && !walks[length][to]; length++)
		for_each_pair(a, b)
			if (mesh.cables[a] >> b & 1)
				walks[length + 1][b] += walks[length][a];
	return walks[length][to];
}

static bool is_settled(void)
{
	for_each_pair(a, b) {
		const struct port *port = mesh_port(a, b);
		const struct tbv_link_tx *tx = &port->channel.link.tx;
		u32 cabled = mesh.cables[a] >> b & 1 ? port->wire_count : 0;

		if (tx->cabled_up != cabled ||
		    tx->detours_up != (cabled ? 0 : shortest_ways(a, b)))
			return false;
	}
	return true;
}

void mesh_settle(void)
{
	u64 give_up = now + SETTLE_NS;

	while (!is_settled())
		for (u32 i = 0; i < 256; i++)
			check(clock_step() && now < give_up,
			      "the links do not get the shortest ways");
}
