// SPDX-License-Identifier: MIT
/*
 * The float, half-precision and int8 GEMMs on outer products, for any vector length.
 *
 * A block of pixels is gathered and transposed once, and then meets every panel of weights. Panels
 * and blocks have fixed sizes, so neither the packed weights nor the scratch memory depend on the
 * length, which each thread may choose. The four tiles lie side by side, or for few channels two by
 * two or one below the other.
 */
#include <string.h>

#include "kernels/pack.h"
#include "kernels/sme/conv.h"

#define BLOCK (LONGEST_VECTOR / WORD)
/* The last panel's width is a multiple of this, which is a tile's side at 512 bits. */
#define SIDE ((size_t)16)

/* On the terms of CALL_CYCLES. The unit's plain vector instructions are slow. */
#define MOVE_CYCLES 2 /* of a vector between memory and a tile */
#define REQUANTIZE_CYCLES 8 /* of a vector */

/* A panel is where each channel's sum starts, this if it has integers, and then the weights. */
struct scales {
	_Alignas(CACHE_LINE) int32_t values[PANEL];
	int32_t lefts[PANEL];
	int32_t rights[PANEL]; /* negated */
	bool all_right;
};

enum finish {
	FINISH_FLOAT,
	FINISH_POSITIVE, /* every shift is to the right, and what is negative is clamped */
	FINISH_RIGHT, /* every shift is to the right */
	FINISH_ANY,
	FINISH_FLOAT_SCALING,
};

/* The scratch memory. */
struct block {
	int32_t pixel_starts[BLOCK]; /* what the weights' zero point takes from each sum */
	uint32_t inputs[]; /* [tile's worth of pixels][word][pixel] */
};

/* The pixels of a block by the channels that the tiles cover. */
struct slice {
	const struct conv_layer *layer;
	const struct block *block;
	size_t words, pixels, channels;
	const uint32_t *starts, *weights;
	size_t width; /* of the panel */
	const struct scales *scales;
	size_t first; /* within the panel */
	char *out;
	const uint32_t *out_offsets;
};

ALWAYS_INLINE size_t per_word(const enum element element)
{
	return (size_t)1 << element;
}

ALWAYS_INLINE size_t segment_words(const struct conv_shape *shape, const enum element element)
{
	return DIV_ROUND_UP(shape->depth, per_word(element));
}

ALWAYS_INLINE size_t header_bytes(const enum element element)
{
	return PANEL * WORD + (element == ELEMENT_S8 ? sizeof(struct scales) : 0);
}

ALWAYS_INLINE size_t panel_width(const struct conv_shape *shape, size_t first)
{
	return MIN(PANEL, ROUND_UP(shape->channels - first, SIDE));
}

/* Of the panels that hold that many channels. */
ALWAYS_INLINE size_t panels_bytes(const struct conv_shape *shape, size_t channels,
				  const enum element element)
{
	return DIV_ROUND_UP(channels, PANEL) * header_bytes(element) +
	       ROUND_UP(channels, SIDE) * shape->segments * segment_words(shape, element) * WORD;
}

static void pack_scales(uint32_t *starts, const struct conv_filter *filter, size_t first,
			size_t channels)
{
	struct scales *scales = (struct scales *)(starts + PANEL);

	scales->all_right = true;
	for (size_t c = 0; c < channels; c++) {
		const struct multiplier by = filter->multipliers[first + c];

		starts[c] = (uint32_t)filter_start(filter, first + c);
		scales->values[c] = by.value;
		scales->lefts[c] = MAX(by.shift, 0);
		scales->rights[c] = MIN(by.shift, 0);
		scales->all_right &= by.shift < 0 || !by.value;
	}
}

static void pack_halves(float16_t *to, const struct conv_filter *filter, size_t first,
			size_t channels, size_t width)
{
	const struct conv_shape shape = filter->shape;

	for (size_t segment = 0; segment < shape.segments; segment++) {
		for (size_t c = 0; c < channels; c++) {
			const float *from = (const float *)filter->weights +
					    ((first + c) * shape.segments + segment) * shape.depth;

			for (size_t k = 0; k < shape.depth; k++)
				to[(k / 2 * width + c) * 2 + k % 2] = (float16_t)from[k];
		}
		to += ROUND_UP(shape.depth, 2) * width;
	}
}

static void pack(const struct conv_filter *filter, char *packed, enum element element)
{
	const struct conv_shape *shape = &filter->shape;

	for (size_t first = 0; first < shape->channels; first += PANEL) {
		const size_t channels = MIN(PANEL, shape->channels - first);
		const size_t width = panel_width(shape, first);
		void *starts = packed + panels_bytes(shape, first, element);
		void *weights = (char *)starts + header_bytes(element);

		if (element == ELEMENT_S8)
			pack_scales(starts, filter, first, channels);
		else if (filter->bias)
			memcpy(starts, (const float *)filter->bias + first, channels * WORD);
		if (element == ELEMENT_F16)
			pack_halves(weights, filter, first, channels, width);
		else
			pack_panel(weights, filter, first, width, per_word(element),
				   element == ELEMENT_S8 ? OPERAND_S8 : OPERAND_F32);
	}
}

static void unpack_floats(const struct conv_shape *shape, const void *packed, size_t channel,
			  float *weights)
{
	const size_t first = ROUND_DOWN(channel, PANEL), width = panel_width(shape, first);
	const float *from = (const float *)packed + panels_bytes(shape, first, ELEMENT_F32) / WORD +
			    PANEL + channel - first;

	for (size_t i = 0; i < shape->segments * shape->depth; i++)
		weights[i] = from[i * width];
}

/* Up to four vectors of each pixel become rows of the tiles, with zeros after that many bytes. */
ALWAYS_INLINE void load_pixels(const uint8_t *in, const uint32_t *offsets, size_t pixels,
			       size_t bytes) STREAMING
{
	if (bytes <= svcntb()) {
#pragma unroll 4
		for (size_t p = 0; p < pixels; p++)
			svld1_hor_za8(0, (uint32_t)(4 * p), svwhilelt_b8(0ul, bytes),
				      in + offsets[p]);
		return;
	}
#pragma unroll 4
	for (size_t p = 0; p < pixels; p++)
		write_row(p, svld1_x4(svwhilelt_c8(0ul, bytes, 4), in + offsets[p]));
}

/* Four columns of a tile. */
ALWAYS_INLINE uint32_t *store_columns(uint32_t *to, svuint32x4_t columns,
				      const enum element element) STREAMING
{
	const svfloat32x4_t floats = svreinterpret_f32(columns);

	if (element != ELEMENT_F16) {
		svst1(svptrue_c32(), to, columns);
		return to + 4 * svcntw();
	}
	svst1(svptrue_c16(), (float16_t *)to,
	      svcreate2(svcvtn_f16(svcreate2(svget4(floats, 0), svget4(floats, 1))),
			svcvtn_f16(svcreate2(svget4(floats, 2), svget4(floats, 3)))));
	return to + 2 * svcntw();
}

/* A tile's worth of pixels. It may write three vectors too many, where the next ones go. */
ALWAYS_INLINE void gather_pixels(const struct conv_layer *layer, const char *in,
				 const uint32_t *offsets, size_t pixels, uint32_t *inputs,
				 const enum element element) STREAMING
{
	const size_t bytes = layer->shape.depth * (element == ELEMENT_S8 ? 1 : sizeof(float));
	const size_t segment_step = segment_words(&layer->shape, element) * svcntw();

	for (size_t segment = 0; segment < layer->shape.segments; segment++) {
		const uint8_t *from = (const uint8_t *)in + layer->segment_offsets[segment];
		uint32_t *to = inputs + segment * segment_step, *const end = to + segment_step;

		for (size_t at = 0; at < bytes; at += 4 * svcntb()) {
			load_pixels(from + at, offsets, pixels, bytes - at);
#define STORE(tile)                                                           \
	for (uint32_t column = 0; column < svcntw() && to < end; column += 4) \
		to = store_columns(to, svread_ver_za32_u32_vg4(tile, column), element);
			EACH_OF_FOUR(STORE)
#undef STORE
		}
	}
}

/* Dot products of four vectors at a time can only go to ZA, whose rows are free here. */
ALWAYS_INLINE void sum_pixels(const uint32_t *inputs, size_t words, int32_t weight_offset,
			      int32_t *starts) STREAMING
{
	const size_t bytes = words * svcntb();
	const svbool_t all = svptrue_b32();
	svint32x4_t sums;

	svzero_za();
	for (size_t at = 0; at < bytes; at += 4 * svcntb())
		svdot_za32_vg1x4(0,
				 svld1_x4(svwhilelt_c8(at, bytes, 4), (const int8_t *)inputs + at),
				 svdup_s8(1));
	sums = svread_za32_s32_vg1x4(0);
	svst1(all, starts,
	      svmul_x(all,
		      svadd_x(all, svadd_x(all, svget4(sums, 0), svget4(sums, 1)),
			      svadd_x(all, svget4(sums, 2), svget4(sums, 3))),
		      -weight_offset));
}

/* A word of each of the slice's channels, as the tiles take them when so many lie side by side. */
ALWAYS_INLINE svuint32x4_t load_channels(const struct slice *slice, const void *from,
					 const size_t across) STREAMING
{
	svuint32x2_t two;

	if (across == 4)
		return svld1_x4(svwhilelt_c32(0ul, slice->channels, 4), (const uint32_t *)from);
	if (across == 1)
		return four_times(
			svld1(svwhilelt_b32(0ul, slice->channels), (const uint32_t *)from));
	two = svld1_x2(svwhilelt_c32(0ul, slice->channels, 2), (const uint32_t *)from);
	return svcreate4(svget2(two, 0), svget2(two, 1), svget2(two, 0), svget2(two, 1));
}

/* Likewise for pixels, whose tiles' worths lie that many words apart. */
ALWAYS_INLINE svuint32x4_t load_pixel_words(const void *from, size_t apart,
					    const size_t across) STREAMING
{
#define LOAD(tile) svld1(svptrue_b32(), (const uint32_t *)from + (tile) / across * apart)
	return MAP_FOUR(LOAD);
#undef LOAD
}

ALWAYS_INLINE void start_sums(const struct slice *slice, size_t pixel, const size_t across,
			      const enum element element) STREAMING
{
	const svbool_t all = svptrue_b32();
	svuint32x4_t starts = load_channels(slice, slice->starts, across);

	svzero_za();
	if (element != ELEMENT_S8) {
		add_products(four_times(svreinterpret_u32(svdup_f32(1))), starts, ELEMENT_F32);
		return;
	}
#define ADD_TO_ROWS(tile) svaddha_za32_m(tile, all, all, svget4(starts, tile));
#define ADD_TO_COLUMNS(tile) svaddva_za32_m(tile, all, all, svget4(starts, tile));
	EACH_OF_FOUR(ADD_TO_ROWS)
	if (!slice->layer->weight_offset)
		return;
	starts = load_pixel_words(slice->block->pixel_starts + pixel, svcntw(), across);
	EACH_OF_FOUR(ADD_TO_COLUMNS)
#undef ADD_TO_ROWS
#undef ADD_TO_COLUMNS
}

ALWAYS_INLINE void multiply(const struct slice *slice, size_t pixel, const size_t across,
			    const enum element element) STREAMING
{
	const size_t apart = slice->words * svcntw(), width = slice->width;
	const uint32_t *in = slice->block->inputs + pixel * slice->words;
	const uint32_t *weights = slice->weights;

	for (size_t left = slice->words / 4; left; left--) {
#define LOAD(tile) \
	const svuint32x4_t in##tile = svld1_x4(svptrue_c32(), in + (tile) / across * apart);
#define STEP(k)                                                                                 \
	add_products(svcreate4(svget4(in0, k), svget4(in1, k), svget4(in2, k), svget4(in3, k)), \
		     load_channels(slice, weights + (k)*width, across), element);
		EACH_OF_FOUR(LOAD)
		EACH_OF_FOUR(STEP)
#undef LOAD
#undef STEP
		in += 4 * svcntw();
		weights += 4 * width;
	}
#pragma nounroll
	for (size_t left = slice->words % 4; left; left--, in += svcntw(), weights += width)
		add_products(load_pixel_words(in, apart, across),
			     load_channels(slice, weights, across), element);
}

/* scale_int32() or scale_in_float(), as far as a byte can tell. */
ALWAYS_INLINE svint32x4_t scale(svint32x4_t sums, svint32x4_t values, svint32x4_t lefts,
				svint32x4_t rights, const enum finish how) STREAMING
{
	const svbool_t all = svptrue_b32();

#define SCALE_FLOAT(i) svmul_x(all, svget4(floats, i), svreinterpret_f32(svget4(values, i)))
#define SHIFT_LEFT(i) svqshl_x(all, svget4(sums, i), svget4(lefts, i))
#define MULTIPLY(i) svqrdmulh(svget4(sums, i), svget4(values, i))
/* Taking 1 off a negative value that is then shifted makes its halves round away from zero. */
#define LOWER_NEGATIVE(i)                                                            \
	svsra(svget4(sums, i),                                                       \
	      how == FINISH_ANY ? svand_x(all, svget4(sums, i), svget4(rights, i)) : \
				  svget4(sums, i),                                   \
	      31)
	if (how == FINISH_FLOAT_SCALING) {
		const svfloat32x4_t floats = svcvt_f32(sums);

		return svcvt_s32(svrintn(MAP_FOUR(SCALE_FLOAT)));
	}
	if (how == FINISH_ANY)
		sums = MAP_FOUR(SHIFT_LEFT);
	sums = MAP_FOUR(MULTIPLY);
	if (how != FINISH_POSITIVE)
		sums = MAP_FOUR(LOWER_NEGATIVE);
	return svrshl(sums, rights);
#undef SCALE_FLOAT
#undef SHIFT_LEFT
#undef MULTIPLY
#undef LOWER_NEGATIVE
}

/* One tile's bytes after another's. They are worked out as int8, and then flipped as need be. */
ALWAYS_INLINE svint8_t to_bytes(svint32x4_t values, struct byte_coding coding,
				const enum finish how) STREAMING
{
	svint8_t bytes;

	/* What no shift has made smaller could overflow. */
	if (how >= FINISH_ANY)
		values = svmin(svmax(values, svdup_s32(INT16_MIN)), svdup_s32(INT16_MAX));
	bytes = svqcvt_s8(svadd(values, svdup_s32(coding.zero - 128)));
	bytes = svclamp(bytes, svdup_s8((int8_t)(coding.min - 128)),
			svdup_s8((int8_t)(coding.max - 128)));
	return sveor_x(svptrue_b8(), bytes, (int8_t)(coding.flip ^ 0x80));
}

/* The part of a row of the tiles that belongs to one pixel: the first of its tiles is given. */
ALWAYS_INLINE void store_floats(const struct slice *slice, float *out, svfloat32x4_t row,
				const size_t tile, const size_t across) STREAMING
{
	const size_t channels = slice->channels;

	if (across == 4)
		svst1(svwhilelt_c32(0ul, channels, 4), out, row);
#define STORE(i)                                                        \
	if (across == 2 && tile == (i) && (i) % 2 == 0)                 \
		svst1(svwhilelt_c32(0ul, channels, 2), out,             \
		      svcreate2(svget4(row, i), svget4(row, (i) | 1))); \
	else if (across == 1 && tile == (i))                            \
		svst1(svwhilelt_b32(0ul, channels), out, svget4(row, i));
	EACH_OF_FOUR(STORE)
#undef STORE
}

ALWAYS_INLINE void store_bytes(const struct slice *slice, int8_t *out, svint8_t row,
			       const size_t tile) STREAMING
{
	const size_t first = tile * svcntw();

	svst1(svbic_z(svptrue_b8(), svwhilelt_b8(0ul, first + slice->channels),
		      svwhilelt_b8(0ul, first)),
	      out - first, row);
}

ALWAYS_INLINE svint32x4_t load_scales(const struct slice *slice, const int32_t *from,
				      const size_t across) STREAMING
{
	return svreinterpret_s32(load_channels(slice, from + slice->first, across));
}

ALWAYS_INLINE void finish(const struct slice *slice, size_t pixel, const size_t across,
			  const enum finish how) STREAMING
{
	const struct conv_layer layer = *slice->layer;
	const uint32_t *offsets = slice->out_offsets + pixel;
	const size_t pixels = slice->pixels - pixel, rows = MIN(pixels, svcntw());
	svint32x4_t values = svundef4_s32(), lefts = values, rights = values;

	if (how != FINISH_FLOAT) {
		values = load_scales(slice, slice->scales->values, across);
		lefts = load_scales(slice, slice->scales->lefts, across);
		rights = load_scales(slice, slice->scales->rights, across);
	}
	for (size_t row = 0; row < rows; row++) {
		const svuint32x4_t sums = read_row(row);
		const svfloat32x4_t floats =
			clamp_floats(svreinterpret_f32(sums), layer.min, layer.max);
		const svint8_t bytes =
			to_bytes(scale(svreinterpret_s32(sums), values, lefts, rights, how),
				 layer.coding, how);

		UNROLL
		for (size_t tile = 0; tile < 4; tile += across) {
			const size_t at = tile / across * svcntw() + row;

			if (tile && at >= pixels)
				break;
			if (how == FINISH_FLOAT)
				store_floats(slice, (float *)(slice->out + offsets[at]), floats,
					     tile, across);
			else
				store_bytes(slice, (int8_t *)slice->out + offsets[at], bytes, tile);
		}
	}
}

ALWAYS_INLINE void run_slice(const struct slice *slice, const size_t across,
			     const enum element element) STREAMING
{
	const struct conv_layer *layer = slice->layer;

	for (size_t pixel = 0; pixel < slice->pixels; pixel += 4 / across * svcntw()) {
		start_sums(slice, pixel, across, element);
		multiply(slice, pixel, across, element);
		if (element != ELEMENT_S8)
			finish(slice, pixel, across, FINISH_FLOAT);
		else if (layer->float_scaling)
			finish(slice, pixel, across, FINISH_FLOAT_SCALING);
		else if (!slice->scales->all_right)
			finish(slice, pixel, across, FINISH_ANY);
		else if (layer->coding.min >= layer->coding.zero)
			finish(slice, pixel, across, FINISH_POSITIVE);
		else
			finish(slice, pixel, across, FINISH_RIGHT);
	}
}

ALWAYS_INLINE void run_block(const struct conv_call *call, struct slice *slice,
			     const enum element element) STREAMING
{
	const struct conv_layer *layer = slice->layer;
	const size_t side = svcntw();

	for (size_t c = call->first_channel; c < call->end_channel; c += slice->channels) {
		const size_t first = ROUND_DOWN(c, PANEL);
		const char *panel =
			(const char *)layer->packed + panels_bytes(&layer->shape, first, element);

		slice->first = c - first;
		slice->channels = MIN(MIN(4 * side, PANEL), call->end_channel - c);
		slice->width = panel_width(&layer->shape, first);
		slice->starts = (const uint32_t *)panel + slice->first;
		slice->scales = (const struct scales *)(panel + PANEL * WORD);
		slice->weights = slice->starts + header_bytes(element) / WORD;
		slice->out = call->out + c * (element == ELEMENT_S8 ? 1 : sizeof(float));
		if (slice->channels <= side && 4 * side <= BLOCK)
			run_slice(slice, 1, element);
		else if (slice->channels <= 2 * side && 2 * side <= BLOCK)
			run_slice(slice, 2, element);
		else
			run_slice(slice, 4, element);
	}
}

ALWAYS_INLINE void run(const struct conv_work *restrict work, const enum element element) STREAMING
{
	const struct conv_layer *layer = &work->layer;
	const struct conv_call *call = &work->call;
	const size_t words = layer->shape.segments * segment_words(&layer->shape, element);
	struct block *block = (struct block *)call->scratch;
	struct slice slice = { .layer = layer, .block = block, .words = words };

	for (size_t first = 0; first < call->pixels; first += BLOCK) {
		slice.pixels = MIN(BLOCK, call->pixels - first);
		slice.out_offsets = call->out_offsets + first;
		for (size_t p = 0; p < slice.pixels; p += svcntw()) {
			gather_pixels(layer, call->in, call->in_offsets + first + p,
				      MIN(svcntw(), slice.pixels - p), block->inputs + p * words,
				      element);
			if (element == ELEMENT_S8 && layer->weight_offset)
				sum_pixels(block->inputs + p * words, words, layer->weight_offset,
					   block->pixel_starts + p);
		}
		run_block(call, &slice, element);
	}
}

/* The channels of a tile go through the unit once for each word, however few pixels it has. */
static uint64_t cycles(const struct conv_request *request, enum element element)
{
	static const uint64_t product_cycles[] = {
		[ELEMENT_F32] = 2, [ELEMENT_F16] = 3, [ELEMENT_S8] = 4
	};
	const struct conv_shape *shape = &request->shape;
	const uint64_t words = segment_words(shape, element), pixels = MAX(request->pixels, 1);
	const uint64_t columns = DIV_ROUND_UP(shape->channels, SIDE);
	const uint64_t gathering = 3 * MOVE_CYCLES * shape->segments * DIV_ROUND_UP(words, SIDE);
	const uint64_t finishing =
		2 * MOVE_CYCLES + (element == ELEMENT_S8 ? REQUANTIZE_CYCLES : 0);
	const uint64_t products =
		ROUND_UP(DIV_ROUND_UP(pixels, SIDE) * columns, 4) * shape->segments * words;

	return gathering + finishing * columns +
	       (products * product_cycles[element] + CALL_CYCLES) / pixels;
}

#define FUNCTIONS(prefix, element)                                                             \
	static uint64_t prefix##_cycles(const struct conv_request *request)                    \
	{                                                                                      \
		return cycles(request, element);                                               \
	}                                                                                      \
	static size_t prefix##_scratch_bytes(const struct conv_shape *shape)                   \
	{                                                                                      \
		return sizeof(struct block) + 3 * LONGEST_VECTOR +                             \
		       BLOCK * shape->segments * segment_words(shape, element) * WORD;         \
	}                                                                                      \
	static size_t prefix##_packed_bytes(const struct conv_filter *filter)                  \
	{                                                                                      \
		return panels_bytes(&filter->shape, filter->shape.channels, element);          \
	}                                                                                      \
	static void prefix##_pack(const struct conv_filter *filter, void *packed)              \
	{                                                                                      \
		pack(filter, packed, element);                                                 \
	}                                                                                      \
	static void prefix##_stream(const void *restrict work) STREAMING                       \
	{                                                                                      \
		run(work, element);                                                            \
	}                                                                                      \
	static void prefix##_run(const struct conv_layer *layer, const struct conv_call *call) \
	{                                                                                      \
		run_streaming(prefix##_stream,                                                 \
			      &(struct conv_work){ .layer = *layer, .call = *call });          \
	}

FUNCTIONS(f32, ELEMENT_F32)
FUNCTIONS(f16, ELEMENT_F16)
FUNCTIONS(s8, ELEMENT_S8)

#define KERNEL(prefix, type)                                                               \
	.name = #prefix "_gemm_sme2", .isa = ISA_SME2, .operand = (type), .depth_step = 1, \
	.channel_step = PANEL, .lanes = SIDE, .cycles = prefix##_cycles,                   \
	.scratch_bytes = prefix##_scratch_bytes, .packed_bytes = prefix##_packed_bytes,    \
	.pack = prefix##_pack, .run = prefix##_run

static const struct conv_kernel kernels[] = {
	{ KERNEL(f32, OPERAND_F32), .unpack = unpack_floats },
	{ KERNEL(f16, OPERAND_F32), .is_half_precision = true },
	{ KERNEL(s8, OPERAND_S8) },
};

const struct conv_family gemm_sme2 = { .kernels = kernels, .count = ARRAY_SIZE(kernels) };
