// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Asks the kernel for a port's PFC and its link modes. */
#include "model/netlink.h"

#include "util/mnl.h"

#include <linux/dcbnl.h>
#include <linux/ethtool_netlink.h>
#include <linux/genetlink.h>
#include <linux/rtnetlink.h>
#include <net/if.h>

bool read_lossless(const char *interface, struct lossless *lossless)
{
	struct request request =
		new_request(RTM_GETDCB, 0, sizeof(struct dcbmsg));
	const struct nlattr *ieee, *table, *entry;
	struct ieee_pfc pfc = {};
	struct dcb_app app;

	((struct dcbmsg *)request.fixed)->cmd = DCB_CMD_IEEE_GET;
	if (!mnl_attr_put_strz_check(request.header, REQUEST_BYTES,
				     DCB_ATTR_IFNAME, interface))
		return false;
	ieee = attribute_in(ask_once(NETLINK_ROUTE, &request), DCB_ATTR_IEEE);
	lossless->has_pfc = copy_payload(&pfc, sizeof(pfc),
					 attribute_in(ieee, DCB_ATTR_IEEE_PFC));
	lossless->pfc_priorities = pfc.pfc_en;
	for (int i = 0; i < PRIORITIES; i++)
		lossless->pauses[i] = pfc.requests[i] + pfc.indications[i];
	memset(lossless->dscp_priority, -1, sizeof(lossless->dscp_priority));
	table = attribute_in(ieee, DCB_ATTR_IEEE_APP_TABLE);
	for_each_nested(entry, table)
		if (copy_payload(&app, sizeof(app), entry) &&
		    app.selector == IEEE_8021QAZ_APP_SEL_DSCP &&
		    app.protocol < sizeof(lossless->dscp_priority))
			lossless->dscp_priority[app.protocol] =
				app.priority % PRIORITIES;
	return ieee;
}

static struct request new_generic_request(int family, int command)
{
	struct request request =
		new_request(family, 0, sizeof(struct genlmsghdr));

	*(struct genlmsghdr *)request.fixed =
		(struct genlmsghdr){ command, 1, 0 };
	return request;
}

/* The modes that are on, by names such as "100000baseCR4/Full". */
static struct list link_modes(const struct nlattr *set)
{
	const struct nlattr *bits = attribute_in(set, ETHTOOL_A_BITSET_BITS),
			    *bit;
	struct list names = {};

	for_each_nested(bit, bits)
		if (attribute_in(set, ETHTOOL_A_BITSET_NOMASK) ||
		    attribute_in(bit, ETHTOOL_A_BITSET_BIT_VALUE))
			list_add(&names,
				 text_in(bit, ETHTOOL_A_BITSET_BIT_NAME) ?: "");
	return names;
}

double best_common_gbps(const char *interface)
{
	struct request request =
		new_generic_request(GENL_ID_CTRL, CTRL_CMD_GETFAMILY);
	const struct nlattr *modes;
	struct list ours, theirs;
	struct nlattr *nest;
	long long family;
	long best = 0;

	mnl_attr_put_strz(request.header, CTRL_ATTR_FAMILY_NAME,
			  ETHTOOL_GENL_NAME);
	family = number_in(ask_once(NETLINK_GENERIC, &request),
			   CTRL_ATTR_FAMILY_ID);
	if (family < 0 || strlen(interface) >= IF_NAMESIZE)
		return -1;
	request = new_generic_request(family, ETHTOOL_MSG_LINKMODES_GET);
	nest = mnl_attr_nest_start(request.header, ETHTOOL_A_LINKMODES_HEADER);
	mnl_attr_put_strz(request.header, ETHTOOL_A_HEADER_DEV_NAME, interface);
	mnl_attr_nest_end(request.header, nest);
	modes = ask_once(NETLINK_GENERIC, &request);
	ours = link_modes(attribute_in(modes, ETHTOOL_A_LINKMODES_OURS));
	theirs = link_modes(attribute_in(modes, ETHTOOL_A_LINKMODES_PEER));
	for (size_t i = 0; i < ours.count; i++)
		if (list_has(&theirs, ours.item[i]) &&
		    atol(ours.item[i]) > best)
			best = atol(ours.item[i]);
	return best ? best / 1e3 : -1;
}
