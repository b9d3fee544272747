// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Admits, starts and stops the jobs of this host, and shows their logs. */
#include "cmd/agent/agent.h"
#include "cmd/agent/log.h"
#include "cmd/agent/service.h"
#include "model/jobs.h"
#include "model/sockets.h"
#include "util/files.h"

#include <errno.h>
#include <unistd.h>

#define KEEPER_SECONDS 60
#define TICK_SECONDS 0.1

static const char *unconfirmed;
/* The log of the job that is starting, as far as the launcher has been shown it. */
static struct job_log start_log;

static bool is_alive(json_object *job)
{
	const char *health = get_text(job, "health");

	return job && (get_flag(job, "persists") ||
		       !(same(health, "failed") || same(health, "done")));
}

static void end_keeper(const char *name)
{
	double deadline = now() + KEEPER_SECONDS;
	pid_t keeper;

	stop_service(name);
	keeper = job_keeper(name);
	if (!keeper)
		refuse("the job %s runs outside this container", name);
	if (keeper > 0 && kill(keeper, SIGTERM) && errno != ESRCH)
		refuse("cannot stop process %d: %s", keeper, strerror(errno));
	while (job_keeper(name) >= 0) {
		if (now() > deadline)
			refuse("process %d does not stop", keeper);
		pause_for(TICK_SECONDS);
	}
}

/* The log stays, and so does a record of the hosts that have the other logs. */
static void forget_job(const char *name)
{
	json_object *job;

	end_keeper(name);
	remove_service(name);
	remove_container(name);
	unlink(user_file(name, JOB_PLAN));
	job = read_job(name);
	if (!job)
		return;
	put_text(job, "health", "stopped");
	write_job_file(name, JOB_RECORD, job);
}

/* The launcher leaves at the first bad answer, which need not be from the host that failed. */
void drop_unconfirmed_job(void)
{
	const char *name = unconfirmed;

	unconfirmed = NULL;
	if (name)
		forget_job(name);
	if (start_log.name)
		copy_log(&start_log);
}

void admit_job(json_object *plan, json_object *reply)
{
	const char *name = get_text(plan, "name"), *error;
	struct list ignored = get_words(plan, "ignored");

	(void)reply;
	if (job_keeper(name) >= 0 || is_alive(read_job(name)))
		refuse("the job %s already runs here; end it with tbv jobs stop %s, or give another --name",
		       name, name);
	if (get_flag(plan, "persists") && !has_systemd())
		refuse("--persist needs systemd, which does not run there");
	if (get_flag(plan, "detached") && has_systemd())
		prepare_for_services(!list_has(&ignored, "memlock"));
	error = get_text(plan, "image") ?
			NULL :
			start_container(get_text(plan, "container"));
	if (error)
		refuse("%s", error);
	/* One that has failed or is done makes way. */
	forget_job(name);
}

/* A job has its ports from its launch on, though it may listen only later. */
static const char *user_of_port(json_object *jobs, int port)
{
	int listens = port_is_listening(port);
	json_object *job;

	if (listens < 0)
		refuse("the kernel does not list the ports in use (sock_diag: %s)",
		       strerror(errno));
	for_each_item(job, jobs) {
		struct list ports = get_words(job, "ports");

		if (is_alive(job) && list_has(&ports, format("%d", port)))
			return format("the job %s", get_text(job, "name"));
	}
	return listens ? "what has it" : NULL;
}

void reserve_port(json_object *order, json_object *reply)
{
	json_object *jobs = new_array();
	int port = get_whole(order, "port");
	const char *user;

	add_jobs_of_this_host(jobs);
	for (; (user = user_of_port(jobs, port)); port++)
		if (get_flag(order, "exact") || port >= UINT16_MAX)
			refuse("port %d is in use; stop %s, or choose another",
			       port, user);
	put_whole(reply, "port", port);
}

/* A unit would otherwise lack what the login scripts have set. */
static void save_plan(const char *name, json_object *plan)
{
	struct list login = {};

	for (char **entry = environ; *entry; entry++)
		if (!starts_with(*entry, "SSH_") &&
		    !starts_with(*entry, "XDG_SESSION_"))
			list_add(&login, *entry);
	put_words(plan, "login", login.item);
	write_job_file(name, JOB_PLAN, plan);
}

static void start_without_systemd(const char *name)
{
	struct outcome outcome =
		capture(WORDS("setsid", "--fork", "sh", "-c",
			      "exec \"$@\" >/dev/null 2>&1", "sh",
			      program_invocation_name, "agent", name),
			KEEPER_SECONDS);

	if (outcome.status)
		refuse("cannot detach: %s", outcome_reason(&outcome));
}

/* Relays the log meanwhile. Gives NULL if the launcher has gone. */
static json_object *await_start(const char *name)
{
	double deadline = now() + KEEPER_SECONDS;

	for (;;) {
		void *mark = scratch_mark();
		size_t objects = objects_mark();
		json_object *job = read_job(name);

		copy_log(&start_log);
		if (job && !same(get_text(job, "health"), "starting"))
			return job;
		if (!job && now() > deadline)
			refuse("the job has not begun in %d s; see journalctl --user there",
			       KEEPER_SECONDS);
		if (wait_readable(STDIN_FILENO, TICK_SECONDS))
			return NULL;
		objects_release(objects);
		scratch_release(mark);
	}
}

/* An order with "steps" is a new plan. Without them, the saved one starts again. */
void start_job(json_object *order, json_object *reply)
{
	const char *name = get_text(order, "name");
	json_object *plan = order, *job;

	start_log = read_log_from(name, false);
	if (get_value(order, "steps")) {
		if (job_keeper(name) >= 0)
			refuse("the job %s already runs here", name);
		unconfirmed = name;
		save_plan(name, plan);
	} else {
		plan = read_job_file(name, JOB_PLAN);
	}
	unlink(user_file(name, JOB_RECORD));
	if (has_systemd())
		start_service(name, get_flag(plan, "persists"));
	else
		start_without_systemd(name);
	job = await_start(name);
	put_flag(reply, "ready", same(get_text(job, "health"), "running"));
	put_text(reply, "cause", get_text(job, "cause"));
}

void confirm_job(json_object *order, json_object *reply)
{
	(void)order;
	(void)reply;
	unconfirmed = NULL;
	start_log.name = NULL;
	hand_container_over();
}

void check_saved_plan(json_object *order, json_object *reply)
{
	const char *name = get_text(order, "name");

	(void)reply;
	if (!read_job_file(name, JOB_PLAN))
		refuse("there is no detached job %s; one that was stopped must be launched again",
		       name);
}

void pause_job(json_object *order, json_object *reply)
{
	(void)reply;
	end_keeper(get_text(order, "name"));
}

/* Earlier releases kept the lock in the container, where their jobs may still run. */
static bool stop_in_container(json_object *order)
{
	struct session inside = enter_container(order, -1);
	json_object *answer;

	put_text(order, "container", NULL);
	answer = session_ask(&inside, order, 2 * KEEPER_SECONDS);
	close_session(&inside, NULL);
	return get_flag(answer, "stopped");
}

void stop_job(json_object *order, json_object *reply)
{
	const char *name = get_text(order, "name");

	put_flag(reply, "stopped",
		 read_job(name) || job_keeper(name) >= 0 ||
			 (get_text(order, "container") &&
			  stop_in_container(order)));
	forget_job(name);
}

void show_log(json_object *order, json_object *reply)
{
	struct job_log log = read_log_from(get_text(order, "name"), true);

	(void)reply;
	if (log.fd < 0)
		refuse("there is no log of a job %s", log.name);
	do {
		void *mark = scratch_mark();

		copy_log(&log);
		scratch_release(mark);
	} while (get_flag(order, "follow") &&
		 !wait_readable(STDIN_FILENO, TICK_SECONDS));
}
