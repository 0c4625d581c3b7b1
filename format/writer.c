#include "format/writer.h"

#include <stdlib.h>
#include <xxhash.h>

#include "format/index.h"
#include "format/packets.h"

enum {
	HELD_BYTES = 128 << 10,
	/* Packed bits leave nothing to entropy coding, and a negative level spares the reader from undoing it. */
	PACKED_LEVEL = -1,
	PLAIN_LEVEL = 3,
	/* Far enough apart that one bad sector or page cannot take two copies. */
	FIRST_METADATA_DISTANCE = 16 << 10,
};

struct held {
	struct oat_label label;
	struct oat_buffer body;
};

struct oat_writer {
	struct oat_writer_options options;
	const struct oat_metadata *metadata;
	struct oat_index index;
	uint64_t size, sequence;
	uint64_t metadata_due; /* the size at which the next copy is written */
	OAT_ARRAY(struct held) held;
	struct oatrace_error failure; /* the sink's */

	ZSTD_CCtx *zstd;
	struct oat_arena scratch;
	struct oat_buffer body, plain, stored, noise;
	struct oat_frame copied;
};

/* After a failed write the file ends in part of a frame, so nothing more may follow. */
static enum oatrace_status emit(struct oat_writer *writer, const void *bytes, size_t size, struct oatrace_error *err)
{
	if (writer->failure.status == OATRACE_OK)
		writer->failure.status =
			writer->options.sink.write(writer->options.sink.user, bytes, size, &writer->failure);
	if (writer->failure.status != OATRACE_OK)
		return oat_fail(err, writer->failure.status, "%s", writer->failure.message);
	writer->size += size;
	return OATRACE_OK;
}

static enum oatrace_status compress(struct oat_writer *writer, int level, struct oatrace_error *err)
{
	size_t room = ZSTD_compressBound(writer->plain.size);

	writer->stored.size = 0;
	if (writer->plain.failed || !oat_buffer_room(&writer->stored, room))
		return oat_no_memory(err);
	if (writer->plain.size > OAT_MAX_FRAME)
		return oat_fail(err, OATRACE_ERR_LIMIT, "a frame would be larger than %d MiB", OAT_MAX_FRAME >> 20);
	ZSTD_CCtx_setParameter(writer->zstd, ZSTD_c_compressionLevel, level);
	ZSTD_CCtx_setParameter(writer->zstd, ZSTD_c_checksumFlag, 1);
	size_t size = ZSTD_compress2(writer->zstd, writer->stored.bytes, room, writer->plain.bytes, writer->plain.size);

	if (ZSTD_isError(size))
		return oat_fail(err, OATRACE_ERR_NOMEM, "cannot compress: %s", ZSTD_getErrorName(size));
	writer->stored.size = size;
	return OATRACE_OK;
}

static void make_noise(struct oat_buffer *noise, size_t size)
{
	while (!noise->failed && noise->size < size)
		oat_buffer_add(noise, &(uint64_t){ XXH3_64bits_withSeed("", 0, noise->size) }, sizeof(uint64_t));
}

/* Readers refuse a frame that expands too far, so the rare one that would is padded. */
static enum oatrace_status make_frame(struct oat_writer *writer, const struct oat_label *label, const void *body,
				      size_t size, struct oatrace_error *err)
{
	Oatrace__Packet packet = OATRACE__PACKET__INIT;
	Oatrace__Label message;

	oat_label_to_proto(label, &message);
	packet.label = &message;
	for (;;) {
		writer->plain.size = 0;
		oat_put_packet(&writer->plain, &packet);
		oat_buffer_add(&writer->plain, body, size);
		OAT_TRY(compress(writer, label->kind == OATRACE__LABEL__KIND__REPORTS ? PACKED_LEVEL : PLAIN_LEVEL,
				 err));
		size_t least = oat_frame_least_size(label, &writer->plain);

		if (writer->stored.size >= least)
			return OATRACE_OK;
		message.has_padding = true;
		message.padding.len += least - writer->stored.size + least / 32;
		make_noise(&writer->noise, message.padding.len);
		message.padding.data = (uint8_t *)writer->noise.bytes;
		if (writer->noise.failed)
			return oat_no_memory(err);
	}
}

static enum oatrace_status write_frame(struct oat_writer *writer, struct oat_label label, const void *body, size_t size,
				       struct oatrace_error *err)
{
	const struct oat_label *total = oat_index_total(&writer->index, label.kind, label.series);
	uint64_t offset = writer->size;

	label.recording = writer->options.id;
	label.sequence = writer->sequence;
	label.origin = oat_earliest(total ? total->origin : 0, label.begin);
	label.oldest_reader = label.kind == OATRACE__LABEL__KIND__METADATA ? OAT_FORMAT_VERSION : 0;
	OAT_TRY(make_frame(writer, &label, body, size, err));
	if (label.kind != OATRACE__LABEL__KIND__INDEX && !writer->options.frames_only &&
	    (!oat_index_add_total(&writer->index, &label) ||
	     !oat_index_add_entry(&writer->index, &label, offset, writer->stored.size)))
		return oat_no_memory(err);
	writer->sequence++;
	return emit(writer, writer->stored.bytes, writer->stored.size, err);
}

static struct oat_buffer *fresh_body(struct oat_writer *writer)
{
	oat_arena_reset(&writer->scratch);
	writer->body.size = 0;
	return &writer->body;
}

static enum oatrace_status write_body(struct oat_writer *writer, uint32_t kind, struct oatrace_error *err)
{
	if (writer->body.failed)
		return oat_no_memory(err);
	return write_frame(writer, (struct oat_label){ .kind = kind, .tally.reports = 1 }, writer->body.bytes,
			   writer->body.size, err);
}

/* A recording that no reader would take must fail before it begins. */
static enum oatrace_status check_metadata(const struct oat_buffer *body, struct oatrace_error *err)
{
	struct oat_frame frame = { .body = (const uint8_t *)body->bytes, .body_size = body->size };
	const Oatrace__Packet *packet;
	enum oatrace_status status = oat_frame_next(&frame, &(size_t){ 0 }, &packet, err);

	if (status == OATRACE_OK)
		status = oat_check_metadata_limits(packet->metadata, err);
	if (status == OATRACE_ERR_LIMIT)
		oat_error_at(err, "choose fewer sets or counters for the recording");
	oat_frame_free(&frame);
	return status;
}

enum oatrace_status oat_writer_describe(struct oat_writer *writer, struct oatrace_error *err)
{
	if (writer->options.frames_only)
		return OATRACE_OK;
	oat_put_metadata(fresh_body(writer), writer->metadata, &writer->scratch);
	if (!writer->body.failed)
		OAT_TRY(check_metadata(&writer->body, err));
	OAT_TRY(write_body(writer, OATRACE__LABEL__KIND__METADATA, err));
	writer->metadata_due = writer->size + FIRST_METADATA_DISTANCE;
	return OATRACE_OK;
}

enum oatrace_status oat_writer_frame(struct oat_writer *writer, const struct oat_label *label, const void *body,
				     size_t size, struct oatrace_error *err)
{
	OAT_TRY(write_frame(writer, *label, body, size, err));
	if (writer->size < writer->metadata_due)
		return OATRACE_OK;
	/* Copies come ever more rarely, so that a file that is never finished has several and a large one few. */
	OAT_TRY(oat_writer_describe(writer, err));
	writer->metadata_due = 64 * writer->size;
	return OATRACE_OK;
}

enum oatrace_status oat_writer_open(const struct oat_writer_options *options, const struct oat_metadata *metadata,
				    struct oat_writer **out, struct oatrace_error *err)
{
	struct oat_writer *writer = calloc(1, sizeof *writer);

	*out = NULL;
	if (!writer)
		return oat_no_memory(err);
	writer->options = *options;
	writer->metadata = metadata;
	writer->zstd = ZSTD_createCCtx();
	enum oatrace_status status = writer->zstd ? oat_writer_describe(writer, err) : oat_no_memory(err);

	if (status == OATRACE_OK)
		*out = writer;
	else
		oat_writer_destroy(writer);
	return status;
}

void oat_writer_destroy(struct oat_writer *writer)
{
	if (!writer)
		return;
	for (size_t i = 0; i < writer->held.count; i++)
		oat_buffer_free(&writer->held.items[i].body);
	free(writer->held.items);
	oat_index_free(&writer->index);
	ZSTD_freeCCtx(writer->zstd);
	oat_arena_free(&writer->scratch);
	oat_buffer_free(&writer->body);
	oat_buffer_free(&writer->plain);
	oat_buffer_free(&writer->stored);
	oat_buffer_free(&writer->noise);
	oat_frame_free(&writer->copied);
	free(writer);
}

enum oatrace_status oat_writer_block(struct oat_writer *writer, uint32_t stream, const struct oat_block *block,
				     struct oatrace_error *err)
{
	struct oat_label label = oat_block_label(block, stream);

	oat_put_block(fresh_body(writer), block, &writer->scratch);
	if (writer->body.failed)
		return oat_no_memory(err);
	return oat_writer_frame(writer, &label, writer->body.bytes, writer->body.size, err);
}

static enum oatrace_status release(struct oat_writer *writer, struct held *held, struct oatrace_error *err)
{
	if (held->body.failed)
		return oat_no_memory(err);
	if (held->label.tally.reports)
		OAT_TRY(oat_writer_frame(writer, &held->label, held->body.bytes, held->body.size, err));
	held->label.tally.reports = 0;
	held->body.size = 0;
	return OATRACE_OK;
}

enum oatrace_status oat_writer_hold(struct oat_writer *writer, uint32_t kind, uint32_t series, uint64_t begin,
				    uint64_t end, struct oat_buffer **body, struct oatrace_error *err)
{
	size_t at = writer->held.count;

	while (at &&
	       (writer->held.items[at - 1].label.kind != kind || writer->held.items[at - 1].label.series != series))
		at--;
	if (!at && !OAT_PUSH(writer->held, (struct held){ .label = { .kind = kind, .series = series } }))
		return oat_no_memory(err);
	struct held *held = &writer->held.items[(at ? at : writer->held.count) - 1];

	if (held->body.size >= HELD_BYTES)
		OAT_TRY(release(writer, held, err));
	bool is_first = !held->label.tally.reports++;

	held->label.begin = is_first ? begin : OAT_MIN(held->label.begin, begin);
	held->label.end = is_first ? end : OAT_MAX(held->label.end, end);
	*body = &held->body;
	return OATRACE_OK;
}

enum oatrace_status oat_writer_correlation(struct oat_writer *writer, uint32_t stream,
					   const struct oat_correlation *correlation, struct oatrace_error *err)
{
	struct oat_buffer *body;

	OAT_TRY(oat_writer_hold(writer, OATRACE__LABEL__KIND__CORRELATIONS, stream, correlation->cpu_ns,
				correlation->cpu_ns, &body, err));
	oat_put_correlation(body, correlation);
	return OATRACE_OK;
}

enum oatrace_status oat_writer_marker(struct oat_writer *writer, uint32_t pass, const struct oat_marker *marker,
				      struct oatrace_error *err)
{
	struct oat_buffer *body;

	OAT_TRY(oat_writer_hold(writer, OATRACE__LABEL__KIND__MARKERS, pass, marker->cpu_ns, marker->cpu_ns, &body,
				err));
	oat_put_marker(body, marker);
	return OATRACE_OK;
}

enum oatrace_status oat_writer_processes(struct oat_writer *writer, uint32_t pass,
					 const struct oat_process_sample *sample, struct oatrace_error *err)
{
	struct oat_buffer *body;

	OAT_TRY(oat_writer_hold(writer, OATRACE__LABEL__KIND__PROCESSES, pass, sample->cpu_ns, sample->cpu_ns, &body,
				err));
	oat_arena_reset(&writer->scratch);
	oat_put_processes(body, sample, &writer->scratch);
	return OATRACE_OK;
}

enum oatrace_status oat_writer_loss(struct oat_writer *writer, uint32_t kind, uint32_t series, uint64_t begin,
				    uint64_t end, struct oatrace_error *err)
{
	struct oat_label label = {
		.kind = kind, .series = series, .begin = begin, .end = end, .tally.buffers_lost = 1
	};

	OAT_TRY(oat_writer_flush(writer, err));
	return oat_writer_frame(writer, &label, NULL, 0, err);
}

enum oatrace_status oat_writer_note(struct oat_writer *writer, uint64_t cpu_ns, const char *text,
				    struct oatrace_error *err)
{
	struct oat_buffer *body;

	OAT_TRY(oat_writer_hold(writer, OATRACE__LABEL__KIND__NOTES, 0, cpu_ns, cpu_ns, &body, err));
	oat_put_note(body, cpu_ns, text);
	return OATRACE_OK;
}

enum oatrace_status oat_writer_copy_frame(struct oat_writer *writer, const void *frame, size_t size,
					  struct oatrace_error *err)
{
	struct oat_frame *copied = &writer->copied;

	OAT_TRY(oat_frame_open(copied, frame, size, err));
	return oat_writer_frame(writer, &copied->label, copied->body, copied->body_size, err);
}

enum oatrace_status oat_writer_flush(struct oat_writer *writer, struct oatrace_error *err)
{
	for (size_t i = 0; i < writer->held.count; i++)
		OAT_TRY(release(writer, &writer->held.items[i], err));
	return OATRACE_OK;
}

enum oatrace_status oat_writer_finish(struct oat_writer *writer, struct oatrace_error *err)
{
	OAT_TRY(oat_writer_flush(writer, err));
	if (writer->options.frames_only)
		return OATRACE_OK;
	OAT_TRY(oat_writer_describe(writer, err));
	struct oat_trailer trailer = oat_make_trailer(writer->size, writer->options.id);

	for (size_t next = 0, count = writer->index.entries.count; next < count;) {
		if (!oat_index_put(&writer->index, &next, count, fresh_body(writer)))
			return oat_no_memory(err);
		OAT_TRY(write_body(writer, OATRACE__LABEL__KIND__INDEX, err));
	}
	return emit(writer, &trailer, sizeof trailer, err);
}
