// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Connects two queue pairs by hand. Verbs cannot do this alone: each side needs
 * the other's address and QP number first, so those travel over TCP.
 */
#include "connection.h"

#include <arpa/inet.h>
#include <err.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define TCP_PORT 18700
#define RDMA_PORT 1

struct qp_address {
	union ibv_gid gid;
	uint32_t qp_number;
};

static int tcp_open(bool is_server, const char *host)
{
	struct sockaddr_in address = { .sin_family = AF_INET,
				       .sin_port = htons(TCP_PORT) };
	struct sockaddr *generic = (struct sockaddr *)&address;
	int fd = socket(AF_INET, SOCK_STREAM, 0), on = 1, accepted;

	if (fd < 0)
		err(1, "socket");
	if (inet_pton(AF_INET, host, &address.sin_addr) != 1)
		errx(2, "'%s' is not an IPv4 address", host);
	if (!is_server) {
		if (connect(fd, generic, sizeof(address)))
			err(1, "cannot reach a server at %s", host);
		return fd;
	}
	setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof(on));
	if (bind(fd, generic, sizeof(address)) || listen(fd, 1))
		err(1, "cannot listen at %s", host);
	puts("waiting for a client");
	accepted = accept(fd, NULL, NULL);
	if (accepted < 0)
		err(1, "accept");
	close(fd);
	return accepted;
}

/*
 * A GID is a port's address. On RoCE there is one for each IP address of the
 * port's network interface, so look for the one that our TCP socket uses.
 */
static struct ibv_gid_entry open_device(struct connection *c)
{
	struct ibv_device **devices = ibv_get_device_list(NULL);
	union ibv_gid wanted = { .raw = { [10] = 0xff, [11] = 0xff } };
	struct sockaddr_in local = {};
	socklen_t length = sizeof(local);

	if (getsockname(c->socket, (struct sockaddr *)&local, &length))
		err(1, "getsockname");
	memcpy(wanted.raw + 12, &local.sin_addr, 4);

	for (int d = 0; devices && devices[d]; d++) {
		struct ibv_gid_entry gids[256];
		ssize_t count;

		c->device = ibv_open_device(devices[d]);
		if (!c->device)
			continue;
		count = ibv_query_gid_table(c->device, gids, 256, 0);
		for (ssize_t g = 0; g < count; g++) {
			if (memcmp(gids[g].gid.raw, wanted.raw, 16) != 0)
				continue;
			ibv_free_device_list(devices);
			return gids[g];
		}
		ibv_close_device(c->device);
	}
	errx(1, "no RDMA device has the address %s", inet_ntoa(local.sin_addr));
}

static void create_queues(struct connection *c)
{
	struct ibv_comp_channel *channel = ibv_create_comp_channel(c->device);
	struct ibv_qp_init_attr attr = {
		.qp_type = IBV_QPT_RC, /* reliable and connected, like TCP */
		.cap = { .max_send_wr = 4,
			 .max_recv_wr = 4,
			 .max_send_sge = 1,
			 .max_recv_sge = 1 },
	};

	/* A QP can only use memory that was registered in its own domain. */
	c->pd = ibv_alloc_pd(c->device);
	/* Finished requests are reported in the completion queue. */
	c->cq = ibv_create_cq(c->device, 8, NULL, channel, 0);
	if (!channel || !c->pd || !c->cq)
		err(1, "cannot create a domain and a completion queue");

	attr.send_cq = attr.recv_cq = c->cq;
	c->qp = ibv_create_qp(c->pd, &attr);
	if (!c->qp)
		err(1, "ibv_create_qp");
}

static void move(struct ibv_qp *qp, struct ibv_qp_attr *attr,
		 enum ibv_qp_state state, int fields)
{
	attr->qp_state = state;
	errno = ibv_modify_qp(qp, attr, IBV_QP_STATE | fields);
	if (errno)
		err(1, "cannot move the QP to state %d", state);
}

/* A QP goes through three states, and each takes its own part of @attr. */
static void connect_qp(struct ibv_qp *qp, int gid_index,
		       const struct qp_address *peer)
{
	struct ibv_qp_attr attr = {
		.port_num = RDMA_PORT,
		.qp_access_flags = IBV_ACCESS_REMOTE_WRITE,

		.ah_attr = { .is_global = 1,
			     .port_num = RDMA_PORT,
			     .grh = { .dgid = peer->gid,
				      .sgid_index = gid_index,
				      .hop_limit = 64 } },
		.dest_qp_num = ntohl(peer->qp_number),
		.path_mtu = IBV_MTU_1024,
		.min_rnr_timer = 12, /* no receive posted: retry in 0.64 ms */

		.timeout = 18, /* 4.096 us * 2^18, about a second */
		.retry_cnt = 7,
		.rnr_retry = 7, /* 7 means for ever */
	};

	move(qp, &attr, IBV_QPS_INIT,
	     IBV_QP_PORT | IBV_QP_PKEY_INDEX | IBV_QP_ACCESS_FLAGS);
	/* Ready to receive. */
	move(qp, &attr, IBV_QPS_RTR,
	     IBV_QP_AV | IBV_QP_DEST_QPN | IBV_QP_PATH_MTU | IBV_QP_RQ_PSN |
		     IBV_QP_MIN_RNR_TIMER | IBV_QP_MAX_DEST_RD_ATOMIC);
	/* Ready to send. */
	move(qp, &attr, IBV_QPS_RTS,
	     IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY |
		     IBV_QP_SQ_PSN | IBV_QP_MAX_QP_RD_ATOMIC);
}

void connection_open(struct connection *c, int argc, char **argv)
{
	struct qp_address mine = {}, theirs;
	struct ibv_gid_entry entry;

	c->is_server = argc == 3 && !strcmp(argv[1], "server");
	if (!c->is_server && (argc != 4 || strcmp(argv[1], "client") != 0))
		errx(2, "give 'server ADDRESS' or 'client ADDRESS MESSAGE'");
	setlinebuf(stdout);

	c->socket = tcp_open(c->is_server, argv[2]);
	entry = open_device(c);
	create_queues(c);

	mine.gid = entry.gid;
	mine.qp_number = htonl(c->qp->qp_num);
	connection_swap(c, &mine, &theirs, sizeof(mine));
	connect_qp(c->qp, entry.gid_index, &theirs);
}

void connection_swap(struct connection *c, const void *mine, void *theirs,
		     size_t length)
{
	if (send(c->socket, mine, length, MSG_NOSIGNAL) != (ssize_t)length ||
	    recv(c->socket, theirs, length, MSG_WAITALL) != (ssize_t)length)
		errx(1, "the other side has gone");
}

struct ibv_wc connection_wait(struct connection *c)
{
	struct ibv_wc wc;
	struct ibv_cq *cq;
	void *context;

	/* Ask for an event first and look second, or one could slip by. */
	for (;;) {
		if (ibv_req_notify_cq(c->cq, 0))
			errx(1, "ibv_req_notify_cq failed");
		if (ibv_poll_cq(c->cq, 1, &wc) == 1)
			break;
		if (ibv_get_cq_event(c->cq->channel, &cq, &context))
			err(1, "ibv_get_cq_event");
		ibv_ack_cq_events(cq, 1);
	}
	if (wc.status != IBV_WC_SUCCESS)
		errx(1, "a request failed: %s", ibv_wc_status_str(wc.status));
	return wc;
}

void connection_close(struct connection *c)
{
	char done = 0;

	/* The other side may still be waiting for our acknowledgement. */
	connection_swap(c, &done, &done, 1);
	/* Closing the device frees all that was created on it. */
	ibv_close_device(c->device);
	close(c->socket);
}
