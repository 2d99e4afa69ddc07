// SPDX-License-Identifier: MIT
/* A conversation: its ids, the decoder that reads them, and the choice of the next. */
#include <npu/generate.h>
#include <stdlib.h>
#include <string.h>

#include "generate/decoder.h"
#include "generate/past_ports.h"
#include "runtime/sampler.h"
#include "util/sized.h"

/* How often one call makes a lost cache again. */
#define MAX_REBUILDS 8

struct npu_generator {
	struct npu_model *model, *embedder_file;
	struct decoder *decoder;
	struct sampler sampler;

	int32_t *ids; /* room for a full cache, and the token that follows from it */
	uint32_t length;
	bool *was_read; /* by length: the decoder has caught up with exactly so many */
	bool has_lost_cache;
	float *logits_room;
};

static int start_decoder(struct npu_generator *generator, const struct npu_plan_options *options)
{
	const struct decoder_kind *kind =
		model_has_past(generator->model) ? &past_decoder : &signature_decoder;
	const struct decoder_source source = { .model = generator->model,
					       .embedder_file = generator->embedder_file,
					       .options = options };

	generator->decoder = calloc(1, kind->bytes);
	if (!generator->decoder)
		return fail_no_memory();
	generator->decoder->kind = kind;
	return kind->start(generator->decoder, &source);
}

static int set_up(struct npu_generator *generator, const struct npu_plan_options *given)
{
	struct npu_plan_options options;
	int err = sized_read(&options, given);

	if (err)
		return err;
	options.size = sizeof(options);
	if (options.shape_count)
		return fail(-EINVAL, "a generator's inputs cannot be given new shapes");
	err = start_decoder(generator, &options);
	if (err)
		return err;
	generator->ids = calloc(generator->decoder->cache_length + 1, sizeof(*generator->ids));
	generator->was_read = calloc(generator->decoder->cache_length + 1, sizeof(bool));
	generator->logits_room = calloc(generator->decoder->vocabulary, sizeof(float));
	if (!generator->ids || !generator->was_read || !generator->logits_room)
		return fail_no_memory();
	return sampler_init(&generator->sampler, generator->decoder->vocabulary,
			    isas_up_to(options.isa));
}

int npu_generator_create(struct npu_model *model, const struct npu_generator_options *given,
			 struct npu_generator **made)
{
	struct npu_generator_options options;
	struct npu_generator *generator;
	int err = sized_read(&options, given);

	*made = NULL;
	if (err)
		return err;
	generator = calloc(1, sizeof(*generator));
	if (!generator)
		return fail_no_memory();
	generator->model = model_get(model);
	generator->embedder_file = model_get(options.embedder ?: model);
	err = set_up(generator, options.plan);
	if (err)
		npu_generator_destroy(generator);
	else
		*made = generator;
	return err;
}

void npu_generator_destroy(struct npu_generator *generator)
{
	if (!generator)
		return;
	if (generator->decoder)
		generator->decoder->kind->stop(generator->decoder);
	sampler_free(&generator->sampler);
	npu_model_destroy(generator->embedder_file);
	npu_model_destroy(generator->model);
	free(generator->decoder);
	free(generator->ids);
	free(generator->was_read);
	free(generator->logits_room);
	free(generator);
}

int npu_generator_set_sampling(struct npu_generator *generator, const struct npu_sampling *sampling)
{
	return sampler_set(&generator->sampler, sampling);
}

/* To the application -ENOSPC is a full cache, so a device's quota must not give it. */
static int status_of_decoder(int err)
{
	return err == -ENOSPC ? -ENOMEM : err;
}

static int plan_for(struct npu_generator *generator, uint32_t length)
{
	struct decoder *decoder = generator->decoder;
	int err = decoder->kind->plan(decoder, length);

	if (err != -ENODATA)
		return err;
	generator->has_lost_cache = true;
	err = decoder->kind->reset(decoder);
	if (err)
		return err;
	return decoder->kind->plan(decoder, length);
}

int npu_generator_append(struct npu_generator *generator, const int32_t *ids, size_t count)
{
	const uint32_t most = generator->decoder->cache_length, length = generator->length;
	int err;

	if (!count)
		return 0;
	if (count > most && !length)
		return fail(-ENOSPC, "the prompt has %zu tokens, and the model's cache holds %u",
			    count, most);
	if (count > most || length + count > most)
		return fail(
			-ENOSPC,
			"the conversation has %u tokens and %zu more, and the model's cache holds %u",
			length, count, most);
	err = sampler_check_ids(&generator->sampler, "token id", ids, count);
	if (!err)
		err = plan_for(generator, length + (uint32_t)count);
	if (err)
		return status_of_decoder(err);
	memcpy(generator->ids + length, ids, count * sizeof(*ids));
	generator->length += count;
	return 0;
}

static int read_up_to(struct npu_generator *generator, uint32_t length,
		      const struct npu_program_step *request)
{
	struct decoder *decoder = generator->decoder;

	decoder->step = (struct decoding_step){ .request = *request,
						.sampler = &generator->sampler,
						.logits_room = generator->logits_room };
	return decoder->kind->read(decoder, generator->ids, length);
}

/* With the same runs as before, since others would round differently. */
static int rebuild_cache(struct npu_generator *generator)
{
	int err = generator->decoder->kind->reset(generator->decoder);

	for (uint32_t length = 1; !err && length < generator->length; length++)
		if (generator->was_read[length])
			err = read_up_to(generator, length, &(struct npu_program_step){});
	return err;
}

/* Afterwards the decoder's step has the answer. */
static int catch_up(struct npu_generator *generator, const struct npu_program_step *request)
{
	const struct decoder *decoder = generator->decoder;

	if (!generator->length)
		return fail(-EINVAL, "the prompt is empty: a model needs a token to start from");
	if (generator->length > decoder->cache_length)
		return fail(-ENOSPC, "the model's cache is full: it holds %u tokens",
			    decoder->cache_length);
	/* A device that could choose no token has not kept the logits. */
	if (decoder->done == generator->length)
		generator->has_lost_cache = true;
	for (uint32_t rebuilds = 0; rebuilds <= MAX_REBUILDS; rebuilds++) {
		int err = generator->has_lost_cache ? rebuild_cache(generator) : 0;

		if (!err) {
			generator->has_lost_cache = false;
			err = read_up_to(generator, generator->length, request);
		}
		if (!err)
			generator->was_read[generator->length] = true;
		if (err != -ENODATA)
			return status_of_decoder(err);
		generator->has_lost_cache = true;
	}
	return fail_within(-ENODATA, "the device has lost the cache %d times in a row",
			   MAX_REBUILDS + 1);
}

/* NULL unless they are at hand. */
static const float *known_logits(const struct npu_generator *generator)
{
	const struct decoder *decoder = generator->decoder;

	if (!generator->length || decoder->done != generator->length || generator->has_lost_cache)
		return NULL;
	return decoder->step.logits;
}

int npu_generator_logits(struct npu_generator *generator, const float **logits)
{
	const struct npu_program_step request = { .answer = NPU_PROGRAM_ANSWER_LOGITS };
	int err = known_logits(generator) ? 0 : catch_up(generator, &request);

	if (!err)
		*logits = generator->decoder->step.logits;
	return err;
}

/* Returns the token, or an error. */
static int choose_token(struct npu_generator *generator)
{
	const float *logits = known_logits(generator);
	struct npu_program_step request = {};
	int err;

	if (logits)
		return sampler_choose(&generator->sampler, logits);
	sampler_ask(&generator->sampler, &request);
	err = catch_up(generator, &request);
	if (err)
		return err;
	return sampler_accept(&generator->sampler, generator->decoder->step.token);
}

int npu_generator_next(struct npu_generator *generator, int32_t *token)
{
	const int chosen = choose_token(generator);

	if (chosen < 0)
		return chosen;
	*token = generator->ids[generator->length++] = chosen;
	return sampler_stops_at(&generator->sampler, chosen) ? NPU_GENERATOR_STOP : 0;
}

int npu_generator_reset(struct npu_generator *generator)
{
	memset(generator->was_read, 0, generator->decoder->cache_length + 1);
	generator->length = 0;
	generator->has_lost_cache = false;
	sampler_rewind(&generator->sampler);
	return generator->decoder->kind->reset(generator->decoder);
}

int npu_generator_query(const struct npu_generator *generator, struct npu_generator_info *info)
{
	const struct npu_generator_info whole = NPU_INIT(
		npu_generator_info, .vocabulary = generator->sampler.vocabulary,
		.cache_length = generator->decoder->cache_length, .length = generator->length,
		.signature_count = generator->decoder->use_count,
		.engine_ns = generator->decoder->engine_ns);

	return sized_write(info, &whole);
}

int npu_generator_signature_info(const struct npu_generator *generator, size_t index,
				 struct npu_generator_signature *info)
{
	if (index >= generator->decoder->use_count)
		return fail(-EINVAL, "there is no signature %zu: the count is %zu", index,
			    generator->decoder->use_count);
	return sized_write(info, &generator->decoder->uses[index]);
}
