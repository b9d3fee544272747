// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Asks the hosts what a plan depends on, and adds to each host's plan. */
#include "cmd/launch/launch.h"

void announce(const struct agent *agent, const char *step)
{
	printf("%s %s: %s\n", paint(BOLD, "[#]"), agent->remote.host,
	       plain(step));
	fflush(stdout);
}

json_object *order_inside(const struct launch *launch, json_object *order)
{
	json_object *outer = new_order("pass inside");

	put_text(outer, "container", launch->cluster.remote.container);
	put_shared(outer, "inside", order);
	return outer;
}

static json_object *ask_inside(struct launch *launch, struct agent *agent,
			       const char *name, const char *const *words)
{
	json_object *order = new_order(name);

	put_words(order, "words", words);
	return launch->dry_run ? NULL :
				 crew_ask(&launch->crew, agent,
					  order_inside(launch, order));
}

const char *need_program(struct launch *launch, struct agent *agent,
			 const char *const *names)
{
	const char *found =
		get_text(ask_inside(launch, agent, "find", names), "program");

	if (!found && !launch->dry_run)
		die("%s: %s is not installed%s, or not on the PATH; --wrapper DIR takes it from DIR/bin",
		    agent->remote.host, names[0],
		    launch->cluster.remote.container ? " in the container" :
						       "");
	return found ?: names[0];
}

json_object *try_on(struct launch *launch, struct agent *agent,
		    const char *const *words)
{
	return ask_inside(launch, agent, "try", words);
}

static void add_words(struct agent *agent, const char *key,
		      const char *const *more)
{
	struct list words = get_words(agent->plan, key);

	list_extend(&words, more);
	put_words(agent->plan, key, words.item);
}

long reserve_port_on(struct launch *launch, struct agent *agent, long port,
		     bool exact)
{
	struct list reserved = get_words(agent->plan, "ports");
	json_object *order = new_order("reserve port");

	while (!launch->dry_run) {
		put_whole(order, "port", port);
		put_flag(order, "exact", exact);
		port = get_whole(crew_ask(&launch->crew, agent, order), "port");
		if (!list_has(&reserved, format("%ld", port)))
			break;
		if (exact)
			die("the job would use port %ld of %s twice; choose another",
			    port, agent->remote.host);
		port++;
	}
	add_words(agent, "ports", WORDS(format("%ld", port)));
	return port;
}

void add_variables(struct agent *agent, const char *const *settings)
{
	add_words(agent, "variables", settings);
}

/* Only tbv run leaves a key in a command. */
static const char *shown_command(const char *const *words)
{
	struct list shown = {};

	for (size_t i = 0; words[i]; i++)
		list_add(&shown,
			 i && same(words[i - 1], "--api-key") ? "KEY" :
			 starts_with(words[i], "--api-key=") ? "--api-key=KEY" :
							       words[i]);
	return shell_line(shown.item);
}

json_object *add_step(struct agent *agent, const char *kind,
		      const char *const *words)
{
	json_object *step =
		append_object(get_value(agent->plan, "steps") ?:
				      put_array(agent->plan, "steps"));

	put_text(step, "step", kind);
	if (words) {
		put_words(step, "words", words);
		announce(agent, shown_command(words));
	}
	return step;
}

json_object *add_server(struct agent *agent, const char *title,
			const char *const *words)
{
	json_object *step = add_step(agent, "serve", words);

	put_text(step, "title", title);
	return step;
}

void add_port_wait(struct agent *agent, long port)
{
	put_whole(add_step(agent, "await port", NULL), "port", port);
}

void add_meeting(struct launch *launch)
{
	for (size_t i = 0; i < launch->crew.count; i++)
		add_step(&launch->crew.agent[i], "meet", NULL);
}

const char *endpoint(const char *address, long port)
{
	return format(strchr(address, ':') ? "[%s]:%ld" : "%s:%ld", address,
		      port);
}
