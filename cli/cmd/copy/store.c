// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Works out what a host lacks of the cargo, and makes its folders and links. */
#include "cmd/copy/store.h"

#include "model/device.h"
#include "model/fabric.h"
#include "model/images.h"
#include "model/system.h"
#include "util/files.h"

#include <errno.h>
#include <limits.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#define BLOCK_BYTES 4096

struct store store;

static const char *word_of(json_object *order, const char *key)
{
	struct list words = get_words(order, key);

	return words.count ? words.item[0] : NULL;
}

static void put_neighbours(json_object *reply)
{
	struct fabric fabric = read_fabric();
	struct list guids = {};

	for (size_t i = 0; i < fabric.peer_count; i++)
		if (fabric.peer[i].rails_up > 0)
			list_add_once(&guids, fabric.peer[i].guid);
	put_text(reply, "guid", own_guid());
	put_words(reply, "neighbours", guids.item);
}

void take_cargo(json_object *order, json_object *reply)
{
	const char *at_home = word_of(order, "within_home");
	const struct device *device = find_device(NULL);

	store = (struct store){
		.cargo = {
			.folder = at_home ? format("%s/%s", getenv("HOME") ?: "", at_home) :
					    word_of(order, "folder") ?: "",
			.is_from_hub = get_flag(order, "is_from_hub"),
			.only_adds = get_flag(order, "only_adds"),
			.compares_contents = get_flag(order, "compares_contents"),
			.image = get_text(order, "image"),
		},
		.end = &store.first,
	};
	put_flag(reply, "is_on_network", device && device->address);
	put_flag(reply, "has_rsync", find_program("rsync"));
	put_text(reply, "install",
		 install_command(
			 (struct packages){ "rsync", "rsync", "rsync" }));
	put_neighbours(reply);
}

static const char *full_path(const char *path)
{
	return format("%s/%s", store.cargo.folder, after(path, "./") ?: "");
}

static bool has_file(const struct entry *entry, const struct stat *status)
{
	const struct cargo *cargo = &store.cargo;

	if (!S_ISREG(status->st_mode) || status->st_size != entry->size ||
	    cargo->compares_contents)
		return false;
	return status->st_mtime == entry->time || cargo->only_adds ||
	       (cargo->is_from_hub && starts_with(entry->path, "./blobs/"));
}

static bool has_link(const struct entry *entry)
{
	char target[PATH_MAX] = "";

	return readlink(full_path(entry->path), target, sizeof(target) - 1) >
		       0 &&
	       same(target, entry->target);
}

/* Gives whether it must come. Sets an error if something else has its place. */
static bool is_lacking(const struct entry *entry, json_object *reply)
{
	const char *path = full_path(entry->path);
	struct stat status;

	if (entry->kind == ENTRY_LINK && has_link(entry))
		return false;
	if (stat(path, &status))
		return true;
	if ((entry->kind == ENTRY_FOLDER && S_ISDIR(status.st_mode)) ||
	    (entry->kind == ENTRY_LINK && store.cargo.only_adds) ||
	    (entry->kind == ENTRY_FILE && has_file(entry, &status)))
		return false;
	if (entry->kind == ENTRY_FOLDER || S_ISDIR(status.st_mode))
		put_text(
			reply, "error",
			format("%s is a folder on only one of the two hosts; move it away",
			       path));
	else if (store.cargo.only_adds)
		put_text(
			reply, "error",
			format("%s differs from the one where this was typed; tbv copy replaces it",
			       path));
	return true;
}

void take_entries(json_object *order, json_object *reply)
{
	struct list words = get_words(order, "entries");

	for (size_t i = 0; store.end && i + 2 < words.count; i += 3) {
		struct entry *entry = scratch(sizeof(*entry));
		char *numbers;

		entry->kind = (unsigned char)*words.item[i];
		entry->mode = strtoul(words.item[i] + 1, &numbers, 8);
		entry->size = strtoll(numbers, &numbers, 10);
		entry->time = strtoll(numbers, NULL, 10);
		entry->path = words.item[i + 1];
		entry->target = words.item[i + 2];
		if (is_lacking(entry, reply)) {
			*store.end = entry;
			store.end = &entry->next;
		}
	}
}

static const char *nearest_existing(const char *path)
{
	while (path && access(path, F_OK))
		path = parent_folder(path);
	return path ?: "/";
}

const char *lack_of_room(const char *path, long long bytes)
{
	struct statvfs disk;
	double room;

	if (statvfs(nearest_existing(path), &disk) || !disk.f_blocks)
		return NULL;
	room = (double)disk.f_bavail * (double)disk.f_frsize;
	return (double)bytes <= room ?
		       NULL :
		       format("there is no room in %s, where %s must fit and %s are free",
			      path, byte_size((double)bytes), byte_size(room));
}

/* A file that is replaced needs its room twice, until the new one is whole. */
static long long bytes_to_come(const struct entry *entry)
{
	const char *path = full_path(entry->path);
	struct stat status;

	if (entry->kind != ENTRY_FILE ||
	    (store.cargo.compares_contents && !stat(path, &status) &&
	     status.st_size == entry->size))
		return 0;
	if (stat(format("%s/" PARTIAL_FOLDER "/%s", parent_folder(path),
			base_name(path)),
		 &status))
		return entry->size;
	return status.st_size < entry->size ? entry->size - status.st_size : 0;
}

/* The archive and the loaded image are there at once. */
static const char *lack_of_room_for_image(long long archive, long long image)
{
	const char *engine = find_image(store.cargo.image).engine;
	const char *folder = engine ? image_store(engine) : NULL;
	struct stat ours, theirs;

	if (!folder)
		return NULL;
	if (!stat(nearest_existing(store.cargo.folder), &ours) &&
	    !stat(nearest_existing(folder), &theirs) &&
	    ours.st_dev == theirs.st_dev)
		image += archive;
	return lack_of_room(folder, image);
}

void weigh_cargo(json_object *order, json_object *reply)
{
	long long bytes = 0, room = 0, count = 0;
	const char *lack;

	for (const struct entry *at = store.first; at; at = at->next) {
		long long more = bytes_to_come(at);

		bytes += more;
		room += (more + BLOCK_BYTES - 1) / BLOCK_BYTES * BLOCK_BYTES;
		count++;
	}
	lack = lack_of_room(store.cargo.folder, room);
	if (!lack && store.cargo.image)
		lack = lack_of_room_for_image(room, get_whole(order, "bytes"));
	put_text(reply, "error", lack);
	put_whole(reply, "bytes", bytes);
	put_flag(reply, "is_whole", !count);
}

static const char *cannot(const char *action, const char *path)
{
	return format("cannot %s %s: %s", action, path, strerror(errno));
}

const char *enter_store(void)
{
	const char *folder = store.cargo.folder ?: "";

	return try_make_folders(folder) && !chdir(folder) ?
		       NULL :
		       cannot("create", folder);
}

const char *make_missing_folders(void)
{
	for (const struct entry *at = store.first; at; at = at->next)
		if (at->kind == ENTRY_FOLDER &&
		    (same(at->path, ".") ? chmod : mkdir)(at->path,
							  at->mode | S_IRWXU) &&
		    errno != EEXIST)
			return cannot("create", full_path(at->path));
	return NULL;
}

const char *finish_store(void)
{
	for (const struct entry *at = store.first; at; at = at->next) {
		const char *fresh;
		struct stat status;

		if (at->kind == ENTRY_FILE &&
		    (stat(at->path, &status) || status.st_size != at->size))
			return format("%s has changed during the copy",
				      full_path(at->path));
		if (at->kind != ENTRY_LINK)
			continue;
		fresh = format("%s/" PARTIAL_FOLDER "-%d",
			       parent_folder(at->path), getpid());
		if (symlink(at->target, fresh) || rename(fresh, at->path))
			return cannot("create", full_path(at->path));
	}
	return NULL;
}
