// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * The handshake of a closed host, on two cables. An outsider may say anything under
 * its own keys, and repeat or damage whatever the member or the victim has said.
 */

#include "input.h"
#include "relay_victim.h"

#define CABLES 2U
#define RECORDS 16U
#define OUTSIDERS_KEYS 100

enum action {
	MEMBER_SPEAKS,
	OUTSIDER_SPEAKS,
	REPLAY,
	LET_TIME_PASS,
	REPLUG,
	FORGET_OR_ADMIT,
	ACTION_COUNT,
};

static struct relay_host *const host = &relay_victim.host;

static struct {
	struct end {
		struct tbv_login login;
		u64 answered; /* the last of its nonces that the member has echoed */
	} ends[CABLES];
	struct tbv_hello_wire records[RECORDS];
	u32 record_count;
	u32 plugs;
	bool is_member;
} run;

static void record(struct tbv_login *login, const struct tbv_hello_wire *hello)
{
	(void)login;
	run.records[run.record_count++ % RECORDS] = *hello;
}

static void raise_nothing(struct tbv_login *login)
{
	struct end *end = container_of(login, struct end, login);
	const struct tbv_login_key key = key_of(GUID_FAR);

	check(run.is_member && login->theirs.host_id == GUID_FAR &&
		      tbv_same_key(&login->theirs.key, &key),
	      "an outsider gets rails");
	check(end->answered == login->nonce, "an old login gets rails");
}

static void quiet_nothing(struct tbv_login *login, bool on_purpose)
{
	(void)login, (void)on_purpose;
}

static void plug(struct end *end)
{
	static const struct tbv_login_ops ops = { .send = record,
						  .raise = raise_nothing,
						  .quiet = quiet_nothing };

	tbv_login_start(&end->login, &ops,
			&(const struct tbv_leg){ .peers = &host->table });
	run.plugs++;
}

static void unplug(struct end *end)
{
	tbv_login_leave(&end->login, false);
	tbv_login_end(&end->login);
}

static struct tbv_hello take_hello(struct input *input, const struct end *end)
{
	const struct tbv_peer *far = &relay_victim.far->core;
	const struct tbv_login *login = &end->login;
	struct tbv_hello hello = {
		.host_id = GUID_FAR,
		.key = key_of(GUID_FAR),
		.key_lasts = true,
		.nonce = take(input, 1) % 4 + 1,
		.echo = take_near(input, login->nonce),
		.serial = take_near(input, login->theirs.serial),
		.serial_seen = take_near(input, login->ours.serial),
		.flags = take(input, 1),
	};
	struct tbv_secret token = tbv_peer_in_use(far) ? far->token :
							 founding_token(&hello);

	hello.proof = take_near(input, tbv_proof(&login->leg, &token, &hello));
	return hello;
}

static struct tbv_hello_wire members_hello(struct input *input, struct end *end)
{
	struct tbv_hello hello = take_hello(input, end);
	struct tbv_hello_wire wire;

	hello.flags &= TBV_HELLO_WANTS_REPLY | TBV_HELLO_LEAVING |
		       TBV_HELLO_FOR_GOOD;
	hello.standing = take(input, 1) % 4;
	hello.echo = end->login.nonce;
	end->answered = hello.echo;
	wire = signed_by(&hello.key, &end->login.leg, &hello);
	record(NULL, &wire);
	return wire;
}

static struct tbv_hello_wire outsiders_hello(struct input *input,
					     const struct end *end)
{
	const struct tbv_login_key own =
		key_of(OUTSIDERS_KEYS + take(input, 1));
	struct tbv_hello hello = take_hello(input, end);
	u8 choice = take(input, 1);

	hello.host_id = take_near(input, hello.host_id);
	hello.key_lasts = choice & 1;
	if (choice & 2)
		hello.key = own;
	return signed_by(&own, &end->login.leg, &hello);
}

/* One bit at most is changed, or the fuzzer would copy the expected signature in. */
static struct tbv_hello_wire recorded_hello(struct input *input,
					    const struct end *end)
{
	struct tbv_hello_wire wire = run.records[take(input, 1) % RECORDS];
	u32 bit = take(input, 2);

	if (bit < 8 * sizeof(wire))
		((u8 *)&wire)[bit / 8] ^= 1 << bit % 8;
	else if (bit % 2)
		wire.echo = cpu_to_le64(end->login.nonce);
	return wire;
}

static void forget_or_admit(void)
{
	const struct tbv_host member = { .guid = GUID_FAR,
					 .key = key_of(GUID_FAR) };

	if (run.is_member)
		administer(host, tbv_trust_forget, GUID_FAR);
	else
		administer(host, tbv_trust_admit, &member, TBV_SETTLED);
	run.is_member = !run.is_member;
}

static void act(struct input *input)
{
	enum action action = take(input, 1) % ACTION_COUNT;
	struct end *end = &run.ends[take(input, 1) % CABLES];
	struct tbv_hello_wire wire = {}, kept;

	switch (action) {
	case MEMBER_SPEAKS:
		wire = members_hello(input, end);
		break;
	case OUTSIDER_SPEAKS:
		wire = outsiders_hello(input, end);
		break;
	case REPLAY:
		wire = recorded_hello(input, end);
		break;
	case LET_TIME_PASS:
		victim.now += take(input, 1) * 25 * TBV_MSEC;
		break;
	case REPLUG:
		unplug(end);
		plug(end);
		break;
	default:
		forget_or_admit();
	}
	if (tbv_hello_accept(&kept, &wire, sizeof(wire)))
		tbv_login_take(&end->login, &kept, victim.now);
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	struct input input = { data, size };

	memset(&run, 0, sizeof(run));
	victim_start();
	relay_victim_start(take(&input, 1) % 2 ? GUID_LOWER_VICTIM :
						 GUID_HIGHER_VICTIM,
			   false);
	administer(host, tbv_trust_close_on_links);
	relay_host_load_key(host);
	forget_or_admit();
	for (u32 i = 0; i < CABLES; i++)
		plug(&run.ends[i]);
	while (input.size) {
		act(&input);
		for (u32 i = 0; i < CABLES; i++)
			tbv_login_run(&run.ends[i].login, victim.now);
		check(host->table.trust.member_count == 2U + run.is_member,
		      "an outsider has become a member");
		check(host->agreements <= 4 * run.plugs + CABLES * 10 *
								  victim.now /
								  TBV_SEC,
		      "keys are agreed on without bound");
	}
	for (u32 i = 0; i < CABLES; i++)
		unplug(&run.ends[i]);
	relay_victim_stop();
	victim_stop();
	return 0;
}
