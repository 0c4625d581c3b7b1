# Prints what help.awk has read as entries of the table in completion.bash. Takes the variables command and platforms.

function print_entry(key, words) {
	sub(/^ /, "", words)
	printf "\t['%s %s']='%s'\n", command, key, words
}

# The first words of the list under a heading such as "Views:", for a value that is called VIEW.
function listed_below(kind,    i, words, out) {
	for (i = 1; i <= details; i++) {
		if (index(toupper(detail[i]), kind "S") == 1 && detail[i] ~ /:$/)
			break
	}
	while (detail[++i] ~ /^ /) {
		split(detail[i], words, " ")
		sub(/=.*/, "=", words[1])
		out = out " " words[1]
	}
	return out
}

function values_of(i,    text) {
	if (value[i] ~ /^(FILE|OUT|PATH|FOLDER|NEW)(\.\.\.)?$/)
		return "FILE"
	if (value[i] == "PLATFORM" || name[i] == "--platform")
		return platforms
	if (match(help[i], /see 'oatrace [a-z]+ --help'/))
		return "=" substr(help[i], RSTART + length("see 'oatrace "), RLENGTH - length("see 'oatrace --help'")) name[i]
	text = value[i] ~ /\|/ ? value[i] : help[i]
	gsub(/ \([^)]*\)| for .*/, "", text)
	sub(/, or /, " or ", text)
	if (text !~ /^[a-z0-9]+((\||, | or )[a-z0-9]+)+$/)
		return listed_below(value[i])
	gsub(/\||, | or /, " ", text)
	return text
}

END {
	for (i = 1; i <= options; i++) {
		names = names " " name[i]
		if (value[i])
			print_entry(name[i], values_of(i))
		if (value[i] && letter[i])
			print_entry(letter[i], values_of(i))
	}
	print_entry("options", names)

	sub(/.*\[OPTION\.\.\.\]/, "", usage)
	sub(/ -[a-z] [A-Z]+/, "", usage)
	count = split(usage, words, /[^A-Za-z]+/)
	for (i = 1; i <= count; i++) {
		if (words[i] ~ /^[a-z]+$/)
			verbs = verbs " " words[i]
	}
	operands = usage ~ /COMMAND/ ? "COMMAND" : usage ~ /FILE|BASE/ ? "FILE" : ""
	print_entry("first", verbs ? verbs : operands)
	print_entry("later", operands)
}
