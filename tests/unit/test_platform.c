/* Knowing a GPU: its platform, its context rule, the variables of its equations and the names of its counters. */
#include "tests/unit/support.h"

#include "engine/block.h"
#include "engine/counters.h"
#include "engine/variables.h"

#define UNKNOWN UINT64_MAX

static struct oat_arena arena;

static int free_arena(void **state)
{
	(void)state;
	oat_arena_free(&arena);
	return 0;
}

/* One slice, as xe reports it. */
static struct oat_device flat_device(uint32_t pci_id, uint64_t cores, uint32_t eu_mask)
{
	struct oat_device device = { .pci_id = pci_id, .topology = { .slices = 1, .cores_per_slice = 64 } };

	for (unsigned core = 0; core < 64; core++)
		device.topology.eu_masks[core] = cores >> core & 1 ? eu_mask : 0;
	return device;
}

static struct oat_stream *stream_of(struct oat_device device)
{
	struct oat_stream *stream = OAT_NEW(&arena, struct oat_stream, 1);
	const struct oat_platform *platform;

	stream->oa_hz = 19200000;
	assert_int_equal(oat_identify_device(&arena, &device, NULL, OAT_LAYOUT_PEC64U64, &platform, NULL), OATRACE_OK);
	assert_int_equal(oat_stream_resolve(&arena, stream, &device, platform, platform->render_layout, NULL),
			 OATRACE_OK);
	return stream;
}

/* `expected` ends with a NULL name. */
static void check_variables(const struct oat_stream *stream, const struct oat_variable *expected)
{
	for (; expected->name; expected++) {
		uint64_t value = UNKNOWN;

		for (size_t i = 0; i < stream->variable_count; i++) {
			if (!strcmp(stream->variables[i].name, expected->name))
				value = stream->variables[i].value;
		}
		if (value != expected->value)
			fail_msg("$%s is %llx", expected->name, (unsigned long long)value);
		assert_true(oat_is_variable(expected->name));
	}
}

#define CHECK_VARIABLES(device, ...) check_variables(stream_of(device), (struct oat_variable[]){ __VA_ARGS__, { 0 } })

static const struct oat_platform *platform_of(uint32_t pci_id, uint32_t eus)
{
	const struct oat_product *product = oat_product_of(pci_id, eus);
	const struct oat_platform *platform = NULL;

	if (product)
		oat_platform_named(product->platform, &platform, NULL);
	return platform;
}

TEST(a_pci_id_leads_to_the_platform_of_its_metric_file)
{
	static const struct {
		uint32_t pci_id, eus;
		const char *platform;
	} known[] = {
		{ 0x0d26, 0, "hsw" },	  { 0x22b1, 0, "chv" },	     { 0x1906, 0, "sklgt2" }, { 0x1912, 0, "sklgt2" },
		{ 0x193b, 0, "sklgt4" },  { 0x5917, 0, "kblgt2" },   { 0x9bc5, 0, "cflgt2" }, { 0x3ea5, 0, "cflgt3" },
		{ 0x4e61, 0, "ehl" },	  { 0x9a60, 0, "tglgt1" },   { 0x9a49, 0, "tglgt2" }, { 0xa7a0, 0, "adl" },
		{ 0x56a5, 0, "acmgt1" },  { 0x56c1, 0, "acmgt1" },   { 0x5696, 0, "acmgt2" }, { 0x56a0, 0, "acmgt3" },
		{ 0x0bd5, 0, "pvc" },	  { 0x7d67, 0, "mtlgt2" },   { 0x7d51, 0, "mtlgt3" }, { 0x7d55, 64, "mtlgt3" },
		{ 0x7dff, 64, "mtlgt2" }, { 0x7dff, 112, "mtlgt3" }, { 0xe20b, 0, "bmg" },    { 0xb080, 0, "ptl" },
	};

	for (size_t i = 0; i < OAT_COUNT(known); i++)
		assert_string_equal(platform_of(known[i].pci_id, known[i].eus)->name, known[i].platform);
	assert_null(platform_of(0x0166, 16));
	assert_null(platform_of(0x7dff, 0));
	assert_null(platform_of(0, 0));
}

TEST(every_product_has_a_platform_and_every_platform_a_product)
{
	uint64_t seen = 0;
	size_t count = 0;

	while (oat_platform_at(count))
		count++;
	for (uint32_t id = 0; id <= UINT16_MAX; id++) {
		if (!oat_product_of(id, 0))
			continue;
		assert_non_null(platform_of(id, 0));
		seen |= UINT64_C(1) << (platform_of(id, 0) - oat_platform_at(0));
	}
	assert_int_equal(seen, oat_mask((unsigned)count));
}

TEST(an_unknown_gpu_borrows_the_nearest_platform_until_one_is_named)
{
	struct oat_device device = { .pci_id = 0xd740, .version = 3500 };
	const struct oat_platform *platform;
	struct oatrace_error err;

	assert_int_equal(oat_identify_device(&arena, &device, NULL, OAT_LAYOUT_NONE, &platform, &err), OATRACE_OK);
	assert_string_equal(device.platform, "");
	assert_string_equal(platform->name, "ptl");
	assert_int_equal(device.version, 3500);
	assert_int_equal(oat_platform_like(0, OAT_LAYOUT_A24U40)->render_layout, OAT_LAYOUT_A24U40);
	assert_int_equal(oat_platform_like(1274, OAT_LAYOUT_NONE)->family, OAT_FAMILY_MTL);

	assert_int_equal(oat_identify_device(&arena, &device, "LNL", OAT_LAYOUT_NONE, &platform, &err), OATRACE_OK);
	assert_string_equal(device.platform, "lnl");
	assert_int_equal(device.version, 2004);
	assert_int_equal(oat_identify_device(&arena, &device, "skl", OAT_LAYOUT_NONE, &platform, &err),
			 OATRACE_ERR_ARGUMENT);
	assert_non_null(strstr(err.message, "did you mean sklgt2, sklgt3 or sklgt4?"));
}

TEST(each_generation_names_its_contexts_in_its_own_way)
{
	enum { BEFORE = 0x4200, VALID = 1 << 16, TIMER = 1 << 19, SWITCH = 1 << 22, BIT_25 = 1 << 25 };
	static const struct {
		uint32_t pci_id, report_id, context_id;
		uint64_t context;
	} cases[] = {
		{ 0x0412, UINT32_MAX, 5, OATRACE_CONTEXT_NONE },
		{ 0x1616, BIT_25, 0xffe00005, 5 },
		{ 0x1616, VALID, 5, OATRACE_CONTEXT_NONE },
		{ 0x1912, VALID | BIT_25, 0x1abcde, 0x1abcde },
		{ 0x1912, VALID, 0xfffff, OATRACE_CONTEXT_NONE },
		{ 0x8a52, VALID, 0xffe0, OATRACE_CONTEXT_NONE },
		{ 0x9a49, VALID | TIMER, 0xff80003f, 0x20 },
		{ 0x9a49, VALID | TIMER, 0x7fff80, 0x7fff80 },
		{ 0x56a0, VALID | TIMER, 0x80, BEFORE },
		{ 0x56a0, VALID | SWITCH, 0xff8000ff, 0x80 },
		{ 0xe20b, VALID | SWITCH, 0xfedcba98, 0xfedcba98 },
		{ 0xe20b, VALID | BIT_25, 7, BEFORE },
	};

	for (size_t i = 0; i < OAT_COUNT(cases); i++) {
		const struct oat_stream *stream = stream_of(flat_device(cases[i].pci_id, 1, 0xff));

		assert_int_equal(oat_next_context(&stream->contexts, BEFORE, cases[i].report_id, cases[i].context_id),
				 cases[i].context);
	}
}

TEST(gen9_masks_have_three_bits_a_slice_whatever_the_kernel_uses)
{
	struct oat_device gt3 = {
		.pci_id = 0x1926,
		.revision = 0,
		.min_hz = 300000000,
		.max_hz = 1050000000,
		.topology = { .slices = 3, .cores_per_slice = 4, .eu_masks = { 0xff, 0, 0x7f, 0, 0, 0xff, 0xff } },
	};

	CHECK_VARIABLES(gt3, { "EuCoresTotalCount", 31 }, { "EuSubslicesTotalCount", 4 }, { "EuSlicesTotalCount", 2 },
			{ "SliceMask", 3 }, { "SubsliceMask", 0x35 }, { "EuThreadsCount", 7 }, { "SkuRevisionId", 0 },
			{ "GpuMinFrequency", 300000000 }, { "GpuMaxFrequency", 1050000000 }, { "QueryMode", 0 },
			{ "GpuTimestampFrequency", 19200000 }, { "GtSlice1XeCore0", 0 }, { "GtSlice1XeCore2", 1 });
	CHECK_VARIABLES(flat_device(0x5a85, 6, 0x3f), { "EuThreadsCount", 6 }, { "SubsliceMask", 6 });
}

TEST(slices_are_rebuilt_from_a_flat_mask_that_need_not_start_at_zero)
{
	CHECK_VARIABLES(flat_device(0x56a5, 0xfd00, 0xffff), { "XeCoreTotalCount", 7 }, { "EuCoresTotalCount", 112 },
			{ "SliceMask", 0xc }, { "SliceTotalCount", 2 }, { "XeCoreMask", 0xfd00 },
			{ "DualSubsliceMask", 0x0f0d0000 }, { "GtSlice0", 0 }, { "GtSlice2", 1 }, { "GtSlice7", 0 },
			{ "GtSlice0XeCore0", 0 }, { "GtSlice2XeCore0", 1 }, { "GtSlice2XeCore1", 0 },
			{ "GtSlice3DualSubslice1", 1 }, { "VectorEnginePerXeCoreCount", 16 });
	CHECK_VARIABLES(flat_device(0x0bd5, 0x7f000001000000ff, 0xff), { "EuSubslicesTotalCount", 16 },
			{ "SliceMask", 0x91 }, { "EuDualSubslicesSlice0123Count", 8 }, { "GtSlice7XeCore6", 1 },
			{ "GtSlice7XeCore7", 0 });
	CHECK_VARIABLES(flat_device(0x9a49, 0x3b, 0xffff), { "SliceMask", 1 }, { "DualSubsliceMask", 0x3b });
}

TEST(xe2_unit_counts_follow_the_slices_and_the_l3_banks)
{
	struct oat_device bmg = flat_device(0xe20b, 0x0f7f0ff, 0xff), ptl = flat_device(0xb080, 0xfbf, 0xff);
	struct oat_device wcl = flat_device(0xfd80, 3, 0xff);

	bmg.topology.l3_bank_mask = 0xf00f3f;
	bmg.topology.compute_engines = 2;
	CHECK_VARIABLES(bmg, { "XeCoreTotalCount", 19 }, { "VectorEngineTotalCount", 152 }, { "SliceTotalCount", 5 },
			{ "GeometryPipeTotalCount", 5 }, { "DepthPipeTotalCount", 10 }, { "ColorPipeTotalCount", 10 },
			{ "L3BankTotalCount", 14 }, { "L3NodeTotalCount", 4 }, { "SqidiTotalCount", 4 },
			{ "CopyEngineTotalCount", 3 }, { "ComputeEngineTotalCount", 2 }, { "GtXeCore8", 0 },
			{ "GtXeCore18", 1 }, { "GtXeCore19", 0 }, { "GtXeCore27", 0 },
			{ "VectorEngineThreadsCount", 8 });
	CHECK_VARIABLES(ptl, { "SliceTotalCount", 2 }, { "GtSlice1XeCore0", 0 }, { "GtSlice1XeCore5", 1 },
			{ "VectorEngineThreadsCount", 10 });
	CHECK_VARIABLES(wcl, { "SqidiTotalCount", 2 }, { "DepthPipeTotalCount", 1 }, { "GeometryPipeTotalCount", 1 });
}

TEST(what_cannot_be_known_is_left_out_rather_than_zero)
{
	CHECK_VARIABLES(flat_device(0xe20b, 0xff, 0xff), { "L3BankTotalCount", UNKNOWN },
			{ "SqidiTotalCount", UNKNOWN }, { "CopyEngineTotalCount", UNKNOWN },
			{ "ComputeEngineTotalCount", UNKNOWN }, { "GpuMaxFrequency", UNKNOWN });
	CHECK_VARIABLES(flat_device(0x9a49, 0, 0), { "EuCoresTotalCount", UNKNOWN }, { "SliceMask", UNKNOWN },
			{ "GtSlice0", UNKNOWN }, { "EuThreadsCount", 7 });
	CHECK_VARIABLES(flat_device(0xd740, 0xf, 0xff), { "EuCoresTotalCount", 32 }, { "EuThreadsCount", UNKNOWN },
			{ "SliceTotalCount", UNKNOWN });
	assert_false(oat_is_variable("GtSlice"));
	assert_false(oat_is_variable("GtSlice1XeCore"));
	assert_false(oat_is_variable("GtXeCore01"));
}

TEST(a_counter_answers_to_any_name_of_its_role_in_any_case)
{
	static const struct oat_counter counters[] = {
		{ .symbol = "GPU_BUSY", .equation = "1", .availability = "" },
		{ .symbol = "EuActive", .equation = "2", .availability = "" },
		{ .symbol = "Absent", .equation = "3", .availability = "$GtXeCore1" },
	};
	static const char *const found[][3] = {
		{ "gpu_busy", "GPU_BUSY", "1" },   { "gpubusy", "GpuBusy", "1" }, { "XVE_ACTIVE", "XVE_ACTIVE", "2" },
		{ "xveactive", "XveActive", "2" }, { "pec63", "PEC63", "" },	  { "gpu_time", "GPU_TIME", "" },
	};
	static const char *const absent[] = { "Absent", "EuStall", "A0", "CONTEXT_ID", "" };
	struct oat_stream *stream = stream_of(flat_device(0xe20b, 0xd, 0xff));
	struct oat_counter counter;

	stream->set = (struct oat_metric_set){ .counters = counters, .counter_count = OAT_COUNT(counters) };
	for (size_t i = 0; i < OAT_COUNT(found); i++) {
		assert_true(oat_stream_counter(stream, found[i][0], &counter));
		assert_string_equal(counter.symbol, found[i][1]);
		assert_string_equal(counter.equation, found[i][2]);
	}
	for (size_t i = 0; i < OAT_COUNT(absent); i++)
		assert_false(oat_stream_counter(stream, absent[i], &counter));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_pci_id_leads_to_the_platform_of_its_metric_file),
		cmocka_unit_test(every_product_has_a_platform_and_every_platform_a_product),
		cmocka_unit_test(an_unknown_gpu_borrows_the_nearest_platform_until_one_is_named),
		cmocka_unit_test(each_generation_names_its_contexts_in_its_own_way),
		cmocka_unit_test(gen9_masks_have_three_bits_a_slice_whatever_the_kernel_uses),
		cmocka_unit_test(slices_are_rebuilt_from_a_flat_mask_that_need_not_start_at_zero),
		cmocka_unit_test(xe2_unit_counts_follow_the_slices_and_the_l3_banks),
		cmocka_unit_test(what_cannot_be_known_is_left_out_rather_than_zero),
		cmocka_unit_test(a_counter_answers_to_any_name_of_its_role_in_any_case),
	};

	return cmocka_run_group_tests(tests, NULL, free_arena);
}
