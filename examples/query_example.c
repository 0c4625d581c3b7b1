/* A host that runs overlapping and nested queries, records them, and prints their results as they come. */
#include <errno.h>
#include <getopt.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "examples/query_table.h"
#include "examples/simulated_gpu.h"

static const char usage[] = "Usage: oatrace simulate -g PLATFORM -- oatrace-query-example [OPTION...]\n"
			    "Runs overlapping and nested queries, and prints what 'oatrace report FILE --by query -c "
			    "all --format csv' will.\n"
			    "\n"
			    "  -o, --output FILE      Record to this file\n"
			    "  -m, --set TYPE,...     Metric sets or other types of query, one after the other\n"
			    "  -k, --kind KIND        Instead: oa (the default set), raw or pipeline\n"
			    "  -n, --queries N        How many of each type (24)\n"
			    "  -w, --open N           How many overlap, besides those that enclose and nest (3)\n"
			    "  -t, --work TIME        The mean length of a draw (1ms)\n"
			    "  -p, --period TIME      Between periodic reports (4ms)\n"
			    "  -d, --device NODE      The GPU\n"
			    "      --hold-preemption  Ask the kernel to hold preemption\n"
			    "  -l, --list             List the types, or with -m or -k their counters\n";

/* Every eighth query encloses the seven after it, like a frame, and one of those nests in all the others. */
enum { FRAME = 8, NESTED = 4, MOST_UNREAD = 2048 };

struct settings {
	const char *path, *types, *node;
	uint64_t count, open, work_ns, period_ns;
	bool holds_preemption, lists;
};

struct begun {
	struct oatrace_query *query;
	uint64_t number;
};

struct queue {
	struct begun *items;
	size_t capacity, first, count;
};

struct host {
	struct settings settings;
	struct gpu gpu;
	struct oatrace_queries *queries;
	struct query_table table;
	uint32_t type;
	uint64_t begun;
	struct queue overlapping, unread;
	struct oatrace_error err;
};

static void push(struct queue *queue, struct begun item)
{
	queue->items[(queue->first + queue->count++) % queue->capacity] = item;
}

static struct begun pop(struct queue *queue)
{
	struct begun item = queue->items[queue->first];

	queue->first = (queue->first + 1) % queue->capacity;
	queue->count--;
	return item;
}

/* Prints the results that are ready, in the order of their ends, and waits until at most `unread` are left. */
static enum oatrace_status print_results(struct host *host, size_t unread)
{
	for (bool is_ready = true; is_ready && host->unread.count;) {
		struct oatrace_query *query = host->unread.items[host->unread.first].query;

		if (host->unread.count > unread)
			TRY(oatrace_query_wait(query, &host->err));
		TRY(oatrace_query_poll(query, &is_ready, &host->err));
		if (is_ready) {
			TRY(query_table_add(&host->table, query, &host->err));
			oatrace_query_delete(pop(&host->unread).query);
		}
	}
	return OATRACE_OK;
}

/* After a failure the query is left to oatrace_queries_close(). */
static enum oatrace_status begin(struct host *host, struct begun *item)
{
	TRY(oatrace_query_create(host->queries, host->type, &item->query, &host->err));
	TRY(oatrace_query_begin(item->query, &host->err));
	item->number = ++host->begun;
	gpu_tag(&host->gpu, item->number, false);
	gpu_draw(&host->gpu, host->settings.work_ns / 3 * (1 + item->number * 3 % 5));
	return OATRACE_OK;
}

static enum oatrace_status end(struct host *host, struct begun item)
{
	TRY(oatrace_query_end(item.query, &host->err));
	gpu_tag(&host->gpu, item.number, true);
	push(&host->unread, item);
	return host->unread.count == MOST_UNREAD ? print_results(host, MOST_UNREAD / 2) : OATRACE_OK;
}

static enum oatrace_status run_frame(struct host *host, uint64_t count)
{
	struct begun frame, item;

	TRY(begin(host, &frame));
	for (uint64_t i = 1; i < count; i++) {
		TRY(begin(host, &item));
		if (i != NESTED)
			push(&host->overlapping, item);
		if (i == NESTED || host->overlapping.count == host->settings.open)
			TRY(end(host, i == NESTED ? item : pop(&host->overlapping)));
	}
	TRY(end(host, frame));
	gpu_submit(&host->gpu);
	return print_results(host, MOST_UNREAD);
}

/* A query that never begins keeps the stream open from one type to the next. */
static enum oatrace_status run_type(struct host *host, uint32_t type)
{
	struct oatrace_query_type_info info = { .size = sizeof info };
	struct oatrace_query *idle;

	TRY(oatrace_query_type_describe(host->queries, type, &info, &host->err));
	if (info.kind == OATRACE_QUERY_RAW)
		TRY(gpu_load_raw_config(&host->gpu, &host->err));
	TRY(oatrace_query_create(host->queries, type, &idle, &host->err));
	TRY(query_table_choose(&host->table, type, &host->err));
	host->type = type;
	for (uint64_t left = host->settings.count; left; left -= left < FRAME ? left : FRAME)
		TRY(run_frame(host, left < FRAME ? left : FRAME));
	while (host->overlapping.count)
		TRY(end(host, pop(&host->overlapping)));
	return print_results(host, 0);
}

static enum oatrace_status find_types(struct host *host, uint32_t *types, size_t *count)
{
	const char *list = host->settings.types;

	*count = !list;
	if (!list)
		return oatrace_query_type_find(host->queries, NULL, types, &host->err);
	for (size_t length;; list += length + 1) {
		char symbol[256];
		size_t before = 0;

		length = strcspn(list, ",");
		snprintf(symbol, sizeof symbol, "%.*s", (int)length, list);
		TRY(oatrace_query_type_find(host->queries, symbol, &types[*count], &host->err));
		while (types[before] != types[*count])
			before++;
		*count += before == *count;
		if (!list[length])
			return OATRACE_OK;
	}
}

static enum oatrace_status list_type(struct host *host, uint32_t type)
{
	struct oatrace_query_type_info info = { .size = sizeof info };
	struct oatrace_counter_info counter = { .size = sizeof counter };

	TRY(oatrace_query_type_describe(host->queries, type, &info, &host->err));
	oatrace_print_text(stdout, info.symbol);
	printf(": %u counters in %zu bytes\n", info.counter_count, info.data_size);
	for (uint32_t i = 0; host->settings.types && i < info.counter_count; i++) {
		TRY(oatrace_query_counter_describe(host->queries, type, i, &counter, &host->err));
		printf("  offset %4zu size %zu type %#x data %#x maximum %-10.0f ", counter.offset, counter.data_size,
		       counter.type, counter.data_type, counter.maximum);
		oatrace_print_text(stdout, counter.symbol);
		putchar('\n');
	}
	return OATRACE_OK;
}

static enum oatrace_status run_types(struct host *host, uint32_t *types)
{
	size_t count;

	TRY(find_types(host, types, &count));
	if (host->settings.lists) {
		for (uint32_t i = 0; i < (host->settings.types ? count : oatrace_query_type_count(host->queries)); i++)
			TRY(list_type(host, host->settings.types ? types[i] : i));
		return OATRACE_OK;
	}
	TRY(query_table_open(&host->table, host->queries, types, count, &host->err));
	for (size_t i = 0; i < count; i++)
		TRY(run_type(host, types[i]));
	return OATRACE_OK;
}

static void say(void *user, const char *message)
{
	(void)user;
	fputs("oatrace-query-example: ", stderr);
	oatrace_print_text(stderr, message);
	fputc('\n', stderr);
}

static enum oatrace_status run(struct host *host)
{
	const struct settings *settings = &host->settings;

	TRY(gpu_open(&host->gpu, settings->node, &host->err));
	struct oatrace_queries_options options = gpu_query_options(&host->gpu);

	options.path = settings->lists ? NULL : settings->path;
	options.period_ns = settings->period_ns;
	options.hold_preemption = settings->holds_preemption;
	options.notes.note = say;
	TRY(oatrace_queries_open(&options, &host->queries, &host->err));
	uint32_t *types = calloc(oatrace_query_type_count(host->queries) + 1, sizeof *types);

	host->overlapping = (struct queue){ .items = calloc(settings->open, sizeof(struct begun)), settings->open };
	host->unread = (struct queue){ .items = calloc(MOST_UNREAD, sizeof(struct begun)), MOST_UNREAD };
	enum oatrace_status status = types && host->overlapping.items && host->unread.items ? run_types(host, types)
											    : out_of_memory(&host->err);

	free(types);
	free(host->overlapping.items);
	free(host->unread.items);
	status = query_table_close(&host->table, status, &host->err);
	enum oatrace_status closed = oatrace_queries_close(host->queries, status == OATRACE_OK ? &host->err : NULL);

	return status == OATRACE_OK ? closed : status;
}

static const char *parse_count(const char *text, uint64_t most, uint64_t *count)
{
	char *rest;

	errno = 0;
	*count = strtoull(text, &rest, 10);
	return *text < '0' || *text > '9' || *rest || errno || !*count || *count > most
		       ? "-n takes a number from 1, and -w one from 1 to 65534"
		       : NULL;
}

static const char *parse_kind(const char *kind, const char **types)
{
	*types = !strcasecmp(kind, "raw") ? "Raw" : !strcasecmp(kind, "pipeline") ? "PipelineStatistics" : *types;
	return *types || !strcasecmp(kind, "oa") ? NULL : "the kinds are oa, raw and pipeline";
}

/* NULL, or what is wrong. */
static const char *parse_option(int letter, struct settings *settings, struct oatrace_error *err)
{
	switch (letter) {
	case 'o':
		settings->path = optarg;
		return strcmp(optarg, "-") ? NULL
					   : "the results go to standard output, so name a file for the recording";
	case 'm':
		settings->types = optarg;
		return NULL;
	case 'd':
		settings->node = optarg;
		return NULL;
	case 'k':
		return parse_kind(optarg, &settings->types);
	case 'n':
		return parse_count(optarg, UINT64_MAX, &settings->count);
	case 'w':
		return parse_count(optarg, OATRACE_MAX_OPEN_QUERIES - 2, &settings->open);
	case 't':
	case 'p':
		return oatrace_parse_time(optarg, letter == 't' ? &settings->work_ns : &settings->period_ns, err)
			       ? err->message
			       : NULL;
	case 'H':
		settings->holds_preemption = true;
		return NULL;
	case 'l':
		settings->lists = true;
		return NULL;
	default:
		return "--help lists the options";
	}
}

int main(int argc, char **argv)
{
	static const struct option options[] = {
		{ "output", required_argument, NULL, 'o' },
		{ "set", required_argument, NULL, 'm' },
		{ "kind", required_argument, NULL, 'k' },
		{ "queries", required_argument, NULL, 'n' },
		{ "open", required_argument, NULL, 'w' },
		{ "work", required_argument, NULL, 't' },
		{ "period", required_argument, NULL, 'p' },
		{ "device", required_argument, NULL, 'd' },
		{ "hold-preemption", no_argument, NULL, 'H' },
		{ "list", no_argument, NULL, 'l' },
		{ "help", no_argument, NULL, 'h' },
		{ 0 },
	};
	struct host host = { .settings = { .count = 24, .open = 3, .work_ns = 1000000 } };
	const char *fault = NULL;

	for (int letter; !fault && (letter = getopt_long(argc, argv, "o:m:k:n:w:t:p:d:lh", options, NULL)) >= 0;) {
		if (letter == 'h')
			return fputs(usage, stdout) < 0 ? 2 : 0;
		fault = parse_option(letter, &host.settings, &host.err);
	}
	if (!fault && optind < argc)
		fault = "it takes no operands; --help lists the options";
	if (!fault) {
		fault = run(&host) == OATRACE_OK ? NULL : host.err.message;
		gpu_close(&host.gpu);
	}
	if (fault)
		say(NULL, fault);
	if (fault && host.gpu.failure)
		fprintf(stderr, "oatrace-query-example: the GPU did not run a batch: %s\n", strerror(host.gpu.failure));
	return fault ? 2 : 0;
}
