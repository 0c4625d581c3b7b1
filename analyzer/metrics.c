/* Lists platforms, sets and plans. */
#include "analyzer/metrics.h"

#include <strings.h>

enum oatrace_status oatrace_metrics_platforms(const struct oatrace_output *output, struct oatrace_error *err)
{
	static const char *const drivers[] = { [OAT_I915] = "i915", [OAT_XE] = "xe", [OAT_I915 | OAT_XE] = "i915 xe" };
	static const struct oatrace_column columns[] = {
		{ .name = "platform", .type = OATRACE_TEXT, .is_key = true },
		{ .name = "name", .type = OATRACE_TEXT },
		{ .name = "version", .type = OATRACE_TEXT },
		{ .name = "drivers", .type = OATRACE_TEXT },
	};
	const struct oat_platform *platform;
	struct oatrace_table *table;
	enum oatrace_status status = oatrace_table_open(output, columns, OAT_COUNT(columns), &table, err);

	for (size_t i = 0; status == OATRACE_OK && (platform = oat_platform_at(i)); i++) {
		char version[16];

		snprintf(version, sizeof version, "%u.%02u", platform->version / 100, platform->version % 100);
		struct oatrace_cell cells[] = { oatrace_text_cell(platform->name), oatrace_text_cell(platform->title),
						oatrace_text_cell(version),
						oatrace_text_cell(drivers[platform->drivers]) };

		status = oatrace_table_add(table, cells, 1, err);
	}
	return oatrace_table_close(table, status, err);
}

bool oat_metrics_shows(const struct oatrace_metrics *metrics, const struct oat_shelf *shelf,
		       const struct oatrace_metrics_filter *filter, const struct oat_counter *counter)
{
	return filter->all || !metrics->has_device || !oat_catalog_obstacle(shelf->catalog, counter);
}

const char *oat_metrics_advice(const struct oatrace_metrics *metrics)
{
	for (size_t i = 0; i < metrics->shelves.count; i++) {
		if (!oat_catalog_advice(metrics->shelves.items[i].catalog))
			return NULL;
	}
	return metrics->shelves.count == 1
		       ? oat_catalog_advice(metrics->shelves.items[0].catalog)
		       : "for Intel's definitions, run oatrace-fetch-metrics or set OATRACE_METRICS to their folder";
}

static struct oatrace_cell unit_cell(const struct oat_catalog_entry *entry)
{
	return oatrace_text_cell(entry->is_media ? "media" : "render");
}

static enum oatrace_status list_set(const struct oatrace_metrics *metrics, const struct oat_shelf *shelf,
				    const struct oatrace_metrics_filter *filter, const struct oat_catalog_entry *entry,
				    struct oatrace_table *table, struct oatrace_error *err)
{
	const struct oat_metric_set *set = &entry->set;
	size_t counters = 0;

	for (size_t i = 0; i < set->counter_count; i++)
		counters += oat_metrics_shows(metrics, shelf, filter, &set->counters[i]);
	struct oatrace_cell cells[] = {
		oatrace_text_cell(set->symbol),	    oatrace_text_cell(set->name),   unit_cell(entry),
		oatrace_integer_cell(counters),	    oatrace_text_cell(set->source), oatrace_text_cell(set->guid),
		oatrace_text_cell(shelf->platform),
	};

	return oatrace_table_add(table, cells, 1, err);
}

enum oatrace_status oatrace_metrics_sets(const struct oatrace_metrics *metrics,
					 const struct oatrace_metrics_filter *filter,
					 const struct oatrace_output *output, struct oatrace_error *err)
{
	enum { COLUMNS_FOR_PEOPLE = 5 };
	static const struct oatrace_column columns[] = {
		{ .name = "set", .type = OATRACE_TEXT, .is_key = true },
		{ .name = "name", .type = OATRACE_TEXT },
		{ .name = "unit", .type = OATRACE_TEXT },
		{ .name = "counters", .type = OATRACE_INTEGER },
		{ .name = "source", .type = OATRACE_TEXT },
		{ .name = "guid", .type = OATRACE_TEXT },
		{ .name = "platform", .type = OATRACE_TEXT, .is_key = true },
	};
	bool is_brief = oat_is_for_people(output) && metrics->shelves.count == 1;
	const struct oat_catalog_entry *entry;
	struct oatrace_metrics_filter ours;
	struct oatrace_table *table;
	size_t hidden = 0;

	OAT_TRY(oat_copy_options(&ours, sizeof ours, filter, err));
	enum oatrace_status status =
		oatrace_table_open(output, columns, is_brief ? COLUMNS_FOR_PEOPLE : OAT_COUNT(columns), &table, err);

	for (size_t at = 0; at < metrics->shelves.count; at++) {
		const struct oat_shelf *shelf = &metrics->shelves.items[at];

		for (size_t i = 0; status == OATRACE_OK && (entry = oat_catalog_at(shelf->catalog, i)); i++) {
			if (ours.set ? !strcasecmp(ours.set, entry->set.symbol) : ours.all || !entry->is_extended)
				status = list_set(metrics, shelf, &ours, entry, table, err);
			else
				hidden += !ours.set;
		}
	}
	OAT_TRY(oatrace_table_close(table, status, err));
	if (hidden)
		oat_note(&metrics->notes, "Ext* sets left out: %zu; --all lists them", hidden);
	if (oat_metrics_advice(metrics))
		oat_note(&metrics->notes, "%s", oat_metrics_advice(metrics));
	return OATRACE_OK;
}

enum oatrace_status oatrace_metrics_plan(const struct oatrace_metrics *metrics, const char *counters,
					 const struct oatrace_output *output, struct oatrace_error *err)
{
	static const struct oatrace_column columns[] = {
		{ .name = "pass", .type = OATRACE_INTEGER, .is_key = true },
		{ .name = "set", .type = OATRACE_TEXT },
		{ .name = "unit", .type = OATRACE_TEXT },
		{ .name = "counters", .type = OATRACE_TEXT },
	};
	const struct oat_planned_set *plan;
	struct oatrace_table *table;
	size_t count;

	if (metrics->shelves.count != 1)
		return oat_fail(err, OATRACE_ERR_ARGUMENT, "a plan is for one platform; name it with --platform");
	OAT_TRY(oat_catalog_plan(metrics->shelves.items[0].catalog, counters, &plan, &count, err));
	if (plan->may_be_spare)
		oat_note(&metrics->notes, "the list is too tangled to try every plan, so a shorter one may exist");
	enum oatrace_status status = oatrace_table_open(output, columns, OAT_COUNT(columns), &table, err);

	for (size_t i = 0; status == OATRACE_OK && i < count; i++) {
		struct oatrace_cell cells[] = { oatrace_integer_cell(i + 1),
						oatrace_text_cell(plan[i].entry->set.symbol), unit_cell(plan[i].entry),
						oatrace_text_cell(plan[i].counters) };

		status = oatrace_table_add(table, cells, 1, err);
	}
	return oatrace_table_close(table, status, err);
}
