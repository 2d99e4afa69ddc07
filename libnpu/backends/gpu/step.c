// SPDX-License-Identifier: MIT
/* A step of decoding: a few words go up, the likeliest tokens come down, and there is one wait. */
#include <string.h>

#include "backends/gpu/decoding.h"
#include "backends/gpu/instance.h"
#include "backends/gpu/state.h"
#include "util/memory.h"

struct stepper {
	struct gpu_instance *instance;
	const struct workload *workload;
	const struct gpu_decoding *own;
	struct decoding_step *step;
	struct gpu_state *state;
	const struct tensor *logits; /* NULL unless there is to be an answer */
	uint32_t wanted; /* the shortlist's length; 0 if it takes all the logits */
	bool is_rehearsal;
};

/* A head's rows lie so many rows apart. */
struct rows {
	cl_mem buffer;
	size_t start, stride;
};

static int copy_rows(const struct stepper *stepper, const struct npu_program_cache *cache,
		     struct rows to, struct rows from, size_t count)
{
	const size_t row = cache->row_size, region[] = { count * row, cache->heads, 1 };

	if (!count || stepper->is_rehearsal)
		return 0;
	return opencl_check(opencl.EnqueueCopyBufferRect(stepper->instance->queue, from.buffer,
							 to.buffer, (size_t[]){ from.start, 0, 0 },
							 (size_t[]){ to.start, 0, 0 }, region,
							 from.stride * row, 0, to.stride * row, 0,
							 0, NULL, NULL),
			    "cannot copy a cache");
}

static struct rows kept_rows(const struct stepper *stepper, const struct npu_program_cache *cache)
{
	const struct npu_program_step *request = &stepper->step->request;

	return (struct rows){ .buffer = stepper->state->buffer,
			      .start = STATE_HEADER_BYTES + cache_window_start(cache, request),
			      .stride = request->capacity };
}

static int copy_in(const struct stepper *stepper, const struct npu_program_cache *cache)
{
	const struct gpu_instance *instance = stepper->instance;
	const struct rows input = {
		.buffer = instance->slots[instance->work->inputs[cache->input].slot],
		.stride = cache_rows(cache, stepper->workload->inputs[cache->input]),
	};

	return copy_rows(stepper, cache, input, kept_rows(stepper, cache), input.stride);
}

static int copy_out(const struct stepper *stepper, const struct npu_program_cache *cache)
{
	const struct npu_program_step *request = &stepper->step->request;
	const struct gpu_instance *instance = stepper->instance;
	const struct graph graph = workload_graph(stepper->workload);
	struct rows kept = kept_rows(stepper, cache);
	struct rows output = {
		.buffer = instance->slots[instance->work->outputs[cache->output].slot],
		.stride = cache_rows(cache, graph.outputs[cache->output]),
	};

	if (output.buffer == kept.buffer)
		return 0;
	if (cache_is_in_place(cache, &graph))
		return copy_rows(stepper, cache, kept, output, output.stride);
	output.start = ((size_t)request->padding + request->first) * cache->row_size;
	kept.start += output.start;
	return copy_rows(stepper, cache, kept, output, stepper->workload->decoding->ports.tokens);
}

static int bind_windows(const struct stepper *stepper)
{
	const struct decoding *decoding = stepper->workload->decoding;
	struct gpu_instance *instance = stepper->instance;
	int err;

	if (instance->state_id == stepper->state->id)
		return 0;
	for (uint32_t i = 0; i < decoding->ports.cache_count; i++)
		if (stepper->own->windows[i].input)
			instance->slots[instance->work->inputs[decoding->caches[i].input].slot] =
				stepper->state->buffer;
	err = gpu_instance_set_arguments(instance);
	instance->state_id = err ? 0 : stepper->state->id;
	return err;
}

static int slide_windows(const struct stepper *stepper)
{
	struct gpu_state *state = stepper->state;

	if (state->padding == stepper->step->request.padding)
		return 0;
	state->padding = stepper->step->request.padding;
	return opencl_check(opencl.EnqueueWriteBuffer(stepper->instance->queue, state->buffer,
						      CL_FALSE, 0, sizeof(state->padding),
						      &state->padding, 0, NULL, NULL),
			    "cannot upload the padding");
}

/* With the report's first word, which it clears. */
static int upload_step(const struct stepper *stepper)
{
	const struct npu_program_step *request = &stepper->step->request;
	const struct gpu_instance *instance = stepper->instance;
	const bool has_ids = stepper->workload->decoding->ports.ids != NO_PORT;
	const struct step_words words = { .first = request->first,
					  .padding = request->padding,
					  .id_count = has_ids ? request->id_count : 0,
					  .wanted = stepper->wanted };
	char *end = mempcpy(instance->report + stepper->own->step, &words, sizeof(words));

	if (words.id_count)
		end = mempcpy(end, stepper->step->ids, words.id_count * sizeof(int32_t));
	*instance->report = NO_FAULT;
	return gpu_instance_transfer(instance, &instance->work->report, instance->report,
				     (size_t)(end - (char *)instance->report), true);
}

static int upload(const struct stepper *stepper, const struct run *run)
{
	const struct workload *workload = stepper->workload;
	int err = upload_step(stepper);

	if (!err)
		err = slide_windows(stepper);
	for (uint32_t i = 0; !err && i < workload->input_count; i++)
		if (stepper->own->is_uploaded[i])
			err = gpu_instance_transfer(stepper->instance,
						    &stepper->instance->work->inputs[i],
						    run->data[workload->inputs[i]->id],
						    tensor_bytes(workload->inputs[i]), true);
	for (uint32_t i = 0; !err && i < workload->decoding->ports.cache_count; i++)
		if (!stepper->own->windows[i].input)
			err = copy_in(stepper, &workload->decoding->caches[i]);
	return err;
}

static int download_logits(const struct stepper *stepper)
{
	const struct gpu_instance *instance = stepper->instance;
	const uint32_t port = stepper->workload->decoding->ports.logits;

	return gpu_instance_transfer(instance, &instance->work->outputs[port], instance->logits,
				     tensor_bytes(stepper->logits), false);
}

static int download(const struct stepper *stepper)
{
	const struct decoding *decoding = stepper->workload->decoding;
	const struct gpu_instance *instance = stepper->instance;
	const size_t words = stepper->wanted ? stepper->own->picks + 1 + 2 * stepper->wanted : 1;
	int err = gpu_instance_fetch_state(instance, stepper->workload);

	for (uint32_t i = 0; !err && i < decoding->ports.cache_count; i++)
		err = copy_out(stepper, &decoding->caches[i]);
	if (!err && stepper->logits && !stepper->wanted)
		err = download_logits(stepper);
	if (err)
		return err;
	return gpu_instance_transfer(instance, &instance->work->report, instance->report,
				     words * sizeof(cl_uint), false);
}

static bool has_shortlist(const struct stepper *stepper)
{
	return stepper->wanted && stepper->instance->report[stepper->own->picks] == stepper->wanted;
}

static int run_on_gpu(const struct stepper *stepper, const struct run *run)
{
	int err = bind_windows(stepper);

	if (!err)
		err = upload(stepper, run);
	if (!err)
		err = gpu_instance_launch_all(stepper->instance);
	if (!err)
		err = download(stepper);
	err = gpu_instance_wait(stepper->instance, err);
	if (err || !stepper->wanted || has_shortlist(stepper))
		return err;
	return gpu_instance_wait(stepper->instance, download_logits(stepper));
}

static void answer(const struct stepper *stepper)
{
	const uint32_t *picks = stepper->instance->report + stepper->own->picks + 1;
	struct decoding_step *step = stepper->step;

	if (has_shortlist(stepper)) {
		step->shortlist =
			(struct shortlist){ .count = stepper->wanted,
					    .ids = picks,
					    .logits = (const float *)(picks + stepper->wanted) };
		return;
	}
	type_traits(stepper->logits->type)
		->to_float(stepper->instance->logits, step->logits_room,
			   tensor_elements(stepper->logits));
	step->logits = step->logits_room;
}

/* With no step it runs on zeros, for a driver that finishes compiling at the first launch. */
static int rehearse(struct stepper stepper, const struct run *run)
{
	const size_t bytes = stepper.own->window_bytes;
	struct device_state *state;
	int err = memory_charge(bytes);

	if (err)
		return err;
	err = gpu_state_ops.create(stepper.instance->work->gpu, bytes, &state);
	if (!err) {
		stepper.step = &(struct decoding_step){};
		stepper.state = gpu_state_of(state);
		stepper.is_rehearsal = true;
		err = run_on_gpu(&stepper, run);
		device_state_destroy(state);
	}
	memory_uncharge(bytes);
	return err;
}

int gpu_instance_step(struct gpu_instance *instance, const struct workload *workload,
		      const struct run *run)
{
	struct decoding_step *step = run->step;
	struct stepper stepper = { .instance = instance,
				   .workload = workload,
				   .own = instance->work->decoding,
				   .step = step };
	int err;

	if (!step)
		return rehearse(stepper, run);
	if (!step->device_cache)
		return fail(-EXDEV, "%s", step->why_not_on_device);
	if (step->request.padding && !stepper.own->takes_padding)
		return fail(-EINVAL, "a cache that is written by position cannot have padding");
	stepper.state = gpu_state_of(step->device_cache);
	err = gpu_state_check(stepper.state);
	if (err)
		return err;
	if (step->request.answer != NPU_PROGRAM_ANSWER_NONE) {
		stepper.logits = workload->outputs[workload->decoding->ports.logits];
		stepper.wanted =
			decoding_shortlist_length(&step->request, tensor_elements(stepper.logits));
	}
	if (stepper.wanted > MOST_PICKED)
		stepper.wanted = 0;
	err = run_on_gpu(&stepper, run);
	stepper.state->is_lost = err;
	if (!err)
		err = gpu_instance_check_report(instance, workload);
	if (err)
		return err;
	gpu_instance_keep_state(instance, workload, run);
	if (stepper.logits)
		answer(&stepper);
	return 0;
}
