/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * The sum in vectors of any width. The file that includes this has defined
 * VECTOR_BYTES, VECTORISED, and the steps that need a processor's own calls.
 */

#include "collective/sum.h"

typedef float floats __attribute__((vector_size(VECTOR_BYTES)));
typedef uint32_t words __attribute__((vector_size(VECTOR_BYTES)));
typedef words unaligned_words __attribute__((aligned(1), may_alias));

#define STEP static inline VECTORISED __attribute__((always_inline))

/* One vector of 16-bit numbers makes two of fp32. */
struct wide {
	floats low, high;
};

STEP struct wide widen_vector(uint32_t type, const char *at)
{
	words bits = *(const unaligned_words *)at;

	if (type == TBV_FP16)
		return (struct wide){ WIDEN_FP16(at),
				      WIDEN_FP16(at + VECTOR_BYTES / 2) };
	if (type == TBV_BF16)
		return (struct wide){ (floats)(bits << 16),
				      (floats)(bits & 0xffff0000) };
	return (struct wide){ .low = (floats)bits };
}

STEP void narrow_vector(uint32_t type, char *at, struct wide sum)
{
	/* A NaN that came from bf16 has no bits to drop, and must get none. */
	floats nan =
		(floats)((words){} + (type == TBV_BF16 ? 0xffff0000 : ~0U));

	if (type == TBV_FP32) {
		*(unaligned_words *)at = (words)REPLACE_NAN(sum.low, nan);
		return;
	}
	if (__builtin_expect(MAY_HAVE_NAN(sum.low, sum.high), false))
		sum = (struct wide){ REPLACE_NAN(sum.low, nan),
				     REPLACE_NAN(sum.high, nan) };
	if (type == TBV_BF16) {
		*(unaligned_words *)at = (words)narrow_bf16(sum.low, sum.high);
	} else {
		NARROW_FP16(at, sum.low);
		NARROW_FP16(at + VECTOR_BYTES / 2, sum.high);
	}
}

STEP void sum_vector(uint32_t type, uint32_t ranks, char *to, const char *first,
		     size_t stride)
{
	struct wide sum = widen_vector(type, first);

#pragma GCC unroll 4
	for (size_t rank = 1; rank < ranks; rank++) {
		struct wide next = widen_vector(type, first + rank * stride);

		sum.low += next.low;
		sum.high += next.high;
	}
	narrow_vector(type, to, sum);
}

/* The last vector may overlap the one before, so an odd count leaves nothing over. */
STEP void sum_span(uint32_t type, uint32_t ranks, char *to, const char *first,
		   size_t stride, size_t bytes)
{
	size_t last = bytes - VECTOR_BYTES;

#pragma GCC unroll 4
	for (size_t at = 0; at < last; at += VECTOR_BYTES)
		sum_vector(type, ranks, to + at, first + at, stride);
	sum_vector(type, ranks, to + last, first + last, stride);
}

/* Constants give the usual numbers of ranks, and each type, a loop of their own. */
STEP void sum_type(uint32_t type, char *to, const char *first,
		   struct slots slots, uint32_t bytes)
{
	if (slots.ranks == 2)
		sum_span(type, 2, to, first, slots.bytes, bytes);
	else if (slots.ranks == 4)
		sum_span(type, 4, to, first, slots.bytes, bytes);
	else
		sum_span(type, slots.ranks, to, first, slots.bytes, bytes);
}

STEP void sum_vectors(char *to, const char *first, struct slots slots,
		      uint32_t call)
{
	uint32_t bytes = call_bytes(call);

	if (call_type(call) == TBV_BF16)
		sum_type(TBV_BF16, to, first, slots, bytes);
	else if (call_type(call) == TBV_FP16)
		sum_type(TBV_FP16, to, first, slots, bytes);
	else
		sum_type(TBV_FP32, to, first, slots, bytes);
}
