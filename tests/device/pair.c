// SPDX-License-Identifier: MIT
#include "pair.h"

#include <unistd.h>

#include "backends/npu/queue.h"
#include "runtime/plan.h"

const struct npu_plan_options strict = { sizeof(strict), .flags = NPU_PLAN_STRICT };
const struct npu_plan_options lenient = { sizeof(lenient) };
const struct npu_plan_options on_cpu = { sizeof(on_cpu), .backends = "cpu", .threads = 1 };

struct pair pair_create(struct net *net, const struct npu_plan_options *options)
{
	struct pair pair = { net };
	struct npu_plan *plan;

	net_plan(net, options);
	pair.runner = net->runner;
	assert_ok(npu_plan_create(net->model, &on_cpu, &plan));
	assert_ok(npu_runner_create(plan, NULL, &pair.twin));
	npu_plan_destroy(plan);
	return pair;
}

void pair_destroy(struct pair pair)
{
	npu_runner_destroy(pair.twin);
	net_destroy(pair.net);
}

void pair_fill(struct pair pair)
{
	fill_inputs(pair.net->plan, pair.twin, pair.runner);
	assert_ok(npu_runner_run(pair.twin));
}

void pair_compare(struct pair pair)
{
	assert_same_outputs(pair.net->plan, pair.runner, pair.twin);
}

void pair_check(struct pair pair)
{
	pair_fill(pair);
	assert_ok(npu_runner_run(pair.runner));
	pair_compare(pair);
}

struct npu_workload_info workload_of(const struct net *net, size_t index)
{
	struct npu_workload_info info = NPU_INIT(npu_workload_info);

	assert_ok(npu_plan_workload_info(net->plan, index, &info));
	return info;
}

uint64_t program_bytes_of(const struct npu_plan *plan)
{
	struct drm_npu_memory_info memory;
	struct drm_npu_query query = { .type = DRM_NPU_QUERY_MEMORY,
				       .size = sizeof(memory),
				       .pointer = (uintptr_t)&memory };

	assert_ok(device_call(plan_device(plan), DRM_IOCTL_NPU_QUERY, &query, "query"));
	return memory.program_charged;
}

/* Returns the job's fence. */
static int send_test_program(const struct queue *queue, struct npu_test_program text)
{
	struct drm_npu_submit submit = { .context = queue->context,
					 .flags = DRM_NPU_SUBMIT_FENCE_FD_OUT };

	text.magic = NPU_TEST_MAGIC;
	assert_ok(queue_load(
		queue,
		(struct drm_npu_program_load){ .pointer = (uintptr_t)&text, .size = sizeof(text) },
		&submit.program));
	assert_ok(device_call(queue->device, DRM_IOCTL_NPU_SUBMIT, &submit, "submit"));
	return submit.out_fence_fd;
}

void hold_up(const struct npu_plan *plan, uint32_t microseconds)
{
	if (plan_device(plan))
		close(send_test_program(plan->candidates->context,
					(struct npu_test_program){ .delay_us = microseconds }));
}

struct npu_device *queue_test_program(struct npu_test_program text)
{
	struct drm_npu_context_create context = {};
	struct queue queue = {};
	int fence;

	assert_ok(npu_device_open(NULL, &queue.device));
	assert_ok(device_call(queue.device, DRM_IOCTL_NPU_CONTEXT_CREATE, &context, "context"));
	queue.context = context.context;
	fence = send_test_program(&queue, text);
	becomes_readable(fence, 2 * SILENCE_MS); /* time to reach the device */
	close(fence);
	return queue.device;
}
