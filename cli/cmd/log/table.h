/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The tables of results that nccl-tests prints. */
#ifndef TBV_CMD_LOG_TABLE_H
#define TBV_CMD_LOG_TABLE_H

#include "util/text.h"

#define MAX_TABLES 64
/* Smaller messages are bound by latency, and say nothing of the link's rate. */
#define LARGE_MESSAGE (16 * MIB)

struct table {
	char operation[32];
	long long rows;
	long long ranks;
	long long rank_zero_lines;
	long long wrong_values;
	double peak_busbw;
	double largest_size, largest_busbw;
	double smallest_size, smallest_time_us;
};

struct tables {
	/* Beyond this many, the last is the worst of the rest. */
	struct table table[MAX_TABLES];
	size_t count;
	long long all_rows;

	struct table open;
	double last_size;
	/* From the last header: which columns follow the data type. */
	bool has_header;
	bool has_root;
	int columns_per_half;
	/* The start of a row that a log message interrupted. */
	char pending[128];
};

/* Text that holds no log message; @interrupted if one follows on its line. */
void tables_take(struct tables *tables, char *text, bool interrupted);
void tables_end_file(struct tables *tables);
bool is_worse(const struct table *table, const struct table *other);
bool has_wrong_values(const struct tables *tables);

#endif
