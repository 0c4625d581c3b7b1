#include "format/ranges.h"

#include <csv.h>
#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <strings.h>

#include "engine/model.h"

enum { PIECE = 64 << 10, MOST_FIELDS = 256, MOST_PREAMBLE = 16 << 20 /* bytes before the header */ };

enum role { NAME, START, END, LENGTH, FRAME, ROLES };

/* Headings, in lower case and without anything but letters. A unit may follow those of times. */
static const struct {
	const char *heading;
	enum role role;
} headings[] = {
	{ "name", NAME },   { "range", NAME }, { "label", NAME },      { "marker", NAME },     { "title", NAME },
	{ "event", NAME },  { "query", NAME }, { "type", NAME },       { "start", START },     { "starttime", START },
	{ "begin", START }, { "from", START }, { "drawstart", START }, { "end", END },	       { "endtime", END },
	{ "stop", END },    { "to", END },     { "drawend", END },     { "duration", LENGTH }, { "length", LENGTH },
	{ "frame", FRAME },
};

static const struct {
	const char *spelling, *unit;
} units[] = { { "", "" },     { "ns", "ns" }, { "us", "us" }, { "\xc2\xb5s", "us" }, { "\xce\xbcs", "us" },
	      { "ms", "ms" }, { "s", "s" },   { "sec", "s" }, { "seconds", "s" },    { "min", "min" } };

struct columns {
	int at[ROLES]; /* -1 where there is none */
	const char *units[ROLES];
	bool is_intel_measure;
};

struct reader {
	struct oat_ranges *ranges; /* NULL while only looking for the separator */
	char separator;
	struct oat_buffer row;
	size_t starts[MOST_FIELDS], field_count;
	uint64_t line, sum_of_starts, sum_of_ends;
	size_t unfinished; /* bytes since the last whole row */
	bool is_bare;	   /* the file may have no header */
	bool after_return, has_columns;
	struct columns columns;
	enum oatrace_status status;
	struct oatrace_error *err;
};

static const char *field(const struct reader *reader, int index)
{
	return index >= 0 && (size_t)index < reader->field_count ? reader->row.bytes + reader->starts[index] : "";
}

typedef char word_text[32];

static void reduce_to_word(const char *text, word_text word)
{
	size_t length = 0;

	for (; *text && length + 1 < sizeof(word_text); text++) {
		if (isalnum((uint8_t)*text) || (uint8_t)*text >= 0x80)
			word[length++] = (char)tolower((uint8_t)*text);
	}
	word[length] = '\0';
}

static const char *unit_spelled(const char *word)
{
	for (size_t i = 0; i < OAT_COUNT(units); i++) {
		if (!strcmp(word, units[i].spelling))
			return units[i].unit;
	}
	return NULL;
}

static void take_heading(struct columns *columns, size_t ranks[ROLES], const char *text, int index)
{
	word_text word;

	reduce_to_word(text, word);
	columns->is_intel_measure |= !strcmp(word, "drawstart");
	for (size_t i = 0; i < OAT_COUNT(headings); i++) {
		enum role role = headings[i].role;
		size_t length = strlen(headings[i].heading);
		const char *unit = strncmp(word, headings[i].heading, length) ? NULL : unit_spelled(word + length);

		if (!unit || (*unit && (role == NAME || role == FRAME)) || (columns->at[role] >= 0 && ranks[role] <= i))
			continue;
		columns->at[role] = index;
		columns->units[role] = unit;
		ranks[role] = i;
	}
}

/* A row under the header may give the units. */
static bool take_units(struct reader *reader)
{
	word_text word;

	for (enum role role = START; role <= LENGTH; role++) {
		reduce_to_word(field(reader, reader->columns.at[role]), word);
		const char *unit = unit_spelled(word);

		if (unit && *unit)
			reader->columns.units[role] = unit;
		else if (role == START && (*word || !*field(reader, reader->columns.at[role])))
			return false;
	}
	return true;
}

static bool is_header(const struct reader *reader, struct columns *columns)
{
	size_t ranks[ROLES] = { 0 };

	*columns = (struct columns){ { -1, -1, -1, -1, -1 }, { "", "", "", "", "" }, false };
	for (int i = 0; i < (int)reader->field_count; i++)
		take_heading(columns, ranks, field(reader, i), i);
	if (columns->at[NAME] < 0 && !columns->is_intel_measure)
		columns->at[NAME] = columns->at[FRAME] >= 0					    ? columns->at[FRAME]
				    : columns->at[START] && columns->at[END] && columns->at[LENGTH] ? 0
												    : -1;
	return columns->at[START] >= 0 &&
	       (columns->at[END] >= 0 || columns->at[LENGTH] >= 0 || columns->is_intel_measure);
}

/* Without a header, a row is a name, a start and an end. */
static bool is_bare_row(const struct reader *reader, struct columns *columns)
{
	*columns = (struct columns){ { 0, 1, 2, -1, -1 }, { "", "", "", "", "" }, false };
	return isdigit((uint8_t)*field(reader, 1)) && isdigit((uint8_t)*field(reader, 2));
}

static bool read_whole(const char *text, uint64_t *value)
{
	return *text && !text[strspn(text, "0123456789.,' eE+\xc2\xa0\xe2\x80\xaf")] &&
	       oat_read_spreadsheet_time(text, "ns", false, value, NULL) == OATRACE_OK;
}

static enum oatrace_status read_times(const struct reader *reader, struct oat_range *range)
{
	const struct columns *columns = &reader->columns;
	enum role last = columns->at[END] >= 0 ? END : LENGTH;
	bool decimal_comma = reader->separator == ';';

	OAT_TRY(oat_read_spreadsheet_time(field(reader, columns->at[START]), columns->units[START], decimal_comma,
					  &range->start, reader->err));
	OAT_TRY(oat_read_spreadsheet_time(field(reader, columns->at[last]), columns->units[last], decimal_comma,
					  &range->end, reader->err));
	range->end += last == LENGTH ? range->start : 0;
	return range->end < range->start ? oat_fail(reader->err, OATRACE_ERR_FORMAT, "the range ends before it starts")
					 : OATRACE_OK;
}

static enum oatrace_status take_range(struct reader *reader)
{
	const struct columns *columns = &reader->columns;
	struct oat_ranges *ranges = reader->ranges;
	const char *name = field(reader, columns->at[NAME]), *start = field(reader, columns->at[START]);
	struct oat_range range = { 0 };
	struct columns again;
	uint64_t frame = 0;
	size_t number;

	if (!isdigit((uint8_t)*start) &&
	    (is_header(reader, &again) || *field(reader, 0) == '#' || (!ranges->list.count && take_units(reader))))
		return OATRACE_OK;
	/* Mesa writes to standard error by default, among the application's own lines. */
	if (columns->is_intel_measure &&
	    !(read_whole(start, &range.start) && read_whole(field(reader, columns->at[END]), &range.end))) {
		if (isdigit((uint8_t)*start) && strchr(start, '+') && reader->field_count > 2)
			return oat_fail(reader->err, OATRACE_ERR_FORMAT,
					"'%.60s' was rounded by a spreadsheet; use Mesa's own file", start);
		ranges->foreign_lines++;
		return OATRACE_OK;
	}
	if (!*start && !*field(reader, columns->at[END]) &&
	    (columns->at[END] >= 0 || !*field(reader, columns->at[LENGTH]))) {
		ranges->foreign_lines++;
		return OATRACE_OK;
	}
	if (!columns->is_intel_measure)
		OAT_TRY(read_times(reader, &range));
	/* A spreadsheet's row of totals is not a range. */
	if (ranges->list.count > 1 && range.start == reader->sum_of_starts && range.end == reader->sum_of_ends &&
	    (!strncasecmp(name, "total", 5) || !strncasecmp(name, "sum", 3)))
		return OATRACE_OK;
	reader->sum_of_starts += range.start;
	reader->sum_of_ends += range.end;
	if (strlen(name) > OAT_MAX_NAME)
		return oat_fail(reader->err, OATRACE_ERR_LIMIT, "a name is longer than %d bytes", OAT_MAX_NAME);
	if (ranges->list.count == OAT_MAX_RANGES)
		return oat_fail(reader->err, OATRACE_ERR_LIMIT, "there are more than %d ranges; split the file",
				OAT_MAX_RANGES);
	read_whole(field(reader, columns->at[FRAME]), &frame);
	if (!oat_names_add(&ranges->names, name, strlen(name), &number))
		return oat_no_memory(reader->err);
	range.name = (uint32_t)number;
	range.frame = (uint32_t)frame;
	return OAT_PUSH(ranges->list, range) ? OATRACE_OK : oat_no_memory(reader->err);
}

static enum oatrace_status take_row(struct reader *reader)
{
	if (reader->row.failed)
		return oat_no_memory(reader->err);
	if (reader->row.size == reader->field_count)
		return OATRACE_OK;
	if (!reader->has_columns) {
		reader->has_columns = is_header(reader, &reader->columns) ||
				      (reader->is_bare && is_bare_row(reader, &reader->columns));
		if (!reader->has_columns)
			return OATRACE_OK;
		if (!reader->ranges)
			return OATRACE_END;
		if (reader->columns.is_intel_measure && reader->columns.at[END] < 0)
			return oat_fail(reader->err, OATRACE_ERR_FORMAT,
					"it holds CPU times; run again without 'cpu' in INTEL_MEASURE");
		reader->ranges->is_intel_measure = reader->columns.is_intel_measure;
	}
	return take_range(reader);
}

static void on_field(void *bytes, size_t size, void *user)
{
	struct reader *reader = user;
	const char *text = size ? bytes : "";

	for (size_t i = 0; i < size; i++)
		reader->line += text[i] == '\n';
	for (; size && (*text == ' ' || *text == '\t'); size--)
		text++;
	while (size && (text[size - 1] == ' ' || text[size - 1] == '\t'))
		size--;
	if (reader->field_count == MOST_FIELDS)
		return;
	reader->starts[reader->field_count++] = reader->row.size;
	oat_buffer_add(&reader->row, text, size);
	oat_buffer_add(&reader->row, "", 1);
}

static void on_row(int terminator, void *user)
{
	struct reader *reader = user;

	if (reader->status == OATRACE_OK) {
		reader->line += terminator != '\n' || !reader->after_return || reader->field_count;
		reader->status = take_row(reader);
		if (reader->status > OATRACE_END)
			oat_error_at(reader->err, "line %" PRIu64, reader->line);
	}
	reader->after_return = terminator == '\r';
	reader->row.size = reader->field_count = reader->unfinished = 0;
}

static int is_blank(unsigned char character)
{
	return character == ' ';
}

static enum oatrace_status feed_parser(struct reader *reader, struct csv_parser *parser, const struct oat_input *input,
				       struct oat_buffer *piece)
{
	uint64_t end = reader->ranges ? input->size : OAT_MIN(input->size, (uint64_t)MOST_PREAMBLE);

	for (uint64_t offset = 0; offset < end && reader->status == OATRACE_OK; offset += PIECE) {
		OAT_TRY(oat_input_read(input, offset, PIECE, piece, reader->err));
		size_t mark = !offset && piece->size >= 3 && !memcmp(piece->bytes, "\xef\xbb\xbf", 3) ? 3 : 0;

		if (memchr(piece->bytes, 0, piece->size))
			return oat_fail(reader->err, OATRACE_ERR_FORMAT,
					"it is not UTF-8 text; save it as CSV in UTF-8");
		if ((reader->unfinished += piece->size) > OAT_MAX_RANGE_LINE + PIECE)
			return oat_fail(reader->err, OATRACE_ERR_LIMIT,
					"a line is longer than %d bytes; is a quote left open?", OAT_MAX_RANGE_LINE);
		if (csv_parse(parser, piece->bytes + mark, piece->size - mark, on_field, on_row, reader) !=
		    piece->size - mark)
			return oat_no_memory(reader->err);
	}
	/* Stray quotes inside a field are let pass, but one that is never closed has swallowed the rest of the file. */
	csv_set_opts(parser, CSV_REPALL_NL | CSV_STRICT | CSV_STRICT_FINI);
	if (reader->status == OATRACE_OK && csv_fini(parser, on_field, on_row, reader) && reader->ranges)
		return oat_fail(reader->err, OATRACE_ERR_FORMAT, "line %" PRIu64 ": a quote is never closed",
				reader->line + 1);
	return reader->status;
}

/* Without `ranges`, OATRACE_END means that this separator gives a header. */
static enum oatrace_status parse(struct oat_ranges *ranges, const struct oat_input *input, char separator, bool is_bare,
				 struct oatrace_error *err)
{
	struct reader reader = { .ranges = ranges, .separator = separator, .is_bare = is_bare, .err = err };
	struct oat_buffer piece = { 0 };
	struct csv_parser parser;

	csv_init(&parser, CSV_REPALL_NL);
	csv_set_delim(&parser, (unsigned char)separator);
	csv_set_space_func(&parser, is_blank);
	enum oatrace_status status = feed_parser(&reader, &parser, input, &piece);

	csv_free(&parser);
	oat_buffer_free(&piece);
	oat_buffer_free(&reader.row);
	return status;
}

/* Counting lines is far quicker than parsing them, and takes no memory. */
static enum oatrace_status check_length(const struct oat_input *input, struct oatrace_error *err)
{
	enum oatrace_status status = OATRACE_OK;
	struct oat_buffer piece = { 0 };
	size_t lines = 0;

	for (uint64_t offset = 0; status == OATRACE_OK && offset < input->size; offset += PIECE) {
		status = oat_input_read(input, offset, PIECE, &piece, err);
		for (size_t i = 0; i < piece.size; i++)
			lines += piece.bytes[i] == '\n';
		if (lines > OAT_MAX_RANGES)
			status =
				oat_fail(err, OATRACE_ERR_LIMIT, "it has more than %d lines; split it", OAT_MAX_RANGES);
	}
	oat_buffer_free(&piece);
	return status;
}

static enum oatrace_status read_ranges(struct oat_ranges *ranges, const struct oat_input *input,
				       struct oatrace_error *err)
{
	OAT_TRY(check_length(input, err));
	for (int is_bare = 0; is_bare < 2; is_bare++) {
		for (const char *separator = ";\t|,"; *separator; separator++) {
			enum oatrace_status status = parse(NULL, input, *separator, is_bare, err);

			if (status != OATRACE_OK)
				return status == OATRACE_END ? parse(ranges, input, *separator, is_bare, err) : status;
		}
	}
	return oat_fail(err, OATRACE_ERR_FORMAT, "it has no ranges; give it a header such as name,start_ms,end_ms");
}

enum oatrace_status oat_ranges_read(struct oat_ranges *ranges, const struct oat_input *input, struct oatrace_error *err)
{
	enum oatrace_status status = read_ranges(ranges, input, err);

	if (status != OATRACE_OK)
		oat_error_at(err, "%s", input->name);
	return status;
}

void oat_ranges_free(struct oat_ranges *ranges)
{
	free(ranges->list.items);
	oat_names_free(&ranges->names);
}
