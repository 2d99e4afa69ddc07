// SPDX-License-Identifier: MIT
#include "weight_sets.h"

#include <pthread.h>
#include <stdlib.h>
#include <sys/queue.h>

#include "graph/weight_cache.h"
#include "kernels/macros.h"
#include "util/file_image.h"

/*
 * A range takes address space, which is limited too, even where it takes no memory. So a set is
 * charged at least this part of its ranges.
 */
#define RANGE_BYTES_PER_CHARGED_BYTE 2

struct weight_set {
	LIST_ENTRY(weight_set) link;
	const struct engine *engine;
	uint32_t space, user;
	uint64_t id;
	uint32_t references; /* under sets_lock */
	_Atomic uint64_t charged;

	pthread_mutex_t load_lock;
	struct weight_cache *cache;
	size_t old_bytes; /* the cache's, before this load */
};

static pthread_mutex_t sets_lock = PTHREAD_MUTEX_INITIALIZER;
static LIST_HEAD(, weight_set) sets;

static struct weight_set *create(const struct job *job, uint64_t id)
{
	struct weight_set *set = calloc(1, sizeof(*set));

	if (!set)
		return NULL;
	*set = (struct weight_set){ .engine = job->engine,
				    .space = job->command.space,
				    .user = job->command.user,
				    .id = id,
				    .load_lock = PTHREAD_MUTEX_INITIALIZER,
				    .cache = weight_cache_create() };
	if (!set->cache) {
		free(set);
		return NULL;
	}
	LIST_INSERT_HEAD(&sets, set, link);
	return set;
}

struct weight_set *weight_set_get(const struct job *job, uint64_t id)
{
	struct weight_set *set;

	pthread_mutex_lock(&sets_lock);
	for (set = LIST_FIRST(&sets); set; set = LIST_NEXT(set, link))
		if (set->id == id && set->engine == job->engine &&
		    set->space == job->command.space && set->user == job->command.user)
			break;
	if (!set)
		set = create(job, id);
	if (set)
		set->references++;
	pthread_mutex_unlock(&sets_lock);
	return set;
}

void weight_set_put(struct weight_set *set)
{
	bool is_last;

	if (!set)
		return;
	pthread_mutex_lock(&sets_lock);
	is_last = !--set->references;
	if (is_last)
		LIST_REMOVE(set, link);
	pthread_mutex_unlock(&sets_lock);
	if (!is_last)
		return;
	weight_cache_put(set->cache);
	device_memory_uncharge(set->charged);
	free(set);
}

uint64_t network_shared_memory(const struct engine *engine, uint32_t space)
{
	uint64_t bytes = 0;

	pthread_mutex_lock(&sets_lock);
	for (const struct weight_set *set = LIST_FIRST(&sets); set; set = LIST_NEXT(set, link))
		if (set->engine == engine && set->space == space)
			bytes += set->charged;
	pthread_mutex_unlock(&sets_lock);
	return bytes;
}

static int read_weights(void *user, uint64_t address, void *to, size_t bytes)
{
	const struct weight_set *set = user;

	return job_memory_read(set->space, address, to, bytes);
}

static int mirror_range(struct weight_set *set, const struct npu_proto_range *range,
			const uint8_t **data)
{
	const struct image_source source = {
		.read = read_weights, .user = set, .address = range->address, .bytes = range->size
	};

	if (!range->size || range->size > set->engine->config->memory ||
	    range->address > UINT64_MAX - range->size)
		return fail(-EINVAL, "a range of weights cannot have %llu bytes at %#llx",
			    range->size, range->address);
	return weight_cache_mirror(set->cache, &source, data);
}

/* Whether the set's least charge with these ranges is within the limits. Once in, they stay. */
static int check_room(const struct weight_set *set, const struct npu_proto_command *command)
{
	uint64_t mirrored = weight_cache_footprint(set->cache).mirrored_bytes, least;
	int error;

	for (uint32_t i = 1; i < command->range_count; i++) {
		const struct npu_proto_range *range = &command->ranges[i];

		if (!weight_cache_find_mirror(set->cache, range->address, range->size))
			mirrored += MIN(range->size, set->engine->config->memory);
	}
	least = mirrored / RANGE_BYTES_PER_CHARGED_BYTE;
	least -= MIN(least, set->charged);
	error = memory_charge(least);
	if (!error)
		memory_uncharge(least);
	return error;
}

int weight_set_begin_load(struct weight_set *set, const struct job *job,
			  struct shared_weights *weights)
{
	const struct npu_proto_command *command = &job->command;
	int error;

	pthread_mutex_lock(&set->load_lock);
	set->old_bytes = weight_cache_footprint(set->cache).bytes;
	*weights = (struct shared_weights){ .cache = set->cache,
					    .range_count = command->range_count - 1 };
	error = check_room(set, command);
	for (uint32_t i = 0; !error && i < weights->range_count; i++) {
		const uint8_t *data = NULL;

		error = mirror_range(set, &command->ranges[i + 1], &data);
		weights->ranges[i].start = (uintptr_t)data;
		weights->ranges[i].bytes = command->ranges[i + 1].size;
	}
	return error;
}

int weight_set_end_load(struct weight_set *set, struct allowance *allowance)
{
	const struct weight_footprint now = weight_cache_footprint(set->cache);
	const uint64_t due = MAX(now.bytes, now.mirrored_bytes / RANGE_BYTES_PER_CHARGED_BYTE);
	int error = 0;

	allowance_hand_over(allowance, (int64_t)(now.bytes - set->old_bytes));
	if (due > set->charged)
		error = device_memory_charge(set->engine->config, due - set->charged);
	else
		device_memory_uncharge(set->charged - due);
	if (!error)
		set->charged = due;
	pthread_mutex_unlock(&set->load_lock);
	return error;
}
