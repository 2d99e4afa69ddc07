// SPDX-License-Identifier: MIT
#include "kernels/simd/runs.h"

#include "kernels/simd/simd.h"

/* From here on the C library's copy is worth its call. */
#define LIBRARY_COPY_BYTES 2048

/* The statement copies one run, from source to target. */
#define DEFINE_LOOP(name, ...)                                                                     \
	static void name(uint8_t *restrict to, const uint8_t *restrict from,                       \
			 const struct runs *given)                                                 \
	{                                                                                          \
		const struct runs runs = *given;                                                   \
                                                                                                   \
		for (ptrdiff_t y = 0; y < (ptrdiff_t)runs.rows; y++) {                             \
			_Pragma("GCC unroll 2") for (ptrdiff_t x = 0; x < (ptrdiff_t)runs.columns; \
						     x++)                                          \
			{                                                                          \
				uint8_t *target = to + y * runs.to_row + x * runs.to_column;       \
				const uint8_t *source =                                            \
					from + y * runs.from_row + x * runs.from_column;           \
                                                                                                   \
				__VA_ARGS__;                                                       \
			}                                                                          \
		}                                                                                  \
	}

/* A power of two, and the lengths from there to the next. */
#define DEFINE_SHORT(size)                                     \
	DEFINE_LOOP(copy_##size, memcpy(target, source, size)) \
	DEFINE_LOOP(copy_over_##size, copy_ends(target, source, runs.bytes, size))

DEFINE_LOOP(copy_1, *target = *source)
DEFINE_SHORT(2)
DEFINE_SHORT(4)
DEFINE_SHORT(8)
DEFINE_SHORT(16)
DEFINE_SHORT(32)

ALWAYS_INLINE void copy_vectors(uint8_t *to, const uint8_t *from, size_t bytes)
{
	if (bytes >= LIBRARY_COPY_BYTES) {
		memcpy(to, from, bytes);
		return;
	}
	/* Only the first and the last store may cross a line. */
	if (bytes > SIMD_BYTES)
		u8_store(to, u8_load(from));
	for (size_t i = SIMD_BYTES - (uintptr_t)to % SIMD_BYTES; i + SIMD_BYTES < bytes;
	     i += SIMD_BYTES)
		u8_store(to + i, (vu8)opaque(i32_load(from + i)));
	u8_store(to + bytes - SIMD_BYTES, u8_load(from + bytes - SIMD_BYTES));
}

DEFINE_LOOP(copy_long, copy_vectors(target, source, runs.bytes))

static void copy_one_long(uint8_t *restrict to, const uint8_t *restrict from,
			  const struct runs *runs)
{
	copy_vectors(to, from, runs->bytes);
}

/* Into a dense row, from elements a constant step apart: the compiler makes shuffles of these. */
#define DEFINE_STEPPED(name, size, step)                                                      \
	static void name##_##size(uint8_t *restrict to, const uint8_t *restrict from,         \
				  const struct runs *given)                                   \
	{                                                                                     \
		const struct runs runs = *given;                                              \
                                                                                              \
		for (ptrdiff_t y = 0; y < (ptrdiff_t)runs.rows; y++)                          \
			for (ptrdiff_t x = 0; x < (ptrdiff_t)runs.columns; x++)               \
				memcpy(to + y * runs.to_row + x * (size),                     \
				       from + y * runs.from_row + x * (step) * (size), size); \
	}

#define DEFINE_ALL_STEPPED(size)          \
	DEFINE_STEPPED(reverse, size, -1) \
	DEFINE_STEPPED(repeat, size, 0)   \
	DEFINE_STEPPED(alternate, size, 2)

DEFINE_ALL_STEPPED(1)
DEFINE_ALL_STEPPED(2)
DEFINE_ALL_STEPPED(4)
DEFINE_ALL_STEPPED(8)

#define STEPPED(size) \
	.reverse = reverse_##size, .repeat = repeat_##size, .alternate = alternate_##size

/* By the length's highest bit. */
static const struct short_loops {
	runs_fn exact, over;
	runs_fn reverse, repeat, alternate;
} short_loops[] = {
	{ .exact = copy_1, STEPPED(1) },
	{ .exact = copy_2, .over = copy_over_2, STEPPED(2) },
	{ .exact = copy_4, .over = copy_over_4, STEPPED(4) },
	{ .exact = copy_8, .over = copy_over_8, STEPPED(8) },
	{ .exact = copy_16, .over = copy_over_16 },
	{ .exact = copy_32, .over = copy_over_32 },
};

static runs_fn pick(const struct runs *runs)
{
	const ptrdiff_t bytes = (ptrdiff_t)runs->bytes;
	const struct short_loops *loops;

	if (bytes >= LONG_RUN_BYTES)
		return runs->rows * runs->columns == 1 ? copy_one_long : copy_long;
	loops = &short_loops[63 - __builtin_clzll(runs->bytes)];
	if (bytes & (bytes - 1))
		return loops->over;
	if (!loops->reverse || runs->to_column != bytes || runs->columns * runs->bytes < SIMD_BYTES)
		return loops->exact;
	if (runs->from_column == -bytes)
		return loops->reverse;
	if (runs->from_column == 2 * bytes)
		return loops->alternate;
	return runs->from_column ? loops->exact : loops->repeat;
}

const struct runs_kernels SIMD_SYMBOL(runs_kernels) = {
	.name = SIMD_NAME("copy"),
	.pick = pick,
};
