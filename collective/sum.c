// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Chooses the vectors, and sums the calls that are too short for them. */

#include "collective/sum.h"

#include "collective/number.h"

static void sum_plain(char *to, const char *first, struct slots slots,
		      uint32_t call)
{
	uint32_t type = call_type(call);

	for (uint32_t at = 0; at < call_bytes(call); at += type_bytes(type))
		sum_number(type, to + at, first + at, slots.bytes, slots.ranks);
}

#ifdef __x86_64__
#include <xmmintrin.h>

/* Every processor with AVX2 has F16C too. */
enum sum_method sum_best_method(void)
{
	if (__builtin_cpu_supports("avx512bw"))
		return SUM_AVX512;
	return __builtin_cpu_supports("avx2") ? SUM_AVX2 : SUM_PLAIN;
}

void sum_slots(enum sum_method method, void *to, const char *first,
	       struct slots slots, uint32_t call)
{
	unsigned int callers = _mm_getcsr();
	/* A rank that flushes subnormals, or rounds otherwise, would get other bits. */
	bool unusual = (callers & ~_MM_EXCEPT_MASK) != _MM_MASK_MASK;

	if (unusual)
		_mm_setcsr(_MM_MASK_MASK);
	if (method == SUM_AVX512 && call_bytes(call) >= AVX512_BYTES)
		sum_avx512(to, first, slots, call);
	else if (method >= SUM_AVX2 && call_bytes(call) >= AVX2_BYTES)
		sum_avx2(to, first, slots, call);
	else
		sum_plain(to, first, slots, call);
	if (unusual)
		_mm_setcsr(callers);
}
#else
enum sum_method sum_best_method(void)
{
	return SUM_PLAIN;
}

void sum_slots(enum sum_method method, void *to, const char *first,
	       struct slots slots, uint32_t call)
{
	(void)method;
	sum_plain(to, first, slots, call);
}
#endif
