// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Cuts a log into lines of plain ASCII. */
#include "cmd/log/lines.h"

/* No message of interest is longer. */
#define MESSAGE_BYTES 1024
#define PREFIX_BYTES 200
/* In compressed or random data, one byte in 11 is a control character. */
#define TEXT_BYTES_PER_CONTROL 32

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

/*
 * All that matters in a log is ASCII. So NULs are dropped, which leaves the
 * ASCII of UTF-16, and a run of bytes above ASCII becomes one space.
 */
static void take_byte(struct line_reader *reader, unsigned char byte)
{
	bool repeated = reader->after_non_ascii;

	if (!byte)
		return;
	reader->after_non_ascii = byte >= 0x80;
	if (byte == '\n' || byte == '\r')
		end_line(reader);
	else if (in_escape(&reader->escape, byte))
		return;
	else if (byte >= ' ' && byte < 0x7f)
		append(reader, (char)byte);
	else if (byte < 0x80 || !repeated)
		append(reader, ' ');
}

/* Logs do hold bells, backspaces, white space and escapes. */
static bool is_odd_control(unsigned char byte)
{
	return byte && byte < ' ' && (byte < '\a' || byte > '\r') &&
	       byte != '\033';
}

void lines_feed(struct line_reader *reader, const unsigned char *bytes,
		size_t size)
{
	reader->bytes += size;
	for (size_t i = 0; i < size; i++) {
		reader->controls += is_odd_control(bytes[i]);
		take_byte(reader, bytes[i]);
	}
}

bool lines_finish(struct line_reader *reader)
{
	bool text = reader->controls <= reader->bytes / TEXT_BYTES_PER_CONTROL;

	end_line(reader);
	reader->bytes = 0;
	reader->controls = 0;
	reader->after_non_ascii = false;
	return text;
}
