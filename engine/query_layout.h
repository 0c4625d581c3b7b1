/* What a query's snapshots hold, and the commands that take them. */
#ifndef ENGINE_QUERY_LAYOUT_H
#define ENGINE_QUERY_LAYOUT_H

#include "engine/equation.h"
#include "oatrace/query.h"

enum {
	OAT_MAX_SNAPSHOT = 1024, /* bytes */
	OAT_MAX_SNAPSHOT_REGISTERS = 32,
	OAT_MAX_SNAPSHOT_COMMANDS = 2 + 2 * OAT_MAX_SNAPSHOT_REGISTERS,
	OAT_SNAPSHOT_ALIGNMENT = 64,
	OAT_UNWRITTEN = 0xff, /* fills a snapshot until the GPU writes it */
};

/* Where a query's sums come from. Files store these numbers. */
enum oat_query_rule {
	OAT_BY_SNAPSHOTS,   /* the counters are the context's own, so the two snapshots are enough */
	OAT_BY_ALL_REPORTS, /* they stand still for other contexts, but wrap soon */
	OAT_BY_OWN_REPORTS, /* they count every context, and the reports tell which ran when */
	OAT_QUERY_RULES
};

/* One that is named like a counter of the stream takes that counter's place. */
struct oat_stored_register {
	char name[16];
	uint32_t address;
	uint16_t offset;
	uint8_t bits; /* those that count; above 32, it takes two words */
};

/* What is known of a query besides its deltas. Equations reach these by name, as they do raw counters. */
enum oat_query_fact {
	OAT_FACT_TIMESTAMP, /* of the first snapshot */
	OAT_FACT_INTERVALS, /* that were added up */
	OAT_FACT_DISJOINT,
	OAT_FACT_BRIDGED,
	OAT_FACT_CONTEXT,
	OAT_FACT_BEGIN_RPSTAT,
	OAT_FACT_END_RPSTAT,
	OAT_FACT_BEGIN_ID, /* of the periodic report after each snapshot, whose own id is ours and holds no clock ratio
			    */
	OAT_FACT_END_ID,
	OAT_QUERY_FACTS
};

extern const char *const oat_query_fact_names[OAT_QUERY_FACTS];

struct oat_snapshot_layout {
	enum oat_query_rule rule;
	uint32_t size;
	bool has_report; /* at byte 0, laid out as the stream's */
	uint32_t register_count;
	struct oat_stored_register registers[OAT_MAX_SNAPSHOT_REGISTERS];

	/* Derived by oat_snapshot_layout_resolve(). */
	struct oat_field raw[OAT_MAX_RAW]; /* the stream's counters, other registers, then the facts */
	uint32_t delta_count;		   /* of those that come before the facts */
	int id_at, context_at, rpstat_at;  /* bytes, or -1 */
};

/* Registers `first` and on of a bank, or with a count of 0 one register without a number. */
struct oat_register_run {
	const char *name;
	uint8_t first, count, bits;
	uint32_t address;
};

static inline uint32_t oat_round_up(uint32_t size, uint32_t alignment)
{
	return (size + alignment - 1) / alignment * alignment;
}

/* Lays registers out after what the snapshot already holds, each aligned to its size. */
void oat_snapshot_add(struct oat_snapshot_layout *layout, const struct oat_register_run *run);

/* Fills in what is derived. False if the layout, which may come from a file, makes no sense for the stream. */
bool oat_snapshot_layout_resolve(struct oat_snapshot_layout *layout, const struct oat_stream *stream);

/* What equations can name in a query. Both arguments must outlive the scope. False without memory. */
bool oat_query_scope(const struct oat_stream *stream, const struct oat_snapshot_layout *layout, struct oat_arena *arena,
		     struct oat_scope *scope);

/* Queries count from 1. No id is 0 or all ones, which would look unwritten. */
static inline uint32_t oat_query_report_id(uint64_t number, bool is_end)
{
	return 1000 + (uint32_t)(2 * (number - 1) & oat_mask(30)) + is_end;
}

/* Whether the GPU wrote this snapshot for this very query. */
bool oat_snapshot_is_written(const struct oat_snapshot_layout *layout, const uint8_t *snapshot, uint64_t number,
			     bool is_end);

/*
 * Fills an array of OAT_MAX_SNAPSHOT_COMMANDS and returns how many it took. `place` gives the version, the buffer and
 * the snapshot's offset.
 */
size_t oat_snapshot_commands(const struct oat_snapshot_layout *layout, const struct oatrace_command *place,
			     uint64_t number, bool is_end, struct oatrace_command *commands);

#endif
