/* SPDX-License-Identifier: MIT */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "kernels/ref/number.h"
#include "convert.h"
#include "npy.h"
#include "report.h"
#include "tensor.h"

#define MAGIC_BYTES (sizeof(NPY_MAGIC) - 1)
#define DATA_ALIGNMENT 64

struct npy_header {
	char type[32]; /* NumPy's name for it */
	bool big_endian;
	bool fortran_order;
	struct npu_shape shape;
	size_t data_offset;
};

/* The header is a Python dictionary. Returns where a key's value starts, or an empty string. */
static const char *find_value(const char *text, const char *key)
{
	const char *found = strstr(text, key);

	if (!found)
		return "";
	found += strlen(key);
	return found + strspn(found, "'\": \t");
}

/* From a byte order, a kind and a size, such as "<f4". */
static bool parse_type(const char *text, struct npy_header *header)
{
	static const char kinds[] = "fiucbV";
	static const char *const names[] = { "float", "int", "uint", "complex", "bool", "void" };
	const char *kind;

	header->big_endian = *text == '>';
	text += strspn(text, "<>|=");
	kind = *text ? strchr(kinds, *text) : NULL;
	if (!kind || !isdigit((uint8_t)text[1]))
		return false;
	append(header->type, sizeof(header->type), "%s", names[kind - kinds]);
	if (*kind != 'b')
		append(header->type, sizeof(header->type), "%lu", strtoul(text + 1, NULL, 10) * 8);
	return true;
}

/* NumPy saves the types that ml_dtypes adds as so many bytes, and at least one. */
static bool is_void(enum npu_type type)
{
	return type == NPU_TYPE_BFLOAT16 || !strncmp(npu_type_name(type), "float8", 6) ||
	       number_sub_byte_bits((enum number_type)type);
}

static bool has_type(const struct npy_header *header, enum npu_type type)
{
	if (type == NPU_TYPE_BFLOAT16)
		return !strcmp(header->type, "void16");
	/* ml_dtypes gives float8_e5m2 the kind of a float. */
	if (type == NPU_TYPE_FLOAT8_E5M2 && !strcmp(header->type, "float8"))
		return true;
	return !strcmp(header->type, is_void(type) ? "void8" : npu_type_name(type));
}

/* The type of the file's elements, if they are the wanted ones or can be converted; else 0. */
static enum npu_type stored_type(const struct npy_header *header, enum npu_type wanted)
{
	if (has_type(header, wanted))
		return wanted;
	for (enum npu_type type = NPU_TYPE_FLOAT32; type <= NPU_TYPE_UINT64; type++)
		if (npu_type_name(type) && !is_void(type) && has_type(header, type))
			return type;
	return 0;
}

static bool parse_shape(const char *text, struct npu_shape *shape)
{
	if (*text++ != '(')
		return false;
	for (;;) {
		char *end;
		long long dim;

		/* Python 2 wrote an L after a long integer. */
		text += strspn(text, "L, ");
		if (*text == ')')
			return true;
		dim = strtoll(text, &end, 10);
		if (end == text || dim < 0 || dim > INT32_MAX || shape->rank == NPU_MAX_RANK)
			return false;
		shape->dims[shape->rank++] = (int32_t)dim;
		text = end;
	}
}

static int parse_dictionary(const char *path, const char *text, struct npy_header *header)
{
	const char *order = find_value(text, "fortran_order");

	if (!parse_type(find_value(text, "descr"), header))
		return fail("%s: the .npy header's descr is not a plain numeric type", path);
	if (!parse_shape(find_value(text, "shape"), &header->shape))
		return fail("%s: the .npy header has no valid shape of rank %d or less", path,
			    NPU_MAX_RANK);
	header->fortran_order = !strncmp(order, "True", 4);
	if (!header->fortran_order && strncmp(order, "False", 5) != 0)
		return fail("%s: the .npy header has no valid fortran_order", path);
	return 0;
}

static int read_header(const struct file *file, struct npy_header *header)
{
	uint8_t version = file->bytes > MAGIC_BYTES ? file->data[MAGIC_BYTES] : 1;
	size_t length_bytes = version == 1 ? 2 : 4;
	size_t start = MAGIC_BYTES + 2 + length_bytes;
	uint32_t length = 0;
	char *text;
	int err;

	if (version < 1 || version > 3)
		return fail("%s: unknown .npy version %u", file->path, version);
	if (file->bytes >= start)
		memcpy(&length, file->data + start - length_bytes, length_bytes);
	header->data_offset = start + length;
	if (file->bytes < header->data_offset)
		return fail("%s: truncated within the .npy header", file->path);

	text = must_have(strndup((const char *)file->data + start, length));
	err = parse_dictionary(file->path, text, header);
	free(text);
	return err;
}

/* Equal but for leading dimensions of 1, so that one sample passes for a batch of one. */
static bool shapes_match(const struct npu_shape *a, const struct npu_shape *b)
{
	for (uint32_t back = 1; back <= NPU_MAX_RANK; back++)
		if ((back <= a->rank ? a->dims[a->rank - back] : 1) !=
		    (back <= b->rank ? b->dims[b->rank - back] : 1))
			return false;
	return true;
}

/* Where the element with this index in C order lies in Fortran order. */
static size_t fortran_index(const struct npu_shape *shape, size_t index)
{
	size_t result = 0;

	for (uint32_t axis = shape->rank; axis-- > 0;) {
		result = result * shape->dims[axis] + index % shape->dims[axis];
		index /= shape->dims[axis];
	}
	return result;
}

static void copy_elements(const struct npy_header *header, const uint8_t *source,
			  const struct npu_tensor_info *info, uint8_t *data)
{
	size_t size = npu_type_size(info->type), count = tensor_elements(info);
	/* The bytes of each part of a complex number are swapped on their own. */
	size_t swap = (info->type == NPU_TYPE_COMPLEX64 ? size / 2 : size) - 1;

	if (!header->fortran_order && !header->big_endian && !tensor_field_bits(info)) {
		memcpy(data, source, info->bytes);
		return;
	}
	for (size_t i = 0; i < count; i++) {
		size_t from = header->fortran_order ? fortran_index(&header->shape, i) : i;

		if (tensor_field_bits(info)) {
			sub_byte_store(data, i, tensor_field_bits(info), source[from]);
			continue;
		}
		for (size_t byte = 0; byte < size; byte++)
			data[i * size + byte] =
				source[from * size + (header->big_endian ? byte ^ swap : byte)];
	}
}

/* One sample passes for a batch of one. */
static void add_leading_ones(struct npu_shape *shape, uint32_t rank)
{
	for (; shape->rank < rank; shape->rank++) {
		memmove(shape->dims + 1, shape->dims, shape->rank * sizeof(*shape->dims));
		shape->dims[0] = 1;
	}
}

int npy_rank(const struct file *file)
{
	struct npy_header header = { 0 };

	return read_header(file, &header) ? -1 : (int)header.shape.rank;
}

int npy_new_shape(const struct file *file, const struct npu_tensor_info *info,
		  struct npu_shape *shape)
{
	const bool has_open_rank = !info->shape.rank && info->unknown_dims;
	struct npy_header header = { 0 };

	if (read_header(file, &header))
		return -1;
	if (info->unknown_dims && !shapes_match(&header.shape, &info->shape))
		add_leading_ones(&header.shape, info->shape.rank);
	if (!stored_type(&header, info->type) ||
	    (header.shape.rank != info->shape.rank && !has_open_rank) ||
	    (shapes_match(&header.shape, &info->shape) && !info->unknown_dims))
		return 0;
	*shape = header.shape;
	return 1;
}

static int read_converted(const struct file *file, const struct npy_header *header,
			  const struct npu_tensor_info *info, void *data)
{
	struct npu_tensor_info stored = { .type = stored_type(header, info->type),
					  .shape = header->shape,
					  .bytes = file->bytes - header->data_offset };
	void *elements = allocate(stored.bytes, 1);
	int err;

	copy_elements(header, file->data + header->data_offset, &stored, elements);
	err = convert_elements(file->path, &stored, elements, info, data);
	free(elements);
	return err;
}

int npy_read(const struct file *file, const struct npu_tensor_info *info, void *data)
{
	struct npy_header header = { 0 };
	enum npu_type type;
	size_t bytes, wanted;

	if (read_header(file, &header))
		return -1;
	type = stored_type(&header, info->type);
	if (!type || !shapes_match(&header.shape, &info->shape))
		return fail("%s: wrong %s: the file holds %s, and input '%s' takes %s", file->path,
			    type ? "shape" : "type", describe_type(header.type, &header.shape).text,
			    tensor_name(info), tensor_describe(info).text);
	bytes = file->bytes - header.data_offset;
	wanted = tensor_elements(info) * npu_type_size(type);
	if (bytes != wanted)
		return fail("%s: %s: %zu bytes of data, and its header says %zu", file->path,
			    bytes < wanted ? "truncated" : "too long", bytes, wanted);
	if (type != info->type)
		return read_converted(file, &header, info, data);
	copy_elements(&header, file->data + header.data_offset, info, data);
	return 0;
}

int npy_read_ids(const struct file *file, int32_t **ids, size_t *count)
{
	struct npu_tensor_info info = { .name = "ids", .type = NPU_TYPE_INT32, .shape.rank = 1 };
	struct npy_header header = { 0 };

	if (!file_starts_with(file, NPY_MAGIC))
		return fail("%s: not a .npy file", file->path);
	if (read_header(file, &header))
		return -1;
	info.shape.dims[0] = header.shape.rank ? header.shape.dims[header.shape.rank - 1] : 1;
	if (!strstr(header.type, "int") || !shapes_match(&header.shape, &info.shape))
		return fail("%s: the file holds %s, and token ids are one row of int32 or int64",
			    file->path, describe_type(header.type, &header.shape).text);
	*count = info.shape.dims[0];
	info.bytes = *count * sizeof(**ids);
	if (*count > file->bytes)
		return fail("%s: truncated: its header says %zu ids", file->path, *count);
	*ids = allocate(*count, sizeof(**ids));
	return npy_read(file, &info, *ids);
}

/* The same bytes as numpy.save() writes, but for the spaces that pad the header. */
static bool write_array(FILE *stream, const void *content)
{
	const struct tensor_view *array = content;
	const struct npu_tensor_info *info = &array->info;
	const void *data = array->data;
	size_t size = npu_type_size(info->type), start = MAGIC_BYTES + 4;
	const unsigned int bits = tensor_field_bits(info);
	const struct npu_shape *shape = &info->shape;
	char text[256] = "";
	uint16_t length;

	append(text, sizeof(text), "{'descr': '%c%c%zu', 'fortran_order': False, 'shape': (",
	       size == 1 ? '|' : '<', is_void(info->type) ? 'V' : npu_type_name(info->type)[0],
	       size);
	for (uint32_t i = 0; i < shape->rank; i++)
		append(text, sizeof(text), "%s%d", i ? ", " : "", shape->dims[i]);
	append(text, sizeof(text), "%s), }", shape->rank == 1 ? "," : "");
	length = ((start + strlen(text)) / DATA_ALIGNMENT + 1) * DATA_ALIGNMENT - start;

	fprintf(stream, NPY_MAGIC "%c%c%c%c%-*s\n", 1, 0, length & 0xff, length >> 8, length - 1,
		text);
	if (!bits)
		fwrite(data, 1, info->bytes, stream);
	for (size_t i = 0, count = bits ? tensor_elements(info) : 0; i < count; i++)
		putc(sub_byte_load(data, i, bits) & ((1 << bits) - 1), stream);
	return true;
}

int npy_write(const char *path, const struct tensor_view *array)
{
	return file_replace(path, write_array, array);
}
