// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * A model's job between hosts whose work takes time. The native benchmark's
 * results come on standard input.
 */

#include <json-c/json.h>
#include <unistd.h>

#include "cores.h"
#include "measured.h"
#include "report.h"
#include "transfer.h"

#define MIB (1U << 20)
#define RAILS 4U
/* What others measure on AMD's rings, and about that with its newer firmware. */
#define USUAL_RAIL_GBPS 11U
#define FAST_RAIL_GBPS 19U
#define QUEUED_MESSAGES 8U
#define EXCHANGE_BYTES (20U << 10)
#define EXCHANGES 200U
#define WARM_UP_EXCHANGES 10U

static struct end {
	struct side side;
	struct timer program;
	u32 length;
	u32 owed;
	bool streams;
	u64 arrived_at; /* the last message, or 0 */
} ends[2];

static double measured(struct json_object *native, const char *measure)
{
	struct json_object *rows = json_object_object_get(native, "results");

	for (size_t i = 0; rows && i < json_object_array_length(rows); i++) {
		struct json_object *row = json_object_array_get_idx(rows, i);

		if (!strcmp(measure,
			    json_object_get_string(
				    json_object_object_get(row, "measure"))))
			return json_object_get_double(
				json_object_object_get(row, "value"));
	}
	fprintf(stderr, "costed: standard input has no result '%s'\n", measure);
	exit(2);
}

static void read_costs(void)
{
	struct json_object *native = json_object_from_fd(STDIN_FILENO);

	sending_costs = (struct work_costs){ measured(native, SENDER_FRAME),
					     measured(native, SENDER_SMALL) };
	receiving_costs =
		(struct work_costs){ measured(native, RECEIVER_FRAME),
				     measured(native, RECEIVER_SMALL) };
	json_object_put(native);
}

static void post_owed(struct timer *timer)
{
	struct end *end = container_of(timer, struct end, program);

	for (; end->owed; end->owed--)
		transfer_post(&end->side,
			      end->streams ? TBV_OP_WRITE : TBV_OP_SEND,
			      end->length);
	cores_post(end->side.qp);
}

static void owe(struct end *end, u32 count, u64 at)
{
	end->owed += count;
	timer_hasten(&end->program, at);
}

static void completed(struct sim_qp *qp, const struct tbv_completion *done)
{
	struct end *end = qp->owner;

	check(!done->result, "a request fails with status %u", done->result);
	if (done->op == TBV_OP_RECEIVE)
		end->arrived_at = cores_time(qp->port);
	else if (end->streams)
		owe(end, 1, cores_time(qp->port));
}

static void start(u64 rail_gbps, u32 length)
{
	const struct network_shape shape = {
		.rails = RAILS,
		.capacity = TBV_RX_CAPACITY,
		.depth = TBV_DEFAULT_DEPTH,
	};

	clock_start(1, 0);
	network_start(&shape);
	network_connect();
	cores_start();
	memset(ends, 0, sizeof(ends));
	transfer_open(&ends[0].side, &ends[1].side, &net.ports[PORT_A], length);
	for (struct end *end = ends; end < ends + 2; end++) {
		for (u32 i = 0; i < RAILS; i++)
			end->side.qp->port->wires[i].bits_per_second =
				rail_gbps * GBPS;
		end->length = length;
		end->side.qp->owner = end;
		end->side.qp->completed = completed;
		timer_init(&end->program, IN_PROGRAM, post_owed);
	}
}

static void stop(void)
{
	transfer_close(&ends[0].side);
	transfer_close(&ends[1].side);
	network_stop();
}

/* From the moment that both programs post, until both have the other's bytes. */
static double exchange_us(void)
{
	u64 sum = 0, done_at;

	start(USUAL_RAIL_GBPS, EXCHANGE_BYTES);
	done_at = now;
	for (u32 i = 0; i < WARM_UP_EXCHANGES + EXCHANGES; i++) {
		u64 begins_at = done_at;

		for (struct end *end = ends; end < ends + 2; end++) {
			end->arrived_at = 0;
			owe(end, 1, begins_at);
		}
		while (!ends[0].arrived_at || !ends[1].arrived_at)
			clock_step();
		done_at = max(ends[0].arrived_at, ends[1].arrived_at);
		sum += i < WARM_UP_EXCHANGES ? 0 : done_at - begins_at;
	}
	stop();
	return (double)sum / EXCHANGES / TBV_USEC;
}

static u64 bytes_placed(void)
{
	return port_counter(&net.ports[PORT_A], TBV_RDMA_RX_BYTES) +
	       port_counter(&net.ports[PORT_B], TBV_RDMA_RX_BYTES);
}

/* The percentage of the rails' rate that is payload. */
static double bulk_share(u64 rail_gbps, u32 directions)
{
	u64 before, since;

	start(rail_gbps, MIB);
	for (struct end *end = ends; end < ends + directions; end++) {
		end->streams = true;
		owe(end, QUEUED_MESSAGES, now);
	}
	for (since = now + 20 * TBV_MSEC; now < since;)
		clock_step();
	before = bytes_placed();
	for (since = now; now < since + 100 * TBV_MSEC;)
		clock_step();
	before = bytes_placed() - before;
	stop();
	return 100 * 8.0 * (double)before / (double)(now - since) /
	       (double)(RAILS * rail_gbps * directions);
}

int main(int argc, char **argv)
{
	report_open(
		argc, argv,
		"Simulated with costs: one QP on four rails, one core at each end");
	read_costs();
	report("20 KiB exchange, back to back", exchange_us(), "us", NO_GOAL,
	       0);
	report("1 MiB WRITE on rails of 11 Gb/s, their share",
	       bulk_share(USUAL_RAIL_GBPS, 1), "%", AT_LEAST, 95);
	report("The same both ways", bulk_share(USUAL_RAIL_GBPS, 2), "%",
	       AT_LEAST, 95);
	report("On rails of 19 Gb/s, one way", bulk_share(FAST_RAIL_GBPS, 1),
	       "%", AT_LEAST, 95);
	return report_close();
}
