// SPDX-License-Identifier: MIT
/* The npu back end: neighbouring operators become one program on one of the driver's engines. */
#include <stdlib.h>

#include "backends/npu/instance.h"
#include "backends/npu/state.h"

/* NOLINTNEXTLINE(misc-no-recursion): the model's check bounds how deep subgraphs nest */
static int validate(void *context, const struct node *node)
{
	const struct queue *queue = context;
	int error = capabilities_check(&queue->engine->capabilities, node);

	/* That engine refuses a program whole, so its reasons are found here, node by node. */
	if (!error && queue->engine->number == DRM_NPU_ENGINE_GPU)
		return gpu_has_kernel(node);
	for (uint32_t k = 0; !error && k < node->op->subgraphs; k++) {
		const struct graph *graph = queue->config->graphs[node_subgraphs(node)[k]];

		for (uint32_t i = 0; !error && i < graph->node_count; i++)
			error = validate(context, graph->nodes[i]);
		if (error)
			error_prefix("inside it");
	}
	return error;
}

static void release_weights(const struct queue *queue)
{
	if (!queue_is_inherited(queue))
		weight_store_remove_program(queue->store);
}

static void unload(void *context, struct workload *workload)
{
	const struct loaded_program *program = workload->private;

	queue_unload(context, program->handle);
	release_weights(context);
}

static int send_program(struct queue *queue, struct workload *workload, struct weight_list *weights)
{
	struct loaded_program *program = workload->private;
	struct program_source source = workload_source(workload, queue->config);
	size_t bytes;
	void *data;
	int error;

	source.placer = &weights->placer;
	error = program_write(&source, &program->interface, &data, &bytes);
	if (error)
		return error;
	error = queue_load(queue,
			   (struct drm_npu_program_load){
				   .pointer = (uintptr_t)data,
				   .size = bytes,
				   .guid = workload->guid,
				   .weights = { .pointer = (uintptr_t)weights->ranges,
						.count = weights->count,
						.stride = sizeof(weights->ranges[0]) } },
			   &program->handle);
	free(data);
	return error;
}

/* Until a run has shown its time: a nanosecond for each multiply-add and each byte written. */
static void estimate_time(struct loaded_program *program, const struct workload *workload)
{
	uint64_t work = 0;

	for (uint32_t i = 0; i < workload->node_count; i++) {
		const struct node *node = workload->nodes[i];

		program->time_varies |= node->op->subgraphs != 0;
		if (node->op->multiply_adds)
			work += node->op->multiply_adds(node);
		for (uint32_t k = 0; k < node->output_count; k++)
			work += tensor_bytes(node->outputs[k]);
	}
	program->expected_ns = work;
}

static int load(void *context, struct workload *workload)
{
	struct queue *queue = context;
	struct arena *arena = queue->config->arena;
	struct loaded_program *program = arena_new(arena, struct loaded_program, 1);
	const struct graph part = workload_graph(workload);
	struct weight_list weights;
	int error;

	if (!program || interface_lay_out(&program->interface, &part, workload->decoding,
					  queue->device->info.max_ranges, arena))
		return -ENOMEM;
	program->queue = queue;
	if (workload->decoding)
		program->vocabulary = decoding_vocabulary(workload->decoding, &part);
	estimate_time(program, workload);
	workload->private = program;
	workload->kernel = "program";
	weight_store_add_program(queue->store, &weights);
	error = send_program(queue, workload, &weights);
	if (error)
		release_weights(queue);
	/* Whatever the device's trouble is, the planner may try the next back end. */
	return !error || error == -ENOSPC || error == -ENOMEM ? error : -ENOTSUP;
}

static int alloc_memory(void *context, size_t bytes, void **memory, void **data)
{
	const struct queue *queue = context;
	struct npu_buffer *buffer;
	int error = buffer_create_movable(queue_is_inherited(queue) ? NULL : queue->device, bytes,
					  &buffer);

	if (error)
		return error;
	*memory = buffer;
	*data = buffer->data;
	return 0;
}

static void free_memory(void *memory)
{
	npu_buffer_destroy(memory);
}

static int evacuate_memory(void *memory)
{
	return buffer_evacuate(memory);
}

static int cpu_access(const struct workload *workload, const struct run *run, bool is_end)
{
	const struct loaded_program *program = workload->private;
	int error = 0;

	for (uint32_t i = 0; !error && i < program->interface.port_count; i++) {
		const struct port *port = &program->interface.ports[i];
		struct npu_buffer *buffer =
			buffer_find(program->queue->device, run->data[port->tensor->id],
				    tensor_bytes(port->tensor));

		if (buffer && !port->is_inner)
			error = buffer_sync(buffer,
					    port->is_written ? NPU_ACCESS_WRITE : NPU_ACCESS_READ,
					    is_end);
	}
	return error;
}

const struct backend backend_npu = {
	.name = "npu",
	.is_device = true,
	.states = &loaded_state_ops,
	.open = queue_open,
	.close = queue_close,
	.validate = validate,
	.create = load,
	.destroy = unload,
	.attach = instance_attach,
	.detach = instance_detach,
	.execute = instance_execute,
	.alloc = alloc_memory,
	.free = free_memory,
	.evacuate = evacuate_memory,
	.cpu_access = cpu_access,
	.submit = instance_submit,
	.wait = instance_wait,
	.finish = instance_finish,
};
