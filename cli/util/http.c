// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* HTTP/1.0, whose answers are never chunked and end with the connection. */
#include "util/http.h"

#include "util/process.h"
#include "util/tcp.h"

#include <unistd.h>

#define CONNECT_SECONDS 30
#define MAX_ANSWER_BYTES (64 * KIB)

struct http_exchange http_send(const char *host, int port, const char *path,
			       const char *key, const char *body)
{
	struct http_exchange exchange = {
		.fd = tcp_connect(host, port, CONNECT_SECONDS),
	};
	const char *request = format(
		"%s %s HTTP/1.0\r\nHost: localhost\r\n%sContent-Type: application/json\r\n"
		"Content-Length: %zu\r\n\r\n%s",
		body ? "POST" : "GET", path,
		key ? format("Authorization: Bearer %s\r\n", plain(key)) : "",
		strlen(body ?: ""), body ?: "");

	if (exchange.fd >= 0)
		write_all(exchange.fd, request, strlen(request));
	return exchange;
}

bool http_receive(struct http_exchange *exchange)
{
	static char text[MAX_ANSWER_BYTES];
	ssize_t size = 1;

	while (size > 0 && wait_readable(exchange->fd, 0)) {
		size = read(exchange->fd, text + exchange->length,
			    sizeof(text) - 1 - exchange->length);
		exchange->length += size > 0 ? size : 0;
	}
	if (size > 0)
		return false;
	close(exchange->fd);
	text[exchange->length] = '\0';
	exchange->code =
		starts_with(text, "HTTP/") ? atoi(after(text, " ") ?: "") : -1;
	exchange->body = after(text, "\r\n\r\n");
	return true;
}
