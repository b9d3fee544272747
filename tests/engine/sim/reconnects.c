// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Two programs that reset, destroy and reconnect their RC QPs at any moment,
 * with or without each other, and with equal or new PSNs. Some replies to them
 * vanish. Their memory stays registered, so that an old request would land.
 */

#include "traffic.h"
#include "transfer.h"

#define MAX_REQUESTS 32U
#define LONGEST (3 * TBV_PAYLOAD_SIZE)
/* With one more, a QP would be right to run out of patience. */
#define MOST_REPLIES_LOST 2U

/* A QP from RTR until it is reset or destroyed. Times are in events. */
struct life {
	u32 qpn;
	u32 dest_qpn;
	u32 psn; /* for both directions */
	u64 began;
	u64 ended; /* or 0 */
	struct life *partner; /* if one fitted when it first posted */
	struct life *served_by;
	u32 posted;
	u32 completed;
	u32 replies_lost;
	bool failed;
};

struct request {
	struct life *life;
	u8 op;
	u32 length;
	struct area *local;
	struct area *remote;
	const u8 *sign; /* the first byte that it changes; a SEND has none */
	bool has_left; /* its first frame has, while its QP was alive */
	bool took_effect;
};

static struct program {
	struct timer timer;
	struct program *peer;
	struct port *port;
	struct sim_qp *qp;
	struct area *inbox;
	struct life *life; /* NULL between two */
	struct life lives[MAX_REQUESTS];
	u32 life_count;
	struct request requests[MAX_REQUESTS];
	u32 posted;
	u32 total;
	bool must_restart;
	bool waits; /* for its completions */
} programs[2];

static u64 events;
static u32 agreed_psn;
static bool loses_replies;

#define for_each_program(item)                                          \
	for (struct program * (item) = programs; (item) < programs + 2; \
	     (item)++)

static const u8 *bytes_of(const struct program *program,
			  const struct request *request)
{
	return message_bytes(request - program->requests);
}

static bool is_whole(const struct program *program,
		     const struct request *request)
{
	const u64 one = 1;

	if (request->op == TBV_OP_SEND)
		return request->took_effect;
	if (request->op == TBV_OP_FETCH_ADD)
		return area_holds(request->remote, 0, &one, sizeof(one));
	return area_holds(request->op == TBV_OP_READ ? request->local :
						       request->remote,
			  0, bytes_of(program, request), request->length);
}

static void note_effect(struct program *program, struct request *request)
{
	struct life *life = request->life, *server = program->peer->life;

	check(!request->took_effect, "a request happens twice");
	request->took_effect = true;
	if (request->op == TBV_OP_READ) {
		check(!life->ended, "a response reaches a QP that was reset");
		return;
	}
	check(server && server->psn == life->psn,
	      "a request is taken with the wrong PSN");
	check((!life->ended || server->began < life->ended) &&
		      (life->served_by ?: server) == server,
	      "a request crosses into a later connection");
	check(request->has_left,
	      "a request that had not left takes effect after a reset");
	life->served_by = server;
	for (struct request *old = program->requests; old < request; old++)
		check(old->life != life || old->op == TBV_OP_READ ||
			      is_whole(program, old),
		      "a request takes effect without the one before it");
}

static void watch(struct program *program)
{
	for (u32 i = 0; i < program->posted; i++) {
		struct request *request = &program->requests[i];

		if (!request->took_effect && request->sign && *request->sign)
			note_effect(program, request);
	}
}

void reconnects_watch(void)
{
	for_each_program(program)
		watch(program);
}

static bool has_to_succeed(const struct program *program)
{
	const struct life *partner = program->life->partner;

	return partner && partner == program->peer->life &&
	       tbv_qp_can_receive(&program->peer->qp->host.engine);
}

static void received(struct program *sender, const struct tbv_completion *done)
{
	struct request *request = &sender->requests[done->immediate];

	if (done->result)
		return;
	watch(sender);
	check(done->length == request->length &&
		      area_holds(sender->peer->inbox, 0,
				 bytes_of(sender, request), done->length),
	      "wrong bytes were received");
	note_effect(sender, request);
}

static void completed(struct sim_qp *qp, const struct tbv_completion *done)
{
	struct program *program = qp->owner;
	struct request *request = &program->requests[done->wr_id];
	struct life *life = program->life;

	if (done->op == TBV_OP_RECEIVE) {
		received(program->peer, done);
		return;
	}
	check(life && request->life == life &&
		      program->posted - done->wr_id ==
			      life->posted - life->completed,
	      "a request completes out of turn");
	life->completed++;
	watch(program);
	if (done->result) {
		check(life->failed || !has_to_succeed(program),
		      "a request on a sound connection fails with status %u",
		      done->result);
		life->failed = true;
		totals.failed++;
	} else {
		check(!life->failed && is_whole(program, request),
		      "a request succeeds and has not happened");
		totals.succeeded++;
	}
}

static void lose_replies(struct life *life, struct tbv_reply *reply, u32 size)
{
	for (; size; size -= sizeof(*reply), reply++) {
		if (le32_to_cpu(reply->dst_qpn) != life->qpn ||
		    life->replies_lost == MOST_REPLIES_LOST || !one_in(4))
			continue;
		reply->dst_qpn = 0;
		life->replies_lost++;
	}
}

static void note_departure(struct program *program,
			   const struct tbv_packet *packet)
{
	if (packet->op >= TBV_PACKET_RESPONSE ||
	    le32_to_cpu(packet->src_qpn) != program->life->qpn ||
	    !(packet->flags & TBV_PACKET_FIRST))
		return;
	for (u32 i = 0; i < program->posted; i++) {
		struct request *request = &program->requests[i];

		if (request->life == program->life &&
		    (request->remote ? request->remote->sge->key ==
					       le32_to_cpu(packet->key) :
				       i == le32_to_cpu(packet->immediate)))
			request->has_left = true;
	}
}

static void in_flight(struct wire *wire, u8 *frame, u32 length)
{
	const struct tbv_link_header *header = (void *)frame;
	struct program *from = &programs[wire->port == programs[1].port];
	struct tbv_contents walk = packets_in(frame, length);
	const struct tbv_packet *packet;

	if (wire->port != from->port ||
	    header->seal.check != tbv_frame_check(header, header + 1, length))
		return;
	while ((packet = tbv_contents_next(&walk))) {
		if (from->life)
			note_departure(from, packet);
		if (loses_replies && from->peer->life &&
		    packet->op == TBV_PACKET_REPLIES)
			lose_replies(from->peer->life, (void *)packet->payload,
				     walk.size);
	}
}

static void create_qp(struct program *program)
{
	const struct host_qp_shape shape = {
		.sends = MAX_REQUESTS,
		.slots = MAX_REQUESTS,
		.receives = MAX_REQUESTS,
		.send_bytes = sizeof(struct tbv_sge),
		.seed = random_bits(),
	};

	program->qp = sim_qp_create(program->port, &shape);
	program->qp->owner = program;
	program->qp->completed = completed;
}

static void begin_life(struct program *program)
{
	struct life *life = &program->lives[program->life_count++];
	struct tbv_qp_attr attr =
		host_usual_attr(program->peer->qp->host.engine.actor.qpn);

	*life = (struct life){
		.qpn = program->qp->host.engine.actor.qpn,
		.dest_qpn = attr.dest_qpn,
		.psn = agreed_psn,
		.began = ++events,
	};
	attr.sq_psn = agreed_psn;
	attr.rq_psn = agreed_psn;
	program->life = life;
	program->must_restart = false;
	host_connect(&program->qp->host, &program->port->channel, &attr);
	host_modify(&program->qp->host, TBV_QP_RTS);
}

static void end_life(struct program *program)
{
	struct program *peer = program->peer;

	host_modify(&program->qp->host, TBV_QP_RESET);
	for_each_program(each)
		watch(each);
	program->life->ended = ++events;
	program->life = NULL;
	if (one_in(3)) {
		struct sim_qp *old = program->qp;

		create_qp(program);
		sim_qp_destroy(old);
	}
	host_modify(&program->qp->host, TBV_QP_INIT);
	if (program->must_restart)
		return;
	if (one_in(3))
		agreed_psn = below(1U << 24);
	peer->must_restart = peer->life && !one_in(4);
	if (one_in(2))
		timer_hasten(&peer->timer, now);
}

static void find_partner(struct program *program)
{
	struct life *life = program->life, *other = program->peer->life;

	if (other && other->psn == life->psn && other->qpn == life->dest_qpn &&
	    other->dest_qpn == life->qpn &&
	    tbv_qp_can_receive(&program->qp->host.engine))
		life->partner = other;
}

static void post(struct program *program)
{
	struct request *request = &program->requests[program->posted];
	struct tbv_send send = {
		.wr_id = program->posted,
		.op = one_of(TBV_OP_SEND, TBV_OP_WRITE, TBV_OP_WRITE,
			     TBV_OP_READ, TBV_OP_FETCH_ADD),
		.flags = TBV_WORK_SIGNALED,
		.sge_count = 1,
		.immediate = program->posted,
		.remote.compare_add = 1,
	};

	send.length = send.op == TBV_OP_FETCH_ADD ? sizeof(u64) :
						    1 + up_to(LONGEST - 1);
	*request = (struct request){ program->life, send.op, send.length,
				     .local = area_create(program->port->host,
							  send.length, 1,
							  TBV_LOCAL_WRITE, 1) };
	if (send.op == TBV_OP_SEND) {
		send.flags |= TBV_WORK_IMMEDIATE;
	} else {
		request->remote = area_create(program->peer->port->host,
					      send.length, 1, ACCESS_ALL, 8);
		send.remote.addr = request->remote->sge->addr;
		send.remote.key = request->remote->sge->key;
		request->sign = area_start(send.op == TBV_OP_READ ?
						   request->local :
						   request->remote);
	}
	if (send.op != TBV_OP_FETCH_ADD)
		area_store(send.op == TBV_OP_READ ? request->remote :
						    request->local,
			   bytes_of(program, request), send.length);
	if (!program->life->posted++)
		find_partner(program);
	program->posted++;
	host_post_send(&program->qp->host, &send, request->local->sge);
}

static bool is_busy(const struct program *program)
{
	return program->life &&
	       program->life->completed < program->life->posted;
}

static bool has_finished(const struct program *program)
{
	return program->posted == program->total && !is_busy(program);
}

static void act(struct program *program)
{
	struct host_qp *qp = &program->qp->host;

	if (qp->receives_posted == qp->receives_taken && one_in(2))
		host_post_receive(qp, 0, program->inbox->sge, 1);
	if (program->waits && is_busy(program))
		return;
	program->waits = false;
	if (program->life_count < MAX_REQUESTS &&
	    (program->must_restart || program->life->failed || one_in(8))) {
		end_life(program);
		return;
	}
	for (u32 batch = below(5); batch && program->posted < program->total;
	     batch--)
		post(program);
	sim_qp_kick(program->qp);
	program->waits = one_in(3);
}

static void step(struct timer *timer)
{
	struct program *program = container_of(timer, struct program, timer);

	if (has_finished(program) && has_finished(program->peer))
		return;
	if (program->life)
		act(program);
	if (!program->life && !one_in(4))
		begin_life(program);
	timer_set(timer,
		  now + 1 +
			  up_to(program->waits || has_finished(program) ?
					100 * TBV_MSEC :
					one_of(100 * TBV_USEC, 10 * TBV_MSEC)));
}

void reconnects_start(void)
{
	loses_replies = one_in(3);
	agreed_psn = below(1U << 24);
	for (u32 i = 0; i < 2; i++) {
		struct program *program = &programs[i];

		*program = (struct program){
			.peer = &programs[!i],
			.port = &net.ports[i],
			.total = below(MAX_REQUESTS + 1),
		};
		program->inbox = area_create(program->port->host, LONGEST, 1,
					     TBV_LOCAL_WRITE, 1);
		create_qp(program);
		timer_init(&program->timer, IN_PROGRAM, step);
		timer_set(&program->timer, now + up_to(TBV_MSEC));
	}
	net.in_flight = in_flight;
}

bool reconnects_done(void)
{
	return has_finished(&programs[0]) && has_finished(&programs[1]);
}

/* The link is about to be reset. */
void reconnects_excuse(void)
{
	for_each_program(program)
		if (program->life)
			program->life->partner = NULL;
}

void reconnects_stop(void)
{
	for_each_program(program) {
		watch(program);
		timer_cancel(&program->timer);
		sim_qp_destroy(program->qp);
		area_free(program->inbox);
		for (u32 i = 0; i < program->posted; i++) {
			area_free(program->requests[i].local);
			area_free(program->requests[i].remote);
		}
	}
}
