# SPDX-License-Identifier: GPL-2.0-only OR MIT
# shellcheck shell=bash
#
# NVMe over Fabrics: host 1 exports a RAM disk, and each host runs fio on it.

readonly NQN=nqn.2026-01.org.example:lab
readonly NVMET=/sys/kernel/config/nvmet
readonly NVME_BYTES=$((8 << 20))
# Small writes travel inside the command, and the target READs the others.
readonly FIO=(fio --name=verify --filename=/dev/nvme0n1 --allow_file_create=0 --size="$NVME_BYTES"
	--direct=1 --ioengine=libaio --iodepth=16 --rw=randwrite --bssplit=4k/50:32k/30:512k/20
	--randseed=1 --verify=crc32c --verify_fatal=1 --verify_state_save=0)

start_target() {
	local subsystem=$NVMET/subsystems/$NQN port=$NVMET/ports/1

	[[ ! -d $port ]] || return 0
	modprobe nvmet-rdma &&
		modprobe brd rd_nr=1 rd_size=$((NVME_BYTES >> 10)) &&
		{ mountpoint -q /sys/kernel/config || mount -t configfs none /sys/kernel/config; } &&
		mkdir "$subsystem"{,/namespaces/1} "$port" &&
		echo 1 >"$subsystem/attr_allow_any_host" &&
		echo -n /dev/ram0 >"$subsystem/namespaces/1/device_path" &&
		echo 1 >"$subsystem/namespaces/1/enable" &&
		echo rdma >"$port/addr_trtype" &&
		echo ipv4 >"$port/addr_adrfam" &&
		echo "$SERVER_ON_CABLE" >"$port/addr_traddr" &&
		echo 4420 >"$port/addr_trsvcid" &&
		ln -s "$subsystem" "$port/subsystems/"
}

# Lockdep finds a cycle in nvmet-rdma if a port is ever closed; see docs/dev/lab.md.
stop_target() {
	[[ ! -e /proc/lockdep ]] || return 0
	rm "$NVMET/ports/1/subsystems/$NQN" &&
		rmdir "$NVMET/ports/1" "$NVMET/subsystems/$NQN"{/namespaces/1,}
}

connect_to_target() {
	modprobe nvme-rdma &&
		timeout "$PATIENCE" nvme connect -t rdma -a "$SERVER_ON_CABLE" -s 4420 -n "$NQN" &&
		eventually test -b /dev/nvme0n1
}

has_written() {
	(($(awk '{ print $5 }' /sys/block/nvme0n1/stat) > $1))
}

# fio must outlast the steps that take its disk away, so its own time counts from their end.
disconnect_during_io() {
	local fio writes

	read -r _ _ _ _ writes _ </sys/block/nvme0n1/stat
	"${FIO[@]}" --loops=100000 &
	fio=$!
	eventually has_ended_or "$fio" has_written $((writes + 20))
	expect kill -0 "$fio"
	expect timeout "$PATIENCE" nvme disconnect -n "$NQN"
	eventually has_ended_or "$fio" false || kill "$fio"
	wait "$fio"
	expect_equal "the status of fio, whose disk has gone" $? 1
}

unload_is_refused() {
	gives 1 timeout "$PATIENCE" rmmod "$MODULE"
	says "is in use"
}

# nvme_over_fabrics HOST PAYLOAD
nvme_over_fabrics() {
	on 1 start_target
	on "$1" connect_to_target
	expect_payload_near "$2" on "$1" timeout "$PATIENCE" "${FIO[@]}"
	on "$1" unload_is_refused
	on 1 unload_is_refused
	on "$1" disconnect_during_io
	on 1 stop_target
}

check nvme.across_the_cables nvme_over_fabrics 2 $((2 * NVME_BYTES))
check nvme.loopback nvme_over_fabrics 1 0
