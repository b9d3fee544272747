/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* For tests that must run in the middle of another task's system call. */
#ifndef PROCESSOR_H
#define PROCESSOR_H

/* The threads and processes that are started later stay there too. */
void stay_on_this_cpu(void);
/* This thread then runs as soon as it wakes and the kernel lets it. */
void become_urgent(void);

#endif
