# SPDX-License-Identifier: GPL-2.0-only OR MIT
# shellcheck shell=bash
#
# For guests with their own systemd, and the module and tbv as a user would have them.

. tests/lib/lib.sh
PATH=/usr/local/bin:/usr/sbin:/usr/bin

# What tests/packaging/stage has made.
install_staged() {
	expect cp -r /mnt/share/root/{etc,usr} /
	expect tar -C /usr/lib/modules -xf /mnt/share/modules.tar
	expect udevadm control --reload
}

# For the .deb files, with the archives that tests/packaging/prebuild-dkms has made.
spare_dkms_its_work() {
	# depmod would unpack thousands of modules on an emulated CPU.
	mkdir -p /etc/depmod.d
	find "/lib/modules/$(uname -r)"/kernel{,/drivers,/net} -mindepth 1 -maxdepth 1 -printf 'exclude %f\n' |
		grep -vwE 'drivers|net|lib|crypto|arch|thunderbolt|infiniband|core|configfs|fs' >/etc/depmod.d/lab.conf
	# The package's script loads an archive that it finds here. With no other kernel's
	# headers, that leaves it nothing to compile.
	expect find /lib/modules/*/build -maxdepth 0 ! -path "*/$(uname -r)/*" -delete
	expect install -Dt /usr/share/thunderbolt-ibverbs-dkms /mnt/share/*.dkms.tar.gz
}

peer_field() {
	tbv status --json | sed -n "/\"peers\"/,\$ s/.*\"$1\": *\"\\(.*\\)\".*/\\1/p" | head -n 1
}

perftest_by_peers_address() {
	SERVER_ON_CABLE=$(peer_field address) pair ib_write_bw -F -n 20 -s 65536
}

# As the hellas driver's guide has it.
load_as_hellas_users_do() {
	expect modprobe thunderbolt_ibverbs profile=linux_perf bind_services=1 allocate_rings=1 start_rings=1 \
		negotiate_native=1 enable_tunnels=1 register_verbs=1 "roce_netdev=$(lan_interface)"
}

sees_a_neighbours_driver() {
	grep -qsx usb4rdma /sys/bus/thunderbolt/devices/*/key
}

# Neither the boot nor a neighbour's arrival has loaded it.
stays_unloaded() {
	eventually sees_a_neighbours_driver
	expect udevadm settle
	expect test ! -d "/sys/module/$MODULE" -a ! -e /etc/tbv
}

# For an installed module that is not signed, where signatures are enforced.
doctor_explains_unsigned() {
	meet
	expect rmmod "$MODULE"
	! modprobe "$MODULE" || complain "the unsigned module loaded"
	gives 1 tbv doctor
	says 'is not signed'
}
