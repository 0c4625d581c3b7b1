/*
 * The column codec.
 *
 * A GPU works in phases (a pass, a kernel), and within one its counters keep their proportions while all rise and
 * fall with the load, the clock and the length of the interval. So a delta is predicted as a level, one for each plane
 * and phase, times a scale, one for each row. What is left is bit-packed in groups of eight rows. Any values at all
 * come back exactly; the prediction only decides the size.
 */
#ifndef FORMAT_CODEC_H
#define FORMAT_CODEC_H

#include "engine/block.h"
#include "format/bits.h"

enum {
	OAT_BLOCK_GROUPS = OAT_BLOCK_ROWS / OAT_LANES,
	OAT_SCALE_BITS = 10, /* a scale of 1 is stored as 1024 */
	OAT_NO_SPLIT = OAT_LANES,
	OAT_IDLE_GROUPS = 2,
};

/* The first control byte of a plane holds its mode, and above that how far its levels were shifted right. */
enum oat_plane_mode { OAT_PLANE_ZERO, OAT_PLANE_LEVELS, OAT_PLANE_SCALED, OAT_MODE_BITS = 2 };

/* A group of rows, and the phases that its lanes are in. */
struct oat_group {
	uint16_t row;
	uint16_t phase; /* of the lanes before `split`; the others are in the next */
	uint32_t split;
};

/* What all planes of a block share. */
struct oat_phases {
	uint32_t splits[OAT_BLOCK_GROUPS]; /* the lane at which a group begins a new phase, or OAT_NO_SPLIT */
	uint32_t scales[OAT_BLOCK_ROWS];
	uint32_t phase_count;

	/* Every group; those in which some scale is not zero; and the idle rest, in which a scaled plane is zero. */
	struct oat_group groups[3][OAT_BLOCK_GROUPS];
	uint32_t group_counts[3];
};

/* Derives the rest from the splits and scales of `rows` rows. False if a split is out of range. */
bool oat_phases_list_groups(struct oat_phases *phases, uint32_t rows);

/* Chooses splits and scales that suit a block. */
void oat_phases_find(struct oat_phases *phases, const struct oat_block *block);

/* Room for the levels of every phase, and for padding. */
typedef uint32_t oat_levels[OAT_BLOCK_GROUPS + 2 * OAT_SEQUENCE_STEP];

/* A plane's levels, in the form that is quickest to predict from. */
struct oat_predictor {
	oat_levels levels, rises; /* shifted left; a rise leads to the next level */
	uint32_t right;
};

OAT_INLINE void oat_predictor_init(struct oat_predictor *predictor, const uint32_t *levels, uint32_t count, bool scaled,
				   uint32_t shift)
{
	uint32_t absorbed = scaled ? OAT_MIN(shift, (uint32_t)OAT_SCALE_BITS) : 0;

	predictor->right = scaled ? OAT_SCALE_BITS - absorbed : 0;
	for (uint32_t i = 0; i < count; i++)
		predictor->levels[i] = levels[i] << (shift - absorbed);
	for (uint32_t i = 0; i + 1 < count; i++)
		predictor->rises[i] = (levels[i + 1] - levels[i]) << (shift - absorbed);
	predictor->rises[count - 1] = 0;
}

OAT_INLINE void oat_predict(const struct oat_phases *phases, struct oat_group group,
			    const struct oat_predictor *predictor, bool scaled, uint32_t right, oat_u32x8 *prediction)
{
	*prediction = predictor->levels[group.phase] + (predictor->rises[group.phase] & OAT_LANES_FROM(group.split));
	if (scaled)
		*prediction = *prediction * OAT_VECTOR(phases->scales + group.row) >> right;
}

struct oat_packed {
	uint8_t *control, *words;
	size_t control_size, words_size;
};

/* The result lives in `arena`. False without memory. */
bool oat_pack_block(const struct oat_block *block, struct oat_arena *arena, struct oat_packed *packed);

/* Fills the planes of a block whose rows are set. False if the bytes make no sense. */
bool oat_unpack_block(struct oat_block *block, const struct oat_packed *packed);

#endif
