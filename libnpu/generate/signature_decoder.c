// SPDX-License-Identifier: MIT
/* Reads with a model's signatures, which have fixed shapes and update one cache in place. */
#include <stdlib.h>
#include <string.h>

#include "generate/decoder.h"
#include "generate/split.h"
#include "kernels/macros.h"
#include "runtime/decode.h"
#include "runtime/runner.h"

/* Its uses are by signature, and then the embedder's. */
struct signature_decoder {
	struct decoder decoder;
	struct signatures signatures;
	struct npu_runner *runner, *embedder;
	size_t cache_bytes;
	struct split split;
};

static const struct signature *decode_of(const struct signature_decoder *self)
{
	return &self->signatures.items[0];
}

static int start_runner(struct npu_model *model, const struct npu_plan_options *options,
			struct npu_runner **runner)
{
	struct npu_plan *plan;
	int err = npu_plan_create(model, options, &plan);

	if (!err)
		err = npu_runner_create(plan, NULL, runner);
	npu_plan_destroy(plan);
	return err;
}

/* Each state is a cache of one row. The options are for the first plan. */
static int plan_signature(struct signature_decoder *self, const struct signature *signature,
			  const struct npu_plan_options *options, struct npu_plan **plan)
{
	const struct graph_call call = { .network = &signature->model->network };
	struct npu_program_cache *caches = calloc(signature->state_count, sizeof(*caches));
	struct decoding decoding = {
		.ports = { .tokens = signature->tokens,
			   .ids = signature->ids,
			   .positions = signature->positions,
			   .mask = signature->mask,
			   .mask_kind = NPU_PROGRAM_MASK_CAUSAL,
			   .logits = options ? signature->logits : NO_PORT },
		.caches = caches,
		.may_move_cache = decoder_may_move_cache(&self->decoder),
	};
	size_t start = 0;
	int err;

	if (!caches)
		return fail_no_memory();
	for (uint32_t i = 0; i < signature->state_count; i++) {
		const struct state_ports state = signature->states[i];
		const size_t bytes = tensor_bytes(signature_graph(signature)->inputs[state.input]);

		if (bytes)
			caches[decoding.ports.cache_count++] =
				(struct npu_program_cache){ .input = state.input,
							    .output = state.output,
							    .heads = 1,
							    .row_size = bytes,
							    .start = start };
		start += ROUND_UP(bytes, CACHE_LINE);
	}
	self->cache_bytes = start;
	if (options)
		err = plan_create_for_call(signature->model, options, &call, &decoding, plan);
	else
		err = plan_derive_for_call(self->decoder.root, signature->model, &call, &decoding,
					   plan);
	free(caches);
	return err;
}

static int start_decode(struct signature_decoder *self, const struct npu_plan_options *options)
{
	struct npu_plan *plan = NULL;
	int err = plan_signature(self, decode_of(self), options, &plan);

	if (!err)
		err = npu_runner_create(plan, NULL, &self->runner);
	if (!err)
		self->decoder.root = plan;
	npu_plan_destroy(plan);
	return err;
}

/* The first use plans it. */
static int use_signature(struct signature_decoder *self, uint32_t index)
{
	const struct signature *signature = &self->signatures.items[index];
	struct npu_plan *plan = NULL;
	int err;

	if (self->decoder.uses[index].plan)
		return npu_runner_use_signature(self->runner, index ? signature->name : NULL);
	err = plan_signature(self, signature, NULL, &plan);
	if (!err)
		err = runner_add_signature(self->runner, plan);
	npu_plan_destroy(plan);
	if (err)
		return fail_within(err, "signature '%s'", signature->name);
	note_plan(&self->decoder.uses[index], self->runner);
	return 0;
}

static int start_embedder(struct signature_decoder *self, const struct decoder_source *source)
{
	const struct signature *decode = decode_of(self);
	const size_t width = tensor_channels(signature_graph(decode)->inputs[decode->embeddings]);
	struct npu_generator_signature *use = &self->decoder.uses[self->signatures.count];
	struct npu_plan_options options = *source->options;
	struct npu_model *model;
	int err = signature_find_embedder(source->embedder_file, width, &model);

	if (err)
		return err;
	/* It copies one row, which is not worth a second pool of threads. */
	options.threads = 1;
	err = start_runner(model, &options, &self->embedder);
	if (!err) {
		*use = NPU_INIT(npu_generator_signature, .name = model->network.signature ?: "",
				.tokens = 1);
		note_plan(use, self->embedder);
		self->decoder.use_count++;
	}
	npu_model_destroy(model);
	return err;
}

static int allocate(struct signature_decoder *self)
{
	const struct signatures *signatures = &self->signatures;
	const struct signature *decode = decode_of(self);
	const struct tensor *logits =
		plan_entry(npu_runner_plan(self->runner))->outputs[decode->logits];
	struct decoder *decoder = &self->decoder;

	decoder->vocabulary = (uint32_t)tensor_elements(logits);
	decoder->cache_length = decode->cache_length;
	decoder->use_count = signatures->count;
	decoder->uses = calloc(signatures->count + 1, sizeof(*decoder->uses));
	if (!decoder->uses)
		return fail_no_memory();
	for (uint32_t i = 0; i < signatures->count; i++)
		decoder->uses[i] =
			NPU_INIT(npu_generator_signature, .name = signatures->items[i].name ?: "",
				 .tokens = signatures->items[i].tokens);
	note_plan(decoder->uses, self->runner);
	return split_init(&self->split, signatures);
}

static int start(struct decoder *decoder, const struct decoder_source *source)
{
	struct signature_decoder *self = (struct signature_decoder *)decoder;
	int err = signatures_find(source->model, &self->signatures);

	/* Decode comes first, so that a tied embedding can use its packed output weights. */
	if (!err)
		err = start_decode(self, source->options);
	if (!err)
		err = allocate(self);
	if (!err && decode_of(self)->embeddings != NO_PORT)
		err = start_embedder(self, source);
	return err;
}

static void stop(struct decoder *decoder)
{
	struct signature_decoder *self = (struct signature_decoder *)decoder;

	cache_free(&decoder->cache);
	npu_runner_destroy(self->runner);
	npu_runner_destroy(self->embedder);
	split_free(&self->split);
	signatures_free(&self->signatures);
	free(decoder->uses);
}

static int need_cache(struct signature_decoder *self)
{
	struct decoder *decoder = &self->decoder;

	if (cache_exists(&decoder->cache))
		return 0;
	return decoder_create_cache(decoder, self->cache_bytes, &decoder->cache);
}

static int plan_for(struct decoder *decoder, uint32_t length)
{
	struct signature_decoder *self = (struct signature_decoder *)decoder;

	for (uint32_t done = decoder->done; done < length;) {
		const struct chunk chunk = split_next(&self->split, done, length);
		int err = use_signature(self, chunk.signature);

		if (err)
			return err;
		done = chunk.end;
	}
	return need_cache(self);
}

/* Padding is token 0. */
static int embed(struct signature_decoder *self, struct chunk chunk, const int32_t *ids)
{
	const struct signature *signature = &self->signatures.items[chunk.signature];
	const size_t width =
		tensor_channels(signature_graph(signature)->inputs[signature->embeddings]);
	struct npu_generator_signature *use = &self->decoder.uses[self->signatures.count];
	float *rows = npu_runner_input(self->runner, signature->embeddings);

	for (uint32_t row = 0; row < signature->tokens; row++) {
		const uint32_t position = chunk.first + row;
		int err;

		frame_store_integer(self->embedder->frame, 0, 0,
				    position < chunk.end ? ids[position] : 0);
		err = npu_runner_run(self->embedder);
		if (err)
			return fail_within(err, "the embedder");
		memcpy(rows + row * width, npu_runner_output(self->embedder, 0),
		       width * sizeof(float));
	}
	use->runs += signature->tokens;
	note_plan(use, self->embedder);
	return 0;
}

static int run_chunk(struct signature_decoder *self, struct chunk chunk, const int32_t *ids,
		     uint32_t length)
{
	int err = use_signature(self, chunk.signature);

	if (!err && self->embedder)
		err = embed(self, chunk, ids);
	if (err)
		return err;
	return decoder_run(&self->decoder,
			   &(struct decoder_run){ .runner = self->runner,
						  .use = &self->decoder.uses[chunk.signature],
						  .ids = ids,
						  .first = chunk.first,
						  .end = chunk.end,
						  .capacity = 1,
						  .is_last = chunk.end == length });
}

static void forget_state(struct signature_decoder *self)
{
	cache_free(&self->decoder.cache);
	self->decoder.done = 0;
}

static int read_ids(struct decoder *decoder, const int32_t *ids, uint32_t length)
{
	struct signature_decoder *self = (struct signature_decoder *)decoder;
	int err = need_cache(self);

	while (!err && decoder->done < length) {
		const struct chunk chunk = split_next(&self->split, decoder->done, length);

		err = run_chunk(self, chunk, ids, length);
		if (!err)
			decoder->done = chunk.end;
	}
	/* A run that broke off can be repeated only on a cache. */
	if (err && decode_of(self)->is_recurrent)
		forget_state(self);
	return err;
}

static int reset(struct decoder *decoder)
{
	struct signature_decoder *self = (struct signature_decoder *)decoder;

	forget_state(self);
	return npu_runner_reset(self->runner);
}

const struct decoder_kind signature_decoder = {
	.bytes = sizeof(struct signature_decoder),
	.start = start,
	.stop = stop,
	.plan = plan_for,
	.read = read_ids,
	.reset = reset,
};
