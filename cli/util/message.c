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

/* Byte by byte, so that what follows the line stays for the next reader. */
static bool read_line(int fd, char *line, double deadline)
{
	for (size_t length = 0; length + 1 < MAX_MESSAGE_BYTES; length++) {
		if (!wait_readable(fd, deadline - now()))
			return false;
		if (read(fd, &line[length], 1) != 1)
			break;
		if (line[length] == '\n') {
			line[length] = '\0';
			return true;
		}
	}
	errno = EPIPE;
	return false;
}

json_object *receive_message(int fd, double seconds)
{
	static char line[MAX_MESSAGE_BYTES];
	double deadline = now() + seconds;

	while (read_line(fd, line, deadline)) {
		json_object *message = json_tokener_parse(strchrnul(line, '{'));

		if (message)
			return message;
	}
	return NULL;
}
