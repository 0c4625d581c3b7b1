/* What a recording says about itself. Everything lives in the metadata's arena, and no text is NULL. */
#ifndef ENGINE_MODEL_H
#define ENGINE_MODEL_H

#include "base/memory.h"
#include "engine/layout.h"

enum {
	OAT_MAX_CORES = 512,	      /* subslices or Xe cores of a device */
	OAT_MAX_DEVICES = 64,	      /* of a recording */
	OAT_MAX_STREAMS = 1024,	      /* of a recording */
	OAT_MAX_COUNTERS = 4096,      /* of a metric set */
	OAT_MAX_ALL_COUNTERS = 65536, /* of a recording */
	OAT_MAX_WANTED = 16384,	      /* bytes in the list of the counters that a pass ran for */
	OAT_MAX_VARIABLES = 1024,     /* of a stream */
	OAT_MIN_TIMESTAMP_HZ = 1000,
	OAT_MAX_TIMESTAMP_HZ = 1000000000,
	OAT_MAX_NAME = 255, /* bytes in the name of a counter, marker, query or process */
};

enum oat_driver { OAT_I915 = 1, OAT_XE = 2 };

/* As the kernel gives it: xe, and i915 from version 12.55, put every core into one slice. */
struct oat_topology {
	uint32_t slices, cores_per_slice, eus_per_core; /* the most there could be; all 0 if unknown */
	uint32_t eu_masks[OAT_MAX_CORES];		/* at slice * cores_per_slice + core; 0 if fused off */
	uint64_t l3_bank_mask;				/* 0 if unknown */
	uint32_t compute_engines, copy_engines;		/* 0 if unknown */
};

struct oat_device {
	const char *name;	 /* "Tiger Lake GT2" */
	const char *platform;	 /* "tglgt2", or "" for a GPU that we do not know */
	const char *pci_address; /* "0000:00:02.0", or "" */
	enum oat_driver driver;
	uint32_t pci_id, revision;
	uint32_t version;	 /* of the graphics IP, times 100: 750, 1255, 2001 */
	uint64_t min_hz, max_hz; /* of the GPU clock; 0 if unknown */
	bool simulated;
	struct oat_topology topology;
};

struct oat_counter {
	const char *symbol, *name, *description, *group;
	const char *units;    /* as Intel's XML spells them: "percent", "bytes", "ns" */
	const char *semantic; /* "duration", "event", "throughput" or "ratio" */
	const char *equation; /* reverse Polish; "" for the raw counter called `symbol` */
	const char *max_equation, *availability;
	const char *low_watermark, *high_watermark;
	bool is_float;
};

/* Laid out as both kernels take it. */
struct oat_register {
	uint32_t address, value;
};

enum oat_register_kind { OAT_MUX, OAT_BOOLEAN, OAT_FLEX, OAT_REGISTER_KINDS };

struct oat_registers {
	const struct oat_register *items;
	size_t count;
};

/* A set as it applies to one device: conditional register blocks are already chosen. */
struct oat_metric_set {
	const char *symbol, *name, *guid;
	const char *source; /* the XML file's base name, "built-in", or "" if the definitions were not found */
	const struct oat_counter *counters; /* those that the device lacks included, since others refer to them */
	size_t counter_count;
	struct oat_registers registers[OAT_REGISTER_KINDS];
};

/* Named without the `$`. An equation that needs a variable which is not listed has no value. */
struct oat_variable {
	const char *name;
	uint64_t value;
};

/* How a report names the context that runs from then on. The first three are masks on the report id. */
struct oat_context_rule {
	uint32_t valid;	  /* the context id is valid; 0 where reports have none */
	uint32_t latch;	  /* only reports with this reason say anything; 0 where all do */
	uint32_t marker;  /* with this reason, the id field holds a trigger's marker instead */
	uint32_t id_mask; /* the significant bits of the id */
	uint32_t idle_id; /* a masked id that stands for no context; 0 if there is none */
};

/* The reports of one OA unit under one metric set. */
struct oat_stream {
	uint32_t device, pass; /* indexes from 0 */
	const char *unit;      /* "render", "media", "media1", ... */
	uint32_t unit_id, engine_class, engine_instance;
	uint64_t oa_hz, cs_hz;	   /* of report timestamps, and of the engine timestamps in correlations */
	uint64_t period;	   /* OA ticks between timer reports; 0 if unknown */
	uint64_t longest_interval; /* OA ticks within which no counter can advance by its whole range */
	struct oat_layout layout;
	struct oat_context_rule contexts;
	struct oat_metric_set set;
	const struct oat_variable *variables;
	size_t variable_count;
	const char *wanted; /* the counters for whose sake this pass ran, with commas between; "" for the whole set */
};

struct oat_metadata {
	struct oat_arena arena;
	const char *tool, *kernel; /* versions; "" if unknown */
	const char *program;	   /* the recorded command's name, without its arguments; or "" */
	const char *imported_from; /* "i915-perf" or "xe-perf", whose CPU clock is not named; or "" */
	OAT_ARRAY(struct oat_device *) devices;
	OAT_ARRAY(struct oat_stream *) streams;
};

/* Sets every text to "" and `tool` to this version. */
void oat_metadata_init(struct oat_metadata *metadata);
void oat_metadata_free(struct oat_metadata *metadata);

/* Append an entry whose texts are "" and whose address stays fixed. NULL without memory. */
struct oat_device *oat_metadata_add_device(struct oat_metadata *metadata);
struct oat_stream *oat_metadata_add_stream(struct oat_metadata *metadata);

uint32_t oat_topology_eus(const struct oat_topology *topology);
uint32_t oat_topology_cores(const struct oat_topology *topology);
bool oat_topology_fits(uint32_t slices, uint32_t cores_per_slice, uint32_t eus_per_core);

/* Reads i915's topology query, which IGT's files hold too. False if the bytes make no sense. */
bool oat_topology_parse(struct oat_topology *topology, const uint8_t *bytes, size_t size);

/* For stream->longest_interval, from its layout and oa_hz and the device's EU count and top clock. */
uint64_t oat_longest_interval(const struct oat_stream *stream, const struct oat_device *device);

/* Inverses of each other: a time that we printed leads back to its tick. */
static inline uint64_t oat_ticks_to_ns(const struct oat_stream *stream, uint64_t ticks)
{
	return oat_scale(ticks, OAT_NS_PER_S, stream->oa_hz);
}

static inline uint64_t oat_ns_to_ticks(const struct oat_stream *stream, uint64_t ns)
{
	return oat_scale_up(ns, stream->oa_hz, OAT_NS_PER_S);
}

#endif
