/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Each file has a group of tests of the engine. */
#ifndef TBV_UNIT_H
#define TBV_UNIT_H

#include <setjmp.h>
#include <stdarg.h>

#include "victim.h"

#include <cmocka.h>

/* Each test gets a fresh victim, whose memory is checked afterwards. */
#define TEST(name) static void name(void **state __attribute__((unused)))
#define CASE(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int set_up(void **state);
int tear_down(void **state);

static inline u64 counter(enum tbv_counter which)
{
	return victim.channel.link.counters[which];
}

int test_hello(void);
int test_link(void);
int test_raw(void);
int test_relay(void);
int test_security(void);
int test_fdb(void);
int test_transport(void);

#endif
