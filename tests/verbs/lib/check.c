// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Reports a failed check, and ends a test that hangs. */
#include "check.h"

#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static const char *position_file;
static int position_line;
static char current_step[128];
static unsigned int watchdog_seconds;

void set_position(const char *file, int line)
{
	/* The test's own line says more than that of the helper it called. */
	if (!strncmp(file, "lib/", strlen("lib/")))
		return;
	position_file = file;
	position_line = line;
}

void leave(int status, const char *format, ...)
{
	char reason[256];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(reason, sizeof(reason), format, arguments);
	va_end(arguments);
	dprintf(STDERR_FILENO, "%s%s%s", current_step,
		*current_step ? ": " : "", reason);
	if (position_file && status != EXIT_SKIPPED)
		dprintf(STDERR_FILENO, " (at or after %s:%d)", position_file,
			position_line);
	dprintf(STDERR_FILENO, "\n");
	_exit(status);
}

void step(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(current_step, sizeof(current_step), format, arguments);
	va_end(arguments);
	watchdog_feed();
}

static void watchdog_expired(int number)
{
	(void)number;
	leave(EXIT_HUNG, "no progress for %u s", watchdog_seconds);
}

void watchdog_start(unsigned int seconds)
{
	struct sigaction action = { .sa_handler = watchdog_expired };

	watchdog_seconds = seconds;
	sigaction(SIGALRM, &action, NULL);
	watchdog_feed();
}

void watchdog_feed(void)
{
	alarm(watchdog_seconds);
}

void check_equal(const char *what, long long got, long long wanted)
{
	if (got != wanted)
		fail("%s is %lld, not %lld", what, got, wanted);
}

void check_call(const char *call, int result)
{
	if (result)
		fail("%s: %s", call, strerror(result > 0 ? result : errno));
}

void check_refused(const char *call, const void *object, int error)
{
	if (object)
		fail("%s was accepted", call);
	if (errno != error)
		fail("%s gave %s, not %s", call, strerrorname_np(errno),
		     strerrorname_np(error));
}

long long read_number(const char *path, const char *key)
{
	FILE *file = fopen(path, "r");
	char line[256];

	if (!file)
		fail("cannot read %s: %s", path, strerror(errno));
	while (fgets(line, sizeof(line), file)) {
		if (strncmp(line, key, strlen(key)) != 0)
			continue;
		fclose(file);
		return strtoll(line + strlen(key), NULL, 10);
	}
	fail("%s has no line that starts with '%s'", path, key);
}
