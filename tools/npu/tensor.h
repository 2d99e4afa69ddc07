/* SPDX-License-Identifier: MIT */
/* Tensors' elements as real numbers, and their types as text. */
#ifndef CLI_TENSOR_H
#define CLI_TENSOR_H

#include <npu/npu.h>

struct type_text {
	char text[160];
};

struct tensor_view {
	struct npu_tensor_info info;
	const void *data;
};

/* "uint8[1,224,224,3]" */
struct type_text describe_type(const char *type, const struct npu_shape *shape);
struct type_text tensor_describe(const struct npu_tensor_info *info);
/* The same before any run: "int64[dynamic]" if the data decides the shape. */
struct type_text tensor_describe_planned(const struct npu_tensor_info *info);

/* What a user calls it: its name in the signature, if it has one. */
const char *tensor_name(const struct npu_tensor_info *info);

/* One line, such as "input 0: image uint8[1,8,8,1] scale 0.5 zero point 128". */
void tensor_print(const char *role, size_t index, struct type_text type,
		  const struct npu_tensor_info *info);

bool shapes_equal(const struct npu_shape *a, const struct npu_shape *b);

/* A size that no tensor can have becomes 2 GiB. */
void tensor_set_shape(struct npu_tensor_info *info, const struct npu_shape *shape);

/* One of so many rows along its first axis. */
struct npu_tensor_info tensor_row(struct npu_tensor_info info, size_t rows);

/* Of an element that shares its byte with others; else 0. */
unsigned int tensor_field_bits(const struct npu_tensor_info *info);

size_t tensor_elements(const struct npu_tensor_info *info);

bool tensor_is_float(const struct npu_tensor_info *info);

/* Float or quantised, and so not a plain integer. */
bool tensor_is_real(const struct npu_tensor_info *info);

/* The real value that an element stands for. */
double tensor_get(const struct npu_tensor_info *info, const void *data, size_t index);

static inline double view_get(const struct tensor_view *view, size_t index)
{
	return tensor_get(&view->info, view->data, index);
}

/* Stores the element that is nearest to a real value. */
void tensor_set(const struct npu_tensor_info *info, void *data, size_t index, float value);

#endif
