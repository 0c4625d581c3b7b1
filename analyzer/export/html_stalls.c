#include "analyzer/export/html_stalls.h"

#include <inttypes.h>

#include "analyzer/cells.h"
#include "analyzer/export/html_text.h"
#include "analyzer/stalls/profile.h"
#include "oatrace/stalls.h"

enum { HOT_SPOTS = 25, TEXT_SIZE = 300 };

struct listing {
	struct oat_buffer *json;
	const struct oatrace_column *columns; /* they last until the table is closed */
	size_t width;
};

static enum oatrace_status take_columns(void *user, const struct oatrace_column *columns, size_t count)
{
	struct listing *listing = user;

	listing->columns = columns;
	listing->width = count;
	return OATRACE_OK;
}

static void put_hot_spot(const struct listing *listing, const struct oatrace_cell *cells)
{
	struct oat_buffer *json = listing->json;

	oat_buffer_text(json, "{");
	for (size_t i = 0; i < listing->width; i++) {
		const struct oatrace_column *column = &listing->columns[i];

		if (column->type == OATRACE_TEXT) {
			oat_put_clipped(json, column->name, cells[i].known ? cells[i].text : "", TEXT_SIZE);
			continue;
		}
		oat_buffer_printf(json, "\"%s\":", column->name);
		oat_buffer_json_cell(json, column->type, cells[i]);
		oat_buffer_text(json, ",");
	}
	oat_put_closer(json, "},");
}

static enum oatrace_status take_rows(void *user, const struct oatrace_cell *cells, size_t count)
{
	const struct listing *listing = user;

	for (size_t row = 0; row < count; row++)
		put_hot_spot(listing, cells + row * listing->width);
	return OATRACE_OK;
}

enum oatrace_status oat_put_hot_spots(struct oat_buffer *json, struct oatrace_file *file,
				      const struct oatrace_convert_options *options, struct oatrace_error *err)
{
	struct oatrace_stall_options chosen = oat_stall_options_of(options);
	struct oatrace_stall_totals totals = { .size = sizeof totals };
	struct listing listing = { .json = json };
	const struct oatrace_output output = { .columns = take_columns, .rows = take_rows, .user = &listing };
	size_t start = json->size;

	chosen.view = "ip";
	chosen.top = HOT_SPOTS;
	oat_buffer_text(json, "\"stalls\":{\"hotSpots\":[");
	enum oatrace_status status = oatrace_stalls(file, &chosen, &output, &totals, err);

	oat_put_closer(json, "],");
	oat_buffer_printf(json, "\"samples\":%" PRIu64 ",\"addresses\":%" PRIu64 ",\"drops\":%" PRIu64 "},",
			  totals.samples, totals.addresses, totals.drops);
	json->size = status == OATRACE_OK ? json->size : start;
	return status;
}
