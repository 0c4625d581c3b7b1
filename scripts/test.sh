#!/bin/sh
# Installs what is missing, builds oatrace and runs its tests.
# Usage: test.sh [--reference FOLDER] [--sanitize LIST] [CTEST_OPTION...]
#   --reference  a folder with Intel's metrics/ and tools/make-recording.c; tests that need it are skipped without it
#   --sanitize   address,undefined or thread; builds in a folder of its own
set -eu

reference='' sanitize='' folder=build
while [ $# -gt 1 ]; do
	case $1 in
	--reference) reference=$(cd "$2" && pwd) ;;
	--sanitize) sanitize=$2 folder=build-${2%%,*} ;;
	*) break ;;
	esac
	shift 2
done
cd "$(dirname "$0")/.."

scripts/packages.sh build test

# DuckDB and Perfetto's trace processor check our exports. Debian has neither, so without micromamba those tests skip.
tools=${OATRACE_TOOLS:-$HOME/.cache/oatrace/tools}
if command -v micromamba >/dev/null; then
	[ -x "$tools/bin/duckdb" ] || micromamba create -q -y -p "$tools" -c conda-forge duckdb-cli
	ls "$tools"/conda-meta/viztracer-* >/dev/null 2>&1 ||
		micromamba install -q -y -p "$tools" -c conda-forge --no-deps viztracer=0.17.1
fi

set -- --output-on-failure --no-tests=error -j "$(nproc)" "$@"
if [ -n "$sanitize" ]; then
	cmake -S . -B "$folder" --log-level=WARNING -DCMAKE_BUILD_TYPE=Debug -DCMAKE_C_FLAGS_DEBUG='-O1 -g1'
fi
cmake -S . -B "$folder" --log-level=WARNING -DOATRACE_TESTS=ON -DOATRACE_WERROR=ON -DOATRACE_REFERENCE="$reference" \
	-DOATRACE_SANITIZE="$sanitize" -DCMAKE_RULE_MESSAGES=OFF
cmake --build "$folder" -j "$(nproc)"
cd "$folder"
ctest "$@"
