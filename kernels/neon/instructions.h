/* SPDX-License-Identifier: MIT */
/* Single instructions that stay where they are written, for loops that use every register. */
#ifndef KERNELS_NEON_INSTRUCTIONS_H
#define KERNELS_NEON_INSTRUCTIONS_H

#include "kernels/simd/simd.h"

/*
 * sum += weights * one lane of in, where the lane is constant once loops are unrolled. Lanes of 16
 * bits can come only from the first 16 registers, whose class is "x"; the others' class is "w".
 */
#define MULTIPLY_BY_LANE(text, class, sum, weights, in, lane) \
	__asm__ volatile(text : "+w"(sum) : "w"(weights), class(in), "i"(lane))

/* Clang has no constraint for the offsets that LDP takes. */
#ifdef __clang__
#define PAIR_ADDRESS "Q"
#else
#define PAIR_ADDRESS "Ump"
#endif

/* Starting a sum with a load leaves the vector pipes free, which a register copy would not. */
ALWAYS_INLINE void load_pair(vi32 *first, vi32 *second, const vi32 *from)
{
	__asm__ volatile("ldp %q0, %q1, %2"
			 : "=w"(*first), "=w"(*second)
			 : PAIR_ADDRESS(*from), "m"(from[1]));
}

/* The compiler would join two of these, and an in-order core waits for a pair. */
ALWAYS_INLINE vi32 load_single(const vi32 *from)
{
	vi32 value;

	__asm__ volatile("ldr %q0, %1" : "=w"(value) : "m"(*from));
	return value;
}

/*
 * Up to a vector from base + at, which GCC would first add up. The other lanes are zero. The
 * compiler is not told of the read, so it is only for memory that the kernel does not write.
 */
ALWAYS_INLINE vi32 load_input(const char *base, size_t at, const size_t bytes)
{
	vi32 value;

	if (bytes == SIMD_BYTES)
		__asm__ volatile("ldr %q0, [%1, %2]" : "=w"(value) : "r"(base), "r"(at));
	else if (bytes == 8)
		__asm__ volatile("ldr %d0, [%1, %2]" : "=w"(value) : "r"(base), "r"(at));
	else if (bytes == 4)
		__asm__ volatile("ldr %s0, [%1, %2]" : "=w"(value) : "r"(base), "r"(at));
	else
		__asm__ volatile("ldr %h0, [%1, %2]" : "=w"(value) : "r"(base), "r"(at));
	return value;
}

/* Advances the pointer, and has the same limit. */
ALWAYS_INLINE void load_next_inputs(vi32 *first, vi32 *second, const char **from)
{
	__asm__ volatile("ldp %q0, %q1, [%2], 32" : "=w"(*first), "=w"(*second), "+r"(*from));
}

#define LOAD_NEXT_FOUR(to, from, first, second, third, fourth)                         \
	do {                                                                           \
		register vi32 a __asm__(first), b __asm__(second);                     \
		register vi32 c __asm__(third), d __asm__(fourth);                     \
                                                                                       \
		__asm__ volatile("ld1 {%0.4s-%3.4s}, [%4], 64"                         \
				 : "=w"(a), "=w"(b), "=w"(c), "=w"(d), "+r"(*(from))); \
		(to)[0] = a, (to)[1] = b, (to)[2] = c, (to)[3] = d;                    \
	} while (0)

/* Into one of two banks of four. The instruction needs neighbouring registers, so they are named.
 */
ALWAYS_INLINE void load_next_four(vi32 *banks, const size_t bank, const vi32 **from)
{
	if (bank)
		LOAD_NEXT_FOUR(banks + 4, from, "v28", "v29", "v30", "v31");
	else
		LOAD_NEXT_FOUR(banks, from, "v24", "v25", "v26", "v27");
}

#endif
