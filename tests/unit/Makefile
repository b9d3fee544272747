# SPDX-License-Identifier: GPL-2.0-only OR MIT

TOP := ../..
OBJ := $(TOP)/build/tests/unit
CC := clang
VARIANT = $(SANITIZED) -I$(TOP)/tests/fuzz

all: $(OBJ)/unit

include $(TOP)/tests/sim/engine.mk

vpath %victim.c $(TOP)/tests/fuzz

OBJECTS := $(patsubst %.c,$(OBJ)/%.o,$(sort $(wildcard *.c)) victim.c \
	relay_victim.c)

$(OBJECTS): $(wildcard $(TOP)/tests/fuzz/*.h)

$(OBJ)/unit: $(OBJECTS) $(OBJ)/checked_lock.o $(ENGINE_OBJECTS)
	$(CC) $(FLAGS) -o $@ $^ -lcmocka

.PHONY: all
