// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Preloaded, it answers DCB queries for a card whose paused priority, and that
 * of DSCP 26, is $PRIORITY, and which has seen $PAUSES pause frames.
 */
#include <libmnl/libmnl.h>
#include <linux/dcbnl.h>
#include <linux/rtnetlink.h>
#include <stdlib.h>
#include <sys/socket.h>

static bool asked;

ssize_t mnl_socket_sendto(const struct mnl_socket *nl, const void *req,
			  size_t siz)
{
	const struct dcbmsg *query = mnl_nlmsg_get_payload(req);

	asked = ((const struct nlmsghdr *)req)->nlmsg_type == RTM_GETDCB &&
		query->cmd == DCB_CMD_IEEE_GET;
	return asked ? (ssize_t)siz : send(mnl_socket_get_fd(nl), req, siz, 0);
}

static void put_answer(struct nlmsghdr *header)
{
	int priority = atoi(getenv("PRIORITY") ?: "0");
	struct dcb_app app = { IEEE_8021QAZ_APP_SEL_DSCP, priority, 26 };
	struct ieee_pfc pfc = { .pfc_en = 1 << priority };
	struct nlattr *ieee, *table;

	pfc.indications[priority] = atoi(getenv("PAUSES") ?: "0");
	header->nlmsg_type = RTM_GETDCB;
	mnl_nlmsg_put_extra_header(header, sizeof(struct dcbmsg));
	mnl_attr_put_strz(header, DCB_ATTR_IFNAME, "rdma0");
	ieee = mnl_attr_nest_start(header, DCB_ATTR_IEEE);
	mnl_attr_put(header, DCB_ATTR_IEEE_PFC, sizeof(pfc), &pfc);
	table = mnl_attr_nest_start(header, DCB_ATTR_IEEE_APP_TABLE);
	mnl_attr_put(header, DCB_ATTR_IEEE_APP, sizeof(app), &app);
	mnl_attr_nest_end(header, table);
	mnl_attr_nest_end(header, ieee);
}

ssize_t mnl_socket_recvfrom(const struct mnl_socket *nl, void *buf, size_t siz)
{
	struct nlmsghdr *answer, *done;

	if (!asked)
		return recv(mnl_socket_get_fd(nl), buf, siz, 0);
	answer = mnl_nlmsg_put_header(buf);
	put_answer(answer);
	done = mnl_nlmsg_put_header(mnl_nlmsg_get_payload_tail(answer));
	done->nlmsg_type = NLMSG_DONE;
	return answer->nlmsg_len + done->nlmsg_len;
}
