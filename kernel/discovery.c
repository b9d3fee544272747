// SPDX-License-Identifier: GPL-2.0-only
/*
 * The core reads a peer's properties in pieces, and mixes two generations if
 * they change meanwhile. It then gives up on that peer, or keeps the mixture
 * as the newest. No exported call undoes either.
 */

#include "discovery.h"

/* The core's last two states, which are private to it. */
#define STATE_ENUMERATED 8
#define STATE_ERROR 9

static int reopen(struct device *dev, void *data)
{
	struct tb_xdomain *xd = tb_to_xdomain(dev);

	if (!xd || xd->is_unplugged)
		return 0;
	mutex_lock(&xd->lock);
	xd->remote_property_block_gen = 0;
	mutex_unlock(&xd->lock);
	/*
	 * The core rests in those two states alone. So one with more states is
	 * left as it is, or taken back to the read just before them.
	 */
	if (!work_busy(&xd->state_work.work))
		cmpxchg(&xd->state, STATE_ERROR, STATE_ENUMERATED);
	return 0;
}

/* Each peer's next notice of changed properties is heeded, whatever it brings. */
void tbv_reopen_discovery(const struct tb_service_driver *driver)
{
	/* The bus is not exported, and a driver has it once it is registered. */
	if (READ_ONCE(driver->driver.bus))
		bus_for_each_dev(driver->driver.bus, NULL, NULL, reopen);
}
