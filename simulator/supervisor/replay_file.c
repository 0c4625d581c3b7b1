/* One pass over an IGT recording before it is replayed. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "simulator/kernel/replay.h"
#include "simulator/supervisor/supervisor.h"

/* The records that describe a recording follow each other in this order, from a number that tells the driver. */
enum { VERSION, DEVICE, TOPOLOGY, CORRELATION, I915_VERSION = 65536, XE_VERSION = 4 };

#define bad(err, ...) oat_fail((err), OATRACE_ERR_FORMAT, __VA_ARGS__)

/* How well a PCI id fits a platform: relatives share the high byte, and close ones more. */
static int kinship(const struct sim_platform *platform, uint32_t id)
{
	uint32_t difference = (id ^ platform->pci_id) & 0xffff;

	if (difference < 256)
		return difference ? __builtin_clz(difference) : 32;
	return id >> 8 && memchr(platform->other_id_prefixes, (int)(id >> 8), sizeof platform->other_id_prefixes);
}

static enum oatrace_status read_device(const uint8_t *bytes, struct sim_machine *machine, struct oatrace_error *err)
{
	uint32_t id = oat_load32(bytes + 8), number = oat_load32(bytes + 32);
	int best = -1;

	for (const struct sim_platform *platform = sim_platforms; platform < sim_platforms + sim_platform_count;
	     platform++) {
		for (unsigned i = 0; i < sim_format_count; i++) {
			const struct sim_format *format = &sim_formats[i];

			if (number == SIM_NO_FORMAT ||
			    (machine->driver == SIM_XE ? format->igt_xe : format->numbers[SIM_I915]) != number ||
			    !sim_within(format->versions, platform->version) ||
			    !sim_platform_has_driver(platform, machine->driver) || kinship(platform, id) <= best)
				continue;
			best = kinship(platform, id);
			machine->platform = platform;
			sim->replay.format = i;
		}
	}
	machine->oa_hz = machine->cs_hz = oat_load64(bytes);
	machine->pci_id = id;
	machine->revision = oat_load32(bytes + 12);
	machine->min_mhz = oat_load32(bytes + 16) / 1000000;
	machine->max_mhz = oat_load32(bytes + 20) / 1000000;
	if (!machine->platform)
		return bad(err, "its report format, %u, is unknown", number);
	if (machine->oa_hz < 1000 || machine->oa_hz > OAT_NS_PER_S)
		return bad(err, "its timestamp frequency, %" PRIu64 " Hz, is impossible", machine->oa_hz);
	return OATRACE_OK;
}

static void read_set(const struct sim_record *record)
{
	enum { UUID_AT = 292 };
	char *uuid = sim->replay.uuid;

	if (record->size >= SIM_RECORD_HEADER + UUID_AT + SIM_UUID_LENGTH)
		memcpy(uuid, record->payload + UUID_AT, SIM_UUID_LENGTH);
	if (strspn(uuid, "0123456789abcdefABCDEF-") != SIM_UUID_LENGTH)
		*uuid = '\0';
}

static bool bit_at(const uint8_t *bytes, size_t size, size_t byte, size_t bit)
{
	return byte + bit / 8 < size && bytes[byte + bit / 8] >> bit % 8 & 1;
}

static enum oatrace_status read_topology(const uint8_t *bytes, size_t size, struct sim_machine *machine,
					 struct oatrace_error *err)
{
	struct {
		uint16_t flags, slices, cores, eus, core_offset, core_stride, eu_offset, eu_stride;
	} head;
	struct sim_topology *topology = &machine->topology;

	memcpy(&head, bytes, sizeof head);
	bytes += sizeof head;
	size -= sizeof head;
	/* xe has one flat mask, whatever number of slices the file claims. */
	head.slices = machine->driver == SIM_XE ? 1 : head.slices;
	if (head.slices > 64 || head.cores > 64 || head.slices * head.cores > SIM_MAX_CORES || head.eus > 16)
		return bad(err, "its topology is larger than any GPU's");
	*topology = (struct sim_topology){ head.slices, head.cores, head.eus, { 0 } };
	for (size_t i = 0; i < (size_t)head.slices * head.cores; i++) {
		size_t slice = i / head.cores;
		bool present = bit_at(bytes, size, 0, slice) &&
			       bit_at(bytes, size, head.core_offset + slice * head.core_stride, i % head.cores);

		for (size_t eu = 0; present && eu < head.eus; eu++)
			topology->eus[i] |=
				(uint16_t)(bit_at(bytes, size, head.eu_offset + i * head.eu_stride, eu) << eu);
	}
	return OATRACE_OK;
}

/* A correlation out of order would turn the clocks back, so it is left out. */
static void add_correlation(uint64_t offset, const uint8_t *bytes)
{
	size_t *count = &sim->replay.correlation_count;
	struct sim_correlation next = { offset, oat_load64(bytes), oat_load64(bytes + 8) & oat_mask(56), 0 };

	if (*count < SIM_MAX_CORRELATIONS && next.cpu_ns < UINT64_C(1) << 62 &&
	    (!*count || next.cpu_ns > sim->correlations[*count - 1].cpu_ns))
		sim->correlations[(*count)++] = next;
}

/* Undoes the wraps. What is then still far from the CPU's clock has restarted, as after a suspend. */
static void follow(struct sim_correlation *next, const struct sim_correlation *before, uint64_t hz)
{
	uint64_t elapsed = oat_scale(next->cpu_ns - before->cpu_ns, hz, OAT_NS_PER_S);
	uint64_t expected = before->ticks - before->skew + elapsed;
	uint64_t wraps = expected > next->ticks ? (expected - next->ticks + (UINT64_C(1) << 35)) >> 36 : 0;
	uint64_t unwrapped = next->ticks + (wraps << 36);

	if (OAT_MAX(unwrapped, expected) - OAT_MIN(unwrapped, expected) > hz / 4 + elapsed / 512) {
		next->skew = before->ticks + elapsed - next->ticks;
		next->ticks += next->skew;
	} else {
		next->skew = before->skew;
		next->ticks = OAT_MAX(unwrapped + next->skew, before->ticks);
	}
}

/* Correlations count the command streamer's ticks, in 36 bits, and the file does not say how fast those are. */
static void convert_correlations(struct sim_machine *machine)
{
	struct sim_correlation *all = sim->correlations;
	size_t count = sim->replay.correlation_count;
	unsigned shift = machine->platform->oa_shift;

	if (shift && count > 1 && (all[1].ticks - all[0].ticks) & oat_mask(36)) {
		double hz = (double)((all[1].ticks - all[0].ticks) & oat_mask(36)) * 1e9 /
			    (double)(all[1].cpu_ns - all[0].cpu_ns);
		long measured = lround(log2((double)machine->oa_hz / hz));

		shift = measured >= 0 && measured <= 3 ? (unsigned)measured : shift;
	}
	machine->cs_hz = machine->oa_hz >> shift;
	for (size_t i = 1; i < count; i++)
		follow(&all[i], &all[i - 1], machine->cs_hz);
	for (size_t i = 0; i < count; i++) {
		all[i].ticks <<= shift;
		all[i].skew <<= shift;
	}
}

static enum oatrace_status read_record(uint64_t offset, const struct sim_record *record, struct sim_machine *machine,
				       struct oatrace_error *err)
{
	static const size_t least[] = { [VERSION] = 4, [DEVICE] = 36, [TOPOLOGY] = 16, [CORRELATION] = 16 };
	uint32_t kind = record->type - (machine->driver == SIM_XE ? XE_VERSION : I915_VERSION);
	size_t size = record->size - SIM_RECORD_HEADER;

	if (record->type == SIM_RECORD_SAMPLE && !machine->platform)
		return bad(err, "it has reports before it names its device");
	if (record->type == SIM_RECORD_SAMPLE ? size != sim_formats[sim->replay.format].size
					      : kind <= CORRELATION && size < least[kind])
		return bad(err, "the record at byte %" PRIu64 " has the wrong size, %zu", offset, record->size);
	if (kind == DEVICE && !machine->platform) {
		read_set(record);
		return read_device(record->payload, machine, err);
	}
	if (kind == TOPOLOGY)
		return read_topology(record->payload, size, machine, err);
	if (kind == CORRELATION)
		add_correlation(offset, record->payload);
	return OATRACE_OK;
}

static enum oatrace_status scan(const char *name, struct sim_machine *machine, const struct oatrace_notes *notes,
				struct oatrace_error *err)
{
	struct sim_replay *replay = &sim->replay;
	struct sim_record record;
	uint64_t offset = 0;

	if (!sim_replay_record(0, &record) || (record.type != I915_VERSION && record.type != XE_VERSION) ||
	    record.size != 16)
		return bad(err, "it is not a file of i915-perf-recorder or xe-perf-recorder");
	machine->driver = record.type == XE_VERSION ? SIM_XE : SIM_I915;
	for (; sim_replay_record(offset, &record); offset += record.size)
		OAT_TRY(read_record(offset, &record, machine, err));
	if (replay->end - offset >= SIM_RECORD_HEADER && record.size < SIM_RECORD_HEADER)
		return bad(err, "the record at byte %" PRIu64 " has the wrong size, %zu", offset, record.size);
	if (!machine->platform || !replay->correlation_count)
		return bad(err, "it has no %s", machine->platform ? "clock correlation" : "device record");
	if (offset < replay->end)
		oat_note(notes, "%s is cut short; replaying its first %" PRIu64 " bytes", name, offset);
	replay->end = offset;
	convert_correlations(machine);
	return OATRACE_OK;
}

/* Every process of the simulation must be able to read the file anywhere, so a pipe is copied first. */
static bool make_seekable(const char *name)
{
	struct sim_replay *replay = &sim->replay;
	int in = strcmp(name, "-") ? open(name, O_RDONLY | O_CLOEXEC) : dup(STDIN_FILENO);
	struct stat status;
	bool done = in >= 0 && !fstat(in, &status);

	if (done && S_ISREG(status.st_mode) && strcmp(name, "-") && realpath(name, replay->path)) {
		replay->end = (uint64_t)status.st_size;
	} else if (done) {
		snprintf(replay->path, sizeof replay->path, "%s", sim_path("/replay").text);

		FILE *out = fopen(replay->path, "we");
		ssize_t got = -1;

		while (out && (got = read(in, replay->window, sizeof replay->window)) > 0 &&
		       fwrite(replay->window, (size_t)got, 1, out))
			replay->end += (uint64_t)got;
		done = out && !fclose(out) && !got;
	}
	if (in >= 0)
		close(in);
	return done;
}

enum oatrace_status sim_load_replay(const char *name, struct sim_machine *machine, const struct oatrace_notes *notes,
				    struct oatrace_error *err)
{
	sim->replay.active = true;

	enum oatrace_status status = make_seekable(name) ? scan(name, machine, notes, err)
							 : oat_fail(err, OATRACE_ERR_IO, "%s", strerror(errno));

	if (status != OATRACE_OK)
		oat_error_at(err, "cannot replay %s", name);
	return status;
}
