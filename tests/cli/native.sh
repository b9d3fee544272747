#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR MIT
#
# Usage: lab/enter tests/cli/native.sh [--sanitized] PART...
#
# Builds tbv and runs tests/cli/native/PART.sh for each PART, with no guest.
# The sandbox gives them a /tmp and a network of their own.
set -u
# shellcheck source=lib.sh
. tests/cli/lib.sh
# shellcheck source=native/trees.sh
. tests/cli/native/trees.sh

[[ ${LAB_IMAGE-} ]] || exec echo "FAIL cli.native: run it through lab/enter"
programs=$PWD/build/bin
if [[ $1 == --sanitized ]]; then
	shift
	programs=$PWD/build/tests/cli/sanitized
	make -s -j2 -C cli CC=clang OUT="$programs/objects" PROGRAM="$programs/tbv" \
		CFLAGS='-O1 -g -fsanitize=address,undefined -fno-sanitize-recover=all' || exit
	# Status 1 is tbv's own.
	export ASAN_OPTIONS=exitcode=99 UBSAN_OPTIONS=exitcode=99
else
	make -s -j2 -C cli || exit
fi
PATH=$programs:$PATH
unset "${!NCCL_@}" "${!TBV_@}" HF_TOKEN NO_COLOR
run_parts native "$@"
finish
