/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The size of a model, and whether the nodes can hold it. */
#ifndef TBV_CMD_PLAN_MODEL_H
#define TBV_CMD_PLAN_MODEL_H

#include "util/json.h"

struct model_arguments {
	const char *parameters, *bytes, *precision, *memory;
};

struct model {
	double billions, bytes_per_parameter;
	/* What the GPUs of one node can use, and how that is known. */
	double node_gb;
	const char *node_source;
};

struct model read_model(const struct model_arguments *given);
double weights_gb(const struct model *model);
/* With gradients and Adam's state. */
double training_gb(const struct model *model);
void plan_fit(json_object *fit, const struct model *model, long nodes,
	      bool training);
void print_fit(json_object *fit);

#endif
