// SPDX-License-Identifier: MIT
/* One product's geometry and kernel. */
#include <stdlib.h>

#include "backends/cpu/conv/chain.h"
#include "kernels/macros.h"
#include "ops/convert.h"
#include "ops/weighted.h"

/* Of the smallest window. Only a huge padding or dilation comes near it. */
#define WINDOW_LIMIT (256 << 20)
#define MIN_UPRIGHT_WIDTH 16
/* On a smaller grid of a dilated filter, a call would do little but start. */
#define MIN_GRID_SIDE 3
/* A new shape keeps a kernel whose weights are packed, unless that is this many times slower. */
#define WORTH_PACKING 2

/*
 * Packed as floats, float16 weights double. With this many or more, kernels that expand them
 * further may add half their size, less what the rest of the process takes.
 */
#define MANY_HALF_BYTES (16 << 20)
#define PROCESS_BYTES (8 << 20)

/* A rounded image takes this long to start on, and its grid is finer than a byte's up to this
 * depth. */
#define ROUNDING_CYCLES 500
#define MAX_ROUNDED_DEPTH 8192

struct choice {
	const struct cpu *cpu;
	const struct stage *stage;
};

enum operand tensor_operand(const struct tensor *tensor)
{
	switch (tensor->type) {
	case NPU_TYPE_UINT8:
		return OPERAND_U8;
	case NPU_TYPE_INT8:
		return OPERAND_S8;
	case NPU_TYPE_INT16:
		return OPERAND_S16;
	default:
		return OPERAND_F32;
	}
}

static bool decline(const char *reason)
{
	error_set("no vector kernel: %s", reason);
	return false;
}

static bool has_weights_by_depth(const struct stage *stage)
{
	return stage->product.is_depthwise || stage->product.order == WEIGHTS_BY_DEPTH;
}

static bool sums_fit_32_bits(const struct stage *stage)
{
	const struct tensor *filter = stage->product.weights;
	const size_t channels = (size_t)stage->window.out_channels;
	const size_t depth = stage->product.depth, lines = tensor_elements(filter) / depth;
	const size_t step = has_weights_by_depth(stage) ? channels : 1;

	for (size_t line = 0; line < lines; line++) {
		const int8_t *weights =
			(const int8_t *)filter->data + line / step * step * depth + line % step;
		size_t sum = 0;

		for (size_t i = 0; i < depth; i++)
			sum += (size_t)abs(weights[i * step]);
		if (sum > UINT16_MAX)
			return false;
	}
	return true;
}

static int measure_sums(void *user, struct arena *arena, const void **entry)
{
	static const bool answers[] = { false, true };
	const struct choice *choice = user;
	const struct tensor *filter = choice->stage->product.weights;
	int err = weights_pin(choice->cpu->weights, filter);

	if (err)
		return err;
	*entry = &answers[sums_fit_32_bits(choice->stage)];
	weights_unpin(choice->cpu->weights, filter);
	return 0;
}

/* The reference sums int16 layers in 64 bits, and the kernels in 32. */
static bool int16_sums_fit(const struct cpu *cpu, const struct stage *stage)
{
	const struct tensor *filter = stage->product.weights;
	struct choice choice = { .cpu = cpu, .stage = stage };
	struct weight_key key;
	const void *fit;

	if (stage->product.depth <= UINT16_MAX / 128)
		return true;
	weight_key_init(&key, measure_sums);
	weight_key_add_constant(&key, filter);
	weight_key_add(&key, stage->product.depth);
	weight_key_add(&key,
		       (uint64_t)stage->window.out_channels << 1 | has_weights_by_depth(stage));
	if (weight_cache_use(cpu->weights, &key, cpu->arena, measure_sums, &choice, &fit))
		return false;
	return *(const bool *)fit || decline("an int16 layer's sums need more than 32 bits");
}

static bool has_kernel_types(const struct cpu *cpu, const struct stage *stage)
{
	const struct product *product = &stage->product;
	const struct tensor *in = product->in, *filter = product->weights, *out = product->out;

	if (product->bias && !product->bias->data)
		return decline("the weights or the bias are not constant");
	if (tensor_is_packed(filter) && in->type != NPU_TYPE_FLOAT32)
		return decline("an integer layer has sub-byte weights");
	if (out->type != in->type)
		return decline("the output's type is not the input's");
	if (in->type != NPU_TYPE_INT16)
		return true;
	if (filter->type == NPU_TYPE_INT16)
		return decline("the weights are int16");
	if (tensor_zero_point(in) || tensor_zero_point(out) || tensor_zero_point(filter))
		return decline("an int16 layer has a zero point");
	return !node_has_wide_sums(product->node) || int16_sums_fit(cpu, stage);
}

/* One long row is the same in memory as one column, which can be cut into bands. */
static void stand_upright(struct window *window)
{
	const struct window_axis y = window->y;

	if (y.in == 1 && y.out == 1 && y.size == 1 && !y.pad &&
	    window->x.out >= MIN_UPRIGHT_WIDTH) {
		window->y = window->x;
		window->x = y;
	}
}

static struct conv_shape shape_of(const struct stage *stage)
{
	const struct window *window = &stage->window;
	size_t channels = (size_t)window->out_channels / stage->product.groups;
	size_t depth = (size_t)window->in_channels / stage->product.groups;
	size_t height = (size_t)window->y.size, width = (size_t)window->x.size;

	if (stage->product.is_depthwise)
		return (struct conv_shape){ .channels = channels,
					    .segments = height * width,
					    .depth = 1 };
	if (stage->product.groups == 1 && padded_width(window) == 1 && window->y.dilation == 1)
		return (struct conv_shape){ .channels = channels,
					    .segments = 1,
					    .depth = height * depth };
	/* Where the taps of a filter row lie next to each other, they are one segment. */
	if (stage->product.groups == 1 && window->x.dilation == 1)
		return (struct conv_shape){ .channels = channels,
					    .segments = height,
					    .depth = width * depth };
	return (struct conv_shape){ .channels = channels,
				    .segments = height * width,
				    .depth = depth };
}

/* A dilated filter with stride 1 is an ordinary one on each of the interleaved grids. */
static bool is_square(const struct window *window)
{
	const struct window_axis *y = &window->y, *x = &window->x;

	if (MAX(y->dilation, x->dilation) > 1 &&
	    MIN(y->out / y->dilation, x->out / x->dilation) < MIN_GRID_SIDE)
		return false;
	return y->size == x->size && y->stride == x->stride &&
	       (y->stride == 1 || (y->dilation == 1 && x->dilation == 1));
}

static bool is_packed(const struct conv_kernel *kernel, void *user)
{
	const struct choice *choice = user;

	return stage_is_packed(choice->cpu, choice->stage, kernel);
}

static bool keeps_size(const struct conv_kernel *kernel, void *user)
{
	return conv_packs_in_slices(kernel);
}

static bool packs_quickly(const struct conv_kernel *kernel, void *user)
{
	return !kernel->packs_slowly;
}

static size_t half_weight_bytes(const struct backend_config *config)
{
	size_t bytes = 0;

	for (uint32_t g = 0; g < config->graph_count; g++) {
		for (uint32_t i = 0; config->graphs[g] && i < config->graphs[g]->node_count; i++) {
			const struct node *node = config->graphs[g]->nodes[i];

			if (node_has_weights_at(node, 1) &&
			    node->inputs[1]->type == NPU_TYPE_FLOAT16)
				bytes += tensor_bytes(node->inputs[1]);
		}
	}
	return bytes;
}

/* The first layers get it. Their images are the largest, so they gain most for each byte. */
static bool take_room_to_expand(const struct cpu *cpu, const struct stage *stage)
{
	const struct conv_filter filter = { .shape = stage->shape, .type = OPERAND_F32 };
	const size_t packed = stage->kernel->packed_bytes(&filter);
	struct cpu_memo *memo = cpu->memo;

	if (!memo->half_bytes)
		memo->half_bytes = half_weight_bytes(cpu->config);
	if (memo->half_bytes < MANY_HALF_BYTES)
		return true;
	/* While it is packed, the whole layer is there as floats too. */
	if (memo->expansion_bytes + packed > memo->half_bytes / 2 - PROCESS_BYTES)
		return false;
	memo->expansion_bytes += packed - stage_weight_bytes(stage);
	return true;
}

static bool is_dynamic_convolution(const struct product *product)
{
	return product->node->op->code == OP_CONV_2D && node_may_quantize_input(product->node);
}

static bool may_round_input(const struct product *product)
{
	const struct tensor *weights = product->weights;

	return is_dynamic_convolution(product) && weights->type == NPU_TYPE_INT8 &&
	       !tensor_is_packed(weights) && product->depth <= MAX_ROUNDED_DEPTH;
}

static bool can_stand_in(const struct conv_kernel *kernel, void *user)
{
	return !kernel->sums_across_lanes && is_packed(kernel, user);
}

static void choose_kernel(const struct cpu *cpu, const struct conv_request *request,
			  struct stage *stage)
{
	struct choice choice = { .cpu = cpu, .stage = stage };
	const struct conv_kernel *packed;

	stage->kernel = conv_select(cpu->isas, request, NULL, NULL);
	if (stage->product.weights->type == NPU_TYPE_FLOAT16 && stage->kernel->pairs_rows &&
	    !take_room_to_expand(cpu, stage))
		stage->kernel = conv_select(cpu->isas, request, keeps_size, NULL);
	if (!stage->product.weights->data && stage->kernel->packs_slowly)
		stage->kernel = conv_select(cpu->isas, request, packs_quickly, NULL);
	stage->pixel_cycles = conv_cycles(stage->kernel, request);
	if (!cpu->avoids_packing || is_packed(stage->kernel, &choice))
		return;
	/* Another kernel would change these results, by what happens to be packed. */
	if (stage->kernel->sums_across_lanes || is_dynamic_convolution(&stage->product))
		return;
	packed = conv_select(cpu->isas, request, can_stand_in, &choice);
	if (packed && conv_cycles(packed, request) < WORTH_PACKING * stage->pixel_cycles) {
		stage->kernel = packed;
		stage->pixel_cycles = conv_cycles(packed, request);
	}
}

static bool takes_int16(const struct conv_kernel *kernel, void *user)
{
	return kernel->operand == OPERAND_S16;
}

/* The input is read twice more, and the output once. */
static void consider_rounding(const struct cpu *cpu, struct conv_request request,
			      struct stage *stage)
{
	const size_t inputs = window_input_elements(&stage->window) / (size_t)stage->window.batches;
	struct stage rounded = *stage;

	request.tensor = OPERAND_U8;
	rounded.request = request;
	rounded.rounds_input = true;
	rounded.kernel = conv_select(cpu->isas, &request, takes_int16, NULL);
	rounded.pixel_cycles =
		conv_cycles(rounded.kernel, &request) +
		(inputs / 5 + ROUNDING_CYCLES) / request.pixels / stage->product.groups +
		stage->shape.channels / 5 + 4;
	if (rounded.kernel->isa != ISA_PORTABLE && rounded.pixel_cycles < stage->pixel_cycles)
		*stage = rounded;
}

bool stage_describe(const struct cpu *cpu, const struct product *product, struct stage *stage)
{
	const struct window *window = &stage->window;
	struct conv_request request;

	*stage = (struct stage){ .product = *product, .window = product->window };
	stand_upright(&stage->window);
	/* All outputs read the one input, as those of an ordinary convolution do. */
	if (window->in_channels == 1 && window->out_channels > 1 &&
	    !tensor_is_packed(product->weights))
		stage->product.is_depthwise = false;
	if (!has_kernel_types(cpu, stage))
		return false;
	if ((double)padded_width(window) * (double)axis_extent(&window->y, 2) * sizeof(float) *
		    MAX(window->in_channels, window->out_channels) >
	    WINDOW_LIMIT)
		return decline("the filter's rows span more than 256 MiB");

	stage->shape = shape_of(stage);
	request = (struct conv_request){
		.shape = stage->shape,
		.tensor = tensor_operand(product->in),
		.is_depthwise = stage->product.is_depthwise,
		.pixels = (size_t)window->y.out * (size_t)window->x.out,
	};
	if (is_square(window) && stage->product.groups == 1) {
		request.size = (size_t)window->y.size;
		request.stride = (size_t)window->y.stride;
		request.side = (size_t)MIN(window->y.out / window->y.dilation,
					   window->x.out / window->x.dilation);
	}
	stage->request = request;
	choose_kernel(cpu, &request, stage);
	if (may_round_input(product))
		consider_rounding(cpu, request, stage);
	return true;
}

bool stage_of_node(const struct cpu *cpu, const struct node *node, struct stage *stage)
{
	const enum op_code code = node->op->code;
	struct node_memo *memo;
	struct product product;

	if (code != OP_CONV_2D && code != OP_DEPTHWISE_CONV_2D && code != OP_FULLY_CONNECTED)
		return false;
	if (!node->inputs[1]->data)
		return decline("the weights or the bias are not constant");
	memo = cpu_node_memo(cpu, node);
	if (memo && memo->stage) {
		*stage = *memo->stage;
		return true;
	}
	product = product_of_layer(node);
	if (!stage_describe(cpu, &product, stage))
		return false;
	if (memo)
		memo->stage = arena_copy(cpu->arena, stage, sizeof(*stage));
	return true;
}

uint64_t conv_pixel_price(const struct cpu *cpu, const struct node *node)
{
	struct stage stage;

	return stage_of_node(cpu, node, &stage) ? stage.pixel_cycles : UINT64_MAX;
}
