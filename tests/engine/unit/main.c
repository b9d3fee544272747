// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Runs the unit tests that match $TEST_ONLY, and reports them as TAP. */

#include "unit.h"

int set_up(void **state __attribute__((unused)))
{
	victim_start();
	return 0;
}

int tear_down(void **state __attribute__((unused)))
{
	victim_stop();
	return 0;
}

int main(void)
{
	const char *only = getenv("TEST_ONLY");

	if (only && *only)
		cmocka_set_test_filter(only);
	cmocka_set_message_output(CM_OUTPUT_TAP);
	return test_hello() + test_link() + test_raw() + test_relay() +
			       test_security() + test_fdb() + test_transport() ?
		       1 :
		       0;
}
