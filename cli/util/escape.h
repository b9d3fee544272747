/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* A terminal's escape sequences, such as colours, in other programs' output. */
#ifndef TBV_UTIL_ESCAPE_H
#define TBV_UTIL_ESCAPE_H

#include <stdbool.h>

enum escape {
	ESCAPE_NONE,
	ESCAPE_BEGUN,
	ESCAPE_CSI,
	ESCAPE_STRING
};

/* Takes each byte of a line in turn. Gives whether it is part of a sequence. */
bool in_escape(enum escape *state, unsigned char byte);

#endif
