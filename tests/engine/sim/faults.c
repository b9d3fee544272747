// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Gives the rails their character, and breaks them while traffic runs. */

#include "traffic.h"

#define MAX_FAULTS 4U

/* The two ends of a rail learn of a change at different times. */
enum stage {
	STAGE_FREE,
	STAGE_UNSTALL,
	STAGE_MEND,
	STAGE_RESTORE,
	STAGE_AWAIT_VERDICT,
	STAGE_DETACH_FAR,
	STAGE_ATTACH_NEAR,
	STAGE_ATTACH_FAR,
};

static struct fault {
	struct timer timer;
	enum stage stage;
	struct wire *first;
	u32 count;
	bool both_ways;
	bool reset;
	bool lasting; /* until the traffic has ended */
	u32 tag;
} faults[MAX_FAULTS];

static struct timer next_fault;
static u64 fault_gap_ns;
static u64 frames_at_last_fault;
static bool replugging;
/* One fault at a time changes what rails lose. This is how they were. */
static bool degraded;
static u32 usual_loss_ppm[2][MAX_WIRES];

/* Short ones pass unnoticed, and long ones make the link give a rail up. */
static u64 pick_duration(void)
{
	return one_in(2) ? up_to(10 * TBV_MSEC) : below(3000) * TBV_MSEC;
}

static void then(struct fault *fault, enum stage stage, u64 delay_ns)
{
	fault->stage = stage;
	fault->timer.place = stage >= STAGE_ATTACH_NEAR ? IN_HARDWARE :
							  IN_PROGRAM;
	timer_set(&fault->timer, now + delay_ns);
}

static void cut(struct fault *fault, int change)
{
	for (u32 i = 0; i < fault->count; i++) {
		fault->first[i].cuts += change;
		if (fault->both_ways)
			fault->first[i].far->cuts += change;
	}
}

static void detach(struct fault *fault, struct wire *first)
{
	for (u32 i = 0; i < fault->count; i++)
		wire_detach(&first[i]);
	if (!fault->reset)
		return;
	connections_doom();
	reconnects_excuse();
	datagrams_excuse();
	host_lose_peer(first->port->host, &first->port->channel);
}

static void attach(struct fault *fault, struct wire *first)
{
	for (u32 i = 0; i < fault->count; i++)
		wire_attach(&first[i], fault->tag + i);
}

static void replug(struct fault *fault)
{
	replugging = true;
	fault->lasting = false;
	fault->tag = net.tags_made + 1;
	net.tags_made += fault->count;
	detach(fault, fault->first);
	then(fault, STAGE_DETACH_FAR, one_in(2) ? 0 : pick_duration());
}

static void degrade(struct fault *fault, u32 loss_ppm, u32 corruption_ppm,
		    u32 longest)
{
	degraded = true;
	for (u32 i = 0; i < 2 * fault->count; i++) {
		struct wire *wire = &fault->first[i / 2];

		wire = i % 2 ? wire->far : wire;
		usual_loss_ppm[i % 2][i / 2] = wire->loss_ppm;
		if (i % 2 && !fault->both_ways)
			continue;
		wire->loss_ppm = max(wire->loss_ppm, loss_ppm);
		wire->corruption_ppm = corruption_ppm;
		wire->longest = longest;
	}
}

static void restore(struct fault *fault)
{
	degraded = false;
	for (u32 i = 0; i < 2 * fault->count; i++) {
		struct wire *wire = &fault->first[i / 2];

		wire = i % 2 ? wire->far : wire;
		wire->loss_ppm = usual_loss_ppm[i % 2][i / 2];
		wire->corruption_ppm = 0;
		wire->longest = 0;
	}
}

/* With the shortest timeout. Losing even statuses makes a link silent instead. */
static bool is_given_up(struct port *port)
{
	return tbv_channel_is_stuck(&port->channel, now, 1) ||
	       !port->channel.link.tx.rails_up;
}

static void await_verdict(struct fault *fault)
{
	bool stuck = is_given_up(fault->first->port) ||
		     is_given_up(fault->first->port->far);

	if (!stuck && !connections_done()) {
		then(fault, STAGE_AWAIT_VERDICT, TBV_CHECK_INTERVAL_NS);
		return;
	}
	restore(fault);
	replugging = false;
	if (stuck)
		replug(fault);
}

static void continue_fault(struct timer *timer)
{
	struct fault *fault = container_of(timer, struct fault, timer);
	enum stage stage = fault->stage;

	if (fault->lasting && !connections_done()) {
		timer_set(timer, now + TBV_SEC);
		return;
	}
	fault->stage = STAGE_FREE;
	if (stage == STAGE_UNSTALL) {
		wire_stall(fault->first, false);
	} else if (stage == STAGE_MEND) {
		cut(fault, -1);
	} else if (stage == STAGE_RESTORE) {
		restore(fault);
	} else if (stage == STAGE_AWAIT_VERDICT) {
		await_verdict(fault);
	} else if (stage == STAGE_DETACH_FAR) {
		detach(fault, fault->first->far);
		then(fault, STAGE_ATTACH_NEAR, pick_duration());
	} else if (stage == STAGE_ATTACH_NEAR) {
		attach(fault, fault->first);
		then(fault, STAGE_ATTACH_FAR, up_to(TBV_SEC));
	} else {
		attach(fault, fault->first->far);
		replugging = false;
	}
}

/* Any share of the frames is lost or has a wrong header, or all long ones. */
static void start_degrading(struct fault *fault)
{
	u32 share = one_in(2) ? below(PPM + 1) : PPM - up_to(PPM);
	u32 rails = fault->first->port->wire_count;
	u32 longest = one_of(TBV_STATUS_SIZE, 64 + below(TBV_PAYLOAD_SIZE));
	u32 kind = below(3);

	fault->count = max(fault->count, 1 + below(fault->first->port->wires +
						   rails - fault->first));
	degrade(fault, kind == 0 ? share : 0, kind == 1 ? share : 0,
		kind == 2 ? longest : 0);
	if (fault->reset && kind == 2 && !replugging) {
		/* Only giving the link up ends this one. */
		replugging = true;
		then(fault, STAGE_AWAIT_VERDICT, 0);
	} else {
		then(fault, STAGE_RESTORE, pick_duration());
	}
}

static void start_fault(struct fault *fault)
{
	struct port *port = &net.ports[below(2)];
	bool all = one_in(4);

	fault->first = &port->wires[all ? 0 : below(port->wire_count)];
	fault->count = all ? port->wire_count : 1;
	fault->both_ways = one_in(2);
	fault->reset = all && one_in(2);
	fault->lasting = fault->first != port->wires && one_in(8);
	totals.faults++;
	if (one_in(8)) {
		port->busy_until = now + up_to(2 * TBV_SEC);
	} else if (one_in(8)) {
		fault->first->bits_per_second = (1 + up_to(400)) * GBPS / 10;
	} else if (!degraded && one_in(3)) {
		start_degrading(fault);
	} else if (one_in(3)) {
		wire_stall(fault->first, true);
		then(fault, STAGE_UNSTALL, pick_duration());
	} else if (replugging || one_in(2)) {
		cut(fault, 1);
		then(fault, STAGE_MEND, pick_duration());
	} else {
		replug(fault);
	}
}

/* A new fault waits for some progress, so that every run can end. */
static void maybe_break(struct timer *timer)
{
	u64 frames = port_counter(&net.ports[PORT_A], TBV_DATA_RX_COMPLETED) +
		     port_counter(&net.ports[PORT_B], TBV_DATA_RX_COMPLETED);
	struct fault *fault = &faults[below(MAX_FAULTS)];
	bool moving = frames != frames_at_last_fault;

	if (connections_done())
		return;
	if (moving && fault->stage == STAGE_FREE) {
		frames_at_last_fault = frames;
		start_fault(fault);
	}
	timer_set(timer, now + 1 + up_to(moving ? fault_gap_ns : TBV_SEC / 4));
}

void faults_characterise(struct port *port, u32 loss_ppm)
{
	bool alike = one_in(2);

	port->latency_ns = one_of(0, 5 * TBV_USEC, 200 * TBV_USEC);
	port->budget = one_of(1, 8, 64, 64);
	for (u32 i = 0; i < port->wire_count; i++) {
		struct wire *wire = &port->wires[i];

		if (!alike) {
			wire->bits_per_second = (1 + up_to(40)) * GBPS;
			wire->delay_ns = up_to(2 * TBV_MSEC);
			wire->jitter_ns = up_to(100 * TBV_USEC);
		}
		wire->loss_ppm = below(loss_ppm + 1);
		wire->damage_ppm = below(loss_ppm + 1);
	}
}

/* Call before the rails are added. */
void faults_plan(void)
{
	u32 loss_ppm = one_of(0, PPM / 500, PPM / 50, PPM / 50, PPM / 5);

	for (u32 i = 0; i < PORT_COUNT; i++) {
		faults_characterise(&net.ports[i],
				    i == PORT_LOOPBACK ? 0 : loss_ppm);
		port_wrap_soon(&net.ports[i], up_to(2000));
	}
	for (u32 i = 0; i < MAX_FAULTS; i++) {
		faults[i].stage = STAGE_FREE;
		timer_init(&faults[i].timer, IN_PROGRAM, continue_fault);
	}
	replugging = false;
	frames_at_last_fault = 0;
	fault_gap_ns = one_of(0, TBV_MSEC, 20 * TBV_MSEC);
	timer_init(&next_fault, IN_PROGRAM, maybe_break);
}

/* Call once there is traffic. */
void faults_start(void)
{
	if (fault_gap_ns)
		timer_set(&next_fault, now + up_to(fault_gap_ns));
}

/* Every rail has to come back, and every frame has to be acknowledged. */
bool faults_done(void)
{
	for (u32 i = 0; i < MAX_FAULTS; i++)
		if (faults[i].stage != STAGE_FREE)
			return false;
	for (u32 i = 0; i < PORT_COUNT; i++) {
		const struct tbv_link_tx *tx = &net.ports[i].channel.link.tx;

		if (tx->rails_up != net.ports[i].wire_count ||
		    tx->acked != tx->next)
			return false;
	}
	return true;
}
