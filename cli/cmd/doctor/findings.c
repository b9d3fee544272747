// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Collects what the checks find, and prints it. */
#include "cmd/doctor/doctor.h"

static const char *const level_names[] = { "pass", "unknown", "warn", "fail" };
static const enum colour level_colours[] = { GREEN, CYAN, YELLOW, RED };

static json_object *checks, *last_finding;
static struct list ignored;

void collect_findings(json_object *array)
{
	checks = array;
}

void ignore_failures(struct list names)
{
	ignored = names;
}

bool finding(enum level level, const char *check, const char *pattern, ...)
{
	const char *seen = FORMAT_ARGUMENTS(pattern);

	if (level == FAIL && list_has(&ignored, check))
		level = WARN;
	last_finding = append_object(checks);
	put_text(last_finding, "check", check);
	put_text(last_finding, "status", level_names[level]);
	put_text(last_finding, "seen", seen);
	return level != PASS;
}

void fix(const char *advice, const char *command)
{
	put_text(last_finding, "fix", advice);
	put_text(last_finding, "command", command);
}

enum level level_of(double value, bool healthy, enum level otherwise)
{
	if (value < 0)
		return UNKNOWN;
	return healthy ? PASS : otherwise;
}

static enum level level_in(json_object *check)
{
	for (enum level level = PASS; level <= FAIL; level++)
		if (same(get_text(check, "status"), level_names[level]))
			return level;
	return UNKNOWN;
}

void print_finding(json_object *check, const char *prefix)
{
	enum level level = level_in(check);

	printf("%s%s %-15s %s\n", prefix,
	       paint(level_colours[level], format("%-7s", level_names[level])),
	       get_text(check, "check") ?: "", get_text(check, "seen") ?: "");
	if (get_text(check, "fix"))
		printf("%s%-7s %s %s\n", prefix, "", paint(BOLD, "fix:"),
		       get_text(check, "fix"));
	if (get_text(check, "command"))
		printf("%s%-7s %s %s\n", prefix, "", paint(BOLD, "run:"),
		       get_text(check, "command"));
}

size_t count_level(enum level level)
{
	json_object *check;
	size_t count = 0;

	for_each_item(check, checks)
		count += level_in(check) == level;
	return count;
}

/* The worst come last, where the eye lands. */
void print_findings(bool quiet)
{
	json_object *check;

	for (enum level level = quiet ? WARN : PASS; level <= FAIL; level++)
		for_each_item(check, checks)
			if (level_in(check) == level)
				print_finding(check, "");
	printf("%zu passed, %zu unknown, %s, %zu failed\n", count_level(PASS),
	       count_level(UNKNOWN), plural(count_level(WARN), "warning"),
	       count_level(FAIL));
}
