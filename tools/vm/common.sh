# SPDX-License-Identifier: MIT
# shellcheck shell=bash disable=SC2034
# Sourced by the scripts that pick a guest: its architecture, and its kernel's flavour.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd -P)
setup=$root/tools/setup
host_arch=$(dpkg --print-architecture)
arch=$host_arch
flavour=stable
backports=(--suite trixie-backports --suite trixie)

guest_usage='  --arch amd64|arm64    the guest (default: the same as the host)
  --debug-kernel        a kernel with KASAN, lockdep, kmemleak and fault injection
  --backports-kernel    the newest kernel in the backports of Debian 13'

die() {
	echo "${0##*/}: $*" >&2
	exit 1
}

# Takes a guest option from the front of its arguments and sets $taken to the words used.
# Fails if there is none.
take_guest_option() {
	taken=1
	case $1 in
	--arch)
		[[ ${2-} == amd64 || ${2-} == arm64 ]] || return 1
		arch=$2
		taken=2
		;;
	--debug-kernel) flavour=debug ;;
	--backports-kernel) flavour=backports ;;
	*) return 1 ;;
	esac
}

# Prints the options that pick the same guest in another script, one word a line.
guest_options() {
	printf '%s\n' --arch "$arch"
	[[ $flavour == stable ]] || echo "--$flavour-kernel"
}

triplet_of() {
	case $1 in
	amd64) echo x86_64-linux-gnu ;;
	arm64) echo aarch64-linux-gnu ;;
	esac
}

install_compiler() {
	"$setup/install" kernel
	[[ $arch == "$host_arch" ]] || "$setup/install" "kernel-cross-$arch"
}

# Runs make without the options and variables of a make that called this script.
clean_make() {
	env -u MAKEFLAGS -u MFLAGS -u MAKELEVEL -u ARCH -u CC -u CFLAGS make "$@"
}
