/* Metric XML. A set that the reader hands on has been checked, so its equations must compile. */
#include "engine/variables.h"
#include "format/metric_xml.h"
#include "tests/fuzz/fuzz.h"

static bool wants_all(void *user, const char *symbol, const char *guid)
{
	(void)user;
	REQUIRE(symbol && guid);
	return true;
}

static enum oatrace_status take(void *user, const struct oat_catalog_entry *entry, struct oatrace_error *err)
{
	static struct oat_layout layout;
	struct oat_scope scope = *(const struct oat_scope *)user;
	const struct oat_metric_set *set = &entry->set;

	REQUIRE(set->counter_count <= OAT_MAX_COUNTERS);
	if (!entry->layout)
		return OATRACE_OK;
	oat_layout_resolve(entry->layout, &layout);
	scope.set = set;
	scope.raw = layout.fields;
	scope.raw_count = layout.counter_count;
	for (size_t i = 0; i < set->counter_count; i++) {
		struct oat_program *program;

		REQUIRE(*set->counters[i].symbol && strlen(set->counters[i].symbol) <= OAT_MAX_NAME);
		REQUIRE(oat_program_compile(&scope, &set->counters[i], 1, &program, err) == OATRACE_OK);
		oat_program_free(program);
	}
	return OATRACE_OK;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	struct oat_arena arena = { 0 };
	struct oat_metric_file file = { .path = fuzz_file(bytes, size), .is_named = size % 2, .is_listed = size % 3 };
	struct oat_xml_request request = { .arena = &arena, .wants = wants_all, .take = take, .user = &request.scope };
	struct oat_device device = { .name = "", .platform = "tglgt2", .pci_address = "" };
	struct oatrace_error err = { 0 };

	REQUIRE(oat_platform_named(size % 5 ? "tglgt2" : "bmg", &request.platform, NULL) == OATRACE_OK);
	REQUIRE(oat_device_variables(&arena, &device, request.platform, 0, &request.scope.variables,
				     &request.scope.variable_count, NULL) == OATRACE_OK);
	request.only_set = size % 4 ? NULL : "RenderBasic";
	enum oatrace_status status = oat_read_metric_xml(&file, &request, &err);

	if (status != OATRACE_END)
		fuzz_succeeded(status, &err);
	oat_arena_free(&arena);
	return 0;
}
