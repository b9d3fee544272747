#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR MIT
# shellcheck disable=SC2317 # check calls the tests
#
# The make goals that compile nothing.
set -u
. tests/packaging/lib.sh

STAGE='/tmp/a stage'

help_lists_every_parameter() {
	local name count=0

	make -s -C kernel help >/tmp/help
	while read -r name; do
		count=$((count + 1))
		expect grep -w "$name" /tmp/help
	done < <(grep -oP '^(module_param\w*|NUMBER_PARAM)\(\K\w+' kernel/params.c)
	expect_at_least "the number of parameters" "$count" 11
}

dkms_source() {
	local files

	mapfile -t files < <(dkms_source_files)
	expect make install-dkms-source DESTDIR=/tmp/source
	expect_files /tmp/source "${files[@]}"
	expect grep -x "PACKAGE_VERSION=\"$VERSION\"" "/tmp/source/usr/src/$NAME-$VERSION/dkms.conf"
}

uninstall_removes_the_settings() {
	expect make install-config DESTDIR="$STAGE"
	expect_files "$STAGE" "$OPTIONS_FILE" "etc/modules-load.d/$NAME.conf"
	expect make uninstall DESTDIR="$STAGE"
	expect_files "$STAGE"
}

edited_options_stay() {
	expect make install-config DESTDIR="$STAGE"
	echo "options $MODULE lanes=1" >>"$STAGE/$OPTIONS_FILE"
	expect make install-config DESTDIR="$STAGE"
	expect make uninstall DESTDIR="$STAGE"
	expect_files "$STAGE" "$OPTIONS_FILE"
	expect grep lanes=1 "$STAGE/$OPTIONS_FILE"
}

refusals_name_the_cause() {
	gives 2 make modules KVER=0.1
	says 'Install those of Linux 0.1'
	gives 2 make dkms-install DESTDIR="$STAGE"
	says 'Install dkms'
	gives 2 make rpm
	says 'rpmbuild is missing'
	gives 2 make deb RDMA_CORE=/tmp
	says 'not the source of rdma-core'
}

for test in help_lists_every_parameter dkms_source uninstall_removes_the_settings \
	edited_options_stay refusals_name_the_cause; do
	check "$test" "$test"
done
finish
