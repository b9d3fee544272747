// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * An image travels as the archive that both engines write and read, so it resumes
 * and passes along as any file does. The archives stay until every host has loaded.
 */
#include "cmd/copy/store.h"
#include "model/images.h"
#include "model/places.h"
#include "util/files.h"

#include <errno.h>
#include <math.h>
#include <unistd.h>

#define ARCHIVES_FOLDER ".cache/tbv"

static const char *archives_folder(void)
{
	return absolute_path(
		format("%s/" ARCHIVES_FOLDER, getenv("HOME") ?: ""));
}

static const char *archive_path(const char *file)
{
	return format("%s/%s", archives_folder(), base_name(file) ?: "");
}

void tell_of_image(json_object *order, json_object *reply)
{
	struct image image = find_image(get_text(order, "image") ?: "");

	put_text(reply, "error", image.engine ? NULL : NO_ENGINE);
	put_text(reply, "content", image.content);
}

/* An order with no image only removes the archive. */
void load_image(json_object *order, json_object *reply)
{
	const char *archive = archive_path(get_text(order, "file"));
	const char *name = get_text(order, "image"), *engine;
	struct outcome load;

	if (!name) {
		unlink(archive);
		return;
	}
	engine = find_image(name).engine ?: "podman";
	load = capture(WORDS(engine, "load", "--quiet", "--input", archive),
		       INFINITY);
	if (load.status)
		put_text(reply, "error",
			 format("%s cannot load %s: %s", engine, archive,
				outcome_reason(&load)));
	else if (!same(find_image(name).content, get_text(order, "content")))
		put_text(
			reply, "error",
			format("%s has loaded it, but not under the name %s; give the image's full name and tag",
			       engine, name));
}

bool has_image(const struct agent *agent, const struct cargo *cargo)
{
	const char *content = get_text(agent->node, "content");

	return content &&
	       (!cargo->image_content || same(content, cargo->image_content));
}

static void save_image(const struct image *image, const struct cargo *cargo)
{
	const char *archive = archive_path(cargo->file);
	const char *fresh = format("%s.%d", archive, getpid());
	const char *lack = lack_of_room(cargo->folder, image->bytes);
	struct outcome save;

	if (!access(archive, F_OK))
		return;
	if (lack)
		die("%s: %s", host_name(), lack);
	make_folders(cargo->folder);
	printf("Saving %s, of %s.\n", plain(cargo->image),
	       byte_size((double)image->bytes));
	save = capture(WORDS(image->engine, "save", "--output", fresh,
			     cargo->image),
		       INFINITY);
	if (!save.status && !rename(fresh, archive))
		return;
	save.errors = save.status ? outcome_reason(&save) : strerror(errno);
	unlink(fresh);
	die("cannot save %s: %s", cargo->image, save.errors);
}

static void load_everywhere(struct crew *crew, const struct cargo *cargo)
{
	json_object *order = new_order("load image");
	struct agent *agent;
	size_t loaded = 0;

	put_text(order, "file", cargo->file);
	put_text(order, "image", cargo->image);
	put_text(order, "content", cargo->image_content);
	for_each_remaining(agent, crew)
		if (!has_image(agent, cargo))
			crew_send(agent, order);
	crew_collect(crew);
	put_text(order, "image", NULL);
	for_each_remaining(agent, crew)
		loaded++;
	/* This host's stays for a second run, whose partial files must match it. */
	for_each_remaining(agent, crew)
		if (agent != crew->agent || loaded == crew->count)
			crew_send(agent, order);
	crew_collect(crew);
}

/* A name may stand for several builds in turn, and a build have several names. */
static const char *archive_name(const struct image *image, const char *name)
{
	struct list parts = split(name, "/:@");

	return format("%.100s-%.16s.tar", list_join(&parts, "-"),
		      after(image->id, ":") ?: image->id);
}

void spread_image(struct crew *crew, const char *name)
{
	json_object *order = new_order("image");
	struct image image = find_image(name);
	struct cargo cargo = { name, archives_folder(), .follows_home = true,
			       .image = name, .image_content = image.content };
	struct agent *agent;
	bool is_lacking = false;

	put_text(order, "image", name);
	for (size_t i = 1; i < crew->count; i++)
		if (!crew->agent[i].failure)
			crew_send(&crew->agent[i], order);
	crew_collect(crew);
	crew->agent->answer = new_object();
	put_text(crew->agent->answer, "content", image.content);
	for_each_remaining(agent, crew) {
		agent->node = agent->answer;
		if (agent == crew->agent || has_image(agent, &cargo))
			continue;
		is_lacking = image.id;
		if (!image.id)
			agent->failure = format(
				"it lacks the image %s, and so does %s; pull it here first",
				name, host_name());
	}
	if (!is_lacking)
		return;
	cargo.file = archive_name(&image, name);
	save_image(&image, &cargo);
	spread_files(crew, &cargo);
	load_everywhere(crew, &cargo);
}
