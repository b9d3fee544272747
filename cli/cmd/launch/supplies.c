// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Brings each host the image and the model that it lacks, and makes its container. */
#include "cmd/copy/copy.h"
#include "cmd/launch/launch.h"
#include "model/images.h"
#include "model/places.h"
#include "model/weights.h"
#include "util/files.h"

#include <limits.h>
#include <math.h>
#include <unistd.h>

bool is_path(const char *model)
{
	return strchr("/.", *model) || !access(model, F_OK);
}

bool needs_model(const struct launch *launch, const struct agent *agent)
{
	return launch->server &&
	       (!launch->server->loads_on_head || agent == launch->crew.agent);
}

static void finish_copy(struct crew *copiers)
{
	crew_stop(copiers);
	for (size_t i = 0; i < copiers->count; i++)
		if (copiers->agent[i].failure)
			die("%s: %s", copiers->agent[i].remote.host,
			    copiers->agent[i].failure);
}

static void pull_image(const char *name)
{
	struct image image = find_image(name);
	pid_t child;

	if (image.id || !image.engine)
		return;
	printf("This host lacks %s, and pulls it.\n", plain(name));
	child = spawn(WORDS(image.engine, "pull", name), STDIN_FILENO,
		      STDOUT_FILENO, STDERR_FILENO, false);
	if (child < 0 || wait_for_child(child, INFINITY))
		die("%s: %s cannot pull %s", host_name(), image.engine, name);
}

/* Two builds under one name would be two releases of the engine. */
static void bring_image(struct launch *launch)
{
	json_object *order = new_order("image");
	struct crew *crew = &launch->crew, copiers;
	bool all_agree = true;

	put_text(order, "image", launch->image);
	crew_ask_all(crew, order);
	for (size_t i = 0; i < crew->count; i++)
		all_agree &= same(get_text(crew->agent[i].answer, "content"),
				  get_text(crew->agent->answer, "content"));
	if (all_agree)
		return;
	pull_image(launch->image);
	copiers = call_for_copy(&launch->cluster);
	spread_image(&copiers, launch->image);
	finish_copy(&copiers);
}

/* A file of the model may be a link into another folder, as in Hugging Face's cache. */
static struct list folders_of_model(const char *model)
{
	char *real = scratch(PATH_MAX);
	struct list folders = {};
	struct cargo cargo;

	if (!is_path(model))
		return folders;
	if (!find_cargo(model, &cargo))
		cargo.folder = strcasestr(model, ".gguf") ?
				       parent_folder(absolute_path(model)) :
				       absolute_path(model);
	list_add_once(&folders, cargo.folder);
	if (!realpath(model, real))
		return folders;
	list_add_once(&folders, cargo.file ? parent_folder(real) : real);
	if (!cargo.file &&
	    realpath(format("%s/config.json", model), real = scratch(PATH_MAX)))
		list_add_once(&folders, parent_folder(real));
	return folders;
}

/* An engine would take a relative folder from each host's home. */
static struct list volumes_of(const struct launch *launch)
{
	struct list volumes = {};

	for (size_t i = 0; i < launch->volumes.count; i++) {
		const char *typed = launch->volumes.item[i];
		int length = (int)strcspn(typed, ":");

		list_add(&volumes,
			 *typed != '.' ? typed :
					 format("%s%s",
						absolute_path(format(
							"%.*s", length, typed)),
						typed + length));
	}
	return volumes;
}

void make_containers(struct launch *launch)
{
	struct crew *crew = &launch->crew;

	if (!launch->image)
		return;
	if (!launch->dry_run)
		bring_image(launch);
	for (size_t i = 0; i < crew->count; i++) {
		struct agent *agent = &crew->agent[i];
		struct list folders = {};

		if (needs_model(launch, agent))
			folders = folders_of_model(launch->model);
		if (folders.count && !access(launch->model, F_OK))
			put_words(agent->plan, "coming_folders",
				  WORDS(folders.item[0]));
		if (launch->settings.wrapper)
			list_add(&folders,
				 absolute_path(launch->settings.wrapper));
		put_words(agent->plan, "needed_folders", folders.item);
		put_words(agent->plan, "volumes", volumes_of(launch).item);
		put_text(agent->plan, "order", "make container");
		announce(agent, format("make the container %s of %s",
				       launch->cluster.remote.container,
				       launch->image));
		if (!launch->dry_run)
			crew_send(agent, agent->plan);
	}
	crew_gather(crew);
}

void bring_model(struct launch *launch)
{
	struct cluster takers = launch->cluster;
	struct list parts = gguf_parts(launch->model);
	struct crew copiers;
	struct cargo cargo;

	if (!find_cargo(launch->model, &cargo))
		return;
	takers.hosts.names = (struct list){};
	for (size_t i = 0; i < launch->crew.count; i++) {
		const struct agent *agent = &launch->crew.agent[i];

		if (needs_model(launch, agent) &&
		    !same_host(agent->remote.host, host_name()))
			list_add(&takers.hosts.names, agent->remote.host);
	}
	if (!takers.hosts.names.count)
		return;
	/* The engine is given one path for all hosts. */
	cargo.follows_home &= cargo.is_from_hub;
	cargo.only_adds = true;
	copiers = call_for_copy(&takers);
	for (size_t i = 0; i < parts.count; i++) {
		cargo.title = parts.item[i];
		cargo.file = cargo.file ? base_name(parts.item[i]) : NULL;
		spread_files(&copiers, &cargo);
	}
	finish_copy(&copiers);
}
