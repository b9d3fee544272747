#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR MIT
# shellcheck disable=SC2317 # check calls the tests
#
# Two hosts under systemd and Secure Boot install the .deb files, reboot, and use them.
# tests/packaging/run-systemd starts it.
set -u
. tests/packaging/system.sh

install_packages() {
	spare_dkms_its_work
	expect dpkg --install /mnt/share/*.deb
	expect_equal "DKMS's list" "$(dkms status | grep -c "$(uname -r).*installed")" 1
	[[ ! -d /sys/module/$MODULE ]] || complain "the installation loaded the module"
}

admits_nobody_unasked() {
	expect systemctl is-active systemd-udevd.service systemd-modules-load.service
	eventually sees_cables 2
	on 2 load_as_hellas_users_do
	on 1 stays_unloaded
	is_server || expect summary_is peers_up 0
}

hellas_lines_work() {
	on 1 load_as_hellas_users_do
	expect_equal "the RDMA devices" "$(ls /sys/class/infiniband)" "$DEVICE"
	expect_equal "the module's folder" "$(dirname "$(modinfo -n "$MODULE")" | xargs basename)" dkms
	eventually summary_is rails_up 4
	expect_payload $((20 * 65536)) pair --at "$SERVER_ON_LAN" ib_write_bw -F -n 20 -s 65536
}

signed_module_is_trusted() {
	expect_equal "Secure Boot" "$(mokutil --sb-state)" 'SecureBoot enabled'
	expect grep -F '[integrity]' /sys/kernel/security/lockdown
	expect_equal "the signer" "$(modinfo -F signer "$MODULE")" 'DKMS module signing key'
	expect_equal "the module's taints" "$(<"/sys/module/$MODULE/taint")" O
}

up_and_perftest() {
	meet
	expect modprobe -r "$MODULE"
	expect tbv up
	eventually summary_is rails_up 4
	meet
	expect_payload $((20 * 65536)) perftest_by_peers_address
}

unsigned_module_is_explained() {
	local file

	file=$(modinfo -n "$MODULE")
	xz -dcf "$file" | head -c -1 >/tmp/unsigned
	[[ $file != *.xz ]] || xz --check=crc32 -0 /tmp/unsigned
	expect mv /tmp/unsigned* "$file"
	doctor_explains_unsigned
}

purge_leaves_nothing() {
	expect tbv down
	expect dpkg --purge thunderbolt-ibverbs-{dkms,tools}
	expect_equal "what is left" "$(find /etc /var/lib/dkms /usr/bin /usr/lib/modules-load.d \
		/usr/src/* "/lib/modules/$(uname -r)" -maxdepth 3 \
		-name '*thunderbolt?ibverbs*' -o -name 'tbv*' 2>/dev/null)" ''
}

if ((LAB_BOOT == 1)); then
	check deb.installs install_packages
	meet
	((failed)) || labctl reboot
	finish
fi
check deb.admits_nobody_unasked admits_nobody_unasked
check deb.hellas_lines_work hellas_lines_work
check secure_boot.signed_module_is_trusted signed_module_is_trusted
check deb.up_and_perftest up_and_perftest
check secure_boot.unsigned_module_is_explained unsigned_module_is_explained
check deb.purge_leaves_nothing purge_leaves_nothing
finish
