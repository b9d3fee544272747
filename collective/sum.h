/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Sums a set of slots on the CPU. Every method gives the same bits. */
#ifndef TBV_COLLECTIVE_SUM_H
#define TBV_COLLECTIVE_SUM_H

#include <stdbool.h>

#include "collective/slots.h"

#define AVX2_BYTES 32
#define AVX512_BYTES 64

enum sum_method {
	SUM_PLAIN,
	SUM_AVX2,
	SUM_AVX512,
	SUM_METHODS
};

/* The quickest that this processor has. It has all before that one too. */
enum sum_method sum_best_method(void);
/* @to must lie outside the slots. */
void sum_slots(enum sum_method method, void *to, const char *first,
	       struct slots slots, uint32_t call);

/* Each needs a call of at least one vector. */
void sum_avx2(char *to, const char *first, struct slots slots, uint32_t call);
void sum_avx512(char *to, const char *first, struct slots slots, uint32_t call);

#endif
