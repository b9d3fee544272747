# SPDX-License-Identifier: GPL-2.0-only OR MIT
#
# Builds the engine and the hosts that run it into $(OBJ), with $(CC) and
# $(VARIANT). The including Makefile sets those and TOP.

# The folder that holds engine/.
SOURCE ?= $(TOP)
HOSTS := $(TOP)/tests/engine/host
FLAGS = -std=gnu11 -D_GNU_SOURCE -Wall -Wextra -Werror -fno-strict-aliasing \
	-g -I$(SOURCE) -I$(HOSTS) $(VARIANT)
SANITIZED := -O1 -DTBV_CHECK_LOCKS -fsanitize=address,undefined \
	-fno-sanitize-recover=all

engine_files = $(sort $(wildcard $(SOURCE)/engine/$1 $(SOURCE)/engine/*/$1))
ENGINE_OBJECTS := $(patsubst $(SOURCE)/%.c,$(OBJ)/%.o,$(call engine_files,*.c)) \
	$(OBJ)/memory_host.o $(OBJ)/relay_host.o
NETWORK_OBJECTS := $(addprefix $(OBJ)/,cable.o clock.o network.o mesh.o transfer.o)
HEADERS := $(wildcard *.h $(HOSTS)/*.h) $(call engine_files,*.h)

vpath %.c $(HOSTS)

$(OBJ)/engine/%.o: $(SOURCE)/engine/%.c $(HEADERS)
	@mkdir -p $(@D)
	$(CC) $(FLAGS) -c -o $@ $<

$(OBJ)/%.o: %.c $(HEADERS)
	@mkdir -p $(@D)
	$(CC) $(FLAGS) -c -o $@ $<
