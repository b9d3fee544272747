# SPDX-License-Identifier: GPL-2.0-only OR MIT
# shellcheck shell=bash
# What the lab's scripts on the machine share.

LAB_DIR=$(dirname "$(realpath "${BASH_SOURCE[0]}")")
CHECKOUT=$(dirname "$LAB_DIR")
CACHE=$(realpath -m "${XDG_CACHE_HOME:-$HOME/.cache}/thunderbolt-ibverbs")
IMAGE_PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin
export CHECKOUT CACHE IMAGE_PATH

say() {
	printf 'lab: %s\n' "$*" >&2
}

die() {
	say "$@"
	exit 1
}

# Each argument is FILE-OR-COMMAND:PACKAGE. Installs the packages that are missing.
need_on_machine() {
	local pair missing=() as_root=()

	for pair; do
		[[ -e ${pair%:*} && $pair == /* ]] || command -v "${pair%:*}" >/dev/null ||
			missing+=("${pair#*:}")
	done
	((${#missing[@]})) || return 0

	((EUID == 0)) || as_root=(sudo -n)
	if ! command -v apt-get >/dev/null || ! "${as_root[@]}" true 2>/dev/null; then
		die "packages are missing; install them first: sudo apt-get install ${missing[*]}"
	fi
	say "installing ${missing[*]} on this machine"
	# Two runs may get here together, and apt-get update does not wait for its lock.
	"${as_root[@]}" flock /var/lib/apt apt-get -qq update >&2 ||
		say "apt-get update failed; using the old lists"
	"${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=300 \
		install --no-install-recommends "${missing[@]}" >/dev/null ||
		die "apt-get could not install ${missing[*]}"
}

need_sandbox() {
	local error

	need_on_machine bwrap:bubblewrap
	error=$(bwrap --ro-bind / / --unshare-pid --proc /proc true 2>&1) ||
		die "bubblewrap cannot make a sandbox; allow user namespaces or run as root: $error"
}

# conda_prefix NAME VERSION PACKAGE [OPTION]...: prints where conda-forge's package is
# in the cache, after installing it if need be. If that fails, it prints why.
conda_prefix() {
	local prefix=$CACHE/$1-$2

	if [[ ! -e $prefix/.complete ]]; then
		command -v micromamba >/dev/null ||
			{ echo "$3 comes from conda-forge; install micromamba" && return 1; }
		rm -rf "$prefix"
		micromamba create --yes --quiet --prefix "$prefix" --override-channels \
			--channel conda-forge "${@:4}" "$3=$2" >&2 ||
			{ echo "micromamba could not install $3 $2 from conda-forge" && return 1; }
		touch "$prefix/.complete"
	fi
	echo "$prefix"
}
