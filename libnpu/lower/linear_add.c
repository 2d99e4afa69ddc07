// SPDX-License-Identifier: MIT
#include "lower/linear_add.h"

#include <math.h>
#include <string.h>

#include "kernels/macros.h"

#define BYTE_VALUES 256

struct search {
	const struct node *node;
	int32_t shift;
};

/* What the cache holds where no linear function is exact. */
static const struct linear_add none;

struct quantized_params add_params_of(const struct node *node, uint32_t main, uint8_t extra_flip)
{
	struct quantized_params params = {
		.a = byte_source_of(node->inputs[main]),
		.b = byte_source_of(node->inputs[!main]),
		.out = byte_coding_of(node, extra_flip),
		.subtracts = node->op->code == OP_SUB,
	};
	struct add_scaling scaling = {
		.in = { { .factor = tensor_scale(node->inputs[0]) },
			{ .factor = tensor_scale(node->inputs[1]) } },
		.out.factor = tensor_scale(node->outputs[0]),
	};

	if (!node_has_float_scaling(node))
		scaling = node_add_scaling(node);
	params.left_shift = scaling.left_shift;
	params.a_scale = scaling.in[main];
	params.b_scale = scaling.in[!main];
	params.out_scale = scaling.out;
	return params;
}

pointwise_fn add_kernel_of(const struct pointwise_kernels *kernels, const struct node *node)
{
	return node_has_float_scaling(node) ? kernels->add_in_float : kernels->add;
}

/* On unsigned bytes. Each pair bounds the offset, from one side only if its result is clamped. */
static bool fit_offset(pointwise_fn add, const struct quantized_params *exact,
		       struct linear_add *linear)
{
	const int64_t one = (int64_t)1 << linear->shift, unbounded = (int64_t)1 << 60;
	int64_t floors[BYTE_VALUES], ceilings[BYTE_VALUES], low = INT64_MIN, high = INT64_MAX;
	char as[BYTE_VALUES], bs[BYTE_VALUES], results[BYTE_VALUES];
	const struct span row = {
		.out = results, .a = as, .b = bs, .count = BYTE_VALUES, .rows = 1
	};

	for (int value = 0; value < BYTE_VALUES; value++) {
		bs[value] = (char)value;
		floors[value] = value > exact->out.min ? value * one : -unbounded;
		ceilings[value] = value < exact->out.max ? (value + 1) * one - 1 : unbounded;
	}
	for (int a = 0; a < BYTE_VALUES && low <= high; a++) {
		int64_t products = a * linear->factors[0];

		memset(as, a, sizeof(as));
		add(&row, exact);
		for (int b = 0; b < BYTE_VALUES; b++, products += linear->factors[1]) {
			low = MAX(low, floors[(uint8_t)results[b]] - products);
			high = MIN(high, ceilings[(uint8_t)results[b]] - products);
		}
	}
	if (low > high)
		return false;
	linear->offset = exact->out.zero * one + one / 2 - exact->a.zero * linear->factors[0] -
			 exact->b.zero * linear->factors[1];
	linear->offset = CLAMP(linear->offset, low, high);
	return true;
}

static int search_factors(void *user, struct arena *arena, const void **entry)
{
	const struct search *search = user;
	const struct node *node = search->node;
	const pointwise_fn add = add_kernel_of(SIMD_PICK(pointwise_kernels, isa_detect()), node);
	struct quantized_params exact = add_params_of(node, 0, 0);
	const int64_t a = llround(ldexp(add_slope(node, 0), search->shift));
	const int64_t b = llround(ldexp(add_slope(node, 1), search->shift));
	const int64_t flip = exact.out.flip;

	*entry = &none;
	/* The factors would be too large. */
	if (exact.out_scale.shift > 0)
		return 0;
	exact.a.flip = exact.b.flip = exact.out.flip = 0;
	/* The nearest factors first, and then their neighbours. */
	for (int attempt = 0; attempt < 9; attempt++) {
		struct linear_add linear = {
			.factors = { a + (attempt + 1) % 3 - 1,
				     (exact.subtracts ? -b : b) + (attempt / 3 + 1) % 3 - 1 },
			.shift = search->shift,
		};

		if (!fit_offset(add, &exact, &linear))
			continue;
		linear.offset +=
			flip * (linear.factors[0] + linear.factors[1]) - (flip << linear.shift);
		*entry = arena_copy(arena, &linear, sizeof(linear));
		return *entry ? 0 : -ENOMEM;
	}
	return 0;
}

int linear_add_find(struct weight_cache *cache, const struct node *node, int32_t shift,
		    const struct linear_add **linear)
{
	struct search search = { .node = node, .shift = shift };
	struct weight_key key;
	const void *entry;
	int err;

	weight_key_init(&key, &none);
	weight_key_add(&key, node->op->code << 1 | node_has_float_scaling(node));
	weight_key_add(&key, (uint64_t)node_activation(node) << 32 | (uint32_t)shift);
	weight_key_add_format(&key, node->inputs[0]);
	weight_key_add_format(&key, node->inputs[1]);
	weight_key_add_format(&key, node->outputs[0]);
	err = weight_cache_use(cache, &key, NULL, search_factors, &search, &entry);
	*linear = err || entry == &none ? NULL : entry;
	return err;
}
