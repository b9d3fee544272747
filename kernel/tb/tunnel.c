// SPDX-License-Identifier: GPL-2.0-only
/* Reserves HopIDs, and enables and disables paths. */

#include "kernel/tb/tunnel.h"

/* Reserves the lowest free HopID from @least_hopid on, for the rings to send on. */
int tbv_tunnel_open(struct tbv_tunnel *tunnel, struct tb_xdomain *xd,
		    const struct tbv_ring_pair *rings, int least_hopid)
{
	int hopid = tb_xdomain_alloc_out_hopid(xd, least_hopid);

	if (hopid < 0)
		return hopid;
	tunnel->xd = xd;
	tunnel->rings = rings;
	WRITE_ONCE(tunnel->out_hopid, hopid);
	return 0;
}

static void disable_paths(struct tbv_tunnel *tunnel)
{
	int err;

	if (!tunnel->in_hopid)
		return;
	err = tb_xdomain_disable_paths(tunnel->xd, tunnel->out_hopid,
				       tunnel->rings->tx.ring->hop,
				       tunnel->in_hopid,
				       tunnel->rings->rx.ring->hop);
	if (err)
		dev_warn(&tunnel->xd->dev, "could not disable a path: %pe\n",
			 ERR_PTR(err));
	tb_xdomain_release_in_hopid(tunnel->xd, tunnel->in_hopid);
	tunnel->in_hopid = 0;
}

/*
 * Makes running rings receive from @in_hopid, and send. It fails with
 * -EADDRNOTAVAIL if another driver has that HopID.
 */
int tbv_tunnel_connect(struct tbv_tunnel *tunnel, int in_hopid)
{
	int err = -EADDRNOTAVAIL, granted;

	if (tunnel->in_hopid == in_hopid)
		return 0;
	disable_paths(tunnel);
	granted = tb_xdomain_alloc_in_hopid(tunnel->xd, in_hopid);
	if (granted < 0)
		return granted == -ENOSPC ? err : granted;
	if (granted == in_hopid)
		err = tb_xdomain_enable_paths(tunnel->xd, tunnel->out_hopid,
					      tunnel->rings->tx.ring->hop,
					      in_hopid,
					      tunnel->rings->rx.ring->hop);
	if (err)
		tb_xdomain_release_in_hopid(tunnel->xd, granted);
	else
		tunnel->in_hopid = in_hopid;
	return err;
}

/* It may be closed already. The rings keep running. */
void tbv_tunnel_close(struct tbv_tunnel *tunnel)
{
	if (!tunnel->out_hopid)
		return;
	disable_paths(tunnel);
	tb_xdomain_release_out_hopid(tunnel->xd, tunnel->out_hopid);
	WRITE_ONCE(tunnel->out_hopid, 0);
}
