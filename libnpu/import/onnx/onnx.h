/* SPDX-License-Identifier: MIT */
/* Reads an ONNX file into a network of compound nodes, which points into it for weights. */
#ifndef IMPORT_ONNX_ONNX_H
#define IMPORT_ONNX_ONNX_H

#include "graph/network.h"
#include "import/file.h"

/* The format has no identifier, so this says only that the file starts as a model does. */
bool onnx_is_likely(const uint8_t *data, size_t bytes);

int onnx_import(const struct model_file *source, struct network *network);

#endif
