// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Asks ssh what it would do with a name. A detour changes only the address: the
 * host must still show a key that the user has accepted under one of its names.
 */
#include "util/detour.h"

#include "util/files.h"
#include "util/tcp.h"

#define ASK_SECONDS 30

/* As ssh -G prints them, or NULL. */
static const char *settings_for(const struct list *ssh, const char *host)
{
	struct list words = {};
	struct outcome outcome;

	list_extend(&words, ssh->item);
	list_extend(&words, WORDS("-G", "--", host));
	outcome = capture(words.item, ASK_SECONDS);
	return !outcome.status && line_after(outcome.output, "hostname ") ?
		       outcome.output :
		       NULL;
}

static bool has_proxy(const char *settings)
{
	return line_after(settings, "proxyjump ") ||
	       line_after(settings, "proxycommand ");
}

/* The name under which known_hosts has the key. */
static const char *key_name(const char *settings)
{
	const char *host = line_after(settings, "hostname ");
	const char *port = line_after(settings, "port ") ?: "22";

	return line_after(settings, "hostkeyalias ") ?:
		       same(port, "22")		     ? host :
					  format("[%s]:%s", host, port);
}

static bool has_key(const char *settings)
{
	struct list files = split(
		format("%s %s",
		       line_after(settings, "userknownhostsfile ") ?: "",
		       line_after(settings, "globalknownhostsfile ") ?: ""),
		" ");

	for (size_t i = 0; i < files.count; i++) {
		const char *file = files.item[i];

		if (starts_with(file, "~/"))
			file = format("%s%s", getenv("HOME") ?: "", file + 1);
		if (!capture(WORDS("ssh-keygen", "-F", key_name(settings), "-f",
				   file),
			     ASK_SECONDS)
			     .status)
			return true;
	}
	return false;
}

/* A user@ that is typed now wins over the one of the other name. */
static const char *other_name(const struct remote *remote)
{
	const char *user_end = strrchr(remote->host, '@');

	if (!user_end)
		return remote->known_as;
	return format("%.*s@%s", (int)(user_end - remote->host), remote->host,
		      after(remote->known_as, "@") ?: remote->known_as);
}

const char *add_detour(struct list *ssh, const struct remote *remote)
{
	const char *host = remote->host;
	const char *settings = remote->address || remote->known_as ?
				       settings_for(ssh, host) :
				       NULL;

	if (!settings || has_proxy(settings))
		return host;
	if (remote->known_as && !same(other_name(remote), host) &&
	    !has_key(settings)) {
		host = other_name(remote);
		settings = settings_for(ssh, host);
		if (!settings || has_proxy(settings))
			return host;
	}
	/* The cables come last, since a host must be reached most of all when they fail. */
	if (!remote->address ||
	    (!remote->takes_address &&
	     host_resolves(line_after(settings, "hostname "))))
		return host;
	list_add_option(ssh, "-o", format("HostName=%s", remote->address));
	if (has_key(settings))
		list_add_option(ssh, "-o",
				format("HostKeyAlias=%s", key_name(settings)));
	return host;
}
