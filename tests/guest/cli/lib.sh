# SPDX-License-Identifier: GPL-2.0-only OR MIT
# shellcheck shell=bash
#
# What the tests of tbv in the guests share. They start with nothing configured.

# shellcheck disable=SC2034 # the parts read it
OTHER=host$((3 - LAB_HOST))

as_nobody() {
	setpriv --reuid nobody --regid nogroup --clear-groups "$@"
}

status_holds() {
	tbv status --json --interval 0.01 | jq -e "$1" >/dev/null
}

await_rails() {
	eventually summary_is rails_up "$1"
}

other_address() {
	tbv status --json --interval 0.01 | jq -r '.peers[0].address'
}

# mended CHECK TEXT [PREFIX...]
mended() {
	gives 1 "${@:3}" tbv doctor --json
	finds fail "$1" "$2"
	apply_fix "$1"
	gives 0 "${@:3}" tbv doctor --json
	clears "$1"
}

# bench_pair COMMAND...: COMMAND ends in "tbv bench" and its options. Host 2 measures.
bench_pair() {
	local options=(--json --sizes "1,4099,64K" --seconds 0.05) server

	if is_server; then
		gives 0 "$@" "${options[@]}" &
		server=$!
		eventually has_ended_or "$server" listens_on 18520
		meet
		wait "$server" || complain "the waiting side failed"
	else
		meet
		gives 0 "$@" "${options[@]}" host1
	fi
}

# prove_iperf ADDRESS OPTION...: TCP alone proves nothing.
prove_iperf() {
	if is_server; then
		serve "listens_on 5201" iperf3 --server --one-off
		return
	fi
	meet
	gives 1 tbv prove --json "${@:2}" -- iperf3 --client "$1" --bytes 2M
	holds '.exit_status == 0 and .ip_bytes > 1000000 and .rdma_bytes < 10000'
}

# No init starts the system's services in the guests.
start_dbus() {
	mkdir -p /run/dbus
	expect dbus-daemon --system --fork
}

start_sshd() {
	mkdir -p /run/sshd
	chmod 600 /etc/ssh/ssh_host_*_key
	expect /usr/sbin/sshd -f /dev/null -h /etc/ssh/ssh_host_ed25519_key \
		-o PermitRootLogin=yes -o StrictModes=no -o KexAlgorithms=curve25519-sha256
	eventually listens_on 22
}

# The guests share an image, and so one key, which here serves USER too.
give_key() {
	local folder

	folder=$(getent passwd "$1" | cut -d: -f6)/.ssh
	install -d -o "$1" -m 700 "$folder"
	install -o "$1" -m 600 /etc/ssh/ssh_host_ed25519_key "$folder/id_ed25519"
	install -o "$1" -m 644 /etc/ssh/ssh_host_ed25519_key.pub "$folder/id_ed25519.pub"
}

allow_logins() {
	local folder

	give_key "$1"
	folder=$(getent passwd "$1" | cut -d: -f6)/.ssh
	cp "$folder/id_ed25519.pub" "$folder/authorized_keys"
	echo "* $(<"$folder/id_ed25519.pub")" >"$folder/known_hosts"
}

come_up() {
	gives 0 tbv up
	await_rails 4
	meet
}

come_up_with_ssh() {
	allow_logins "$1"
	listens_on 22 || start_sshd
	come_up
}

# Where an ordinary user and SSH find it.
cp build/bin/tbv cli/tbv_vllm_smoke.sh /usr/local/bin
PATH=/usr/local/bin:$PATH
ulimit -l unlimited
# The guests have only just booted, and tbv up admits only the hosts that the kernel has found.
eventually sees_cables "$(labctl cables | grep -cE " ($LAB_HOST [^ ]+|[^ ]+ $LAB_HOST) plugged$")"
meet
rmmod "$MODULE"
meet
