/* SPDX-License-Identifier: MIT */
/* One pixel's sums of a panel of AVX2 floats would wait for their own results, so it takes several
 * panels at once. Include gemm.h, not this. */
#ifndef KERNELS_SIMD_GEMM_PIXEL_H
#define KERNELS_SIMD_GEMM_PIXEL_H

#define PIXEL_PANELS 4

static void run_pixel(struct panel *panel)
{
	const size_t bytes = panel->segment_bytes, each = panel->part_bytes ?: bytes;
	const size_t apart = (HEADER_VECTORS + bytes / 4) * VECTORS;
	const char *in = panel->in + *panel->in_offsets + *panel->segment_offsets;
	const vf32 *weights = (const vf32 *)panel->packed;
	vf32 totals[PIXEL_PANELS][VECTORS], sums[PIXEL_PANELS * VECTORS];

	UNROLL
	for (size_t i = 0; i < ARRAY_SIZE(sums); i++)
		totals[i / VECTORS][i % VECTORS] = weights[i / VECTORS * apart + i % VECTORS];
	for (size_t at = 0; at < bytes;) {
		UNROLL
		for (size_t i = 0; i < ARRAY_SIZE(sums); i++)
			sums[i] = panel->part_bytes ? (vf32){} : totals[i / VECTORS][i % VECTORS];
		for (const size_t end = MIN(at + each, bytes); at < end; at += 4) {
			weights += VECTORS;
			UNROLL
			for (size_t i = 0; i < ARRAY_SIZE(sums); i++)
				sums[i] = f32_fma(sum_splat(in + at),
						  weights[i / VECTORS * apart + i % VECTORS],
						  sums[i]);
		}
		UNROLL
		for (size_t i = 0; i < ARRAY_SIZE(sums); i++) {
			vf32 *total = &totals[i / VECTORS][i % VECTORS];

			*total = panel->part_bytes ? *total + sums[i] : sums[i];
		}
	}
	for (size_t i = 0; i < PIXEL_PANELS; i++, panel->out += panel->out_bytes)
		finish_tile(panel, 1, VECTORS, &totals[i]);
}

/* Returns the first channel that is left. */
static size_t run_lone_pixel(struct panel *panel)
{
	const struct conv_call *call = panel->call;
	size_t first = call->first_channel;

	if (call->pixels > 1 || panel->end_segment > 1 || call->inside)
		return first;
	for (; first + PIXEL_PANELS * PANEL <= call->end_channel; first += PIXEL_PANELS * PANEL) {
		aim_at_panels(panel, first, PIXEL_PANELS);
		run_pixel(panel);
	}
	return first;
}

#endif
