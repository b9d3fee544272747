// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Work goes in batches. Each is announced on the control socket, filled with
 * a new pattern, timed, and then compared byte for byte, so that checking
 * everything costs the figures nothing.
 */
#include "cmd/bench/measure.h"

#include "util/message.h"
#include "util/process.h"

#include <endian.h>
#include <errno.h>

#define MAX_BATCH 16384
#define MAX_ROUND_TRIPS 65536
/* A batch grows until it takes this share of the time. */
#define BATCH_SHARE 0.125

static uint64_t pattern_word(uint64_t seed, size_t offset)
{
	uint64_t word = (seed << 32 ^ offset) * 0x9e3779b97f4a7c15;

	return htole64(word ^ word >> 29);
}

static void fill(char *data, size_t size, uint64_t seed)
{
	size_t at = 0;
	uint64_t word;

	for (; at + sizeof(word) <= size; at += sizeof(word)) {
		word = pattern_word(seed, at);
		memcpy(data + at, &word, sizeof(word));
	}
	word = pattern_word(seed, at);
	memcpy(data + at, &word, size - at);
}

static bool matches(const char *data, size_t size, uint64_t seed)
{
	uint64_t word, differences = 0;
	size_t at = 0;

	for (; at + sizeof(word) <= size; at += sizeof(word)) {
		memcpy(&word, data + at, sizeof(word));
		differences |= word ^ pattern_word(seed, at);
	}
	word = pattern_word(seed, at);
	return !differences && memcmp(data + at, &word, size - at) == 0;
}

static uint64_t new_seed(void)
{
	static uint32_t last;

	return ++last;
}

static void NO_RETURN report_damage(const struct wire *wire, size_t size)
{
	die("WRONG DATA: messages of %s arrived damaged over %s",
	    byte_size(size), wire->name);
}

void tell(const struct bench_end *end, json_object *message)
{
	if (!send_message(end->control, message))
		die("the other side has left: %s", strerror(errno));
}

json_object *hear(const struct bench_end *end)
{
	json_object *message = receive_message(end->control, PATIENCE_SECONDS);

	if (!message)
		die("the other side %s",
		    errno == ETIMEDOUT ? "does not answer" :
		    errno == EBADMSG   ? "is not tbv bench" :
					 "has left; see what it printed");
	return message;
}

static void announce(struct bench_end *end, const struct wire *wire,
		     const char *kind, size_t size, size_t count)
{
	json_object *batch = json_object_new_object();

	put_text(batch, "batch", kind);
	put_text(batch, "wire", wire->name);
	put_whole(batch, "size", size);
	put_whole(batch, "count", count);
	tell(end, batch);
	json_object_put(hear(end));
}

static void expect(struct bench_end *end, const struct wire *wire,
		   size_t offset, size_t size)
{
	if (wire->expect)
		wire->expect(end, offset, size);
}

static void settle(struct bench_end *end, const struct wire *wire)
{
	if (wire->settle)
		wire->settle(end);
}

static double time_round_trip(struct bench_end *end, const struct wire *wire,
			      size_t size)
{
	uint64_t seed = new_seed();
	double start, time;

	fill(end->buffer, size, seed);
	expect(end, wire, size, size);
	start = now();
	wire->send(end, 0, size);
	wire->receive(end, size, size);
	time = now() - start;
	settle(end, wire);
	if (!matches(end->buffer + size, size, seed))
		report_damage(wire, size);
	return time;
}

/* The halves take turns, so the next receive is posted before the echo leaves. */
static void echo(struct bench_end *end, const struct wire *wire, size_t size,
		 size_t count)
{
	expect(end, wire, 0, size);
	tell(end, json_object_new_object());
	for (size_t i = 0; i < count; i++) {
		size_t half = i % 2 * size;

		wire->receive(end, half, size);
		if (i + 1 < count)
			expect(end, wire, size - half, size);
		wire->send(end, half, size);
	}
	settle(end, wire);
}

static int compare_times(const void *a, const void *b)
{
	return (*(const double *)a > *(const double *)b) -
	       (*(const double *)a < *(const double *)b);
}

static void measure_latency(struct bench_end *end, const struct wire *wire,
			    size_t size, double seconds, json_object *row)
{
	static double times[MAX_ROUND_TRIPS];
	double deadline = now() + seconds;
	size_t done = 0, count = 3;

	do {
		double start = now();

		announce(end, wire, "echo", size, count);
		for (size_t i = 0; i < count; i++)
			times[done++] = time_round_trip(end, wire, size);
		if (now() - start < seconds * BATCH_SHARE &&
		    2 * count <= MAX_BATCH)
			count *= 2;
	} while (now() < deadline && done + count <= MAX_ROUND_TRIPS);
	qsort(times, done, sizeof(*times), compare_times);
	put_real(row, format("%s_latency_us", wire->name),
		 times[done / 2] / 2 * 1e6);
	put_real(row, format("%s_p99_us", wire->name),
		 times[done * 99 / 100] / 2 * 1e6);
}

static double time_push(struct bench_end *end, const struct wire *wire,
			size_t size, size_t count)
{
	json_object *message = json_object_new_object();
	uint64_t seed = new_seed();
	double start, time;

	fill(end->buffer, size * count, seed);
	announce(end, wire, "push", size, count);
	start = now();
	wire->push(end, size, count);
	time = now() - start;
	put_whole(message, "seed", seed);
	tell(end, message);
	message = hear(end);
	if (!get_flag(message, "intact"))
		report_damage(wire, size);
	json_object_put(message);
	return time;
}

static void take_push(struct bench_end *end, const struct wire *wire,
		      size_t size, size_t count)
{
	json_object *message;
	bool intact;

	tell(end, json_object_new_object());
	if (wire->take)
		wire->take(end, size, count);
	message = hear(end);
	intact = matches(end->buffer, size * count, get_whole(message, "seed"));
	put_flag(message, "intact", intact);
	tell(end, message);
	if (!intact)
		report_damage(wire, size);
}

/* Only the batches of the final size count; the smaller ones warm up. */
static void measure_bandwidth(struct bench_end *end, const struct wire *wire,
			      size_t size, double seconds, json_object *row)
{
	size_t most = end->buffer_size / size < MAX_BATCH ?
			      end->buffer_size / size :
			      MAX_BATCH;
	double time, bytes, deadline;
	size_t count = 1;

	while ((time = time_push(end, wire, size, count)) <
		       seconds * BATCH_SHARE &&
	       count < most)
		count = 4 * count < most ? 4 * count : most;
	deadline = now() + seconds - time;
	for (bytes = size * count; now() < deadline; bytes += size * count)
		time += time_push(end, wire, size, count);
	put_real(row, format("%s_gbps", wire->name), bytes * 8 / time / 1e9);
}

void measure(struct bench_end *end, const struct wire *wire, size_t size,
	     double seconds, json_object *row)
{
	void *mark = scratch_mark();

	measure_latency(end, wire, size, seconds, row);
	measure_bandwidth(end, wire, size, seconds, row);
	scratch_release(mark);
}

json_object *serve_measurements(struct bench_end *end)
{
	for (;;) {
		void *mark = scratch_mark();
		json_object *batch = hear(end);
		const struct wire *wire = same(get_text(batch, "wire"), "tcp") ?
						  &tcp_wire :
						  &rdma_wire;
		long long size = get_whole(batch, "size"),
			  count = get_whole(batch, "count");
		bool echoes = same(get_text(batch, "batch"), "echo");

		if (!get_text(batch, "batch"))
			return batch;
		if (size < 1 || size > MAX_MESSAGE_SIZE || count < 1 ||
		    count > MAX_BATCH ||
		    size * (echoes ? 2 : count) > (long long)end->buffer_size)
			die("the other side asked for a batch that does not fit");
		(echoes ? echo : take_push)(end, wire, size, count);
		json_object_put(batch);
		scratch_release(mark);
	}
}
