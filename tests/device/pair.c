// SPDX-License-Identifier: MIT
#include "pair.h"

#include <unistd.h>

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

struct npu_device *queue_test_program(struct npu_test_program text)
{
	struct drm_npu_context_create context = {};
	struct drm_npu_program_load load = { .pointer = (uintptr_t)&text, .size = sizeof(text) };
	struct drm_npu_submit submit = { .flags = DRM_NPU_SUBMIT_FENCE_FD_OUT };
	struct drm_npu_wait wait = { .deadline_ns = INT64_MAX };
	struct npu_device *device;

	text.magic = NPU_TEST_MAGIC;
	assert_ok(npu_device_open(NULL, &device));
	assert_ok(device_call(device, DRM_IOCTL_NPU_CONTEXT_CREATE, &context, "context"));
	load.context = submit.context = wait.context = context.context;
	assert_ok(device_call(device, DRM_IOCTL_NPU_PROGRAM_LOAD, &load, "load"));
	wait.seqno = load.seqno;
	assert_ok(device_call(device, DRM_IOCTL_NPU_WAIT, &wait, "wait"));
	submit.program = load.program;
	assert_ok(device_call(device, DRM_IOCTL_NPU_SUBMIT, &submit, "submit"));
	becomes_readable(submit.out_fence_fd, 2 * SILENCE_MS); /* time to reach the device */
	close(submit.out_fence_fd);
	return device;
}
