// SPDX-License-Identifier: MIT
#include "kernels/qgemm/qgemm.h"

/* The fastest first. */
#ifdef __x86_64__
#define KERNELS(X)              \
	X(dynamic_amx_blocks)   \
	X(dynamic_amx)          \
	X(dynamic_gemv_avx512)  \
	X(dynamic_avx512)       \
	X(weight_only_avx512)   \
	X(dynamic_gemv_avxvnni) \
	X(dynamic_avxvnni)      \
	X(dynamic_gemv_avx2)    \
	X(dynamic_avx2)         \
	X(weight_only_avx2)
#else
#define KERNELS(X)               \
	IF_SME2(X(dynamic_sme2)) \
	X(dynamic_gemv_i8mm)     \
	X(dynamic_i8mm)          \
	X(dynamic_gemv_dotprod)  \
	X(dynamic_dotprod)       \
	X(dynamic_gemv_neon)     \
	X(dynamic_neon)          \
	X(weight_only_neon)
#endif

#define DECLARE(name) extern const struct qgemm_kernel qgemm_##name;
#define ADDRESS(name) &qgemm_##name,

KERNELS(DECLARE)
DECLARE(weight_only_portable)

const struct qgemm_kernel *qgemm_select(isa_set isas, const struct qgemm_shape *shape,
					bool may_quantize, size_t rows)
{
	static const struct qgemm_kernel *const kernels[] = { KERNELS(ADDRESS) NULL };
	const enum qgemm_scaling other = qgemm_has_blocks(shape) ? QGEMM_CHANNELS : QGEMM_BLOCKS;

	for (const struct qgemm_kernel *const *kernel = kernels; *kernel; kernel++)
		if (isa_has(isas, (*kernel)->isa) && rows >= (*kernel)->min_rows &&
		    (rows == 1 || !(*kernel)->is_for_one_row) && (*kernel)->takes != other &&
		    (may_quantize || !(*kernel)->is_dynamic))
			return *kernel;
	return &qgemm_weight_only_portable;
}
