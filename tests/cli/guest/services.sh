# SPDX-License-Identifier: GPL-2.0-only OR MIT
# shellcheck shell=bash
#
# Starts the system's real services, as no init does in the guests.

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
