// SPDX-License-Identifier: MIT
/* The request may be anyone's. Padding is token 0 at the positions that follow. */
#include "runtime/decode.h"

#include <math.h>
#include <string.h>

#include "kernels/macros.h"
#include "runtime/sampler.h"

#define HALF_MINUS_INFINITY 0xfc00

/* A head's rows lie that far apart, and the copy starts that far into each. */
struct rows {
	char *data;
	size_t stride, first;
};

static void copy_rows(const struct npu_program_cache *cache, struct rows to, struct rows from,
		      size_t count)
{
	for (size_t head = 0; count && head < cache->heads; head++)
		memcpy(to.data + (head * to.stride + to.first) * cache->row_size,
		       from.data + (head * from.stride + from.first) * cache->row_size,
		       count * cache->row_size);
}

static int check_rows(const struct frame *frame, const struct npu_program_cache *cache,
		      const struct npu_program_step *request)
{
	const struct graph *graph = plan_entry(frame->plan);
	const size_t read = cache_rows(cache, graph->inputs[cache->input]);
	const size_t written = cache_rows(cache, graph->outputs[cache->output]);
	const uint64_t end = (uint64_t)request->first + frame->plan->decoding->ports.tokens;

	if (read == written ? read == request->capacity :
			      read <= request->capacity && end <= request->capacity &&
				      request->padding + end <= written)
		return 0;
	return fail(-EINVAL,
		    "'%s' does not suit a capacity of %u, with %u of padding and position %u",
		    graph->inputs[cache->input]->name, request->capacity, request->padding,
		    request->first);
}

static int check_caches(const struct frame *frame, const struct decoding_step *step)
{
	const struct decoding *decoding = frame->plan->decoding;
	const struct npu_program_step *request = &step->request;
	const uint64_t room = step->cache_bytes / request->capacity;
	uint64_t used = 0;

	for (uint32_t i = 0; i < decoding->ports.cache_count; i++) {
		const struct npu_program_cache *cache = &decoding->caches[i];
		const uint64_t position_bytes = cache->heads * cache->row_size;
		int err;

		if (cache->start > room || position_bytes > room - cache->start)
			return fail(-EINVAL, "cache %u is not within the state's %zu bytes", i,
				    step->cache_bytes);
		if (cache->start * request->capacity < used + request->padding * cache->row_size)
			return fail(-EINVAL, "cache %u overlaps what comes before it", i);
		used = (cache->start + position_bytes) * request->capacity;
		err = check_rows(frame, cache, request);
		if (err)
			return err;
	}
	return 0;
}

static int check_request(const struct frame *frame, const struct decoding_step *step)
{
	const struct npu_program_decoder *ports = &frame->plan->decoding->ports;
	const struct npu_program_step *request = &step->request;

	if (request->id_count > ports->tokens)
		return fail(-EINVAL, "the step has %u ids for %u tokens", request->id_count,
			    ports->tokens);
	if ((uint64_t)request->first + ports->tokens > INT32_MAX)
		return fail(-EINVAL, "position %u is too great", request->first);
	if (request->padding >= request->capacity)
		return fail(-EINVAL, "%u rows of padding do not fit a capacity of %u",
			    request->padding, request->capacity);
	if (request->answer > NPU_PROGRAM_ANSWER_LOGITS ||
	    (request->answer && ports->logits == NO_PORT))
		return fail(-EINVAL, "the decoder cannot give answer %u", request->answer);
	if (sampler_check_request(request))
		return -EINVAL;
	return check_caches(frame, step);
}

static char *window_of(const struct npu_program_cache *cache, const struct decoding_step *step)
{
	return step->cache + cache_window_start(cache, &step->request);
}

/* All inputs go first, or one might meet the address that an output had in the last step. */
static int bind_caches(struct frame *frame, const struct decoding_step *step)
{
	const struct decoding *decoding = frame->plan->decoding;
	const struct npu_program_cache *end = decoding->caches + decoding->ports.cache_count;
	const struct graph *graph = plan_entry(frame->plan);
	bool has_moved = false;
	int err = 0;

	for (const struct npu_program_cache *cache = decoding->caches; cache < end; cache++) {
		const struct frame_port *input = &frame->inputs[cache->input];
		const void *before = input->address;

		frame_move_input(frame, cache->input,
				 cache_is_in_place(cache, graph) ? window_of(cache, step) : NULL);
		has_moved |= input->address != before;
	}
	frame->run.has_same_caches =
		!has_moved && frame->cache_mark && frame->cache_mark == *step->cache_mark;
	*step->cache_mark = 0;
	for (const struct npu_program_cache *cache = decoding->caches; !err && cache < end;
	     cache++) {
		const struct frame_port *output = &frame->outputs[cache->output];
		void *address = cache_is_in_place(cache, graph) ? window_of(cache, step) :
								  output->own->data;

		if (has_moved || output->address != address)
			err = frame_bind_output(frame, cache->output, address);
	}
	return err;
}

int decode_reserve(struct frame *frame)
{
	const struct decoding *decoding = frame->plan->decoding;
	int err = 0;

	for (uint32_t i = 0; !err && i < decoding->ports.cache_count; i++) {
		const struct npu_program_cache *cache = &decoding->caches[i];

		if (cache_is_in_place(cache, plan_entry(frame->plan)))
			err = frame_bind_output(frame, cache->output,
						frame->inputs[cache->input].address);
	}
	return err;
}

/* With the padding, which must at least be numbers. */
static void copy_in(const struct frame *frame, const struct npu_program_cache *cache,
		    const struct decoding_step *step)
{
	const size_t rows = cache_rows(cache, plan_entry(frame->plan)->inputs[cache->input]);

	copy_rows(cache,
		  (struct rows){ .data = frame->inputs[cache->input].address, .stride = rows },
		  (struct rows){ .data = window_of(cache, step), .stride = step->request.capacity },
		  rows);
}

static void copy_out(const struct frame *frame, const struct npu_program_cache *cache,
		     const struct decoding_step *step)
{
	const size_t first = (size_t)step->request.padding + step->request.first;
	const struct rows kept = { .data = window_of(cache, step),
				   .stride = step->request.capacity,
				   .first = first };
	const struct rows written = {
		.data = frame->outputs[cache->output].address,
		.stride = cache_rows(cache, plan_entry(frame->plan)->outputs[cache->output]),
		.first = first,
	};

	copy_rows(cache, kept, written, frame->plan->decoding->ports.tokens);
}

void frame_store_integer(const struct frame *frame, uint32_t input, size_t index, int32_t value)
{
	const enum npu_type type = plan_entry(frame->plan)->inputs[input]->type;
	void *data = frame->inputs[input].address;

	if (type == NPU_TYPE_INT64)
		((int64_t *)data)[index] = value;
	else if (type == NPU_TYPE_BOOL)
		((bool *)data)[index] = value;
	else
		((int32_t *)data)[index] = value;
}

static void store_causal_row(const struct frame *frame, uint32_t input, size_t row, size_t position)
{
	const struct tensor *mask = plan_entry(frame->plan)->inputs[input];
	const size_t width = tensor_channels(mask), size = npu_type_size(mask->type);
	const size_t visible = MIN(position + 1, width);
	void *data = (char *)frame->inputs[input].address + row * width * size;

	memset(data, mask->type == NPU_TYPE_BOOL, visible * size);
	switch (mask->type) {
	case NPU_TYPE_FLOAT32:
		for (size_t i = visible; i < width; i++)
			((float *)data)[i] = -INFINITY;
		break;
	case NPU_TYPE_FLOAT16:
		for (size_t i = visible; i < width; i++)
			((uint16_t *)data)[i] = HALF_MINUS_INFINITY;
		break;
	default:
		memset((bool *)data + visible, false, width - visible);
	}
}

static void fill_mask(const struct frame *frame, const struct npu_program_step *request)
{
	const struct npu_program_decoder *ports = &frame->plan->decoding->ports;
	const size_t length = tensor_elements(plan_entry(frame->plan)->inputs[ports->mask]);
	const uint64_t end = (uint64_t)request->padding + request->first + ports->tokens;

	if (ports->mask_kind == NPU_PROGRAM_MASK_CAUSAL)
		for (size_t row = 0; row < ports->tokens; row++)
			store_causal_row(frame, ports->mask, row, request->first + row);
	else
		for (size_t i = 0; i < length; i++)
			frame_store_integer(frame, ports->mask, i,
					    i >= request->padding && i < end);
}

static void fill_inputs(const struct frame *frame, const struct decoding_step *step)
{
	const struct npu_program_decoder *ports = &frame->plan->decoding->ports;

	for (uint32_t row = 0; ports->ids != NO_PORT && row < ports->tokens; row++) {
		int32_t id = 0;

		if (row < step->request.id_count)
			memcpy(&id, (const char *)step->ids + row * sizeof(id), sizeof(id));
		frame_store_integer(frame, ports->ids, row, id);
	}
	for (uint32_t row = 0; ports->positions != NO_PORT && row < ports->tokens; row++)
		frame_store_integer(frame, ports->positions, row,
				    (int32_t)(step->request.first + row));
	if (ports->mask != NO_PORT)
		fill_mask(frame, &step->request);
}

int decode_begin(struct frame *frame, struct decoding_step *step)
{
	const struct decoding *decoding = frame->plan->decoding;
	int err;

	step->shortlist.count = 0;
	if (plan_moves_cache(frame->plan)) {
		frame->run.step = step;
		return check_request(frame, step);
	}
	if (!step->cache)
		return fail(-ENODATA, "the cache is in a device that no longer runs the model");
	err = check_request(frame, step);
	if (!err)
		err = bind_caches(frame, step);
	if (err)
		return err;
	for (uint32_t i = 0; i < decoding->ports.cache_count; i++)
		if (!cache_is_in_place(&decoding->caches[i], plan_entry(frame->plan)))
			copy_in(frame, &decoding->caches[i], step);
	fill_inputs(frame, step);
	return 0;
}

static void end_in_process(struct frame *frame, struct decoding_step *step)
{
	static _Atomic uint64_t last_mark;
	const struct decoding *decoding = frame->plan->decoding;
	const struct graph *graph = plan_entry(frame->plan);
	const struct tensor *logits;

	for (uint32_t i = 0; i < decoding->ports.cache_count; i++)
		if (!cache_is_in_place(&decoding->caches[i], graph))
			copy_out(frame, &decoding->caches[i], step);
	frame->cache_mark = *step->cache_mark = ++last_mark;
	if (step->request.answer == NPU_PROGRAM_ANSWER_NONE)
		return;
	logits = graph->outputs[decoding->ports.logits];
	step->logits = frame->outputs[decoding->ports.logits].address;
	if (logits->type != NPU_TYPE_FLOAT32) {
		type_traits(logits->type)
			->to_float(step->logits, step->logits_room, tensor_elements(logits));
		step->logits = step->logits_room;
	}
}

void decode_end(struct frame *frame, struct decoding_step *step)
{
	if (!plan_moves_cache(frame->plan))
		end_in_process(frame, step);
	else if (frame->steps->replacement)
		return;
	if (step->request.answer != NPU_PROGRAM_ANSWER_TOKEN)
		return;
	if (step->shortlist.count)
		step->token = sampler_answer_among(step->sampler, &step->request, &step->shortlist);
	else if (step->logits)
		step->token = sampler_answer(step->sampler, &step->request, step->logits);
}
