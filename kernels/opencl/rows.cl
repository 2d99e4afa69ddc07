// SPDX-License-Identifier: MIT
/*
 * A convolution as a matrix product, with a row for each output pixel. A row is that pixel's
 * window, DEPTH elements long, and is read in chunks of 16 bytes straight from the input. UNIT
 * bytes, a power of two, never span two taps.
 */
#define CHUNK_ELEMENTS (16 / (uint)sizeof(in_t))
#define UNIT_ELEMENTS (UNIT / (uint)sizeof(in_t))
#define BYTE_ONES 0x01010101
#define PADDING ((uint)(IN_ZERO & 0xff) * BYTE_ONES)

/* Several PRODUCTS of the same rows and shape take turns at the groups. */
#define TILE_GROUP (GROUP / PRODUCTS)
#if PRODUCTS == 1
#define CHOOSE_PRODUCT(turn)
#else
#define CHOOSE_PRODUCT(turn)                           \
	constants += (turn) % PRODUCTS * PRODUCT_STEP; \
	out = (turn) % PRODUCTS == 0 ? out : (turn) % PRODUCTS == 1 ? out1 : LAST_OUT
#endif

#if UNIT == 16
typedef uint4 unit_t;
#elif UNIT == 8
typedef uint2 unit_t;
#elif UNIT == 4
typedef uint unit_t;
#elif UNIT == 2
typedef ushort unit_t;
#else
typedef uchar unit_t;
#endif

union chunk {
	uint4 bits;
	uint words[4];
	unit_t units[16 / UNIT];
	in_t elements[CHUNK_ELEMENTS];
};

/* With no branch around a load, the compiler can start many at once. */
INLINE unit_t load_unit(PARAMETERS, uint at, bool exists, uint filling)
{
	unit_t unit = *(global const unit_t *)(in + (exists ? at : 0));

	return exists ? unit : (unit_t)filling;
}

#if HAS_DEPTHWISE
/*
 * The window is that of a depthwise convolution before a pointwise one, and a row is a pixel of its
 * result. It is computed anew for each run of columns, which costs a small layer less than a
 * launch would.
 */
INLINE union chunk load_chunk(PARAMETERS, struct origin origin, uint number)
{
	uint first = min(number * CHUNK_ELEMENTS, IN_C - CHUNK_ELEMENTS);
	value_t sums[CHUNK_ELEMENTS] = { 0 };
	union chunk chunk;

	UNROLL for (uint tap = 0; tap < WINDOW_H * WINDOW_W; tap++) {
		uint y = tap / WINDOW_W, x = tap % WINDOW_W;
		inner_weights_pack w = LOAD_PACK(inner_weights, tap * IN_C + first);

		chunk.units[0] = load_unit(ARGUMENTS, tap_element(ARGUMENTS, origin, y, x) + first,
					   tap_is_inside(ARGUMENTS, origin, y, x), PADDING);
		UNROLL for (uint i = 0; i < CHUNK_ELEMENTS; i++)
			sums[i] = add_product(in_value(chunk.elements[i]), w.lanes[i], sums[i]);
	}
	UNROLL for (uint i = 0; i < CHUNK_ELEMENTS; i++)
		chunk.elements[i] = in_element(scale_sum(inner_channels[first + i], sums[i], INNER_ZERO,
							 INNER_MIN, INNER_MAX, INNER_SHIFTS_RIGHT,
							 INNER_FLOAT_SCALING));
	if (HAS_TAIL && first != number * CHUNK_ELEMENTS)
		chunk.bits = 0;
	return chunk;
}
#else
/* Padding reads as the zero point, and what lies past the row's end as 0. */
INLINE union chunk load_chunk(PARAMETERS, struct origin origin, uint number)
{
	union chunk chunk;

	UNROLL for (uint i = 0; i < 16 / UNIT; i++) {
		uint k = number * CHUNK_ELEMENTS + i * UNIT_ELEMENTS;
		uint tap = IS_POINTWISE ? 0 : k / IN_C, y = tap / WINDOW_W, x = tap % WINDOW_W;
		bool is_in_row = !HAS_TAIL || k < (uint)DEPTH;
		uint at = tap_element(ARGUMENTS, origin, y, x) + (k - tap * IN_C);

		chunk.units[i] = load_unit(ARGUMENTS, at,
					   is_in_row & tap_is_inside(ARGUMENTS, origin, y, x),
					   is_in_row ? PADDING : 0);
	}
	return chunk;
}
#endif

/* Rows past the last repeat it, and are not stored. */
INLINE struct origin row_origin(PARAMETERS, uint row)
{
	return origin_of(ARGUMENTS, min(row, (uint)PIXELS - 1));
}

#ifdef FILTER_H
/* One output from the plain filter, without the zeros that fill up a block's taps. */
INLINE float sum_of_taps(PARAMETERS, uint batch, uint y, uint x, uint channel)
{
	float sum = 0;

	y += FULL_PAD_TOP;
	x += FULL_PAD_LEFT;
	for (uint down = y % SPREAD_H; down < (uint)FILTER_H; down += SPREAD_H) {
		for (uint right = x % SPREAD_W; right < (uint)FILTER_W; right += SPREAD_W) {
			uint in_y = y / SPREAD_H - down / SPREAD_H, in_x = x / SPREAD_W - right / SPREAD_W;
			uint from = ((batch * IN_H + in_y) * IN_W + in_x) * IN_C;
			uint tap = ((channel * FILTER_H + down) * FILTER_W + right) * IN_C;

			for (uint k = 0; in_y < (uint)IN_H && in_x < (uint)IN_W && k < (uint)IN_C; k++)
				sum = multiply_add(in_value(in[from + k]), filter[tap + k], sum);
		}
	}
	return sum;
}

/* Those zeros make NaN of an input that is no finite number, so such an output is made again. */
INLINE void mend(PARAMETERS, uint batch, uint y, uint x, uint column, float *values)
{
	uint lost = 0;

	UNROLL for (uint i = 0; i < LANES; i++)
		lost |= isnan(values[i]) << i;
	for (; lost; lost &= lost - 1) {
		uint lane = 31 - clz(lost & -lost);
		float value = activate(ARGUMENTS, channels[column + lane],
				       sum_of_taps(ARGUMENTS, batch, y, x, column % SPREAD_C + lane));

		UNROLL for (uint i = 0; i < LANES; i++)
			values[i] = i == lane ? value : values[i];
	}
}
#endif

#ifdef SPREAD_C
/* In a transposed convolution a row is a block of SPREAD_H by SPREAD_W pixels of the output. */
INLINE void finish_lanes(PARAMETERS, uint row, uint column, value_t *values)
{
	uint line = row / OUT_W, pixel = column / SPREAD_C;
	uint y = line % OUT_H * SPREAD_H + pixel / SPREAD_W - CROP_TOP;
	uint x = row % OUT_W * SPREAD_W + pixel % SPREAD_W - CROP_LEFT;

	if (y >= (uint)FULL_H || x >= (uint)FULL_W)
		return;
#ifdef FILTER_H
	mend(ARGUMENTS, line / OUT_H, y, x, column, values);
#endif
	finish(ARGUMENTS, ((line / OUT_H * FULL_H + y) * FULL_W + x) * SPREAD_C + column % SPREAD_C,
	       values);
}
#else
INLINE void finish_lanes(PARAMETERS, uint row, uint column, const value_t *values)
{
	finish(ARGUMENTS, row * OUT_C + column, values);
}
#endif

/* COLUMNS neighbouring sums of a row. The bias has allowed for the input's zero point. */
INLINE void finish_row(PARAMETERS, uint row, uint column, const channels_t *table,
		       const value_t *sums, int row_sum)
{
	UNROLL for (uint first = 0; first < COLUMNS; first += LANES) {
		value_t values[LANES];

		UNROLL for (uint i = 0; i < LANES; i++) {
			value_t sum = sums[first + i];

			if (HAS_WEIGHT_ZERO)
				sum = (uint)sum - (uint)row_sum * WEIGHT_ZERO;
			values[i] = activate(ARGUMENTS, table[first + i], sum);
		}
		/* Where the tiles fit exactly there is no branch, and the epilogue's loads start early. */
		if ((!HAS_SPARE_ROWS || row < (uint)PIXELS) &&
		    (PADDED_C == OUT_C || column + first < (uint)OUT_C))
			finish_lanes(ARGUMENTS, row, column + first, values);
	}
}
