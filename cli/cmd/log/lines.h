/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Turns the bytes of a log into lines of plain ASCII. */
#ifndef TBV_CMD_LOG_LINES_H
#define TBV_CMD_LOG_LINES_H

#include "util/escape.h"
#include "util/text.h"

/* Enough for one of Docker's records. */
#define MAX_LINE_BYTES 65536

struct line_reader {
	void (*take_line)(void *context, char *line);
	void *context;

	/* Of this file: all bytes, and those that text has no use for. */
	size_t bytes, controls;
	enum escape escape;
	bool after_non_ascii;
	size_t length;
	char line[MAX_LINE_BYTES + 1];
};

/* The bytes may be cut anywhere. */
void lines_feed(struct line_reader *reader, const unsigned char *bytes,
		size_t size);
/*
 * Ends the last line, and makes ready for another file. Gives whether this one
 * looked like text.
 */
bool lines_finish(struct line_reader *reader);

#endif
