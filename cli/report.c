// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "report.h"

#include "process.h"

#include <errno.h>
#include <math.h>
#include <signal.h>
#include <unistd.h>

#define MAX_MESSAGE_BYTES MIB

json_object *keep_object(json_object *object)
{
	static json_object *kept;

	if (!kept)
		kept = json_object_new_array();
	json_object_array_add(kept, object);
	return object;
}

json_object *new_object(void)
{
	return keep_object(json_object_new_object());
}

json_object *parse_json(const char *text)
{
	return keep_object(text ? json_tokener_parse(text) : NULL);
}

void put_text(json_object *object, const char *key, const char *text)
{
	json_object_object_add(
		object, key, text ? json_object_new_string(plain(text)) : NULL);
}

void put_whole(json_object *object, const char *key, long long number)
{
	json_object_object_add(
		object, key, number < 0 ? NULL : json_object_new_int64(number));
}

void put_real(json_object *object, const char *key, double number)
{
	json_object *value = NULL;

	if (number >= 0 && isfinite(number))
		value = json_object_new_double_s(number,
						 format("%.6g", number));
	json_object_object_add(object, key, value);
}

void put_flag(json_object *object, const char *key, bool flag)
{
	json_object_object_add(object, key, json_object_new_boolean(flag));
}

void put_words(json_object *object, const char *key, const char *const *words)
{
	json_object *array = put_array(object, key);

	for (; words && *words; words++)
		json_object_array_add(array, json_object_new_string(*words));
}

void put_shared(json_object *object, const char *key, json_object *value)
{
	json_object_object_add(object, key, json_object_get(value));
}

json_object *put_object(json_object *object, const char *key)
{
	json_object *member = json_object_new_object();

	json_object_object_add(object, key, member);
	return member;
}

json_object *put_array(json_object *object, const char *key)
{
	json_object *member = json_object_new_array();

	json_object_object_add(object, key, member);
	return member;
}

json_object *append_object(json_object *array)
{
	json_object *item = json_object_new_object();

	json_object_array_add(array, item);
	return item;
}

json_object *get_member(json_object *object, const char *key)
{
	json_object *member = NULL;

	json_object_object_get_ex(object, key, &member);
	return member;
}

static json_object *get_typed(json_object *object, const char *key,
			      json_type type)
{
	json_object *member = get_member(object, key);

	return json_object_is_type(member, type) ? member : NULL;
}

const char *get_text(json_object *object, const char *key)
{
	json_object *member = get_typed(object, key, json_type_string);

	return member ? plain(json_object_get_string(member)) : NULL;
}

long long get_whole(json_object *object, const char *key)
{
	json_object *member = get_typed(object, key, json_type_int);

	return member ? json_object_get_int64(member) : -1;
}

double get_real(json_object *object, const char *key)
{
	json_object *member = get_typed(object, key, json_type_double);

	return member ? json_object_get_double(member) :
			(double)get_whole(object, key);
}

bool get_flag(json_object *object, const char *key)
{
	return json_object_get_boolean(
		get_typed(object, key, json_type_boolean));
}

struct list get_words(json_object *object, const char *key)
{
	json_object *array = get_member(object, key), *item;
	struct list words = {};

	for_each_item(item, array)
		list_add(&words,
			 format("%s", json_object_get_string(item) ?: ""));
	return words;
}

size_t array_length(json_object *array)
{
	if (!json_object_is_type(array, json_type_array))
		return 0;
	return json_object_array_length(array);
}

const char *json_text(json_object *object)
{
	return json_object_to_json_string_ext(
		object, JSON_C_TO_STRING_PRETTY | JSON_C_TO_STRING_SPACED |
				JSON_C_TO_STRING_NOSLASHESCAPE);
}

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
