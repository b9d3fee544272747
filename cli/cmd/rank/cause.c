// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Remembers the last line, and the last that reads like an error. */
#include "cmd/rank/cause.h"

#include "util/output.h"
#include "util/process.h"

#include <math.h>

/* An older line is taken to be about something else. */
#define RECENT_SECONDS 60

struct quote {
	char text[400];
	double time;
};

static const char *const errors[] = { "Error: ",
				      "error: ",
				      "Exception: ",
				      "ASSERT",
				      "error while loading",
				      "error loading",
				      "(SIGABRT) received",
				      "(SIGKILL) received",
				      "(SIGSEGV) received",
				      NULL };
/* These only point at a cause that came before them. */
static const char *const pointers[] = { "root cause", "ChildFailedError",
					NULL };

static struct quote last_line = { .time = -INFINITY },
		    last_error = { .time = -INFINITY };

static bool has_any(const char *line, const char *const *parts)
{
	while (*parts && !contains(line, *parts))
		parts++;
	return *parts;
}

void note_output(const char *text, size_t size)
{
	static struct line_cutter cutter;

	for (size_t i = 0; i < size; i++) {
		const char *line = cut_line(&cutter, text[i]);

		/* A ruler says no more than an empty line. */
		if (!line || !line[strspn(line, WHITE_SPACE "=-")])
			continue;
		snprintf(last_line.text, sizeof(last_line.text), "%s", line);
		last_line.time = now();
		if (has_any(line, errors) && !has_any(line, pointers))
			last_error = last_line;
	}
}

double seconds_since_error(void)
{
	return now() - last_error.time;
}

const char *describe_end(const char *title, int status)
{
	const char *end = format("%s ended with status %d", title, status);

	note_output("\n", 1);
	if (status == STATUS_OF(SIGKILL))
		return format(
			"%s: it was killed, by a user or for want of memory",
			end);
	if (status && seconds_since_error() < RECENT_SECONDS)
		return format("%s: %s", end, trimmed(last_error.text));
	if (status > STATUS_OF(0) && status < STATUS_OF(SIGRTMIN))
		return format("%s: %s", end, strsignal(status - STATUS_OF(0)));
	if (status && now() - last_line.time < RECENT_SECONDS)
		return format("%s: %s", end, trimmed(last_line.text));
	return end;
}
