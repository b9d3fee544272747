// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* tbv jobs: finds jobs by their names, lists them, and acts on all their hosts. */
#include "cmd/launch/jobs.h"

#include "cmd/commands.h"
#include "model/jobs.h"
#include "model/members.h"
#include "util/files.h"
#include "util/options.h"
#include "util/quantity.h"

enum action {
	ACTION_LIST,
	ACTION_LOGS,
	ACTION_STOP,
	ACTION_RESTART
};

const char *check_job_name(const char *name)
{
	if (!is_job_name(name))
		misuse("'%s' is not a job's name, which starts with a letter or a digit and has up to %d of those and of . _ -",
		       name, MAX_JOB_NAME);
	return name;
}

void write_note(json_object *plan, const char *ssh, bool is_listed)
{
	json_object *note = new_object();

	for (const char *const *key = WORDS("name", "id", "hosts", "launched");
	     *key; key++)
		put_shared(note, *key, get_value(plan, *key));
	put_words(note, "ssh", WORDS(ssh ?: getenv("TBV_SSH")));
	put_flag(note, "listed", is_listed);
	write_job_file(get_text(plan, "name"), JOB_NOTE, note);
}

/* A note has the way that worked for the launch, which was SSH to every host. */
static void take_hosts(struct cluster *cluster, json_object *source)
{
	struct list ssh = get_words(source, "ssh");

	cluster->hosts.names = get_words(source, "hosts");
	for (size_t i = 0; i < cluster->hosts.names.count; i++)
		check_host_name(cluster->hosts.names.item[i]);
	cluster->always_ssh = get_value(source, "ssh");
	if (!cluster->remote.ssh && ssh.count)
		cluster->remote.ssh = ssh.item[0];
}

static void ask_for_jobs(const struct cluster *cluster, json_object *jobs)
{
	json_object *hosts = new_array(), *host;

	survey(cluster, WORDS("status", "--json", "--interval", "0.01"),
	       "status", hosts);
	add_jobs_of_hosts(jobs, hosts);
	for_each_item(host, hosts)
		if (get_text(host, "error"))
			notice("%s: %s", get_text(host, "host"),
			       get_text(host, "error"));
}

static void ask_members(struct cluster cluster, json_object *jobs)
{
	struct membership membership = read_membership();
	struct fabric fabric = read_fabric();

	for (size_t i = 0; i < membership.member_count && membership.closed;
	     i++)
		if (is_present(&fabric, &membership.member[i]))
			list_add(&cluster.hosts.names,
				 read_host(title_of(&membership.member[i])));
	ask_for_jobs(&cluster, jobs);
}

static json_object *all_jobs(struct cluster *cluster)
{
	struct list noted = job_names(JOB_NOTE);
	json_object *jobs = new_array();

	if (read_cluster(cluster)) {
		ask_for_jobs(cluster, jobs);
		return jobs;
	}
	add_jobs_of_this_host(jobs);
	ask_members(*cluster, jobs);
	for (size_t i = 0; i < noted.count; i++) {
		json_object *note = read_job_file(noted.item[i], JOB_NOTE);
		struct cluster others = *cluster;

		if (!get_flag(note, "listed") ||
		    find_item(jobs, "id", get_text(note, "id")))
			continue;
		take_hosts(&others, note);
		ask_for_jobs(&others, jobs);
	}
	return jobs;
}

static int list_jobs(struct cluster *cluster, bool json)
{
	json_object *report = new_object(), *jobs = all_jobs(cluster), *job;
	bool ok = true;

	for_each_item(job, jobs)
		ok &= !job_is_broken(job);
	put_shared(report, "jobs", jobs);
	put_flag(report, "ok", ok);
	if (json)
		puts(json_text(report));
	else if (array_length(jobs))
		print_jobs(jobs);
	else
		puts("There are no jobs.");
	return ok ? EXIT_SUCCESS : EXIT_FINDING;
}

/* The newest launch of that name that this host has typed or had a share in, or NULL. */
static json_object *known_here(const char *name)
{
	json_object *note = read_job_file(name, JOB_NOTE),
		    *record = read_job_file(name, JOB_RECORD);

	return get_whole(record, "launched") > get_whole(note, "launched") ?
		       record :
		       note;
}

static struct crew crew_of_job(struct cluster *cluster, const char *name)
{
	json_object *job, *jobs = new_array();
	struct crew crew;

	check_job_name(name);
	cluster->remote.container = NULL;
	if (read_cluster(cluster)) {
		cluster->always_ssh = true;
	} else {
		job = known_here(name);
		/* What has ended here may have been launched again on other hosts. */
		if (!read_job(name) && !get_flag(job, "listed"))
			ask_members(*cluster, jobs);
		job = find_item(jobs, "name", name) ?: job;
		if (!job)
			die("there is no job %s on this host or its members; see tbv jobs, or give --hosts",
			    name);
		take_hosts(cluster, job);
	}
	crew = new_crew(cluster);
	crew_start(&crew);
	return crew;
}

/* A host that does not answer keeps none of the others from obeying. Gives the exit status. */
static int order_each(struct crew *crew, json_object *order,
		      void (*print)(const struct agent *))
{
	const struct agent *agent;
	int status = EXIT_SUCCESS;

	for (size_t i = 0; i < crew->count; i++) {
		crew_send(&crew->agent[i], order);
		/* One log after the other, unless they have no end. */
		if (i + 1 < crew->count && (print || get_flag(order, "follow")))
			continue;
		while ((agent = crew_hear(crew))) {
			if (get_text(agent->answer, "error")) {
				notice("%s: %s", agent->remote.host,
				       get_text(agent->answer, "error"));
				status = EXIT_FINDING;
			} else if (print) {
				print(agent);
			}
		}
	}
	crew_stop(crew);
	return status;
}

static json_object *order_for(const char *action, const char *name)
{
	json_object *order = new_order(action);

	put_text(order, "name", name);
	return order;
}

static void print_stop(const struct agent *agent)
{
	printf("%s %s\n", host_label(agent),
	       get_flag(agent->answer, "stopped") ? "stopped" :
						    "nothing is running");
}

int stop_job_named(struct cluster *cluster, const char *name)
{
	json_object *order = order_for("stop", name), *note;
	struct crew crew;

	check_container_name(cluster->remote.container);
	put_text(order, "container", cluster->remote.container);
	crew = crew_of_job(cluster, name);
	if (order_each(&crew, order, print_stop))
		die("the job %s is not stopped everywhere; run this again once those hosts answer",
		    name);
	note = read_job_file(name, JOB_NOTE);
	if (note && !cluster->given.count) {
		put_flag(note, "listed", false);
		write_job_file(name, JOB_NOTE, note);
	}
	return EXIT_SUCCESS;
}

void await_ready(struct crew *crew)
{
	const struct agent *agent;

	while ((agent = crew_hear_or_fail(crew)))
		if (get_text(agent->answer, "cause"))
			crew_fail(crew, EXIT_FINDING, "%s",
				  get_text(agent->answer, "cause"));
}

static int restart_job(struct cluster *cluster, const char *name)
{
	struct crew crew = crew_of_job(cluster, name);

	/* Nothing is stopped unless every host can start again. */
	crew_ask_all(&crew, order_for("check plan", name));
	crew_ask_all(&crew, order_for("pause", name));
	for (size_t i = 0; i < crew.count; i++)
		crew_send(&crew.agent[i], order_for("start", name));
	await_ready(&crew);
	crew_stop(&crew);
	printf("The job %s has started again.\n", name);
	return EXIT_SUCCESS;
}

static int show_logs(struct cluster *cluster, const char *name, bool follow)
{
	struct crew crew = crew_of_job(cluster, name);
	json_object *order = order_for("show log", name);

	put_flag(order, "follow", follow);
	return order_each(&crew, order, NULL);
}

int jobs_main(int argc, char **argv)
{
	struct cluster cluster = {};
	bool json = false, follow = false;
	const struct option_spec options[] = {
		{ "follow", NULL,
		  "with logs: go on with what is added; also -f",
		  .flag = &follow, .letter = 'f' },
		HOSTS_LIST(&cluster.given,
			   "look on these hosts, and not on the members"),
		SSH_VALUE(&cluster.remote.ssh),
		JSON_FLAG(&json),
		{},
	};
	struct list words = parse_options(argc, argv, options).own;
	enum action action =
		option_choice("the action", words.count ? words.item[0] : NULL,
			      WORDS("list", "logs", "stop", "restart"));

	if ((action == ACTION_LIST) == (words.count == 2))
		misuse(action == ACTION_LIST ? "list takes no name" :
					       "name the job");
	if ((follow && action != ACTION_LOGS) ||
	    (json && action != ACTION_LIST))
		misuse("--follow goes with logs, and --json with the list");
	if (action == ACTION_LOGS)
		return show_logs(&cluster, words.item[1], follow);
	if (action == ACTION_STOP)
		return stop_job_named(&cluster, words.item[1]);
	if (action == ACTION_RESTART)
		return restart_job(&cluster, words.item[1]);
	return list_jobs(&cluster, json);
}
