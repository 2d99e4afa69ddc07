// SPDX-License-Identifier: MIT
/* A language model's ids, positions and mask, from the few words that the host has sent. */

KERNEL(begin_step)
{
	uint first = report[STEP], padding = report[STEP + 1], id_count = report[STEP + 2];

#if HAS_IDS
	if (ITEM < (uint)TOKENS)
		ids[ITEM] = ITEM < id_count ? (int)report[STEP + 4 + ITEM] : 0;
#endif
#if HAS_POSITIONS
	if (ITEM < (uint)TOKENS)
		positions[ITEM] = first + ITEM;
#endif
#if HAS_MASK
	if (ITEM < (uint)MASK_ELEMENTS) {
		bool is_visible = IS_CAUSAL ? ITEM % MASK_WIDTH <= first + ITEM / MASK_WIDTH :
					      ITEM >= padding && ITEM - padding < first + TOKENS;

#if MASK_IS_ADDED
		mask[ITEM] = mask_element(is_visible ? 0.0f : -INFINITY);
#else
		mask[ITEM] = is_visible;
#endif
	}
#endif
}
