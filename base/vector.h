/* Vector code is written once, on eight 32-bit lanes. The compiler turns it into AVX2, SSE2 or NEON. */
#ifndef BASE_VECTOR_H
#define BASE_VECTOR_H

#include <stddef.h>
#include <stdint.h>

enum { OAT_LANES = 8 };

/* These may point anywhere. Pass them by address, since how they are passed by value depends on the instruction set. */
typedef uint32_t oat_u32x8 __attribute__((vector_size(32), aligned(1), may_alias));
typedef int32_t oat_i32x8 __attribute__((vector_size(32), aligned(1), may_alias));
typedef float oat_f32x8 __attribute__((vector_size(32), aligned(1), may_alias));

#define OAT_VECTOR(pointer) (*(oat_u32x8 *)(pointer))
#define OAT_INLINE static inline __attribute__((always_inline))

#if defined(__has_feature)
#if __has_feature(thread_sanitizer)
#define __SANITIZE_THREAD__ 1
#endif
#endif

/*
 * Builds a static function twice and lets the loader choose. ThreadSanitizer crashes in the chooser. Names must be
 * unique across files, because clang makes the chooser global.
 */
#if defined(__x86_64__) && defined(__GLIBC__) && !defined(__SANITIZE_THREAD__)
#define OAT_VECTORISED static __attribute__((target_clones("avx2", "default")))
#else
#define OAT_VECTORISED static
#endif

/* All ones in the lanes from `first` on, which is 0 to 8. */
static const uint32_t oat_lane_ramp[2 * OAT_LANES] = { 0, 0, 0, 0, 0, 0, 0, 0, ~0u, ~0u, ~0u, ~0u, ~0u, ~0u, ~0u, ~0u };
#define OAT_LANES_FROM(first) OAT_VECTOR(oat_lane_ramp + OAT_LANES - (first))

OAT_INLINE uint32_t oat_lanes_or(const oat_u32x8 *lanes)
{
	oat_u32x8 any = *lanes | __builtin_shufflevector(*lanes, *lanes, 4, 5, 6, 7, 0, 1, 2, 3);

	any |= __builtin_shufflevector(any, any, 2, 3, 0, 1, 6, 7, 4, 5);
	return any[0] | any[1];
}

/* Reads up to a vector past the end. */
OAT_INLINE uint64_t oat_lanes_sum(const uint32_t *values, size_t count)
{
	typedef uint64_t pairs __attribute__((vector_size(32), aligned(1), may_alias));
	size_t tail = count % OAT_LANES;
	pairs whole = (pairs)(OAT_VECTOR(values + count - tail) & ~OAT_LANES_FROM(tail)), upper = whole >> 32;

	/* Adding two values at a time as one number, and the upper ones apart, leaves the lower ones by subtraction. */
	for (size_t i = 0; i < count - tail; i += OAT_LANES) {
		pairs both = *(const pairs *)(values + i);

		whole += both;
		upper += both >> 32;
	}
	whole += upper - (upper << 32);
	whole += __builtin_shufflevector(whole, whole, 2, 3, 0, 1);
	return whole[0] + whole[1];
}

OAT_INLINE uint32_t oat_round_to_lanes(uint32_t count)
{
	return (count + OAT_LANES - 1) & ~(uint32_t)(OAT_LANES - 1);
}

#endif
