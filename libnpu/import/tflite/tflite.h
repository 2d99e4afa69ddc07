/* SPDX-License-Identifier: MIT */
/* Reads a .tflite file into a network, which then points into the file for names and weights. */
#ifndef IMPORT_TFLITE_TFLITE_H
#define IMPORT_TFLITE_TFLITE_H

#include "graph/network.h"
#include "import/file.h"

bool tflite_has_identifier(const uint8_t *data, size_t bytes);

/*
 * For a file that has it. The network is empty but for the application's operators. The signature
 * is the entry point, or NULL for the first subgraph.
 */
int tflite_import(const struct model_file *source, const char *signature, struct network *network);

#endif
