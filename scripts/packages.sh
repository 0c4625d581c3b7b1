#!/bin/sh
# Installs the Debian or Ubuntu packages that are missing.
# Usage: packages.sh [build] [test] [lint] [cross] [clang]
set -eu

build="gcc libc6-dev make cmake pkg-config libzstd-dev libprotobuf-c-dev protobuf-c-compiler libexpat1-dev libdrm-dev
	libxxhash-dev uuid-dev libcsv-dev zlib1g-dev libjs-dygraphs"
test="libcmocka-dev python3 g++ zstd protobuf-compiler curl time dpkg-dev file groff-base"
cross="gcc-aarch64-linux-gnu libc6-dev-arm64-cross qemu-user"
clang="clang libclang-rt-dev"
lint="git clang-format clang-tidy shellcheck flake8 mypy eslint node-typescript"
# The tests that compare us with other programs are skipped where a distribution lacks those.
peers="intel-gpu-tools golang-1.19-go libdevel-nytprof-perl nodejs chromium strace"

as_root() {
	if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi
}

missing_of() {
	for package; do
		dpkg-query -W -f '${Status}\n' "$package" 2>/dev/null | grep -q '^install ok installed' || echo "$package"
	done
}

offered_of() {
	for package; do
		if apt-cache policy "$package" | grep -q 'Candidate: [0-9]'; then echo "$package"; fi
	done
}

needed='' optional=''
for group; do
	case $group in
	build) needed="$needed $build" ;;
	test) needed="$needed $test" optional=$peers ;;
	lint) needed="$needed $lint" ;;
	cross) needed="$needed $cross" ;;
	clang) needed="$needed $clang" ;;
	*) echo "packages.sh: no group '$group'; use build, test, lint, cross or clang" >&2 && exit 2 ;;
	esac
done

if ! command -v apt-get >/dev/null; then
	echo "This is not Debian or Ubuntu, so install the equivalents of these yourself:$needed" >&2
	exit 0
fi

export LC_ALL=C
# shellcheck disable=SC2086 # the lists are meant to be split
needed=$(missing_of $needed) optional=$(missing_of $optional)
# shellcheck disable=SC2086
[ -n "$needed$(offered_of $optional)" ] || exit 0
as_root apt-get update -qq
# shellcheck disable=SC2046,SC2086
as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends $needed $(offered_of $optional)
