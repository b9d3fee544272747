// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Drives the IB transport inside an unmodified libnccl, as its proxy would, on
 * host memory. The library keeps its symbol table, so the Makefile finds where
 * the transport's table of calls lies.
 */
#include <dlfcn.h>
#include <link.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>

#include "check.h"
#include "options.h"
#include "pattern.h"
#include "peer.h"

#define CHANNELS 2
#define IN_FLIGHT 8
#define SLOT_BYTES (512 * KIB)
#define HANDLE_BYTES 128
#define HOST_MEMORY 1
#define GROUPS 10
/* More than the slots of its FIFO, which then wraps. */
#define WAIVED_RECEIVES 300
#define COMPLETION_OPTIONAL ((void *)1)

#define NCCL(call)                                                       \
	do {                                                             \
		int result_ = (call);                                    \
		if (result_)                                             \
			leave(EXIT_QP_FAILED, "%s: NCCL's result is %d", \
			      #call, result_);                           \
	} while (0)

/* Version 12 of NCCL's interface for networks, as far as it is used here. */
struct transport {
	const char *name;
	int (*init)(void **context, uint64_t id, int *traffic_class, void *log,
		    void *profile);
	int (*count_devices)(int *count);
	void *describe_device;
	int (*listen)(void *context, int device, void *handle, void **listener);
	int (*connect)(void *context, int device, void *handle, void **sender,
		       void **offload);
	int (*accept)(void *listener, void **receiver, void **offload);
	int (*register_memory)(void *end, void *data, size_t size, int kind,
			       void **region);
	void *register_dmabuf;
	int (*deregister_memory)(void *end, void *region);
	int (*send)(void *sender, void *data, size_t size, int tag,
		    void *region, void *profile, void **request);
	int (*receive)(void *receiver, int count, void **data, size_t *sizes,
		       int *tags, void **regions, void **profiles,
		       void **request);
	int (*flush)(void *receiver, int count, void **data, int *sizes,
		     void **regions, void **request);
	int (*test)(void *request, int *done, int *sizes);
	int (*close_sender)(void *sender);
	int (*close_receiver)(void *receiver);
	int (*close_listener)(void *listener);
};

/* One direction of a channel. */
struct end {
	void *connection, *region;
	uint8_t *slots;
	void *requests[IN_FLIGHT];
	uint64_t prepared, posted, finished;
};

struct channel {
	void *listener;
	struct end out, in;
};

static const size_t sizes[] = { 0,     1,      7,	  64,	511,
				513,   4032,   4096,	  4097, 8193,
				65536, 100001, SLOT_BYTES };
static const struct transport *net;
static struct channel channels[CHANNELS];
static unsigned long long checked_bytes, flushes;

static uint8_t *slot(const struct end *end, uint64_t number)
{
	return end->slots + number % IN_FLIGHT * SLOT_BYTES;
}

static size_t size_of(uint64_t number)
{
	return sizes[number % ARRAY_SIZE(sizes)];
}

static uint64_t seed_of(const struct channel *channel, uint64_t number,
			bool own)
{
	return (number * CHANNELS + (channel - channels)) * 2 +
	       (own == is_client);
}

static bool is_done(void *request, int *got)
{
	int done;

	NCCL(net->test(request, &done, got));
	return done;
}

static void finish(void *request, int *got)
{
	while (!is_done(request, got))
		sched_yield();
	watchdog_feed();
}

static void advance_sends(struct channel *channel, uint64_t total)
{
	struct end *out = &channel->out;
	uint64_t next = out->posted;
	void *request = NULL;

	if (out->finished < next &&
	    is_done(out->requests[out->finished % IN_FLIGHT], NULL))
		out->finished++;
	if (next == total || next - out->finished == IN_FLIGHT)
		return;
	if (out->prepared == next)
		pattern_fill(slot(out, out->prepared++), size_of(next),
			     seed_of(channel, next, true));
	NCCL(net->send(out->connection, slot(out, next), size_of(next), 0,
		       out->region, NULL, &request));
	if (request)
		out->requests[out->posted++ % IN_FLIGHT] = request;
}

static void check_message(struct channel *channel, uint64_t number, int got)
{
	struct end *in = &channel->in;
	void *data = slot(in, number), *request = NULL;

	CHECK_EQ(got, size_of(number));
	pattern_check(data, got, seed_of(channel, number, false));
	blank_check(slot(in, number) + got, (size_t)got < SLOT_BYTES);
	NCCL(net->flush(in->connection, 1, &data, &got, &in->region, &request));
	if (request)
		finish(request, NULL);
	flushes += !!request;
	checked_bytes += got;
	watchdog_feed();
}

static void advance_receives(struct channel *channel, uint64_t total)
{
	struct end *in = &channel->in;
	void *data = slot(in, in->posted), *request = NULL, *profile = NULL;
	size_t room = SLOT_BYTES;
	int got, tag = 0;

	if (in->finished < in->posted &&
	    is_done(in->requests[in->finished % IN_FLIGHT], &got))
		check_message(channel, in->finished++, got);
	if (in->posted == total || in->posted - in->finished == IN_FLIGHT)
		return;
	if (size_of(in->posted) < SLOT_BYTES)
		slot(in, in->posted)[size_of(in->posted)] = BLANK;
	NCCL(net->receive(in->connection, 1, &data, &room, &tag, &in->region,
			  &profile, &request));
	if (request)
		in->requests[in->posted++ % IN_FLIGHT] = request;
}

static void stream(uint64_t total)
{
	step("streams");
	for (bool busy = true; busy; sched_yield()) {
		busy = false;
		for (struct channel *at = channels; at < channels + CHANNELS;
		     at++) {
			advance_receives(at, total);
			advance_sends(at, total);
			busy |= at->in.finished < total ||
				at->out.finished < total;
		}
	}
}

static size_t part_size(int part)
{
	return 5000 * ((size_t)part + 1);
}

static void *send_part(int part, uint64_t number)
{
	struct end *out = &channels->out;
	void *request = NULL;

	pattern_fill(slot(out, part), part_size(part),
		     seed_of(channels, number + part, true));
	for (; !request; sched_yield())
		NCCL(net->send(out->connection, slot(out, part),
			       part_size(part), part, out->region, NULL,
			       &request));
	return request;
}

/* The LL protocol waives the completion, and looks at the data's end instead. */
static void await_last_word(uint64_t number)
{
	const size_t words = part_size(0) / sizeof(uint64_t);
	const volatile uint64_t *arriving = (void *)channels->in.slots;
	static uint64_t wanted[SLOT_BYTES / sizeof(uint64_t)];

	pattern_fill(wanted, part_size(0), seed_of(channels, number, false));
	while (arriving[words - 1] != wanted[words - 1])
		sched_yield();
}

/* One receive of several parts, which are sent last first. */
static void exchange_group(int parts, bool waived, uint64_t number)
{
	void *data[IN_FLIGHT], *regions[IN_FLIGHT], *sent[IN_FLIGHT];
	void *request = waived ? COMPLETION_OPTIONAL : NULL;
	void *profiles[IN_FLIGHT] = {};
	int tags[IN_FLIGHT], got[IN_FLIGHT];
	size_t room[IN_FLIGHT];

	for (int i = 0; i < parts; i++) {
		data[i] = slot(&channels->in, i);
		regions[i] = channels->in.region;
		room[i] = SLOT_BYTES;
		tags[i] = i;
	}
	NCCL(net->receive(channels->in.connection, parts, data, room, tags,
			  regions, profiles, &request));
	CHECK(request);
	for (int i = parts; i--;)
		sent[i] = send_part(i, number);
	if (waived)
		await_last_word(number);
	finish(request, got);
	for (int i = 0; i < parts; i++) {
		finish(sent[i], NULL);
		CHECK(waived || (size_t)got[i] == part_size(i));
		pattern_check(data[i], part_size(i),
			      seed_of(channels, number + i, false));
		checked_bytes += part_size(i);
	}
}

static void *load_transport(const char *path)
{
	void *library = dlopen(path, RTLD_LAZY), *context;
	int (*get_version)(int *version), version, devices, traffic_class = -1;
	struct link_map *map;

	if (!library)
		fail("%s", dlerror());
	MUST(dlinfo(library, RTLD_DI_LINKMAP, &map));
	/* NOLINTNEXTLINE(performance-no-int-to-ptr) */
	net = (const void *)(map->l_addr + TRANSPORT_OFFSET);
	CHECK(strcmp(net->name, "IB") == 0);
	get_version = MADE(dlsym(library, "ncclGetVersion"));
	NCCL(get_version(&version));
	printf("version=%d\n", version);
	NCCL(net->init(&context, 1, &traffic_class, NULL, NULL));
	NCCL(net->count_devices(&devices));
	CHECK_EQ(devices, 1);
	return context;
}

static void add_slots(struct end *end)
{
	end->slots = MADE(aligned_alloc(4 * KIB, IN_FLIGHT * SLOT_BYTES));
	NCCL(net->register_memory(end->connection, end->slots,
				  IN_FLIGHT * SLOT_BYTES, HOST_MEMORY,
				  &end->region));
}

static void open_channel(struct channel *channel, void *context)
{
	char own[HANDLE_BYTES] = {}, other[HANDLE_BYTES];
	void *offload = NULL;

	step("connecting");
	NCCL(net->listen(context, 0, own, &channel->listener));
	peer_swap(own, other, sizeof(own));
	for (; !channel->out.connection || !channel->in.connection;
	     sched_yield()) {
		if (!channel->out.connection)
			NCCL(net->connect(context, 0, other,
					  &channel->out.connection, &offload));
		if (!channel->in.connection)
			NCCL(net->accept(channel->listener,
					 &channel->in.connection, &offload));
	}
	add_slots(&channel->out);
	add_slots(&channel->in);
}

static void close_channel(struct channel *channel)
{
	NCCL(net->deregister_memory(channel->out.connection,
				    channel->out.region));
	NCCL(net->deregister_memory(channel->in.connection,
				    channel->in.region));
	NCCL(net->close_sender(channel->out.connection));
	NCCL(net->close_receiver(channel->in.connection));
	NCCL(net->close_listener(channel->listener));
}

int main(int argc, char **argv)
{
	uint64_t rounds = 2, number;
	const struct program_option own_options[] = {
		{ "rounds", "of all sizes", .number = &rounds },
		{},
	};
	void *context;

	setlinebuf(stdout);
	if (options_parse(argc, argv, "nccl-transport [OPTION]... LIBRARY",
			  own_options) != argc - 1)
		leave(EXIT_USAGE, "name the library");
	watchdog_start(options.patience);
	peer_choose_side();
	peer_meet();
	context = load_transport(argv[argc - 1]);
	for (int i = 0; i < CHANNELS; i++)
		open_channel(&channels[i], context);
	peer_sync();

	number = rounds * ARRAY_SIZE(sizes);
	stream(number);
	step("groups");
	for (int i = 0; i < GROUPS; i++, number += IN_FLIGHT)
		exchange_group(IN_FLIGHT, false, number);
	step("waived completions");
	for (int i = 0; i < WAIVED_RECEIVES; i++)
		exchange_group(1, true, number++);
	peer_sync();
	for (int i = 0; i < CHANNELS; i++)
		close_channel(&channels[i]);
	printf("checked=%llu flushes=%llu\n", checked_bytes, flushes);
	return 0;
}
