# SPDX-License-Identifier: GPL-2.0-only OR MIT
#
# mac-test is built on the library of tests/verbs.

BUILD := ../../../build
CFLAGS ?= -O2 -g
FLAGS := -std=gnu11 -D_GNU_SOURCE -Wall -Wextra -Werror -pthread

SHARED := $(patsubst ../%.c,$(BUILD)/tests/verbs/%.o,$(wildcard ../lib/*.c))

all:
	$(MAKE) -C .. $(SHARED:../%=%)
	$(MAKE) $(BUILD)/bin/mac-test

$(BUILD)/bin/mac-test: $(wildcard *.[ch] ../lib/*.h) $(SHARED)
	@mkdir -p $(@D)
	$(CC) $(FLAGS) $(CFLAGS) $(LDFLAGS) -o $@ $(filter %.c %.o,$^) -libverbs

.PHONY: all
