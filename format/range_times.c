/* Times with grouped digits, decimal commas and exponents. */
#include <ctype.h>
#include <stdlib.h>
#include <strings.h>

#include "format/ranges.h"

enum { MOST_DIGITS = 40, SPREADSHEET_DIGITS = 6 };

struct numeral {
	char digits[MOST_DIGITS + 1];
	size_t count;
	size_t marks; /* points and commas */
	char first_mark, last_mark;
	size_t before_last; /* digits before the last mark */
	bool is_grouped;    /* every mark is followed by exactly three digits, the last one aside */
	long exponent;
	bool has_exponent;
};

/* Blanks of any width, and the Swiss apostrophe. */
static size_t group_separator(const char *text)
{
	static const char *const separators[] = { " ",		 "'", "_", "\xc2\xa0", "\xe2\x80\xaf", "\xe2\x80\x89",
						  "\xe2\x80\x99" };

	for (size_t i = 0; i < OAT_COUNT(separators); i++) {
		if (!strncmp(text, separators[i], strlen(separators[i])))
			return strlen(separators[i]);
	}
	return 0;
}

static const char *scan_numeral(const char *text, struct numeral *numeral)
{
	char *end;

	for (*numeral = (struct numeral){ .is_grouped = true }; numeral->count < MOST_DIGITS; text++) {
		size_t separator = numeral->count ? group_separator(text) : 0;

		if (separator && strspn(text + separator, "0123456789") == 3)
			text += separator;
		if (isdigit((uint8_t)*text)) {
			numeral->digits[numeral->count++] = *text;
		} else if (*text == '.' || *text == ',') {
			numeral->is_grouped &= !numeral->marks || (numeral->count - numeral->before_last == 3 &&
								   numeral->last_mark == numeral->first_mark);
			if (!numeral->marks++)
				numeral->first_mark = *text;
			numeral->last_mark = *text;
			numeral->before_last = numeral->count;
		} else {
			break;
		}
	}
	numeral->has_exponent =
		(*text == 'e' || *text == 'E') && isdigit((uint8_t)text[text[1] == '+' || text[1] == '-' ? 2 : 1]);
	if (!numeral->has_exponent)
		return text;
	numeral->exponent = strtol(text + 1, &end, 10);
	return end;
}

#define not_a_time(err, text, why) oat_fail((err), OATRACE_ERR_FORMAT, "'%.60s' %s", (text), (why))

/* How many digits come before the decimal mark. */
static enum oatrace_status find_point(const struct numeral *numeral, const char *text, bool is_whole,
				      bool may_be_decimal_comma, size_t *point, struct oatrace_error *err)
{
	bool is_thousands = numeral->count - numeral->before_last == 3 && numeral->before_last &&
			    numeral->digits[0] != '0' && (numeral->marks > 1 || numeral->before_last <= 3) &&
			    !numeral->has_exponent;

	*point = numeral->marks ? numeral->before_last : numeral->count;
	if (!numeral->is_grouped || (numeral->marks > 1 && numeral->first_mark == numeral->last_mark && !is_thousands))
		return not_a_time(err, text, "is not a number");
	if (!is_thousands || numeral->first_mark != numeral->last_mark)
		return OATRACE_OK;
	if (numeral->marks > 1 || is_whole)
		*point = numeral->count;
	else if (numeral->last_mark == ',' || may_be_decimal_comma)
		return not_a_time(err, text,
				  "could be a fraction or thousands; drop the grouping, or write a fourth decimal");
	return OATRACE_OK;
}

enum oatrace_status oat_read_spreadsheet_time(const char *text, const char *unit, bool may_be_decimal_comma,
					      uint64_t *ns, struct oatrace_error *err)
{
	struct numeral numeral;
	const char *suffix = scan_numeral(text + (*text == '+' || *text == '\''), &numeral);
	char plain[4 * MOST_DIGITS] = "";
	size_t point, length = 0;

	suffix += group_separator(suffix);
	unit = *suffix ? suffix : unit;
	if (!numeral.count || labs(numeral.exponent / MOST_DIGITS))
		return not_a_time(err, text, "is not a time from the first report, such as 1.5s");
	OAT_TRY(find_point(&numeral, text, !strcasecmp(unit, "ns"), may_be_decimal_comma, &point, err));
	long shifted = (long)point + numeral.exponent;

	if (numeral.count == SPREADSHEET_DIGITS && numeral.has_exponent && shifted > (long)numeral.count)
		return not_a_time(err, text,
				  "was rounded by a spreadsheet; format the column as a number and save it again");
	for (long i = OAT_MIN(shifted, 0); i < OAT_MAX(shifted, (long)numeral.count); i++) {
		if (i == shifted)
			plain[length++] = '.';
		plain[length++] = (char)(i >= 0 && i < (long)numeral.count ? numeral.digits[i] : '0');
	}
	snprintf(plain + length, sizeof plain - length, "%.16s", unit);
	if (oatrace_parse_time(plain, ns, NULL) == OATRACE_OK)
		return OATRACE_OK;
	return not_a_time(err, text,
			  *unit ? "is not a time from the first report, such as 1.5s"
				: "has no unit; write it as in 1.5s, or name the column as in start_ms");
}
