// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Scratch memory, strings, lists, and messages to the user. */
#include "util/text.h"

#include <limits.h>
#include <strings.h>
#include <unistd.h>
#include <wchar.h>
#include <wctype.h>

struct block {
	struct block *previous;
	max_align_t data[];
};

static struct block *newest_block;
void (*last_words)(const char *reason);

void out_of_memory(void)
{
	fputs("tbv: out of memory\n", stderr);
	exit(EXIT_FINDING);
}

void *scratch(size_t size)
{
	struct block *block = calloc(1, sizeof(*block) + size);

	if (!block)
		out_of_memory();
	block->previous = newest_block;
	newest_block = block;
	return block->data;
}

void *scratch_mark(void)
{
	return newest_block;
}

void scratch_release(void *mark)
{
	while (newest_block != mark) {
		struct block *block = newest_block;

		newest_block = block->previous;
		free(block);
	}
}

char *vformat(const char *pattern, va_list arguments)
{
	char *temporary, *text;
	int length = vasprintf(&temporary, pattern, arguments);

	if (length < 0)
		out_of_memory();
	text = memcpy(scratch(length + 1), temporary, length + 1);
	free(temporary);
	return text;
}

char *format(const char *pattern, ...)
{
	return FORMAT_ARGUMENTS(pattern);
}

void list_add(struct list *list, const char *item)
{
	if (!list->item || list->count + 2 > list->room) {
		const char **old = list->item;

		list->room = 2 * list->room + 8;
		list->item = scratch(list->room * sizeof(*old));
		if (old)
			memcpy(list->item, old, list->count * sizeof(*old));
	}
	list->item[list->count++] = item;
}

void list_extend(struct list *list, const char *const *items)
{
	for (; items && *items; items++)
		list_add(list, *items);
}

bool list_has(const struct list *list, const char *item)
{
	for (size_t i = 0; i < list->count; i++)
		if (same(list->item[i], item))
			return true;
	return false;
}

void list_add_once(struct list *list, const char *item)
{
	if (item && !list_has(list, item))
		list_add(list, item);
}

void list_add_option(struct list *list, const char *name, const char *value)
{
	if (value)
		list_extend(list, WORDS(name, value));
}

void list_add_items(struct list *list, const char *name,
		    const struct list *items)
{
	list_add_option(list, name,
			items->count ? list_join(items, ",") : NULL);
}

const char *list_join(const struct list *list, const char *separator)
{
	size_t size = 1;
	char *text, *end;

	for (size_t i = 0; i < list->count; i++)
		size += strlen(list->item[i]) + strlen(separator);
	end = text = scratch(size);
	for (size_t i = 0; i < list->count; i++)
		end = stpcpy(stpcpy(end, i ? separator : ""), list->item[i]);
	return text;
}

struct list split(const char *text, const char *separators)
{
	char *rest = text ? format("%s", text) : NULL, *item;
	struct list list = {};

	while ((item = strsep(&rest, separators)))
		if (*item)
			list_add(&list, item);
	return list;
}

bool same(const char *a, const char *b)
{
	return a && b && strcmp(a, b) == 0;
}

bool alike(const char *a, const char *b)
{
	return a && b && strcasecmp(a, b) == 0;
}

bool starts_with(const char *text, const char *prefix)
{
	return text && strncmp(text, prefix, strlen(prefix)) == 0;
}

bool ends_with(const char *text, const char *suffix)
{
	return text && strlen(text) >= strlen(suffix) &&
	       same(text + strlen(text) - strlen(suffix), suffix);
}

bool contains(const char *text, const char *part)
{
	return text && strstr(text, part);
}

bool has_hex_digits(const char *text, size_t count)
{
	return strspn(text, "0123456789abcdefABCDEF") == count && !text[count];
}

const char *after(const char *text, const char *part)
{
	const char *found = text ? strstr(text, part) : NULL;

	return found ? found + strlen(part) : NULL;
}

const char *trimmed(const char *text)
{
	size_t length;

	text += strspn(text, WHITE_SPACE);
	length = strlen(text);
	while (length && strchr(WHITE_SPACE, text[length - 1]))
		length--;
	return format("%.*s", (int)length, text);
}

/* The length of the printable character at @text, or 0 if there is none. */
static size_t printable_length(const char *text)
{
	mbstate_t state = {};
	wchar_t code;
	size_t length = mbrtowc(&code, text, strnlen(text, MB_LEN_MAX), &state);

	if (length > MB_LEN_MAX || !iswprint(code))
		return 0;
	/* Others without width, accents apart, can reorder the line around them. */
	return wcwidth(code) > 0 || iswctype(code, wctype("combining")) ?
		       length :
		       0;
}

const char *plain(const char *text)
{
	char *copy = format("%s", text);

	for (char *at = copy; *at;) {
		size_t length = printable_length(at);

		if (!length)
			*at = *at == '\t' || *at == '\n' ? ' ' : '?';
		at += length ?: 1;
	}
	return copy;
}

const char *shell_word(const char *text)
{
	static const char harmless[] = "abcdefghijklmnopqrstuvwxyz"
				       "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
				       "0123456789_-+./:,@=^";
	char *word, *end;

	/* zsh expands a word that starts with '='. */
	if (*text && *text != '=' && !text[strspn(text, harmless)])
		return text;
	end = word = scratch(4 * strlen(text) + 3);
	*end++ = '\'';
	for (; *text; text++) {
		/* fish reads a backslash even between single quotes. */
		if (*text == '\'' || *text == '\\')
			end += sprintf(end, "'\\%c'", *text);
		else
			*end++ = *text;
	}
	*end = '\'';
	return word;
}

const char *shell_line(const char *const *words)
{
	struct list quoted = {};

	for (; words && *words; words++)
		list_add(&quoted, shell_word(*words));
	return list_join(&quoted, " ");
}

const char *byte_size(double bytes)
{
	static const char *const units[] = { "B", "KiB", "MiB", "GiB", "TiB" };
	size_t unit = 0;

	for (; bytes >= KIB && unit + 1 < ARRAY_SIZE(units); unit++)
		bytes /= KIB;
	return format("%.4g %s", bytes, units[unit]);
}

const char *plural(long long count, const char *noun)
{
	return format("%lld %s%s", count, noun, count == 1 ? "" : "s");
}

const char *paint(enum colour colour, const char *text)
{
	const char *mode = getenv("TBV_COLOR"), *refusal = getenv("NO_COLOR");
	bool wanted = isatty(STDOUT_FILENO) && !(refusal && *refusal) &&
		      !same(getenv("TERM"), "dumb") && !same(mode, "never");

	if (wanted || same(mode, "always"))
		return format("\033[%dm%s\033[0m", colour, text);
	return text;
}

void notice(const char *pattern, ...)
{
	const char *text = FORMAT_ARGUMENTS(pattern);

	fflush(stdout);
	fprintf(stderr, "tbv: %s\n", plain(text));
}

void die(const char *pattern, ...)
{
	const char *reason = FORMAT_ARGUMENTS(pattern);
	void (*hook)(const char *) = last_words;

	notice("%s", reason);
	last_words = NULL;
	if (hook)
		hook(reason);
	exit(EXIT_FINDING);
}
