/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The results table of nccl-tests. */
#ifndef TBV_CMD_LOG_TABLE_H
#define TBV_CMD_LOG_TABLE_H

#include "util/text.h"

struct table {
	/* From the last header: which columns follow the data type. */
	bool has_header;
	bool has_root;
	int columns_per_half;

	/* The start of a row that a log message interrupted. */
	char pending[128];

	char operation[32];
	long long rows;
	long long ranks;
	long long rank_zero_lines;
	long long wrong_values;
	double peak_busbw;
	double largest_size, largest_busbw;
	double smallest_size, smallest_time_us;
};

/* Text that holds no log message; @interrupted if one follows on its line. */
void table_take(struct table *table, char *text, bool interrupted);

#endif
