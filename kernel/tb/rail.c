// SPDX-License-Identifier: GPL-2.0-only
/* Carries a rail's frames on Thunderbolt rings. */

#include <linux/delay.h>
#include <linux/dma-mapping.h>
#include <linux/slab.h>

#include "kernel/params.h"
#include "kernel/tb/rail.h"
#include "kernel/tb/tx_map.h"

#define TX_RING_SIZE 256
#define RX_RING_SIZE 512
#define RX_BUFFERS (RX_RING_SIZE - 1)
#define DRAIN_STALL_MS 300

static_assert(TBV_MAX_DEPTH + TBV_STATUS_BUFFERS < TX_RING_SIZE);
static_assert(RX_BUFFERS >= TBV_MIN_CAPACITY);

struct tbv_rx_buffer {
	struct ring_frame hw;
	struct tbv_frame frame;
};

/* All is mapped once. */
struct tbv_cable_rail_memory {
	struct device *dev;
	void *status_page;
	dma_addr_t status_addr;
	struct tbv_tx_map *map;
	struct ring_frame tx[TX_RING_SIZE];
	struct tbv_rx_buffer rx[RX_BUFFERS];
};

static struct tbv_cable_rail *to_cable_rail(struct tbv_rail *rail)
{
	return container_of(rail, struct tbv_cable_rail, source.rail);
}

static void transmit(struct tbv_rail *rail, u32 buffer, u32 length)
{
	struct tbv_cable_rail *cabled = to_cable_rail(rail);
	struct tbv_cable_rail_memory *memory = cabled->memory;
	struct ring_frame *hw;

	hw = &memory->tx[cabled->next_descriptor++ % TX_RING_SIZE];
	if (buffer < TBV_TX_WINDOW)
		hw->buffer_phy = memory->map->addrs[buffer];
	else
		hw->buffer_phy = memory->status_addr +
				 (buffer - TBV_TX_WINDOW) * TBV_STATUS_SIZE;
	hw->size = length % TBV_FRAME_SIZE;
	hw->sof = TBV_PDF_START;
	hw->eof = TBV_PDF_END;
	dma_sync_single_for_device(memory->dev, hw->buffer_phy, length,
				   DMA_TO_DEVICE);
	tb_ring_tx(cabled->tunnel.tx.ring, hw);
}

static u32 reap(struct tbv_rail *rail)
{
	struct tb_ring *ring = to_cable_rail(rail)->tunnel.tx.ring;
	u32 count = 0;

	while (count < rail->tx.queued && tb_ring_poll(ring))
		count++;
	return count;
}

static void recycle(struct tbv_frame *frame)
{
	struct tbv_rx_buffer *buffer =
		container_of(frame, struct tbv_rx_buffer, frame);
	struct tbv_cable_rail *cabled = to_cable_rail(frame->rail);

	dma_sync_single_for_device(cabled->memory->dev, buffer->hw.buffer_phy,
				   frame->length, DMA_FROM_DEVICE);
	tb_ring_rx(cabled->tunnel.rx.ring, &buffer->hw);
}

static struct tbv_frame *next(struct tbv_source *source)
{
	struct tbv_cable_rail *cabled = to_cable_rail(&source->rail);
	struct ring_frame *hw = tbv_ring_receive(&cabled->tunnel.rx);
	struct tbv_frame *frame;

	if (!hw)
		return NULL;
	frame = &container_of(hw, struct tbv_rx_buffer, hw)->frame;
	frame->length = tbv_frame_length(hw);
	frame->damaged = tbv_frame_is_damaged(hw);
	dma_sync_single_for_cpu(cabled->memory->dev, hw->buffer_phy,
				frame->length, DMA_FROM_DEVICE);
	return frame;
}

static bool rearm(struct tbv_source *source)
{
	return tbv_ring_rearm(&to_cable_rail(&source->rail)->tunnel.rx);
}

static void interrupt(struct tbv_ring *ring)
{
	struct tbv_cable_rail *cabled =
		container_of(ring, struct tbv_cable_rail, tunnel.rx);

	tbv_napi_interrupt(cabled->source.napi);
}

static const struct tbv_rail_ops rail_ops = {
	.transmit = transmit,
	.reap = reap,
	.recycle = recycle,
	.changed = tbv_source_changed,
};

static void free_memory(struct tbv_cable_rail *cabled,
			struct tbv_cable_rail_memory *memory)
{
	for (u32 i = 0; i < RX_BUFFERS; i++)
		tbv_buffer_free(&cabled->tunnel.rx, memory->rx[i].frame.data,
				memory->rx[i].hw.buffer_phy);
	tbv_tx_map_put(memory->map);
	tbv_buffer_free(&cabled->tunnel.tx, memory->status_page,
			memory->status_addr);
	kvfree(memory);
}

static struct tbv_cable_rail_memory *alloc_memory(struct tbv_cable_rail *cabled,
						  void *const *buffers)
{
	struct tbv_tunnel *tunnel = &cabled->tunnel;
	struct tbv_cable_rail_memory *memory;
	void *data = NULL;
	bool ok;

	memory = kvzalloc(sizeof(*memory), GFP_KERNEL);
	if (!memory)
		return NULL;
	memory->dev = tb_ring_dma_device(tunnel->rx.ring);
	memory->status_page =
		tbv_buffer_alloc(&tunnel->tx, NULL, &memory->status_addr);
	memory->map = tbv_tx_map_get(memory->dev, buffers);
	ok = memory->map && memory->status_page;
	for (u32 i = 0; ok && i < RX_BUFFERS; i++) {
		struct tbv_rx_buffer *buffer = &memory->rx[i];

		data = tbv_buffer_alloc(&tunnel->rx, data,
					&buffer->hw.buffer_phy);
		buffer->frame.rail = &cabled->source.rail;
		buffer->frame.data = data;
		ok = data;
	}
	if (ok)
		return memory;
	free_memory(cabled, memory);
	return NULL;
}

int tbv_cable_rail_open(struct tbv_cable_rail *cabled, struct tb_xdomain *xd)
{
	static const struct tbv_tunnel_shape shape = {
		.tx.size = TX_RING_SIZE,
		.rx.size = RX_RING_SIZE,
		.rx.end_markers = BIT(TBV_PDF_END),
		.rx.interrupt = interrupt,
	};

	return tbv_tunnel_open(&cabled->tunnel, xd, &shape);
}

static int start(struct tbv_cable_rail *cabled, struct tbv_napi *napi)
{
	cabled->memory = alloc_memory(cabled, napi->buffers);
	if (!cabled->memory)
		return -ENOMEM;
	cabled->source = (struct tbv_source){
		.next = next,
		.rearm = rearm,
		.napi = napi,
	};
	tbv_rail_init(&cabled->source.rail, &rail_ops,
		      cabled->memory->status_page, RX_BUFFERS);
	tbv_tunnel_start(&cabled->tunnel);
	for (u32 i = 0; i < RX_BUFFERS; i++)
		tb_ring_rx(cabled->tunnel.rx.ring, &cabled->memory->rx[i].hw);
	return 0;
}

/* Makes the rail able to receive from @in_hopid. */
int tbv_cable_rail_connect(struct tbv_cable_rail *cabled, struct tbv_napi *napi,
			   int in_hopid)
{
	int err = cabled->memory ? 0 : start(cabled, napi);

	return err ?: tbv_tunnel_connect(&cabled->tunnel, in_hopid);
}

/* Waits for the frames of a rail that has left its link, unless it stalls. */
void tbv_cable_rail_drain(struct tbv_cable_rail *cabled)
{
	u32 queued, fewest = U32_MAX;
	unsigned long give_up = 0;

	while (cabled->memory && !cabled->tunnel.xd->is_unplugged) {
		queued = tbv_rail_reap(&cabled->source.rail, ktime_get_ns());
		if (queued < fewest)
			give_up = jiffies + msecs_to_jiffies(DRAIN_STALL_MS);
		if (!queued || time_after(jiffies, give_up))
			return;
		fewest = queued;
		usleep_range(200, 1000);
	}
}

void tbv_cable_rail_close(struct tbv_cable_rail *cabled)
{
	if (!cabled->tunnel.out_hopid)
		return;
	tbv_tunnel_stop(&cabled->tunnel);
	if (cabled->memory)
		free_memory(cabled, cabled->memory);
	cabled->memory = NULL;
	tbv_tunnel_close(&cabled->tunnel);
}
