#include "recorder/plan.h"

#include <ctype.h>
#include <stdlib.h>
#include <strings.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "base/text.h"
#include "engine/counters.h"
#include "format/output.h"
#include "recorder/system.h"
#include "recorder/user.h"

enum { LARGEST_KERNEL_BUFFER = 64 << 20 };

/* The work on one device. */
struct planner {
	struct oat_plan *plan;
	const struct oatrace_record_options *options;
	struct oat_arena *arena;
	const struct oat_gpu *gpu;
	uint32_t device;
	struct oat_catalog *catalog;
	bool has_chosen, chosen[OAT_MAX_UNITS];
	uint32_t passes[OAT_MAX_UNITS];
};

enum oatrace_status oat_gpu_catalog(const struct oat_gpu *gpu, const char *only_set, struct oat_catalog **out,
				    struct oatrace_error *err)
{
	struct oat_catalog_request request = { .device = &gpu->device,
					       .platform = gpu->platform,
					       .only_set = only_set };
	struct oat_user user = oat_user();
	struct oat_account account;

	OAT_TRY(oat_catalog_open(gpu->arena, &request, out, err));
	if (!user.is_invoker || !oat_catalog_advice(*out) || !oat_user_account(&user, gpu->arena, &account) ||
	    !account.home)
		return OATRACE_OK;

	/* sudo has pointed HOME at root's, but the definitions were fetched into the user's. */
	request.search_path = oat_arena_printf(gpu->arena, "%s/.local/share/oatrace/metrics", account.home);
	if (!request.search_path || access(request.search_path, R_OK))
		return OATRACE_OK;
	oat_catalog_close(*out);
	return oat_catalog_open(gpu->arena, &request, out, err);
}

/* The kernel would take any media set on any media unit, whose counters would then stay unprogrammed. */
bool oat_unit_takes(const struct oat_unit *unit, const struct oat_catalog_entry *entry)
{
	const struct oat_registers *boolean = &entry->set.registers[OAT_BOOLEAN];
	bool is_addressed = !unit->registers || !boolean->count || oat_is_built_in(&entry->set);

	for (size_t i = 0; i < boolean->count; i++)
		is_addressed |= boolean->items[i].address - unit->registers < OAT_UNIT_REGISTER_BYTES;
	return unit->is_media == entry->is_media && is_addressed;
}

static enum oatrace_status choose_units(struct planner *planner, struct oatrace_error *err)
{
	const struct oat_gpu *gpu = planner->gpu;
	size_t count;
	const char **names = oat_split_list(planner->arena, planner->options->units ?: "", &count);

	if (!names)
		return oat_no_memory(err);
	planner->has_chosen = count != 0;
	for (size_t n = 0; n < count; n++) {
		char list[256] = "", id[16];
		size_t u = 0;

		for (; u < gpu->unit_count; u++) {
			snprintf(id, sizeof id, "%u", gpu->units[u].id);
			if (!strcasecmp(names[n], gpu->units[u].name) || !strcmp(names[n], id))
				break;
			snprintf(list + strlen(list), sizeof list - strlen(list), "%s%s", u ? ", " : "",
				 gpu->units[u].name);
		}
		if (u == gpu->unit_count)
			return oat_fail(err, OATRACE_ERR_ARGUMENT, "%s has no OA unit '%s'; it has: %s",
					gpu->device.pci_address, names[n], list);
		planner->chosen[u] = true;
	}
	return OATRACE_OK;
}

static enum oatrace_status choose_period(const struct planner *planner, struct oat_stream *stream,
					 struct oat_oa_request *request, struct oatrace_error *err)
{
	uint64_t wanted = planner->options->period_ns ?: OAT_MS;
	uint32_t exponent = oat_safe_exponent(request->unit, stream, wanted);

	if (wanted < oat_exponent_ns(request->unit, exponent))
		return oat_fail(err, OATRACE_ERR_ARGUMENT, "the shortest period of this GPU is %s; choose a longer one",
				oatrace_time_phrase(oat_exponent_ns(request->unit, exponent)).text);
	if (!stream->pass && exponent < OAT_MAX_EXPONENT && oat_exponent_ns(request->unit, exponent + 1) <= wanted)
		oat_note(&planner->options->notes,
			 "a period of %s is too long for the counters of this GPU, which could wrap unseen",
			 oatrace_time_phrase(wanted).text);
	request->exponent = exponent;
	stream->period = oat_exponent_ticks(exponent);

	/* Room for about half a second, where the size can be chosen. */
	for (size_t size = OAT_KERNEL_BUFFER; size < LARGEST_KERNEL_BUFFER && size < oat_stream_rate(stream) / 2;
	     size *= 2)
		request->buffer_size = 2 * size;
	return OATRACE_OK;
}

/* Without mux programming the B and C counters mean nothing, so whatever depends on them is made unavailable. */
static enum oatrace_status hide_muxed_counters(const struct planner *planner, struct oat_stream *stream,
					       struct oatrace_error *err)
{
	struct oat_metric_set *set = &stream->set;
	struct oat_counter *counters =
		oat_arena_copy(planner->arena, set->counters, set->counter_count * sizeof *counters);
	struct oat_scope scope = oat_stream_scope(stream);
	struct oat_field unmuxed[OAT_MAX_RAW];
	struct oat_program *program;

	if (!counters)
		return oat_no_memory(err);
	scope.raw = unmuxed;
	scope.raw_count = 0;
	for (uint32_t i = 0; i < stream->layout.counter_count; i++) {
		if (!strchr("BC", *stream->layout.fields[i].name))
			unmuxed[scope.raw_count++] = stream->layout.fields[i];
	}
	OAT_TRY(oat_program_compile(&scope, set->counters, set->counter_count, &program, err));
	for (size_t i = 0; i < set->counter_count; i++) {
		if (oat_program_missing(program, i))
			counters[i].availability = "0";
	}
	oat_program_free(program);
	set->counters = counters;
	oat_note(&planner->options->notes,
		 "the set %s has no mux programming for this revision of the GPU, so the counters that need it are "
		 "left out",
		 set->symbol);
	return OATRACE_OK;
}

static enum oatrace_status add_stream(struct planner *planner, size_t unit_index, const struct oat_catalog_entry *entry,
				      const char *wanted, bool is_foreign, struct oatrace_error *err)
{
	const struct oat_gpu *gpu = planner->gpu;
	const struct oat_unit *unit = &gpu->units[unit_index];
	struct oat_plan *plan = planner->plan;

	if (unit->blocker)
		return oat_fail(err, OATRACE_ERR_UNSUPPORTED, "%s", unit->blocker);
	if (plan->sources.count == OAT_MAX_STREAMS)
		return oat_fail(err, OATRACE_ERR_LIMIT, "a recording holds at most %d streams; ask for fewer sets",
				OAT_MAX_STREAMS);
	struct oat_stream *stream = oat_metadata_add_stream(&plan->metadata);

	if (!stream)
		return oat_no_memory(err);
	stream->device = planner->device;
	stream->pass = planner->passes[unit_index]++;
	stream->unit = unit->name;
	stream->unit_id = unit->id;
	stream->engine_class = unit->engine.engine_class;
	stream->engine_instance = unit->engine.instance;
	stream->oa_hz = unit->oa_hz;
	stream->cs_hz = unit->cs_hz;
	stream->set = entry->set;
	stream->wanted = wanted;
	OAT_TRY(oat_stream_resolve(planner->arena, stream, &gpu->device, gpu->platform, entry->layout, err));
	if (!entry->has_mux)
		OAT_TRY(hide_muxed_counters(planner, stream, err));
	struct oat_source source = { .stream = stream,
				     .oa = { .gpu = gpu,
					     .set = &stream->set,
					     .is_foreign = is_foreign,
					     .request = { .unit = unit,
							  .layout = entry->layout,
							  .poll_period_ns = planner->options->poll_period_ns },
					     .fd = -1 } };

	OAT_TRY(choose_period(planner, stream, &source.oa.request, err));
	plan->pass_count = OAT_MAX(plan->pass_count, stream->pass + 1);
	return OAT_PUSH(plan->sources, source) ? OATRACE_OK : oat_no_memory(err);
}

/* A set goes to every chosen unit that it fits, or without a choice to the first, preferring one with engines. */
static enum oatrace_status add_set(struct planner *planner, const struct oat_catalog_entry *entry, const char *wanted,
				   struct oatrace_error *err)
{
	const struct oat_gpu *gpu = planner->gpu;
	size_t before = planner->plan->sources.count;

	for (size_t i = 0; i < 2 * gpu->unit_count; i++) {
		size_t u = i % gpu->unit_count;
		bool is_wanted = planner->has_chosen ? planner->chosen[u] : planner->plan->sources.count == before;

		if (is_wanted && gpu->units[u].has_engines == (i == u) && oat_unit_takes(&gpu->units[u], entry))
			OAT_TRY(add_stream(planner, u, entry, wanted, false, err));
	}
	if (planner->plan->sources.count > before)
		return OATRACE_OK;
	if (planner->has_chosen)
		return oat_fail(err, OATRACE_ERR_ARGUMENT,
				"the set %s is made for another OA unit than those chosen; leave out --unit",
				entry->set.symbol);
	return oat_fail(err, OATRACE_ERR_UNSUPPORTED,
			"the set %s needs a media OA unit that this kernel does not offer on %s; see 'oatrace devices'",
			entry->set.symbol, gpu->device.pci_address);
}

/* A set without programming of ours: the counters that mean the same under any. */
static struct oat_catalog_entry bare_entry(const struct planner *planner, const struct oat_unit *unit)
{
	enum oat_layout_id layout = oat_unit_layout(planner->gpu, unit);

	return (struct oat_catalog_entry){ *oat_catalog_fixed_counters(planner->catalog, layout), layout,
					   unit->is_media, .has_mux = true };
}

/* Records a config that someone else has loaded. */
static enum oatrace_status add_foreign(struct planner *planner, const char *uuid, struct oatrace_error *err)
{
	const struct oat_gpu *gpu = planner->gpu;

	for (size_t u = 0; u < gpu->unit_count; u++) {
		struct oat_catalog_entry entry = bare_entry(planner, &gpu->units[u]);

		if (planner->has_chosen ? !planner->chosen[u] : u != 0)
			continue;
		entry.set.symbol = entry.set.guid = uuid;
		entry.set.name = "Config loaded by another program";
		if (!gpu->backend->read_config ||
		    gpu->backend->read_config(gpu, uuid, planner->arena, entry.set.registers))
			memset(entry.set.registers, 0, sizeof entry.set.registers);
		OAT_TRY(add_stream(planner, u, &entry, "", true, err));
	}
	return OATRACE_OK;
}

/* A UUID stands for the set that has it, unless the kernel holds a config of that name which is not known to match. */
static enum oatrace_status add_uuid(struct planner *planner, const char *uuid, struct oatrace_error *err)
{
	const struct oat_catalog_entry *entry;
	char *lower = oat_arena_text(planner->arena, uuid);

	if (!lower)
		return oat_no_memory(err);
	for (char *at = lower; *at; at++)
		*at = (char)tolower((unsigned char)*at);
	uuid = oat_config_find(planner->gpu, uuid) ? uuid : lower;
	bool is_loaded = oat_config_find(planner->gpu, uuid) != 0;

	for (size_t i = 0; (entry = oat_catalog_at(planner->catalog, i)); i++) {
		if (!strcasecmp(entry->set.guid, uuid) &&
		    (!is_loaded || oat_config_compare(planner->gpu, uuid, entry->set.registers) == OAT_CONFIG_SAME))
			return add_set(planner, entry, "", err);
	}
	if (is_loaded)
		return add_foreign(planner, uuid, err);
	return oat_fail(err, OATRACE_ERR_ARGUMENT,
			"no set and no loaded config has the UUID %s; 'oatrace devices --configs' lists those loaded",
			uuid);
}

/* The usual set for a render unit, and the first that fits for any other. */
static enum oatrace_status add_defaults(struct planner *planner, struct oatrace_error *err)
{
	const struct oat_gpu *gpu = planner->gpu;

	for (size_t u = 0; u < gpu->unit_count; u++) {
		const struct oat_unit *unit = &gpu->units[u];
		const struct oat_catalog_entry *entry = NULL, *other, bare = bare_entry(planner, unit);

		if (planner->has_chosen ? !planner->chosen[u] : u != 0)
			continue;
		if (!unit->is_media)
			OAT_TRY(oat_catalog_find(planner->catalog, NULL, &entry, err));
		for (size_t i = 0; !entry && (other = oat_catalog_at(planner->catalog, i)); i++)
			entry = other->has_mux && oat_unit_takes(unit, other) ? other : NULL;
		OAT_TRY(add_stream(planner, u, entry ?: &bare, "", false, err));
	}
	return OATRACE_OK;
}

static enum oatrace_status add_named_sets(struct planner *planner, const char *const *names, size_t count,
					  struct oatrace_error *err)
{
	for (size_t i = 0; i < count; i++) {
		const struct oat_catalog_entry *entry;

		if (oat_is_uuid(names[i])) {
			OAT_TRY(add_uuid(planner, names[i], err));
			continue;
		}
		OAT_TRY(oat_catalog_find(planner->catalog, names[i], &entry, err));
		OAT_TRY(add_set(planner, entry, "", err));
	}
	return OATRACE_OK;
}

static enum oatrace_status add_counters(struct planner *planner, struct oatrace_error *err)
{
	const struct oat_planned_set *sets;
	size_t count;

	OAT_TRY(oat_catalog_plan(planner->catalog, planner->options->counters, &sets, &count, err));
	for (size_t i = 0; i < count; i++)
		OAT_TRY(add_set(planner, sets[i].entry, sets[i].counters, err));
	return count ? OATRACE_OK : add_defaults(planner, err);
}

static enum oatrace_status plan_device(struct planner *planner, struct oatrace_error *err)
{
	const struct oatrace_record_options *options = planner->options;
	const struct oat_gpu *gpu = planner->gpu;
	struct oat_device *device = oat_metadata_add_device(&planner->plan->metadata);
	size_t count;
	const char **sets = oat_split_list(planner->arena, options->sets ?: "", &count);

	if (!device || !sets)
		return oat_no_memory(err);
	if (options->sets && !count)
		return oat_fail(err, OATRACE_ERR_ARGUMENT, "the list of sets is empty; 'oatrace metrics' lists them");
	*device = gpu->device;
	if (options->stalls)
		OAT_TRY(oat_stall_ports_find(gpu, planner->device, options, &planner->plan->stalls, err));
	if (options->stalls == OATRACE_STALLS_ALONE)
		return OATRACE_OK;
	if (!*device->platform)
		oat_note(&options->notes,
			 "the GPU 8086:%04x is unknown, so only raw counters are recorded; if it is like a known one, "
			 "name that with --platform",
			 device->pci_id);
	OAT_TRY(choose_units(planner, err));
	OAT_TRY(oat_gpu_catalog(gpu, count == 1 && !oat_is_uuid(sets[0]) ? sets[0] : NULL, &planner->catalog, err));
	OAT_TRY(options->counters ? add_counters(planner, err)
		: count		  ? add_named_sets(planner, sets, count, err)
				  : add_defaults(planner, err));
	for (size_t u = 0; u < gpu->unit_count; u++) {
		if (planner->chosen[u] && !planner->passes[u])
			return oat_fail(err, OATRACE_ERR_ARGUMENT, "none of the sets is made for the %s unit; add one",
					gpu->units[u].name);
	}
	return OATRACE_OK;
}

static enum oatrace_status check_stall_options(const struct oatrace_record_options *options, struct oatrace_error *err)
{
	if (options->stalls > OATRACE_STALLS_ALONE)
		return oat_fail(err, OATRACE_ERR_ARGUMENT, "`stalls` is none of enum oatrace_stall_mode");
	if (!options->stalls && (options->stall_cycles || options->has_stall_gt || options->shaders))
		return oat_fail(err, OATRACE_ERR_ARGUMENT, "--stall-rate, --stall-gt and --shaders need --eu-stall");
	if (options->stalls == OATRACE_STALLS_ALONE &&
	    (options->sets || options->counters || options->units || options->period_ns || options->trigger))
		return oat_fail(err, OATRACE_ERR_ARGUMENT,
				"--eu-stall-only records no counters; leave out -m, -c, -u, -p and --trigger, or use "
				"--eu-stall");
	if (options->shaders && !strcmp(options->shaders, "-"))
		return oat_fail(err, OATRACE_ERR_ARGUMENT,
				"--shaders is read at the end, so it needs a file or a folder");
	if (oat_is_same_path(options->shaders, options->output))
		return oat_fail(err, OATRACE_ERR_ARGUMENT, "the output would replace the shaders; name another");
	return OATRACE_OK;
}

enum oatrace_status oat_plan_make(struct oat_plan *plan, const struct oatrace_record_options *options,
				  struct oatrace_error *err)
{
	struct oat_metadata *metadata = &plan->metadata;
	struct utsname system = { 0 };

	*plan = (struct oat_plan){ .pass_count = 1 };
	oat_metadata_init(metadata);
	if (options->sets && options->counters)
		return oat_fail(err, OATRACE_ERR_ARGUMENT, "give either sets (-m) or counters (-c), not both");
	OAT_TRY(check_stall_options(options, err));
	uname(&system);
	plan->shaders = options->shaders ? oat_arena_text(&metadata->arena, options->shaders) : NULL;
	metadata->kernel = oat_arena_text(&metadata->arena, system.release);
	metadata->program = oat_arena_text(&metadata->arena, options->command ? basename(options->command[0]) : "");
	if (!metadata->kernel || !metadata->program || (options->shaders && !plan->shaders))
		return oat_no_memory(err);
	OAT_TRY(options->stalls
			? oat_stall_gpus_choose(&metadata->arena, options, &plan->gpus, err)
			: oat_gpus_choose(&metadata->arena, options->devices, options->platform, &plan->gpus, err));
	for (uint32_t i = 0; i < plan->gpus.count; i++) {
		struct planner planner = { plan, options, &metadata->arena, plan->gpus.items[i], .device = i };
		enum oatrace_status status = plan_device(&planner, err);

		oat_catalog_close(planner.catalog);
		if (status != OATRACE_OK && plan->gpus.count > 1)
			oat_error_at(err, "%s", planner.gpu->device.pci_address);
		OAT_TRY(status);
	}
	if (plan->stalls.count * plan->pass_count > OAT_MAX_STREAMS)
		return oat_fail(err, OATRACE_ERR_LIMIT,
				"a recording holds at most %d stall streams; ask for fewer sets", OAT_MAX_STREAMS);
	return OATRACE_OK;
}

void oat_plan_free(struct oat_plan *plan)
{
	free(plan->sources.items);
	free(plan->stalls.items);
	oat_gpus_close(&plan->gpus);
	oat_metadata_free(&plan->metadata);
}
