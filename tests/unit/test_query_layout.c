/* Commands, snapshots and packed data. The expected numbers are those of Mesa, the kernel and metrics-discovery. */
#include "oatrace/query.h"
#include "tests/unit/query_support.h"
#include "tests/unit/support.h"

#define DWORDS(...) (const uint32_t[]){ __VA_ARGS__ }, sizeof((uint32_t[]){ __VA_ARGS__ }) / 4

static void assert_encoding(enum oatrace_command_kind kind, uint32_t version, uint32_t value, uint64_t address,
			    const uint32_t *expected, size_t count)
{
	uint32_t dwords[OATRACE_MAX_COMMAND_DWORDS];

	assert_int_equal(
		oatrace_command_encode(&(struct oatrace_command){ kind, version, .value = value }, address, dwords),
		count);
	assert_memory_equal(dwords, expected, 4 * count);
}

TEST(commands_are_encoded_as_the_hardware_defines_them)
{
	assert_encoding(OATRACE_COMMAND_REPORT, 750, 1000, 0x12340, DWORDS(0x14000001, 0x12340, 1000));
	assert_encoding(OATRACE_COMMAND_STORE, 750, 0x91b8, 0x12344, DWORDS(0x12000001, 0x91b8, 0x12344));
	assert_encoding(OATRACE_COMMAND_STALL, 750, 0, 0x12345, DWORDS(0x7a000003, 0x00100002, 0, 0, 0));
	for (uint32_t version = 800; version <= 3000; version += 200) {
		assert_encoding(OATRACE_COMMAND_REPORT, version, 1001, 0x7f0000012340,
				DWORDS(0x14000002, 0x12340, 0x7f00, 1001));
		assert_encoding(OATRACE_COMMAND_STORE, version, 0xa01c, 0x7f0000012344,
				DWORDS(0x12000002, 0xa01c, 0x12344, 0x7f00));
		assert_encoding(OATRACE_COMMAND_STALL, version, 0, 0, DWORDS(0x7a000004, 0x00100002, 0, 0, 0, 0));
	}
}

TEST(an_address_that_a_command_cannot_take_is_refused)
{
	const uint32_t nothing[1] = { 0 };

	assert_encoding(OATRACE_COMMAND_REPORT, 900, 1, 0x1020, nothing, 0);
	assert_encoding(OATRACE_COMMAND_STORE, 900, 1, 0x1002, nothing, 0);
	assert_encoding(OATRACE_COMMAND_STORE, 750, 1, UINT64_C(1) << 32, nothing, 0);
	assert_encoding(OATRACE_COMMAND_STORE + 1, 900, 1, 0, nothing, 0);
}

/* As "stall", "report ID@OFFSET" and "REGISTER@OFFSET". */
static void assert_commands(const char *platform, enum oat_query_flavour flavour, bool is_end, uint32_t size,
			    const char *expected)
{
	struct oatrace_command commands[OAT_MAX_SNAPSHOT_COMMANDS];
	struct oat_buffer text = { 0 };
	struct query_rig rig;

	query_rig_open(&rig, platform, flavour);
	size_t count = oat_snapshot_commands(&rig.type.layout, &(struct oatrace_command){ .offset = 1024 }, 3, is_end,
					     commands);

	for (const struct oatrace_command *command = commands; command < commands + count; command++) {
		if (command->kind == OATRACE_COMMAND_STALL)
			oat_buffer_text(&text, "stall");
		else
			oat_buffer_printf(&text, command->kind == OATRACE_COMMAND_REPORT ? " report %u@%u" : " %x@%u",
					  command->value, command->offset - 1024);
	}
	assert_string_equal(oat_buffer_string(&text), expected);
	assert_int_equal(rig.type.layout.size, size);
	assert_in_range(size, 0, oat_largest_snapshot(rig.platform));
	oat_buffer_free(&text);
	query_rig_close(&rig);
}

TEST(a_snapshot_holds_the_fields_of_its_generation)
{
	static const char *const without_rpstat[] = { "hsw", "chv" }, *const with_rpstat[] = { "bdw", "sklgt2", "icl" };

	for (size_t i = 0; i < OAT_COUNT(without_rpstat); i++)
		assert_commands(without_rpstat[i], OAT_METRIC_QUERY, true, 320,
				"stall report 1005@0 91b8@256 91bc@260 91c0@264 91c4@268");
	for (size_t i = 0; i < OAT_COUNT(with_rpstat); i++)
		assert_commands(with_rpstat[i], OAT_RAW_QUERY, true, 320,
				"stall report 1005@0 91b8@256 91bc@260 91c0@264 91c4@268 a01c@272");
	assert_commands(
		"tglgt2", OAT_METRIC_QUERY, true, 384,
		"stall report 1005@0 a01c@256 da94@260 da98@264 da9c@268 daa0@272 daa4@276 daa8@280 daac@284 dab0@288"
		" dab4@292 dab8@296 dabc@300 dac0@304 dac4@308 dac8@312 dacc@316 dad0@320");
	assert_commands(
		"mtlgt3", OAT_METRIC_QUERY, true, 384,
		"stall report 1005@0 a01c@256 db20@260 db28@264 da94@268 da98@272 da9c@276 daa0@280 daa4@284 daa8@288"
		" daac@292 dab0@296 dab4@300 dab8@304 dabc@308 dac0@312 dac4@316 dac8@320 dacc@324 dad0@328");
	assert_commands("bmg", OAT_METRIC_QUERY, true, 640, "stall report 1005@0 a01c@576");
}

TEST(the_first_snapshot_is_taken_in_reverse_so_that_the_report_is_nearest_to_the_work)
{
	assert_commands("sklgt2", OAT_METRIC_QUERY, false, 320,
			"stall a01c@272 91c0@264 91c4@268 91b8@256 91bc@260 report 1004@0");
}

TEST(raw_pipeline_statistics_are_read_in_the_order_of_mdapi)
{
	assert_commands(
		"sklgt2", OAT_RAW_PIPELINE_QUERY, true, 128,
		"stall 2358@0 2310@8 2314@12 2318@16 231c@20 2320@24 2324@28 2328@32 232c@36 2330@40 2334@44 2338@48"
		" 233c@52 2340@56 2344@60 2348@64 234c@68 2300@72 2304@76 2308@80 230c@84 2290@88 2294@92");
}

/* Raw value i is 1000 + 4 * i, where the facts are not given. */
static void pack(const char *platform, enum oat_query_flavour flavour, const uint64_t *facts, uint8_t *data,
		 size_t size)
{
	struct query_rig rig;
	struct oat_sums sums;

	query_rig_open(&rig, platform, flavour);
	for (size_t i = 0; i < OAT_MAX_RAW; i++)
		sums.raw[i] = 1000 + 4 * i;
	if (facts)
		memcpy(sums.raw + rig.type.layout.delta_count, facts, OAT_QUERY_FACTS * sizeof *facts);
	assert_int_equal(rig.type.data_size, size);
	memset(data, 0xee, size + 1);
	oat_query_pack(&rig.type, &sums, data);
	assert_int_equal(data[size], 0xee);
	query_rig_close(&rig);
}

TEST(pixel_shader_invocations_are_quartered_on_haswell_and_gen8_only)
{
	static const struct {
		const char *platform;
		size_t size;
		uint64_t invocations;
	} cases[] = { { "hsw", 88, 258 },     { "bdw", 88, 258 },  { "chv", 88, 258 },
		      { "sklgt2", 88, 1032 }, { "cnl", 96, 1032 }, { "mtlgt2", 96, 1032 } };
	uint8_t data[200];

	for (size_t i = 0; i < OAT_COUNT(cases); i++) {
		pack(cases[i].platform, OAT_RAW_PIPELINE_QUERY, NULL, data, cases[i].size);
		assert_int_equal(oat_load64(data), 1004);
		assert_int_equal(oat_load64(data + 56), cases[i].invocations);
		assert_int_equal(oat_load64(data + 80), 1044);
		pack(cases[i].platform, OAT_PIPELINE_QUERY, NULL, data, 160);
		assert_int_equal(oat_load64(data + 56), cases[i].invocations);
	}
}

TEST(raw_results_have_the_layouts_of_mdapi)
{
	/* Clock ratios of 60 and 66, slice ratios of 130 and 134, and RPSTAT at 1 GHz and then 1.1 GHz in both forms.
	 */
	static const uint64_t facts[OAT_QUERY_FACTS] = { 25,
							 7,
							 1,
							 1,
							 0x80,
							 60u << 23 | 20 << 7,
							 66u << 23 | 22 << 7,
							 2 << 25 | 1 << 9 | 60,
							 6 << 25 | 1 << 9 | 66 };
	static const struct {
		const char *platform;
		size_t size;
		uint64_t words[20][2]; /* offset and value, 64 bits each */
	} cases[] = {
		{ "hsw",
		  536,
		  { { 8, 1004 },
		    { 360, 1180 },
		    { 368, 1184 },
		    { 488, 1244 },
		    { 496, 1248 },
		    { 504, 1252 },
		    { 512, 1 },
		    { 520, 0 },
		    { 528, 7ull << 32 } } },
		{ "bdw",
		  536,
		  { { 8, 1004 },
		    { 16, 1008 },
		    { 296, 1148 },
		    { 304, 1152 },
		    { 424, 1212 },
		    { 432, 2000 },
		    { 456, 1ull << 32 },
		    { 480, 0 },
		    { 488, 1050000000 },
		    { 496, 1216 },
		    { 512, 1 | 1ull << 32 },
		    { 520, 1100000000 },
		    { 528, 0x80 | 7ull << 32 } } },
		{ "sklgt2",
		  672,
		  { { 440, 0 },
		    { 480, 2200000000 },
		    { 488, 1050000000 },
		    { 504, 1220 },
		    { 520, 1100000000 },
		    { 536, 0 },
		    { 664, 0 } } },
		{ "tglgt2", 672, { { 304, 1152 }, { 480, 0 }, { 496, 0 }, { 528, 0x80 | 7ull << 32 } } },
		{ "acmgt1",
		  688,
		  { { 312, 1156 },
		    { 320, 1160 },
		    { 440, 1220 },
		    { 448, 2000 },
		    { 528, 1 | 1ull << 32 },
		    { 536, 1100000000 },
		    { 544, 0x80 | 7ull << 32 } } },
		{ "lnl",
		  880,
		  { { 16, 1008 },
		    { 520, 1260 },
		    { 528, 0 },
		    { 656, 2000 },
		    { 720, 1 | 1ull << 32 },
		    { 728, 1100000000 },
		    { 736, 0x80 | 7ull << 32 } } },
	};
	uint8_t data[900];

	for (size_t i = 0; i < OAT_COUNT(cases); i++) {
		pack(cases[i].platform, OAT_RAW_QUERY, facts, data, cases[i].size);
		assert_int_equal(oat_load64(data), 80000);
		for (const uint64_t(*word)[2] = cases[i].words; **word; word++)
			assert_int_equal(oat_load64(data + (*word)[0]), (*word)[1]);
	}
}

TEST(every_platform_with_a_render_engine_has_every_kind_of_query)
{
	const struct oat_platform *platform;
	struct query_rig rig;

	for (size_t i = 0; (platform = oat_platform_at(i)); i++) {
		for (enum oat_query_flavour flavour = 0; flavour < OAT_QUERY_FLAVOURS; flavour++) {
			bool exists = strcmp(platform->name, "pvc") &&
				      (flavour != OAT_RAW_PIPELINE_QUERY || platform->version < 2000);

			assert_int_equal(oat_query_flavour_symbol(platform, flavour) != NULL, exists);
			if (!exists)
				continue;
			query_rig_open(&rig, platform->name, flavour);
			assert_true(oat_layout_is_sound(&rig.stream->layout));
			assert_in_range(rig.type.layout.size, 64, oat_largest_snapshot(platform));
			for (uint32_t c = 0; flavour != OAT_METRIC_QUERY && c < rig.type.counter_count; c++)
				assert_in_range(rig.type.counters[c].size, 4,
						rig.type.data_size - rig.type.counters[c].offset);
			query_rig_close(&rig);
		}
	}
}

TEST(a_layout_that_reaches_outside_its_snapshot_is_refused)
{
	struct query_rig rig;

	query_rig_open(&rig, "sklgt2", OAT_METRIC_QUERY);
	struct oat_snapshot_layout layouts[5] = { rig.type.layout, rig.type.layout, rig.type.layout, rig.type.layout,
						  rig.type.layout };

	layouts[0].registers[0].offset = 316;
	layouts[1].registers[0].bits = 0;
	layouts[2].size = 192;
	layouts[3].has_report = false;
	memcpy(layouts[4].registers[0].name, "A7", 3);
	for (size_t i = 0; i < OAT_COUNT(layouts); i++)
		assert_false(oat_snapshot_layout_resolve(&layouts[i], rig.stream));
	assert_true(oat_snapshot_layout_resolve(&rig.type.layout, rig.stream));
	query_rig_close(&rig);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(commands_are_encoded_as_the_hardware_defines_them),
		cmocka_unit_test(an_address_that_a_command_cannot_take_is_refused),
		cmocka_unit_test(a_snapshot_holds_the_fields_of_its_generation),
		cmocka_unit_test(the_first_snapshot_is_taken_in_reverse_so_that_the_report_is_nearest_to_the_work),
		cmocka_unit_test(raw_pipeline_statistics_are_read_in_the_order_of_mdapi),
		cmocka_unit_test(pixel_shader_invocations_are_quartered_on_haswell_and_gen8_only),
		cmocka_unit_test(raw_results_have_the_layouts_of_mdapi),
		cmocka_unit_test(every_platform_with_a_render_engine_has_every_kind_of_query),
		cmocka_unit_test(a_layout_that_reaches_outside_its_snapshot_is_refused),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
