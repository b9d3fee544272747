// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Runs the engine's login on a wire. Hellos keep their order, as on a cable. */

#include "cable.h"

#define ANY_HOPID TBV_FIRST_HOPID

static struct cable *to_cable(struct tbv_login *login)
{
	return container_of(login, struct cable, login);
}

/* Only the newest is kept, as in the module. */
void cable_inject(struct cable *cable, const struct tbv_hello_wire *hello)
{
	struct cable *far = cable->far;

	if (!far->bound)
		return;
	far->mail = *hello;
	far->has_mail = true;
	timer_hasten(&far->work, now);
}

static void deliver(struct timer *timer)
{
	struct cable *cable = container_of(timer, struct cable, delivery);
	u32 index = cable->delivered;

	if (happens(cable->replay_ppm))
		index -= below(
			min(index, CABLE_MEMORY - (cable->sent_count - index)) +
			1);
	else if (!happens(cable->repeat_ppm))
		cable->delivered++;
	if (!cable->wire->cuts && !happens(cable->loss_ppm))
		cable_inject(cable, &cable->sent[index % CABLE_MEMORY]);
	if (cable->delivered != cable->sent_count)
		timer_set(timer, now + 1 + up_to(cable->delay_ns));
}

static void send_hello(struct tbv_login *login,
		       const struct tbv_hello_wire *hello)
{
	struct cable *cable = to_cable(login);

	if (cable->wire->cuts ||
	    cable->sent_count - cable->delivered == CABLE_MEMORY)
		return;
	cable->sent[cable->sent_count++ % CABLE_MEMORY] = *hello;
	timer_hasten(&cable->delivery, now + 1 + up_to(cable->delay_ns));
}

static void describe(struct tbv_login *login, struct tbv_hello *hello,
		     bool joined)
{
	hello->rails_wanted = 1;
	hello->hopids[0] = joined ? ANY_HOPID : 0;
	hello->rails_ready = joined && login->theirs.hopids[0];
}

static void raise_rail(struct tbv_login *login)
{
	struct cable *cable = to_cable(login);
	u32 tag = tbv_login_tag(login, 0);

	check(login->leg.peer->channel == &cable->wire->port->channel,
	      "a cable has joined the link to another host");
	if (cable->in_link || !login->theirs.rails_ready)
		return;
	check(tag != cable->tag, "a rail gets a tag that it has had");
	cable->tag = tag;
	cable->in_link = tbv_leg_add_rail(&login->leg, &cable->wire->rail, tag);
	wire_wrap_soon(cable->wire);
}

static void quiet_rail(struct tbv_login *login, bool on_purpose)
{
	struct cable *cable = to_cable(login);

	(void)on_purpose;
	if (cable->in_link)
		tbv_leg_remove_rail(&login->leg, &cable->wire->rail);
	cable->in_link = false;
}

static const struct tbv_login_ops ops = {
	.send = send_hello,
	.describe = describe,
	.raise = raise_rail,
	.quiet = quiet_rail,
};

static void run_login(struct timer *timer)
{
	struct cable *cable = container_of(timer, struct cable, work);
	struct tbv_hello_wire hello;
	u64 deadline;

	if (cable->has_mail) {
		cable->has_mail = false;
		check(tbv_hello_accept(&hello, &cable->mail, sizeof(hello)),
		      "a hello is malformed");
		tbv_login_take(&cable->login, &hello, now);
	}
	deadline = tbv_login_run(&cable->login, now);
	check(deadline > now, "a login is due when it has just run");
	timer_set(timer, deadline);
}

void cable_init(struct cable *cable, struct relay_host *host, struct wire *wire,
		struct cable *far)
{
	*cable = (struct cable){ .host = host, .wire = wire, .far = far };
	timer_init(&cable->work, IN_HARDWARE, run_login);
	timer_init(&cable->delivery, IN_HARDWARE, deliver);
}

struct tbv_cable_id cable_id(const struct cable *cable)
{
	struct tbv_cable_id id = {};
	uintptr_t far = (uintptr_t)cable->far;

	memcpy(id.bytes, &far, sizeof(far));
	return id;
}

void cable_bind(struct cable *cable)
{
	const struct tbv_leg leg = { .peers = &cable->host->table,
				     .cable = cable_id(cable) };

	check(!cable->bound, "a cable is bound twice");
	cable->bound = true;
	cable->has_mail = false;
	tbv_login_start(&cable->login, &ops, &leg);
	timer_set(&cable->work, now);
}

void cable_unbind(struct cable *cable, bool for_good)
{
	if (!cable->bound)
		return;
	cable->bound = false;
	timer_cancel(&cable->work);
	if (tbv_login_leave(&cable->login, for_good))
		tbv_login_say_goodbye(&cable->login, true);
	tbv_login_end(&cable->login);
}
