// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Scripted cases: who may join a link, and when it is given up. */

#include "../script.h"
#include "mesh.h"

#define TIMEOUT_NS (3 * TBV_SEC)

/* Node 0 is linked to node 1 by two cables. Node 2 is not plugged in. */
static void start_three(void)
{
	const struct network_shape shape = {
		.rails = 2,
		.capacity = TBV_RX_CAPACITY,
		.depth = TBV_DEFAULT_DEPTH,
	};

	clock_start(1, 0);
	mesh_start(3, &shape);
	mesh_plug(0, 1);
	mesh_settle();
	run_for(TBV_SEC);
}

static struct cable *end_at(u32 node, u32 towards)
{
	return mesh.nodes[node].ends[towards];
}

static const struct relay_peer *peer_of(u32 node)
{
	return mesh.nodes[node].peers[!node];
}

static void expect_the_first_link(void)
{
	for (u32 node = 0; node < 2; node++)
		check(!peer_of(node)->parting &&
			      mesh_port(node, !node)
					      ->channel.link.tx.cabled_up == 2,
		      "node %u has lost its link or a rail", node);
}

static void expect_refusal(enum tbv_login_state state)
{
	mesh_plug(0, 2);
	run_for(60 * TBV_SEC);
	check(end_at(0, 2)->login.state == state,
	      "the third host's cable is in state %u",
	      end_at(0, 2)->login.state);
	expect_the_first_link();
	mesh_stop();
}

SCRIPT(guid_of_a_live_peer_is_refused)
{
	start_three();
	mesh.nodes[2].relay.table.guid = mesh.nodes[1].relay.table.guid;
	expect_refusal(TBV_LOGIN_REFUSED);
}

SCRIPT(mac_of_a_live_peer_is_refused)
{
	start_three();
	memcpy(mesh.nodes[2].relay.mac, mesh.nodes[1].relay.mac, 6);
	expect_refusal(TBV_LOGIN_REFUSED);
}

SCRIPT(our_own_guid_is_refused)
{
	start_three();
	mesh.nodes[2].relay.table.guid = mesh.nodes[0].relay.table.guid;
	expect_refusal(TBV_LOGIN_SAME_GUID);
}

SCRIPT(peer_cannot_take_anothers_mac_later)
{
	start_three();
	mesh_plug(0, 2);
	mesh_settle();
	memcpy(mesh.nodes[2].relay.mac, mesh.nodes[1].relay.mac, 6);
	run_for(10 * TBV_SEC);
	check(mesh.nodes[0].peers[2]->core.mac != peer_of(0)->core.mac,
	      "two peers have one MAC");
	mesh_stop();
}

SCRIPT(no_earlier_hello_disturbs_a_link)
{
	struct tbv_hello_wire recorded[CABLE_MEMORY];
	struct cable *cable;
	u32 count, tag;

	start_three();
	cable = end_at(1, 0);
	/* Node 0 keeps its nonce, so the recorded hellos echo it. */
	cable_unbind(cable, false);
	run_for(TBV_SEC);
	cable_bind(cable);
	run_for(10 * TBV_SEC);
	count = cable->sent_count;
	check(count <= CABLE_MEMORY, "a login takes too many hellos");
	memcpy(recorded, cable->sent, sizeof(recorded));
	tag = cable->far->tag;
	/* An honest hello would soon cover the harm up. */
	cable->loss_ppm = PPM;
	for (u32 i = 0; i < count; i++) {
		cable_inject(cable, &recorded[i]);
		run_for(TBV_MSEC);
		check(cable->far->tag == tag && cable->far->in_link &&
			      cable->far->login.theirs.rails_ready,
		      "hello %u takes effect again", i);
	}
	expect_the_first_link();
	mesh_stop();
}

/* Otherwise each end could found the link on another cable. */
SCRIPT(only_the_lower_guid_founds_a_link)
{
	start_three();
	for (u32 node = 0; node <= 2; node += 2) {
		struct cable *cable = end_at(node, 2 - node);
		struct tbv_hello hello = {
			.host_id = cable->far->host->table.guid,
			.nonce = 1,
			.key = key_of(1),
		};
		struct tbv_hello_wire wire;

		cable->loss_ppm = PPM;
		cable_bind(cable);
		hello.echo = cable->login.nonce;
		wire = signed_by(&hello.key, &cable->login.leg, &hello);
		cable_inject(cable->far, &wire);
		run_for(TBV_MSEC);
		check((cable->login.state == TBV_LOGIN_JOINED) ==
			      (cable->host->table.guid < hello.host_id),
		      "node %u is in state %u", node, cable->login.state);
	}
	mesh_stop();
}

SCRIPT(hello_that_echoes_nothing_is_only_answered)
{
	struct tbv_hello_wire wire;
	struct tbv_hello hello;

	start_three();
	hello = end_at(1, 0)->login.ours;
	hello.echo++;
	hello.flags = TBV_HELLO_LEAVING;
	wire = signed_by(&hello.key, &end_at(0, 1)->login.leg, &hello);
	cable_inject(end_at(1, 0), &wire);
	run_for(TBV_MSEC);
	expect_the_first_link();
	mesh_stop();
}

SCRIPT(other_version_is_named_and_harms_no_link)
{
	struct tbv_hello_wire wire = { .version_min = cpu_to_le16(1),
				       .version_max = cpu_to_le16(1) };

	start_three();
	cable_bind(end_at(0, 2));
	cable_inject(end_at(2, 0), &wire);
	cable_inject(end_at(1, 0), &wire);
	run_for(TBV_MSEC);
	check(end_at(0, 2)->login.state == TBV_LOGIN_OTHER_VERSION &&
		      end_at(0, 2)->login.their_versions == 0x10001,
	      "the version is not named");
	check(end_at(0, 1)->login.state == TBV_LOGIN_JOINED,
	      "a joined cable believes it");
	mesh_stop();
}

static void expect_parting(u32 node, enum tbv_parting why)
{
	check(peer_of(node)->parting == why,
	      "node %u gives its link up for reason %u", node,
	      peer_of(node)->parting);
}

/* Each leads in turn. */
SCRIPT(host_that_starts_anew_inherits_no_link)
{
	for (u32 node = 0; node < 2; node++) {
		start_three();
		mesh_restart(!node, false);
		mesh_settle();
		expect_parting(node, TBV_PEER_STARTED_ANEW);
		mesh_stop();
	}
}

SCRIPT(goodbye_ends_the_link_at_once)
{
	start_three();
	for_each_cable(cable, 1, 0)
		cable_unbind(cable, true);
	run_for(TBV_MSEC);
	expect_parting(0, TBV_PEER_SHUT_DOWN);
	mesh_stop();
}

SCRIPT(link_outlives_its_cables_until_the_timeout)
{
	start_three();
	mesh.nodes[0].relay.timeout_ns = TIMEOUT_NS;
	mesh_cut(0, 1);
	mesh_notice_cut(0, 1);
	run_for(TIMEOUT_NS - TBV_SEC);
	mesh_plug(0, 1);
	mesh_settle();
	run_for(TBV_SEC);
	expect_the_first_link();

	mesh_cut(0, 1);
	mesh_notice_cut(0, 1);
	run_for(TIMEOUT_NS + TBV_SEC);
	expect_parting(0, TBV_PEER_SILENT);
	mesh_plug(0, 1);
	mesh_settle();
	expect_parting(1, TBV_PEER_STARTED_ANEW);
	mesh_stop();
}

/* Its cables stay bound, so they must notice and log in again. */
SCRIPT(link_that_is_given_up_is_founded_again)
{
	start_three();
	relay_host_drop(&mesh.nodes[0].relay, mesh.nodes[0].peers[1]);
	mesh_settle();
	expect_parting(1, TBV_PEER_STARTED_ANEW);
	mesh_stop();
}

SCRIPT(hello_of_another_host_on_a_cable_ends_the_link)
{
	start_three();
	cable_unbind(end_at(1, 0) + 1, false);
	end_at(1, 0)->loss_ppm = PPM;
	cable_unbind(end_at(1, 0), false);
	run_for(TBV_MSEC);
	/* It gets no further, since a simulated wire belongs to one link. */
	mesh.nodes[1].relay.table.guid = mesh.nodes[0].relay.table.guid;
	end_at(1, 0)->loss_ppm = 0;
	cable_bind(end_at(1, 0));
	run_for(TBV_SEC);
	expect_parting(0, TBV_PEER_REPLACED);
	mesh_stop();
}

/* One end has joined on the other's proof, which then loses that link unheard. */
SCRIPT(leg_starts_over_when_the_proof_lapses)
{
	for (u32 node = 0; node < 2; node++) {
		struct cable *ours, *theirs;
		u32 tag;

		start_three();
		ours = end_at(node, !node);
		theirs = ours->far;
		mesh_cut(0, 1);
		mesh_notice_cut(0, 1);
		mesh_notice_cut(1, 0);
		ours->wire->cuts = 0;
		theirs->wire->cuts = 0;
		cable_bind(ours);
		cable_bind(theirs);
		theirs->loss_ppm = PPM;
		while (!theirs->sent_count ||
		       theirs->delivered != theirs->sent_count)
			clock_step();
		theirs->loss_ppm = 0;
		while (ours->login.state != TBV_LOGIN_JOINED)
			clock_step();
		check(theirs->login.state != TBV_LOGIN_JOINED,
		      "both have joined");
		tag = tbv_login_tag(&ours->login, 0);
		relay_host_drop(theirs->host, mesh.nodes[!node].peers[node]);
		run_for(20 * TBV_SEC);
		check(ours->wire->rail.tx.up, "the rail stays down");
		check(tbv_login_tag(&ours->login, 0) != tag,
		      "the new link would take the old one's frames");
		expect_parting(node, TBV_PEER_STARTED_ANEW);
		mesh_stop();
	}
}
