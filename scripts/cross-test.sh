#!/bin/sh
# Checks that other machines print the same bytes as build/oatrace, which must be built already: an aarch64 build of the
# analyzer under qemu-user and, on x86-64, the same program on a CPU without AVX2.
# Usage: cross-test.sh [RECORDING...]    The default is every recording of fixtures/.
set -eu

top=$(cd "$(dirname "$0")/.." && pwd)
native=${OATRACE_BUILD:-$top/build}/oatrace
cross=$top/build-aarch64
sysroot=$cross/sysroot
results=$cross/results
libraries="libzstd-dev libprotobuf-c-dev libexpat1-dev libxxhash-dev uuid-dev libcsv-dev zlib1g-dev"

fail() {
	echo "cross-test.sh: $*" >&2
	exit 1
}

# Unpacks arm64's static libraries. apt gets a state of its own and no hooks, so the machine's packages stay as they are.
make_sysroot() (
	rm -rf "$sysroot" "$cross/apt"
	mkdir -p "$sysroot" "$cross/apt/lists/partial"
	cd "$cross/apt"
	: >status
	cat >apt.conf <<-END
		#clear APT::Architectures;
		#clear APT::Update;
		APT { Architecture "arm64"; Architectures { "arm64"; }; Sandbox::User "$(id -un)"; };
		Acquire::Languages "none";
		Dir { State "$PWD"; State::status "$PWD/status"; Cache "$PWD"; };
	END
	apt-get -c apt.conf -qq update
	# shellcheck disable=SC2086 # the list is meant to be split
	apt-get -c apt.conf -qq download $libraries
	for package in *.deb; do dpkg-deb -x "$package" "$sysroot"; done
	find "$sysroot" -name '*.so' -delete
	rm -rf "$cross/apt"
	echo "$libraries" >"$sysroot/packages"
)

# As optimised as a release, since that is where compilers differ. CROSS_CFLAGS=-O1 is quicker and finds less.
build_for_aarch64() {
	PKG_CONFIG_SYSROOT_DIR=$sysroot PKG_CONFIG_LIBDIR=$sysroot/usr/lib/aarch64-linux-gnu/pkgconfig PKG_CONFIG_PATH='' \
		cmake -S "$top" -B "$cross" --log-level=WARNING -DOATRACE_RECORDER=OFF -DOATRACE_WERROR=ON \
		-DCMAKE_SYSTEM_NAME=Linux -DCMAKE_SYSTEM_PROCESSOR=aarch64 -DCMAKE_C_COMPILER=aarch64-linux-gnu-gcc \
		-DCMAKE_FIND_ROOT_PATH="$sysroot" -DCMAKE_FIND_ROOT_PATH_MODE_LIBRARY=ONLY \
		-DCMAKE_FIND_ROOT_PATH_MODE_PROGRAM=NEVER -DCMAKE_EXE_LINKER_FLAGS=-static -DCMAKE_RULE_MESSAGES=OFF \
		-DCMAKE_C_FLAGS_RELEASE="${CROSS_CFLAGS:--O3} -DNDEBUG"
	cmake --build "$cross" --target oatrace -j "$(nproc)"
}

# The first words of the list under a heading in a command's help.
listed() {
	"$native" "$1" --help | sed -n "/^$2.*:\$/,/^\$/s/^  \([^ ]*\).*/\1/p"
}

# A command on each line, with FILE for the recording.
list_commands() {
	for format in text csv json; do
		for view in $(listed report Views); do
			case $view in
			interval=T) view=interval=7ms ;;
			range) view='range --ranges ranges.csv' ;;
			esac
			echo "report FILE --by $view -c all,raw,coverage --format $format"
		done
		for view in $(listed stalls Views); do echo "stalls FILE --by $view --format $format"; done
		echo "info FILE --format $format"
		echo "diff FILE FILE --vs FILE FILE --format $format"
		echo "check FILE coverage>=99.9 --format $format"
	done
	for format in $(listed convert Formats); do echo "convert FILE --format $format -o -"; done
	echo "convert FILE --from 1ms --to 20ms --format oatrace -o -"
	printf '%s FILE\n' report stalls verify
}

# outcome OUT COMMAND...: all that a run shows, in one file.
outcome() {
	out=$1 status=0
	shift
	"$@" >"$out" 2>"$out.err" </dev/null || status=$?
	echo "exit status $status" | cat "$out.err" - >>"$out"
}

# compare MACHINE EMULATOR... PROGRAM: runs the commands that apply to each recording, natively and emulated.
compare() (
	machine=$1
	shift
	mkdir "$results/$machine"
	cd "$results/$machine"
	printf 'name,start_ns,end_ns\nearly,0,3333333\nlate,2000001,90000000\n' >ranges.csv
	: >applied
	while read -r recording; do
		ln -sf "$recording" FILE
		while read -r command; do
			# shellcheck disable=SC2086 # the command is meant to be split
			outcome native "$native" $command
			[ "$status" != 2 ] || continue
			# shellcheck disable=SC2086
			outcome emulated "$@" $command
			cmp native emulated || fail "$machine differs in '$command' of $recording; both outputs are in $PWD"
			echo "$command" >>applied
		done <"../$machine.commands"
	done <../recordings
	[ -s applied ] || fail "no command could read these files"
	echo "$machine: the same bytes in $(wc -l <applied) runs"
)

[ -x "$native" ] || fail "there is no $native; build it first"
"$top/scripts/packages.sh" cross
[ "$(cat "$sysroot/packages" 2>/dev/null)" = "$libraries" ] || make_sysroot
build_for_aarch64

rm -rf "$results"
mkdir "$results"
list_commands >"$results/aarch64.commands"
# Text and JSON use no vector code that CSV does not.
grep -v 'format \(text\|json\)' "$results/aarch64.commands" >"$results/sse2.commands"
if [ $# -gt 0 ]; then
	realpath -e -- "$@"
else
	find "$top/fixtures" -name '*.oat' -o -name '*.record' | sort
fi >"$results/recordings"

failed=''
compare aarch64 qemu-aarch64 "$cross/oatrace" &
if [ "$(uname -m)" = x86_64 ]; then compare sse2 qemu-x86_64 -cpu qemu64 "$native" || failed=yes; fi
wait $! && [ -z "$failed" ] || exit 1
if grep -vxFf "$results/aarch64/applied" "$results/aarch64.commands"; then
	echo "No recording had anything for the commands above." >&2
fi
