# SPDX-License-Identifier: GPL-2.0-only OR MIT

TOP := ../..
OBJ := $(TOP)/build/bench/engine
VARIANT := -O2
PROGRAMS := $(OBJ)/simulated $(OBJ)/native $(OBJ)/costed

all: $(PROGRAMS)

run: $(PROGRAMS)
	@$(OBJ)/simulated $(OBJ)/simulated.json
	@$(OBJ)/native $(OBJ)/native.json
	@$(OBJ)/costed $(OBJ)/costed.json <$(OBJ)/native.json

include $(TOP)/tests/engine/engine.mk

# As in the kernel, the engine has no vector registers.
$(ENGINE_OBJECTS): VARIANT += -mgeneral-regs-only

$(OBJ)/simulated: $(NETWORK_OBJECTS)
$(OBJ)/costed: $(OBJ)/cores.o $(NETWORK_OBJECTS)
$(OBJ)/native: $(OBJ)/bare.o $(OBJ)/ends.o
$(OBJ)/ends.o: VARIANT += -mclflushopt

$(PROGRAMS): %: %.o $(OBJ)/report.o $(ENGINE_OBJECTS)
	$(CC) $(FLAGS) -o $@ $^ -ljson-c

.PHONY: all run
