// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Decides who may join a link. A link's token is the pair of nonces of the login
 * that founded it. The host with the lower GUID picks that login, and the other
 * follows its proof. While the link lives, only proof of the token admits a leg.
 */

#include "engine/login/peers.h"

/*
 * Shows the token without giving it away. It holds for one sender, login and way,
 * so no host can join itself to a link by passing hellos on along another way.
 */
u64 tbv_proof(const struct tbv_leg *leg, const struct tbv_secret *token,
	      const struct tbv_hello *hello)
{
	const struct {
		__le64 host_id, nonce, echo;
		struct tbv_way way;
	} claim = {
		.host_id = cpu_to_le64(hello->host_id),
		.nonce = cpu_to_le64(hello->nonce),
		.echo = cpu_to_le64(hello->echo),
		.way = leg->way,
	};

	return leg->peers->ops->hash(token, &claim, sizeof(claim)) | 1;
}

static struct tbv_peer *find_peer(struct tbv_peers *peers, u64 guid)
{
	struct tbv_peer *peer;

	tbv_assert_held(&peers->lock);
	tbv_for_each_peer(peers, peer)
		if (peer->guid == guid)
			return peer;
	return NULL;
}

/* Gives our @hello the standing of the sender of @to, and any proof that it is due. */
void tbv_leg_answer(struct tbv_leg *leg, const struct tbv_hello *to,
		    struct tbv_hello *hello)
{
	struct tbv_peer *peer;

	tbv_mutex_lock(&leg->peers->lock);
	hello->standing = tbv_trust_judge(leg, to);
	peer = find_peer(leg->peers, to->host_id);
	if (peer && tbv_peer_in_use(peer) && hello->standing == TBV_WELCOME)
		hello->proof = tbv_proof(leg, &peer->token, hello);
	tbv_mutex_unlock(&leg->peers->lock);
}

/* For a leg that has joined. One that founded its link may yet have to be. */
bool tbv_leg_is_shown_token(struct tbv_leg *leg, const struct tbv_hello *hello)
{
	bool shown;

	tbv_mutex_lock(&leg->peers->lock);
	shown = hello->proof == tbv_proof(leg, &leg->peer->token, hello);
	tbv_mutex_unlock(&leg->peers->lock);
	return shown;
}

static struct tbv_peer *spare_peer(struct tbv_peers *peers)
{
	u32 count = peers->count;
	struct tbv_peer *peer;

	tbv_for_each_peer(peers, peer)
		if (!tbv_peer_in_use(peer) && !peer->users)
			return peer;
	if (count == TBV_MAX_PEERS)
		return NULL;
	peers->ops->grow(peers);
	return peers->table[count];
}

static bool is_live(const struct tbv_peer *peer, u64 now)
{
	if (list_empty(&peer->legs))
		return false;
	return READ_ONCE(peer->channel->link.tx.rails_up) ||
	       (peer->state == TBV_PEER_CONNECTING &&
		now < peer->since + TBV_CONNECT_GRACE_NS);
}

static void admit(struct tbv_leg *leg, struct tbv_peer *peer,
		  const struct tbv_hello *hello)
{
	peer->users += !leg->peer;
	peer->closing = false;
	WRITE_ONCE(leg->peer, peer);
	list_add_tail(&leg->node, &peer->legs);
	peer->key = tbv_sender_of(hello).key;
	tbv_trust_enrol(leg, hello);
}

static enum tbv_admission found_link(struct tbv_leg *leg, struct tbv_peer *peer,
				     const struct tbv_hello *hello, u64 now)
{
	struct tbv_peers *peers = leg->peers;
	bool leads = peers->guid < hello->host_id;
	const struct tbv_secret token = { {
		leads ? hello->echo : hello->nonce,
		leads ? hello->nonce : hello->echo,
	} };

	if (peer && is_live(peer, now))
		return TBV_NOT_PROVEN;
	if (!leads && hello->proof != tbv_proof(leg, &token, hello))
		return TBV_AWAITS_LEADER;
	if (peer && tbv_peer_in_use(peer))
		tbv_peer_drop(peers, peer, TBV_PEER_STARTED_ANEW);
	peer = peer ?: spare_peer(peers);
	if (!peer)
		return TBV_NO_ROOM;
	tbv_peer_found(peers, peer, hello, &token, now);
	admit(leg, peer, hello);
	return TBV_ADMITTED;
}

/* @hello is signed and echoes our nonce. A leg with a peer joins no other. */
enum tbv_admission tbv_leg_join(struct tbv_leg *leg,
				const struct tbv_hello *hello, u64 now)
{
	enum tbv_admission answer = TBV_ADMITTED;
	struct tbv_peers *peers = leg->peers;
	struct tbv_peer *peer;

	tbv_mutex_lock(&peers->lock);
	peer = find_peer(peers, hello->host_id);
	if (!tbv_trust_is_mutual(leg, hello))
		answer = TBV_UNTRUSTED;
	else if (tbv_claims_others_mac(peers, hello))
		answer = TBV_NOT_PROVEN;
	else if (peer && tbv_peer_in_use(peer) &&
		 hello->proof == tbv_proof(leg, &peer->token, hello))
		admit(leg, peer, hello);
	else
		answer = found_link(leg, peer, hello, now);
	tbv_mutex_unlock(&peers->lock);
	return answer;
}
