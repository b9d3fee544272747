/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* What a container needs from the host. */
#ifndef TBV_CMD_ENV_CONTAINER_H
#define TBV_CMD_ENV_CONTAINER_H

#include "util/text.h"

/* For docker run, or else for podman run. */
void add_container_flags(struct list *flags, bool docker);

#endif
