// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Starts the agents over SSH, gives them orders, and relays their output. */
#include "model/crew.h"

#include "util/message.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#define STOP_SECONDS 45
#define TICK_MS 200

struct crew new_crew(const struct cluster *cluster)
{
	const struct list *names = &cluster->hosts.names;
	struct crew crew = { scratch(names->count * sizeof(*crew.agent)),
			     names->count };

	for (size_t i = 0; i < names->count; i++) {
		crew.agent[i].remote = remote_at(cluster, names->item[i]);
		/* The agents stay outside, and enter the container themselves. */
		crew.agent[i].remote.container = NULL;
		crew.agent[i].errors = -1;
	}
	return crew;
}

void start_agent(struct agent *agent)
{
	int errors[2];

	if (agent->errors >= 0)
		close(agent->errors);
	if (pipe2(errors, O_CLOEXEC))
		die("cannot create a pipe: %s", strerror(errno));
	agent->session =
		open_session(&agent->remote, WORDS("agent"), errors[1]);
	agent->errors = errors[0];
	close(errors[1]);
}

void crew_start(struct crew *crew)
{
	catch_stop_signals();
	for (size_t i = 0; i < crew->count; i++)
		start_agent(&crew->agent[i]);
}

const char *host_label(const struct agent *agent)
{
	return paint(CYAN, format("[%s]", agent->remote.host));
}

static void relay(struct agent *agent)
{
	char text[16 * KIB];
	ssize_t size = read(agent->errors, text, sizeof(text));

	if (size <= 0) {
		close(agent->errors);
		agent->errors = -1;
		text[0] = '\n';
		size = 1;
	}
	for (ssize_t i = 0; i < size; i++) {
		const char *line = cut_line(&agent->cutter, text[i]);

		if (!line)
			continue;
		printf("%s %s\n", host_label(agent), plain(line));
		snprintf(agent->last_line, sizeof(agent->last_line), "%.255s",
			 line);
	}
	fflush(stdout);
}

/*
 * Relays for a moment, which ends early if @wake is readable. Gives an agent
 * whose answer or end is waiting, or NULL.
 */
static struct agent *listen_to(struct crew *crew, int wake)
{
	void *mark = scratch_mark();
	struct pollfd *fds = scratch((2 * crew->count + 1) * sizeof(*fds));
	struct agent *speaker = NULL;

	for (size_t i = 0; i < crew->count; i++) {
		const struct agent *agent = &crew->agent[i];

		fds[2 * i] = (struct pollfd){ agent->errors, POLLIN, 0 };
		fds[2 * i + 1] =
			(struct pollfd){ agent->is_awaited && wake < 0 ?
						 agent->session.output :
						 -1,
					 POLLIN, 0 };
	}
	fds[2 * crew->count] = (struct pollfd){ wake, POLLIN, 0 };
	poll(fds, 2 * crew->count + 1, TICK_MS);
	for (size_t i = 0; i < crew->count; i++) {
		if (fds[2 * i].revents)
			relay(&crew->agent[i]);
		else if (fds[2 * i + 1].revents)
			speaker = &crew->agent[i];
	}
	scratch_release(mark);
	return speaker;
}

void crew_send(struct agent *agent, json_object *order)
{
	send_message(agent->session.input, json_object_get(order));
	agent->is_awaited = true;
	*agent->last_line = '\0';
	agent->answer = NULL;
}

/* Relays until the session has ended. */
static void await_end(struct crew *crew, struct agent *agent, double deadline)
{
	int ended = agent->session.pid > 0 ? open_child(agent->session.pid) :
					     -1;

	/* A shared connection's master may hold the pipe open for longer. */
	while (agent->errors >= 0 && now() < deadline &&
	       (!wait_readable(ended, 0) || wait_readable(agent->errors, 0)))
		listen_to(crew, ended);
	if (ended >= 0)
		close(ended);
}

static json_object *loss_of(struct crew *crew, struct agent *agent)
{
	json_object *answer = new_object();
	const char *reason;

	if (agent->session.failure == EPIPE)
		await_end(crew, agent, now() + STOP_SECONDS);
	reason = close_session(&agent->session, agent->last_line);
	if (agent->session.has_answered && agent->session.failure == EPIPE)
		reason = *agent->last_line ?
				 format("the session has ended, after: %s",
					agent->last_line) :
				 "the session has ended";
	put_text(answer, "error", reason);
	return answer;
}

static bool awaits_any(const struct crew *crew)
{
	for (size_t i = 0; i < crew->count; i++)
		if (crew->agent[i].is_awaited)
			return true;
	return false;
}

struct agent *crew_hear(struct crew *crew)
{
	while (awaits_any(crew)) {
		struct agent *speaker = listen_to(crew, -1);

		if (stop_signal)
			crew_fail(crew, STATUS_OF(stop_signal), "interrupted");
		if (!speaker)
			continue;
		speaker->answer = session_news(&speaker->session);
		speaker->is_awaited = !speaker->answer &&
				      !speaker->session.failure;
		if (speaker->session.failure)
			speaker->answer = loss_of(crew, speaker);
		if (speaker->answer)
			return speaker;
	}
	return NULL;
}

struct agent *crew_hear_or_fail(struct crew *crew)
{
	struct agent *agent = crew_hear(crew);

	if (agent && get_text(agent->answer, "error"))
		crew_fail(crew, EXIT_FINDING, "%s: %s", agent->remote.host,
			  get_text(agent->answer, "error"));
	return agent;
}

void crew_gather(struct crew *crew)
{
	while (crew_hear_or_fail(crew))
		continue;
}

json_object *crew_ask(struct crew *crew, struct agent *agent,
		      json_object *order)
{
	crew_send(agent, order);
	crew_gather(crew);
	return agent->answer;
}

void crew_ask_all(struct crew *crew, json_object *order)
{
	for (size_t i = 0; i < crew->count; i++)
		crew_send(&crew->agent[i], order);
	crew_gather(crew);
}

void crew_collect(struct crew *crew)
{
	struct agent *agent;

	while ((agent = crew_hear(crew)))
		agent->failure = get_text(agent->answer, "error");
}

void crew_ask_rest(struct crew *crew, json_object *order)
{
	struct agent *agent;

	for_each_remaining(agent, crew)
		crew_send(agent, order);
	crew_collect(crew);
}

int crew_conclude(struct crew *crew)
{
	struct list done = {};

	crew_stop(crew);
	for (size_t i = 0; i < crew->count; i++) {
		const struct agent *agent = &crew->agent[i];

		if (agent->failure)
			notice("%s: %s", agent->remote.host, agent->failure);
		else
			list_add(&done, agent->remote.host);
	}
	if (done.count == crew->count) {
		printf("Done on %s.\n", list_join(&done, ", "));
		return EXIT_SUCCESS;
	}
	notice("done on %s; mend that, and run the same command again to finish",
	       done.count ? list_join(&done, ", ") : "no host");
	return EXIT_FINDING;
}

void crew_stop(struct crew *crew)
{
	double deadline = now() + STOP_SECONDS;

	for (size_t i = 0; i < crew->count; i++) {
		crew->agent[i].is_awaited = false;
		end_input(&crew->agent[i].session);
	}
	for (size_t i = 0; i < crew->count; i++) {
		struct agent *agent = &crew->agent[i];

		if (!agent->session.pid)
			continue;
		await_end(crew, agent, deadline);
		if (now() > deadline) {
			notice("%s does not answer; see tbv jobs once it does",
			       agent->remote.host);
			agent->session.failure = ETIMEDOUT;
		}
		close_session(&agent->session, NULL);
	}
}

void crew_fail(struct crew *crew, int status, const char *pattern, ...)
{
	const char *reason = FORMAT_ARGUMENTS(pattern);

	last_words = NULL;
	crew_stop(crew);
	notice("%s", reason);
	exit(status);
}
