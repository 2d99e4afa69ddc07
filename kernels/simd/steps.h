/* SPDX-License-Identifier: MIT */
/* Walks through a span, a vector at a time. */
#ifndef KERNELS_SIMD_STEPS_H
#define KERNELS_SIMD_STEPS_H

#include "kernels/pointwise.h"
#include "kernels/simd/simd.h"

/* Where a step is in a span, and how many elements it has. */
struct step {
	char *out;
	const char *a, *b;
	size_t at, count;
	bool is_whole;
};

/* Stores wait for their lines one after another, so those are asked for this early. */
#define FETCH_AHEAD 1024

ALWAYS_INLINE void fetch_ahead(const struct step *step, const size_t bytes, const size_t size)
{
	UNROLL
	for (size_t at = 0; SIMD_BYTES == CACHE_LINE && at < bytes; at += CACHE_LINE) {
		__builtin_prefetch(step->a + step->at * size + FETCH_AHEAD + at);
		__builtin_prefetch(step->out + step->at * size + FETCH_AHEAD + at);
	}
}

/*
 * Runs the statement for each step of width elements; a row's last may be shorter. The loop is
 * unrolled so many times, and then fetches ahead.
 */
#define FOR_EACH_STEP_BY(times, given, step, width, statement)                                  \
	do {                                                                                    \
		const struct span all = *(given);                                               \
                                                                                                \
		for (size_t row = 0; row < all.rows; row++) {                                   \
			struct step step = { all.out + row * all.out_stride,                    \
					     all.a + row * all.a_stride,                        \
					     all.b ? all.b + row * all.b_stride : NULL,         \
					     0,                                                 \
					     width,                                             \
					     true };                                            \
                                                                                                \
			while ((times) > 1 && (step).at + (times) * (width) <= all.count) {     \
				fetch_ahead(&(step), (times)*SIMD_BYTES, SIMD_BYTES / (width)); \
				UNROLL                                                          \
				for (size_t time = 0; time < (times);                           \
				     time++, (step).at += (width))                              \
					statement;                                              \
			}                                                                       \
			for (; (step).at + (width) <= all.count; (step).at += (width))          \
				statement;                                                      \
			(step).count = all.count - (step).at;                                   \
			(step).is_whole = false;                                                \
			if ((step).count)                                                       \
				statement;                                                      \
		}                                                                               \
	} while (0)
#define FOR_EACH_STEP(...) FOR_EACH_STEP_BY(1, __VA_ARGS__)
/* For a statement of a few instructions. Unrolling it would slow AVX2 down. */
#define FOR_EACH_LIGHT_STEP(...) \
	FOR_EACH_STEP_BY(SIMD_BYTES == 32 || SIMD_LEVEL == ISA_PORTABLE ? 1 : 4, __VA_ARGS__)

ALWAYS_INLINE vu8 load(const struct step *step, const char *row, size_t size)
{
	row += step->at * size;
	if (step->is_whole)
		return u8_load(row);
	if (size == 4)
		return (vu8)words_load_part(row, step->count);
	return u8_load_part(row, step->count * size);
}

ALWAYS_INLINE void store(const struct step *step, vu8 value, size_t size)
{
	char *to = step->out + step->at * size;

	if (step->is_whole)
		u8_store(to, value);
	else
		u8_store_part(to, value, step->count * size);
}

#endif
