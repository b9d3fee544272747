// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Reads the tables of results of nccl-tests. */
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
	char digits[32], *end = digits;
	double value;

	if (!isdigit((unsigned char)*word) || strlen(word) >= sizeof(digits))
		return -1;
	/* Commas part thousands. */
	for (; *word; word++)
		if (*word != ',')
			*end++ = *word;
	*end = '\0';
	value = strtod(digits, &end);
	return *end ? -1 : fmin(value, MAX_COUNT);
}

static bool is_integer(const char *word)
{
	return number(word) >= 0 && number(word) == floor(number(word));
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

static double judged_busbw(const struct table *table)
{
	return table->largest_size < LARGE_MESSAGE ? INFINITY :
						     table->largest_busbw;
}

bool is_worse(const struct table *table, const struct table *other)
{
	if (table->wrong_values != other->wrong_values)
		return table->wrong_values > other->wrong_values;
	return judged_busbw(table) < judged_busbw(other);
}

bool has_wrong_values(const struct tables *tables)
{
	for (size_t i = 0; i < tables->count; i++)
		if (tables->table[i].wrong_values)
			return true;
	return false;
}

/* A run that goes on with another type or cycle keeps its operation and ranks. */
static void close_table(struct tables *tables, bool run_goes_on)
{
	struct table *open = &tables->open,
		     *last = &tables->table[MAX_TABLES - 1];
	struct table next = { .ranks = open->ranks,
			      .rank_zero_lines = open->rank_zero_lines };

	if (!open->rows && !open->wrong_values)
		return;
	if (tables->count < MAX_TABLES)
		tables->table[tables->count++] = *open;
	else if (is_worse(open, last))
		*last = *open;
	strcpy(next.operation, open->operation);
	*open = run_goes_on ? next : (struct table){};
	tables->last_size = 0;
}

void tables_end_file(struct tables *tables)
{
	close_table(tables, false);
	tables->open = (struct table){};
	tables->has_header = false;
	*tables->pending = '\0';
}

static void take_header(struct tables *tables, const struct words *words)
{
	int first = find_word(words, "algbw", 0),
	    second = find_word(words, "algbw", first + 1);

	if (first < 0 || second - first < USUAL_COLUMNS)
		return;
	close_table(tables, false);
	tables->has_header = true;
	tables->has_root = find_word(words, "root", 0) >= 0;
	tables->columns_per_half = second - first;
}

/* The count that follows is of failed tests, and the rows may have been cut off. */
static void take_footer(struct tables *tables, const struct words *words,
			int at)
{
	if (find_word(words, "FAILED", at) >= 0 && !tables->open.wrong_values)
		tables->open.wrong_values = 1;
	close_table(tables, false);
	tables->has_header = false;
}

static void take_comment(struct tables *tables, const struct words *words)
{
	int rank = find_word(words, "Rank", 0),
	    name = find_word(words, "starting:", 0);
	int bounds = find_word(words, "bounds", 0);
	struct table *table = &tables->open;

	if (rank >= 0 && rank + 1 < words->count &&
	    find_word(words, "Pid", rank) >= 0) {
		long long index = (long long)number(words->word[rank + 1]);

		close_table(tables, false);
		table->rank_zero_lines += index == 0;
		if (index >= table->ranks)
			table->ranks = index + 1;
	} else if (name >= 0 && name + 1 < words->count) {
		close_table(tables, false);
		snprintf(table->operation, sizeof(table->operation), "%s",
			 words->word[name + 1]);
	} else if (bounds >= 0) {
		take_footer(tables, words, bounds);
	} else {
		take_header(tables, words);
	}
}

/* Older versions print the largest error there, which is under 1 unless it is wrong. */
static long long wrong_values(const char *word)
{
	if (alike(word, "nan") || alike(word, "-nan") || alike(word, "inf"))
		return 1;
	return number(word) >= 1 ? (long long)number(word) : 0;
}

static void take_half(struct table *table, double size,
		      const char *const *column)
{
	double time = number(column[TIME]), busbw = number(column[BUSBW]);

	if (table->wrong_values < MAX_COUNT)
		table->wrong_values += wrong_values(column[CHECK]);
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

/* Whether the words from @at on are a time and the bandwidth that follows from it. */
static bool are_time_and_rate(const struct words *words, int at, double size)
{
	double time, rate;

	if (at + ALGBW >= words->count)
		return false;
	time = number(words->word[at + TIME]);
	rate = number(words->word[at + ALGBW]);
	return time > 0 && fabs(size / time / 1e3 - rate) <= 0.01 + rate / 20;
}

static bool is_root(const struct tables *tables, const struct words *words,
		    int at, double size)
{
	if (tables->has_header)
		return tables->has_root;
	if (same(words->word[at], "-1") || same(words->word[at], "0"))
		return true;
	return is_integer(words->word[at]) &&
	       !are_time_and_rate(words, at, size) &&
	       (are_time_and_rate(words, at + 1, size) ||
		(words->count - at) % USUAL_COLUMNS == 1);
}

/* Gives false while the row lacks a half. */
static bool take_row(struct tables *tables, const struct words *words,
		     int start, bool may_go_on)
{
	int step = tables->has_header ? tables->columns_per_half :
					USUAL_COLUMNS;
	double size = number(without_prefix(words->word[start]));
	int first = start + 3;

	if (first < words->count && isalpha((unsigned char)*words->word[first]))
		first++;
	if (first < words->count && is_root(tables, words, first, size))
		first++;
	if (may_go_on && first + step + CHECK >= words->count)
		return false;
	for (int at = first; at <= first + step && at + CHECK < words->count;
	     at += step) {
		if (number(words->word[at + TIME]) < 0 ||
		    number(words->word[at + BUSBW]) < 0)
			break;
		if (size < tables->last_size)
			close_table(tables, true);
		tables->last_size = size;
		tables->open.rows += at == first;
		tables->all_rows += at == first;
		take_half(&tables->open, size, &words->word[at]);
	}
	return true;
}

static void remember(struct tables *tables, const struct words *words,
		     int start)
{
	size_t length = 0;

	for (int i = start;
	     i < words->count && length < sizeof(tables->pending); i++)
		length += snprintf(tables->pending + length,
				   sizeof(tables->pending) - length, "%s ",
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

void tables_take(struct tables *tables, char *text, bool interrupted)
{
	char pending[sizeof(tables->pending)];
	bool comment = strchr(text, '#') ||
		       contains(text, "Out of bounds values");
	struct words words;
	int start;

	split_words(text, &words);
	start = find_row(&words);
	if (start < 0 && comment) {
		take_comment(tables, &words);
		return;
	}
	if (start < 0 && *tables->pending)
		start = join_pending(strcpy(pending, tables->pending), &words);
	if (start < 0)
		return;
	*tables->pending = '\0';
	/* A warning begins with a line break of its own. */
	if (!take_row(tables, &words, start, interrupted) ||
	    words.count - start <= 5)
		remember(tables, &words, start);
}
