# SPDX-License-Identifier: GPL-2.0-only OR MIT

TOP := ../../..
OBJ := $(TOP)/build/tests/unit
CC := clang
VARIANT = $(SANITIZED)

all: $(OBJ)/unit

include ../engine.mk

OBJECTS := $(patsubst %.c,$(OBJ)/%.o,$(sort $(wildcard *.c)) victim.c \
	relay_victim.c)

$(OBJ)/unit: $(OBJECTS) $(OBJ)/checked_lock.o $(ENGINE_OBJECTS)
	$(CC) $(FLAGS) -o $@ $^ -lcmocka

.PHONY: all
