/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The members as the cluster's list of hosts: which is meant, and which are away. */
#ifndef TBV_MODEL_MEMBERS_H
#define TBV_MODEL_MEMBERS_H

#include "model/fabric.h"
#include "model/trust.h"

/* The host's name follows. */
#define FORGET_ADVICE "if it has left for good, run sudo tbv trust --forget "
#define CLOSING_ADVICE \
	"sudo tbv up ends that, after sudo tbv down if --open was given"

bool has_fingerprint(const struct identity *host, const char *typed);
/* These take a name, a GUID or a fingerprint, and die if it fits two hosts. */
const struct identity *find_member(const struct membership *membership,
				   const char *typed);
const struct refusal *find_waiting(const char *typed);
/* Takes a seat's UUID, its cable or the name of the host there. Gives the UUID. */
const char *find_seat(const struct membership *membership, const char *typed);

bool is_present(const struct fabric *fabric, const struct identity *member);
/* The names of those that cannot be reached now. */
struct list missing_now(void);

#endif
