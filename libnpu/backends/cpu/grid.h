/* SPDX-License-Identifier: MIT */
/*
 * Divides a product among threads. Each image's rows are cut into slices, which teams of workers
 * take in order. The workers of a team divide the channels, and go down a slice in bands.
 */
#ifndef BACKENDS_CPU_GRID_H
#define BACKENDS_CPU_GRID_H

#include "backends/cpu/cpu.h"

struct grid {
	size_t images, rows, channels;
	size_t row_step, channel_step; /* what slices and shares start at a multiple of */

	/* Set by grid_choose(). */
	size_t slices; /* of an image */
	size_t teams, team_slices; /* the most that a team has */
	size_t shares;
	uint64_t cycles; /* until the last worker is done */
	uint64_t traffic_cycles; /* its part that goes on memory in other caches */

	/* Set by grid_refine() and grid_set_bands(). */
	uint32_t workers;
	size_t least_bands, band_rows, bands; /* of a slice */
};

/* One task's outputs. */
struct cell {
	size_t image, first_row, rows;
	size_t first_channel, end_channel;
};

struct product_cost {
	uint64_t slice_cycles; /* a worker's arithmetic, for the largest slice and share */
	size_t weight_bytes; /* of all channels */
	size_t in_row_bytes; /* what a worker reads for each row of the output */
	size_t halo_bytes; /* and for a slice, beyond that */
	size_t out_element, out_width;
};

typedef struct product_cost (*grid_cost_fn)(const void *layer, const struct grid *grid);

/* Completes it in the quickest way for the plan's threads, which may be to use few or one. */
void grid_choose(const struct cpu *cpu, struct grid *best, grid_cost_fn cost_of, const void *layer);

/*
 * Adds tasks for balance and for checkpoints, and starts the threads. They come from narrower
 * shares if there are several, or if checkpoints prefer those, and the rest from more bands.
 */
void grid_refine(const struct cpu *cpu, struct grid *grid, size_t least_shares,
		 bool prefers_shares);

/* At least that many bands to a slice, each but the last a multiple of step rows. */
void grid_set_bands(struct grid *grid, size_t bands, size_t step);

/* It may have no rows. */
struct cell grid_cell(const struct grid *grid, size_t task);

/* The first task of a worker. */
struct cell grid_first_cell(const struct grid *grid, uint32_t worker);
/* Where the weights of a cell's channels lie, if all are packed in about their order. */
struct prefetch_range grid_weights_of(const struct grid *grid, const struct cell *cell,
				      const char *packed, size_t bytes);

static inline size_t grid_tasks(const struct grid *grid)
{
	return grid->teams * grid->shares * grid->team_slices * grid->bands;
}

/* Of the largest part, if all are multiples of step. */
static inline size_t largest_part(size_t total, size_t step, size_t parts)
{
	return MIN(DIV_ROUND_UP(total, step * parts) * step, total);
}

static inline size_t grid_slice_rows(const struct grid *grid)
{
	return largest_part(grid->rows, grid->row_step, grid->slices);
}

static inline size_t grid_share_channels(const struct grid *grid)
{
	return largest_part(grid->channels, grid->channel_step, grid->shares);
}

#endif
