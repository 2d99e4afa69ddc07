// SPDX-License-Identifier: MIT
/* The sampler against a sorted list of probabilities. */
#include <errno.h>
#include <math.h>
#include <stdlib.h>

#include "runtime/sampler.h"
#include "kernels/macros.h"
#include "support/support.h"

#define VOCABULARY 1003
#define DRAWS 4000

struct entry {
	double share;
	uint32_t id;
};

static int likeliest_first(const void *left, const void *right)
{
	const struct entry *a = left, *b = right;

	if (a->share != b->share)
		return a->share < b->share ? 1 : -1;
	return a->id < b->id ? -1 : 1;
}

static void find_shares(const float *logits, const struct npu_sampling *rule, double *shares)
{
	const uint32_t k = MIN(rule->top_k ?: VOCABULARY, VOCABULARY);
	struct entry entries[VOCABULARY];
	double total = 0, kept = 0;
	uint32_t count = 0;

	for (uint32_t id = 0; id < VOCABULARY; id++)
		entries[id] = (struct entry){ .share = exp((double)logits[id] / rule->temperature),
					      .id = id };
	qsort(entries, VOCABULARY, sizeof(*entries), likeliest_first);
	for (uint32_t i = 0; i < k; i++)
		total += entries[i].share;
	while (count < k && kept < (rule->top_p ?: 1) * total)
		kept += entries[count++].share;
	for (uint32_t i = 0; i < VOCABULARY; i++)
		shares[entries[i].id] = i < count ? entries[i].share / kept : 0;
}

static void check_draws(const float *logits, struct npu_sampling rule)
{
	uint32_t counts[VOCABULARY] = {};
	double shares[VOCABULARY];
	struct sampler sampler;

	rule.size = sizeof(rule);
	find_shares(logits, &rule, shares);
	assert_int_equal(sampler_init(&sampler, VOCABULARY, isa_detect()), 0);
	assert_int_equal(sampler_set(&sampler, &rule), 0);
	for (int i = 0; i < DRAWS; i++) {
		const int token = sampler_choose(&sampler, logits);

		assert_in_range(token, 0, VOCABULARY - 1);
		assert_true(shares[token] > 0);
		counts[token]++;
	}
	for (uint32_t id = 0; id < VOCABULARY; id++)
		assert_true(fabs(counts[id] - DRAWS * shares[id]) <
			    5 * sqrt(DRAWS * shares[id]) + 3);
	sampler_free(&sampler);
}

static void draws_follow_the_rule(void **state)
{
	static const struct npu_sampling rules[] = {
		{ .temperature = 1 },
		{ .temperature = 0.25f },
		{ .temperature = 3, .top_k = 7 },
		{ .temperature = 1, .top_k = 400 },
		{ .temperature = 1, .top_k = UINT32_MAX, .top_p = 0.6f },
		{ .temperature = 0.5f, .top_p = 0.31f },
		{ .temperature = 2, .top_k = 20, .top_p = 0.52f },
	};
	float scattered[VOCABULARY], rising[VOCABULARY], level[VOCABULARY];

	for (uint32_t id = 0; id < VOCABULARY; id++) {
		scattered[id] = -2 * logf((float)(id * 389 % VOCABULARY + 1));
		rising[id] = (float)id / 16;
		level[id] = id % 3 ? -INFINITY : 1;
	}
	for (size_t i = 0; i < ARRAY_SIZE(rules); i++) {
		check_draws(scattered, rules[i]);
		check_draws(rising, rules[i]);
		check_draws(level, rules[i]);
	}
}

static void the_likeliest_is_found_anywhere(void **state)
{
	const struct npu_sampling cold = NPU_INIT(npu_sampling, .temperature = 1e-42f);
	float logits[VOCABULARY];
	struct sampler sampler;

	assert_int_equal(sampler_init(&sampler, VOCABULARY, isa_detect()), 0);
	for (uint32_t id = 0; id < VOCABULARY; id++)
		logits[id] = -1e4f;
	for (uint32_t id = 0; id < VOCABULARY; id++) {
		logits[id] = (float)id - 500;
		assert_int_equal(sampler_set(&sampler, id % 2 ? &cold : NULL), 0);
		assert_int_equal(sampler_choose(&sampler, logits), id);
	}
	for (uint32_t id = 0; id < VOCABULARY; id++)
		logits[id] = NAN;
	assert_int_equal(sampler_choose(&sampler, logits), -EDOM);
	assert_int_equal(sampler_set(&sampler, &cold), 0);
	assert_int_equal(sampler_choose(&sampler, logits), -EDOM);
	sampler_free(&sampler);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(draws_follow_the_rule),
		cmocka_unit_test(the_likeliest_is_found_anywhere),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
