// SPDX-License-Identifier: MIT
/*
 * What every kernel starts with. Before it, the back end declares the launch's operands, as
 * DECLARATIONS and ARGUMENTS, and its numbers, which are the names in capitals. For an operand x,
 * x_t is an element and x_pack is LANES neighbouring ones, read or written in one access. Where
 * floats may be stored as halves, x_value() and x_element() convert.
 */
#pragma OPENCL FP_CONTRACT OFF

#define INLINE static inline __attribute__((always_inline))
#define UNROLL _Pragma("unroll")
#define PRAGMA(text) _Pragma(#text)
#define UNROLL_BY(turns) PRAGMA(unroll turns)
#define PARAMETERS DECLARATIONS()
#define KERNEL(name)                                                        \
	kernel __attribute__((reqd_work_group_size(GROUP_SIZE, 1, 1))) void \
	name(DECLARATIONS(restrict))

#define ITEM ((uint)get_global_id(0))
#define GROUP ((uint)get_group_id(0))
#define ITEM_IN_GROUP ((uint)get_local_id(0))

#define LOAD_PACK(x, at) ((x##_pack){ .bits = *(global const x##_bits *)(x + (at)) })
#define STORE_PACK(x, at, pack) (*(global x##_bits *)(x + (at)) = (pack).bits)

/* Only sums of products may round once. */
INLINE float multiply_add(float a, float b, float sum)
{
#pragma OPENCL FP_CONTRACT ON
	return a * b + sum;
}

INLINE float from_bfloat(ushort bits)
{
	return as_float((uint)bits << 16);
}

/*
 * Where a chunk of 16 bytes goes in local memory, if rows have a power of two of them. The same chunk
 * of eight rows is then in all banks, and each 128 bytes stay together, as copies need.
 */
INLINE uint swizzled(uint chunk, uint pitch)
{
	return chunk ^ chunk / (pitch > 8 ? pitch : 8) % (pitch < 8 ? pitch : 8);
}

/* NaN passes through. */
INLINE float clamp_float(float value, float low, float high)
{
	return value < low ? low : value > high ? high : value;
}

/*
 * scale_int32() for a right shift of 1 to 31, with both roundings in one addition. Without
 * "exact_below_zero" a negative result may be one too high.
 */
INLINE int scale_down(int x, int multiplier, int right, bool exact_below_zero)
{
	long nudge = ((long)1 << (30 + right)) + (exact_below_zero && x < 0 ? -(1 << 30) : 1 << 30);

	return (int)(((long)x * multiplier + nudge) >> 32) >> (right - 1);
}

INLINE int scale_int32(int x, int multiplier, int shift)
{
	if (shift < 0)
		return scale_down(x, multiplier, -shift, true);
	return convert_int_sat(((long)x * multiplier + (1 << 30 >> shift)) >> (31 - shift));
}

/* The element that is so many steps from the zero point, within its range. */
INLINE int place_steps(int steps, int zero, int low, int high)
{
	return min(max(steps, low - zero), high - zero) + zero;
}

INLINE int linear_sum(uint a, uint b, uint a_factor, uint b_factor, uint offset, int shift, int low,
		      int high)
{
	return clamp((int)(a * a_factor + b * b_factor + offset) >> shift, low, high);
}

INLINE float logistic_gate(float x, float slope)
{
	return x / (1 + exp(-slope));
}

/* Of a number below 2^31. The multiplier is 2^(31 + shift) over the divisor, rounded up. */
INLINE uint quotient(uint number, uint multiplier, uint shift)
{
	return mul_hi(2 * number, multiplier) >> shift;
}

/* The divisor is positive. */
INLINE long floor_quotient(long a, long b)
{
	return a / b - (a % b < 0);
}

/* The last step of float scaling. */
INLINE int nearest_steps(float steps)
{
	return isnan(steps) ? 0 : (int)rint(clamp_float(steps, -0x1p30f, 0x1p30f));
}

/* The factor is given by its bits. */
INLINE int scale_in_float(int x, int factor)
{
	return convert_int_sat_rte(x * as_float(factor));
}

INLINE int quantize(float real, float scale)
{
	return isnan(real) ? 0 : (int)clamp_float(round(real / scale), -0x1p30f, 0x1p30f);
}
