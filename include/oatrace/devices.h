/* The GPUs of this machine, and whether their counters can be recorded. Linux only. */
#ifndef OATRACE_DEVICES_H
#define OATRACE_DEVICES_H

#include "oatrace/metrics.h"

struct oatrace_devices_options {
	size_t size;
	const char *devices;  /* nodes or PCI addresses, with commas between; NULL for every GPU */
	const char *platform; /* overrides what the PCI id says; may be NULL */
};

/*
 * One row for each OA unit, and one for each GPU that has none. The columns are `device` (the PCI address), `node`,
 * `name`, `platform`, `driver`, `pci_id`, `eus`, `max_hz`, `simulated`, `eu_stall`, `unit`, `unit_id`, `oa_hz`,
 * `cs_hz`, `shortest_period_ns`, `rate_limit`, `status` ("ready" or "blocked") and `reason`. Each unit is opened for a
 * moment, since only the kernel knows what it allows. A machine without any GPU is OATRACE_ERR_UNSUPPORTED.
 */
OATRACE_API enum oatrace_status oatrace_devices_list(const struct oatrace_devices_options *options,
						     const struct oatrace_output *output, struct oatrace_error *err);

/*
 * Records each unit briefly. One row for each check: `device`, `unit`, `check`, `result` ("pass", "fail" or "skip"),
 * `measured`, `expected` and `detail`. *failures counts the checks that failed.
 */
OATRACE_API enum oatrace_status oatrace_devices_test(const struct oatrace_devices_options *options,
						     const struct oatrace_output *output, size_t *failures,
						     struct oatrace_error *err);

/*
 * One row for each config that is loaded in the kernel: `device`, `id`, `uuid`, `set` and `registers`. With `purge`,
 * each is also removed, whoever loaded it.
 */
OATRACE_API enum oatrace_status oatrace_devices_configs(const struct oatrace_devices_options *options, bool purge,
							const struct oatrace_output *output, struct oatrace_error *err);

/*
 * Like oatrace_metrics_open(), for a GPU of this machine: `device` is a node or a PCI address, or NULL for the
 * one that would be recorded. options->platform overrides what its PCI id says.
 */
OATRACE_API enum oatrace_status oatrace_metrics_open_device(const struct oatrace_metrics_options *options,
							    const char *device, struct oatrace_metrics **out,
							    struct oatrace_error *err);

#endif
