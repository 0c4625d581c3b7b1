/* Metric sets: the built-in ones against the kernel's rules and Intel's definitions, and what is read from XML. */
#include "tests/unit/support.h"

#include <glob.h>
#include <math.h>
#include <stdlib.h>
#include <unistd.h>

#include "analyzer/metrics.h"

static struct oat_arena arena;
static struct oat_catalog *catalog;
static struct oat_device device;
static const struct oat_platform *platform;
static char scratch[64];

static int tidy_up(void **state)
{
	(void)state;
	oat_catalog_close(catalog);
	catalog = NULL;
	oat_arena_free(&arena);
	if (*scratch)
		unlink(scratch);
	*scratch = '\0';
	return 0;
}

static const char *reference(const char *below)
{
	const char *folder = getenv("OATRACE_REFERENCE");

	if (!folder || !*folder)
		skip();
	return oat_arena_printf(&arena, "%s/metrics%s", folder, below);
}

/* A GPU with nothing fused off and everything known. */
static void use_device(const char *name)
{
	assert_int_equal(oat_platform_named(name, &platform, NULL), OATRACE_OK);
	device = (struct oat_device){
		.platform = platform->name,
		.pci_id = 1,
		.revision = 4,
		.min_hz = 300000000,
		.max_hz = 1300000000,
		.topology = { platform->shape.slices, platform->shape.cores_per_slice, 8, { 0 }, 0xffff, 2, 1 },
	};
	for (uint32_t i = 0; i < platform->shape.slices * platform->shape.cores_per_slice; i++)
		device.topology.eu_masks[i] = 0xff;
}

static void open_catalog(const char *path, const char *only_set, const char *only_guid)
{
	struct oat_catalog_request request = { &device, platform, path, only_set, only_guid };
	struct oatrace_error err;

	oat_catalog_close(catalog);
	if (oat_catalog_open(&arena, &request, &catalog, &err) != OATRACE_OK)
		fail_msg("%s", err.message);
}

static const struct oat_catalog_entry *entry_of(const char *symbol)
{
	const struct oat_catalog_entry *entry;
	struct oatrace_error err;

	if (oat_catalog_find(catalog, symbol, &entry, &err) != OATRACE_OK)
		fail_msg("%s", err.message);
	return entry;
}

static const char *write_xml(const char *sets)
{
	if (!*scratch)
		close(mkstemps(strcpy(scratch, "/tmp/oatrace-test-XXXXXX.xml"), 4));
	FILE *file = fopen(scratch, "w");

	assert_non_null(file);
	fprintf(file, "<metrics>%s</metrics>", sets);
	assert_int_equal(fclose(file), 0);
	return scratch;
}

static struct oat_stream *stream_of(const struct oat_catalog_entry *entry)
{
	struct oat_stream *stream = OAT_NEW(&arena, struct oat_stream, 1);

	stream->oa_hz = 19200000;
	stream->set = entry->set;
	assert_int_equal(oat_stream_resolve(&arena, stream, &device, platform, entry->layout, NULL), OATRACE_OK);
	return stream;
}

static struct oatrace_cell *evaluate(const struct oat_stream *stream, const struct oat_sums *sums)
{
	struct oatrace_cell *cells = OAT_NEW(&arena, struct oatrace_cell, stream->set.counter_count);
	struct oat_scope scope = oat_stream_scope(stream);
	struct oat_program *program;

	assert_int_equal(oat_program_compile(&scope, stream->set.counters, stream->set.counter_count, &program, NULL),
			 OATRACE_OK);
	oat_program_run_one(program, sums, cells);
	oat_program_free(program);
	return cells;
}

static size_t count_in_file(const char *path, const char *text)
{
	FILE *file = fopen(path, "r");
	size_t count = 0;

	assert_non_null(file);
	for (char line[4096]; fgets(line, sizeof line, file);)
		count += strstr(line, text) != NULL;
	fclose(file);
	return count;
}

static void check_evaluates(const struct oat_catalog_entry *entry)
{
	const struct oat_stream *stream = stream_of(entry);
	struct oatrace_cell *cells = evaluate(stream, &(struct oat_sums){ { 1000, 50000, 7, 8, 9 } });

	for (size_t i = 0; i < entry->set.counter_count; i++) {
		const struct oat_counter *counter = &entry->set.counters[i];
		bool needs_query = strstr(counter->availability, "$QueryMode");

		if (cells[i].known == needs_query)
			fail_msg("%s %s %s", entry->path, entry->set.symbol, counter->symbol);
	}
}

TEST(every_set_of_every_file_loads_and_evaluates)
{
	glob_t files;

	assert_int_equal(glob(reference("/*/oa-*.xml"), 0, NULL, &files), 0);
	assert_int_equal(files.gl_pathc, 36);
	for (char **path = files.gl_pathv; *path; path++) {
		const struct oat_catalog_entry *entry;
		size_t sets = 0, counters = 0;
		char name[16];

		assert_int_equal(sscanf(strrchr(*path, '/'), "/oa-%15[^.]", name), 1);
		use_device(name);
		open_catalog(*path, NULL, NULL);
		for (; (entry = oat_catalog_at(catalog, sets)) && *entry->path; sets++) {
			counters += entry->set.counter_count;
			check_evaluates(entry);
		}
		assert_int_equal(sets, count_in_file(*path, "<set "));
		assert_int_equal(counters, count_in_file(*path, "<counter "));
		tidy_up(NULL);
	}
	globfree(&files);
}

static uint32_t register_value(const struct oat_metric_set *set, uint32_t address)
{
	uint32_t value = 0;

	for (enum oat_register_kind kind = OAT_BOOLEAN; kind <= OAT_FLEX; kind++) {
		for (size_t i = 0; i < set->registers[kind].count; i++) {
			if (set->registers[kind].items[i].address == address)
				value = set->registers[kind].items[i].value;
		}
	}
	return value;
}

/* What the hardware would count in a field: a number for the event that the set selects there, or for a fixed one. */
static uint64_t event_in(const struct oat_stream *stream, const char *field)
{
	static const uint32_t flex[] = { 0xe458, 0xe558, 0xe658, 0xe758, 0xe45c, 0xe55c, 0xe65c };
	uint32_t n = (uint32_t)strtoul(field + strcspn(field, "0123456789"), NULL, 10);
	bool is_flexible = n >= 7 && n <= 20 && stream->layout.counter_count > 30 && platform->version > 750;
	uint64_t selector = is_flexible ? register_value(&stream->set, flex[(n - 7) / 2]) >> (n - 7) % 2 * 12 : 0;

	if (*field == 'P')
		return register_value(&stream->set, n < 32 ? 0x13000 + 8 * n : 0x13700 + 8 * (n - 32)) << 8 |
		       (selector & 0xf0);
	if (*field == 'A' && is_flexible)
		return selector & 0xfff;
	return (uint64_t)strlen(field) << 40 | (uint64_t)*field << 32 | n;
}

static struct oatrace_cell *measure(const struct oat_stream *stream, uint64_t workload)
{
	struct oat_sums sums = { { 0 } };

	for (uint32_t i = 0; i < stream->layout.counter_count; i++) {
		uint64_t seed = workload << 48 | event_in(stream, stream->layout.fields[i].name);

		sums.raw[i] = test_random(&seed) >> 28;
	}
	return evaluate(stream, &sums);
}

/* Compares the counters that both sets have, except where Intel's goes through the mux. */
static void compare_sets(const struct oat_catalog_entry *ours, const struct oat_catalog_entry *theirs, bool *compared)
{
	for (uint64_t workload = 1; workload <= 4; workload++) {
		struct oatrace_cell *got = measure(stream_of(ours), workload);
		struct oatrace_cell *expected = measure(stream_of(theirs), workload);

		for (size_t i = 0; i < ours->set.counter_count; i++) {
			for (size_t j = 0; j < theirs->set.counter_count; j++) {
				const struct oat_counter *a = &ours->set.counters[i], *b = &theirs->set.counters[j];

				if (strcmp(a->symbol, b->symbol) || strpbrk(b->equation, "BC") == b->equation)
					continue;
				compared[i] = true;
				if (a->is_float != b->is_float || !got[i].known ||
				    (a->is_float ? fabs(got[i].real - expected[j].real) > 1e-9 * expected[j].real
						 : got[i].integer != expected[j].integer))
					fail_msg("%s %s %s", platform->name, theirs->set.symbol, a->symbol);
			}
		}
	}
}

TEST(basic_counters_equal_intels_under_the_same_workload)
{
	static const char *const models[] = { "RenderBasic", "ComputeBasic", "MediaSet1" };

	for (size_t p = 0; oat_platform_at(p); p++) {
		const struct oat_catalog_entry *ours, *theirs;

		use_device(oat_platform_at(p)->name);
		open_catalog(reference(""), NULL, NULL);
		for (size_t at = 0; (ours = oat_catalog_at(catalog, at)); at++) {
			bool compared[64] = { false };

			for (size_t i = 0; !*ours->path && i < OAT_COUNT(models); i++) {
				if (oat_catalog_find(catalog, models[i], &theirs, NULL) == OATRACE_OK &&
				    theirs->layout == ours->layout)
					compare_sets(ours, theirs, compared);
			}
			/* Haswell's cycle counts are our own, and Alchemist's two sets lack much of the 3D pipeline. */
			for (size_t i = 0; !*ours->path && i < ours->set.counter_count; i++) {
				if (!compared[i] && !strstr(ours->set.counters[i].symbol, "Cycles") &&
				    platform->version != 1255)
					fail_msg("%s %s was not compared", platform->name,
						 ours->set.counters[i].symbol);
			}
		}
		tidy_up(NULL);
	}
}

static bool kernel_allows(enum oat_register_kind kind, uint32_t address)
{
	static const struct {
		enum oat_register_kind kind;
		uint32_t from_version, to_version, first, last;
	} ranges[] = {
		{ OAT_FLEX, 800, 9999, 0xe458, 0xe45c },	 { OAT_FLEX, 800, 9999, 0xe558, 0xe55c },
		{ OAT_FLEX, 800, 9999, 0xe658, 0xe65c },	 { OAT_FLEX, 800, 9999, 0xe758, 0xe758 },
		{ OAT_BOOLEAN, 750, 1100, 0x2710, 0x272c },	 { OAT_BOOLEAN, 750, 1100, 0x2740, 0x275c },
		{ OAT_BOOLEAN, 1200, 9999, 0x2b2c, 0x2b2c },	 { OAT_BOOLEAN, 1200, 9999, 0xd900, 0xd97c },
		{ OAT_BOOLEAN, 1200, 9999, 0xdc00, 0xdc44 },	 { OAT_BOOLEAN, 1255, 9999, 0xdd00, 0xdd48 },
		{ OAT_BOOLEAN, 1270, 9999, 0x393200, 0x39323c }, { OAT_BOOLEAN, 2000, 9999, 0x13000, 0x137fc },
	};

	for (size_t i = 0; i < OAT_COUNT(ranges); i++) {
		if (ranges[i].kind == kind && platform->version >= ranges[i].from_version &&
		    platform->version <= ranges[i].to_version && address >= ranges[i].first &&
		    address <= ranges[i].last)
			return true;
	}
	return false;
}

TEST(every_platform_has_built_in_sets_that_its_kernel_accepts)
{
	for (size_t p = 0; oat_platform_at(p); p++) {
		const struct oat_catalog_entry *entry;

		use_device(oat_platform_at(p)->name);
		open_catalog("", NULL, NULL);
		assert_string_equal(entry_of(NULL)->set.symbol, "Basic");
		assert_int_equal(oat_catalog_find(catalog, "mediabasic", &entry, NULL) == OATRACE_OK,
				 platform->version >= 1270);
		for (size_t at = 0; (entry = oat_catalog_at(catalog, at)); at++) {
			check_evaluates(entry);
			assert_int_equal(strlen(entry->set.guid), 36);
			assert_true(entry->set.registers[OAT_BOOLEAN].count > 0);
			for (enum oat_register_kind kind = 0; kind < OAT_REGISTER_KINDS; kind++) {
				for (size_t i = 0; i < entry->set.registers[kind].count; i++)
					assert_true(kernel_allows(kind, entry->set.registers[kind].items[i].address));
			}
		}
	}
}

static bool has_counter(const struct oat_metric_set *set, const char *symbol)
{
	for (size_t i = 0; i < set->counter_count; i++) {
		if (!strcmp(set->counters[i].symbol, symbol))
			return true;
	}
	return false;
}

TEST(without_its_definition_a_set_keeps_only_what_no_programming_changes)
{
	use_device("mtlgt3");
	open_catalog("", "RenderBasic", NULL);
	assert_true(has_counter(oat_catalog_fixed_counters(catalog, OAT_LAYOUT_A24U40), "GpuBusy"));
	assert_false(has_counter(oat_catalog_fixed_counters(catalog, OAT_LAYOUT_A24U40), "XveActive"));
	assert_int_equal(oat_catalog_fixed_counters(catalog, OAT_LAYOUT_MPEC8U32)->counter_count, 3);
	use_device("bmg");
	open_catalog("", NULL, NULL);
	assert_int_equal(oat_catalog_fixed_counters(catalog, OAT_LAYOUT_PEC64U64)->counter_count, 3);
}

TEST(an_unknown_gpu_gets_only_time_clocks_and_frequency)
{
	use_device("tglgt2");
	device.platform = "";
	open_catalog(write_xml("<set symbol_name='RenderBasic'/>"), NULL, NULL);
	assert_string_equal(entry_of(NULL)->set.symbol, "Basic");
	assert_int_equal(entry_of(NULL)->set.counter_count, 3);
	assert_int_equal(oat_catalog_fixed_counters(catalog, OAT_LAYOUT_A32U40)->counter_count, 3);
}

#define BLOCK(type, attributes, value)                                                                                 \
	"<register_config type='" type "' " attributes "><register address='0x9888' value='" value                     \
	"'/></register_config>"
#define SET(symbol, attributes, inside) "<set symbol_name='" symbol "' " attributes ">" inside "</set>"

TEST(of_the_blocks_that_fit_the_one_with_the_lowest_priority_number_is_used)
{
	const char *path = write_xml(SET("RenderBasic", "",
					 BLOCK("NOA", "availability='$SliceMask 2 AND' priority='1'",
					       "11") BLOCK("NOA", "availability='$SliceMask 1 AND' priority='0'", "10")
						 BLOCK("NOA", "availability='$SkuRevisionId 4 UGTE' priority='2'",
						       "12") "<counter symbol_name='Muxed' equation='B 0 READ'/>"));
	const struct oat_planned_set *plan;
	struct oatrace_error err;
	size_t count;

	use_device("bdw");
	open_catalog(path, NULL, NULL);
	assert_int_equal(entry_of(NULL)->set.registers[OAT_MUX].count, 1);
	assert_int_equal(entry_of(NULL)->set.registers[OAT_MUX].items[0].value, 10);
	memset(device.topology.eu_masks, 0, 3 * sizeof(uint32_t));
	open_catalog(path, NULL, NULL);
	assert_int_equal(entry_of(NULL)->set.registers[OAT_MUX].items[0].value, 11);

	device.revision = 3;
	device.topology = (struct oat_topology){ 3, 3, 8, { [6] = 0xff }, 0, 0, 0 };
	open_catalog(path, NULL, NULL);
	assert_false(entry_of("RenderBasic")->has_mux);
	assert_int_equal(entry_of("RenderBasic")->set.registers[OAT_MUX].count, 0);
	assert_string_equal(entry_of(NULL)->set.symbol, "Basic");
	assert_int_equal(oat_catalog_plan(catalog, "Muxed", &plan, &count, &err), OATRACE_ERR_UNSUPPORTED);
	assert_non_null(strstr(err.message, "no programming"));
}

TEST(a_plan_refuses_a_counter_of_a_fused_off_core)
{
	const char *path = write_xml(
		SET("S", "", "<counter symbol_name='Core1' equation='PEC 0 READ' availability='$GtXeCore1'/>"));
	const struct oat_planned_set *plan;
	struct oatrace_error err;
	size_t count;

	use_device("lnl");
	open_catalog(path, NULL, NULL);
	assert_int_equal(oat_catalog_plan(catalog, "core1", &plan, &count, &err), OATRACE_OK);
	device.topology.eu_masks[1] = 0;
	open_catalog(path, NULL, NULL);
	assert_int_equal(oat_catalog_plan(catalog, "core1", &plan, &count, &err), OATRACE_ERR_UNSUPPORTED);
	assert_non_null(strstr(err.message, "this GPU lacks"));
}

static enum oatrace_status count_rows(void *user, const struct oatrace_cell *cells, size_t count)
{
	(void)cells;
	*(size_t *)user += count;
	return OATRACE_OK;
}

TEST(a_listing_for_a_gpu_leaves_out_its_fused_off_cores_unless_all_are_asked_for)
{
	struct oatrace_metrics_options options = {
		.search_path = write_xml(SET("S", "",
					     "<counter symbol_name='Core0' equation='1' availability='$GtXeCore0'/>"
					     "<counter symbol_name='Core1' equation='1' availability='$GtXeCore1'/>")),
	};
	struct oatrace_metrics *metrics;

	use_device("lnl");
	device.topology.eu_masks[1] = 0;
	assert_int_equal(oat_metrics_open(&options, &device, platform, &metrics, NULL), OATRACE_OK);
	for (int all = 0; all <= 1; all++) {
		size_t rows = 0;
		struct oatrace_metrics_filter filter = { .size = sizeof filter, .set = "S", .all = all };
		struct oatrace_output output = { .rows = count_rows, .user = &rows };

		assert_int_equal(oatrace_metrics_counters(metrics, &filter, &output, NULL), OATRACE_OK);
		assert_int_equal(rows, all ? 2 : 1);
	}
	oatrace_metrics_close(metrics);
}

TEST(a_derived_guid_follows_the_registers_and_nothing_else)
{
	use_device("icl");
	open_catalog(write_xml(SET("A", "", BLOCK("NOA", "", "1")) SET("Same", "name='x'", BLOCK("NOA", "", "0x1"))
				       SET("Value", "", BLOCK("NOA", "", "2")) SET("Kind", "", BLOCK("OA", "", "1"))),
		     NULL, NULL);
	assert_string_equal(entry_of("A")->set.guid, entry_of("Same")->set.guid);
	assert_string_not_equal(entry_of("A")->set.guid, entry_of("Value")->set.guid);
	assert_string_not_equal(entry_of("A")->set.guid, entry_of("Kind")->set.guid);
}

TEST(the_guid_of_a_recording_chooses_among_sets_of_one_name)
{
#define GUID(digit) #digit "0000000-0000-0000-0000-000000000000"
	const char *path = write_xml(SET("S", "name='first' hw_config_guid='" GUID(1) "'", "")
					     SET("S", "name='second' hw_config_guid='" GUID(2) "'", ""));

	use_device("icl");
	open_catalog(path, "s", GUID(2));
	assert_string_equal(entry_of("S")->set.name, "second");
	open_catalog(path, "s", GUID(3));
	assert_string_equal(entry_of("S")->set.name, "first");
}

TEST(reading_one_set_gives_what_reading_all_gives)
{
	const struct oat_catalog_entry *all[32];
	size_t count = 0;

	use_device("bdw");
	open_catalog(reference(""), NULL, NULL);
	while ((all[count] = oat_catalog_at(catalog, count)))
		count++;
	for (size_t i = 0; i < count; i++) {
		open_catalog(reference(""), all[i]->set.symbol, all[i]->set.guid);
		const struct oat_metric_set *alone = &entry_of(all[i]->set.symbol)->set;

		assert_string_equal(alone->guid, all[i]->set.guid);
		assert_int_equal(alone->counter_count, all[i]->set.counter_count);
		assert_int_equal(alone->registers[OAT_MUX].count, all[i]->set.registers[OAT_MUX].count);
	}
}

TEST(reading_one_set_is_not_misled_by_comments_and_counts_every_line)
{
	struct oatrace_error err;

	use_device("icl");
	open_catalog(write_xml(SET("A", "", "<!-- ") SET("B", "name='old'", "") "--></set>" SET("B", "name='new'", "")),
		     "B", NULL);
	assert_string_equal(entry_of("B")->set.name, "new");

	struct oat_catalog_request request = { &device, platform, scratch, "B", NULL };
	struct oat_catalog *broken;

	write_xml(SET("A", "", "\n\n") SET("B", "", "\n<counter symbol_name='C' equation='1 UADD'/>") SET("D", "", ""));
	assert_int_equal(oat_catalog_open(&arena, &request, &broken, &err), OATRACE_ERR_FORMAT);
	assert_non_null(strstr(err.message, ".xml:4: set B: counter C: "));
}

TEST(the_drivers_own_dialect_wins_and_the_other_adds_its_sets)
{
	use_device("tglgt2");
	device.driver = OAT_XE;
	open_catalog(reference(""), NULL, NULL);
	assert_non_null(strstr(entry_of("RenderBasic")->path, "/xe/"));
	assert_non_null(strstr(entry_of("ComputeBasic")->path, "/i915/"));
	device.driver = OAT_I915;
	open_catalog(reference(""), NULL, NULL);
	assert_non_null(strstr(entry_of("RenderBasic")->path, "/i915/"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_teardown(every_set_of_every_file_loads_and_evaluates, tidy_up),
		cmocka_unit_test_teardown(basic_counters_equal_intels_under_the_same_workload, tidy_up),
		cmocka_unit_test_teardown(every_platform_has_built_in_sets_that_its_kernel_accepts, tidy_up),
		cmocka_unit_test_teardown(without_its_definition_a_set_keeps_only_what_no_programming_changes, tidy_up),
		cmocka_unit_test_teardown(an_unknown_gpu_gets_only_time_clocks_and_frequency, tidy_up),
		cmocka_unit_test_teardown(of_the_blocks_that_fit_the_one_with_the_lowest_priority_number_is_used,
					  tidy_up),
		cmocka_unit_test_teardown(a_plan_refuses_a_counter_of_a_fused_off_core, tidy_up),
		cmocka_unit_test_teardown(a_listing_for_a_gpu_leaves_out_its_fused_off_cores_unless_all_are_asked_for,
					  tidy_up),
		cmocka_unit_test_teardown(a_derived_guid_follows_the_registers_and_nothing_else, tidy_up),
		cmocka_unit_test_teardown(the_guid_of_a_recording_chooses_among_sets_of_one_name, tidy_up),
		cmocka_unit_test_teardown(reading_one_set_gives_what_reading_all_gives, tidy_up),
		cmocka_unit_test_teardown(reading_one_set_is_not_misled_by_comments_and_counts_every_line, tidy_up),
		cmocka_unit_test_teardown(the_drivers_own_dialect_wins_and_the_other_adds_its_sets, tidy_up),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
