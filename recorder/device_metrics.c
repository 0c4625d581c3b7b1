/* The metric definitions as they apply to a GPU of this machine, with its driver, revision and fused-off parts. */
#include "format/metric_shelves.h"
#include "oatrace/devices.h"
#include "recorder/gpu.h"

enum oatrace_status oatrace_metrics_open_device(const struct oatrace_metrics_options *options, const char *device,
						struct oatrace_metrics **out, struct oatrace_error *err)
{
	struct oatrace_metrics_options ours;
	struct oat_arena arena = { 0 };
	oat_gpus gpus = { 0 };

	*out = NULL;
	OAT_TRY(oat_copy_options(&ours, sizeof ours, options, err));
	enum oatrace_status status = oat_gpus_choose(&arena, device, ours.platform, &gpus, err);

	if (status == OATRACE_OK && gpus.count != 1)
		status = oat_fail(err, OATRACE_ERR_ARGUMENT, "metrics are listed for one GPU at a time; name one");
	if (status == OATRACE_OK)
		status = oat_metrics_open(&ours, &gpus.items[0]->device, gpus.items[0]->platform, out, err);
	oat_gpus_close(&gpus);
	oat_arena_free(&arena);
	return status;
}
