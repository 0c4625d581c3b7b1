/*
 * The column codec. The input is a layout, a number of rows and the size of the control part, in five bytes, and then
 * the two parts. Whatever unpacks must pack and unpack again to the same reports; so must the input, taken as reports.
 */
#include "format/codec.h"
#include "tests/fuzz/fuzz.h"

enum { HEAD = 5 };

static uint8_t reports[OAT_BLOCK_ROWS * OAT_MAX_REPORT], back[sizeof reports];

static uint8_t *exact_copy(const uint8_t *bytes, size_t size)
{
	uint8_t *copy = malloc(size + !size);

	REQUIRE(copy);
	return memcpy(copy, bytes, size);
}

static bool unpack(struct oat_block *block, const uint8_t *control, size_t control_size, const uint8_t *words,
		   size_t words_size)
{
	struct oat_packed packed = { exact_copy(control, control_size), exact_copy(words, words_size), control_size,
				     words_size };
	bool makes_sense = oat_unpack_block(block, &packed);

	free(packed.control);
	free(packed.words);
	return makes_sense;
}

static void round_trip(struct oat_block *block)
{
	static const uint8_t *rows[OAT_BLOCK_ROWS];
	size_t size = block->stream->layout.size;
	struct oat_arena arena = { 0 };
	struct oat_packed packed;

	for (size_t row = 0; row < block->rows; row++)
		rows[row] = reports + row * size;
	oat_block_load(block, rows);
	REQUIRE(oat_pack_block(block, &arena, &packed));
	REQUIRE(unpack(block, packed.control, packed.control_size, packed.words, packed.words_size));
	oat_block_store(block, back);
	REQUIRE(!memcmp(back, reports, block->rows * size));
	oat_arena_free(&arena);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	static struct oat_block_pool pool;
	static struct oat_stream stream;

	if (size < HEAD)
		return 0;
	oat_layout_resolve(1 + bytes[0] % (OAT_LAYOUT_COUNT - 1), &stream.layout);
	struct oat_block *block = oat_block_get(&pool, &stream);
	size_t control_size = OAT_MIN(oat_load16(bytes + 3), size - HEAD);

	REQUIRE(block);
	block->rows = 1 + oat_load16(bytes + 1) % OAT_BLOCK_ROWS;
	if (unpack(block, bytes + HEAD, control_size, bytes + HEAD + control_size, size - HEAD - control_size)) {
		oat_block_store(block, reports);
		round_trip(block);
	} else if (bytes[0] & 0x80 && size >= stream.layout.size) {
		block->rows = (uint32_t)OAT_MIN(size / stream.layout.size, OAT_BLOCK_ROWS);
		memcpy(reports, bytes, (size_t)block->rows * stream.layout.size);
		round_trip(block);
	}
	oat_block_unref(block);
	return 0;
}
