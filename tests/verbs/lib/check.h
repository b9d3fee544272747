/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Checks that end the process and say where and why. */
#ifndef CHECK_H
#define CHECK_H

#include <errno.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
#define KIB ((size_t)1 << 10)
#define MIB ((size_t)1 << 20)

enum exit_status {
	EXIT_USAGE = 2,
	EXIT_QP_FAILED = 3,
	EXIT_HUNG = 4,
	EXIT_PEER_LEFT = 5,
	EXIT_SKIPPED = 77,
};

#define PRINTF_LIKE(format_at) \
	__attribute__((format(printf, format_at, (format_at) + 1)))

_Noreturn void leave(int status, const char *format, ...) PRINTF_LIKE(2);
#define fail(...) leave(1, __VA_ARGS__)
#define skip(...) leave(EXIT_SKIPPED, __VA_ARGS__)

/* Makes failures inside @call name the caller's line. */
void set_position(const char *file, int line);
#define HERE(call) (set_position(__FILE__, __LINE__), (call))

/* Names what is being tried, for failure messages, and feeds the watchdog. */
void step(const char *format, ...) PRINTF_LIKE(1);

/* The process ends with EXIT_HUNG if it is not fed for @seconds. */
void watchdog_start(unsigned int seconds);
void watchdog_feed(void);

#define CHECK(condition) \
	((condition) ? (void)0 : HERE(fail("not true: %s", #condition)))

void check_equal(const char *what, long long got, long long wanted);
#define CHECK_EQ(got, wanted) HERE(check_equal(#got, (got), (wanted)))

/* For calls that return 0 on success, and errno or -1 on failure. */
void check_call(const char *call, int result);
#define MUST(call) HERE(check_call(#call, (call)))

/* For calls that return an object, or NULL with errno set. */
#define MADE(call)                                                    \
	({                                                            \
		typeof(call) object_ = (call);                        \
		if (!object_)                                         \
			HERE(fail("%s: %s", #call, strerror(errno))); \
		object_;                                              \
	})

void check_refused(const char *call, const void *object, int error);
#define REFUSED(call, error) HERE(check_refused(#call, (call), (error)))

/* Reads the number after @key in a file; an empty key means its start. */
long long read_number(const char *path, const char *key);

#endif
