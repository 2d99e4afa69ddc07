// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Quotas. They go by user, so that opening the node again gives nobody more. */

#include <linux/cred.h>
#include <linux/mm.h>
#include <linux/slab.h>

#include "npu_quota.h"

struct npu_charge_request {
	struct npu_quota *quota;
	struct npu_account *account;
	u64 size;
};

/* Returns NULL without memory. */
struct npu_quota *npu_quota_create(void)
{
	struct npu_quota *quota = kzalloc(sizeof(*quota), GFP_KERNEL);

	if (!quota)
		return NULL;

	spin_lock_init(&quota->lock);
	INIT_LIST_HEAD(&quota->users);
	ida_init(&quota->spaces);
	init_waitqueue_head(&quota->freed);
	return quota;
}

void npu_quota_destroy(struct npu_quota *quota)
{
	if (quota)
		ida_destroy(&quota->spaces);
	kfree(quota);
}

/* Returns the current process's user, which is the spare one if it had none. */
static struct npu_user *npu_quota_find_user(struct npu_quota *quota, struct npu_user *spare)
{
	struct npu_user *user;

	list_for_each_entry(user, &quota->users, link) {
		if (uid_eq(user->uid, current_uid()))
			return user;
	}
	spare->uid = current_uid();
	list_add(&spare->link, &quota->users);
	return spare;
}

int npu_quota_open(struct npu_quota *quota, struct npu_account *account)
{
	struct npu_user *spare = kzalloc(sizeof(*spare), GFP_KERNEL_ACCOUNT);
	unsigned int clients;
	int space;

	if (!spare)
		return -ENOMEM;
	space = ida_alloc_range(&quota->spaces, 1, NPU_PROTO_SPACES - 1, GFP_KERNEL);
	if (space < 0) {
		kfree(spare);
		return space == -ENOSPC ? -ENFILE : space;
	}
	account->space = space;

	spin_lock(&quota->lock);
	account->user = npu_quota_find_user(quota, spare);
	clients = ++account->user->clients;
	spin_unlock(&quota->lock);
	if (account->user != spare)
		kfree(spare);

	if (clients <= npu_user_share(NPU_PROTO_SPACES))
		return 0;
	npu_quota_close(quota, account);
	return -EMFILE;
}

void npu_quota_close(struct npu_quota *quota, struct npu_account *account)
{
	ida_free(&quota->spaces, account->space);

	spin_lock(&quota->lock);
	if (!--account->user->clients) {
		list_del(&account->user->link);
		kfree(account->user);
	}
	spin_unlock(&quota->lock);
}

void npu_quota_query(struct npu_quota *quota, const struct npu_account *account,
		     struct drm_npu_memory_info *info)
{
	spin_lock(&quota->lock);
	*info = (struct drm_npu_memory_info){
		.heap_size = quota->total.memory,
		.heap_used = quota->usage.memory,
		.heap_quota = round_down(npu_user_share(quota->total.memory), PAGE_SIZE),
		.heap_charged = account->usage.memory,
		.program_quota = npu_user_share(quota->total.programs),
		.program_charged = account->usage.programs,
		.user_heap_charged = account->user->usage.memory,
		.user_program_charged = account->user->usage.programs,
	};
	spin_unlock(&quota->lock);
}

static bool npu_quota_exceeds(const struct npu_usage *usage, s64 memory, s64 programs,
			      struct npu_usage limit)
{
	return (memory > 0 && usage->memory + memory > limit.memory) ||
	       (programs > 0 && usage->programs + programs > limit.programs);
}

static void npu_quota_add(struct npu_quota *quota, struct npu_account *account, s64 memory,
			  s64 programs)
{
	struct npu_usage *levels[] = { &account->usage, &account->user->usage, &quota->usage };

	lockdep_assert_held(&quota->lock);
	for (size_t i = 0; i < ARRAY_SIZE(levels); i++) {
		levels[i]->memory += memory;
		levels[i]->programs += programs;
	}
}

/* A decrease cannot fail. */
static int npu_quota_change(struct npu_quota *quota, struct npu_account *account, s64 memory,
			    s64 programs)
{
	const struct npu_usage share = {
		.memory = npu_user_share(quota->total.memory),
		.programs = npu_user_share(quota->total.programs),
	};
	int ret = 0;

	spin_lock(&quota->lock);
	if (npu_quota_exceeds(&account->user->usage, memory, programs, share))
		ret = -ENOSPC;
	else if (npu_quota_exceeds(&quota->usage, memory, programs, quota->total))
		ret = -ENOMEM;
	else
		npu_quota_add(quota, account, memory, programs);
	spin_unlock(&quota->lock);
	return ret;
}

static int npu_quota_try_charge(void *data)
{
	const struct npu_charge_request *request = data;

	return npu_quota_change(request->quota, request->account, request->size, 0);
}

/* Charges the whole pages that hold this many bytes. */
int npu_quota_charge(struct npu_quota *quota, struct npu_account *account, u64 size)
{
	struct npu_charge_request request = { quota, account, PAGE_ALIGN(size) };

	/* Checked first, so that no overflow in the rounding or a sum counts. */
	if (size > npu_user_share(quota->total.memory))
		return -ENOSPC;
	return npu_quota_retry(quota, npu_quota_try_charge, &request);
}

void npu_quota_uncharge(struct npu_quota *quota, struct npu_account *account, u64 size)
{
	npu_quota_change(quota, account, -PAGE_ALIGN(size), 0);
}

int npu_quota_charge_programs(struct npu_quota *quota, struct npu_account *account, s64 change)
{
	return npu_quota_change(quota, account, 0, change);
}

/* For memory that the device has taken and keeps, whatever the limits. */
void npu_quota_force_programs(struct npu_quota *quota, struct npu_account *account, s64 change)
{
	spin_lock(&quota->lock);
	npu_quota_add(quota, account, 0, change);
	spin_unlock(&quota->lock);
}

u64 npu_quota_program_room(struct npu_quota *quota, const struct npu_account *account)
{
	const u64 share = npu_user_share(quota->total.programs);
	u64 taken;

	spin_lock(&quota->lock);
	taken = account->user->usage.programs;
	spin_unlock(&quota->lock);
	return share - min(share, taken);
}

void npu_quota_begin_free(struct npu_quota *quota)
{
	atomic_inc(&quota->freeing);
}

void npu_quota_end_free(struct npu_quota *quota)
{
	/* Whoever sees the new count also sees the room. */
	smp_mb__before_atomic();
	atomic_dec(&quota->freeing);
	wake_up_all(&quota->freed);
}

/* Returns whether the result is final. */
static bool npu_quota_try(struct npu_quota *quota, int (*attempt)(void *data), void *data, int *ret)
{
	const bool idle = !atomic_read_acquire(&quota->freeing);

	*ret = attempt(data);
	return !*ret || idle;
}

/* Repeats an allocation, which must not sleep, while memory is on its way back from the device. */
int npu_quota_retry(struct npu_quota *quota, int (*attempt)(void *data), void *data)
{
	const long timeout = msecs_to_jiffies(npu_reset_timeout_ms());
	long left;
	int ret;

	left = wait_event_killable_timeout(quota->freed, npu_quota_try(quota, attempt, data, &ret),
					   timeout);
	return left < 0 ? -EINTR : ret;
}
