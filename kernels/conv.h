/* SPDX-License-Identifier: MIT */
/* Convolution kernels: what they are given, and the table that they are chosen from. */
#ifndef KERNELS_CONV_H
#define KERNELS_CONV_H

#include <stddef.h>

#include "kernels/fixed_point.h"
#include "kernels/isa.h"

/* A kernel may read this far past the last pixel of a staged input. */
#define CONV_INPUT_SLACK 64

/* The form in which a kernel takes its input. The caller converts tensors to it. */
enum operand {
	OPERAND_F32,
	OPERAND_U8,
	OPERAND_S8,
	OPERAND_S16, /* with the zero point taken off */
};

static inline size_t operand_size(enum operand operand)
{
	return operand == OPERAND_F32 ? 4 : operand == OPERAND_S16 ? 2 : 1;
}

/*
 * An output pixel reads segments runs of depth input elements. A GEMM sums them all for each
 * channel. In a depthwise layer each segment is a tap and depth is 1: channel K reads element K.
 */
struct conv_shape {
	size_t channels;
	size_t segments;
	size_t depth;
};

/* A layer's constants, as pack() takes them. */
struct conv_filter {
	struct conv_shape shape;
	bool is_depthwise;
	bool is_by_depth; /* the weights are [depth][channel], for a kernel that packs_by_depth */
	enum operand type; /* of the weights: F32, U8, S8 or, for a kernel of that operand, S16 */
	const void *weights; /* [channel][segment][depth], or for depthwise [segment][channel] */
	const void *bias; /* float or int32; may be NULL */
	const struct multiplier *multipliers; /* by channel; NULL to have the int32 sums written */
	bool float_scaling; /* by scale_in_float(), not scale_int32() */
	int32_t weight_zero;
	int32_t input_zero; /* in the kernel's operand */
};

/* How an integer becomes a byte: clamp(value + zero, min, max) ^ flip, in 0 to 255. */
struct byte_coding {
	uint8_t zero;
	uint8_t min, max;
	uint8_t flip; /* 0x80 for int8 */
};

/* What run() needs of a layer. */
struct conv_layer {
	struct conv_shape shape;
	const void *packed; /* aligned to a cache line */
	const uint32_t *segment_offsets; /* in bytes, from a pixel's first segment */
	int32_t weight_offset; /* the weights' zero point once they are int8 */
	bool writes_sums, float_scaling;
	bool streams_input; /* it is read once, front to back, and is not in the cache */
	struct byte_coding coding;
	float min, max;
	const struct window *window; /* on what a kernel that clips its taps reads */
};

/* What follows a float layer's own clamp: an addition with its clamp, and then a PRELU. */
struct conv_epilogue {
	const char *addend; /* laid out as the output is; or NULL */
	float min, max;
	const float *slopes; /* or NULL */
	bool has_one_slope; /* else one for each channel */
};

/* One call's share of a layer. Pointers are to channel 0; offsets and strides are in bytes. */
struct conv_call {
	const char *in;
	char *out;
	size_t first_channel; /* a multiple of the kernel's channel_step */
	size_t end_channel;
	const struct conv_epilogue *epilogue; /* optional, for a kernel that takes one */

	/* For a kernel that takes any filter: a list of output pixels. */
	size_t pixels;
	const uint32_t *in_offsets;
	const uint32_t *out_offsets;
	int32_t *scratch; /* a word for each pixel, and CONV_INPUT_SLACK more bytes */
	const int32_t *inside; /* optional: for each pixel, bit K is set if segment K may be read */

	/* For a kernel with a fixed filter size: a grid of output pixels, with no dilation. */
	size_t rows, columns;
	size_t in_row_stride, in_pixel_stride;
	size_t out_row_stride, out_pixel_stride;
	/* A kernel that clips its taps takes a grid too. It starts here, and in is at row 0. */
	size_t first_row;
};

struct conv_request {
	struct conv_shape shape;
	enum operand tensor; /* the input's own type; S16 for an int16 layer */
	bool is_depthwise;
	size_t size, stride; /* 0 unless the filter and the strides are square */
	size_t side; /* the fewer of the rows and the columns of a grid of outputs */
	size_t pixels; /* of one image's output */
};

struct conv_kernel {
	const char *name;
	enum isa isa;
	enum operand operand;
	bool is_depthwise;
	uint8_t size, stride; /* of the square filter that it is for; 0 for any */
	/* A GEMM reads each segment rounded up to this many elements, and nothing else. */
	uint8_t depth_step;
	uint16_t channel_step;
	uint16_t lanes; /* it computes channels in multiples of this */
	uint16_t finish_lanes; /* channels whose sums it scales at once, if not that many */
	uint16_t rate; /* about how many multiply-adds it does in a cycle */
	bool pairs_rows; /* its rounding depends on which two rows it makes together */
	bool sums_across_lanes; /* its floats round otherwise than a GEMM's */
	bool clips_taps; /* it leaves out those that are outside the input, so needs no padding */
	bool skips_segments; /* it takes conv_call.inside, and zeros for what that leaves out */
	bool takes_epilogue; /* it applies conv_call.epilogue */
	bool packs_slowly; /* so it does not get weights that must be packed in each run */
	bool packs_by_depth; /* it takes weights in either order, and writes every packed byte */
	bool is_half_precision; /* so it needs ISAS_HALF_PRECISION too */

	/* Optional, instead of rate: cycles for an output pixel, or UINT64_MAX to decline. */
	uint64_t (*cycles)(const struct conv_request *request);
	/* Optional: more room than usual at conv_call.scratch, which is aligned to a cache line. */
	size_t (*scratch_bytes)(const struct conv_shape *shape);
	/*
	 * Optional: whether it can apply these multipliers, whatever the weights' values. If not,
	 * it is asked for sums.
	 */
	bool (*can_scale)(const struct conv_filter *filter);
	size_t (*packed_bytes)(const struct conv_filter *filter);
	/* Into zeroed memory, unless it packs_by_depth. */
	void (*pack)(const struct conv_filter *filter, void *packed);
	/* Optional: one channel's weights, if they are packed as the float32 that they were. */
	void (*unpack)(const struct conv_shape *shape, const void *packed, size_t channel,
		       float *weights);
	void (*run)(const struct conv_layer *layer, const struct conv_call *call);
};

/*
 * Whether pack() can take a multiple of channel_step channels at a time. Each such slice starts
 * packed_bytes() of the channels before it into the whole.
 */
static inline bool conv_packs_in_slices(const struct conv_kernel *kernel)
{
	return kernel->operand == OPERAND_F32 && !kernel->is_depthwise && !kernel->size;
}

/* The kernels of one file, as built for one instruction set. */
struct conv_family {
	const struct conv_kernel *kernels;
	size_t count;
};

/* About how many cycles the kernel takes for an output pixel. */
uint64_t conv_cycles(const struct conv_kernel *kernel, const struct conv_request *request);

typedef bool (*conv_allows_fn)(const struct conv_kernel *kernel, void *user);

/* The cheapest kernel for the request that allows() agrees to. Without that, there always is one.
 */
const struct conv_kernel *conv_select(isa_set isas, const struct conv_request *request,
				      conv_allows_fn allows, void *user);

#endif
