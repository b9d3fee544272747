// SPDX-License-Identifier: GPL-2.0-only
/* A link whose one rail is a queue in memory that leads back to itself. */

#include <linux/vmalloc.h>

#include "kernel/link/loopback.h"
#include "kernel/params.h"

#define QUEUE_SIZE 256
#define ANY_TAG 1

static_assert(TBV_MAX_DEPTH + TBV_STATUS_BUFFERS <= QUEUE_SIZE);

/* A frame is received from the buffer that it was built in. */
struct tbv_loopback {
	struct tbv_napi napi;
	struct tbv_source source;
	struct tbv_frame frames[QUEUE_SIZE];
	u32 sent; /* this and @reaped under the link's send lock */
	u32 reaped;
	u32 taken; /* this and @recycled under its receive lock */
	u32 recycled;
	u8 status_page[TBV_FRAME_SIZE] __aligned(8);
};

static struct tbv_loopback *to_loopback(struct tbv_rail *rail)
{
	return container_of(rail, struct tbv_loopback, source.rail);
}

static void transmit(struct tbv_rail *rail, u32 buffer, u32 length)
{
	struct tbv_loopback *loop = to_loopback(rail);
	struct tbv_frame *frame = &loop->frames[loop->sent % QUEUE_SIZE];

	frame->rail = rail;
	frame->length = length;
	frame->data = tbv_rail_buffer(&loop->napi.channel.link, rail, buffer);
	/* Pairs with the acquire in next(). */
	smp_store_release(&loop->sent, loop->sent + 1);
}

static void push(struct tbv_rail *rail)
{
	tbv_napi_interrupt(&to_loopback(rail)->napi);
}

static struct tbv_frame *next(struct tbv_source *source)
{
	struct tbv_loopback *loop = to_loopback(&source->rail);

	/* Pairs with the release in transmit(). */
	if (loop->taken == smp_load_acquire(&loop->sent))
		return NULL;
	return &loop->frames[loop->taken++ % QUEUE_SIZE];
}

/* Nothing is lost here, so frames come back in order. */
static void recycle(struct tbv_frame *frame)
{
	struct tbv_loopback *loop = to_loopback(frame->rail);

	/* Pairs with the acquire in reap(). */
	smp_store_release(&loop->recycled, loop->recycled + 1);
}

static u32 reap(struct tbv_rail *rail)
{
	struct tbv_loopback *loop = to_loopback(rail);
	/* Pairs with the release in recycle(). */
	u32 count = smp_load_acquire(&loop->recycled) - loop->reaped;

	loop->reaped += count;
	return count;
}

static bool rearm(struct tbv_source *source)
{
	return false;
}

static const struct tbv_rail_ops rail_ops = {
	.transmit = transmit,
	.push = push,
	.reap = reap,
	.recycle = recycle,
	.changed = tbv_source_changed,
};

struct tbv_napi *tbv_loopback_create(struct tbv_engine *engine,
				     const struct tbv_poll_hook *hook)
{
	struct tbv_loopback *loop = vzalloc(sizeof(*loop));
	struct tbv_channel *channel;

	if (!loop || tbv_napi_init(&loop->napi, TBV_MAX_PEERS, engine, hook)) {
		vfree(loop);
		return NULL;
	}
	channel = &loop->napi.channel;
	loop->source.next = next;
	loop->source.rearm = rearm;
	loop->source.napi = &loop->napi;
	tbv_rail_init(&loop->source.rail, &rail_ops, loop->status_page,
		      2 * QUEUE_SIZE);

	local_bh_disable();
	tbv_link_add_rail(&channel->link, &loop->source.rail, ANY_TAG);
	tbv_napi_wake(channel);
	local_bh_enable();
	return &loop->napi;
}

void tbv_loopback_destroy(struct tbv_napi *napi)
{
	struct tbv_loopback *loop =
		container_of(napi, struct tbv_loopback, napi);

	local_bh_disable();
	tbv_link_remove_rail(&napi->channel.link, &loop->source.rail);
	local_bh_enable();
	tbv_napi_destroy(napi);
	vfree(loop);
}
