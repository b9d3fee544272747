// SPDX-License-Identifier: GPL-2.0-only
/*
 * Fills the gaps in the Thunderbolt core's ring interface. All that we do with
 * its rings and registers beyond the exported calls is in this file.
 */

#include <linux/io.h>
#include <linux/pci.h>

#include "kernel/compat/compat.h"
#include "kernel/tb/ring.h"
#include "kernel/params.h"

#define CLASS_USB4 0x0c0340
#define REG_STATUS_CLEAR 0x37808
#define REG_THROTTLE 0x38c00
#define THROTTLE_UNIT_NS 256

/* Guards the list, its rings' old values, and the registers that they changed. */
static DEFINE_MUTEX(throttles_lock);
static LIST_HEAD(throttled_rings);

/* The core holds the ring's lock, and has masked the interrupt. */
static void start_poll(void *data)
{
	struct tbv_ring *ring = data;

	WRITE_ONCE(ring->needs_rearm, true);
	if (ring->interrupt)
		ring->interrupt(ring);
}

/* Otherwise the core's worker would be a second reaper of a TX ring. */
static void poll_only(struct tbv_ring *ring)
{
	if (RING_FLAG_NO_INTERRUPT)
		return;
	ring->ring->start_poll = start_poll;
	ring->ring->poll_data = ring;
}

/* The core warns when asked for a ring that it does not have. */
bool tbv_has_free_rings(struct tb_nhi *nhi)
{
	bool tx = false, rx = false;

	for (u32 hop = 1; hop < nhi->hop_count; hop++) {
		tx |= !READ_ONCE(nhi->tx_rings[hop]);
		rx |= !READ_ONCE(nhi->rx_rings[hop]);
	}
	return tx && rx;
}

static unsigned int flags_for(const struct tbv_ring_shape *shape)
{
	return RING_FLAG_FRAME | (shape->credits ? RING_FLAG_E2E : 0);
}

/* A TX ring never needs an interrupt. */
int tbv_ring_alloc_tx(struct tbv_ring *ring, struct tb_nhi *nhi,
		      const struct tbv_ring_shape *shape)
{
	*ring = (struct tbv_ring){};
	ring->ring =
		tb_ring_alloc_tx(nhi, -1, shape->size,
				 flags_for(shape) | RING_FLAG_NO_INTERRUPT);
	return ring->ring ? 0 : -EBUSY;
}

/* Its credits, if it gives any, leave by @tx. */
int tbv_ring_alloc_rx(struct tbv_ring *ring, struct tb_nhi *nhi,
		      const struct tbv_ring_shape *shape,
		      const struct tbv_ring *tx)
{
	*ring = (struct tbv_ring){ .interrupt = shape->interrupt };
	ring->ring = tb_ring_alloc_rx(nhi, -1, shape->size, flags_for(shape),
				      shape->credits ? tx->ring->hop : 0,
				      BIT(TBV_PDF_START), shape->end_markers,
				      start_poll, ring);
	return ring->ring ? 0 : -EBUSY;
}

/* Other hosts' controllers have their registers elsewhere. */
static struct pci_dev *standard_controller(struct tb_ring *hw)
{
	struct device *dev = tb_ring_dma_device(hw);

	return dev_is_pci(dev) ? to_pci_dev(dev) : NULL;
}

/* Older cores set 128 us on every vector, and offer no way to change it. */
static void __iomem *own_throttle(struct tbv_ring *ring)
{
	struct tb_ring *hw = ring->ring;

	if (TBV_CORE_THROTTLES || !ring->interrupt || !standard_controller(hw))
		return NULL;
	return hw->nhi->iobase + REG_THROTTLE + 4 * hw->vector;
}

/* With a single MSI, all rings of a controller have the same register. */
static struct tbv_ring *ring_with(void __iomem *throttle)
{
	struct tbv_ring *ring;

	lockdep_assert_held(&throttles_lock);
	list_for_each_entry(ring, &throttled_rings, throttle_node)
		if (own_throttle(ring) == throttle)
			return ring;
	return NULL;
}

static void set_throttle(struct tbv_ring *ring, u32 ns)
{
	void __iomem *throttle = own_throttle(ring);
	struct tbv_ring *other;

	if (!throttle)
		return;
	mutex_lock(&throttles_lock);
	other = ring_with(throttle);
	ring->old_throttle = other ? other->old_throttle : ioread32(throttle);
	list_add(&ring->throttle_node, &throttled_rings);
	iowrite32(DIV_ROUND_UP(ns, THROTTLE_UNIT_NS), throttle);
	mutex_unlock(&throttles_lock);
}

static void restore_throttle(struct tbv_ring *ring)
{
	void __iomem *throttle = own_throttle(ring);

	if (!throttle)
		return;
	mutex_lock(&throttles_lock);
	list_del(&ring->throttle_node);
	if (!ring_with(throttle))
		iowrite32(ring->old_throttle, throttle);
	mutex_unlock(&throttles_lock);
}

void tbv_ring_start(struct tbv_ring *ring)
{
	/* Some cores take 0 to mean that the old value should stay. */
	u32 ns = max_t(u32, tbv_params.throttle_ns, THROTTLE_UNIT_NS);

	if (ring->interrupt)
		tb_ring_throttling(ring->ring, ns);
	else
		poll_only(ring);
	set_throttle(ring, ns);
	tb_ring_start(ring->ring);
}

/*
 * Frames that were polled have left the status set. Depending on the
 * controller, that raises a needless interrupt or holds back all later ones.
 * Intel's clear it only as they interrupt, and have the register since USB4.
 */
static void clear_status(struct tb_ring *hw)
{
	struct pci_dev *pci = standard_controller(hw);
	u32 bit = hw->nhi->hop_count + hw->hop;

	if (pci &&
	    (pci->vendor != PCI_VENDOR_ID_INTEL || pci->class == CLASS_USB4))
		iowrite32(BIT(bit % 32),
			  hw->nhi->iobase + REG_STATUS_CLEAR + bit / 32 * 4);
}

/* A frame sets the status, whether or not an interrupt comes of it. */
struct ring_frame *tbv_ring_receive(struct tbv_ring *ring)
{
	struct ring_frame *hw = tb_ring_poll(ring->ring);

	if (!hw)
		return NULL;
	WRITE_ONCE(ring->needs_rearm, true);
	/* Pairs with the controller, which writes the done bit last. */
	dma_rmb();
	return hw;
}

/* Returns whether that was needed; the caller must then poll once more. */
bool tbv_ring_rearm(struct tbv_ring *ring)
{
	if (!READ_ONCE(ring->needs_rearm))
		return false;
	WRITE_ONCE(ring->needs_rearm, false);
	clear_status(ring->ring);
	tb_ring_poll_complete(ring->ring);
	return true;
}

/* The core warns if it stops a masked ring, and any interrupt masks it. */
static void leave_polling(struct tbv_ring *ring)
{
	struct tb_ring *hw = ring->ring;

	while (hw->start_poll) {
		WRITE_ONCE(ring->needs_rearm, false);
		tb_ring_poll_complete(hw);
		spin_lock_irq(&hw->lock);
		if (!ring->needs_rearm)
			hw->start_poll = NULL;
		spin_unlock_irq(&hw->lock);
	}
}

void tbv_ring_stop(struct tbv_ring *ring)
{
	leave_polling(ring);
	tb_ring_stop(ring->ring);
	/* An interrupt at its start races thunderbolt-net's filling of it. */
	if (ring->interrupt)
		clear_status(ring->ring);
	restore_throttle(ring);
	/* The write that stops the DMA is posted; a read pushes it through. */
	if (standard_controller(ring->ring))
		ioread32(ring->ring->nhi->iobase + REG_THROTTLE);
}

void tbv_ring_free(struct tbv_ring *ring)
{
	tb_ring_free(ring->ring);
	ring->ring = NULL;
}
