// SPDX-License-Identifier: MIT
#include "backends/gpu/instance.h"

#include <stdlib.h>
#include <string.h>

#include "kernels/macros.h"
#include "util/memory.h"

#define TIMED_LAUNCHES 8

static cl_int set_arguments(const struct gpu_instance *instance, const struct launch *part,
			    cl_kernel kernel, cl_uint *next)
{
	cl_int status = CL_SUCCESS;

	for (uint32_t i = 0; !status && i < part->operand_count; i++)
		if (!part->operands[i].is_implied)
			status = opencl.SetKernelArg(kernel, (*next)++, sizeof(cl_mem),
						     &instance->slots[part->operands[i].slot]);
	if (!status && part->constants)
		status = opencl.SetKernelArg(kernel, (*next)++, sizeof(cl_mem), &part->constants);
	if (!status && part->number_count)
		status = opencl.SetKernelArg(kernel, (*next)++,
					     part->number_count * sizeof(int32_t), part->numbers);
	return status;
}

int gpu_instance_set_arguments(const struct gpu_instance *instance)
{
	cl_int status = CL_SUCCESS;

	for (uint32_t i = 0, count; !status && i < instance->work->launch_count; i++) {
		const struct launch *parts = launch_parts(&instance->work->launches[i], &count);
		cl_uint next = 0;

		for (uint32_t k = 0; !status && k < count; k++)
			status = set_arguments(instance, &parts[k], instance->kernels[i], &next);
		if (!status && instance->work->launches[i].is_relay)
			status = opencl.SetKernelArg(instance->kernels[i], next, sizeof(cl_mem),
						     &instance->relay_room);
	}
	return opencl_check(status, "cannot give a kernel its arguments");
}

static int create_kernel(struct gpu_instance *instance, uint32_t index)
{
	const struct launch *launch = &instance->work->launches[index];
	cl_int status;

	instance->kernels[index] =
		opencl.CreateKernel(launch->program->program, launch->kernel, &status);
	return opencl_check(status, "cannot create a kernel");
}

static int make_relay_room(struct gpu_instance *instance)
{
	const struct gpu_workload *work = instance->work;
	int err = memory_charge(work->relay_bytes);
	cl_int status;

	if (err)
		return err;
	instance->relay_room = opencl.CreateBuffer(work->gpu->device->context, CL_MEM_READ_WRITE,
						   work->relay_bytes, NULL, &status);
	if (!status)
		status = opencl.EnqueueFillBuffer(instance->queue, instance->relay_room, "", 1, 0,
						  COUNTERS_BYTES, 0, NULL, NULL);
	return opencl_check(status, "cannot hold the tensors");
}

static int take_resources(struct gpu_instance *instance, cl_command_queue_properties properties)
{
	const struct gpu_workload *work = instance->work;
	const struct gpu_device *device = work->gpu->device;
	cl_int status;
	int err;

	instance->queue =
		opencl.CreateCommandQueue(device->context, device->id, properties, &status);
	err = opencl_check(status, "cannot create a queue");
	for (uint32_t i = 0; !err && i < work->slot_count; i++) {
		if (!work->slot_bytes[i])
			continue;
		err = memory_charge(work->slot_bytes[i]);
		if (err)
			return err;
		instance->slots[i] = opencl.CreateBuffer(device->context, CL_MEM_READ_WRITE,
							 work->slot_bytes[i], NULL, &status);
		err = opencl_check(status, "cannot hold the tensors");
	}
	if (!err && work->relay_bytes)
		err = make_relay_room(instance);
	for (uint32_t i = 0; !err && i < work->launch_count; i++)
		err = create_kernel(instance, i);
	/* A decoding's arguments are known at its first step. */
	return err || work->decoding ? err : gpu_instance_set_arguments(instance);
}

static void release_resources(const struct gpu_instance *instance)
{
	for (uint32_t i = 0; instance->kernels && i < instance->work->launch_count; i++)
		if (instance->kernels[i])
			opencl.ReleaseKernel(instance->kernels[i]);
	for (uint32_t i = 0; instance->slots && i < instance->work->slot_count; i++)
		if (instance->slots[i] && instance->work->slot_bytes[i])
			opencl.ReleaseMemObject(instance->slots[i]);
	if (instance->relay_room)
		opencl.ReleaseMemObject(instance->relay_room);
	if (instance->queue)
		opencl.ReleaseCommandQueue(instance->queue);
}

/* A transfer to pinned memory does not make the host wait. */
static int take_host_memory(struct gpu_instance *instance, const struct workload *workload)
{
	const struct gpu_workload *work = instance->work;
	const uint32_t logits = workload->decoding ? workload->decoding->ports.logits : NO_PORT;
	const size_t logit_bytes = logits == NO_PORT ? 0 : tensor_bytes(workload->outputs[logits]);
	size_t bytes = work->report.bytes + logit_bytes;
	void *data;

	for (uint32_t i = 0; i < workload->output_count; i++)
		bytes += workload->outputs[i]->is_state ? tensor_bytes(workload->outputs[i]) : 0;
	if (!bytes)
		return 0;
	if (gpu_host_alloc((void *)work->gpu, bytes, &instance->pinned, &data))
		data = arena_alloc(&instance->arena, bytes, 1);
	if (!data)
		return -ENOMEM;
	instance->report = work->report.bytes ? data : NULL;
	instance->logits = (char *)data + work->report.bytes;
	instance->new_state = (char *)instance->logits + logit_bytes;
	return 0;
}

int gpu_instance_attach(const struct workload *workload, struct run *run, void **state)
{
	struct gpu_instance *instance = calloc(1, sizeof(*instance));
	int err = -ENOMEM;

	if (!instance)
		return fail_no_memory();
	instance->work = workload->private;
	instance->slots = arena_new(&instance->arena, cl_mem, instance->work->slot_count);
	instance->kernels = arena_new(&instance->arena, cl_kernel, instance->work->launch_count);
	if (instance->slots && instance->kernels)
		err = opencl_check_owner();
	if (!err)
		err = take_host_memory(instance, workload);
	if (!err)
		err = take_resources(instance, 0);
	if (err)
		gpu_instance_detach(workload, instance);
	else
		*state = instance;
	return err;
}

void gpu_instance_detach(const struct workload *workload, void *state)
{
	struct gpu_instance *instance = state;

	if (!opencl_is_inherited())
		release_resources(instance);
	if (instance->pinned)
		gpu_host_free(instance->pinned);
	arena_free(&instance->arena);
	free(instance);
}

int gpu_instance_launch(const struct gpu_instance *instance, uint32_t index, cl_event *event)
{
	const struct launch *launch = &instance->work->launches[index];
	size_t items = launch->groups * launch->group_size;

	return opencl_check(opencl.EnqueueNDRangeKernel(instance->queue, instance->kernels[index],
							1, NULL, &items, &launch->group_size, 0,
							NULL, event),
			    "cannot launch a kernel");
}

int gpu_instance_launch_all(const struct gpu_instance *instance)
{
	int err = 0;

	for (uint32_t i = 0; !err && i < instance->work->launch_count; i++)
		err = gpu_instance_launch(instance, i, NULL);
	return err;
}

int gpu_instance_wait(const struct gpu_instance *instance, int err)
{
	const cl_int status = opencl.Finish(instance->queue);

	return err ?: opencl_check(status, "cannot wait for the GPU");
}

int gpu_launch_group_limit(const struct gpu *gpu, const struct launch *launch, size_t *limit)
{
	cl_int status;
	cl_kernel kernel = opencl.CreateKernel(launch->program->program, launch->kernel, &status);

	if (status)
		return opencl_check(status, "cannot create a kernel");
	status = opencl.GetKernelWorkGroupInfo(kernel, gpu->device->id, CL_KERNEL_WORK_GROUP_SIZE,
					       sizeof(*limit), limit, NULL);
	opencl.ReleaseKernel(kernel);
	return opencl_check(status, "cannot ask for a kernel's largest work-group");
}

static int time_launch(const struct gpu_instance *instance, cl_ulong *least_ns)
{
	cl_event events[TIMED_LAUNCHES];
	cl_int status = CL_SUCCESS;
	uint32_t count = 0;
	int err;

	for (uint32_t i = 0; !status && i < instance->work->slot_count; i++)
		status = opencl.EnqueueFillBuffer(instance->queue, instance->slots[i], "", 1, 0,
						  instance->work->slot_bytes[i], 0, NULL, NULL);
	err = opencl_check(status, "cannot clear the tensors");
	while (!err && count < TIMED_LAUNCHES &&
	       !(err = gpu_instance_launch(instance, 0, &events[count])))
		count++;
	status = opencl.Finish(instance->queue);
	*least_ns = UINT64_MAX;
	for (uint32_t i = 0; i < count; i++) {
		cl_ulong start = 0, end = 0;

		if (!status)
			status = opencl.GetEventProfilingInfo(events[i], CL_PROFILING_COMMAND_START,
							      sizeof(start), &start, NULL);
		if (!status)
			status = opencl.GetEventProfilingInfo(events[i], CL_PROFILING_COMMAND_END,
							      sizeof(end), &end, NULL);
		*least_ns = MIN(*least_ns, end - start);
		opencl.ReleaseEvent(events[i]);
	}
	if (err)
		return err;
	return opencl_check(status, "cannot time a kernel");
}

int gpu_launch_time(const struct gpu *gpu, struct launch launch, cl_ulong *least_ns)
{
	size_t slot_bytes[MAX_OPERANDS];
	struct gpu_workload work = { .gpu = gpu,
				     .launches = &launch,
				     .launch_count = 1,
				     .slot_bytes = slot_bytes,
				     .slot_count = launch.operand_count };
	cl_mem slots[MAX_OPERANDS] = {};
	cl_kernel kernel = NULL;
	struct gpu_instance instance = { .work = &work, .slots = slots, .kernels = &kernel };
	int err;

	for (uint32_t i = 0; i < launch.operand_count; i++) {
		launch.operands[i].slot = i;
		slot_bytes[i] = launch.operands[i].bytes;
	}
	err = take_resources(&instance, CL_QUEUE_PROFILING_ENABLE);
	if (!err)
		err = time_launch(&instance, least_ns);
	release_resources(&instance);
	return err;
}

int gpu_instance_transfer(const struct gpu_instance *instance, const struct launch_operand *operand,
			  void *data, size_t bytes, bool uploads)
{
	cl_mem buffer = bytes ? instance->slots[operand->slot] : NULL;

	if (!bytes)
		return 0;
	if (uploads)
		return opencl_check(opencl.EnqueueWriteBuffer(instance->queue, buffer, CL_FALSE, 0,
							      bytes, data, 0, NULL, NULL),
				    "cannot upload an input");
	return opencl_check(opencl.EnqueueReadBuffer(instance->queue, buffer, CL_FALSE, 0, bytes,
						     data, 0, NULL, NULL),
			    "cannot download an output");
}

static int transfer(const struct gpu_instance *instance, const struct run *run,
		    const struct tensor *tensor, const struct launch_operand *operand, bool uploads)
{
	return gpu_instance_transfer(instance, operand, run->data[tensor->id], tensor_bytes(tensor),
				     uploads);
}

int gpu_instance_fetch_state(const struct gpu_instance *instance, const struct workload *workload)
{
	char *next = instance->new_state;
	int err = 0;

	for (uint32_t i = 0; !err && i < workload->output_count; i++) {
		const struct tensor *tensor = workload->outputs[i];

		if (!tensor->is_state)
			continue;
		err = gpu_instance_transfer(instance, &instance->work->outputs[i], next,
					    tensor_bytes(tensor), false);
		next += tensor_bytes(tensor);
	}
	return err;
}

void gpu_instance_keep_state(const struct gpu_instance *instance, const struct workload *workload,
			     const struct run *run)
{
	const char *next = instance->new_state;

	for (uint32_t i = 0; i < workload->output_count; i++) {
		const struct tensor *tensor = workload->outputs[i];

		if (!tensor->is_state)
			continue;
		memcpy(run->data[tensor->id], next, tensor_bytes(tensor));
		next += tensor_bytes(tensor);
	}
}

/* Whether the caller has given the input and the output one memory. */
static bool is_in_place(const struct workload *workload, const struct run *run,
			const struct journal *journal)
{
	return run->data[workload->inputs[journal->input]->id] ==
	       run->data[workload->outputs[journal->output]->id];
}

static bool has_journal(const struct workload *workload, const struct run *run, uint32_t port,
			bool is_input)
{
	const struct gpu_workload *work = workload->private;

	for (const struct journal *journal = work->journals;
	     journal < work->journals + work->journal_count; journal++)
		if ((is_input ? journal->input : journal->output) == port)
			return is_in_place(workload, run, journal);
	return false;
}

static int upload_inputs(const struct gpu_instance *instance, const struct workload *workload,
			 const struct run *run)
{
	const bool keeps_caches = instance->has_caches && run->has_same_caches;
	int err = 0;

	for (uint32_t i = 0; !err && i < workload->input_count; i++)
		if (!keeps_caches || !has_journal(workload, run, i, true))
			err = transfer(instance, run, workload->inputs[i],
				       &instance->work->inputs[i], true);
	return err;
}

/* A new buffer holds anything, and one with a fault keeps it. */
static int clear_report(const struct gpu_instance *instance)
{
	static const uint32_t no_fault = NO_FAULT;
	const struct launch_operand *report = &instance->work->report;

	if (!report->bytes || *instance->report == NO_FAULT)
		return 0;
	return opencl_check(opencl.EnqueueFillBuffer(instance->queue, instance->slots[report->slot],
						     &no_fault, sizeof(no_fault), 0, report->bytes,
						     0, NULL, NULL),
			    "cannot clear the report");
}

static int run_on_gpu(const struct gpu_instance *instance, const struct workload *workload,
		      const struct run *run)
{
	const struct gpu_workload *work = instance->work;
	int err = clear_report(instance);

	if (!err)
		err = upload_inputs(instance, workload, run);
	if (!err)
		err = gpu_instance_launch_all(instance);
	for (uint32_t i = 0; !err && i < workload->output_count; i++)
		if (!workload->outputs[i]->is_state && !has_journal(workload, run, i, false))
			err = transfer(instance, run, workload->outputs[i], &work->outputs[i],
				       false);
	if (!err)
		err = gpu_instance_fetch_state(instance, workload);
	if (!err)
		err = gpu_instance_transfer(instance, &work->report, instance->report,
					    work->report.bytes, false);
	return gpu_instance_wait(instance, err);
}

int gpu_instance_check_report(const struct gpu_instance *instance, const struct workload *workload)
{
	const uint32_t fault = instance->report ? *instance->report : NO_FAULT;
	const struct tensor *table;
	const struct node *node;
	bool is_embedding;

	if (fault == NO_FAULT)
		return 0;
	if (fault >= workload->node_count)
		return fail(-EIO, "the GPU's report is damaged");
	node = instance->work->nodes[fault];
	is_embedding = node->op->code == OP_EMBEDDING_LOOKUP;
	table = node->inputs[is_embedding];
	error_set("an index in '%s' is out of range for '%s' %s", node->inputs[!is_embedding]->name,
		  table->name, shape_text(&table->shape).text);
	return node_blame(node, -EINVAL);
}

static void replay(const struct journal *journal, const uint32_t *report,
		   const struct tensor *tensor, char *data)
{
	const size_t size = npu_type_size(tensor->type);
	const size_t last = (tensor_bytes(tensor) - journal->piece_bytes) / size;
	const char *piece = (const char *)(report + journal->values);

	for (size_t i = 0; i < journal->pieces; i++, piece += journal->piece_bytes)
		if (report[journal->places + i] <= last)
			memcpy(data + report[journal->places + i] * size, piece,
			       journal->piece_bytes);
}

/* What the workload reads changes only once all is done, so the CPU can start again from it. */
int gpu_instance_execute(const struct workload *workload, const struct run *run, void *state)
{
	struct gpu_instance *instance = state;
	const struct gpu_workload *work = instance->work;
	int err = opencl_check_owner();

	if (err)
		return err;
	if (work->decoding)
		return gpu_instance_step(instance, workload, run);
	err = run_on_gpu(instance, workload, run);
	if (!err)
		err = gpu_instance_check_report(instance, workload);
	instance->has_caches = !err;
	if (err && instance->report)
		*instance->report = 0;
	if (err)
		return err;
	gpu_instance_keep_state(instance, workload, run);
	for (uint32_t i = 0; i < work->journal_count; i++) {
		const struct tensor *tensor = workload->outputs[work->journals[i].output];

		if (is_in_place(workload, run, &work->journals[i]))
			replay(&work->journals[i], instance->report, tensor, run->data[tensor->id]);
	}
	return 0;
}
