// SPDX-License-Identifier: MIT
#include "program/decoding.h"

#include <stdlib.h>
#include <string.h>

#include "util/error.h"

#define INTEGERS (TYPE_BIT(INT32) | TYPE_BIT(INT64))

struct checker {
	const struct graph *graph;
	bool *is_taken; /* by input, and then by output */
};

/* NULL, with the message set, unless it has one of the types and no other role. */
static const struct tensor *take_port(const struct checker *checker, const char *role,
				      bool is_output, uint32_t number, uint32_t types)
{
	const struct graph *graph = checker->graph;
	const size_t place = is_output ? (size_t)graph->input_count + number : number;
	const struct tensor *tensor;

	if (number >= (is_output ? graph->output_count : graph->input_count) ||
	    checker->is_taken[place]) {
		error_set("%s %u, for its %s, is absent or has another role",
			  is_output ? "output" : "input", number, role);
		return NULL;
	}
	checker->is_taken[place] = true;
	tensor = is_output ? graph->outputs[number] : graph->inputs[number];
	if (tensor_has_type(tensor, types))
		return tensor;
	error_set("its %s cannot be %s", role, npu_type_name(tensor->type));
	return NULL;
}

static int check_list(const struct checker *checker, const char *role, uint32_t input,
		      uint32_t tokens)
{
	const struct tensor *list;

	if (input == NO_PORT)
		return 0;
	list = take_port(checker, role, false, input, INTEGERS);
	if (!list)
		return -EINVAL;
	if (tensor_elements(list) != tokens)
		return fail(-EINVAL, "it has %zu %s for %u tokens", tensor_elements(list), role,
			    tokens);
	return 0;
}

static int check_mask(const struct checker *checker, const struct npu_program_decoder *ports)
{
	const bool is_causal = ports->mask_kind == NPU_PROGRAM_MASK_CAUSAL;
	const uint32_t types = is_causal ? TYPE_BIT(FLOAT32) | TYPE_BIT(FLOAT16) : INTEGERS;
	const struct tensor *mask;

	if (ports->mask_kind > NPU_PROGRAM_MASK_PADDING)
		return fail(-ENOTSUP, "the kind of mask %u is not known", ports->mask_kind);
	if (ports->mask == NO_PORT)
		return 0;
	mask = take_port(checker, "mask", false, ports->mask, types | TYPE_BIT(BOOL));
	if (!mask)
		return -EINVAL;
	if (is_causal && (!tensor_elements(mask) ||
			  tensor_elements(mask) != ports->tokens * (uint64_t)tensor_channels(mask)))
		return fail(-EINVAL, "its mask does not have one row for each token");
	return 0;
}

static int check_logits(const struct checker *checker, uint32_t output)
{
	const struct tensor *logits;

	if (output == NO_PORT)
		return 0;
	logits = take_port(checker, "logits", true, output, TYPE_BIT(FLOAT32) | TYPES_HALF);
	if (!logits)
		return -EINVAL;
	return tensor_elements(logits) ? 0 : fail(-EINVAL, "its logits are empty");
}

static int check_rows(const struct npu_program_cache *cache, const struct tensor *tensor)
{
	uint64_t position_bytes;

	if (__builtin_mul_overflow(cache->heads, cache->row_size, &position_bytes) ||
	    !position_bytes || tensor_bytes(tensor) % position_bytes)
		return fail(-EINVAL,
			    "'%s' does not have the shape of %u heads with rows of %llu bytes",
			    tensor->name, cache->heads, cache->row_size);
	return 0;
}

static int check_cache(const struct checker *checker, const struct npu_program_cache *cache)
{
	const struct tensor *in = take_port(checker, "cache", false, cache->input, UINT32_MAX),
			    *out;

	if (!in)
		return -EINVAL;
	out = take_port(checker, "cache", true, cache->output, 1u << in->type);
	if (!out)
		return -EINVAL;
	if (cache->reserved)
		return fail(-EINVAL, "a reserved field is set");
	if (check_rows(cache, in) || check_rows(cache, out))
		return -EINVAL;
	if ((cache->start | cache->row_size) % npu_type_size(in->type))
		return fail(-EINVAL, "the cache of '%s' is not aligned for %s", in->name,
			    npu_type_name(in->type));
	return 0;
}

static int check_all(const struct checker *checker, const struct decoding *decoding)
{
	const struct npu_program_decoder *ports = &decoding->ports;
	int err;

	if (ports->reserved)
		return fail(-EINVAL, "a reserved field is set");
	err = check_list(checker, "ids", ports->ids, ports->tokens);
	if (!err)
		err = check_list(checker, "positions", ports->positions, ports->tokens);
	if (!err)
		err = check_mask(checker, ports);
	if (!err)
		err = check_logits(checker, ports->logits);
	for (uint32_t i = 0; !err && i < ports->cache_count; i++)
		err = check_cache(checker, &decoding->caches[i]);
	return err;
}

int decoding_check(const struct decoding *decoding, const struct graph *graph)
{
	const struct checker checker = {
		.graph = graph,
		.is_taken = calloc((size_t)graph->input_count + graph->output_count + 1, 1),
	};
	int err = checker.is_taken ? check_all(&checker, decoding) : fail_no_memory();

	free(checker.is_taken);
	return err ? fail_within(err, "the decoder") : 0;
}

size_t decoding_vocabulary(const struct decoding *decoding, const struct graph *graph)
{
	const uint32_t logits = decoding->ports.logits;

	return logits == NO_PORT ? 0 : tensor_elements(graph->outputs[logits]);
}

uint32_t decoding_shortlist_length(const struct npu_program_step *request, size_t vocabulary)
{
	float temperature;

	if (request->answer != NPU_PROGRAM_ANSWER_TOKEN)
		return 0;
	memcpy(&temperature, &request->temperature, sizeof(temperature));
	if (temperature == 0)
		return 1;
	return request->top_k < vocabulary ? request->top_k : 0;
}

size_t decoding_answer_bytes(const struct npu_program_step *request, size_t vocabulary)
{
	return request->answer == NPU_PROGRAM_ANSWER_LOGITS ? vocabulary * sizeof(float) :
							      sizeof(int32_t);
}
