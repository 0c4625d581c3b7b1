#!/bin/sh
# Builds the fuzz targets with clang, libFuzzer and the sanitizers, and runs them one after the other.
# Usage: fuzz.sh SECONDS [TARGET...]
# The corpus grows in build-fuzz/corpus, and inputs that fail land in build-fuzz/findings. Once the fault is mended,
# copy the input to tests/fuzz/cases/TARGET, which makes it a test.
set -eu

seconds=${1:?usage: fuzz.sh SECONDS [TARGET...]}
shift
cd "$(dirname "$0")/.."
# shellcheck disable=SC2046 # the names hold no blanks
[ $# -gt 0 ] || set -- $(ls tests/fuzz/cases)

scripts/packages.sh build test clang
cmake -S . -B build-fuzz --log-level=WARNING -DCMAKE_C_COMPILER=clang -DCMAKE_BUILD_TYPE=Debug -DOATRACE_TESTS=ON \
	-DOATRACE_FUZZ=ON -DOATRACE_SANITIZE=address,undefined -DCMAKE_C_FLAGS_DEBUG='-O1 -g1' \
	-DCMAKE_C_FLAGS=-fsanitize=fuzzer-no-link

# The words that a parser knows are the short texts in its source.
dictionary() {
	case $1 in
	conditions) sources='engine/condition*.c base/units.c tests/fuzz/fuzz_conditions.c' ;;
	equations | packets) sources='engine/equation.c engine/counters.c tests/fuzz/fuzz_equations.c' ;;
	ranges) sources='format/range*.c base/units.c' ;;
	shaders) sources='format/*shader*.c' ;;
	xml) sources='format/metric_xml.c engine/equation.c engine/variables.c engine/layout.c' ;;
	*) sources=format/index.c ;;
	esac
	# shellcheck disable=SC2086 # the list is to be split and expanded
	grep -hv '^#include' $sources | grep -oE '"([^"\\]|\\.)*"' | grep -xE '"[^%\\]{1,24}"' | sort -u
}

for target; do
	cmake --build build-fuzz -j "$(nproc)" --target "fuzz_$target"
	mkdir -p "build-fuzz/corpus/$target" build-fuzz/findings
	dictionary "$target" >"build-fuzz/$target.dict"
	"build-fuzz/tests/fuzz/fuzz_$target" -max_total_time="$seconds" -timeout=20 -malloc_limit_mb=256 \
		-print_final_stats=1 -dict="build-fuzz/$target.dict" -artifact_prefix="build-fuzz/findings/$target-" \
		"build-fuzz/corpus/$target" "tests/fuzz/cases/$target"
done
