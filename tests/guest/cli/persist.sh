# SPDX-License-Identifier: GPL-2.0-only OR MIT
# shellcheck shell=bash
#
# tbv up --persist across a reboot: under NetworkManager on host 1 and under
# systemd-networkd on host 2, with thunderbolt-net loaded first on both boots.
# A guest forgets its files, so those that tbv wrote cross the reboot in /mnt/out.

KEPT=/mnt/out/host$LAB_HOST

tbnet_exists() {
	[[ -e /sys/class/net/thunderbolt0 && -e /sys/class/net/thunderbolt1 ]]
}

tbv_files() {
	find /etc/{NetworkManager,modules-load.d,security,systemd} /var/lib/tbv \
		-type f -path '*tbv*' 2>/dev/null
}

networkmanager_has_started() {
	[[ $(nmcli -g STARTUP general) == started ]]
}

networkd_has_configured() {
	(($(grep -lsE '^ADMIN_STATE=(configur|unmanaged)' /run/systemd/netif/links/* | wc -l) == 4))
}

# Both raise thunderbolt-net's interfaces unasked, as on a desktop.
start_manager() {
	start_dbus
	expect /usr/lib/systemd/systemd-udevd --daemon
	expect modprobe thunderbolt_net
	expect udevadm trigger --settle --action=change /sys/class/net/{lo,eth0}
	eventually tbnet_exists
	expect udevadm settle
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

tbnet_is_up() {
	[[ $(ip -brief link show up) == *thunderbolt[01]*thunderbolt[01]* ]]
}

has_address() {
	[[ $(ip -brief address show dev tbv0) == *" $1/"* ]]
}

before_reboot() {
	start_manager
	eventually tbnet_is_up
	meet
	gives 0 tbv up --persist
	cat "$OUT"
	await_rails 4
	meet
	gives 0 tbv doctor --json
	jq -r .node.address "$OUT" >"$KEPT.address"
	tbv_files | expect tar -cPf "$KEPT.tar" -T -
}

after_reboot() {
	expect tar -xPf "$KEPT.tar"
	start_manager
	meet
	expect /usr/lib/systemd/systemd-modules-load
	eventually has_address "$(<"$KEPT.address")"
	await_rails 4
	meet
	gives 0 tbv doctor --json
	clears rails
	holds '.node.mtu == 9000'
	expect_equal "a login's memlock limit" \
		"$(ulimit -S -l 64 && su nobody -s /bin/sh -c 'ulimit -l')" unlimited
	pair --at "$SERVER_ON_LAN" tbv prove -- ib_write_bw -n 32 -s 65536 -F
}

# Were the address to go with the carrier, so would the GID of running jobs.
address_outlasts_replug() {
	local watcher

	ip -4 monitor address dev tbv0 >/tmp/changes &
	watcher=$!
	on 1 labctl batch <<<$'unplug 0\nunplug 1'
	await_rails 0
	on 1 labctl batch <<<$'plug 0\nplug 1'
	await_rails 4
	kill "$watcher"
	! grep Deleted /tmp/changes || complain "tbv0 lost its address"
}

down_after_reboot() {
	meet
	gives 0 tbv down
	never_says failed
	expect tbnet_is_up
	expect_equal "what is left" "$(tbv_files)" ""
	expect test ! -e /sys/class/net/tbv0
}

if ((LAB_BOOT == 1)); then
	check cli.persist.up before_reboot
	meet
	labctl reboot
fi
check cli.persist.reboot after_reboot
check cli.persist.replug address_outlasts_replug
check cli.persist.down down_after_reboot
