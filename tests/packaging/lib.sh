# SPDX-License-Identifier: GPL-2.0-only OR MIT
# shellcheck shell=bash disable=SC2034 # for the scripts that source this
#
# What the tests of the packages share. They run in a sandbox with its own /tmp.

. tests/lib/lib.sh
unset MAKEFLAGS MAKELEVEL

NAME=thunderbolt-ibverbs
VERSION=$(<VERSION)
OPTIONS_FILE=etc/modprobe.d/$NAME.conf
TOP=$PWD

# The same sources are compiled many times over.
export PATH=/usr/lib/ccache:$PATH CCACHE_DIR=$CACHE/ccache CCACHE_NOHASHDIR=1 CCACHE_MAXSIZE=200M

# Prints the files under a folder.
files_in() {
	(cd "$1" && find . ! -type d | cut -c3- | sort)
}

# expect_files FOLDER FILE...: it holds these and no others, documentation aside.
expect_files() {
	diff <(files_in "$1" | grep -vE '^(\.[A-Z]+$|usr/share/(doc|licenses)/)') \
		<(printf '%s\n' "${@:2}" | sed '/^$/d' | sort) ||
		complain "$1 holds other files than it should"
}

dkms_source_files() {
	(cd "$TOP" && printf "usr/src/$NAME-$VERSION/%s\n" VERSION dkms.conf &&
		find include engine kernel -type f ! -name compile_flags.txt -printf "usr/src/$NAME-$VERSION/%p\n")
}

# copy_source FOLDER
copy_source() {
	mkdir "$1"
	tar -c -C "$TOP" --exclude=./build --exclude=./.git . | tar -x -C "$1"
}
