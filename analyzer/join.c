/* Joins the rows of several passes: the nth row of an identity in one pass with the nth in another. */
#include <stdlib.h>

#include "analyzer/sieve.h"

/* The rows of one identity are a chain. Each is stored after a link, which is the number of the next. */
struct oat_namesakes {
	uint64_t first, last;
	uint64_t next; /* this pass's next partner, or NO_ROW */
};

#define NO_ROW UINT64_MAX
#define LINK_SIZE sizeof(uint64_t)

void oat_join_free(struct oat_join *join)
{
	oat_ledger_free(&join->rows);
	free(join->namesakes.items);
	oat_names_free(&join->identities);
	oat_buffer_free(&join->identity);
	oat_buffer_free(&join->row);
	*join = (struct oat_join){ 0 };
}

void oat_join_begin_pass(struct oat_join *join)
{
	join->is_later_pass = join->row_count;
	for (size_t i = 0; i < join->namesakes.count; i++)
		join->namesakes.items[i].next = join->namesakes.items[i].first;
}

/* Kept texts are equal by address. */
static enum oatrace_status find_namesakes(struct oat_join *join, const struct oatrace_cell *keys, size_t count,
					  struct oat_namesakes **rows, struct oatrace_error *err)
{
	size_t number;

	join->identity.size = 0;
	oat_buffer_add(&join->identity, "", 1);
	for (size_t i = 0; i < count; i++)
		oat_buffer_add(&join->identity, &(uint64_t){ keys[i].known ? keys[i].integer : UINT64_MAX },
			       sizeof(uint64_t));
	if (join->identity.failed ||
	    !oat_names_add(&join->identities, join->identity.bytes, join->identity.size, &number))
		return oat_no_memory(err);
	if (number == join->namesakes.count) {
		/* A view keeps each pass to its own limit, but not all of them together. */
		if (join->is_later_pass && number >= OAT_MAX_GROUPS)
			return oat_fail(err, OATRACE_ERR_LIMIT,
					"the passes together have more than %d different names or contexts; choose one "
					"with --pass",
					OAT_MAX_GROUPS);
		if (!OAT_PUSH(join->namesakes, (struct oat_namesakes){ join->row_count, NO_ROW, NO_ROW }))
			return oat_no_memory(err);
	}
	*rows = &join->namesakes.items[number];
	return OATRACE_OK;
}

/* Brings a row and its link to join->row, from where store() takes both back. */
enum oatrace_status oat_join_read(struct oat_sieve *sieve, uint64_t number, struct oatrace_cell **row,
				  struct oatrace_error *err)
{
	struct oat_join *join = &sieve->join;

	join->rows.record_size = LINK_SIZE + sieve->outline->columns.count * sizeof **row;
	if (!oat_buffer_room(&join->row, join->rows.record_size))
		return oat_no_memory(err);
	*row = (struct oatrace_cell *)(join->row.bytes + LINK_SIZE);
	return oat_ledger_get(&join->rows, (uint32_t)number, join->row.bytes, err);
}

static enum oatrace_status store(struct oat_join *join, uint64_t number, struct oatrace_error *err)
{
	return oat_ledger_put(&join->rows, (uint32_t)number, join->row.bytes, err);
}

static enum oatrace_status append(struct oat_sieve *sieve, struct oat_namesakes *rows, const struct oatrace_cell *row,
				  struct oatrace_error *err)
{
	struct oat_join *join = &sieve->join;
	uint64_t number = join->row_count++;
	struct oatrace_cell *stored;

	if (number > UINT32_MAX)
		return oat_fail(err, OATRACE_ERR_LIMIT,
				"more than 2^32 rows cannot be joined; choose a pass with --pass");
	if (rows->last != NO_ROW) {
		OAT_TRY(oat_join_read(sieve, rows->last, &stored, err));
		memcpy(join->row.bytes, &number, LINK_SIZE);
		OAT_TRY(store(join, rows->last, err));
	}
	rows->last = number;
	OAT_TRY(oat_join_read(sieve, number, &stored, err));
	memcpy(stored, row, join->rows.record_size - LINK_SIZE);
	return store(join, number, err);
}

static void combine(const struct oat_outline *outline, struct oatrace_cell *joined, const struct oatrace_cell *row)
{
	for (size_t i = 0; i < outline->columns.count; i++) {
		if (!joined[i].known || ((ptrdiff_t)i == outline->coverage_column && row[i].real < joined[i].real))
			joined[i] = row[i];
		else if (outline->columns.items[i].type == OATRACE_FLAGS)
			joined[i].integer |= row[i].integer;
		else if (!outline->view->identity_count && i < outline->key_count &&
			 !strcmp(outline->columns.items[i].name, "end_ns"))
			joined[i].integer =
				OAT_MAX(joined[i].integer, row[i].integer); /* a window ends with the longest pass */
	}
}

enum oatrace_status oat_join_add(struct oat_sieve *sieve, struct oatrace_cell *row, struct oatrace_error *err)
{
	const struct oat_outline *outline = sieve->outline;
	struct oat_join *join = &sieve->join;
	struct oat_namesakes *rows;
	struct oatrace_cell *joined;

	if (!oat_sieve_keep_texts(sieve, row))
		return oat_no_memory(err);
	OAT_TRY(find_namesakes(join, row + outline->place_count, outline->view->identity_count, &rows, err));
	if (rows->next == NO_ROW)
		return append(sieve, rows, row, err);
	uint64_t partner = rows->next, link;

	OAT_TRY(oat_join_read(sieve, partner, &joined, err));
	memcpy(&link, join->row.bytes, LINK_SIZE);
	rows->next = partner == rows->last ? NO_ROW : link;
	combine(outline, joined, row);
	return store(join, partner, err);
}
