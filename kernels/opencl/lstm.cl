// SPDX-License-Identifier: MIT
/*
 * A group takes one sequence through all its steps, with its state in local memory. A column is one
 * gate of one cell. Its terms are x the bias, y the peephole and z the norm's weight.
 */
#define INPUT_GATE 0
#define FORGET_GATE 1
#define CELL_GATE 2
#define OUTPUT_GATE 3
#define COLUMNS (4 * CELLS)
#define EACH(i, count) for (uint i = ITEM_IN_GROUP; i < (count); i += GROUP_SIZE)

#if IS_INTEGER
typedef int value_t;
#define ONE SHRT_MAX
#define CURVE(number, x) curves[(number) << 16 | (ushort)(x)]

struct spread {
	int mean;
	int2 gain;
};

INLINE int scaled(int x, int2 by)
{
	return scale_int32(x, by.x, by.y);
}

INLINE int shift_rounding(int x, int shift)
{
	return (int)((x + ((long)1 << (shift - 1)) - (x < 0)) >> shift);
}

INLINE int clip(int x, int limit_bits)
{
	return (int)clamp_float(x, -as_float(limit_bits), as_float(limit_bits));
}

INLINE int add_term(int x, int weight, int sum)
{
	return (uint)sum + x * weight;
}

INLINE int join_sums(PARAMETERS, uint column, int of_input, int of_state)
{
	int bias = HAS_NORMS ? 0 : cell_terms[column].x;
	int first = scaled((uint)of_input + bias, multipliers[BY_INPUT + column / CELLS]);

	return convert_short_sat((long)convert_short_sat(first) +
				 scaled(of_state, multipliers[BY_STATE + column / CELLS]));
}

INLINE int peep(PARAMETERS, uint column, int sum, int cell)
{
	int2 by = multipliers[BY_CELL + min(column / CELLS, (uint)CELL_GATE)];

	return convert_short_sat((long)sum + scaled(cell_terms[column].y * cell, by));
}

INLINE int high_product(int a, int b)
{
	return scale_int32(a, b, 0);
}

INLINE int shift_left(int x, int shift)
{
	return convert_int_sat(x * ((long)1 << shift));
}

/* A multiplier for 1 / sqrt(x), by five of Newton's steps in Q3.28. */
INLINE int2 inverse_root(int x)
{
	int guess = 1 << 28, shift = -11, half_x;

	if (x <= 1)
		return (int2)(INT_MAX, 0);
	for (; x >= 1 << 29; x /= 4)
		shift--;
	for (; x < 1 << 27; x *= 4)
		shift++;
	half_x = shift_rounding(x >> 1, 1);
	for (int i = 0; i < 5; i++) {
		int cube = shift_left(high_product(high_product(guess, guess), guess), 6);

		guess = shift_left(high_product(3 << 27, guess) - high_product(half_x, cube), 3);
	}
	/* By the root of a half. */
	guess = high_product(guess, 1518500250);
	return (int2)(shift_left(guess, max(shift, 0)), min(shift, 0));
}

/* The mean has ten more fraction bits than the gate. */
INLINE void find_spread(PARAMETERS, local const int *sums, uint gate, struct spread *spread)
{
	long sum = 0, squares = 0, mean, variance;

	for (uint i = gate * CELLS; i < (gate + 1) * CELLS; i++) {
		sum += sums[i];
		squares += sums[i] * sums[i];
	}
	mean = sum * 1024 / CELLS;
	variance = (squares * ((1 << 20) / CELLS) - mean * mean) / (1 << 20);
	spread->mean = (int)mean;
	spread->gain = inverse_root(variance < 1 ? least_variances[gate] : (int)variance);
}

INLINE int open_gate(PARAMETERS, uint column, int sum, const struct spread *spread)
{
	if (HAS_NORMS) {
		int normal = scaled(sum * 1024 - spread->mean, spread->gain);
		int weighted = (uint)normal * cell_terms[column].z + cell_terms[column].x;
		int2 by = multipliers[BY_NORM + column / CELLS] + (int2)(0, 12);

		sum = convert_short_sat(scaled(shift_rounding(weighted, 10), by));
	}
	return CURVE(column / CELLS == CELL_GATE, sum);
}

INLINE int next_cell(PARAMETERS, int cell, int keep, int fresh, int share)
{
	int sum = shift_rounding(cell * keep, 15) + shift_rounding(fresh * share, 15 + CELL_BITS);

	return clip(convert_short_sat(sum), CELL_CLIP);
}

INLINE int hidden_value(PARAMETERS, int emit, int cell)
{
	int steps = scale_int32(emit * CURVE(2, cell), HIDDEN_MULTIPLIER, HIDDEN_SHIFT);

	return convert_char_sat((long)steps + HIDDEN_ZERO);
}

INLINE int projected(PARAMETERS, int sum, int bias)
{
	int steps = scaled((uint)sum + bias, multipliers[BY_PROJECTION]);

	return clip(convert_char_sat((long)steps + STATE_ZERO), OUTPUT_CLIP);
}
#else
typedef float value_t;
#define ONE 1
#define add_term multiply_add

struct spread {
	float mean, gain;
};

INLINE float clip(float x, int limit_bits)
{
	return clamp_float(x, -as_float(limit_bits), as_float(limit_bits));
}

INLINE float activate(PARAMETERS, float x)
{
	return USES_TANH ? tanh(x) : clamp_float(x, as_float(LEAST), as_float(MOST));
}

INLINE float join_sums(PARAMETERS, uint column, float of_input, float of_state)
{
	return of_input + of_state;
}

INLINE float peep(PARAMETERS, uint column, float sum, float cell)
{
	return sum + cell_terms[column].y * cell;
}

INLINE void find_spread(PARAMETERS, local const float *sums, uint gate, struct spread *spread)
{
	float mean = 0, variance = 0;

	for (uint i = gate * CELLS; i < (gate + 1) * CELLS; i++)
		mean += sums[i];
	mean /= CELLS;
	for (uint i = gate * CELLS; i < (gate + 1) * CELLS; i++)
		variance += (sums[i] - mean) * (sums[i] - mean);
	spread->mean = mean;
	spread->gain = rsqrt(variance / CELLS + 1e-8f);
}

INLINE float open_gate(PARAMETERS, uint column, float sum, const struct spread *spread)
{
	if (HAS_NORMS)
		sum = (sum - spread->mean) * spread->gain * cell_terms[column].z;
	sum += cell_terms[column].x;
	return column / CELLS == CELL_GATE ? activate(ARGUMENTS, sum) : 1 / (1 + exp(-sum));
}

INLINE float next_cell(PARAMETERS, float cell, float keep, float fresh, float share)
{
	return clip(cell * keep + fresh * share, CELL_CLIP);
}

INLINE float hidden_value(PARAMETERS, float emit, float cell)
{
	return emit * activate(ARGUMENTS, cell);
}

INLINE float projected(PARAMETERS, float sum, float bias)
{
	return clip(sum + bias, OUTPUT_CLIP);
}
#endif

/* A vector in local memory times a column of weights, which lie so far apart. */
INLINE value_t column_sum(local const value_t *x, int zero, global const weights_t *column,
			  uint count, uint step)
{
	value_t sum = 0;

	for (uint k = 0; k < count; k++)
		sum = add_term(x[k] - zero, column[k * step], sum);
	return sum;
}

INLINE value_t gate_sum(PARAMETERS, uint row, uint column, local const value_t *state)
{
	value_t of_input = 0;

	for (uint k = 0; k < (uint)INPUTS; k++)
		of_input = add_term(in[row * INPUTS + k] - INPUT_ZERO, weights[k * COLUMNS + column],
				    of_input);
	return join_sums(ARGUMENTS, column, of_input,
			 column_sum(state, STATE_ZERO, weights + INPUTS * COLUMNS + column, OUTPUTS,
				    COLUMNS));
}

/* The output gate's peephole sees the new cell. */
INLINE void update_cells(PARAMETERS, local value_t *sums, local value_t *cell)
{
	struct spread spreads[OUTPUT_GATE];

	UNROLL for (uint gate = !HAS_INPUT_GATE; HAS_NORMS && gate < OUTPUT_GATE; gate++)
		find_spread(ARGUMENTS, sums, gate, &spreads[gate]);
	EACH(i, CELLS) {
		uint emit = OUTPUT_GATE * CELLS + i;
		value_t gates[OUTPUT_GATE];

		UNROLL for (uint gate = !HAS_INPUT_GATE; gate < OUTPUT_GATE; gate++)
			gates[gate] = open_gate(ARGUMENTS, gate * CELLS + i, sums[gate * CELLS + i],
						&spreads[gate]);
		cell[i] = next_cell(ARGUMENTS, cell[i], gates[FORGET_GATE], gates[CELL_GATE],
				    HAS_INPUT_GATE ? gates[INPUT_GATE] : ONE - gates[FORGET_GATE]);
		if (HAS_PEEPHOLES)
			sums[emit] = peep(ARGUMENTS, emit, sums[emit], cell[i]);
	}
}

INLINE value_t output_value(PARAMETERS, uint i, local const value_t *hidden)
{
	global const weights_t *column = weights + (INPUTS + OUTPUTS) * COLUMNS + i;

	if (!PROJECTS)
		return hidden[i];
	return projected(ARGUMENTS, column_sum(hidden, HIDDEN_ZERO, column, CELLS, OUTPUTS),
			 cell_terms[COLUMNS + i].x);
}

KERNEL(lstm)
{
	local value_t sums[COLUMNS], cell[CELLS], hidden[CELLS], state[OUTPUTS];

	EACH(i, CELLS)
		cell[i] = cells[GROUP * CELLS + i];
	EACH(i, OUTPUTS)
		state[i] = states[GROUP * OUTPUTS + i];
	for (uint step = 0; step < (uint)STEPS; step++) {
		uint row = GROUP * BATCH_ROWS + step * STEP_ROWS;
		struct spread spread;

		barrier(CLK_LOCAL_MEM_FENCE);
		EACH(column, COLUMNS) {
			value_t sum = gate_sum(ARGUMENTS, row, column, state);

			if (HAS_PEEPHOLES && column < CELL_GATE * CELLS)
				sum = peep(ARGUMENTS, column, sum, cell[column % CELLS]);
			sums[column] = sum;
		}
		barrier(CLK_LOCAL_MEM_FENCE);
		update_cells(ARGUMENTS, sums, cell);
		barrier(CLK_LOCAL_MEM_FENCE);
		if (HAS_NORMS)
			find_spread(ARGUMENTS, sums, OUTPUT_GATE, &spread);
		EACH(i, CELLS) {
			uint column = OUTPUT_GATE * CELLS + i;

			hidden[i] = hidden_value(
				ARGUMENTS, open_gate(ARGUMENTS, column, sums[column], &spread), cell[i]);
		}
		barrier(CLK_LOCAL_MEM_FENCE);
		EACH(i, OUTPUTS)
			out[row * OUTPUTS + i] = state[i] = output_value(ARGUMENTS, i, hidden);
	}
	EACH(i, CELLS)
		cells[GROUP * CELLS + i] = cell[i];
	EACH(i, OUTPUTS)
		states[GROUP * OUTPUTS + i] = state[i];
}
