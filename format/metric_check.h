/* Finds the mistakes in a set's equations before anything is recorded with it. */
#ifndef FORMAT_METRIC_CHECK_H
#define FORMAT_METRIC_CHECK_H

#include "engine/model.h"

/* On an error, *culprit is the index of a counter at fault, and the message names it. */
enum oatrace_status oat_check_counters(const struct oat_metric_set *set, enum oat_layout_id layout, size_t *culprit,
				       struct oatrace_error *err);

/* An availability condition, which can name only variables. */
enum oatrace_status oat_check_condition(const char *condition, struct oatrace_error *err);

#endif
