// SPDX-License-Identifier: MIT
/* Runs a chain's tasks. */
#include <string.h>

#include "backends/cpu/conv/chain.h"
#include "kernels/macros.h"

struct chain_call {
	const struct chain *chain;
	const struct run *run;
	const char *in;
	char *out;
	size_t scratch_stride;
};

struct task {
	const struct chain *chain;
	void *const *tensors;
	const char *in;
	char *scratch;
	struct cursor *cursor;
	size_t image;
	size_t first_channel, end_channel; /* of the stages that the share applies to */
};

/* Pixels that start at channel 0 of an address. */
struct plane {
	char *at;
	struct layout layout;
};

struct region {
	size_t rows, width;
	size_t first_channel, end_channel;
};

static char *plane_start(const struct plane *plane, size_t row, size_t channel)
{
	return plane->at ? plane->at + row * plane->layout.row + channel * plane->layout.element :
			   NULL;
}

/* Runs a pointwise kernel on a region, in as few and as long runs as the three planes allow. */
static void map_region(pointwise_fn run, const void *params, const struct region *region,
		       struct plane out, struct plane a, struct plane b)
{
	const struct layout *layouts[] = { &out.layout, &a.layout, &b.layout };
	struct span span = { .count = region->end_channel - region->first_channel };
	bool pixels_join = true, rows_join = true;
	size_t width = region->width, rows = region->rows;

	for (size_t i = 0; i < ARRAY_SIZE(layouts); i++) {
		pixels_join &= layouts[i]->pixel == layouts[i]->element * span.count;
		rows_join &= layouts[i]->row == layouts[i]->pixel * width;
	}
	if (rows_join) {
		width *= rows;
		rows = 1;
	}
	if (pixels_join) {
		span.count *= width;
		width = rows;
		rows = 1;
	}
	span.rows = width;
	span.out_stride = pixels_join ? out.layout.row : out.layout.pixel;
	span.a_stride = pixels_join ? a.layout.row : a.layout.pixel;
	span.b_stride = pixels_join ? b.layout.row : b.layout.pixel;
	for (size_t row = 0; row < rows; row++) {
		span.out = plane_start(&out, row, region->first_channel);
		span.a = plane_start(&a, row, region->first_channel);
		span.b = plane_start(&b, row, region->first_channel);
		run(&span, params);
	}
}

static struct plane input_rows(const struct task *task, size_t row)
{
	const struct window *window = &task->chain->stages[0].window;
	const size_t element = npu_type_size(task->chain->stages[0].product.in->type);
	const size_t pixel = element * (size_t)window->in_channels;
	const size_t row_bytes = pixel * (size_t)window->x.in;

	return (struct plane){
		.at = (char *)task->in + (task->image * (size_t)window->y.in + row) * row_bytes,
		.layout = { .element = element, .pixel = pixel, .row = row_bytes },
	};
}

static void convert_rows(const struct stage *stage, struct region region, struct plane to,
			 struct plane from)
{
	/* A copy counts in bytes. */
	if (from.layout.element == to.layout.element) {
		region.first_channel *= to.layout.element;
		region.end_channel *= to.layout.element;
		to.layout.element = from.layout.element = 1;
	}
	map_region(stage->convert, &stage->source, &region, to, from, (struct plane){});
}

/* For a depth multiplier. */
static void convert_and_repeat(const struct task *task, const struct stage *stage,
			       struct region region, char *to, struct plane from)
{
	const size_t pixel = stage->in.element * region.end_channel, row = pixel * region.width;
	const struct plane once = {
		.at = task->scratch + stage->unrepeated_offset,
		.layout = { .element = stage->in.element, .pixel = pixel, .row = row },
	};

	convert_rows(stage, region, once, from);
	task->chain->pointwise->repeat(&(struct span){ .out = to,
						       .a = once.at,
						       .count = row,
						       .rows = region.rows,
						       .out_stride = stage->in.row,
						       .a_stride = row },
				       stage->repeat);
}

static void make_rows(const struct task *task, uint32_t index, size_t first, size_t rows,
		      char *out);

/* How far before a pixel of the window its channel 0 would be. */
static size_t absent_bytes(const struct task *task, const struct stage *stage)
{
	return has_narrow_window(task->chain, stage) ? task->first_channel * stage->in.element : 0;
}

/* Brings rows of the image into the window, at that address. */
static void fetch_rows(const struct task *task, uint32_t index, size_t first, size_t rows, char *to)
{
	const struct stage *stage = &task->chain->stages[index];
	struct region region = { .rows = rows,
				 .width = (size_t)stage->window.x.in,
				 .first_channel = 0,
				 .end_channel = (size_t)stage->window.in_channels };
	struct plane from;

	to += (size_t)stage->window.x.pad * stage->in.pixel;
	to -= absent_bytes(task, stage);
	if (!stage->convert) {
		make_rows(task, index - 1, first, rows, to);
		return;
	}
	if (index) {
		from = (struct plane){ .at = task->scratch + stage->unconverted_offset,
				       .layout = stage[-1].out };
		make_rows(task, index - 1, first, rows, from.at);
	} else {
		from = input_rows(task, first);
	}
	if (has_narrow_window(task->chain, stage)) {
		region.first_channel = task->first_channel;
		region.end_channel = task->end_channel;
	}
	if (stage->repeat)
		convert_and_repeat(task, stage, region, to, from);
	else
		convert_rows(stage, region, (struct plane){ .at = to, .layout = stage->in }, from);
}

/* Makes the window hold input rows [top, end), and returns where the first of them starts. */
static const char *slide_window(const struct task *task, uint32_t index, int64_t top, int64_t end)
{
	const struct stage *stage = &task->chain->stages[index];
	const size_t row = stage->in.row;
	char *window = task->scratch + stage->window_offset;
	int64_t held_top = task->cursor->held[index].top, next = task->cursor->held[index].end;
	int64_t first_real, end_real;

	if (top < held_top || top >= next)
		next = top;
	else if (end <= next)
		return window + (size_t)(top - held_top) * row;
	else
		memmove(window, window + (size_t)(top - held_top) * row,
			(size_t)(next - top) * row);
	task->cursor->held[index].top = top;
	task->cursor->held[index].end = end;

	first_real = CLAMP(0, next, end);
	end_real = CLAMP(stage->window.y.in, first_real, end);
	if (first_real > next)
		memset(window + (size_t)(next - top) * row, stage->padding,
		       (size_t)(first_real - next) * row);
	if (end_real > first_real)
		fetch_rows(task, index, (size_t)first_real, (size_t)(end_real - first_real),
			   window + (size_t)(first_real - top) * row);
	if (end > end_real)
		memset(window + (size_t)(end_real - top) * row, stage->padding,
		       (size_t)(end - end_real) * row);
	return window;
}

/* The call's input starts where its padding would, and the kernel reads only what is inside. */
static void read_past_padding(const struct task *task, const struct stage *stage, size_t first,
			      size_t rows, struct conv_call *call)
{
	const struct window_axis *y = &stage->window.y, *x = &stage->window.x;
	const int64_t top = (int64_t)first * y->stride - y->pad;
	int32_t *inside = call->scratch;

	call->in = input_rows(task, 0).at + (top * x->in - x->pad) * (int64_t)stage->in.pixel;
	call->inside = inside;
	for (size_t row = first; row < first + rows; row++) {
		const struct window_overlap taps = window_overlap(y, row);
		const int32_t segments = ((1 << taps.count * (size_t)x->size) - 1)
					 << taps.first * (size_t)x->size;

		for (int32_t column = 0; column < x->out; column++)
			*inside++ = stage->inside_columns[column] & segments;
	}
}

static void run_on_grids(const struct stage *stage, const struct region *region,
			 struct conv_call *call)
{
	const size_t down = (size_t)stage->window.y.dilation;
	const size_t across = (size_t)stage->window.x.dilation;
	const char *in = call->in;
	char *out = call->out;

	call->in_row_stride = stage->in.row * down;
	call->in_pixel_stride = stage->in.pixel * across;
	call->out_row_stride = stage->written.row * down;
	call->out_pixel_stride = stage->written.pixel * across;
	for (size_t y = 0; y < MIN(down, region->rows); y++) {
		for (size_t x = 0; x < MIN(across, region->width); x++) {
			call->in = in + y * stage->in.row + x * stage->in.pixel;
			call->out = out + y * stage->written.row + x * stage->written.pixel;
			call->rows = DIV_ROUND_UP(region->rows - y, down);
			call->columns = DIV_ROUND_UP(region->width - x, across);
			stage->kernel->run(&stage->layer, call);
		}
	}
}

static void run_clipped(const struct stage *stage, const struct region *region, size_t first,
			struct conv_call *call)
{
	call->first_row = stage->in_place ? first : 0;
	call->rows = region->rows;
	call->columns = region->width;
	call->in_row_stride = stage->in.row;
	call->in_pixel_stride = stage->in.pixel;
	call->out_row_stride = stage->written.row;
	call->out_pixel_stride = stage->written.pixel;
	stage->kernel->run(&stage->layer, call);
}

static void run_on_groups(const struct stage *stage, struct conv_call *call)
{
	const size_t in_step = stage->in.pixel / stage->product.groups;
	struct conv_layer layer = stage->layer;

	call->end_channel = layer.shape.channels;
	for (size_t group = 0; group < stage->product.groups; group++) {
		stage->kernel->run(&layer, call);
		layer.packed = (const char *)layer.packed + stage->group_bytes;
		call->in += in_step;
		call->out += layer.shape.channels * stage->written.element;
	}
}

static void rescale(const struct stage *stage, const struct region *region, char *sums,
		    struct plane out)
{
	/* Its parameters go by channel, so it is told of a broadcast operand: no run passes a
	 * pixel. */
	const struct plane by_channel = { .at = NULL, .layout = { .element = 1 } };
	struct rescale_params params = stage->rescale;

	params.first_channel = region->first_channel;
	map_region(stage->rescale_kernel, &params, region, out,
		   (struct plane){ .at = sums, .layout = stage->written }, by_channel);
}

/* NULL if it has none. */
static char *other_operand(const struct task *task, const struct epilogue *epilogue, size_t row)
{
	const struct tensor *other = epilogue->mapping.other;

	return other ? (char *)task->tensors[other->id] + row * epilogue->other.row : NULL;
}

static void apply_epilogue(const struct task *task, const struct epilogue *epilogue,
			   const struct region *region, size_t row, struct plane out)
{
	const struct plane other = { .at = other_operand(task, epilogue, row),
				     .layout = epilogue->other };

	map_region(epilogue->mapping.run, epilogue->mapping.params, region, out, out, other);
}

static struct conv_epilogue kernel_epilogue(const struct task *task, const struct stage *stage,
					    size_t row)
{
	const struct epilogue *next = stage->epilogues;
	const struct float_params *params = next->mapping.params;
	struct conv_epilogue epilogue = { .min = params->min, .max = params->max };

	if (stage->kernel_adds)
		epilogue.addend = other_operand(task, next++, row);
	if (stage->kernel_leaks) {
		params = next->mapping.params;
		epilogue.slopes = (const float *)other_operand(task, next, 0) ?: &params->slope;
		epilogue.has_one_slope = !next->other.element;
	}
	return epilogue;
}

static void make_rows(const struct task *task, uint32_t index, size_t first, size_t rows, char *out)
{
	const struct stage *stage = &task->chain->stages[index];
	const struct window *window = &stage->window;
	const int64_t top = (int64_t)first * window->y.stride - window->y.pad;
	const size_t row = task->image * (size_t)window->y.out + first;
	const uint32_t applied = stage->kernel_adds + stage->kernel_leaks;
	const bool is_shared = task->chain->grid.shares > 1;
	const struct region region = { .rows = rows,
				       .width = (size_t)window->x.out,
				       .first_channel = task->first_channel,
				       .end_channel = is_shared ? task->end_channel :
								  (size_t)window->out_channels };
	const struct plane result = { .at = out, .layout = stage->out };
	char *written = stage_keeps_sums_apart(stage) ? task->scratch + stage->sums_offset : out;
	struct conv_call call = {
		.out = written,
		.first_channel = region.first_channel,
		.end_channel = region.end_channel,
		.pixels = rows * region.width,
		.in_offsets = stage->in_offsets,
		.out_offsets = stage->out_offsets,
		.scratch = (int32_t *)(task->scratch + task->chain->kernel_scratch_offset),
	};
	struct conv_epilogue in_kernel;

	if (applied) {
		in_kernel = kernel_epilogue(task, stage, row);
		call.epilogue = &in_kernel;
	}
	if (stage->inside_columns)
		read_past_padding(task, stage, first, rows, &call);
	else if (stage->in_place)
		call.in = input_rows(task, stage->kernel->clips_taps ? 0 : (size_t)top).at;
	else
		call.in = slide_window(task, index, top,
				       top + axis_extent(&window->y, (int64_t)rows)) -
			  absent_bytes(task, stage);

	if (stage->kernel->size)
		run_on_grids(stage, &region, &call);
	else if (stage->kernel->clips_taps)
		run_clipped(stage, &region, first, &call);
	else if (stage->product.groups > 1)
		run_on_groups(stage, &call);
	else
		stage->kernel->run(&stage->layer, &call);

	if (stage->layer.writes_sums)
		rescale(stage, &region, written, result);
	for (uint32_t i = applied; i < stage->epilogue_count; i++)
		apply_epilogue(task, &stage->epilogues[i], &region, row, result);
}

/* Nothing overwrites these until another workload uses the scratch memory. */
static void pad_columns(const struct stage *stage, char *window)
{
	const size_t left = (size_t)stage->window.x.pad * stage->in.pixel;
	const size_t right = left + (size_t)stage->window.x.in * stage->in.pixel;
	const size_t row_bytes = stage->in.row;

	if (right - left == row_bytes)
		return;
	memset(window, stage->padding, left);
	for (size_t row = 1; row <= stage->window_rows; row++, window += row_bytes)
		memset(window + right, stage->padding,
		       row_bytes - right + (row < stage->window_rows ? left : 0));
}

static char *worker_scratch(const struct chain_call *call, uint32_t worker)
{
	return (char *)call->run->scratch + worker * call->scratch_stride;
}

static void begin_worker(void *data, uint32_t worker)
{
	const struct chain_call *call = data;
	const struct chain *chain = call->chain;
	char *scratch = worker_scratch(call, worker);

	((struct cursor *)scratch)->image = SIZE_MAX;
	for (uint32_t i = 0; i < chain->stage_count; i++)
		if (!chain->stages[i].in_place)
			pad_columns(&chain->stages[i], scratch + chain->stages[i].window_offset);
}

static void move_cursor(const struct task *task)
{
	const struct chain *chain = task->chain;
	struct cursor *cursor = task->cursor;

	/* A convolution's input is the same for every share of the channels. */
	for (uint32_t i = 0; i < chain->stage_count; i++)
		if (cursor->image != task->image || (chain->stages[i].product.is_depthwise &&
						     cursor->first_channel != task->first_channel))
			cursor->held[i].top = cursor->held[i].end = INT64_MIN;
	cursor->image = task->image;
	cursor->first_channel = task->first_channel;
}

static void run_cell(const struct chain_call *call, const struct cell *cell, uint32_t worker)
{
	const struct chain *chain = call->chain;
	const struct stage *last = &chain->stages[chain->stage_count - 1];
	char *scratch = worker_scratch(call, worker);
	const struct task task = {
		.chain = chain,
		.tensors = call->run->data,
		.in = call->in,
		.scratch = scratch,
		.cursor = (struct cursor *)scratch,
		.image = cell->image,
		.first_channel = cell->first_channel,
		.end_channel = cell->end_channel,
	};

	move_cursor(&task);
	make_rows(&task, chain->stage_count - 1, cell->first_row, cell->rows,
		  call->out + (cell->image * chain->grid.rows + cell->first_row) * last->out.row);
}

static void run_task(void *data, size_t number, uint32_t worker)
{
	const struct chain_call *call = data;
	const struct cell cell = grid_cell(&call->chain->grid, number);

	if (cell.rows)
		run_cell(call, &cell, worker);
}

/* A small dense layer takes less time than the bookkeeping of bands would. */
static void run_one_pixel(const struct chain *chain, const void *in, void *out, char *scratch)
{
	const struct stage *stage = chain->stages;
	struct conv_call call = {
		.in = in,
		.out = out,
		.end_channel = stage->shape.channels,
		.pixels = 1,
		.in_offsets = stage->in_offsets,
		.out_offsets = stage->out_offsets,
		.scratch = (int32_t *)(scratch + chain->kernel_scratch_offset),
	};

	if (!stage->in_place) {
		const size_t size = stage->product.in->type == NPU_TYPE_FLOAT32 ? sizeof(float) : 1;

		stage->convert(&(struct span){ .out = scratch + stage->window_offset,
					       .a = call.in,
					       .b = NULL,
					       .count = stage->shape.depth * size,
					       .rows = 1 },
			       &stage->source);
		call.in = scratch + stage->window_offset;
	}
	stage->kernel->run(&stage->layer, &call);
}

int chain_run(const struct cpu *cpu, const struct chain *chain, const void *in, void *out,
	      const struct run *run)
{
	struct chain_call call = {
		.chain = chain,
		.run = run,
		.in = in,
		.out = out,
		.scratch_stride = chain->has_all_scratch ?
					  cpu_scratch_stride(cpu, chain->worker_bytes) :
					  chain->worker_bytes,
	};

	if (chain->is_one_pixel) {
		run_one_pixel(chain, in, out, run->scratch);
		return 0;
	}
	if (grid_tasks(&chain->grid) == 1) {
		begin_worker(&call, 0);
		run_cell(&call,
			 &(struct cell){ .rows = chain->grid.rows,
					 .end_channel = chain->grid.channels },
			 0);
		return 0;
	}
	return cpu_run_tasks(cpu, run,
			     &(struct task_list){ .run = run_task,
						  .context = &call,
						  .count = grid_tasks(&chain->grid),
						  .workers = chain->grid.workers,
						  .begin = begin_worker },
			     chain->grid.cycles);
}
