/* Binds a parsed condition to columns, and tests rows. */
#include <math.h>
#include <strings.h>

#include "base/text.h"
#include "engine/condition_tree.h"

/* What may follow a number that is compared with a column of some unit. The first row that fits counts. */
static const struct {
	const char *column_unit; /* NULL for any */
	const char *suffix;
	double scale;
} suffixes[] = {
	{ "ns", "ns", 1 },	   { "ns", "us", 1e3 },	       { "ns", "ms", 1e6 },	   { "ns", "s", 1e9 },
	{ "ns", "min", 60e9 },	   { "ns", "m", 60e9 },	       { "us", "ns", 1e-3 },	   { "us", "us", 1 },
	{ "us", "ms", 1e3 },	   { "us", "s", 1e6 },	       { "hz", "Hz", 1 },	   { "hz", "kHz", 1e3 },
	{ "hz", "MHz", 1e6 },	   { "hz", "GHz", 1e9 },       { "mhz", "MHz", 1 },	   { "mhz", "GHz", 1e3 },
	{ "bytes", "B", 1 },	   { "bytes", "K", 0x1p10 },   { "bytes", "KB", 0x1p10 },  { "bytes", "KiB", 0x1p10 },
	{ "bytes", "M", 0x1p20 },  { "bytes", "MB", 0x1p20 },  { "bytes", "MiB", 0x1p20 }, { "bytes", "G", 0x1p30 },
	{ "bytes", "GB", 0x1p30 }, { "bytes", "GiB", 0x1p30 }, { "percent", "%", 1 },	   { NULL, "", 1 },
	{ NULL, "k", 1e3 },	   { NULL, "M", 1e6 },	       { NULL, "G", 1e9 },
};

struct binder {
	struct oat_condition *condition;
	const struct oatrace_column *columns;
	size_t count;
	struct oatrace_error *err;
	const struct oatrace_column *subject; /* the first column that the comparison names */
};

ptrdiff_t oat_find_column(const struct oatrace_column *columns, size_t count, const char *name)
{
	for (size_t i = 0; i < count; i++) {
		if (!strcasecmp(columns[i].name, name))
			return (ptrdiff_t)i;
	}
	return -1;
}

static enum oatrace_status bind_names(struct binder *binder, struct oat_term *term)
{
	if (term->left) {
		OAT_TRY(bind_names(binder, term->left));
		OAT_TRY(bind_names(binder, term->right));
		bool has_text = term->left->type == OATRACE_TEXT || term->right->type == OATRACE_TEXT;

		if (has_text && (term->kind == OAT_TERM_ARITHMETIC || term->left->type != term->right->type))
			return oat_bad_condition(binder->condition, term->at, binder->err,
						 "a text can only be compared with another, in quotes");
	}
	term->type = term->kind == OAT_TERM_TEXT ? OATRACE_TEXT : OATRACE_REAL;
	if (term->kind != OAT_TERM_NAME)
		return OATRACE_OK;
	ptrdiff_t column = oat_find_column(binder->columns, binder->count, term->text);
	struct oat_suggestions suggestions = { .wanted = term->text };

	for (size_t i = 0; column < 0 && i < binder->count; i++)
		oat_suggest(&suggestions, binder->columns[i].name);
	if (column < 0)
		return oat_bad_condition(binder->condition, term->at, binder->err, "there is no %s%s", term->text,
					 oat_suggestion(&suggestions, "'oatrace metrics' lists the counters"));
	term->column = (size_t)column;
	term->type = binder->columns[column].type;
	binder->subject = binder->subject ? binder->subject : &binder->columns[column];
	return OATRACE_OK;
}

static bool is_relative(const struct oat_term *term)
{
	return term->kind == OAT_TERM_NUMBER && term->is_signed && !strcmp(term->text, "%");
}

static bool has_rate(const struct oatrace_column *column)
{
	static const char *const ratios[] = { "percent", "hz", "mhz", "gbps" };
	bool is_count = !column->is_key && strcasecmp(column->name, OAT_RATE_DIVISOR);

	for (size_t i = 0; column->unit && i < OAT_COUNT(ratios); i++)
		is_count &= strcasecmp(column->unit, ratios[i]) != 0;
	return is_count;
}

static bool is_of_another_pass(const struct oatrace_column *a, const struct oatrace_column *b)
{
	return a->source && b->source && strcmp(a->source, b->source);
}

static enum oatrace_status bind_units(struct binder *binder, struct oat_term *term)
{
	const char *unit = binder->subject && binder->subject->unit ? binder->subject->unit : "";

	if (term->lacks_total || (term->op == OAT_PER_SECOND && !(binder->subject && has_rate(binder->subject))))
		return oat_bad_condition(binder->condition, term->at, binder->err,
					 "a number with /s must stand alone on its side, with a count on the other");
	if (term->op == OAT_PER_SECOND && is_of_another_pass(binder->subject, &binder->columns[term->right->column]))
		return oat_bad_condition(binder->condition, term->at, binder->err,
					 "%s is of %s, which took a time of its own; choose that with --pass",
					 binder->subject->name, binder->subject->source);
	if (is_relative(term) && !binder->condition->allows_changes)
		return oat_bad_condition(
			binder->condition, term->at, binder->err,
			"a signed percentage is a change, which only 'oatrace diff' can test; leave out the sign");
	if (term->left) {
		OAT_TRY(bind_units(binder, term->left));
		return bind_units(binder, term->right);
	}
	if (term->kind != OAT_TERM_NUMBER || is_relative(term))
		return OATRACE_OK;
	for (size_t i = 0; i < OAT_COUNT(suffixes); i++) {
		if ((!suffixes[i].column_unit || !strcasecmp(suffixes[i].column_unit, unit)) &&
		    !strcasecmp(suffixes[i].suffix, term->text)) {
			term->scale = suffixes[i].scale;
			return OATRACE_OK;
		}
	}
	return oat_bad_condition(binder->condition, term->at, binder->err, "'%s' is not a unit of %s%s%s", term->text,
				 binder->subject ? binder->subject->name : "a plain number",
				 *unit ? ", which is in " : "", unit);
}

static enum oatrace_status bind(struct binder *binder, struct oat_term *term)
{
	if (term->kind == OAT_TERM_COMPARISON) {
		binder->subject = NULL;
		OAT_TRY(bind_names(binder, term));
		return bind_units(binder, term);
	}
	OAT_TRY(bind(binder, term->left));
	return term->right ? bind(binder, term->right) : OATRACE_OK;
}

void oat_condition_allow_changes(struct oat_condition *condition)
{
	condition->allows_changes = true;
}

static void drop_divisions(struct oat_term *term)
{
	if (term && term->op == OAT_PER_SECOND) {
		*term = *term->left;
	} else if (term) {
		drop_divisions(term->left);
		drop_divisions(term->right);
	}
}

void oat_condition_take_rates(struct oat_condition *condition)
{
	drop_divisions(condition->root);
}

enum oatrace_status oat_condition_bind(struct oat_condition *condition, const struct oatrace_column *columns,
				       size_t count, struct oatrace_error *err)
{
	return bind(&(struct binder){ condition, columns, count, err, NULL }, condition->root);
}

double oat_term_value(const struct oat_term *term, const struct oatrace_cell *cells)
{
	if (term->kind == OAT_TERM_NUMBER)
		return term->number * term->scale;
	if (term->kind == OAT_TERM_NAME)
		return cells[term->column].known ? oat_cell_value(term->type, cells[term->column]) : NAN;
	double a = oat_term_value(term->left, cells), b = oat_term_value(term->right, cells);

	if (term->op == OAT_PER_SECOND)
		b /= 1e9;
	return term->op == '+' ? a + b : term->op == '-' ? a - b : term->op == '*' ? a * b : b != 0 ? a / b : NAN;
}

static const char *text_of(const struct oat_term *term, const struct oatrace_cell *cells)
{
	return term->kind == OAT_TERM_TEXT ? term->text : cells[term->column].known ? cells[term->column].text : NULL;
}

/* The value of one side, or its change if the other side is a signed number. */
static double side_of(const struct oat_term *side, const struct oat_term *other, const struct oatrace_cell *cells,
		      const struct oat_changes *changes)
{
	double before = NAN, value = NAN;

	if (!changes || side->kind == OAT_TERM_NUMBER || other->kind != OAT_TERM_NUMBER || !other->is_signed)
		return oat_term_value(side, cells);
	changes->measure(changes->user, side, &before, &value);
	if (!is_relative(other) || value == before)
		return value - before;
	return before != 0 ? (value - before) * 100 / fabs(before) : (value - before) * INFINITY;
}

static enum oat_truth compare(const struct oat_term *term, const struct oatrace_cell *cells,
			      const struct oat_changes *changes)
{
	double a, b;

	if (term->left->type == OATRACE_TEXT) {
		const char *left = text_of(term->left, cells), *right = text_of(term->right, cells);

		a = left && right ? (double)strcmp(left, right) : NAN;
		b = 0;
	} else {
		a = side_of(term->left, term->right, cells, changes);
		b = side_of(term->right, term->left, cells, changes);
	}
	if (isnan(a) || isnan(b))
		return OAT_UNDECIDED;
	/* "flags == gap" holds whatever other flags there are. */
	if (term->left->type == OATRACE_FLAGS && b >= 1 && b <= UINT32_MAX)
		a = (double)(cells[term->left->column].integer & (uint64_t)b);
	return term->op & (a < b ? OAT_BELOW : a > b ? OAT_ABOVE : OAT_SAME) ? OAT_TRUE : OAT_FALSE;
}

static enum oat_truth test(const struct oat_term *term, const struct oatrace_cell *cells,
			   const struct oat_changes *changes)
{
	if (term->kind == OAT_TERM_COMPARISON)
		return compare(term, cells, changes);
	enum oat_truth left = test(term->left, cells, changes);

	if (term->kind == OAT_TERM_NOT)
		return OAT_TRUE - left;
	enum oat_truth right = test(term->right, cells, changes);

	return term->kind == OAT_TERM_AND ? OAT_MIN(left, right) : OAT_MAX(left, right);
}

enum oat_truth oat_condition_test(const struct oat_condition *condition, const struct oatrace_cell *cells,
				  const struct oat_changes *changes)
{
	return test(condition->root, cells, changes);
}
