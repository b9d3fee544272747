// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Talks to the other side of a test, outside RDMA. */
#include "peer.h"

#include <arpa/inet.h>
#include <netinet/tcp.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "check.h"
#include "options.h"

#define CONNECT_INTERVAL_US 50000

bool is_client;
int peer_socket = -1;

static struct sockaddr_in server = { .sin_family = AF_INET };
static int listener = -1;
static pid_t forked_server;
static const int on = 1;

static int new_socket(void)
{
	int fd = socket(AF_INET, SOCK_STREAM, 0);

	if (fd < 0)
		fail("socket: %s", strerror(errno));
	MUST(setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on)));
	return fd;
}

static void start_listening(void)
{
	socklen_t length = sizeof(server);

	listener = new_socket();
	MUST(setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &on, sizeof(on)));
	MUST(bind(listener, (struct sockaddr *)&server, length));
	MUST(listen(listener, 1));
	MUST(getsockname(listener, (struct sockaddr *)&server, &length));
}

void peer_choose_side(void)
{
	const char *address = options.listen ?: options.connect ?: "127.0.0.1";

	if (!!options.listen + !!options.connect + options.loopback != 1)
		leave(EXIT_USAGE,
		      "give one of --listen, --connect and --loopback");
	if (inet_pton(AF_INET, address, &server.sin_addr) != 1)
		leave(EXIT_USAGE, "'%s' is not an IPv4 address", address);
	server.sin_port = options.loopback ? 0 : htons(options.port);

	is_client = options.connect;
	if (!is_client)
		start_listening();
	if (options.loopback) {
		forked_server = fork();
		CHECK(forked_server >= 0);
		is_client = forked_server;
		if (!is_client)
			MUST(prctl(PR_SET_PDEATHSIG, SIGKILL));
	}
}

/* The server may not have started yet; the watchdog bounds the wait. */
static int connect_to_server(void)
{
	for (;;) {
		int fd = new_socket();

		if (!connect(fd, (struct sockaddr *)&server, sizeof(server)))
			return fd;
		if (errno != ECONNREFUSED)
			fail("cannot connect: %s", strerror(errno));
		close(fd);
		usleep(CONNECT_INTERVAL_US);
	}
}

void peer_meet(void)
{
	peer_socket = is_client ? connect_to_server() :
				  accept(listener, NULL, NULL);
	CHECK(peer_socket >= 0);
}

int peer_reap(void)
{
	int status;

	if (!forked_server)
		return 0;
	CHECK(waitpid(forked_server, &status, 0) == forked_server);
	return WIFEXITED(status) ? WEXITSTATUS(status) : 1;
}

void peer_swap(const void *mine, void *theirs, size_t length)
{
	if (send(peer_socket, mine, length, MSG_NOSIGNAL) != (ssize_t)length ||
	    recv(peer_socket, theirs, length, MSG_WAITALL) != (ssize_t)length)
		leave(EXIT_PEER_LEFT, "the other side has left");
}

void peer_sync(void)
{
	char token = 0;

	peer_swap(&token, &token, sizeof(token));
}
