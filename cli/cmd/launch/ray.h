/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* A Ray cluster of the job's own, for vLLM. */
#ifndef TBV_CMD_LAUNCH_RAY_H
#define TBV_CMD_LAUNCH_RAY_H

#include "cmd/launch/launch.h"

/* Returns once Ray has the GPUs of every host. */
void start_ray(struct launch *launch, long port);

#endif
