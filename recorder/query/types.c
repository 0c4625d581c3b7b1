/* The types of query that a GPU offers. Each is worked out when it is first asked for. */
#include <strings.h>

#include "recorder/query/queries.h"

/* Short, since a result waits for the report after it. The kernel's buffer still lasts for minutes. */
#define DEFAULT_PERIOD_NS (4 * OAT_MS)

static bool is_offered(const struct oatrace_queries *queries, const struct oat_catalog_entry *entry)
{
	return entry->has_mux && entry->layout == queries->oa.request.layout;
}

enum oatrace_status oat_queries_list_types(struct oatrace_queries *queries, struct oatrace_error *err)
{
	const struct oat_catalog_entry *entry;

	OAT_TRY(oat_gpu_catalog(queries->oa.gpu, NULL, &queries->catalog, err));
	for (size_t i = 0; (entry = oat_catalog_at(queries->catalog, i)); i++) {
		if (is_offered(queries, entry) &&
		    !OAT_PUSH(queries->offers, (struct oat_query_offer){ .entry = entry }))
			return oat_no_memory(err);
	}
	for (enum oat_query_flavour flavour = OAT_RAW_QUERY; flavour < OAT_QUERY_FLAVOURS; flavour++) {
		if (oat_query_flavour_symbol(queries->oa.gpu->platform, flavour) &&
		    !OAT_PUSH(queries->offers, (struct oat_query_offer){ .flavour = flavour }))
			return oat_no_memory(err);
	}
	return OATRACE_OK;
}

uint32_t oatrace_query_type_count(const struct oatrace_queries *queries)
{
	return (uint32_t)queries->offers.count;
}

enum oatrace_status oatrace_query_type_find(const struct oatrace_queries *queries, const char *symbol, uint32_t *type,
					    struct oatrace_error *err)
{
	const struct oat_query_offer *offers = queries->offers.items;
	const struct oat_catalog_entry *entry;

	for (*type = 0; symbol && *type < queries->offers.count; ++*type) {
		if (!offers[*type].entry &&
		    !strcasecmp(symbol, oat_query_flavour_symbol(queries->oa.gpu->platform, offers[*type].flavour)))
			return OATRACE_OK;
	}
	OAT_TRY(oat_catalog_find(queries->catalog, symbol, &entry, err));
	for (*type = 0; *type < queries->offers.count; ++*type) {
		if (offers[*type].entry == entry)
			return OATRACE_OK;
	}
	return oat_fail(err, OATRACE_ERR_UNSUPPORTED, "the set %s %s; choose another, or use 'oatrace record'",
			entry->set.symbol,
			entry->has_mux ? "is for a unit that has no queries"
				       : "has no mux programming for this revision of the GPU");
}

static enum oatrace_status make_lane(struct oat_query_lane *lane, const struct oat_query_offer *offer,
				     struct oatrace_error *err)
{
	struct oatrace_queries *queries = lane->queries;
	const struct oat_gpu *gpu = queries->oa.gpu;
	const struct oat_unit *unit = queries->oa.request.unit;
	struct oat_stream *stream = &lane->stream;

	*stream = (struct oat_stream){
		.unit = unit->name, .unit_id = unit->id, .oa_hz = unit->oa_hz, .cs_hz = unit->cs_hz, .wanted = ""
	};
	if (offer->entry)
		stream->set = offer->entry->set;
	OAT_TRY(oat_stream_resolve(gpu->arena, stream, &gpu->device, gpu->platform, queries->oa.request.layout, err));
	lane->exponent = oat_safe_exponent(unit, stream, queries->options.period_ns ?: DEFAULT_PERIOD_NS);
	stream->period = oat_exponent_ticks(lane->exponent);
	OAT_TRY(oat_query_type_make(&lane->type, gpu->arena, gpu->platform, offer->flavour, stream, err));
	if (offer->flavour == OAT_RAW_QUERY)
		stream->set.guid = queries->options.raw_guid;
	return OATRACE_OK;
}

enum oatrace_status oat_queries_lane(struct oatrace_queries *queries, uint32_t type, struct oat_query_lane **lane,
				     struct oatrace_error *err)
{
	if (type >= queries->offers.count)
		return oat_fail(err, OATRACE_ERR_ARGUMENT, "there is no query type %u; this GPU has %zu", type,
				queries->offers.count);
	struct oat_query_offer *offer = &queries->offers.items[type];

	*lane = offer->lane ?: OAT_NEW(&queries->metadata.arena, struct oat_query_lane, 1);
	if (!*lane)
		return oat_no_memory(err);
	if (offer->lane)
		return OATRACE_OK;
	(*lane)->queries = queries;
	(*lane)->flavour = offer->flavour;
	enum oatrace_status status = make_lane(*lane, offer, err);

	if (status == OATRACE_OK)
		offer->lane = *lane;
	else
		oat_query_type_free(&(*lane)->type);
	return status;
}

enum oatrace_status oat_give_info(void *theirs, const void *ours, size_t size, struct oatrace_error *err)
{
	size_t room = *(const size_t *)theirs;

	if (room < sizeof room)
		return oat_fail(err, OATRACE_ERR_ARGUMENT, "set `size` to the struct's sizeof");
	room = OAT_MIN(room, size);
	memcpy(theirs, ours, room);
	memcpy(theirs, &room, sizeof room);
	return OATRACE_OK;
}

enum oatrace_status oatrace_query_type_describe(struct oatrace_queries *queries, uint32_t type,
						struct oatrace_query_type_info *info, struct oatrace_error *err)
{
	struct oat_query_lane *lane;

	OAT_TRY(oat_queries_lane(queries, type, &lane, err));
	const struct oatrace_query_type_info full = {
		.symbol = lane->stream.set.symbol,
		.name = lane->stream.set.name,
		.guid = lane->stream.set.guid,
		.kind = lane->flavour == OAT_METRIC_QUERY ? OATRACE_QUERY_OA
			: lane->flavour == OAT_RAW_QUERY  ? OATRACE_QUERY_RAW
							  : OATRACE_QUERY_PIPELINE,
		.counter_count = lane->type.counter_count,
		.data_size = lane->type.data_size,
	};

	return oat_give_info(info, &full, sizeof full, err);
}

enum oatrace_status oatrace_query_counter_describe(struct oatrace_queries *queries, uint32_t type, uint32_t counter,
						   struct oatrace_counter_info *info, struct oatrace_error *err)
{
	struct oat_query_lane *lane;

	OAT_TRY(oat_queries_lane(queries, type, &lane, err));
	if (counter >= lane->type.counter_count)
		return oat_fail(err, OATRACE_ERR_ARGUMENT, "%s has no counter %u; it has %u", lane->stream.set.symbol,
				counter, lane->type.counter_count);
	const struct oat_query_counter *place = &lane->type.counters[counter];
	const struct oatrace_counter_info full = {
		.symbol = place->counter->symbol,
		.name = place->counter->name,
		.description = place->counter->description,
		.units = place->counter->units,
		.type = oat_counter_type(place->counter),
		.data_type = place->data_type,
		.offset = place->offset,
		.data_size = place->size,
		.maximum = place->maximum,
	};

	return oat_give_info(info, &full, sizeof full, err);
}
