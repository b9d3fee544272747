// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Scripted cases: whom a closed membership admits, and whom it keeps out. */

#include "trust.h"

#define FLOOD_SECONDS 5

SCRIPT(stranger_gets_no_link_until_it_is_admitted)
{
	start_pair(3);
	plug(1, 2);
	expect_standing(1, 2, TBV_STRANGER);
	check(host_of(1)->refusals_reported == 1, "the report is repeated");
	expect_no_link(1, 2);
	expect_no_link(0, 2);

	admit(1, 2);
	expect_link(1, 2);
	expect_no_link(0, 2);
	admit(0, 2);
	expect_link(0, 2);
	mesh_stop();
}

/* The line is 3, 2, 0, 1, and only node 0 is closed. */
SCRIPT(stranger_behind_an_open_member_is_not_relayed)
{
	start_nodes(4);
	plug(0, 1);
	plug(0, 2);
	close_node(0);
	plug(2, 3);
	expect_link(2, 3);
	expect_link(1, 2);
	expect_no_link(0, 3);
	expect_no_link(1, 3);
	admit(0, 3);
	expect_link(1, 3);
	mesh_stop();
}

SCRIPT(stranger_is_not_used_as_a_relay)
{
	start_nodes(4);
	plug(0, 1);
	plug(1, 2);
	close_node(0);
	mesh_unplug(1, 2);
	plug(1, 3);
	plug(3, 2);
	check(!mesh_port(0, 2)->channel.link.tx.rails_up,
	      "a link runs through a stranger");
	admit(0, 3);
	expect_link(0, 2);
	mesh_stop();
}

SCRIPT(stranger_cannot_introduce_hosts)
{
	start_nodes(5);
	plug(0, 1);
	plug(1, 2);
	close_node(0);
	mesh_unplug(1, 2);
	plug(1, 3);
	plug(3, 2);
	plug(2, 4);
	/* Only the stranger, node 3, says that node 2 has done this. */
	close_node(2);
	check(host_of(0)->table.trust.member_count == 2, "a host is let in");
	mesh_stop();
}

static void copy_names(u32 from, u32 to, bool guid_too)
{
	memcpy(host_of(to)->name, host_of(from)->name, TBV_NAME_SIZE);
	if (guid_too)
		host_of(to)->table.guid = host_of(from)->table.guid;
}

SCRIPT(copied_guid_or_name_is_called_another_key)
{
	for (u32 guid_too = 0; guid_too < 2; guid_too++) {
		start_pair(3);
		mesh_unplug(0, 1);
		copy_names(1, 2, guid_too);
		plug(0, 2);
		expect_standing(0, 2, TBV_OTHER_KEY);
		plug(0, 1);
		expect_link(0, 1);
		mesh_stop();
	}
}

SCRIPT(member_is_refused_until_it_has_loaded_its_key)
{
	start_nodes(2);
	relay_host_load_key(host_of(1));
	plug(0, 1);
	close_node(0);
	host_of(1)->table.trust.key_lasts = false;
	mesh_restart(1, true);
	run_for(LONG_ENOUGH);
	expect_standing(0, 1, TBV_KEY_NOT_LOADED);
	relay_host_load_key(host_of(1));
	run_for(TBV_SEC);
	expect_link(0, 1);
	mesh_stop();
}

SCRIPT(closed_host_is_silent_until_it_has_loaded_its_key)
{
	start_nodes(2);
	administer(host_of(0), tbv_trust_await_loading);
	plug(0, 1);
	check(!end_at(0, 1)->sent_count, "it refuses its members");
	mesh_stop();
}

SCRIPT(closing_and_loading_keys_disturb_no_link)
{
	u32 tag;

	start_nodes(2);
	plug(0, 1);
	tag = end_at(0, 1)->tag;
	close_node(0);
	close_node(1);
	check(end_at(0, 1)->tag == tag && end_at(0, 1)->in_link,
	      "the cable has logged in again");
	for (u32 node = 0; node < 2; node++)
		check(tbv_same_key(
			      &host_of(node)->table.trust.members[0].host.key,
			      &host_of(!node)->table.trust.key),
		      "node %u has not kept the other's key", node);
	mesh_stop();
}

SCRIPT(seat_admits_one_host_on_its_own_cable)
{
	start_nodes(3);
	relay_host_load_key(host_of(1));
	mesh_close(0, 1 << 1);
	plug(0, 2);
	expect_standing(0, 2, TBV_STRANGER);
	plug(0, 1);
	expect_link(0, 1);
	/* The cable's end would take the seat away too. */
	check(!host_of(0)->table.trust.seat_count, "the seat is not used up");

	mesh_unplug(0, 1);
	host_of(1)->table.guid++;
	relay_host_load_key(host_of(1));
	host_of(1)->name[0] = 'x';
	plug(0, 1);
	expect_standing(0, 1, TBV_STRANGER);
	mesh_stop();
}

SCRIPT(seat_admits_the_open_hosts_behind_it)
{
	start_nodes(5);
	mesh_close(0, 1 << 1);
	plug(2, 3);
	end_at(2, 1)->delay_ns = TBV_SEC / 2;
	mesh_plug(1, 2);
	plug(0, 1);
	expect_link(0, 3);
	plug(3, 4);
	expect_no_link(0, 4);
	mesh_stop();
}

SCRIPT(forgotten_member_loses_its_link_at_once)
{
	start_nodes(4);
	plug(0, 1);
	plug(1, 2);
	/* Node 1 still expects a host, and so could introduce node 2 again. */
	mesh_close(1, 1 << 3);
	close_node(0);
	administer(host_of(0), tbv_trust_forget, host_of(2)->table.guid);
	check(mesh.nodes[0].peers[2]->parting == TBV_PEER_NO_MEMBER,
	      "the link goes on");
	run_for(TBV_SEC);
	check(mesh.nodes[2].peers[0]->parting == TBV_PEER_REFUSES_US,
	      "the other end is not told");
	run_for(LONG_ENOUGH);
	expect_no_link(0, 2);
	expect_link(0, 1);
	mesh_stop();
}

static void expect_no_effect(const struct tbv_hello_wire *hello)
{
	cable_inject(end_at(2, 0), hello);
	run_for(TBV_SEC);
	check(end_at(0, 2)->login.state == TBV_LOGIN_WAITING &&
		      !end_at(0, 2)->login.theirs.nonce,
	      "a hello takes effect");
}

/* Node 1 has gone, and the test plays the host on node 0's other cable. */
static struct tbv_hello start_posing(void)
{
	struct tbv_hello hello;

	start_pair(3);
	hello = end_at(1, 0)->login.ours;
	mesh_unplug(0, 1);
	cable_bind(end_at(0, 2));
	hello.echo = end_at(0, 2)->login.nonce;
	return hello;
}

SCRIPT(recorded_login_admits_nobody)
{
	struct cable *recorded;

	start_posing();
	recorded = end_at(1, 0);
	for (u32 i = 0; i < min(recorded->sent_count, CABLE_MEMORY); i++) {
		struct tbv_hello_wire hello = recorded->sent[i];

		expect_no_effect(&hello);
		hello.echo = cpu_to_le64(end_at(0, 2)->login.nonce);
		expect_no_effect(&hello);
	}
	mesh_stop();
}

SCRIPT(signature_needs_the_key_and_covers_every_bit)
{
	struct tbv_hello hello = start_posing();
	struct tbv_leg leg = end_at(0, 2)->login.leg;
	struct tbv_hello_wire wire, kept;

	wire = signed_by(&host_of(2)->table.trust.key, &leg, &hello);
	expect_no_effect(&wire);
	/* The versions come first, and another's hello is only named. */
	for (u32 bit = 8 * offsetof(struct tbv_hello_wire, flags);
	     bit < 8 * sizeof(wire); bit++) {
		wire = signed_by(&hello.key, &leg, &hello);
		((u8 *)&wire)[bit / 8] ^= 1 << bit % 8;
		if (tbv_hello_accept(&kept, &wire, sizeof(wire)))
			expect_no_effect(&wire);
	}
	leg.way.hosts[0] = cpu_to_le64(1);
	wire = signed_by(&hello.key, &leg, &hello);
	expect_no_effect(&wire);

	wire = signed_by(&hello.key, &end_at(0, 2)->login.leg, &hello);
	tbv_login_take(&end_at(0, 2)->login, &wire, now);
	check(end_at(0, 2)->login.theirs.nonce, "the true one has no effect");
	mesh_stop();
}

SCRIPT(flood_of_hellos_costs_bounded_work)
{
	struct tbv_hello hello = { .host_id = 1,
				   .flags = TBV_HELLO_WANTS_REPLY };
	u32 agreements, answers;
	struct tbv_hello_wire wire;
	struct cable *cable;

	start_pair(2);
	cable = end_at(0, 1);
	agreements = host_of(0)->agreements;
	answers = cable->sent_count;
	for (u32 i = 1; i <= FLOOD_SECONDS * 10000; i++) {
		hello.nonce = i;
		hello.key = key_of(i);
		tbv_hello_build(&wire, &hello);
		cable_inject(cable->far, &wire);
		run_for(100 * TBV_USEC);
	}
	agreements = host_of(0)->agreements - agreements;
	check(agreements <= 4 + FLOOD_SECONDS * 10 &&
		      cable->sent_count - answers <= 2 * agreements,
	      "%u keys are agreed on, and %u hellos sent", agreements,
	      cable->sent_count - answers);
	expect_link(0, 1);
	mesh_stop();
}
