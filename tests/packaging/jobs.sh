#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR MIT
# shellcheck disable=SC2317,SC2016 # check calls the tests, and the owner's shell expands
#
# An ordinary user serves a model from rootless containers, and types nothing while
# a worker is killed, each host crashes and both reboot. The stand-in for vLLM answers
# only if RDMA reaches its worker. tests/packaging/run-jobs starts this.
set -u
. tests/packaging/owner.sh

PATIENCE=${WAIT:-240}
SERVE="tbv vllm --hosts all --container llm --name chat"
VOLUMES=$(printf -- "--volume %s:%s " /opt{,} /usr/bin{,} /usr/lib{,} /usr/lib64{,})
UNITS=/home/owner/.config/systemd/user

# Copying /usr would take minutes here, so the container mounts most of it.
add_container() {
	allow_rootless_podman
	cp -r tests/cli/stand-ins/bin build/tests/cli/fence /opt
	tar -cf /srv/image.tar -C / bin lib lib64 etc/{ld.so.cache,libibverbs.d,profile,passwd,group} --no-recursion root tmp
	gives 0 owner 'podman import --quiet --change "ENV PATH=/opt/bin:/usr/local/bin:/usr/bin" /srv/image.tar localhost/llm &&
		podman create --name llm $(tbv env --format podman)' "$VOLUMES localhost/llm sleep infinity"
}

set_up() {
	install_staged
	eventually sees_cables 2
	gives 0 tbv up --persist "192.0.2.$LAB_HOST/24"
	eventually summary_is peers_up 1
	add_owner
	add_container
	meet
}

answers() {
	local api body='{"prompt": "a", "max_tokens": 2}' before

	before=$(payload_bytes)
	listens_on 8000 && exec {api}<>/dev/tcp/127.0.0.1/8000 || return
	printf 'POST /v1/completions HTTP/1.0\r\nContent-Length: %d\r\n\r\n%s' "${#body}" "$body" >&"$api"
	timeout "$PATIENCE" cat <&"$api" >/tmp/answer
	exec {api}>&-
	grep -q '"completion_tokens": 2' /tmp/answer && (($(payload_bytes) - before >= 1 << 20))
}

job_holds() {
	unattended tbv status --json --interval 0.01 | jq -e ".jobs[0] | $1" >/dev/null
}

is_logged_out() {
	[[ $(loginctl show-user --value --property State owner) == lingering ]]
}

names_what_root_must_do() {
	gives 1 owner "$SERVE --detach talker"
	says "run there: sudo loginctl enable-linger owner"
	never_says "vllm serve"
}

# Without polkit only root can turn lingering on. Host 2 gets it back, and needs no root.
lingering() {
	expect systemctl mask --now polkit
	on 1 names_what_root_must_do
	if is_server; then
		expect loginctl enable-linger owner
	else
		expect systemctl unmask polkit
	fi
	meet
}

start_detached() {
	gives 0 owner "$SERVE --detach talker"
	says "vLLM serves on port 8000 of host1"
	says "[host2] tbv: lingering is now on"
}

outlasts_every_logout() {
	on 1 start_detached
	expect unattended touch /dev/shm/segment
	eventually is_logged_out
	on 1 answers
	expect test -e /dev/shm/segment
	on 2 gives 0 owner tbv jobs
	is_server || says_like '^chat +running .* 127.0.0.1:8000 +host1,host2 +vLLM talker$'
}

# OPTION...: host 2 calls host 1 over the cable as a member, and over the LAN as a stranger.
is_fenced() {
	on 1 gives 0 owner "tbv run --hosts all --name fenced --port 29600 --detach $* -- /opt/fence/listeners /opt/fence"
	if ! is_server; then
		gives 0 tests/cli/fence/callers.py 192.0.2.2,192.0.2.1 198.51.100.2,198.51.100.1
		says "entered: [open]"
		says "disturbed: []"
	fi
	on 2 gives 0 owner tbv jobs stop fenced
	expect not pgrep --list-full ^listener
}

kill_worker() {
	kill -KILL "$(pgrep --full '^python3 /opt/bin/vllm .*--headless')"
}

a_detached_job_stays_down() {
	on 2 kill_worker
	eventually job_holds '.health == "failed" and (.cause | startswith("host2: vLLM ended with status 137"))'
	expect not pgrep --list-full --full '^python3 /opt/bin/vllm'
	gives 1 unattended tbv doctor --json
	finds fail jobs "the job chat has failed: host2"
}

# is_back FILTER: for the job, on this host.
is_back() {
	eventually job_holds ".health == \"running\" and $1" ||
		tail -n 15 /home/owner/.local/state/tbv/chat-*.log
	on 1 answers
}

# Here tbv makes the container, which must then start again like one of the user's.
returns_after_a_killed_worker() {
	on 1 gives 0 owner "tbv vllm --hosts all --image localhost/llm $VOLUMES --name chat --persist talker"
	eventually is_logged_out
	on 2 kill_worker
	is_back '.restarts > 0'
}

# The record on the disk may be from before, so the job must have begun in this boot.
returns_after_a_restart() {
	local booted

	booted=$(awk '$1 == "btime" { print $2 }' /proc/stat)
	is_back ".since >= $booted and .restarts > $(</var/tmp/restarts)"
	expect is_logged_out
}

# restart HOST|all HOW
restart() {
	unattended tbv status --json | jq '.jobs[0].restarts' >/var/tmp/restarts
	sync
	meet
	((!failed)) || finish
	[[ $1 != all && $1 != "$LAB_HOST" ]] || labctl "$2"
	barriers=0
}

stops_for_good() {
	on 2 gives 0 owner tbv jobs restart chat
	on 1 answers
	on 2 gives 0 owner 'tbv jobs stop chat && tbv jobs logs chat'
	is_server || says_like '^\[host1\] tbv: .*: host2: vLLM ended with status 137'
	expect not pgrep --list-full --full 'tbv agent|/opt/bin/vllm'
	expect_equal "the files of the unit" "$(find "$UNITS" -name 'tbv-*')" ""
	expect_equal "the containers" "$(owner "podman ps --all --format '{{.Names}}'")" llm
}

if ((LAB_BOOT == 1)); then
	always timed jobs.set_up set_up
	always timed jobs.lingering lingering
	timed jobs.outlasts_every_logout outlasts_every_logout
	timed jobs.fenced_on_the_host is_fenced
	timed jobs.fenced_in_a_container is_fenced --container llm
	timed jobs.detached_stays_down a_detached_job_stays_down
	group_selected jobs.persist || finish
	always timed jobs.persist.killed_worker returns_after_a_killed_worker
	restart 2 crash
fi
# Host 1 is still in its first boot when host 2 comes back, and host 2 in its second when host 1 does.
if ((LAB_BOOT == LAB_HOST)); then
	always timed jobs.persist.worker_crashes returns_after_a_restart
	restart 1 crash
fi
if ((LAB_BOOT == 2)); then
	always timed jobs.persist.head_crashes returns_after_a_restart
	restart all reboot
fi
always timed jobs.persist.all_reboot returns_after_a_restart
always timed jobs.persist.stops_for_good stops_for_good
finish
