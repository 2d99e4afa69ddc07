/* SPDX-License-Identifier: MIT */
/*
 * Attention of many queries, with a softmax that is corrected after each run of keys. Each lane is
 * a query, so no sum runs across lanes. The including file has the products, which may touch a
 * panel's rows up to a multiple of ROW_STEP.
 */
#ifndef KERNELS_SIMD_FLASH_ATTENTION_H
#define KERNELS_SIMD_FLASH_ATTENTION_H

#include "kernels/simd/attention_cache.h"
#include "kernels/simd/attention_mask.h"

/* So many are in registers together. A panel may be a multiple of that. */
#define GROUP_VECTORS 3
#ifndef PANEL_VECTORS
#define PANEL_VECTORS GROUP_VECTORS
#endif
#define PANEL (PANEL_VECTORS * LANES)
#define MAX_PANELS (ATTENTION_MAX_QUERIES / PANEL)
#define KEY_RUN ((size_t)64)

#define SIDE (BLOCK_BYTES / sizeof(float))

/* A matrix with a column for each query of a panel. */
typedef vf32 panel_row[PANEL_VECTORS];

struct panel {
	const struct attention_query *queries;
	size_t count, vectors;
	struct visible_keys visible;
	panel_row *in, *out;
	panel_row floor, max, sum;
};

/* out = left * right, or with factors out * factors + left * right. */
struct product {
	const float *left;
	size_t rows, depth, row_stride, depth_stride;
	panel_row *right, *out;
	const vf32 *factors;
	void *room; /* what follows scratch_bytes() */
};

struct workspace {
	panel_row scores[KEY_RUN], mask[KEY_RUN];
	float rows[LANES][KEY_RUN]; /* on their way to being transposed */
	panel_row panels[];
};

static size_t padded(size_t rows)
{
	return ROUND_UP(rows, ROW_STEP);
}

static size_t panel_rows(const struct attention *attention)
{
	return padded(attention->depth) + padded(attention->value_depth);
}

static size_t scratch_bytes(const struct attention *attention)
{
	return sizeof(struct workspace) + MAX_PANELS * panel_rows(attention) * sizeof(panel_row) +
	       widened_floats(attention, KEY_RUN) * sizeof(float);
}

static inline void *room_of(const struct attention *attention, const struct attention_block *block)
{
	return (char *)block->scratch + scratch_bytes(attention);
}

static void multiply(const struct product *product, size_t vectors);
/* After a panel's queries are in place, and before any product of a new block. */
static void prepare_panel(const struct attention *attention, const struct attention_block *block,
			  struct panel *panel);

/* Makes the workspace's rows a vector's columns, from to on. It rounds the length up to SIDE. */
static void transpose_rows(const struct workspace *work, size_t length, panel_row *to,
			   size_t vector)
{
	for (size_t at = 0; at < length; at += SIDE) {
		vu8 lines[SIDE];

		load_transposed(lines, (const uint8_t *)&work->rows[0][at], sizeof(work->rows[0]),
				sizeof(float));
		UNROLL
		for (size_t i = 0; i < SIDE; i++)
			to[at + i][vector] = (vf32)lines[i];
	}
}

/* Lanes past the last query repeat it. */
static const struct attention_query *query_in_lane(const struct panel *panel, size_t lane)
{
	return &panel->queries[MIN(lane, panel->count - 1)];
}

static void load_queries(const struct attention *attention, struct workspace *work,
			 struct panel *panel, size_t vector)
{
	const size_t stride = attention->query_depth_stride;
	const float factor = query_factor(attention);

	for (size_t first = 0; first < attention->depth; first += KEY_RUN) {
		const size_t length = MIN(KEY_RUN, attention->depth - first);

		for (size_t lane = 0; lane < LANES; lane++) {
			const float *in = query_in_lane(panel, vector * LANES + lane)->in;

			for (size_t i = 0; i < length; i += LANES)
				f32_store(&work->rows[lane][i],
					  f32_load_strided(in + (first + i) * stride, stride,
							   length - i) *
						  factor);
		}
		transpose_rows(work, length, panel->in + first, vector);
	}
}

static void store_results(const struct attention *attention, const struct panel *panel,
			  size_t vector)
{
	const size_t stride = attention->out_depth_stride, depth = attention->value_depth;
	const size_t count = MIN(LANES, panel->count - vector * LANES);
	const struct attention_query *queries = panel->queries + vector * LANES;
	const vf32 shares = 1 / panel->sum[vector];

	for (size_t first = 0; first < depth; first += LANES) {
		const uint8_t *from = (const uint8_t *)&panel->out[first][vector];

		for (size_t lane = 0; lane < count; lane += SIDE) {
			vu8 lines[SIDE];

			load_transposed(lines, from + lane * sizeof(float), sizeof(panel_row),
					sizeof(float));
			for (size_t i = 0; i < MIN(SIDE, count - lane); i++)
				f32_store_strided(queries[lane + i].out + first * stride, stride,
						  (vf32)lines[i] * shares[lane + i], depth - first);
		}
	}
	for (size_t lane = 0; lane < count; lane++)
		zero_nan_row(attention, &queries[lane], panel->sum[vector][lane]);
}

enum run_kind {
	RUN_HIDDEN,
	RUN_CLEAR, /* the mask changes nothing */
	RUN_MASKED,
};

static enum run_kind load_masks(const struct attention *given, struct workspace *work,
				const struct panel *panel, size_t first, size_t keys)
{
	const struct attention attention = *given;
	vi32 visible = {}, changes = {};

	if (are_keys_clear(&panel->visible, first, keys))
		return RUN_CLEAR;
	for (size_t v = 0; v < panel->vectors; v++) {
		for (size_t lane = 0; lane < LANES; lane++) {
			const void *mask = query_in_lane(panel, v * LANES + lane)->mask;

			for (size_t i = 0; i < keys; i += LANES)
				f32_store(&work->rows[lane][i],
					  mask_load(&attention, mask, first + i, keys - i));
		}
		transpose_rows(work, keys, work->mask, v);
		for (size_t key = 0; key < keys; key++) {
			visible |= mask_is_visible(work->mask[key][v], panel->floor[v]);
			changes |= (vi32)work->mask[key][v];
		}
	}
	if (!any_lane(visible))
		return RUN_HIDDEN;
	return any_lane(changes) ? RUN_MASKED : RUN_CLEAR;
}

static void adjust_scores(const struct attention *attention, struct workspace *work, size_t keys,
			  size_t vectors, enum run_kind kind)
{
	const struct attention rule = *attention;

	for (size_t v = 0; v < vectors; v++) {
		for (size_t key = 0; rule.logit_cap != 0 && key < keys; key++)
			work->scores[key][v] = f32_tanh(work->scores[key][v]) * rule.logit_cap;
		for (size_t key = 0; kind == RUN_MASKED && key < keys; key++)
			work->scores[key][v] =
				mask_apply(&rule, work->scores[key][v], work->mask[key][v]);
	}
}

/* Turns scores into weights, and gives the factors that bring the earlier ones to their scale. */
ALWAYS_INLINE void weigh_scores(struct panel *panel, panel_row *scores, size_t keys, vf32 *factors,
				size_t first, const size_t vectors)
{
	vf32 max[GROUP_VECTORS], sum[GROUP_VECTORS];

	UNROLL
	for (size_t v = 0; v < vectors; v++)
		max[v] = panel->max[first + v];
	for (size_t key = 0; key < keys; key++) {
		UNROLL
		for (size_t v = 0; v < vectors; v++)
			max[v] = f32_max_number(scores[key][first + v], max[v]);
	}
	UNROLL
	for (size_t v = 0; v < vectors; v++) {
		factors[first + v] = f32_exp_negative(panel->max[first + v] - max[v]);
		panel->max[first + v] = max[v];
		sum[v] = panel->sum[first + v] * factors[first + v];
	}
	for (size_t key = 0; key < keys; key++) {
		UNROLL
		for (size_t v = 0; v < vectors; v++) {
			scores[key][first + v] = f32_exp_negative(scores[key][first + v] - max[v]);
			sum[v] += scores[key][first + v];
		}
	}
	UNROLL
	for (size_t v = 0; v < vectors; v++)
		panel->sum[first + v] = sum[v];
}

static void attend_to_run(const struct attention *attention, const struct attention_block *block,
			  struct panel *panel, size_t first, size_t keys)
{
	struct workspace *work = (void *)block->scratch;
	const enum run_kind kind = load_masks(attention, work, panel, first, keys);
	float *widened = (float *)(work->panels + MAX_PANELS * panel_rows(attention));
	struct cached_run run;
	panel_row factors;

	if (kind == RUN_HIDDEN)
		return;
	run = load_run(cached_keys(attention, block), first, keys, widened);
	multiply(&(struct product){ .left = run.data,
				    .rows = keys,
				    .depth = attention->depth,
				    .row_stride = run.key_stride,
				    .depth_stride = run.depth_stride,
				    .right = panel->in,
				    .out = work->scores,
				    .room = room_of(attention, block) },
		 panel->vectors);
	adjust_scores(attention, work, keys, panel->vectors, kind);
	for (size_t v = 0; v < MIN(panel->vectors, PANEL_VECTORS); v += GROUP_VECTORS) {
		if (panel->vectors - v >= 3)
			weigh_scores(panel, work->scores, keys, factors, v, 3);
		else if (panel->vectors - v == 2)
			weigh_scores(panel, work->scores, keys, factors, v, 2);
		else
			weigh_scores(panel, work->scores, keys, factors, v, 1);
	}
	run = load_run(cached_values(attention, block), first, keys, widened);
	multiply(&(struct product){ .left = run.data,
				    .rows = attention->value_depth,
				    .depth = keys,
				    .row_stride = run.depth_stride,
				    .depth_stride = run.key_stride,
				    .right = work->scores,
				    .out = panel->out,
				    .factors = factors,
				    .room = room_of(attention, block) },
		 panel->vectors);
}

static void begin_panel(const struct attention *attention, const struct attention_block *block,
			size_t number, struct panel *panel)
{
	struct workspace *work = (void *)block->scratch;
	float floors[PANEL];

	panel->queries = block->queries + number * PANEL;
	panel->count = MIN(PANEL, block->count - number * PANEL);
	panel->vectors = DIV_ROUND_UP(panel->count, LANES);
	panel->in = work->panels + number * panel_rows(attention);
	panel->out = panel->in + padded(attention->depth);
	panel->visible = survey_masks(attention, panel->queries, panel->count, floors);
	for (size_t lane = panel->count; lane < PANEL; lane++)
		floors[lane] = floors[panel->count - 1];
	memcpy(panel->floor, floors, sizeof(floors));
	memset(panel->out, 0, padded(attention->value_depth) * sizeof(panel_row));
	for (size_t v = 0; v < panel->vectors; v++) {
		panel->max[v] = f32_splat(-FLT_MAX);
		panel->sum[v] = (vf32){};
		load_queries(attention, work, panel, v);
	}
	prepare_panel(attention, block, panel);
}

/* All the panels take their turn while a run of keys and values is in the cache. */
static void attend(const struct attention *attention, const struct attention_block *block)
{
	const size_t count = DIV_ROUND_UP(block->count, PANEL);
	struct panel panels[MAX_PANELS];

	for (size_t i = 0; i < count; i++)
		begin_panel(attention, block, i, &panels[i]);
	for (size_t key = 0; key < attention->keys; key += KEY_RUN) {
		for (struct panel *panel = panels; panel < panels + count; panel++) {
			const size_t first = MAX(key, panel->visible.first);
			const size_t end = MIN(key + KEY_RUN, panel->visible.end);

			if (first < end)
				attend_to_run(attention, block, panel, first, end - first);
		}
	}
	for (size_t i = 0; i < count; i++)
		for (size_t v = 0; v < panels[i].vectors; v++)
			store_results(attention, &panels[i], v);
}

#endif
