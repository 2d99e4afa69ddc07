// SPDX-License-Identifier: MIT
#include "backends/cpu/grid.h"

/* To start threads on a layer and wait for them, with the cache misses that come of it. */
#define FORK_CYCLES 5000
/* From the shared cache, and from another core's. */
#define WEIGHT_BYTES_PER_CYCLE 8
#define REMOTE_BYTES_PER_CYCLE 5
/* Lines that several cores have read are taken from them at this rate, for all cores together. */
#define SHARED_BYTES_PER_CYCLE 16
/* A line that two cores write goes back and forth. */
#define SPLIT_LINE_CYCLES 100
/* Consecutive layers do not cut their rows at quite the same places. */
#define STRAY_ROWS_ONE_IN 4

static uint64_t traffic_cycles(const struct cpu *cpu, const struct grid *grid,
			       const struct product_cost *cost)
{
	const size_t rows = grid_slice_rows(grid), channels = grid_share_channels(grid);
	const size_t in = rows * cost->in_row_bytes, pixels = rows * cost->out_width;
	const size_t weights = cost->weight_bytes / grid->channels * channels;
	uint64_t remote = grid->slices > 1 ? cost->halo_bytes + in / STRAY_ROWS_ONE_IN : 0;
	uint64_t cycles = 0;

	if (grid->shares > 1) {
		remote = cost->halo_bytes + in - in / grid->shares +
			 pixels * channels * cost->out_element;
		if (grid->channel_step * cost->out_element % CACHE_LINE &&
		    (channels * cost->out_element % CACHE_LINE || grid->channels % channels))
			cycles += pixels * SPLIT_LINE_CYCLES;
	}
	if (grid->shares > 2)
		cycles += in * grid->teams / SHARED_BYTES_PER_CYCLE;
	cycles = (cycles + remote / REMOTE_BYTES_PER_CYCLE) * grid->team_slices;
	if (weights > CORE_CACHE_BYTES)
		return cycles + weights * grid->team_slices / WEIGHT_BYTES_PER_CYCLE;
	if (!cpu_keeps_weights_cached(cpu))
		return cycles + weights / WEIGHT_BYTES_PER_CYCLE;
	return cycles;
}

static size_t common_divisor(size_t a, size_t b)
{
	return b ? common_divisor(b, a % b) : a;
}

static void estimate(const struct cpu *cpu, struct grid *grid, grid_cost_fn cost_of,
		     const void *layer)
{
	struct product_cost cost;

	grid->slices = CLAMP(grid->slices, 1, DIV_ROUND_UP(grid->rows, grid->row_step));
	grid->teams = MIN(grid->teams, grid->images * grid->slices);
	grid->team_slices = DIV_ROUND_UP(grid->images * grid->slices, grid->teams);
	cost = cost_of(layer, grid);
	grid->traffic_cycles = traffic_cycles(cpu, grid, &cost);
	if (grid->teams * grid->shares > 1)
		grid->traffic_cycles += FORK_CYCLES;
	grid->cycles = cost.slice_cycles * grid->team_slices + grid->traffic_cycles;
}

void grid_choose(const struct cpu *cpu, struct grid *best, grid_cost_fn cost_of, const void *layer)
{
	const size_t steps = DIV_ROUND_UP(best->channels, best->channel_step);
	size_t threads;

	best->slices = best->teams = best->shares = 1;
	estimate(cpu, best, cost_of, layer);
	threads = cpu_threads_worth(cpu, best->cycles);
	for (size_t shares = 1; threads > 1 && shares <= MIN(threads, steps); shares++) {
		const size_t teams = threads / shares;
		/* Some teams are idle, some have a slice more, or all have as many. */
		const size_t slices[] = { teams / best->images, DIV_ROUND_UP(teams, best->images),
					  teams / common_divisor(teams, best->images) };

		for (size_t i = 0; i < ARRAY_SIZE(slices); i++) {
			struct grid grid = *best;

			if (i && slices[i] == slices[i - 1])
				continue;
			grid.slices = slices[i];
			grid.teams = teams;
			grid.shares = shares;
			estimate(cpu, &grid, cost_of, layer);
			if (grid.cycles < best->cycles)
				*best = grid;
		}
	}
}

void grid_refine(const struct cpu *cpu, struct grid *grid, size_t least_shares, bool prefers_shares)
{
	const size_t steps = DIV_ROUND_UP(grid->channels, grid->channel_step);
	const size_t members = grid->shares, workers = grid->teams * members;
	/* Whoever takes on other channels must fetch their weights, and saves only arithmetic. */
	const uint64_t worth = grid->cycles - (members > 1 ? grid->traffic_cycles : 0);
	const size_t spares = workers > 1 ? cpu_tasks_per_thread(cpu, worth) : 1;
	const size_t wanted =
		DIV_ROUND_UP(spares * cpu_round_count(cpu, grid->cycles), grid->team_slices);
	size_t each = DIV_ROUND_UP(least_shares, members);

	if (members > 1 || (prefers_shares && wanted > spares))
		each = MAX(each, MIN(wanted, steps / members));
	grid->shares = MIN(members * each, steps);
	grid->least_bands = DIV_ROUND_UP(wanted, each);
	grid->workers = (uint32_t)workers;
	if (workers > 1)
		scheduler_start(cpu->scheduler);
}

void grid_set_bands(struct grid *grid, size_t bands, size_t step)
{
	const size_t rows = grid_slice_rows(grid);

	bands = MAX(bands, MIN(grid->least_bands, MAX(rows / step, 1)));
	grid->band_rows = largest_part(rows, step, bands);
	grid->bands = DIV_ROUND_UP(rows, grid->band_rows);
}

/* Parts are in proportion, so that a worker has the same region of images of any size. */
static size_t part_start(size_t total, size_t step, size_t part, size_t parts)
{
	return MIN(share_start(DIV_ROUND_UP(total, step), part, parts) * step, total);
}

struct cell grid_cell(const struct grid *grid, size_t task)
{
	const size_t band = take_digit(&task, grid->bands);
	const size_t turn = take_digit(&task, grid->team_slices);
	const size_t share = take_digit(&task, grid->shares), team = task;
	struct cell cell = { .image = turn, .end_channel = grid->channels };
	size_t end_row = grid->rows;

	if (grid->teams > 1) {
		const size_t all = grid->images * grid->slices;
		size_t slice;

		cell.image += share_start(all, team, grid->teams);
		if (cell.image == share_start(all, team + 1, grid->teams))
			return (struct cell){};
		slice = take_digit(&cell.image, grid->slices);
		cell.first_row = part_start(grid->rows, grid->row_step, slice, grid->slices);
		end_row = part_start(grid->rows, grid->row_step, slice + 1, grid->slices);
	}
	if (grid->shares > 1) {
		cell.first_channel =
			part_start(grid->channels, grid->channel_step, share, grid->shares);
		cell.end_channel =
			part_start(grid->channels, grid->channel_step, share + 1, grid->shares);
	}
	cell.first_row = MIN(cell.first_row + band * grid->band_rows, end_row);
	cell.rows = MIN(grid->band_rows, end_row - cell.first_row);
	return cell;
}

struct cell grid_first_cell(const struct grid *grid, uint32_t worker)
{
	return grid_cell(grid, share_start(grid_tasks(grid), worker, grid->workers));
}

struct prefetch_range grid_weights_of(const struct grid *grid, const struct cell *cell,
				      const char *packed, size_t bytes)
{
	const size_t first = share_start(bytes, cell->first_channel, grid->channels);
	const size_t end = share_start(bytes, cell->end_channel, grid->channels);

	return (struct prefetch_range){ .start = packed + first,
					.end = packed + MIN(end, first + CORE_CACHE_BYTES / 2) };
}
