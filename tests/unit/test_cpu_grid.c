// SPDX-License-Identifier: MIT
#include <stdlib.h>

#include "backends/cpu/grid.h"
#include "support/sweep.h"

struct bench {
	struct cpu cpu;
	struct cpu_memo memo;
	struct backend_config config;
	struct product_cost cost;
	uint64_t output_cycles;
};

static void set_up(struct bench *bench, uint32_t threads)
{
	bench->cpu =
		(struct cpu){ .threads = threads, .memo = &bench->memo, .config = &bench->config };
	bench->memo.constant_bytes = SIZE_MAX;
	assert_ok(scheduler_create(&NPU_INIT(npu_plan_options, .scheduler = "single"),
				   &bench->cpu.scheduler));
}

static struct product_cost product_cost(const void *opaque, const struct grid *grid)
{
	const struct bench *bench = opaque;
	struct product_cost cost = bench->cost;

	cost.slice_cycles =
		bench->output_cycles * grid_slice_rows(grid) * grid_share_channels(grid);
	return cost;
}

static void check_cells(const struct grid *grid)
{
	const size_t outputs = grid->images * grid->rows * grid->channels;
	uint8_t *times = calloc(outputs, 1);
	size_t once = 0;

	assert_non_null(times);
	for (size_t task = 0; task < grid_tasks(grid); task++) {
		const struct cell cell = grid_cell(grid, task);
		const size_t first = cell.image * grid->rows + cell.first_row;

		if (!cell.rows)
			continue;
		assert_in_range(cell.rows, 1, MIN(grid->band_rows, grid->rows - cell.first_row));
		assert_in_range(cell.image, 0, grid->images - 1);
		assert_in_range(cell.end_channel, cell.first_channel + 1, grid->channels);
		assert_int_equal(cell.first_row % grid->row_step, 0);
		assert_int_equal(cell.first_channel % grid->channel_step, 0);
		for (size_t row = first; row < first + cell.rows; row++)
			for (size_t c = cell.first_channel; c < cell.end_channel; c++)
				times[row * grid->channels + c]++;
	}
	for (size_t i = 0; i < outputs; i++)
		once += times[i] == 1;
	assert_int_equal(once, outputs);
	free(times);
}

static void every_output_is_in_one_cell(void **state)
{
	for (int i = cases(1000); i; i--) {
		struct bench bench = {
			.config.has_checkpoints = random_int(0, 1),
			.cost = { .weight_bytes = (size_t)1 << random_int(8, 24),
				  .in_row_bytes = (size_t)1 << random_int(4, 16),
				  .out_element = 1,
				  .out_width = 1 },
			.output_cycles = (uint64_t)1 << random_int(0, 22),
		};
		struct grid grid = { .images = (size_t)random_pick(1, 1, 2, 3, 17),
				     .rows = (size_t)random_int(1, 60),
				     .channels = (size_t)random_int(1, 200),
				     .row_step = (size_t)random_pick(1, 1, 2, 16),
				     .channel_step = (size_t)random_pick(1, 16, 64) };

		set_up(&bench, (uint32_t)random_pick(1, 2, 3, 7, 16, NPU_MAX_THREADS));
		grid_choose(&bench.cpu, &grid, product_cost, &bench);
		grid_refine(&bench.cpu, &grid, (size_t)random_pick(1, 1, 5), random_int(0, 1));
		grid_set_bands(&grid, (size_t)random_int(1, 4),
			       grid.row_step * (size_t)random_int(1, 3));
		assert_in_range(grid.workers, 1, MIN(bench.cpu.threads, grid_tasks(&grid)));
		check_cells(&grid);
		scheduler_destroy(bench.cpu.scheduler);
	}
}

/* On 16 threads, with 1,024 channels. */
static struct grid divided(size_t images, size_t rows, size_t in_row, size_t weights)
{
	struct bench bench = {
		.cost = { .weight_bytes = weights,
			  .in_row_bytes = in_row,
			  .out_element = 1,
			  .out_width = 1 },
		.output_cycles = 1,
	};
	struct grid grid = {
		.images = images, .rows = rows, .channels = 1024, .row_step = 1, .channel_step = 64
	};

	set_up(&bench, 16);
	grid_choose(&bench.cpu, &grid, product_cost, &bench);
	scheduler_destroy(bench.cpu.scheduler);
	return grid;
}

static void threads_divide_what_is_largest(void **state)
{
	const struct grid both = divided(1, 256, 1024, 512 << 10);
	const struct grid batch = divided(16, 256, 1024, 64 << 10);
	const struct grid small = divided(1, 4, 64, 4 << 10);

	assert_int_equal(divided(1, 4096, 1024, 64 << 10).slices, 16);
	assert_int_equal(divided(1, 16, 1024, 8 << 20).shares, 16);
	assert_true(both.slices > 1 && both.shares > 1);
	assert_true(batch.teams == 16 && batch.slices == 1);
	assert_int_equal(small.teams * small.shares, 1);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_output_is_in_one_cell),
		cmocka_unit_test(threads_divide_what_is_largest),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
