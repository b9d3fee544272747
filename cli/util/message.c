// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Sends and receives JSON objects, one to a line. */
#include "util/message.h"

#include "util/process.h"

#include <errno.h>
#include <signal.h>
#include <unistd.h>

#define MAX_MESSAGE_BYTES MIB

bool send_message(int fd, json_object *message)
{
	const char *line = format("%s\n", json_object_to_json_string(message));
	sighandler_t handler = signal(SIGPIPE, SIG_IGN);
	bool sent = write_all(fd, line, strlen(line));

	signal(SIGPIPE, handler);
	json_object_put(message);
	return sent;
}

/* Unbuffered, so that poll() still tells the caller of what follows. */
static bool read_byte(int fd, char *byte, double deadline)
{
	if (!wait_readable(fd, deadline - now()))
		return false;
	if (read(fd, byte, 1) == 1)
		return true;
	errno = EPIPE;
	return false;
}

bool skip_past(int fd, char mark, double seconds)
{
	double deadline = now() + seconds;
	char byte;

	while (read_byte(fd, &byte, deadline))
		if (byte == mark)
			return true;
	return false;
}

json_object *receive_message(int fd, double seconds)
{
	static char line[MAX_MESSAGE_BYTES];
	double deadline = now() + seconds;
	json_object *message = NULL;

	for (size_t length = 0; length < sizeof(line); length++) {
		if (!read_byte(fd, &line[length], deadline))
			return NULL;
		if (line[length] == '\n') {
			line[length] = '\0';
			message = json_tokener_parse(line);
			break;
		}
	}
	if (json_object_is_type(message, json_type_object))
		return message;
	json_object_put(message);
	errno = EBADMSG;
	return NULL;
}
