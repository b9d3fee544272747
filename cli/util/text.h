/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Strings, lists of strings, and messages to the user. */
#ifndef TBV_UTIL_TEXT_H
#define TBV_UTIL_TEXT_H

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
#define PRINTF_LIKE(n) __attribute__((__format__(printf, n, (n) + 1)))
#define NO_RETURN __attribute__((__noreturn__))
#define WORDS(...) ((const char *const[]){ __VA_ARGS__, NULL })

#define KIB 1024LL
#define MIB (KIB * KIB)
#define GIB (KIB * MIB)

#define WHITE_SPACE " \t\r\n"

#define EXIT_FINDING 1
#define EXIT_MISUSE 2

/*
 * Whatever the functions of tbv return lives in scratch memory, which nobody
 * frees. A loop that may run for long gives back what each turn took.
 */
void *scratch(size_t size);
void *scratch_mark(void);
void scratch_release(void *mark);

char *format(const char *pattern, ...) PRINTF_LIKE(1);
char *vformat(const char *pattern, va_list arguments);

/* In a function whose last named parameter is @pattern. */
#define FORMAT_ARGUMENTS(pattern)                     \
	({                                            \
		va_list arguments_;                   \
		char *text_;                          \
		va_start(arguments_, pattern);        \
		text_ = vformat(pattern, arguments_); \
		va_end(arguments_);                   \
		text_;                                \
	})

/* Once it has an item, it ends in NULL and can serve as an argv. */
struct list {
	const char **item;
	size_t count;
	size_t room;
};

void list_add(struct list *list, const char *item);
void list_extend(struct list *list, const char *const *items);
/* Unless it is NULL or there already. */
void list_add_once(struct list *list, const char *item);
/* Adds @name and @value, unless that is NULL. */
void list_add_option(struct list *list, const char *name, const char *value);
/* The same for @items with commas between, unless there are none. */
void list_add_items(struct list *list, const char *name,
		    const struct list *items);
bool list_has(const struct list *list, const char *item);
const char *list_join(const struct list *list, const char *separator);
/* Leaves out empty items. @text may be NULL. */
struct list split(const char *text, const char *separators);

/* NULL equals, starts with and contains nothing. */
bool same(const char *a, const char *b);
/* The same but for letter case. */
bool alike(const char *a, const char *b);
bool starts_with(const char *text, const char *prefix);
bool ends_with(const char *text, const char *suffix);
bool contains(const char *text, const char *part);
/* Whether it is just so many hexadecimal digits. */
bool has_hex_digits(const char *text, size_t count);
/* What follows the first @part in @text, or NULL. */
const char *after(const char *text, const char *part);
/* Without the white space around it. */
const char *trimmed(const char *text);

/* Valid UTF-8 with no control characters, safe for a terminal or a file. */
const char *plain(const char *text);
const char *shell_word(const char *text);
const char *shell_line(const char *const *words);
const char *byte_size(double bytes);
const char *plural(long long count, const char *noun);

enum colour {
	BOLD = 1,
	RED = 31,
	GREEN = 32,
	YELLOW = 33,
	CYAN = 36
};
const char *paint(enum colour colour, const char *text);

void notice(const char *pattern, ...) PRINTF_LIKE(1);
void die(const char *pattern, ...) PRINTF_LIKE(1) NO_RETURN;
void out_of_memory(void) NO_RETURN;
/* If set, die() calls this once, after it has printed the reason. */
extern void (*last_words)(const char *reason);

#endif
