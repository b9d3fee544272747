/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* tbv up, down and trust with --hosts: SSH to each host, and sudo there. */
#ifndef TBV_CMD_ADMIN_ADMIN_H
#define TBV_CMD_ADMIN_ADMIN_H

#include "model/crew.h"

#define ADMIN_OPTIONS(cluster)                                   \
	HOSTS_LIST(&(cluster)->given,                            \
		   "on these hosts, or all, with SSH and sudo"), \
		SSH_VALUE(&(cluster)->remote.ssh)

/* hosts.c. Each gives the exit status. @words are those of tbv up for one host. */
int cluster_up(const struct cluster *cluster, struct list words, bool dry_run);
int cluster_down(const struct cluster *cluster, bool dry_run);
int cluster_trust(const struct cluster *cluster, const struct list *admitted,
		  const struct list *forgotten);

/* root.c */
/* Finds out whether sudo works on each, and asks for the passwords that it wants. */
void gain_root(struct crew *crew);
/* Has the agent run tbv with @words; as root, if gain_root() came before. */
void send_command(struct agent *agent, const char *const *words);
void obey_as_root(json_object *order, json_object *reply);

/* standing.c, in the agent. */
void tell_standing(json_object *order, json_object *reply);

#endif
