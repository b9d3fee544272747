/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The record that tbv up keeps of its changes and of what the user chose. */
#ifndef TBV_MODEL_STATE_H
#define TBV_MODEL_STATE_H

#include "util/json.h"

#define STATE_FILE "/var/lib/tbv/state.json"

/*
 * With no file, it gives a record of nothing. If the file cannot be used, it
 * gives NULL, and says why in *@problem unless that is NULL.
 */
json_object *read_state(const char **problem);
const char *this_boot(void);
bool is_of_this_boot(json_object *state);

#endif
