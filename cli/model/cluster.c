// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Asks all hosts at once, and ends the reports that follow from the answers. */
#include "model/cluster.h"

#include "model/members.h"
#include "util/files.h"
#include "util/options.h"

#define SURVEY_SECONDS 300
/* Each takes three descriptors, and sshd refuses many logins at once. */
#define MOST_AT_ONCE 32
#define MAX_NAMES_BYTES (64 * KIB)

bool read_cluster(struct cluster *cluster)
{
	check_container_name(cluster->remote.container);
	if (cluster->remote.container && !cluster->given.count)
		misuse("--container goes with --hosts");
	if (cluster->given.count)
		cluster->hosts = read_hosts(&cluster->given);
	return cluster->given.count;
}

/* Each line is a GUID, and the name by which this user's SSH has reached that host. */
static const char *names_file(void)
{
	return user_file("members", "ssh");
}

void remember_name(const char *guid, const char *host)
{
	struct list lines = split(saved_text(names_file(), MAX_NAMES_BYTES),
				  "\r\n"),
		    kept = {};

	for (size_t i = 0; i < lines.count; i++)
		if (!starts_with(lines.item[i], guid))
			list_add(&kept, lines.item[i]);
	list_add(&kept, format("%s %s\n", guid, host));
	make_folders(user_folder());
	file_write(names_file(), list_join(&kept, "\n"));
}

/* NULL unless exactly one member has that name. */
static const char *guid_of_member(const struct membership *membership,
				  const char *host)
{
	struct list guids = {};

	for (size_t i = 0; i < membership->member_count; i++)
		if (same_host(host, membership->member[i].name ?: ""))
			list_add(&guids, membership->member[i].guid);
	return guids.count == 1 ? guids.item[0] : NULL;
}

/* Only a member's word for its name counts, since a stranger could take any. */
static void find_on_cables(struct remote *remote)
{
	struct membership membership = read_membership();
	struct fabric fabric = read_fabric();
	const struct peer *peer = peer_named(&fabric, remote->host);
	const char *guid, *name;

	if (same_host(remote->host, host_name())) {
		guid = own_guid();
		remote->address = interface_address(USB4_INTERFACE);
	} else if (peer && membership.closed) {
		guid = peer->guid;
		remote->address = peer_address(peer);
	} else {
		guid = guid_of_member(&membership, remote->host);
	}
	name = guid ? line_after(saved_text(names_file(), MAX_NAMES_BYTES),
				 format("%s ", guid)) :
		      NULL;
	remote->known_as = name ? read_host(name) : NULL;
}

struct remote remote_at(const struct cluster *cluster, const char *host)
{
	struct remote remote = cluster->remote;

	remote.host = host;
	remote.local = !cluster->always_ssh && host == without_user(host) &&
		       is_this_host(host);
	find_on_cables(&remote);
	return remote;
}

static void add_answer(json_object *host, const char *key,
		       struct session *session, double seconds)
{
	json_object *answer = session_answer(session, seconds);
	const char *error = close_session(session, NULL);

	if (answer)
		put_shared(host, key, answer);
	else
		put_text(host, "error", error);
}

void survey(const struct cluster *cluster, const char *const *arguments,
	    const char *key, json_object *hosts)
{
	const struct list *names = &cluster->hosts.names;

	for (size_t first = 0; first < names->count; first += MOST_AT_ONCE) {
		double deadline = now() + SURVEY_SECONDS;
		struct session running[MOST_AT_ONCE];
		size_t count;

		for (count = 0;
		     count < MOST_AT_ONCE && first + count < names->count;
		     count++) {
			struct remote remote =
				remote_at(cluster, names->item[first + count]);

			running[count] = open_session(&remote, arguments, -1);
		}
		for (size_t i = 0; i < count; i++) {
			json_object *host = append_object(hosts);

			put_text(host, "host",
				 without_user(names->item[first + i]));
			add_answer(host, key, &running[i], deadline - now());
		}
	}
}

static void put_lines(json_object *report, const char *key,
		      const struct list *lines)
{
	struct list texts = {};

	for (size_t i = 0; i < lines->count; i++)
		list_add(&texts, plain(lines->item[i]));
	put_words(report, key, texts.item);
}

void put_problems(json_object *report, const struct list *problems,
		  const struct list *warnings)
{
	put_lines(report, "problems", problems);
	put_lines(report, "warnings", warnings);
	put_flag(report, "ok", !problems->count);
}

static void print_lines(struct list lines, const char *label)
{
	for (size_t i = 0; i < lines.count; i++)
		printf("%s%s: %s\n", i ? "" : "\n", label, lines.item[i]);
}

int conclude(json_object *report, bool json, void (*print)(json_object *))
{
	if (json) {
		puts(json_text(report));
	} else {
		print(report);
		print_lines(get_words(report, "warnings"),
			    paint(YELLOW, "warning"));
		print_lines(get_words(report, "problems"),
			    paint(RED, "problem"));
	}
	return get_flag(report, "ok") ? EXIT_SUCCESS : EXIT_FINDING;
}
