// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* What a job takes along from the shell where it is typed; cmd/rank/setup.c applies it. */
#include "cmd/launch/launch.h"

#include <ctype.h>
#include <limits.h>
#include <unistd.h>

static const char *const passed_on[] = { "HF_TOKEN", "HF_ENDPOINT",
					 "HF_HUB_OFFLINE", NULL };
static const char *const caches[] = {
	"HF_HOME",
	"HF_HUB_CACHE",
	"HUGGINGFACE_HUB_CACHE",
	"HF_DATASETS_CACHE",
	"HF_XET_CACHE",
	"TRANSFORMERS_CACHE",
	"LLAMA_CACHE",
	"VLLM_CACHE_ROOT",
	"XDG_CACHE_HOME",
	NULL,
};

const char *take_secret(const char *argument)
{
	const char *copy = format("%s", argument);

	memset((char *)argument, '*', strlen(argument));
	return copy;
}

static size_t name_length(const char *text)
{
	size_t length = 0;

	while (text[length] == '_' ||
	       (length ? isalnum : isalpha)((unsigned char)text[length]))
		length++;
	return length;
}

static void add_by_name(struct list *settings, const char *given)
{
	struct list names = split(given, "," WHITE_SPACE);

	for (size_t i = 0; i < names.count; i++) {
		const char *name = names.item[i];

		if (name[name_length(name)])
			misuse("--env takes NAME=VALUE or a list of names, and '%.*s' is neither",
			       (int)strcspn(given, "="), given);
		if (!getenv(name))
			misuse("--env: %s is not set here", name);
		list_add(settings, format("%s=%s", name, getenv(name)));
	}
}

static bool has_setting(const struct list *settings, const char *name)
{
	for (size_t i = 0; i < settings->count; i++)
		if (starts_with(settings->item[i], format("%s=", name)))
			return true;
	return false;
}

/* Those of @names that are set here, unless --env names them. */
static struct list others_set_here(const struct launch *launch,
				   const char *const *names)
{
	struct list settings = {};

	for (; *names; names++)
		if (getenv(*names) &&
		    !has_setting(&launch->settings.variables, *names))
			list_add(&settings,
				 format("%s=%s", *names, getenv(*names)));
	return settings;
}

void read_variables(struct launch *launch)
{
	struct list given = launch->settings.variables;

	launch->settings.variables = (struct list){};
	for (size_t i = 0; i < given.count; i++) {
		const char *text = given.item[i];
		size_t length = name_length(text);

		if (length && text[length] == '=')
			list_add(&launch->settings.variables,
				 format("%.*s=%s", (int)length, text,
					take_secret(text + length + 1)));
		else
			add_by_name(&launch->settings.variables, text);
	}
	list_extend(&launch->settings.variables,
		    others_set_here(launch, passed_on).item);
}

static bool is_relative_path(const char *word)
{
	word = starts_with(word, "-") ? after(word, "=") : word;
	return word && *word != '/' && !access(word, F_OK);
}

static bool needs_folder(const struct launch *launch)
{
	for (size_t i = 0; i < launch->arguments.count; i++)
		if (is_relative_path(launch->arguments.item[i]))
			return true;
	return is_relative_path(launch->model) ||
	       is_relative_path(launch->settings.wrapper);
}

/* This shell's PATH says nothing of a container, or of a cluster that this host is not in. */
static struct list path_of_job(const struct launch *launch)
{
	struct list path = {};

	if (launch->settings.wrapper)
		list_add(&path, format("%s/bin", launch->settings.wrapper));
	for (size_t i = 0; i < launch->crew.count; i++)
		if (!launch->cluster.remote.container &&
		    is_this_host(launch->crew.agent[i].remote.host))
			list_add_once(&path, getenv("PATH"));
	return path;
}

void put_surroundings(const struct launch *launch, json_object *plan)
{
	char folder[PATH_MAX];

	put_words(plan, "environment", launch->settings.variables.item);
	put_words(plan, "caches", others_set_here(launch, caches).item);
	put_words(plan, "path", path_of_job(launch).item);
	put_words(plan, "folder", WORDS(getcwd(folder, sizeof(folder))));
	put_flag(plan, "needs_folder", needs_folder(launch));
}
