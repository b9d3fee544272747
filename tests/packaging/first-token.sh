#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR MIT
# shellcheck disable=SC2317 # check calls the tests
#
# An ordinary user types the guide's lines on host 1 of a ring of four, which alone has the model
# and the image. No host knows another's name. The same user then upgrades the cluster, takes it
# down, and builds it up again host by host. tests/packaging/run-first-token starts this.
set -u
. tests/packaging/owner.sh
. tests/lib/llama.sh

PATIENCE=${WAIT:-1500}
IMAGE=localhost/llama
MODEL=models/tiny.gguf
PASSWORD="it's \$ecret"
ON_LAN=(198.51.100.{1..4})

# first COUNT: so many hosts, for --hosts.
first() {
	local IFS=,

	echo "${ON_LAN[*]:0:$1}"
}

# The lines of the guide's first example, with this cluster's names.
guide_lines() {
	awk '/^```/ { if (fences++) exit; next } fences' docs/first-link.md |
		sed "s/alpha,beta,gamma,delta/$(first 4)/; s|IMAGE|$IMAGE|; s|MODEL.gguf|$MODEL -- ${TINY[*]}|"
}

# sudo_takes RULE: the image keeps no owners or set-user-ID bits.
sudo_takes() {
	echo "owner ALL=(ALL) $1" >/etc/sudoers.d/owner
	chown -R root: /etc/sudo* /usr/bin/sudo /usr/libexec/sudo
	chmod u+s /usr/bin/sudo
}

# The owner has logged in to each host once, by its address on the LAN.
forget_names() {
	printf '%s\n' '127.0.0.1 localhost' "127.0.1.1 host$LAB_HOST" >/etc/hosts
	rm -f /etc/resolv.conf
	printf "%s $(</etc/ssh/ssh_host_ed25519_key.pub)\n" "${ON_LAN[@]}" >/home/owner/.ssh/known_hosts
	expect not getent hosts "host$((LAB_HOST % 4 + 1))"
}

fetch_supplies() {
	install -D -o owner -m 644 build/programs/tiny.gguf "/home/owner/$MODEL"
	gives 0 owner "podman import --quiet --change ENV=PATH=/usr/local/bin:/usr/bin /mnt/share/llama.tar $IMAGE"
}

set_up() {
	install_staged
	add_owner
	allow_rootless_podman
	forget_names
	expect chpasswd --crypt-method SHA256 <<<"owner:$PASSWORD"
	sudo_takes ALL
	eventually sees_cables 2
	expect test ! -d "/sys/module/$MODULE"
	on 1 fetch_supplies
}

# The password is typed for the first host, and Enter gives it to the other three.
types_the_guide() {
	expect_equal "the guide's commands" "$(guide_lines | cut -d' ' -f1 | xargs)" "tbv tbv curl"
	gives 0 owner -tt "set -e; $(guide_lines); echo locks \$(ulimit -l)" <<<"$PASSWORD"$'\n\n\n'
	cp "$OUT" /tmp/transcript
	says "locks unlimited"
	says "llama-server serves on port 8080 of host1"
	says_like '"completion_tokens": ?[1-9]'
}

has_members() {
	gives 0 tbv trust --json
	holds ".closed and .seats == [] and ([.members[].name] | sort | join(\" \")) == \"$*\""
}

# others_of NUMBER...: their names, without this host's.
others_of() {
	printf 'host%s\n' "$@" | grep -vx "host$LAB_HOST" | xargs
}

two_commands() {
	local lan

	lan=$(lan_bytes)
	on 1 types_the_guide
	has_members "$(others_of 1 2 3 4)"
	(($(lan_bytes) - lan < $(stat -c %s /mnt/share/llama.tar) / 10)) || complain "the LAN carried the image"
}

ask_all_four() {
	tokens >/tmp/split
}

ask_one_alone() {
	gives 0 owner tbv jobs stop llama
	gives 0 owner "tbv llama --hosts host1 --image $IMAGE --detach $MODEL -- ${TINY[*]}"
	expect_equal "the tokens" "$(</tmp/split)" "$(tokens || echo none)"
}

# Each worker holds a part of the model, so each moves data for a token.
tokens_are_right() {
	expect_payload 1024 on 1 ask_all_four
	on 1 ask_one_alone
	is_server || expect_equal "the containers" "$(owner podman ps --all --quiet)" ""
}

loaded_build() {
	cat "/sys/module/$MODULE/srcversion"
}

# The installed file gets another build's mark. Host 1 still runs its job.
upgrades() {
	local old new

	sudo_takes NOPASSWD:ALL
	old=$(loaded_build) new=$(tr 0-9A-F 1-9A-F0 <<<"$old")
	LC_ALL=C expect sed -i "s/$old/$new/g" "$(modinfo -n "$MODULE")"
	on 1 gives 1 owner tbv up --hosts all
	! is_server || says "the job llama uses the old one on host1"
	expect_equal "the build under a job" "$(loaded_build)" "$old"
	on 1 gives 0 owner 'tbv jobs stop llama && tbv up --hosts all'
	eventually summary_is peers_up 3
	meet
	expect_equal "the build" "$(loaded_build)" "$new"
	has_members "$(others_of 1 2 3 4)"
}

goes_down() {
	on 1 gives 0 owner tbv down --hosts all
	expect test ! -d "/sys/module/$MODULE" -a ! -e /etc/tbv/members
}

# Host 4 is on the cables and asks to join, but is not named.
admits_only_the_named() {
	on 4 gives 0 tbv up
	on 1 gives 0 owner "tbv up --hosts $(first 3)"
	((LAB_HOST == 4)) || has_members "$(others_of 1 2 3)"
}

finishes_after_a_failure() {
	((LAB_HOST != 4)) || sudo_takes ALL
	on 1 gives 1 owner "tbv up --hosts $(first 4)"
	! is_server || says "${ON_LAN[3]}: sudo wants a password"
	! is_server || says "done on ${ON_LAN[0]}, ${ON_LAN[1]}, ${ON_LAN[2]};"
	sudo_takes NOPASSWD:ALL
	on 1 gives 0 owner "tbv up --hosts $(first 4)"
	has_members "$(others_of 1 2 3 4)"
}

is_waiting() {
	tbv trust | grep "^waiting $1"
}

forgets_and_admits() {
	on 1 gives 0 owner "tbv trust --hosts $(first 3) --forget host4"
	((LAB_HOST == 4)) || has_members "$(others_of 1 2 3)"
	on 1 eventually is_waiting host4
	on 1 gives 0 owner "tbv trust --hosts $(first 3) host4"
	has_members "$(others_of 1 2 3 4)"
	eventually summary_is peers_up 3
}

# Each test starts where the one before it has ended.
for name in set_up two_commands tokens_are_right upgrades goes_down admits_only_the_named \
	finishes_after_a_failure forgets_and_admits; do
	always timed "first-token.$name" "$name"
	meet
	((!failed)) || break
done
# The README shows a part of this.
! is_server || cat /tmp/transcript
finish
