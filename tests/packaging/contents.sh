#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR MIT
# shellcheck disable=SC2317 # check calls the tests
#
# Builds each distribution's packages with Debian's tools, and looks inside.
set -u
# shellcheck source=lib.sh
. tests/packaging/lib.sh

PACKAGES=/tmp/source/build/packages
VERBS_VERSION=$(dpkg-query -Wf '${source:Upstream-Version}' libibverbs1)

build() {
	expect "${@:2}" make -C /tmp/source "$1" RDMA_CORE=/usr/src/rdma-core
}

# expect_contents FOLDER LIBRARY-FOLDER: FOLDER has the three packages, unpacked.
expect_contents() {
	local files stock

	mapfile -t files < <(dkms_source_files)
	expect_files "$1/dkms" "${files[@]}" "$OPTIONS_FILE" "usr/lib/modules-load.d/$NAME.conf"
	expect_files "$1/tools" usr/bin/{tbv,tbv_vllm_smoke.sh} usr/share/man/man1/tbv.1.gz \
		usr/share/bash-completion/completions/tbv
	expect "$1/tools/usr/bin/tbv" --help
	stock=$(echo /usr/lib/*/libibverbs/librxe-rdmav*.so)
	expect_files "$1/provider" "$2/libibverbs/libusb4_rdma-${stock##*-}"
}

# expect_output PATTERN COMMAND...
expect_output() {
	"${@:2}" | grep -E "$1" || complain "'${*:2}' printed nothing like '$1'"
}

deb() {
	local part

	build deb || return
	mkdir /tmp/deb
	for part in dkms tools provider; do
		expect dpkg-deb --extract "$PACKAGES"/*-"${part}_${VERSION}"_*.deb "/tmp/deb/$part"
	done
	expect_contents /tmp/deb usr/lib/x86_64-linux-gnu
	expect_output "^/$OPTIONS_FILE" dpkg-deb --info "$PACKAGES"/*-dkms_*.deb conffiles
	expect_output '\bdkms\b' dpkg-deb --field "$PACKAGES"/*-dkms_*.deb Depends
	expect_output libjson-c dpkg-deb --field "$PACKAGES"/*-tools_*.deb Depends
	expect_output "libibverbs1 \(<< $VERBS_VERSION" \
		dpkg-deb --field "$PACKAGES"/*-provider_*.deb Depends
	expect lintian --allow-root --fail-on error "$PACKAGES"/*.deb
}

# unpack FOLDER SUFFIX
unpack() {
	local part

	for part in dkms tools provider; do
		mkdir -p "$1/$part"
		expect bsdtar -xf "$PACKAGES"/*-"$part-$VERSION"-1*"$2" -C "$1/$part"
	done
}

# Debian's rpm and pacman know of no installed package, so they cannot check what a build needs.
fedora() {
	build rpm env RPMBUILD_FLAGS=--nodeps || return
	unpack /tmp/rpm .rpm
	rm -rf /tmp/rpm/*/usr/lib/.build-id
	expect_contents /tmp/rpm usr/lib64
	expect_output "^/$OPTIONS_FILE" rpm -qp --configfiles "$PACKAGES"/*-dkms-*.rpm
	expect_output '^dkms$' rpm -qp --requires "$PACKAGES"/*-dkms-*.rpm
	expect_output "^libibverbs.* = $VERBS_VERSION" \
		rpm -qp --requires "$PACKAGES"/*-provider-"$VERSION"*.rpm
}

# makepkg refuses to run as root.
arch() {
	build arch unshare --map-user=1000 --map-group=1000 \
		env FAKEROOTDONTTRYCHOWN=1 MAKEPKG_FLAGS=--nodeps PKGEXT=.pkg.tar.zst || return
	unpack /tmp/arch .pkg.tar.zst
	expect_contents /tmp/arch usr/lib
	expect grep -x "backup = $OPTIONS_FILE" /tmp/arch/dkms/.PKGINFO
	expect grep -x 'depend = dkms' /tmp/arch/dkms/.PKGINFO
	expect grep -x "depend = rdma-core=$VERBS_VERSION" /tmp/arch/provider/.PKGINFO
}

# The parser also finds names that are not defined.
nix_parses() {
	expect env HOME=/tmp nix-instantiate --store dummy:// --parse flake.nix packaging/nix/*.nix
}

copy_source /tmp/source
check deb deb
check rpm fedora
check arch arch
check nix_parses nix_parses
finish
