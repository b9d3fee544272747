# SPDX-License-Identifier: GPL-2.0-only OR MIT
# shellcheck shell=bash
#
# A rootless container on each host, started with what tbv env prints. Its image is
# Debian 12, whose C library is too old for our tbv, and has the toolbox's label.

BOX=/srv/box
DEBIAN_12=$(lab/image bookworm) || return

as_tester() {
	setpriv --reuid tester --regid tester --init-groups env -i -C / HOME=/home/tester \
		PATH=/usr/local/bin:/usr/bin "$@"
}

in_box() {
	as_tester podman exec box "$@"
}

# Copying all of /usr would take minutes here, so the container mounts that.
make_image() {
	mkdir -p "$BOX" /tmp/box/{upper,work}
	expect mount -t overlay -o "lowerdir=$DEBIAN_12,upperdir=/tmp/box/upper,workdir=/tmp/box/work" box "$BOX"
	cp -r tests/cli/stand-ins "$BOX/opt"
	echo 'export FROM_PROFILE=from-profile' >"$BOX/etc/profile.d/image.sh"
	chown tester "$BOX"/usr/local/{,bin,lib,libexec}
	tar -cf - -C "$BOX" bin lib lib64 opt tmp etc/{ld.so.cache,libibverbs.d,profile,profile.d,passwd,group} \
		--no-recursion root |
		expect as_tester podman import --change 'LABEL com.github.containers.toolbox=true' \
			--change 'ENV PATH=/opt/stand-ins/bin:/usr/local/bin:/usr/bin' - localhost/box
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
	make_image
	cp build/bin/verbs-test /usr/local/bin
	# shellcheck disable=SC2046 # as the manual has it
	gives 0 as_tester podman run --detach --name box $(as_tester tbv env --format podman) \
		--volume "$BOX/usr:/usr" --volume /usr/local/bin/verbs-test:/opt/verbs-test localhost/box sleep infinity
	gives 1 in_box /usr/local/libexec/tbv --version
	says GLIBC_
	gives 0 in_box tbv doctor --json
	for name in permissions provider provider-faults memlock gid nccl-device; do
		clears "$name"
	done
	finds pass nccl-device "NCCL_IB_HCA==usb4_rdma0:1"
}

# verbs-test needs the host's C library, as tbv does.
box_is_mended() {
	local libc=/usr/local/lib/tbv/libc

	gives 0 in_box env -i $libc/ld.so --library-path $libc /opt/verbs-test --loopback 'intact.*'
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
	gives 0 as_tester timeout $((4 * PATIENCE)) tbv vllm --hosts host1,host2 --container box --smoke talker
	says "1 MiB went over RDMA on usb4_rdma0"
	says_like "worker: host2 .* from-profile"
}

box_vllm() {
	come_up_with_ssh tester
	ln -s /usr/bin/false /usr/local/bin/toolbox
	on 1 smoke_in_boxes
}

check cli.podman.doctor box_doctor
check cli.podman.mended box_is_mended
check cli.podman.bench box_bench
check cli.podman.prove box_prove
check cli.podman.vllm box_vllm
