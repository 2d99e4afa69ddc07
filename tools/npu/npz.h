/* SPDX-License-Identifier: MIT */
/* NumPy's .npz files. */
#ifndef CLI_NPZ_H
#define CLI_NPZ_H

#include <npu/npu.h>

#include "file.h"

/* Which array of an archive an input takes. */
struct npz_request {
	const struct npu_tensor_info *input; /* the one that has its name */
	size_t position; /* else the one that numpy.savez() got there, with no name */
	bool is_alone; /* else the only one, if the archive is for this input alone */
	size_t limit; /* of its bytes */
};

/* Unpacks the array. Its path names the archive too, and is to be freed. */
int npz_read(const struct file *archive, const struct npz_request *request, struct file *array,
	     char **path);

#endif
