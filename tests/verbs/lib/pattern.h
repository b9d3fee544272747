/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Seeded numbers and buffer contents, cheap enough for emulated CPUs. */
#ifndef PATTERN_H
#define PATTERN_H

#include <stddef.h>
#include <stdint.h>

/* What memory holds until something is meant to change it. */
#define BLANK 0xa5

uint64_t random_next(uint64_t *state);
uint64_t random_below(uint64_t *state, uint64_t limit);

/* No two words of a pattern are equal, so misplaced data shows. */
void pattern_fill(void *data, size_t length, uint64_t seed);
void pattern_check(const void *data, size_t length, uint64_t seed);
void blank_check(const void *data, size_t length);

#endif
