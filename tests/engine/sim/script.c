// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* What the cases in scripts/ share. */

#include "script.h"

#define PATIENCE_NS (5 * TBV_SEC)
#define STREAM_DEPTH 8U

const struct script *scripts;

static struct end ends[80];
static u32 end_count;

static void completed(struct sim_qp *qp, const struct tbv_completion *done)
{
	struct end *end = qp->owner;

	if (done->op == TBV_OP_RECEIVE)
		return;
	if (!done->result)
		end->sends_completed++;
	else if (!end->sends_failed++)
		end->first_failure = done->result;
}

struct end *open_connection(void)
{
	struct end *pair = &ends[end_count];

	check(end_count < ARRAY_SIZE(ends), "too many connections");
	end_count += 2;
	memset(pair, 0, 2 * sizeof(*pair));
	transfer_open(&pair[0].side, &pair[1].side, &net.ports[PORT_A],
		      REGION_SIZE);
	for (struct end *end = pair; end < pair + 2; end++) {
		end->side.qp->owner = end;
		end->side.qp->completed = completed;
	}
	return pair;
}

void reconnect(struct end *end, u32 sq_psn, u32 rq_psn)
{
	struct sim_qp *qp = end->side.qp;
	struct tbv_qp_attr attr = qp->host.engine.attr;

	attr.sq_psn = sq_psn;
	attr.rq_psn = rq_psn;
	host_modify(&qp->host, TBV_QP_RESET);
	host_modify(&qp->host, TBV_QP_INIT);
	host_connect(&qp->host, &qp->port->channel, &attr);
	host_modify(&qp->host, TBV_QP_RTS);
}

void script_start(u32 rails)
{
	const struct network_shape shape = {
		.rails = rails,
		.capacity = TBV_RX_CAPACITY,
		.depth = TBV_DEFAULT_DEPTH,
	};

	clock_start(1, 0);
	network_start(&shape);
	network_connect();
}

void script_stop(void)
{
	while (end_count)
		transfer_close(&ends[--end_count].side);
	network_stop();
}

static void ring(struct timer *timer)
{
	timer->at = 0;
}

void run_for(u64 ns)
{
	struct timer alarm;

	timer_init(&alarm, IN_HARDWARE, ring);
	timer_set(&alarm, now + ns);
	while (alarm.at)
		clock_step();
}

void post(struct end *end, enum tbv_op op, u32 length)
{
	transfer_post(&end->side, op, length);
	sim_qp_kick(end->side.qp);
}

void await_sends(const struct end *end, u32 count)
{
	u64 since = now;

	while (end->sends_completed < count) {
		check(!end->sends_failed, "a request fails with status %u",
		      end->first_failure);
		check(clock_step() && now - since < PATIENCE_NS,
		      "a request never completes");
	}
}

u32 stream_for(struct end *end, u64 ns)
{
	const struct host_qp *qp = &end->side.qp->host;
	u32 before = end->sends_completed;

	for (u64 until = now + ns; now < until; clock_step())
		while (qp->sends_posted - qp->sends_retired < STREAM_DEPTH &&
		       !end->sends_failed)
			post(end, TBV_OP_WRITE, REGION_SIZE);
	return end->sends_completed - before;
}
