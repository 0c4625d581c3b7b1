# Prints what help.awk has read as a man page. Takes the variables page, version and date.

# Roff would otherwise turn these into typographic characters, which cannot be pasted into a shell.
function escaped(text,    i, c, out) {
	for (i = 1; i <= length(text); i++) {
		c = substr(text, i, 1)
		out = out (c in glyph ? glyph[c] : c)
	}
	return (out ~ /^\./ ? "\\&" : "") out
}

function print_options(    i) {
	if (options)
		print ".SH OPTIONS"
	for (i = 1; i <= options; i++) {
		printf ".TP\n%s\\fB%s\\fR%s\n%s\n", (letter[i] ? "\\fB" escaped(letter[i]) "\\fR, " : ""), escaped(name[i]),
			(value[i] ? " \\fI" escaped(value[i]) "\\fR" : ""), escaped(help[i])
	}
}

# A word and a colon make a heading, and indented lines stay as they are.
function print_details(    i, line, state, words) {
	state = "untitled"
	for (i = 1; i <= details; i++) {
		line = detail[i]
		if (state == "verbatim" && line !~ /^ /) {
			print ".fi\n.RE"
			state = "apart"
		}
		if (line == "") {
			state = "apart"
		} else if (line ~ /^[A-Z][a-z]+:$/) {
			section = toupper(substr(line, 1, length(line) - 1))
			print ".SH " section
			state = "titled"
		} else if (section == "COMMANDS" && line ~ /^ /) {
			split(line, words, " ")
			sub(/^ +[^ ]+ +/, "", line)
			printf ".TP\n.BR oatrace\\-%s (1)\n%s\n", words[1], escaped(line)
			state = "apart"
		} else {
			if (state == "untitled")
				print ".SH DETAILS"
			else if (state == "apart" || (state == "text" && line ~ /^ /))
				print ".PP"
			if (line ~ /^ / && state != "verbatim")
				print ".RS 2\n.nf"
			state = line ~ /^ / ? "verbatim" : "text"
			sub(/^  /, "", line)
			print escaped(line)
		}
	}
	if (state == "verbatim")
		print ".fi\n.RE"
}

END {
	glyph["\\"] = "\\e"
	glyph["-"] = "\\-"
	glyph["'"] = "\\(aq"
	glyph["`"] = "\\(ga"
	glyph["~"] = "\\(ti"
	glyph["^"] = "\\(ha"
	glyph["/"] = "/\\:"

	summary = tolower(substr(about[1], 1, 1)) substr(about[1], 2)
	sub(abouts > 1 ? "[,.].*" : "[.]$", "", summary)
	printf ".TH %s 1 %s \"%s\" \"User Commands\"\n.nh\n.ad l\n", escaped(toupper(page)), date, version
	printf ".SH NAME\n%s \\- %s\n", escaped(page), escaped(summary)
	match(usage, / [[A-Z]/)
	printf ".SH SYNOPSIS\n.B %s\n%s\n", escaped(substr(usage, 1, RSTART - 1)), escaped(substr(usage, RSTART + 1))
	print ".SH DESCRIPTION"
	for (i = 1; i <= abouts; i++)
		print escaped(about[i])
	print_options()
	print_details()
	if (page != "oatrace")
		print ".SH SEE ALSO\n.BR oatrace (1)"
}
