// SPDX-License-Identifier: MIT
#include "backends/cpu/copies.h"

/* An item is a share of every copy. It stays in the first-level cache, */
#define ITEM_BYTES 12288
/* unless the shares would be too small to be worth a call. */
#define SHARE_MIN_BYTES 512
/* A loop over fewer runs costs more than they do. */
#define FEW_COLUMNS 8
/* Runs this long share few of their lines with their neighbours. */
#define WHOLE_LINES_BYTES 256

/* Strides count bytes. */
struct axis {
	size_t length;
	ptrdiff_t to, from;
};

struct copy {
	runs_fn kernel;
	uint32_t to, from;
	ptrdiff_t to_offset, from_offset;
	struct runs runs;
	uint32_t rank; /* of the axes around the rows */
	/* The axis that items share: one of those, or after them rows, columns or a run's bytes. */
	uint32_t shared;
	struct axis *axes;
};

#define INNER_AXES 3

struct copies *copies_create(const struct cpu *cpu, uint32_t most)
{
	struct copies *copies = arena_new(cpu->arena, struct copies, 1);

	if (!copies)
		return NULL;
	copies->kernels = SIMD_PICK(runs_kernels, cpu->isas);
	copies->list = arena_new(cpu->arena, struct copy, most);
	return copies->list ? copies : NULL;
}

/* Gives how many there are. The last is a run's bytes. */
static uint32_t list_axes(struct view views[2], ptrdiff_t size, struct axis *axes)
{
	uint32_t count;

	views_merge(views, 2, INNER_AXES);
	count = views->rank;
	for (uint32_t i = 0; i < count; i++)
		axes[i] = (struct axis){ .length = views->dims[i],
					 .to = views[0].strides[i] * size,
					 .from = views[1].strides[i] * size };
	if (views[0].strides[count - 1] != 1 || views[1].strides[count - 1] != 1)
		axes[count++].length = 1;
	axes[count - 1] = (struct axis){ .length = axes[count - 1].length * (size_t)size,
					 .to = 1,
					 .from = 1 };
	return count;
}

int copies_add(struct copies *copies, const struct cpu *cpu, const struct tensor *to,
	       const struct view *to_view, const struct tensor *from, const struct view *from_view)
{
	const size_t size = npu_type_size(to->type), elements = view_span(to_view, to_view->rank);
	struct view views[] = { *to_view, *from_view };
	struct axis axes[VIEW_MAX_RANK + 1] = {}, *inner;
	struct copy *copy;
	uint32_t count;

	if (!elements)
		return 0;
	count = list_axes(views, (ptrdiff_t)size, axes);
	inner = axes + count - INNER_AXES;
	if (inner[2].length < LONG_RUN_BYTES && inner[1].length < MIN(FEW_COLUMNS, inner->length)) {
		const struct axis columns = inner[1];

		inner[1] = inner[0];
		inner[0] = columns;
		copies->revisits_lines |= columns.length > 1;
	}
	copies->revisits_lines |=
		copies->count && inner[1].length > 1 && inner[2].length < WHOLE_LINES_BYTES;
	copies->bytes += elements * size;
	copy = &copies->list[copies->count++];
	*copy = (struct copy){
		.to = to->id,
		.from = from->id,
		.to_offset = to_view->offset * (ptrdiff_t)size,
		.from_offset = from_view->offset * (ptrdiff_t)size,
		.runs = { .rows = inner[0].length,
			  .columns = inner[1].length,
			  .bytes = inner[2].length,
			  .to_row = inner[0].to,
			  .to_column = inner[1].to,
			  .from_row = inner[0].from,
			  .from_column = inner[1].from },
		.rank = count - INNER_AXES,
		.axes = arena_copy(cpu->arena, axes, count * sizeof(*axes)),
	};
	copy->kernel = copies->kernels->pick(&copy->runs);
	return copy->axes ? 0 : -ENOMEM;
}

/* What is left of a copy once an item has narrowed its shared axis. */
struct share {
	const struct copy *copy;
	struct runs runs;
	size_t length;
};

static void walk(const struct share *share, uint32_t depth, uint8_t *to, const uint8_t *from)
{
	const struct copy *copy = share->copy;
	const struct axis *axis = &copy->axes[depth];
	const size_t length = depth == copy->shared ? share->length : axis->length;

	if (depth == copy->rank) {
		copy->kernel(to, from, &share->runs);
		return;
	}
	for (ptrdiff_t i = 0; i < (ptrdiff_t)length; i++)
		walk(share, depth + 1, to + i * axis->to, from + i * axis->from);
}

static void copy_share(const struct copy *copy, void *const *data, size_t first, size_t end,
		       size_t items)
{
	const struct axis *axis = &copy->axes[copy->shared];
	const ptrdiff_t start = (ptrdiff_t)share_start(axis->length, first, items);
	struct share share = { .copy = copy,
			       .runs = copy->runs,
			       .length = share_start(axis->length, end, items) - (size_t)start };

	if (!share.length)
		return;
	if (copy->shared == copy->rank)
		share.runs.rows = share.length;
	else if (copy->shared == copy->rank + 1)
		share.runs.columns = share.length;
	else if (copy->shared == copy->rank + 2)
		share.runs.bytes = share.length;
	walk(&share, 0, (uint8_t *)data[copy->to] + copy->to_offset + start * axis->to,
	     (const uint8_t *)data[copy->from] + copy->from_offset + start * axis->from);
}

static void copies_work(const void *layer, const struct part *part)
{
	const struct copies *copies = layer;
	const size_t step = copies->revisits_lines ? 1 : part->end - part->first;

	for (size_t item = part->first; item < part->end; item += step)
		for (uint32_t i = 0; i < copies->count; i++)
			copy_share(&copies->list[i], part->run->data, item, item + step,
				   copies->split.items);
}

/* The outermost that is long enough, or else the longest. A long run must stay long. */
static uint32_t choose_shared_axis(const struct copy *copy, size_t items)
{
	const uint32_t run = copy->rank + INNER_AXES - 1;
	uint32_t longest = 0;

	for (uint32_t i = 0; i < run; i++) {
		if (copy->axes[i].length >= items)
			return i;
		if (copy->axes[i].length > copy->axes[longest].length)
			longest = i;
	}
	return copy->runs.bytes >= items * LONG_RUN_BYTES ? run : longest;
}

int copies_finish(struct copies *copies, const struct cpu *cpu, struct workload *workload,
		  const void **layer)
{
	const size_t item_bytes = MAX(ITEM_BYTES, (size_t)copies->count * SHARE_MIN_BYTES);

	copies->split.work = copies_work;
	copies->split.items = DIV_ROUND_UP(copies->bytes, item_bytes);
	copies->split.cycles = cycles_to_move(copies->bytes);
	for (uint32_t i = 0; i < copies->count; i++)
		copies->list[i].shared = choose_shared_axis(&copies->list[i], copies->split.items);
	return split_finish(&copies->split, cpu, workload, layer);
}

int copies_execute(const struct cpu *cpu, const void *layer, const struct run *run)
{
	const struct copies *copies = layer;
	void *const *data = run->data;

	if (copies->split.items > 1)
		return split_execute(cpu, layer, run);
	for (const struct copy *copy = copies->list; copy < copies->list + copies->count; copy++) {
		if (copy->rank)
			copy_share(copy, data, 0, 1, 1);
		else
			copy->kernel((uint8_t *)data[copy->to] + copy->to_offset,
				     (const uint8_t *)data[copy->from] + copy->from_offset,
				     &copy->runs);
	}
	return 0;
}
