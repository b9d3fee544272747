# SPDX-License-Identifier: GPL-2.0-only OR MIT
# shellcheck shell=bash
#
# tbv vllm over real SSH and with real Ray; see ../run-ray. The hosts are network
# namespaces, and their RDMA cards are sysfs trees:
#
#   here ---- jump ---- alder ==== birch
#               '--------------------'

declare -A keeper tree

# inside HOST COMMAND...
inside() {
	nsenter --target "${keeper[$1]}" --net --uts --mount --preserve-credentials "${@:2}"
}

is_keeping() {
	[[ $(<"/proc/$1/comm") == sleep ]]
}

add_host() {
	unshare --net --uts --mount sleep infinity &
	keeper[$1]=$!
	eventually is_keeping $! && inside "$1" sh -ec "hostname $1; ip link set lo up
		mount -t tmpfs ray /tmp/ray"
}

# join HOST-A HOST-B INTERFACE SUBNET: they become .1 and .2.
join() {
	inside "$1" ip link add name "$3" type veth peer name "$3" netns "${keeper[$2]}" &&
		inside "$1" sh -ec "ip address add $4.1/24 dev $3; ip link set $3 up" &&
		inside "$2" sh -ec "ip address add $4.2/24 dev $3; ip link set $3 up"
}

sshd_listens() {
	[[ $(inside "$1" ss -Hltn sport 2222) ]]
}

# As an ordinary user, since sshd as root wants more user IDs than there are here.
start_sshd() {
	inside "$1" unshare --map-user 1000 --map-group 1000 /usr/sbin/sshd -f /dev/null \
		-h /tmp/home/.ssh/id_ed25519 -p 2222 -E "/tmp/sshd-$1.log" -o StrictModes=no \
		-o PidFile=none -o "SetEnv=PATH=$PATH TBV_SYSROOT=${tree[$1]-}" &&
		eventually sshd_listens "$1"
}

set_up_users() {
	mkdir -p /tmp/home/.ssh /tmp/ray /tmp/wrapper/bin
	printf '%s::/tmp/home:/bin/bash\n' root:x:0:0 tester:x:1000:1000 >/tmp/passwd
	mount --bind /tmp/passwd /etc/passwd || return
	ssh-keygen -q -t ed25519 -N '' -f /tmp/home/.ssh/id_ed25519
	cp /tmp/home/.ssh/{id_ed25519.pub,authorized_keys}
	echo "* $(</tmp/home/.ssh/id_ed25519.pub)" >/tmp/home/.ssh/known_hosts
	echo 'echo Welcome to this host' >/tmp/home/.bashrc
	install -m 600 /dev/stdin /tmp/home/.ssh/config <<-END
		User tester
		Port 2222
		Host alder birch
		ProxyJump 203.0.113.2
		Host alder
		HostName 10.0.1.2
		Host birch
		HostName 10.0.2.2
	END
	ln -s "$RAY_PREFIX"/bin/{ray,python3} /tmp/wrapper/bin
	ln -s "$PWD/tests/cli/vllm_stand_in.py" /tmp/wrapper/bin/vllm
}

# add_card HOST DEVICE ADDRESS-IN-HEX GID-INDEX
add_card() {
	roce_machine "${@:2}"
	add_pci "$GPU" nvidia
	tree[$1]=$TBV_SYSROOT
	unset TBV_SYSROOT
}

set_up() {
	keeper[here]=$$
	add_card alder mlx5_0 c000:0201 3
	add_card birch mlx5_4 c000:0202 5
	set_up_users && add_host jump && add_host alder && add_host birch &&
		join here jump outer 203.0.113 && join jump alder lan1 10.0.1 &&
		join jump birch lan2 10.0.2 && join alder birch rdma0 192.0.2 &&
		start_sshd jump && start_sshd alder && start_sshd birch &&
		gives 0 ssh birch hostname && says birch
}

VLLM=(tbv vllm --hosts "alder,birch" --wrapper /tmp/wrapper)

jobs_on() {
	pgrep --list-full --ns "${keeper[$1]}" --nslist net | grep -vE '^[0-9]+ (sleep infinity|sshd|\[)'
}

is_idle() {
	! jobs_on alder && ! jobs_on birch
}

# Leaves the launcher's process in $launcher.
start_serving() {
	"${VLLM[@]}" "$@" >"$OUT" 2>"$ERR" &
	launcher=$!
	PATIENCE=$((3 * PATIENCE)) eventually has_ended_or "$launcher" grep -q 'serving$' "$OUT"
	says "[alder] serving"
}

ends_with() {
	wait "$launcher"
	expect_equal "the launcher's status" $? "$1"
}

serve_until_interrupted() {
	# shellcheck disable=SC2016 # it must stay text
	local model='a b;$(touch /tmp/ran)`touch /tmp/ran`"'\' token=hf_$SRANDOM

	HF_TOKEN=$token start_serving "$model"
	says "model: $model"
	expect test ! -e /tmp/ran
	# Each worker has its own node's settings, and the token, which it prints backwards.
	says "worker: alder =mlx5_0:1 3 192.0.2.1 $(rev <<<"$token")"
	says "worker: birch =mlx5_4:1 5 192.0.2.2 $(rev <<<"$token")"
	expect_equal "the files that show the token" \
		"$(grep -rls --file=- "$OUT" "$ERR" /tmp/home /proc/[0-9]*/cmdline <<<"$token")" ""
	expect grep -q raylet <(jobs_on birch)
	kill -INT "$launcher"
	ends_with 130
	expect is_idle
}

vllm_fails() {
	gives 1 "${VLLM[@]}" crash
	says "vLLM ended with status 3"
	expect is_idle
}

connection_lost() {
	start_serving model
	kill "$(pgrep --parent "$launcher" --full -- '-- birch ')"
	ends_with 1
	says "the session on birch has ended"
	eventually is_idle
}

detach_and_stop() {
	gives 0 "${VLLM[@]}" --detach model -- --port 8100
	says "serves on port 8100 of alder"
	expect_equal "the ssh clients that are left" "$(pgrep --exact ssh)" ""
	gives 1 "${VLLM[@]}" model
	says "already runs here"
	expect inside alder bash -c ': </dev/tcp/127.0.0.1/8100'
	expect grep -q raylet <(jobs_on birch)
	gives 0 "${VLLM[@]}" --stop
	says "[alder] stopped"
	expect is_idle
}

smoke_without_rdma() {
	gives 1 "${VLLM[@]}" --smoke model
	says "worker: birch"
	says "under the minimum"
	says "the smoke test failed"
	expect is_idle
}

doctor_objects() {
	TBV_SYSROOT=${tree[birch]} put "$PORT" 'state=1: DOWN'
	gives 1 "${VLLM[@]}" model
	says "[birch] fail    port"
	never_says "ray start"
}

set_up || return
check cli.ray.interrupt serve_until_interrupted
check cli.ray.failure vllm_fails
check cli.ray.connection_lost connection_lost
check cli.ray.detach detach_and_stop
check cli.ray.smoke_without_rdma smoke_without_rdma
check cli.ray.doctor_objects doctor_objects
