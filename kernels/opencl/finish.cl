// SPDX-License-Identifier: MIT
/* The end of every kernel that computes. */

#ifdef EPILOGUE_STEPS
/* Takes LANES results through the elementwise operators that follow, and stores them. */
INLINE void finish(PARAMETERS, uint first, const value_t *values)
{
	uint at = first;
	out_pack results;
	EPILOGUE_LOADS

	UNROLL for (uint lane = 0; lane < LANES; lane++) {
		value_t x0 = values[lane];

		at = first + lane;
		EPILOGUE_STEPS
		results.lanes[lane] = out_element(EPILOGUE_RESULT);
	}
	STORE_PACK(out, first, results);
#ifdef rounded_out
	rounded_out_pack copy;

	UNROLL for (uint lane = 0; lane < LANES; lane++)
		copy.lanes[lane] = rounded_out_element(results.lanes[lane]);
	STORE_PACK(rounded_out, first, copy);
#endif
}
#endif
