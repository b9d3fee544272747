// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * A round of work happens at once, and its core is then busy for as long as it
 * costs. Doorbells take effect at their place within that time.
 * docs/performance.md gives the source of each assumed cost.
 */

#include "cores.h"

#define REGISTER_WRITE_NS 160
#define SYSTEM_CALL_NS 500
#define INTERRUPT_NS (10 * TBV_USEC)
#define DEEP_SLEEP_NS (30 * TBV_USEC)
/* A core that has been idle for this long sleeps deeply, unless a job forbids it. */
#define DEEP_AFTER_NS (100 * TBV_USEC)

/* As in the module. */
#define BUDGET 64U

static const struct tbv_poll_limits limits = { 50 * TBV_USEC, 20 * TBV_MSEC };

struct core {
	u64 free_at;
	bool woken; /* its next round has paid for that */
};

static struct machine {
	struct core receiver, sender, program;
	u64 lock_free_at;
	bool receiver_has_more;
	bool sender_has_more;
	struct timer answer; /* the receiver's own turn at sending */
} machines[2];

struct work_costs sending_costs, receiving_costs;

static struct machine *machine_of(const struct port *port)
{
	return &machines[port - net.ports];
}

u64 cores_time(const struct port *port)
{
	return now + port->lag_ns;
}

static void charge_frame(struct port *port, const struct work_costs *costs,
			 u32 length)
{
	port->lag_ns +=
		(u64)(costs->small_ns + (costs->frame_ns - costs->small_ns) *
						length / TBV_FRAME_SIZE);
}

static void charge_sending(struct wire *wire, const u8 *frame, u32 length)
{
	(void)frame;
	charge_frame(wire->port, &sending_costs, length);
}

static void charge_receiving(struct wire *wire, u32 length)
{
	charge_frame(wire->port, &receiving_costs, length);
}

static void charge_doorbell(struct port *port)
{
	port->lag_ns += REGISTER_WRITE_NS;
}

static u64 waking_cost(const struct port *port, const struct core *core)
{
	bool sleeps = now > core->free_at + DEEP_AFTER_NS &&
		      !tbv_channel_has_job(&port->channel, now, TBV_SEC);

	return INTERRUPT_NS + (sleeps ? DEEP_SLEEP_NS : 0);
}

/* Returns whether @core can start now. Otherwise its @timer comes again. */
static bool can_start(struct core *core, struct timer *timer, u64 waking_ns)
{
	if (!core->woken)
		core->free_at = max(core->free_at, now) + waking_ns;
	core->woken = now < core->free_at;
	if (core->woken)
		timer_set(timer, core->free_at);
	return !core->woken;
}

static void pump_on(struct port *port, struct core *core, u32 budget)
{
	struct machine *machine = machine_of(port);
	bool more;

	if (core != &machine->sender && machine->sender_has_more)
		return;
	port->lag_ns = max(cores_time(port), machine->lock_free_at) - now;
	more = port_pump(port, budget);
	tbv_channel_note_round(&port->channel, &limits, false, now);
	machine->lock_free_at = cores_time(port);
	core->free_at = cores_time(port);
	if (core == &machine->sender)
		machine->sender_has_more = more;
	if (more)
		timer_hasten(&port->sender, core->free_at);
}

static void run_sender(struct timer *timer)
{
	struct port *port = container_of(timer, struct port, sender);
	struct machine *machine = machine_of(port);
	struct core *core = &machine->sender;

	core->free_at = max(core->free_at, machine->lock_free_at);
	if (!can_start(core, timer,
		       machine->sender_has_more ? 0 : waking_cost(port, core)))
		return;
	port->lag_ns = 0;
	pump_on(port, core, BUDGET);
}

static void run_answer(struct timer *timer)
{
	struct machine *machine = container_of(timer, struct machine, answer);
	struct port *port = &net.ports[machine - machines];

	port->lag_ns = 0;
	pump_on(port, &machine->receiver,
		tbv_channel_inline_budget(&port->channel));
}

static u64 noticing_cost(const struct port *port)
{
	const struct machine *machine = machine_of(port);

	if (machine->receiver_has_more)
		return 0;
	if (tbv_channel_keeps_polling(&port->channel, &limits, now))
		return tbv_channel_poll_pause(&port->channel);
	return waking_cost(port, &machine->receiver);
}

static void run_receiver(struct timer *timer)
{
	struct port *port = container_of(timer, struct port, receiver);
	struct machine *machine = machine_of(port);
	struct core *core = &machine->receiver;

	if (!can_start(core, timer, noticing_cost(port)))
		return;
	port->lag_ns = 0;
	machine->receiver_has_more = port_receive(port);
	tbv_channel_note_round(&port->channel, &limits, true, now);
	core->free_at = cores_time(port);
	timer_set(&machine->answer, core->free_at);
	if (machine->receiver_has_more)
		timer_set(timer, core->free_at);
}

void cores_post(struct sim_qp *qp)
{
	struct port *port = qp->port;

	port->lag_ns = SYSTEM_CALL_NS;
	if (tbv_qp_kick(&qp->host.engine) &&
	    tbv_channel_has_flows(&port->channel))
		pump_on(port, &machine_of(port)->program,
			tbv_channel_inline_budget(&port->channel));
}

void cores_start(void)
{
	memset(machines, 0, sizeof(machines));
	for (u32 i = 0; i < 2; i++) {
		net.ports[i].receiver.run = run_receiver;
		net.ports[i].sender.run = run_sender;
		timer_init(&machines[i].answer, IN_HARDWARE, run_answer);
	}
	wire_detach(net.ports[PORT_LOOPBACK].wires);
	net.on_transmit = charge_sending;
	net.on_accept = charge_receiving;
	net.on_doorbell = charge_doorbell;
}
