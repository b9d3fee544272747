# SPDX-License-Identifier: GPL-2.0-only OR MIT
#
# A provider needs headers that libibverbs does not install, so this takes them
# from the source of the installed rdma-core. See docs/dev/provider.md.

RDMA_CORE ?= /usr/src/rdma-core
PREFIX ?= /usr/local
BUILD ?= ../build/provider
CFLAGS ?= -O2 -g
PKG_CONFIG ?= pkg-config

# libibverbs 1.14.56.1 belongs to rdma-core 56.
RELEASE := $(word 3,$(subst ., ,$(shell $(PKG_CONFIG) --modversion libibverbs 2>/dev/null)))
VERBS_DIR := $(shell $(PKG_CONFIG) --variable=libdir libibverbs 2>/dev/null)/libibverbs
# libibverbs looks in its own folder first, and then where ld.so does.
LIBDIR ?= $(if $(filter $(PREFIX)/lib%,$(VERBS_DIR)),$(VERBS_DIR),$(PREFIX)/lib)

INCLUDE := $(BUILD)/include
STAMP := $(INCLUDE)/release-$(RELEASE)
LIBRARY = libusb4_rdma$(shell sed -n 's/.*VERBS_PROVIDER_SUFFIX "\(.*\)"/\1/p' $(INCLUDE)/config.h)
OBJECTS := $(patsubst %.c,$(BUILD)/%.o,$(filter-out features.c,$(sort $(wildcard *.c))))
FEATURES := $(shell sed -n 's/^.*ifdef TRY_//p' features.c)
FLAGS := -std=gnu11 -D_GNU_SOURCE -Wall -Wextra -Wno-unused-parameter -pthread \
	 -fPIC -fvisibility=hidden -I.. -isystem $(INCLUDE)
COMPILE = $(CC) $(FLAGS) $(CPPFLAGS) $(CFLAGS)
TRY = $(COMPILE) -fsyntax-only -Wno-error features.c

.PHONY: all headers install uninstall clean
.DELETE_ON_ERROR:

all: $(BUILD)/provider.so
headers: $(INCLUDE)/tbv_features.h

# The second name, which holds the ABI's number, lets it be used from here.
$(BUILD)/provider.so: $(OBJECTS)
	$(CC) $(FLAGS) $(CFLAGS) $(LDFLAGS) -shared -Wl,-z,defs,-soname,$(LIBRARY) \
		-o $@ $^ $(shell $(PKG_CONFIG) --libs libibverbs)
	ln -sf $(@F) $(@D)/$(LIBRARY)

$(BUILD)/%.o: %.c $(wildcard *.h) ../include/tbv-abi.h $(INCLUDE)/tbv_features.h
	$(COMPILE) -c -o $@ $<

$(INCLUDE)/tbv_features.h: features.c $(STAMP)
	@$(TRY)
	@for feature in $(FEATURES); do \
		if $(TRY) -DTRY_$$feature 2>/dev/null; then echo "#define HAVE_$$feature"; fi; \
	done >$@

# CMake gathers and generates the headers. None of the libraries is built.
$(STAMP):
	@test -n '$(RELEASE)' || { \
		echo "$(PKG_CONFIG) cannot find libibverbs. Install its development files." >&2; \
		exit 1; }
	@grep -qs '^set(PACKAGE_VERSION "$(RELEASE)\.' '$(RDMA_CORE)/CMakeLists.txt' || { \
		echo "rdma-core $(RELEASE) is installed, and its source is not in $(RDMA_CORE)." \
		     "Unpack it (apt-get source rdma-core) and set RDMA_CORE." >&2; exit 1; }
	@rm -rf $(INCLUDE) $(BUILD)/rdma-core && mkdir -p $(BUILD)
	@echo "Taking the headers of rdma-core $(RELEASE) from $(RDMA_CORE)"
	@(unset MAKEFLAGS CFLAGS; \
	  cmake -S '$(RDMA_CORE)' -B $(BUILD)/rdma-core -DNO_PYVERBS=1 -DNO_MAN_PAGES=1 \
		-DENABLE_RESOLVE_NEIGH=0 -DENABLE_VALGRIND=0 && \
	  cmake --build $(BUILD)/rdma-core --target kern-abi) >$(BUILD)/cmake.log 2>&1 || \
		{ cat $(BUILD)/cmake.log >&2; exit 1; }
	@cp -RL $(BUILD)/rdma-core/include $(INCLUDE)
	@rm -rf $(BUILD)/rdma-core
	@touch $@

# No file in /etc/libibverbs.d: each process chooses, with RDMAV_DRIVERS.
install: all
	install -D -m 644 $(BUILD)/provider.so '$(DESTDIR)$(LIBDIR)/$(LIBRARY)'
	$(if $(DESTDIR)$(filter $(VERBS_DIR),$(LIBDIR)),,-ldconfig)

uninstall:
	rm -f '$(DESTDIR)$(LIBDIR)'/libusb4_rdma-rdmav*.so

clean:
	rm -rf $(BUILD)
