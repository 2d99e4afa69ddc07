// SPDX-License-Identifier: MIT
/*
 * The float and int8 GEMMs for any vector length: six pixels by four vectors of channels.
 *
 * A panel has a fixed width, so the packed weights do not depend on the length. A tile takes as
 * much of it as four vectors hold. SVE's vectors cannot form arrays, hence the macros.
 */
#include <arm_sve.h>
#include <string.h>

#include "kernels/macros.h"
#include "kernels/neon/pixel_sums.h"
#include "kernels/pack.h"

#define PANEL 64
#define ROWS 6
#define WORD 4 /* bytes of input in a lane */
#define STEP 16 /* bytes of input that each 128 bits of a vector repeat */

/* The panel's weights follow, a word for each channel at a time. */
struct header {
	int32_t starts[PANEL];
	int32_t values[PANEL], lefts[PANEL], rights[PANEL];
};

/* The channels that a tile covers. */
struct slice {
	const struct conv_layer *layer;
	const struct conv_call *call;
	const struct header *header;
	const int32_t *pixel_starts; /* may be NULL */
	size_t first, channels; /* within the panel */
	char *out;
};

static size_t segment_words(const struct conv_shape *shape, bool is_float)
{
	return is_float ? shape->depth : DIV_ROUND_UP(shape->depth, WORD);
}

static size_t panel_bytes(const struct conv_shape *shape, bool is_float)
{
	return sizeof(struct header) +
	       shape->segments * segment_words(shape, is_float) * PANEL * WORD;
}

static size_t packed_bytes(const struct conv_filter *filter)
{
	return DIV_ROUND_UP(filter->shape.channels, PANEL) *
	       panel_bytes(&filter->shape, filter->type == OPERAND_F32);
}

static void pack(const struct conv_filter *filter, void *packed)
{
	const bool is_float = filter->type == OPERAND_F32;

	for (size_t first = 0; first < filter->shape.channels; first += PANEL) {
		const size_t channels = MIN(PANEL, filter->shape.channels - first);
		struct header *header = packed;

		if (is_float && filter->bias)
			memcpy(header->starts, (const float *)filter->bias + first,
			       channels * sizeof(float));
		for (size_t i = 0; !is_float && i < channels; i++) {
			const struct multiplier by = filter->multipliers[first + i];

			header->starts[i] = filter_start(filter, first + i);
			header->values[i] = by.value;
			header->lefts[i] = MAX(by.shift, 0);
			header->rights[i] = MAX(-by.shift, 0);
		}
		packed = pack_panel(header + 1, filter, first, PANEL, is_float ? 1 : WORD,
				    is_float ? OPERAND_F32 : OPERAND_S8);
	}
}

/* scale_int32(), where the multiplier is not negative. */
ALWAYS_INLINE svint32_t scale(svbool_t on, svint32_t sum, const struct header *header, size_t at)
{
	const svuint32_t right = svreinterpret_u32(svld1(on, header->rights + at));
	const svuint32_t value = svreinterpret_u32(svld1(on, header->values + at));
	const svuint32_t left = svreinterpret_u32(svld1(on, header->lefts + at));
	const svint32_t limit = svasr_x(on, svdup_s32(1 << 30), left);
	const svbool_t grows = svcmpne(on, left, 0);
	svuint32_t low, size;

	/* As i32_hold_for_shift() does. */
	sum = svmax_m(grows, svmin_m(grows, sum, limit), svneg_x(on, limit));
	sum = svlsl_x(on, sum, left);
	/* The product's upper word, doubled, and its next two bits, rounded to one. */
	low = svmul_x(on, svreinterpret_u32(sum), value);
	sum = svmulh_x(on, sum, svreinterpret_s32(value));
	low = svlsr_x(on, svadd_x(on, svlsr_x(on, low, 30), 1), 1);
	sum = svadd_x(on, svadd_x(on, sum, sum), svreinterpret_s32(low));
	/* The magnitude's halves round up. */
	size = svreinterpret_u32(svabs_x(on, sum));
	size = svadd_x(on, size, svlsr_x(on, svlsl_x(on, svdup_u32(1), right), 1));
	size = svlsr_x(on, size, right);
	return svneg_m(svreinterpret_s32(size), svcmplt(on, sum, 0), svreinterpret_s32(size));
}

/* scale_in_float(), where a value is the bits of a factor. */
ALWAYS_INLINE svint32_t scale_by_factor(svbool_t on, svint32_t sum, const struct header *header,
					size_t at)
{
	const svfloat32_t factor = svreinterpret_f32(svld1(on, header->values + at));

	return svcvt_s32_x(on, svrintn_x(on, svmul_x(on, svcvt_f32_x(on, sum), factor)));
}

ALWAYS_INLINE void finish(const struct slice *slice, size_t pixel, size_t vector, svbool_t on,
			  svint32_t sum, const bool is_float)
{
	const struct conv_layer *layer = slice->layer;
	const struct byte_coding coding = layer->coding;
	const size_t at = vector * svcntw();
	char *out = slice->out + slice->call->out_offsets[pixel];

	if (is_float) {
		svst1(on, (float *)out + at,
		      svmin_x(on, svmax_x(on, svreinterpret_f32(sum), layer->min), layer->max));
		return;
	}
	if (slice->pixel_starts)
		sum = svadd_x(on, sum, slice->pixel_starts[pixel]);
	if (layer->float_scaling)
		sum = scale_by_factor(on, sum, slice->header, slice->first + at);
	else
		sum = scale(on, sum, slice->header, slice->first + at);
	sum = svmin_x(on, svmax_x(on, sum, coding.min - coding.zero), coding.max - coding.zero);
	svst1b(on, (int8_t *)out + at, sveor_x(on, svadd_x(on, sum, coding.zero), coding.flip));
}

/* clang-format off */
#define EACH_ROW(X, ...)								\
	X(0, __VA_ARGS__) X(1, __VA_ARGS__) X(2, __VA_ARGS__)				\
	X(3, __VA_ARGS__) X(4, __VA_ARGS__) X(5, __VA_ARGS__)
#define EACH_VECTOR(X, ...)								\
	X(0, __VA_ARGS__) X(1, __VA_ARGS__) X(2, __VA_ARGS__) X(3, __VA_ARGS__)

#define CHOOSE_LANES(v, ...)								\
	const svbool_t on##v = svwhilelt_b32((v) * svcntw(), slice->channels);
#define START(v, r)									\
	svint32_t sum##r##v = svld1_vnum(on##v, slice->header->starts + slice->first, v);
#define START_ROW(r, ...)								\
	const int8_t *row##r = (const int8_t *)call->in +				\
			       call->in_offsets[pixel + ((r) < rows ? (r) : 0)];	\
	EACH_VECTOR(START, r)
#define LOAD_ROW(r, bytes) const svint8_t in##r = svld1rq(bytes, row##r + at);
/* The vector that gives the lane must be one of the first eight, whose class is "y". */
#define MULTIPLY(r, v, lane)								\
	if ((r) < rows && is_float)							\
		__asm__ volatile("fmla %0.s, %1.s, %2.s[" #lane "]"			\
				 : "+w"(sum##r##v) : "w"(loaded), "y"(in##r));		\
	else if ((r) < rows)								\
		__asm__ volatile("sdot %0.s, %1.b, %2.b[" #lane "]"			\
				 : "+w"(sum##r##v) : "w"(loaded), "y"(in##r));
#define MULTIPLY_VECTOR(v, lane)							\
	loaded = svld1_vnum(on##v, weights, v);						\
	EACH_ROW(MULTIPLY, v, lane)
#define MULTIPLY_LANE(lane) EACH_VECTOR(MULTIPLY_VECTOR, lane) weights += PANEL;
#define FINISH(v, r) finish(slice, pixel + (r), v, on##v, sum##r##v, is_float);
#define FINISH_ROW(r, ...) if ((r) < rows) { EACH_VECTOR(FINISH, r) }

ALWAYS_INLINE void tile(const struct slice *slice, size_t pixel, const size_t rows,
			const bool is_float)
{
	const struct conv_layer *layer = slice->layer;
	const struct conv_call *call = slice->call;
	const size_t bytes = segment_words(&layer->shape, is_float) * WORD;
	const int32_t *weights = (const int32_t *)(slice->header + 1) + slice->first;
	svint32_t loaded;

	EACH_VECTOR(CHOOSE_LANES,)
	EACH_ROW(START_ROW,)
	for (size_t segment = 0; segment < layer->shape.segments; segment++) {
		size_t at = layer->segment_offsets[segment];
		const size_t end = at + ROUND_DOWN(bytes, STEP), rest_end = at + bytes;

		for (; at != end; at += STEP) {
			EACH_ROW(LOAD_ROW, svptrue_b8())
			MULTIPLY_LANE(0) MULTIPLY_LANE(1) MULTIPLY_LANE(2) MULTIPLY_LANE(3)
		}
		for (; at != rest_end; at += WORD) {
			EACH_ROW(LOAD_ROW, svptrue_pat_b8(SV_VL4))
			MULTIPLY_LANE(0)
		}
	}
	EACH_ROW(FINISH_ROW,)
}

/* clang-format on */

ALWAYS_INLINE void run(const struct conv_layer *shared_layer, const struct conv_call *shared_call,
		       const bool is_float)
{
	/* Copies, which the stores cannot alias. */
	const struct conv_layer layer = *shared_layer;
	const struct conv_call call = *shared_call;
	const size_t stride = panel_bytes(&layer.shape, is_float);
	struct slice slice = { .layer = &layer, .call = &call };

	if (!is_float)
		slice.pixel_starts = find_pixel_starts(shared_layer, shared_call);
	for (size_t c = call.first_channel; c < call.end_channel; c += slice.channels) {
		size_t pixel = 0;

		slice.header = (const void *)((const char *)layer.packed + c / PANEL * stride);
		slice.first = c % PANEL;
		slice.channels = MIN(MIN(4 * svcntw(), PANEL - slice.first), call.end_channel - c);
		slice.out = call.out + c * (is_float ? sizeof(float) : 1);
		for (; pixel + ROWS <= call.pixels; pixel += ROWS)
			tile(&slice, pixel, ROWS, is_float);
		for (; pixel < call.pixels; pixel++)
			tile(&slice, pixel, 1, is_float);
	}
}

static void run_f32(const struct conv_layer *layer, const struct conv_call *call)
{
	run(layer, call, true);
}

static void run_s8(const struct conv_layer *layer, const struct conv_call *call)
{
	run(layer, call, false);
}

#define SVE_KERNEL(kernel_name, type, step, multiply_adds, function)                            \
	{                                                                                       \
		.name = (kernel_name), .isa = ISA_SVE, .operand = (type), .depth_step = (step), \
		.channel_step = PANEL, .lanes = PANEL / 2, .finish_lanes = 8,                   \
		.rate = (multiply_adds), .packed_bytes = packed_bytes, .pack = pack,            \
		.run = (function),                                                              \
	}

/* Cores with longer vectors have fewer pipes, so the rates are less than twice NEON's. */
static const struct conv_kernel kernels[] = {
	SVE_KERNEL("f32_gemm_sve", OPERAND_F32, 1, 12, run_f32),
	SVE_KERNEL("s8_gemm_sve", OPERAND_S8, WORD, 36, run_s8),
};

const struct conv_family gemm_sve = { .kernels = kernels, .count = ARRAY_SIZE(kernels) };
