// SPDX-License-Identifier: MIT
/* The arithmetic of int16 convolutions and matrix products, for long_sums.cl. */
#include "backends/gpu/lower.h"
#include "ops/geometry.h"

struct long_channel {
	int64_t bias;
	int32_t multiplier, shift;
};

void long_sums_describe(struct codegen *codegen, const struct product *product)
{
	const struct ref_filter *filter = codegen_prepared(codegen, product->node);
	const size_t count = tensor_channels(product->out);
	struct long_channel *channels = codegen_room(codegen, count, sizeof(*channels));

	if (!filter || !channels)
		return;
	for (size_t i = 0; i < count; i++) {
		const struct multiplier own = filter->multipliers[filter->per_channel ? i : 0];
		const struct short_multiplier reduced = multiplier_reduced(own);

		channels[i] = (struct long_channel){
			.bias = product->bias ? operand_at(product->bias, i) : 0,
			.multiplier = filter->wide_sums ? (int32_t)reduced.factor : own.value,
			.shift = filter->wide_sums ? reduced.shift : own.shift,
		};
	}
	codegen->has_weights = true;
	codegen_vectors(codegen, "channels", "long2", channels, count * sizeof(*channels));
	codegen_numbers(codegen, SETTINGS({ "WIDE_SUMS", filter->wide_sums },
					  { "OUT_ZERO", filter->out_format.zero },
					  { "OUT_MIN", filter->out_format.min },
					  { "OUT_MAX", filter->out_format.max }));
}
