/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * A test is a function that runs on both sides at once, each time in a new
 * process that has just opened the device. It passes by returning. What it
 * leaves behind is freed when that process ends.
 */
#ifndef TEST_H
#define TEST_H

#include "lib/endpoint.h"
#include "lib/options.h"
#include "lib/pattern.h"
#include "lib/peer.h"

/* How often tests that make random choices repeat. */
extern uint64_t test_rounds;

void test_register(const char *name, void (*function)(void));

#define TEST(group, name)                                                   \
	static void group##_##name(void);                                   \
	__attribute__((constructor)) static void add_##group##_##name(void) \
	{                                                                   \
		test_register(#group "." #name, group##_##name);            \
	}                                                                   \
	static void group##_##name(void)

#endif
