/* SPDX-License-Identifier: MIT */
/* NumPy's .npy files. */
#ifndef CLI_NPY_H
#define CLI_NPY_H

#include "file.h"
#include "tensor.h"

#define NPY_MAGIC "\x93NUMPY"

/*
 * 1 if the file decides the input's shape, which shape then is: one of the input's rank that is
 * another, or one that fills in open dimensions. 0 if it does not.
 */
int npy_new_shape(const struct file *file, const struct npu_tensor_info *info,
		  struct npu_shape *shape);

/* Of the array in the file, or -1. */
int npy_rank(const struct file *file);

/* Fills a tensor from a file that must have its shape, and values that fit its type. */
int npy_read(const struct file *file, const struct npu_tensor_info *info, void *data);

/* A row of token ids of any length, from int32 or int64. The list is to be freed. */
int npy_read_ids(const struct file *file, int32_t **ids, size_t *count);

/* An existing file is replaced only by a complete one. */
int npy_write(const char *path, const struct tensor_view *array);

#endif
