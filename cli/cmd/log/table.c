// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Reads the results table of nccl-tests. */
#include "cmd/log/table.h"

#include <ctype.h>
#include <math.h>

#define MAX_WORDS 48
/* Time, algbw, busbw and the check, unless the header has more. */
#define USUAL_COLUMNS 4
#define MAX_COUNT 1e15

enum column {
	TIME,
	ALGBW,
	BUSBW,
	CHECK
};

struct words {
	const char *word[MAX_WORDS];
	int count;
};

static void split_words(char *text, struct words *words)
{
	const char *word;

	words->count = 0;
	while (words->count < MAX_WORDS && (word = strsep(&text, " ")))
		if (*word)
			words->word[words->count++] = word;
}

static int find_word(const struct words *words, const char *wanted, int from)
{
	for (int i = from; i < words->count; i++)
		if (same(words->word[i], wanted))
			return i;
	return -1;
}

static double number(const char *word)
{
	char *end;
	double value = strtod(word, &end);

	return isdigit((unsigned char)*word) && !*end && value < MAX_COUNT ?
		       value :
		       -1;
}

static bool is_integer(const char *word)
{
	return *word && !word[strspn(word, "0123456789")];
}

/* mpirun's "[1,0]<stdout>:" can touch a long size. */
static const char *without_prefix(const char *word)
{
	const char *colon = strrchr(word, ':');

	return colon ? colon + 1 : word;
}

static bool is_data_type(const char *word)
{
	return starts_with(word, "int") || starts_with(word, "uint") ||
	       starts_with(word, "f8") || starts_with(word, "fp8") ||
	       same(word, "half") || same(word, "float") ||
	       same(word, "double") || same(word, "bfloat16");
}

/* The index of the size in "SIZE COUNT TYPE", or -1. */
static int find_row(const struct words *words)
{
	for (int i = 0; i + 2 < words->count; i++)
		if (is_data_type(words->word[i + 2]) &&
		    is_integer(words->word[i + 1]) &&
		    is_integer(without_prefix(words->word[i])))
			return i;
	return -1;
}

static void take_header(struct table *table, const struct words *words)
{
	int first = find_word(words, "algbw", 0),
	    second = find_word(words, "algbw", first + 1);

	if (first < 0 || second - first < USUAL_COLUMNS)
		return;
	table->has_header = true;
	table->has_root = find_word(words, "root", 0) >= 0;
	table->columns_per_half = second - first;
}

static void take_comment(struct table *table, const struct words *words)
{
	int rank = find_word(words, "Rank", 0),
	    name = find_word(words, "starting:", 0);
	int bounds = find_word(words, "bounds", 0);

	if (rank >= 0 && rank + 1 < words->count &&
	    find_word(words, "Pid", rank) >= 0) {
		long long index = (long long)number(words->word[rank + 1]);

		table->rank_zero_lines += index == 0;
		if (index >= table->ranks)
			table->ranks = index + 1;
	} else if (name >= 0 && name + 1 < words->count) {
		snprintf(table->operation, sizeof(table->operation), "%s",
			 words->word[name + 1]);
	} else if (bounds >= 0 && find_word(words, "FAILED", bounds) >= 0 &&
		   !table->wrong_values) {
		table->wrong_values = 1;
	} else {
		take_header(table, words);
	}
}

static void take_half(struct table *table, double size,
		      const char *const *column)
{
	double time = number(column[TIME]), busbw = number(column[BUSBW]);

	/* Older versions print the largest error there, as a float. */
	if (is_integer(column[CHECK]) && number(column[CHECK]) > 0 &&
	    table->wrong_values < MAX_COUNT)
		table->wrong_values += (long long)number(column[CHECK]);
	table->peak_busbw = fmax(table->peak_busbw, busbw);
	if (size > table->largest_size ||
	    (size == table->largest_size && busbw > table->largest_busbw)) {
		table->largest_size = size;
		table->largest_busbw = busbw;
	}
	if (size > 0 &&
	    (!table->smallest_size || size < table->smallest_size)) {
		table->smallest_size = size;
		table->smallest_time_us = time;
	}
}

/* Gives false while the row lacks a half. */
static bool take_row(struct table *table, const struct words *words, int start,
		     bool may_go_on)
{
	int step = table->has_header ? table->columns_per_half : USUAL_COLUMNS;
	double size = number(without_prefix(words->word[start]));
	int first = start + 3;

	if (first < words->count && isalpha((unsigned char)*words->word[first]))
		first++;
	if (first < words->count &&
	    (table->has_header ? table->has_root :
				 same(words->word[first], "-1")))
		first++;
	if (may_go_on && first + step + CHECK >= words->count)
		return false;
	for (int at = first; at <= first + step && at + CHECK < words->count;
	     at += step) {
		if (size < 0 || number(words->word[at + TIME]) < 0 ||
		    number(words->word[at + BUSBW]) < 0)
			break;
		table->rows += at == first;
		take_half(table, size, &words->word[at]);
	}
	return true;
}

static void remember(struct table *table, const struct words *words, int start)
{
	size_t length = 0;

	for (int i = start; i < words->count && length < sizeof(table->pending);
	     i++)
		length += snprintf(table->pending + length,
				   sizeof(table->pending) - length, "%s ",
				   words->word[i]);
}

/* The rest of an interrupted row has numbers only, after any launcher's prefix. */
static int join_pending(char *pending, struct words *words)
{
	struct words whole;
	int from = words->count;

	while (from && (number(words->word[from - 1]) >= 0 ||
			same(words->word[from - 1], "N/A")))
		from--;
	if (words->count - from < USUAL_COLUMNS)
		return -1;
	split_words(pending, &whole);
	for (; from < words->count && whole.count < MAX_WORDS; from++)
		whole.word[whole.count++] = words->word[from];
	*words = whole;
	return find_row(words);
}

void table_take(struct table *table, char *text, bool interrupted)
{
	char pending[sizeof(table->pending)];
	bool comment = strchr(text, '#');
	struct words words;
	int start;

	split_words(text, &words);
	start = find_row(&words);
	if (start < 0 && comment) {
		take_comment(table, &words);
		return;
	}
	if (start < 0 && *table->pending)
		start = join_pending(strcpy(pending, table->pending), &words);
	if (start < 0)
		return;
	*table->pending = '\0';
	/* A warning begins with a line break of its own. */
	if (!take_row(table, &words, start, interrupted) ||
	    words.count - start <= 5)
		remember(table, &words, start);
}
