// SPDX-License-Identifier: MIT
/* A runner's life, and its shapes, signatures and tensors as the application sees them. */
#include "runtime/runner.h"

#include <stdlib.h>
#include <string.h>

#include "util/sized.h"

static const struct graph *entry_of(const struct npu_runner *runner)
{
	return plan_entry(runner->frame->plan);
}

static void use_frame(struct npu_runner *runner, struct frame *frame)
{
	if (runner->frame != frame)
		runner->watch.described_pid = 0;
	runner->frame = frame;
}

static int add_frame(struct npu_runner *runner, struct npu_plan *plan, struct workspace *workspace)
{
	const struct frame_options options = { .plan = plan, .workspace = workspace };
	int err = arena_append(&runner->arena, runner->frames, runner->frame_count, NULL);

	if (err)
		return err;
	err = frame_create(runner, &options, &runner->frames[runner->frame_count - 1]);
	if (err)
		runner->frame_count--;
	else
		use_frame(runner, runner->frames[runner->frame_count - 1]);
	return err;
}

int npu_runner_create(struct npu_plan *plan, const struct npu_runner_options *given,
		      struct npu_runner **made)
{
	struct npu_runner_options options;
	struct npu_runner *runner;
	int err = sized_read(&options, given);

	*made = NULL;
	if (err)
		return err;
	if (options.takes_turns_with && async_check_idle(options.takes_turns_with))
		return -EBUSY;
	runner = calloc(1, sizeof(*runner));
	if (!runner)
		return fail_no_memory();
	runner->plan = plan_get(plan);
	err = add_frame(runner, plan,
			options.takes_turns_with ? options.takes_turns_with->frame->workspace :
						   NULL);
	if (err)
		npu_runner_destroy(runner);
	else
		*made = runner;
	return err;
}

void npu_runner_destroy(struct npu_runner *runner)
{
	if (!runner)
		return;
	async_destroy(runner);
	for (uint32_t i = 0; i < runner->frame_count; i++)
		frame_destroy(runner->frames[i]);
	variables_free(&runner->variables);
	arena_free(&runner->arena);
	npu_plan_destroy(runner->plan);
	free(runner);
}

static bool has_shapes(const struct npu_plan *plan, const struct argument *arguments)
{
	const struct graph *graph = plan_entry(plan);

	for (uint32_t i = 0; i < graph->input_count; i++)
		if (!shape_equal(&graph->inputs[i]->shape, &arguments[i].shape))
			return false;
	return true;
}

int runner_replace_plan(struct npu_runner *runner, struct npu_plan *plan)
{
	struct frame *old = runner->frame, *frame;
	const struct frame_options options = { .plan = plan,
					       .old = old,
					       .workspace = old->workspace };
	int err = frame_create(runner, &options, &frame);

	if (err)
		return err;
	for (uint32_t i = 0; i < runner->frame_count; i++)
		if (runner->frames[i] == old)
			runner->frames[i] = frame;
	use_frame(runner, frame);
	frame_destroy(old);
	return 0;
}

static int replace_frame(struct npu_runner *runner, const struct argument *arguments)
{
	struct npu_model *model = runner->frame->plan->model;
	struct npu_plan *plan;
	int err;

	if (model == runner->plan->model && has_shapes(runner->plan, arguments))
		return runner_replace_plan(runner, runner->plan);
	err = plan_derive(runner->plan, model, arguments, &plan);
	if (err)
		return err;
	err = runner_replace_plan(runner, plan);
	npu_plan_destroy(plan);
	return err;
}

int npu_runner_resize(struct npu_runner *runner, const struct npu_input_shape *shapes, size_t count)
{
	struct argument *arguments = NULL;
	int err = async_check_idle(runner);

	if (err)
		return err;
	err = arguments_from_shapes(entry_of(runner), shapes, count, &arguments);
	if (!err && !has_shapes(runner->frame->plan, arguments))
		err = replace_frame(runner, arguments);
	free(arguments);
	return err;
}

int runner_add_signature(struct npu_runner *runner, struct npu_plan *plan)
{
	return add_frame(runner, plan, runner->frame->workspace);
}

struct frame *runner_find_frame(const struct npu_runner *runner, const char *name)
{
	for (uint32_t i = 0; i < runner->frame_count; i++) {
		const char *own = runner->frames[i]->plan->model->network.signature;

		if (!name || (own && !strcmp(own, name)))
			return runner->frames[i];
	}
	return NULL;
}

int npu_runner_use_signature(struct npu_runner *runner, const char *name)
{
	struct frame *known;
	struct npu_model *model = NULL;
	struct npu_plan *plan = NULL;
	int err = async_check_idle(runner);

	if (err)
		return err;
	known = runner_find_frame(runner, name);
	if (known) {
		use_frame(runner, known);
		return 0;
	}
	err = model_load_signature(runner->plan->model, name, &model);
	if (err)
		return err;
	err = plan_derive(runner->plan, model, NULL, &plan);
	npu_model_destroy(model);
	if (err)
		return err;
	err = runner_add_signature(runner, plan);
	npu_plan_destroy(plan);
	return err;
}

const struct npu_plan *npu_runner_plan(const struct npu_runner *runner)
{
	return runner->frame->plan;
}

void *npu_runner_input(struct npu_runner *runner, size_t index)
{
	return index < entry_of(runner)->input_count ? runner->frame->inputs[index].address : NULL;
}

const void *npu_runner_output(struct npu_runner *runner, size_t index)
{
	return index < entry_of(runner)->output_count ? runner->frame->outputs[index].address :
							NULL;
}

int npu_runner_input_info(const struct npu_runner *runner, size_t index,
			  struct npu_tensor_info *info)
{
	return npu_plan_input_info(runner->frame->plan, index, info);
}

int npu_runner_output_info(const struct npu_runner *runner, size_t index,
			   struct npu_tensor_info *info)
{
	struct npu_tensor_info whole = NPU_INIT(npu_tensor_info);
	struct tensor now;
	int err = npu_plan_output_info(runner->frame->plan, index, &whole);

	if (err)
		return err;
	now = (struct tensor){ .type = whole.type, .shape = runner->frame->outputs[index].shape };
	whole.shape = now.shape;
	whole.bytes = tensor_bytes(&now);
	return sized_write(info, &whole);
}

static int check_binding(const struct npu_runner *runner, const struct tensor *tensor,
			 const void *data, size_t bytes)
{
	if (async_check_idle(runner))
		return -EBUSY;
	if (data && tensor->is_dynamic)
		return fail(-EINVAL, "tensor '%s' cannot be bound: its size depends on the data",
			    tensor->name);
	if (data && bytes != tensor_bytes(tensor))
		return fail(-EINVAL, "tensor '%s' has %zu bytes, not %zu", tensor->name,
			    tensor_bytes(tensor), bytes);
	if ((uintptr_t)data % npu_type_size(tensor->type))
		return fail(-EINVAL, "the memory for tensor '%s' is not aligned for %s",
			    tensor->name, npu_type_name(tensor->type));
	return 0;
}

int npu_runner_bind_input(struct npu_runner *runner, size_t index, const void *data, size_t bytes)
{
	int err;

	if (index >= entry_of(runner)->input_count)
		return fail(-EINVAL, "there is no input %zu", index);
	err = check_binding(runner, entry_of(runner)->inputs[index], data, bytes);
	if (err)
		return err;
	return frame_bind_input(runner->frame, (uint32_t)index, (void *)data);
}

int npu_runner_bind_output(struct npu_runner *runner, size_t index, void *data, size_t bytes)
{
	const struct tensor *tensor;
	int err;

	if (index >= entry_of(runner)->output_count)
		return fail(-EINVAL, "there is no output %zu", index);
	tensor = entry_of(runner)->outputs[index];
	err = check_binding(runner, tensor, data, bytes);
	if (err || tensor->is_dynamic || (data && data == runner->frame->outputs[index].address))
		return err;
	return frame_bind_output(runner->frame, (uint32_t)index, data);
}

int npu_runner_reset(struct npu_runner *runner)
{
	if (async_check_idle(runner))
		return -EBUSY;
	variables_zero(&runner->variables);
	for (uint32_t i = runner->frame_count; i--;) {
		const struct frame *frame = runner->frames[i];
		const struct network *network = &frame->plan->network;

		for (uint32_t id = 0; frame->variable_count && id < network->tensor_count; id++)
			if (network->tensors[id]->is_state && network->tensors[id]->initial)
				tensor_reset_state(network->tensors[id], frame->run.data[id]);
	}
	return 0;
}
