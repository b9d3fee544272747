// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* verbs-test: runs the tests in cases/ on two sides and reports on them. */
#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "test.h"

#define MAX_TESTS 256

struct test {
	const char *name;
	void (*function)(void);
};

struct outcome {
	int status;
	char message[400];
};

static const char usage[] =
	"Usage: verbs-test --listen ADDRESS | --connect ADDRESS | --loopback\n"
	"                  [OPTION...] [PATTERN...]\n\n"
	"Runs the tests that match a PATTERN, or all. Give both sides the same\n"
	"patterns. The side that connects prints the results.\n";

static struct test tests[MAX_TESTS];
static size_t test_count;
static const char *prefix = "";
static const char *only;
static bool list, timed;
uint64_t test_rounds = 48;

static const struct program_option own_options[] = {
	{ "list", "name the tests and stop", .flag = &list },
	{ "prefix", "put this before each name", .text = &prefix },
	{ "only", "a pattern that the name with its prefix must match too",
	  .text = &only },
	{ "rounds", "rounds of each random test", .number = &test_rounds },
	{ "timed", "show how long each test took", .flag = &timed },
	{},
};

void test_register(const char *name, void (*function)(void))
{
	CHECK(test_count < MAX_TESTS);
	tests[test_count++] = (struct test){ name, function };
}

static bool matches_any(const char *name, char **patterns)
{
	if (!*patterns)
		return true;
	for (; *patterns; patterns++)
		if (!fnmatch(*patterns, name, 0))
			return true;
	return false;
}

static _Noreturn void be_the_test(const struct test *test, int messages)
{
	dup2(messages, STDERR_FILENO);
	watchdog_start(options.patience);
	device_open();
	test->function();
	/* Keep the QPs until the other side has seen all that it waits for. */
	peer_sync();
	_exit(0);
}

/* Each test has its own connection, whose closing tells of an early end. */
static struct outcome run_here(const struct test *test)
{
	struct outcome outcome = {};
	int messages[2], status;
	FILE *stream;
	pid_t child;

	watchdog_feed();
	peer_meet();
	alarm(0);
	MUST(pipe(messages));
	child = fork();
	CHECK(child >= 0);
	if (!child)
		be_the_test(test, messages[1]);
	close(peer_socket);
	close(messages[1]);

	/* The last line is the one that says why it ended. */
	stream = MADE(fdopen(messages[0], "r"));
	while (fgets(outcome.message, sizeof(outcome.message), stream))
		outcome.message[strcspn(outcome.message, "\n")] = '\0';
	fclose(stream);

	CHECK(waitpid(child, &status, 0) == child);
	outcome.status = WIFEXITED(status) ? WEXITSTATUS(status) : 1;
	if (WIFSIGNALED(status))
		snprintf(outcome.message, sizeof(outcome.message), "%s",
			 strsignal(WTERMSIG(status)));
	return outcome;
}

static bool is_failure(const struct outcome *outcome)
{
	return outcome->status && outcome->status != EXIT_SKIPPED;
}

static bool report(const char *name, const struct outcome *client,
		   const struct outcome *server)
{
	const struct outcome *skipped = NULL;

	if (client->status == EXIT_SKIPPED)
		skipped = client;
	if (server->status == EXIT_SKIPPED)
		skipped = server;
	if (skipped) {
		const struct outcome *other = skipped == client ? server :
								  client;

		if (!is_failure(other) || other->status == EXIT_PEER_LEFT) {
			printf("SKIP %s: %s\n", name, skipped->message);
			return true;
		}
	}
	if (!client->status && !server->status) {
		printf("PASS %s\n", name);
		return true;
	}
	printf("FAIL %s: client: %s; server: %s\n", name,
	       client->status ? client->message : "fine",
	       server->status ? server->message : "fine");
	return false;
}

static bool run(const struct test *test, const char *name, int runners_socket)
{
	struct outcome mine, theirs;
	struct timespec start, end;

	clock_gettime(CLOCK_MONOTONIC, &start);
	mine = run_here(test);
	peer_socket = runners_socket;
	peer_swap(&mine, &theirs, sizeof(mine));
	clock_gettime(CLOCK_MONOTONIC, &end);
	if (!is_client)
		return true;
	if (timed)
		printf("%s took %ld ms\n", name,
		       (end.tv_sec - start.tv_sec) * 1000 +
			       (end.tv_nsec - start.tv_nsec) / 1000000);
	return report(name, &mine, &theirs);
}

int main(int argc, char **argv)
{
	char **patterns = argv + options_parse(argc, argv, usage, own_options);
	bool passed = true, matched = false;
	int runners_socket = -1;

	setlinebuf(stdout);
	if (!list) {
		watchdog_start(options.patience);
		device_find();
		peer_choose_side();
		peer_meet();
		runners_socket = peer_socket;
	}
	for (size_t i = 0; i < test_count; i++) {
		char name[128];

		if (!matches_any(tests[i].name, patterns))
			continue;
		matched = true;
		snprintf(name, sizeof(name), "%s%s", prefix, tests[i].name);
		if (only && fnmatch(only, name, 0))
			continue;
		if (list)
			puts(name);
		else if (!run(&tests[i], name, runners_socket))
			passed = false;
	}
	if (!matched)
		leave(EXIT_USAGE, "no test matches; --list names them");
	return peer_reap() || !passed;
}
