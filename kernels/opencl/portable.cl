// SPDX-License-Identifier: MIT
/* What ptx.cl has an instruction for, on other devices. */

INLINE float from_half(ushort bits)
{
	return vload_half(0, (const half *)&bits);
}

INLINE ushort to_half(float value)
{
	ushort bits;

	vstore_half_rte(value, 0, (half *)&bits);
	return bits;
}

/* OpenCL 1.2 promises no order among groups, so only tests have relays with these. */
INLINE uint load_acquire(global uint *word)
{
	return atomic_or(word, 0);
}

INLINE void add_release(global uint *word, uint value)
{
	atomic_add(word, value);
}

INLINE void await_change(global uint *word, uint bits, uint old)
{
	for (uint polls = 0; polls < 1 << 28 && !((load_acquire(word) ^ old) & bits); polls++)
		;
}

INLINE uint mask_into(uint word, uint kept, uint bits)
{
	return word & kept | bits;
}

#define quick_exp2 exp2

INLINE float normal_below(float x)
{
	return 0.5f * erfc(x * -M_SQRT1_2_F);
}

INLINE ushort to_bfloat(float value)
{
	uint bits = as_uint(value);

	return isnan(value) ? 0x7fff : (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
}

/* Four bytes of input times four weights, which are signed except in Arm's unsigned product. */
#if HAS_KHRONOS_DOT
INLINE int add_bytes(uint x, uint w, int sum, bool is_signed)
{
	return (uint)sum + (is_signed ? dot_4x8packed_ss_int(x, w) : dot_4x8packed_us_int(x, w));
}
#elif HAS_ARM_DOT
#pragma OPENCL EXTENSION cl_arm_integer_dot_product_accumulate_int8 : enable

INLINE int add_bytes(uint x, uint w, int sum, bool is_signed)
{
	if (is_signed)
		return arm_dot_acc(as_char4(x), as_char4(w), sum);
	return arm_dot_acc(as_uchar4(x), as_uchar4(w), (uint)sum);
}
#else
INLINE int add_bytes(uint x, uint w, int sum, bool is_signed)
{
	int4 products = convert_int4(as_char4(w)) *
			(is_signed ? convert_int4(as_char4(x)) : convert_int4(as_uchar4(x)));

	return (uint)sum + (products.x + products.y + products.z + products.w);
}
#endif
