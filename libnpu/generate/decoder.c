// SPDX-License-Identifier: MIT
/*
 * A cache is on the device while every plan runs there whole. Once one does not, it is made again
 * in this process, and the CPU takes over the plans that need it on the device.
 */
#include "generate/decoder.h"

#include <stdio.h>
#include <string.h>

#include "runtime/decode.h"
#include "runtime/runner.h"

/* NULL unless the plan that decodes is all on one device, which this process has opened. */
static const struct candidate *device_of(const struct decoder *decoder)
{
	const struct candidate *device;

	if (!plan_moves_cache(decoder->root))
		return NULL;
	device = decoder->root->steps->candidate;
	return device->backend->states->is_inherited(device->context) ? NULL : device;
}

bool decoder_may_move_cache(const struct decoder *decoder)
{
	return !decoder->root || device_of(decoder);
}

static void leave_device(struct decoder *decoder, const char *reason)
{
	decoder->has_left_device = true;
	snprintf(decoder->why_left, sizeof(decoder->why_left), "%s", reason);
}

/* After the error that the device has just given. 0 if the CPU may take over. */
static int give_up_device(struct decoder *decoder, int err)
{
	if (decoder->root->options.flags & NPU_PLAN_STRICT)
		return fail_within(err, "the plan is strict, so the CPU may not take over");
	leave_device(decoder, npu_last_error());
	return 0;
}

int decoder_create_cache(struct decoder *decoder, size_t bytes, struct cache *cache)
{
	const struct candidate *device = decoder->has_left_device ? NULL : device_of(decoder);
	int err = cache_create(cache, bytes, device);

	if (!err || !device)
		return err;
	err = give_up_device(decoder, err);
	if (err)
		return err;
	return cache_create(cache, bytes, NULL);
}

int decoder_fail_copy(struct decoder *decoder, int err)
{
	/* A cache that is made again on the device would find no more room for its copy. */
	if (err == -ENOSPC || err == -ENOMEM)
		return give_up_device(decoder, err) ?: -ENODATA;
	return -ENODATA;
}

static int check_cache_is_in_reach(struct decoder *decoder, const struct npu_runner *runner)
{
	const struct frame *frame = runner->frame;

	if (!decoder->cache.on_device)
		return 0;
	if (!device_of(decoder))
		return fail(-ENODATA, "the cache was made before fork()");
	if (plan_moves_cache(frame->plan) && !frame->steps->replacement &&
	    !strcmp(frame->plan->steps->candidate->name, device_of(decoder)->name))
		return 0;
	leave_device(decoder,
		     npu_runner_fallback(runner) ?:
			     "another signature, with the same cache, is not all on the device");
	return fail(-ENODATA, "%s", decoder->why_left);
}

static int run_step(struct npu_runner *runner, struct decoding_step *step)
{
	struct frame *frame = runner->frame;
	int err = decode_begin(frame, step);

	if (!err)
		err = npu_runner_run(runner);
	if (!err)
		decode_end(frame, step);
	return err;
}

int decoder_run(struct decoder *decoder, const struct decoder_run *run)
{
	struct decoding_step step = decoder->step;
	int err = check_cache_is_in_reach(decoder, run->runner);

	if (err)
		return err;
	step.request.first = run->first;
	step.request.id_count = run->end - run->first;
	step.request.capacity = run->capacity;
	step.request.padding = run->padding;
	if (!run->is_last)
		step.request.answer = NPU_PROGRAM_ANSWER_NONE;
	step.ids = run->ids + run->first;
	step.cache = decoder->cache.memory.data;
	step.device_cache = decoder->cache.on_device;
	step.cache_bytes = decoder->cache.bytes;
	step.cache_mark = &decoder->cache.mark;
	step.why_not_on_device = decoder->why_left;
	step.logits = NULL;
	err = run_step(run->runner, &step);
	run->runner->frame->run.step = NULL;
	decoder->step.token = step.token;
	decoder->step.logits = step.logits;
	decoder->engine_ns += step.engine_ns;
	run->use->runs++;
	note_plan(run->use, run->runner);
	/* So that the cache is not first made on the device again. */
	if (err == -ENODATA && run->use->fallback)
		leave_device(decoder, run->use->fallback);
	return err;
}
