# SPDX-License-Identifier: GPL-2.0-only OR MIT
# shellcheck shell=bash disable=SC2016,SC2029 # the hosts' shells expand these
#
# --image with real rootless podman. The images are tiny, and take their programs from the host.

. tests/cli/native/ring-of-four.sh

IMAGE=localhost/engine:1
STORE=/tmp/podman

# The sandbox has one user ID, and no cgroups. Any device will do in place of the RDMA one.
set_up_podman() {
	local settings=$HOME/.config/containers host

	mkdir -p "$settings" "$STORE" /dev/{mqueue,infiniband} /tmp/image/{opt/bin,root,tmp}
	for host in h1 h2 h3 h4; do
		inside "$host" sh -ec "mount -t tmpfs store $STORE; mount --bind /dev/pts /dev/infiniband
			mount -t tmpfs none /sys/fs/cgroup" || return
	done
	printf '%s\n' '[containers]' 'pidns="host"' 'log_driver="none"' 'utsns="host"' 'env=["TBV_SYSROOT"]' \
		"volumes=[$(printf '"%s:%s",' /usr/{bin,bin,lib,lib,lib64,lib64} "$TREES"{,})]" \
		'[engine]' 'cgroup_manager="cgroupfs"' 'events_logger="none"' 'lock_type="file"' \
		"tmp_dir=\"$STORE/tmp\"" "image_copy_tmp_dir=\"$STORE\"" >"$settings/containers.conf"
	printf '%s\n' '[storage]' 'driver="vfs"' "graphroot=\"$STORE/graph\"" "runroot=\"$STORE/run\"" \
		'[storage.options.vfs]' 'ignore_chown_errors="true"' >"$settings/storage.conf"
	program podman "XDG_RUNTIME_DIR=$STORE PODMAN_IGNORE_CGROUPSV1_WARNING=1 exec /usr/bin/podman --log-level fatal \"\$@\""
}

podman_on() {
	at h1 ssh -q "$1" podman "${@:2}" | sed 1d
}

# build_image HOST WORD: its vLLM says the word, and what it finds of the model.
build_image() {
	install /dev/stdin /tmp/image/opt/bin/vllm <<-END
		#!/bin/bash
		[[ \$* != *--help* ]] || exec echo --nnodes
		[[ \$1 != --version ]] || exec echo 0.12.0
		model=\$2
		[[ -e \$model ]] || model=\$HF_HOME/hub/models--\${2/\//--}/snapshots/1
		touch "\$model/new" 2>/dev/null && rm "\$model/new" || echo read-only
		echo "started $2, with \$(cat "\$model"/*.safetensors | wc -c) bytes"
		[[ \$* == *--headless* ]] || exec python3 -m http.server 8000
		exec sleep 600
	END
	tar -cf /tmp/image.tar -C /tmp/image . -C / bin lib lib64 etc/{ld.so.cache,libibverbs.d,profile,passwd,group}
	podman_on "$1" import --change ENV=PATH=/opt/bin:/usr/local/bin:/usr/bin /tmp/image.tar "$IMAGE"
}

# containers_are NAMES HOST...
containers_are() {
	local host

	for host in "${@:2}"; do
		expect_equal "the containers on $host" "$(podman_on "$host" ps --all --format '{{.Names}}')" "$1"
	done
}

has_same_image() {
	expect_equal "the image on $1" "$(podman_on "$1" image inspect --format '{{.Id}}' "$IMAGE")" \
		"$(podman_on h1 image inspect --format '{{.Id}}' "$IMAGE" | grep .)"
}

copies_an_image() {
	build_image h1 one
	build_image h3 other
	gives 0 typed copy --hosts all --image "$IMAGE"
	says_like '^\[h3\] takes .* from h[24]$'
	has_same_image h3
	expect_equal "the archives that are left" "$(at h1 find "$HOME/.cache" -type f; at h2 find "$HOME/.cache" -type f)" ""
	gives 0 typed copy --hosts all --image "$IMAGE"
	never_says takes
	gives 2 typed copy --hosts all "$IMAGE"
	says "give it with --image"
	refuses "this host has no image localhost/none" copy --hosts all --image localhost/none
}

has_logged() {
	gives 0 typed jobs logs vllm && grep -qF "$1" "$OUT"
}

# serves MODEL: with 3 MiB of weights.
serves() {
	gives 0 typed vllm --hosts h1,h2 --image "$IMAGE" --detach "$1" || return
	containers_are tbv-vllm h1 h2
	eventually has_logged "[h2] started two, with $((3 * MIB)) bytes"
	cp "$OUT" /tmp/logs
	gives 0 typed jobs stop vllm
	containers_are "" h1 h2
}

brings_image_and_model() {
	build_image h1 two
	make_files h1 3 "$ODD/a.safetensors"
	serves "$ODD"
	expect grep -Fx "[h2] read-only" /tmp/logs
	has_same_image h2
}

shares_the_cache() {
	build_image h1 two
	make_hub_model
	serves org/tiny
	serves "$HUB/snapshots/1"
}

ends_with_the_job() {
	build_image h1 two
	at h1 mkdir data
	at h1 sh -c 'echo shared >data/file'
	gives 0 typed run --hosts h1 --image "$IMAGE" --volume ./data:/data -- cat /data/file
	says "[h1] shared"
	gives 3 typed run --hosts h1,h2 --image "$IMAGE" -- sh -c 'exit 3'
	gives 1 typed run --hosts h1,h2 --image "$IMAGE" --detach --port 9000 -- false
	refuses "h1: there is no $DISK/typo" vllm --hosts h1,h2 --image "$IMAGE" "$DISK/typo"
	expect at h1 test ! -e typo
	containers_are "" h1 h2
	gives 2 typed run --hosts h1 --image "$IMAGE" --container box -- true
	gives 2 typed run --hosts h1 --image=--privileged -- true
}

leaves_the_users_container() {
	build_image h1 two
	podman_on h1 create --name tbv-true "$IMAGE" true
	refuses "h1: podman cannot start a container of $IMAGE" run --hosts h1 --image "$IMAGE" -- true
	containers_are tbv-true h1
	podman_on h1 rm tbv-true
}

# The containers are stopped, and share a folder with their hosts.
fills_the_users_container() {
	local host

	for host in h1 h2; do
		build_image "$host" own
		podman_on "$host" create --name box '$(tbv env --format podman)' --volume "$DISK:$DISK" --stop-timeout 0 "$IMAGE" sleep 600
	done
	make_files h1 1 model/a.safetensors
	at h1 sh -c 'echo {} >model/config.json'
	gives 0 typed vllm --hosts h1,h2 --container box --detach "$DISK/model"
	equal_on model h2
	gives 0 typed vllm --stop
	containers_are box h1 h2
	podman_on h1 rm --force box
	podman_on h2 rm --force box
}

# Empty libraries stand for the front, beside a tbv that comes first on the PATH.
loads_the_front() {
	local name

	build_image h1 two
	install "$(command -v tbv)" /tmp/bin
	for name in '' -rccl -nccl; do
		expect install -D /usr/lib/x86_64-linux-gnu/libanl.so.1 "/tmp/lib/tbv/libtbv-front$name.so"
	done
	gives 0 typed run --hosts h1,h2 --image "$IMAGE" --collectives tbv -- \
		sh -ec 'test -f "$VLLM_NCCL_SO_PATH"; grep -o "libtbv-front.*" /proc/self/maps'
	says "[h2] libtbv-front.so"
	rm /tmp/bin/tbv
}

# Docker's daemon cannot run here, so this shows only what it is asked for.
asks_docker() {
	program podman 'exit 125'
	program docker 'echo "$*" >>/tmp/docker-calls; case $1 in
		image) echo "[{\"Id\": \"sha256:1\", \"RootFS\": {\"Layers\": [\"a\"]}}]" ;;
		ps) echo 0123 ;;
		container) echo true ;;
		exec) exec "${@:4}" ;;
		esac'
	gives 0 typed run --hosts h2 --image "$IMAGE" -- true
	cp /tmp/docker-calls "$OUT"
	says_like "^run --detach --name tbv-true .*--cap-add SYS_PTRACE .*--user 1000:1000 .* $IMAGE infinity$"
	expect_equal "the last call" "$(tail -n 1 "$OUT")" "rm --force 0123"
}

set_up_ring && set_up_podman || return
for name in copies_an_image brings_image_and_model shares_the_cache ends_with_the_job leaves_the_users_container \
	fills_the_users_container loads_the_front asks_docker; do
	check "cli.image.$name" afresh "$name"
done
