// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * SEND and receive: both sides take part. The receiver says where a message
 * may go, and each side gets a completion.
 *
 *   example-send server 192.0.2.1
 *   example-send client 192.0.2.1 hello
 */
#include <err.h>
#include <stdio.h>
#include <string.h>

#include "connection.h"

static char buffer[4096];

static void receive_message(struct connection *c, struct ibv_sge *piece)
{
	struct ibv_recv_wr request = { .sg_list = piece, .num_sge = 1 };
	struct ibv_recv_wr *refused;
	struct ibv_wc completion;

	/* Each SEND uses up one receive. If there is none yet, it waits. */
	if (ibv_post_recv(c->qp, &request, &refused))
		errx(1, "ibv_post_recv failed");
	completion = connection_wait(c);
	printf("received %u bytes: %.*s\n", completion.byte_len,
	       (int)completion.byte_len, buffer);
}

static void send_message(struct connection *c, struct ibv_sge *piece,
			 const char *message)
{
	struct ibv_send_wr request = {
		.opcode = IBV_WR_SEND,
		.sg_list = piece,
		.num_sge = 1,
		.send_flags = IBV_SEND_SIGNALED, /* ask for a completion */
	};
	struct ibv_send_wr *refused;

	if (strlen(message) > sizeof(buffer))
		errx(2, "the message is longer than %zu bytes", sizeof(buffer));
	piece->length = strlen(message);
	memcpy(buffer, message, piece->length);

	/* This only queues it. Leave the buffer alone until it completes. */
	if (ibv_post_send(c->qp, &request, &refused))
		errx(1, "ibv_post_send failed");
	connection_wait(c);
	printf("sent %u bytes\n", piece->length);
}

int main(int argc, char **argv)
{
	struct connection c;
	struct ibv_sge piece;
	struct ibv_mr *region;

	connection_open(&c, argc, argv);

	/* Registering pins the memory and gives it a key for the device. */
	region = ibv_reg_mr(c.pd, buffer, sizeof(buffer),
			    IBV_ACCESS_LOCAL_WRITE);
	if (!region)
		err(1, "ibv_reg_mr");
	piece = (struct ibv_sge){ .addr = (uintptr_t)buffer,
				  .length = sizeof(buffer),
				  .lkey = region->lkey };

	if (c.is_server)
		receive_message(&c, &piece);
	else
		send_message(&c, &piece, argv[3]);
	connection_close(&c);
	return 0;
}
