// SPDX-License-Identifier: MIT
/*
 * Products of tiles by a matrix in local memory, as lines of 16 bytes. On Hopper four warps start
 * one together, and the threads go on; elsewhere these calls do nothing, and warps use mma.sync.
 */
#if USES_WGMMA
#if SPLITS_FLOATS
#define WGMMA "wgmma.mma_async.sync.aligned.m64n" WGMMA_WIDTH "k8.f32.tf32.tf32 "
#define WGMMA_END ", 1, 1, 1;"
#else
#define WGMMA \
	"wgmma.mma_async.sync.aligned.m64n" WGMMA_WIDTH "k16.f32." SHORT_FLOAT "." SHORT_FLOAT " "
#define WGMMA_END ", 1, 1, 1, 0;"
#endif
#define TILE_SUMS(n) "+f"(sums[n][0]), "+f"(sums[n][1]), "+f"(sums[n][2]), "+f"(sums[n][3])

/*
 * As multiply_tile(), for a row of tiles. A run of lines has one for each
 * column, and the run for the second word follows. The rows must be fresh in each turn of a loop:
 * NVIDIA's assembler 13.0 can overwrite those that are not.
 */
INLINE void start_tiles(float sums[COLUMN_TILES][4], uint2 upper, uint2 lower,
			local const uint4 *lines)
{
	/* In lines: the address, and the distances to the second run and to the next tile. */
	ulong matrix = upsample(8u, (uint)(size_t)lines / 16 % 0x4000 | COLUMN_TILES * 8 << 16);

	asm volatile(WGMMA WGMMA_OPERANDS WGMMA_END
		     : WGMMA_SUMS
		     : "r"(upper.x), "r"(lower.x), "r"(upper.y), "r"(lower.y), "l"(matrix));
}

/* Keeps the compiler from moving a use of the sums past this point. */
INLINE void pin_sums(float sums[][4], uint count)
{
	UNROLL for (uint n = 0; n < count; n++)
		asm volatile("" : TILE_SUMS(n));
}

INLINE void begin_products(float sums[][4], uint count)
{
	pin_sums(sums, count);
	asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
}

INLINE void end_products(float sums[][4], uint count)
{
	asm volatile("wgmma.wait_group.sync.aligned 0;" ::: "memory");
	pin_sums(sums, count);
}

#define commit_products() asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory")
/* The compiler names the target without Hopper's own instructions. PTX lets a kernel widen that. */
#define allow_products() asm volatile(".target sm_90a")
/* Lets products see the lines that the thread has stored or copied, after a barrier. */
#define publish_lines() asm volatile("fence.proxy.async.shared::cta;" ::: "memory")
#else
#define begin_products(sums, count)
#define end_products(sums, count)
#define commit_products()
#define allow_products()
#define publish_lines()
#endif
