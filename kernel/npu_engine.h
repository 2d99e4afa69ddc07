/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
#ifndef NPU_ENGINE_H
#define NPU_ENGINE_H

#include <linux/mutex.h>
#include <linux/wait.h>

#include <drm/npu_accel.h>

#include "npu_device.h"
#include "npu_ring.h"

struct npu_queue;

/**
 * struct npu_watch - What the watchdog knows of an engine that has commands.
 * @checked_ns: When it last looked.
 * @heartbeat: What it saw then.
 * @silent_ns: How long the engine has given no sign of life.
 * @stalled: That is too long.
 */
struct npu_watch {
	u64 checked_ns;
	u64 heartbeat;
	u64 silent_ns;
	bool stalled;
};

/**
 * struct npu_engine - A unit of the device, on which the commands of several queues take turns.
 * @device: The device.
 * @id: An &enum drm_npu_engine.
 * @name: The same as text, a constant.
 * @description: The device's words for it.
 * @capabilities: A copy of its capability blob.
 * @capabilities_size: The blob's length.
 * @last_program_id: The source of the device's names for programs.
 * @irq_wait: Woken by each interrupt.
 * @lock: Protects the rest. Fences are signalled under it, so nothing is allocated.
 * @ring: The commands on the device.
 * @queues: Those that have jobs, with the one served longest ago first.
 * @unloads: Programs that the device has yet to be told to forget.
 * @unloads_sent: Unload commands in the ring.
 * @halted: No command may be written, because a reset or a suspend is under way.
 * @error: What every job fails with while the device is wedged, or once it is gone.
 * @epoch: Grows with each reset. Programs sent in an earlier one are gone.
 * @watch: For the watchdog.
 */
struct npu_engine {
	struct npu_device *device;
	u32 id;
	const char *name;
	char description[sizeof_field(struct drm_npu_engine_info, description)];
	u8 capabilities[NPU_PROTO_MAX_CAPABILITIES];
	u32 capabilities_size;
	atomic64_t last_program_id;
	wait_queue_head_t irq_wait;

	struct mutex lock; /* taken before every spinlock */
	struct npu_ring ring;
	struct list_head queues;
	struct list_head unloads;
	unsigned int unloads_sent;
	bool halted;
	int error;
	u64 epoch;
	struct npu_watch watch;
};

/* Returns the first engine whose number is at least this, or NULL. */
static inline struct npu_engine *npu_engine_next(struct npu_device *npu, u32 id)
{
	id = find_next_bit(&npu->engine_mask, NPU_ENGINES, id);
	return id < NPU_ENGINES ? npu->engines[id] : NULL;
}

/* Declares the variable "engine" for the loop's body. */
#define npu_for_each_engine(npu)                                          \
	for (struct npu_engine *engine = npu_engine_next(npu, 0); engine; \
	     engine = npu_engine_next(engine->device, engine->id + 1))

struct npu_engine *npu_engine_lookup(struct npu_device *npu, u32 id);
int npu_engine_create(struct npu_device *npu, u32 id);

void npu_engine_run(struct npu_engine *engine, struct npu_job *job);
void npu_engine_put_program(struct npu_engine *engine, struct npu_program *program);
void npu_engine_forget_queue(struct npu_engine *engine, struct npu_queue *queue);
void npu_engine_poll(struct npu_engine *engine);
int npu_engine_ping(struct npu_engine *engine);

/* For recovery, under the engine's lock. */
void npu_engine_account(struct npu_engine *engine, unsigned int slot,
			const struct npu_result *result);
void npu_engine_restart(struct npu_engine *engine, int error);

#endif
