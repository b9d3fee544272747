# SPDX-License-Identifier: GPL-2.0-only OR MIT

../../build/bin/bench-offset: offset.c $(wildcard ../../tests/verbs/lib/*)
	@mkdir -p $(@D)
	$(CC) -std=gnu11 -D_GNU_SOURCE -Wall -Wextra -Werror -O2 -pthread \
		-o $@ $(filter %.c,$^) -libverbs
