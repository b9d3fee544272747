#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR MIT
# shellcheck disable=SC2317 # check calls the tests
#
# Checks that tests/run lets no kind of failure pass, on a copy of it that has
# made-up suites.
set -u
SCRATCH=$(mktemp -d)
trap 'rm -rf "$SCRATCH"' EXIT
. tests/lib/lib.sh
tree=$SCRATCH/tree
mkdir -p "$tree/tests/made-up"
export MEETING=$SCRATCH/meeting
mkfifo "$MEETING"
cp tests/run "$tree/tests/"
cat >"$tree/tests/made-up/suites" <<'END'
good     both  9  echo PASS a; echo '[1] PASS b'; echo 'SKIP c: no reason'
mixed    both  9  echo '[1] FAIL a: why'; echo '[2] PASS a'; exit 1
dies     both  9  echo PASS a; exit 3
silent   both  9  true
hangs    both  1  echo PASS a; sleep 30
long     full  9  echo PASS a
picks    both  9  [ "$TEST_ONLY" = one ] && echo PASS one
soaks    soak  9  echo PASS a
known    named 9  echo PASS a; echo 'lab: a known fault of the stock kernel ended the run: x'; echo 'FAIL b: died'; exit 77
passing  named 9  echo PASS a; rm "$MEETING.met" && exec echo PASS b; touch "$MEETING.met"; echo 'lab: a known fault of the stock kernel ended the run: x'; exit 77
blames   named 9  rm "$MEETING.blamed" && exec echo PASS a; touch "$MEETING.blamed"; echo 'FAIL a: why'; echo 'lab: a known fault of the stock kernel ended the run: x'; exit 77
once     named 9  ! test -e ran && touch ran && echo PASS a
speaks   named 9  pwd >"$MEETING" && echo PASS a
listens  named 9  read -r other <"$MEETING" && [ "$other" != "$PWD" ] && echo PASS a
kills    named 9  kill -KILL "$(awk '{ print $4 }' /proc/$PPID/stat)"
stays    named 9  echo $$ >"$MEETING"; exec sleep 30
crowds   named 9  alone mkdir "$MEETING.room" && sleep 0.5 && rmdir "$MEETING.room" && echo PASS a
visits   named 9  mkdir "$MEETING.room" && sleep 0.5 && rmdir "$MEETING.room" && echo PASS a
END
echo 'build/
ran' >"$tree/.gitignore"

commit() {
	git -C "$tree" add -A && git -C "$tree" -c user.name=test -c user.email=test@invalid commit -qm "$1"
}

# ends_with STATUS LAST-LINE ARGUMENT...
ends_with() {
	gives "$1" "$tree/tests/run" "${@:3}"
	expect_equal "the last line" "$(tail -n 1 "$OUT")" "$2"
}

shards_cover_all() {
	gives 0 "$tree/tests/run" --full --list
	expect_equal "the suites of three shards" \
		"$(for shard in 1 2 3; do "$tree/tests/run" --full --shard "$shard/3" --list; done | sort)" \
		"$(awk '$2 ~ /both|full/' "$OUT" | sort)"
}

resumes_on_one_commit_only() {
	ends_with 1 '2 passed, 1 failed' once dies
	ends_with 1 '2 passed, 1 failed' --resume once dies
	never_says '== dies passed'
	echo >"$tree/change"
	expect commit second
	ends_with 1 '0 passed, 1 failed' --resume once
}

jobs_count_as_one_runner_does() {
	ends_with 1 '5 passed, 5 failed' --full --jobs 3
	says_like '^1 skipped'
	says_like '^failed: mixed: a: why'
	ends_with 0 '2 passed, 0 failed' --full --resume good
	says '== good passed before'
}

interrupt_ends_the_jobs() {
	local runner suite

	"$tree/tests/run" --jobs 2 stays >"$OUT" &
	runner=$!
	read -r suite <"$MEETING"
	kill "$runner"
	wait "$runner"
	expect_equal "the status" $? 130
	expect test ! -e "/proc/$suite"
}

jobs_never_test_an_older_tree() {
	echo 'new named 9 echo PASS a' >>"$tree/tests/made-up/suites"
	ends_with 0 '1 passed, 0 failed' --jobs 2 new
	expect commit third
	ends_with 0 '1 passed, 0 failed' --jobs 2 new
}

git init -q "$tree" && commit first || exit
check skip_is_not_a_pass ends_with 0 '2 passed, 0 failed' good
check worst_host_counts ends_with 1 '0 passed, 1 failed' mixed
check death_fails ends_with 1 '1 passed, 1 failed' dies
check silence_fails ends_with 1 '0 passed, 1 failed' silent
check hang_fails ends_with 1 '1 passed, 1 failed' hangs
check quick_leaves_out_long ends_with 0 '2 passed, 0 failed' '[gl]o*'
check full_includes_long ends_with 0 '3 passed, 0 failed' --full '[gls]o*'
check soak_stands_apart ends_with 0 '1 passed, 0 failed' --soak
check one_test ends_with 0 '1 passed, 0 failed' picks:one
check known_fault_gets_another_try ends_with 0 '2 passed, 0 failed' passing
check known_fault_twice_fails ends_with 1 '1 passed, 1 failed' known
check known_fault_excuses_nothing_before_it ends_with 1 '0 passed, 2 failed' blames
check shards_cover_all shards_cover_all
check resumes_on_one_commit_only resumes_on_one_commit_only
check jobs_run_together_and_apart ends_with 0 '2 passed, 0 failed' --jobs 2 speaks listens
check alone_has_no_neighbour ends_with 0 '3 passed, 0 failed' --jobs 3 crowds visits crowds
check alone_needs_no_jobs ends_with 0 '1 passed, 0 failed' crowds
check jobs_count_as_one_runner_does jobs_count_as_one_runner_does
check lost_job_fails ends_with 1 '2 passed, 1 failed' --jobs 2 kills good
check interrupt_ends_the_jobs interrupt_ends_the_jobs
check jobs_never_test_an_older_tree jobs_never_test_an_older_tree
finish
