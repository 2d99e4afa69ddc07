// SPDX-License-Identifier: MIT
/* Where a file has its tensors and their data. */
#include "import/tflite/reader.h"

/* The fields that are not here are for tools, or for variant tensors. */
enum {
	TENSOR_SHAPE,
	TENSOR_TYPE,
	TENSOR_BUFFER,
	TENSOR_NAME,
	TENSOR_QUANTIZATION,
	TENSOR_IS_VARIABLE,
	TENSOR_SPARSITY,
	TENSOR_SHAPE_SIGNATURE,
	TENSOR_EXTERNAL_BUFFER = 10,
};

enum {
	QUANT_SCALE = 2,
	QUANT_ZERO_POINT,
	QUANT_DETAILS_TYPE,
	QUANT_DETAILS,
	QUANT_DIMENSION,
};

#define DETAILS_BLOCKWISE 2

enum {
	BLOCKWISE_SCALES,
	BLOCKWISE_ZERO_POINTS,
	BLOCKWISE_SIZE,
	BLOCKWISE_SHAPE,
};

enum {
	BUFFER_DATA,
	BUFFER_OFFSET,
};

int reader_bytes(struct reader *reader, struct fb_table table, int vector_field, int offset_field,
		 const void **data, size_t *bytes)
{
	struct fb_vector vector = fb_vector(table, vector_field, 1);
	uint64_t offset = (uint64_t)fb_int(table, offset_field, 8, 0);

	*data = vector.data;
	*bytes = vector.count;
	/* The converter writes 1 for an offset that it never fills in. */
	if (offset <= 1)
		return 0;
	*bytes = (size_t)fb_int(table, offset_field + 1, 8, 0);
	if (offset > reader->file.bytes || *bytes > reader->file.bytes - offset)
		return fail(-EINVAL, "the file is truncated or damaged: data lies past its end");
	*data = reader->file.data + offset;
	return 0;
}

static int align_data(struct reader *reader, uint32_t buffer, struct source_tensor *source)
{
	const struct type_schema *schema = type_schema(source->type);
	const void **copy = &reader->aligned_buffers[buffer];

	if (!schema || !schema->type || !((uintptr_t)source->data % npu_type_size(schema->type)))
		return 0;
	if (!*copy) {
		int err = reader_spend(reader, source->bytes);

		if (err)
			return err;
		*copy = arena_copy(&reader->network->arena, source->data, source->bytes);
	}
	source->data = *copy;
	return *copy ? 0 : -ENOMEM;
}

static int read_data(struct reader *reader, uint32_t buffer, struct source_tensor *source)
{
	const void *data;
	int err;

	/* Buffer 0 is always empty, and need not be there. */
	if (!buffer && !reader->buffers.count)
		return 0;
	if (buffer >= reader->buffers.count)
		return fail(-EINVAL, "tensor '%s' names buffer %u, which is not there",
			    source->name, buffer);
	err = reader_bytes(reader, fb_table_at(reader->buffers, buffer), BUFFER_DATA, BUFFER_OFFSET,
			   &data, &source->bytes);
	if (err || !source->bytes)
		return err;
	source->data = data;
	return align_data(reader, buffer, source);
}

static void read_quant_details(struct fb_table quant, struct source_tensor *source)
{
	const int64_t kind = fb_int(quant, QUANT_DETAILS_TYPE, 1, 0);
	struct fb_table details;

	source->has_other_quant = kind;
	if (kind != DETAILS_BLOCKWISE)
		return;
	details = fb_table(quant, QUANT_DETAILS);
	source->has_other_quant = fb_vector(details, BLOCKWISE_SHAPE, sizeof(int32_t)).count;
	source->blocks = (struct source_blocks){
		.is_present = true,
		.length = (int32_t)fb_int(details, BLOCKWISE_SIZE, 4, 0),
		.scales = (int32_t)fb_int(details, BLOCKWISE_SCALES, 4, 0),
		.zero_points = (int32_t)fb_int(details, BLOCKWISE_ZERO_POINTS, 4, 0),
	};
}

int reader_read_tensor(struct importer *importer, uint32_t number, struct source_tensor *source)
{
	struct reader *reader = reader_of(importer);
	struct fb_table table = fb_table_at(reader->tensor_tables, number);
	struct fb_table quant = fb_table(table, TENSOR_QUANTIZATION);

	*source = (struct source_tensor){
		.name = fb_string(table, TENSOR_NAME),
		.type = (int)fb_int(table, TENSOR_TYPE, 1, 0),
		.dims = fb_array(table, TENSOR_SHAPE, sizeof(int32_t)),
		.signature = fb_array(table, TENSOR_SHAPE_SIGNATURE, sizeof(int32_t)),
		.scales = fb_array(quant, QUANT_SCALE, sizeof(float)),
		.zero_points = fb_array(quant, QUANT_ZERO_POINT, sizeof(int64_t)),
		.zero_point_bytes = sizeof(int64_t),
		.quant_axis = (uint32_t)fb_int(quant, QUANT_DIMENSION, 4, 0),
		.is_variable = fb_int(table, TENSOR_IS_VARIABLE, 1, 0),
		.is_sparse = fb_has(table, TENSOR_SPARSITY),
		.is_external = fb_int(table, TENSOR_EXTERNAL_BUFFER, 4, 0),
	};
	read_quant_details(quant, source);
	if (source->is_external)
		return 0;
	return read_data(reader, (uint32_t)fb_int(table, TENSOR_BUFFER, 4, 0), source);
}

int reader_read_sparsity(struct importer *importer, uint32_t number,
			 struct source_sparsity *sparsity)
{
	struct reader *reader = reader_of(importer);
	struct fb_table table = fb_table_at(reader->tensor_tables, number);
	struct source_tensor source;
	int err = reader_read_tensor(importer, number, &source);

	if (err)
		return err;
	err = reader_spend(reader, source.bytes);
	if (err)
		return err;
	return reader_read_levels(reader, fb_table(table, TENSOR_SPARSITY), sparsity);
}

int reader_add_tensor(struct importer *importer, const struct tensor *like, struct tensor **added)
{
	struct reader *reader = reader_of(importer);
	int err = reader_spend(reader, strlen(like->name) + like->quant.count * sizeof(float));

	if (err)
		return err;
	return network_add_tensor(reader->network, like, added);
}
