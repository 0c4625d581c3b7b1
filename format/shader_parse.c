/* Mesa's dumps, IGC's listings and perf's maps. They come mixed with other output, and in any line ending. */
#include <ctype.h>
#include <stdlib.h>
#include <strings.h>

#include "format/shaders.h"

static const char mesa_heading[] = "Dumping shader asm for ", igc_heading[] = "//.kernel ";

/* How a stray log line that begins like an instruction is told from one. */
enum { LOOKAHEAD = 4, LONGEST_JUMP = 1024 };

struct span {
	const char *at, *end;
};

struct lines {
	struct span rest, line; /* the line is without blanks at either end */
	uint32_t number;
	bool is_indented;
};

/* A line of Mesa's that has an offset, and may be an instruction. */
struct candidate {
	uint64_t address;
	struct oat_instruction instruction;
	bool is_terminated; /* by a semicolon */
};

struct parser {
	struct oat_shaders *shaders;
	const char *source;
	struct lines lines;
	const char *name, *label;
	OAT_ARRAY(struct candidate) candidates;
	char text[OAT_MAX_SHADER_TEXT + 1];
	size_t length, first_line_length;
	bool is_open; /* `text` is that of the latest candidate, and may go on */
};

static bool is_blank(char c)
{
	return c == ' ' || c == '\t' || !c;
}

static struct span trimmed(struct span span)
{
	while (span.at < span.end && is_blank(*span.at))
		span.at++;
	while (span.at < span.end && is_blank(span.end[-1]))
		span.end--;
	return span;
}

static bool next_line(struct lines *lines)
{
	struct span *rest = &lines->rest;
	const char *start = rest->at;

	if (start == rest->end)
		return false;
	while (rest->at < rest->end && *rest->at != '\n' && *rest->at != '\r')
		rest->at++;
	lines->line = trimmed((struct span){ start, rest->at });
	lines->is_indented = *start == ' ' || *start == '\t';
	lines->number++;
	rest->at += rest->at < rest->end && *rest->at == '\r';
	rest->at += rest->at < rest->end && *rest->at == '\n';
	return true;
}

/* Passes over `word`, in any letter case, if the span begins with it. */
static bool take(struct span *span, const char *word)
{
	size_t length = strlen(word);
	bool is_there = (size_t)(span->end - span->at) >= length && !strncasecmp(span->at, word, length);

	span->at += is_there ? length : 0;
	return is_there;
}

/* Passes over all up to the end of `word`, if that is anywhere in the span. */
static bool find(struct span *span, const char *word)
{
	for (struct span rest = *span; rest.at < rest.end; rest.at++) {
		if ((*rest.at | ' ') == (*word | ' ') && take(&rest, word)) {
			*span = rest;
			return true;
		}
	}
	return false;
}

static bool take_hex(struct span *span, uint64_t *value)
{
	take(span, "0x");
	const char *start = span->at;

	for (*value = 0; span->at < span->end && isxdigit((uint8_t)*span->at); span->at++) {
		if (*value >> 60)
			return false;
		*value = *value << 4 | (uint64_t)(*span->at <= '9' ? *span->at - '0' : (*span->at | ' ') - 'a' + 10);
	}
	return span->at > start;
}

/* Adds words to the parser's text, with one blank between them. */
static void gather(struct parser *parser, struct span span)
{
	for (bool owes_blank = true; span.at < span.end && parser->length + 1 < OAT_MAX_SHADER_TEXT; span.at++) {
		if (!is_blank(*span.at) && owes_blank && parser->length)
			parser->text[parser->length++] = ' ';
		owes_blank = is_blank(*span.at);
		if (!owes_blank)
			parser->text[parser->length++] = *span.at;
	}
}

/* Empties the parser's text into the arena. NULL without memory. */
static const char *keep(struct parser *parser)
{
	parser->text[parser->length] = '\0';
	parser->length = 0;
	return oat_arena_text(&parser->shaders->arena, parser->text);
}

static const char *keep_span(struct parser *parser, struct span span)
{
	gather(parser, span);
	return keep(parser);
}

static uint64_t instruction_size(struct span text)
{
	return find(&text, "compacted") ? OAT_INSTRUCTION_SIZE / 2 : OAT_INSTRUCTION_SIZE;
}

/* The label is kept for the next instruction. */
static enum oatrace_status take_label(struct parser *parser, struct oatrace_error *err)
{
	struct span name = { parser->lines.line.at, parser->lines.line.end - 1 };

	parser->label = keep_span(parser, name);
	return parser->label ? OATRACE_OK : oat_no_memory(err);
}

static bool is_mesa_label(struct span line)
{
	uint64_t number;

	return take(&line, "LABEL") && take_hex(&line, &number) && take(&line, ":") && line.at == line.end;
}

static bool follows(uint64_t address, uint64_t before, uint64_t most)
{
	return address > before && address - before <= most;
}

/* Whether one of the next few candidates lies within `most` bytes after `before`. */
static bool is_soon_followed(const struct parser *parser, size_t at, uint64_t before, uint64_t most)
{
	bool is_followed = false;

	for (size_t i = at + 1; i < parser->candidates.count && i <= at + LOOKAHEAD; i++)
		is_followed |= follows(parser->candidates.items[i].address, before, most);
	return is_followed;
}

/* The shader begins at, or shortly before, the first candidate that another continues. */
static size_t first_instruction(const struct parser *parser)
{
	const struct candidate *candidates = parser->candidates.items;
	size_t sure = 0, first = 0;

	while (sure < parser->candidates.count &&
	       !is_soon_followed(parser, sure, candidates[sure].address, OAT_INSTRUCTION_SIZE))
		sure++;
	while (sure < parser->candidates.count && first < sure &&
	       !follows(candidates[sure].address, candidates[first].address, LONGEST_JUMP))
		first++;
	return first;
}

static void close_instruction(struct parser *parser)
{
	if (!parser->is_open)
		return;
	struct candidate *candidate = &parser->candidates.items[parser->candidates.count - 1];

	candidate->is_terminated = parser->length && parser->text[parser->length - 1] == ';';
	parser->length -= candidate->is_terminated;
	candidate->instruction.text = keep(parser);
	parser->is_open = false;
}

static enum oatrace_status end_mesa_shader(struct parser *parser, struct oatrace_error *err)
{
	struct oat_shaders *shaders = parser->shaders;

	close_instruction(parser);
	if (!parser->candidates.count)
		return OATRACE_OK;
	size_t first = first_instruction(parser);
	uint64_t start = parser->candidates.items[first].address, latest = start;

	/* Where instructions end in a semicolon, the lines after the last one are something else, such as a backtrace.
	 */
	while (parser->candidates.items[first].is_terminated &&
	       !parser->candidates.items[parser->candidates.count - 1].is_terminated)
		parser->candidates.count--;
	OAT_TRY(oat_shaders_add(shaders, (struct oat_shader){ parser->name, parser->source, .address = start }, err));
	for (size_t i = first; i < parser->candidates.count; i++) {
		struct candidate *candidate = &parser->candidates.items[i];
		const char *text = candidate->instruction.text;

		if (i > first && (!follows(candidate->address, latest, LONGEST_JUMP) ||
				  !follows(candidate->address, start, UINT32_MAX) ||
				  is_soon_followed(parser, i, latest, candidate->address - latest - 1)))
			continue;
		latest = candidate->address;
		candidate->instruction.offset = (uint32_t)(latest - start);
		OAT_TRY(oat_shaders_add_instruction(shaders, candidate->instruction, err));
		shaders->list.items[shaders->list.count - 1].size =
			latest - start + instruction_size((struct span){ text, text + strlen(text) });
	}
	parser->candidates.count = 0;
	return OATRACE_OK;
}

/* "FS SIMD16 (src_hash 0x1f2e):" is called "FS SIMD16 0x1f2e". */
static enum oatrace_status begin_mesa_shader(struct parser *parser, struct span heading, struct oatrace_error *err)
{
	static const char before_hash[] = "(src_hash";
	struct span hash = heading;

	OAT_TRY(end_mesa_shader(parser, err));
	if (find(&hash, before_hash)) {
		gather(parser, (struct span){ heading.at, hash.at - strlen(before_hash) });
		heading = hash;
		heading.end = find(&hash, ")") ? hash.at - 1 : heading.end;
	}
	heading.end -= heading.at < heading.end && heading.end[-1] == ':';
	parser->label = NULL;
	parser->name = keep_span(parser, heading);
	return parser->name ? OATRACE_OK : oat_no_memory(err);
}

/* An instruction begins with a mnemonic or a predicate, where a dump of memory has a number. */
static bool take_offset(struct span *line, uint64_t *address)
{
	struct span rest = *line, prefix = *line;

	if (!take(&prefix, "0x") || !take_hex(&rest, address) || !take(&rest, ":"))
		return false;
	*line = trimmed(rest);
	return *address % (OAT_INSTRUCTION_SIZE / 2) == 0 && line->at < line->end && !isdigit((uint8_t)*line->at);
}

static enum oatrace_status parse_mesa(struct parser *parser, struct oatrace_error *err)
{
	for (struct lines *lines = &parser->lines; next_line(lines);) {
		struct span line = lines->line;
		uint64_t address;

		if (parser->name && take_offset(&line, &address)) {
			close_instruction(parser);
			if (parser->candidates.count == OAT_MAX_INSTRUCTIONS)
				return oat_fail(err, OATRACE_ERR_LIMIT, "a shader has more than %d instructions",
						OAT_MAX_INSTRUCTIONS);
			if (!OAT_PUSH(parser->candidates,
				      (struct candidate){ address, .instruction = { .line = lines->number,
										    .label = parser->label } }))
				return oat_no_memory(err);
			parser->label = NULL;
			parser->is_open = true;
			gather(parser, line);
			parser->first_line_length = parser->length;
		} else if (find(&line, mesa_heading)) {
			OAT_TRY(begin_mesa_shader(parser, line, err));
		} else if (is_mesa_label(line)) {
			close_instruction(parser);
			OAT_TRY(take_label(parser, err));
		} else if (parser->is_open && lines->is_indented && parser->text[parser->length - 1] != ';') {
			/* An instruction takes two lines at most, so what came before its last is a log's. */
			if (lines->line.at < lines->line.end && lines->line.end[-1] == ';')
				parser->length = parser->first_line_length;
			gather(parser, lines->line);
		}
	}
	return end_mesa_shader(parser, err);
}

/* A listing has no offsets, but each instruction ends in a comment and says whether it is compacted. */
static enum oatrace_status parse_igc(struct parser *parser, struct oatrace_error *err)
{
	struct oat_shaders *shaders = parser->shaders;

	for (struct lines *lines = &parser->lines; next_line(lines);) {
		struct span line = lines->line, comment = line;

		if (take(&line, igc_heading)) {
			parser->name = keep_span(parser, line);
			parser->label = NULL;
			OAT_TRY(oat_shaders_add(
				shaders, (struct oat_shader){ parser->name, parser->source, .is_unplaced = true },
				err));
		} else if (!parser->name || line.at == line.end || take(&line, "//")) {
			continue;
		} else if (find(&comment, "//")) {
			struct oat_shader *shader = &shaders->list.items[shaders->list.count - 1];

			line.end = comment.at - strlen("//");
			OAT_TRY(oat_shaders_add_instruction(
				shaders,
				(struct oat_instruction){ (uint32_t)shader->size, lines->number,
							  keep_span(parser, line), parser->label },
				err));
			shader->size += instruction_size(line);
			parser->label = NULL;
		} else if (line.end[-1] == ':') {
			OAT_TRY(take_label(parser, err));
		}
	}
	return OATRACE_OK;
}

/* Blanks as perf has them, or what a spreadsheet puts in their place. */
static bool take_separator(struct span *line)
{
	const char *start = line->at;

	*line = trimmed(*line);
	if (take(line, ",") || take(line, ";"))
		*line = trimmed(*line);
	return line->at > start;
}

static bool take_map_number(struct span *line, uint64_t *value)
{
	bool is_quoted = take(line, "\"");

	return take_hex(line, value) && (!is_quoted || take(line, "\"")) && take_separator(line);
}

/* "START SIZE NAME", which leaves the name in `line`. */
static bool take_map_entry(struct span *line, struct oat_shader *shader)
{
	if (!take_map_number(line, &shader->address) || !take_map_number(line, &shader->size))
		return false;
	if (line->end - line->at >= 2 && *line->at == '"' && line->end[-1] == '"')
		*line = trimmed((struct span){ line->at + 1, line->end - 1 });
	return line->at < line->end;
}

static bool says_nothing(struct span line)
{
	while (take_separator(&line))
		continue;
	return line.at == line.end || *line.at == '#';
}

/* A log may hold a line that looks like an entry, so a map must have mostly entries. Its title does not count. */
static enum oatrace_status parse_map(struct parser *parser, const struct oatrace_notes *notes,
				     struct oatrace_error *err)
{
	enum { MOST_TITLE_LINES = 2 };
	struct oat_shader shader = { .source = parser->source };
	size_t entries = 0, titles = 0, others = 0;
	uint32_t first_other = 0;

	for (struct lines lines = parser->lines; next_line(&lines);) {
		if (says_nothing(lines.line))
			continue;
		if (take_map_entry(&lines.line, &shader))
			entries++;
		else if (!entries && titles < MOST_TITLE_LINES)
			titles++;
		else if (!others++)
			first_other = lines.number;
	}
	if (!entries || others > entries)
		return OATRACE_END;
	if (others)
		oat_note(notes, "%s: line %u is not START SIZE NAME, with both numbers in hex; %zu such skipped",
			 parser->source, first_other, others);
	for (struct lines *lines = &parser->lines; next_line(lines);) {
		if (!take_map_entry(&lines->line, &shader) || !shader.size)
			continue;
		shader.name = keep_span(parser, lines->line);
		OAT_TRY(oat_shaders_add(parser->shaders, shader, err));
	}
	return OATRACE_OK;
}

static bool mentions(struct span text, const char *heading)
{
	return find(&text, heading);
}

/* Text that was copied from a web page has no-break spaces. Where there are any, *text becomes a copy without. */
static void unbreak_spaces(struct span *text, struct oat_buffer *copy)
{
	static const char no_break[] = "\xc2\xa0";

	for (const char *found; (found = memmem(text->at, (size_t)(text->end - text->at), no_break, strlen(no_break)));
	     text->at = found + strlen(no_break)) {
		oat_buffer_add(copy, text->at, (size_t)(found - text->at));
		oat_buffer_text(copy, " ");
	}
	if (!copy->size)
		return;
	oat_buffer_add(copy, text->at, (size_t)(text->end - text->at));
	*text = (struct span){ copy->bytes, copy->bytes + copy->size };
}

enum oatrace_status oat_shaders_parse(struct oat_shaders *shaders, const char *source, const char *bytes, size_t size,
				      const struct oatrace_notes *notes, struct oatrace_error *err)
{
	struct span text = { bytes, bytes + size };
	struct oat_buffer copy = { 0 };

	if (take(&text, "\xff\xfe") || take(&text, "\xfe\xff"))
		return oat_fail(err, OATRACE_ERR_FORMAT, "it is in UTF-16; convert it with 'iconv -f utf-16 -t utf-8'");
	take(&text, "\xef\xbb\xbf");
	unbreak_spaces(&text, &copy);
	struct parser parser = { shaders, oat_arena_text(&shaders->arena, source), .lines.rest = text };
	enum oatrace_status status = !parser.source || copy.failed  ? oat_no_memory(err)
				     : mentions(text, mesa_heading) ? parse_mesa(&parser, err)
				     : mentions(text, igc_heading)  ? parse_igc(&parser, err)
								    : parse_map(&parser, notes, err);

	free(parser.candidates.items);
	oat_buffer_free(&copy);
	return status;
}
