// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Scripted cases: how a membership forms, and lasts through ordinary mishaps. */

#include "trust.h"

#define RING_SEEDS 120
#define NO_NODE TBV_MAX_HOSTS

static const struct tbv_trust *trust_of(u32 node)
{
	return &host_of(node)->table.trust;
}

static void expect_members(u32 node, u32 count)
{
	check(trust_of(node)->member_count == count,
	      "node %u has %u members, not %u", node,
	      trust_of(node)->member_count, count);
}

static void copy_key(u32 from, u32 to)
{
	administer(host_of(to), tbv_trust_set_key, &trust_of(from)->key, true);
}

SCRIPT(member_with_a_new_guid_or_name_keeps_its_place)
{
	for (u32 says_goodbye = 0; says_goodbye < 2; says_goodbye++) {
		start_pair(2);
		mesh.guids[1] += 2;
		mesh_restart(1, says_goodbye);
		run_for(LONG_ENOUGH);
		expect_link(0, 1);
		expect_members(0, 1);
		check(trust_of(0)->members[0].host.guid == mesh.guids[1] &&
			      !strcmp(trust_of(0)->members[0].host.name,
				      host_of(1)->name) &&
			      trust_of(0)->members[0].stage == TBV_SETTLED,
		      "the member has not followed its key");
		mesh_stop();
	}
}

SCRIPT(member_cannot_take_the_guid_of_another)
{
	start_pair(3);
	admit(0, 2);
	mesh.guids[1] = mesh.guids[2];
	mesh_restart(1, true);
	run_for(LONG_ENOUGH);
	expect_standing(0, 1, TBV_OTHER_KEY);
	expect_members(0, 2);
	mesh_stop();
}

SCRIPT(clone_takes_no_place_of_a_linked_member)
{
	start_pair(3);
	copy_key(1, 2);
	mesh_plug(0, 2);
	/* Two that evict each other do so without a pause, so look after each step. */
	for (u64 until = now + LONG_ENOUGH; now < until && clock_step();)
		check(trust_of(0)->members[0].host.guid == mesh.guids[1],
		      "the clone takes the member's place");
	expect_standing(0, 2, TBV_STRANGER);
	expect_link(0, 1);

	/* Root may still mean it, and then both keep their places. */
	admit(0, 2);
	mesh_unplug(0, 1);
	mesh_restart(2, true);
	run_for(LONG_ENOUGH);
	plug(0, 1);
	expect_link(0, 1);
	expect_link(0, 2);
	expect_members(0, 2);
	mesh_stop();
}

SCRIPT(seat_ends_with_its_cable)
{
	start_nodes(2);
	relay_host_load_key(host_of(1));
	mesh_close(0, 1 << 1);
	mesh_unplug(0, 1);
	plug(0, 1);
	expect_standing(0, 1, TBV_STRANGER);
	mesh_stop();
}

/*
 * Node 1 closes, perhaps with a laptop that has no driver on its spare port. Much later
 * it admits node 2, which is open and has node 3 behind it. Node 0 may be away meanwhile.
 */
SCRIPT(named_host_becomes_no_member_of_the_neighbours)
{
	for (u32 variant = 0; variant < 4; variant++) {
		start_nodes(5);
		for (u32 node = 0; node < 4; node++)
			relay_host_load_key(host_of(node));
		plug(0, 1);
		mesh_close(1, 1 << 0 | (variant & 1) << 4);
		close_node(0);
		if (variant & 2)
			mesh_unplug(0, 1);
		plug(2, 3);
		plug(1, 2);
		admit(1, 2);
		check(!trust_of(1)->seat_count, "a seat outlasts an admission");
		if (variant & 2)
			plug(0, 1);
		mesh_unplug(2, 3);
		plug(0, 3);
		expect_no_link(0, 3);
		expect_members(0, 1);
		mesh_stop();
	}
}

SCRIPT(newcomer_admits_the_hosts_behind_its_neighbour)
{
	start_pair(3);
	mesh_close(2, 1 << 1);
	plug(1, 2);
	admit(1, 2);
	admit(0, 2);
	expect_link(0, 2);
	mesh_stop();
}

struct ring {
	u32 count;
	bool open_at_first; /* all are linked before the first one closes */
	bool has_keys;
	u32 clone; /* with the key of node 0, or NO_NODE */
	u32 laptop; /* is on a spare port of @laptop_host, or NO_NODE */
	u32 laptop_host;
};

static void pause_a_little(void)
{
	run_for(1 + random_bits() % (3 * TBV_SEC));
}

/* Each host loads the driver and closes, in a random order and at random times. */
static void form(const struct ring *ring)
{
	u32 count = ring->count, closed = 0;

	for (u32 node = 0; ring->open_at_first && node < count; node++)
		mesh_plug(node, (node + 1) % count);
	while (closed != (1U << count) - 1) {
		u32 node = random_bits() % count;
		u32 left = (node + count - 1) % count;
		u32 right = (node + 1) % count;
		u8 cables = 1 << left | 1 << right;

		if (closed >> node & 1)
			continue;
		if (ring->laptop != NO_NODE && node == ring->laptop_host)
			cables |= 1 << ring->laptop;
		(ring->has_keys ? mesh_close : mesh_close_without_key)(node,
								       cables);
		if (!ring->open_at_first && closed >> left & 1)
			mesh_plug(node, left);
		if (!ring->open_at_first && closed >> right & 1)
			mesh_plug(node, right);
		closed |= 1 << node;
		pause_a_little();
	}
}

static void expect_ring(const struct ring *ring, u64 seed)
{
	run_for(LONG_ENOUGH);
	for_each_pair(a, b) {
		bool meant = a < ring->count && b < ring->count;

		check(meant ? mesh_port(a, b)->channel.link.tx.rails_up :
			      !tbv_peer_in_use(&mesh.nodes[a].peers[b]->core),
		      "seed %llu: nodes %u and %u have %s link", seed, a, b,
		      meant ? "no" : "a");
	}
	for (u32 node = 0; node < ring->count; node++) {
		const struct tbv_trust *trust = trust_of(node);

		check(trust->member_count == ring->count - 1 &&
			      !trust->seat_count,
		      "seed %llu: node %u has %u members and %u seats", seed,
		      node, trust->member_count, trust->seat_count);
		for (u32 i = 0; i < trust->member_count; i++)
			check(trust->members[i].stage == TBV_SETTLED &&
				      tbv_is_key(&trust->members[i].host.key) ==
					      ring->has_keys,
			      "seed %llu: a member is not settled", seed);
	}
}

/* It comes back with the driver, to any host, and perhaps with a member's disk. */
static void bring_laptop_back(const struct ring *ring, u64 seed)
{
	if (ring->has_keys && random_bits() % 2)
		copy_key(random_bits() % ring->count, ring->laptop);
	mesh_plug(ring->laptop, ring->laptop_host);
	mesh_plug(ring->laptop,
		  (ring->laptop_host + 1 + random_bits() % (ring->count - 1)) %
			  ring->count);
	expect_ring(ring, seed);
	for (u32 node = 0; node < ring->count; node++)
		mesh_unplug(ring->laptop, node);
}

SCRIPT(ring_forms_in_any_order_and_admits_nobody_else)
{
	for (u64 seed = 1; seed <= RING_SEEDS; seed++) {
		struct ring ring = { .count = 3 + seed % 6 };

		ring.laptop = ring.count;
		start_seeded(min(ring.count + 1, TBV_MAX_HOSTS), seed);
		ring.open_at_first = random_bits() % 2;
		ring.has_keys = random_bits() % 4;
		ring.laptop_host = random_bits() % ring.count;
		ring.clone = ring.has_keys && random_bits() % 3 == 0 ?
				     1 + random_bits() % (ring.count - 1) :
				     NO_NODE;
		if (ring.clone != NO_NODE) {
			relay_host_load_key(host_of(0));
			copy_key(0, ring.clone);
		}
		form(&ring);
		if (ring.laptop != NO_NODE)
			mesh_unplug(ring.laptop, ring.laptop_host);
		expect_ring(&ring, seed);
		if (ring.laptop != NO_NODE)
			bring_laptop_back(&ring, seed);
		for (u32 round = 0; ring.has_keys && round < 2; round++) {
			mesh_change_guid(random_bits() % ring.count,
					 random_bits() | 1);
			expect_ring(&ring, seed);
		}
		mesh_stop();
	}
}
