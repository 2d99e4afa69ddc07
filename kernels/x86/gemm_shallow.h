/* SPDX-License-Identifier: MIT */
/*
 * The 8-bit GEMM on AVX-512 for layers with few inputs, where scaling costs as much as
 * multiplying. Its tiles are small enough for the core to scale one while it multiplies the next,
 * and all segments are one loop. Include it after gemm.h, whose panels it reads.
 */
#ifndef KERNELS_X86_GEMM_SHALLOW_H
#define KERNELS_X86_GEMM_SHALLOW_H

#define SHALLOW_STEPS 16
#define SHALLOW_ROWS(vectors) ((vectors) >= 3 ? 4 : (vectors) == 2 ? 6 : 8)

struct shallow {
	const struct conv_call *call;
	const int32_t *pixel_starts;
	size_t steps;
	uint32_t step_offsets[SHALLOW_STEPS];
};

ALWAYS_INLINE void run_shallow(const struct shallow *shallow, const struct panel *panel,
			       const size_t vectors, const enum finish finish)
{
	const struct conv_call call = *shallow->call; /* which the stores cannot alias */
	const struct coding_vectors coding = coding_splat(panel->layer->coding);
	const struct scaling *scaling = (const struct scaling *)panel->packed;
	const uint32_t *const end = shallow->step_offsets + shallow->steps;
	const int32_t *const pixel_starts = shallow->pixel_starts;
	const uint64_t mask = first_bits(panel->out_bytes);
	const size_t rows = SHALLOW_ROWS(vectors);
	char *const out = panel->out;
	struct scaling held[VECTORS];

	UNROLL
	for (size_t v = 0; v < vectors; v++)
		held[v] = scaling[v];
	for (size_t next = 0; next < call.pixels; next += rows) {
		const size_t pixel = MIN(next, call.pixels - rows);
		const vi32 *weights = (const vi32 *)(scaling + vectors);
		const uint32_t *step = shallow->step_offsets;
		vi32 sums[MAX_ROWS][VECTORS];
		const char *in[MAX_ROWS];

		UNROLL
		for (size_t r = 0; r < rows; r++) {
			in[r] = call.in + call.in_offsets[pixel + r];
			UNROLL
			for (size_t v = 0; v < vectors; v++)
				sums[r][v] = scaling[v].start;
		}
		if (pixel_starts)
			add_pixel_starts(sums, pixel_starts + pixel, rows, vectors);
		hide_sums(sums, rows, vectors);
		do {
			multiply_step(sums, in, *step, weights, rows, vectors);
			weights += vectors;
		} while (++step != end);
		hide_sums(sums, rows, vectors);
		UNROLL
		for (size_t i = 0; i < rows * vectors; i++)
			sums[i / vectors][i % vectors] =
				scale(sums[i / vectors][i % vectors], &held[i % vectors], finish);
		store_masked(out, call.out_offsets + pixel, mask, sums, &coding, rows, vectors,
			     finish);
	}
}

#define SHALLOW_FUNCTION(vectors)                                                  \
	static void run_shallow_##vectors(const struct shallow *shallow,           \
					  const struct panel *panel)               \
	{                                                                          \
		if (panel->finish == FINISH_SATURATED)                             \
			run_shallow(shallow, panel, vectors, FINISH_SATURATED);    \
		else if (panel->finish == FINISH_FLOAT_SCALED)                     \
			run_shallow(shallow, panel, vectors, FINISH_FLOAT_SCALED); \
		else                                                               \
			run_shallow(shallow, panel, vectors, FINISH_BYTES);        \
	}

SHALLOW_FUNCTION(1)
SHALLOW_FUNCTION(2)
SHALLOW_FUNCTION(3)
SHALLOW_FUNCTION(4)

/* Returns false, having done nothing, if the large tiles suit the call better. */
static bool gemm_try_shallow(const struct conv_layer *layer, const struct conv_call *call,
			     const int32_t *pixel_starts)
{
	static void (*const functions[VECTORS])(const struct shallow *, const struct panel *) = {
		run_shallow_1, run_shallow_2, run_shallow_3, run_shallow_4
	};
	const size_t segment_steps = DIV_ROUND_UP(layer->shape.depth, STEP);
	struct shallow shallow;
	struct panel panel;

	if (layer->writes_sums || call->pixels < 2 * MAX_ROWS ||
	    layer->shape.segments * segment_steps > SHALLOW_STEPS)
		return false;
	panel_init(&panel, layer, call, segment_steps * STEP);
	shallow.call = call;
	shallow.pixel_starts = pixel_starts;
	shallow.steps = 0;
	for (size_t segment = 0; segment < layer->shape.segments; segment++)
		for (uint32_t i = 0; i < segment_steps; i++)
			shallow.step_offsets[shallow.steps++] =
				layer->segment_offsets[segment] + i * STEP;
	for (size_t first = call->first_channel; first < call->end_channel; first += PANEL) {
		aim_at_panels(&panel, first, 1);
		/* NOLINTNEXTLINE(clang-analyzer-core.CallAndMessage): no panel is empty */
		functions[(panel.out_bytes - 1) / LANES](&shallow, &panel);
	}
	return true;
}

#endif
