// SPDX-License-Identifier: MIT
/* A stage's weights in its kernel's form, made once for the model. */
#include <string.h>

#include "backends/cpu/conv/chain.h"
#include "kernels/macros.h"
#include "kernels/pack.h"
#include "kernels/simd/map.h"
#include "ops/convert.h"

/* Float weights are converted and packed about this much at a time. */
#define SLICE_BYTES (256 << 10)

/* What the weight cache holds for a product and a kernel. */
struct packed_weights {
	const char *groups; /* of each matrix; NULL if the weights come in each run */
	size_t group_bytes;
	const struct multiplier *multipliers;
	struct real_scaling reals;
	bool writes_sums;
};

struct packing {
	const struct cpu *cpu;
	const struct stage *stage;
};

static void make_key(const struct stage *stage, const struct conv_kernel *kernel,
		     struct weight_key *key)
{
	weight_key_init(key, kernel);
	weight_key_add(key, stage->shape.segments);
	weight_key_add_product(key, &stage->product);
}

bool stage_is_packed(const struct cpu *cpu, const struct stage *stage,
		     const struct conv_kernel *kernel)
{
	struct weight_key key;

	make_key(stage, kernel, &key);
	return weight_cache_find(cpu->weights, &key);
}

/* All but the weights, and the multipliers, which are worked out once. */
static struct conv_filter filter_of(const struct stage *stage)
{
	const struct product *product = &stage->product;
	const enum operand operand = stage->kernel->operand;
	struct conv_filter filter = {
		.shape = stage->shape,
		.is_depthwise = product->is_depthwise,
		.type = OPERAND_F32,
		.bias = product->bias ? product->bias->data : NULL,
	};

	if (operand == OPERAND_F32)
		return filter;
	filter.type = tensor_operand(product->weights);
	if (stage->rounds_input) {
		filter.bias = NULL;
		return filter;
	}
	filter.weight_zero = tensor_zero_point(product->weights);
	filter.float_scaling = node_has_float_scaling(product->node);
	if (operand != OPERAND_S16)
		filter.input_zero =
			byte_source_of(product->in).zero - (operand == OPERAND_S8 ? 128 : 0);
	if (node_has_wide_sums(product->node))
		filter.bias = NULL;
	return filter;
}

static struct conv_filter filter_part(const struct conv_filter *all, size_t first, size_t channels)
{
	struct conv_filter filter = *all;

	filter.shape.channels = channels;
	if (all->bias)
		filter.bias = (const int32_t *)all->bias + first;
	if (all->multipliers)
		filter.multipliers += first;
	return filter;
}

static struct multiplier *multipliers_of(const struct stage *stage, struct arena *arena)
{
	const size_t channels = (size_t)stage->window.out_channels;
	const size_t scales = stage->product.weights->quant.count;
	struct multiplier *multipliers = arena_new(arena, struct multiplier, MAX(channels, scales));

	if (!multipliers)
		return NULL;
	node_filter_multipliers(stage->product.node, multipliers);
	for (size_t c = scales; c < channels; c++)
		multipliers[c] = multipliers[c - scales];
	return multipliers;
}

static const void *repeated_bias(const struct product *product, struct arena *arena)
{
	const size_t channels = (size_t)product->window.out_channels;
	const uint32_t *from = product->bias->data;
	uint32_t *bias = arena_new(arena, uint32_t, channels);

	for (size_t c = 0; bias && c < channels; c++)
		memcpy(&bias[c], &from[product_node_channel(product, c)], sizeof(*bias));
	return bias;
}

static bool kernel_scales(const struct stage *stage, const struct conv_filter *all)
{
	const size_t channels = stage->shape.channels;

	if (stage->product.in->type == NPU_TYPE_INT16)
		return false;
	for (size_t group = 0; stage->kernel->can_scale && group < stage->product.groups; group++) {
		const struct conv_filter filter = filter_part(all, group * channels, channels);

		if (!stage->kernel->can_scale(&filter))
			return false;
	}
	return true;
}

static void dequantize(const struct cpu *cpu, const struct product *product, size_t first,
		       size_t channels, float *to)
{
	const map_fn convert = SIMD_PICK(map_kernels, cpu->isas)->functions[MAP_DEQUANTIZE];
	const struct quant *quant = &product->weights->quant;
	const size_t depth = product->depth;
	const int8_t *from = product->weights->data;

	for (size_t c = first; c < first + channels; c++) {
		const float scale = quant->scales[c % quant->count];

		if (!product->is_depthwise)
			convert(to + (c - first) * depth, from + c * depth, depth,
				&(struct map_rule){ .integer_type = NUMBER_INT8, .scale = scale });
		for (size_t i = c; product->is_depthwise && i < channels * depth; i += channels)
			to[i] = (float)from[i] * scale;
	}
}

static bool has_kernel_order(const struct product *product)
{
	return product->is_depthwise || product->order == WEIGHTS_BY_CHANNEL;
}

static bool has_kernel_form(const struct stage *stage)
{
	const struct product *product = &stage->product;

	return has_kernel_order(product) &&
	       (product->in->type != NPU_TYPE_FLOAT32 || stage->rounds_input ||
		product->weights->type == NPU_TYPE_FLOAT32);
}

/* Some channels as the kernel's pack() takes them: where they are, or in room. */
static const void *read_slice(const struct cpu *cpu, const struct stage *stage, size_t first,
			      size_t channels, void *room)
{
	const struct product *product = &stage->product;
	const struct tensor *weights = product->weights;
	const char *stored = weights->data + type_bytes(weights->type, first * product->depth);

	if (has_kernel_form(stage))
		return stored;
	if (weights->type == product->in->type || product->in->type != NPU_TYPE_FLOAT32)
		product_read_weights(product, first, channels, room);
	else if (!has_kernel_order(product))
		product_read_floats(product, first, channels, room);
	else if (tensor_is_packed(weights) || weights->type == NPU_TYPE_UINT8)
		tensor_read_reals(weights, weights->data, first * product->depth,
				  channels * product->depth, room);
	else if (weights->type == NPU_TYPE_INT8)
		dequantize(cpu, product, first, channels, room);
	else
		type_traits(weights->type)->to_float(stored, room, channels * product->depth);
	return room;
}

/* Slices that lie in one piece leave memory as soon as they are packed. */
static int pack_slice(const struct packing *packing, struct conv_filter *filter, size_t first,
		      void *room, void *to)
{
	const struct product *product = &packing->stage->product;
	const enum npu_type type = product->weights->type;
	const size_t start = first * product->depth * type_traits(type)->bits / 8;
	const size_t end = type_bytes(type, (first + filter->shape.channels) * product->depth);
	struct weight_cache *cache = packing->cpu->weights;
	int err = weights_pin_part(cache, product->weights, start, end);

	if (err)
		return err;
	filter->weights =
		read_slice(packing->cpu, packing->stage, first, filter->shape.channels, room);
	packing->stage->kernel->pack(filter, to);
	weights_unpin_part(cache, product->weights, start, end);
	return 0;
}

static size_t slice_channels(const struct stage *stage)
{
	const struct conv_kernel *kernel = stage->kernel;
	const size_t fitting = DIV_ROUND_UP(SLICE_BYTES / sizeof(float), stage->product.depth);

	if (!conv_packs_in_slices(kernel))
		return stage->shape.channels;
	return MIN(ROUND_UP(fitting, kernel->channel_step), stage->shape.channels);
}

static int pack_slices(const struct packing *packing, const struct conv_filter *all, char *groups,
		       size_t group_bytes, struct arena *temporary)
{
	const struct stage *stage = packing->stage;
	const struct product *product = &stage->product;
	const size_t channels = stage->shape.channels, step = slice_channels(stage);
	void *room = NULL;

	if (!has_kernel_form(stage)) {
		room = arena_alloc(temporary, step * product->depth, operand_size(all->type));
		if (!room)
			return -ENOMEM;
	}
	for (size_t group = 0; group < product->matrices * product->groups; group++) {
		for (size_t c = 0; c < channels; c += step) {
			const struct conv_filter before = filter_part(all, 0, c);
			const size_t offset = c ? stage->kernel->packed_bytes(&before) : 0;
			struct conv_filter slice =
				filter_part(all, group % product->groups * channels + c,
					    MIN(step, channels - c));
			int err = pack_slice(packing, &slice, group * channels + c, room,
					     groups + group * group_bytes + offset);

			if (err)
				return err;
		}
	}
	return 0;
}

static int pack_groups(const struct packing *packing, const struct conv_filter *all,
		       struct arena *arena, struct arena *temporary, struct packed_weights *packed)
{
	const struct product *product = &packing->stage->product;
	struct weight_cache *cache = packing->cpu->weights;
	char *groups = arena_alloc(arena, product->matrices * product->groups, packed->group_bytes);
	int err;

	if (!groups)
		return -ENOMEM;
	packed->groups = groups;
	/* Each pin that ends lets pages go, and here a page holds parts of several slices. */
	if (has_kernel_order(product) && product->matrices * product->groups == 1)
		return pack_slices(packing, all, groups, packed->group_bytes, temporary);
	err = weights_pin(cache, product->weights);
	if (err)
		return err;
	err = pack_slices(packing, all, groups, packed->group_bytes, temporary);
	weights_unpin(cache, product->weights);
	return err;
}

static int describe_reals(const struct product *product, struct arena *arena,
			  struct real_scaling *reals)
{
	const size_t channels = (size_t)product->window.out_channels;
	const size_t room = channels + CACHE_LINE / sizeof(float);
	const struct quant *quant = &product->weights->quant;
	float *scales = arena_new(arena, float, room), *bias = arena_new(arena, float, room);

	if (!scales || !bias)
		return -ENOMEM;
	for (size_t c = 0; c < channels; c++)
		scales[c] = quant->scales[c % quant->count];
	if (product->bias)
		memcpy(bias, product->bias->data, channels * sizeof(float));
	for (size_t c = channels; c < room; c++) {
		scales[c] = scales[c - channels];
		bias[c] = bias[c - channels];
	}
	*reals = (struct real_scaling){ .scales = scales, .bias = bias, .channels = channels };
	return 0;
}

static int fill_entry(const struct packing *packing, struct arena *arena, struct arena *temporary,
		      struct packed_weights *packed)
{
	const struct stage *stage = packing->stage;
	const struct product *product = &stage->product;
	struct conv_filter filter = filter_of(stage);

	if (filter.bias && product->order == WEIGHTS_TRANSPOSED_CONV) {
		filter.bias = repeated_bias(product, temporary);
		if (!filter.bias)
			return -ENOMEM;
	}
	if (filter.type != OPERAND_F32 && !stage->rounds_input) {
		filter.multipliers = packed->multipliers = multipliers_of(stage, arena);
		if (!filter.multipliers)
			return -ENOMEM;
		packed->writes_sums = !kernel_scales(stage, &filter);
		if (packed->writes_sums)
			filter.multipliers = NULL;
	}
	packed->group_bytes = ROUND_UP(stage->kernel->packed_bytes(&filter), CACHE_LINE);
	if (stage->rounds_input) {
		const int err = describe_reals(product, arena, &packed->reals);

		if (err)
			return err;
	}
	return product->weights->data ? pack_groups(packing, &filter, arena, temporary, packed) : 0;
}

static int pack(void *user, struct arena *arena, const void **entry)
{
	struct packed_weights *packed = arena_new(arena, struct packed_weights, 1);
	struct arena temporary = {};
	int err;

	if (!packed)
		return -ENOMEM;
	err = fill_entry(user, arena, &temporary, packed);
	arena_free(&temporary);
	*entry = packed;
	return err;
}

static void describe_integers(const struct cpu *cpu, struct stage *stage, uint8_t extra_flip,
			      const struct packed_weights *packed)
{
	const struct node *node = stage->product.node;
	const struct pointwise_kernels *kernels = SIMD_PICK(pointwise_kernels, cpu->isas);
	struct conv_filter *filter = &stage->filter;
	struct conv_layer *layer = &stage->layer;

	layer->weight_offset = filter->weight_zero - (filter->type == OPERAND_U8 ? 128 : 0);
	stage->padding = (uint8_t)filter->input_zero;
	stage->rescale_kernel = kernels->rescale;
	if (node_has_wide_sums(node)) {
		stage->rescale_kernel = kernels->rescale_wide;
		stage->rescale.bias = stage->product.bias ? stage->product.bias->data : NULL;
	}
	if (stage->product.in->type == NPU_TYPE_INT16) {
		stage->rescale.to_int16 = true;
		node_clamp_int(node, &stage->rescale.min, &stage->rescale.max);
	} else {
		layer->coding = stage->rescale.coding = byte_coding_of(node, extra_flip);
	}
	layer->writes_sums = packed->writes_sums;
	layer->float_scaling = filter->float_scaling;
	if (packed->writes_sums)
		stage->rescale.multipliers = packed->multipliers;
	else
		filter->multipliers = packed->multipliers;
}

static void describe_rounding(const struct cpu *cpu, struct stage *stage,
			      const struct packed_weights *packed)
{
	stage->layer.writes_sums = true;
	stage->rescale_kernel = SIMD_PICK(pointwise_kernels, cpu->isas)->rescale_reals;
	stage->rescale.reals = packed->reals;
	node_clamp_float(stage->product.node, &stage->rescale.real_min, &stage->rescale.real_max);
}

int stage_pack(const struct cpu *cpu, struct stage *stage, uint8_t extra_flip)
{
	struct packing packing = { .cpu = cpu, .stage = stage };
	const struct packed_weights *packed;
	struct weight_key key;
	const void *entry;
	int err;

	make_key(stage, stage->kernel, &key);
	err = weight_cache_use(cpu->weights, &key, cpu->arena, pack, &packing, &entry);
	if (err)
		return err;
	packed = entry;
	stage->filter = filter_of(stage);
	stage->group_bytes = packed->group_bytes;
	stage->layer.shape = stage->shape;
	stage->layer.packed = packed->groups;
	if (stage->rounds_input)
		describe_rounding(cpu, stage, packed);
	else if (stage->product.in->type == NPU_TYPE_FLOAT32)
		node_clamp_float(stage->product.node, &stage->layer.min, &stage->layer.max);
	else
		describe_integers(cpu, stage, extra_flip, packed);
	return 0;
}

void stage_repack(struct stage *stage, const void *weights, bool is_by_depth, void *packed)
{
	struct conv_filter filter = stage->filter;

	filter.weights = weights;
	filter.is_by_depth = is_by_depth;
	if (!stage->kernel->packs_by_depth)
		memset(packed, 0, stage->group_bytes);
	stage->kernel->pack(&filter, packed);
	stage->layer.packed = packed;
}
