/* The GPUs that can be simulated, and the reports that they write. */
#ifndef SIMULATOR_MODEL_HARDWARE_H
#define SIMULATOR_MODEL_HARDWARE_H

#include "base/base.h"

enum sim_driver { SIM_I915, SIM_XE, SIM_FOREIGN };
extern const char *const sim_driver_names[];

/* Graphics versions are written as hundredths: 1255 is 12.55. */
enum {
	SIM_HASWELL = 750,
	SIM_GEN8 = 800,
	SIM_GEN9 = 900,
	SIM_GEN11 = 1100,
	SIM_GEN12 = 1200,
	SIM_XE_HP = 1255,
	SIM_PONTE_VECCHIO = 1260,
	SIM_METEOR_LAKE = 1270,
	SIM_XE2 = 2000,
	SIM_XE3 = 3000,
	SIM_XE3P = 3500,
	SIM_FUTURE = 9999,
};

/* From `since` up to, but without, `before`. */
struct sim_versions {
	unsigned since, before;
};

static inline bool sim_within(struct sim_versions versions, unsigned version)
{
	return version >= versions.since && version < versions.before;
}

enum sim_engine_class { SIM_RENDER, SIM_COPY, SIM_VIDEO, SIM_VIDEO_ENHANCE, SIM_COMPUTE, SIM_ENGINE_CLASSES };

struct sim_platform {
	const char *name;
	unsigned version;
	uint16_t pci_id;
	uint8_t revision;
	uint8_t slices, cores_per_slice, eus_per_core, threads_per_eu;
	uint64_t core_mask; /* bit slice * cores_per_slice + core */
	uint32_t min_mhz, max_mhz, cs_hz;
	uint8_t engines[SIM_ENGINE_CLASSES];
	uint8_t oa_shift; /* the OA clock is the command streamer's, shifted left by this */
	uint8_t l3_banks;
	uint8_t fused_eus; /* missing from the last core */
	bool discrete;
	uint8_t other_id_prefixes[3]; /* high bytes of the PCI ids of relatives */
};

extern const struct sim_platform sim_platforms[];
extern const size_t sim_platform_count;

bool sim_platform_has_driver(const struct sim_platform *platform, enum sim_driver driver);
bool sim_platform_has_stalls(const struct sim_platform *platform);

enum { SIM_MAX_CORES = 256 };

struct sim_topology {
	uint16_t slices, cores_per_slice, eus_per_core; /* the most that could be present */
	uint16_t eus[SIM_MAX_CORES];			/* a mask for each core; 0 if it is fused off */
};

void sim_topology_fill(struct sim_topology *topology, const struct sim_platform *platform, uint64_t core_mask);
uint64_t sim_slice_mask(const struct sim_topology *topology);
uint64_t sim_core_mask(const struct sim_topology *topology, unsigned slice);

/* How much of a GPU works. */
struct sim_size {
	unsigned cores, eus;
};

struct sim_size sim_topology_size(const struct sim_topology *topology, uint64_t slice_mask, uint64_t core_mask);

/* Where each counter is kept in an array of counters. PEC and MPEC counters share the A slots. */
enum { SIM_A = 0, SIM_B = 64, SIM_C = 72, SIM_CLOCK = 80, SIM_WIRED, SIM_TIME = SIM_WIRED, SIM_SLOTS };

enum sim_header { SIM_HEADER_HASWELL, SIM_HEADER_32, SIM_HEADER_64 };

struct sim_run {
	uint8_t slot, count, bytes;
	uint16_t offset;
	uint16_t high; /* where the fifth bytes of 40-bit counters are, or 0 */
};

#define SIM_NO_FORMAT UINT32_MAX

struct sim_format {
	const char *name;
	struct sim_versions versions;
	uint32_t numbers[2]; /* what each driver calls it */
	uint32_t igt_xe;     /* what IGT's xe files call it */
	uint16_t size;
	enum sim_header header;
	struct sim_run runs[8]; /* ends with a zeroed run */
	bool media;
};

enum { SIM_MAX_REPORT = 640 };

extern const struct sim_format sim_formats[];
extern const size_t sim_format_count;

const struct sim_format *sim_find_format(const struct sim_platform *platform, enum sim_driver driver, uint64_t number);
void sim_write_report(uint8_t *report, const struct sim_format *format, uint32_t id, uint32_t context,
		      const uint64_t counters[SIM_SLOTS]);

/* What a generation puts into a report's id and context fields. */
struct sim_report_rules {
	struct sim_versions versions;
	uint32_t valid_bit; /* 0 where there are no contexts, and so no reasons or switch reports either */
	uint32_t idle_context;
	bool slice_ratio;
	bool latched;	     /* only switch reports set the valid bit */
	bool timer_has_none; /* and the others do not even carry the id */
};

const struct sim_report_rules *sim_report_rules(const struct sim_platform *platform, bool media);

enum sim_register_kind { SIM_MUX, SIM_BOOLEAN, SIM_FLEX, SIM_REGISTER_KINDS };

struct sim_register {
	uint32_t address, value;
};

bool sim_register_allowed(const struct sim_platform *platform, enum sim_driver driver, enum sim_register_kind kind,
			  uint32_t address);

#endif
