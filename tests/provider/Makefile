# SPDX-License-Identifier: GPL-2.0-only OR MIT
#
# provider-test is the runner of tests/verbs with the cases here.

BUILD := ../../build
OBJ := $(BUILD)/tests/provider
CFLAGS ?= -O2 -g
FLAGS := -std=gnu11 -D_GNU_SOURCE -Wall -Wextra -Werror -pthread -I../..

SHARED := $(patsubst ../%.c,$(BUILD)/tests/%.o,$(wildcard ../verbs/runner.c ../verbs/lib/*.c))
OWN := $(patsubst cases/%.c,$(OBJ)/%.o,$(sort $(wildcard cases/*.c)))

all:
	$(MAKE) -C ../verbs $(SHARED)
	$(MAKE) $(BUILD)/bin/provider-test

$(BUILD)/bin/provider-test: $(SHARED) $(OWN)
	@mkdir -p $(@D)
	$(CC) $(FLAGS) $(LDFLAGS) -Wl,--export-dynamic-symbol=write -o $@ $^ -libverbs

$(OBJ)/%.o: cases/%.c $(wildcard ../verbs/*.h ../verbs/lib/*.h)
	@mkdir -p $(@D)
	$(CC) $(FLAGS) $(CFLAGS) -c -o $@ $<

.PHONY: all
