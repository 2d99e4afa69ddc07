// SPDX-License-Identifier: MIT
/* Reads with a model's signatures, which have fixed shapes and update one cache in place. */
#include <stdlib.h>

#include "generate/cache.h"
#include "generate/decoder.h"
#include "generate/inputs.h"
#include "runtime/runner.h"

/* Its uses are by signature, and then the embedder's. */
struct signature_decoder {
	struct decoder decoder;
	struct signatures signatures;
	struct npu_runner *runner, *embedder;
	struct cache cache;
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

/* The first use plans it. */
static int use_signature(struct signature_decoder *self, uint32_t index)
{
	const struct signature *signature = &self->signatures.items[index];
	int err = npu_runner_use_signature(self->runner, index ? signature->name : NULL);

	if (err)
		return fail_within(err, "signature '%s'", signature->name);
	if (self->decoder.uses[index].plan)
		return 0;
	err = cache_bind(&self->cache, signature, self->runner);
	if (!err)
		note_plan(&self->decoder.uses[index], self->runner);
	return err;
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
	int err;

	if (logits->is_dynamic || !tensor_elements(logits))
		return fail(-EINVAL, "the model's logits have no fixed length");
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
	err = cache_init(&self->cache, decode);
	if (err)
		return err;
	return split_init(&self->split, signatures);
}

static int start(struct decoder *decoder, const struct decoder_source *source)
{
	struct signature_decoder *self = (struct signature_decoder *)decoder;
	int err = signatures_find(source->model, &self->signatures);

	/* Decode comes first, so that a tied embedding can use its packed output weights. */
	if (!err)
		err = start_runner(decode_of(self)->model, source->options, &self->runner);
	if (!err)
		err = allocate(self);
	if (!err)
		err = use_signature(self, 0);
	if (!err && decode_of(self)->embeddings != NO_PORT)
		err = start_embedder(self, source);
	return err;
}

static void stop(struct decoder *decoder)
{
	struct signature_decoder *self = (struct signature_decoder *)decoder;

	npu_runner_destroy(self->runner);
	npu_runner_destroy(self->embedder);
	split_free(&self->split);
	cache_free(&self->cache);
	signatures_free(&self->signatures);
	free(decoder->uses);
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
	return 0;
}

static int run_chunk(struct signature_decoder *self, struct chunk chunk, const int32_t *ids)
{
	const struct signature *signature = &self->signatures.items[chunk.signature];
	struct npu_generator_signature *uses = self->decoder.uses;
	int err = use_signature(self, chunk.signature);

	if (!err)
		err = inputs_fill(self->runner, signature, chunk, ids, self->embedder);
	if (err)
		return err;
	if (self->embedder) {
		uses[self->signatures.count].runs += signature->tokens;
		note_plan(&uses[self->signatures.count], self->embedder);
	}
	err = npu_runner_run(self->runner);
	uses[chunk.signature].runs++;
	note_plan(&uses[chunk.signature], self->runner);
	return err;
}

static void forget_state(struct signature_decoder *self)
{
	cache_clear(&self->cache);
	self->decoder.done = 0;
}

static int read_ids(struct decoder *decoder, const int32_t *ids, uint32_t length,
		    const float **logits)
{
	struct signature_decoder *self = (struct signature_decoder *)decoder;
	int err;

	while (decoder->done < length) {
		const struct chunk chunk = split_next(&self->split, decoder->done, length);

		err = run_chunk(self, chunk, ids);
		if (err) {
			/* A run that broke off can be repeated only on a cache. */
			if (decode_of(self)->is_recurrent)
				forget_state(self);
			return err;
		}
		decoder->done = chunk.end;
	}
	err = use_signature(self, 0);
	if (!err)
		*logits = npu_runner_output(self->runner, decode_of(self)->logits);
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
