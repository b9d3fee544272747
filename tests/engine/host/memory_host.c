// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The tables and work queues of a host in plain memory. */

#include "memory_host.h"

static struct host *to_host(struct tbv_engine *engine)
{
	return container_of(engine, struct host, engine);
}

void *zeroed(size_t size)
{
	void *memory = NULL;

	check(!posix_memalign(&memory, 64, size), "out of memory");
	return memset(memory, 0, size);
}

static struct tbv_qp *find_qp(struct tbv_engine *engine, u32 qpn)
{
	struct host_qp *qp = to_host(engine)->qps[qpn % HOST_QPS];

	return qp && qp->engine.actor.qpn == qpn ? &qp->engine : NULL;
}

static struct tbv_region **region_slot(struct host *host, u32 key)
{
	return &host->regions[(key >> 8) % HOST_REGIONS];
}

static struct tbv_region *find_region(struct tbv_engine *engine, u32 key)
{
	struct tbv_region *region = *region_slot(to_host(engine), key);

	return region && region->key >> 8 == key >> 8 ? region : NULL;
}

static struct tbv_channel *find_channel(struct tbv_engine *engine,
					const struct tbv_address *address)
{
	u8 index = address->mac[0];

	return index < HOST_CHANNELS ? to_host(engine)->channels[index] : NULL;
}

static struct tbv_channel *next_channel(struct tbv_engine *engine, u32 *cursor)
{
	return *cursor < HOST_CHANNELS ?
		       to_host(engine)->channels[(*cursor)++] :
		       NULL;
}

static struct tbv_qp *next_mcast_qp(struct tbv_engine *engine, const u8 *gid,
				    u32 *cursor)
{
	while (gid[0] == 0xff && *cursor < HOST_QPS) {
		struct host_qp *qp = to_host(engine)->qps[(*cursor)++];

		if (qp && qp->in_group)
			return &qp->engine;
	}
	return NULL;
}

static struct tbv_send *posted_send(const struct host_qp *qp, u32 index)
{
	return (void *)(qp->sends + (size_t)(index & (qp->shape.sends - 1)) *
					    qp->engine.requester.slot_size);
}

static void copy_send(struct tbv_send *to, const struct tbv_send *from,
		      const void *list)
{
	*to = *from;
	if (from->flags & TBV_WORK_INLINE)
		memcpy(to->sge, list, from->length);
	else
		for (u32 i = 0; i < from->sge_count; i++)
			to->sge[i] = ((const struct tbv_sge *)list)[i];
}

static bool take_send(struct tbv_qp *engine, struct tbv_send *send)
{
	struct host_qp *qp = to_host_qp(engine);
	const struct tbv_send *posted = posted_send(qp, qp->sends_taken);

	tbv_assert_held(&engine->tx_lock);
	if (qp->sends_taken == qp->sends_posted)
		return false;
	copy_send(send, posted, posted->sge);
	qp->sends_taken++;
	return true;
}

static void retire_send(struct tbv_qp *engine)
{
	struct host_qp *qp = to_host_qp(engine);

	tbv_assert_held(&engine->tx_lock);
	check(qp->sends_retired != qp->sends_taken, "a send is retired twice");
	qp->sends_retired++;
}

static bool take_receive(struct tbv_qp *engine, struct tbv_receive *receive,
			 bool flushing)
{
	struct host_qp *qp = to_host_qp(engine);

	tbv_assert_held(&engine->rx_lock);
	check(flushing == (engine->state == TBV_QP_ERROR),
	      "receives are flushed in the wrong state");
	if (qp->receives_taken == qp->receives_posted)
		return false;
	*receive = qp->receives[qp->receives_taken++ % qp->shape.receives];
	return true;
}

void host_init(struct host *host, const struct tbv_ops *ops)
{
	host->ops = *ops;
	host->ops.find_qp = find_qp;
	host->ops.find_region = find_region;
	host->ops.find_channel = find_channel;
	host->ops.next_channel = next_channel;
	host->ops.next_mcast_qp = next_mcast_qp;
	host->ops.take_send = take_send;
	host->ops.retire_send = retire_send;
	host->ops.take_receive = take_receive;
	host->engine.ops = &host->ops;
}

/* @buffers is filled with TBV_TX_WINDOW frames of @memory. */
void host_add_channel(struct host *host, struct tbv_channel *channel,
		      void **buffers, u8 *memory, u32 depth)
{
	u32 index = 0;

	for (u32 i = 0; i < TBV_TX_WINDOW; i++)
		buffers[i] = memory + i * TBV_FRAME_SIZE;
	tbv_channel_init(channel, &host->engine, buffers, depth);
	while (host->channels[index])
		index++;
	host->channels[index] = channel;
}

void host_add_region(struct host *host, struct tbv_region *region)
{
	u32 tries = 0;

	do {
		check(tries++ < HOST_REGIONS, "too many regions");
		region->key = ++host->regions_made << 8 | 0x5a;
	} while (*region_slot(host, region->key));
	region->domain = host;
	if (tbv_region_is_mw(region))
		tbv_mw_lock_init(&region->lock);
	else
		tbv_rwlock_init(&region->lock);
	*region_slot(host, region->key) = region;
}

void host_remove_region(struct host *host, struct tbv_region *region)
{
	check(tbv_region_close(region), "a region still has a window");
	*region_slot(host, region->key) = NULL;
}

/* Its addresses count from one page, so that they are the same in each run. */
struct tbv_region *host_map(struct host *host, void *memory, u64 length,
			    u32 access)
{
	struct tbv_region *region = zeroed(sizeof(*region));

	region->valid = true;
	region->access = access;
	region->addr = TBV_PAGE_SIZE;
	region->length = length;
	region->page_count = (length + TBV_PAGE_SIZE - 1) / TBV_PAGE_SIZE;
	region->pages = zeroed(region->page_count * sizeof(u8 *));
	for (u64 i = 0; i < region->page_count; i++)
		region->pages[i] = (u8 *)memory + i * TBV_PAGE_SIZE;
	host_add_region(host, region);
	return region;
}

void host_unmap(struct host *host, struct tbv_region *region)
{
	host_remove_region(host, region);
	free(region->pages);
	free(region);
}

/* The lowest free number, in the bits that the peer's reply slots go by. */
static u32 free_qpn(struct host *host)
{
	u32 index = 0;

	while (host->qps[index])
		check(++index < HOST_QPS, "too many QPs");
	return (host->qps_made++ % 1000 + 1) * TBV_MAX_QPS + index;
}

/* Starts from zeroed memory, and leaves the QP in INIT. */
void host_add_qp(struct host *host, struct host_qp *qp,
		 const struct host_qp_shape *shape)
{
	struct tbv_requester *req = &qp->engine.requester;

	qp->shape = *shape;
	qp->engine.type = shape->type;
	qp->engine.actor = (struct tbv_actor){
		.engine = &host->engine,
		.domain = host,
		.qpn = free_qpn(host),
	};
	req->slot_size = sizeof(struct tbv_send) + shape->send_bytes;
	req->slot_count = shape->type == TBV_QP_RC ? shape->slots : 1;
	req->slots = zeroed((size_t)req->slot_count * req->slot_size);
	qp->sends = zeroed((size_t)shape->sends * req->slot_size);
	qp->receives = zeroed(shape->receives * sizeof(*qp->receives));
	if (shape->type == TBV_QP_RC)
		qp->engine.responses.queue =
			zeroed(TBV_MAX_READS * sizeof(struct tbv_response));
	tbv_qp_init(&qp->engine, shape->seed);
	host_modify(qp, TBV_QP_INIT);
	host->qps[qp->engine.actor.qpn % HOST_QPS] = qp;
}

struct tbv_qp_attr host_usual_attr(u32 dest_qpn)
{
	return (struct tbv_qp_attr){
		.dest_qpn = dest_qpn,
		.qkey = 0x11111111,
		.access = ACCESS_ALL,
		.max_rd_atomic = 16,
		.min_rnr_timer = 12,
		.rnr_retry = TBV_RETRY_FOREVER,
		.retry_count = 7,
		.timeout = 14,
	};
}

void host_finish(struct host_qp *qp)
{
	while (tbv_qp_catch_up(&qp->engine))
		;
}

/* To RTR. A UD QP has no @channel. */
void host_connect(struct host_qp *qp, struct tbv_channel *channel,
		  const struct tbv_qp_attr *attr)
{
	tbv_qp_lock(&qp->engine);
	qp->engine.attr = *attr;
	qp->engine.channel = channel;
	tbv_qp_enter(&qp->engine, TBV_QP_RTR);
	tbv_qp_unlock(&qp->engine);
}

/* As in verbs, only RESET leads out of the error state. */
void host_modify(struct host_qp *qp, enum tbv_qp_state state)
{
	host_finish(qp);
	tbv_qp_lock(&qp->engine);
	if (qp->engine.state != TBV_QP_ERROR || state == TBV_QP_RESET)
		tbv_qp_enter(&qp->engine, state);
	if (state == TBV_QP_RESET)
		qp->receives_taken = qp->receives_posted;
	tbv_qp_unlock(&qp->engine);
	host_finish(qp);
}

void host_remove_qp(struct host_qp *qp)
{
	struct host *host = to_host(qp->engine.actor.engine);

	host_modify(qp, TBV_QP_RESET);
	host->qps[qp->engine.actor.qpn % HOST_QPS] = NULL;
}

void host_free_queues(struct host_qp *qp)
{
	free(qp->engine.requester.slots);
	free(qp->engine.responses.queue);
	free(qp->sends);
	free(qp->receives);
}

/* The link has no rails left. */
void host_lose_peer(struct host *host, struct tbv_channel *channel)
{
	for (u32 i = 0; i < HOST_QPS; i++)
		if (host->qps[i])
			tbv_qp_lose_peer(&host->qps[i]->engine, channel);
	tbv_channel_reset(channel);
}

void host_post_send(struct host_qp *qp, const struct tbv_send *send,
		    const void *list)
{
	check(host_can_post(qp), "the send queue is full");
	copy_send(posted_send(qp, qp->sends_posted), send, list);
	qp->sends_posted++;
}

void host_post_receive(struct host_qp *qp, u64 wr_id, const struct tbv_sge *sge,
		       u32 count)
{
	struct tbv_receive *receive =
		&qp->receives[qp->receives_posted % qp->shape.receives];

	check(qp->receives_posted - qp->receives_taken < qp->shape.receives,
	      "the receive queue is full");
	*receive = (struct tbv_receive){ .wr_id = wr_id };
	for (u32 i = 0; i < count; i++) {
		receive->sge[i] = sge[i];
		receive->length += sge[i].length;
	}
	qp->receives_posted++;
}
