/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The values of options, with units as people type them. */
#ifndef TBV_UTIL_QUANTITY_H
#define TBV_UTIL_QUANTITY_H

#include "util/text.h"

/* What a bare number means, and what the result is in. */
enum unit {
	NO_UNIT,
	PERCENT,
	SECONDS,
	BILLIONS,
	GIGABYTES,
	GIGABITS_A_SECOND,
	GIGABYTES_A_SECOND,
};

/* Each gives @otherwise for a NULL @text, and ends the program on a bad one. */
double option_real(const char *name, const char *text, enum unit unit,
		   double otherwise, double least, double most);
long option_whole(const char *name, const char *text, long otherwise,
		  long least, long most);
/* K, M, G and T are powers of 1024 here. */
long long option_bytes(const char *name, const char *text, long long otherwise);
/* The index of @text among @choices; the first is the default. */
int option_choice(const char *name, const char *text,
		  const char *const *choices);

#endif
