/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
#ifndef NPU_QUOTA_H
#define NPU_QUOTA_H

#include <linux/idr.h>
#include <linux/uidgid.h>
#include <linux/wait.h>

#include "npu_device.h"
#include "npu_params.h"

/**
 * struct npu_usage - What a client, a user or the whole device takes, under the quota's lock.
 * @memory: Bytes of buffers and serialised programs.
 * @programs: Bytes of the device's private memory, even for programs that a reset has unloaded.
 */
struct npu_usage {
	u64 memory;
	u64 programs;
};

/**
 * struct npu_user - What the clients of one user share.
 * @link: In the quota's list.
 * @uid: The real user of the processes that opened them.
 * @clients: How many there are.
 * @usage: Their sum.
 * @slots: Their commands on each engine, under its lock.
 */
struct npu_user {
	struct list_head link;
	kuid_t uid;
	unsigned int clients;
	struct npu_usage usage;
	unsigned int slots[NPU_ENGINES];
};

/**
 * struct npu_account - A client's part.
 * @user: Whose quota it counts against.
 * @space: The device's number for the client.
 * @usage: What it takes.
 */
struct npu_account {
	struct npu_user *user;
	u32 space;
	struct npu_usage usage;
};

/**
 * struct npu_quota - The device's memory, and who takes it.
 * @lock: Protects @users and every &struct npu_usage.
 * @users: Those that have a client.
 * @spaces: The clients' numbers.
 * @total: What there is.
 * @usage: What all clients take.
 * @freeing: Buffers, mappings and programs on their way out.
 * @freed: Woken as each is gone.
 */
struct npu_quota {
	spinlock_t lock; /* innermost */
	struct list_head users;
	struct ida spaces;
	struct npu_usage total;
	struct npu_usage usage;
	atomic_t freeing;
	wait_queue_head_t freed;
};

struct npu_quota *npu_quota_create(void);
void npu_quota_destroy(struct npu_quota *quota);

int npu_quota_open(struct npu_quota *quota, struct npu_account *account);
void npu_quota_close(struct npu_quota *quota, struct npu_account *account);
void npu_quota_query(struct npu_quota *quota, const struct npu_account *account,
		     struct drm_npu_memory_info *info);

int npu_quota_charge(struct npu_quota *quota, struct npu_account *account, u64 size);
void npu_quota_uncharge(struct npu_quota *quota, struct npu_account *account, u64 size);
int npu_quota_charge_programs(struct npu_quota *quota, struct npu_account *account, s64 change);
void npu_quota_force_programs(struct npu_quota *quota, struct npu_account *account, s64 change);
u64 npu_quota_program_room(struct npu_quota *quota, const struct npu_account *account);

void npu_quota_begin_free(struct npu_quota *quota);
void npu_quota_end_free(struct npu_quota *quota);
int npu_quota_retry(struct npu_quota *quota, int (*attempt)(void *data), void *data);

#endif
