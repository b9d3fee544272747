// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * rdma_cm: connecting by IP address and port, much as with sockets. It finds
 * the device, creates the QP and takes it through its states, which is all that
 * connection.c does by hand. No TCP is involved.
 *
 *   example-cm server 192.0.2.1
 *   example-cm client 192.0.2.1 hello
 */
#include <err.h>
#include <rdma/rdma_verbs.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

#define SERVICE "18701"

static char buffer[4096];

/* An id is rdma_cm's socket. A client's gets its QP and CQs here. */
static struct rdma_cm_id *open_id(const char *host, bool is_server)
{
	struct rdma_addrinfo hints = { .ai_port_space = RDMA_PS_TCP,
				       .ai_flags = is_server ? RAI_PASSIVE :
							       0 };
	struct ibv_qp_init_attr qp = {
		.cap = { .max_send_wr = 1,
			 .max_recv_wr = 1,
			 .max_send_sge = 1,
			 .max_recv_sge = 1 },
		.sq_sig_all = 1,
	};
	struct rdma_addrinfo *address;
	struct rdma_cm_id *id;

	if (rdma_getaddrinfo(host, SERVICE, &hints, &address))
		errx(1, "cannot resolve '%s'", host);
	if (rdma_create_ep(&id, address, NULL, &qp))
		err(1, "no RDMA path for %s", host);
	rdma_freeaddrinfo(address);
	return id;
}

static struct ibv_mr *register_buffer(struct rdma_cm_id *id)
{
	struct ibv_mr *region = rdma_reg_msgs(id, buffer, sizeof(buffer));

	if (!region)
		err(1, "rdma_reg_msgs");
	return region;
}

static void serve(struct rdma_cm_id *listener)
{
	struct rdma_cm_event *goodbye;
	struct rdma_cm_id *id;
	struct ibv_mr *region;
	struct ibv_wc wc;

	if (rdma_listen(listener, 1))
		err(1, "rdma_listen");
	puts("waiting for a client");
	/* Like accept(), this gives a new id for the connection. */
	if (rdma_get_request(listener, &id))
		err(1, "rdma_get_request");

	/* Post the receive first: the client may send as soon as we accept. */
	region = register_buffer(id);
	if (rdma_post_recv(id, NULL, buffer, sizeof(buffer), region) ||
	    rdma_accept(id, NULL))
		err(1, "cannot accept the client");
	if (rdma_get_recv_comp(id, &wc) != 1 || wc.status != IBV_WC_SUCCESS)
		errx(1, "the receive failed");
	printf("received %u bytes: %.*s\n", wc.byte_len, (int)wc.byte_len,
	       buffer);

	/* The client disconnects once it knows that the message arrived. */
	if (!rdma_get_cm_event(id->channel, &goodbye))
		rdma_ack_cm_event(goodbye);
	rdma_dereg_mr(region);
	rdma_destroy_ep(id);
}

static void call(struct rdma_cm_id *id, const char *message)
{
	struct ibv_mr *region = register_buffer(id);
	size_t length = strlen(message);
	struct ibv_wc wc;

	if (length >= sizeof(buffer))
		errx(2, "the message must be under %zu bytes", sizeof(buffer));
	memcpy(buffer, message, length + 1);

	if (rdma_connect(id, NULL))
		err(1, "rdma_connect");
	if (rdma_post_send(id, NULL, buffer, length, region, 0) ||
	    rdma_get_send_comp(id, &wc) != 1 || wc.status != IBV_WC_SUCCESS)
		errx(1, "the send failed");
	printf("sent %zu bytes\n", length);

	rdma_disconnect(id);
	rdma_dereg_mr(region);
}

int main(int argc, char **argv)
{
	bool is_server = argc == 3 && !strcmp(argv[1], "server");
	struct rdma_cm_id *id;

	if (!is_server && (argc != 4 || strcmp(argv[1], "client") != 0))
		errx(2, "give 'server ADDRESS' or 'client ADDRESS MESSAGE'");
	setlinebuf(stdout);

	id = open_id(argv[2], is_server);
	if (is_server)
		serve(id);
	else
		call(id, argv[3]);
	rdma_destroy_ep(id);
	return 0;
}
