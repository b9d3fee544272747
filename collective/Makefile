# SPDX-License-Identifier: GPL-2.0-only OR MIT
#
# The library needs only a C compiler and libibverbs. The goal "front" also needs
# clang, its offload bundler, lld and llvm, which build the GPU's kernel.

PREFIX ?= /usr/local
# LIBDIR is the provider's.
LIBRARYDIR ?= $(PREFIX)/lib
INCLUDEDIR ?= $(PREFIX)/include
MANDIR ?= $(PREFIX)/share/man
# tbv looks for the front here.
FRONTDIR = $(PREFIX)/lib/tbv
PKG_CONFIG ?= pkg-config
CFLAGS ?= -O2 -g
WERROR ?= -Werror
CLANG ?= clang
AMD_GPUS ?= gfx1151 gfx1150 gfx1103 gfx1100 gfx1101 gfx1102 gfx1200 gfx1201

OUT ?= ../build/collective
NAME := libtbv-collective.so
SONAME := $(NAME).1
OBJECTS := $(patsubst %.c,$(OUT)/%.o,$(sort $(wildcard *.c)))
FRONT_OBJECTS := $(patsubst %.c,$(OUT)/%.o, \
	$(filter-out front/kernel.c,$(sort $(wildcard front/*.c))))
FRONTS := libtbv-front.so libtbv-front-rccl.so libtbv-front-nccl.so
HEADERS := $(wildcard *.h front/*.h)
FLAGS := -std=gnu11 -Wall -Wextra $(WERROR) -fno-strict-aliasing -I..
LINK = $(CC) $(CFLAGS) $(LDFLAGS) -shared -Wl,-soname,$(@F) -o $@
VERBS = $$($(PKG_CONFIG) --libs libibverbs)

all: $(OUT)/$(NAME)
front: $(addprefix $(OUT)/,$(FRONTS))

$(OUT)/%.o: %.c $(HEADERS)
	@mkdir -p $(@D)
	$(CC) $(FLAGS) -D_GNU_SOURCE -fPIC -Wa,-I$(OUT) \
		$$($(PKG_CONFIG) --cflags libibverbs) $(CPPFLAGS) $(CFLAGS) -c -o $@ $<

$(OUT)/$(SONAME): $(OBJECTS) library.map
	$(LINK) -Wl,--version-script=library.map $(OBJECTS) $(VERBS)

$(OUT)/$(NAME): $(OUT)/$(SONAME)
	ln -sf $(SONAME) $@

KERNEL = $(CLANG) $(FLAGS) -O2 -ffreestanding -nogpulib -o $@ $<

need-clang:
	@command -v $(CLANG) >/dev/null || \
		{ echo 'The front needs clang 19 or later, its tools, lld and llvm.' >&2; exit 1; }

$(OUT)/%.hsaco: front/kernel.c $(HEADERS) | need-clang
	@mkdir -p $(@D)
	$(KERNEL) --target=amdgcn-amd-amdhsa -mcpu=$* -nostdlib

# HIP takes the code for its GPU out of this bundle, which must list a host too.
$(OUT)/kernel.hipfb: $(AMD_GPUS:%=$(OUT)/%.hsaco)
	$$($(CLANG) -print-prog-name=clang-offload-bundler) --type=o --bundle-align=4096 \
		--targets=host-x86_64-unknown-linux-gnu --input=/dev/null \
		$(AMD_GPUS:%=--targets=hipv4-amdgcn-amd-amdhsa--%) $(^:%=--input=%) --output=$@

# NVIDIA's driver compiles this for any GPU from Volta on.
$(OUT)/kernel.ptx: front/kernel.c $(HEADERS) | need-clang
	@mkdir -p $(@D)
	$(KERNEL) --target=nvptx64-nvidia-cuda -march=sm_70 --cuda-feature=+ptx70 -S

$(OUT)/front/gpu.o: $(OUT)/kernel.hipfb $(OUT)/kernel.ptx

$(OUT)/libtbv-front.so: $(FRONT_OBJECTS) $(OBJECTS) front/front.map
	$(LINK) -Wl,--version-script=front/front.map $(filter %.o,$^) $(VERBS) -ldl -pthread

# A program that opens one of these finds our calls first, and the real library's
# after them. An empty library stands for that one while we link.
$(OUT)/libtbv-front-rccl.so: REAL := librccl.so.1
$(OUT)/libtbv-front-nccl.so: REAL := libnccl.so.2
$(OUT)/libtbv-front-%.so: $(OUT)/libtbv-front.so
	$(CC) -shared -Wl,-soname,$(REAL) -o $@.real -x c /dev/null
	$(LINK) -Wl,--no-as-needed,-rpath,'$$ORIGIN' $< $@.real
	rm $@.real

$(OUT)/tbv-collective.3: tbv-collective.3.scd
	@mkdir -p $(@D)
	scdoc <$< >$@.new && mv $@.new $@

install: all $(OUT)/tbv-collective.3
	install -Dm644 -t '$(DESTDIR)$(LIBRARYDIR)' $(OUT)/$(SONAME)
	ln -sf $(SONAME) '$(DESTDIR)$(LIBRARYDIR)/$(NAME)'
	install -Dm644 -t '$(DESTDIR)$(INCLUDEDIR)' tbv-collective.h
	install -Dm644 -t '$(DESTDIR)$(MANDIR)/man3' $(OUT)/tbv-collective.3
	sed 's|@VERSION@|$(file <../VERSION)|; s|@INCLUDEDIR@|$(INCLUDEDIR)|; s|@LIBRARYDIR@|$(LIBRARYDIR)|' \
		tbv-collective.pc.in | \
		install -Dm644 /dev/stdin '$(DESTDIR)$(LIBRARYDIR)/pkgconfig/tbv-collective.pc'
	$(if $(DESTDIR),,-ldconfig)

install-front: front
	install -Dm644 -t '$(DESTDIR)$(FRONTDIR)' $(addprefix $(OUT)/,$(FRONTS))

uninstall:
	rm -f $(foreach file,$(NAME) $(SONAME) pkgconfig/tbv-collective.pc,'$(DESTDIR)$(LIBRARYDIR)/$(file)') \
		$(foreach file,$(FRONTS),'$(DESTDIR)$(FRONTDIR)/$(file)') \
		'$(DESTDIR)$(INCLUDEDIR)/tbv-collective.h' '$(DESTDIR)$(MANDIR)/man3/tbv-collective.3'

.PHONY: all front need-clang install install-front uninstall
