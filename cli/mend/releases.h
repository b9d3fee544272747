/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The releases of rdma-core that mended its rxe provider, and how to tell one. */
#ifndef TBV_MEND_RELEASES_H
#define TBV_MEND_RELEASES_H

#include <string.h>

#define FULL_QUEUE_MENDED 39
#define END_POLL_MENDED 55
#define NEXT_POLL_MENDED 59
#define INLINE_LISTS_MENDED 64

/* From a path in @text that ends in libibverbs.so.1.N.RELEASE.POINT, or else 0. */
static inline int release_in(const char *text)
{
	static const char name[] = "/libibverbs.so.1.";
	const char *next = strstr(text, name);
	int release = 0;

	if (!next)
		return 0;
	next += strlen(name);
	next += strspn(next, "0123456789");
	if (*next++ != '.')
		return 0;
	/* New headers turn strtol() into a symbol that old C libraries lack. */
	while (*next >= '0' && *next <= '9' && release < 1000)
		release = 10 * release + *next++ - '0';
	return release;
}

#endif
