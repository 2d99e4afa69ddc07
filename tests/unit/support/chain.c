// SPDX-License-Identifier: MIT
#include "chain.h"

#include <math.h>
#include <string.h>

#include "kernels/macros.h"

bool one_in(int32_t odds)
{
	return !random_int(0, odds - 1);
}

bool is_8_bit(const struct chain *chain)
{
	return chain->type == NPU_TYPE_UINT8 || chain->type == NPU_TYPE_INT8;
}

struct npu_tensor_info activations(struct chain *chain, struct npu_shape shape, float *scale)
{
	struct npu_tensor_info info =
		NPU_INIT(npu_tensor_info, .type = chain->type, .shape = shape);
	int32_t lowest = chain->type == NPU_TYPE_INT8 ? -128 : 0;
	static int32_t zero; /* the answer points to it */

	if (chain->type == NPU_TYPE_FLOAT32)
		return info;
	*scale = random_float(1, 3) / (chain->type == NPU_TYPE_INT16 ? 32768.f : 128.f);
	/* Powers of two make ties, where rounding rules differ. */
	if (one_in(4))
		*scale = exp2f(roundf(log2f(*scale)));
	zero = chain->type == NPU_TYPE_INT16 ? 0 : lowest + (one_in(2) ? 0 : random_int(0, 255));
	return quantized(info, 1, 0, scale, &zero);
}

struct npu_shape chain_shape(const struct chain *chain)
{
	return SHAPE(chain->batches, chain->height, chain->width, chain->channels);
}

struct chain chain_start(int32_t most_size, int32_t channels)
{
	static const enum npu_type types[] = { NPU_TYPE_FLOAT32, NPU_TYPE_UINT8, NPU_TYPE_INT8,
					       NPU_TYPE_INT8, NPU_TYPE_INT16 };
	struct chain chain = { net_create(), types[random_int(0, ARRAY_SIZE(types) - 1)] };

	chain.batches = one_in(5) ? 2 : 1;
	chain.height = random_int(1, most_size);
	chain.width = random_int(1, most_size);
	if (one_in(6)) {
		chain.width *= chain.height;
		chain.height = 1;
	}
	chain.channels = channels;
	chain.is_extreme = one_in(6);
	chain.float_scaling = is_8_bit(&chain) && one_in(3);
	chain.tensor = net_input(chain.net, activations(&chain, chain_shape(&chain), &chain.scale));
	return chain;
}

void chain_apply(struct chain *chain, const char *name, struct int_list inputs,
		 const struct npu_param *params)
{
	chain->tensor = net_op(chain->net, name, inputs, activations(chain, SHAPE(), &chain->scale),
			       params);
}

void chain_compare(struct chain *chain)
{
	for (size_t i = 0; npu_isa_name(i); i++)
		net_compare(chain->net, &NPU_INIT(npu_plan_options, .backends = "cpu",
						  .flags = NPU_PLAN_STRICT, .isa = npu_isa_name(i),
						  .threads = (uint32_t)random_int(1, 4)));
	net_destroy(chain->net);
}

void chain_check(struct chain *chain)
{
	net_output(chain->net, chain->tensor);
	chain_compare(chain);
}

int add_weights(struct chain *chain, struct npu_shape shape, uint32_t axis, int32_t taps)
{
	struct npu_tensor_info info =
		NPU_INIT(npu_tensor_info, .type = chain->type, .shape = shape);
	bool per_channel = chain->type != NPU_TYPE_UINT8 && !one_in(4);
	int32_t zero = one_in(4) ? 128 : random_int(0, 255);
	float scales[MAX_UNITS];

	if (chain->type == NPU_TYPE_FLOAT32 && !chain->is_dynamic)
		return net_constant(chain->net, info, NULL);
	for (int32_t c = 0; c < shape.dims[axis]; c++) {
		scales[c] = random_float(0.5f, 2) / 128 / sqrtf((float)taps);
		if (chain->is_extreme && one_in(3))
			scales[c] = ldexpf(scales[c], random_int(-26, 9));
		if (one_in(4))
			scales[c] = exp2f(roundf(log2f(scales[c])));
	}
	if (chain->float_scaling) {
		int32_t zeros[MAX_UNITS];

		info.type = random_pick(NPU_TYPE_UINT8, NPU_TYPE_INT8);
		for (int32_t c = 0; c < shape.dims[axis]; c++)
			zeros[c] = zero - (info.type == NPU_TYPE_INT8 ? 128 : 0);
		return net_constant(chain->net,
				    quantized(info, one_in(2) ? (uint32_t)shape.dims[axis] : 1,
					      axis, scales, zeros),
				    NULL);
	}
	if (chain->type == NPU_TYPE_UINT8)
		info = quantized(info, 1, 0, scales, &zero);
	else
		info = quantized(info, per_channel ? (uint32_t)shape.dims[axis] : 1, axis, scales,
				 NULL);
	info.type = is_8_bit(chain) ? chain->type : NPU_TYPE_INT8;
	return net_constant(chain->net, info, NULL);
}

int add_bias(struct chain *chain, int32_t channels)
{
	int32_t values[MAX_UNITS];

	if (one_in(8))
		return NPU_NO_TENSOR;
	if (chain->type == NPU_TYPE_FLOAT32)
		return net_constant(chain->net, TENSOR(FLOAT32, channels), NULL);
	if (chain->type == NPU_TYPE_INT16 && !one_in(3))
		return net_constant(chain->net, TENSOR(INT64, channels), NULL);
	for (int32_t c = 0; c < channels; c++)
		values[c] = (int32_t)random_bits() >> (chain->is_extreme ? random_int(0, 20) : 18);
	return net_constant(chain->net, TENSOR(INT32, channels), values);
}

static int32_t output_size(int32_t in, int32_t size, const struct filter *filter, int32_t pads)
{
	if (filter->padding == NPU_PADDING_SAME)
		return DIV_ROUND_UP(in, filter->stride);
	return DIV_ROUND_UP(in + pads - (size - 1) * filter->dilation, filter->stride);
}

void add_convolution(struct chain *chain, struct filter filter, int32_t channels, int32_t groups)
{
	int32_t depth = groups ? chain->channels / groups : 1, pads[4] = {}, weights;

	if (chain->height == 1 && !one_in(3))
		filter.height = 1;
	if (chain->height <= (filter.height - 1) * filter.dilation ||
	    chain->width <= (filter.width - 1) * filter.dilation)
		filter.padding = NPU_PADDING_SAME;
	for (size_t i = 0; filter.padding == NPU_PADDING_EXPLICIT && i < ARRAY_SIZE(pads); i++)
		pads[i] = random_int(0, 4);
	weights = add_weights(chain,
			      groups ? SHAPE(channels, filter.height, filter.width, depth) :
				       SHAPE(1, filter.height, filter.width, channels),
			      groups ? 0 : 3, filter.height * filter.width * depth);
	chain_apply(chain, groups ? "CONV_2D" : "DEPTHWISE_CONV_2D",
		    LIST(chain->tensor, weights, add_bias(chain, channels)),
		    PARAMS({ "padding", filter.padding }, { "stride_h", filter.stride },
			   { "stride_w", filter.stride }, { "dilation_h", filter.dilation },
			   { "dilation_w", filter.dilation }, { "pad_top", pads[0] },
			   { "pad_bottom", pads[1] }, { "pad_left", pads[2] },
			   { "pad_right", pads[3] }, SCALING(chain),
			   { "quantize_input", chain->is_dynamic },
			   { "activation", random_int(0, 3) }));
	chain->height = output_size(chain->height, filter.height, &filter, pads[0] + pads[1]);
	chain->width = output_size(chain->width, filter.width, &filter, pads[2] + pads[3]);
	chain->channels = channels;
}

struct filter random_filter(void)
{
	struct filter filter = { one_in(3) ? 5 : 3, 0, random_int(1, 2), one_in(4) ? 2 : 1,
				 random_int(0, 2) };

	filter.width = filter.height;
	if (one_in(4)) {
		filter.height = random_int(1, 5);
		filter.width = random_int(1, 5);
		filter.stride = random_int(1, 3);
	}
	return filter;
}

int32_t random_channels(int32_t most)
{
	return one_in(2) ? random_int(1, most) : 8 * random_int(1, most / 8);
}

void add_binary(struct chain *chain)
{
	static const char *const names[] = { "ADD",	"SUB",	   "MUL",  "SQUARED_DIFFERENCE",
					     "MINIMUM", "MAXIMUM", "PRELU" };
	size_t choice = (size_t)(chain->type == NPU_TYPE_FLOAT32 ? random_int(0, 6) :
								   random_pick(0, 1, 2, 6));
	struct npu_shape shape = chain_shape(chain);
	int32_t kind = random_int(0, 4), other;
	struct npu_tensor_info info;
	float scale;

	for (uint32_t axis = 0; axis < shape.rank; axis++)
		if ((kind == 0 && axis < 3) || kind == 1 || (kind == 2 && one_in(2)))
			shape.dims[axis] = 1;
	/* One bound may leave only values far smaller than the sums whose rounding they keep. */
	if (kind == 1 && !strcmp(names[choice], "MINIMUM"))
		chain->net->tolerance = 1e-3f;
	info = activations(chain, shape, &scale);
	other = one_in(2) ? net_constant(chain->net, info, NULL) : net_input(chain->net, info);
	chain_apply(chain, names[choice],
		    choice < 6 && one_in(2) ? LIST(other, chain->tensor) :
					      LIST(chain->tensor, other),
		    choice < 3 ? PARAMS({ "activation", random_int(0, 3) }, SCALING(chain)) : NULL);
}

void maybe_add_elementwise(struct chain *chain)
{
	static const char *const names[] = { "HARD_SWISH", "RELU6", "RELU", "RELU_N1_TO_1",
					     "LEAKY_RELU" };

	while (chain->type != NPU_TYPE_INT16 && one_in(3)) {
		if (one_in(3))
			chain_apply(chain, names[random_int(0, 4)], LIST(chain->tensor), NULL);
		else
			add_binary(chain);
	}
}

struct chain chain_without_int16(int32_t most_size, int32_t channels)
{
	for (;;) {
		struct chain chain = chain_start(most_size, channels);

		if (chain.type != NPU_TYPE_INT16)
			return chain;
		net_destroy(chain.net);
	}
}
