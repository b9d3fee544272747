// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The sum with AVX2. */

#ifdef __x86_64__
#include <immintrin.h>

#define VECTOR_BYTES AVX2_BYTES
#define VECTORISED __attribute__((target("avx2,f16c")))
#define WIDEN_FP16(at) _mm256_cvtph_ps(_mm_loadu_si128((const void *)(at)))
#define NARROW_FP16(at, sum)           \
	_mm_storeu_si128((void *)(at), \
			 _mm256_cvtps_ph(sum, _MM_FROUND_TO_NEAREST_INT))
#define REPLACE_NAN(sum, nan)       \
	((__m256)((__m256i)(sum) |  \
		  ((__m256i)(nan) & \
		   (__m256i)_mm256_cmp_ps(sum, sum, _CMP_UNORD_Q))))
#define MAY_HAVE_NAN(a, b) _mm256_movemask_ps(_mm256_cmp_ps(a, b, _CMP_UNORD_Q))

static inline VECTORISED __m256i narrow_bf16(__m256 even, __m256 odd)
{
	__m256i low = (__m256i)even, high = (__m256i)odd;
	__m256i kept =
		_mm256_blend_epi16(_mm256_srli_epi32(low, 16), high, 0xaa);
	__m256i dropped =
		_mm256_blend_epi16(low, _mm256_slli_epi32(high, 16), 0xaa);
	/* The top bit stays set above a half, and at a half if @kept is odd. */
	__m256i rounds_up =
		_mm256_subs_epu16(dropped, ~kept & _mm256_set1_epi16(1));

	return _mm256_sub_epi16(kept, _mm256_srai_epi16(rounds_up, 15));
}

#include "collective/sum_vectors.h"

VECTORISED void sum_avx2(char *to, const char *first, struct slots slots,
			 uint32_t call)
{
	sum_vectors(to, first, slots, call);
}
#endif
