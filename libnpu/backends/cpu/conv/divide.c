// SPDX-License-Identifier: MIT
/* Cuts a chain into tasks. */
#include "backends/cpu/conv/chain.h"

/* What a band's rows may take, in all stages together. */
#define BAND_BYTES ((size_t)192 << 10)
/* A lone 1x1 convolution's band is a multiple of every kernel's tile. */
#define TILE_PIXELS 24
/* Fewer than this, and a kernel that multiplies tiles of 2x2 pixels cannot fill its registers. */
#define PAIRED_PIXELS 48
/* A wider layer, such as a vocabulary's, would leave room in a band for only a few rows. */
#define MOST_CHANNELS ((size_t)2048)
/* For each pixel, of a kernel that gets a small part of its layer. */
#define MOST_SLOWDOWN 4

static const struct stage *last_stage(const struct chain *chain)
{
	return &chain->stages[chain->stage_count - 1];
}

static size_t window_row_bytes(const struct stage *stage)
{
	return (size_t)padded_width(&stage->window) * window_channels(stage) *
	       operand_size(stage->kernel->operand);
}

static size_t weight_bytes(const struct chain *chain)
{
	size_t bytes = 0;

	for (uint32_t i = 0; i < chain->stage_count; i++)
		bytes += stage_weight_bytes(&chain->stages[i]);
	return bytes;
}

/* What the buffers grow by with each row of the band. */
static size_t bytes_per_row(const struct chain *chain, size_t channels)
{
	const struct window *out = &last_stage(chain)->window;
	size_t bytes = (size_t)out->x.out * channels * npu_type_size(chain->output->type);
	size_t rows = 1;

	for (uint32_t i = chain->stage_count; i--;) {
		rows *= (size_t)chain->stages[i].window.y.stride;
		bytes += rows * window_row_bytes(&chain->stages[i]);
	}
	return bytes;
}

static size_t band_step(const struct chain *chain)
{
	const struct window *first = &chain->stages[0].window;

	if (chain->stages[0].kernel->pairs_rows)
		return 2 * (size_t)first->y.dilation *
		       DIV_ROUND_UP(PAIRED_PIXELS / 2, (size_t)(first->x.out / first->x.dilation));
	for (uint32_t i = 0; i < chain->stage_count; i++)
		if (chain->stages[i].kernel->size)
			return 2 * (size_t)chain->stages[i].window.y.dilation;
	return first->x.out == 1 ? TILE_PIXELS : 1;
}

/* The channels that a share is a multiple of; all of them if the chain cannot be split that way. */
static size_t share_step(const struct chain *chain)
{
	const struct stage *first = chain->stages, *last = last_stage(chain);
	const size_t channels = (size_t)last->window.out_channels;
	size_t step = first->kernel->channel_step;

	if (first->product.groups > 1 || (last != first && !last->product.is_depthwise) ||
	    (first->product.is_depthwise &&
	     first->window.in_channels != first->window.out_channels))
		return channels;
	while (step % last->kernel->channel_step)
		step += first->kernel->channel_step;
	return MIN(step, channels);
}

/* For that many rows, and a share of the channels if the grid has several. */
static uint64_t slice_cycles(const struct stage *stage, const struct grid *grid, size_t rows)
{
	struct conv_request request = stage->request;
	uint64_t cycles;
	size_t out_bytes;

	request.pixels = rows * (size_t)stage->window.x.out;
	if (stage->kernel->pairs_rows)
		request.pixels = MAX(request.pixels, PAIRED_PIXELS);
	if (grid->shares > 1)
		request.shape.channels = grid_share_channels(grid);
	out_bytes = type_bytes(stage->product.out->type, request.shape.channels);
	/* A kernel may decline so small a layer, but it runs it. */
	cycles = MIN(conv_cycles(stage->kernel, &request), MOST_SLOWDOWN * stage->pixel_cycles + 1);
	return request.pixels * stage->product.groups *
	       (cycles + stage->epilogue_count * cycles_to_move(out_bytes));
}

static struct product_cost chain_cost(const void *layer, const struct grid *grid)
{
	const struct chain *chain = layer;
	const struct stage *first = chain->stages;
	const size_t in_channels = first->product.is_depthwise && grid->shares > 1 ?
					   grid_share_channels(grid) :
					   (size_t)first->window.in_channels;
	const size_t in_row =
		type_bytes(first->product.in->type, (size_t)first->window.x.in * in_channels);
	size_t rows = grid_slice_rows(grid), own_rows = rows;
	uint64_t cycles = 0;

	/* The rows that a stage needs beyond its slice are made twice. */
	for (uint32_t i = chain->stage_count; i--;) {
		const struct window_axis *y = &chain->stages[i].window.y;

		cycles += slice_cycles(&chain->stages[i], grid, rows);
		rows = (size_t)MIN(axis_extent(y, (int64_t)rows), y->in);
		own_rows = MIN(own_rows * (size_t)y->stride, rows);
	}
	return (struct product_cost){
		.slice_cycles = cycles,
		.weight_bytes = weight_bytes(chain),
		.in_row_bytes = own_rows * in_row / grid_slice_rows(grid),
		.halo_bytes = (rows - own_rows) * in_row,
		.out_element = npu_type_size(chain->output->type),
		.out_width = (size_t)last_stage(chain)->window.x.out,
	};
}

static struct grid choose_grid(const struct cpu *cpu, const struct chain *chain)
{
	const struct stage *first = chain->stages;
	const struct window *window = &last_stage(chain)->window;
	struct grid grid = {
		.images = (size_t)window->batches,
		.rows = (size_t)window->y.out,
		.channels = (size_t)window->out_channels,
		.row_step = first->kernel->pairs_rows ? 2 * (size_t)first->window.y.dilation : 1,
		.channel_step = share_step(chain),
	};

	grid_choose(cpu, &grid, chain_cost, chain);
	return grid;
}

uint64_t chain_estimate(const struct cpu *cpu, const struct chain *chain)
{
	return choose_grid(cpu, chain).cycles;
}

void chain_divide(const struct cpu *cpu, struct chain *chain)
{
	const size_t weights = weight_bytes(chain);
	const size_t in_bytes = type_bytes(chain->stages[0].product.in->type,
					   window_input_elements(&chain->stages[0].window));
	struct grid *grid = &chain->grid;
	size_t step = band_step(chain), widest, row_bytes, bands;

	*grid = choose_grid(cpu, chain);
	widest = grid->rows > 1 ? ROUND_UP(MOST_CHANNELS, grid->channel_step) : grid->channels;
	grid_refine(cpu, grid, DIV_ROUND_UP(grid->channels, widest), weights > in_bytes);

	/* Each band reads every weight, so it is no smaller than they are. */
	row_bytes = bytes_per_row(chain, grid_share_channels(grid));
	bands = DIV_ROUND_UP(grid_slice_rows(grid) * row_bytes,
			     MAX(BAND_BYTES, MIN(weights, 4 * BAND_BYTES)));
	if (step * row_bytes > 16 * BAND_BYTES && !chain->stages[0].kernel->pairs_rows)
		step = 1;
	grid_set_bands(grid, bands, step);
}

void chain_list_reads(const struct chain *chain, uint32_t worker, struct prefetch_list *list)
{
	struct cell cell;

	if (worker >= chain->grid.workers)
		return;
	cell = grid_first_cell(&chain->grid, worker);
	list->ranges[0] = (struct prefetch_range){ .start = (const char *)chain,
						   .end = (const char *)(chain + 1) };
	for (uint32_t i = 0; i < chain->stage_count; i++) {
		const struct stage *stage = &chain->stages[i];

		list->ranges[i + 1] = grid_weights_of(&chain->grid, &cell, stage->layer.packed,
						      stage->group_bytes * stage->product.groups);
	}
}
