// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Gathers the members of the cluster from all that remembers them. */
#include "model/members.h"

#include "model/hosts.h"
#include "model/state.h"
#include "util/files.h"

#include <time.h>

#define MAX_MEMBERS 64
#define MAX_NOTES_BYTES (64 * KIB)

static const char *notes_path(void)
{
	return system_path(user_file("members", "json"));
}

/* A host that was installed anew has another GUID under its old name. */
static void add_member(json_object *members, const char *guid, const char *name,
		       bool present)
{
	json_object *member;

	if (!guid || !name || array_length(members) >= MAX_MEMBERS ||
	    find_item(members, "guid", guid))
		return;
	if (!present && find_item(members, "name", name))
		return;
	member = append_object(members);
	put_text(member, "guid", guid);
	put_text(member, "name", name);
	put_flag(member, "present", present);
}

static void add_remembered(json_object *members, json_object *remembered,
			   const struct list *forgotten)
{
	json_object *member;

	for_each_item(member, remembered)
		if (!has_host(forgotten, get_text(member, "name") ?: ""))
			add_member(members, get_text(member, "guid"),
				   get_text(member, "name"), false);
}

/* An array of "guid", "name" and "present", without this host. */
static json_object *read_members(json_object *state)
{
	json_object *notes =
		parse_json(saved_text(notes_path(), MAX_NOTES_BYTES));
	json_object *members = keep_object(json_object_new_array());
	struct list ids = file_names(PEERS_FOLDER, "peer*");
	struct list forgotten = get_words(state, "forgotten");

	for (int present = true; present >= false; present--) {
		for (size_t i = 0; i < ids.count; i++) {
			struct peer peer = read_peer(ids.item[i]);

			if (same(peer.state, "up") == present &&
			    peer.guid[strspn(peer.guid, "0")] &&
			    (present || !has_host(&forgotten, peer.name)))
				add_member(members, peer.guid, peer.name,
					   present);
		}
	}
	add_remembered(members, get_value(state, "members"), &forgotten);
	/* Notes from before the last tbv down are of another cluster. */
	if (get_whole(notes, "since") == get_whole(state, "since"))
		add_remembered(members, get_value(notes, "members"),
			       &forgotten);
	return members;
}

static struct list missing_members(json_object *members)
{
	struct list names = {};
	json_object *member;

	for_each_item(member, members)
		if (!get_flag(member, "present"))
			list_add(&names, get_text(member, "name"));
	return names;
}

struct list missing_now(void)
{
	if (!module_is_loaded())
		return (struct list){};
	return missing_members(read_members(read_state(NULL)));
}

void note_members(void)
{
	json_object *state = read_state(NULL), *members = read_members(state);
	json_object *notes = new_object();

	put_whole(notes, "since", get_whole(state, "since"));
	put_shared(notes, "members", members);
	/* A home may be read-only, and the other two sources remain. */
	if (array_length(members) &&
	    try_make_folders(parent_folder(notes_path())))
		try_file_write(notes_path(), json_text(notes));
}

static bool is_present(json_object *members, const char *name)
{
	json_object *member;

	for_each_item(member, members)
		if (same_host(name, get_text(member, "name")) &&
		    get_flag(member, "present"))
			return true;
	return false;
}

/* Another user's notes may be all that knows of it, so any name is taken. */
static void forget_member(json_object *members, const char *name,
			  struct list *forgotten)
{
	struct list missing = missing_members(members);

	if (is_present(members, name))
		die("%s is on the cables now; unplug it first", name);
	if (!has_host(&missing, name))
		notice("this host does not miss %s, unless a user's notes do",
		       name);
	list_add_once(forgotten, name);
}

void miss_no_longer(json_object *state, const char *name)
{
	struct list forgotten = get_words(state, "forgotten");

	list_add_once(&forgotten, name);
	put_words(state, "forgotten", forgotten.item);
}

void record_members(json_object *state, const struct list *forget)
{
	json_object *members = read_members(state), *member, *kept;
	struct list before = get_words(state, "forgotten"), forgotten = {};

	for (size_t i = 0; i < before.count; i++)
		if (!is_present(members, before.item[i]))
			list_add(&forgotten, before.item[i]);
	for (size_t i = 0; i < forget->count; i++)
		forget_member(members, forget->item[i], &forgotten);
	put_words(state, "forgotten", forgotten.item);
	members = read_members(state);
	kept = put_array(state, "members");
	for_each_item(member, members) {
		json_object_object_del(member, "present");
		append_shared(kept, member);
	}
	if (get_whole(state, "since") < 0)
		put_whole(state, "since", time(NULL));
}
