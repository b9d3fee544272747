#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR MIT
# shellcheck disable=SC2317 # check calls the tests
#
# Usage: tests/packaging/in-scratch-root packaging tests/packaging/lifecycle.sh
#
# Installs, upgrades and removes by each route. No module is loaded.
set -u
[[ -d /run/changes ]] || { echo "$0 changes its system; use in-scratch-root" >&2 && exit 2; }
. tests/packaging/lib.sh

mapfile -t KERNELS < <(cd /lib/modules && printf '%s\n' * | sort -rV)
FIRST=${KERNELS[0]}
SECOND=${KERNELS[1]}
NEXT_VERSION=$VERSION.1

# expect_module KERNEL VERSION: modprobe would find this one.
expect_module() {
	expect_equal "the module for $1" "$(modinfo -k "$1" -F version "$MODULE")" "$2"
	expect_equal "its kernel" "$(modinfo -k "$1" -F vermagic "$MODULE" | cut -d' ' -f1)" "$1"
}

# The signature is appended to the module, and followed by its length and a marker.
expect_signed() {
	local length size

	xz -dcf "$(modinfo -k "$1" -n "$MODULE")" >/tmp/signed
	size=$(($(stat -c %s /tmp/signed) - 40))
	length=$(od -An --endian=big -tu4 -j $((size + 8)) -N4 /tmp/signed)
	head -c $((size - length)) /tmp/signed >/tmp/content
	head -c "$size" /tmp/signed | tail -c $((length)) >/tmp/signature
	openssl x509 -inform DER -in /var/lib/dkms/mok.pub -out /tmp/mok.pem
	expect openssl cms -verify -binary -noverify -inform DER -in /tmp/signature \
		-content /tmp/content -certfile /tmp/mok.pem -out /dev/null
}

expect_nothing_left() {
	expect_equal "what is left" "$(find /run/changes -name '*thunderbolt?ibverbs*' \
		-o -name 'tbv*' -o -name '*usb4_rdma*' -o -name '*usb4-rdma*')" ''
	expect_equal "DKMS's list" "$(dkms status)" ''
	! grep "$MODULE" /lib/modules/*/modules.{dep,alias} || complain "depmod still lists the module"
}

# The module is built for one kernel at first, as that is slow.
set_second_kernel_aside() {
	(cd /tmp && dpkg-repack "linux-headers-$SECOND") &&
		dpkg --purge --force-depends "linux-headers-$SECOND"
}

build_two_versions() {
	copy_source /tmp/source
	make -C /tmp/source "$1" && echo "$NEXT_VERSION" >/tmp/source/VERSION &&
		make -C /tmp/source "$1" && mv /tmp/source/build/packages "/tmp/$1"
	rm -r /tmp/source
}

make_install() {
	expect git -c safe.directory='*' clone "file://$TOP" /tmp/clone
	expect make -C /tmp/clone KVER="$FIRST"
	expect make -C /tmp/clone install KVER="$FIRST"
	expect_module "$FIRST" "$(</tmp/clone/VERSION)"
	expect /usr/local/bin/tbv --help
	expect make -C /tmp/clone uninstall KVER="$FIRST"
	expect_nothing_left
}

make_install_staged() {
	local where=(KDIR="/lib/modules/$FIRST/build" DESTDIR=/tmp/stage PREFIX=/opt/x)

	expect make -C /tmp/clone install "${where[@]}"
	expect test -x /tmp/stage/opt/x/bin/tbv
	expect modinfo "/tmp/stage/lib/modules/$FIRST/updates/$MODULE".ko*
	expect_nothing_left
	expect make -C /tmp/clone uninstall "${where[@]}"
	expect_files /tmp/stage
}

make_dkms() {
	expect make -C /tmp/clone dkms-add
	expect make -C /tmp/clone dkms-build KVER="$FIRST"
	expect make -C /tmp/clone dkms-install KVER="$FIRST"
	expect make -C /tmp/clone dkms-install KVER="$FIRST"
	expect_module "$FIRST" "$(</tmp/clone/VERSION)"
	expect_signed "$FIRST"
	echo >>/tmp/clone/kernel/main.c
	gives 2 make -C /tmp/clone dkms-install KVER="$FIRST"
	says 'another kernel/main.c'
	expect git -C /tmp/clone checkout kernel
	expect make -C /tmp/clone dkms-remove
	expect_nothing_left
}

make_dkms_staged() {
	expect make -C /tmp/clone dkms-install KVER="$FIRST" DESTDIR=/tmp/stage
	expect modinfo "/tmp/stage/lib/modules/$FIRST/updates/dkms/$MODULE".ko*
	expect_nothing_left
	expect make -C /tmp/clone dkms-remove DESTDIR=/tmp/stage
	expect_files /tmp/stage
}

# With Debian's DKMS, and none of the dependencies known to rpm.
rpm_cycle() {
	local rpm=(rpm --dbpath /tmp/rpmdb --nodeps)

	RPMBUILD_FLAGS=--nodeps build_two_versions rpm
	expect "${rpm[@]}" --install /tmp/rpm/*-dkms-"$VERSION"-*.rpm
	expect_module "$FIRST" "$VERSION"
	expect "${rpm[@]}" --upgrade /tmp/rpm/*-dkms-"$NEXT_VERSION"-*.rpm
	expect_module "$FIRST" "$NEXT_VERSION"
	expect "${rpm[@]}" --erase "$NAME-dkms"
	expect_nothing_left
}

deb_install() {
	build_two_versions deb
	expect dpkg --install /tmp/deb/*_"$VERSION"_*.deb
	expect_module "$FIRST" "$VERSION"
	expect_signed "$FIRST"
	expect /usr/bin/tbv --help
}

deb_upgrade() {
	echo "options $MODULE lanes=1" >>"/$OPTIONS_FILE"
	expect dpkg --install /tmp/deb/*_"$NEXT_VERSION"_*.deb
	expect_module "$FIRST" "$NEXT_VERSION"
	expect_equal "the old version's files" \
		"$(find /usr/src /var/lib/dkms -name "$NAME-$VERSION" -o -name "$VERSION")" ''
	modprobe -S "$FIRST" --show-depends "$MODULE" | grep "$MODULE.* lanes=1" ||
		complain "modprobe does not take the edited options"
}

deb_second_kernel() {
	! modinfo -k "$SECOND" "$MODULE" || complain "it was there before its kernel's headers"
	expect dpkg --install /tmp/linux-headers-*.deb
	expect_module "$SECOND" "$NEXT_VERSION"
	expect_signed "$SECOND"
}

# As Debian's cloud kernels are. A failure here would fail that kernel's installation.
deb_kernel_without_usb4() {
	expect dkms remove "$NAME/$NEXT_VERSION" -k "$FIRST"
	sed -i '/^CONFIG_USB4=/d' "/lib/modules/$FIRST/build/"{.config,include/config/auto.conf}
	expect /etc/kernel/header_postinst.d/dkms "$FIRST"
	! modinfo -k "$FIRST" "$MODULE" || complain "it was built"
}

deb_purge() {
	expect dpkg --purge "$NAME"-{dkms,tools}
	expect_nothing_left
}

# depmod would unpack all of these at every step. With none left, DKMS stops running it.
find /lib/modules/*/kernel -name '*.ko*' ! -name 'thunderbolt.ko*' -delete
set_second_kernel_aside >/dev/null 2>/tmp/log || { cat /tmp/log && exit 1; }
for test in make_{install,install_staged,dkms,dkms_staged} rpm_cycle \
	deb_{install,upgrade,second_kernel,kernel_without_usb4,purge}; do
	check "${test/_/.}" "$test"
done
finish
