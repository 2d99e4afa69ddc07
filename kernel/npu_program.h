/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
#ifndef NPU_PROGRAM_H
#define NPU_PROGRAM_H

#include <linux/list.h>
#include <linux/refcount.h>

#include "npu_bo.h"

struct drm_file;
struct drm_npu_program_load;

/**
 * struct npu_program - A serialised program, kept so that it can be loaded again.
 * @ref: Held by the handle, by each job, and while it is being unloaded.
 * @client: Whose it is, which @ranges keeps alive.
 * @engine_id: Where it is loaded.
 * @id: The device's name for it.
 * @guid: That of its load.
 * @epoch: The engine's epoch when it was last sent there, or zero. The engine's lock
 *	protects this and the next five.
 * @first_epoch: That of the load which its client asked for. State lasts for this one only.
 * @counted: It is among its client's programs on the engine.
 * @refused: A load has failed, and it will not be tried again.
 * @memory_charged: What it takes inside the device.
 * @unload_link: In the engine's list of those that the device should forget.
 * @range_count: The length of @ranges.
 * @ranges: Its bytes, in a buffer that has no handle, and then its weights.
 */
struct npu_program {
	refcount_t ref;
	struct npu_client *client;
	u32 engine_id;
	u64 id;
	u64 guid;

	u64 epoch;
	u64 first_epoch;
	bool counted;
	bool refused;
	u64 memory_charged;
	struct list_head unload_link;

	u32 range_count;
	struct npu_range ranges[] __counted_by(range_count);
};

static inline struct npu_program *npu_program_get(struct npu_program *program)
{
	if (program)
		refcount_inc(&program->ref);
	return program;
}

struct npu_program *npu_program_create(struct drm_file *file, u32 engine_id, u64 id,
				       const struct drm_npu_program_load *args);
void npu_program_free(struct npu_program *program);

u64 npu_program_begin_load(struct npu_program *program, u64 epoch);
int npu_program_charge(struct npu_program *program, u64 memory, u64 shared_memory);
void npu_program_charge_refused(struct npu_program *program, u64 shared_memory);
void npu_program_uncharge(struct npu_program *program, u64 shared_memory);

#endif
