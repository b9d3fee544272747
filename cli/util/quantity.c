// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Reads numbers with their units, and words from a list of choices. */
#include "util/quantity.h"

#include "util/options.h"

#include <ctype.h>
#include <math.h>

#define GIGA 1e9

static const char *const examples[] = {
	[NO_UNIT] = "a number",
	[PERCENT] = "a percentage",
	[SECONDS] = "a time such as 2 or 250ms, in seconds",
	[BILLIONS] = "a count such as 70B, 500M or 1T, in billions",
	[GIGABYTES] = "a size such as 140GB or 1T, in gigabytes",
	[GIGABITS_A_SECOND] = "a rate such as 200 or 200Gb/s, in Gb/s",
	[GIGABYTES_A_SECOND] = "a rate such as 22 or 22GB/s, in GB/s",
};

/* Gives what follows the number, or NULL if there is no number. */
static const char *read_number(const char *text, double *value)
{
	char *end;

	text = trimmed(text);
	*value = strtod(text, &end);
	if (end == text || !isfinite(*value) || strpbrk(text, "xX"))
		return NULL;
	return end + strspn(end, " ");
}

/* Steps over K, M, G or T, and gives its factor, or 0 if there is none. */
static double read_prefix(const char **text, double base)
{
	static const char prefixes[] = "KMGT";
	const char *found =
		**text ? strchr(prefixes, toupper((unsigned char)**text)) :
			 NULL;

	if (!found)
		return 0;
	if (tolower((unsigned char)*++*text) == 'i') {
		base = KIB;
		++*text;
	}
	return pow(base, (double)(found - prefixes + 1));
}

static int index_of(const char *word, const char *const *words)
{
	for (int i = 0; words[i]; i++)
		if (alike(word, words[i]))
			return i;
	return -1;
}

static bool is_one_of(const char *word, const char *const *words)
{
	return index_of(word, words) >= 0;
}

static bool means_bytes(const char *unit)
{
	return is_one_of(unit, WORDS("", "b", "byte", "bytes"));
}

/* Only "Gb/s" and "GB/s" show that the case of the b was meant. */
static double rate_factor(const char *name, const char *unit, bool in_bytes)
{
	const char *rest = unit;
	double prefix = read_prefix(&rest, 1000);
	bool bytes = *rest == 'B';

	if (!*rest) {
		bytes = in_bytes;
	} else if (is_one_of(rest, WORDS("bit", "bits", "bit/s", "be"))) {
		bytes = false;
	} else if (is_one_of(rest, WORDS("byte/s", "bytes/s"))) {
		bytes = true;
	} else if (!is_one_of(rest, WORDS("b", "b/s", "bps", "b/sec"))) {
		return 0;
	} else if (bytes != in_bytes &&
		   !(isupper((unsigned char)*unit) && strchr(rest, 's'))) {
		misuse("%s: '%s' may mean bits or bytes; write Gb/s or GB/s",
		       name, unit);
	}
	return prefix / GIGA * (bytes ? 8 : 1) / (in_bytes ? 8 : 1);
}

/* Gives 0 for a unit that does not fit. */
static double factor_of(const char *name, const char *typed, enum unit unit)
{
	double prefix;

	switch (unit) {
	case PERCENT:
		return same(typed, "%");
	case SECONDS:
		if (alike(typed, "ms"))
			return 1e-3;
		return is_one_of(typed, WORDS("s", "sec", "second", "seconds"));
	case BILLIONS:
		if (is_one_of(typed, WORDS("b", "bn", "billion")))
			return 1;
		prefix = read_prefix(&typed, 1000);
		return *typed ? 0 : prefix / GIGA;
	case GIGABYTES:
		prefix = read_prefix(&typed, 1000);
		return means_bytes(typed) ? prefix / GIGA : 0;
	case GIGABITS_A_SECOND:
	case GIGABYTES_A_SECOND:
		return rate_factor(name, typed, unit == GIGABYTES_A_SECOND);
	default:
		return 0;
	}
}

double option_real(const char *name, const char *text, enum unit unit,
		   double otherwise, double least, double most)
{
	const char *typed;
	double value, factor;

	if (!text)
		return otherwise;
	typed = read_number(text, &value);
	factor = !typed ? 0 : *typed ? factor_of(name, typed, unit) : 1;
	value *= factor;
	if (!factor || value < least || value > most)
		misuse("%s needs %s from %g to %g, not '%s'", name,
		       examples[unit], least, most, text);
	return value;
}

long option_whole(const char *name, const char *text, long otherwise,
		  long least, long most)
{
	char *end;
	long value;

	if (!text)
		return otherwise;
	value = strtol(text, &end, 10);
	if (end == text || *trimmed(end) || value < least || value > most)
		misuse("%s needs a whole number from %ld to %ld, not '%s'",
		       name, least, most, text);
	return value;
}

long long option_bytes(const char *name, const char *text, long long otherwise)
{
	const char *typed;
	double value;

	if (!text)
		return otherwise;
	typed = read_number(text, &value);
	if (typed)
		value *= read_prefix(&typed, KIB) ?: 1;
	if (!typed || !means_bytes(typed) || value < 0 || value >= 1e18)
		misuse("%s needs a size such as 4096, 64K or 1.5G, not '%s'",
		       name, text);
	return (long long)value;
}

int option_choice(const char *name, const char *text,
		  const char *const *choices)
{
	int index = text ? index_of(trimmed(text), choices) : 0;
	struct list all = {};

	if (index >= 0)
		return index;
	list_extend(&all, choices);
	misuse("%s is one of %s, not '%s'", name, list_join(&all, ", "), text);
}
