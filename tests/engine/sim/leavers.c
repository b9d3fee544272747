// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Programs that close their regions, or die, in the middle of a message of several
 * SGEs. They share their links with all other traffic, whose oracles notice any
 * byte that goes astray. Their own memory must not be touched once it is closed.
 */

#include "traffic.h"

#define MAX_LEAVERS 3U
#define REQUESTS 4U
/* A link can stall for seconds. A leaver then goes without a message under way. */
#define PATIENCE_NS (100 * TBV_MSEC)

enum side {
	REQUESTER,
	RESPONDER,
	SIDES,
};

struct request {
	enum tbv_op op;
	const u8 *data;
	struct area *areas[SIDES];
};

static struct leaver {
	struct timer timer;
	struct port *port;
	u32 lives;
	struct sim_qp *qps[SIDES]; /* NULL once it is destroyed */
	struct request requests[REQUESTS];
	u32 completed;
	u64 born_at;
	enum side leaving;
	bool dies; /* or it only closes some regions */
	bool has_begun;
} leavers[MAX_LEAVERS];

static struct area *target_of(const struct request *request)
{
	return request
		->areas[request->op == TBV_OP_READ ? REQUESTER : RESPONDER];
}

/* Returns how much of its target it has filled. */
static u32 check_target(const struct request *request)
{
	const struct area *target = target_of(request);
	u32 filled = area_filled_to(target, 0);

	check(area_holds(target, 0, request->data, filled) &&
		      area_holds(target, filled, NULL, target->length - filled),
	      "a leaver's target has wrong bytes");
	return filled;
}

static void completed(struct sim_qp *qp, const struct tbv_completion *done)
{
	struct leaver *leaver = qp->owner;
	const struct request *request = &leaver->requests[done->wr_id];
	bool is_receive = done->op == TBV_OP_RECEIVE;

	leaver->completed += !is_receive;
	if (done->result)
		check(leaver->has_begun || done->result == TBV_FLUSHED ||
			      done->result == TBV_RETRIES_EXCEEDED,
		      "a leaver fails with status %u before it leaves",
		      done->result);
	else if (is_receive || qp->host.engine.type == TBV_QP_RC)
		check(check_target(request) == target_of(request)->length,
		      "a leaver's request succeeds without all its bytes");
}

static void post_request(struct leaver *leaver, u32 index, u32 longest)
{
	struct request *request = &leaver->requests[index];
	struct host_qp *qp = &leaver->qps[REQUESTER]->host;
	u32 length = longest - below(longest / 2);
	struct tbv_send send = { .wr_id = index, .flags = TBV_WORK_SIGNALED };
	struct area *local, *remote;

	request->op = one_of(TBV_OP_SEND, TBV_OP_WRITE);
	if (qp->engine.type == TBV_QP_RC && one_in(4))
		request->op = TBV_OP_READ;
	request->data = message_bytes(random_bits());
	local = area_create(leaver->port->host, length, 2 + up_to(6),
			    TBV_LOCAL_WRITE, 1);
	remote = area_create(leaver->port->far->host, length,
			     request->op == TBV_OP_SEND ? 2 + up_to(6) : 1,
			     ACCESS_ALL, 1);
	request->areas[REQUESTER] = local;
	request->areas[RESPONDER] = remote;
	area_store(request->op == TBV_OP_READ ? remote : local, request->data,
		   length);

	send.op = request->op;
	send.length = length;
	send.sge_count = local->count;
	send.remote.addr = remote->sge->addr;
	send.remote.key = remote->sge->key;
	if (request->op == TBV_OP_SEND)
		host_post_receive(&leaver->qps[RESPONDER]->host, index,
				  remote->sge, remote->count);
	host_post_send(qp, &send, local->sge);
}

static void begin_life(struct leaver *leaver)
{
	const struct host_qp_shape shape = {
		.type = one_in(4) ? TBV_QP_UC : TBV_QP_RC,
		.sends = REQUESTS,
		.slots = REQUESTS,
		.receives = REQUESTS,
		.send_bytes = TBV_MAX_SGE * sizeof(struct tbv_sge),
	};
	u32 longest = one_of(20000, 60000, 300000);

	leaver->completed = 0;
	leaver->born_at = now;
	/* On UC a loss at the responder would give a message to the wrong receive. */
	leaver->leaving = shape.type == TBV_QP_RC && one_in(3) ? RESPONDER :
								 REQUESTER;
	leaver->dies = one_in(2);
	leaver->has_begun = false;
	for (u32 side = 0; side < SIDES; side++) {
		leaver->qps[side] = sim_qp_create(
			side ? leaver->port->far : leaver->port, &shape);
		leaver->qps[side]->owner = leaver;
		leaver->qps[side]->completed = completed;
	}
	for (u32 side = 0; side < SIDES; side++)
		sim_qp_connect(leaver->qps[side], leaver->qps[!side]);
	for (u32 i = 0; i < REQUESTS; i++)
		post_request(leaver, i, longest);
	sim_qp_kick(leaver->qps[REQUESTER]);
}

static void destroy_qp(struct leaver *leaver, enum side side)
{
	if (leaver->qps[side])
		sim_qp_destroy(leaver->qps[side]);
	leaver->qps[side] = NULL;
}

static void end_life(struct leaver *leaver)
{
	destroy_qp(leaver, REQUESTER);
	destroy_qp(leaver, RESPONDER);
	for (u32 i = 0; i < REQUESTS; i++) {
		check_target(&leaver->requests[i]);
		area_free(leaver->requests[i].areas[REQUESTER]);
		area_free(leaver->requests[i].areas[RESPONDER]);
	}
	leaver->lives--;
}

static bool is_in_mid_message(const struct leaver *leaver)
{
	const struct tbv_qp *qp = &leaver->qps[leaver->leaving]->host.engine;

	return qp->requester.offset || qp->responses.offset ||
	       qp->reading.send || qp->responder.in_message;
}

/* A dead process loses its regions and its QP in any order, and not at once. */
static void leave_a_little(struct leaver *leaver)
{
	for (u32 i = 0; i < REQUESTS; i++) {
		struct area *area = leaver->requests[i].areas[leaver->leaving];

		for (u32 part = 0; part < area->count; part++)
			if (one_in(3))
				area_close(area, part);
	}
	if (leaver->dies && one_in(4))
		destroy_qp(leaver, leaver->leaving);
}

static void step(struct timer *timer)
{
	struct leaver *leaver = container_of(timer, struct leaver, timer);

	if (leaver->completed == REQUESTS || !leaver->qps[REQUESTER] ||
	    now > leaver->born_at + PATIENCE_NS) {
		end_life(leaver);
		if (!leaver->lives)
			return;
		begin_life(leaver);
	} else if (leaver->has_begun) {
		if (leaver->dies)
			leave_a_little(leaver);
	} else if (is_in_mid_message(leaver)) {
		totals.left_in_mid_message++;
		leaver->has_begun = true;
		leave_a_little(leaver);
	}
	timer_set(timer, now + 1 + below(20 * TBV_USEC) +
				 up_to(now - leaver->born_at) / 4);
}

/* Gives @port a leaver, unless there are enough. */
void leavers_add(struct port *port)
{
	for (u32 i = 0; i < MAX_LEAVERS; i++) {
		struct leaver *leaver = &leavers[i];

		if (leaver->lives)
			continue;
		leaver->port = port;
		leaver->lives = 1 + below(3);
		begin_life(leaver);
		timer_init(&leaver->timer, IN_PROGRAM, step);
		timer_set(&leaver->timer, now);
		return;
	}
}

bool leavers_done(void)
{
	for (u32 i = 0; i < MAX_LEAVERS; i++)
		if (leavers[i].lives)
			return false;
	return true;
}
