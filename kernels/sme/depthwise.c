// SPDX-License-Identifier: MIT
/* Float depthwise layers of any filter. ZA holds four vectors of channels for four pixels. */
#include <string.h>

#include "kernels/sme/conv.h"

#define PIXELS 4
/* Estimates for a panel of one pixel, on the terms of CALL_CYCLES. */
#define TAP_CYCLES 4
#define FINISH_CYCLES 16

/* A panel is a row of biases, and then one for each tap. */
typedef float panel_row[PANEL];

static size_t packed_bytes(const struct conv_filter *filter)
{
	return DIV_ROUND_UP(filter->shape.channels, PANEL) * (1 + filter->shape.segments) *
	       sizeof(panel_row);
}

static void pack(const struct conv_filter *filter, void *packed)
{
	const size_t channels = filter->shape.channels, taps = filter->shape.segments;
	panel_row *panel = packed;

	for (size_t first = 0; first < channels; first += PANEL, panel += 1 + taps) {
		const size_t bytes = MIN(PANEL, channels - first) * sizeof(float);

		if (filter->bias)
			memcpy(panel[0], (const float *)filter->bias + first, bytes);
		for (size_t tap = 0; tap < taps; tap++)
			memcpy(panel[1 + tap],
			       (const float *)filter->weights + tap * channels + first, bytes);
	}
}

ALWAYS_INLINE void run_pixels(const struct conv_work *work, size_t channel, svcount_t on,
			      size_t pixel, const size_t pixels) STREAMING
{
	const struct conv_layer *layer = &work->layer;
	const struct conv_call *call = &work->call;
	const size_t taps = layer->shape.segments;
	const float *weights = (const float *)layer->packed +
			       ROUND_DOWN(channel, PANEL) * (1 + taps) + channel % PANEL;
	const svfloat32x4_t bias = svld1_x4(on, weights);
	const float *in[PIXELS];

	UNROLL
	for (uint32_t p = 0; p < pixels; p++) {
		in[p] = (const float *)(call->in + call->in_offsets[pixel + p]) + channel;
		svwrite_za32_vg1x4(p, bias);
	}
	for (size_t tap = 0; tap < taps; tap++) {
		const svfloat32x4_t factors = svld1_x4(on, weights += PANEL);
		const size_t at = layer->segment_offsets[tap] / sizeof(float);

		UNROLL
		for (uint32_t p = 0; p < pixels; p++)
			svmla_za32_vg1x4(p, svld1_x4(on, in[p] + at), factors);
	}
	UNROLL
	for (uint32_t p = 0; p < pixels; p++)
		svst1(on, (float *)(call->out + call->out_offsets[pixel + p]) + channel,
		      clamp_floats(svread_za32_f32_vg1x4(p), layer->min, layer->max));
}

static void stream(const void *restrict argument) STREAMING
{
	const struct conv_work *work = argument;
	const size_t end = work->call.end_channel, step = MIN(4 * svcntw(), PANEL);

	for (size_t channel = work->call.first_channel; channel < end; channel += step) {
		const svcount_t on = svwhilelt_c32(channel, MIN(channel + step, end), 4);
		size_t pixel = 0;

		for (; pixel + PIXELS <= work->call.pixels; pixel += PIXELS)
			run_pixels(work, channel, on, pixel, PIXELS);
		for (; pixel < work->call.pixels; pixel++)
			run_pixels(work, channel, on, pixel, 1);
	}
}

static void run(const struct conv_layer *layer, const struct conv_call *call)
{
	run_streaming(stream, &(struct conv_work){ .layer = *layer, .call = *call });
}

static uint64_t cycles(const struct conv_request *request)
{
	return DIV_ROUND_UP(request->shape.channels, PANEL) *
		       (request->shape.segments * TAP_CYCLES + FINISH_CYCLES) +
	       CALL_CYCLES / MAX(request->pixels, 1);
}

static const struct conv_kernel kernel = {
	.name = "f32_depthwise_sme2",
	.isa = ISA_SME2,
	.operand = OPERAND_F32,
	.is_depthwise = true,
	.depth_step = 1,
	.channel_step = PANEL,
	.lanes = PANEL,
	.cycles = cycles,
	.packed_bytes = packed_bytes,
	.pack = pack,
	.run = run,
};

const struct conv_family depthwise_sme2 = { .kernels = &kernel, .count = 1 };
