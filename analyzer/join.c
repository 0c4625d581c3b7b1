/* Joins the rows of several passes: the nth row of an identity in one pass with the nth in another. */
#include <stdlib.h>

#include "analyzer/sieve.h"

/*
 * The rows of one identity are a chain through the file. Each is stored after a link, which is the number of the next,
 * or 0 where that is the very next row; so a view without identity never writes one.
 */
struct oat_namesakes {
	uint64_t first, last;
	uint64_t next; /* this pass's next partner, or NO_ROW */
};

#define NO_ROW UINT64_MAX
#define LINK_SIZE sizeof(uint64_t)

void oat_join_free(struct oat_join *join)
{
	oat_input_close(&join->file);
	free(join->namesakes.items);
	oat_names_free(&join->identities);
	oat_buffer_free(&join->identity);
	oat_buffer_free(&join->row);
	*join = (struct oat_join){ .file.fd = -1 };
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

static size_t row_size(const struct oat_sieve *sieve)
{
	return sieve->outline->columns.count * sizeof(struct oatrace_cell);
}

static uint64_t link_offset(const struct oat_sieve *sieve, uint64_t number)
{
	return number * (LINK_SIZE + row_size(sieve));
}

enum oatrace_status oat_join_read(struct oat_sieve *sieve, uint64_t number, struct oatrace_cell **row,
				  struct oatrace_error *err)
{
	OAT_TRY(oat_input_read(&sieve->join.file, link_offset(sieve, number), LINK_SIZE + row_size(sieve),
			       &sieve->join.row, err));
	*row = (struct oatrace_cell *)(sieve->join.row.bytes + LINK_SIZE);
	return OATRACE_OK;
}

static enum oatrace_status write_row(struct oat_sieve *sieve, uint64_t number, const struct oatrace_cell *row,
				     struct oatrace_error *err)
{
	return oat_temporary_write(&sieve->join.file, link_offset(sieve, number) + LINK_SIZE, row, row_size(sieve),
				   err);
}

static enum oatrace_status append(struct oat_sieve *sieve, struct oat_namesakes *rows, const struct oatrace_cell *row,
				  struct oatrace_error *err)
{
	uint64_t number = sieve->join.row_count++;

	if (rows->last != NO_ROW && rows->last + 1 != number)
		OAT_TRY(oat_temporary_write(&sieve->join.file, link_offset(sieve, rows->last), &number, LINK_SIZE,
					    err));
	rows->last = number;
	return write_row(sieve, number, row, err);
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

	if (join->file.fd < 0)
		OAT_TRY(oat_temporary_open(&join->file, err));
	if (!oat_sieve_keep_texts(sieve, row))
		return oat_no_memory(err);
	OAT_TRY(find_namesakes(join, row + outline->place_count, outline->view->identity_count, &rows, err));
	if (rows->next == NO_ROW)
		return append(sieve, rows, row, err);
	uint64_t partner = rows->next, link;

	OAT_TRY(oat_join_read(sieve, partner, &joined, err));
	memcpy(&link, join->row.bytes, LINK_SIZE);
	rows->next = partner == rows->last ? NO_ROW : link ? link : partner + 1;
	combine(outline, joined, row);
	return write_row(sieve, partner, joined, err);
}
