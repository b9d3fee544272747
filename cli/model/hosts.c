// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Reads the lists and files of --hosts, and matches their names with peers. */
#include "model/hosts.h"

#include "model/members.h"
#include "util/files.h"
#include "util/options.h"
#include "util/remote.h"
#include "util/tcp.h"

#include <errno.h>
#include <sys/stat.h>

#define MAX_HOSTS_FILE_BYTES (256 * KIB)

const char *without_user(const char *host)
{
	const char *at = strrchr(host, '@');

	return at ? at + 1 : host;
}

/* An IPv6 address may name its interface after a '%'. */
static bool read_address(const char *host, struct address *address)
{
	host = without_user(host);
	return parse_address(format("%.*s", (int)strcspn(host, "%"), host),
			     address);
}

static bool is_address(const char *host)
{
	return read_address(host, &(struct address){});
}

bool same_host(const char *a, const char *b)
{
	void *mark = scratch_mark();
	struct address first, second;
	bool numeric = read_address(a, &first);
	bool equal = numeric == read_address(b, &second) &&
		     (!numeric || same(first.text, second.text));
	size_t length;

	scratch_release(mark);
	if (numeric || !equal)
		return equal;
	a = without_user(a);
	b = without_user(b);
	/* A name may lack the domain that the other has. */
	length = strlen(a) < strlen(b) ? strlen(a) : strlen(b);
	return !strncasecmp(a, b, length) && strchr(".", a[length]) &&
	       strchr(".", b[length]);
}

bool has_host(const struct list *hosts, const char *host)
{
	for (size_t i = 0; i < hosts->count; i++)
		if (same_host(hosts->item[i], host))
			return true;
	return false;
}

bool is_this_host(const char *host)
{
	struct devices devices;
	struct address address;

	if (!read_address(host, &address))
		return same_host(host, host_name()) ||
		       alike(without_user(host), "localhost");
	devices = list_devices();
	for (size_t i = 0; i < devices.count; i++)
		if (same(devices.item[i].address, address.text))
			return true;
	return own_address(address.text);
}

const struct peer *peer_named(const struct fabric *fabric, const char *host)
{
	for (size_t i = 0; i < fabric->peer_count; i++) {
		const struct peer *peer = &fabric->peer[i];

		if (same_host(host, is_address(host) ?
					    peer_address(peer) ?: "" :
					    peer->name))
			return peer;
	}
	return NULL;
}

const char *read_host(const char *typed)
{
	const char *host = trimmed(typed), *name = without_user(host);
	int user_length = (int)(name - host);

	if (*name == '[' && ends_with(name, "]"))
		name = format("%.*s", (int)strlen(name) - 2, name + 1);
	if (strchr(name, ':') && !is_address(name))
		misuse("'%s' has a port or a count; give the host alone, and a port in ssh's settings or with --ssh 'ssh -p PORT'",
		       host);
	if (strpbrk(name, "[]"))
		misuse("'%s' looks like a range; name each host, as in node1,node2",
		       host);
	host = format("%.*s%s", user_length, host, name);
	check_host_name(host);
	return host;
}

static void add_host(struct list *hosts, const char *typed)
{
	const char *host = read_host(typed);

	if (hosts->count == MAX_NAMED_HOSTS)
		misuse("--hosts takes at most %d hosts", MAX_NAMED_HOSTS);
	if (has_host(hosts, host))
		misuse("--hosts has %s twice", host);
	list_add(hosts, host);
}

/* mpirun's files have "NAME slots=N". */
static void add_line(struct list *hosts, const char *line, const char *path)
{
	struct list words = split(format("%.*s", (int)strcspn(line, "#"), line),
				  "," WHITE_SPACE);

	if (words.count > 1 && is_address(words.item[0]) &&
	    !is_address(words.item[1]) && !strchr(words.item[1], '=') &&
	    !strchr(line, ','))
		misuse("%s has '%s', which may be one host or several; give each a line",
		       path, trimmed(line));
	for (size_t i = 0; i < words.count; i++)
		if (!i || !strchr(words.item[i], '='))
			add_host(hosts, words.item[i]);
}

static void add_file(struct list *hosts, const char *path)
{
	const char *text = saved_text(path, MAX_HOSTS_FILE_BYTES);
	struct list lines = split(text, "\r\n");
	size_t before = hosts->count;

	if (!text && errno == EFBIG)
		misuse("the hosts file %s is over %s", path,
		       byte_size(MAX_HOSTS_FILE_BYTES));
	if (!text)
		misuse("cannot read the hosts file %s: %s", path,
		       strerror(errno));
	for (size_t i = 0; i < lines.count; i++)
		add_line(hosts, lines.item[i], path);
	if (hosts->count == before)
		misuse("the hosts file %s names no host", path);
}

static bool is_file(const char *given)
{
	struct fabric fabric;
	struct stat status;

	if (strchr(given, '/'))
		return true;
	if (stat(given, &status) || !S_ISREG(status.st_mode) ||
	    alike(given, "all"))
		return false;
	fabric = read_fabric();
	if (peer_named(&fabric, given) || is_this_host(given) ||
	    host_resolves(given))
		misuse("'%s' is a host and a file; write ./%s for the file, or give the host with others",
		       given, given);
	return true;
}

static struct list named_hosts(const struct list *given)
{
	struct list hosts = {};

	for (size_t i = 0; i < given->count; i++) {
		const char *text = trimmed(given->item[i]);
		struct list items = split(text, "," WHITE_SPACE);

		if (is_file(text))
			add_file(&hosts, text);
		else
			for (size_t j = 0; j < items.count; j++)
				add_host(&hosts, items.item[j]);
	}
	if (!hosts.count)
		misuse("name the hosts, as in --hosts a,b");
	return hosts;
}

/* Its name, or its address on the cables if another host has that name too. */
static const char *way_to(const struct membership *membership,
			  const struct fabric *fabric,
			  const struct identity *member)
{
	const char *name = title_of(member);
	bool is_shared = same_host(name, host_name());

	for (size_t i = 0; i < membership->member_count; i++)
		is_shared |= &membership->member[i] != member &&
			     same_host(name, title_of(&membership->member[i]));
	for (size_t i = 0; is_shared && i < fabric->peer_count; i++)
		if (same(fabric->peer[i].guid, member->guid))
			return peer_address(&fabric->peer[i]) ?: name;
	return name;
}

/* This host and the members that it can reach, in the order of the cables. */
static struct list present_hosts(const struct membership *membership)
{
	struct fabric fabric = read_fabric();
	struct topology topology = read_topology(&fabric);
	struct list names = {}, placed = {};

	for (size_t i = 0; i < topology.count; i++) {
		const struct mapped_host *mapped = ranked(&topology, i);
		const struct identity *member =
			find_member(membership, mapped->guid);

		list_add(&placed, mapped->guid);
		if (!mapped->hops)
			list_add(&names, host_name());
		else if (member && is_present(&fabric, member))
			list_add(&names, way_to(membership, &fabric, member));
	}
	if (!topology.count)
		list_add(&names, host_name());
	for (size_t i = 0; i < membership->member_count; i++) {
		const struct identity *member = &membership->member[i];

		if (is_present(&fabric, member) &&
		    !list_has(&placed, member->guid))
			list_add(&names, way_to(membership, &fabric, member));
	}
	return names;
}

/* "user@all" is every host, under that user's name. */
static struct hosts all_hosts(const char *all)
{
	const char *user = format("%.*s", (int)(without_user(all) - all), all);
	struct membership membership = read_membership();
	struct hosts hosts = { .missing = missing_now() };
	struct list names = present_hosts(&membership);

	if (!module_is_loaded() || membership.loading)
		misuse("'all' is for hosts that have run tbv up; name the hosts, as in --hosts a,b");
	if (!membership.closed)
		die("this host admits any other, so 'all' could be a stranger with a name of its choice; name the hosts, as in --hosts a,b");
	list_extend(&names, hosts.missing.item);
	for (size_t i = 0; i < names.count; i++) {
		if (has_host(&hosts.names, names.item[i]))
			die("two hosts are called %s, and the address of one is not known, so 'all' cannot tell them apart; name them by address",
			    names.item[i]);
		add_host(&hosts.names, format("%s%s", user, names.item[i]));
	}
	return hosts;
}

struct hosts read_hosts(const struct list *given)
{
	struct list names = named_hosts(given);

	for (size_t i = 0; i < names.count; i++) {
		if (!alike(without_user(names.item[i]), "all"))
			continue;
		if (names.count > 1)
			misuse("--hosts takes 'all' or names, not both");
		return all_hosts(names.item[i]);
	}
	return (struct hosts){ .names = names };
}

struct list read_hosts_of_job(const struct list *given)
{
	struct hosts hosts = read_hosts(given);
	struct list missing = missing_now();

	if (hosts.missing.count)
		die("%s cannot be reached over the cables, so this is not all; bring it back, or name the other hosts; " FORGET_ADVICE
		    "%s",
		    list_join(&hosts.missing, " and "),
		    shell_word(hosts.missing.item[0]));
	for (size_t i = 0; i < missing.count; i++)
		if (has_host(&hosts.names, missing.item[i]))
			notice("%s cannot be reached over the cables; see tbv doctor",
			       missing.item[i]);
	return hosts.names;
}

static bool names_mapped_host(const struct fabric *fabric, const char *host,
			      const struct mapped_host *mapped)
{
	const struct peer *peer;

	if (!mapped->hops)
		return is_this_host(host);
	peer = peer_named(fabric, host);
	return peer && same(peer->guid, mapped->guid);
}

struct list in_ring_order(const struct list *hosts)
{
	struct fabric fabric = read_fabric();
	struct topology topology = read_topology(&fabric);
	struct list ordered = {};

	/* Not every host knows every address, and all must find the same order. */
	for (size_t i = 0; i < hosts->count; i++)
		if (is_address(hosts->item[i]))
			return *hosts;
	for (size_t i = 0; i < topology.count; i++)
		for (size_t j = 0; j < hosts->count; j++)
			if (names_mapped_host(&fabric, hosts->item[j],
					      ranked(&topology, i)))
				list_add_once(&ordered, hosts->item[j]);
	for (size_t j = 0; j < hosts->count; j++) {
		if (list_has(&ordered, hosts->item[j]))
			continue;
		if (topology.shape != SHAPE_NONE)
			notice("no host on the cables calls itself %s, so it comes last",
			       hosts->item[j]);
		list_add(&ordered, hosts->item[j]);
	}
	return ordered;
}
