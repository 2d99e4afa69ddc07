// SPDX-License-Identifier: MIT
#include "runtime/executor.h"

#include <stdlib.h>
#include <string.h>

#include "kernels/macros.h"
#include "runtime/execution.h"

struct executor {
	void *data;
	struct npu_model *model;
	struct parsed_program program;
	struct npu_plan *plan;
	struct execution execution;
	atomic_bool is_running; /* on that execution */
};

/*
 * Whether the operator's kernels stay in bounds if its tensors change under them. Many do not:
 * GATHER checks an index and then uses it, and SOFTMAX subtracts a maximum that it found earlier.
 */
static bool tolerates_change(const struct op *op)
{
	switch (op->code) {
	case OP_ADD:
	case OP_AVERAGE_POOL_2D:
	case OP_CONCATENATION:
	case OP_CONV_2D:
	case OP_DEPTHWISE_CONV_2D:
	case OP_DEQUANTIZE:
	case OP_FULLY_CONNECTED:
	case OP_MAX_POOL_2D:
	case OP_MUL:
	case OP_PAD:
	case OP_QUANTIZE:
	case OP_RESIZE_BILINEAR:
	case OP_SUB:
	case OP_TRANSPOSE:
		return true;
	default:
		return op->flags & OP_VIEW;
	}
}

static void keep_private(const struct npu_plan *plan, struct tensor *const *tensors, uint32_t count,
			 bool *needs_privacy)
{
	for (uint32_t i = 0; i < count; i++)
		if (tensors[i])
			needs_privacy[plan->slots[tensors[i]->id].owner] = true;
}

/* Has runners compute in the job's memory where that is safe, and have none of their own there. */
static int lend_ports(struct npu_plan *plan, const struct interface *interface)
{
	const struct graph *entry = plan_entry(plan);
	bool *needs_privacy = calloc(plan->network.tensor_count + 1, sizeof(bool));

	if (!needs_privacy)
		return fail_no_memory();
	for (uint32_t i = 0; i < entry->node_count; i++) {
		const struct node *node = entry->nodes[i];

		if (!tolerates_change(node->op)) {
			keep_private(plan, node->inputs, node->input_count, needs_privacy);
			keep_private(plan, node->outputs, node->output_count, needs_privacy);
		}
	}
	for (uint32_t i = 0; i < entry->input_count + entry->output_count; i++) {
		const struct tensor *tensor = planned_tensor(plan, interface, i);
		struct slot *slot = &plan->slots[tensor->id];

		if (!interface->ports[i].is_inner && tensor_bytes(tensor))
			slot->is_lent = !needs_privacy[slot->owner];
	}
	free(needs_privacy);
	return 0;
}

static int check_capabilities(const struct network *network,
			      const struct npu_program_capabilities *capabilities)
{
	for (uint32_t g = 0; g < network->graph_count; g++) {
		const struct graph *graph = network->graphs[g];

		for (uint32_t i = 0; i < graph->node_count; i++)
			if (capabilities_check(capabilities, graph->nodes[i]))
				return node_blame(graph->nodes[i], -ENOTSUP);
	}
	return 0;
}

/* The bindings were checked with the shapes that the program claims. */
static int check_shapes(const struct executor *executor)
{
	const struct interface *interface = &executor->program.interface;

	if (executor->plan->network.deferred)
		return fail(-ENOTSUP, "the program has shapes that depend on the data");
	for (uint32_t i = 0; i < interface->port_count; i++) {
		const struct tensor *claimed = interface->ports[i].tensor;
		const struct tensor *planned = planned_tensor(executor->plan, interface, i);

		if (claimed->type != planned->type ||
		    !shape_equal(&claimed->shape, &planned->shape))
			return fail(-ENOEXEC, "tensor '%s' comes out as %s, not %s", claimed->name,
				    shape_text(&planned->shape).text,
				    shape_text(&claimed->shape).text);
	}
	return 0;
}

/* A client that asked for one kind of hardware must not get another unawares. */
static int check_backend(const struct npu_plan *plan)
{
	const struct candidate *first = &plan->candidates[0];

	if (first->absence)
		return fail(-ENOTSUP, "the device's %s back end: %s", first->name, first->absence);
	return 0;
}

static int read_model(struct executor *executor, const struct executor_source *source)
{
	const struct shared_weights *weights = source->weights;
	int error = weights ? model_create_sharing(weights->cache, &executor->model) :
			      model_create(&executor->model);

	if (error)
		return error;
	executor->model->is_program = true;
	executor->model->is_one_of_many = weights;
	error = program_read(source->data, source->bytes, weights, &executor->model->network,
			     &executor->program);
	if (!error)
		error = model_finish(executor->model);
	return error ? fail_within(error, "the program") : 0;
}

static int compile(struct executor *executor, const struct executor_source *source,
		   const struct npu_program_capabilities *capabilities,
		   struct npu_plan_options options)
{
	struct parsed_program *program = &executor->program;
	struct decoding decoding;
	int error = read_model(executor, source);

	if (error)
		return error;
	options.flags |= program->plan_flags;
	options.max_iterations =
		MIN(options.max_iterations ?: NPU_NO_LIMIT, program->max_iterations);
	if (program->interface.decoding) {
		decoding = *program->interface.decoding;
		decoding.may_move_cache = source->may_move_cache;
	}
	error = check_capabilities(&executor->model->network, capabilities);
	if (!error)
		error = plan_create_for_call(executor->model, &options, NULL,
					     program->interface.decoding ? &decoding : NULL,
					     &executor->plan);
	if (!error)
		error = check_shapes(executor);
	if (!error)
		error = lend_ports(executor->plan, &program->interface);
	if (error)
		return error;
	return execution_init(&executor->execution, executor->plan, &program->interface);
}

static int create(const struct executor_source *source,
		  const struct npu_program_capabilities *capabilities,
		  const struct npu_plan_options *options, struct executor **result)
{
	struct executor *executor = calloc(1, sizeof(*executor));
	int error;

	if (!executor) {
		free(source->data);
		return fail_no_memory();
	}
	executor->data = source->data;
	error = compile(executor, source, capabilities, *options);
	if (error)
		executor_destroy(executor);
	else
		*result = executor;
	return error;
}

int executor_create(const struct executor_source *source,
		    const struct npu_program_capabilities *capabilities,
		    const struct npu_plan_options *options, struct executor **result)
{
	struct executor *executor;
	int error = create(source, capabilities, options, &executor);

	if (error)
		return error;
	error = check_backend(executor->plan);
	if (error)
		executor_destroy(executor);
	else
		*result = executor;
	return error;
}

/* One range is this whole process, so the model's weights are neither copied nor packed again. */
static int leave_in_place(struct weight_placer *placer, struct shared_constant *constants,
			  uint32_t count)
{
	for (struct shared_constant *constant = constants; constant < constants + count;
	     constant++) {
		constant->is_placed = true;
		constant->elements.offset = (uintptr_t)constant->tensor->data;
		constant->scales.offset = (uintptr_t)constant->tensor->quant.block_scales;
	}
	return 0;
}

int executor_for_workload(const struct workload *workload, const struct interface *interface,
			  const struct backend_config *config, const char *backend,
			  struct executor **executor)
{
	const struct shared_weights weights = { .cache = config->weights,
						.ranges[0].bytes = SIZE_MAX,
						.range_count = 1 };
	struct weight_placer placer = { .place = leave_in_place };
	struct program_source part = workload_source(workload, config);
	struct executor_source source = { .weights = &weights };
	struct npu_plan_options options = *config->options;
	struct npu_program_capabilities everything;
	int error;

	part.placer = &placer;
	options.backends = backend;
	options.progress = NULL;
	options.shape_count = 0;
	capabilities_init(&everything);
	error = program_write(&part, interface, &source.data, &source.bytes);
	if (!error)
		error = create(&source, &everything, &options, executor);
	if (!error)
		(*executor)->execution.runner->watch.is_hidden = true;
	return error;
}

void executor_destroy(struct executor *executor)
{
	if (!executor)
		return;
	execution_free(&executor->execution);
	npu_plan_destroy(executor->plan);
	npu_model_destroy(executor->model);
	free(executor->data);
	free(executor);
}

const struct npu_plan *executor_plan(const struct executor *executor)
{
	return executor->plan;
}

const struct npu_runner *executor_runner(const struct executor *executor)
{
	return executor->execution.runner;
}

const struct interface *executor_interface(const struct executor *executor)
{
	return &executor->program.interface;
}

static int check_ranges(const struct interface *interface, const struct job_range *ranges,
			uint32_t count)
{
	const uint32_t bound = interface->range_count;
	const uint32_t all = bound + (interface->decoding ? DECODING_RANGES : 0);
	const size_t *bytes = interface->range_bytes;

	if (count != all)
		return fail(-EINVAL, "the program takes %u ranges, not %u", all, count);
	for (uint32_t i = 0; i < bound; i++) {
		bool is_written = range_is_written(interface, i);

		if (job_range_check(ranges, i, bytes[i], is_written))
			return -EINVAL;
		for (uint32_t k = 0; is_written && k < bound; k++)
			if (k != i &&
			    ranges[i].data < ranges[k].data + MIN(bytes[k], ranges[k].bytes) &&
			    ranges[k].data < ranges[i].data + bytes[i])
				return fail(-EINVAL, "range %u is written and overlaps range %u", i,
					    k);
	}
	return 0;
}

int executor_rehearse(struct executor *executor)
{
	return execution_run(&executor->execution, NULL, 0);
}

static int read_step(const struct execution *execution, const struct executor_job *job,
		     struct decoding_step *step)
{
	const uint32_t number = execution->interface->range_count;
	struct npu_program_step *request = &step->request;

	if (job_range_check(job->ranges, number, sizeof(*request), false))
		return -EINVAL;
	memcpy(request, job->ranges[number].data, sizeof(*request));
	if (request->id_count > (job->ranges[number].bytes - sizeof(*request)) / sizeof(int32_t))
		return fail(-EINVAL, "range %u is too short for %u ids", number, request->id_count);
	step->ids = job->ranges[number].data + sizeof(*request);
	return job_range_check(job->ranges, number + 1,
			       decoding_answer_bytes(request, execution->sampler.vocabulary), true);
}

static int run_on_state(struct execution *execution, struct program_state *state,
			struct decoding_step *step)
{
	const struct npu_plan *plan = execution->runner->plan;

	if (plan_moves_cache(plan)) {
		int error = program_state_move(state, plan->steps->backend->states,
					       plan->steps->candidate->context);

		if (error)
			return error;
	}
	step->device_cache = state->on_device;
	step->cache = state->on_device ? NULL : state->memory.data;
	step->cache_bytes = state->memory.bytes;
	step->cache_mark = &state->mark;
	return execution_run(execution, step, 0);
}

static int run_step(struct execution *execution, const struct executor_job *job)
{
	void *answer = job->ranges[job->range_count - 1].data;
	struct decoding_step step = { .sampler = &execution->sampler,
				      .logits_room = execution->logits_room };
	int error;

	if (!job->state)
		return fail(-EINVAL, "a decoder's job must name a state program");
	error = read_step(execution, job, &step);
	if (!error)
		error = program_state_begin(job->state, step.request.serial);
	if (error)
		return error;
	error = run_on_state(execution, job->state, &step);
	program_state_end(job->state, error);
	if (error)
		return error;
	if (step.request.answer == NPU_PROGRAM_ANSWER_TOKEN)
		memcpy(answer, &step.token, sizeof(step.token));
	if (step.request.answer == NPU_PROGRAM_ANSWER_LOGITS)
		memcpy(answer, step.logits, execution->sampler.vocabulary * sizeof(float));
	return 0;
}

static int run_job(struct execution *execution, const struct executor_job *job)
{
	const struct interface *interface = execution->interface;

	for (uint32_t i = 0; i < interface->port_count; i++) {
		const struct port *port = &interface->ports[i];

		if (!port->is_inner)
			execution->port_data[i] = job->ranges[port->range].data + port->offset;
	}
	npu_runner_observe(execution->runner, job->observer, job->user);
	execution->runner->frame->run.checkpoint = job->checkpoint;
	execution->runner->frame->run.checkpoint_user = job->user;
	if (interface->decoding)
		return run_step(execution, job);
	if (job->state)
		return fail(-EINVAL, "the program is no decoder, and takes no state program");
	return execution_run(execution, NULL, 0);
}

static int run_beside(struct executor *executor, const struct executor_job *job)
{
	struct execution second;
	int error = execution_init(&second, executor->plan, &executor->program.interface);

	if (!error)
		error = run_job(&second, job);
	execution_free(&second);
	return error;
}

int executor_run(struct executor *executor, const struct executor_job *job)
{
	int error = check_ranges(&executor->program.interface, job->ranges, job->range_count);

	if (error)
		return error;
	if (atomic_exchange(&executor->is_running, true))
		return run_beside(executor, job);
	error = run_job(&executor->execution, job);
	executor->is_running = false;
	return error;
}

/* Its jobs carry the outer inference's GUID, by which a trace ties them to it. */
int executor_run_within(struct executor *executor, const struct interface *interface,
			const struct run *run)
{
	for (uint32_t i = 0; i < interface->port_count; i++)
		executor->execution.port_data[i] = run->data[interface->ports[i].tensor->id];
	return execution_run(&executor->execution, interface->decoding ? run->step : NULL,
			     run->guid);
}
