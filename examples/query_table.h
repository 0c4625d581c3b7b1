/* Prints the packed data of queries as `oatrace report --by query -c all --format csv` prints their recording. */
#ifndef EXAMPLES_QUERY_TABLE_H
#define EXAMPLES_QUERY_TABLE_H

#include "oatrace/query.h"

/* Returns from the caller unless `call` gives OATRACE_OK. */
#define TRY(call)                                                                                                      \
	do {                                                                                                           \
		enum oatrace_status tried = (call);                                                                    \
		if (tried != OATRACE_OK)                                                                               \
			return tried;                                                                                  \
	} while (0)

/* A zeroed one is ready to be opened. */
struct query_table {
	struct oatrace_queries *queries;
	struct oatrace_table *table;
	struct oatrace_column *columns;
	struct oatrace_cell *cells;
	size_t column_count;

	/* Of the type in hand. */
	struct oatrace_counter_info *sources; /* for each column; a data_size of 0 where the type has no value */
	uint8_t *data;
	size_t data_size;
};

/* The table has the counters of all the types. Close it also after a failure. */
enum oatrace_status query_table_open(struct query_table *table, struct oatrace_queries *queries, const uint32_t *types,
				     size_t count, struct oatrace_error *err);

/* Says of which type the next queries are. */
enum oatrace_status query_table_choose(struct query_table *table, uint32_t type, struct oatrace_error *err);

/* Reads a query that is ready. One that failed gets an empty row, and its reason goes to standard error. */
enum oatrace_status query_table_add(struct query_table *table, struct oatrace_query *query, struct oatrace_error *err);

/* Passes on `status`, as oatrace_table_close() does. */
enum oatrace_status query_table_close(struct query_table *table, enum oatrace_status status, struct oatrace_error *err);

enum oatrace_status out_of_memory(struct oatrace_error *err);

#endif
