// SPDX-License-Identifier: MIT
/* Makes constants of initialisers and Constant nodes. */
#include <inttypes.h>

#include "import/onnx/reader.h"
#include "util/file_image.h"

#define DATA_LOCATION_EXTERNAL 1

/*
 * Smaller constants are copied, so that they keep none of the file in memory. The key and length of
 * so many bytes take 4, which a shift of up to 3 may overwrite.
 */
#define MIN_KEPT_BYTES (1 << 14)
#define MAX_SHIFT 3

/* What constants may take in all once they are dense and aligned. */
#define BASE_COPIED_BYTES (1 << 26)
#define COPIED_PER_BYTE 32

/* By TensorProto.DataType. */
static const struct {
	const char *name;
	enum npu_type type;
} data_types[] = {
	[1] = { .type = NPU_TYPE_FLOAT32 },	   [2] = { .type = NPU_TYPE_UINT8 },
	[3] = { .type = NPU_TYPE_INT8 },	   [4] = { .type = NPU_TYPE_UINT16 },
	[5] = { .type = NPU_TYPE_INT16 },	   [6] = { .type = NPU_TYPE_INT32 },
	[7] = { .type = NPU_TYPE_INT64 },	   [8] = { .name = "string" },
	[9] = { .type = NPU_TYPE_BOOL },	   [10] = { .type = NPU_TYPE_FLOAT16 },
	[11] = { .type = NPU_TYPE_FLOAT64 },	   [12] = { .type = NPU_TYPE_UINT32 },
	[13] = { .type = NPU_TYPE_UINT64 },	   [14] = { .name = "complex64" },
	[15] = { .name = "complex128" },	   [16] = { .type = NPU_TYPE_BFLOAT16 },
	[17] = { .type = NPU_TYPE_FLOAT8_E4M3FN }, [18] = { .type = NPU_TYPE_FLOAT8_E4M3FNUZ },
	[19] = { .type = NPU_TYPE_FLOAT8_E5M2 },   [20] = { .type = NPU_TYPE_FLOAT8_E5M2FNUZ },
	[21] = { .type = NPU_TYPE_UINT4 },	   [22] = { .type = NPU_TYPE_INT4 },
	[23] = { .name = "float4_e2m1fn" },	   [24] = { .name = "float8_e8m0fnu" },
	[25] = { .type = NPU_TYPE_UINT2 },	   [26] = { .type = NPU_TYPE_INT2 },
};

enum npu_type onnx_type(int64_t data_type)
{
	if ((uint64_t)data_type >= ARRAY_SIZE(data_types))
		return ONNX_LACKING_TYPE + CLAMP(data_type, 0, UINT16_MAX);
	if (!data_types[data_type].type)
		return ONNX_LACKING_TYPE + data_type;
	return data_types[data_type].type;
}

enum npu_type reader_type(struct onnx_reader *reader, int64_t data_type)
{
	if (onnx_type(data_type) < ONNX_LACKING_TYPE)
		return onnx_type(data_type);
	if ((uint64_t)data_type < ARRAY_SIZE(data_types) && data_types[data_type].name)
		refusals_add(&reader->refusals, "the type %s", data_types[data_type].name);
	else
		refusals_add(&reader->refusals, "the type number %" PRId64, data_type);
	return 0;
}

static int read_dims(struct ints dims, struct tensor *tensor)
{
	if (dims.count > NPU_MAX_RANK)
		return fail(-E2BIG, "tensor '%s' has rank %u, and the limit is %d", tensor->name,
			    dims.count, NPU_MAX_RANK);
	tensor->shape.rank = dims.count;
	for (uint32_t i = 0; i < dims.count; i++)
		tensor->shape.dims[i] = (int32_t)CLAMP(dims.at[i], -1, INT32_MAX);
	return tensor_check_shape(tensor);
}

static int check_bytes(const struct tensor *tensor, size_t bytes)
{
	if (bytes == tensor_bytes(tensor))
		return 0;
	return fail(-EINVAL, "tensor '%s' %s of %s needs %zu bytes, and has %zu", tensor->name,
		    shape_text(&tensor->shape).text, npu_type_name(tensor->type),
		    tensor_bytes(tensor), bytes);
}

/* Sparse constants grow, and any number of constants may name the same external bytes. */
static int reader_grow(struct onnx_reader *reader, size_t bytes)
{
	reader->copied_bytes += bytes;
	if (reader->copied_bytes > BASE_COPIED_BYTES + COPIED_PER_BYTE * reader->file_bytes)
		return fail(-E2BIG, "the constants unfold to over %d times the files' size",
			    COPIED_PER_BYTE);
	return 0;
}

static int keep_aligned(struct onnx_reader *reader, struct tensor *tensor, const uint8_t *data,
			bool follows_key)
{
	const size_t bytes = tensor_bytes(tensor);
	const size_t shift = (uintptr_t)data % npu_type_size(tensor->type);
	int err;

	tensor->data = data;
	if (bytes >= MIN_KEPT_BYTES && !shift)
		return 0;
	if (bytes >= MIN_KEPT_BYTES && follows_key && reader->source->image && shift <= MAX_SHIFT) {
		tensor->data = file_image_shift(reader->source->image, data, bytes, shift);
		return 0;
	}
	err = reader_grow(reader, bytes);
	if (err)
		return err;
	tensor->data = arena_copy(&reader->network->arena, data, bytes);
	return tensor->data ? 0 : -ENOMEM;
}

/* Each number of the list holds an element's bits, or a byte of several. */
static int narrow_list(struct onnx_reader *reader, struct tensor *tensor, struct ints list)
{
	const size_t size = npu_type_size(tensor->type);
	char *data;
	int err = check_bytes(tensor, list.count * size);

	if (err)
		return err;
	data = arena_alloc(&reader->network->arena, list.count, size);
	if (!data)
		return -ENOMEM;
	for (size_t i = 0; i < list.count; i++)
		memcpy(data + i * size, &list.at[i], size);
	tensor->data = data;
	return 0;
}

static int read_elements(struct onnx_reader *reader, const struct onnx_tensor *message,
			 struct tensor *tensor)
{
	const uint8_t *data;
	int err;

	if (!tensor_elements(tensor))
		return narrow_list(reader, tensor, (struct ints){});
	if (message->data_location == DATA_LOCATION_EXTERNAL) {
		err = read_external_data(reader, message, tensor_bytes(tensor), &data);
		if (err)
			return fail_within(err, "tensor '%s'", tensor->name);
		return keep_aligned(reader, tensor, data, false);
	}
	if (message->raw_data.data) {
		err = check_bytes(tensor, message->raw_data.count);
		if (err)
			return err;
		return keep_aligned(reader, tensor, message->raw_data.data, true);
	}
	switch (tensor->type) {
	case NPU_TYPE_FLOAT32:
		tensor->data = message->float_data.at;
		return check_bytes(tensor, message->float_data.count * sizeof(float));
	case NPU_TYPE_FLOAT64:
		tensor->data = message->double_data.at;
		return check_bytes(tensor, message->double_data.count * sizeof(double));
	case NPU_TYPE_INT64:
		return narrow_list(reader, tensor, message->int64_data);
	case NPU_TYPE_UINT32:
	case NPU_TYPE_UINT64:
		return narrow_list(reader, tensor, message->uint64_data);
	default:
		return narrow_list(reader, tensor, message->int32_data);
	}
}

int read_constant(struct onnx_reader *reader, struct onnx_tensor *message, const char *name,
		  struct tensor **tensor)
{
	struct tensor like = { .name = name, .type = reader_type(reader, message->data_type) };
	int err;

	if (message->segment.data)
		refusals_add(&reader->refusals, "tensors in segments");
	if (!like.type || message->segment.data) {
		*tensor = &reader->refused;
		return 0;
	}
	*tensor = message->imported;
	if (*tensor)
		return 0;
	err = read_dims(message->dims, &like);
	if (err)
		return err;
	err = read_elements(reader, message, &like);
	if (err)
		return err;
	err = network_add_tensor(reader->network, &like, &message->imported);
	*tensor = message->imported;
	return err;
}

/* An index is an element's place in C order, or its coordinates. */
static int scatter_values(const struct tensor *values, const struct tensor *indices,
			  const struct tensor *dense, char *data)
{
	const size_t count = tensor_elements(values), size = npu_type_size(dense->type);
	const size_t width = indices->shape.rank == 1 ? 1 : dense->shape.rank;
	const int64_t *index = indices->data;

	if (indices->type != NPU_TYPE_INT64 || tensor_elements(indices) != count * width ||
	    tensor_is_packed(values))
		return fail(-EINVAL, "the indices of '%s' do not suit its values", dense->name);
	for (size_t i = 0; i < count; i++) {
		size_t at = 0;

		for (size_t k = 0; k < width; k++, index++) {
			const size_t length =
				width == 1 ? tensor_elements(dense) : (size_t)dense->shape.dims[k];

			if ((uint64_t)*index >= length)
				return fail(-EINVAL, "'%s' has an index outside it", dense->name);
			at = at * length + (size_t)*index;
		}
		memcpy(data + at * size, (const char *)values->data + i * size, size);
	}
	return 0;
}

int read_sparse_constant(struct onnx_reader *reader, const struct onnx_sparse_tensor *message,
			 const char *name, struct tensor **tensor)
{
	struct tensor like = { .name = name }, *values, *indices;
	char *data;
	int err;

	if (!message->values || !message->indices)
		return fail(-EINVAL, "sparse tensor '%s' lacks its values or indices", name);
	err = read_constant(reader, message->values, name, &values);
	if (err)
		return err;
	err = read_constant(reader, message->indices, name, &indices);
	*tensor = &reader->refused;
	if (err || values == *tensor || indices == *tensor)
		return err;
	like.type = values->type;
	err = read_dims(message->dims, &like);
	if (err)
		return err;
	err = reader_grow(reader, tensor_bytes(&like));
	if (err)
		return err;
	like.data = data = arena_alloc(&reader->network->arena, tensor_bytes(&like), 1);
	err = data ? scatter_values(values, indices, &like, data) : -ENOMEM;
	if (err)
		return err;
	return network_add_tensor(reader->network, &like, tensor);
}

/* The attribute's elements stay in its message, which lasts. */
static int describe_attribute(const struct onnx_attribute *value, struct tensor *like)
{
	const char *name = text_or_empty(value->name);
	const bool is_list = !strcmp(name, "value_floats") || !strcmp(name, "value_ints");

	like->shape.rank = is_list;
	if (!strncmp(name, "value_float", strlen("value_float"))) {
		like->type = NPU_TYPE_FLOAT32;
		like->shape.dims[0] = (int32_t)value->floats.count;
		like->data = is_list && value->floats.count ? value->floats.at : &value->f;
	} else if (!strncmp(name, "value_int", strlen("value_int"))) {
		like->type = NPU_TYPE_INT64;
		like->shape.dims[0] = (int32_t)value->ints.count;
		like->data = is_list && value->ints.count ? value->ints.at : &value->i;
	}
	return like->type ? 0 : -ENOTSUP;
}

int read_constant_node(struct scope *scope, struct node_source *source)
{
	struct onnx_reader *reader = scope->reader;
	const struct onnx_attribute *value;
	struct tensor like = {};

	if (source->attributes.count != 1 || source->output_count != 1)
		return fail(-EINVAL, "it needs one attribute and one output");
	value = source->attributes.at[0];
	like.name = scope->node->output.at[0];
	if (value->t)
		return read_constant(reader, value->t, like.name, source->outputs);
	if (value->sparse_tensor)
		return read_sparse_constant(reader, value->sparse_tensor, like.name,
					    source->outputs);
	if (!describe_attribute(value, &like))
		return network_add_tensor(reader->network, &like, source->outputs);
	refusals_add(&reader->refusals, "Constant with the attribute '%.40s'",
		     text_or_empty(value->name));
	return -ENOTSUP;
}
