// SPDX-License-Identifier: MIT
/*
 * Times the gpu back end with and without its transfers, and prints one JSON object.
 *   gpu_time MODEL BATCH [--fp16] [--launches]   the last adds each kernel's time, on stderr
 *   gpu_time --transpose SIDE                    a square of floats
 */
#include <err.h>
#include <npu/npu.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "backends/gpu/instance.h"
#include "runtime/runner.h"

#define WARMUP_RUNS 20
#define RUNS 201
#define MAX_INPUTS 8

static int must(int result)
{
	if (result < 0)
		errx(EXIT_FAILURE, "%s", npu_last_error());
	return result;
}

static double now_ms(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return (double)time.tv_sec * 1e3 + (double)time.tv_nsec / 1e6;
}

static int by_value(const void *a, const void *b)
{
	double difference = *(const double *)a - *(const double *)b;

	return (difference > 0) - (difference < 0);
}

static double median_ms(int (*run)(struct npu_runner *runner), struct npu_runner *runner)
{
	double times[RUNS];

	for (int i = 0; i < WARMUP_RUNS; i++)
		must(run(runner));
	for (int i = 0; i < RUNS; i++) {
		double start = now_ms();

		must(run(runner));
		times[i] = now_ms() - start;
	}
	qsort(times, RUNS, sizeof(*times), by_value);
	return times[RUNS / 2];
}

static const struct gpu_instance *instance_of(const struct npu_runner *runner)
{
	return runner->frame->steps[0].state;
}

/* The host's time in the driver, over all resident runs. */
static double launching_ms;

/* The inputs are still on the device from the last whole run. */
static int run_resident(struct npu_runner *runner)
{
	const struct gpu_instance *instance = instance_of(runner);
	const double start = now_ms();

	for (uint32_t i = 0; i < instance->work->launch_count; i++)
		must(gpu_instance_launch(instance, i, NULL));
	launching_ms += now_ms() - start;
	return opencl_check(opencl.Finish(instance->queue), "cannot wait");
}

static double launch_us(const struct gpu_instance *instance, uint32_t index)
{
	cl_ulong start = 0, end = 0;
	cl_event event;

	must(gpu_instance_launch(instance, index, &event));
	must(opencl_check(opencl.Finish(instance->queue), "cannot wait"));
	opencl.GetEventProfilingInfo(event, CL_PROFILING_COMMAND_START, sizeof(start), &start,
				     NULL);
	opencl.GetEventProfilingInfo(event, CL_PROFILING_COMMAND_END, sizeof(end), &end, NULL);
	opencl.ReleaseEvent(event);
	return (double)(end - start) / 1e3;
}

static void print_launches(const struct npu_runner *runner)
{
	struct gpu_instance instance = *instance_of(runner);
	const struct gpu_device *device = instance.work->gpu->device;
	cl_int status;

	instance.queue = opencl.CreateCommandQueue(device->context, device->id,
						   CL_QUEUE_PROFILING_ENABLE, &status);
	must(opencl_check(status, "cannot create a queue"));
	for (uint32_t i = 0; i < instance.work->launch_count; i++) {
		const struct launch *launch = &instance.work->launches[i];
		const struct tensor *weights = node_input(launch->node, 1);
		double times[9];

		for (size_t k = 0; k < 9; k++)
			times[k] = launch_us(&instance, i);
		qsort(times, 9, sizeof(*times), by_value);
		fprintf(stderr, "%3u %-10s %-18s %-18s %6zu x %3zu %9.1f us\n", i, launch->kernel,
			shape_text(&launch->node->outputs[0]->shape).text,
			weights ? shape_text(&weights->shape).text : "", launch->groups,
			launch->group_size, times[4]);
	}
	opencl.ReleaseCommandQueue(instance.queue);
}

static struct npu_model *make_transpose(int32_t side)
{
	static const int32_t order[] = { 1, 0 };
	struct npu_tensor_info square =
		NPU_INIT(npu_tensor_info, .type = NPU_TYPE_FLOAT32, .shape = { 2, { side, side } });
	struct npu_tensor_info list = NPU_INIT(npu_tensor_info, .type = NPU_TYPE_INT32,
					       .shape = { 1, { 2 } }, .bytes = sizeof(order));
	struct npu_builder *builder;
	struct npu_model *model;
	int32_t inputs[2], output;

	must(npu_builder_create(&builder));
	inputs[0] = must(npu_builder_add_tensor(builder, &square, NULL));
	inputs[1] = must(npu_builder_add_tensor(builder, &list, order));
	output = must(npu_builder_add_tensor(builder, &square, NULL));
	must(npu_builder_add_operator(builder, &NPU_INIT(npu_operator_info, .name = "TRANSPOSE",
							 .inputs = inputs, .input_count = 2,
							 .outputs = &output, .output_count = 1)));
	must(npu_builder_add_input(builder, inputs[0]));
	must(npu_builder_add_output(builder, output));
	must(npu_builder_finish(builder, &model));
	npu_builder_destroy(builder);
	return model;
}

/* Zeros can run faster than real data. Ones serve as ids and as a mask. */
static void fill_input(struct npu_runner *runner, size_t index)
{
	struct npu_tensor_info info = NPU_INIT(npu_tensor_info);
	void *data = npu_runner_input(runner, index);

	must(npu_plan_input_info(runner->plan, index, &info));
	for (size_t i = 0; i < info.bytes / npu_type_size(info.type); i++) {
		if (info.type == NPU_TYPE_FLOAT32)
			((float *)data)[i] = (float)drand48();
		else if (info.type == NPU_TYPE_INT64)
			((int64_t *)data)[i] = 1;
		else if (info.type == NPU_TYPE_INT32)
			((int32_t *)data)[i] = 1;
		else
			((uint8_t *)data)[i] = (uint8_t)lrand48();
	}
}

/* Gives every input the batch. */
static size_t shapes_for_batch(struct npu_model *model, int32_t batch,
			       struct npu_input_shape shapes[MAX_INPUTS])
{
	const size_t count = npu_model_input_count(model);

	if (count > MAX_INPUTS)
		errx(EXIT_FAILURE, "the model has more than %d inputs", MAX_INPUTS);
	for (uint32_t i = 0; i < count; i++) {
		struct npu_tensor_info input = NPU_INIT(npu_tensor_info);

		must(npu_model_input_info(model, i, &input));
		shapes[i] = (struct npu_input_shape){ i, input.shape };
		shapes[i].shape.dims[0] = batch;
	}
	return count;
}

static bool has_option(char **argv, const char *option)
{
	while (*argv && strcmp(*argv, option) != 0)
		argv++;
	return *argv;
}

int main(int argc, char **argv)
{
	struct npu_plan_options options =
		NPU_INIT(npu_plan_options, .backends = "gpu", .flags = NPU_PLAN_STRICT);
	int32_t size = argc > 2 ? (int32_t)strtol(argv[2], NULL, 10) : 0;
	struct npu_input_shape shapes[MAX_INPUTS];
	struct gpu_device *device;
	struct npu_runner *runner;
	struct npu_model *model;
	struct npu_plan *plan;
	double plan_ms, whole_ms;

	if (size < 1)
		errx(2, "usage: gpu_time MODEL BATCH [OPTION]..., or gpu_time --transpose SIDE");
	if (!strcmp(argv[1], "--transpose"))
		model = make_transpose(size);
	else
		must(npu_model_load_file(argv[1], NULL, &model));
	options.shapes = shapes;
	options.shape_count = shapes_for_batch(model, size, shapes);
	options.flags |= has_option(argv, "--fp16") ? NPU_PLAN_FP16 : 0;

	must(gpu_device_open(0, &device));
	plan_ms = now_ms();
	must(npu_plan_create(model, &options, &plan));
	must(npu_runner_create(plan, NULL, &runner));
	plan_ms = now_ms() - plan_ms;
	for (size_t i = 0; i < options.shape_count; i++)
		fill_input(runner, i);
	whole_ms = median_ms(npu_runner_run, runner);
	printf("{\"plan_ms\": %.1f, \"with_transfers_ms\": %.4f, \"resident_ms\": %.4f", plan_ms,
	       whole_ms, median_ms(run_resident, runner));
	printf(", \"launches\": %u, \"launching_ms\": %.4f}\n",
	       instance_of(runner)->work->launch_count, launching_ms / (WARMUP_RUNS + RUNS));
	if (has_option(argv, "--launches"))
		print_launches(runner);
	npu_runner_destroy(runner);
	npu_plan_destroy(plan);
	npu_model_destroy(model);
	return 0;
}
