# SPDX-License-Identifier: GPL-2.0-only OR MIT
#
# provider-test is the runner of tests/verbs with the cases here.

BUILD := ../../../build
OBJ := $(BUILD)/tests/provider
CFLAGS ?= -O2 -g
FLAGS := -std=gnu11 -D_GNU_SOURCE -Wall -Wextra -Werror -pthread -I../../..

SHARED := $(patsubst ../%.c,$(BUILD)/tests/verbs/%.o,$(wildcard ../runner.c ../lib/*.c))
OWN := $(patsubst %.c,$(OBJ)/%.o,$(sort $(wildcard *.c)))

all:
	$(MAKE) -C .. $(SHARED:../%=%)
	$(MAKE) $(BUILD)/bin/provider-test

$(BUILD)/bin/provider-test: $(SHARED) $(OWN)
	@mkdir -p $(@D)
	$(CC) $(FLAGS) $(LDFLAGS) -Wl,--export-dynamic-symbol=write -o $@ $^ -libverbs

$(OBJ)/%.o: %.c $(wildcard ../*.h ../lib/*.h)
	@mkdir -p $(@D)
	$(CC) $(FLAGS) $(CFLAGS) -c -o $@ $<

.PHONY: all
