#include <stdlib.h>

#include "format/codec.h"
#include "tests/unit/recording.h"
#include "tests/unit/support.h"

struct bench {
	struct oat_metadata metadata;
	struct oat_block_pool pool;
	struct oat_arena arena;
	struct oat_block *block;
	uint8_t reports[OAT_BLOCK_ROWS * OAT_MAX_REPORT], back[OAT_BLOCK_ROWS * OAT_MAX_REPORT];
	struct oat_packed packed;
};

static struct bench bench;

static void begin(enum oat_layout_id layout, uint32_t rows)
{
	oat_metadata_init(&bench.metadata);
	bench.block = oat_block_get(&bench.pool, test_stream(&bench.metadata, layout));
	assert_non_null(bench.block);
	bench.block->rows = rows;
}

static void end(void)
{
	oat_block_unref(bench.block);
	oat_block_pool_free(&bench.pool);
	oat_arena_free(&bench.arena);
	oat_metadata_free(&bench.metadata);
}

/* Each field is still, constant, noisy, bursty or random, at any width, and changes its ways now and then. */
static void invent_reports(uint64_t *seed)
{
	const struct oat_layout *layout = &bench.block->stream->layout;
	uint64_t calm = 1 + test_random(seed) % 300, widest = 1 + test_random(seed) % 64;

	for (uint32_t index = 0; index < layout->field_count; index++) {
		uint64_t value = test_random(seed), level = 0, noise = 0;

		oat_field_write(&layout->fields[index], bench.block->previous, value);
		for (size_t row = 0; row < bench.block->rows; row++) {
			if (row % calm == 0 && index % 4) {
				level = test_random(seed) & oat_mask((unsigned)(test_random(seed) % (widest + 1)));
				noise = oat_mask((unsigned)(test_random(seed) % (widest + 1)));
			}
			value += row / 50 % 3 == 1 && calm % 2 ? 0 : level + (test_random(seed) & noise);
			oat_field_write(&layout->fields[index], bench.reports + row * layout->size, value);
		}
	}
}

static void pack(void)
{
	const uint8_t *rows[OAT_BLOCK_ROWS];

	for (size_t row = 0; row < bench.block->rows; row++)
		rows[row] = bench.reports + row * bench.block->stream->layout.size;
	oat_block_load(bench.block, rows);
	assert_true(oat_pack_block(bench.block, &bench.arena, &bench.packed));
}

TEST(every_layout_covers_each_byte_once)
{
	for (enum oat_layout_id id = OAT_LAYOUT_NONE + 1; id < OAT_LAYOUT_COUNT; id++) {
		static struct oat_layout layout;

		oat_layout_resolve(id, &layout);
		assert_true(oat_layout_is_sound(&layout));
		layout.fields[1].low = layout.fields[0].low;
		assert_false(oat_layout_is_sound(&layout));
	}
}

TEST(any_reports_come_back_bit_for_bit)
{
	for (uint64_t trial = 0; trial < 140; trial++) {
		uint64_t seed = trial;

		begin(1 + trial % (OAT_LAYOUT_COUNT - 1),
		      trial % 3 ? 1 + (uint32_t)(test_random(&seed) % 200) : OAT_BLOCK_ROWS - (uint32_t)(trial % 9));
		invent_reports(&seed);
		pack();
		memset(bench.block->planes, 0xff, sizeof bench.block->planes);
		assert_true(oat_unpack_block(bench.block, &bench.packed));
		oat_block_store(bench.block, bench.back);
		assert_memory_equal(bench.back, bench.reports,
				    (size_t)bench.block->rows * bench.block->stream->layout.size);
		end();
	}
}

TEST(deltas_are_taken_modulo_each_counters_width)
{
	uint64_t seed = 7;

	begin(OAT_LAYOUT_A24U40, 100);
	invent_reports(&seed);
	pack();
	/* A4 has its low word at byte 32 and its top byte at 164. A36 has the place of the top bytes of A0 to A3. */
	const struct oat_layout *layout = &bench.block->stream->layout;

	for (uint32_t row = 1; row < bench.block->rows; row++) {
		const uint8_t *after = bench.reports + row * 256, *before = after - 256;
		uint64_t a4 = ((uint64_t)after[164] << 32 | oat_load32(after + 32)) -
			      ((uint64_t)before[164] << 32 | oat_load32(before + 32));

		assert_int_equal(oat_block_delta(bench.block, (uint32_t)oat_layout_find(layout, "A4"), row),
				 a4 & 0xffffffffff);
		assert_int_equal(oat_block_delta(bench.block, (uint32_t)oat_layout_find(layout, "A36"), row),
				 (uint32_t)(oat_load32(after + 160) - oat_load32(before + 160)));
	}
	end();
}

TEST(bytes_that_are_cut_short_are_refused)
{
	uint64_t seed = 3;

	begin(OAT_LAYOUT_A32U40, 77);
	invent_reports(&seed);
	pack();
	for (size_t cut = 0; cut < bench.packed.control_size + bench.packed.words_size; cut++) {
		struct oat_packed part = bench.packed;
		bool cuts_control = cut < part.control_size;
		size_t size = cuts_control ? cut : cut - part.control_size;
		uint8_t *copy = malloc(size + !size), **bytes = cuts_control ? &part.control : &part.words;

		*bytes = memcpy(copy, *bytes, size);
		*(cuts_control ? &part.control_size : &part.words_size) = size;
		assert_false(oat_unpack_block(bench.block, &part));
		free(copy);
	}
	end();
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_layout_covers_each_byte_once),
		cmocka_unit_test(any_reports_come_back_bit_for_bit),
		cmocka_unit_test(deltas_are_taken_modulo_each_counters_width),
		cmocka_unit_test(bytes_that_are_cut_short_are_refused),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
