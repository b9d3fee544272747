// SPDX-License-Identifier: GPL-2.0-only
/* Reserves, starts and stops rings, HopIDs and paths, and maps their buffers. */

#include <linux/dma-mapping.h>

#include "kernel/link/frames.h"
#include "kernel/tb/quirks.h"
#include "kernel/tb/tunnel.h"

/* The core grants the lowest free HopID at or above the one asked for. */
static int take_out_hopid(struct tb_xdomain *xd, int wanted)
{
	int granted = tb_xdomain_alloc_out_hopid(xd, wanted ?: -1);

	if (!wanted || granted <= wanted)
		return granted;
	tb_xdomain_release_out_hopid(xd, granted);
	return -EBUSY;
}

/* Reserves the rings, and the HopID that they will send on. */
int tbv_tunnel_open(struct tbv_tunnel *tunnel, struct tb_xdomain *xd,
		    const struct tbv_tunnel_shape *shape)
{
	struct tb_nhi *nhi = xd->tb->nhi;
	int err;

	if (!tbv_quirk_has_free_rings(nhi))
		return -EBUSY;
	err = tbv_ring_alloc_tx(&tunnel->tx, nhi, &shape->tx);
	if (err)
		return err;
	err = tbv_ring_alloc_rx(&tunnel->rx, nhi, &shape->rx, &tunnel->tx);
	if (err)
		goto free_tx;
	err = take_out_hopid(xd, shape->out_hopid);
	if (err < 0)
		goto free_rx;
	tunnel->xd = xd;
	WRITE_ONCE(tunnel->out_hopid, err);
	return 0;

free_rx:
	tbv_ring_free(&tunnel->rx);
free_tx:
	tbv_ring_free(&tunnel->tx);
	return err;
}

void tbv_tunnel_start(struct tbv_tunnel *tunnel)
{
	tbv_ring_start(&tunnel->tx);
	tbv_ring_start(&tunnel->rx);
	tunnel->running = true;
}

static void disable_paths(struct tbv_tunnel *tunnel)
{
	int err;

	if (!tunnel->in_hopid)
		return;
	err = tb_xdomain_disable_paths(tunnel->xd, tunnel->out_hopid,
				       tunnel->tx.ring->hop, tunnel->in_hopid,
				       tunnel->rx.ring->hop);
	if (err)
		dev_warn(&tunnel->xd->dev, "could not disable a path: %pe\n",
			 ERR_PTR(err));
	tb_xdomain_release_in_hopid(tunnel->xd, tunnel->in_hopid);
	tunnel->in_hopid = 0;
}

/*
 * Makes a started tunnel receive from @in_hopid. Restarting rings hangs AMD
 * controllers, so they keep running, also after a failure here.
 */
int tbv_tunnel_connect(struct tbv_tunnel *tunnel, int in_hopid)
{
	int err = -EBUSY, granted;

	if (tunnel->in_hopid == in_hopid)
		return 0;
	disable_paths(tunnel);
	granted = tb_xdomain_alloc_in_hopid(tunnel->xd, in_hopid);
	if (granted < 0)
		return granted;
	if (granted == in_hopid)
		err = tb_xdomain_enable_paths(tunnel->xd, tunnel->out_hopid,
					      tunnel->tx.ring->hop, in_hopid,
					      tunnel->rx.ring->hop);
	if (err)
		tb_xdomain_release_in_hopid(tunnel->xd, granted);
	else
		tunnel->in_hopid = in_hopid;
	return err;
}

/* Afterwards the controller touches no buffer. */
void tbv_tunnel_stop(struct tbv_tunnel *tunnel)
{
	disable_paths(tunnel);
	if (!tunnel->running)
		return;
	tbv_ring_stop(&tunnel->rx);
	tbv_ring_stop(&tunnel->tx);
	tunnel->running = false;
}

/* For a tunnel that is open and stopped. */
void tbv_tunnel_close(struct tbv_tunnel *tunnel)
{
	tbv_ring_free(&tunnel->rx);
	tbv_ring_free(&tunnel->tx);
	tb_xdomain_release_out_hopid(tunnel->xd, tunnel->out_hopid);
	WRITE_ONCE(tunnel->out_hopid, 0);
}

static enum dma_data_direction direction(const struct tbv_ring *ring)
{
	return ring->ring->is_tx ? DMA_TO_DEVICE : DMA_FROM_DEVICE;
}

/* As tbv_frame_alloc(), and mapped for @ring until it is freed. */
void *tbv_buffer_alloc(struct tbv_ring *ring, void *previous, dma_addr_t *addr)
{
	struct device *dev = tb_ring_dma_device(ring->ring);
	void *buffer = tbv_frame_alloc(previous);

	if (!buffer)
		return NULL;
	*addr = dma_map_single(dev, buffer, TBV_FRAME_SIZE, direction(ring));
	if (!dma_mapping_error(dev, *addr))
		return buffer;
	tbv_frame_free(buffer);
	return NULL;
}

void tbv_buffer_free(struct tbv_ring *ring, const void *buffer, dma_addr_t addr)
{
	if (!buffer)
		return;
	dma_unmap_single(tb_ring_dma_device(ring->ring), addr, TBV_FRAME_SIZE,
			 direction(ring));
	tbv_frame_free(buffer);
}
