/* The part that runs in `oatrace simulate` itself: it sets a simulation up, and clears it away. */
#ifndef SIMULATOR_SUPERVISOR_SUPERVISOR_H
#define SIMULATOR_SUPERVISOR_SUPERVISOR_H

#include "base/memory.h"
#include "simulator/control.h"
#include "simulator/state.h"

/* The choices that shape the GPUs and the tree, and that the running simulation no longer needs. */
struct sim_machine {
	const struct sim_platform *platform, *second;
	enum sim_driver driver;
	bool no_gpu, no_oa, foreign_first;
	uint64_t pci_id, revision, core_mask; /* SIM_NEVER keeps the platform's */
	uint64_t busy_units, paranoid, max_sample_rate;

	/* From a replayed file; 0 keeps the platform's. */
	uint64_t oa_hz, cs_hz;
	uint32_t min_mhz, max_mhz;
	struct sim_topology topology;
};

/* Finds a name, in any letter case, in an array of structs that begin with one. */
enum oatrace_status sim_choose(const char *what, const char *name, const void *rows, size_t count, size_t size,
			       unsigned *index, struct oatrace_error *err);
#define SIM_CHOOSE(what, name, rows, count, index, err) sim_choose(what, name, rows, count, sizeof *(rows), index, err)

enum oatrace_status sim_parse_condition(const char *text, struct sim_machine *machine, struct oatrace_error *err);
enum oatrace_status sim_parse_fault(const char *text, struct oatrace_error *err);

/* Checks the file, takes the device from it, and stores its correlations. */
enum oatrace_status sim_load_replay(const char *name, struct sim_machine *machine, const struct oatrace_notes *notes,
				    struct oatrace_error *err);

/* Checks a file of raw stall records, which the main GPU then serves. */
enum oatrace_status sim_load_stall_file(const char *name, struct oatrace_error *err);

enum oatrace_status sim_set_up(const struct sim_options *options, struct oatrace_error *err);

/* False, with errno set, if the tree cannot be written. */
bool sim_build_tree(const struct sim_machine *machine);

void sim_write_totals(struct oat_buffer *json);

/* Room for a correlation a second for a month and a half. Pages that are never touched cost nothing. */
enum { SIM_MAX_CORRELATIONS = 1 << 22 };

#endif
