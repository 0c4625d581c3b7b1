#include "examples/query_table.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

static const struct oatrace_column keys[] = {
	{ .name = "query", .type = OATRACE_INTEGER, .is_key = true },
	{ .name = "context", .type = OATRACE_CONTEXT, .is_key = true },
	{ .name = "start_ns", .type = OATRACE_INTEGER, .is_key = true },
	{ .name = "end_ns", .type = OATRACE_INTEGER, .is_key = true },
	{ .name = "flags", .type = OATRACE_FLAGS, .is_key = true },
};

enum { KEYS = sizeof keys / sizeof *keys };

enum oatrace_status out_of_memory(struct oatrace_error *err)
{
	snprintf(err->message, sizeof err->message, "out of memory");
	return err->status = OATRACE_ERR_NOMEM;
}

/* Finds the column of each of a type's counters, and adds those that are new. */
static enum oatrace_status place_counters(struct query_table *table, uint32_t type, struct oatrace_error *err)
{
	struct oatrace_query_type_info info = { .size = sizeof info };

	TRY(oatrace_query_type_describe(table->queries, type, &info, err));
	table->data_size = info.data_size;
	for (uint32_t i = 0; i < info.counter_count; i++) {
		struct oatrace_counter_info counter = { .size = sizeof counter };
		size_t column = KEYS;

		TRY(oatrace_query_counter_describe(table->queries, type, i, &counter, err));
		while (column < table->column_count && strcasecmp(table->columns[column].name, counter.symbol))
			column++;
		if (column == table->column_count)
			table->columns[table->column_count++] = (struct oatrace_column){
				.name = counter.symbol,
				.type = counter.data_type == OATRACE_DATA_DOUBLE ? OATRACE_REAL : OATRACE_INTEGER
			};
		table->sources[column] = counter;
	}
	return OATRACE_OK;
}

enum oatrace_status query_table_open(struct query_table *table, struct oatrace_queries *queries, const uint32_t *types,
				     size_t count, struct oatrace_error *err)
{
	const struct oatrace_output output = { .file = stdout, .format = OATRACE_FORMAT_CSV };
	size_t columns = KEYS, bytes = 1;

	for (size_t i = 0; i < count; i++) {
		struct oatrace_query_type_info info = { .size = sizeof info };

		TRY(oatrace_query_type_describe(queries, types[i], &info, err));
		columns += info.counter_count;
		bytes += info.data_size;
	}
	table->queries = queries;
	table->columns = calloc(columns, sizeof *table->columns);
	table->cells = calloc(columns, sizeof *table->cells);
	table->sources = calloc(columns, sizeof *table->sources);
	table->data = malloc(bytes);
	if (!table->columns || !table->cells || !table->sources || !table->data)
		return out_of_memory(err);
	memcpy(table->columns, keys, sizeof keys);
	table->column_count = KEYS;
	for (size_t i = 0; i < count; i++)
		TRY(place_counters(table, types[i], err));
	return oatrace_table_open(&output, table->columns, table->column_count, &table->table, err);
}

enum oatrace_status query_table_choose(struct query_table *table, uint32_t type, struct oatrace_error *err)
{
	memset(table->sources, 0, table->column_count * sizeof *table->sources);
	return place_counters(table, type, err);
}

/* A counter can be an integer in one set and a real in another, and its column is of the first kind. */
static struct oatrace_cell unpack(const uint8_t *data, const struct oatrace_counter_info *counter,
				  enum oatrace_type column)
{
	bool is_real = counter->data_type == OATRACE_DATA_DOUBLE;
	uint64_t integer = 0;
	double real = 0;

	if (!counter->data_size)
		return (struct oatrace_cell){ .known = false };
	memcpy(is_real ? (void *)&real : (void *)&integer, data + counter->offset, counter->data_size);
	if (column == OATRACE_REAL)
		return oatrace_real_cell(is_real ? real : (double)integer);
	return oatrace_integer_cell(is_real && real > 0 ? (uint64_t)real : integer);
}

enum oatrace_status query_table_add(struct query_table *table, struct oatrace_query *query, struct oatrace_error *err)
{
	struct oatrace_query_result result = { .size = sizeof result };
	enum oatrace_status status = oatrace_query_read(query, table->data, table->data_size, &result, err);
	struct oatrace_cell *cells = table->cells;

	if (status == OATRACE_ERR_LOST)
		fprintf(stderr, "oatrace-query-example: %s\n", err->message);
	else if (status != OATRACE_OK)
		return status;
	cells[0] = oatrace_integer_cell(result.number);
	cells[1] = result.context;
	cells[2] = result.start_ns;
	cells[3] = result.end_ns;
	cells[4] = oatrace_integer_cell(result.flags);
	for (size_t i = KEYS; i < table->column_count; i++)
		cells[i] = status == OATRACE_OK ? unpack(table->data, &table->sources[i], table->columns[i].type)
						: (struct oatrace_cell){ .known = false };
	return oatrace_table_add(table->table, cells, 1, err);
}

enum oatrace_status query_table_close(struct query_table *table, enum oatrace_status status, struct oatrace_error *err)
{
	status = oatrace_table_close(table->table, status, err);
	free(table->columns);
	free(table->cells);
	free(table->sources);
	free(table->data);
	return status;
}
