#include <ctype.h>
#include <stdarg.h>
#include <stdlib.h>
#include <strings.h>

#include "engine/condition_tree.h"

/* From loosest to tightest. `not` sits between AND and COMPARE. */
enum level { OR, AND, COMPARE, SUM, PRODUCT, OPERAND };

static const struct infix {
	const char *spelling;
	enum level level;
	enum oat_term_kind kind;
	int op;
} infixes[] = {
	{ "or", OR, OAT_TERM_OR, 0 },
	{ "||", OR, OAT_TERM_OR, 0 },
	{ "and", AND, OAT_TERM_AND, 0 },
	{ "&&", AND, OAT_TERM_AND, 0 },
	{ "<=", COMPARE, OAT_TERM_COMPARISON, OAT_BELOW | OAT_SAME },
	{ ">=", COMPARE, OAT_TERM_COMPARISON, OAT_ABOVE | OAT_SAME },
	{ "==", COMPARE, OAT_TERM_COMPARISON, OAT_SAME },
	{ "!=", COMPARE, OAT_TERM_COMPARISON, OAT_BELOW | OAT_ABOVE },
	{ "<", COMPARE, OAT_TERM_COMPARISON, OAT_BELOW },
	{ ">", COMPARE, OAT_TERM_COMPARISON, OAT_ABOVE },
	{ "=", COMPARE, OAT_TERM_COMPARISON, OAT_SAME },
	{ "+", SUM, OAT_TERM_ARITHMETIC, '+' },
	{ "-", SUM, OAT_TERM_ARITHMETIC, '-' },
	{ "*", PRODUCT, OAT_TERM_ARITHMETIC, '*' },
	{ "/", PRODUCT, OAT_TERM_ARITHMETIC, '/' },
};

static const struct {
	const char *word;
	uint64_t value;
} constants[] = {
	{ "none", OATRACE_CONTEXT_NONE },      { "unknown", OATRACE_CONTEXT_UNKNOWN },
	{ "gap", OATRACE_FLAG_GAP },	       { "bridged", OATRACE_FLAG_BRIDGED },
	{ "disjoint", OATRACE_FLAG_DISJOINT }, { "estimate", OATRACE_FLAG_ESTIMATE },
};

struct parser {
	struct oat_condition *condition;
	const char *next;
	unsigned nesting;
	struct oatrace_error *err;
};

void oat_condition_fault(const struct oat_condition *condition, size_t at, struct oatrace_error *err,
			 const char *format, ...)
{
	char why[400];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(why, sizeof why, format, arguments);
	va_end(arguments);
	if (condition->text[at])
		oat_describe_error(err, OATRACE_ERR_ARGUMENT, "in '%.300s', at column %zu ('%.24s'): %s",
				   condition->text, at + 1, condition->text + at, why);
	else
		oat_describe_error(err, OATRACE_ERR_ARGUMENT, "in '%.300s', at the end (column %zu): %s",
				   condition->text, at + 1, why);
}

static size_t place(struct parser *parser)
{
	parser->next += strspn(parser->next, " \t\r\n");
	return (size_t)(parser->next - parser->condition->text);
}

#define expected(parser, what)                                                                                         \
	oat_bad_condition((parser)->condition, place(parser), (parser)->err, "expected %s", (what))

static size_t word_length(const char *text)
{
	size_t length = 0;

	while (isalnum((uint8_t)text[length]) || text[length] == '_' || (uint8_t)text[length] >= 0x80)
		length++;
	return length;
}

static bool take(struct parser *parser, const char *spelling)
{
	size_t length = strlen(spelling);

	place(parser);
	if (strncasecmp(parser->next, spelling, length) ||
	    (isalpha((uint8_t)*spelling) && word_length(parser->next) != length))
		return false;
	parser->next += length;
	return true;
}

static enum oatrace_status new_term(struct parser *parser, struct oat_term term, struct oat_term **out)
{
	*out = oat_arena_copy(&parser->condition->arena, &term, sizeof term);
	return *out ? OATRACE_OK : oat_no_memory(parser->err);
}

static enum oatrace_status take_text(struct parser *parser, size_t length, const char **text)
{
	*text = oat_arena_printf(&parser->condition->arena, "%.*s", (int)length, parser->next);
	parser->next += length;
	return *text ? OATRACE_OK : oat_no_memory(parser->err);
}

/* strtod() would follow the caller's locale. */
static double take_decimal(struct parser *parser)
{
	const char *next = parser->next;
	double digits = 0, power = 1;
	long exponent = 0;
	char *end;

	for (bool point = false; isdigit((uint8_t)*next) || (*next == '.' && !point); next++) {
		exponent -= point;
		point |= *next == '.';
		digits = *next == '.' ? digits : digits * 10 + (*next - '0');
	}
	if (tolower((uint8_t)*next) == 'e' && isdigit((uint8_t)next[1 + (next[1] == '-' || next[1] == '+')])) {
		long written = strtol(next + 1, &end, 10);

		exponent += OAT_MAX(-999, OAT_MIN(written, 999));
		next = end;
	}
	for (long i = labs(exponent); i; i--)
		power *= 10;
	parser->next = next;
	return digits == 0 ? 0 : exponent < 0 ? digits / power : digits * power;
}

static enum oatrace_status parse_number(struct parser *parser, struct oat_term *term)
{
	char *end;

	if (!strncasecmp(parser->next, "0x", 2) && isxdigit((uint8_t)parser->next[2])) {
		term->number = (double)strtoull(parser->next, &end, 16);
		parser->next = end;
	} else {
		term->number = take_decimal(parser);
	}
	struct parser ahead = *parser;

	/* A unit may stand apart from its number. */
	if (!take(&ahead, "and") && !take(&ahead, "or"))
		place(parser);
	OAT_TRY(take_text(parser, *parser->next == '%' ? 1 : word_length(parser->next), &term->text));
	ahead = *parser;
	term->lacks_total = take(&ahead, "/") && take(&ahead, "s");
	parser->next = term->lacks_total ? ahead.next : parser->next;
	return OATRACE_OK;
}

static enum oatrace_status parse_word(struct parser *parser, struct oat_term *term)
{
	for (size_t i = 0; i < OAT_COUNT(constants); i++) {
		if (take(parser, constants[i].word)) {
			term->number = (double)constants[i].value;
			return OATRACE_OK;
		}
	}
	term->kind = OAT_TERM_NAME;
	OAT_TRY(take_text(parser, word_length(parser->next), &term->text));
	return OAT_PUSH(parser->condition->names, term->text) ? OATRACE_OK : oat_no_memory(parser->err);
}

static enum oatrace_status parse(struct parser *parser, enum level level, struct oat_term **out);

static enum oatrace_status parse_nested(struct parser *parser, enum level level, struct oat_term **out)
{
	if (++parser->nesting > OAT_MAX_NESTING)
		return oat_bad_condition(parser->condition, place(parser), parser->err, "it nests more than %d deep",
					 OAT_MAX_NESTING);
	OAT_TRY(parse(parser, level, out));
	parser->nesting--;
	return OATRACE_OK;
}

static enum oatrace_status parse_operand(struct parser *parser, struct oat_term **out)
{
	struct oat_term term = { .kind = OAT_TERM_NUMBER, .at = place(parser), .text = "", .scale = 1 };

	if (take(parser, "(")) {
		OAT_TRY(parse_nested(parser, OR, out));
		return take(parser, ")") ? OATRACE_OK : expected(parser, "')'");
	}
	bool is_negative = take(parser, "-");

	term.is_signed = is_negative || take(parser, "+");
	place(parser);
	char first = *parser->next;

	if (isdigit((uint8_t)(first == '.' ? parser->next[1] : first))) {
		OAT_TRY(parse_number(parser, &term));
		term.number *= is_negative ? -1 : 1;
	} else if (term.is_signed) {
		return expected(parser, "a number after the sign");
	} else if (first == '"' || first == '\'') {
		const char *close = strchr(++parser->next, first);

		if (!close)
			return oat_bad_condition(parser->condition, term.at, parser->err, "the quote is never closed");
		term.kind = OAT_TERM_TEXT;
		OAT_TRY(take_text(parser, (size_t)(close - parser->next), &term.text));
		parser->next++;
	} else if (word_length(parser->next)) {
		OAT_TRY(parse_word(parser, &term));
	} else {
		return expected(parser, "a name or a number");
	}
	return new_term(parser, term, out);
}

static bool is_logical(const struct oat_term *term)
{
	return term->kind >= OAT_TERM_COMPARISON;
}

static enum oatrace_status parse_negation(struct parser *parser, size_t at, struct oat_term **out)
{
	struct oat_term term = { .kind = OAT_TERM_NOT, .at = at };

	OAT_TRY(parse_nested(parser, COMPARE, &term.left));
	return is_logical(term.left) ? new_term(parser, term, out) : expected(parser, "a comparison, such as > 50");
}

/* A side that is compared with a number per second becomes a rate. */
static enum oatrace_status match_rate(struct parser *parser, struct oat_term **side, struct oat_term *number)
{
	struct oat_term rate = { .kind = OAT_TERM_ARITHMETIC, .op = OAT_PER_SECOND, .at = number->at, .left = *side };
	struct oat_term time = { .kind = OAT_TERM_NAME, .at = number->at, .text = OAT_RATE_DIVISOR };

	if (!number->lacks_total)
		return OATRACE_OK;
	number->lacks_total = false;
	OAT_TRY(new_term(parser, time, &rate.right));
	OAT_TRY(new_term(parser, rate, side));
	return OAT_PUSH(parser->condition->names, time.text) ? OATRACE_OK : oat_no_memory(parser->err);
}

static enum oatrace_status parse(struct parser *parser, enum level level, struct oat_term **out)
{
	size_t start = place(parser);

	if (level == OPERAND)
		return parse_operand(parser, out);
	if (level == COMPARE && (take(parser, "not") || take(parser, "!")))
		return parse_negation(parser, start, out);
	OAT_TRY(parse(parser, level + 1, out));
	for (const struct infix *infix = infixes; infix < infixes + OAT_COUNT(infixes);) {
		struct oat_term term = { .kind = infix->kind, .op = infix->op, .at = place(parser), .left = *out };

		if (infix->level != level || !take(parser, infix->spelling)) {
			infix++;
			continue;
		}
		OAT_TRY(parse(parser, level + 1, &term.right));
		if (is_logical(term.left) != (level < COMPARE) || is_logical(term.right) != (level < COMPARE))
			return oat_bad_condition(parser->condition, term.at, parser->err, "'%s' needs %s on each side",
						 infix->spelling,
						 level < COMPARE ? "a comparison" : "a value, not a comparison,");
		if (level == COMPARE) {
			OAT_TRY(match_rate(parser, &term.left, term.right));
			OAT_TRY(match_rate(parser, &term.right, term.left));
		}
		OAT_TRY(new_term(parser, term, out));
		infix = infixes;
	}
	return OATRACE_OK;
}

static enum oatrace_status parse_whole(struct parser *parser, const char *text)
{
	struct oat_condition *condition = parser->condition;

	if (strlen(text) > OAT_MAX_CONDITION)
		return oat_fail(parser->err, OATRACE_ERR_LIMIT, "a condition is longer than %d bytes",
				OAT_MAX_CONDITION);
	parser->next = condition->text = oat_arena_text(&condition->arena, text);
	if (!parser->next)
		return oat_no_memory(parser->err);
	OAT_TRY(parse(parser, OR, &condition->root));
	if (!is_logical(condition->root))
		return expected(parser, "a comparison, such as > 50");
	return condition->text[place(parser)] ? expected(parser, "'and', 'or' or the end") : OATRACE_OK;
}

enum oatrace_status oat_condition_parse(const char *text, struct oat_condition **out, struct oatrace_error *err)
{
	struct parser parser = { .condition = calloc(1, sizeof *parser.condition), .err = err };
	enum oatrace_status status = parser.condition ? parse_whole(&parser, text) : oat_no_memory(err);

	if (status != OATRACE_OK)
		oat_condition_free(parser.condition);
	*out = status == OATRACE_OK ? parser.condition : NULL;
	return status;
}

void oat_condition_free(struct oat_condition *condition)
{
	if (!condition)
		return;
	oat_arena_free(&condition->arena);
	free(condition->names.items);
	free(condition);
}

const char *oat_condition_name(const struct oat_condition *condition, size_t index)
{
	return index < condition->names.count ? condition->names.items[index] : NULL;
}

bool oat_condition_names(const struct oat_condition *condition, const char *name)
{
	for (size_t i = 0; i < condition->names.count; i++) {
		if (!strcasecmp(condition->names.items[i], name))
			return true;
	}
	return false;
}
