// SPDX-License-Identifier: GPL-2.0-only
/*
 * Write-combined memory is not cached, so each plain load goes all the way to
 * it. A streaming load fetches a whole line and serves the next three from that.
 */

#include <linux/mm.h>
#include <linux/string.h>

#include "kernel/compat/wc_copy.h"

#ifdef CONFIG_X86_64
#include <asm/fpu/api.h>

#define LINE 64

bool tbv_is_write_combined(const void *address)
{
	unsigned int level;
	pte_t *pte = lookup_address((unsigned long)address, &level);

	/* These two bits have the same place in pages of every size. */
	return pte && (pte_flags(ptep_get(pte)) & (_PAGE_PCD | _PAGE_PWT)) ==
			      cachemode2protval(_PAGE_CACHE_MODE_WC);
}

static void stream_line(void *to, const void *from)
{
	asm volatile("movntdqa   (%1), %%xmm0\n"
		     "movntdqa 16(%1), %%xmm1\n"
		     "movntdqa 32(%1), %%xmm2\n"
		     "movntdqa 48(%1), %%xmm3\n"
		     "movdqu %%xmm0,   (%0)\n"
		     "movdqu %%xmm1, 16(%0)\n"
		     "movdqu %%xmm2, 32(%0)\n"
		     "movdqu %%xmm3, 48(%0)\n"
		     :
		     : "r"(to), "r"(from)
		     : "memory");
}

/* Pages hold whole lines, so the first and the last can be read whole too. */
void tbv_read_combined(void *to, const void *from, size_t length)
{
	size_t skip = (uintptr_t)from % LINE;
	u8 line[LINE];

	if (!cpu_feature_enabled(X86_FEATURE_XMM4_1) || !irq_fpu_usable()) {
		memcpy(to, from, length);
		return;
	}
	kernel_fpu_begin();
	/* Streaming loads could pass the load that told us of the data. */
	mb();
	for (from -= skip; length; from += LINE, skip = 0) {
		size_t part = min(length, LINE - skip);

		stream_line(part == LINE ? to : line, from);
		if (part != LINE)
			memcpy(to, line + skip, part);
		to += part;
		length -= part;
	}
	kernel_fpu_end();
}

#else

bool tbv_is_write_combined(const void *address)
{
	return false;
}

void tbv_read_combined(void *to, const void *from, size_t length)
{
	memcpy(to, from, length);
}

#endif
