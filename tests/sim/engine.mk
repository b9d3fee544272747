# SPDX-License-Identifier: GPL-2.0-only OR MIT
#
# Builds the engine and the in-memory host into $(OBJ), with $(CC) and
# $(VARIANT). The including Makefile sets those and TOP.

ENGINE ?= $(TOP)/engine
SIM := $(TOP)/tests/sim
FLAGS = -std=gnu11 -D_GNU_SOURCE -Wall -Wextra -Werror -fno-strict-aliasing \
	-g -I$(ENGINE) -I$(SIM) -I$(SIM)/host $(VARIANT)
SANITIZED := -O1 -DTBV_CHECK_LOCKS -fsanitize=address,undefined \
	-fno-sanitize-recover=all

ENGINE_OBJECTS := $(patsubst $(ENGINE)/%.c,$(OBJ)/engine/%.o,\
	$(sort $(wildcard $(ENGINE)/*.c))) $(OBJ)/memory_host.o \
	$(OBJ)/relay_host.o
HEADERS := $(wildcard *.h $(ENGINE)/*.h $(SIM)/*.h $(SIM)/host/*.h)

vpath %.c $(SIM) $(SIM)/host

$(OBJ)/engine/%.o: $(ENGINE)/%.c $(HEADERS)
	@mkdir -p $(@D)
	$(CC) $(FLAGS) -c -o $@ $<

$(OBJ)/%.o: %.c $(HEADERS)
	@mkdir -p $(@D)
	$(CC) $(FLAGS) -c -o $@ $<
