#include "analyzer/sieve.h"

#include <stdlib.h>

/* The order is carried along because qsort() passes no context. */
struct oat_ranked {
	struct oatrace_cell key, *row;
	uint64_t number;
	enum oatrace_type type;
	bool ascending;
};

void oat_sieve_init(struct oat_sieve *sieve, const struct oat_outline *outline, struct oatrace_table *table)
{
	*sieve = (struct oat_sieve){ .outline = outline, .table = table };
}

static void drop_ranked_from(struct oat_sieve *sieve, uint64_t first)
{
	while (sieve->ranked.count > first)
		free(sieve->ranked.items[--sieve->ranked.count].row);
}

void oat_sieve_free(struct oat_sieve *sieve)
{
	drop_ranked_from(sieve, 0);
	free(sieve->ranked.items);
	oat_join_free(&sieve->join);
	oat_names_free(&sieve->texts);
}

bool oat_sieve_is_idle(const struct oat_sieve *sieve)
{
	const struct oat_outline *outline = sieve->outline;

	return !sieve->is_joining && !outline->where && outline->sort_column < 0 && !outline->options.top;
}

bool oat_sieve_keep_texts(struct oat_sieve *sieve, struct oatrace_cell *row)
{
	for (size_t i = 0, number; i < sieve->outline->key_count; i++) {
		if (sieve->outline->columns.items[i].type != OATRACE_TEXT || !row[i].known)
			continue;
		if (!oat_names_add(&sieve->texts, row[i].text, strlen(row[i].text), &number))
			return false;
		row[i].text = sieve->texts.list.items[number].text;
	}
	return true;
}

/* Values that are not known come last, and equal ones keep their order. */
static int compare_ranked(const void *left, const void *right)
{
	const struct oat_ranked *a = left, *b = right;
	int order = 0;

	if (a->key.known != b->key.known)
		return a->key.known ? -1 : 1;
	if (a->key.known && a->type == OATRACE_TEXT)
		order = strcmp(a->key.text, b->key.text);
	else if (a->key.known && a->type == OATRACE_REAL)
		order = (a->key.real > b->key.real) - (a->key.real < b->key.real);
	else if (a->key.known)
		order = (a->key.integer > b->key.integer) - (a->key.integer < b->key.integer);
	return order ? (order > 0) == a->ascending ? 1 : -1 : (a->number > b->number) - (a->number < b->number);
}

static void sort_ranked(struct oat_sieve *sieve)
{
	if (sieve->ranked.count)
		qsort(sieve->ranked.items, sieve->ranked.count, sizeof *sieve->ranked.items, compare_ranked);
	if (sieve->outline->options.top)
		drop_ranked_from(sieve, sieve->outline->options.top);
	sieve->has_cutoff = sieve->outline->options.top && sieve->ranked.count == sieve->outline->options.top;
}

static enum oatrace_status rank(struct oat_sieve *sieve, struct oatrace_cell *row, struct oatrace_error *err)
{
	const struct oat_outline *outline = sieve->outline;
	struct oat_ranked ranked = { row[outline->sort_column], NULL, sieve->seen,
				     outline->columns.items[outline->sort_column].type, outline->sort_ascending };
	uint64_t top = outline->options.top;

	if (sieve->has_cutoff && compare_ranked(&ranked, &sieve->ranked.items[top - 1]) > 0)
		return OATRACE_OK;
	if (!oat_sieve_keep_texts(sieve, row) || !OAT_RESERVE(sieve->ranked, sieve->ranked.count + 1) ||
	    !(ranked.row = malloc(outline->shown_count * sizeof *row)))
		return oat_no_memory(err);
	ranked.key = row[outline->sort_column];
	memcpy(ranked.row, row, outline->shown_count * sizeof *row);
	sieve->ranked.items[sieve->ranked.count++] = ranked;
	if (top && sieve->ranked.count / 2 >= top)
		sort_ranked(sieve);
	return OATRACE_OK;
}

static enum oatrace_status sift(struct oat_sieve *sieve, struct oatrace_cell *cells, size_t rows,
				struct oatrace_error *err)
{
	const struct oat_outline *outline = sieve->outline;
	size_t kept = 0;

	for (struct oatrace_cell *row = cells; rows--; row += outline->columns.count) {
		if (outline->where && oat_condition_test(outline->where, row, NULL) != OAT_TRUE)
			continue;
		sieve->seen++;
		if (outline->sort_column >= 0) {
			OAT_TRY(rank(sieve, row, err));
		} else if (!outline->options.top || sieve->seen <= outline->options.top) {
			struct oatrace_cell *place = cells + kept++ * outline->shown_count;

			if (place != row)
				memmove(place, row, outline->shown_count * sizeof *row);
		}
	}
	return oatrace_table_add(sieve->table, cells, kept, err);
}

void oat_sieve_begin_part(struct oat_sieve *sieve, const struct oat_part *part)
{
	sieve->is_joining |= part->joins_next;
	oat_join_begin_pass(&sieve->join);
}

enum oatrace_status oat_sieve_add(struct oat_sieve *sieve, struct oatrace_cell *cells, size_t rows,
				  struct oatrace_error *err)
{
	if (!sieve->is_joining)
		return sift(sieve, cells, rows, err);
	for (size_t row = 0; row < rows; row++)
		OAT_TRY(oat_join_add(sieve, cells + row * sieve->outline->columns.count, err));
	return OATRACE_OK;
}

enum oatrace_status oat_sieve_end_part(struct oat_sieve *sieve, const struct oat_part *part, struct oatrace_error *err)
{
	struct oatrace_cell *row;

	if (part->joins_next)
		return OATRACE_OK;
	for (uint64_t number = 0; number < sieve->join.row_count; number++) {
		OAT_TRY(oat_join_read(sieve, number, &row, err));
		OAT_TRY(sift(sieve, row, 1, err));
	}
	oat_join_free(&sieve->join);
	sieve->is_joining = false;
	return OATRACE_OK;
}

enum oatrace_status oat_sieve_finish(struct oat_sieve *sieve, struct oatrace_error *err)
{
	sort_ranked(sieve);
	for (size_t i = 0; i < sieve->ranked.count; i++)
		OAT_TRY(oatrace_table_add(sieve->table, sieve->ranked.items[i].row, 1, err));
	return OATRACE_OK;
}
