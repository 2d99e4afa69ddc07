/* SPDX-License-Identifier: MIT */
/* The elementwise nodes that follow a product, as pointwise kernels on its rows. */
#ifndef BACKENDS_CPU_EPILOGUE_H
#define BACKENDS_CPU_EPILOGUE_H

#include "backends/cpu/mapping.h"

#define MAX_EPILOGUES 3

/* Rows of pixels in memory. All sizes are in bytes. */
struct layout {
	size_t element, pixel, row;
};

/* An elementwise node that is applied to a product's rows as soon as they are made. */
struct epilogue {
	struct mapping_request request;
	struct mapping mapping;
	struct layout other; /* strides are 0 where it is broadcast */
};

/* False unless the node's other operand, if any, has in's shape, or is one pixel or one element. */
bool epilogue_describe(const struct cpu *cpu, const struct node *node, const struct tensor *in,
		       struct epilogue *epilogue);

/* The same for two nodes that make one table of bytes, as LOGISTIC and MUL do in a SiLU. */
bool epilogue_describe_pair(const struct cpu *cpu, struct node *const *nodes,
			    const struct tensor *in, struct epilogue *epilogue);

#endif
