// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Preloaded, it spoils the value that setenv() replaces. POSIX allows that and
 * musl frees it, while glibc keeps it and so hides a stale pointer.
 */
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

int setenv(const char *name, const char *value, int replace)
{
	typeof(setenv) *real = (typeof(setenv) *)dlsym(RTLD_NEXT, "setenv");
	char *old = getenv(name);
	int result = real(name, value, replace);

	if (old && old != getenv(name))
		memset(old, '?', strlen(old));
	return result;
}
