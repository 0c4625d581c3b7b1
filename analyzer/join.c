/* Joins the rows of several passes: the nth row of an identity in one pass with the nth in another. */
#include <stdlib.h>

#include "analyzer/sieve.h"

/* Rows of one identity. They are kept as stretches, since a view without identity has millions in one. */
struct stretch {
	uint64_t first, count;
};

struct oat_namesakes {
	OAT_ARRAY(struct stretch) stretches;
	size_t at;     /* where this pass has got to */
	uint64_t used; /* of that stretch */
};

void oat_join_free(struct oat_join *join)
{
	oat_input_close(&join->file);
	for (size_t i = 0; i < join->namesakes.count; i++)
		free(join->namesakes.items[i].stretches.items);
	free(join->namesakes.items);
	oat_names_free(&join->identities);
	oat_buffer_free(&join->identity);
	oat_buffer_free(&join->row);
	*join = (struct oat_join){ .file.fd = -1 };
}

void oat_join_begin_pass(struct oat_join *join)
{
	for (size_t i = 0; i < join->namesakes.count; i++)
		join->namesakes.items[i].at = join->namesakes.items[i].used = 0;
}

/* Gives the number of the row's partner from an earlier pass, or else row_count. Kept texts are equal by address. */
static bool find_partner(struct oat_join *join, const struct oatrace_cell *keys, size_t count, uint64_t *partner)
{
	size_t number;

	join->identity.size = 0;
	oat_buffer_add(&join->identity, "", 1);
	for (size_t i = 0; i < count; i++)
		oat_buffer_add(&join->identity, &(uint64_t){ keys[i].known ? keys[i].integer : UINT64_MAX },
			       sizeof(uint64_t));
	if (join->identity.failed ||
	    !oat_names_add(&join->identities, join->identity.bytes, join->identity.size, &number) ||
	    (number == join->namesakes.count && !OAT_PUSH(join->namesakes, (struct oat_namesakes){ .at = 0 })))
		return false;
	struct oat_namesakes *rows = &join->namesakes.items[number];

	if (rows->at + 1 < rows->stretches.count && rows->used == rows->stretches.items[rows->at].count) {
		rows->at++;
		rows->used = 0;
	}
	struct stretch *stretch = rows->stretches.count ? &rows->stretches.items[rows->at] : NULL;

	if (stretch && (rows->used < stretch->count || stretch->first + stretch->count == join->row_count)) {
		*partner = stretch->first + rows->used++;
		stretch->count = OAT_MAX(stretch->count, rows->used);
		return true;
	}
	*partner = join->row_count;
	rows->at = rows->stretches.count;
	rows->used = 1;
	return OAT_PUSH(rows->stretches, (struct stretch){ join->row_count, 1 });
}

enum oatrace_status oat_join_read(struct oat_sieve *sieve, uint64_t number, struct oatrace_cell **row,
				  struct oatrace_error *err)
{
	size_t size = sieve->outline->columns.count * sizeof **row;

	OAT_TRY(oat_input_read(&sieve->join.file, number * size, size, &sieve->join.row, err));
	*row = (struct oatrace_cell *)sieve->join.row.bytes;
	return OATRACE_OK;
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
	struct oatrace_cell *joined = row;
	size_t size = outline->columns.count * sizeof *row;
	uint64_t partner;

	if (join->file.fd < 0)
		OAT_TRY(oat_temporary_open(&join->file, err));
	if (!oat_sieve_keep_texts(sieve, row) ||
	    !find_partner(join, row + outline->place_count, outline->view->identity_count, &partner))
		return oat_no_memory(err);
	if (partner < join->row_count) {
		OAT_TRY(oat_join_read(sieve, partner, &joined, err));
		combine(outline, joined, row);
	}
	join->row_count = OAT_MAX(join->row_count, partner + 1);
	return oat_temporary_write(&join->file, partner * size, joined, size, err);
}
