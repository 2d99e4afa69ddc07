/* SPDX-License-Identifier: MIT */
/* An elementwise node as a pointwise kernel, to run alone or on a convolution's rows. */
#ifndef BACKENDS_CPU_MAPPING_H
#define BACKENDS_CPU_MAPPING_H

#include "lower/coding.h"
#include "backends/cpu/cpu.h"

struct mapping {
	const char *name;
	pointwise_fn run;
	const void *params;
	const struct tensor *other; /* the kernel's b, or NULL */
};

/* How a node is to be mapped. */
struct mapping_request {
	const struct node *node;
	const struct node *inner; /* optional: makes its other input, as nodes_are_table() says */
	uint32_t main; /* the input that is the kernel's a */
	bool one_per_row; /* a row of the span has one b */
	uint8_t extra_flip; /* as for byte_coding_of() */
};

/* The node's second operand, or NULL if it has none or a table will hold it. */
const struct tensor *mapping_other(const struct node *node, uint32_t main);

bool mapping_supports(const struct cpu *cpu, const struct mapping_request *request);
int mapping_create(const struct cpu *cpu, const struct mapping_request *request,
		   struct mapping *mapping);

#endif
