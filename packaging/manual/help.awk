# Reads one --help text into:
#   usage                                  its first line, without "Usage: "
#   about[1..abouts]                       the lines before the options
#   letter, name, value, help[1..options]  the options
#   detail[1..details]                     the lines after them

function add_option(line,    gap, words) {
	sub(/^ +/, "", line)
	gap = index(line, "  ")
	help[++options] = substr(line, gap)
	sub(/^ +/, "", help[options])
	line = substr(line, 1, gap - 1)
	if (line !~ /^--/) {
		letter[options] = substr(line, 1, 2)
		line = substr(line, 5)
	}
	split(line, words, " ")
	name[options] = words[1]
	value[options] = words[2]
}

NR == 1 { usage = substr($0, length("Usage: ") + 1); next }
past_options { detail[++details] = $0; next }
/^ +(-[A-Za-z], )?--[a-z]/ { add_option($0); next }
options && /^$/ { past_options = 1; next }
options { sub(/^ +/, ""); help[options] = help[options] " " $0; next }
/^Commands:$/ { past_options = 1; detail[++details] = $0; next }
!/^(Options:)?$/ { about[++abouts] = $0 }
