/* What the calls of oatrace/devices.h share: going through the GPUs, and filling a table. */
#ifndef RECORDER_SURVEY_H
#define RECORDER_SURVEY_H

#include "oatrace/devices.h"
#include "recorder/plan.h"

struct oat_survey {
	struct oatrace_devices_options options;
	struct oatrace_table *table;
	void *user;
};

/* `obstacle` is why the GPU could not be opened for recording, or NULL. */
typedef enum oatrace_status oat_gpu_visitor(struct oat_survey *survey, const struct oat_gpu *gpu,
					    const struct oatrace_error *obstacle, struct oatrace_error *err);

struct oat_survey_kind {
	const struct oatrace_column *columns;
	size_t column_count;
	bool needs_a_gpu; /* fails, before any output, unless a GPU has OA units */
	oat_gpu_visitor *visit;
};

enum oatrace_status oat_survey(const struct oat_survey_kind *kind, const struct oatrace_devices_options *options,
			       const struct oatrace_output *output, void *user, struct oatrace_error *err);

#endif
