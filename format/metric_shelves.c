#include "format/metric_shelves.h"

#include <stdlib.h>

static enum oatrace_status add_shelf(struct oatrace_metrics *metrics, const char *search_path,
				     const struct oat_device *device, const struct oat_platform *platform,
				     struct oatrace_error *err)
{
	struct oat_device any = { .platform = platform->name };
	struct oat_catalog_request request = { .device = device ? device : &any,
					       .platform = platform,
					       .search_path = search_path };
	struct oat_shelf shelf = { .platform = *request.device->platform ? platform->name : "" };

	if (!OAT_RESERVE(metrics->shelves, metrics->shelves.count + 1))
		return oat_no_memory(err);
	OAT_TRY(oat_catalog_open(&metrics->arena, &request, &shelf.catalog, err));
	metrics->shelves.items[metrics->shelves.count++] = shelf;
	return OATRACE_OK;
}

enum oatrace_status oat_metrics_open(const struct oatrace_metrics_options *options, const struct oat_device *device,
				     const struct oat_platform *platform, struct oatrace_metrics **out,
				     struct oatrace_error *err)
{
	struct oatrace_metrics *metrics = calloc(1, sizeof *metrics);
	enum oatrace_status status = OATRACE_OK;

	if (!metrics)
		return oat_no_memory(err);
	metrics->has_device = device != NULL;
	metrics->notes = options->notes;
	for (size_t i = 0; status == OATRACE_OK && oat_platform_at(i); i++) {
		if (!platform || platform == oat_platform_at(i))
			status = add_shelf(metrics, options->search_path, device, oat_platform_at(i), err);
	}
	if (status == OATRACE_OK)
		*out = metrics;
	else
		oatrace_metrics_close(metrics);
	return status;
}

enum oatrace_status oatrace_metrics_open(const struct oatrace_metrics_options *options, struct oatrace_metrics **out,
					 struct oatrace_error *err)
{
	struct oatrace_metrics_options ours;
	const struct oat_platform *platform = NULL;

	*out = NULL;
	OAT_TRY(oat_copy_options(&ours, sizeof ours, options, err));
	if (ours.platform)
		OAT_TRY(oat_platform_named(ours.platform, &platform, err));
	return oat_metrics_open(&ours, NULL, platform, out, err);
}

void oatrace_metrics_close(struct oatrace_metrics *metrics)
{
	if (!metrics)
		return;
	for (size_t i = 0; i < metrics->shelves.count; i++)
		oat_catalog_close(metrics->shelves.items[i].catalog);
	free(metrics->shelves.items);
	oat_arena_free(&metrics->arena);
	free(metrics);
}
