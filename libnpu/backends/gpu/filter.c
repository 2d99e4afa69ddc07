// SPDX-License-Identifier: MIT
/* Which kernel a convolution gets, and the arithmetic that it shares with matrix products. */
#include <string.h>

#include "backends/gpu/lower.h"
#include "ops/convert.h"
#include "ops/operand.h"
#include "ops/window.h"

/* As sums.cl reads it. */
struct channel {
	int32_t bias;
	struct multiplier multiplier;
	int32_t unused;
};

/* What a kernel calls a layer's constants. */
struct layer_names {
	const char *weights, *channels, *zero, *min, *max, *shifts_right, *float_scaling;
};

#define LAYER_NAMES(array_prefix, number_prefix)                                            \
	{                                                                                   \
		.weights = array_prefix "weights", .channels = array_prefix "channels",     \
		.zero = number_prefix "_ZERO", .min = number_prefix "_MIN",                 \
		.max = number_prefix "_MAX", .shifts_right = number_prefix "_SHIFTS_RIGHT", \
		.float_scaling = number_prefix "_FLOAT_SCALING"                             \
	}

static const struct layer_names last_layer = LAYER_NAMES("", "OUT");
static const struct layer_names inner_layer = LAYER_NAMES("inner_", "INNER");

/*
 * An image with few channels would be read a byte at a time, so this many pixels count as one.
 * Tensor cores have time for the zeros that this adds to the weights.
 */
#define WIDE_PIXELS 4
#define MAX_WIDENED_CHANNELS 3

/* What a layer's constants are filled from. */
struct layer_constants {
	struct product product;
	const struct ref_filter *filter;
	bool is_packed;
	size_t channel_step;
};

int filter_validate(const struct validation *validation, const struct node *node)
{
	const struct product product = product_operands(node);
	const struct tensor *weights = product.weights, *bias = product.bias;
	enum op_code code = node->op->code;
	struct window window;

	if (bias && !bias->data)
		return fail(-ENOTSUP, "the bias is not constant");
	if (node->outputs[0]->type == NPU_TYPE_INT32)
		return fail(-ENOTSUP, "no kernel gives plain sums");
	if (code == OP_FULLY_CONNECTED || code == OP_BATCH_MATMUL)
		window = (struct window){ 0 };
	else
		window = code == OP_TRANSPOSE_CONV ? transposed_window(node) : node_window(node);
	if (is_float(product.in) && !is_float(weights) && !weights->data)
		return fail(-ENOTSUP, "the %s weights of a float layer are not constant",
			    npu_type_size(weights->type) == 1 ? "8-bit" : "float16");
	return window_validate(&window);
}

void read_steps(const struct product *product, size_t channel, int16_t *steps)
{
	const bool is_signed = product->weights->type == NPU_TYPE_INT8;
	const int32_t zero = tensor_zero_point(product->weights);
	const uint8_t *bytes = (const uint8_t *)steps;

	product_read_weights(product, channel, 1, steps);
	for (size_t k = product->depth; k--;)
		steps[k] = (int16_t)((is_signed ? (int8_t)bytes[k] : bytes[k]) - zero);
}

static int fill_biases(const void *params, struct arena *arena, void *to)
{
	const struct product *product = &((const struct layer_constants *)params)->product;
	float *biases = to;

	for (size_t i = 0; product->bias && i < (size_t)product->window.out_channels; i++)
		biases[i] = ((const float *)product->bias->data)[product_node_channel(product, i)];
	return 0;
}

static uint32_t channel_sum(const struct product *product, size_t channel, int16_t *steps)
{
	uint32_t sum = 0;

	read_steps(product, channel, steps);
	for (size_t k = 0; k < product->depth; k++)
		sum += (uint32_t)steps[k];
	return sum;
}

static int fill_channels(const void *params, struct arena *arena, void *to)
{
	const struct layer_constants *layer = params;
	const struct product *product = &layer->product;
	const struct ref_filter *filter = layer->filter;
	int16_t *steps = arena_alloc(arena, channel_room(product), 1);
	struct channel *table = to;

	if (!steps)
		return -ENOMEM;
	for (size_t i = 0; i < (size_t)product->window.out_channels; i++) {
		const size_t own = product_node_channel(product, i);
		uint32_t total = product->bias ? ((const uint32_t *)product->bias->data)[own] : 0;

		if (layer->is_packed)
			total -= (uint32_t)filter->in_format.zero * channel_sum(product, i, steps);
		table[i] = (struct channel){
			.bias = (int32_t)total,
			.multiplier = filter->multipliers[filter->per_channel ? own : 0],
		};
		/* Nothing is left of any sum, whatever the shift. */
		if (!table[i].multiplier.value)
			table[i].multiplier.shift = -1;
	}
	return 0;
}

static bool all_shift_right(const struct product *product, const struct ref_filter *filter)
{
	for (size_t i = 0; i < product->weights->quant.count; i++)
		if (filter->multipliers[i].value && filter->multipliers[i].shift >= 0)
			return false;
	return true;
}

static void describe_sums(struct codegen *codegen, const struct layer_names *names,
			  const struct product *product, size_t channels, bool is_packed)
{
	const struct ref_filter *filter = codegen_prepared(codegen, product->node);
	const struct layer_constants layer = { .product = *product,
					       .filter = filter,
					       .is_packed = is_packed };
	struct constant table = { .params = codegen_copy(codegen, &layer, sizeof(layer)) };
	struct number_format format;
	bool shifts_right = false;

	if (codegen->err)
		return;
	weight_key_add_product(&codegen->key, product);
	weight_key_add(&codegen->key, is_packed);
	format = filter->out_format;
	if (is_float(product->out)) {
		table.bytes = channels * sizeof(float);
		table.fill = fill_biases;
		format.min = float_bits(filter->min);
		format.max = float_bits(filter->max);
	} else {
		table.source = is_packed ? product->weights : NULL;
		table.bytes = channels * sizeof(struct channel);
		table.fill = fill_channels;
		shifts_right = !filter->float_scaling && all_shift_right(product, filter);
	}
	codegen_weights(codegen, names->channels, is_float(product->out) ? "float" : "int4", table);
	codegen_numbers(codegen, SETTINGS({ names->zero, format.zero }, { names->min, format.min },
					  { names->max, format.max },
					  { names->shifts_right, shifts_right }));
	codegen_switches(codegen, SETTINGS({ names->float_scaling, filter->float_scaling }));
}

void sums_describe(struct codegen *codegen, const struct product *product, size_t channels,
		   bool is_packed)
{
	describe_sums(codegen, &last_layer, product, channels, is_packed);
}

/* As [tap][channel]. */
static int fill_depthwise(const void *params, struct arena *arena, void *to)
{
	const struct product *product = params;
	const size_t channels = (size_t)product->window.out_channels;
	const size_t size = is_float(product->out) ? sizeof(float) : sizeof(int16_t);
	void *taps = arena_alloc(arena, channel_room(product), 1);

	if (!taps)
		return -ENOMEM;
	for (size_t c = 0; c < channels; c++) {
		if (is_float(product->out))
			product_read_floats(product, c, 1, taps);
		else
			read_steps(product, c, taps);
		for (size_t k = 0; k < product->depth; k++)
			memcpy(to + (k * channels + c) * size, taps + k * size, size);
	}
	return 0;
}

static void describe_depthwise(struct codegen *codegen, const struct layer_names *names,
			       const struct product *product, uint32_t lanes)
{
	const bool is_real = is_float(product->out);
	const enum npu_type type = is_real ? NPU_TYPE_FLOAT32 : NPU_TYPE_INT16;
	const struct constant weights = {
		.source = product->weights,
		.bytes = type_bytes(type, tensor_elements(product->weights)),
		.fill = fill_depthwise,
		.params = codegen_copy(codegen, product, sizeof(*product)),
	};

	codegen_weights(codegen, names->weights, is_real ? "float" : "short", weights);
	codegen_pack(codegen, names->weights, type, lanes);
	describe_sums(codegen, names, product, (size_t)product->window.out_channels, true);
}

void depthwise_describe(struct codegen *codegen, const struct product *product)
{
	describe_depthwise(codegen, &last_layer, product, codegen->lanes);
}

void inner_depthwise_describe(struct codegen *codegen, const struct product *product,
			      uint32_t lanes)
{
	describe_depthwise(codegen, &inner_layer, product, lanes);
}

bool convolution_is_one_matrix(const struct node *node)
{
	return node->inputs[1]->data &&
	       tensor_channels(node->inputs[1]) == tensor_channels(node->inputs[0]);
}

/* Whether the next node is a pointwise convolution, and the tensor's only reader. */
static bool find_pointwise_reader(const struct lowering *lowering, const struct tensor *tensor,
				  struct product *reader)
{
	const struct node *next = lowering->next < lowering->end ? *lowering->next : NULL;

	if (!next || next->op->code != OP_CONV_2D || next->inputs[0] != tensor ||
	    !tensor_is_transient(tensor))
		return false;
	*reader = product_of_layer(next);
	return window_is_pointwise(&reader->window) && convolution_is_one_matrix(next);
}

static int separable_lower(struct lowering *lowering, const struct product *depthwise)
{
	struct product pointwise;

	if (!find_pointwise_reader(lowering, depthwise->out, &pointwise) ||
	    !gemm_takes_depthwise(lowering, depthwise, &pointwise))
		return depthwise_lower(lowering, depthwise);
	lowering->next++;
	return gemm_lower(lowering, depthwise, &pointwise);
}

static int fill_reals(const void *params, struct arena *arena, void *to)
{
	const struct layer_constants *layer = params;
	const struct tensor *weights = layer->product.weights;
	const struct type_traits *traits = type_traits(weights->type);
	const size_t count = tensor_elements(weights);
	const float zero = (float)tensor_zero_point(weights);
	float *reals = to;

	if (tensor_is_packed(weights)) {
		tensor_read_reals(weights, weights->data, 0, count, reals);
		return 0;
	}
	traits->to_float(weights->data, reals, count);
	for (size_t i = 0; !traits->is_float && i < count; i++)
		reals[i] = (reals[i] - zero) *
			   weights->quant.scales[i / layer->channel_step % weights->quant.count];
	return 0;
}

void real_weights_describe(struct codegen *codegen, const char *name, const struct product *product,
			   size_t channel_step)
{
	const struct layer_constants layer = { .product = *product, .channel_step = channel_step };
	const struct constant reals = {
		.source = product->weights,
		.bytes = tensor_elements(product->weights) * sizeof(float),
		.fill = fill_reals,
		.params = codegen_copy(codegen, &layer, sizeof(layer)),
	};

	codegen_weights(codegen, name, "float", reals);
	codegen_pack(codegen, name, NPU_TYPE_FLOAT32, codegen->lanes);
}

void plain_weights_describe(struct codegen *codegen, const struct product *product,
			    size_t channel_step)
{
	const struct tensor *weights = product->weights, *out = product->out;

	if (is_float(out) && !is_float(weights))
		real_weights_describe(codegen, "weights", product, channel_step);
	else
		codegen_read(codegen, "weights", weights);
	codegen_numbers(codegen, SETTINGS({ "WEIGHT_ZERO",
					    is_float(out) ? 0 : tensor_zero_point(weights) }));
	if (has_long_sums(product))
		long_sums_describe(codegen, product);
	else
		sums_describe(codegen, product, tensor_channels(out), false);
}

static int direct_lower(struct lowering *lowering, const struct product *product)
{
	const struct node *node = product->node;
	const struct window *window = &product->window;
	bool is_depthwise = node->op->code == OP_DEPTHWISE_CONV_2D;
	int32_t inputs = is_depthwise ? 1 : node->inputs[1]->shape.dims[3];
	int32_t channel_step = is_depthwise ? 1 : window->y.size * window->x.size * inputs;
	struct codegen codegen;

	codegen_start(&codegen, lowering, node, "direct", 1);
	window_describe(&codegen, node, window);
	plain_weights_describe(&codegen, product, channel_step);
	codegen_switches(&codegen,
			 SETTINGS({ "IS_TRANSPOSED", node->op->code == OP_TRANSPOSE_CONV }));
	codegen_numbers(
		&codegen,
		SETTINGS({ "GROUP_INPUTS", inputs },
			 { "GROUP_OUTPUTS", window->out_channels / (window->in_channels / inputs) },
			 { "CHANNEL_STEP", channel_step },
			 { "TAP_STEP", is_depthwise ? window->out_channels : inputs }));
	codegen_epilogue(&codegen, node->outputs[0]);
	return codegen_end_items(&codegen, TEXTS(plain_sums_text(product), opencl_direct),
				 tensor_elements(node->outputs[0]));
}

static bool is_worth_widening(const struct lowering *lowering, const struct product *product)
{
	const struct window_axis *x = &product->window.x;

	return gemm_has_spare_time(lowering, product->in) &&
	       product->window.in_channels <= MAX_WIDENED_CHANNELS && x->size > 1 &&
	       x->dilation == 1 && !(WIDE_PIXELS % x->stride) && !(x->in % WIDE_PIXELS) &&
	       !(x->out % (WIDE_PIXELS / x->stride));
}

int convolution_lower(struct lowering *lowering, const struct node *node)
{
	struct product product = product_of_layer(node);

	if (!convolution_is_one_matrix(node) || has_long_sums(&product))
		return direct_lower(lowering, &product);
	if (product.is_depthwise)
		return separable_lower(lowering, &product);
	if (is_worth_widening(lowering, &product))
		product_widen(&product, WIDE_PIXELS);
	return gemm_lower(lowering, NULL, &product);
}

int transposed_lower(struct lowering *lowering, const struct node *node)
{
	struct product product = product_operands(node);
	const struct window *window = &product.window;

	product.window = transposed_window(node);
	/* With larger strides most of a block would get no tap. */
	if (!product.weights->data || has_long_sums(&product) ||
	    window->y.stride > window->y.size || window->x.stride > window->x.size)
		return direct_lower(lowering, &product);
	product = product_of_blocks(node);
	return gemm_lower(lowering, NULL, &product);
}
