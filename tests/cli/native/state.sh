# SPDX-License-Identifier: GPL-2.0-only OR MIT
# shellcheck shell=bash
#
# The state file: as a person may have edited it, and as the first release wrote it.

STATE='{
  "undo": [{"run": ["ip", "link", "set", "dev", "tbv0", "down"], "needs": "/sys/class/net/tbv0"}],
  "boot": "b",
  "cables": 2
}'

with_state() {
	usb4_machine
	put /proc sys/kernel/random/boot_id=b
	put /var/lib/tbv "state.json=$1"
}

is_understood() {
	with_state "$1"
	gives 0 tbv down --dry-run
	says "[#] ip link set dev tbv0 down"
	gives 1 tbv doctor --json
	finds fail cables "there were 2"
}

# is_refused TEXT REASON
is_refused() {
	with_state "$1"
	gives 1 tbv down --dry-run
	says "$2"
	gives 1 tbv doctor --json
	finds fail state "${2//\"/\\\"}"
}

edited() {
	is_understood "$STATE"
	is_understood "${STATE//$'\n'/$'\r\n'}"
	is_understood $'\xef\xbb\xbf'"$STATE"
	is_understood "${STATE/2/2,}"
	is_understood $'// mine\n'"$STATE"
	is_understood "${STATE/2/\"2\"}"
}

damaged() {
	is_refused "${STATE/\"b\",/\"b\"}" "line 4"
	is_refused "${STATE::40}" "unexpected end of data"
	is_refused "$STATE $STATE" "text follows the end"
	is_refused "${STATE/\[\"ip\"*\"down\"\]/\"ip link set dev tbv0 down\"}" '"run" must be of the type array'
	is_refused "${STATE/2/\"two\"}" '"cables" must be of the type int'
	is_refused "" "it is empty"
	is_refused "[]" 'it has no "undo"'
	truncate -s 1T "$TBV_SYSROOT/var/lib/tbv/state.json"
	gives 1 tbv down --dry-run
	says "it is over 1 MiB"
}

# format_1 MANAGER ADDRESS
format_1() {
	local file files=0

	usb4_machine
	cp -r "tests/cli/format-1/$1"/{etc,var} "$TBV_SYSROOT"
	gives 0 tbv up --dry-run
	says "ip address replace $2 dev tbv0"
	gives 0 tbv down --dry-run
	while read -r file; do
		says "[#] rm /etc/$file"
		files=$((files + 1))
	done < <(find "$TBV_SYSROOT/etc" -type f -printf '%P\n')
	expect_at_least "the number of files" "$files" 6
	remove /etc
	gives 0 tbv up --dry-run
	says "${2%/*} was recorded without its prefix; taking /24"
}

persists_without_manager() {
	usb4_machine
	gives 0 tbv up --dry-run --persist 192.168.8.1/24
	says "write /etc/udev/rules.d/90-tbv.rules"
	says "write /etc/modules-load.d/tbv.conf"
	says "udev does not run here"
}

down_names_users() {
	with_state "$STATE"
	put /proc 'mounts=192.0.2.1:/ /mnt/lan nfs4 rw,proto=tcp,addr=192.0.2.1 0 0'
	gives 0 tbv down --dry-run
	put /proc 'mounts=a:/ /srv/models nfs4 rw,proto=rdma,clientaddr=10.0.0.1,addr=192.0.2.1 0 0'
	put /sys/class/nvme/nvme1 transport=rdma address=traddr=192.0.2.1,trsvcid=4420
	gives 1 tbv down --dry-run
	says "the mount of a:/ on /srv/models and the NVMe controller nvme1"
	never_says "[#]"
}

check cli.state.edited edited
check cli.state.damaged damaged
check cli.state.format_1_networkmanager format_1 networkmanager 192.168.76.1/23
check cli.state.format_1_networkd format_1 networkd 192.168.76.2/23
check cli.up.persists_without_manager persists_without_manager
check cli.down.names_users down_names_users
