/* SPDX-License-Identifier: MIT */
/* The text of the OpenCL kernels: opencl_gemm is gemm.cl. */
#ifndef KERNELS_OPENCL_SOURCES_H
#define KERNELS_OPENCL_SOURCES_H

/* clang-format off */
#define OPENCL_SOURCES(X) \
	X(attention) X(bundles) X(choose) X(common) X(copy) X(depthwise) X(direct) X(finish) \
	X(flash) X(gather) X(gemm) X(link) X(map) X(matmul) X(matvec) X(mma) X(narrow) X(norm) \
	X(place) X(pool) X(portable) X(ptx) X(reduce) X(resize) X(rope) X(rows) X(scores) \
	X(search) X(softmax) X(staged) X(sums) X(team) X(tiles) \
	X(candidates) X(long_sums) X(lstm) X(pick) X(step) X(suppress) \
	X(leg) X(query) X(transpose) X(turn) X(update) X(window)
/* clang-format on */

#define OPENCL_DECLARE_SOURCE(name) extern const char opencl_##name[];

OPENCL_SOURCES(OPENCL_DECLARE_SOURCE)

#endif
