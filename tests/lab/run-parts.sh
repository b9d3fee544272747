#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR MIT
#
# Usage: lab/run tests/lab/run-parts.sh PART...
#
# Runs tests/lab/parts/PART.sh for each PART, so that they share one boot. Each
# leaves the hosts as it found them.
set -u
# shellcheck source=lib.sh
. tests/lab/lib.sh

for part; do
	started=$SECONDS
	# shellcheck source=/dev/null
	. "tests/lab/parts/$part.sh" || check "$part" false
	! is_server || echo "$part took $((SECONDS - started)) s"
done
finish
