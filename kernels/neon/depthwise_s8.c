// SPDX-License-Identifier: MIT
/*
 * 8-bit depthwise convolution with a square filter: eight channels of two rows at a time.
 *
 * The kernels slide along the rows. They load each input column once, and add it to the sums of
 * all outputs that it belongs to. With the dot product a lane holds four rows of one channel. A
 * block whose weights, less their zero point, do not fit int8 multiplies in 16 bits instead.
 */
#include "kernels/neon/instructions.h"
#include "kernels/neon/requantize.h"

#ifdef __ARM_FEATURE_DOTPROD
#define HAS_DOT 1
#else
#define HAS_DOT 0
#endif

#define MAX_SIZE 5
#define MAX_ROWS (MAX_SIZE + 2)

struct form {
	int size, stride;
	bool dots;
	enum requantize how;
};

struct block {
	struct scales scales;
	vi32 starts[2];
	bool dots, all_right;
	vi32 weights[]; /* column by column */
};

/* The sums of one output column: [row][half of the channels]. */
typedef vi32 column_sums[2][2];

/* With stride 1 both output rows use the same groups of four rows, each with its own weights. */
ALWAYS_INLINE int weight_sets(struct form form)
{
	return form.stride == 1 ? 2 : 1;
}

ALWAYS_INLINE int row_groups(struct form form)
{
	return DIV_ROUND_UP(form.size, 4);
}

ALWAYS_INLINE int column_vectors(struct form form)
{
	return form.dots ? weight_sets(form) * row_groups(form) * 2 : form.size;
}

ALWAYS_INLINE int dot_index(struct form form, int column, int row, int group, int half)
{
	return column * column_vectors(form) +
	       (row % weight_sets(form) * row_groups(form) + group) * 2 + half;
}

static size_t block_bytes(int size, int stride)
{
	const int vectors =
		column_vectors((struct form){ .size = size, .stride = stride, .dots = HAS_DOT });

	return sizeof(struct block) + (size_t)(size * MAX(vectors, size)) * SIMD_BYTES;
}

static bool fits_int8(const struct conv_filter *filter, size_t first, size_t end)
{
	for (size_t tap = 0; tap < filter->shape.segments; tap++)
		for (size_t c = first; c < end; c++)
			if (filter_weight(filter, c, tap) != (int8_t)filter_weight(filter, c, tap))
				return false;
	return true;
}

static void pack_weight(struct block *block, struct form form, int y, int x, int lane,
			int32_t weight)
{
	if (!form.dots) {
		const int16_t wide = (int16_t)weight;

		memcpy((int16_t *)&block->weights[x * form.size + y] + lane, &wide, sizeof(wide));
		return;
	}
	for (int row = 0; row < weight_sets(form); row++) {
		vi32 *vector = &block->weights[dot_index(form, x, row, (y + row) / 4, lane / 4)];

		((int8_t *)vector)[lane % 4 * 4 + (y + row) % 4] = (int8_t)weight;
	}
}

static void pack_blocks(const struct conv_filter *filter, char *to, int size, int stride)
{
	for (size_t first = 0; first < filter->shape.channels; first += SCALE_LANES) {
		const size_t end = MIN(first + SCALE_LANES, filter->shape.channels);
		const struct form form = { .size = size,
					   .stride = stride,
					   .dots = HAS_DOT && fits_int8(filter, first, end) };
		struct block *block = (struct block *)to;

		block->dots = form.dots;
		block->all_right = pack_scales(&block->scales, filter, first);
		for (size_t c = first; c < end; c++) {
			block->starts[(c - first) / LANES][c % LANES] = filter_start(filter, c);
			for (int tap = 0; tap < size * size; tap++)
				pack_weight(block, form, tap / size, tap % size, (int)(c - first),
					    filter_weight(filter, c, (size_t)tap));
		}
		to += block_bytes(size, stride);
	}
}

/* As int16 by row, or for dots by pairs of rows: in[K] and in[K + 1] hold rows K to K + 3. */
ALWAYS_INLINE void load_column(vi32 *in, const char *const *rows, size_t at, const struct form form)
{
	const int count = form.size + form.stride;
	int8x16_t bytes[MAX_ROWS];
	vi16 pairs[MAX_ROWS];

	UNROLL
	for (int r = 0; r < count; r++) {
		bytes[r] = (int8x16_t)load_input(rows[r], at, SCALE_LANES);
		in[r] = (vi32)vmovl_s8(vget_low_s8(bytes[r]));
	}
	if (!form.dots)
		return;
	/* What stands in for the rows past the last meets weights of zero. */
	UNROLL
	for (int r = 0; r < count; r += 2)
		pairs[r] = (vi16)vzip1q_s8(bytes[r], bytes[MIN(r + 1, count - 1)]);
	UNROLL
	for (int r = 0; r < count; r += 2) {
		const vi16 below = pairs[r + 2 < count ? r + 2 : r];

		in[r] = (vi32)vzip1q_s16(pairs[r], below);
		in[r + 1] = (vi32)vzip2q_s16(pairs[r], below);
	}
}

/* What stays the same along a pair of rows. */
struct sweep {
	const struct block *block;
	vi32 held[12]; /* a 3x3 filter's weights */
	struct scales scales;
	struct byte_limits limits;
	const char *rows[MAX_ROWS];
	size_t in_step;
};

ALWAYS_INLINE vi32 weights_at(const struct sweep *sweep, const int index, const struct form form)
{
	vi32 weights;

	if (form.size == 3)
		return sweep->held[index];
	/* Or else the compiler would copy them all to the stack, to take the load out of the loop.
	 */
	__asm__ volatile("ldr %q0, %1" : "=w"(weights) : "m"(sweep->block->weights[index]));
	return weights;
}

ALWAYS_INLINE void add_column(const struct sweep *sweep, column_sums sums, const vi32 *in,
			      const int column, const struct form form)
{
	const int dots = form.dots ? 4 * row_groups(form) : 0;
	const int products = form.dots ? 0 : form.size;

	UNROLL
	for (int i = 0; i < dots; i++) {
		const int group = i / 4, row = i / 2 % 2, half = i % 2;

		__asm__ volatile(
			"sdot %0.4s, %1.16b, %2.16b"
			: "+w"(sums[row][half])
			: "w"(in[4 * group + (form.stride == 2 ? 2 * row : 0) + half]),
			  "w"(weights_at(sweep, dot_index(form, column, row, group, half), form)));
	}
	UNROLL
	for (int y = 0; y < products; y++) {
		const vi32 weights = weights_at(sweep, column * form.size + y, form);

		UNROLL
		for (int row = 0; row < 2; row++)
			__asm__ volatile("smlal %0.4s, %2.4h, %3.4h\n\tsmlal2 %1.4s, %2.8h, %3.8h"
					 : "+&w"(sums[row][0]), "+w"(sums[row][1])
					 : "w"(in[y + row * form.stride]), "w"(weights));
	}
}

/* How many outputs have sums at once, since the oldest is finished before the newest starts. */
ALWAYS_INLINE int open_outputs(struct form form)
{
	return (form.size - 1) / form.stride;
}

/* Takes in input column x. Output K's sums are open[K % open_outputs], and end up in bytes. */
ALWAYS_INLINE void take_column(const struct sweep *sweep, column_sums *open, size_t *at,
			       const int x, vu8 *bytes, const struct form form)
{
	vi32 in[MAX_ROWS + 1];

	load_column(in, sweep->rows, *at, form);
	*at += sweep->in_step;
	UNROLL
	for (int column = form.size - 1; column >= 0; column--) {
		const int k = (x - column) / form.stride % open_outputs(form);

		if (column > x || (x - column) % form.stride)
			continue;
		if (!column) {
			load_pair(&open[k][0][0], &open[k][0][1], sweep->block->starts);
			load_pair(&open[k][1][0], &open[k][1][1], sweep->block->starts);
		}
		add_column(sweep, open[k], in, column, form);
		if (column == form.size - 1) {
			*bytes = round_to_bytes(scale_sums(open[k][0], &sweep->scales, form.how),
						scale_sums(open[k][1], &sweep->scales, form.how),
						&sweep->limits, form.how);
			/* Keeps the compiler from putting this off, with the sums still held. */
			__asm__ volatile("" : "+w"(*bytes));
		}
	}
}

/* Where a sweep has got to. */
struct progress {
	size_t at;
	char *out[2];
	size_t out_step;
	const char *out_end;
};

/* Returns whether more outputs follow. Where the two rows are the same, the first one's stay. */
ALWAYS_INLINE bool make_output(const struct sweep *sweep, column_sums *open, struct progress *now,
			       const int k, const struct form form)
{
	const int last = k * form.stride + form.size - 1;
	vu8 bytes;

	if (k >= open_outputs(form))
		return true;
	if (form.stride == 2)
		take_column(sweep, open, &now->at, last - 1, &bytes, form);
	take_column(sweep, open, &now->at, last, &bytes, form);
	__asm__ volatile("st1 {%2.d}[1], [%1], %3\n\tst1 {%2.d}[0], [%0], %3"
			 : "+&r"(now->out[0]), "+&r"(now->out[1])
			 : "w"(bytes), "r"(now->out_step)
			 : "memory");
	return now->out[0] != now->out_end;
}

ALWAYS_INLINE void slide(const struct sweep *sweep, struct progress now, const struct form form)
{
	column_sums open[MAX_SIZE - 1];
	vu8 none;

	UNROLL
	for (int x = 0; x < form.size - form.stride; x++)
		take_column(sweep, open, &now.at, x, &none, form);
	while (make_output(sweep, open, &now, 0, form) && make_output(sweep, open, &now, 1, form) &&
	       make_output(sweep, open, &now, 2, form) && make_output(sweep, open, &now, 3, form))
		;
}

/* All eight channels, at the call's addresses. */
ALWAYS_INLINE void run_block(const struct conv_layer *layer, const struct conv_call *shared,
			     const struct block *block, const struct form form)
{
	const struct conv_call call = *shared;
	const int held_count = form.size == 3 ? 3 * column_vectors(form) : 0;
	struct sweep sweep;

	sweep.block = block;
	sweep.scales = block->scales;
	sweep.limits = byte_limits_of(layer->coding);
	sweep.in_step = call.in_pixel_stride;
	UNROLL
	for (int i = 0; i < held_count; i++)
		sweep.held[i] = block->weights[i];
	for (size_t row = 0; row < call.rows; row += 2) {
		const size_t has_second = row + 1 < call.rows;
		char *out = call.out + row * call.out_row_stride;

		sweep.rows[0] = call.in + row * (size_t)form.stride * call.in_row_stride;
		UNROLL
		for (int r = 1; r < form.size + form.stride; r++)
			sweep.rows[r] = sweep.rows[r - 1] +
					(r < form.size ? 1 : has_second) * call.in_row_stride;
		slide(&sweep,
		      (struct progress){ .at = 0,
					 .out = { out, out + has_second * call.out_row_stride },
					 .out_step = call.out_pixel_stride,
					 .out_end = out + call.columns * call.out_pixel_stride },
		      form);
	}
}

/* Larger filters spend so little on finishing that they do without its cases. */
ALWAYS_INLINE void run_cases(const struct conv_layer *layer, const struct conv_call *call,
			     const struct block *block, const int size, const int stride,
			     const bool dots)
{
	if (layer->float_scaling)
		run_block(layer, call, block,
			  (struct form){ .size = size,
					 .stride = stride,
					 .dots = dots,
					 .how = REQUANTIZE_IN_FLOAT });
	else if (size > 3 || !block->all_right)
		run_block(layer, call, block,
			  (struct form){ .size = size,
					 .stride = stride,
					 .dots = dots,
					 .how = REQUANTIZE_ANY });
	else if (requantize_right(layer->coding) == REQUANTIZE_RIGHT)
		run_block(layer, call, block,
			  (struct form){ .size = size,
					 .stride = stride,
					 .dots = dots,
					 .how = REQUANTIZE_RIGHT });
	else
		run_block(layer, call, block,
			  (struct form){ .size = size,
					 .stride = stride,
					 .dots = dots,
					 .how = REQUANTIZE_SATURATED });
}

typedef void (*block_fn)(const struct conv_layer *layer, const struct conv_call *call,
			 const struct block *block);

/* The layer's last channels go through a buffer, a piece of two rows at a time. */
static void run_ragged(const struct conv_layer *layer, const struct conv_call *call,
		       const struct block *block, block_fn run, size_t stride, size_t channels)
{
	char buffer[2][64][SCALE_LANES];
	const size_t most = ARRAY_SIZE(buffer[0]);
	struct conv_call piece = *call;

	piece.out = (char *)buffer;
	piece.out_row_stride = sizeof(buffer[0]);
	piece.out_pixel_stride = SCALE_LANES;
	for (size_t y = 0; y < call->rows; y += 2) {
		for (size_t x = 0; x < call->columns; x += most) {
			piece.in = call->in +
				   (y * call->in_row_stride + x * call->in_pixel_stride) * stride;
			piece.rows = MIN(2, call->rows - y);
			piece.columns = MIN(most, call->columns - x);
			run(layer, &piece, block);
			for (size_t r = 0; r < piece.rows; r++)
				for (size_t i = 0; i < piece.columns; i++)
					copy_short(call->out + (y + r) * call->out_row_stride +
							   (x + i) * call->out_pixel_stride,
						   buffer[r][i], channels % SCALE_LANES);
		}
	}
}

static void run_blocks(const struct conv_layer *layer, const struct conv_call *call, block_fn run,
		       int size, int stride)
{
	const size_t bytes = block_bytes(size, stride);
	struct conv_call part = *call;

	for (size_t c = call->first_channel; c < call->end_channel; c += SCALE_LANES) {
		const void *block = (const char *)layer->packed + c / SCALE_LANES * bytes;

		part.in = call->in + c;
		part.out = call->out + c;
		if (call->end_channel - c >= SCALE_LANES)
			run(layer, &part, block);
		else
			run_ragged(layer, &part, block, run, (size_t)stride, call->end_channel - c);
	}
}

#define SLIDING(size, stride)                                                           \
	static size_t packed_bytes_##size##stride(const struct conv_filter *filter)     \
	{                                                                               \
		return DIV_ROUND_UP(filter->shape.channels, SCALE_LANES) *              \
		       block_bytes(size, stride);                                       \
	}                                                                               \
	static void pack_##size##stride(const struct conv_filter *filter, void *packed) \
	{                                                                               \
		pack_blocks(filter, packed, size, stride);                              \
	}                                                                               \
	static void depthwise_##size##stride(const struct conv_layer *layer,            \
					     const struct conv_call *call,              \
					     const struct block *block)                 \
	{                                                                               \
		if (HAS_DOT && block->dots)                                             \
			run_cases(layer, call, block, size, stride, true);              \
		else                                                                    \
			run_cases(layer, call, block, size, stride, false);             \
	}                                                                               \
	static void run_##size##stride(const struct conv_layer *layer,                  \
				       const struct conv_call *call)                    \
	{                                                                               \
		run_blocks(layer, call, depthwise_##size##stride, size, stride);        \
	}

SLIDING(3, 1)
SLIDING(3, 2)
SLIDING(5, 1)
SLIDING(5, 2)

#define SLIDING_KERNEL(kernel_name, filter_size, filter_stride)                          \
	{                                                                                \
		.name = SIMD_NAME(kernel_name), .isa = HAS_DOT ? ISA_DOTPROD : ISA_NEON, \
		.operand = OPERAND_S8, .is_depthwise = true, .size = (filter_size),      \
		.stride = (filter_stride), .depth_step = 1, .channel_step = SCALE_LANES, \
		.lanes = SCALE_LANES, .rate = HAS_DOT ? 12 : 6,                          \
		.packed_bytes = packed_bytes_##filter_size##filter_stride,               \
		.pack = pack_##filter_size##filter_stride,                               \
		.run = run_##filter_size##filter_stride,                                 \
	}

static const struct conv_kernel kernels[] = {
	SLIDING_KERNEL("s8_depthwise_3x3", 3, 1),
	SLIDING_KERNEL("s8_depthwise_3x3s2", 3, 2),
	SLIDING_KERNEL("s8_depthwise_5x5", 5, 1),
	SLIDING_KERNEL("s8_depthwise_5x5s2", 5, 2),
};

const struct conv_family SIMD_SYMBOL(depthwise_s8) = { .kernels = kernels,
						       .count = ARRAY_SIZE(kernels) };
