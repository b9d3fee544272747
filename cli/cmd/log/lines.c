// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Cuts a log into lines of plain ASCII. */
#include "cmd/log/lines.h"

#define ESC 0x1b
/* No message of interest is longer. */
#define MESSAGE_BYTES 1024
#define PREFIX_BYTES 200

static void end_line(struct line_reader *reader)
{
	while (reader->length && reader->line[reader->length - 1] == ' ')
		reader->length--;
	reader->line[reader->length] = '\0';
	if (reader->length)
		reader->take_line(reader->context, reader->line);
	reader->length = 0;
	reader->escape = ESCAPE_NONE;
}

/* Cuts an overlong line where its last message, with its prefix, stays whole. */
static void cut_line(struct line_reader *reader)
{
	const char *end = reader->line + reader->length;
	char tail[MESSAGE_BYTES + PREFIX_BYTES];
	size_t keep = PREFIX_BYTES;

	for (size_t back = strlen(" NCCL "); back < MESSAGE_BYTES; back++) {
		if (starts_with(end - back, " NCCL ")) {
			keep += back;
			break;
		}
	}
	memcpy(tail, end - keep, keep);
	/* Both halves get the prefix, which may hold the end of the message before. */
	reader->length -= keep - PREFIX_BYTES;
	end_line(reader);
	memcpy(reader->line, tail, keep);
	reader->length = keep;
}

static void append(struct line_reader *reader, char character)
{
	if (reader->length == MAX_LINE_BYTES)
		cut_line(reader);
	reader->line[reader->length++] = character;
}

static void skip_escape(struct line_reader *reader, unsigned int code)
{
	if (reader->escape == ESCAPE_BEGUN && code == '[')
		reader->escape = ESCAPE_CSI;
	else if (reader->escape == ESCAPE_BEGUN && code == ']')
		reader->escape = ESCAPE_STRING;
	else if (reader->escape == ESCAPE_BEGUN ? code >= '0' :
		 reader->escape == ESCAPE_CSI	? code >= '@' :
						  code == '\a')
		reader->escape = ESCAPE_NONE;
}

/*
 * A run of other characters than ASCII's becomes one space, whatever its
 * encoding; that covers a byte-order mark and a no-break space. Dropping NULs
 * reads UTF-16 that has no mark, or that was appended to another file.
 */
static void take_code(struct line_reader *reader, unsigned int code)
{
	bool repeated = reader->after_non_ascii;

	if (!code)
		return;
	reader->after_non_ascii = code >= 0x80;
	if (code == '\n' || code == '\r')
		end_line(reader);
	else if (code == ESC)
		reader->escape = ESCAPE_BEGUN;
	else if (reader->escape)
		skip_escape(reader, code);
	else if (code >= ' ' && code < 0x7f)
		append(reader, (char)code);
	else if (code < 0x80 || !repeated)
		append(reader, ' ');
}

static void take_pair(struct line_reader *reader, unsigned int first,
		      unsigned int second)
{
	if (reader->encoding == ENCODING_UTF16LE) {
		take_code(reader, second << 8 | first);
	} else if (reader->encoding == ENCODING_UTF16BE) {
		take_code(reader, first << 8 | second);
	} else if (first == 0xff && second == 0xfe) {
		reader->encoding = ENCODING_UTF16LE;
	} else if (first == 0xfe && second == 0xff) {
		reader->encoding = ENCODING_UTF16BE;
	} else {
		reader->encoding = ENCODING_BYTES;
		take_code(reader, first);
		take_code(reader, second);
	}
}

void lines_feed(struct line_reader *reader, const unsigned char *bytes,
		size_t size)
{
	for (size_t i = 0; i < size; i++) {
		if (reader->encoding == ENCODING_BYTES) {
			take_code(reader, bytes[i]);
			continue;
		}
		if (reader->holds_byte)
			take_pair(reader, reader->held_byte, bytes[i]);
		reader->held_byte = bytes[i];
		reader->holds_byte = !reader->holds_byte;
	}
}

void lines_finish(struct line_reader *reader)
{
	end_line(reader);
	reader->encoding = ENCODING_UNSEEN;
	reader->holds_byte = false;
	reader->after_non_ascii = false;
}
