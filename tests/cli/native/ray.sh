# SPDX-License-Identifier: GPL-2.0-only OR MIT
# shellcheck shell=bash
#
# Both routes of tbv vllm over real SSH, one with real Ray; see ../run-ray. The hosts are network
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
	ln -s "$PWD/tests/cli/stand-ins/bin/vllm" /tmp/wrapper/bin/vllm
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

# reaches HOST ADDRESS PORT: the server speaks, or waits for a request. It does not hang up.
reaches() {
	# shellcheck disable=SC2016 # for the inner shell
	inside "$1" bash -c 'exec <"/dev/tcp/$0/$1" && { read -rN1 -t 5 || (($? > 128)); }' "$2" "$3" 2>/dev/null
}

open_ports() {
	inside alder ss -Hltn not sport 2222 | awk '$4 !~ /^(127|\[::1|\[::ffff:127)/ { sub(/.*:/, "", $4); print $4 }'
}

# The LAN can call alder's own address there, and route to the one on the RDMA link.
lan_is_kept_out() {
	local port callers=()

	expect reaches birch 192.0.2.1 "$1"
	expect reaches jump 192.0.2.1 2222
	expect grep -qx "$1" <(open_ports)
	for port in $(open_ports); do
		{ ! reaches jump 10.0.1.2 "$port" && ! reaches jump 192.0.2.1 "$port"; } &
		callers[port]=$!
	done
	for port in "${!callers[@]}"; do
		wait "${callers[port]}" || complain "the LAN reaches port $port"
	done
}

# PORT is where the head waits for its workers.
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
	lan_is_kept_out "$1"
	"${@:2}"
	kill -INT "$launcher"
	ends_with 130
	expect is_idle
}

ray_wants_token() {
	expect grep -q raylet <(jobs_on birch)
	inside birch env RAY_AUTH_MODE=token RAY_AUTH_TOKEN=guess timeout "$PATIENCE" \
		/tmp/wrapper/bin/ray status --address 192.0.2.1:6379 >/tmp/guess 2>&1
	expect grep -qi 'authentication' /tmp/guess
	expect not grep GPU /tmp/guess
}

# fails_with MODEL TEXT
fails_with() {
	gives 1 "${VLLM[@]}" "$1"
	says "$2"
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
	gives 0 "${VLLM[@]}" --detach model -- --port 8100 --host 0.0.0.0
	says "serves on port 8100 of alder"
	expect_equal "the ssh clients that are left" "$(pgrep --exact ssh)" ""
	gives 1 "${VLLM[@]}" model
	says "already runs here"
	expect reaches jump 10.0.1.2 8100
	expect jobs_on birch
	gives 0 "${VLLM[@]}" --stop
	says "[alder] stopped"
	says "[birch] stopped"
	expect is_idle
}

workers_follow_head() {
	gives 0 "${VLLM[@]}" --detach model
	gives 0 tbv vllm --hosts alder --stop
	eventually is_idle
}

smoke_without_rdma() {
	gives 1 "${VLLM[@]}" --smoke model
	says "worker: birch"
	says "0 B went over RDMA for 32 tokens, under the minimum"
	expect is_idle
	VLLM_API_KEY=secret gives 0 "${VLLM[@]}" --env VLLM_API_KEY --smoke --min 0 model
	says "The smoke test passed"
}

unknown_flag() {
	gives 1 "${VLLM[@]}" model -- --no-such-flag
	says "unrecognized arguments: --no-such-flag"
	expect is_idle
}

old_vllm_gets_ray() {
	OLD_VLLM=1 gives 0 "${VLLM[@]}" --env OLD_VLLM --smoke --min 0 model
	says "no --nnodes, which came with 0.11.1, so it gets Ray"
	says "worker: birch"
	expect is_idle
	OLD_VLLM=1 gives 1 "${VLLM[@]}" --env OLD_VLLM --backend mp model
	says "use --backend ray"
}

doctor_objects() {
	# shellcheck disable=SC2153 # The machine's builder sets PORT.
	TBV_SYSROOT=${tree[birch]} put "$PORT" 'state=1: DOWN'
	gives 1 "${VLLM[@]}" model
	says "[birch] fail    port"
	never_says "vllm serve"
}

set_up && inside jump ip route add 192.0.2.0/24 via 10.0.1.2 || return
VLLM=(tbv vllm --hosts "alder,birch" --wrapper /tmp/wrapper --backend ray)
check cli.ray.interrupt serve_until_interrupted 6379 ray_wants_token
check cli.ray.failure fails_with crash "alder: vLLM ended with status 3"
check cli.ray.connection_lost connection_lost
check cli.ray.detach detach_and_stop
VLLM=("${VLLM[@]::6}")
check cli.ray.old_vllm old_vllm_gets_ray
rm /tmp/wrapper/bin/ray
check cli.vllm.interrupt serve_until_interrupted 29501 never_says "ray start"
check cli.vllm.failure fails_with crash "alder: vLLM ended with status 3"
check cli.vllm.worker_failure fails_with worker-crash "birch: vLLM ended with status 4"
check cli.vllm.unknown_flag unknown_flag
check cli.vllm.connection_lost connection_lost
check cli.vllm.detach detach_and_stop
check cli.vllm.workers_follow_head workers_follow_head
check cli.vllm.smoke_without_rdma smoke_without_rdma
check cli.vllm.doctor_objects doctor_objects
