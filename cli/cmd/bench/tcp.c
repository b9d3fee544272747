// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Moves the messages of tbv bench over a TCP socket. */
#include "cmd/bench/wire.h"

#include <errno.h>
#include <sys/socket.h>

static void transfer(struct bench_end *end, char *data, size_t size,
		     bool outwards)
{
	while (size) {
		ssize_t moved =
			outwards ? send(end->stream, data, size, MSG_NOSIGNAL) :
				   recv(end->stream, data, size, MSG_WAITALL);

		if (moved <= 0)
			die("TCP failed: %s",
			    !moved ? "the other side has left" :
				     strerror(errno == EAGAIN ? ETIMEDOUT :
								errno));
		data += moved;
		size -= moved;
	}
}

static void tcp_send(struct bench_end *end, size_t offset, size_t size)
{
	transfer(end, end->buffer + offset, size, true);
}

static void tcp_receive(struct bench_end *end, size_t offset, size_t size)
{
	transfer(end, end->buffer + offset, size, false);
}

static void tcp_push(struct bench_end *end, size_t size, size_t count)
{
	char receipt;

	for (size_t i = 0; i < count; i++)
		tcp_send(end, i * size, size);
	transfer(end, &receipt, 1, false);
}

static void tcp_take(struct bench_end *end, size_t size, size_t count)
{
	char receipt = 0;

	tcp_receive(end, 0, size * count);
	transfer(end, &receipt, 1, true);
}

const struct wire tcp_wire = {
	.name = "tcp",
	.send = tcp_send,
	.receive = tcp_receive,
	.push = tcp_push,
	.take = tcp_take,
};
