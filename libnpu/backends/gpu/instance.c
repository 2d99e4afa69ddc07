// SPDX-License-Identifier: MIT
#include "backends/gpu/instance.h"

#include <stdlib.h>

#include "kernels/macros.h"
#include "util/memory.h"

#define TIMED_LAUNCHES 8

static int create_kernel(struct gpu_instance *instance, uint32_t index)
{
	const struct launch *launch = &instance->work->launches[index];
	cl_uint next = 0;
	cl_int status;
	cl_kernel kernel = opencl.CreateKernel(launch->program->program, launch->kernel, &status);

	instance->kernels[index] = kernel;
	for (; !status && next < launch->operand_count; next++)
		status = opencl.SetKernelArg(kernel, next, sizeof(cl_mem),
					     &instance->slots[launch->operands[next].slot]);
	if (!status && launch->constants)
		status = opencl.SetKernelArg(kernel, next++, sizeof(cl_mem), &launch->constants);
	if (!status && launch->number_count)
		status = opencl.SetKernelArg(kernel, next, launch->number_count * sizeof(int32_t),
					     launch->numbers);
	return opencl_check(status, "cannot create a kernel");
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
		err = memory_charge(work->slot_bytes[i]);
		if (err)
			return err;
		instance->slots[i] =
			opencl.CreateBuffer(device->context, CL_MEM_READ_WRITE,
					    MAX(work->slot_bytes[i], 1), NULL, &status);
		err = opencl_check(status, "cannot hold the tensors");
	}
	for (uint32_t i = 0; !err && i < work->launch_count; i++)
		err = create_kernel(instance, i);
	return err;
}

static void release_resources(const struct gpu_instance *instance)
{
	for (uint32_t i = 0; instance->kernels && i < instance->work->launch_count; i++)
		if (instance->kernels[i])
			opencl.ReleaseKernel(instance->kernels[i]);
	for (uint32_t i = 0; instance->slots && i < instance->work->slot_count; i++)
		if (instance->slots[i])
			opencl.ReleaseMemObject(instance->slots[i]);
	if (instance->queue)
		opencl.ReleaseCommandQueue(instance->queue);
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

static int transfer(const struct gpu_instance *instance, const struct run *run,
		    const struct tensor *tensor, const struct launch_operand *operand, bool uploads)
{
	cl_mem buffer = instance->slots[operand->slot];
	size_t bytes = tensor_bytes(tensor);
	void *data = run->data[tensor->id];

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

static int run_on_gpu(const struct gpu_instance *instance, const struct workload *workload,
		      const struct run *run)
{
	const struct gpu_workload *work = instance->work;
	int err = 0;

	for (uint32_t i = 0; !err && i < workload->input_count; i++)
		err = transfer(instance, run, workload->inputs[i], &work->inputs[i], true);
	for (uint32_t i = 0; !err && i < work->launch_count; i++)
		err = gpu_instance_launch(instance, i, NULL);
	for (uint32_t i = 0; !err && i < workload->output_count; i++)
		err = transfer(instance, run, workload->outputs[i], &work->outputs[i], false);
	if (err)
		return err;
	return opencl_check(opencl.Finish(instance->queue), "cannot wait for the GPU");
}

/* The GPU never writes what the workload reads, so the CPU can start again from the inputs. */
int gpu_instance_execute(const struct workload *workload, const struct run *run, void *state)
{
	const struct gpu_instance *instance = state;
	int err = opencl_check_owner();

	if (err)
		return err;
	err = run_on_gpu(instance, workload, run);
	/* Transfers that are queued still use the runner's memory. */
	if (err)
		opencl.Finish(instance->queue);
	return err;
}
