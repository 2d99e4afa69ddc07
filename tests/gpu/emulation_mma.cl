// SPDX-License-Identifier: MIT
/* The tensor cores of ptx.cl. Work-items see one another's registers through "fragments". */

#if USES_BFLOAT
#define shorten to_bfloat
#define lengthen from_bfloat
#else
#define shorten to_half
#define lengthen from_half
#endif

INLINE uint two_halves(uint2 floats)
{
	return upsample(shorten(as_float(floats.y)), shorten(as_float(floats.x)));
}

INLINE value_t add_register(uint x, uint w, value_t sum)
{
#if SPLITS_FLOATS
	return sum + as_float(x & 0xffffe000) * as_float(w & 0xffffe000);
#elif IS_FLOAT
	return sum + lengthen(x) * lengthen(w) + lengthen(x >> 16) * lengthen(w >> 16);
#else
	return add_bytes(x, w, sum, IS_SIGNED);
#endif
}

INLINE uint multiply_add_pairs(uint a, uint b, uint sum)
{
	return two_halves(as_uint2((float2)(fma(lengthen(a), lengthen(b), lengthen(sum)),
					    fma(lengthen(a >> 16), lengthen(b >> 16),
						lengthen(sum >> 16)))));
}

INLINE uint4 load_square(local const uint4 *lines, uint first, uint pitch, bool is_turned)
{
	uint words[4] = { 0 };

	for (uint i = 0; i < 8; i++) {
		uint quarter = i / 2, own = ITEM_IN_GROUP % 32 / 4, pair = ITEM_IN_GROUP % 4 * 2 + i % 2;
		uint row = quarter % 2 * 8 + (is_turned ? pair : own);
		local const uint4 *chunk = lines + swizzled(first + row * pitch + quarter / 2, pitch);

		words[quarter] |= (uint)((local const ushort *)chunk)[is_turned ? own : pair] << i % 2 * 16;
	}
	return (uint4)(words[0], words[1], words[2], words[3]);
}

static float exchange(PARAMETERS, float value, uint bits)
{
	fragments[ITEM_IN_GROUP].x = as_uint(value);
	barrier(CLK_LOCAL_MEM_FENCE);
	value = as_float(fragments[ITEM_IN_GROUP ^ bits].x);
	barrier(CLK_LOCAL_MEM_FENCE);
	return value;
}

/* Thread 4 * R + K holds a quarter of rows R and R + 8, and of column R. */
static void multiply_tile(PARAMETERS, value_t *sums, uint2 upper, uint2 lower, uint2 w)
{
	uint item = ITEM_IN_GROUP, row = item / 4 * 4, column = item / 32 * 32 + item % 4 * 8;

	fragments[item] = upper;
	fragments[GROUP_SIZE + item] = lower;
	fragments[2 * GROUP_SIZE + item] = w;
	barrier(CLK_LOCAL_MEM_FENCE);
	for (uint i = 0; i < 4; i++) {
		for (uint k = 0; k < 4; k++) {
			uint2 x = fragments[i / 2 * GROUP_SIZE + row + k];
			uint2 y = fragments[2 * GROUP_SIZE + column + i % 2 * 4 + k];

			sums[i] = add_register(x.y, y.y, add_register(x.x, y.x, sums[i]));
		}
	}
	barrier(CLK_LOCAL_MEM_FENCE);
}

#define start_copy(to, from) (*(to) = *(from))
#define end_copies()
#define await_copies(lots_left)
