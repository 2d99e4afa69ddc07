/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
#ifndef NPU_CLIENT_H
#define NPU_CLIENT_H

#include <linux/kref.h>
#include <linux/sched.h>
#include <linux/xarray.h>

#include "npu_device.h"
#include "npu_quota.h"

struct npu_space;

/**
 * struct npu_client_engine - A client's use of one engine, under the engine's lock.
 * @slots: Its commands there.
 * @programs: Its programs that have been sent there and not yet freed.
 * @shared_memory: The charge for the weights that those share.
 * @shared_epoch: The engine's epoch when they were loaded.
 * @busy_ns: Its engine time.
 * @jobs: Its finished jobs and loads.
 */
struct npu_client_engine {
	unsigned int slots;
	unsigned int programs;
	u64 shared_memory;
	u64 shared_epoch;
	u64 busy_ns;
	u64 jobs;
};

/**
 * struct npu_client - The accounts of an open file.
 * @ref: Held by the file, and by its contexts and memory, which can outlive it.
 * @device: The device.
 * @id: The file's drm-client-id.
 * @pid: The process that opened it, for crash dumps.
 * @comm: That process's name.
 * @contexts: By handle.
 * @context_count: Includes destroyed contexts that still have jobs.
 * @account: Its memory.
 * @space: On a DMA device, its page tables, once it has had a buffer.
 * @engines: By &enum drm_npu_engine.
 */
struct npu_client {
	struct kref ref;
	struct npu_device *device;
	u64 id;
	pid_t pid;
	char comm[TASK_COMM_LEN];

	struct xarray contexts;
	atomic_t context_count;
	struct npu_account account;
	struct npu_space *space;
	struct npu_client_engine engines[NPU_ENGINES];
};

static inline struct npu_client *npu_client_get(struct npu_client *client)
{
	kref_get(&client->ref);
	return client;
}

struct npu_client *npu_client_create(struct npu_device *npu, u64 id);
void npu_client_put(struct npu_client *client);

#endif
