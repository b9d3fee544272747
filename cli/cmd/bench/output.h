/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The forms that the result of tbv bench takes. */
#ifndef TBV_CMD_BENCH_OUTPUT_H
#define TBV_CMD_BENCH_OUTPUT_H

#include "util/json.h"

/* Adds the peak, its share of the link's rate, "verdict" and "advice". */
void judge_result(json_object *result, double least_percent);
const char *result_title(json_object *result);
void print_heading(json_object *result);
void print_row(json_object *row);
void print_verdict(json_object *result);
const char *result_csv(json_object *result);
const char *result_svg(json_object *result);

#endif
