// SPDX-License-Identifier: MIT
/*
 * Narrow weights for gemm.cl and mma.cl. A bundle is one chunk's weights in each of the
 * BUNDLE_COLUMNS columns that a work-item reads. The scales are [block][column], in that order too.
 */

struct bundle {
	uint words[BUNDLE_PARTS * sizeof(weights_t) / 4];
#if BITS < 16
	scales_pack factors;
#endif
};

INLINE struct bundle load_bundle(PARAMETERS, uint number, uint chunk, uint first_scale)
{
	struct bundle bundle;

	UNROLL for (uint i = 0; i < BUNDLE_PARTS; i++) {
		union {
			weights_t all;
			uint words[sizeof(weights_t) / 4];
		} part = { weights[number * BUNDLE_PARTS + i] };

		UNROLL for (uint k = 0; k < sizeof(weights_t) / 4; k++)
			bundle.words[i * sizeof(weights_t) / 4 + k] = part.words[k];
	}
#if BITS < 16
	bundle.factors =
		LOAD_PACK(scales, block_of(ARGUMENTS, chunk * CHUNK_ELEMENTS) * PADDED_C + first_scale);
#endif
	return bundle;
}

/* A column's chunk in the type of the rows. */
INLINE uint4 widen(const struct bundle *bundle, uint column)
{
	float w[CHUNK_ELEMENTS];
	uint words[4];

	UNROLL for (uint i = 0; i < CHUNK_ELEMENTS; i++) {
		w[i] = weight_at(bundle->words, column * CHUNK_ELEMENTS + i);
#if BITS < 16
		w[i] *= scales_value(bundle->factors.lanes[column]);
#endif
	}
	UNROLL for (uint i = 0; i < 4; i++)
#if !IS_HALF
		words[i] = as_uint(w[i]);
#elif defined(ROW_TILES)
		words[i] = two_halves(as_uint2((float2)(w[2 * i], w[2 * i + 1])));
#else
		words[i] = upsample(to_half(w[2 * i + 1]), to_half(w[2 * i]));
#endif
	return (uint4)(words[0], words[1], words[2], words[3]);
}
