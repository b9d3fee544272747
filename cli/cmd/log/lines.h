/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Turns a saved log, however it was encoded, into lines of plain ASCII. */
#ifndef TBV_CMD_LOG_LINES_H
#define TBV_CMD_LOG_LINES_H

#include "util/text.h"

#define MAX_LINE_BYTES 16384

enum encoding {
	ENCODING_UNSEEN,
	ENCODING_BYTES,
	ENCODING_UTF16LE,
	ENCODING_UTF16BE
};
enum escape {
	ESCAPE_NONE,
	ESCAPE_BEGUN,
	ESCAPE_CSI,
	ESCAPE_STRING
};

struct line_reader {
	void (*take_line)(void *context, char *line);
	void *context;

	enum encoding encoding;
	/* The first byte of the file, or of a UTF-16 unit. */
	bool holds_byte;
	unsigned char held_byte;
	enum escape escape;
	bool after_non_ascii;
	size_t length;
	char line[MAX_LINE_BYTES + 1];
};

/* The bytes may be cut anywhere. */
void lines_feed(struct line_reader *reader, const unsigned char *bytes,
		size_t size);
/* Ends the last line, and makes ready for another file. */
void lines_finish(struct line_reader *reader);

#endif
