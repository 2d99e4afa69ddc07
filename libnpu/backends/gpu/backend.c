// SPDX-License-Identifier: MIT
/* The gpu back end: neighbouring operators become one list of OpenCL launches. */
#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "backends/gpu/cache.h"
#include "backends/gpu/instance.h"
#include "backends/gpu/state.h"
#include "kernels/macros.h"

static int open_gpu(const struct backend_config *config, void **context)
{
	struct gpu *gpu = arena_new(config->arena, struct gpu, 1);
	const char *number = config->variant ?: "0";
	char *end;
	size_t index = strtoul(number, &end, 10);

	if (!gpu)
		return -ENOMEM;
	if (!isdigit((unsigned char)*number) || *end)
		return fail(-EINVAL, "'%s' is not the number of a GPU", number);
	gpu->config = config;
	*context = gpu;
	return gpu_device_open(index, &gpu->device);
}

static int validate(void *context, const struct node *node)
{
	const struct gpu *gpu = context;

	return gpu_validate(gpu->device, gpu->config->weights, node);
}

static int weigh(void *context, struct node *const *nodes, uint32_t count)
{
	for (uint32_t i = 0; i < count; i++)
		if (nodes[i]->op->multiply_adds)
			return 0;
	return fail(-ENOTSUP,
		    "with no convolution or matrix product, it is not worth the transfers");
}

static int check_memory(const struct gpu_workload *work)
{
	uint64_t limit = work->gpu->config->options->max_tensor_memory, bytes = work->relay_bytes;

	for (uint32_t i = 0; i < work->slot_count; i++)
		bytes += work->slot_bytes[i];
	limit = MIN(limit, work->gpu->device->memory_bytes);
	if (bytes > limit)
		return fail(-E2BIG, "the tensors need %" PRIu64 " bytes, and the limit is %" PRIu64,
			    bytes, limit);
	return 0;
}

void gpu_report_progress(const struct gpu *gpu, size_t done, size_t total)
{
	const struct npu_plan_options *options = gpu->config->options;

	if (options->progress && total)
		options->progress(options->progress_user, done, total);
}

void gpu_note_cache_failure(struct gpu_workload *work)
{
	if (!work->cache_failure)
		work->cache_failure =
			arena_printf(work->gpu->config->arena, "%s", npu_last_error());
}

static bool is_first_with_source(const struct gpu_workload *work, const struct launch *launch)
{
	for (const struct launch *other = work->launches; other < launch; other++)
		if (!other->program && !strcmp(other->source, launch->source))
			return false;
	return true;
}

static int get_programs(struct gpu_workload *work)
{
	const struct gpu_device *device = work->gpu->device;
	struct launch *end = work->launches + work->launch_count;
	size_t missing = 0, done = 0;
	int err = 0;

	for (struct launch *launch = work->launches; launch < end; launch++) {
		launch->program = gpu_program_find(device, launch->source);
		missing += !launch->program && is_first_with_source(work, launch);
	}
	for (struct launch *launch = work->launches; !err && launch < end; launch++) {
		/* An earlier launch, or another plan, may have had the same source. */
		launch->program = launch->program ?: gpu_program_find(device, launch->source);
		if (launch->program)
			continue;
		gpu_report_progress(work->gpu, done++, missing);
		err = gpu_program_compile(device, launch->source, &launch->program);
		if (err)
			error_prefix("kernel %s", launch->kernel);
		else if (gpu_program_store(launch->program))
			gpu_note_cache_failure(work);
	}
	gpu_report_progress(work->gpu, missing, missing);
	if (done && !err)
		gpu_cache_trim();
	return err;
}

/* Each kernel once, in the order of first use: "mma+depthwise+softmax". */
static const char *name_kernels(const struct gpu_workload *work)
{
	struct arena *arena = work->gpu->config->arena;
	const char *names = "";

	for (uint32_t i = 0; names && i < work->launch_count; i++)
		if (!strstr(names, work->launches[i].kernel))
			names = arena_printf(arena, "%s%s%s", names, i ? "+" : "",
					     work->launches[i].kernel);
	return work->launch_count ? names : "view";
}

void gpu_launch_release(const struct launch *launch)
{
	uint32_t count;

	for (const struct launch *part = launch_parts(launch, &count); count--; part++)
		if (part->constants && part->owns_constants)
			opencl.ReleaseMemObject(part->constants);
	gpu_program_put(launch->program);
}

static void release_launches(struct gpu_workload *work)
{
	for (uint32_t i = 0; i < work->launch_count; i++)
		gpu_launch_release(&work->launches[i]);
}

static void destroy(void *context, struct workload *workload)
{
	struct gpu_workload *work = workload->private;

	if (!opencl_is_inherited())
		release_launches(work);
}

static int compile_in(struct gpu_workload *work, const struct workload *workload,
		      struct arena *scratch)
{
	int err = gpu_lower(work, workload, scratch);

	if (err)
		return err;
	err = gpu_chain_launches(work, workload, scratch);
	if (err)
		return err;
	err = gpu_assign_slots(work, workload, scratch);
	if (err)
		return err;
	err = check_memory(work);
	if (err)
		return err;
	if (work->gpu->config->options->flags & NPU_PLAN_TUNE) {
		err = gpu_tune(work);
		if (err)
			return err;
	}
	return get_programs(work);
}

static int compile(struct gpu_workload *work, const struct workload *workload)
{
	struct arena scratch = {};
	int err = compile_in(work, workload, &scratch);

	arena_free(&scratch);
	return err;
}

/* Lowers the limit of each launch whose kernel does not allow its work-group. */
static int limit_groups(struct gpu_workload *work, bool *all_fit)
{
	*all_fit = true;
	for (uint32_t i = 0; i < work->launch_count; i++) {
		const struct launch *launch = &work->launches[i];
		uint32_t *known = &work->group_limits[launch->position];
		size_t limit;
		int err = gpu_launch_group_limit(work->gpu, launch, &limit);

		if (err)
			return err;
		if (launch->group_size <= limit)
			continue;
		/* Launches of one position, as of a CONCATENATION, may have lowered it already. */
		if (limit < MIN_GROUP_SIZE || (*all_fit && *known && *known <= limit))
			return fail(-ENOTSUP,
				    "kernel %s needs work-groups of %zu, and the GPU allows it %zu",
				    launch->kernel, launch->group_size, limit);
		*known = MIN(*known ?: UINT32_MAX, 1u << (31 - __builtin_clz((uint32_t)limit)));
		*all_fit = false;
	}
	return 0;
}

static int offer_updates(const struct gpu_workload *work, struct workload *workload)
{
	workload->updated_inputs =
		arena_new(work->gpu->config->arena, const struct tensor *, workload->output_count);
	if (!workload->updated_inputs)
		return -ENOMEM;
	for (uint32_t i = 0; i < work->journal_count; i++)
		workload->updated_inputs[work->journals[i].output] =
			workload->inputs[work->journals[i].input];
	return 0;
}

static int create(void *context, struct workload *workload)
{
	struct gpu *gpu = context;
	struct gpu_workload *work = arena_new(gpu->config->arena, struct gpu_workload, 1);
	uint32_t *group_limits = arena_new(gpu->config->arena, uint32_t, workload->node_count);
	bool all_fit = false;
	int err = 0;

	if (!work || !group_limits)
		return -ENOMEM;
	workload->private = work;
	/* A kernel's limit is known once it is compiled, and its size is compiled into it. */
	while (!err && !all_fit) {
		release_launches(work);
		*work = (struct gpu_workload){ .gpu = gpu,
					       .group_limits = group_limits,
					       .cache_failure = work->cache_failure };
		err = compile(work, workload);
		if (!err)
			err = limit_groups(work, &all_fit);
	}
	if (!err) {
		workload->kernel = name_kernels(work);
		workload->note = work->cache_failure;
		err = workload->kernel ? offer_updates(work, workload) : -ENOMEM;
	}
	if (err)
		destroy(gpu, workload);
	return err;
}

const struct backend backend_gpu = {
	.name = "gpu",
	.is_device = true,
	.takes_fused_layers = true,
	.states = &gpu_state_ops,
	.open = open_gpu,
	.validate = validate,
	.weigh = weigh,
	.create = create,
	.destroy = destroy,
	.attach = gpu_instance_attach,
	.detach = gpu_instance_detach,
	.execute = gpu_instance_execute,
	.alloc = gpu_host_alloc,
	.free = gpu_host_free,
	.evacuate = gpu_host_evacuate,
};
