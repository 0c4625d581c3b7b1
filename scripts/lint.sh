#!/bin/sh
# Checks the format of all code and runs the linters. Run test.sh first: clang-tidy needs its build folder.
set -eu
cd "$(dirname "$0")/.."

scripts/packages.sh lint
git ls-files -z '*.c' '*.h' | xargs -0 clang-format --dry-run --Werror
git ls-files -z '*.sh' .ci/run scripts/oatrace-fetch-metrics | xargs -0 shellcheck
git ls-files -z '*.py' | xargs -0 flake8
git ls-files -z '*.py' ':!tests' | xargs -0 -r mypy --cache-dir build/mypy
NODE_PATH=/usr/share/nodejs eslint -f unix analyzer/export/page tests/js
tsc -p analyzer/export/page
tsc -p tests/js
git ls-files -z '*.c' | xargs -0 -n 4 -P "$(nproc)" clang-tidy --quiet -p build
