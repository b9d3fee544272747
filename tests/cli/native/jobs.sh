# SPDX-License-Identifier: GPL-2.0-only OR MIT
# shellcheck shell=bash disable=SC2016,SC2029 # the jobs' shells expand these
#
# tbv run and tbv jobs with no systemd. The hosts a, b and c are sysfs trees with the
# addresses 192.0.2.1 to 192.0.2.3, and a login there has little of the caller's environment.

HOSTS=/tmp/hosts-of-jobs

# Jobs outlast the commands that start them, so the whole part runs in one network.
if [[ ! -v HAS_ADDRESSES ]]; then
	# shellcheck disable=SC2034 # the library reads it
	HAS_ADDRESSES=1 in_network tbv0 'for host in 1 2 3; do ip address add 192.0.2.$host/24 dev tbv0; done' \
		tests/lib/run-parts cli/native/jobs || failed=1
	return
fi

new_hosts() {
	local host number=0

	rm -rf "$HOSTS" "$HOME/.local/state/tbv"
	for host in a b c; do
		usb4_machine
		add_gid $((++number)) "0000:0000:0000:0000:0000:ffff:c000:020$number" 'RoCE v2' tbv0
		((number == 1)) || remove "$PORT/gids/1"
		mkdir -p "$HOSTS/$host"/{home,bin}
		ln -s "$TBV_SYSROOT" "$HOSTS/$host/tree"
	done
	new_machine
	fake ssh "at=$HOSTS/\${*: -2:1}
		cd \$at/home 2>/dev/null || { echo 'No route to host' >&2; exit 255; }
		exec env -i HOME=\$at/home TBV_SYSROOT=\$at/tree PATH=\$at/bin:$TBV_SYSROOT/fakes:$PATH \\
			\$(cat \$at/login 2>/dev/null) sh -c \"\${*: -1}\""
}

# job TEST: afterwards nothing of it may be left.
job() {
	new_hosts
	with_fakes "$@"
	eventually not pgrep --list-full --full 'tbv agent|^sleep 600'
}

# typed_on HOST COMMAND...
typed_on() {
	ssh "$1" "$(printf '%q ' "${@:2}")"
}

# on_host HOST: passes on the process IDs that are of HOST.
on_host() {
	local pid

	while read -r pid; do
		! grep -qsz "^HOME=$HOSTS/$1/" "/proc/$pid/environ" || echo "$pid"
	done
}

last_line_is() {
	expect_equal "the last line" "$(tail -n 1 "$ERR")" "tbv: $1"
}

jobs_hold() {
	typed_on "$1" tbv jobs --json 2>/dev/null | jq -e "$2" >/dev/null
}

ranks_know_their_places() {
	local odd='{"a": "$(touch /tmp/ran)"} ${rank} {other}'

	gives 0 tbv run --hosts b,a,c -- printf '%s|' '{rank}/{nodes}' '{head} {address}' '{device}:{gid}' "$odd"
	says "[b] 0/3|192.0.2.2 192.0.2.2|usb4_rdma0:2|$odd|"
	says "[c] 2/3|192.0.2.2 192.0.2.3|usb4_rdma0:3|$odd|"
	expect test ! -e /tmp/ran
	expect_equal "the last line" "$(tail -n 1 "$OUT")" "0 B went over RDMA."
	gives 0 tbv run --hosts a,b --gloo ibverbs --env MASTER_PORT=7 -- sh -c \
		'echo $RANK $WORLD_SIZE $MASTER_ADDR:$MASTER_PORT $PET_NODE_RANK $PET_NNODES $PET_MASTER_PORT $NCCL_IB_GID_INDEX $GLOO_DEVICE_TRANSPORT'
	says "[b] 1 2 192.0.2.1:7 1 2 29500 2 IBVERBS"
	gives 1 tbv run --hosts a,b -- no-such-program
	says "a: no-such-program is not installed"
	gives 2 tbv run --hosts a,b
	gives 2 tbv run --hosts a,b --name ../x -- true
	says "'../x' is not a job's name"
}

a_failure_stops_the_rest() {
	gives 7 timeout 60 tbv run --hosts a,b,c -- sh -c \
		'[ $RANK = 1 ] || exec sleep 600; setsid sleep 600 & echo "ValueError: no weights"; echo bye; exit 7'
	last_line_is "b: sh ended with status 7: ValueError: no weights"
	gives 137 timeout 60 tbv run --hosts a,b -- sh -c '[ $RANK = 0 ] || exec sleep 600; kill -KILL $$'
	last_line_is "a: sh ended with status 137: it was killed, by a user or for want of memory"
	gives 1 tbv run --hosts a -- sh -c 'printf "%s\n" "Signal 6 (SIGABRT) received by PID 9" "see above" =====; exit 1'
	last_line_is "a: sh ended with status 1: Signal 6 (SIGABRT) received by PID 9"
	gives 1 tbv run --hosts a -- sh -c 'printf "%s\n" "no luck" =====; exit 1'
	last_line_is "a: sh ended with status 1: no luck"
}

# The head ends first, but only because of what the worker has printed and done.
the_first_to_fail_is_named() {
	rm -f /tmp/broken /tmp/ended
	mkfifo /tmp/broken /tmp/ended
	gives 3 timeout 60 tbv run --hosts a,b -- sh -c 'case $RANK in
		0) cat /tmp/broken; echo "OSError: reset by peer"; exec 3>/tmp/ended; exit 1 ;;
		1) echo "MemoryError: full"; until grep -q Memory ~/.local/state/tbv/*.log; do sleep 0.05; done
			: >/tmp/broken; cat /tmp/ended; exit 3 ;;
		esac'
	last_line_is "b: sh ended with status 3: MemoryError: full"
}

a_rank_that_is_done_lets_others_finish() {
	gives 0 timeout 60 tbv run --hosts a,b -- sh -c '[ $RANK = 0 ] || { echo $$ >/tmp/done-first; exit; }
		until [ -s /tmp/done-first ] && ! kill -0 $(cat /tmp/done-first) 2>/dev/null; do sleep 0.1; done; sleep 1; echo saved'
	says "[a] saved"
}

an_interrupt_stops_all() {
	local launcher

	env --default-signal=INT tbv run --hosts a,b -- sh -c 'echo up; exec sleep 600' >"$OUT" 2>"$ERR" &
	launcher=$!
	eventually jobs_hold b '.jobs[0] | .name == "sh" and .health == "running"'
	kill -INT "$launcher"
	wait "$launcher"
	expect_equal "the launcher's status" $? 130
	expect jobs_hold b '.jobs == []'
}

several_jobs_have_names() {
	gives 0 tbv run --hosts a,b --name chat --detach --port 8123 -- sh -c \
		'echo "port $MASTER_PORT, start $$"; [ $RANK = 0 ] || exec sleep 600; exec python3 -m http.server 8123'
	says "sh serves on port 8123 of a."
	expect listens_on 8123
	gives 0 tbv run --hosts a,c --name other --detach -- sh -c 'echo "port $MASTER_PORT"; exec sleep 600'
	gives 1 tbv run --hosts c,b --name chat -- true
	says "b: the job chat already runs here"
	gives 1 tbv run --hosts a --port 8123 -- true
	says "port 8123 is in use; stop the job chat"

	gives 0 tbv jobs --json
	holds '.ok and [.jobs[] | [.name, .health, .address, .hosts]] ==
		[["chat", "running", "a:8123", ["a", "b"]], ["other", "running", null, ["a", "c"]]]'
	gives 0 typed_on b tbv status
	says_like '^chat +running +[0-9]+ s +a:8123 +a,b +sh$'
	gives 0 tbv status --hosts a,b,c --json
	holds '[.jobs[].name] == ["chat", "other"]'
	gives 0 typed_on b tbv jobs restart chat
	expect listens_on 8123
	gives 0 typed_on b tbv jobs stop chat
	says "[a] stopped"
	expect not listens_on 8123
	gives 0 tbv jobs logs chat
	expect_equal "the starts in b's log" "$(grep -c '^\[b\] port 29500, start' "$OUT")" 2
	gives 0 tbv jobs logs other
	says "[c] port 29501"
	gives 1 tbv jobs restart chat
	says "one that was stopped must be launched again"
	gives 0 tbv jobs stop other
	gives 0 tbv jobs
	says "There are no jobs."
	gives 1 tbv jobs stop nothing
	says "there is no job nothing"
}

# The member beta has the job, and this host has never heard of it.
any_member_finds_a_job() {
	ln -s a "$HOSTS/beta"
	gives 0 tbv run --hosts a,b --name chat --detach -- sleep 600
	rm -r "$HOME/.local/state/tbv"
	gives 0 typed_on c tbv jobs
	says_like '^chat +running'
	gives 0 typed_on c tbv jobs stop chat
	says "[b] stopped"
}

# a_broken_job_shows PATTERN CAUSE: the processes of b that match are killed.
a_broken_job_shows() {
	gives 0 tbv run --hosts a,b --name chat --detach -- sleep 600
	pgrep --full "$1" | on_host b | xargs kill -KILL
	eventually jobs_hold a ".jobs[0] | .health == \"failed\" and (.cause | startswith(\"$2\"))"
	eventually jobs_hold b '.jobs[0].health == "failed"'
	gives 1 typed_on a tbv doctor --json
	finds fail jobs "the job chat has failed: $2"
	gives 1 tbv status --hosts a,b
	says "problem: the job chat has failed"
	gives 0 tbv run --hosts a,b --name other -- true
	gives 0 tbv jobs restart chat
	gives 0 typed_on a tbv doctor --json
	clears jobs
	gives 0 tbv jobs stop chat
}

a_failed_start_leaves_nothing() {
	gives 1 tbv run --hosts a,b --detach --port 8124 -- sh -c '[ $RANK = 1 ] || exec sleep 600; echo no model; exit 2'
	says "[b] no model"
	last_line_is "b: sh ended with status 2: no model"
	expect jobs_hold a '.jobs == []'
	expect_equal "the plans that are left" "$(find "$HOSTS"/*/home -name '*.plan')" ""
	gives 1 tbv run --hosts a,b --persist -- sleep 600
	says "--persist needs systemd"
}

# The agent of b sleeps until a has told the launcher of b's failure.
a_late_host_shows_why_it_failed() {
	local launcher early late

	mkfifo /tmp/fail-now
	tbv run --hosts a,b --detach --port 8124 -- sh -c \
		'[ $RANK = 1 ] || exec sleep 600; cat /tmp/fail-now; exit 2' >"$OUT" 2>"$ERR" &
	launcher=$!
	eventually pgrep --full '^cat /tmp/fail-now'
	early=$(pgrep --parent "$launcher" | on_host a)
	late=$(pgrep --parent "$(pgrep --parent "$launcher" | on_host b)")
	kill -STOP "$late"
	printf '%s\n' 'in load.py' 'no model' >/tmp/fail-now
	eventually not ps --pid "$early"
	kill -CONT "$late"
	expect not wait "$launcher"
	says "[b] in load.py"
	last_line_is "b: sh ended with status 2: no model"
}

stop_goes_on_past_a_lost_host() {
	gives 0 tbv run --hosts a,b --detach -- sleep 600
	mv "$HOSTS/a" "$HOSTS/away"
	gives 1 tbv jobs stop sleep
	says "[b] stopped"
	says "a: SSH does not reach it: No route to host"
}

logs_are_bounded_and_can_be_followed() {
	local follower

	mkfifo /tmp/go-on
	gives 0 tbv run --hosts a --name loud --detach -- sh -c \
		'echo first; cat /tmp/go-on; yes $(printf %04000d 0) | head -c 20M; echo; echo last; exec sleep 600'
	tbv jobs logs -f loud >/tmp/followed &
	follower=$!
	eventually grep -qx '\[a\] first' /tmp/followed
	: >/tmp/go-on
	eventually grep -qx '\[a\] last' /tmp/followed
	kill "$follower"
	expect_equal "the whole MiB of the logs" "$(($(cat "$HOSTS"/a/home/.local/state/tbv/*.log* | wc -c) >> 20))" 12
	gives 0 tbv jobs stop loud
}

the_shell_comes_along() {
	mkdir -p "/tmp/a project"
	echo from-here >"/tmp/a project/data"
	echo NCCL_IB_GID_INDEX=7 NCCL_IB_HCA=mlx5_0 NCCL_IB_DISABLE=1 FROM_LOGIN=yes >"$HOSTS/b/login"
	HF_HOME=/data/models LLAMA_CACHE=/data/llama NAMED=passed gives 0 env -C "/tmp/a project" \
		tbv run --hosts a,b --detach --env 'SET=x,y z=1' --env NAMED -- sh -c \
		'echo "$(cat "$0") $HF_HOME $LLAMA_CACHE $SET $NAMED $FROM_LOGIN $NCCL_IB_GID_INDEX"' data
	eventually jobs_hold b '.jobs[0].health == "done"'
	gives 0 tbv jobs logs sh
	says "[b] from-here /data/models /data/llama x,y z=1 passed yes 2"
	gives 2 tbv run --hosts a --env 1x=secret -- true
	never_says secret
}

keys_stay_out_of_sight() {
	local key=sk-$SRANDOM launcher

	fake vllm 'case $* in *--help*) exec echo --nnodes ;; --version) exec echo 0.12.0 ;; esac
		echo "key: $(rev <<<"$VLLM_API_KEY")."; [[ $* != *--headless* ]] || exec sleep 600; exec python3 -m http.server 8000'
	tbv vllm --hosts a,b --env "OTHER=$key" model -- --api-key "$key" >"$OUT" 2>"$ERR" &
	launcher=$!
	eventually grep -q "vLLM serves on port 8000 of a, at 127.0.0.1." "$OUT"
	eventually grep -qF "[b] key: ." "$OUT"
	says "[a] key: $(rev <<<"$key")."
	expect_equal "the files that show the key" \
		"$(grep -rls --file=- "$OUT" "$ERR" "$HOME" "$HOSTS"/*/home /proc/[0-9]*/cmdline <<<"$key")" ""
	gives 0 tbv vllm --stop
	wait "$launcher"
	gives 0 tbv vllm --hosts a,b --detach model -- "--api_key=$key"
	expect_equal "the files that hold the key" \
		"$(grep -rls --file=- "$HOME" "$HOSTS"/*/home /proc/[0-9]*/cmdline <<<"$key" | xargs stat -c '%a %n')" \
		"600 $HOSTS/a/home/.local/state/tbv/vllm-$(uname -n).plan"
	gives 0 tbv jobs stop vllm
	expect not grep -rs --file=- "$HOSTS"/*/home <<<"$key"
}

damaged_files_are_named() {
	local files=$HOSTS/a/home/.local/state/tbv

	gives 0 tbv run --hosts a --name chat --detach -- true
	eventually jobs_hold a '.jobs[0].health == "done"'
	truncate -s 20 "$files"/chat-*.{job,plan}
	gives 1 typed_on a tbv jobs
	says ".job cannot be read"
	gives 1 tbv jobs restart chat
	says ".plan: it is damaged"
	gives 0 tbv jobs stop chat
	expect jobs_hold a '.jobs == []'
}

check cli.run.places job ranks_know_their_places
check cli.run.failure job a_failure_stops_the_rest
check cli.run.first_to_fail job the_first_to_fail_is_named
check cli.run.done_first job a_rank_that_is_done_lets_others_finish
check cli.run.interrupt job an_interrupt_stops_all
check cli.run.shell job the_shell_comes_along
check cli.jobs.names job several_jobs_have_names
check cli.jobs.any_member job any_member_finds_a_job
check cli.jobs.killed_program job a_broken_job_shows '^sleep 600' 'b: sleep ended with status 137'
check cli.jobs.killed_whole job a_broken_job_shows '^sleep 600|tbv agent' 'b: '
check cli.jobs.failed_start job a_failed_start_leaves_nothing
check cli.jobs.late_host job a_late_host_shows_why_it_failed
check cli.jobs.lost_host job stop_goes_on_past_a_lost_host
check cli.jobs.logs job logs_are_bounded_and_can_be_followed
check cli.jobs.keys job keys_stay_out_of_sight
check cli.jobs.damaged_files job damaged_files_are_named
