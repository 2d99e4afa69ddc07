// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Programs: the kernel's copy of each, and the charge for what it takes inside the device. */

#include <linux/slab.h>

#include "npu_array.h"
#include "npu_client.h"
#include "npu_program.h"
#include "npu_trace.h"

static struct npu_client_engine *npu_program_usage(const struct npu_program *program)
{
	return &program->client->engines[program->engine_id];
}

/* Replaces the charges for the program, and for the weights that it shares with others. */
int npu_program_charge(struct npu_program *program, u64 memory, u64 shared_memory)
{
	struct npu_client_engine *usage = npu_program_usage(program);
	struct npu_quota *quota = program->client->device->quota;
	int ret;

	/* These come from the device, and could make the sum overflow. */
	if (max(memory, shared_memory) > quota->total.programs)
		return -ENOSPC;
	ret = npu_quota_charge_programs(quota, &program->client->account,
					memory - program->memory_charged + shared_memory -
						usage->shared_memory);
	if (ret)
		return ret;
	program->memory_charged = memory;
	usage->shared_memory = shared_memory;
	return 0;
}

/*
 * A refused load may have packed weights that other programs keep. They are charged even past the
 * quota, or each further load would be offered the same room again.
 */
void npu_program_charge_refused(struct npu_program *program, u64 shared_memory)
{
	struct npu_client_engine *usage = npu_program_usage(program);
	struct npu_quota *quota = program->client->device->quota;

	npu_program_uncharge(program, U64_MAX);
	if (shared_memory > quota->total.programs)
		return;
	npu_quota_force_programs(quota, &program->client->account,
				 shared_memory - usage->shared_memory);
	usage->shared_memory = shared_memory;
}

/* For a program that has left the device. The charge for weights can only fall. */
void npu_program_uncharge(struct npu_program *program, u64 shared_memory)
{
	npu_program_charge(program, 0,
			   min(shared_memory, npu_program_usage(program)->shared_memory));
}

/* Returns the memory that the load may take. A program keeps its own through a reset. */
u64 npu_program_begin_load(struct npu_program *program, u64 epoch)
{
	struct npu_client_engine *usage = npu_program_usage(program);
	struct npu_client *client = program->client;

	if (!program->counted)
		usage->programs++;
	program->counted = true;
	program->epoch = epoch;
	if (usage->shared_epoch != epoch)
		npu_program_charge(program, program->memory_charged, 0);
	usage->shared_epoch = epoch;
	return npu_quota_program_room(client->device->quota, &client->account) +
	       program->memory_charged;
}

static void npu_program_destroy(struct npu_program *program)
{
	for (u32 i = 0; i < program->range_count; i++)
		npu_mapping_put(program->ranges[i].mapping);
	kfree(program);
}

/* Called by the engine, once the device has forgotten the program. */
void npu_program_free(struct npu_program *program)
{
	trace_npu_program_unload(program->guid, program->client->id, program->engine_id,
				 program->id, program->ranges[0].size);
	if (program->counted)
		npu_program_uncharge(program, --npu_program_usage(program)->programs ? U64_MAX : 0);
	npu_program_destroy(program);
}

static int npu_program_find_weights(struct npu_program *program, struct drm_file *file,
				    const struct drm_npu_range *weights)
{
	for (u32 i = 1; i < program->range_count; i++, weights++) {
		int ret;

		if (weights->flags != DRM_NPU_RANGE_READ)
			return -EINVAL;
		ret = npu_range_lookup(&program->ranges[i], file, weights);
		if (ret)
			return ret;
		/* A shadow is filled for jobs only, and a reset makes the device read again. */
		if (npu_bo_is_foreign(program->ranges[i].mapping->bo))
			return -EINVAL;
	}
	return 0;
}

static int npu_program_copy(struct npu_program *program, const struct drm_npu_program_load *args)
{
	struct npu_bo *bo = npu_bo_create(program->client, args->size);
	struct npu_mapping *mapping;
	int ret;

	if (IS_ERR(bo))
		return PTR_ERR(bo);
	ret = npu_bo_copy_from_user(bo, u64_to_user_ptr(args->pointer), args->size);
	mapping = ret ? ERR_PTR(ret) : npu_mapping_create(program->client, bo);
	drm_gem_object_put(&bo->base);
	if (IS_ERR(mapping))
		return PTR_ERR(mapping);

	program->ranges[0].mapping = mapping;
	program->ranges[0].size = args->size;
	program->ranges[0].flags = DRM_NPU_RANGE_READ;
	return 0;
}

/* Copies the user's bytes. The reference is dropped with npu_engine_put_program(). */
struct npu_program *npu_program_create(struct drm_file *file, u32 engine_id, u64 id,
				       const struct drm_npu_program_load *args)
{
	const u32 range_count = 1 + args->weights.count;
	struct drm_npu_range *weights __free(kfree) =
		npu_array_read(&args->weights, sizeof(*weights), NPU_PROTO_MAX_RANGES - 1);
	struct npu_program *program;
	int ret;

	if (IS_ERR(weights))
		return ERR_CAST(weights);
	program = kzalloc(struct_size(program, ranges, range_count), GFP_KERNEL_ACCOUNT);
	if (!program)
		return ERR_PTR(-ENOMEM);

	program->range_count = range_count;
	program->client = file->driver_priv;
	ret = npu_program_find_weights(program, file, weights);
	if (!ret)
		ret = npu_program_copy(program, args);
	if (ret) {
		npu_program_destroy(program);
		return ERR_PTR(ret);
	}

	refcount_set(&program->ref, 1);
	program->engine_id = engine_id;
	program->id = id;
	program->guid = args->guid;
	trace_npu_program_load(program->guid, program->client->id, engine_id, id, args->size);
	return program;
}
