/* SPDX-License-Identifier: MIT */
/* Gives an input the values of an array of another type. */
#ifndef CLI_CONVERT_H
#define CLI_CONVERT_H

#include <npu/npu.h>

/*
 * An integer must keep its value. A float is rounded, but must stay finite if it was. Nothing is
 * quantised. The message names the path, and the first value that does not fit.
 */
int convert_elements(const char *path, const struct npu_tensor_info *from, const void *source,
		     const struct npu_tensor_info *to, void *data);

#endif
