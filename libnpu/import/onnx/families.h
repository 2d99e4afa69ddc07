/* SPDX-License-Identifier: MIT */
/* Each ONNX_FAMILY(). It is included twice, and so has no guard. */
FAMILY(activation)
FAMILY(arithmetic)
FAMILY(convolution)
FAMILY(generate)
FAMILY(index)
FAMILY(loop)
FAMILY(matmul)
FAMILY(movement)
FAMILY(norm)
FAMILY(pool)
FAMILY(reduce)
FAMILY(shape)
