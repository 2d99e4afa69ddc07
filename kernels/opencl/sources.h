/* SPDX-License-Identifier: MIT */
/* The text of the OpenCL kernels: opencl_gemm is gemm.cl. */
#ifndef KERNELS_OPENCL_SOURCES_H
#define KERNELS_OPENCL_SOURCES_H

/* clang-format off */
#define OPENCL_SOURCES(X) \
	X(attention) X(bundles) X(candidates) X(choose) X(common) X(copy) X(depthwise) X(direct) \
	X(finish) X(flash) X(gather) X(gemm) X(leg) X(lines) X(link) X(long_sums) X(lstm) X(map) \
	X(matmul) X(matvec) X(mma) X(narrow) X(norm) X(pick) X(place) X(pool) X(portable) X(ptx) \
	X(query) X(reduce) X(resize) X(rope) X(rows) X(scores) X(search) X(softmax) X(split) X(staged) \
	X(step) X(sums) X(suppress) X(team) X(tiles) X(transpose) X(turn) X(update) X(wgmma) \
	X(window)
/* clang-format on */

#define OPENCL_DECLARE_SOURCE(name) extern const char opencl_##name[];

OPENCL_SOURCES(OPENCL_DECLARE_SOURCE)

#endif
