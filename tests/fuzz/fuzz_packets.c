/*
 * What lies behind the checksums. The input is a recording as `zstd -dc` gives it, and is wrapped into valid frames,
 * one for each label. It gets a true index, unless it brings its own, of which only the sizes are put right.
 */
#include "format/index.h"
#include "tests/fuzz/fuzz.h"

struct wrapper {
	struct oat_buffer file, plain;
	struct oat_index index;
	struct oat_frame input, opened;
	struct oat_label last;
	uint64_t index_offset;
};

static void end_frame(struct wrapper *wrapper)
{
	static ZSTD_CCtx *zstd;
	size_t room = ZSTD_compressBound(wrapper->plain.size);
	char *stored = oat_buffer_room(&wrapper->file, room);

	if (!wrapper->plain.size)
		return;
	zstd = zstd ? zstd : ZSTD_createCCtx();
	ZSTD_CCtx_setParameter(zstd, ZSTD_c_checksumFlag, 1);
	ZSTD_CCtx_setParameter(zstd, ZSTD_c_compressionLevel, -1);
	size_t size = ZSTD_compress2(zstd, stored, room, wrapper->plain.bytes, wrapper->plain.size);

	REQUIRE(!ZSTD_isError(size));
	if (!wrapper->index_offset) {
		if (oat_frame_open(&wrapper->opened, stored, size, NULL) == OATRACE_OK)
			wrapper->last = wrapper->opened.label;
		REQUIRE(oat_index_add_entry(&wrapper->index, &wrapper->last, wrapper->file.size, size));
		REQUIRE(!wrapper->last.kind || oat_index_add_total(&wrapper->index, &wrapper->last));
	}
	wrapper->file.size += size;
	wrapper->plain.size = 0;
}

static void add_packet(struct wrapper *wrapper, const Oatrace__Packet *packet, const uint8_t *bytes, size_t size)
{
	if (packet && packet->label) {
		end_frame(wrapper);
		if (packet->label->kind == OATRACE__LABEL__KIND__INDEX && !wrapper->index_offset)
			wrapper->index_offset = wrapper->file.size;
	}
	if (!packet || !packet->index) {
		oat_buffer_add(&wrapper->plain, bytes, size);
		return;
	}
	for (size_t i = 0; i < OAT_MIN(packet->index->n_sizes, wrapper->index.entries.count); i++)
		packet->index->sizes[i] = wrapper->index.entries.items[i].size;
	oat_put_packet(&wrapper->plain, packet);
}

static void add_index(struct wrapper *wrapper)
{
	struct oat_label label = { .recording = wrapper->last.recording,
				   .sequence = wrapper->index.entries.count,
				   .kind = OATRACE__LABEL__KIND__INDEX,
				   .tally.reports = 1 };
	Oatrace__Packet packet = OATRACE__PACKET__INIT;
	Oatrace__Label message;
	size_t next = 0;

	wrapper->index_offset = wrapper->file.size;
	oat_label_to_proto(&label, &message);
	packet.label = &message;
	oat_put_packet(&wrapper->plain, &packet);
	REQUIRE(oat_index_put(&wrapper->index, &next, wrapper->index.entries.count, &wrapper->plain));
	end_frame(wrapper);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	struct wrapper wrapper = { .input = { .body = bytes, .body_size = size } };

	for (size_t start = 0, end = 0; start < size; start = end) {
		const Oatrace__Packet *packet = NULL;

		if (oat_frame_next(&wrapper.input, &end, &packet, NULL) != OATRACE_OK && end == start)
			end = size;
		add_packet(&wrapper, packet, bytes + start, end - start);
	}
	end_frame(&wrapper);
	if (!wrapper.index_offset && wrapper.index.entries.count)
		add_index(&wrapper);
	struct oat_trailer trailer = oat_make_trailer(wrapper.index_offset, wrapper.last.recording);

	oat_buffer_add(&wrapper.file, &trailer, sizeof trailer);
	fuzz_recording(wrapper.file.bytes, wrapper.file.size);
	oat_buffer_free(&wrapper.file);
	oat_buffer_free(&wrapper.plain);
	oat_index_free(&wrapper.index);
	oat_frame_free(&wrapper.input);
	oat_frame_free(&wrapper.opened);
	return 0;
}
