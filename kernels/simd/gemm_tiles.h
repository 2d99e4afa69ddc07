/* SPDX-License-Identifier: MIT */
/* The GEMM's tiles: a function for each shape. Include gemm.h, not this. */
#ifndef KERNELS_SIMD_GEMM_TILES_H
#define KERNELS_SIMD_GEMM_TILES_H

ALWAYS_INLINE void add_pixel_starts(vsum sums[][VECTORS], const int32_t *starts, const size_t rows,
				    const size_t vectors)
{
	UNROLL
	for (size_t i = 0; i < rows * vectors; i++)
		sums[i / vectors][i % vectors] = (vsum)((vu32)sums[i / vectors][i % vectors] +
							(uint32_t)starts[i / vectors]);
}

ALWAYS_INLINE void multiply_step(vsum sums[][VECTORS], const char *const *in, size_t at,
				 const vi32 *weights, const size_t rows, const size_t vectors)
{
	vsum held[VECTORS];

	UNROLL
	for (size_t v = 0; v < vectors; v++)
		held[v] = (vsum)weights[v];
	UNROLL
	for (size_t r = 0; r < rows; r++) {
		const vsum word = sum_splat(in[r] + at);

		UNROLL
		for (size_t v = 0; v < vectors; v++)
			sums[r][v] = multiply_add(sums[r][v], word, held[v]);
		/* Or GCC loads words early, and spills sums to make room. */
		if (IS_FLOAT && SIMD_BYTES > 16 && rows * vectors > 8)
			__asm__ volatile(""
					 :
					 : "v"(sums[r][0]), "v"(sums[r][vectors - 1])
					 : "memory");
	}
}

/* Bytes [at, end) of each pixel. If it fetches, prefetch moves on by step for each word. */
ALWAYS_INLINE const vi32 *multiply_run(vsum sums[][VECTORS], const char *const *in, size_t at,
				       size_t end, const vi32 *weights, const char *prefetch,
				       size_t step, const bool fetches, const size_t rows,
				       const size_t vectors)
{
	/* With a small tile, the loop's own instructions would be a fifth of all. */
	const bool is_small = SIMD_BYTES > 16 && rows >= SMALL_ROWS && rows * vectors <= 12;

	if (at == end)
		__builtin_unreachable();
	if (IS_FLOAT && is_small && !fetches) {
#pragma GCC unroll 2
		for (; at != end; at += 4, weights += vectors)
			multiply_step(sums, in, at, weights, rows, vectors);
		return weights;
	}
	/* GCC's own unrolling would copy each sum around its assembly. */
	for (; !IS_FLOAT && is_small && !fetches && vectors > 1 && at + 4 < end; at += 8) {
		multiply_step(sums, in, at, weights, rows, vectors);
		multiply_step(sums, in, at + 4, weights + vectors, rows, vectors);
		weights += 2 * vectors;
	}
	for (; at != end; at += 4, weights += vectors, prefetch += step) {
		if (fetches)
			__builtin_prefetch(prefetch, 0, 2);
		multiply_step(sums, in, at, weights, rows, vectors);
	}
	return weights;
}

/* The same bytes of some segments. */
struct part {
	size_t segment, end_segment;
	size_t offset, bytes;
};

/* Returns the weights that follow. */
ALWAYS_INLINE const vi32 *multiply_part(struct panel *panel, vsum sums[][VECTORS],
					const char *const *in, const vi32 *weights,
					struct part part, const size_t rows, const size_t vectors)
{
	hide_sums(sums, rows, vectors);
	do {
		const size_t at = panel->segment_offsets[part.segment] + part.offset;
		const char *prefetch = panel->prefetch;

		if ((rows == ROWS(vectors) || (vectors == VECTORS && rows >= SMALL_ROWS)) &&
		    prefetch < panel->prefetch_end) {
			panel->prefetch += part.bytes / 4 * panel->prefetch_step;
			weights = multiply_run(sums, in, at, at + part.bytes, weights, prefetch,
					       panel->prefetch_step, true, rows, vectors);
		} else {
			weights = multiply_run(sums, in, at, at + part.bytes, weights, prefetch, 0,
					       false, rows, vectors);
		}
	} while (++part.segment < part.end_segment);
	hide_sums(sums, rows, vectors);
	return weights;
}

/* GCC would keep a zero in a register that the tile needs. */
ALWAYS_INLINE vsum fresh_zero(void)
{
	vsum zero = {};

#ifdef SIMD_X86
	__asm__ volatile("vxorps %x0, %x0, %x0" : "=v"(zero));
#endif
	return zero;
}

/* Pixels whose part is outside the input read zeros. Returns whether any is inside. */
ALWAYS_INLINE bool aim_at_part(const struct panel *panel, const char **in, struct part part,
			       const size_t rows)
{
	static const float zeros[MOST_PART_STEPS] __attribute__((aligned(CACHE_LINE)));
	const uintptr_t outside =
		(uintptr_t)zeros - panel->segment_offsets[part.segment] - part.offset;
	bool any = false;

	UNROLL
	for (size_t r = 0; r < rows; r++) {
		const bool is_inside = panel->pixel_starts[r] >> part.segment & 1;

		/* NOLINTNEXTLINE(performance-no-int-to-ptr): the offsets are added again */
		in[r] = is_inside ? panel->in + panel->in_offsets[r] : (const char *)outside;
		any |= is_inside;
	}
	return any;
}

ALWAYS_INLINE void resume_totals(vsum *totals, const struct panel *panel, const size_t rows,
				 const size_t vectors)
{
	for (size_t r = 0; r < rows; r++) {
		const char *out = panel->out + panel->out_offsets[r];

		for (size_t at = 0; at < panel->out_bytes; at += SIMD_BYTES)
			copy_short(&totals[r * vectors + at / SIMD_BYTES], out + at,
				   MIN(panel->out_bytes - at, SIMD_BYTES));
	}
}

ALWAYS_INLINE const vi32 *segment_weights(const struct panel *panel, size_t segment,
					  const size_t vectors)
{
	return panel->packed + (HEADER_VECTORS + segment * panel->segment_bytes / 4) * vectors;
}

ALWAYS_INLINE const vi32 *multiply_in_parts(struct panel *panel, vsum sums[][VECTORS],
					    const char **in, const vi32 *weights, const size_t rows,
					    const size_t vectors)
{
	vsum totals[MAX_ROWS * VECTORS];
	struct part part = { .segment = panel->first_segment };

	/* Kept in registers, the totals would push the sums out. */
	__asm__("" : "=m"(totals));
	UNROLL
	for (size_t i = 0; i < rows * vectors; i++)
		totals[i] = sums[i / vectors][i % vectors];
	if (part.segment)
		resume_totals(totals, panel, rows, vectors);
	do {
		/* What lies in memory is read again, and so takes no register meanwhile. */
		__asm__("" : "+m"(totals), "+m"(part) : : "memory");
		part.end_segment = MIN(part.segment + panel->part_segments, panel->end_segment);
		part.bytes = MIN(panel->part_bytes, panel->segment_bytes - part.offset);
		if (!panel->pixel_starts || aim_at_part(panel, in, part, rows)) {
			UNROLL
			for (size_t i = 0; i < rows * vectors; i++)
				sums[i / vectors][i % vectors] = fresh_zero();
			weights = multiply_part(panel, sums, in, weights, part, rows, vectors);
			__asm__("" : "+m"(totals), "+m"(part) : : "memory");
			UNROLL
			for (size_t i = 0; i < rows * vectors; i++)
				totals[i] += sums[i / vectors][i % vectors];
		} else {
			weights += part.bytes / sizeof(float) * vectors;
		}
		part.offset += part.bytes;
		if (part.offset == panel->segment_bytes)
			part = (struct part){ .segment = part.end_segment };
	} while (part.segment < panel->end_segment);
	UNROLL
	for (size_t i = 0; i < rows * vectors; i++)
		sums[i / vectors][i % vectors] = totals[i];
	return weights;
}

/* A load leaves the vector pipes free, and a copy of a register may not. */
ALWAYS_INLINE vsum fresh_load(const vi32 *from)
{
#ifdef SIMD_X86
	vsum value;

	__asm__ volatile("vmovaps %1, %0" : "=v"(value) : "m"(*from));
	return value;
#else
	return (vsum)*from;
#endif
}

ALWAYS_INLINE void start_sums(const struct panel *panel, vsum sums[][VECTORS], const size_t rows,
			      const size_t vectors)
{
	const vi32 *header = panel->packed;

	UNROLL
	for (size_t i = 0; i < rows * vectors; i++)
		sums[i / vectors][i % vectors] = fresh_load(header + i % vectors * HEADER_VECTORS);
	if (OPERAND == OPERAND_U8 && panel->pixel_starts)
		add_pixel_starts(sums, panel->pixel_starts, rows, vectors);
}

/* Returns the weights that follow. */
ALWAYS_INLINE const vi32 *run_tile(struct panel *panel, const char **in, const size_t rows,
				   const size_t vectors, const bool has_parts)
{
	const struct part whole = { .end_segment = panel->end_segment,
				    .bytes = panel->segment_bytes };
	const vi32 *weights = segment_weights(panel, has_parts ? panel->first_segment : 0, vectors);
	vsum sums[MAX_ROWS][VECTORS];

	start_sums(panel, sums, rows, vectors);
	if (has_parts)
		weights = multiply_in_parts(panel, sums, in, weights, rows, vectors);
	else
		weights = multiply_part(panel, sums, in, weights, whole, rows, vectors);
	__asm__("" : : : "memory");
	finish_tile(panel, rows, vectors, sums);
	return weights;
}

/* A tile's pixels pass all of the panels up to the end. */
ALWAYS_INLINE void run_tiles(struct panel *panel, size_t count, const size_t rows,
			     const size_t vectors, const bool has_parts)
{
	const vi32 *const first = panel->packed, *next;
	char *const out = panel->out;

	do {
		const char *in[MAX_ROWS];

		UNROLL
		for (size_t r = 0; r < rows; r++)
			in[r] = panel->in + panel->in_offsets[r];
		/* The CPU cannot tell from so many short runs that the next pixels follow. */
		if (panel->streams_input && panel->prefetch >= panel->prefetch_end) {
			panel->prefetch_step = SIMD_BYTES;
			panel->prefetch = in[rows - 1] + panel->segment_bytes;
			panel->prefetch_end = panel->prefetch + panel->segment_bytes * LANES;
		}
		while (next = run_tile(panel, in, rows, vectors, has_parts),
		       vectors == VECTORS && next != panel->end) {
			panel->packed = next;
			panel->out += panel->out_bytes;
		}
		panel->packed = first;
		panel->out = out;
		pass_pixels(panel, rows, has_parts || OPERAND == OPERAND_U8);
	} while (rows == ROWS(vectors) && --count);
}

/* Only the tallest tile takes a count above 1. */
typedef void (*tiles_fn)(struct panel *panel, size_t count);

/* Each is a function of its own, in which no pointer has to leave its register. */
#define DEFINE_TILES(rows, vectors)                                             \
	static void whole_##rows##x##vectors(struct panel *panel, size_t count) \
	{                                                                       \
		run_tiles(panel, count, rows, vectors, false);                  \
	}                                                                       \
	static void parts_##rows##x##vectors(struct panel *panel, size_t count) \
	{                                                                       \
		run_tiles(panel, count, rows, vectors, true);                   \
	}
#define LIST_TILES(rows, vectors) \
	[vectors][rows] = { whole_##rows##x##vectors, IS_FLOAT ? parts_##rows##x##vectors : NULL },

/* clang-format off */
#if SIMD_BYTES == 64
#define TILES(X)					\
	X(8, 1) X(4, 1) X(1, 1)				\
	X(8, 2) X(4, 2) X(1, 2)				\
	X(8, 3) X(4, 3) X(1, 3)				\
	X(6, 4) X(4, 4) X(3, 4) X(2, 4) X(1, 4)
#elif defined(SIMD_PORTABLE)
#define TILES(X) X(2, 1) X(1, 1) X(2, 2) X(1, 2)
#else
#define TILES(X)					\
	X(8, 1) X(4, 1) X(1, 1)				\
	X(6, 2) X(5, 2) X(4, 2) X(2, 2) X(1, 2)
#endif
/* clang-format on */

TILES(DEFINE_TILES)

static const tiles_fn tile_functions[VECTORS + 1][MAX_ROWS + 1][2] = { TILES(LIST_TILES) };

#endif
