// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The sum with AVX-512. */

#ifdef __x86_64__
#include <immintrin.h>
#include <stdint.h>

#define VECTOR_BYTES AVX512_BYTES
#define VECTORISED __attribute__((target("avx512bw")))
#define WIDEN_FP16(at) _mm512_cvtph_ps(_mm256_loadu_si256((const void *)(at)))
#define NARROW_FP16(at, sum)              \
	_mm256_storeu_si256((void *)(at), \
			    _mm512_cvtps_ph(sum, _MM_FROUND_TO_NEAREST_INT))
/* The table has a digit for each class of number, and the NaNs are its lowest two. */
#define REPLACE_NAN(sum, nan) \
	_mm512_fixupimm_ps(nan, sum, _mm512_set1_epi32(0x11111100), 0)
/* Replacing is quicker here than looking first. */
#define MAY_HAVE_NAN(a, b) true

static inline VECTORISED __m512i narrow_bf16(__m512 even, __m512 odd)
{
	/* These take the lower half of each number, from @even and @odd in turn. */
	const __m512i lower = _mm512_set_epi16(62, 30, 60, 28, 58, 26, 56, 24,
					       54, 22, 52, 20, 50, 18, 48, 16,
					       46, 14, 44, 12, 42, 10, 40, 8,
					       38, 6, 36, 4, 34, 2, 32, 0);
	const __m512i one = _mm512_set1_epi16(1);
	__m512i dropped =
		_mm512_permutex2var_epi16((__m512i)even, lower, (__m512i)odd);
	__m512i kept = _mm512_permutex2var_epi16((__m512i)even, lower | one,
						 (__m512i)odd);
	/* An odd @kept lifts a tie above the half. */
	__mmask32 rounds_up = _mm512_cmpgt_epu16_mask(
		dropped | (kept & one), _mm512_set1_epi16(INT16_MIN));

	return _mm512_mask_add_epi16(kept, rounds_up, kept, one);
}

#include "collective/sum_vectors.h"

VECTORISED void sum_avx512(char *to, const char *first, struct slots slots,
			   uint32_t call)
{
	sum_vectors(to, first, slots, call);
}
#endif
