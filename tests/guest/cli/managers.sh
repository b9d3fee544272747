# SPDX-License-Identifier: GPL-2.0-only OR MIT
# shellcheck shell=bash
#
# Starts NetworkManager on host 1 and systemd-networkd on host 2.

tbnet_exists() {
	[[ -e /sys/class/net/thunderbolt0 && -e /sys/class/net/thunderbolt1 ]]
}

tbv_files() {
	find /etc/{NetworkManager,modprobe.d,modules-load.d,security,systemd,tbv/members,udev} /var/lib/tbv \
		-type f -path '*tbv*' 2>/dev/null
}

networkmanager_has_started() {
	[[ $(nmcli -g STARTUP general) == started ]]
}

networkd_has_configured() {
	(($(grep -lsE '^ADMIN_STATE=(configur|unmanaged)' /run/systemd/netif/links/* | wc -l) == 4))
}

start_udev() {
	[[ -e /run/udev/control ]] || expect /usr/lib/systemd/systemd-udevd --daemon
}

# Not "udevadm settle": a udevd without systemd's socket asks for credentials only after
# it has accepted a connection, and hangs up on a ping that was sent in between.
settle_udev() {
	# Once this event is done, every earlier one is in the queue or done too.
	expect udevadm trigger --settle --action=change /sys/class/mem/null
	eventually test ! -e /run/udev/queue
}

# Both raise thunderbolt-net's interfaces unasked, as on a desktop.
start_manager() {
	start_dbus
	start_udev
	expect modprobe thunderbolt_net
	expect udevadm trigger --settle --action=change /sys/class/net/{lo,eth0}
	eventually tbnet_exists
	settle_udev
	if is_server; then
		printf '%s\n' '[keyfile]' 'unmanaged-devices=interface-name:eth0' \
			>/etc/NetworkManager/conf.d/10-lab.conf
		expect NetworkManager
		eventually networkmanager_has_started
	else
		printf '%s\n' '[Match]' 'Name=thunderbolt*' '[Network]' 'LinkLocalAddressing=yes' \
			>/etc/systemd/network/80-wired.network
		install -d -o systemd-network -g systemd-network /run/systemd/netif
		/usr/lib/systemd/systemd-networkd &>/tmp/networkd.log &
		eventually networkd_has_configured
	fi
}

has_address() {
	[[ $(ip -brief address show dev tbv0) == *" $1"[/\ ]* ]]
}
