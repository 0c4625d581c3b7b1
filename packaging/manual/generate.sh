#!/bin/sh
# Writes the man pages and the bash completion from each command's --help, which is printed from its option table.
# Usage: generate.sh FOLDER DATE [EMULATOR...] OATRACE
set -eu
export LC_ALL=C

here=$(dirname "$0") out=$1 date=$2
shift 2
rm -rf "$out"
mkdir -p "$out/help" "$out/man1"

version=$("$@" --version)
platforms=$("$@" metrics --platforms --format csv)
platforms=$(echo "$platforms" | sed '1d; s/,.*//' | tr '\n' ' ')
"$@" --help >"$out/help/oatrace"
"$here/../../scripts/oatrace-fetch-metrics" --help >"$out/help/oatrace-fetch-metrics"
commands=$(awk '/^  [a-z]/ { printf "%s ", $1 }' "$out/help/oatrace")
for command in $commands; do
	"$@" "$command" --help >"$out/help/oatrace-$command"
done

for help in "$out"/help/*; do
	awk -f "$here/help.awk" -f "$here/man.awk" -v page="${help##*/}" -v version="$version" -v date="$date" \
		"$help" >"$out/man1/${help##*/}.1"
done
cat "$here/oatrace.roff" >>"$out/man1/oatrace.1"

{
	cat "$here/completion.bash"
	printf "\ndeclare -gA _oatrace_words=(\n\t[commands]='%s'\n" "${commands% }"
	for command in $commands; do
		awk -f "$here/help.awk" -f "$here/completion.awk" -v command="$command" -v platforms="${platforms% }" \
			"$out/help/oatrace-$command"
	done
	echo ')'
} >"$out/partial"
mv "$out/partial" "$out/completion.bash"
