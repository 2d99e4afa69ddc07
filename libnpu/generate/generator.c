// SPDX-License-Identifier: MIT
/* A conversation: its ids, the decoder that reads them, and the choice of the next. */
#include <npu/generate.h>
#include <stdlib.h>
#include <string.h>

#include "generate/decoder.h"
#include "generate/past_ports.h"
#include "generate/sampler.h"
#include "util/float_mode.h"
#include "util/sized.h"

struct npu_generator {
	struct npu_model *model, *embedder_file;
	struct decoder *decoder;
	struct sampler sampler;

	int32_t *ids; /* room for a full cache, and the token that follows from it */
	uint32_t length;
};

/* A plan has accepted the name. */
static isa_set isas_up_to(const char *highest)
{
	for (enum isa isa = 0; highest && isa < ISA_COUNT; isa++)
		if (!strcmp(isa_name(isa), highest))
			return isa_detect() & ((2u << isa) - 1);
	return isa_detect();
}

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
	if (!generator->ids)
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
	free(generator);
}

int npu_generator_set_sampling(struct npu_generator *generator, const struct npu_sampling *sampling)
{
	return sampler_set(&generator->sampler, sampling);
}

int npu_generator_append(struct npu_generator *generator, const int32_t *ids, size_t count)
{
	struct decoder *decoder = generator->decoder;
	const uint32_t most = decoder->cache_length, length = generator->length;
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
		err = decoder->kind->plan(decoder, length + (uint32_t)count);
	if (err)
		return err;
	memcpy(generator->ids + length, ids, count * sizeof(*ids));
	generator->length += count;
	return 0;
}

int npu_generator_logits(struct npu_generator *generator, const float **logits)
{
	struct decoder *decoder = generator->decoder;

	if (!generator->length)
		return fail(-EINVAL, "the prompt is empty: a model needs a token to start from");
	if (generator->length > decoder->cache_length)
		return fail(-ENOSPC, "the model's cache is full: it holds %u tokens",
			    decoder->cache_length);
	return decoder->kind->read(decoder, generator->ids, generator->length, logits);
}

int npu_generator_next(struct npu_generator *generator, int32_t *token)
{
	struct float_mode callers;
	const float *logits;
	int chosen, err = npu_generator_logits(generator, &logits);

	if (err)
		return err;
	callers = float_mode_enter();
	chosen = sampler_choose(&generator->sampler, logits);
	float_mode_leave(callers);
	if (chosen < 0)
		return chosen;
	*token = generator->ids[generator->length++] = chosen;
	return sampler_stops_at(&generator->sampler, chosen) ? NPU_GENERATOR_STOP : 0;
}

int npu_generator_reset(struct npu_generator *generator)
{
	generator->length = 0;
	sampler_rewind(&generator->sampler);
	return generator->decoder->kind->reset(generator->decoder);
}

int npu_generator_query(const struct npu_generator *generator, struct npu_generator_info *info)
{
	const struct npu_generator_info whole = NPU_INIT(
		npu_generator_info, .vocabulary = generator->sampler.vocabulary,
		.cache_length = generator->decoder->cache_length, .length = generator->length,
		.signature_count = generator->decoder->use_count);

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
