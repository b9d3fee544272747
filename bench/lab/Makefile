# SPDX-License-Identifier: GPL-2.0-only OR MIT

BIN := ../../build/bin

all: $(BIN)/bench-offset $(BIN)/bench-exchange

$(BIN)/bench-%: %.c $(wildcard ../../tests/verbs/lib/*)
	@mkdir -p $(@D)
	$(CC) -std=gnu11 -D_GNU_SOURCE -Wall -Wextra -Werror -O2 -pthread \
		-o $@ $(filter %.c,$^) -libverbs
