/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The set-up that send.c and write.c share: one reliable connection. */
#ifndef CONNECTION_H
#define CONNECTION_H

#include <infiniband/verbs.h>
#include <stdbool.h>

struct connection {
	bool is_server;
	int socket;
	struct ibv_context *device;
	struct ibv_pd *pd;
	struct ibv_cq *cq;
	struct ibv_qp *qp;
};

/* Takes "server ADDRESS" or "client ADDRESS MESSAGE" from the command line. */
void connection_open(struct connection *c, int argc, char **argv);
/* Trades a few bytes with the other side over TCP. */
void connection_swap(struct connection *c, const void *mine, void *theirs,
		     size_t length);
/* Sleeps until a request completes, and exits if it failed. */
struct ibv_wc connection_wait(struct connection *c);
void connection_close(struct connection *c);

#endif
