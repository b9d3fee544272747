// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Follows the escape sequences of ECMA-48 through a stream of bytes. */
#include "util/escape.h"

#define ESC 0x1b

bool in_escape(enum escape *state, unsigned char byte)
{
	if (byte == ESC) {
		*state = ESCAPE_BEGUN;
		return true;
	}
	switch (*state) {
	case ESCAPE_NONE:
		return false;
	case ESCAPE_BEGUN:
		if (byte == '[')
			*state = ESCAPE_CSI;
		else if (byte == ']')
			*state = ESCAPE_STRING;
		else if (byte >= '0')
			*state = ESCAPE_NONE;
		break;
	case ESCAPE_CSI:
		if (byte >= '@')
			*state = ESCAPE_NONE;
		break;
	case ESCAPE_STRING:
		if (byte == '\a')
			*state = ESCAPE_NONE;
		break;
	}
	return true;
}
