/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* One request to a model's server on this host, where there may be no curl. */
#ifndef TBV_UTIL_HTTP_H
#define TBV_UTIL_HTTP_H

#include "util/text.h"

struct http_exchange {
	/* -1, with errno, if the request could not be sent. */
	int fd;
	size_t length;
	/* Of the whole answer; -1 and NULL if it is not HTTP. */
	int code;
	const char *body;
};

/* A POST of JSON if there is a @body, and else a GET. @key may be NULL. */
struct http_exchange http_send(const char *host, int port, const char *path,
			       const char *key, const char *body);
/* Takes what has come, without waiting. Gives whether that was all. */
bool http_receive(struct http_exchange *exchange);

#endif
