# SPDX-License-Identifier: GPL-2.0-only OR MIT
#
# The goals in this file take their tools from the lab's Debian image. Those in
# packaging/install.mk, the default among them, use the host's own.

MAKEFLAGS += --no-print-directory

GUEST_PROGRAM_DIRS := $(dir $(wildcard \
	tests/verbs/Makefile tests/verbs/mac/Makefile examples/Makefile cli/Makefile))

RUN_OPTIONS = $(if $(SHARD),--shard $(SHARD)) $(if $(RESUME),--resume) \
	$(if $(TEST_JOBS),--jobs $(TEST_JOBS))

include packaging/install.mk

.PHONY: demo shell test test-full test-soak bench lint format \
	guest-programs clean help

demo: ## boot two emulated hosts and run RDMA between them
	@lab/run tests/guest/demo.sh

shell: ## open a console on each of two emulated hosts
	@lab/run --shell

# One suite leaves much of two cores idle while it boots, builds or waits for a timer.
test test-full: TEST_JOBS ?= $(if $(TESTS),1,2)

test: ## run the quick tests (TESTS="SUITE SUITE:TEST" picks some)
	@set -f; tests/run $(RUN_OPTIONS) $(TESTS)

test-full: ## run every kind of test (SHARD=1/4 a part; RESUME=1 what has not passed)
	@set -f; tests/run --full $(RUN_OPTIONS) $(TESTS)

test-soak: ## repeat faults and fuzz for hours (SHARD= and RESUME= as for test-full)
	@set -f; tests/run --soak $(RUN_OPTIONS) $(TESTS)

bench: ## measure speed and work, and write a table, JSON and plots
	@bench/run

lint: ## check format, style and links (PATHS="DIR FILE" picks some)
	@$(if $(filter . provider%,$(or $(PATHS),.)), \
		lab/enter --image provider make -s -C provider headers)
	@lab/enter --image dev .ci/lint $(PATHS)

format: ## reformat the C sources (PATHS= as for lint)
	@lab/enter --image dev .ci/lint --format $(PATHS)

# lab/run calls this inside the image.
guest-programs:
	@set -e; for dir in $(GUEST_PROGRAM_DIRS); do $(MAKE) -C $$dir; done

clean: ## remove everything under build/
	rm -rf build

help: ## list these goals
	@sed -n 's/^\([a-z_-]*\):.*## /\1\t/p' $(MAKEFILE_LIST) | expand -t 20
