/* SPDX-License-Identifier: MIT */
/* Float operators that run on a back end's own product of a matrix and a vector. */
#ifndef OPS_MATVEC_H
#define OPS_MATVEC_H

#include <npu/builder.h>

#include "kernels/ref/matvec.h"
#include "ops/op.h"
#include "ops/quant.h"

#define MATVEC_MAX_INPUTS 5

/* They prepare nothing, need no scratch memory and cannot fail. */
struct matvec_op {
	size_t (*items)(const struct node *node);
	void (*run)(const struct op_call *call, const struct matvec_share *share);
};

extern const struct matvec_op rnn_matvec_op, svdf_matvec_op, conv_3d_transpose_matvec_op;

static inline int call_with_ref_matvec(const struct op_call *call, const struct matvec_op *op)
{
	op->run(call, &(struct matvec_share){ .matvec = ref_matvec, .end = op->items(call->node) });
	return 0;
}

static inline struct float_activation node_float_activation(const struct node *node)
{
	struct float_activation activation = {
		.is_tanh = node_activation(node) == NPU_ACTIVATION_TANH,
	};

	node_clamp_float(node, &activation.min, &activation.max);
	return activation;
}

#endif
