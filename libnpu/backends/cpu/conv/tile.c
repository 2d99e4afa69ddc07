// SPDX-License-Identifier: MIT
/* Lays out the memory that a worker needs for one of a chain's tasks. */
#include "backends/cpu/conv/chain.h"
#include "kernels/macros.h"

/* A word has a bit for each segment, and each is a part of the sum, which takes time to add. */
#define MOST_SKIPPED_SEGMENTS 30
#define LEAST_SKIPPED_DEPTH 32

static size_t reserve(struct chain *chain, size_t bytes)
{
	size_t offset = chain->worker_bytes;

	chain->worker_bytes += ROUND_UP(bytes + CONV_INPUT_SLACK, CACHE_LINE);
	return offset;
}

static struct layout dense_layout(size_t element, size_t channels, size_t width)
{
	return (struct layout){ .element = element,
				.pixel = element * channels,
				.row = element * channels * width };
}

static bool is_padded(const struct window *window)
{
	return window->y.pad || axis_extent(&window->y, window->y.out) > window->y.in ||
	       padded_width(window) != window->x.in;
}

/* A dilated filter's window is mostly padding, and so are many of its taps. */
static bool can_skip_padding(const struct stage *stage)
{
	const struct window *window = &stage->window;
	const struct conv_shape *shape = &stage->shape;

	return stage->kernel->skips_segments && stage->product.groups == 1 &&
	       shape->segments == (size_t)window->y.size * (size_t)window->x.size &&
	       shape->segments <= MOST_SKIPPED_SEGMENTS && shape->depth >= LEAST_SKIPPED_DEPTH;
}

static bool can_read_in_place(const struct stage *stage)
{
	const struct window *window = &stage->window;

	if (stage->kernel->clips_taps)
		return window->in_channels == window->out_channels;
	return !stage->product.is_depthwise &&
	       stage->kernel->operand == tensor_operand(stage->product.in) &&
	       stage->shape.depth % stage->kernel->depth_step == 0 &&
	       (!is_padded(window) || can_skip_padding(stage));
}

/* A window has its padding in it. */
static int describe_input_axes(const struct cpu *cpu, struct stage *stage)
{
	struct window window = stage->window;

	if (!stage->in_place) {
		window.y.pad = window.x.pad = 0;
		window.y.in = window.x.in = INT32_MAX;
	}
	stage->layer.window = arena_copy(cpu->arena, &window, sizeof(window));
	return stage->layer.window ? 0 : -ENOMEM;
}

static int list_inside_columns(const struct cpu *cpu, struct stage *stage)
{
	const struct window *window = &stage->window;
	int32_t *columns = arena_new(cpu->arena, int32_t, (size_t)window->x.out);

	for (size_t x = 0; columns && x < (size_t)window->x.out; x++) {
		const struct window_overlap taps = window_overlap(&window->x, x);

		for (int32_t row = 0; row < window->y.size; row++)
			columns[x] |= ((1 << taps.count) - 1) << taps.first << row * window->x.size;
	}
	stage->inside_columns = columns;
	return columns ? 0 : -ENOMEM;
}

static int lay_out_repeats(const struct cpu *cpu, struct chain *chain, struct stage *stage)
{
	const size_t times = window_channels(stage) / (size_t)stage->window.in_channels;
	struct repeat_params *repeat;

	if (times == 1)
		return 0;
	repeat = arena_new(cpu->arena, struct repeat_params, 1);
	if (!repeat)
		return -ENOMEM;
	repeat_init(repeat, stage->in.element, times);
	stage->repeat = repeat;
	stage->unrepeated_offset = reserve(chain, stage->window_rows * stage->in.row / times);
	return 0;
}

static void lay_out_input(struct chain *chain, struct stage *stage)
{
	const struct tensor *in = stage->product.in;
	const enum operand operand = stage->kernel->operand;
	const bool is_first = stage == chain->stages;

	stage->in_place = is_first && can_read_in_place(stage);
	stage->in = dense_layout(operand_size(operand),
				 has_narrow_window(chain, stage) && !stage->in_place ?
					 grid_share_channels(&chain->grid) :
					 window_channels(stage),
				 (size_t)padded_width(&stage->window));
	if (stage->in_place) {
		stage->in.row = stage->in.pixel * (size_t)stage->window.x.in;
		stage->layer.streams_input = window_is_pointwise(&stage->window) &&
					     tensor_bytes(in) > CORE_CACHE_BYTES / 2;
		return;
	}
	stage->window_rows = (size_t)axis_extent(&stage->window.y, (int64_t)stage->max_rows);
	stage->window_offset = reserve(chain, stage->window_rows * stage->in.row);
	if (stage->rounds_input) {
		stage->convert = chain->pointwise->round_to_int16;
	} else if (is_byte_type(in->type) && operand == OPERAND_S16) {
		stage->convert = chain->pointwise->widen;
		stage->source = byte_source_of(in);
	} else if (is_first) {
		stage->convert = chain->pointwise->flip;
		stage->source.flip = operand == tensor_operand(in) ? 0 : 0x80;
	}
}

/* The byte offset of each pixel of a band, where pixels and rows lie that far apart. */
static uint32_t *pixel_offsets(const struct cpu *cpu, const struct stage *stage, size_t pixel,
			       size_t row)
{
	const size_t width = (size_t)stage->window.x.out;
	uint32_t *offsets = arena_new(cpu->arena, uint32_t, stage->max_rows * width);

	for (size_t y = 0, rows = offsets ? stage->max_rows : 0; y < rows; y++) {
		uint32_t offset = (uint32_t)(y * row);

#pragma GCC unroll 4
		for (size_t x = 0; x < width; x++, offset += (uint32_t)pixel)
			offsets[y * width + x] = offset;
	}
	return offsets;
}

static int list_pixels(const struct cpu *cpu, struct stage *stage, struct layout out)
{
	const struct window *window = &stage->window;
	const size_t segments = stage->shape.segments,
		     across = MAX(segments / (size_t)window->y.size, 1);
	uint32_t *offsets = arena_new(cpu->arena, uint32_t, segments);

	for (size_t i = 0; offsets && i < segments; i++)
		offsets[i] = (uint32_t)(i / across * (size_t)window->y.dilation * stage->in.row +
					i % across * (size_t)window->x.dilation * stage->in.pixel);
	stage->layer.segment_offsets = offsets;
	stage->in_offsets = pixel_offsets(cpu, stage, (size_t)window->x.stride * stage->in.pixel,
					  (size_t)window->y.stride * stage->in.row);
	stage->out_offsets = pixel_offsets(cpu, stage, out.pixel, out.row);
	if (!offsets || !stage->in_offsets || !stage->out_offsets)
		return -ENOMEM;
	return stage->in_place && is_padded(window) ? list_inside_columns(cpu, stage) : 0;
}

/* With a positive slope, LEAKY_RELU is PRELU even for the signs of zeros. */
static bool is_prelu(const struct epilogue *epilogue)
{
	const struct float_params *params = epilogue->mapping.params;
	const enum op_code code = epilogue->request.node->op->code;

	if (code == OP_LEAKY_RELU)
		return params->slope > 0 && params->slope < __builtin_inff();
	return code == OP_PRELU && !epilogue->other.pixel;
}

static void give_epilogues_to_kernel(struct stage *stage)
{
	const struct epilogue *first = stage->epilogues;

	if (!stage->kernel->takes_epilogue || stage->product.groups > 1 || !stage->epilogue_count)
		return;
	stage->kernel_adds = first->request.node->op->code == OP_ADD &&
			     first->other.pixel == stage->written.pixel &&
			     first->other.row == stage->written.row;
	stage->kernel_leaks =
		stage->kernel_adds < stage->epilogue_count && is_prelu(first + stage->kernel_adds);
}

static bool is_one_pixel(const struct chain *chain)
{
	const struct stage *stage = chain->stages;

	return chain->node_count == 1 && chain->grid.shares == 1 && !stage->product.is_depthwise &&
	       !stage->layer.writes_sums && !stage->inside_columns && stage->shape.segments == 1 &&
	       window_input_elements(&stage->window) == stage->shape.depth &&
	       stage->window_rows <= 1 && window_output_pixels(&stage->window) == 1 &&
	       stage->product.groups == 1 && padded_width(&stage->window) == stage->window.x.in &&
	       !stage->window.y.pad;
}

int chain_lay_out(const struct cpu *cpu, struct chain *chain)
{
	struct stage *next = NULL;
	size_t kernel_scratch = 0;

	reserve(chain, sizeof(struct cursor));
	for (uint32_t i = chain->stage_count; i--; next = &chain->stages[i]) {
		struct stage *stage = &chain->stages[i];
		const size_t channels = (size_t)stage->window.out_channels;
		const size_t width = (size_t)stage->window.x.out;
		const size_t element = npu_type_size(stage->product.out->type);
		int ret;

		stage->max_rows = next ? MIN(next->window_rows, (size_t)stage->window.y.out) :
					 chain->grid.band_rows;
		kernel_scratch =
			MAX(kernel_scratch, stage->kernel->scratch_bytes ?
						    stage->kernel->scratch_bytes(&stage->shape) :
						    stage->max_rows * width * sizeof(int32_t));
		lay_out_input(chain, stage);
		stage->out =
			next && !next->convert ? next->in : dense_layout(element, channels, width);
		if (next && next->convert)
			next->unconverted_offset = reserve(chain, stage->max_rows * stage->out.row);
		stage->written = stage->out;
		if (stage_keeps_sums_apart(stage)) {
			stage->written = dense_layout(sizeof(int32_t), channels, width);
			stage->sums_offset = reserve(chain, stage->max_rows * stage->written.row);
		}
		give_epilogues_to_kernel(stage);
		ret = lay_out_repeats(cpu, chain, stage);
		if (!ret && stage->kernel->clips_taps)
			ret = describe_input_axes(cpu, stage);
		else if (!ret && !stage->kernel->size)
			ret = list_pixels(cpu, stage, stage->written);
		if (ret)
			return ret;
	}
	chain->kernel_scratch_offset = reserve(chain, kernel_scratch);
	chain->is_one_pixel = is_one_pixel(chain);
	return 0;
}
