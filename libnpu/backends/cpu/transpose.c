// SPDX-License-Identifier: MIT
/* Any permutation, as transposed matrices between the input's and the output's innermost axes. */
#include "backends/cpu/split.h"
#include "kernels/move.h"
#include "ops/movement.h"
#include "ops/geometry.h"

/* A piece of a matrix is sized to stay in the first-level cache. */
#define PIECE_SIDE_BYTES 256
#define PIECE_BYTES 16384

/*
 * A tensor this large is not in the caches. Its pieces are larger, and pass through scratch
 * memory, so that both of its sides are visited in long runs.
 */
#define STAGED_TENSOR_BYTES (4 << 20)
#define SHORT_RUN_BYTES 512
#define STAGED_SIDE_BYTES 1024
#define STAGED_PIECE_BYTES (128 << 10)

/* The last piece takes the remainder too, so that none is too small for a tile. */
struct side {
	size_t length, piece, pieces;
};

/* An item is a piece. */
struct transpose {
	struct split split;
	const struct move_kernels *kernels;
	struct view from, to; /* the other axes, with strides in bytes */
	struct matrix_move matrix;
	struct side rows, columns;
};

static size_t side_take(const struct side *side, size_t *item, size_t *length)
{
	size_t index = *item % side->pieces, first = index * side->piece;

	*item /= side->pieces;
	*length = index + 1 < side->pieces ? side->piece : side->length - first;
	return first;
}

/* An odd number of lines, so that rows fall into different sets of the cache. */
static size_t staged_stride(size_t bytes)
{
	return ROUND_UP(bytes, CACHE_LINE) | CACHE_LINE;
}

static struct matrix_move piece_at(const struct transpose *self, const struct part *part,
				   size_t item)
{
	struct matrix_move move = self->matrix;
	size_t row = side_take(&self->rows, &item, &move.rows);
	size_t column = side_take(&self->columns, &item, &move.columns);

	move.from = part->in + row * move.from_stride + column * move.size;
	move.to = part->out + column * move.to_stride + row * move.size;
	for (uint32_t axis = self->to.rank; axis--; item /= self->to.dims[axis]) {
		ptrdiff_t index = (ptrdiff_t)(item % self->to.dims[axis]);

		move.from += index * self->from.strides[axis];
		move.to += index * self->to.strides[axis];
	}
	return move;
}

static void transpose_staged(const struct move_kernels *kernels, const struct matrix_move *move,
			     const struct matrix_move *next, uint8_t *scratch)
{
	const size_t rows = move->rows, columns = move->columns, size = move->size;
	const bool is_one_run = move->to_stride == rows * size && move->to_stride < SHORT_RUN_BYTES;
	const size_t in_stride = staged_stride(columns * size);
	const size_t out_stride = is_one_run ? move->to_stride : staged_stride(rows * size);
	uint8_t *out = scratch + rows * in_stride;

	kernels->copy(&(struct matrix_move){ .to = scratch,
					     .from = move->from,
					     .to_stride = in_stride,
					     .from_stride = move->from_stride,
					     .rows = rows,
					     .columns = columns,
					     .size = size });
	kernels->transpose(&(struct matrix_move){ .to = out,
						  .from = scratch,
						  .to_stride = out_stride,
						  .from_stride = in_stride,
						  .rows = rows,
						  .columns = columns,
						  .size = size });
	kernels->stream(&(struct matrix_move){ .to = move->to,
					       .from = out,
					       .to_stride = move->to_stride,
					       .from_stride = out_stride,
					       .rows = is_one_run ? 1 : columns,
					       .columns = is_one_run ? rows * columns : rows,
					       .size = size },
			next);
}

static void transpose_work(const void *layer, const struct part *part)
{
	const struct transpose *self = layer;
	struct matrix_move next = piece_at(self, part, part->first);

	for (size_t item = part->first; item < part->end; item++) {
		const struct matrix_move move = next;

		next = piece_at(self, part, MIN(item + 1, part->end - 1));
		if (part->scratch)
			transpose_staged(self->kernels, &move, &next, part->scratch);
		else
			self->kernels->transpose(&move);
	}
}

static void find_matrix(struct transpose *self, const struct node *node)
{
	struct view in = tensor_view(node->inputs[0]);
	struct view views[] = { view_permute(&in, node_permutation(node).order),
				tensor_view(node->outputs[0]) };
	const struct view *from = &views[0], *to = &views[1];
	ptrdiff_t element = (ptrdiff_t)npu_type_size(node->inputs[0]->type), run = 1;
	uint32_t last;

	views_merge(views, 2, 2);
	last = to->rank - 1;
	/* An innermost axis that stays where it is makes a larger element. */
	if (from->strides[last] == 1)
		run = (ptrdiff_t)to->dims[last--];
	self->matrix = (struct matrix_move){
		.from_stride = (size_t)(from->strides[last] * element),
		.rows = to->dims[last],
		.columns = 1,
		.size = (size_t)(run * element),
	};
	for (uint32_t axis = 0; axis < last; axis++) {
		if (from->strides[axis] == run) {
			self->matrix.columns = to->dims[axis];
			self->matrix.to_stride = (size_t)(to->strides[axis] * element);
		} else {
			view_append(&self->from, to->dims[axis], from->strides[axis] * element);
			view_append(&self->to, to->dims[axis], to->strides[axis] * element);
		}
	}
}

static struct side cut_side(size_t length, size_t other, size_t size)
{
	size_t piece = MAX(PIECE_SIDE_BYTES / size, 4);

	if (other < piece)
		piece *= MAX(PIECE_BYTES / (other * piece * size), 1);
	return (struct side){ .length = length, .piece = piece, .pieces = MAX(length / piece, 1) };
}

static struct side cut_staged_side(size_t length, size_t other, size_t size)
{
	size_t piece = MAX(STAGED_SIDE_BYTES / size, 1);

	while (piece * MIN(piece, other) * size > STAGED_PIECE_BYTES)
		piece /= 2;
	while (piece * other * size < STAGED_PIECE_BYTES / 4)
		piece *= 2;
	return (struct side){ .length = length, .piece = piece, .pieces = MAX(length / piece, 1) };
}

static size_t longest_piece(const struct side *side)
{
	return side->length - (side->pieces - 1) * side->piece;
}

static void cut_into_pieces(struct transpose *self, size_t tensor_bytes)
{
	const struct matrix_move *matrix = &self->matrix;
	const size_t size = matrix->size;
	size_t rows = matrix->rows, columns = matrix->columns;

	if (tensor_bytes < STAGED_TENSOR_BYTES || size > STAGED_SIDE_BYTES ||
	    MIN(rows, columns) * size < CACHE_LINE) {
		self->rows = cut_side(rows, columns, size);
		self->columns = cut_side(columns, rows, size);
		return;
	}
	self->rows = cut_staged_side(rows, columns, size);
	self->columns = cut_staged_side(columns, rows, size);
	rows = longest_piece(&self->rows);
	columns = longest_piece(&self->columns);
	self->split.scratch_bytes =
		rows * staged_stride(columns * size) + columns * staged_stride(rows * size);
}

static bool transpose_supports(const struct cpu *cpu, const struct node *node)
{
	return node->op->code == OP_TRANSPOSE;
}

static int transpose_create(const struct cpu *cpu, struct workload *workload, const void **layer)
{
	const struct node *node = workload->nodes[0];
	struct transpose *self = arena_new(cpu->arena, struct transpose, 1);

	if (!self)
		return -ENOMEM;
	find_matrix(self, node);
	self->kernels = move_kernels_to_transpose(cpu->isas, &self->matrix);
	cut_into_pieces(self, tensor_bytes(node->outputs[0]));
	self->split.work = transpose_work;
	self->split.items =
		view_span(&self->to, self->to.rank) * self->rows.pieces * self->columns.pieces;
	self->split.cycles = 2 * cycles_to_move(tensor_bytes(node->outputs[0]));
	workload->kernel = self->kernels->transpose_name;
	return split_finish(&self->split, cpu, workload, layer);
}

const struct cpu_layer transpose_layer = {
	.supports = transpose_supports,
	.create = transpose_create,
	.execute = split_execute,
};
