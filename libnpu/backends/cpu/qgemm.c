// SPDX-License-Identifier: MIT
/*
 * Dense layers and convolutions with float inputs and quantised weights. A task is a band of rows
 * by a share of the channels. Its worker prepares the band itself, so there is no step between.
 */
#include <math.h>
#include <string.h>

#include "backends/cpu/epilogue.h"
#include "backends/cpu/grid.h"
#include "backends/cpu/qgemm_weights.h"
#include "ops/matmul.h"
#include "ops/weighted.h"

/* A band's prepared rows stay in the second-level cache, beside a panel of weights. */
#define BAND_BYTES ((size_t)224 << 10)
#define MAX_BAND_ROWS 256
/* With fewer rows, a thread would wait for the weights. */
#define MIN_BAND_ROWS 48
/* A larger tile is made of halves, and one of them is quicker than both. */
#define MOST_ROW_STEP 16
/* The epilogue finds this much output still in the cache. */
#define OUTPUT_BYTES ((size_t)128 << 10)
#define ELEMENTS_PREPARED_PER_CYCLE 2
#define TAP_CYCLES 20 /* to gather one */

struct qgemm {
	struct product product;
	struct qgemm_weights weights;
	const struct qgemm_kernel *kernel;
	const struct qgemm_outlier_kernel *outliers; /* or NULL */
	const void *packed;
	bool are_weights_cached;
	float min, max;
	struct epilogue epilogues[MAX_EPILOGUES];
	uint32_t epilogue_count;
	const struct tensor *output;

	size_t rows;
	struct grid grid;
	size_t step_channels;
	/* A worker's memory begins with the first row of the band that it has prepared. */
	size_t tile_bytes, row_offset, outliers_offset, scratch_offset, worker_bytes;
};

struct qgemm_run {
	const struct qgemm *self;
	const struct run *run;
	size_t scratch_stride;
};

static bool is_convolution(const struct qgemm *self)
{
	return self->product.node->op->code == OP_CONV_2D;
}

/* Rounding each window's inputs pays only if enough channels use them. */
static bool beats_chain(const struct cpu *cpu, const struct qgemm *self)
{
	const size_t channels = self->weights.shape.channels, depth = self->weights.shape.depth;
	const struct qgemm_kernel *integers =
		qgemm_select(cpu->isas, &self->weights.shape, true, SIZE_MAX);
	const size_t padded = ROUND_UP(depth, 2 * QGEMM_CHUNK) + QGEMM_CHUNK;
	const size_t taps = depth / (size_t)self->product.window.in_channels;
	/* Tiles of many rows pass their sums through memory. */
	uint64_t cycles = padded / ELEMENTS_PREPARED_PER_CYCLE +
			  channels / (integers->min_rows > 1 ? 1 : 4) +
			  padded * ROUND_UP(channels, integers->layout->lanes) / integers->rate;

	if (taps > 1)
		cycles += taps * TAP_CYCLES + depth / ELEMENTS_PREPARED_PER_CYCLE;
	return cycles < conv_pixel_price(cpu, self->product.node);
}

/* Such a layer is quicker in floats, as long as those stay in the cache. */
static bool is_mostly_padding(const struct qgemm *self)
{
	const struct qgemm_shape *shape = &self->weights.shape;

	return self->kernel->is_dynamic && !qgemm_has_blocks(shape) &&
	       shape->depth <= 2 * self->kernel->layout->lanes &&
	       shape->depth * shape->channels * sizeof(float) <= CORE_CACHE_BYTES / 2 &&
	       self->product.weights->data && (!self->product.bias || self->product.bias->data);
}

static bool describe(const struct cpu *cpu, const struct node *node, struct qgemm *self)
{
	const enum op_code code = node->op->code;
	const struct product *product = &self->product;
	const size_t channels = tensor_channels(node->outputs[0]);

	if ((code != OP_FULLY_CONNECTED && code != OP_BATCH_MATMUL && code != OP_CONV_2D) ||
	    node->inputs[0]->type != NPU_TYPE_FLOAT32 ||
	    type_traits(node->inputs[1]->type)->is_float)
		return false;
	self->rows = tensor_elements(node->outputs[0]) / channels;
	self->product =
		code == OP_CONV_2D ? product_of_layer(node) : product_of_rows(node, self->rows);
	if (product->matrices > 1 || product->groups > 1 ||
	    (code == OP_BATCH_MATMUL && node_matmul(node).in_transposed) ||
	    !qgemm_weights_describe(cpu, product->weights, channels,
				    product->order == WEIGHTS_BY_DEPTH, &self->weights))
		return false;
	self->kernel = qgemm_select(cpu->isas, &self->weights.shape, node_may_quantize_input(node),
				    self->rows);
	/* Rounding the scales to 11 bits adds next to nothing to the error of rounding the rows. */
	self->weights.shape.has_float_scales =
		tensor_has_float_block_scales(product->weights) && !self->kernel->is_dynamic;
	if (code == OP_FULLY_CONNECTED)
		return !is_mostly_padding(self);
	return !is_convolution(self) || (self->kernel->is_dynamic && beats_chain(cpu, self));
}

static bool qgemm_supports(const struct cpu *cpu, const struct node *node)
{
	struct qgemm self;

	return describe(cpu, node, &self);
}

static void gather_epilogues(const struct cpu *cpu, struct node *const *nodes, uint32_t count,
			     struct qgemm *self)
{
	self->output = nodes[0]->outputs[0];
	self->epilogue_count = 0;
	for (uint32_t i = 1; i < MIN(count, 1 + MAX_EPILOGUES); i++) {
		if (!epilogue_describe(cpu, nodes[i], self->output, &self->epilogues[i - 1]))
			break;
		self->epilogue_count++;
		self->output = nodes[i]->outputs[0];
	}
}

static uint32_t qgemm_fuse(const struct cpu *cpu, struct node *const *nodes, uint32_t count)
{
	struct qgemm self;

	gather_epilogues(cpu, nodes, count, &self);
	return 1 + self.epilogue_count;
}

static struct product_cost qgemm_cost(const void *layer, const struct grid *grid)
{
	const struct qgemm *self = layer;
	const uint64_t inputs =
		ROUND_UP(grid_slice_rows(grid), grid->row_step) * self->weights.shape.depth;

	return (struct product_cost){
		.slice_cycles = inputs * grid_share_channels(grid) / self->kernel->rate +
				inputs / ELEMENTS_PREPARED_PER_CYCLE,
		.weight_bytes = qgemm_weights_bytes(&self->weights),
		.in_row_bytes = tensor_bytes(self->product.in) / self->rows,
		.out_element = sizeof(float),
		.out_width = 1,
	};
}

static void divide(const struct cpu *cpu, struct qgemm *self)
{
	const size_t tile_rows = self->kernel->tile_rows, panel = self->kernel->panel;
	const size_t most_rows =
		MIN(MAX(BAND_BYTES / self->tile_bytes * tile_rows, MIN_BAND_ROWS), MAX_BAND_ROWS);
	struct grid *grid = &self->grid;

	*grid = (struct grid){
		.images = 1,
		.rows = self->rows,
		.channels = self->weights.shape.channels,
		.row_step = MIN(tile_rows, MOST_ROW_STEP),
		.channel_step = self->rows == 1 ? self->weights.layout->lanes : panel,
	};
	grid_choose(cpu, grid, qgemm_cost, self);
	grid_refine(cpu, grid, 1, grid_slice_rows(grid) <= most_rows);
	grid_set_bands(grid, DIV_ROUND_UP(grid_slice_rows(grid), most_rows), tile_rows);
	self->step_channels = grid->channels;
	if (self->epilogue_count)
		self->step_channels =
			ROUND_UP(OUTPUT_BYTES / sizeof(float) / grid->band_rows, panel);
}

static void lay_out_worker(struct qgemm *self)
{
	const struct qgemm_kernel *kernel = self->kernel;
	const size_t row_bytes = self->weights.shape.depth * sizeof(float);
	const size_t rows = ROUND_UP(self->grid.band_rows, kernel->tile_rows);
	const size_t outliers_bytes = rows * sizeof(struct qgemm_outliers);

	self->row_offset = CACHE_LINE + rows / kernel->tile_rows * self->tile_bytes;
	self->outliers_offset = self->row_offset + ROUND_UP(row_bytes, CACHE_LINE);
	self->scratch_offset = self->outliers_offset + ROUND_UP(outliers_bytes, CACHE_LINE);
	self->worker_bytes = self->scratch_offset;
	if (kernel->scratch_bytes)
		self->worker_bytes += kernel->scratch_bytes(&self->weights.shape);
}

/* Convolutions and layers with RELU have rows that are too even for the search to pay. */
static bool takes_outliers(const struct qgemm *self)
{
	const struct qgemm_kernel *kernel = self->kernel;

	return kernel->rounds_to_bytes && kernel->rounds_to_bytes(&self->weights.shape) &&
	       !is_convolution(self) && self->min == -INFINITY;
}

static int qgemm_create(const struct cpu *cpu, struct workload *workload, const void **layer)
{
	struct qgemm *self = arena_new(cpu->arena, struct qgemm, 1);
	const char *name;

	if (!self)
		return -ENOMEM;
	describe(cpu, workload->nodes[0], self);
	gather_epilogues(cpu, workload->nodes, workload->node_count, self);
	node_clamp_float(workload->nodes[0], &self->min, &self->max);
	self->outliers = takes_outliers(self) ? SIMD_PICK(qgemm_outlier_kernel, cpu->isas) : NULL;
	self->are_weights_cached = cpu_keeps_weights_cached(cpu);
	self->tile_bytes = self->kernel->tile_bytes(&self->weights.shape);
	divide(cpu, self);
	lay_out_worker(self);
	name = self->kernel->name;
	for (uint32_t i = 0; name && i < self->epilogue_count; i++) {
		struct epilogue *epilogue = &self->epilogues[i];
		int err = mapping_create(cpu, &epilogue->request, &epilogue->mapping);

		if (err)
			return err;
		name = arena_printf(cpu->arena, "%s+%s", name, epilogue->mapping.name);
	}
	workload->kernel = name;
	workload->scratch_bytes = self->grid.workers * self->worker_bytes;
	*layer = self;
	return name ? qgemm_weights_pack(cpu, &self->weights, &self->packed) : -ENOMEM;
}

/* The inputs of one output pixel, in the order of the filter. */
static void gather_window(const struct window *window, const float *in, size_t pixel, float *to)
{
	const struct window_axis *y = &window->y, *x = &window->x;
	const size_t channels = (size_t)window->in_channels, line = pixel / (size_t)x->out;
	const int64_t top = (int64_t)(line % (size_t)y->out) * y->stride - y->pad;
	const int64_t left = (int64_t)(pixel % (size_t)x->out) * x->stride - x->pad;

	in += line / (size_t)y->out * (size_t)y->in * (size_t)x->in * channels;
	for (int64_t ky = 0; ky < y->size; ky++) {
		for (int64_t kx = 0; kx < x->size; kx++, to += channels) {
			const int64_t row = top + ky * y->dilation,
				      column = left + kx * x->dilation;

			if (row < 0 || row >= y->in || column < 0 || column >= x->in)
				memset(to, 0, channels * sizeof(float));
			else
				memcpy(to, in + (size_t)(row * x->in + column) * channels,
				       channels * sizeof(float));
		}
	}
}

static void prepare_band(const struct qgemm *self, const float *in, size_t first, size_t rows,
			 char *memory)
{
	const struct qgemm_kernel *kernel = self->kernel;
	const struct window *window = &self->product.window;
	const bool gathers = !window_is_pointwise(window);
	const size_t depth = self->product.depth;
	struct qgemm_outliers *outliers = (void *)(memory + self->outliers_offset);
	float *room = (float *)(memory + self->row_offset);
	char *tile = memory + CACHE_LINE;

	for (size_t row = first, place = 0; row < first + rows; row++) {
		const float *values = room;

		if (gathers)
			gather_window(window, in, row, room);
		else if (self->weights.is_spread)
			qgemm_spread(room, in + row * depth, depth / (QGEMM_CHUNK / 2),
				     QGEMM_CHUNK / 2 * sizeof(float), 0);
		else
			values = in + row * depth;
		if (self->outliers)
			values = self->outliers->take(values, self->weights.shape.depth, room,
						      outliers++);
		kernel->prepare_row(&self->weights.shape, values, tile, place);
		if (++place == kernel->tile_rows) {
			place = 0;
			tile += self->tile_bytes;
		}
	}
}

static void apply_epilogue(const struct epilogue *epilogue, const struct run *run,
			   const struct qgemm_call *call, size_t first_row)
{
	const struct mapping *mapping = &epilogue->mapping;
	struct span span = {
		.out = (char *)(call->out + call->first_channel),
		.a = (const char *)(call->out + call->first_channel),
		.count = call->end_channel - call->first_channel,
		.rows = call->rows,
		.out_stride = call->out_stride * sizeof(float),
		.a_stride = call->out_stride * sizeof(float),
		.b_stride = epilogue->other.pixel,
	};

	if (mapping->other)
		span.b = (const char *)run->data[mapping->other->id] + first_row * span.b_stride +
			 call->first_channel * epilogue->other.element;
	mapping->run(&span, mapping->params);
}

static char *worker_memory(const struct qgemm_run *context, uint32_t worker)
{
	return (char *)context->run->scratch + worker * context->scratch_stride;
}

static void begin_worker(void *opaque, uint32_t worker)
{
	*(size_t *)worker_memory(opaque, worker) = SIZE_MAX;
}

static void run_task(void *opaque, size_t task, uint32_t worker)
{
	const struct qgemm *self = ((const struct qgemm_run *)opaque)->self;
	const struct run *run = ((const struct qgemm_run *)opaque)->run;
	const struct tensor *bias = self->product.bias;
	const struct cell cell = grid_cell(&self->grid, task);
	const size_t channels = self->weights.shape.channels;
	const size_t first_row = cell.first_row, end = cell.end_channel;
	char *memory = worker_memory(opaque, worker);
	struct qgemm_call call = {
		.shape = &self->weights.shape,
		.packed = self->packed,
		.tiles = memory + CACHE_LINE,
		.rows = cell.rows,
		.bias = bias ? run->data[bias->id] : NULL,
		.min = self->min,
		.max = self->max,
		.out = (float *)run->data[self->output->id] + first_row * channels,
		.out_stride = channels,
		.scratch = memory + self->scratch_offset,
		.are_weights_cached = self->are_weights_cached,
	};

	if (!cell.rows)
		return;
	if (*(size_t *)memory != first_row)
		prepare_band(self, run->data[self->product.in->id], first_row, call.rows, memory);
	*(size_t *)memory = first_row;
	for (call.first_channel = cell.first_channel; call.first_channel < end;
	     call.first_channel = call.end_channel) {
		call.end_channel = MIN(call.first_channel + self->step_channels, end);
		self->kernel->multiply(&call);
		if (self->outliers)
			self->outliers->add(&call, (const void *)(memory + self->outliers_offset));
		for (uint32_t i = 0; i < self->epilogue_count; i++)
			apply_epilogue(&self->epilogues[i], run, &call, first_row);
	}
}

static int qgemm_execute(const struct cpu *cpu, const void *layer, const struct run *run)
{
	const struct qgemm *self = layer;
	struct qgemm_run context = {
		.self = self,
		.run = run,
		.scratch_stride = cpu_scratch_stride(cpu, self->worker_bytes),
	};

	return cpu_run_tasks(cpu, run,
			     &(struct task_list){ .run = run_task,
						  .context = &context,
						  .count = grid_tasks(&self->grid),
						  .workers = self->grid.workers,
						  .begin = begin_worker },
			     self->grid.cycles);
}

static void qgemm_list_reads(const void *layer, uint32_t worker, struct prefetch_list *list)
{
	const struct qgemm *self = layer;
	struct cell cell;

	if (worker >= self->grid.workers)
		return;
	cell = grid_first_cell(&self->grid, worker);
	list->ranges[0] = (struct prefetch_range){ .start = (const char *)self,
						   .end = (const char *)(self + 1) };
	list->ranges[1] = grid_weights_of(&self->grid, &cell, self->packed,
					  qgemm_weights_bytes(&self->weights));
}

const struct cpu_layer qgemm_layer = {
	.pins_weights = true,
	.supports = qgemm_supports,
	.fuse = qgemm_fuse,
	.create = qgemm_create,
	.execute = qgemm_execute,
	.list_reads = qgemm_list_reads,
};
