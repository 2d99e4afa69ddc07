/* SPDX-License-Identifier: MIT */
/* Outputs and findings, as text and as JSON. */
#ifndef CLI_SHOW_H
#define CLI_SHOW_H

#include "findings.h"
#include "json.h"
#include "labels.h"
#include "tensor.h"

/* A larger output is better read from its .npy file. */
#define MAX_JSON_VALUES 65536

void print_outputs(const struct tensor_view *outputs, size_t output_count);
void print_findings(const struct findings *findings, const struct labels *labels);

/* Returns whether it has added the values of all. */
bool add_outputs_json(struct json_object *line, const struct tensor_view *outputs, size_t count,
		      bool with_values);
void add_findings_json(struct json_object *line, const struct findings *findings,
		       const struct labels *labels, const struct frame *frame);

#endif
