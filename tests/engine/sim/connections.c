// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Opens connections, keeps them busy, and ends each in one of several ways. */

#include "traffic.h"

#define MAX_CONNECTIONS 6U

static struct connection *connections[MAX_CONNECTIONS];
static u32 operations_left;

#define for_each_stream(connection, item)                    \
	for (struct stream * (item) = (connection)->streams; \
	     (item) < (connection)->streams + 2; (item)++)

static void step(struct timer *timer);

static u32 power_of_two_from(u32 least)
{
	return least > 1 ? 2U << (31 - __builtin_clz(least - 1)) : 1;
}

static void create_qp(struct stream *stream)
{
	const struct connection *connection = stream->connection;
	struct host_qp_shape shape = {
		.type = connection->type,
		.sends = one_in(2) ? power_of_two_from(stream->total) :
				     one_of(1, 4, 32),
		.receives = power_of_two_from(stream->reverse->total),
		.send_bytes = connection->max_parts * sizeof(struct tbv_sge),
	};

	shape.slots = one_in(4) ? min(shape.sends, 4U) : shape.sends;
	/* The numbers of its messages and of its runs both wrap early. */
	shape.seed = one_in(2) ? -below(stream->total + 1) : random_bits();
	stream->qp = sim_qp_create(stream->port, &shape);
	stream->qp->owner = stream;
	stream->qp->completed = oracle_completed;
}

static void plan_stream(struct stream *stream, u32 most)
{
	const struct connection *connection = stream->connection;

	stream->total = min(one_in(4) ? 0 : 1 + below(most), operations_left);
	operations_left -= stream->total;
	stream->ops = zeroed(stream->total * sizeof(*stream->ops));
	stream->flawed = UINT32_MAX;
	stream->counter = area_create(stream->port->far->host, sizeof(u64), 1,
				      TBV_REMOTE_ATOMIC, sizeof(u64));
	stream->ready_at = now;
	if (connection->type == TBV_QP_RC && one_in(4))
		stream->ready_at += up_to(300 * TBV_MSEC);
	stream->attr = host_usual_attr(0);
	stream->attr.max_rd_atomic = one_of(0, 1, 4, 16, TBV_MAX_READS);
	stream->attr.min_rnr_timer = one_of(1, 5, 12, 20);
	stream->attr.notify_drained = true;
}

static void plan_ending(struct connection *connection)
{
	struct stream *stream = &connection->streams[0];

	if (!stream->total || !one_in(3))
		return;
	connection->ending = 1 + below(END_BY_CLOSING_A_REGION);
	connection->ends_after = below(stream->total);
	if (connection->ending != END_BY_FLAW || connection->type != TBV_QP_RC)
		return;
	stream->flawed = connection->ends_after;
	stream->flaw = 1 + below(FLAW_COUNT - 1);
	if (stream->flaw == FLAW_NO_RECEIVE) {
		connection->late_receives = false;
		stream->attr.rnr_retry = below(TBV_RETRY_FOREVER);
	}
}

/* Either many short messages or a few long ones can fill a link's window. */
static u32 plan_sizes(struct connection *connection)
{
	connection->max_parts = one_of(1, 2, 4, TBV_MAX_SGE);
	if (one_in(30)) {
		connection->max_length = MAX_SIM_MESSAGE;
		return 12;
	}
	if (one_in(6)) {
		connection->max_length = 64;
		connection->max_parts = 1;
		return 2000;
	}
	connection->max_length = one_of(600, 13000, 13000, 200000);
	return 60;
}

static struct connection *open_connection(void)
{
	struct connection *connection = zeroed(sizeof(*connection));
	struct port *port = &net.ports[one_in(6) ? PORT_LOOPBACK : below(2)];
	u32 most = plan_sizes(connection);

	connection->type = one_in(6) ? TBV_QP_UC : TBV_QP_RC;
	connection->late_receives = connection->type == TBV_QP_RC && one_in(4);
	connection->pause_ns = one_of(0, 20 * TBV_USEC, TBV_MSEC);
	for (u32 i = 0; i < 2; i++) {
		struct stream *stream = &connection->streams[i];

		stream->connection = connection;
		stream->reverse = &connection->streams[!i];
		stream->port = i ? port->far : port;
		plan_stream(stream, most);
	}
	plan_ending(connection);
	for_each_stream(connection, stream) {
		create_qp(stream);
		stream->reverse->attr.dest_qpn =
			stream->qp->host.engine.actor.qpn;
	}
	timer_init(&connection->timer, IN_PROGRAM, step);
	timer_set(&connection->timer, now);
	return connection;
}

static void destroy_qp(struct stream *stream)
{
	sim_qp_destroy(stream->qp);
	stream->qp = NULL;
}

/* No receive may get lost, so the error state has to give each one back. */
static void close_qp(struct stream *stream)
{
	host_modify(&stream->qp->host, TBV_QP_ERROR);
	check(stream->qp->host.receives_posted ==
		      stream->reverse->receives_completed,
	      "a receive is never completed");
	check(stream->qp->events & 1U << TBV_EVENT_ERROR_STATE,
	      "the error state is not reported");
	destroy_qp(stream);
}

static void close_connection(struct connection *connection)
{
	for_each_stream(connection, stream)
		oracle_close(stream);
	connection->doomed = true;
	for_each_stream(connection, stream)
		if (stream->qp)
			close_qp(stream);
	for_each_stream(connection, stream) {
		stream_free_ops(stream, stream->posted);
		area_free(stream->counter);
	}
	timer_cancel(&connection->timer);
	for (u32 i = 0; i < MAX_CONNECTIONS; i++)
		if (connections[i] == connection)
			connections[i] = operations_left ? open_connection() :
							   NULL;
	for_each_stream(connection, stream) {
		stream_free_windows(stream);
		free_later(stream->ops);
	}
	free_later(connection);
}

static enum tbv_qp_state state_of(const struct stream *stream)
{
	return stream->qp->host.engine.state;
}

static void close_a_region(struct stream *stream)
{
	for (u32 i = stream->completed; i < stream->posted; i++) {
		const struct op *op = &stream->ops[i];

		if ((op->op == TBV_OP_READ || op->op == TBV_OP_WRITE) &&
		    !op->window && one_in(2)) {
			tbv_region_close(op->remote->regions);
			return;
		}
	}
}

static void end_early(struct connection *connection)
{
	struct stream *stream = &connection->streams[below(2)];
	enum ending ending = connection->ending;

	if (ending <= END_BY_FLAW ||
	    connection->streams[0].completed < connection->ends_after)
		return;
	connection->ending = END_IN_PEACE;
	connection->doomed = true;
	if (ending == END_BY_DESTROYING)
		destroy_qp(stream);
	else if (ending == END_BY_ERROR_STATE)
		host_modify(&stream->qp->host, TBV_QP_ERROR);
	else if (connection->type == TBV_QP_RC)
		close_a_region(stream);
}

static void get_ready(struct stream *stream)
{
	if (!stream->qp || state_of(stream) != TBV_QP_INIT)
		return;
	if (now < stream->ready_at) {
		timer_hasten(&stream->connection->timer, stream->ready_at);
		return;
	}
	host_connect(&stream->qp->host, &stream->port->channel, &stream->attr);
	host_modify(&stream->qp->host, TBV_QP_RTS);
}

/* Returns whether the send queue is drained, or is being. */
static bool drain_sometimes(struct stream *stream)
{
	struct sim_qp *qp = stream->qp;

	if (state_of(stream) == TBV_QP_RTS && one_in(50)) {
		qp->events &= ~(1U << TBV_EVENT_DRAINED);
		host_modify(&qp->host, TBV_QP_SQD);
	} else if (state_of(stream) == TBV_QP_SQD &&
		   qp->events & 1U << TBV_EVENT_DRAINED) {
		host_modify(&qp->host, TBV_QP_RTS);
		sim_qp_kick(qp);
	}
	return state_of(stream) == TBV_QP_SQD;
}

static void post_some(struct stream *stream)
{
	struct connection *connection = stream->connection;
	u32 batch = 1 + up_to(stream->total), before = stream->posted;
	bool draining, rings_each = one_in(3);

	if (!stream->qp || state_of(stream) == TBV_QP_INIT)
		return;
	draining = drain_sometimes(stream);
	while (batch-- && stream->posted < stream->total &&
	       host_can_post(&stream->qp->host)) {
		stream_post(stream);
		if (rings_each)
			sim_qp_kick(stream->qp);
	}
	if (stream->posted != before)
		sim_qp_kick(stream->qp);

	/* An unsignalled request frees its slot without a word. */
	if (stream->posted != before)
		timer_hasten(&connection->timer,
			     now + up_to(connection->pause_ns));
	else if (stream->posted < stream->total || draining)
		timer_hasten(&connection->timer,
			     now + 1 + up_to(20 * TBV_MSEC));
}

static void provide_some(struct stream *stream)
{
	u32 missing = stream->posted - stream->provided;

	if (one_in(2))
		stream_provide(stream, stream->provided + below(missing + 1));
	if (stream->provided < stream->posted)
		timer_hasten(&stream->connection->timer, now + up_to(TBV_MSEC));
}

static bool has_finished(const struct stream *stream)
{
	if (!stream->qp)
		return true;
	if (stream->completed < stream->total)
		return false;
	return stream->connection->type == TBV_QP_RC ||
	       stream->connection->doomed || stream->executed == stream->total;
}

static void step(struct timer *timer)
{
	struct connection *connection =
		container_of(timer, struct connection, timer);

	for_each_stream(connection, stream)
		get_ready(stream);
	for_each_stream(connection, stream) {
		provide_some(stream);
		post_some(stream);
		if (!stream->failed)
			stream_free_ops(stream, min(stream->completed,
						    stream->executed));
	}
	end_early(connection);
	if (has_finished(&connection->streams[0]) &&
	    has_finished(&connection->streams[1]))
		close_connection(connection);
}

void connections_watch(struct port *port)
{
	for (u32 i = 0; i < MAX_CONNECTIONS; i++) {
		struct connection *connection = connections[i];

		if (!connection)
			continue;
		for_each_stream(connection, stream) {
			if (stream->port != port->far ||
			    stream->executed == stream->total ||
			    stream->freed > stream->executed)
				continue;
			oracle_watch(stream);
			if (stream->executed == stream->total)
				timer_hasten(&connection->timer, now);
		}
	}
}

void connections_start(u32 operations)
{
	u32 count = 1 + below(MAX_CONNECTIONS);

	operations_left = operations;
	for (u32 i = 0; i < count && operations_left; i++)
		connections[i] = open_connection();
}

bool connections_done(void)
{
	for (u32 i = 0; i < MAX_CONNECTIONS; i++)
		if (connections[i])
			return false;
	return true;
}

/* The link between the hosts is about to be reset. */
void connections_doom(void)
{
	for (u32 i = 0; i < MAX_CONNECTIONS; i++) {
		struct connection *connection = connections[i];

		if (!connection ||
		    connection->streams->port == &net.ports[PORT_LOOPBACK])
			continue;
		connection->doomed = true;
		timer_hasten(&connection->timer, now);
	}
}

void connections_describe(void)
{
	for (u32 i = 0; i < MAX_CONNECTIONS; i++) {
		if (!connections[i])
			continue;
		for_each_stream(connections[i], stream)
			fprintf(stderr,
				"connection %u, port %td: state %d, %u planned, %u posted, %u executed, %u completed\n",
				i, stream->port - net.ports,
				stream->qp ? (int)state_of(stream) : -1,
				stream->total, stream->posted, stream->executed,
				stream->completed);
	}
}
