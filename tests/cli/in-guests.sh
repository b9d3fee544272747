#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR MIT
#
# Usage: lab/run tests/cli/in-guests.sh PART...
#
# Runs tests/cli/guest/PART.sh for each PART, from hosts with nothing configured.
set -u
# shellcheck source=lib.sh
. tests/cli/lib.sh
# shellcheck source=guest/lib.sh
. tests/cli/guest/lib.sh

# Where an ordinary user and SSH find it.
cp build/bin/tbv cli/tbv_vllm_smoke.sh /usr/local/bin
PATH=/usr/local/bin:$PATH
ulimit -l unlimited
meet
rmmod "$MODULE"
meet
run_parts guest "$@"
finish
