/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The hosts that have been on the cables, so that one which is gone is missed. */
#ifndef TBV_MODEL_MEMBERS_H
#define TBV_MODEL_MEMBERS_H

#include "model/fabric.h"

#define FORGET_ADVICE "if it has left for good, run sudo tbv up --forget NAME"

/* The names of those that cannot be reached now. */
struct list missing_now(void);
/* Only root can write the state, so each user keeps notes of the members too. */
void note_members(void);
/* Brings @state up to date, without the absent hosts that are named in @forget. */
void record_members(json_object *state, const struct list *forget);
/* For one that has been turned away. */
void miss_no_longer(json_object *state, const char *name);

#endif
