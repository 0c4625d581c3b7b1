#!/bin/sh
# Installs what is missing, builds oatrace, records a simulated GPU and prints the summary.
set -eu
cd "$(dirname "$0")/.."

scripts/packages.sh build
cmake -S . -B build --log-level=WARNING
cmake --build build -j "$(nproc)"

echo
build/oatrace simulate -g tglgt2 -- build/oatrace record -t 2s -o build/demo.oat
echo
build/oatrace report build/demo.oat
printf '\nNext: build/oatrace report build/demo.oat --by context\n'
