#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR MIT
#
# Usage: lab/run [--env NAME=VALUE]... tests/faults/run.sh PART...
#
# Runs tests/faults/PART.sh for each PART in one boot; "restarts" must be last.
#   LONG=1    every test, with the full number of rounds
#   ROUNDS=N  this many rounds instead
#   RAILS=N   the rails of a whole link, if not two a cable
#   WAIT=N    seconds to wait for a condition
#   SHARED_THROTTLE=1  host 2 has one controller, one MSI and Linux before 7.2
#   SEED=N    of the random choices
set -u
# shellcheck source=tests/faults/traffic.sh
. tests/faults/traffic.sh

RANDOM=${SEED:-1}
((LAB_BOOT == 1)) || set -- restarts
for part; do
	# shellcheck source=/dev/null
	. "tests/faults/$part.sh" || check "$part" false
done
finish
