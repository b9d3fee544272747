# SPDX-License-Identifier: GPL-2.0-only OR MIT
# shellcheck shell=bash
#
# A rootless container on each host, started with what tbv env prints.

BOX=/srv/box

as_tester() {
	setpriv --reuid tester --regid tester --init-groups env -i -C / HOME=/home/tester \
		PATH=/usr/local/bin:/usr/bin "$@"
}

in_box() {
	as_tester podman exec box "$@"
}

# The guest's own files, without tbv and the libraries that it must bring along.
make_root() {
	mkdir -p "$BOX" /tmp/box/{upper,work}
	expect mount -t overlay -o lowerdir=/,upperdir=/tmp/box/upper,workdir=/tmp/box/work box "$BOX"
	rm "$BOX"/usr/local/bin/tbv* "$BOX"/usr/lib/*/lib{json-c,mnl}.so*
	cp -r tests/cli/stand-ins "$BOX/opt"
	chown tester "$BOX"{,/etc,/run,/tmp,/root,/usr/local/{bin,lib}}
}

# The guests have no systemd to hand out cgroups, and no journal.
set_up_podman() {
	expect useradd --create-home --password '*' tester
	chown root /usr/bin/new[ug]idmap
	chmod u+s /usr/bin/new[ug]idmap
	mkdir -p /etc/containers
	printf '%s\n' '[containers]' 'cgroups="disabled"' 'log_driver="none"' '[engine]' \
		'cgroup_manager="cgroupfs"' 'events_logger="none"' >/etc/containers/containers.conf
	printf '%s\n' '[storage]' 'driver="vfs"' >/etc/containers/storage.conf
	mkdir /dev/mqueue
	expect mount -t mqueue mqueue /dev/mqueue
	mount --make-rshared /
}

box_doctor() {
	local name

	come_up
	set_up_podman
	make_root
	# shellcheck disable=SC2046 # as the manual has it
	gives 0 as_tester podman run --detach --name box $(as_tester tbv env --format podman) \
		--rootfs "$BOX" sleep infinity
	gives 0 in_box tbv doctor --json
	for name in permissions provider memlock gid nccl-device; do
		clears "$name"
	done
	finds pass nccl-device "NCCL_IB_HCA==usb4_rdma0:1"
}

box_bench() {
	bench_pair in_box tbv bench
	holds 'all(.rows[]; .rdma_gbps > 0 and .tcp_gbps > 0)'
}

# timeout(1) in serve and call cannot run a function.
box_prove() {
	export -f in_box as_tester
	pair --at "$SERVER_ON_LAN" bash -c 'in_box "$@"' - tbv prove -- ib_write_bw -n 32 -s 65536 -F
	says "proven: 2 MiB went over RDMA"
}

smoke_in_boxes() {
	gives 0 as_tester tbv vllm --hosts host1,host2 --container box --wrapper /opt/stand-ins --smoke talker
	says "proven: 1 MiB went over RDMA on usb4_rdma0"
}

box_vllm() {
	come_up_with_ssh tester
	on 1 smoke_in_boxes
}

check cli.podman.doctor box_doctor
check cli.podman.bench box_bench
check cli.podman.prove box_prove
check cli.podman.vllm box_vllm
