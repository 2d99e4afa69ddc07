/* SPDX-License-Identifier: MIT */
/* The constant weights of a product of floats, in the form in which narrow.cl reads them. */
#ifndef BACKENDS_GPU_NARROW_H
#define BACKENDS_GPU_NARROW_H

#include "backends/gpu/lower.h"

struct narrow_form {
	enum npu_type type;
	uint32_t bits;
	enum npu_type scale_type;
	size_t block_length; /* 0 if a whole column is one block */
	size_t blocks; /* of a column; 0 for floats */
};

/* Whether it is a matrix product whose weights are one constant matrix that can be packed. */
bool has_one_matrix(const struct node *node);

/* The type is the weights' own, or for floats any of theirs. */
struct narrow_form narrow_form_of(const struct product *product, enum npu_type type);

/* Reads columns some at a time, since their elements may lie side by side. */
struct narrow_reader {
	const struct product *product;
	struct narrow_form form;
	size_t first, end; /* the columns that it holds */
	char *held, *line;
	float *reals;
};

int narrow_reader_init(struct narrow_reader *reader, const struct product *product,
		       struct narrow_form form, size_t line_bytes, struct arena *arena);

/* A column's weights, and then zero bytes. They last until the next call. The caller has the pin.
 */
const char *narrow_read(struct narrow_reader *reader, size_t column);

/* Writes a column's scales to elements first, first + step, and so on. */
void narrow_copy_scales(const struct product *product, struct narrow_form form, size_t column,
			void *to, size_t first, size_t step);

/* Defines what narrow.cl needs, and for so many columns the scales that the constant fills. */
void narrow_describe(struct codegen *codegen, struct narrow_form form, size_t columns,
		     struct constant scales, uint32_t lanes);

#endif
