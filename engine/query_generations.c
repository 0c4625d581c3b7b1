#include "engine/query_generations.h"

enum { RENDER_TIMESTAMP = 0x2358, PS_INVOCATIONS = 0x2348, MDAPI_STATISTICS = 11 };

/* clang-format off */
#define PERFCNT { "PERFCNT", 0, 2, 44, 0x91b8 }
#define RPSTAT  { "RPSTAT", 0, 0, 32, 0xa01c }
/* From Gen12 on, a snapshot's report has no usable B and C counters, nor later A36 and A37. */
#define B_AND_C { "B", 0, 8, 32, 0xda94 }, { "C", 0, 8, 32, 0xdab4 }
#define A36_A37 { "A", 36, 1, 32, 0xdb20 }, { "A", 37, 1, 32, 0xdb28 }

static const struct oat_register_run
	hsw_registers[]   = { PERFCNT, { 0 } },
	gen8_registers[]  = { PERFCNT, RPSTAT, { 0 } },
	gen12_registers[] = { RPSTAT, B_AND_C, { 0 } },
	xehp_registers[]  = { RPSTAT, A36_A37, B_AND_C, { 0 } },
	xe2_registers[]   = { RPSTAT, { 0 } };

#define GEN7_MDAPI { 536, 8,  368, 0,   496, 512 }
#define GEN8_MDAPI { 536, 16, 304, 432, 496, 512 }
#define GEN9_MDAPI { 672, 16, 304, 432, 496, 512 }
#define XEHP_MDAPI { 688, 16, 320, 448, 512, 528 }
#define XE2_MDAPI  { 880, 16, 0,   656, 0,   720 }

#define GEN7_RPSTAT "7 >> 0x7f AND 50000000 UMUL"
#define GEN9_RPSTAT "23 >> 0x1ff AND 50000000 UMUL 3 UDIV"

/* The last row that fits counts. Ponte Vecchio has no render engine. */
static const struct oat_query_generation generations[] = {
	{ 0,    OAT_BY_ALL_REPORTS, NULL,  hsw_registers,   GEN7_RPSTAT, GEN7_MDAPI, false, 4, 88 },
	{ 800,  OAT_BY_OWN_REPORTS, NULL,  gen8_registers,  GEN7_RPSTAT, GEN8_MDAPI, false, 4, 88 },
	{ 800,  OAT_BY_OWN_REPORTS, "chv", hsw_registers,   GEN7_RPSTAT, GEN8_MDAPI, false, 4, 88 },
	{ 900,  OAT_BY_OWN_REPORTS, NULL,  gen8_registers,  GEN9_RPSTAT, GEN9_MDAPI, true,  1, 88 },
	{ 1000, OAT_BY_OWN_REPORTS, NULL,  gen8_registers,  GEN9_RPSTAT, GEN9_MDAPI, true,  1, 96 },
	{ 1200, OAT_BY_SNAPSHOTS,   NULL,  gen12_registers, GEN9_RPSTAT, GEN9_MDAPI, false, 1, 96 },
	{ 1255, OAT_BY_SNAPSHOTS,   NULL,  xehp_registers,  GEN9_RPSTAT, XEHP_MDAPI, false, 1, 96 },
	{ 1260, .platform = "pvc" },
	{ 2000, OAT_BY_SNAPSHOTS,   NULL,  xe2_registers,   GEN9_RPSTAT, XE2_MDAPI,  false, 1, 0 },
};

/* Those of MDAPI's struct come first, in its order. */
static const struct {
	const char *symbol;
	uint32_t address;
	const char *description;
} statistics[] = {
	{ "IAVertices",       0x2310, "Vertices submitted." },
	{ "IAPrimitives",     0x2318, "Primitives submitted." },
	{ "VSInvocations",    0x2320, "Vertex shader invocations." },
	{ "GSInvocations",    0x2328, "Geometry shader invocations." },
	{ "GSPrimitives",     0x2330, "Primitives that geometry shaders emitted." },
	{ "CInvocations",     0x2338, "Primitives that entered clipping." },
	{ "CPrimitives",      0x2340, "Primitives that left clipping." },
	{ "PSInvocations",    PS_INVOCATIONS, "Pixel shader invocations." },
	{ "HSInvocations",    0x2300, "Hull (tessellation control) shader invocations." },
	{ "DSInvocations",    0x2308, "Domain (tessellation evaluation) shader invocations." },
	{ "CSInvocations",    0x2290, "Compute shader invocations." },
	{ "PSDepthCount",     0x2350, "Samples that passed the depth test." },
	{ "SOPrimsWritten0",  0x5200, "Primitives written to output stream 0." },
	{ "SOPrimsWritten1",  0x5208, "Primitives written to output stream 1." },
	{ "SOPrimsWritten2",  0x5210, "Primitives written to output stream 2." },
	{ "SOPrimsWritten3",  0x5218, "Primitives written to output stream 3." },
	{ "SOStorageNeeded0", 0x5240, "Primitives meant for output stream 0, whether or not they had room." },
	{ "SOStorageNeeded1", 0x5248, "Primitives meant for output stream 1, whether or not they had room." },
	{ "SOStorageNeeded2", 0x5250, "Primitives meant for output stream 2, whether or not they had room." },
	{ "SOStorageNeeded3", 0x5258, "Primitives meant for output stream 3, whether or not they had room." },
};
/* clang-format on */

const struct oat_query_generation *oat_query_generation(const struct oat_platform *platform)
{
	const struct oat_query_generation *row = generations + OAT_COUNT(generations) - 1;

	while (row->since > platform->version || (row->platform && strcmp(row->platform, platform->name)))
		row--;
	return row;
}

struct field {
	const char *symbol;
	uint32_t offset;
	enum oatrace_counter_data_type data_type;
	const char *units, *equation, *description;
};

static struct oat_counter *add(struct oat_set_draft *draft, struct field field)
{
	draft->failed |= !field.symbol || !field.equation;
	draft->places[draft->count] =
		(struct oat_query_counter){ .data_type = field.data_type, .offset = field.offset };
	draft->counters[draft->count] = (struct oat_counter){ .symbol = field.symbol,
							      .name = field.symbol,
							      .description = field.description,
							      .group = "Query",
							      .units = field.units,
							      .semantic = "event",
							      .equation = field.equation,
							      .max_equation = "",
							      .availability = "",
							      .low_watermark = "",
							      .high_watermark = "" };
	return &draft->counters[draft->count++];
}

static void add_query_only(struct oat_set_draft *draft, struct field field)
{
	add(draft, field)->availability = "$QueryMode";
}

#define spell(draft, ...) oat_arena_printf((draft)->arena, __VA_ARGS__)
#define TO_NS "1000000000 UMUL $GpuTimestampFrequency UDIV"

static void add_report_counters(struct oat_set_draft *draft, const struct oat_mdapi_shape *shape,
				const struct oat_layout *report)
{
	uint32_t counts[2] = { 0 };

	for (const struct oat_field *raw = report->fields; raw < report->fields + report->counter_count; raw++) {
		int letters = (int)strcspn(raw->name, "0123456789");
		bool is_noa = strchr("BC", *raw->name);

		if (!raw->name[letters])
			continue;
		add(draft, (struct field){ spell(draft, is_noa ? "NoaCntr%u" : "OaCntr%u", counts[is_noa]),
					   (is_noa ? shape->noa_at : shape->counters_at) + 8 * counts[is_noa],
					   OATRACE_DATA_UINT64, "events",
					   spell(draft, "%.*s %s READ", letters, raw->name, raw->name + letters),
					   "A raw counter, whose meaning depends on the config." });
		counts[is_noa]++;
	}
}

/* A ratio counts in 50/3 MHz, and the mean of two is wanted. */
static const char *mean_of_ratios(struct oat_set_draft *draft, bool of_slice)
{
	return spell(
		draft, "%s UADD 25000000 UMUL 3 UDIV",
		of_slice ? "$BEGIN_ID 25 >> $BEGIN_ID 9 >> 3 AND 7 << UADD $END_ID 25 >> $END_ID 9 >> 3 AND 7 << UADD"
			 : "$BEGIN_ID 0x1ff AND $END_ID 0x1ff AND");
}

static void add_gen8_fields(struct oat_set_draft *draft, const struct oat_query_generation *generation)
{
	uint32_t at = generation->mdapi.timestamp_at;

	add_query_only(draft, (struct field){ "BeginTimestamp", at, OATRACE_DATA_UINT64, "ns", "$BEGIN_TIME " TO_NS,
					      "The timestamp of the first snapshot." });
	draft->counters[draft->count - 1].semantic = "timestamp";
	add_query_only(draft, (struct field){ "OverrunOccured", at + 28, OATRACE_DATA_BOOL32, "number", "$BRIDGED",
					      "Whether periodic reports were lost." });
	if (generation->has_slice_ratio)
		add_query_only(draft,
			       (struct field){ "SliceFrequency", at + 48, OATRACE_DATA_UINT64, "hz",
					       mean_of_ratios(draft, true), "The slice clock that was asked for." });
	if (generation->rule == OAT_BY_OWN_REPORTS)
		add_query_only(draft,
			       (struct field){ "UnsliceFrequency", at + 56, OATRACE_DATA_UINT64, "hz",
					       mean_of_ratios(draft, false), "The unslice clock that was asked for." });
}

static void add_frequency(struct oat_set_draft *draft, uint32_t at, const char *to_hz)
{
	add_query_only(draft, (struct field){ "CoreFrequencyChanged", at, OATRACE_DATA_BOOL32, "number",
					      spell(draft, "$BEGIN_RPSTAT %s $CoreFrequency == 0 ==", to_hz),
					      "Whether the GPU clock differed between the two snapshots." });
	add_query_only(draft, (struct field){ "CoreFrequency", at + 4, OATRACE_DATA_UINT64, "hz",
					      spell(draft, "$END_RPSTAT %s", to_hz),
					      "The GPU clock at the second snapshot." });
}

/* The fields that are left out are reserved, or cannot be known on the generation. */
void oat_draft_raw(struct oat_set_draft *draft, const struct oat_query_generation *generation,
		   const struct oat_layout *report)
{
	const struct oat_mdapi_shape *shape = &generation->mdapi;
	bool has_perfcnt = false, has_rpstat = false;

	for (const struct oat_register_run *run = generation->registers; run->name; run++) {
		has_perfcnt |= !strcmp(run->name, "PERFCNT");
		has_rpstat |= !strcmp(run->name, "RPSTAT");
	}
	draft->data_size = shape->size;
	add(draft, (struct field){ "TotalTime", 0, OATRACE_DATA_UINT64, "ns", "GPU_TIME 0 READ " TO_NS,
				   "Time that passed on the GPU." })
		->semantic = "duration";
	if (shape->timestamp_at)
		add(draft, (struct field){ "GPUTicks", 8, OATRACE_DATA_UINT64, "cycles", "GPU_CLOCK 0 READ",
					   "Cycles of the GPU clock." });
	add_report_counters(draft, shape, report);
	if (shape->timestamp_at)
		add_gen8_fields(draft, generation);
	for (uint32_t i = 0; has_perfcnt && i < 2; i++)
		add_query_only(draft, (struct field){ spell(draft, "PerfCounter%u", i + 1), shape->perfcnt_at + 8 * i,
						      OATRACE_DATA_UINT64, "events", spell(draft, "PERFCNT %u READ", i),
						      "A PERFCNT register, whose meaning depends on the config." });
	add_query_only(draft, (struct field){ "SplitOccured", shape->split_at, OATRACE_DATA_BOOL32, "number",
					      "$DISJOINT", "Whether another context's work was left out." });
	if (has_rpstat)
		add_frequency(draft, shape->split_at + 4u, generation->rpstat_to_hz);
	if (shape->timestamp_at)
		add_query_only(draft, (struct field){ "ReportId", shape->split_at + 16u, OATRACE_DATA_UINT32, "number",
						      "$CONTEXT", "The hardware's id of the context." });
	add_query_only(draft, (struct field){ "ReportsCount", shape->split_at + 20u, OATRACE_DATA_UINT32, "number",
					      "$INTERVALS", "The intervals between reports that were added up." });

	/* A counter without an equation is the raw value of its name. These are hidden, and only referred to. */
	for (size_t fact = 0; fact < OAT_QUERY_FACTS; fact++)
		add(draft, (struct field){ oat_query_fact_names[fact], .units = "number", "", "" })->availability = "0";
}

void oat_draft_pipeline(struct oat_set_draft *draft, const struct oat_query_generation *generation, bool is_raw,
			struct oat_snapshot_layout *layout)
{
	uint8_t count = is_raw ? MDAPI_STATISTICS : OAT_COUNT(statistics);

	oat_snapshot_add(layout, &(struct oat_register_run){ "GPU_TIME", 0, 0, 32, RENDER_TIMESTAMP });
	for (uint8_t i = 0; i < count; i++) {
		unsigned divisor = statistics[i].address == PS_INVOCATIONS ? generation->ps_invocations_per_pixel : 1;

		oat_snapshot_add(layout, &(struct oat_register_run){ "A", i, 1, 64, statistics[i].address });
		add(draft, (struct field){ statistics[i].symbol, 8u * i, OATRACE_DATA_UINT64, "events",
					   spell(draft, divisor > 1 ? "A %u READ %u UDIV" : "A %u READ", i, divisor),
					   statistics[i].description });
	}
	draft->data_size = is_raw ? generation->mdapi_pipeline_size : 8u * count;
}
