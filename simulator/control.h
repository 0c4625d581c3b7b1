/* How `oatrace simulate` drives the simulator, which it loads with dlopen(). */
#ifndef SIMULATOR_CONTROL_H
#define SIMULATOR_CONTROL_H

#include "oatrace/base.h"

/* Texts are the user's own, and NULL where an option is absent. Lists end with NULL. */
struct sim_options {
	const char *library; /* its own path, for LD_PRELOAD */
	const char *platform, *driver, *scenario, *change;
	const char *totals, *replay, *log, *stall_records, *shader_dump;
	const char *replay_source; /* the file that the user named, of which `replay` may be an export */
	const char *const *faults, *const *conditions;
	uint64_t seed;
	double speed;
	char *const *command;
	const struct oatrace_notes *notes;
};

/* Runs the command to its end, and gives its exit status as a shell would. */
typedef enum oatrace_status sim_run_function(const struct sim_options *options, int *exit_status,
					     struct oatrace_error *err);
#define SIM_RUN_SYMBOL "oatrace_simulator_run"

#endif
