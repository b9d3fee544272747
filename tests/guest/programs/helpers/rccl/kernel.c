// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Plays the GPU's part in a ring all-reduce of two ranks' 32-bit sums, with a
 * thread for each channel. It works on RCCL's own buffers and counters, so the
 * proxy cannot tell. The structures are those of RCCL 2.27.7 alone.
 */
#include <hip/hip_runtime_api.h>
#include <pthread.h>
#include <sched.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#pragma GCC diagnostic ignored "-Wunused-parameter"

#define MAX_CHANNELS 128
/* A buffer has this many steps. A chunk of the Simple protocol is two slices of two. */
#define STEPS 8
#define SLICE_STEPS 2
#define CHUNK_SLICES 2
#define CONNECTIONS_EACH_WAY 3
#define GRAIN_BITS 21
#define CHANNEL_BYTES 384

enum protocol {
	LL,
	LL128,
	SIMPLE,
	PROTOCOLS
};

struct connection {
	char *buffer[PROTOCOLS];
	void *registration[PROTOCOLS];
	volatile uint64_t *tail, *head;
	int flags, shared, step_size;
	void *exchange[2];
	volatile struct {
		int mode, offset;
		int64_t size;
		void *data;
	} *fifo;
	uint64_t step;
	uint64_t unused[7];
};

struct peer {
	struct connection out[CONNECTIONS_EACH_WAY], in[CONNECTIONS_EACH_WAY];
};

struct channel {
	struct peer **peers;
	char unused[CHANNEL_BYTES - sizeof(void *)];
};

struct communicator {
	int rank, ranks, node, nodes;
	int buffer_bytes[PROTOCOLS];
	char unused[28];
	struct channel *channels;
};

/* The first and the last channel have shares of their own. */
enum share {
	FIRST,
	MIDDLE,
	LAST,
	SHARES
};

struct work {
	uint8_t first_channel, last_channel, unused[14];
	uint32_t *output;
	const uint32_t *input;
	void *unused_too[5];
	size_t count[SHARES];
	uint64_t grains;
};

struct arguments {
	struct communicator *communicator;
	uint64_t channel_mask[MAX_CHANNELS / 64];
	uint8_t work_is_outside;
	uint32_t work_mask;
	char *outside;
	uint64_t padding;
	struct {
		uint32_t flags, offset;
		uint64_t works;
	} batch[250];
};

struct block {
	pthread_t thread;
	int channel;
	const struct work *work;
};

/* One stage of the ring: receive, add the input, keep the output, send. Any may be NULL. */
struct stage {
	struct connection *from, *to;
	const uint32_t *input;
	uint32_t *output;
	long count;
};

static struct arguments launched;
static struct block blocks[MAX_CHANNELS];
static int running;
static enum protocol protocol;

static long clamp(long value, long most)
{
	return value < 0 ? 0 : value < most ? value : most;
}

static long round_up(long value, long unit)
{
	return (value + unit - 1) / unit * unit;
}

static long step_bytes(void)
{
	return launched.communicator->buffer_bytes[protocol] / STEPS;
}

static void *current_step(const struct connection *connection)
{
	if (!connection)
		return NULL;
	return connection->buffer[protocol] +
	       connection->step % STEPS * step_bytes();
}

static void await_room(const struct connection *to, int steps)
{
	while (to && *to->head + STEPS < to->step + steps)
		sched_yield();
}

static void finish_steps(const struct stage *stage, int steps, long bytes)
{
	if (stage->to) {
		stage->to->fifo[stage->to->step % STEPS].size = bytes;
		stage->to->step += steps;
		if (protocol == SIMPLE)
			*stage->to->tail = stage->to->step;
	}
	if (stage->from) {
		stage->from->step += steps;
		*stage->from->head = stage->from->step;
	}
}

static uint32_t combine(const struct stage *stage, long at, uint32_t received)
{
	if (at >= stage->count)
		return 0;
	received += stage->input ? stage->input[at] : 0;
	if (stage->output)
		stage->output[at] = received;
	return received;
}

/* The flag in each 8 bytes is the only sign that they have landed. */
static void run_ll(const struct stage *stage)
{
	volatile uint64_t *in = current_step(stage->from),
			  *out = current_step(stage->to);
	long count = round_up(stage->count, 2);

	await_room(stage->to, 1);
	for (long i = 0; i < count; i++) {
		uint64_t line = 0;

		while (in && (line = in[i]) >> 32 !=
				     (uint32_t)(stage->from->step + 1))
			sched_yield();
		line = combine(stage, i, (uint32_t)line);
		if (out)
			out[i] = (stage->to->step + 1) << 32 | line;
	}
	finish_steps(stage, 1, count * (long)sizeof(*out));
}

static void run_simple(const struct stage *stage)
{
	long least = step_bytes() / (long)sizeof(uint32_t) * SLICE_STEPS / 32;
	long slice = round_up(stage->count, 16L * CHUNK_SLICES) / CHUNK_SLICES;

	slice = slice > least ? slice : least;
	for (long start = 0; start < CHUNK_SLICES * slice; start += slice) {
		volatile uint32_t *in = current_step(stage->from),
				  *out = current_step(stage->to);
		long count = clamp(stage->count - start, slice);

		await_room(stage->to, SLICE_STEPS);
		while (in &&
		       *stage->from->tail < stage->from->step + SLICE_STEPS)
			sched_yield();
		for (long i = 0; i < count; i++) {
			uint32_t sum =
				combine(stage, start + i, in ? in[i] : 0);

			if (out)
				out[i] = sum;
		}
		finish_steps(stage, SLICE_STEPS, count * (long)sizeof(*out));
	}
}

/* Each rank sums one of two chunks, and hands the result to the other. */
static void reduce_chunks(struct peer *peer, const struct work *work,
			  long start, long left, long chunk)
{
	void (*run)(const struct stage *stage) = protocol == LL ? run_ll :
								  run_simple;
	long own = launched.communicator->rank * chunk, other = chunk - own;

	run(&(struct stage){ NULL, peer->out, work->input + start + other, NULL,
			     clamp(left - other, chunk) });
	run(&(struct stage){ peer->in, peer->out, work->input + start + own,
			     work->output + start + own,
			     clamp(left - own, chunk) });
	run(&(struct stage){ peer->in, NULL, NULL, work->output + start + other,
			     clamp(left - other, chunk) });
}

static void *run_block(void *argument)
{
	const struct communicator *communicator = launched.communicator;
	const struct block *block = argument;
	const struct work *work = block->work;
	struct peer *peer = communicator->channels[block->channel]
				    .peers[!communicator->rank];
	int place = block->channel - work->first_channel;
	enum share share = !place				? FIRST :
			   block->channel == work->last_channel ? LAST :
								  MIDDLE;
	long start = place ? (long)(work->count[FIRST] +
				    (place - 1) * work->count[MIDDLE]) :
			     0;
	long count = (long)work->count[share];
	long grains = (long)(work->grains >> GRAIN_BITS * share) &
		      ((1L << GRAIN_BITS) - 1);
	long chunk = grains * (protocol == LL ? 4 : 128);

	if (protocol == SIMPLE) {
		peer->out->step = round_up((long)peer->out->step,
					   (long)CHUNK_SLICES * SLICE_STEPS);
		peer->in->step = round_up((long)peer->in->step,
					  (long)CHUNK_SLICES * SLICE_STEPS);
		*peer->in->head = peer->in->step;
	}
	for (long done = 0; done < count; done += 2 * chunk) {
		if (count - done < 2 * chunk)
			chunk = round_up((count - done + 1) / 2, 4);
		reduce_chunks(peer, work, start + done, count - done, chunk);
	}
	return NULL;
}

hipError_t hipLaunchKernel(const void *function, dim3 grid, dim3 threads,
			   void **arguments, size_t shared, hipStream_t stream)
{
	const char *works;

	memcpy(&launched, arguments[0], sizeof(launched));
	works = launched.work_is_outside ? launched.outside : (char *)&launched;
	protocol = strcmp(getenv("NCCL_PROTO") ?: "", "LL") ? SIMPLE : LL;
	for (int channel = 0; channel < MAX_CHANNELS; channel++) {
		struct block *block = &blocks[running];

		if (!(launched.channel_mask[channel / 64] >> channel % 64 & 1))
			continue;
		block->channel = channel;
		block->work = (const void *)(works +
					     (launched.batch[running++].offset &
					      launched.work_mask));
		if (pthread_create(&block->thread, NULL, run_block, block))
			return hipErrorLaunchFailure;
	}
	return hipSuccess;
}

hipError_t hipExtLaunchKernel(const void *function, dim3 grid, dim3 threads,
			      void **arguments, size_t shared,
			      hipStream_t stream, hipEvent_t start,
			      hipEvent_t stop, int flags)
{
	return hipLaunchKernel(function, grid, threads, arguments, shared,
			       stream);
}

/* For the test's program alone: RCCL's own streams have nothing to wait for. */
bool stand_in_is_busy(void)
{
	while (running && !pthread_tryjoin_np(blocks[running - 1].thread, NULL))
		running--;
	return running;
}
