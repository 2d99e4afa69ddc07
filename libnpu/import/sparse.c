// SPDX-License-Identifier: MIT
#include "import/sparse.h"

#include "import/expansion.h"

/* What all of a model's sparse tensors may come to: this, and that many times their own size. */
#define FREE_DENSE_BYTES (64u << 20)
#define MAX_GROWTH 256

struct densifier {
	const struct source_sparsity *sparsity;
	size_t lengths[SPARSE_MAX_LEVELS], strides[SPARSE_MAX_LEVELS]; /* strides count bytes */
	size_t element_bytes;
	const char *values;
};

static int64_t number_at(const struct sparse_numbers *numbers, size_t index)
{
	uint32_t value = 0;

	memcpy(&value, (const char *)numbers->array.data + index * numbers->bytes, numbers->bytes);
	return (int32_t)value;
}

/* The tensor's own axes come first, in any order, and then those within a block. */
static int check_order(const struct source_sparsity *sparsity, uint32_t rank)
{
	const uint32_t count = sparsity->level_count;
	uint32_t seen = 0;

	if (count > 2 * rank || sparsity->order.count != count ||
	    sparsity->block_map.count + (uint64_t)rank != count)
		return fail(-EINVAL,
			    "it has %u levels, an order of %u and %u block axes at rank %u", count,
			    sparsity->order.count, sparsity->block_map.count, rank);
	for (uint32_t level = 0; level < count; level++) {
		const uint32_t axis = (uint32_t)source_int(sparsity->order, level);

		if (axis >= count || (axis < rank) != (level < rank) || seen >> axis & 1)
			return fail(-EINVAL, "level %u of its traversal order is axis %d", level,
				    (int32_t)axis);
		seen |= 1u << axis;
	}
	return 0;
}

/* From the innermost level outwards, each takes its share of what is left of an axis. */
static int measure_levels(struct densifier *densifier, const struct npu_shape *shape)
{
	const struct source_sparsity *sparsity = densifier->sparsity;
	size_t taken[NPU_MAX_RANK];

	for (uint32_t axis = 0; axis < shape->rank; axis++)
		taken[axis] = 1;
	for (uint32_t level = sparsity->level_count; level--;) {
		const struct sparse_level *own = &sparsity->levels[level];
		uint32_t axis = (uint32_t)source_int(sparsity->order, level);
		const bool is_in_block = axis >= shape->rank;
		size_t left, length;

		if (is_in_block)
			axis = (uint32_t)source_int(sparsity->block_map, axis - shape->rank);
		if (axis >= shape->rank)
			return fail(-EINVAL, "its block map names axis %d", (int32_t)axis);
		left = (size_t)shape->dims[axis] / taken[axis];
		length = is_in_block || !own->is_compressed ? (size_t)own->dense_size : left;
		if (!length || left % length || (!is_in_block && length != left))
			return fail(-EINVAL, "level %u has length %d, which does not suit axis %u",
				    level, own->dense_size, axis);
		densifier->lengths[level] = length;
		densifier->strides[level] = shape_span(shape, axis + 1, shape->rank) * taken[axis] *
					    densifier->element_bytes;
		taken[axis] *= length;
	}
	return 0;
}

/* Goes from the number of nodes in the level above to that in this one. */
static int check_compressed(const struct sparse_level *level, size_t length, size_t *nodes)
{
	int64_t end = 0;

	if (level->segments.array.count <= *nodes || number_at(&level->segments, 0))
		return fail(-EINVAL, "%u segments do not start from 0 and cover %zu rows",
			    level->segments.array.count, *nodes);
	for (size_t node = 0; node < *nodes; node++) {
		const int64_t first = end;

		end = number_at(&level->segments, node + 1);
		if (end < first || end > level->indices.array.count ||
		    end - first > (int64_t)length)
			return fail(-EINVAL, "segment %zu runs from %d to %d, of %u indices", node,
				    (int32_t)first, (int32_t)end, level->indices.array.count);
	}
	for (int64_t i = 0; i < end; i++)
		if ((uint64_t)number_at(&level->indices, (size_t)i) >= length)
			return fail(-EINVAL, "index %d is outside a length of %zu",
				    (int32_t)number_at(&level->indices, (size_t)i), length);
	*nodes = (size_t)end;
	return 0;
}

/* Gives the number of bytes that the tensor takes as it is stored. */
static int check_levels(const struct densifier *densifier, size_t value_bytes, size_t *stored)
{
	size_t nodes = 1;

	*stored = 0;
	for (uint32_t i = 0; i < densifier->sparsity->level_count; i++) {
		const struct sparse_level *level = &densifier->sparsity->levels[i];
		int err = 0;

		if (level->is_compressed) {
			*stored += nodes * level->segments.bytes;
			err = check_compressed(level, densifier->lengths[i], &nodes);
			*stored += nodes * level->indices.bytes;
		} else {
			nodes *= densifier->lengths[i];
		}
		if (err)
			return fail_within(err, "level %u", i);
	}
	if (value_bytes / densifier->element_bytes < nodes)
		return fail(-EINVAL, "it has %zu values, and its buffer %zu bytes", nodes,
			    value_bytes);
	*stored += nodes * densifier->element_bytes;
	return 0;
}

/* NOLINTNEXTLINE(misc-no-recursion): up to SPARSE_MAX_LEVELS */
static void write_node(const struct densifier *densifier, uint32_t depth, size_t node, char *to)
{
	const struct sparse_level *level = &densifier->sparsity->levels[depth];
	size_t first, end;

	if (depth == densifier->sparsity->level_count) {
		memcpy(to, densifier->values + node * densifier->element_bytes,
		       densifier->element_bytes);
		return;
	}
	first = node * densifier->lengths[depth];
	end = first + densifier->lengths[depth];
	if (level->is_compressed) {
		first = (size_t)number_at(&level->segments, node);
		end = (size_t)number_at(&level->segments, node + 1);
	}
	for (size_t child = first; child < end; child++) {
		size_t index = level->is_compressed ? (size_t)number_at(&level->indices, child) :
						      child - first;

		write_node(densifier, depth + 1, child, to + index * densifier->strides[depth]);
	}
}

static int densify(struct importer *importer, const struct source_sparsity *sparsity,
		   const struct source_tensor *source, struct tensor *tensor)
{
	struct densifier densifier = {
		.sparsity = sparsity,
		.element_bytes = npu_type_size(tensor->type),
		.values = source->data,
	};
	size_t stored;
	char *dense;
	int err = check_order(sparsity, tensor->shape.rank);

	if (err)
		return err;
	err = measure_levels(&densifier, &tensor->shape);
	if (err)
		return err;
	err = check_levels(&densifier, source->bytes, &stored);
	if (err)
		return err;
	importer->sparse_bytes += stored;
	importer->dense_bytes += tensor_bytes(tensor);
	if (importer->dense_bytes > FREE_DENSE_BYTES + MAX_GROWTH * importer->sparse_bytes)
		return fail(-E2BIG, "sparse tensors unfold to over %u MiB and %d times their size",
			    FREE_DENSE_BYTES >> 20, MAX_GROWTH);
	dense = arena_alloc(importer->arena, tensor_bytes(tensor), 1);
	if (!dense)
		return -ENOMEM;
	write_node(&densifier, 0, 0, dense);
	tensor->data = dense;
	return 0;
}

int import_sparse_data(struct importer *importer, uint32_t number,
		       const struct source_tensor *source, struct tensor *tensor)
{
	struct source_sparsity sparsity = {};
	int err;

	if (!tensor_elements(tensor))
		return 0;
	err = importer->ops->read_sparsity(importer, number, &sparsity);
	if (!err)
		err = densify(importer, &sparsity, source, tensor);
	return err ? fail_within(err, "sparse tensor '%s'", tensor->name) : 0;
}

/* Its input is dense by now. Its readers get a constant, as if the model had stored one. */
int expand_densify(struct expansion *expansion)
{
	const struct tensor *in = expansion_input(expansion, 0);
	int err = expansion_check(expansion, 1, 1, 1);
	struct tensor dense;

	if (err)
		return err;
	dense = *expansion->from->outputs[0];
	if (!in->data || in->type != dense.type || dense.is_state || tensor_is_packed(&dense))
		return fail(-EINVAL, "'%s' is no constant that could be '%s'", in->name,
			    dense.name);
	dense.shape = in->shape;
	dense.unknown_dims = 0;
	dense.data = in->data;
	dense.shared_data = in->shared_data;
	expansion->importer->tensors[source_int(expansion->source->outputs, 0)] =
		expansion_tensor(expansion, &dense);
	return expansion->err;
}
