// SPDX-License-Identifier: MIT
/* Imports a tensor: its type, shape, quantisation and data. */
#include <stdio.h>

#include "import/sparse.h"
#include "kernels/macros.h"

static int refuse(struct importer *importer, const char *name, const char *kind)
{
	refusals_add(&importer->refusals, "%s tensors", kind);
	return fail(-ENOTSUP, "'%.1024s' is a %s tensor", name, kind);
}

int import_type(struct importer *importer, int type, const char *tensor_name, enum npu_type *result)
{
	const struct type_schema *schema = type_schema(type);
	char kind[32];

	if (!schema) {
		snprintf(kind, sizeof(kind), "type %d", type);
		return refuse(importer, tensor_name, kind);
	}
	if (!schema->type)
		return refuse(importer, tensor_name, schema->lacking_name);
	*result = schema->type;
	return 0;
}

/* Lists every reason, and fails with the last. */
static int check_kind(struct importer *importer, const struct source_tensor *source,
		      enum npu_type *type)
{
	int err = import_type(importer, source->type, source->name, type);

	if (!err && !source->data && type_traits(*type)->bits < 8)
		err = refuse(importer, source->name, "computed int4 or int2");
	if (source->has_other_quant)
		err = refuse(importer, source->name, "multi-axis or custom-quantised");
	if (source->is_sparse &&
	    (source->is_variable || source->blocks.is_present || type_traits(*type)->bits < 8))
		err = refuse(importer, source->name, "sparse variable, block-wise, int4 or int2");
	if (source->is_external)
		err = refuse(importer, source->name, "separately stored (external_buffer)");
	return err;
}

static int import_shape(const struct source_tensor *source, struct tensor *tensor)
{
	tensor->shape.rank = source->dims.count;
	for (uint32_t i = 0; i < MIN(source->dims.count, NPU_MAX_RANK); i++) {
		int32_t dim = source_int(source->dims, i);

		if (dim == -1 ||
		    (i < source->signature.count && source_int(source->signature, i) == -1))
			tensor->unknown_dims |= 1u << i;
		tensor->shape.dims[i] = dim == -1 ? 1 : dim;
	}
	return tensor_check_shape(tensor);
}

static int32_t zero_point_at(const struct source_tensor *source, uint32_t index)
{
	if (source->zero_point_bytes == sizeof(int32_t))
		return source_int(source->zero_points, index);
	return (int32_t)CLAMP(source_long(source->zero_points, index), INT32_MIN, INT32_MAX);
}

/* Those of weights are all zero, and a table of embeddings has one for each token. */
static const int32_t *import_zero_points(struct arena *arena, const struct source_tensor *source)
{
	/* It is never written, so it takes no memory. */
	static int32_t zeros[1 << 18];
	const uint32_t count = source->scales.count, given = source->zero_points.count;
	bool is_symmetric = true;
	int32_t *zero_points;

	for (uint32_t i = 0; is_symmetric && i < given; i++)
		is_symmetric = !zero_point_at(source, i);
	if (is_symmetric && count <= ARRAY_SIZE(zeros))
		return zeros;
	zero_points = arena_new(arena, int32_t, count);
	for (uint32_t i = 0; zero_points && given && i < count; i++)
		zero_points[i] = zero_point_at(source, given > 1 ? i : 0);
	return zero_points;
}

static int import_quant(struct arena *arena, const struct source_tensor *source,
			struct tensor *tensor)
{
	uint32_t count = source->scales.count, given = source->zero_points.count;
	const void *scales = source->scales.data;
	const int32_t *zero_points;

	if (!count || type_traits(tensor->type)->is_float)
		return 0;
	if (given > 1 && given != count)
		return fail(-EINVAL, "tensor '%s' has %u scales and %u zero points", tensor->name,
			    count, given);
	if ((uintptr_t)scales % sizeof(float))
		scales = arena_copy(arena, scales, count * sizeof(float));
	zero_points = import_zero_points(arena, source);
	if (!scales || !zero_points)
		return -ENOMEM;
	tensor->quant =
		(struct quant){ .count = count, .scales = scales, .zero_points = zero_points };
	/* Old converters gave a bias the axis of its filter. */
	if (count > 1 && tensor->shape.rank > 1)
		tensor->quant.axis = source->quant_axis;
	return 0;
}

/* They run along the last axis, whatever quant_axis says, as they do in LiteRT's kernels. */
static int import_blocks(struct importer *importer, const struct source_tensor *source,
			 struct tensor *tensor)
{
	const struct source_blocks *blocks = &source->blocks;
	struct source_tensor scales;
	struct quant *quant = &tensor->quant;
	int err;

	if (!source->data)
		return refuse(importer, source->name, "computed block-wise");
	if (blocks->zero_points >= 0)
		return refuse(importer, source->name, "block-wise asymmetric");
	if (blocks->length < 1)
		return fail(-EINVAL, "tensor '%s' has blocks of %d elements", tensor->name,
			    blocks->length);
	if ((uint32_t)blocks->scales >= importer->tensor_count)
		return fail(-EINVAL, "the block scales of '%s' are tensor %d, which is not there",
			    tensor->name, blocks->scales);
	err = importer->ops->read_tensor(importer, (uint32_t)blocks->scales, &scales);
	if (err)
		return err;
	*quant = (struct quant){ .block_length = (uint32_t)blocks->length,
				 .block_scales = scales.data };
	err = check_kind(importer, &scales, &quant->block_scale_type);
	if (err)
		return err;
	if (!type_is_in(quant->block_scale_type, TYPES_BLOCK_SCALE))
		return fail(-EINVAL, "the block scales of '%s' are %s, not float16 or float32",
			    tensor->name, npu_type_name(quant->block_scale_type));
	if (scales.is_sparse || scales.bytes != tensor_block_scale_bytes(tensor))
		return fail(
			-EINVAL,
			"tensor '%s' of shape %s has %zu blocks of %d, and %zu bytes of %s scales",
			tensor->name, shape_text(&tensor->shape).text, tensor_block_count(tensor),
			blocks->length, scales.bytes, npu_type_name(quant->block_scale_type));
	return 0;
}

static int import_data(const struct source_tensor *source, struct tensor *tensor)
{
	if (!source->data)
		return 0;
	if (source->bytes < tensor_bytes(tensor))
		return fail(-EINVAL,
			    "tensor '%s' of shape %s needs %zu bytes, and its buffer has %zu",
			    tensor->name, shape_text(&tensor->shape).text, tensor_bytes(tensor),
			    source->bytes);
	if (tensor->is_state) {
		tensor->initial = source->data;
		return 0;
	}
	tensor->data = source->data;
	tensor->shared_data = source->data;
	return 0;
}

static int describe(struct importer *importer, uint32_t number, struct tensor *tensor)
{
	struct source_tensor source;
	int err = importer->ops->read_tensor(importer, number, &source);

	if (err)
		return err;
	*tensor = (struct tensor){ .name = source.name,
				   .is_state = source.is_variable,
				   .file_index = number };
	err = check_kind(importer, &source, &tensor->type);
	if (err)
		return err;
	err = import_shape(&source, tensor);
	if (err)
		return err;
	if (source.blocks.is_present)
		err = import_blocks(importer, &source, tensor);
	else
		err = import_quant(importer->arena, &source, tensor);
	if (err)
		return err;
	if (source.is_sparse)
		return import_sparse_data(importer, number, &source, tensor);
	return import_data(&source, tensor);
}

void tensor_fill_if_empty(struct tensor *tensor)
{
	/* Whoever has the data of an empty tensor reads none of it. */
	static const int64_t no_elements;

	if (!tensor->is_state && !tensor_elements(tensor))
		tensor->data = &no_elements;
}

static int add_tensor(struct importer *importer, uint32_t number, enum tensor_use use)
{
	struct tensor tensor, **added = &importer->tensors[number];
	int err = describe(importer, number, &tensor);

	if (err)
		return err;
	/* What the application writes wins over a buffer that a converter left behind. */
	if (use == TENSOR_GIVEN)
		tensor.data = tensor.shared_data = NULL;
	if (use == TENSOR_READ && !tensor.data) {
		if (importer->ops->add_input && !importer->depth)
			return importer->ops->add_input(importer, number, &tensor, added);
		tensor_fill_if_empty(&tensor);
	}
	return importer->ops->add_tensor(importer, &tensor, added);
}

static int check_number(const struct importer *importer, int32_t number)
{
	if ((uint32_t)number >= importer->tensor_count)
		return fail(-EINVAL, "there is no tensor %d", number);
	return 0;
}

int import_description(struct importer *importer, int32_t number, struct tensor *like)
{
	int err = check_number(importer, number);

	if (err)
		return err;
	return describe(importer, (uint32_t)number, like);
}

int import_tensor(struct importer *importer, int32_t number, enum tensor_use use,
		  struct tensor **tensor)
{
	int err = check_number(importer, number);

	if (err)
		return err;
	if (!importer->tensors[number])
		err = add_tensor(importer, (uint32_t)number, use);
	*tensor = importer->tensors[number];
	return err;
}
