// SPDX-License-Identifier: MIT
/*
 * mma.cl for many dense rows, where the second-level cache would set its speed. A block of the
 * result is HEIGHT rows, which the group's DOWN warps share out, by WIDTH columns. A group takes
 * one block after another, in stages of STAGE_STEPS along the depth. Their operands are copied to a
 * ring of SLOTS in local memory, so that those of the next block arrive during an epilogue.
 */
#define HEIGHT (DOWN * ROW_TILES * 16)
#define WIDTH (COLUMN_TILES * 8)
/* Of the thread's rows in a block, which are 8 apart. */
#define FIRST_ROW (ITEM_IN_GROUP / WARP * ROW_TILES * 16 + ITEM_IN_GROUP % WARP / 4)
#define BLOCKS_ACROSS (PADDED_C / WIDTH * PRODUCTS)
#define STAGES ((uint)STEPS / STAGE_STEPS)
#define STAGE_PARTS (STAGE_STEPS * PARTS)
#define STAGE_RUNS (STAGE_PARTS * 2)
#define ALL_TILES (ROW_TILES * TILES)
#define MAKES_LINES (WEIGHT_BITS != 16)
/* Products read the pieces themselves, so a slot is in use for one stage more. */
#define READS_PIECES (WEIGHT_BITS >= 16)

#define ROW_CHUNKS (STAGE_STEPS * 4)
/* Every other row swaps its steps in pairs, so that two rows' reads have different banks. */
#define ROW_PLACE(row, chunk) ((row) * ROW_CHUNKS + ((chunk) ^ (row) % 2 * (ROW_CHUNKS > 4) * 4))

/* Each step has room for its scales. */
struct __attribute__((aligned(128))) slot {
	uint4 rows[HEIGHT * ROW_CHUNKS];
	piece_t pieces[STAGE_RUNS * WIDTH];
#if HAS_BLOCKS
	ushort factors[STAGE_STEPS][WIDTH];
#endif
};

/* Declares "own", which the group's work-items take in turn. */
#define FOR_OWN(count)                                                 \
	UNROLL for (uint done = 0, own; done < (count); done += GROUP_SIZE) \
		if (own = done + ITEM_IN_GROUP, done + GROUP_SIZE <= (count) || own < (count))

struct cursor {
	uint block, stage, slot;
};

INLINE struct cursor next_stage(PARAMETERS, struct cursor at)
{
	bool is_last = at.stage + 1 == STAGES;

	return (struct cursor){ at.block + (is_last ? (uint)get_num_groups(0) : 0),
				is_last ? 0 : at.stage + 1, at.slot + 1 == SLOTS ? 0 : at.slot + 1 };
}

#define TOP(block) ((block) / BLOCKS_ACROSS * HEIGHT)
#define LEFT(block) ((block) % BLOCKS_ACROSS / PRODUCTS * WIDTH)

/* Weights are [run][column] and scales [block][column]. Rows past the last repeat it. */
INLINE void copy_stage(PARAMETERS, struct cursor at, local struct slot *slots)
{
	const uint top = TOP(at.block), left = LEFT(at.block), first_step = at.stage * STAGE_STEPS;
	const uint per_chunk = 16 / sizeof(piece_t), run_chunks = WIDTH / per_chunk;
	local struct slot *slot = slots + at.slot;

	CHOOSE_PRODUCT(at.block);
	if (top < (uint)PIXELS) {
		const uint run_pitch = PADDED_C / per_chunk;
		global const uint4 *first_run = weights + (at.stage * STAGE_RUNS * run_pitch + left / per_chunk);

		FOR_OWN(HEIGHT * ROW_CHUNKS) {
			uint row = own / ROW_CHUNKS, chunk = own % ROW_CHUNKS;
			uint step = min(top + row, (uint)PIXELS - 1) * STEPS + first_step;

			start_copy(slot->rows + ROW_PLACE(row, chunk),
				   (global const uint4 *)in + (step * 4 + chunk));
		}
		FOR_OWN(STAGE_RUNS * run_chunks)
			start_copy((local uint4 *)slot->pieces + own,
				   first_run + (own / run_chunks * run_pitch + own % run_chunks));
#if HAS_BLOCKS
		FOR_OWN(STAGE_STEPS * COLUMN_TILES) {
			uint block = (first_step + own / COLUMN_TILES) / BLOCK_STEPS;

			start_copy((local uint4 *)slot->factors + own,
				   scales + (block * (PADDED_C / 8) + left / 8 + own % COLUMN_TILES));
		}
#endif
	}
	end_copies();
}

/* All reads come first, since the compiler would not move one past a store. */
INLINE void make_lines(local const struct slot *slot, local uint4 *lines)
{
#if MAKES_LINES
	piece_t pieces[(STAGE_RUNS * WIDTH + GROUP_SIZE - 1) / GROUP_SIZE];
	ushort factors[sizeof(pieces) / sizeof(piece_t)] = { 0 };

	FOR_OWN(STAGE_RUNS * WIDTH) {
		pieces[done / GROUP_SIZE] = slot->pieces[own];
#if HAS_BLOCKS
		factors[done / GROUP_SIZE] = slot->factors[own / WIDTH / (2 * PARTS)][own % WIDTH];
#endif
	}
	FOR_OWN(STAGE_RUNS * WIDTH)
		lines[own] = line_of(pieces[done / GROUP_SIZE], factors[done / GROUP_SIZE]);
#endif
}

/* What each instruction takes of the thread's rows. */
struct operands {
	uint2 parts[STAGE_PARTS][2 * ROW_TILES];
};

#define FOR_OPERANDS(part, row)                                 \
	UNROLL for (uint part = 0; part < STAGE_PARTS; part++) \
		UNROLL for (uint row = 0; row < 2 * ROW_TILES; row++)

INLINE void read_rows(local const struct slot *slot, struct operands *x)
{
	FOR_OPERANDS(part, row) {
		uint first = ROW_PLACE(FIRST_ROW, part / PARTS * 4 + ITEM_IN_GROUP % 4);

		x->parts[part][row] = part_of(slot->rows[first + row * 8 * ROW_CHUNKS], part % PARTS);
	}
}

INLINE void multiply_lines(PARAMETERS, const struct operands *x, local const uint4 *lines,
			   float sums[ALL_TILES][4])
{
	UNROLL for (uint part = 0; part < STAGE_PARTS; part++, lines += 2 * WIDTH) {
		const uint2 *rows = x->parts[part];

#if USES_WGMMA
		UNROLL for (uint m = 0; m < ROW_TILES; m++)
			start_tiles(sums + m * TILES, rows[2 * m], rows[2 * m + 1], lines);
#else
		UNROLL for (uint n = 0; n < TILES; n++) {
			local const uint *own = (local const uint *)(lines + n * 8) + ITEM_IN_GROUP % WARP;
			uint2 w = (uint2)(own[0], own[WIDTH * 4]);

			UNROLL for (uint m = 0; m < ROW_TILES; m++)
				multiply_tile(ARGUMENTS, sums[m * TILES + n], rows[2 * m], rows[2 * m + 1], w);
		}
#endif
	}
}

#define FOR_SUMS(n, i)                                \
	UNROLL for (uint n = 0; n < ALL_TILES; n++) \
		UNROLL for (uint i = 0; i < 4; i++)

/* The terms may be used after end_products(). Split floats go as in multiply_split(). */
INLINE void start_stage(PARAMETERS, const struct operands *x, local const uint4 *pieces,
			local const uint4 *lines, float terms[ALL_TILES][4])
{
#if SPLITS_FLOATS
	struct operands low;

	FOR_OPERANDS(part, row)
		low.parts[part][row] = low_part(x->parts[part][row]);
	begin_products(terms, ALL_TILES);
	multiply_lines(ARGUMENTS, &low, pieces, terms);
	multiply_lines(ARGUMENTS, x, lines, terms);
	commit_products();
	end_products(terms, ALL_TILES);
	FOR_SUMS(n, i)
		terms[n][i] = without_nan(terms[n][i]);
#endif
	begin_products(terms, ALL_TILES);
	multiply_lines(ARGUMENTS, x, READS_PIECES ? pieces : lines, terms);
	commit_products();
}

/* With one branch for a whole row, the epilogue's loads start together. */
INLINE void finish_block(PARAMETERS, uint block, float sums[ALL_TILES][4])
{
	const uint first_row = TOP(block) + FIRST_ROW;

	CHOOSE_PRODUCT(block);
	UNROLL for (uint row = 0; row < 2 * ROW_TILES; row++) {
		if (first_row + row * 8 >= (uint)PIXELS)
			break;
		UNROLL for (uint n = 0; n < TILES; n += BUNDLE) {
			uint column = LEFT(block) + n * 8 + ITEM_IN_GROUP % 4 * COLUMNS;
			channels_pack biases = LOAD_PACK(channels, column);
			float values[COLUMNS];

			UNROLL for (uint i = 0; i < COLUMNS; i++)
				values[i] = sums[row / 2 * TILES + n + i / 2][row % 2 * 2 + i % 2];
#if WEIGHT_BITS < 16 && !HAS_BLOCKS
			scales_pack factors = LOAD_PACK(scales, column);

			UNROLL for (uint i = 0; i < COLUMNS; i++)
				values[i] *= factors.lanes[i];
#endif
			finish_row(ARGUMENTS, first_row + row * 8, column, biases.lanes, values, 0);
		}
	}
}

KERNEL(staged)
{
	local struct slot slots[SLOTS];
	local uint4 lines[2][MAKES_LINES ? STAGE_RUNS * WIDTH : 1] __attribute__((aligned(128)));
	struct cursor copied = { .block = GROUP };
	uint slot = 0, turn = 0;

	allow_products();
#pragma unroll 1
	for (uint i = READS_PIECES; i < SLOTS; i++, copied = next_stage(ARGUMENTS, copied))
		copy_stage(ARGUMENTS, copied, slots);
	await_copies(SLOTS - READS_PIECES - 1);
	barrier(CLK_LOCAL_MEM_FENCE);
	make_lines(slots, lines[0]);
	for (uint block = GROUP; TOP(block) < (uint)PIXELS; block += (uint)get_num_groups(0)) {
		float sums[ALL_TILES][4] = { { 0 } };

#pragma unroll 1
		for (uint stage = 0; stage < STAGES; stage++, turn ^= 1) {
			local const uint4 *pieces = (local const uint4 *)slots[slot].pieces;
			struct operands x;
#if SPLITS_FLOATS
			float terms[ALL_TILES][4] = { { 0 } };
#else
			float(*terms)[4] = sums;
#endif

			read_rows(slots + slot, &x);
			/* The next stage has arrived, and the last one is done with. */
			await_copies(SLOTS - READS_PIECES - 2);
			slot = slot + 1 == SLOTS ? 0 : slot + 1;
			publish_lines();
			barrier(CLK_LOCAL_MEM_FENCE);
			start_stage(ARGUMENTS, &x, pieces, lines[turn], terms);
			copy_stage(ARGUMENTS, copied, slots);
			make_lines(slots + slot, lines[!turn]);
			copied = next_stage(ARGUMENTS, copied);
			end_products(terms, ALL_TILES);
			if (SPLITS_FLOATS)
				FOR_SUMS(n, i)
					sums[n][i] += terms[n][i];
		}
		finish_block(ARGUMENTS, block, sums);
	}
}
