// SPDX-License-Identifier: MIT
#include "allowance.h"

#include <inttypes.h>
#include <pthread.h>

#include "kernels/macros.h"
#include "util/error.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static LIST_HEAD(, allowance) allowances;

static int grow(struct allowance *allowance, uint64_t total)
{
	uint64_t with_others = total;
	int error;

	for (const struct allowance *other = LIST_FIRST(&allowances); other;
	     other = LIST_NEXT(other, link))
		if (other != allowance && other->user == allowance->user)
			with_others += other->charged;
	if (with_others > allowance->limit) {
		allowance->refused_total = with_others;
		return -ENOSPC;
	}
	error = device_memory_charge(allowance->config, total - allowance->charged);
	if (error)
		allowance->refused_total = total;
	return error;
}

static int charge_up_to(struct allowance *allowance, uint64_t total)
{
	int error = 0;

	pthread_mutex_lock(&lock);
	if (total > allowance->charged)
		error = grow(allowance, total);
	else
		device_memory_uncharge(allowance->charged - total);
	if (!error) {
		if (allowance->charged)
			LIST_REMOVE(allowance, link);
		allowance->charged = total;
		if (total)
			LIST_INSERT_HEAD(&allowances, allowance, link);
	}
	pthread_mutex_unlock(&lock);
	return error;
}

static int count(struct memory_meter *meter, int64_t bytes)
{
	struct allowance *allowance = (struct allowance *)meter;
	int64_t taken;
	int error;

	if (__builtin_add_overflow(allowance->taken, bytes, &taken))
		taken = INT64_MAX;
	error = charge_up_to(allowance, (uint64_t)MAX(taken, 0));
	if (error) {
		allowance->refusal = error;
		return fail_no_memory();
	}
	allowance->taken = taken;
	return 0;
}

void allowance_open(struct allowance *allowance, const struct job *job)
{
	*allowance = (struct allowance){ .meter.count = count,
					 .config = job->engine->config,
					 .user = job->command.user,
					 .limit = job->command.memory_limit };
	memory_use_meter(&allowance->meter);
}

void allowance_hand_over(struct allowance *allowance, int64_t bytes)
{
	allowance->taken -= bytes;
	charge_up_to(allowance, (uint64_t)MAX(allowance->taken, 0));
}

int allowance_close(struct allowance *allowance, int error)
{
	memory_use_meter(NULL);
	if (allowance->charged)
		charge_up_to(allowance, 0);
	if (!error || !allowance->refusal)
		return error;
	if (allowance->refusal == -ENOSPC)
		return fail(-ENOSPC,
			    "it needs at least %" PRIu64
			    " bytes in the device, and the user's quota leaves a limit of %" PRIu64,
			    allowance->refused_total, allowance->limit);
	return fail(-ENOMEM,
		    "the device has no room for %" PRIu64
		    " more bytes; npud's --program-memory sets how much it has",
		    allowance->refused_total);
}
