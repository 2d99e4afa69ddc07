// SPDX-License-Identifier: MIT
#include "lower/linear_add.h"

#include <math.h>
#include <string.h>

#include "kernels/macros.h"

#define BYTE_VALUES 256
#define BUCKET_BITS 8
#define BUCKETS (1 << BUCKET_BITS)

/*
 * Over the larger slope, more than an exact rule strays from the real sum before its last rounding.
 * TFLite's errs by under 4 of its units, which are 2^-19. Float scaling errs by 2^-24 of each of
 * two products of up to 255, of their sum and of its quotient, which makes 1,530 times that.
 */
#define RULE_ERROR 0x1p-12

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

/* The bytes b, in lists by the upper bits of the fraction that they add to a sum. */
struct fractions {
	int16_t first[BUCKETS], next[BYTE_VALUES]; /* -1 ends a list */
};

/* On unsigned bytes. */
struct fit {
	pointwise_fn add;
	const struct quantized_params *exact;
	const struct linear_add *linear;
	int64_t low, high; /* of the offset */
	uint8_t as[2 * BYTE_VALUES], bs[2 * BYTE_VALUES]; /* pairs that are still to be tried */
	size_t count;
};

/* Each pair bounds the offset, from one side only if its result is clamped. */
static void try_pairs(struct fit *fit)
{
	const int64_t one = (int64_t)1 << fit->linear->shift, *factors = fit->linear->factors;
	uint8_t results[ARRAY_SIZE(fit->as)];

	fit->add(&(struct span){ .out = (char *)results,
				 .a = (const char *)fit->as,
				 .b = (const char *)fit->bs,
				 .count = fit->count,
				 .rows = 1 },
		 fit->exact);
	for (size_t i = 0; i < fit->count; i++) {
		const int64_t least =
			results[i] * one - fit->as[i] * factors[0] - fit->bs[i] * factors[1];

		if (results[i] > fit->exact->out.min)
			fit->low = MAX(fit->low, least);
		if (results[i] < fit->exact->out.max)
			fit->high = MIN(fit->high, least + one - 1);
	}
	fit->count = 0;
}

static void list_fractions(const struct linear_add *linear, struct fractions *fractions)
{
	memset(fractions->first, -1, sizeof(fractions->first));
	for (int16_t b = 0; b < BYTE_VALUES; b++) {
		const int64_t bucket = b * linear->factors[1] >> (linear->shift - BUCKET_BITS);
		int16_t *first = &fractions->first[bucket & (BUCKETS - 1)];

		fractions->next[b] = *first;
		*first = b;
	}
}

/*
 * Before they round, the function and the exact rule are less than the margin apart. So they agree,
 * with any offset within that margin, on each pair whose sum is further from a whole number. Only
 * the few others need to be tried.
 */
static bool fit_offset(pointwise_fn add, const struct quantized_params *exact, int64_t margin,
		       struct linear_add *linear)
{
	const int64_t one = (int64_t)1 << linear->shift;
	const int64_t offset = exact->out.zero * one + one / 2 -
			       exact->a.zero * linear->factors[0] -
			       exact->b.zero * linear->factors[1];
	struct fit fit = { .add = add,
			   .exact = exact,
			   .linear = linear,
			   .low = offset - margin,
			   .high = offset + margin };
	struct fractions fractions;

	list_fractions(linear, &fractions);
	for (int a = 0; a < BYTE_VALUES && fit.low <= fit.high; a++) {
		const int64_t lacking = -offset - a * linear->factors[0];
		const int64_t first = (lacking - margin) >> (linear->shift - BUCKET_BITS);
		const int64_t last = (lacking + margin) >> (linear->shift - BUCKET_BITS);

		for (int64_t bucket = first; bucket <= MIN(last, first + BUCKETS - 1); bucket++) {
			for (int b = fractions.first[bucket & (BUCKETS - 1)]; b >= 0;
			     b = fractions.next[b]) {
				fit.as[fit.count] = (uint8_t)a;
				fit.bs[fit.count++] = (uint8_t)b;
			}
		}
		if (fit.count > BYTE_VALUES || a == BYTE_VALUES - 1)
			try_pairs(&fit);
	}
	linear->offset = CLAMP(offset, fit.low, fit.high);
	return fit.low <= fit.high;
}

/* Each factor is up to 1.5 off its slope. */
static int64_t margin_of(const struct node *node, int32_t shift)
{
	const double slope = fmax(add_slope(node, 0), add_slope(node, 1));

	return (int64_t)ldexp(slope * RULE_ERROR, shift) + 3 * (int64_t)BYTE_VALUES;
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

		if (!fit_offset(add, &exact, margin_of(node, search->shift), &linear))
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
