/* SPDX-License-Identifier: MIT */
/* What the integer GEMMs share. The including file defines OPERAND, and all that gemm.h lists. */
#ifndef KERNELS_NEON_GEMM_INTEGER_H
#define KERNELS_NEON_GEMM_INTEGER_H

#define SUM_LANES LANES

#include "kernels/neon/gemm.h"
#include "kernels/neon/pixel_sums.h"
#include "kernels/neon/requantize.h"

/* 16-bit operands have lost their zero points. Only they serve int16 layers, which want sums. */
#define IS_WIDE (LANE_BYTES < 4)

#define DEPTH_STEP (IS_WIDE ? 1 : LANE_BYTES)

/* Before each panel, even half a one. */
struct header {
	struct scales scales[2];
	bool all_right;
};

struct integer_finish {
	const struct header *header;
	const int32_t *pixel_starts; /* may be NULL */
	enum requantize how;
	struct byte_limits limits;
};

static size_t segment_bytes(const struct conv_shape *shape)
{
	return ROUND_UP(shape->depth, DEPTH_STEP) * operand_size(OPERAND);
}

static size_t panel_bytes(const struct conv_shape *shape)
{
	return sizeof(struct header) + 2 * half_panel_bytes(shape->segments, segment_bytes(shape));
}

static size_t packed_bytes(const struct conv_filter *filter)
{
	return DIV_ROUND_UP(filter->shape.channels, PANEL) * panel_bytes(&filter->shape);
}

/* Where an instruction covers two pixels, its sums are two channels of each. */
static void pack_starts(vi32 *starts, const struct conv_filter *filter, size_t first, size_t width)
{
	for (size_t i = 0; i < MIN(width, filter->shape.channels - first); i++) {
		const int32_t start = filter_start(filter, first + i);
		vi32 *vector = starts + (ROW_STEP == 2 ? i / 2 % 2 * width + i : i) / LANES;

		if (ROW_STEP == 2)
			(*vector)[i % 2] = (*vector)[i % 2 + 2] = start;
		else
			(*vector)[i % LANES] = start;
	}
}

static void pack(const struct conv_filter *filter, void *packed)
{
	for (size_t first = 0; first < filter->shape.channels; first += PANEL) {
		const size_t width = panel_width(filter->shape.channels - first);
		struct header *header = packed;
		vi32 *starts = (vi32 *)(header + 1);

		header->all_right = true;
		for (size_t i = 0; filter->multipliers && i < ARRAY_SIZE(header->scales); i++)
			header->all_right &=
				pack_scales(&header->scales[i], filter, first + i * SCALE_LANES);
		pack_starts(starts, filter, first, width);
		packed = pack_panel(starts + width / LANES * ROW_STEP, filter, first, width,
				    DEPTH_STEP, OPERAND);
	}
}

ALWAYS_INLINE void separate_pixels(tile_row *sums, const size_t rows, const size_t vectors)
{
	UNROLL
	for (size_t r = 0; r < rows; r += 2) {
		UNROLL
		for (size_t v = 0; v < vectors; v++) {
			const int64x2_t a = (int64x2_t)sums[r][v], b = (int64x2_t)sums[r + 1][v];

			sums[r][v] = (vi32)vzip1q_s64(a, b);
			sums[r + 1][v] = (vi32)vzip2q_s64(a, b);
		}
	}
}

ALWAYS_INLINE void finish_bytes(const struct panel *panel, size_t pixel, const size_t rows,
				const size_t vectors, tile_row *sums, const enum requantize how)
{
	const struct integer_finish *finish = panel->finish;
	vi16 scaled[ROWS][2];

	UNROLL
	for (size_t half = 0; half < vectors / 2; half++) {
		UNROLL
		for (size_t r = 0; r < rows; r++)
			scaled[r][half] =
				scale_sums(&sums[r][2 * half], &finish->header->scales[half], how);
	}
	UNROLL
	for (size_t r = 0; r < rows; r++)
		sums[r][0] = (vi32)round_to_bytes(scaled[r][0], scaled[r][vectors / 2 - 1],
						  &finish->limits, how);
	store_tile(panel, pixel, rows, vectors * LANES, sums);
}

ALWAYS_INLINE void finish_tile(const struct panel *panel, size_t pixel, const size_t rows,
			       const size_t vectors, tile_row *sums)
{
	const struct integer_finish *finish = panel->finish;

	if (ROW_STEP == 2)
		separate_pixels(sums, rows, vectors);
	if (!IS_WIDE && finish->pixel_starts) {
		UNROLL
		for (size_t r = 0; r < rows; r++) {
			const vu32 start = (vu32)vld1q_dup_s32(finish->pixel_starts + pixel + r);

			UNROLL
			for (size_t v = 0; v < vectors; v++)
				sums[r][v] = (vi32)((vu32)sums[r][v] + start);
		}
	}
	if (IS_WIDE && panel->layer->writes_sums)
		store_tile(panel, pixel, rows, vectors * SIMD_BYTES, sums);
	else if (finish->how == REQUANTIZE_SATURATED)
		finish_bytes(panel, pixel, rows, vectors, sums, REQUANTIZE_SATURATED);
	else if (finish->how == REQUANTIZE_RIGHT)
		finish_bytes(panel, pixel, rows, vectors, sums, REQUANTIZE_RIGHT);
	else if (finish->how == REQUANTIZE_IN_FLOAT)
		finish_bytes(panel, pixel, rows, vectors, sums, REQUANTIZE_IN_FLOAT);
	else
		finish_bytes(panel, pixel, rows, vectors, sums, REQUANTIZE_ANY);
}

static void run(const struct conv_layer *layer, const struct conv_call *call)
{
	const size_t stride = panel_bytes(&layer->shape);
	const enum requantize right = requantize_right(layer->coding);
	struct integer_finish finish = { .limits = byte_limits_of(layer->coding) };
	struct panel panel = { layer, call, .finish = &finish,
			       .segment_bytes = segment_bytes(&layer->shape) };

	if (!IS_WIDE)
		finish.pixel_starts = find_pixel_starts(layer, call);
	for (size_t first = call->first_channel; first < call->end_channel; first += PANEL) {
		finish.header =
			(const void *)((const char *)layer->packed + first / PANEL * stride);
		finish.how = finish.header->all_right ? right : REQUANTIZE_ANY;
		if (layer->float_scaling)
			finish.how = REQUANTIZE_IN_FLOAT;
		panel.starts = (const vi32 *)(finish.header + 1);
		run_panel(&panel, first, layer->writes_sums ? sizeof(int32_t) : 1);
	}
}

#endif
