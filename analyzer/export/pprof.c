/* EU stalls as a pprof profile: a function for each shader, a location for each address, and a value for each reason.
 */
#define ZLIB_CONST
#include <zlib.h>

#include "analyzer/export/export.h"
#include "analyzer/stalls/profile.h"
#include "base/text.h"
#include "pprof.pb-c.h"

enum { PIECE = 64 << 10, GZIP_WINDOW = 15 + 16, MEMORY_LEVEL = 8, MAPPING = 1 };

struct writer {
	const struct oat_profile *profile;
	const struct oat_sink *sink;
	struct oat_buffer plain, text;
	uint64_t strings, instruction_key;
	z_stream zlib;
};

static void put_piece(struct writer *writer, const Oatrace__Pprof__Profile *piece)
{
	char *room = oat_buffer_room(&writer->plain, oatrace__pprof__profile__get_packed_size(piece));

	if (room)
		writer->plain.size += oatrace__pprof__profile__pack(piece, (uint8_t *)room);
}

/* Returns its index. pprof prints strings as they are, and wants them in UTF-8. */
static uint64_t put_string(struct writer *writer, const char *text)
{
	Oatrace__Pprof__Profile piece = OATRACE__PPROF__PROFILE__INIT;

	writer->text.size = 0;
	oat_buffer_visible(&writer->text, text);
	piece.strings = (char *[]){ (char *)oat_buffer_string(&writer->text) };
	piece.n_strings = 1;
	writer->plain.failed |= writer->text.failed;
	put_piece(writer, &piece);
	return writer->strings++;
}

static void name_type(struct writer *writer, Oatrace__Pprof__ValueType *type, const char *name)
{
	oatrace__pprof__value_type__init(type);
	OAT_PUT(type, type_index, put_string(writer, name));
	OAT_PUT(type, unit_index, put_string(writer, "count"));
}

/* The sum is the last type, which is the one that pprof shows by default. */
static void put_head(struct writer *writer)
{
	const struct oat_profile *profile = writer->profile;
	Oatrace__Pprof__Profile piece = OATRACE__PPROF__PROFILE__INIT;
	Oatrace__Pprof__Mapping mapping = OATRACE__PPROF__MAPPING__INIT;
	Oatrace__Pprof__ValueType types[OAT_REASONS + 1], *pointers[OAT_REASONS + 1], period;
	const struct oat_stall_stream *stream = &profile->sources.items[0].stream;
	const struct oat_device *device = profile->file->metadata.devices.items[stream->device];
	uint64_t comments[2];

	put_string(writer, "");
	writer->instruction_key = put_string(writer, "instruction");
	piece.sample_types = pointers;
	for (size_t i = 0; i <= OAT_REASONS; i++) {
		if (i == OAT_REASONS || profile->has_reason[i])
			name_type(writer, pointers[piece.n_sample_types++] = &types[i],
				  i < OAT_REASONS ? oat_reasons[i].name : "sum");
	}
	name_type(writer, piece.period_type = &period, "cycles");
	OAT_PUT(&piece, period, stream->cycles);
	OAT_PUT(&piece, duration_ns, profile->duration_ns / profile->sources.count);
	piece.comment_indexes = comments;
	if (device->simulated)
		comments[piece.n_comment_indexes++] = put_string(writer, "The GPU was simulated.");
	if (profile->totals.drops)
		comments[piece.n_comment_indexes++] =
			put_string(writer, "Records were dropped, so counts are too low.");

	/* Without these flags, pprof would look for a program in which to find the names. */
	OAT_PUT(&mapping, id, MAPPING);
	OAT_PUT(&mapping, limit, profile->address_mask);
	OAT_PUT(&mapping, file_index, put_string(writer, "[gpu]"));
	OAT_PUT(&mapping, has_functions, true);
	OAT_PUT(&mapping, has_files, true);
	OAT_PUT(&mapping, has_lines, true);
	piece.mappings = (Oatrace__Pprof__Mapping *[]){ &mapping };
	piece.n_mappings = 1;
	put_piece(writer, &piece);
}

static uint64_t id_of(const struct writer *writer, const struct oat_owner *owner)
{
	return (uint64_t)(owner - writer->profile->owners.items) + 1;
}

/* Its file is the dump, so that `pprof -list` annotates the assembly. */
static void put_function(struct writer *writer, const struct oat_owner *owner)
{
	Oatrace__Pprof__Profile piece = OATRACE__PPROF__PROFILE__INIT;
	Oatrace__Pprof__Function function = OATRACE__PPROF__FUNCTION__INIT;

	OAT_PUT(&function, id, id_of(writer, owner));
	OAT_PUT(&function, name_index, put_string(writer, owner->name));
	if (owner->instructions) {
		OAT_PUT(&function, file_index, put_string(writer, owner->shader->source));
		OAT_PUT(&function, first_line, owner->instructions->line);
	}
	piece.functions = (Oatrace__Pprof__Function *[]){ &function };
	piece.n_functions = 1;
	put_piece(writer, &piece);
}

static void put_site(struct writer *writer, const struct oat_site *site, uint64_t id)
{
	Oatrace__Pprof__Profile piece = OATRACE__PPROF__PROFILE__INIT;
	Oatrace__Pprof__Location location = OATRACE__PPROF__LOCATION__INIT;
	Oatrace__Pprof__Line line = OATRACE__PPROF__LINE__INIT;
	Oatrace__Pprof__Sample sample = OATRACE__PPROF__SAMPLE__INIT;
	Oatrace__Pprof__Label label = OATRACE__PPROF__LABEL__INIT;
	uint64_t values[OAT_REASONS + 1];

	OAT_PUT(&line, function, id_of(writer, site->owner));
	OAT_PUT(&location, id, id);
	OAT_PUT(&location, mapping, MAPPING);
	OAT_PUT(&location, address, site->address);
	location.line = &line;
	OAT_PUT(&sample, location, id);
	sample.values = values;
	for (size_t reason = 0; reason < OAT_REASONS; reason++) {
		if (writer->profile->has_reason[reason])
			values[sample.n_values++] = site->row->counts[reason];
	}
	values[sample.n_values++] = oat_stall_row_sum(site->row);
	if (site->instruction) {
		OAT_PUT(&line, number, site->instruction->line);
		OAT_PUT(&label, key_index, writer->instruction_key);
		OAT_PUT(&label, text_index, put_string(writer, site->instruction->text));
		sample.label = &label;
	}
	piece.locations = (Oatrace__Pprof__Location *[]){ &location };
	piece.samples = (Oatrace__Pprof__Sample *[]){ &sample };
	piece.n_locations = piece.n_samples = 1;
	put_piece(writer, &piece);
}

/* Compresses and writes what has gathered, once that is worth it or is the last. */
static enum oatrace_status drain(struct writer *writer, bool is_last, struct oatrace_error *err)
{
	uint8_t packed[PIECE / 4];

	if (writer->plain.failed)
		return oat_no_memory(err);
	if (writer->plain.size < PIECE && !is_last)
		return OATRACE_OK;
	writer->zlib.next_in = (const uint8_t *)writer->plain.bytes;
	writer->zlib.avail_in = (unsigned)writer->plain.size;
	writer->plain.size = 0;
	do {
		writer->zlib.next_out = packed;
		writer->zlib.avail_out = sizeof packed;
		deflate(&writer->zlib, is_last ? Z_FINISH : Z_NO_FLUSH);
		OAT_TRY(writer->sink->write(writer->sink->user, packed, sizeof packed - writer->zlib.avail_out, err));
	} while (!writer->zlib.avail_out);
	return OATRACE_OK;
}

static enum oatrace_status write_profile(struct writer *writer, struct oatrace_error *err)
{
	const struct oat_profile *profile = writer->profile;

	if (deflateInit2(&writer->zlib, Z_BEST_SPEED, Z_DEFLATED, GZIP_WINDOW, MEMORY_LEVEL, Z_DEFAULT_STRATEGY) !=
	    Z_OK)
		return oat_no_memory(err);
	put_head(writer);
	for (size_t i = 0; i < profile->owners.count; i++) {
		if (profile->owners.items[i].has_rows)
			put_function(writer, &profile->owners.items[i]);
		OAT_TRY(drain(writer, false, err));
	}
	for (size_t i = 0; i < profile->sites.count; i++) {
		put_site(writer, &profile->sites.items[i], i + 1);
		OAT_TRY(drain(writer, false, err));
	}
	return drain(writer, true, err);
}

enum oatrace_status oat_export_pprof(struct oatrace_file *file, const struct oatrace_convert_options *options,
				     const struct oat_sink *sink, struct oatrace_error *err)
{
	struct oat_profile profile;
	struct writer writer = { &profile, .sink = sink };
	enum oatrace_status status = oat_profile_for_export(&profile, file, options, err);

	if (status == OATRACE_OK)
		status = write_profile(&writer, err);
	deflateEnd(&writer.zlib);
	oat_buffer_free(&writer.plain);
	oat_buffer_free(&writer.text);
	oat_profile_free(&profile);
	return status;
}
