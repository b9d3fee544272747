# SPDX-License-Identifier: GPL-2.0-only OR MIT

TOP := ../../..
OBJ := $(TOP)/build/tests/sim
CC := clang
VARIANT = $(SANITIZED)

all: $(OBJ)/sim

include ../engine.mk

$(OBJ)/sim: $(patsubst %.c,$(OBJ)/%.o,$(sort $(wildcard *.c scripts/*.c))) \
		$(OBJ)/checked_lock.o $(NETWORK_OBJECTS) $(ENGINE_OBJECTS)
	$(CC) $(FLAGS) -o $@ $^

.PHONY: all
