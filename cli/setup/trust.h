/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Changes the membership, in the module and in the files that outlast it. */
#ifndef TBV_SETUP_TRUST_H
#define TBV_SETUP_TRUST_H

#include "model/trust.h"

/* Gives the module what it has yet to load, or saves its members. NULL or a reason. */
const char *sync_trust(void);

/* These need open_changes(). With @lasting, they hold after a reboot too. */
void require_members(bool lasting);
/* It follows require_members() and the module's loading, and admits only once. */
void close_membership(bool lasting);
void end_membership(void);

void admit_member(const struct identity *host);
void expel_member(const struct identity *host);

#endif
