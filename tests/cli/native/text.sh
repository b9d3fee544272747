# SPDX-License-Identifier: GPL-2.0-only OR MIT
# shellcheck shell=bash
#
# What other hosts say stays text and takes bounded memory, and root writes through no link.

# shellcheck disable=SC2016 # it must stay text
ODD=$'\e]0;x\a$(touch /tmp/ran)\'"<&\xff'
SEAT=11111111-2222-3333-4444-555555555555

stays_text() {
	"$@" >"$OUT" 2>"$ERR"
	expect test -s "$OUT"
	! grep -aq $'\e' "$OUT" "$ERR" || complain "'$*' prints an escape"
	[[ $* != *--json* ]] || expect python3 -m json.tool "$OUT" /dev/null
	expect test ! -e /tmp/ran
}

cable_names() {
	local command

	usb4_machine
	put "$BUS/0-2" "device_name=$ODD" "vendor_name=$ODD" "unique_id=$SEAT"
	put "$USB4/trust" "membership=seat $SEAT"$'\n'closed
	for command in status "status --json" doctor "doctor --json" trust "trust --json" "report --output -" \
		"up --dry-run"; do
		# shellcheck disable=SC2086 # the words are meant
		stays_text tbv $command
	done
	remove "$BUS/0-2/0-2.0"
	stays_text tbv doctor
	stays_text tbv status
}

# The other host adds it to each string but those that the reader compares.
# Nothing may be buffered, since an agent's next order waits for its last answer.
remote_answers() {
	local command

	usb4_machine
	# shellcheck disable=SC2016 # for the fake
	fake ssh 'sh -c "${*: -1}" | stdbuf -o0 tr -d "\036" |
		jq --unbuffered -j --arg odd "$(printf "\033]0;x\a\$(touch /tmp/ran)")" "
		\"\u001e\", (reduce (paths(strings) | select(.[-1] != \"status\" and .[-1] != \"state\")) as \$at
			(.; setpath(\$at; getpath(\$at) + \$odd)) | tojson), \"\n\""'
	for command in status doctor "report --output /tmp/report"; do
		# shellcheck disable=SC2086 # the words are meant
		with_fakes stays_text tbv $command --hosts a,b
		# shellcheck disable=SC2016 # it must stay text
		says '$(touch /tmp/ran)'
	done
}

all_is_not_chosen_by_strangers() {
	usb4_machine
	add_peer 1 files.example.org
	sed -i /files/d "$TBV_SYSROOT$USB4/trust/membership"
	HF_TOKEN=hf_1 gives 0 tbv vllm --dry-run --hosts all model
	says "beta: "
	never_says files.example.org
	put "$USB4/trust" membership=open
	HF_TOKEN=hf_1 gives 1 tbv vllm --dry-run --hosts all model
	says "could be a stranger"
	never_says files.example.org
}

# As under sudo -E, where root keeps the user's home.
own_files_follow_no_link() {
	local script

	usb4_machine
	script=$HOME/.local/state/tbv/container-$(uname -n).sh
	echo precious >/tmp/victim
	mkdir -p "${script%/*}"
	ln -sf /tmp/victim "$script"
	gives 0 tbv env --format podman
	says "$script"
	expect test ! -L "$script"
	expect_equal "the link's target" "$(</tmp/victim)" precious

	ln -sf /tmp/victim /tmp/typed
	tbv report --output /tmp/typed >"$OUT" 2>"$ERR"
	holds .hosts /tmp/victim
}

answer_takes_bounded_memory() {
	usb4_machine
	fake ssh 'printf "\036{\"a\": \""; tr "\0" a </dev/zero'
	with_fakes gives 1 tbv status --hosts a
	says "its answer is over 4 MiB"
	fake ssh 'cat /dev/zero'
	with_fakes gives 1 tbv status --hosts a
	says "something other than tbv writes"
}

for test in cable_names remote_answers all_is_not_chosen_by_strangers own_files_follow_no_link \
	answer_takes_bounded_memory; do
	check "cli.text.$test" "$test"
done
