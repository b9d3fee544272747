// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * How full the engine keeps four rails of 12 Gb/s, in virtual time. Work takes
 * no time here, but each host notices things up to HOST_LATENCY_NS late.
 */

#include "mesh.h"
#include "report.h"
#include "transfer.h"

#define MIB (1U << 20)
#define RAILS 4U
#define RING_HOSTS 4U
#define SKEW_NS (50 * TBV_USEC)
#define HOST_LATENCY_NS (2 * TBV_USEC)
#define WARM_UP_NS (20 * TBV_MSEC)
#define MEASURE_NS (200 * TBV_MSEC)
#define QUEUED_MESSAGES 8U
#define ROUND_TRIPS 10000U

struct setup {
	enum tbv_op op;
	u32 length;
	u32 queued;
	u32 rails;
	u32 depth;
	bool both_ways;
	u64 skew_ns;
	u32 loss_ppm;
	u32 lossy_rails; /* that @loss_ppm applies to, or 0 for all */
	bool slow_cable;
};

static const struct setup streaming = {
	.op = TBV_OP_WRITE,
	.length = MIB,
	.queued = QUEUED_MESSAGES,
	.rails = RAILS,
	.depth = TBV_DEFAULT_DEPTH,
	.skew_ns = SKEW_NS,
};

/* One end of a connection. It posts again whenever its timer runs. */
struct end {
	struct timer timer;
	struct side side;
	struct setup setup;
	u32 owed;
	u64 completed;
};

static struct end ends[4];
static u32 end_count;

static void post_owed(struct timer *timer)
{
	struct end *end = container_of(timer, struct end, timer);

	for (; end->owed; end->owed--)
		transfer_post(&end->side, end->setup.op, end->setup.length);
	sim_qp_kick(end->side.qp);
}

static void owe(struct end *end, u32 count)
{
	end->owed += count;
	timer_hasten(&end->timer, now + up_to(HOST_LATENCY_NS));
}

static void completed(struct sim_qp *qp, const struct tbv_completion *done)
{
	struct end *end = qp->owner;

	check(!done->result, "a request fails with status %u", done->result);
	if (done->op == TBV_OP_RECEIVE)
		return;
	end->completed++;
	if (end->setup.queued)
		owe(end, 1);
}

static void open_connection(struct port *port, const struct setup *setup)
{
	struct end *pair = &ends[end_count];

	end_count += 2;
	pair[0] = pair[1] = (struct end){ .setup = *setup };
	transfer_open(&pair[0].side, &pair[1].side, port, setup->length);
	for (u32 i = 0; i < 2; i++) {
		pair[i].side.qp->owner = &pair[i];
		pair[i].side.qp->completed = completed;
		timer_init(&pair[i].timer, IN_PROGRAM, post_owed);
		if (!i || setup->both_ways)
			owe(&pair[i], setup->queued);
	}
}

static void run_for(u64 ns)
{
	for (u64 end = now + ns; now < end;)
		clock_step();
}

static void start(const struct setup *setup)
{
	const struct network_shape shape = {
		.rails = setup->rails,
		.capacity = TBV_RX_CAPACITY,
		.depth = setup->depth,
	};

	clock_start(1, 0);
	network_start(&shape);
	network_connect();
	for (struct port *port = net.ports; port < net.ports + 2; port++) {
		port->latency_ns = HOST_LATENCY_NS;
		for (u32 i = 0; i < setup->rails; i++) {
			struct wire *wire = &port->wires[i];

			wire->delay_ns += setup->skew_ns * i / (RAILS - 1);
			if (!setup->lossy_rails || i < setup->lossy_rails)
				wire->loss_ppm = setup->loss_ppm;
			if (setup->slow_cable && i >= RAILS / 2)
				wire->bits_per_second /= 2;
		}
	}
	open_connection(&net.ports[PORT_A], setup);
}

static void close_ends(void)
{
	while (end_count)
		transfer_close(&ends[--end_count].side);
}

static void stop(void)
{
	close_ends();
	network_stop();
}

static u64 bytes_placed(const struct side *side)
{
	return port_counter(side->qp->port, TBV_RDMA_RX_BYTES);
}

/* Payload in Gb/s: of the slower direction, if both run. */
static double rate_of(const struct end *end)
{
	u64 here, there, since;

	run_for(WARM_UP_NS);
	here = bytes_placed(&end->side);
	there = bytes_placed(end->side.peer);
	since = now;
	run_for(MEASURE_NS);
	here = bytes_placed(&end->side) - here;
	there = bytes_placed(end->side.peer) - there;
	return 8.0 *
	       (double)(end->setup.both_ways ? min(here, there) :
					       here + there) /
	       (double)(now - since);
}

static double payload_rate(const struct setup *setup)
{
	double rate;

	start(setup);
	rate = rate_of(ends);
	stop();
	return rate;
}

static void measure_share(const char *condition, struct setup setup,
			  double target)
{
	static const char *const names[] = {
		[TBV_OP_SEND] = "SEND",
		[TBV_OP_WRITE] = "WRITE",
		[TBV_OP_READ] = "READ",
	};
	double rails_gbps = setup.slow_cable ? 36 : 48;

	for (setup.op = 0; setup.op < ARRAY_SIZE(names); setup.op++) {
		char measure[80];

		if (!names[setup.op])
			continue;
		snprintf(measure, sizeof(measure), "1 MiB %s, %s",
			 names[setup.op], condition);
		report(measure, 100 * payload_rate(&setup) / rails_gbps, "%",
		       AT_LEAST, target);
	}
}

static void measure_streaming(void)
{
	struct setup setup = streaming;

	measure_share("one way", setup, 95);
	setup.both_ways = true;
	measure_share("each way", setup, 92);
	setup = streaming;
	setup.slow_cable = true;
	measure_share("one cable at half speed", setup, 90);
	setup = streaming;
	setup.loss_ppm = PPM / 1000;
	measure_share("1 frame in 1,000 lost", setup, 90);
	setup.both_ways = true;
	report("1 MiB WRITE, each way, 1 frame in 1,000 lost",
	       100 * payload_rate(&setup) / 48, "%", NO_GOAL, 0);
}

/* The worst over all losses, in steps of 5 %. */
static void measure_lossy_rails(const char *measure, u32 lossy)
{
	struct setup setup = streaming;
	double alone, worst = 1e9;

	setup.skew_ns = 0;
	setup.rails = RAILS - lossy;
	alone = payload_rate(&setup);
	setup.rails = RAILS;
	setup.lossy_rails = lossy;
	for (setup.loss_ppm = PPM / 20; setup.loss_ppm <= PPM;
	     setup.loss_ppm += PPM / 20)
		worst = min(worst, payload_rate(&setup));
	report(measure, 100 * worst / alone, "%", AT_LEAST, 95);
}

static void measure_lone_send(void)
{
	struct setup setup = streaming;
	double striped;

	setup.op = TBV_OP_SEND;
	setup.length = 256 * 1024;
	setup.queued = 1;
	setup.skew_ns = 0;
	striped = payload_rate(&setup);
	setup.rails = 1;
	report("One 256 KiB SEND at a time, against one rail",
	       striped / payload_rate(&setup), "times", AT_LEAST, 3);
}

static u64 frames_sent(void)
{
	u64 frames = 0;

	for (u32 i = 0; i < RAILS; i++)
		frames += net.ports[PORT_A].wires[i].rail.tx.frames +
			  net.ports[PORT_B].wires[i].rail.tx.frames;
	return frames;
}

/* Each side spins on its memory and answers, as ib_write_lat does. */
static void measure_ping_pong(void)
{
	struct setup setup = streaming;
	u64 before;

	setup.length = 64;
	setup.queued = 0;
	start(&setup);
	before = frames_sent();
	for (u64 turn = 1; turn <= 2 * ROUND_TRIPS; turn++) {
		struct end *end = &ends[turn % 2];

		memcpy(end->side.outbox + 56, &turn, sizeof(turn));
		owe(end, 1);
		while (memcmp(end->side.peer->inbox + 56, &turn,
			      sizeof(turn)) != 0)
			clock_step();
	}
	report("Frames in a round trip of 64 B WRITEs",
	       (double)(frames_sent() - before) / ROUND_TRIPS, "frames",
	       AT_MOST, 2.2);
	stop();
}

static void measure_queue(const char *measure, u32 depth)
{
	struct setup setup = streaming;

	setup.depth = depth;
	start(&setup);
	setup.length = 64;
	setup.queued = 1;
	open_connection(&net.ports[PORT_A], &setup);
	watch_queue(&ends[2].side);
	run_for(MEASURE_NS);
	check(ends[2].completed, "no small message has completed");
	report(measure, (double)most_bytes_ahead() / 1024, "KiB", AT_MOST, 512);
	stop();
}

/* Each cable has half the rails, so that two ways make up all of them. */
static void start_ring(const struct setup *setup)
{
	const struct network_shape shape = {
		.rails = RAILS / 2,
		.capacity = TBV_RX_CAPACITY,
		.depth = setup->depth,
	};

	clock_start(1, 0);
	mesh_start(RING_HOSTS, &shape);
	for_each_pair(a, b) {
		struct port *port = mesh_port(a, b);

		port->latency_ns = HOST_LATENCY_NS;
		port->wires[1].delay_ns += setup->skew_ns;
		for (u32 i = 0; i < shape.rails; i++)
			port->wires[i].loss_ppm = setup->loss_ppm;
	}
	for (u32 i = 0; i < RING_HOSTS; i++)
		mesh_plug(i, (i + 1) % RING_HOSTS);
	mesh_settle();
	open_connection(mesh_port(0, 2), setup);
}

static void stop_ring(void)
{
	close_ends();
	mesh_stop();
}

static void measure_across(const char *measure, const struct setup *setup)
{
	start_ring(setup);
	report(measure, 100 * rate_of(ends) / 48, "%", AT_LEAST, 85);
	stop_ring();
}

static void measure_ring(void)
{
	struct setup setup = streaming;

	measure_across("Across a ring of four, 1 MiB WRITE, one way", &setup);
	setup.loss_ppm = PPM / 1000;
	measure_across("The same, 1 frame in 1,000 lost", &setup);
	setup = streaming;
	setup.both_ways = true;
	measure_across("The same, each way", &setup);

	start_ring(&streaming);
	open_connection(mesh_port(1, 2), &streaming);
	report("A relay's own share of a cable that it relays on",
	       100 * rate_of(&ends[2]) / 24, "%", NO_GOAL, 0);
	stop_ring();
}

int main(int argc, char **argv)
{
	report_open(
		argc, argv,
		"Simulated: one QP on four rails of 12 Gb/s, in virtual time");
	measure_streaming();
	measure_lossy_rails("Any loss on one rail, against the others alone",
			    1);
	measure_lossy_rails("Any loss on two rails, likewise", 2);
	measure_lone_send();
	measure_ping_pong();
	measure_queue("Most queued ahead of a small message",
		      TBV_DEFAULT_DEPTH);
	measure_queue("The same with a depth of 16 frames", 16);
	measure_ring();
	return report_close();
}
