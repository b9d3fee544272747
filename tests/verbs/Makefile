# SPDX-License-Identifier: GPL-2.0-only OR MIT

BUILD := ../../build
OBJ := $(BUILD)/tests/verbs
CFLAGS ?= -O2 -g
FLAGS := -std=gnu11 -D_GNU_SOURCE -Wall -Wextra -Werror -pthread

objects = $(patsubst %.c,$(OBJ)/%.o,$(sort $(wildcard $(1))))

all: $(BUILD)/bin/verbs-test $(BUILD)/bin/verbs-traffic

$(BUILD)/bin/verbs-test: $(call objects,runner.c cases/*.c lib/*.c)
$(BUILD)/bin/verbs-traffic: $(call objects,traffic.c lib/*.c)

$(BUILD)/bin/%:
	@mkdir -p $(@D)
	$(CC) $(FLAGS) $(LDFLAGS) -o $@ $^ -libverbs

$(OBJ)/%.o: %.c $(wildcard *.h lib/*.h)
	@mkdir -p $(@D)
	$(CC) $(FLAGS) $(CFLAGS) -c -o $@ $<

.PHONY: all
