// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Finds the field of a JSON record that holds a program's output. */
#include "cmd/log/unwrap.h"

#include "util/json.h"

/* Docker cuts longer lines, and only the last piece ends in a line break. */
#define DOCKER_PIECE_BYTES 16384

/* Only the value is parsed, so a record may have a prefix, or span lines. */
static json_object *find_output(const char *line)
{
	const char *const *key = WORDS("\"log\"", "\"MESSAGE\"", "\"message\"");
	const char *value = "", *marker = strstr(line, " NCCL ");
	json_object *output;
	json_tokener *parser;
	size_t length;

	for (; *key && *value != ':'; key++) {
		value = after(line, *key) ?: "";
		value += strspn(value, " ");
	}
	if (*value != ':')
		return NULL;
	parser = json_tokener_new();
	output = json_tokener_parse_ex(parser, value + 1, (int)strlen(value));
	length = json_tokener_get_parse_end(parser);
	json_tokener_free(parser);
	/* A message elsewhere on the line must not be lost. */
	if (!marker || (marker > value && marker <= value + length))
		return output;
	json_object_put(output);
	return NULL;
}

static void feed_byte(struct line_reader *reader, unsigned char byte)
{
	lines_feed(reader, &byte, 1);
}

void unwrap_line(void *context, char *line)
{
	json_object *output = strchr(line, '"') ? find_output(line) : NULL,
		    *byte;
	int length = json_object_get_string_len(output);
	struct line_reader *inner = context;

	if (length)
		lines_feed(
			inner,
			(const unsigned char *)json_object_get_string(output),
			length);
	/* journald gives a line that has colours as an array of its bytes. */
	for_each_item(byte, output)
		feed_byte(inner, json_object_get_int(byte));
	if (!length && !array_length(output))
		inner->take_line(inner->context, line);
	else if (length < DOCKER_PIECE_BYTES)
		feed_byte(inner, '\n');
	json_object_put(output);
}
