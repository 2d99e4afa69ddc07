// SPDX-License-Identifier: MIT
/*
 * Nothing is sorted: top-k and top-p select, in time linear in the vocabulary. Top-k comes before
 * the softmax, so a device need give only those k logits for the same token.
 */
#include "runtime/sampler.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "kernels/simd/map.h"
#include "kernels/simd/search.h"
#include "util/error.h"
#include "util/float_mode.h"
#include "util/sized.h"

/* For top-k, so many candidates more than k gather before the least likely are dropped. */
#define TOP_K_SLACK 256

#define SIGN_BIT 0x80000000u

#define SPLITMIX_STEP UINT64_C(0x9e3779b97f4a7c15)

isa_set isas_up_to(const char *highest)
{
	for (enum isa isa = 0; highest && isa < ISA_COUNT; isa++)
		if (!strcmp(isa_name(isa), highest))
			return isa_detect() & ((2u << isa) - 1);
	return isa_detect();
}

int sampler_init(struct sampler *sampler, uint32_t vocabulary, isa_set isas)
{
	const size_t each = sizeof(*sampler->candidates) + sizeof(*sampler->probabilities) +
			    sizeof(*sampler->shortlist_ids);
	int err;

	*sampler = (struct sampler){ .isas = isas, .vocabulary = vocabulary };
	err = memory_alloc(&sampler->memory, vocabulary * each);
	if (err)
		return err;
	sampler->candidates = sampler->memory.data;
	sampler->probabilities = (float *)(sampler->candidates + vocabulary);
	sampler->shortlist_ids = (uint32_t *)(sampler->probabilities + vocabulary);
	return 0;
}

void sampler_free(struct sampler *sampler)
{
	free((void *)sampler->rule.stop_tokens);
	memory_free(sampler->memory);
}

static int check_rule(const struct npu_sampling *rule)
{
	if (!isfinite(rule->temperature) || rule->temperature < 0)
		return fail(-EINVAL, "the temperature must be 0 or more, not %g",
			    rule->temperature);
	if (!(rule->top_p >= 0 && rule->top_p <= 1))
		return fail(-EINVAL, "top-p must be from 0 to 1, not %g", rule->top_p);
	return 0;
}

int sampler_check_ids(const struct sampler *sampler, const char *kind, const int32_t *ids,
		      size_t count)
{
	if (count && !ids)
		return fail(-EINVAL, "the list of %ss is NULL", kind);
	for (size_t i = 0; i < count; i++)
		if ((uint32_t)ids[i] >= sampler->vocabulary)
			return fail(-EINVAL,
				    "%s %d, at index %zu, is outside the vocabulary, 0 to %u", kind,
				    ids[i], i, sampler->vocabulary - 1);
	return 0;
}

int sampler_set(struct sampler *sampler, const struct npu_sampling *given)
{
	struct npu_sampling rule;
	int32_t *stop_tokens;
	int err = sized_read(&rule, given);

	if (!err)
		err = check_rule(&rule);
	if (err)
		return err;
	if (rule.reserved)
		return fail(-EINVAL, "the sampling's reserved field is not zero");
	err = sampler_check_ids(sampler, "stop token", rule.stop_tokens, rule.stop_token_count);
	if (err)
		return err;
	stop_tokens = calloc(rule.stop_token_count + 1, sizeof(*stop_tokens));
	if (!stop_tokens)
		return fail_no_memory();
	for (size_t i = 0; i < rule.stop_token_count; i++)
		stop_tokens[i] = rule.stop_tokens[i];
	free((void *)sampler->rule.stop_tokens);
	rule.stop_tokens = stop_tokens;
	sampler->rule = rule;
	sampler_rewind(sampler);
	return 0;
}

void sampler_rewind(struct sampler *sampler)
{
	sampler->random = sampler->rule.seed;
}

bool sampler_stops_at(const struct sampler *sampler, int32_t token)
{
	for (size_t i = 0; i < sampler->rule.stop_token_count; i++)
		if (sampler->rule.stop_tokens[i] == token)
			return true;
	return false;
}

/* In [0, 1), by SplitMix64, for which neighbouring seeds are as good as any. */
static double draw_uniform(struct sampler *sampler)
{
	uint64_t bits = sampler->random += SPLITMIX_STEP;

	bits = (bits ^ bits >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
	bits = (bits ^ bits >> 27) * UINT64_C(0x94d049bb133111eb);
	return (double)((bits ^ bits >> 31) >> 11) * 0x1p-53;
}

/*
 * Of a logit or a probability. The greater of two candidates is the likelier, or else has the lower
 * id. A NaN is the greatest, so that it is noticed.
 */
static uint64_t candidate_of(float value, uint32_t id)
{
	uint32_t bits, rank;

	memcpy(&bits, &value, sizeof(bits));
	rank = bits & SIGN_BIT ? SIGN_BIT - (bits & ~SIGN_BIT) : SIGN_BIT + bits;
	return (uint64_t)(isnan(value) ? UINT32_MAX : rank) << 32 | ~id;
}

static uint32_t id_of(uint64_t candidate)
{
	return ~(uint32_t)candidate;
}

static float probability_of(uint64_t candidate)
{
	const uint32_t bits = (uint32_t)(candidate >> 32) - SIGN_BIT;
	float probability;

	memcpy(&probability, &bits, sizeof(probability));
	return probability;
}

static double mass_of(const uint64_t *candidates, size_t count)
{
	double mass = 0;

	for (size_t i = 0; i < count; i++)
		mass += probability_of(candidates[i]);
	return mass;
}

/* Moves those greater than the middle one before it, and returns where that one then is. */
static size_t partition(uint64_t *candidates, size_t first, size_t end)
{
	const size_t middle = first + (end - first) / 2;
	const uint64_t pivot = candidates[middle];
	size_t greater = first;

	candidates[middle] = candidates[end - 1];
	for (size_t i = first; i < end - 1; i++) {
		const uint64_t candidate = candidates[i];

		candidates[i] = candidates[greater];
		candidates[greater] = candidate;
		greater += candidate > pivot;
	}
	candidates[end - 1] = candidates[greater];
	candidates[greater] = pivot;
	return greater;
}

enum measure {
	BY_COUNT,
	BY_MASS,
};

/* Moves the fewest likeliest that reach the goal to the front, the least last. Gives how many. */
static size_t keep_likeliest(uint64_t *candidates, size_t count, enum measure measure, double goal)
{
	size_t first = 0, end = count;

	while (first < end) {
		const size_t pivot = partition(candidates, first, end);
		const size_t taken = pivot + 1 - first;
		const double gain =
			measure == BY_MASS ? mass_of(candidates + first, taken) : (double)taken;

		if (gain >= goal) {
			count = pivot + 1;
			end = pivot;
		} else {
			goal -= gain;
			first = pivot + 1;
		}
	}
	return count;
}

/* Of fewer tokens than the vocabulary has. */
static uint64_t find_kth_likeliest(const struct sampler *sampler, const float *logits, size_t k)
{
	uint64_t *candidates = sampler->candidates;
	float floor = NAN;
	size_t count = 0;

	for (uint32_t id = 0; id < sampler->vocabulary; id++) {
		if (logits[id] <= floor)
			continue;
		candidates[count++] = candidate_of(logits[id], id);
		if (count == 2 * k + TOP_K_SLACK) {
			count = keep_likeliest(candidates, count, BY_COUNT, (double)k);
			floor = logits[id_of(candidates[k - 1])];
		}
	}
	keep_likeliest(candidates, count, BY_COUNT, (double)k);
	return candidates[k - 1];
}

/* Its logits are where their probabilities will be. */
static struct shortlist make_shortlist(struct sampler *sampler, const float *logits, size_t k)
{
	const uint64_t least = find_kth_likeliest(sampler, logits, k);
	const float floor = logits[id_of(least)];
	struct shortlist shortlist = { .ids = sampler->shortlist_ids,
				       .logits = sampler->probabilities };

	for (uint32_t id = 0; id < sampler->vocabulary; id++) {
		if (logits[id] < floor || candidate_of(logits[id], id) < least)
			continue;
		sampler->shortlist_ids[shortlist.count] = id;
		sampler->probabilities[shortlist.count++] = logits[id];
	}
	return shortlist;
}

/* Among so many probabilities, by top-p. */
static size_t find_candidates(struct sampler *sampler, uint32_t length)
{
	const float p = sampler->rule.top_p ?: 1;
	/* All the tokens below this floor together hold less than 1 - p. */
	const float floor = (1 - p) / 2 / (float)length;
	size_t count = 0;

	for (uint32_t i = 0; i < length; i++)
		if (sampler->probabilities[i] > floor)
			sampler->candidates[count++] = candidate_of(sampler->probabilities[i], i);
	return p == 1 ? count : keep_likeliest(sampler->candidates, count, BY_MASS, p);
}

static int fail_no_numbers(void)
{
	return fail(-EDOM, "the model's logits are not numbers");
}

/* Returns the index of one of so many logits, or an error. */
static int draw(struct sampler *sampler, const float *logits, uint32_t length)
{
	const struct ref_softmax softmax = {
		.depth = length,
		.beta = 1 / MAX(sampler->rule.temperature, FLT_MIN),
	};
	const uint64_t *candidate = sampler->candidates;
	size_t count;
	double left;

	SIMD_PICK(map_kernels, sampler->isas)
		->softmax_floats(&softmax, logits, sampler->probabilities, 1);
	count = find_candidates(sampler, length);
	if (!count)
		return fail_no_numbers();
	left = draw_uniform(sampler) * mass_of(candidate, count);
	for (; --count; candidate++) {
		left -= probability_of(*candidate);
		if (left < 0)
			break;
	}
	return (int)id_of(*candidate);
}

static int draw_among(struct sampler *sampler, struct shortlist shortlist)
{
	const int index = draw(sampler, shortlist.logits, shortlist.count);

	return index < 0 ? index : (int)shortlist.ids[index];
}

static int choose_randomly(struct sampler *sampler, const float *logits)
{
	const uint32_t k = sampler->rule.top_k;

	if (k && k < sampler->vocabulary)
		return draw_among(sampler, make_shortlist(sampler, logits, k));
	return draw(sampler, logits, sampler->vocabulary);
}

static int choose_likeliest(const struct sampler *sampler, const float *logits)
{
	int32_t token;
	const struct search_span span = {
		.type = NUMBER_FLOAT32,
		.index_size = sizeof(token),
		.count = 1,
		.length = sampler->vocabulary,
		.in = (const uint8_t *)logits,
		.in_end = (const uint8_t *)(logits + sampler->vocabulary),
		.out = (uint8_t *)&token,
	};

	SIMD_PICK(search_kernels, sampler->isas)->rows(&span);
	return isnan(logits[token]) ? fail_no_numbers() : token;
}

static bool is_greedy(const struct sampler *sampler)
{
	return sampler->rule.temperature == 0 || sampler->rule.top_k == 1;
}

int sampler_choose(struct sampler *sampler, const float *logits)
{
	const struct float_mode callers = float_mode_enter();
	const int token = is_greedy(sampler) ? choose_likeliest(sampler, logits) :
					       choose_randomly(sampler, logits);

	float_mode_leave(callers);
	return token;
}

void sampler_ask(const struct sampler *sampler, struct npu_program_step *request)
{
	request->answer = NPU_PROGRAM_ANSWER_TOKEN;
	request->random = sampler->random;
	request->top_k = sampler->rule.top_k;
	memcpy(&request->temperature, &sampler->rule.temperature, sizeof(float));
	memcpy(&request->top_p, &sampler->rule.top_p, sizeof(float));
}

static struct npu_sampling rule_of(const struct npu_program_step *request)
{
	struct npu_sampling rule = { .top_k = request->top_k };

	memcpy(&rule.temperature, &request->temperature, sizeof(float));
	memcpy(&rule.top_p, &request->top_p, sizeof(float));
	return rule;
}

int sampler_check_request(const struct npu_program_step *request)
{
	const struct npu_sampling rule = rule_of(request);

	return check_rule(&rule);
}

static struct sampler as_asked(const struct sampler *sampler,
			       const struct npu_program_step *request)
{
	struct sampler asked = *sampler;

	asked.rule = rule_of(request);
	asked.random = request->random;
	return asked;
}

int32_t sampler_answer(const struct sampler *sampler, const struct npu_program_step *request,
		       const float *logits)
{
	struct sampler asked = as_asked(sampler, request);
	const int token = sampler_choose(&asked, logits);

	return MAX(token, -1);
}

int32_t sampler_answer_among(const struct sampler *sampler, const struct npu_program_step *request,
			     const struct shortlist *shortlist)
{
	const struct float_mode callers = float_mode_enter();
	struct sampler asked = as_asked(sampler, request);
	const int token = is_greedy(&asked) ? (int)*shortlist->ids : draw_among(&asked, *shortlist);

	float_mode_leave(callers);
	return MAX(token, -1);
}

int sampler_accept(struct sampler *sampler, int32_t answer)
{
	if (answer == -1)
		return fail_no_numbers();
	if ((uint32_t)answer >= sampler->vocabulary)
		return fail(-EIO, "the device chose token %d, which is outside the vocabulary",
			    answer);
	if (!is_greedy(sampler))
		sampler->random += SPLITMIX_STEP;
	return answer;
}
