# SPDX-License-Identifier: GPL-2.0-only
#
# The kernel to build for. Either variable gives the other.

KVER ?= $(or $(if $(KDIR),$(shell cat '$(KDIR)/include/config/kernel.release' 2>/dev/null)),$(shell uname -r))
KVER := $(KVER)
KDIR ?= /lib/modules/$(KVER)/build
