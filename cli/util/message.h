/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Messages between two tbv processes, over a pipe or a socket. */
#ifndef TBV_UTIL_MESSAGE_H
#define TBV_UTIL_MESSAGE_H

#include "util/json.h"

/* A message is an object on one line. Sending releases it. */
bool send_message(int fd, json_object *message);
/*
 * Gives NULL at the end of the input (errno is EPIPE), after @seconds
 * (ETIMEDOUT), or for a line that is no message (EBADMSG). The caller releases it.
 */
json_object *receive_message(int fd, double seconds);
/* Drops the input up to and with @mark. It fails as receive_message() does. */
bool skip_past(int fd, char mark, double seconds);

#endif
