# SPDX-License-Identifier: GPL-2.0-only OR MIT

TOP := ../../..
OBJ := $(TOP)/build/tests/fuzz
CC := clang
VARIANT = $(SANITIZED) -fsanitize=fuzzer-no-link
TARGETS := $(addprefix $(OBJ)/fuzz-,hello link login relay transport)

all: $(TARGETS)

include ../engine.mk

$(filter-out %-hello,$(TARGETS)): $(OBJ)/victim.o
$(OBJ)/fuzz-login $(OBJ)/fuzz-relay: $(OBJ)/relay_victim.o

$(TARGETS): $(OBJ)/fuzz-%: $(OBJ)/%.o $(OBJ)/checked_lock.o $(ENGINE_OBJECTS)
	$(CC) $(FLAGS) -fsanitize=fuzzer -o $@ $^

.PHONY: all
