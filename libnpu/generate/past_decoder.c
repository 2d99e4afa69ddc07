// SPDX-License-Identifier: MIT
/*
 * Reads with an export whose past has an open length. The past is padded to the cache's capacity,
 * which doubles, so that one plan serves many tokens.
 *
 * Each head has room for that many positions, from 0 on. So the same memory, from an earlier
 * address, is a past whose padding comes first: a head's is the unused end of the head before it.
 * No token moves anything until the capacity grows.
 */
#include <stdlib.h>

#include "generate/decoder.h"
#include "generate/past_ports.h"
#include "kernels/macros.h"
#include "runtime/runner.h"

#define FIRST_CAPACITY 128
/* For fewer tokens a plan is not worth making, and more would only take more memory. */
#define FEWEST_TO_PREFILL 4
#define MOST_TO_PREFILL 512

enum stage {
	DECODE,
	PREFILL, /* its plans have no logits */
	STAGES,
};

struct past_decoder {
	struct decoder decoder;
	struct past_ports ports;
	uint32_t capacity;
	struct npu_runner *runners[STAGES];
	struct run_shape shapes[STAGES]; /* that they are planned for */
	struct npu_generator_signature uses[STAGES];
};

struct past_run {
	enum stage stage;
	struct run_shape shape;
	uint32_t end; /* the position after its last token */
};

/* Of equal runs, so that they share a plan. The last goes back as far as it must. */
static uint32_t prefill_length(const struct past_decoder *self, uint32_t length)
{
	const struct past_ports *ports = &self->ports;
	const uint32_t left = length - 1 - self->decoder.done;

	if (left < FEWEST_TO_PREFILL || ports->takes_one_token)
		return 1;
	/* The branch that has a past may have been traced for one token, with no causal mask. */
	if (ports->branch != NO_PORT)
		return self->decoder.done ? 1 : left;
	return DIV_ROUND_UP(left, DIV_ROUND_UP(left, MOST_TO_PREFILL));
}

static struct past_run next_run(const struct past_decoder *self, uint32_t length, uint32_t tokens)
{
	const uint32_t done = self->decoder.done;
	struct past_run run = { .stage = DECODE, .shape.tokens = 1, .end = done + 1 };

	if (tokens > 1 && run.end < length && (!done || self->ports.branch == NO_PORT))
		run = (struct past_run){
			.stage = PREFILL,
			.shape = { .tokens = tokens,
				   .ignores_past = self->ports.branch != NO_PORT },
			.end = MIN(done + tokens, length - 1),
		};
	run.shape.is_padded = self->ports.padding != PADDING_NONE && !run.shape.ignores_past;
	run.shape.width = run.shape.is_padded ? self->capacity : run.end;
	return run;
}

static uint32_t planned_output(const struct past_decoder *self, enum stage stage, uint32_t output)
{
	return output - (stage == PREFILL && self->ports.logits < output);
}

static int check_outputs(const struct past_decoder *self, const struct npu_plan *plan,
			 struct past_run run)
{
	const struct past_ports *ports = &self->ports;
	struct tensor *const *outputs = plan_entry(plan)->outputs;
	const struct tensor *logits = run.stage == DECODE ? outputs[ports->logits] : NULL;

	for (uint32_t i = 0; i < ports->past_count; i++) {
		const struct past *past = &ports->pasts[i];
		const struct tensor *present =
			outputs[planned_output(self, run.stage, past->ports.output)];
		const struct npu_shape wanted = {
			.rank = 4, .dims = { 1, past->heads, (int32_t)run.shape.width, past->depth }
		};

		if (present->is_dynamic || !shape_equal(&present->shape, &wanted))
			return fail(-EINVAL, "the model's output '%s' does not have the shape %s",
				    present->name, shape_text(&wanted).text);
	}
	if (logits && self->decoder.root && tensor_elements(logits) != self->decoder.vocabulary)
		return fail(-EINVAL, "the model's logits have no fixed length");
	return 0;
}

/* Its caches are in memory for free(), or NULL. */
static struct decoding decoding_of(const struct past_decoder *self, struct past_run run)
{
	const struct past_ports *ports = &self->ports;
	struct npu_program_cache *caches = calloc(ports->past_count, sizeof(*caches));

	for (uint32_t i = 0; caches && i < ports->past_count; i++) {
		const struct past *past = &ports->pasts[i];

		caches[i] = (struct npu_program_cache){
			.input = planned_input(ports, past->ports.input),
			.output = planned_output(self, run.stage, past->ports.output),
			.heads = (uint32_t)past->heads,
			.row_size = past->row_bytes,
			.start = past->start,
		};
	}
	return (struct decoding){
		.ports = { .tokens = run.shape.tokens,
			   .ids = planned_input(ports, ports->ids),
			   .positions = planned_input(ports, ports->positions),
			   .mask = planned_input(ports, ports->mask),
			   .mask_kind = NPU_PROGRAM_MASK_PADDING,
			   .logits = run.stage == DECODE ? ports->logits : NO_PORT,
			   .cache_count = ports->past_count },
		.caches = caches,
		.may_move_cache = decoder_may_move_cache(&self->decoder),
	};
}

/* The source is for the first plan, from which the others derive. */
static int make_plan(struct past_decoder *self, struct past_run run,
		     const struct decoder_source *source, struct npu_plan **plan)
{
	struct argument *arguments = past_arguments(&self->ports, run.shape);
	const struct graph_call call = {
		.network = self->ports.network,
		.arguments = arguments,
		.unread_outputs = &self->ports.logits,
		.unread_output_count = run.stage == PREFILL,
	};
	const struct decoding decoding = decoding_of(self, run);
	struct npu_plan *root = self->decoder.root;
	int err;

	if (!arguments || !decoding.caches)
		err = fail_no_memory();
	else if (source)
		err = plan_create_for_call(source->model, source->options, &call, &decoding, plan);
	else
		err = plan_derive_for_call(root, root->model, &call, &decoding, plan);
	free((void *)decoding.caches);
	free(arguments);
	return err ? err : check_outputs(self, *plan, run);
}

static int plan_run(struct past_decoder *self, struct past_run run,
		    const struct decoder_source *source)
{
	const struct npu_runner_options options =
		NPU_INIT(npu_runner_options, .takes_turns_with = self->runners[DECODE]);
	struct npu_runner **runner = &self->runners[run.stage];
	struct run_shape *planned = &self->shapes[run.stage];
	struct npu_plan *plan = NULL;
	int err;

	if (planned->tokens == run.shape.tokens && planned->width == run.shape.width)
		return 0;
	err = make_plan(self, run, source, &plan);
	if (!err)
		err = *runner ? runner_replace_plan(*runner, plan) :
				npu_runner_create(plan, &options, runner);
	npu_plan_destroy(plan);
	if (err)
		return err;
	*planned = run.shape;
	self->uses[run.stage].tokens = run.shape.tokens;
	note_plan(&self->uses[run.stage], *runner);
	return 0;
}

static uint32_t capacity_for(const struct past_decoder *self, uint32_t length)
{
	uint32_t capacity = FIRST_CAPACITY;

	while (capacity < length)
		capacity *= 2;
	return MIN(capacity, self->decoder.cache_length);
}

static int copy_rows(const struct past_decoder *self, const struct cache *to, uint32_t capacity)
{
	const struct past_ports *ports = &self->ports;
	const size_t rows = self->decoder.done;
	int err = 0;

	for (const struct past *past = ports->pasts; past < ports->pasts + ports->past_count;
	     past++) {
		for (size_t head = 0; !err && rows && head < (size_t)past->heads; head++) {
			const size_t start = past->start + head * past->row_bytes;

			err = cache_copy(to, start * capacity, &self->decoder.cache,
					 start * self->capacity, rows * past->row_bytes);
		}
	}
	return err;
}

/* If it fails, the cache is as it was. */
static int reserve(struct past_decoder *self, uint32_t length)
{
	const uint32_t capacity = capacity_for(self, length);
	struct decoder *decoder = &self->decoder;
	struct cache larger;
	size_t bytes;
	int err;

	if (cache_exists(&decoder->cache) && length <= self->capacity)
		return 0;
	if (__builtin_mul_overflow(self->ports.position_bytes, capacity, &bytes))
		return fail(-ENOMEM, "there is no room for a cache of %u tokens", capacity);
	err = decoder_create_cache(decoder, bytes, &larger);
	if (err)
		return err;
	err = copy_rows(self, &larger, capacity);
	cache_free(err ? &larger : &decoder->cache);
	if (err)
		return decoder_fail_copy(decoder, err);
	decoder->cache = larger;
	self->capacity = capacity;
	return 0;
}

static const struct tensor *logits_of(const struct past_decoder *self)
{
	return plan_entry(npu_runner_plan(self->runners[DECODE]))->outputs[self->ports.logits];
}

static int start(struct decoder *decoder, const struct decoder_source *source)
{
	struct past_decoder *self = (struct past_decoder *)decoder;
	int err = past_ports_find(source->model, &self->ports);

	self->uses[DECODE] = NPU_INIT(npu_generator_signature, .name = "decode");
	self->uses[PREFILL] = NPU_INIT(npu_generator_signature, .name = "prefill");
	decoder->uses = self->uses;
	decoder->use_count = STAGES;
	decoder->cache_length = self->ports.most_positions;
	self->capacity = capacity_for(self, 1);
	if (!err)
		err = plan_run(self, next_run(self, 1, 1), source);
	if (err)
		return err;
	decoder->root = self->runners[DECODE]->plan;
	decoder->vocabulary = (uint32_t)tensor_elements(logits_of(self));
	return 0;
}

static void stop(struct decoder *decoder)
{
	struct past_decoder *self = (struct past_decoder *)decoder;

	cache_free(&decoder->cache);
	npu_runner_destroy(self->runners[PREFILL]);
	npu_runner_destroy(self->runners[DECODE]);
	arena_free(&self->ports.arena);
}

static int plan_for(struct decoder *decoder, uint32_t length)
{
	struct past_decoder *self = (struct past_decoder *)decoder;
	int err = reserve(self, length);

	if (err)
		return err;
	err = plan_run(self, next_run(self, length, prefill_length(self, length)), NULL);
	if (err || self->ports.padding == PADDING_NONE)
		return err;
	return plan_run(self, next_run(self, length, 1), NULL);
}

static int execute(struct past_decoder *self, struct past_run run, const int32_t *ids,
		   uint32_t length)
{
	int err = plan_run(self, run, NULL);

	if (err)
		return err;
	return decoder_run(&self->decoder,
			   &(struct decoder_run){ .runner = self->runners[run.stage],
						  .use = &self->uses[run.stage],
						  .ids = ids,
						  .first = run.end - run.shape.tokens,
						  .end = run.end,
						  .capacity = self->capacity,
						  .padding = self->ports.padding == PADDING_BEFORE ?
								     run.shape.width - run.end :
								     0,
						  .is_last = run.end == length });
}

static int read_ids(struct decoder *decoder, const int32_t *ids, uint32_t length)
{
	struct past_decoder *self = (struct past_decoder *)decoder;
	const uint32_t tokens = prefill_length(self, length);
	int err = reserve(self, length);

	while (!err && decoder->done < length) {
		const struct past_run run = next_run(self, length, tokens);

		err = execute(self, run, ids, length);
		if (!err)
			decoder->done = run.end;
	}
	return err;
}

static int reset(struct decoder *decoder)
{
	cache_free(&decoder->cache);
	decoder->done = 0;
	return 0;
}

const struct decoder_kind past_decoder = {
	.bytes = sizeof(struct past_decoder),
	.start = start,
	.stop = stop,
	.plan = plan_for,
	.read = read_ids,
	.reset = reset,
};
