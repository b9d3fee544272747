# SPDX-License-Identifier: GPL-2.0-only OR MIT

TOP := ../..
OBJ := $(TOP)/build/bench/engine
VARIANT := -O2 -pthread
PROGRAMS := $(OBJ)/simulated $(OBJ)/native

all: $(PROGRAMS)

run: $(PROGRAMS)
	@set -e; for program in $^; do $$program $$program.json; done

include $(TOP)/tests/engine/engine.mk

# As in the kernel, the engine has no vector registers.
$(ENGINE_OBJECTS): VARIANT += -mgeneral-regs-only

$(OBJ)/simulated: $(NETWORK_OBJECTS)
$(OBJ)/native: $(OBJ)/ends.o

$(PROGRAMS): %: %.o $(OBJ)/report.o $(ENGINE_OBJECTS)
	$(CC) $(FLAGS) -o $@ $^ -ljson-c

.PHONY: all run
