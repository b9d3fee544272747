// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Runs tbv under sudo on a host. One set-up takes several calls of sudo on each
 * host, between those on the others, so the password is asked for here and once.
 */
#include "cmd/admin/admin.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <math.h>
#include <termios.h>
#include <unistd.h>

#define MAX_PASSWORD_BYTES 1024
#define PASSWORD_TRIES 3

/* Gives NULL with no terminal, and at its end. */
static const char *read_password(const char *prompt)
{
	int terminal = open("/dev/tty", O_RDWR | O_CLOEXEC);
	char *typed = scratch(MAX_PASSWORD_BYTES + 1);
	struct termios before, quiet;
	ssize_t size = 0;

	if (terminal < 0 || tcgetattr(terminal, &before))
		return NULL;
	quiet = before;
	quiet.c_lflag &= ~ECHO;
	tcsetattr(terminal, TCSANOW, &quiet);
	dprintf(terminal, "%s", prompt);
	if (wait_readable(terminal, INFINITY))
		size = read(terminal, typed, MAX_PASSWORD_BYTES);
	tcsetattr(terminal, TCSANOW, &before);
	dprintf(terminal, "\n");
	close(terminal);
	typed[strcspn(typed, "\n")] = '\0';
	return size > 0 ? typed : NULL;
}

void send_command(struct agent *agent, const char *const *words)
{
	json_object *order = new_order("as root");

	put_words(order, "words", words);
	put_shared(order, "sudo", agent->plan);
	crew_send(agent, order);
}

static bool wants_password(struct agent *agent)
{
	return !agent->failure && get_flag(agent->answer, "wants_password");
}

/* A password goes to no host for which it was not typed, or chosen with Enter. */
static void offer_password(struct crew *crew, struct agent *agent,
			   const char **last)
{
	const char *typed =
		read_password(format("sudo's password for %s on %s%s: ",
				     get_text(agent->node, "user") ?: "you",
				     without_user(agent->remote.host),
				     *last ? " (Enter for the last one)" : ""));

	if (stop_signal)
		crew_fail(crew, STATUS_OF(stop_signal), "interrupted");
	if (!typed) {
		agent->failure =
			"sudo wants a password, and there is no terminal to ask on";
		return;
	}
	*last = *typed ? typed : *last;
	put_words(agent->plan, "password", WORDS(*last ?: ""));
	send_command(agent, NULL);
	crew_collect(crew);
}

void gain_root(struct crew *crew)
{
	const char *last = NULL;
	struct agent *agent;

	for_each_remaining(agent, crew) {
		agent->plan = new_object();
		send_command(agent, NULL);
	}
	crew_collect(crew);
	for_each_remaining(agent, crew) {
		for (int i = 0; i < PASSWORD_TRIES && wants_password(agent);
		     i++)
			offer_password(crew, agent, &last);
		if (wants_password(agent))
			agent->failure = "sudo has refused the password";
	}
}

/* With a terminal of its own, sudo would try to take it over. */
static struct list sudo_command(const struct list *password)
{
	struct list words = {};

	list_extend(&words,
		    WORDS("setsid", "--wait", "env", "LC_ALL=C", "sudo"));
	list_extend(&words, password->count ? WORDS("-S", "-p", "", "--") :
					      WORDS("-n", "--"));
	return words;
}

/* Only the last line of a failure is its reason, and the caller prints that. */
static struct outcome run_with_input(const char *const *words,
				     const char *input, int output)
{
	struct outcome outcome = { .output = "" };
	int errors = open_spool(), ends[2];
	pid_t child;

	if (pipe2(ends, O_CLOEXEC))
		die("cannot create a pipe: %s", strerror(errno));
	write_all(ends[1], input, strnlen(input, PIPE_BUF));
	close(ends[1]);
	child = spawn(words, ends[0], output, errors, false);
	if (child < 0)
		die("cannot run %s: %s", words[0], strerror(errno));
	close(ends[0]);
	outcome.status = wait_for_child(child, INFINITY);
	outcome.errors = close_spool(errors);
	return outcome;
}

/* An order with no words only tries sudo. */
void obey_as_root(json_object *order, json_object *reply)
{
	json_object *sudo = get_value(order, "sudo");
	struct list given = get_words(order, "words"), words = {};
	struct list password = get_words(sudo, "password");
	char *program = scratch(PATH_MAX);
	struct outcome outcome;
	const char *reason;

	if (!realpath("/proc/self/exe", program))
		die("cannot find tbv's own file: %s", strerror(errno));
	if (sudo && geteuid())
		words = sudo_command(&password);
	list_add(&words, program);
	list_extend(&words, given.count ? given.item : WORDS("--version"));
	outcome = run_with_input(words.item,
				 format("%s\n", list_join(&password, "")),
				 given.count ? STDERR_FILENO : -1);
	reason = outcome_reason(&outcome);
	if (!outcome.status) {
		if (*outcome.errors)
			fprintf(stderr, "%s\n", outcome.errors);
	} else if (given.count) {
		put_text(reply, "error", after(reason, "tbv: ") ?: reason);
	} else if (strcasestr(outcome.errors,
			      password.count ? "try again" : "is required")) {
		put_flag(reply, "wants_password", true);
	} else {
		put_text(reply, "error",
			 format("sudo does not work there: %s", reason));
	}
}
