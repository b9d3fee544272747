// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Reads what the kernel has logged. */
#include "kernel_log.h"

#include <fcntl.h>
#include <unistd.h>

#include "check.h"

static int kmsg = -1;

void kernel_log_start(void)
{
	kmsg = open("/dev/kmsg", O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	if (kmsg < 0)
		skip("cannot read the kernel's log: %s", strerror(errno));
	CHECK(lseek(kmsg, 0, SEEK_END) >= 0);
}

bool kernel_log_has(const char *text)
{
	bool found = false;
	char record[8192];
	ssize_t length;

	while ((length = read(kmsg, record, sizeof(record))) > 0)
		found |= memmem(record, length, text, strlen(text)) != NULL;
	CHECK_EQ(errno, EAGAIN);
	return found;
}
