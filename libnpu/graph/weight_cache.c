// SPDX-License-Identifier: MIT
#include "graph/weight_cache.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <xxhash.h>

#include "kernels/half.h"
#include "kernels/macros.h"
#include "graph/op.h"
#include "util/file_image.h"
#include "util/fork.h"

#define FIRST_BUCKETS 256

/* Each keeps a descriptor open, and a model may have a file for each tensor. */
#define MAX_EVICTED_FILES 8

#define COPIED_SLICE_BYTES ((size_t)4 << 20)

struct entry {
	struct entry *next;
	const void *value;
	void (*release)(const void *value); /* optional */
	uint64_t hash;
	uint32_t count;
	uint64_t words[];
};

struct weight_cache {
	atomic_uint references;
	struct fork_handler fork_handler;

	pthread_mutex_t lock;
	struct arena arena;
	struct entry **buckets;
	size_t bucket_count, entry_count;
	size_t outside_bytes;

	pthread_mutex_t file_lock; /* taken second */
	struct file_image **files;
	uint32_t file_count;
	uint32_t evicted_count; /* no later file has pages */
};

static void lock_across_fork(void *object, enum fork_phase phase)
{
	struct weight_cache *cache = object;

	if (phase == FORK_PREPARE) {
		pthread_mutex_lock(&cache->lock);
		pthread_mutex_lock(&cache->file_lock);
	} else {
		pthread_mutex_unlock(&cache->file_lock);
		pthread_mutex_unlock(&cache->lock);
	}
}

struct weight_cache *weight_cache_create(void)
{
	struct weight_cache *cache = calloc(1, sizeof(*cache));

	if (!cache)
		return NULL;
	cache->arena.is_filled = true;
	pthread_mutex_init(&cache->lock, NULL);
	pthread_mutex_init(&cache->file_lock, NULL);
	fork_handler_add(&cache->fork_handler, lock_across_fork, cache);
	return weight_cache_get(cache);
}

struct weight_cache *weight_cache_get(struct weight_cache *cache)
{
	atomic_fetch_add(&cache->references, 1);
	return cache;
}

void weight_cache_put(struct weight_cache *cache)
{
	if (!cache || atomic_fetch_sub(&cache->references, 1) != 1)
		return;
	fork_handler_remove(&cache->fork_handler);
	for (size_t i = 0; i < cache->bucket_count; i++)
		for (const struct entry *entry = cache->buckets[i]; entry; entry = entry->next)
			if (entry->release)
				entry->release(entry->value);
	for (uint32_t i = 0; i < cache->file_count; i++)
		file_image_free(cache->files[i]);
	arena_free(&cache->arena);
	free(cache->buckets);
	free(cache);
}

int weight_cache_read_file(struct weight_cache *cache, const char *path, struct file_image **image)
{
	int err;

	*image = arena_new(&cache->arena, struct file_image, 1);
	if (!*image || arena_append(&cache->arena, cache->files, cache->file_count, *image))
		return -ENOMEM;
	cache->evicted_count = MIN(cache->file_count, MAX_EVICTED_FILES);
	err = file_image_read(*image, path, NPU_MAX_FILE_BYTES,
			      cache->file_count <= MAX_EVICTED_FILES);
	/* A file is mostly weights, which are about as large once packed. */
	cache->arena.expected += (*image)->bytes;
	return err;
}

const uint8_t *weight_cache_find_mirror(const struct weight_cache *cache, uint64_t address,
					uint64_t bytes)
{
	for (uint32_t i = 0; i < cache->file_count; i++)
		if (cache->files[i]->source.address == address && cache->files[i]->bytes == bytes)
			return cache->files[i]->data;
	return NULL;
}

int weight_cache_mirror(struct weight_cache *cache, const struct image_source *source,
			const uint8_t **data)
{
	struct file_image *image;
	int err;

	*data = weight_cache_find_mirror(cache, source->address, source->bytes);
	if (*data)
		return 0;
	image = arena_new(&cache->arena, struct file_image, 1);
	if (!image)
		return -ENOMEM;
	err = file_image_mirror(image, source);
	if (!err)
		err = arena_append(&cache->arena, cache->files, cache->file_count, image);
	if (err) {
		file_image_free(image);
		return err;
	}
	cache->evicted_count = cache->file_count;
	*data = image->data;
	return 0;
}

/* NULL unless that memory can be evicted. */
static struct file_image *file_of(const struct weight_cache *cache, const void *data)
{
	for (uint32_t i = 0; i < cache->evicted_count; i++)
		if (cache->files[i]->pages && file_image_holds(cache->files[i], data))
			return cache->files[i];
	return NULL;
}

void weight_cache_trim_files(struct weight_cache *cache, struct tensor *const *tensors,
			     size_t count)
{
	for (size_t i = 0; i < count; i++) {
		struct file_image *file = file_of(cache, tensors[i]->data);

		if (file)
			file_image_keep(file, tensors[i]->data, tensor_bytes(tensors[i]));
	}
	for (uint32_t i = 0; i < cache->file_count; i++)
		file_image_trim(cache->files[i]);
}

/* State starts from a constant too. */
static const char *elements_of(const struct tensor *tensor)
{
	return tensor->data ?: tensor->initial;
}

struct byte_range {
	const char *base;
	size_t first, end;
};

/* The scales of the blocks that bytes [first, end) of the elements touch. */
static struct byte_range scales_of_part(const struct tensor *tensor, size_t first, size_t end)
{
	const size_t bits = type_traits(tensor->type)->bits;
	const size_t size = npu_type_size(tensor->quant.block_scale_type);
	size_t last;

	if (!tensor->quant.block_length || first == end)
		return (struct byte_range){};
	last = MIN(end * 8 / bits, tensor_elements(tensor)) - 1;
	return (struct byte_range){ .base = tensor->quant.block_scales,
				    .first = tensor_quant_index(tensor, first * 8 / bits) * size,
				    .end = (tensor_quant_index(tensor, last) + 1) * size };
}

static int pin_range(struct weight_cache *cache, struct byte_range range)
{
	struct file_image *file = file_of(cache, range.base);
	int err;

	if (!file)
		return 0;
	pthread_mutex_lock(&cache->file_lock);
	err = file_image_pin(file, range.base + range.first, range.end - range.first);
	pthread_mutex_unlock(&cache->file_lock);
	return err;
}

static void unpin_range(struct weight_cache *cache, struct byte_range range, bool evicts)
{
	/* The page that it shares with the part before is now done with too. */
	const size_t done = range.first - MIN(range.first, (size_t)getpagesize());
	struct file_image *file = file_of(cache, range.base);

	if (!file)
		return;
	pthread_mutex_lock(&cache->file_lock);
	file_image_unpin(file, range.base + range.first, range.end - range.first);
	if (evicts)
		file_image_evict(file, range.base + done, range.end - done);
	pthread_mutex_unlock(&cache->file_lock);
}

int weights_pin_part(struct weight_cache *cache, const struct tensor *tensor, size_t first,
		     size_t end)
{
	const struct byte_range part = { .base = elements_of(tensor), .first = first, .end = end };
	int err = pin_range(cache, part);

	if (err)
		return err;
	err = pin_range(cache, scales_of_part(tensor, first, end));
	if (err)
		unpin_range(cache, part, true);
	return err;
}

void weights_unpin_part(struct weight_cache *cache, const struct tensor *tensor, size_t first,
			size_t end)
{
	const struct byte_range part = { .base = elements_of(tensor), .first = first, .end = end };

	unpin_range(cache, part, true);
	unpin_range(cache, scales_of_part(tensor, first, end), true);
}

int weights_copy(struct weight_cache *cache, const struct tensor *tensor, char *elements,
		 char *scales)
{
	const size_t bytes = tensor_bytes(tensor);

	for (size_t first = 0, end; first < bytes; first = end) {
		struct byte_range part;
		int err;

		end = MIN(first + COPIED_SLICE_BYTES, bytes);
		err = weights_pin_part(cache, tensor, first, end);
		if (err)
			return err;
		memcpy(elements + first, elements_of(tensor) + first, end - first);
		part = scales_of_part(tensor, first, end);
		if (part.base)
			memcpy(scales + part.first, part.base + part.first, part.end - part.first);
		weights_unpin_part(cache, tensor, first, end);
	}
	return 0;
}

struct scale_check {
	struct weight_cache *cache;
	const struct tensor *tensor;
};

static bool has_finite_block_scales(const struct tensor *tensor)
{
	const size_t count = tensor_block_count(tensor);
	const uint16_t *halves = tensor->quant.block_scales;
	const float *floats = tensor->quant.block_scales;
	bool is_finite = true;

	if (tensor->quant.block_scale_type == NPU_TYPE_FLOAT16)
		for (size_t i = 0; i < count; i++)
			is_finite &= half_is_finite(halves[i]);
	else
		for (size_t i = 0; i < count; i++)
			is_finite &= isfinite(floats[i]) != 0;
	return is_finite;
}

static int check_block_scales(void *user, struct arena *arena, const void **entry)
{
	const struct scale_check *check = user;
	const struct tensor *tensor = check->tensor;
	const struct byte_range scales = scales_of_part(tensor, 0, tensor_bytes(tensor));
	int err = pin_range(check->cache, scales);

	if (err)
		return err;
	if (!has_finite_block_scales(tensor))
		err = fail(-EINVAL, "tensor '%s' has a block scale that is not finite",
			   tensor->name);
	/* They are about to be packed. */
	unpin_range(check->cache, scales, false);
	*entry = check->cache;
	return err;
}

int weights_check_block_scales(struct weight_cache *cache, const struct tensor *tensor)
{
	struct scale_check check = { .cache = cache, .tensor = tensor };
	struct weight_key key;
	const void *entry;

	if (!tensor->quant.block_length)
		return 0;
	weight_key_init(&key, check_block_scales);
	weight_key_add_constant(&key, tensor);
	return weight_cache_use(cache, &key, NULL, check_block_scales, &check, &entry);
}

int weights_pin(struct weight_cache *cache, const struct tensor *tensor)
{
	return weights_pin_part(cache, tensor, 0, tensor_bytes(tensor));
}

void weights_unpin(struct weight_cache *cache, const struct tensor *tensor)
{
	weights_unpin_part(cache, tensor, 0, tensor_bytes(tensor));
}

static bool has_constant_at(const struct node *node, uint32_t input)
{
	return node->inputs[input] && node->inputs[input]->data;
}

typedef bool (*input_test_fn)(const struct node *node, uint32_t input);

static void unpin_inputs(struct weight_cache *cache, const struct node *node,
			 input_test_fn is_meant, uint32_t count)
{
	for (uint32_t i = 0; i < count; i++)
		if (is_meant(node, i))
			weights_unpin(cache, node->inputs[i]);
}

static int pin_inputs(struct weight_cache *cache, const struct node *node, input_test_fn is_meant)
{
	for (uint32_t i = 0; i < node->input_count; i++) {
		int err = is_meant(node, i) ? weights_pin(cache, node->inputs[i]) : 0;

		if (err) {
			unpin_inputs(cache, node, is_meant, i);
			return err;
		}
	}
	return 0;
}

int node_pin_weights(struct weight_cache *cache, const struct node *node)
{
	return pin_inputs(cache, node, node_has_weights_at);
}

void node_unpin_weights(struct weight_cache *cache, const struct node *node)
{
	unpin_inputs(cache, node, node_has_weights_at, node->input_count);
}

int node_pin_constants(struct weight_cache *cache, const struct node *node)
{
	return pin_inputs(cache, node, has_constant_at);
}

void node_unpin_constants(struct weight_cache *cache, const struct node *node)
{
	unpin_inputs(cache, node, has_constant_at, node->input_count);
}

static bool has_no_weights_at(const struct node *node, uint32_t input)
{
	return node->inputs[input] && !node_has_weights_at(node, input);
}

int graph_pin_all_but_weights(struct weight_cache *cache, const struct graph *graph)
{
	int err = 0;

	for (uint32_t i = 0; !err && i < graph->node_count; i++)
		err = pin_inputs(cache, graph->nodes[i], has_no_weights_at);
	for (uint32_t i = 0; !err && i < graph->output_count; i++)
		err = weights_pin(cache, graph->outputs[i]);
	return err;
}

void weight_key_init(struct weight_key *key, const void *kind)
{
	key->words[0] = (uintptr_t)kind;
	key->count = 1;
	key->is_private = false;
}

void weight_key_add(struct weight_key *key, uint64_t word)
{
	if (key->count == WEIGHT_KEY_WORDS)
		key->is_private = true;
	else
		key->words[key->count++] = word;
}

void weight_key_add_bytes(struct weight_key *key, const void *data, size_t bytes)
{
	weight_key_add(key, XXH3_64bits(data, bytes));
}

void weight_key_add_format(struct weight_key *key, const struct tensor *tensor)
{
	const struct quant *quant = &tensor->quant;
	uint64_t hash = quant->axis;

	weight_key_add(key, (uint64_t)tensor->type << 32 | quant->count);
	if (quant->block_length) {
		weight_key_add(key, (uint64_t)quant->block_scale_type << 32 | quant->block_length);
		weight_key_add(key, tensor_channels(tensor));
		weight_key_add(key, (uintptr_t)quant->block_scales);
	}
	if (!quant->count)
		return;
	hash = XXH3_64bits_withSeed(quant->scales, quant->count * sizeof(float), hash);
	hash = XXH3_64bits_withSeed(quant->zero_points, quant->count * sizeof(int32_t), hash);
	weight_key_add(key, hash);
}

void weight_key_add_constant(struct weight_key *key, const struct tensor *tensor)
{
	weight_key_add(key, tensor ? (uintptr_t)tensor->data : 0);
	if (!tensor)
		return;
	if (!tensor->data || tensor->data != tensor->shared_data)
		key->is_private = true;
	weight_key_add(key, tensor_bytes(tensor));
	weight_key_add_format(key, tensor);
}

static uint64_t hash_of(const struct weight_key *key)
{
	return XXH3_64bits(key->words, key->count * sizeof(key->words[0]));
}

static const void *find(const struct weight_cache *cache, const struct weight_key *key)
{
	const uint64_t hash = hash_of(key);

	if (!cache->bucket_count)
		return NULL;
	for (const struct entry *entry = cache->buckets[hash % cache->bucket_count]; entry;
	     entry = entry->next)
		if (entry->hash == hash && entry->count == key->count &&
		    !memcmp(entry->words, key->words, key->count * sizeof(key->words[0])))
			return entry->value;
	return NULL;
}

static void link_entry(struct weight_cache *cache, struct entry *entry)
{
	struct entry **bucket = &cache->buckets[entry->hash % cache->bucket_count];

	entry->next = *bucket;
	*bucket = entry;
}

static int make_room(struct weight_cache *cache)
{
	const size_t old_count = cache->bucket_count, count = MAX(2 * old_count, FIRST_BUCKETS);
	struct entry **old = cache->buckets, **buckets;

	if (cache->entry_count < old_count)
		return 0;
	buckets = calloc(count, sizeof(struct entry *));
	if (!buckets)
		return fail_no_memory();
	cache->buckets = buckets;
	cache->bucket_count = count;
	for (size_t i = 0; i < old_count; i++) {
		for (struct entry *entry = old[i], *next; entry; entry = next) {
			next = entry->next;
			link_entry(cache, entry);
		}
	}
	free(old);
	return 0;
}

static int add(struct weight_cache *cache, const struct weight_key *key, const void *value,
	       void (*release)(const void *value))
{
	const size_t key_bytes = key->count * sizeof(key->words[0]);
	struct entry *entry = arena_alloc(&cache->arena, sizeof(*entry) + key_bytes, 1);

	if (!entry || make_room(cache))
		return -ENOMEM;
	*entry = (struct entry){
		.value = value, .release = release, .hash = hash_of(key), .count = key->count
	};
	memcpy(entry->words, key->words, key_bytes);
	link_entry(cache, entry);
	cache->entry_count++;
	return 0;
}

int weight_cache_hold(struct weight_cache *cache, const struct weight_key *key, weight_make_fn make,
		      void (*release)(const void *entry), void *user, const void **entry)
{
	int err = 0;

	pthread_mutex_lock(&cache->lock);
	*entry = find(cache, key);
	if (*entry)
		goto unlock;
	err = make(user, &cache->arena, entry);
	if (err)
		goto unlock;
	err = add(cache, key, *entry, release);
	if (err && release)
		release(*entry);
unlock:
	pthread_mutex_unlock(&cache->lock);
	return err;
}

int weight_cache_use(struct weight_cache *cache, const struct weight_key *key, struct arena *arena,
		     weight_make_fn make, void *user, const void **entry)
{
	if (key->is_private)
		return make(user, arena, entry);
	return weight_cache_hold(cache, key, make, NULL, user, entry);
}

size_t weight_cache_bytes(struct weight_cache *cache)
{
	size_t bytes;

	pthread_mutex_lock(&cache->lock);
	bytes = cache->arena.total;
	pthread_mutex_unlock(&cache->lock);
	return bytes;
}

void weight_cache_count_outside(struct weight_cache *cache, size_t bytes)
{
	cache->outside_bytes += bytes;
}

struct weight_footprint weight_cache_footprint(struct weight_cache *cache)
{
	struct weight_footprint footprint = {};

	pthread_mutex_lock(&cache->lock);
	pthread_mutex_lock(&cache->file_lock);
	footprint.bytes = cache->arena.total + cache->outside_bytes;
	for (uint32_t i = 0; i < cache->file_count; i++) {
		footprint.bytes += cache->files[i]->footprint;
		footprint.mirrored_bytes += cache->files[i]->source.bytes;
	}
	pthread_mutex_unlock(&cache->file_lock);
	pthread_mutex_unlock(&cache->lock);
	return footprint;
}

const void *weight_cache_find(struct weight_cache *cache, const struct weight_key *key)
{
	const void *entry;

	if (key->is_private)
		return NULL;
	pthread_mutex_lock(&cache->lock);
	entry = find(cache, key);
	pthread_mutex_unlock(&cache->lock);
	return entry;
}
