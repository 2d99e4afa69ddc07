// SPDX-License-Identifier: MIT
/* NVIDIA's instructions. Other devices get portable.cl, and never use tensor cores. */

INLINE float from_half(ushort bits)
{
	float value;

	asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(bits));
	return value;
}

INLINE ushort to_half(float value)
{
	ushort bits;

	asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(value));
	return bits;
}

INLINE int add_bytes(uint x, uint w, int sum, bool is_signed)
{
	if (is_signed)
		asm("dp4a.s32.s32 %0, %1, %2, %0;" : "+r"(sum) : "r"(x), "r"(w));
	else
		asm("dp4a.u32.s32 %0, %1, %2, %0;" : "+r"(sum) : "r"(x), "r"(w));
	return sum;
}

/* These order memory among all groups of the device. */
INLINE uint load_acquire(global uint *word)
{
	uint value;

	asm volatile("ld.acquire.gpu.global.u32 %0, [%1];" : "=r"(value) : "l"(word) : "memory");
	return value;
}

INLINE void add_release(global uint *word, uint value)
{
	asm volatile("red.release.gpu.global.add.u32 [%0], %1;" ::"l"(word), "r"(value) : "memory");
}

/* A wait of many seconds fails the launch, where it would otherwise hold the card for ever. */
INLINE void await_change(global uint *word, uint bits, uint old)
{
	for (uint polls = 0; !((load_acquire(word) ^ old) & bits); polls++)
		if (polls == 1 << 26)
			asm volatile("trap;");
}

/* (word & kept) | bits, which the compiler would make two instructions. */
INLINE uint mask_into(uint word, uint kept, uint bits)
{
	asm("lop3.b32 %0, %0, %1, %2, 0xea;" : "+r"(word) : "r"(kept), "r"(bits));
	return word;
}

/* For teams of neighbours within a warp. */
#define HAS_SHUFFLES 1

INLINE float shuffled_sum(float value, uint team)
{
	UNROLL for (uint apart = team / 2; apart; apart /= 2) {
		float other;

		asm volatile("shfl.sync.bfly.b32 %0, %1, %2, 31, -1;" : "=f"(other) : "f"(value), "r"(apart));
		value += other;
	}
	return value;
}

INLINE float quick_exp2(float x)
{
	asm("ex2.approx.ftz.f32 %0, %0;" : "+f"(x));
	return x;
}

/* The normal distribution's share below x, within 1e-6. A polynomial fits the tail's logarithm. */
INLINE float normal_below(float x)
{
	const float terms[] = { 0.00730076044f, -0.0523882004f, -0.459368101f, -1.15107018f, -1 };
	float tail = -0.000502886437f;

	UNROLL for (uint i = 0; i < 5; i++)
		tail = fma(tail, fabs(x), terms[i]);
	tail = quick_exp2(tail);
	return x < 0 ? tail : 1 - tail;
}

#define to_bfloat(value) ((ushort)two_bfloats(value, 0))

INLINE uint two_bfloats(float low, float high)
{
	uint bits;

	asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(bits) : "f"(high), "f"(low));
	return bits;
}

#ifdef ROW_TILES
/* 16 bytes to local memory, beside the thread's work. Copies are awaited in the lots that it ends. */
INLINE void start_copy(local uint4 *to, global const uint4 *from)
{
	asm volatile("cp.async.cg.shared.global [%0], [%1], 16;"
		     :
		     : "r"((uint)(size_t)to), "l"(from)
		     : "memory");
}

#define end_copies() asm volatile("cp.async.commit_group;" ::: "memory")
#define await_copies(lots_left) asm volatile("cp.async.wait_group %0;" ::"n"(lots_left) : "memory")

#if USES_BFLOAT
#define SHORT_FLOAT "bf16"
#else
#define SHORT_FLOAT "f16"
#endif

#if SPLITS_FLOATS
#define MMA "mma.sync.aligned.m16n8k8.row.col.f32.tf32.tf32.f32"
#define SUM_REGISTER "+f"
#elif IS_FLOAT
#define MMA "mma.sync.aligned.m16n8k16.row.col.f32." SHORT_FLOAT "." SHORT_FLOAT ".f32"
#define SUM_REGISTER "+f"
#elif IS_SIGNED
#define MMA "mma.sync.aligned.m16n8k32.row.col.s32.s8.s8.s32"
#define SUM_REGISTER "+r"
#else
#define MMA "mma.sync.aligned.m16n8k32.row.col.s32.u8.s8.s32"
#define SUM_REGISTER "+r"
#endif

INLINE uint two_halves(uint2 floats)
{
	uint halves;

	asm("cvt.rn." SHORT_FLOAT "x2.f32 %0, %1, %2;"
	    : "=r"(halves)
	    : "f"(as_float(floats.y)), "f"(as_float(floats.x)));
	return halves;
}

INLINE uint multiply_add_pairs(uint a, uint b, uint sum)
{
	asm("fma.rn." SHORT_FLOAT "x2 %0, %1, %2, %0;" : "+r"(sum) : "r"(a), "r"(b));
	return sum;
}

/*
 * Of 16 swizzled rows by two chunks, a thread gets two halves of each quarter: the upper and lower
 * left, and the upper and lower right. They are neighbours in a row, or if turned in a column.
 */
INLINE uint4 load_square(local const uint4 *lines, uint first, uint pitch, bool is_turned)
{
	uint at = (uint)(size_t)(lines + swizzled(first + ITEM_IN_GROUP % 16 * pitch + ITEM_IN_GROUP / 16 % 2, pitch));
	uint a, b, c, d;

#define LOAD_MATRICES(form)                                                                   \
	asm volatile("ldmatrix.sync.aligned.m8n8.x4" form ".shared.b16 {%0, %1, %2, %3}, [%4];" \
		     : "=r"(a), "=r"(b), "=r"(c), "=r"(d)                                     \
		     : "r"(at)                                                                \
		     : "memory")
	if (is_turned)
		LOAD_MATRICES(".trans");
	else
		LOAD_MATRICES("");
	return (uint4)(a, b, c, d);
}

/* The value that the thread has whose number differs in these bits. */
INLINE float exchange(PARAMETERS, float value, uint bits)
{
	asm volatile("shfl.sync.bfly.b32 %0, %0, %1, 31, -1;" : "+f"(value) : "r"(bits));
	return value;
}

/* Of a tile, a thread has two sums in an upper row, and two in the row that is 8 lower. */
INLINE void multiply_tile(PARAMETERS, value_t *sums, uint2 upper, uint2 lower, uint2 w)
{
	asm(MMA " {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
	    : SUM_REGISTER(sums[0]), SUM_REGISTER(sums[1]), SUM_REGISTER(sums[2]),
	      SUM_REGISTER(sums[3])
	    : "r"(upper.x), "r"(lower.x), "r"(upper.y), "r"(lower.y), "r"(w.x), "r"(w.y));
}
#endif
