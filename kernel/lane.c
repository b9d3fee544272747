// SPDX-License-Identifier: GPL-2.0-only
/* Carries a rail's frames on Thunderbolt rings. */

#include <linux/delay.h>
#include <linux/dma-mapping.h>
#include <linux/slab.h>

#include "lane.h"
#include "params.h"
#include "window.h"

/* A ring holds one frame less than its size. */
#define TX_RING_SIZE 256
#define RX_RING_SIZE 512
#define RX_BUFFERS (RX_RING_SIZE - 1)
#define DRAIN_TIMEOUT_MS 300

static_assert(TBV_MAX_DEPTH + TBV_STATUS_BUFFERS < TX_RING_SIZE);
static_assert(RX_BUFFERS >= TBV_MIN_CAPACITY);

struct tbv_rx_buffer {
	struct ring_frame hw;
	struct tbv_frame frame;
};

/* All is mapped once. An address of 0 stands for what is not mapped. */
struct tbv_lane_memory {
	struct device *dev;
	void *status_page;
	dma_addr_t status_addr;
	struct tbv_window *window;
	struct ring_frame tx[TX_RING_SIZE];
	struct tbv_rx_buffer rx[RX_BUFFERS];
};

static struct tbv_lane *to_lane(struct tbv_rail *rail)
{
	return container_of(rail, struct tbv_lane, source.rail);
}

static void transmit(struct tbv_rail *rail, u32 buffer, u32 length)
{
	struct tbv_lane *lane = to_lane(rail);
	struct tbv_lane_memory *memory = lane->memory;
	struct ring_frame *hw;

	hw = &memory->tx[lane->next_descriptor++ % TX_RING_SIZE];
	if (buffer < TBV_WINDOW)
		hw->buffer_phy = memory->window->addrs[buffer];
	else
		hw->buffer_phy = memory->status_addr +
				 (buffer - TBV_WINDOW) * TBV_STATUS_SIZE;
	hw->size = length % TBV_FRAME_SIZE;
	hw->sof = TBV_PDF_START;
	hw->eof = TBV_PDF_END;
	dma_sync_single_for_device(memory->dev, hw->buffer_phy, length,
				   DMA_TO_DEVICE);
	tb_ring_tx(lane->tx.ring, hw);
}

static u32 reap(struct tbv_rail *rail)
{
	struct tb_ring *ring = to_lane(rail)->tx.ring;
	u32 count = 0;

	while (count < rail->tx.queued && tb_ring_poll(ring))
		count++;
	return count;
}

static void recycle(struct tbv_frame *frame)
{
	struct tbv_rx_buffer *buffer =
		container_of(frame, struct tbv_rx_buffer, frame);
	struct tbv_lane *lane = to_lane(frame->rail);

	dma_sync_single_for_device(lane->memory->dev, buffer->hw.buffer_phy,
				   frame->length, DMA_FROM_DEVICE);
	tb_ring_rx(lane->rx.ring, &buffer->hw);
}

static struct tbv_frame *next(struct tbv_source *source)
{
	struct tbv_lane *lane = to_lane(&source->rail);
	struct ring_frame *hw = tbv_ring_receive(&lane->rx);
	struct tbv_frame *frame;

	if (!hw)
		return NULL;
	/* Pairs with the controller, which writes the done bit last. */
	dma_rmb();
	frame = &container_of(hw, struct tbv_rx_buffer, hw)->frame;
	frame->length = hw->size ? hw->size : TBV_FRAME_SIZE;
	frame->damaged = hw->flags &
			 (RING_DESC_CRC_ERROR | RING_DESC_BUFFER_OVERRUN);
	dma_sync_single_for_cpu(lane->memory->dev, hw->buffer_phy,
				frame->length, DMA_FROM_DEVICE);
	return frame;
}

static bool rearm(struct tbv_source *source)
{
	return tbv_ring_rearm(&to_lane(&source->rail)->rx);
}

static void interrupt(struct tbv_ring *ring)
{
	struct tbv_lane *lane = container_of(ring, struct tbv_lane, rx);

	tbv_progress_interrupt(lane->source.progress);
}

static const struct tbv_rail_ops rail_ops = {
	.transmit = transmit,
	.reap = reap,
	.recycle = recycle,
	.changed = tbv_source_changed,
};

static bool map(struct device *dev, const void *page, dma_addr_t *addr,
		enum dma_data_direction direction)
{
	dma_addr_t mapped;

	if (!page)
		return false;
	mapped = dma_map_single(dev, (void *)page, TBV_FRAME_SIZE, direction);
	if (dma_mapping_error(dev, mapped))
		return false;
	*addr = mapped;
	return true;
}

static void unmap(struct device *dev, dma_addr_t addr,
		  enum dma_data_direction direction)
{
	if (addr)
		dma_unmap_single(dev, addr, TBV_FRAME_SIZE, direction);
}

static void free_memory(struct tbv_lane_memory *memory)
{
	for (u32 i = 0; i < RX_BUFFERS; i++) {
		unmap(memory->dev, memory->rx[i].hw.buffer_phy,
		      DMA_FROM_DEVICE);
		free_page((unsigned long)memory->rx[i].frame.data);
	}
	tbv_window_put(memory->window);
	unmap(memory->dev, memory->status_addr, DMA_TO_DEVICE);
	free_page((unsigned long)memory->status_page);
	kvfree(memory);
}

static struct tbv_lane_memory *alloc_memory(struct tbv_lane *lane,
					    void *const *buffers)
{
	struct device *dev = tb_ring_dma_device(lane->rx.ring);
	struct tbv_lane_memory *memory;
	bool ok;

	memory = kvzalloc(sizeof(*memory), GFP_KERNEL);
	if (!memory)
		return NULL;
	memory->dev = dev;
	memory->status_page = (void *)get_zeroed_page(GFP_KERNEL);
	memory->window = tbv_window_get(dev, buffers);
	ok = memory->window &&
	     map(dev, memory->status_page, &memory->status_addr, DMA_TO_DEVICE);
	for (u32 i = 0; ok && i < RX_BUFFERS; i++) {
		struct tbv_rx_buffer *buffer = &memory->rx[i];

		buffer->frame.rail = &lane->source.rail;
		buffer->frame.data = (void *)get_zeroed_page(GFP_KERNEL);
		ok = map(dev, buffer->frame.data, &buffer->hw.buffer_phy,
			 DMA_FROM_DEVICE);
	}
	if (ok)
		return memory;
	free_memory(memory);
	return NULL;
}

/* The core warns when asked for a ring that it does not have. */
static bool has_free_rings(struct tb_nhi *nhi)
{
	bool tx = false, rx = false;

	for (u32 hop = 1; hop < nhi->hop_count; hop++) {
		tx |= !READ_ONCE(nhi->tx_rings[hop]);
		rx |= !READ_ONCE(nhi->rx_rings[hop]);
	}
	return tx && rx;
}

/* Reserves the rings, and the HopID that the peer must be told. */
int tbv_lane_open(struct tbv_lane *lane, struct tb_xdomain *xd)
{
	struct tb_nhi *nhi = xd->tb->nhi;
	int err;

	if (!has_free_rings(nhi))
		return -EBUSY;
	err = tbv_ring_alloc(&lane->tx, nhi, TX_RING_SIZE, NULL);
	if (err)
		return err;
	err = tbv_ring_alloc(&lane->rx, nhi, RX_RING_SIZE, interrupt);
	if (err)
		goto free_tx;
	err = tb_xdomain_alloc_out_hopid(xd, -1);
	if (err < 0)
		goto free_rx;
	lane->xd = xd;
	lane->out_hopid = err;
	return 0;

free_rx:
	tbv_ring_free(&lane->rx);
free_tx:
	tbv_ring_free(&lane->tx);
	return err;
}

static int start(struct tbv_lane *lane, struct tbv_progress *progress)
{
	lane->memory = alloc_memory(lane, progress->buffers);
	if (!lane->memory)
		return -ENOMEM;
	lane->source = (struct tbv_source){
		.next = next,
		.rearm = rearm,
		.progress = progress,
	};
	tbv_rail_init(&lane->source.rail, &rail_ops, lane->memory->status_page,
		      RX_BUFFERS);
	tbv_ring_start(&lane->tx);
	tbv_ring_start(&lane->rx);
	for (u32 i = 0; i < RX_BUFFERS; i++)
		tb_ring_rx(lane->rx.ring, &lane->memory->rx[i].hw);
	return 0;
}

static void disable_paths(struct tbv_lane *lane)
{
	int err;

	if (!lane->in_hopid)
		return;
	err = tb_xdomain_disable_paths(lane->xd, lane->out_hopid,
				       lane->tx.ring->hop, lane->in_hopid,
				       lane->rx.ring->hop);
	if (err)
		dev_warn(&lane->xd->dev, "could not disable a path: %pe\n",
			 ERR_PTR(err));
	tb_xdomain_release_in_hopid(lane->xd, lane->in_hopid);
	lane->in_hopid = 0;
}

/*
 * Makes the lane able to receive from @in_hopid. Restarting rings hangs AMD
 * controllers, so they start once and keep running, also after a failure here.
 */
int tbv_lane_connect(struct tbv_lane *lane, struct tbv_progress *progress,
		     int in_hopid)
{
	int err, granted;

	if (lane->in_hopid == in_hopid)
		return 0;
	disable_paths(lane);
	granted = tb_xdomain_alloc_in_hopid(lane->xd, in_hopid);
	if (granted < 0)
		return granted;

	err = granted == in_hopid ? 0 : -EBUSY;
	if (!err && !lane->memory)
		err = start(lane, progress);
	if (!err)
		err = tb_xdomain_enable_paths(lane->xd, lane->out_hopid,
					      lane->tx.ring->hop, in_hopid,
					      lane->rx.ring->hop);
	if (err)
		tb_xdomain_release_in_hopid(lane->xd, granted);
	else
		lane->in_hopid = in_hopid;
	return err;
}

/* Waits a bounded time for the frames of a lane that has left its link. */
void tbv_lane_drain(struct tbv_lane *lane)
{
	unsigned long give_up = jiffies + msecs_to_jiffies(DRAIN_TIMEOUT_MS);

	while (lane->memory && !lane->xd->is_unplugged &&
	       tbv_rail_reap(&lane->source.rail, ktime_get_ns()) &&
	       time_before(jiffies, give_up))
		usleep_range(200, 1000);
}

void tbv_lane_close(struct tbv_lane *lane)
{
	if (!lane->out_hopid)
		return;
	disable_paths(lane);
	if (lane->memory) {
		tbv_ring_stop(&lane->rx);
		tbv_ring_stop(&lane->tx);
		free_memory(lane->memory);
		lane->memory = NULL;
	}
	tbv_ring_free(&lane->rx);
	tbv_ring_free(&lane->tx);
	tb_xdomain_release_out_hopid(lane->xd, lane->out_hopid);
	lane->out_hopid = 0;
}
