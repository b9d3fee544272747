/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Brings files or an image from this host to others, over the cables. */
#ifndef TBV_CMD_COPY_COPY_H
#define TBV_CMD_COPY_COPY_H

#include "model/crew.h"

/* rsync keeps the start of a file in a folder of this name, until the file is whole. */
#define PARTIAL_FOLDER ".tbv-partial"

struct cargo {
	/* For messages. */
	const char *title;
	/* A folder here, and the one file of it that is meant, or NULL for all. */
	const char *folder, *file;
	/* It goes to the same place under each host's home, and not to the same path. */
	bool follows_home;
	/* Hugging Face names each blob by its hash. */
	bool is_from_hub;
	/* A file of the right size will do, and one of another size stops the copy. */
	bool only_adds;
	bool compares_contents;
	/* For an image, whose archive is the file. */
	const char *image, *image_content;
};

enum entry_kind {
	ENTRY_FOLDER = 'd',
	ENTRY_FILE = 'f',
	ENTRY_LINK = 'l',
};

/* In a message, it is three words: the kind with the numbers, the path and the target. */
struct entry {
	struct entry *next;
	enum entry_kind kind;
	unsigned int mode;
	long long size, time;
	/* The path is relative to the cargo's folder, and starts with "./". */
	const char *path, *target;
};

/* cargo.c */
/* Takes a path, or a model in Hugging Face's cache. Gives false if this host has neither. */
bool find_cargo(const char *typed, struct cargo *cargo);
/* Folders come before what is in them. */
const struct entry *list_cargo(const struct cargo *cargo);

/* spread.c. Each leaves the failures in the crew, whose first agent is on this host. */
struct crew call_for_copy(const struct cluster *cluster);
void spread_files(struct crew *crew, const struct cargo *cargo);
/* image.c */
void spread_image(struct crew *crew, const char *name);
bool has_image(const struct agent *agent, const struct cargo *cargo);

/* The agent's half, in the order of its orders. store.c: */
void take_cargo(json_object *order, json_object *reply);
void take_entries(json_object *order, json_object *reply);
void weigh_cargo(json_object *order, json_object *reply);
/* transfer.c */
void offer_cargo(json_object *order, json_object *reply);
void fetch_cargo(json_object *order, json_object *reply);
void await_cargo(json_object *order, json_object *reply);
/* image.c */
void tell_of_image(json_object *order, json_object *reply);
void load_image(json_object *order, json_object *reply);

#endif
