# SPDX-License-Identifier: GPL-2.0-only OR MIT
# shellcheck shell=bash
#
# status, up, env, prove and vllm --dry-run on sysfs trees.

status_of_cards() {
	roce_machine
	put "$PORT/counters" port_xmit_data=256 symbol_error=3
	gives 0 tbv status --interval 0.01
	says "device mlx5_1:1, ACTIVE, 200 Gb/s"
	says "1 KiB sent"
	says "errors: symbol_error 3"
	new_machine
	gives 1 tbv
	says "no RDMA device"
}

names_stay_text() {
	usb4_machine
	put "$BUS/0-2" $'device_name=a\e]0;title\a\xff\xc2\x9bb' 0-2.0/ibverbs/peer=
	gives 0 tbv status --interval 0.01
	says "to a?]0;title????b"
	gives 0 tbv doctor
	never_says $'\e'
	# Letters and accents stay. An override of direction and a cut character do not.
	put "$BUS/0-2" $'device_name=\xe6\x97\xa5e\xcc\x81\xe2\x80\xaeb\xe6\x97'
	LC_ALL=C gives 0 tbv status --interval 0.01
	says $'to \xe6\x97\xa5e\xcc\x81???b??'
}

watching() {
	usb4_machine
	tbv status --watch --json --interval 0.01 | head -n 3 | jq -s . >"$OUT"
	holds '[.[].peers[0].name] == ["beta", "beta", "beta"]'
}

on_terminal() {
	python3 -c 'import pty, sys; pty.spawn(sys.argv[1:])' "$@" </dev/null
}

colours() {
	export TERM=xterm
	usb4_machine
	gives 0 on_terminal tbv status --interval 0.01
	says $'\e[32mACTIVE'
	NO_COLOR=1 gives 0 on_terminal tbv status --interval 0.01
	never_says $'\e'
	gives 0 tbv status --interval 0.01
	never_says $'\e'
}

chosen_address() {
	tbv up --dry-run | sed -n 's/^tbv0 is \(.*\)\/16\.$/\1/p'
}

# These two GUIDs want the same address.
clashing_guids() {
	local low=0200:0000:0567:0109 high=0200:0000:69b1:015f wanted

	usb4_machine
	put /sys/class/infiniband/usb4_rdma0 node_guid=$high
	wanted=$(chosen_address)
	put "$USB4/peers/peer0" guid=${low//:/}
	[[ $(chosen_address) == 10.177.* && $(chosen_address) != "$wanted" ]] ||
		complain "the higher GUID did not give way"
	put /sys/class/infiniband/usb4_rdma0 node_guid=$low
	put "$USB4/peers/peer0" guid=${high//:/}
	expect_equal "the lower GUID's address" "$(chosen_address)" "$wanted"
}

up_refuses() {
	usb4_machine
	gives 2 tbv up --dry-run 192.168.7.1
	says ADDRESS/PREFIX
	gives 2 tbv up --dry-run --mtu 65535
	says "from 1280 to 65520"
	gives 1 tbv up --dry-run --persist
	says "needs NetworkManager or systemd-networkd"
	gives 0 tbv up --dry-run 192.168.8.1/24
	says "ip address replace 192.168.8.1/24 dev tbv0"
	expect test ! -e "$TBV_SYSROOT/var"
}

made_up_files_change_nothing() {
	local root=(unshare --map-root-user) command

	usb4_machine
	mkdir "$TBV_SYSROOT/run"
	put /var/lib/tbv "state.json=$(jq -n '{undo: [{run: ["ip", "link"], lasts: true}]}')"
	fake ip "touch $TBV_SYSROOT/called"
	fake modprobe "touch $TBV_SYSROOT/called"
	for command in up down; do
		with_fakes gives 1 "${root[@]}" tbv "$command"
		says "TBV_SYSROOT is set"
		with_fakes gives 0 "${root[@]}" tbv "$command" --dry-run
		says "[#] ip "
	done
	expect test ! -e "$TBV_SYSROOT/called"
}

# firewalld_with RULES
firewalld_with() {
	fake firewall-cmd "if [[ \$1 == --list-all ]]; then $1; else echo lab; fi"
}

# A zone is judged by its rules, and not at all where they cannot be read.
up_reads_firewalld() {
	local up=(tbv up --dry-run) blocked="in the lab zone, which blocks the peers"

	usb4_machine
	firewalld_with 'echo target: default'
	with_fakes gives 0 unshare --map-root-user "${up[@]}"
	says "$blocked"
	firewalld_with 'exit 1'
	with_fakes gives 0 unshare --map-root-user "${up[@]}"
	never_says "$blocked"
	firewalld_with 'echo target: ACCEPT'
	with_fakes gives 0 unshare --map-root-user "${up[@]}"
	never_says "$blocked"
	with_fakes gives 0 unshare --map-user 1000 "${up[@]}"
	never_says "$blocked"
}

env_of_cards() {
	roce_machine mlx5_1 c000:0209 5
	gives 0 bash -c "$(tbv env); jq -n env"
	holds '.NCCL_IB_HCA == "=mlx5_1:1" and .NCCL_IB_GID_INDEX == "5" and .NCCL_NET == "IB" and
		.GLOO_SOCKET_IFNAME == "rdma0" and .VLLM_HOST_IP == "192.0.2.9" and
		.UCX_TLS == "^tcp" and .GGML_RDMA_GID == "5" and .NCCL_NET_GDR_LEVEL == null'
	gives 0 tbv env --format mpirun
	says "-x UCX_NET_DEVICES=mlx5_1:1"
	never_says GID
	gives 0 tbv env --format toolbox
	expect_equal "a toolbox's GID" "$($(<"$OUT") printenv NCCL_IB_GID_INDEX)" 5
	remove "$PORT"/gids/{2,5}
	gives 1 tbv env
	says "no GID with an IP address"
}

env_of_containers() {
	usb4_machine
	add_strix_halo
	put /sys/fs/selinux enforce=1
	gives 0 tbv env --format podman
	says "--device /dev/infiniband --device /dev/dri --device /dev/kfd"
	says "--group-add keep-groups --security-opt label=disable"
	says "--env NCCL_NET_GDR_LEVEL=0"
	put /dev nvidiactl=
	gives 0 tbv env --format docker
	says "--ulimit memlock=-1:-1"
	says "--gpus all"
	never_says keep-groups
}

# proves STATUS FOLDER NAME=CONTENT...: the command moves these counters.
proves() {
	export -f put
	gives "$1" tbv prove --json -- bash -c 'put "$@"' - "${@:2}"
}

prove_per_peer() {
	usb4_machine
	add_peer 1 gamma
	put "$USB4/peers/peer0/counters" rdma_tx_bytes=900000000
	proves 1 "$USB4/peers/peer1/counters" rdma_rx_bytes=1000
	says "under the minimum"
	proves 0 "$USB4/peers/peer1/counters" rdma_rx_bytes=2001000 frames_lost=2
	holds '[.peers[] | [.name, .rdma_tx_bytes + .rdma_rx_bytes, .errors.frames_lost]] ==
		[["beta", 0, 0], ["gamma", 2000000, 2]]'
	proves 1 "$USB4/peers/peer1/counters" rdma_tx_bytes=2000000 ip_rx_bytes=3000000
	says "more went over IP"
	gives 1 tbv prove --min 0 -- false
	says "failed with status 1"
	gives 1 tbv prove -- /no/such/program
	says "cannot run"
}

prove_passes_signals_on() {
	usb4_machine
	# shellcheck disable=SC2016 # for the inner shell
	gives 1 tbv prove --json -- sh -c 'kill -TERM $PPID; exec sleep 60'
	holds '.exit_status == 143'
}

prove_on_cards() {
	roce_machine
	put /sys/class/net/wlan0 device= statistics/{t,r}x_bytes=0
	proves 0 "$PORT/counters" port_xmit_data=300000
	holds '.rdma_bytes == 1200000'
	proves 1 / "$PORT/counters/port_xmit_data=600000" sys/class/net/wlan0/statistics/tx_bytes=5000000
	holds '.other_interface_bytes.wlan0 == 5000000'
	remove "$PORT/counters"
	gives 1 tbv prove --min 0 -- true
	says "no byte counters"
	# An InfiniBand port counts IPoIB too.
	infiniband_machine
	proves 1 / "$PORT/counters/port_xmit_data=1000000" sys/class/net/ib0/statistics/tx_bytes=3900000
	holds '.rdma_bytes == 100000'
}

vllm_dry_run() {
	new_machine
	fake ssh "touch $TBV_SYSROOT/called"
	HF_TOKEN=hf_secret with_fakes gives 0 tbv vllm --dry-run --hosts a,b,c --gpus 2 'my model' -- --port 9000
	says "c: ray start --node-ip-address=ADDRESS-OF-c --num-gpus=2"
	says "vllm serve 'my model' --host 127.0.0.1 --distributed-executor-backend ray --tensor-parallel-size 6 --port 9000"
	never_says hf_secret
	gives 0 tbv vllm --dry-run --hosts a,b m -- --pipeline-parallel-size=2
	says "--tensor-parallel-size 1 --pipeline-parallel-size=2"
	gives 1 tbv vllm --dry-run --hosts a,b m -- -pp 3
	says "cannot be split"
	with_fakes gives 0 cli/tbv_vllm_smoke.sh --hosts a,b --hca usb4_rdma0,usb4_rdma1 --model=m --dry-run
	says "tbv prove --ignore all --min 16K --device tbv0 -- "
	expect test ! -e "$TBV_SYSROOT/called"
	gives 2 cli/tbv_vllm_smoke.sh --hosts a,b --transport apple
	gives 2 tbv vllm --dry-run --hosts a,a m
	gives 2 tbv vllm --dry-run --hosts=-oProxyCommand=x m
	gives 2 tbv vllm --dry-run --hosts 'a;b' m
}

login_scripts_may_print() {
	one_vllm_host "printf '%s\n' '{\"error\": \"no mail\"}'; printf 'Welcome {'"
	with_fakes gives 0 tbv vllm --hosts a model
	with_fakes gives 0 tbv vllm --hosts a --stop
	says "[a] nothing is running"
	with_fakes gives 1 tbv doctor --json --peer a
	clears agreement
}

stray_output_is_named() {
	local real

	one_vllm_host
	real=$(command -v tbv)
	fake tbv "[[ \$1 == doctor ]] || echo hello; exec $real \"\$@\""
	with_fakes gives 1 "$real" vllm --hosts a model
	says "something other than tbv writes to the session on a"
	with_fakes gives 1 "$real" doctor --json --peer a
	finds fail ssh "something other than tbv"
}

vllm_drops_escapes() {
	one_vllm_host
	fake vllm "printf '\e[36m(pid=8)\e[0m \e]0;title\aready\e[\nnext\n'"
	with_fakes gives 0 tbv vllm --hosts a model
	says "[a] (pid=8) ready"
	says "[a] next"
}

# What tbv parses runs in the C locale, and the job after it in the user's.
vllm_keeps_locale() {
	local spoil=/tmp/spoil-env.so

	one_vllm_host "unset LD_PRELOAD; echo \$LC_ALL >>/tmp/locales"
	expect cc -D_GNU_SOURCE -shared -fPIC -o "$spoil" tests/cli/spoil_env.c
	with_fakes gives 0 env LD_PRELOAD="$spoil" LC_ALL=C.UTF-8 tbv vllm --hosts a model
	expect_equal "the locales of doctor and of the job" "$(xargs </tmp/locales)" "C C.UTF-8"
}

check cli.status.cards status_of_cards
check cli.status.names_stay_text names_stay_text
check cli.status.watch watching
check cli.status.colours colours
check cli.up.clashing_guids clashing_guids
check cli.up.refuses up_refuses
check cli.up.made_up_files made_up_files_change_nothing
check cli.up.reads_firewalld up_reads_firewalld
check cli.env.cards env_of_cards
check cli.env.containers env_of_containers
check cli.prove.per_peer prove_per_peer
check cli.prove.signals prove_passes_signals_on
check cli.prove.cards prove_on_cards
check cli.vllm.dry_run vllm_dry_run
check cli.vllm.keeps_locale vllm_keeps_locale
check cli.vllm.drops_escapes vllm_drops_escapes
check cli.ssh.login_scripts login_scripts_may_print
check cli.ssh.stray_output stray_output_is_named
