// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * One-sided WRITE: the client puts a message straight into the server's memory.
 * The server posts nothing and gets no completion.
 *
 *   example-write server 192.0.2.1
 *   example-write client 192.0.2.1 hello
 */
#include <endian.h>
#include <err.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "connection.h"

/* Whoever knows these two may write to the memory that they name. */
struct permit {
	uint64_t address;
	uint64_t rkey;
};

static struct {
	char text[4096];
	uint64_t full;
} mailbox;

static void watch_mailbox(void)
{
	/*
	 * This device places the last 8 bytes of a WRITE last, so once the flag
	 * is set the text is there. Not every card promises that; the portable
	 * way is IBV_WR_RDMA_WRITE_WITH_IMM, which completes a receive.
	 */
	while (!__atomic_load_n(&mailbox.full, __ATOMIC_ACQUIRE))
		usleep(1000);
	printf("found in memory: %.*s\n", (int)sizeof(mailbox.text),
	       mailbox.text);
}

static void write_message(struct connection *c, struct ibv_mr *region,
			  const struct permit *permit, const char *message)
{
	struct ibv_sge piece = { .addr = (uintptr_t)&mailbox,
				 .length = sizeof(mailbox),
				 .lkey = region->lkey };
	struct ibv_send_wr request = {
		.opcode = IBV_WR_RDMA_WRITE,
		.sg_list = &piece,
		.num_sge = 1,
		.send_flags = IBV_SEND_SIGNALED,
		.wr.rdma.remote_addr = be64toh(permit->address),
		.wr.rdma.rkey = be64toh(permit->rkey),
	};
	struct ibv_send_wr *refused;

	if (strlen(message) > sizeof(mailbox.text))
		errx(2, "the message is longer than %zu bytes",
		     sizeof(mailbox.text));
	memcpy(mailbox.text, message, strlen(message));
	mailbox.full = 1;

	if (ibv_post_send(c->qp, &request, &refused))
		errx(1, "ibv_post_send failed");
	connection_wait(c);
	puts("written");
}

int main(int argc, char **argv)
{
	struct permit mine, theirs;
	struct ibv_mr *region;
	struct connection c;
	int access = 0;

	connection_open(&c, argc, argv);

	/* Only the server opens its memory to the other side. */
	if (c.is_server)
		access = IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE;
	region = ibv_reg_mr(c.pd, &mailbox, sizeof(mailbox), access);
	if (!region)
		err(1, "ibv_reg_mr");
	mine = (struct permit){ .address = htobe64((uintptr_t)&mailbox),
				.rkey = htobe64(region->rkey) };
	connection_swap(&c, &mine, &theirs, sizeof(mine));

	if (c.is_server)
		watch_mailbox();
	else
		write_message(&c, region, &theirs, argv[3]);
	connection_close(&c);
	return 0;
}
