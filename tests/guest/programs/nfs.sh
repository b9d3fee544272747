# SPDX-License-Identifier: GPL-2.0-only OR MIT
# shellcheck shell=bash
#
# NFS over RDMA, as docs/jobs.md sets it up: host 1 exports, and host 2 mounts.

readonly MODELS=/srv/models FILE_BYTES=$((6 << 20))

# tbv down only unloads a module that tbv up loaded.
start_with_tbv() {
	expect rmmod "$MODULE"
	meet
	gives 0 tbv up "192.0.2.$LAB_HOST/24"
	eventually summary_is rails_up 4
}

start_server() {
	mount -t tmpfs tmpfs "$MODELS" &&
		head -c "$FILE_BYTES" /dev/urandom >"$MODELS/weights" &&
		(cd "$MODELS" && cksum weights >sum) &&
		modprobe -a nfsd rpcrdma &&
		mount -t nfsd nfsd /proc/fs/nfsd &&
		exportfs -o rw,insecure,no_subtree_check,no_root_squash,fsid=0 "192.0.2.0/24:$MODELS" &&
		rpc.mountd --no-nfs-version 3 &&
		rpc.nfsd --no-nfs-version 3 --grace-time 10 --rdma=20049 4
}

mount_share() {
	modprobe rpcrdma &&
		timeout "$PATIENCE" mount -t nfs -o rdma,port=20049,vers=4.2 "$SERVER_ON_CABLE:/" "$MODELS"
}

# The kernel moves the data, so only the whole host's count has it.
read_weights() {
	meet
	if ! is_server; then
		gives 0 tbv prove --all-processes --min "$FILE_BYTES" -- tbv env -- bash -c \
			"dd if=$MODELS/weights iflag=direct bs=256K status=none | cksum"
		says "$(cut -d ' ' -f 1,2 "$MODELS/sum")"
	fi
	meet
}

write_back() {
	on 2 dd if="$MODELS/weights" of="$MODELS/copy" bs=256K conv=fsync
	! is_server || expect cmp "$MODELS/weights" "$MODELS/copy"
}

not_the_commands_own() {
	gives 1 tbv prove -- dd if="$MODELS/weights" of=/dev/null iflag=direct bs=1M
	says "--all-processes counts it"
}

# Both cables are out in the middle of a read, and come back.
across_replug() {
	local start

	start=$(payload_bytes)
	router unplug 0 $((FILE_BYTES / 12))
	router unplug 1 $((FILE_BYTES / 12))
	if is_server; then
		meet
		eventually summary_is rails_up 0
		expect not has_moved $((start + FILE_BYTES))
		expect labctl batch <<<$'plug 0\nplug 1'
		meet
	else
		read_weights
	fi
	expect labctl up
}

# The options file has tbv name the user. Without it the kernel refuses by itself.
unload_refuses() {
	read_weights
	gives 1 timeout "$PATIENCE" modprobe -C packaging/modprobe.conf -r thunderbolt-ibverbs
	says "usb4_rdma0 is in use by the"
	gives 1 timeout "$PATIENCE" rmmod "$MODULE"
	says "is in use"
	read_weights
}

down_refuses() {
	gives 1 timeout "$PATIENCE" tbv down
	if is_server; then
		says "usb4_rdma0 is in use by the kernel"
	else
		says "the mount of $SERVER_ON_CABLE:/ on $MODELS"
	fi
	expect test -d "/sys/module/$MODULE"
	read_weights
	on 2 umount "$MODELS"
	eventually tbv down
	expect test ! -d "/sys/module/$MODULE"
}

mkdir -p "$MODELS"
always check nfs.up start_with_tbv
always check nfs.export on 1 start_server
always check nfs.mount on 2 mount_share
check nfs.read read_weights
check nfs.write write_back
check nfs.only_with_all_processes on 2 not_the_commands_own
check nfs.with_loss with_loss eval 'read_weights; write_back'
check nfs.across_replug across_replug
check nfs.unload_refuses unload_refuses
check nfs.down_refuses down_refuses
