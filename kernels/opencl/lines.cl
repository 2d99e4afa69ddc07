// SPDX-License-Identifier: MIT
/*
 * The weights of staged.cl. A line is 16 bytes of a column as tensor cores take them: line L of a
 * step has word L of what each thread of a quad holds of a row. A piece is a line as it is stored.
 */
#if SPLITS_FLOATS
typedef uint4 piece_t;

/* The piece is the line of high parts. This is what tensor cores leave out of it. */
INLINE uint4 line_of(piece_t piece, ushort scale)
{
	return (uint4)(low_part(piece.lo), low_part(piece.hi));
}
#elif WEIGHT_BITS == 16
typedef uint4 piece_t;
#else
#if WEIGHT_BITS == 8
typedef uint2 piece_t;
#define SPREAD(piece) (piece.xxyy >> (uint4)(0, 8, 0, 8))
#else
typedef uint piece_t;
#define SPREAD(piece) ((uint4)piece >> (uint4)(0, 4, 8, 12))
#endif
#define TWICE 0x10001u

/* Of the integers at the start of each half of the word. */
INLINE uint two_weights(uint word, ushort scale)
{
	/* The last bit of this number counts ones. */
	const uint base = (USES_BFLOAT ? 0x4300 : 0x6400) * TWICE;
	const uint minus_one = (USES_BFLOAT ? 0xbf80 : 0xbc00) * TWICE, minus_zero = 0x8000 * TWICE;
	const uint middle = (1 << (WEIGHT_BITS - 1)) * TWICE;
	uint raised = mask_into(word, 2 * middle - TWICE, base), excess = base + middle, two;

	/* A bfloat16 has room for seven bits. The sign doubles what is taken away. */
	if (USES_BFLOAT && WEIGHT_BITS == 8) {
		raised = mask_into(word, middle - TWICE, base);
		excess = mask_into(word, middle, base);
	}
	two = multiply_add_pairs(excess, minus_one, raised);
	return HAS_BLOCKS ? multiply_add_pairs(two, scale * TWICE, minus_zero) : two;
}

INLINE uint4 line_of(piece_t piece, ushort scale)
{
	uint4 words = SPREAD(piece);

	return (uint4)(two_weights(words.x, scale), two_weights(words.y, scale),
		       two_weights(words.z, scale), two_weights(words.w, scale));
}
#endif
