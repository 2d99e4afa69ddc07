/* SPDX-License-Identifier: MIT */
/*
 * Products of float rows with 8-, 4- or 2-bit weights, which stay in their stored width. A dynamic
 * kernel rounds each row to integers first; a weight-only kernel widens the weights as it goes.
 */
#ifndef KERNELS_QGEMM_QGEMM_H
#define KERNELS_QGEMM_QGEMM_H

#include <stddef.h>

#include "kernels/isa.h"

/* Depth is handled in chunks of this many elements, and a block is a multiple of it. */
#define QGEMM_CHUNK ((size_t)32)

struct qgemm_shape {
	size_t channels, depth;
	size_t bits;
	size_t block_length; /* 0 if a channel has one scale */
	bool has_float_scales; /* for its blocks, not float16; only weight-only kernels read them */
};

/* Weights of under 8 bits count as blocks, if only of one that is as long as the channel. */
static inline bool qgemm_has_blocks(const struct qgemm_shape *shape)
{
	return shape->bits < 8 || shape->block_length;
}

/* Some of the channels, as pack() takes them. */
struct qgemm_source {
	const uint8_t *weights; /* low bits first */
	uint8_t zeros; /* a byte of weights that are 0: unsigned ones count from their middle */
	size_t stride; /* in bytes, between channels */
	const float *scales; /* by channel; NULL with blocks */
	size_t scale_step; /* 0 if all have the first */
	const void *block_scales; /* [channel][block] */
	bool has_float_scales; /* pack() rounds them, unless the shape has them too */
	size_t channels;
};

/* All kernels of one vector width read the same packed weights. */
struct qgemm_layout {
	size_t lanes; /* channels in a column; the columns follow each other */
	size_t (*column_bytes)(const struct qgemm_shape *shape);
	/* Into zeroed memory that is aligned to a cache line. */
	void (*pack)(const struct qgemm_shape *shape, const struct qgemm_source *source,
		     void *columns);
	/* Gives one channel's real values, if its source had no float scales. */
	void (*unpack)(const struct qgemm_shape *shape, const void *packed, size_t channel,
		       float *values);
};

SIMD_DECLARE(struct qgemm_layout, qgemm_layout);

/* Pointers are to channel 0. */
struct qgemm_call {
	const struct qgemm_shape *shape;
	const char *packed;
	const char *tiles; /* of rows, from prepare_row() */
	size_t rows;
	size_t first_channel; /* a multiple of the layout's lanes */
	size_t end_channel;
	const float *bias; /* may be NULL */
	float min, max;
	float *out;
	size_t out_stride; /* in elements */
	void *scratch;
	bool are_weights_cached; /* from the last run, in the core's own cache */
};

#define QGEMM_MAX_OUTLIERS 7

/* Of one row. */
struct qgemm_outliers {
	uint32_t count, places[QGEMM_MAX_OUTLIERS];
	float values[QGEMM_MAX_OUTLIERS];
};

struct qgemm_outlier_kernel {
	/* Returns the row with zeros in their places: as it is, or in room. */
	const float *(*take)(const float *values, size_t depth, float *room,
			     struct qgemm_outliers *found);
	/* To what multiply() has made of the rest, which must not have been clamped. */
	void (*add)(const struct qgemm_call *call, const struct qgemm_outliers *outliers);
};

SIMD_DECLARE(struct qgemm_outlier_kernel, qgemm_outlier_kernel);

enum qgemm_scaling {
	QGEMM_ANY,
	QGEMM_CHANNELS,
	QGEMM_BLOCKS,
};

struct qgemm_kernel {
	const char *name;
	enum isa isa;
	const struct qgemm_layout *layout;
	bool is_dynamic;
	bool is_for_one_row;
	enum qgemm_scaling takes;
	uint8_t min_rows; /* below which a later kernel of the list is faster */
	uint8_t tile_rows;
	uint8_t panel; /* channels that it computes together */
	uint16_t rate; /* about how many multiply-adds it does in a cycle */

	/* A multiple of the cache line. */
	size_t (*tile_bytes)(const struct qgemm_shape *shape);
	/* Optional: room at qgemm_call.scratch, which is aligned to a cache line. */
	size_t (*scratch_bytes)(const struct qgemm_shape *shape);
	/* Optional: whether one scale serves several elements of 8 bits. */
	bool (*rounds_to_bytes)(const struct qgemm_shape *shape);
	/* Makes depth floats that row of a tile. */
	void (*prepare_row)(const struct qgemm_shape *shape, const float *values, void *tile,
			    size_t row);
	void (*multiply)(const struct qgemm_call *call);
};

/* There always is one. It is dynamic only with may_quantize. */
const struct qgemm_kernel *qgemm_select(isa_set isas, const struct qgemm_shape *shape,
					bool may_quantize, size_t rows);

#endif
