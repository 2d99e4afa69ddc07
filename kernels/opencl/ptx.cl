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

/* Within 4e-6 of its value, at half the cost of erfc(). The polynomial is a fit. */
INLINE float quick_erfc(float x)
{
	const float terms[] = { 0.80296763f, -1.08296355f, 0.41855446f, -0.07213216f,
				0.40252743f, 0.99742417f,  -1.26541487f };
	float t, power = -0.20096588f;

	asm("rcp.approx.ftz.f32 %0, %1;" : "=f"(t) : "f"(fma(fabs(x), 0.5f, 1.0f)));
	UNROLL for (uint i = 0; i < 7; i++)
		power = fma(power, t, terms[i]);
	power = fma(-x, x, power) * M_LOG2E_F;
	asm("ex2.approx.ftz.f32 %0, %0;" : "+f"(power));
	return x < 0 ? 2 - t * power : t * power;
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
