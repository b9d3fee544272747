// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * The membership. Hosts close theirs one after another, so a closed one can still
 * grow in three ways, each of which is used up: a seat on a cable, the neighbours
 * of a member that has not settled, and the key of a member that has none yet.
 *
 * A member is its key, and its GUID and its name follow that.
 */

#include "engine/login/peers.h"

/* An honest host is refused only while its introduction or its key is on the way. */
#define HELLOS_TO_REPORT 8

#define tbv_for_each_member(trust, member) \
	for ((member) = (trust)->members;  \
	     (member) < (trust)->members + (trust)->member_count; (member)++)

static struct tbv_member *find_member(struct tbv_peers *peers, u64 guid)
{
	struct tbv_member *member;

	tbv_assert_held(&peers->lock);
	tbv_for_each_member(&peers->trust, member)
		if (member->host.guid == guid)
			return member;
	return NULL;
}

static struct tbv_cable_id *find_seat(struct tbv_peers *peers,
				      const struct tbv_cable_id *cable)
{
	struct tbv_trust *trust = &peers->trust;

	tbv_assert_held(&peers->lock);
	for (u32 i = 0; i < trust->seat_count; i++)
		if (!memcmp(&trust->seats[i], cable, sizeof(*cable)))
			return &trust->seats[i];
	return NULL;
}

static struct tbv_cable_id *seat_of(struct tbv_leg *leg)
{
	return tbv_is_cable(leg) ? find_seat(leg->peers, &leg->cable) : NULL;
}

static bool fits(const struct tbv_member *member, const struct tbv_host *host)
{
	return member && (!tbv_is_key(&member->host.key) ||
			  tbv_same_key(&member->host.key, &host->key));
}

static bool is_linked(struct tbv_peers *peers, const struct tbv_member *member)
{
	struct tbv_peer *peer;

	tbv_for_each_peer(peers, peer)
		if (peer->guid == member->host.guid && !list_empty(&peer->legs))
			return peer->state != TBV_PEER_INTERRUPTED;
	return false;
}

/* The member that @host was under another GUID. A copy takes no linked one's place. */
static struct tbv_member *find_former(struct tbv_peers *peers,
				      const struct tbv_host *host)
{
	struct tbv_member *member;

	tbv_assert_held(&peers->lock);
	tbv_for_each_member(&peers->trust, member)
		if (tbv_is_key(&host->key) && member->host.guid != host->guid &&
		    tbv_same_key(&member->host.key, &host->key) &&
		    !is_linked(peers, member))
			return member;
	return NULL;
}

static void remove_member(struct tbv_trust *trust, struct tbv_member *member)
{
	*member = trust->members[--trust->member_count];
}

static void remove_seat(struct tbv_trust *trust, struct tbv_cable_id *seat)
{
	*seat = trust->seats[--trust->seat_count];
}

/* Once root picks hosts by name, none may come in unasked. */
static void end_set_up(struct tbv_trust *trust)
{
	struct tbv_member *member;

	tbv_for_each_member(trust, member)
		if (member->stage < TBV_SETTLED)
			member->stage = TBV_SETTLED;
	trust->seat_count = 0;
}

static bool same_name(const struct tbv_host *a, const struct tbv_host *b)
{
	return !memcmp(a->name, b->name, sizeof(a->name));
}

static bool same_host(const struct tbv_host *a, const struct tbv_host *b)
{
	return a->guid == b->guid && tbv_same_key(&a->key, &b->key) &&
	       same_name(a, b);
}

static void drop_outsiders(struct tbv_peers *peers)
{
	struct tbv_peer *peer;

	tbv_for_each_peer(peers, peer) {
		const struct tbv_host host = { .key = peer->key };

		if (peers->trust.closed && tbv_peer_in_use(peer) &&
		    !fits(find_member(peers, peer->guid), &host))
			tbv_peer_drop(peers, peer, TBV_PEER_NO_MEMBER);
	}
}

void tbv_trust_set_key(struct tbv_peers *peers, const struct tbv_login_key *key,
		       bool lasts)
{
	tbv_assert_held(&peers->lock);
	peers->trust.key = *key;
	peers->trust.key_lasts = lasts;
	peers->trust.loading &= !lasts;
}

/* It replaces a member that has its GUID. Returns whether there was room. */
bool tbv_trust_admit(struct tbv_peers *peers, const struct tbv_host *host,
		     enum tbv_stage stage)
{
	struct tbv_member *member = find_member(peers, host->guid);
	struct tbv_trust *trust = &peers->trust;

	if (!member && trust->member_count == TBV_MAX_MEMBERS)
		return false;
	member = member ?: &trust->members[trust->member_count++];
	*member = (struct tbv_member){ *host, stage };
	if (stage == TBV_NAMED)
		end_set_up(trust);
	drop_outsiders(peers);
	peers->ops->members_changed(peers);
	return true;
}

bool tbv_trust_add_seat(struct tbv_peers *peers,
			const struct tbv_cable_id *cable)
{
	struct tbv_trust *trust = &peers->trust;

	if (find_seat(peers, cable))
		return true;
	if (trust->seat_count == TBV_MAX_SEATS)
		return false;
	trust->seats[trust->seat_count++] = *cable;
	return true;
}

/* Returns whether @cable had one. */
bool tbv_trust_end_seat(struct tbv_peers *peers,
			const struct tbv_cable_id *cable)
{
	struct tbv_cable_id *seat = find_seat(peers, cable);

	if (!seat)
		return false;
	remove_seat(&peers->trust, seat);
	peers->ops->members_changed(peers);
	return true;
}

bool tbv_trust_forget(struct tbv_peers *peers, u64 guid)
{
	struct tbv_member *member = find_member(peers, guid);

	if (!member)
		return false;
	remove_member(&peers->trust, member);
	end_set_up(&peers->trust);
	drop_outsiders(peers);
	return true;
}

/* Comes before the first login. */
void tbv_trust_await_loading(struct tbv_peers *peers)
{
	tbv_trust_close(peers);
	peers->trust.loading = true;
}

void tbv_trust_close(struct tbv_peers *peers)
{
	tbv_assert_held(&peers->lock);
	peers->trust.closed = true;
	drop_outsiders(peers);
}

/* Admits the hosts that are linked now. Returns whether there was room. */
bool tbv_trust_close_on_links(struct tbv_peers *peers)
{
	struct tbv_peer *peer;
	bool room = true;

	tbv_for_each_peer(peers, peer) {
		struct tbv_host host = { .guid = peer->guid, .key = peer->key };

		memcpy(host.name, peer->name, sizeof(host.name));
		if (tbv_peer_in_use(peer))
			room &= tbv_trust_admit(peers, &host, TBV_ARRIVING);
	}
	tbv_trust_close(peers);
	return room;
}

void tbv_trust_open(struct tbv_peers *peers)
{
	tbv_assert_held(&peers->lock);
	peers->trust.closed = false;
	peers->trust.loading = false;
	peers->trust.member_count = 0;
	peers->trust.seat_count = 0;
}

struct tbv_host tbv_sender_of(const struct tbv_hello *hello)
{
	struct tbv_host host = { .guid = hello->host_id };

	if (hello->key_lasts)
		host.key = hello->key;
	memcpy(host.name, hello->name, sizeof(host.name));
	return host;
}

/* A seat comes before the names, which hosts that were never named share. */
enum tbv_standing tbv_trust_judge(struct tbv_leg *leg,
				  const struct tbv_hello *hello)
{
	struct tbv_member *member = find_member(leg->peers, hello->host_id);
	const struct tbv_host host = tbv_sender_of(hello);
	struct tbv_trust *trust = &leg->peers->trust;

	if (!trust->closed || fits(member, &host))
		return TBV_WELCOME;
	if (member)
		return hello->key_lasts ? TBV_OTHER_KEY : TBV_KEY_NOT_LOADED;
	if (find_former(leg->peers, &host) ||
	    (seat_of(leg) && trust->member_count < TBV_MAX_MEMBERS))
		return TBV_WELCOME;
	tbv_for_each_member(trust, member)
		if (same_name(&member->host, &host) && !fits(member, &host))
			return TBV_OTHER_KEY;
	return TBV_STRANGER;
}

/* For a fresh hello. Notes a refusal, and reports one that persists. */
bool tbv_trust_is_mutual(struct tbv_leg *leg, const struct tbv_hello *hello)
{
	struct tbv_refusal *noted = &leg->refusal;
	const struct tbv_refusal latest = {
		.host = tbv_sender_of(hello),
		.ours = tbv_trust_judge(leg, hello),
		.theirs = hello->standing,
	};

	if (latest.ours == TBV_WELCOME && latest.theirs == TBV_WELCOME) {
		noted->host.guid = 0;
		return true;
	}
	if (!same_host(&noted->host, &latest.host) ||
	    noted->ours != latest.ours || noted->theirs != latest.theirs)
		*noted = latest;
	if (++noted->hellos == HELLOS_TO_REPORT)
		leg->peers->ops->refused(leg->peers, noted);
	return false;
}

/* For a welcome host whose leg has joined. It uses up what has let it in. */
void tbv_trust_enrol(struct tbv_leg *leg, const struct tbv_hello *hello)
{
	struct tbv_member *member = find_member(leg->peers, hello->host_id);
	const struct tbv_host host = tbv_sender_of(hello);
	struct tbv_trust *trust = &leg->peers->trust;
	struct tbv_cable_id *seat = seat_of(leg);
	enum tbv_stage stage = member ? member->stage : TBV_ARRIVING;
	struct tbv_member *former = NULL;

	if (!trust->closed ||
	    (member && !seat && same_host(&member->host, &host)))
		return;
	if (!member || !tbv_is_key(&member->host.key))
		former = find_former(leg->peers, &host);
	if (former) {
		stage = max(stage, former->stage);
		remove_member(trust, former);
	}
	if (seat)
		remove_seat(trust, seat);
	tbv_trust_admit(leg->peers, &host, stage);
}

static void move_down(struct tbv_peers *peers, struct tbv_member *member,
		      enum tbv_stage stage)
{
	if (!member || member->stage >= stage)
		return;
	member->stage = stage;
	peers->ops->members_changed(peers);
}

/* What is behind it when it comes back may have been plugged in since. */
void tbv_trust_lose_link(struct tbv_peers *peers, u64 guid)
{
	move_down(peers, find_member(peers, guid), TBV_FORMING);
}

static bool is_logging_in(const struct tbv_leg *leg)
{
	if (!tbv_is_cable(leg) || leg->refusal.host.guid)
		return false;
	return list_empty(&leg->node) ||
	       !READ_ONCE(leg->peer->channel->link.tx.cabled_up);
}

/* Take these before the neighbours, so that no host falls between the two. */
u8 tbv_trust_marks(struct tbv_peers *peers)
{
	struct tbv_trust *trust = &peers->trust;
	u8 marks = trust->closed ? TBV_MARK_CLOSED : 0;
	struct tbv_member *member;
	struct tbv_leg *leg;

	tbv_assert_held(&peers->lock);
	if (trust->seat_count)
		marks |= TBV_MARK_EXPECTING;
	list_for_each_entry(leg, &peers->legs, entry)
		if (is_logging_in(leg))
			marks |= TBV_MARK_EXPECTING;
	tbv_for_each_member(trust, member)
		if (member->stage == TBV_NAMED)
			marks |= TBV_MARK_NAMING;
	return marks;
}

/* The map shows the host with @guid to have these @marks and @neighbours. */
void tbv_trust_introduce(struct tbv_peers *peers, u64 guid, u8 marks,
			 const u64 *neighbours, u32 count)
{
	struct tbv_member *member = find_member(peers, guid);
	bool closed = marks & TBV_MARK_CLOSED;

	/* A host that root has named there is no business of its older peers. */
	if (member && member->stage == TBV_FORMING && marks & TBV_MARK_NAMING)
		move_down(peers, member, TBV_SETTLED);
	if (!member || member->stage > (closed ? TBV_FORMING : TBV_ARRIVING))
		return;
	for (u32 i = 0; i < count; i++) {
		const struct tbv_host host = { .guid = neighbours[i] };

		if (host.guid != peers->guid && !find_member(peers, host.guid))
			tbv_trust_admit(peers, &host, TBV_ARRIVING);
	}
	if (!(marks & TBV_MARK_EXPECTING))
		move_down(peers, member, closed ? TBV_SETTLED : TBV_FORMING);
	else if (closed)
		move_down(peers, member, TBV_FORMING);
}
