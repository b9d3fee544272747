# SPDX-License-Identifier: GPL-2.0-only OR MIT
# shellcheck shell=bash
#
# Help, misuse, the manual, completion and make install.

COMMANDS=(status up down trust copy doctor retrain env bench prove log run vllm llama jobs report plan)

misuse() {
	local command

	for command in "${COMMANDS[@]}"; do
		gives 0 tbv "$command" --help
		expect grep -q "^Usage: tbv $command" "$OUT"
		gives 2 tbv "$command" --no-such-option
		expect grep -q "unknown option '--no-such-option'" "$ERR"
		expect test ! -s "$OUT"
	done
	gives 2 tbv frobnicate
	gives 2 tbv prove
	gives 2 tbv bench --sizes 4Q
	says "'4Q'"
	gives 2 tbv bench --csv /no/such/folder/file
	gives 2 tbv env --format csh
	says "sh, docker, podman, toolbox, mpirun"
	gives 0 tbv --version
	says "tbv $(<VERSION)"
	gives 1 bash -c 'tbv plan >/dev/full'
	says "No space left"
}

manual_has_every_option() {
	local command option section

	for command in "${COMMANDS[@]}"; do
		section=$(sed -n "/^## $command\b/,/^##\? [a-zA-Z]/p" cli/tbv.1.scd)
		for option in $(tbv "$command" --help | grep -oP '^  \K--(?!help)\S+'); do
			[[ $section == *"*$option*"* ]] || complain "the manual lacks $command $option"
		done
	done
}

# Run from the source, since some checks need hardware to appear.
docs_have_every_check() {
	local name count=0

	for name in $(cat cli/cmd/doctor/*.c | tr -d '\n\t' | grep -oP '(finding\([^;]*?, *|check = )"\K[a-z-]+(?=",)' | sort -u); do
		sed -n '/^# CHECKS/,/^# /p' cli/tbv.1.scd | grep -F "*$name*" >/dev/null ||
			complain "the manual lacks the check $name"
		expect not grep 'there is no check' <(tbv doctor --ignore "$name" 2>&1)
		count=$((count + 1))
	done
	expect_at_least "the number of checks" "$count" 40
}

# completes WANTED WORD...
completes() {
	# shellcheck disable=SC2034 # the completion reads them
	local COMP_WORDS=(tbv "${@:2}") COMP_CWORD=$(($# - 1)) COMPREPLY

	_tbv tbv "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"
	expect_equal "the completion of '${*:2}'" "${COMPREPLY[*]}" "$1"
}

completion() {
	# shellcheck source=../../../cli/completion.bash
	. cli/completion.bash
	completes "down doctor" "do"
	completes --persist up --p
	completes podman env --format p
	completes "" log some
	completes restart jobs re
	usb4_machine
	completes 0-2 retrain ""
}

installing() {
	local make=(make -s -C cli "DESTDIR=/tmp/a stage" PREFIX=/opt/x)

	gives 0 "${make[@]}" install
	expect_equal "what is installed" "$(find "/tmp/a stage" -type f -printf '%P:%m\n' | sort | xargs)" \
		"$(echo etc/udev/rules.d/60-tbv-trust.rules:644 opt/x/bin/{tbv,tbv_vllm_smoke.sh}:755 opt/x/share/{bash-completion/completions/tbv,fish/vendor_completions.d/tbv.fish,man/man1/tbv.1,zsh/site-functions/_tbv}:644)"
	expect grep -F '"/opt/x/bin/tbv sync-trust"' "/tmp/a stage/etc/udev/rules.d/60-tbv-trust.rules"
	gives 0 "/tmp/a stage/opt/x/bin/tbv" --version
	gives 0 "${make[@]}" uninstall
	expect_equal "what is left" "$(find "/tmp/a stage" -type f)" ""
}

check cli.usage.misuse misuse
check cli.usage.manual manual_has_every_option
check cli.usage.checks_documented docs_have_every_check
check cli.usage.completion completion
check cli.usage.install installing
