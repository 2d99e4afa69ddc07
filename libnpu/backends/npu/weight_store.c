// SPDX-License-Identifier: MIT
#include "backends/npu/weight_store.h"

#include <npu/guid.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>

#include "graph/weight_cache.h"
#include "kernels/macros.h"

/*
 * Weights leave the model's memory as a buffer fills, so only that buffer is there twice. They
 * must also fit the ranges of one load.
 */
#define MIN_BUFFER_LIMIT ((size_t)64 << 20)
#define BUFFERS_AT_ONCE 16

struct stored_constant {
	const void *data, *block_scales; /* these and the sizes say which it is */
	size_t bytes, scale_bytes;
	const struct npu_buffer *buffer; /* NULL until it has been sent */
	size_t offset; /* its scales follow */
};

struct weight_store {
	atomic_uint references;
	LIST_ENTRY(weight_store) link;
	struct weight_cache *weights;
	char *path;
	struct npu_device *device;

	pthread_mutex_t lock;
	uint32_t program_count;
	uint64_t set;
	void *constants; /* a search tree */
	struct npu_buffer **buffers;
	uint32_t buffer_count;
	struct arena arena;
};

static pthread_mutex_t stores_lock = PTHREAD_MUTEX_INITIALIZER;
static LIST_HEAD(, weight_store) stores;

/* The child's plans need a file of its own. */
static void leave_to_parent(void *object, enum fork_phase phase)
{
	if (phase == FORK_PREPARE) {
		pthread_mutex_lock(&stores_lock);
		return;
	}
	for (struct weight_store *store = LIST_FIRST(&stores); phase == FORK_CHILD && store;
	     store = LIST_NEXT(store, link))
		store->weights = NULL;
	pthread_mutex_unlock(&stores_lock);
}

static void watch_forks(void)
{
	static struct fork_handler handler;

	fork_handler_add(&handler, leave_to_parent, NULL);
}

static void lock_stores(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, watch_forks);
	pthread_mutex_lock(&stores_lock);
}

struct weight_store *weight_store_find(const struct weight_cache *weights, const char *path)
{
	struct weight_store *store;

	lock_stores();
	for (store = LIST_FIRST(&stores); store; store = LIST_NEXT(store, link))
		if (store->weights == weights && !strcmp(store->path, path ?: ""))
			break;
	if (store)
		weight_store_get(store);
	pthread_mutex_unlock(&stores_lock);
	return store;
}

int weight_store_open(struct weight_cache *weights, const char *path, struct weight_store **made)
{
	struct weight_store *store = calloc(1, sizeof(*store));
	int error;

	if (!store)
		return fail_no_memory();
	store->path = strdup(path ?: "");
	error = store->path ? npu_device_open(path, &store->device) : fail_no_memory();
	if (error) {
		free(store->path);
		free(store);
		return error;
	}
	store->weights = weights;
	pthread_mutex_init(&store->lock, NULL);
	*made = weight_store_get(store);
	lock_stores();
	LIST_INSERT_HEAD(&stores, store, link);
	pthread_mutex_unlock(&stores_lock);
	return 0;
}

struct weight_store *weight_store_get(struct weight_store *store)
{
	store->references++;
	return store;
}

static void keep_in_arena(void *constant)
{
}

static void drop_weights(struct weight_store *store)
{
	while (store->buffer_count)
		npu_buffer_destroy(store->buffers[--store->buffer_count]);
	tdestroy(store->constants, keep_in_arena);
	arena_free(&store->arena);
	store->constants = NULL;
	store->buffers = NULL;
}

void weight_store_put(struct weight_store *store)
{
	bool is_last;

	lock_stores();
	is_last = !--store->references;
	if (is_last)
		LIST_REMOVE(store, link);
	pthread_mutex_unlock(&stores_lock);
	if (!is_last)
		return;
	drop_weights(store);
	npu_device_close(store->device);
	free(store->path);
	free(store);
}

struct npu_device *weight_store_device(const struct weight_store *store)
{
	return store->device;
}

static int compare_constants(const void *a, const void *b)
{
	return memcmp(a, b, offsetof(struct stored_constant, buffer));
}

/* NULL without memory. */
static struct stored_constant *find_or_add(struct weight_store *store, const struct tensor *tensor)
{
	const struct stored_constant key = { .data = tensor->data,
					     .block_scales = tensor->quant.block_scales,
					     .bytes = tensor_bytes(tensor),
					     .scale_bytes = tensor_block_scale_bytes(tensor) };
	struct stored_constant **found = tfind(&key, &store->constants, compare_constants), *added;

	if (found)
		return *found;
	added = arena_copy(&store->arena, &key, sizeof(key));
	return added && tsearch(added, &store->constants, compare_constants) ? added : NULL;
}

static size_t scales_offset(const struct stored_constant *constant)
{
	return constant->offset + ROUND_UP(constant->bytes, CACHE_LINE);
}

static size_t end_of(const struct stored_constant *constant)
{
	return scales_offset(constant) + ROUND_UP(constant->scale_bytes, CACHE_LINE);
}

/* A constant that the store lacks. */
struct parcel {
	const struct tensor *tensor;
	struct stored_constant *stored;
};

static int fill_buffer(struct weight_store *store, struct npu_buffer *buffer,
		       const struct parcel *parcels, uint32_t count)
{
	char *data = (char *)buffer->data;
	int error = buffer_sync(buffer, NPU_ACCESS_WRITE, false);

	for (uint32_t i = 0; !error && i < count; i++)
		error = weights_copy(store->weights, parcels[i].tensor,
				     data + parcels[i].stored->offset,
				     data + scales_offset(parcels[i].stored));
	if (error)
		return error;
	error = buffer_sync(buffer, NPU_ACCESS_WRITE, true);
	buffer_unmap(buffer);
	return error;
}

static int send_buffer(struct weight_store *store, const struct parcel *parcels, uint32_t count)
{
	struct npu_buffer *buffer;
	int error =
		buffer_create_scratch(store->device, end_of(parcels[count - 1].stored), &buffer);

	if (error)
		return error;
	error = fill_buffer(store, buffer, parcels, count);
	if (!error)
		error = arena_append(&store->arena, store->buffers, store->buffer_count, buffer);
	if (error) {
		npu_buffer_destroy(buffer);
		return error;
	}
	for (uint32_t i = 0; i < count; i++)
		parcels[i].stored->buffer = buffer;
	return 0;
}

static int send_parcels(struct weight_store *store, const struct parcel *parcels, uint32_t count,
			size_t total)
{
	const size_t limit = MAX(MIN_BUFFER_LIMIT, total / BUFFERS_AT_ONCE);
	int error = 0;

	for (uint32_t first = 0, end; !error && first < count; first = end) {
		size_t bytes = 0;

		for (end = first; end < count && bytes < limit; end++) {
			parcels[end].stored->offset = bytes;
			bytes = end_of(parcels[end].stored);
		}
		error = send_buffer(store, parcels + first, end - first);
	}
	return error ? fail_within(error, "%zu bytes of weights", total) : 0;
}

static int compare_parcels(const void *a, const void *b)
{
	const uintptr_t first = (uintptr_t)((const struct parcel *)a)->stored;
	const uintptr_t second = (uintptr_t)((const struct parcel *)b)->stored;

	return (first > second) - (first < second);
}

static int send_missing(struct weight_store *store, const struct shared_constant *constants,
			uint32_t count, struct parcel *parcels)
{
	uint32_t missing = 0, distinct = 0;
	size_t total = 0;

	for (uint32_t i = 0; i < count; i++) {
		struct stored_constant *stored = find_or_add(store, constants[i].tensor);

		if (!stored)
			return fail_no_memory();
		if (!stored->buffer)
			parcels[missing++] =
				(struct parcel){ .tensor = constants[i].tensor, .stored = stored };
	}
	/* Several tensors may be views of one constant. */
	qsort(parcels, missing, sizeof(*parcels), compare_parcels);
	for (uint32_t i = 0; i < missing; i++) {
		if (distinct && parcels[distinct - 1].stored == parcels[i].stored)
			continue;
		parcels[distinct++] = parcels[i];
		total += parcels[i].stored->bytes + parcels[i].stored->scale_bytes;
	}
	return send_parcels(store, parcels, distinct, total);
}

/* One whose buffer finds no room in the list stays in the program. */
static void list_constant(struct weight_list *list, struct shared_constant *constant)
{
	const struct stored_constant *stored = find_or_add(list->store, constant->tensor);
	const uint32_t most = MIN(list->store->device->info.max_ranges, NPU_PROGRAM_MAX_RANGES) - 1;
	uint32_t range = 0;

	while (range < list->count && list->ranges[range].handle != stored->buffer->handle)
		range++;
	if (range == most)
		return;
	if (range == list->count)
		list->ranges[list->count++] = (struct drm_npu_range){
			.handle = stored->buffer->handle,
			.flags = DRM_NPU_RANGE_READ,
			.size = stored->buffer->bytes,
		};
	constant->is_placed = true;
	constant->elements =
		(struct npu_program_binding){ .range = range, .offset = stored->offset };
	constant->scales =
		(struct npu_program_binding){ .range = range, .offset = scales_offset(stored) };
}

static int place(struct weight_placer *placer, struct shared_constant *constants, uint32_t count)
{
	struct weight_list *list = (struct weight_list *)placer;
	struct parcel *parcels = calloc(count, sizeof(*parcels));
	int error;

	if (!parcels)
		return fail_no_memory();
	pthread_mutex_lock(&list->store->lock);
	error = send_missing(list->store, constants, count, parcels);
	for (uint32_t i = 0; !error && i < count; i++)
		list_constant(list, &constants[i]);
	pthread_mutex_unlock(&list->store->lock);
	free(parcels);
	return error;
}

void weight_store_add_program(struct weight_store *store, struct weight_list *list)
{
	pthread_mutex_lock(&store->lock);
	/* The device may still have the last set, whose addresses new buffers can get. */
	if (!store->program_count++)
		store->set = npu_dynamic_guid_next().value;
	*list = (struct weight_list){ .placer = { .place = place, .set = store->set },
				      .store = store };
	pthread_mutex_unlock(&store->lock);
}

void weight_store_remove_program(struct weight_store *store)
{
	pthread_mutex_lock(&store->lock);
	if (!--store->program_count)
		drop_weights(store);
	pthread_mutex_unlock(&store->lock);
}
