// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Checked SENDs between every two hosts of a ring, a line or a partial mesh,
 * while frames and hellos are lost, hellos are repeated and replayed, cables are
 * cut, and hosts reload their driver or reboot.
 */

#include "mesh.h"
#include "traffic.h"

#define SLOTS 8U
#define MAX_CUTS 2U
#define HANG_NS (120 * TBV_SEC)

/* One end of a connection. Its memory has the slots to send, then to receive. */
static struct end {
	struct timer timer;
	struct sim_qp *qp;
	struct end *far;
	struct tbv_region *region;
	u8 *memory;
	u64 seed;
	u32 posted;
	u32 completed;
	u32 provided;
	u32 received;
	bool doomed;
	bool failed;
} ends[TBV_MAX_HOSTS][TBV_MAX_HOSTS];

static struct cut {
	struct timer timer;
	u32 a, b;
	u32 ends_to_notice;
	bool active;
} cuts[MAX_CUTS];

static struct timer next_fault;
static u8 planned[TBV_MAX_HOSTS]; /* the cables, when none is cut */
static u32 messages, max_length, busy_ends, faults_left;
static u64 progress_at, pause_ns;

/* Fills @to if there is one, and returns the message's length. */
static u32 make_message(const struct end *end, u32 number, u64 *to)
{
	u64 state = end->seed + ((u64)number << 32);
	u32 length = next_random(&state) % (max_length + 1);
	u64 word = next_random(&state);

	for (u32 i = 0; to && 8 * i < length; i++)
		to[i] = word += state;
	return length;
}

static struct tbv_sge slot(const struct end *end, u32 index, u32 length)
{
	return (struct tbv_sge){ end->region->addr + index * max_length, length,
				 end->region->key };
}

static void provide(struct end *end)
{
	struct tbv_sge sge =
		slot(end, SLOTS + end->provided % SLOTS, max_length);

	host_post_receive(&end->qp->host, end->provided++, &sge, 1);
}

static void post(struct timer *timer)
{
	struct end *end = container_of(timer, struct end, timer);

	if (end->failed)
		return;
	while (end->posted < messages && end->posted - end->completed < SLOTS) {
		u32 index = end->posted % SLOTS;
		u64 *data = (u64 *)(end->memory + index * max_length);
		struct tbv_sge sge =
			slot(end, index, make_message(end, end->posted, data));
		const struct tbv_send send = {
			.wr_id = end->posted++,
			.op = TBV_OP_SEND,
			.flags = TBV_WORK_SIGNALED,
			.sge_count = 1,
			.length = sge.length,
		};

		host_post_send(&end->qp->host, &send, &sge);
	}
	sim_qp_kick(end->qp);
}

static void check_received(struct end *end, const struct tbv_completion *done)
{
	static u64 expected[128 * 1024 / sizeof(u64)];
	u32 index = SLOTS + end->received % SLOTS;
	u32 length = make_message(end->far, end->received, expected);

	check(done->wr_id == end->received && done->length == length &&
		      !memcmp(end->memory + index * max_length, expected,
			      length),
	      "message %u arrives wrong", end->received);
	end->received++;
}

static void completed(struct sim_qp *qp, const struct tbv_completion *done)
{
	struct end *end = qp->owner;

	progress_at = now;
	if (done->result) {
		check(end->doomed, "a QP fails with status %u", done->result);
		busy_ends -= !end->failed && end->completed < messages;
		totals.failed += done->op == TBV_OP_SEND;
		end->failed = true;
		return;
	}
	if (done->op == TBV_OP_RECEIVE) {
		check_received(end, done);
		provide(end);
		return;
	}
	check(done->wr_id == end->completed &&
		      end->far->received > end->completed,
	      "a send completes out of turn");
	busy_ends -= ++end->completed == messages;
	totals.succeeded++;
	totals.bytes += done->length;
	timer_hasten(&end->timer, now + up_to(pause_ns));
}

static void open_end(u32 a, u32 b)
{
	const struct host_qp_shape shape = {
		.sends = SLOTS,
		.slots = SLOTS,
		.receives = SLOTS,
		.send_bytes = sizeof(struct tbv_sge),
	};
	struct port *port = mesh_port(a, b);
	struct end *end = &ends[a][b];

	*end = (struct end){ .far = &ends[b][a], .seed = random_bits() };
	end->qp = sim_qp_create(port, &shape);
	end->qp->owner = end;
	end->qp->completed = completed;
	end->memory = zeroed(2 * SLOTS * max_length);
	end->region = host_map(port->host, end->memory, 2 * SLOTS * max_length,
			       TBV_LOCAL_WRITE);
	while (end->provided < SLOTS)
		provide(end);
	timer_init(&end->timer, IN_PROGRAM, post);
	timer_set(&end->timer, now + up_to(pause_ns));
	busy_ends++;
}

static void close_end(struct end *end)
{
	check(end->doomed || end->received == messages, "a message is missing");
	timer_cancel(&end->timer);
	host_unmap(end->qp->port->host, end->region);
	sim_qp_destroy(end->qp);
	free(end->memory);
}

static bool is_connected(void)
{
	u32 reached = 1;

	for (u32 round = 0; round < mesh.count; round++)
		for (u32 i = 0; i < mesh.count; i++)
			if (reached >> i & 1)
				reached |= mesh.cables[i];
	return reached + 1 == 1U << mesh.count;
}

static void mend(u32 a, u32 b)
{
	if (planned[a] >> b & 1 && !(mesh.cables[a] >> b & 1))
		mesh_plug(a, b);
}

/* A cut that leaves a way round often stays, so that the way must be found. */
static void continue_cut(struct timer *timer)
{
	struct cut *cut = container_of(timer, struct cut, timer);

	if (mesh.cables[cut->a] >> cut->b & 1) {
		cut->active = false;
	} else if (cut->ends_to_notice) {
		if (cut->ends_to_notice-- == 2)
			mesh_notice_cut(cut->a, cut->b);
		else
			mesh_notice_cut(cut->b, cut->a);
		timer_set(timer, now + up_to(4 * TBV_SEC));
	} else if (cut == cuts && is_connected()) {
		timer_set(timer, now + TBV_SEC);
	} else {
		mend(cut->a, cut->b);
		cut->active = false;
	}
}

static void start_cut(struct cut *cut)
{
	do {
		cut->a = below(mesh.count);
		cut->b = below(mesh.count);
	} while (!(planned[cut->a] >> cut->b & 1));
	mesh_cut(cut->a, cut->b);
	cut->active = true;
	cut->ends_to_notice = one_of(0, 1, 2, 2);
	timer_set(&cut->timer,
		  now + (cut->ends_to_notice ? up_to(TBV_MSEC) :
					       below(4000) * TBV_MSEC));
}

static void restart(u32 node)
{
	bool unplugs = one_in(3);

	for_each_pair(a, b) {
		if (a != node)
			continue;
		ends[a][b].doomed = true;
		ends[b][a].doomed = true;
		if (unplugs) {
			mesh_cut(a, b);
			mesh_notice_cut(b, a);
		}
	}
	mesh_restart(node, one_in(2));
	for (u32 i = 0; unplugs && i < mesh.count; i++)
		mend(node, i);
}

static void break_something(struct timer *timer)
{
	struct cut *cut = &cuts[below(MAX_CUTS)];

	if (!busy_ends || !faults_left)
		return;
	if (!cut->active) {
		faults_left--;
		totals.faults++;
		if (one_in(4))
			restart(below(mesh.count));
		else
			start_cut(cut);
	}
	timer_set(timer, now + (one_in(2) ? up_to(2 * TBV_MSEC) :
					    below(3000) * TBV_MSEC));
}

static void plan_cable(u32 a, u32 b)
{
	planned[a] |= 1U << b;
	planned[b] |= 1U << a;
}

static void plan_cables(void)
{
	bool ring = !one_in(4);

	memset(planned, 0, sizeof(planned));
	for (u32 i = 1; i < mesh.count; i++)
		plan_cable(i, i - 1);
	if (ring)
		plan_cable(0, mesh.count - 1);
	else if (!one_in(3))
		for_each_pair(a, b)
			if (one_in(6))
				plan_cable(a, b);
}

static void characterise(void)
{
	u32 loss_ppm = one_of(0, PPM / 500, PPM / 50, PPM / 10);
	u32 hello_ppm = one_of(0, PPM / 10, PPM / 2);
	u32 queue_limit = one_of(TBV_RELAY_QUEUE, TBV_RELAY_QUEUE, 64, 16);

	for (struct node *node = mesh.nodes; node < mesh.nodes + mesh.count;
	     node++) {
		node->latency_ns = one_of(0, TBV_MSEC, 100 * TBV_MSEC);
		node->relay.engine.queue_limit = queue_limit;
		node->relay.shortage_odds = one_of(0, 0, 0, 50);
	}
	for_each_pair(a, b) {
		faults_characterise(mesh_port(a, b), loss_ppm);
		for_each_cable(cable, a, b) {
			cable->loss_ppm = below(hello_ppm + 1);
			cable->repeat_ppm = below(hello_ppm + 1);
			cable->replay_ppm = below(hello_ppm + 1);
			cable->delay_ns = one_of(0, TBV_MSEC, 200 * TBV_MSEC);
		}
	}
}

/* Each node closes its membership in its turn, and some load the driver only then. */
static void close_in_any_order(void)
{
	u32 all = (1U << mesh.count) - 1, closed = 0;
	u32 loaded = one_of(0, all, below(all));

	while (closed != all) {
		u32 node = below(mesh.count);

		if (closed >> node & 1)
			continue;
		for_each_pair(a, b)
			if (loaded >> a & loaded >> b & 1)
				mend(a, b);
		for (u64 until = now + one_of(0, TBV_MSEC, 5 * TBV_SEC);
		     now < until && clock_step();)
			;
		mesh_close(node, planned[node]);
		closed |= 1U << node;
		loaded |= closed;
	}
}

static void run_traffic(void)
{
	for_each_pair(a, b)
		open_end(a, b);
	for_each_pair(a, b)
		sim_qp_connect(ends[a][b].qp, ends[b][a].qp);
	for_each_pair(a, b)
		if (one_in(mesh.count))
			leavers_add(mesh_port(a, b));
	for (u32 i = 0; i < MAX_CUTS; i++) {
		cuts[i].active = false;
		timer_init(&cuts[i].timer, IN_HARDWARE, continue_cut);
	}
	faults_left = one_of(0, 1, 2, 6);
	timer_init(&next_fault, IN_HARDWARE, break_something);
	timer_set(&next_fault, now + up_to(TBV_MSEC));

	for (progress_at = now; busy_ends || !leavers_done();)
		check(clock_step() && now - progress_at < HANG_NS,
		      "hung at %llu ns, with %u ends to go", now, busy_ends);
	timer_cancel(&next_fault);
	for (u32 i = 0; i < MAX_CUTS; i++)
		timer_cancel(&cuts[i].timer);
}

/* Adds each link's counters to @counters. */
void all_to_all(const struct network_shape *shape, u32 operations,
		u64 *counters)
{
	mesh_start(2 + below(TBV_MAX_HOSTS - 1), shape);
	operations = operations ?: one_of(200, 600);
	messages = operations / (mesh.count * (mesh.count - 1)) + 1;
	max_length = one_of(64, 8 * 1024, 8 * 1024, 64 * 1024);
	pause_ns = one_of(0, TBV_MSEC, TBV_SEC);
	plan_cables();
	characterise();
	if (one_in(2))
		close_in_any_order();
	for_each_pair(a, b)
		mend(a, b);
	mesh_settle();

	run_traffic();
	for_each_pair(a, b)
		mend(a, b);
	mesh_settle();
	for_each_pair(a, b) {
		close_end(&ends[a][b]);
		for (u32 which = 0; which < TBV_COUNTER_COUNT; which++)
			counters[which] += port_counter(mesh_port(a, b), which);
	}
	mesh_stop();
}
