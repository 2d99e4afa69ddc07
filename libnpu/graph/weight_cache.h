/* SPDX-License-Identifier: MIT */
/*
 * A model's weights, and all that is made from them: packed panels, folded constants, tables. Each
 * is made once, and shared by every operator, shape, plan and signature. Any thread may call in.
 */
#ifndef GRAPH_WEIGHT_CACHE_H
#define GRAPH_WEIGHT_CACHE_H

#include "graph/graph.h"
#include "util/arena.h"

struct file_image;
struct image_source;
struct weight_cache;

/* NULL without memory. */
struct weight_cache *weight_cache_create(void);
struct weight_cache *weight_cache_get(struct weight_cache *cache);
void weight_cache_put(struct weight_cache *cache);

/* Gives a new cache a copy of one of the model's files, for tensors to point into. */
int weight_cache_read_file(struct weight_cache *cache, const char *path, struct file_image **image);

/*
 * The same for another's memory, which is read only where it is pinned. The same source gives the
 * same copy again. Meanwhile no other thread may use the cache.
 */
int weight_cache_mirror(struct weight_cache *cache, const struct image_source *source,
			const uint8_t **data);
/* NULL if there is no such copy yet. */
const uint8_t *weight_cache_find_mirror(const struct weight_cache *cache, uint64_t address,
					uint64_t bytes);

/* For a new cache, if nothing points into its files but these tensors' data: frees the rest. */
void weight_cache_trim_files(struct weight_cache *cache, struct tensor *const *tensors,
			     size_t count);

/*
 * An operator's weight_inputs leave memory once they are packed, so whoever reads them pins them
 * first. That fails with -ESTALE if the file has changed. A pin may last as long as the cache.
 * It covers the block scales of the elements too.
 */
int weights_pin(struct weight_cache *cache, const struct tensor *tensor);
void weights_unpin(struct weight_cache *cache, const struct tensor *tensor);

/* The same for bytes [first, end) of weights that are read from front to back. */
int weights_pin_part(struct weight_cache *cache, const struct tensor *tensor, size_t first,
		     size_t end);
void weights_unpin_part(struct weight_cache *cache, const struct tensor *tensor, size_t first,
			size_t end);

/* Copies a constant's elements and block scales, with little of them in memory at a time. */
int weights_copy(struct weight_cache *cache, const struct tensor *tensor, char *elements,
		 char *scales);

/* Pins all the weights of a node. */
int node_pin_weights(struct weight_cache *cache, const struct node *node);
void node_unpin_weights(struct weight_cache *cache, const struct node *node);

/* And for all its constants. */
int node_pin_constants(struct weight_cache *cache, const struct node *node);
void node_unpin_constants(struct weight_cache *cache, const struct node *node);

/* Pins for good the constants that are read without a pin. */
int graph_pin_all_but_weights(struct weight_cache *cache, const struct graph *graph);

/* 0 if they are finite. They are read once, however many signatures have the tensor. */
int weights_check_block_scales(struct weight_cache *cache, const struct tensor *tensor);

/* Says what an entry is made of. Start with weight_key_init(), and add all that it depends on. */
#define WEIGHT_KEY_WORDS 96

struct weight_key {
	uint64_t words[WEIGHT_KEY_WORDS];
	uint32_t count;
	bool is_private; /* it names a constant that is one plan's, so its entry is not shared */
};

/* kind is any address that is the caller's own, such as its kernel's. */
void weight_key_init(struct weight_key *key, const void *kind);
void weight_key_add(struct weight_key *key, uint64_t word);
/* By their hash: for values, never for what decides the size of an entry. */
void weight_key_add_bytes(struct weight_key *key, const void *data, size_t bytes);
/* Its type and quantisation. */
void weight_key_add_format(struct weight_key *key, const struct tensor *tensor);
/* Its format, its size and which constant it is. It may be NULL. */
void weight_key_add_constant(struct weight_key *key, const struct tensor *tensor);

/* Makes an entry in the arena. It may pin weights, but not use the cache otherwise. */
typedef int (*weight_make_fn)(void *user, struct arena *arena, const void **entry);

/* Finds the entry or has it made: in the cache, or for a private key in the plan's arena. */
int weight_cache_use(struct weight_cache *cache, const struct weight_key *key, struct arena *arena,
		     weight_make_fn make, void *user, const void **entry);

/* The same for a shared key, and an entry that holds more than memory: the cache's end releases it.
 */
int weight_cache_hold(struct weight_cache *cache, const struct weight_key *key, weight_make_fn make,
		      void (*release)(const void *entry), void *user, const void **entry);

/* The memory that the entries take. */
size_t weight_cache_bytes(struct weight_cache *cache);

/* For a weight_make_fn whose entry holds memory outside the arena. */
void weight_cache_count_outside(struct weight_cache *cache, size_t bytes);

struct weight_footprint {
	size_t bytes; /* of the entries, what they hold outside, and the mirrors */
	size_t mirrored_bytes; /* in memory or not */
};

struct weight_footprint weight_cache_footprint(struct weight_cache *cache);

/* NULL if the entry has not been made. */
const void *weight_cache_find(struct weight_cache *cache, const struct weight_key *key);

#endif
