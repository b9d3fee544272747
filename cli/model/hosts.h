/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Hosts as the user names them, and which host on the cables each one is. */
#ifndef TBV_MODEL_HOSTS_H
#define TBV_MODEL_HOSTS_H

#include "model/topology.h"

#define MAX_NAMED_HOSTS 1024
#define HOSTS_LIST(target, help) LIST("hosts", "HOST,...", target, help)

struct hosts {
	/* As ssh takes them, with any user@. */
	struct list names;
	/* With "all": the members that cannot be reached, which come last. */
	struct list missing;
};

/* Takes names, addresses, files of them, or "all". Bad ones end the program. */
struct hosts read_hosts(const struct list *given);
/* One of them, without the brackets of an IPv6 address. */
const char *read_host(const char *typed);
/* For a job, which cannot do without any: dies if a member among them is gone. */
struct list read_hosts_of_job(const struct list *given);

const char *without_user(const char *host);
/* Whether two names mean one host, whatever their user@ and letter case. */
bool same_host(const char *a, const char *b);
bool has_host(const struct list *hosts, const char *host);
bool is_this_host(const char *host);
/* The host on the cables that has this name or address, or NULL. */
const struct peer *peer_named(const struct fabric *fabric, const char *host);
/* Names that are not on the cables come last. Addresses stay as they are given. */
struct list in_ring_order(const struct list *hosts);

#endif
