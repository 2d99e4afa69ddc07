// SPDX-License-Identifier: MIT
#include "kernels/conv.h"

#include "kernels/families.h"
#include "kernels/macros.h"

#define EVERY_WIDTH(X, isa) \
	X(gemm_f32_##isa)   \
	X(gemm_s16_##isa) X(depthwise_f32_##isa) X(depthwise_int_##isa) X(winograd_##isa)

#define DECLARE(name) extern const struct conv_family name;
#define ADDRESS(name) &name,

EVERY_WIDTH(DECLARE, portable)
CONV_FAMILIES(DECLARE)

/* Among equals, the first wins. */
static const struct conv_family *const families[] = { CONV_FAMILIES(ADDRESS)
							      EVERY_WIDTH(ADDRESS, portable) };

static bool takes(const struct conv_kernel *kernel, const struct conv_request *request)
{
	if (kernel->is_depthwise != request->is_depthwise)
		return false;
	if (kernel->size && (kernel->size != request->size || kernel->stride != request->stride))
		return false;
	if (request->tensor == OPERAND_F32 || request->tensor == OPERAND_S16)
		return kernel->operand == request->tensor;
	return kernel->operand != OPERAND_F32;
}

static uint64_t multiply_adds(const struct conv_kernel *kernel, const struct conv_shape *shape)
{
	return (uint64_t)ROUND_UP(shape->channels, kernel->lanes) * shape->segments *
	       ROUND_UP(shape->depth, kernel->depth_step);
}

uint64_t conv_cycles(const struct conv_kernel *kernel, const struct conv_request *request)
{
	const struct conv_shape *shape = &request->shape;
	const uint64_t finish_cycles = kernel->operand == OPERAND_F32 ? 2 : 4;
	const size_t finish_lanes = kernel->finish_lanes ?: kernel->lanes;

	if (kernel->cycles)
		return kernel->cycles(request);
	return multiply_adds(kernel, shape) / kernel->rate +
	       DIV_ROUND_UP(shape->channels, finish_lanes) * finish_cycles;
}

const struct conv_kernel *conv_select(isa_set isas, const struct conv_request *request,
				      conv_allows_fn allows, void *user)
{
	const struct conv_kernel *best = NULL;
	uint64_t least = UINT64_MAX;

	for (size_t i = 0; i < ARRAY_SIZE(families); i++) {
		for (size_t k = 0; k < families[i]->count; k++) {
			const struct conv_kernel *kernel = &families[i]->kernels[k];
			uint64_t cycles;

			if (!isa_has(isas, kernel->isa) || !takes(kernel, request))
				continue;
			if (kernel->is_half_precision && !(isas & ISAS_HALF_PRECISION))
				continue;
			cycles = conv_cycles(kernel, request);
			if (cycles < least && (!allows || allows(kernel, user))) {
				best = kernel;
				least = cycles;
			}
		}
	}
	return best;
}
