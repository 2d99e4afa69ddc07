// SPDX-License-Identifier: MIT
/*
 * Reads with an export whose past has an open length. The past is padded to the cache's capacity,
 * which doubles, so that one plan serves many tokens.
 */
#include <stdlib.h>
#include <string.h>

#include "generate/decoder.h"
#include "generate/inputs.h"
#include "generate/past_cache.h"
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
	struct past_cache cache;
	struct npu_plan *root;
	struct npu_runner *runners[STAGES];
	struct run_shape shapes[STAGES]; /* that they are planned for */
	struct npu_generator_signature uses[STAGES];
	float *wide_logits; /* if the model's are narrower than float32 */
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
	run.shape.width = run.shape.is_padded ? self->cache.capacity : run.end;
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
	if (logits && (logits->is_dynamic || !tensor_elements(logits) ||
		       (self->root && tensor_elements(logits) != self->decoder.vocabulary)))
		return fail(-EINVAL, "the model's logits have no fixed length");
	return 0;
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
	int err;

	if (!arguments)
		return fail_no_memory();
	if (source)
		err = plan_create_for_call(source->model, source->options, &call, plan);
	else
		err = plan_derive_for_call(self->root, self->root->model, &call, plan);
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

static int reserve(struct past_decoder *self, uint32_t length)
{
	uint32_t capacity = FIRST_CAPACITY;

	if (length <= self->cache.capacity)
		return 0;
	while (capacity < length)
		capacity *= 2;
	return past_cache_resize(&self->cache, &self->ports,
				 MIN(capacity, self->decoder.cache_length), self->decoder.done);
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
	if (!err)
		err = reserve(self, 1);
	if (!err)
		err = plan_run(self, next_run(self, 1, 1), source);
	if (err)
		return err;
	self->root = self->runners[DECODE]->plan;
	decoder->vocabulary = (uint32_t)tensor_elements(logits_of(self));
	if (logits_of(self)->type == NPU_TYPE_FLOAT32)
		return 0;
	self->wide_logits = calloc(decoder->vocabulary, sizeof(float));
	return self->wide_logits ? 0 : fail_no_memory();
}

static void stop(struct decoder *decoder)
{
	struct past_decoder *self = (struct past_decoder *)decoder;

	npu_runner_destroy(self->runners[PREFILL]);
	npu_runner_destroy(self->runners[DECODE]);
	cache_free(&self->cache.memory);
	arena_free(&self->ports.arena);
	free(self->wide_logits);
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

/* How many rows of padding the run has before position 0. */
static uint32_t rows_before(const struct past_decoder *self, struct past_run run)
{
	return self->ports.padding == PADDING_BEFORE ? run.shape.width - run.end : 0;
}

static void fill_inputs(struct past_decoder *self, struct past_run run, const int32_t *ids)
{
	const struct past_ports *ports = &self->ports;
	struct npu_runner *runner = self->runners[run.stage];
	const uint32_t first = run.end - run.shape.tokens, before = rows_before(self, run);

	for (uint32_t row = 0; row < run.shape.tokens; row++) {
		store_integer(runner, planned_input(ports, ports->ids), row, ids[first + row]);
		if (ports->positions != NO_PORT)
			store_integer(runner, planned_input(ports, ports->positions), row,
				      (int32_t)(first + row));
	}
	for (uint32_t i = 0; ports->mask != NO_PORT && i < run.shape.width; i++)
		store_integer(runner, planned_input(ports, ports->mask), i,
			      i >= before && i < before + run.end);
}

/* A past and its present in one run. */
struct exchange {
	const struct past *past;
	struct npu_runner *runner;
	uint32_t input, output;
	const struct tensor *given;
	char *stored;
	bool is_in_place; /* both are the cache's own memory */
};

static struct exchange exchange_of(const struct past_decoder *self, struct past_run run,
				   uint32_t index)
{
	const struct past *past = &self->ports.pasts[index];
	struct exchange exchange = {
		.past = past,
		.runner = self->runners[run.stage],
		.input = planned_input(&self->ports, past->ports.input),
		.output = planned_output(self, run.stage, past->ports.output),
		.stored = past_cache_at(&self->cache, past),
	};

	exchange.given = plan_entry(npu_runner_plan(exchange.runner))->inputs[exchange.input];
	exchange.is_in_place = (uint32_t)exchange.given->shape.dims[2] == self->cache.capacity;
	return exchange;
}

static int hand_over(const struct past_decoder *self, struct past_run run,
		     const struct exchange *exchange)
{
	const size_t bytes = tensor_bytes(exchange->given), before = rows_before(self, run);
	char *window = exchange->is_in_place ?
			       exchange->stored - before * exchange->past->row_bytes :
			       NULL;
	int err = npu_runner_bind_input(exchange->runner, exchange->input, window, bytes);

	if (!err)
		err = npu_runner_bind_output(exchange->runner, exchange->output, window, bytes);
	if (err || window)
		return err;
	/* With the padding, which must at least be numbers. */
	past_copy(exchange->past,
		  (struct past_rows){ .data = npu_runner_input(exchange->runner, exchange->input),
				      .stride = (size_t)exchange->given->shape.dims[2] },
		  (struct past_rows){ .data = exchange->stored - before * exchange->past->row_bytes,
				      .stride = self->cache.capacity },
		  (size_t)exchange->given->shape.dims[2]);
	return 0;
}

static void take_back(const struct past_decoder *self, struct past_run run,
		      const struct exchange *exchange)
{
	const size_t first = run.end - run.shape.tokens;
	const struct past_rows present = {
		.data = (char *)npu_runner_output(exchange->runner, exchange->output),
		.stride = run.shape.width,
		.first = rows_before(self, run) + first,
	};

	if (!exchange->is_in_place)
		past_copy(exchange->past,
			  (struct past_rows){ .data = exchange->stored,
					      .stride = self->cache.capacity,
					      .first = first },
			  present, run.shape.tokens);
}

static int execute(struct past_decoder *self, struct past_run run, const int32_t *ids)
{
	int err = plan_run(self, run, NULL);

	for (uint32_t i = 0; !err && i < self->ports.past_count; i++) {
		const struct exchange exchange = exchange_of(self, run, i);

		err = hand_over(self, run, &exchange);
	}
	if (err)
		return err;
	fill_inputs(self, run, ids);
	err = npu_runner_run(self->runners[run.stage]);
	self->uses[run.stage].runs++;
	note_plan(&self->uses[run.stage], self->runners[run.stage]);
	for (uint32_t i = 0; !err && i < self->ports.past_count; i++) {
		const struct exchange exchange = exchange_of(self, run, i);

		take_back(self, run, &exchange);
	}
	return err;
}

static int read_ids(struct decoder *decoder, const int32_t *ids, uint32_t length,
		    const float **logits)
{
	struct past_decoder *self = (struct past_decoder *)decoder;
	const uint32_t tokens = decoder->done < length ? prefill_length(self, length) : 1;
	const void *given;
	int err = reserve(self, length);

	while (!err && decoder->done < length) {
		const struct past_run run = next_run(self, length, tokens);

		err = execute(self, run, ids);
		if (!err)
			decoder->done = run.end;
	}
	if (err)
		return err;
	given = npu_runner_output(self->runners[DECODE], self->ports.logits);
	if (self->wide_logits)
		type_traits(logits_of(self)->type)
			->to_float(given, self->wide_logits, decoder->vocabulary);
	*logits = self->wide_logits ?: given;
	return 0;
}

static int reset(struct decoder *decoder)
{
	struct past_decoder *self = (struct past_decoder *)decoder;

	cache_free(&self->cache.memory);
	self->cache = (struct past_cache){};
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
