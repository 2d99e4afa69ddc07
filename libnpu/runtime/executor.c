// SPDX-License-Identifier: MIT
#include "runtime/executor.h"

#include <stdlib.h>
#include <string.h>

#include "graph/limits.h"
#include "kernels/macros.h"
#include "runtime/runner.h"

struct executor {
	void *data;
	struct npu_model *model;
	struct parsed_program program;
	struct npu_plan *plan;
	struct npu_runner *runner;
	bool *needs_privacy; /* by the id of a slot's owner */
	uint8_t **port_data; /* for the run in progress */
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

static bool *privacy_of(const struct executor *executor, const struct tensor *tensor)
{
	return &executor->needs_privacy[executor->plan->slots[tensor->id].owner];
}

static void keep_private(struct executor *executor, struct tensor *const *tensors, uint32_t count)
{
	for (uint32_t i = 0; i < count; i++)
		if (tensors[i])
			*privacy_of(executor, tensors[i]) = true;
}

static int find_private_tensors(struct executor *executor)
{
	const struct network *network = &executor->plan->network;
	const struct graph *entry = network->graphs[0];

	executor->needs_privacy = calloc(network->tensor_count + 1, sizeof(bool));
	if (!executor->needs_privacy)
		return fail_no_memory();
	for (uint32_t i = 0; i < entry->node_count; i++) {
		const struct node *node = entry->nodes[i];

		if (!tolerates_change(node->op)) {
			keep_private(executor, node->inputs, node->input_count);
			keep_private(executor, node->outputs, node->output_count);
		}
	}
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

/* The plan's own version of a port's tensor. */
static const struct tensor *planned_tensor(const struct executor *executor, uint32_t port)
{
	const struct network *network = &executor->plan->network;
	const struct graph *entry = network->graphs[0];

	if (port < entry->input_count)
		return entry->inputs[port];
	if (port < entry->input_count + entry->output_count)
		return entry->outputs[port - entry->input_count];
	return network->tensors[executor->program.interface.ports[port].tensor->id];
}

/* The bindings were checked with the shapes that the program claims. */
static int check_shapes(const struct executor *executor)
{
	const struct interface *interface = &executor->program.interface;

	if (executor->plan->network.deferred)
		return fail(-ENOTSUP, "the program has shapes that depend on the data");
	for (uint32_t i = 0; i < interface->port_count; i++) {
		const struct tensor *claimed = interface->ports[i].tensor;
		const struct tensor *planned = planned_tensor(executor, i);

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

static int read_model(struct executor *executor, size_t bytes)
{
	int error = model_create(&executor->model);

	if (error)
		return error;
	error = program_read(executor->data, bytes, &executor->model->network, &executor->program);
	if (!error)
		error = model_finish(executor->model);
	return error ? fail_within(error, "the program") : 0;
}

static int compile(struct executor *executor, size_t bytes,
		   const struct npu_program_capabilities *capabilities,
		   struct npu_plan_options options)
{
	struct parsed_program *program = &executor->program;
	int error = read_model(executor, bytes);

	if (error)
		return error;
	options.flags |= program->plan_flags;
	options.max_iterations =
		MIN(options.max_iterations ?: NPU_NO_LIMIT, program->max_iterations);
	error = check_capabilities(&executor->model->network, capabilities);
	if (!error)
		error = npu_plan_create(executor->model, &options, &executor->plan);
	if (!error)
		error = check_shapes(executor);
	if (!error)
		error = npu_runner_create(executor->plan, NULL, &executor->runner);
	if (error)
		return error;
	executor->port_data = calloc(program->interface.port_count + 1, sizeof(uint8_t *));
	return executor->port_data ? find_private_tensors(executor) : fail_no_memory();
}

static int create(void *data, size_t bytes, const struct npu_program_capabilities *capabilities,
		  const struct npu_plan_options *options, struct executor **result)
{
	struct executor *executor = calloc(1, sizeof(*executor));
	int error;

	if (!executor) {
		free(data);
		return fail_no_memory();
	}
	executor->data = data;
	error = compile(executor, bytes, capabilities, *options);
	if (error)
		executor_destroy(executor);
	else
		*result = executor;
	return error;
}

int executor_create(void *data, size_t bytes, const struct npu_program_capabilities *capabilities,
		    const struct npu_plan_options *options, struct executor **result)
{
	struct executor *executor;
	int error = create(data, bytes, capabilities, options, &executor);

	if (error)
		return error;
	error = check_backend(executor->plan);
	if (error)
		executor_destroy(executor);
	else
		*result = executor;
	return error;
}

int executor_for_workload(const struct workload *workload, const struct interface *interface,
			  const struct backend_config *config, const char *backend,
			  struct executor **executor)
{
	struct npu_plan_options options = *config->options;
	struct npu_program_capabilities everything;
	const struct program_source source = workload_source(workload, config);
	size_t bytes;
	void *data;
	int error;

	options.backends = backend;
	options.progress = NULL;
	options.shape_count = 0;
	capabilities_init(&everything);
	error = program_write(&source, interface, &data, &bytes);
	if (!error)
		error = create(data, bytes, &everything, &options, executor);
	if (!error)
		(*executor)->runner->watch.is_hidden = true;
	return error;
}

void executor_destroy(struct executor *executor)
{
	if (!executor)
		return;
	npu_runner_destroy(executor->runner);
	npu_plan_destroy(executor->plan);
	npu_model_destroy(executor->model);
	free(executor->port_data);
	free(executor->needs_privacy);
	free(executor->data);
	free(executor);
}

const struct npu_plan *executor_plan(const struct executor *executor)
{
	return executor->plan;
}

const struct npu_runner *executor_runner(const struct executor *executor)
{
	return executor->runner;
}

const struct interface *executor_interface(const struct executor *executor)
{
	return &executor->program.interface;
}

static int check_ranges(const struct interface *interface, const struct job_range *ranges,
			uint32_t count)
{
	const size_t *bytes = interface->range_bytes;

	if (count != interface->range_count)
		return fail(-EINVAL, "the program takes %u ranges, not %u", interface->range_count,
			    count);
	for (uint32_t i = 0; i < count; i++) {
		bool is_written = range_is_written(interface, i);

		if (ranges[i].bytes < bytes[i])
			return fail(-EINVAL, "range %u has %zu bytes and needs %zu", i,
				    ranges[i].bytes, bytes[i]);
		if (is_written ? !ranges[i].can_write : !ranges[i].can_read)
			return fail(-EINVAL, "range %u must be %s", i,
				    is_written ? "writable" : "readable");
		for (uint32_t k = 0; is_written && k < count; k++)
			if (k != i &&
			    ranges[i].data < ranges[k].data + MIN(bytes[k], ranges[k].bytes) &&
			    ranges[k].data < ranges[i].data + bytes[i])
				return fail(-EINVAL, "range %u is written and overlaps range %u", i,
					    k);
	}
	return 0;
}

/* Has the runner compute in the job's memory if that is safe, and else in its own. */
static int bind_port(struct executor *executor, uint32_t number)
{
	uint8_t *data = executor->port_data[number];
	const struct port *port = &executor->program.interface.ports[number];
	uint32_t input_count = executor->plan->network.graphs[0]->input_count;
	size_t bytes = tensor_bytes(port->tensor);

	if (*privacy_of(executor, planned_tensor(executor, number)) ||
	    (uintptr_t)data % npu_type_size(port->tensor->type))
		data = NULL;
	if (port->is_written)
		return npu_runner_bind_output(executor->runner, number - input_count, data, bytes);
	return npu_runner_bind_input(executor->runner, number, data, bytes);
}

/* Where the runner has a port's tensor. NULL for state that planning found no use for. */
static void *runner_data(const struct executor *executor, uint32_t number)
{
	const struct graph *entry = executor->plan->network.graphs[0];

	if (number < entry->input_count)
		return npu_runner_input(executor->runner, number);
	if (number < entry->input_count + entry->output_count)
		return (void *)npu_runner_output(executor->runner, number - entry->input_count);
	return executor->runner->frame->run.data[planned_tensor(executor, number)->id];
}

static void transfer(const struct executor *executor, bool written)
{
	const struct interface *interface = &executor->program.interface;

	for (uint32_t i = 0; i < interface->port_count; i++) {
		const struct port *port = &interface->ports[i];
		void *outside = executor->port_data[i], *inside = runner_data(executor, i);
		size_t bytes = tensor_bytes(port->tensor);

		if (port->is_written != written || inside == outside || !bytes)
			continue;
		if (written)
			memmove(outside, inside ?: executor->port_data[i - 1], bytes);
		else if (inside)
			memcpy(inside, outside, bytes);
	}
}

int executor_rehearse(struct executor *executor)
{
	return npu_runner_run(executor->runner);
}

static int run_on_ports(struct executor *executor, uint64_t guid)
{
	const struct interface *interface = &executor->program.interface;
	struct npu_runner *runner = executor->runner;
	int error = 0;

	for (uint32_t i = 0; !error && i < interface->port_count; i++)
		if (!interface->ports[i].tensor->is_state)
			error = bind_port(executor, i);
	if (error)
		return error;
	transfer(executor, false);
	runner_begin(runner);
	if (guid)
		runner->frame->run.guid = guid;
	error = runner_end(runner, frame_run(runner->frame));
	/* The client knows this failure by its message, so no layer's name goes before it. */
	if (error == -ETIME)
		return fail_iteration_limit(executor->plan->options.max_iterations);
	if (!error)
		transfer(executor, true);
	return error;
}

int executor_run(struct executor *executor, const struct executor_job *job)
{
	const struct interface *interface = &executor->program.interface;
	int error = check_ranges(interface, job->ranges, job->range_count);

	if (error)
		return error;
	for (uint32_t i = 0; i < interface->port_count; i++) {
		const struct port *port = &interface->ports[i];

		executor->port_data[i] = job->ranges[port->range].data + port->offset;
	}
	npu_runner_observe(executor->runner, job->observer, job->user);
	executor->runner->checkpoint = job->checkpoint;
	executor->runner->checkpoint_user = job->user;
	return run_on_ports(executor, 0);
}

/* Its jobs carry the outer inference's GUID, by which a trace ties them to it. */
int executor_run_within(struct executor *executor, const struct interface *interface,
			const struct run *run)
{
	for (uint32_t i = 0; i < interface->port_count; i++)
		executor->port_data[i] = run->data[interface->ports[i].tensor->id];
	return run_on_ports(executor, run->guid);
}
