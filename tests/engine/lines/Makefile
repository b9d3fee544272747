# SPDX-License-Identifier: GPL-2.0-only OR MIT

TOP := ../../..
OBJ := $(TOP)/build/tests/lines
VARIANT := -O2 -pthread

all: $(OBJ)/lines

include ../engine.mk

$(OBJ)/lines: $(OBJ)/lines.o $(NETWORK_OBJECTS) $(ENGINE_OBJECTS)
	$(CC) $(FLAGS) -o $@ $^

.PHONY: all
