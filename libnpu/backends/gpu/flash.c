// SPDX-License-Identifier: MIT
/* Attention on tensor cores, for flash.cl. */
#include "backends/gpu/attention.h"

#define FLASH_QUERIES 16
#define FLASH_WARPS 4
#define FLASH_KEY_TILES 8
/* More would leave a compute unit too few groups. */
#define FLASH_LOCAL_BYTES (72 << 10)
#define MAX_FLASH_DEPTH 128

bool flash_takes(const struct lowering *lowering, const struct node *node)
{
	const struct runs runs = attention_runs(node);
	const struct attention *attention = &runs.attention;

	return lowering->traits->has_mma &&
	       (may_halve(lowering) || node_is_rounded_attention(node)) && runs.queries > MAX_LOT &&
	       !((attention->depth | attention->value_depth) % 16) &&
	       MAX(attention->depth, attention->value_depth) <= MAX_FLASH_DEPTH;
}

/* That a key or a value takes in local memory. */
static uint32_t row_chunks(size_t depth)
{
	return power_reaching(depth / 8, MAX_FLASH_DEPTH / 8);
}

/* The most with which two stages fit local memory. */
static uint32_t key_tiles(const struct gpu_traits *traits, const struct attention *attention)
{
	const size_t chunks = row_chunks(attention->depth) + row_chunks(attention->value_depth);
	const size_t tile_bytes = 8 * (chunks * sizeof(cl_uint4) + sizeof(float));
	uint32_t tiles = FLASH_KEY_TILES;

	while (tiles > 2 && tile_bytes * tiles * 4 > MIN(traits->local_bytes, FLASH_LOCAL_BYTES))
		tiles /= 2;
	return tiles;
}

static size_t flash_run_groups(const struct runs *runs, uint32_t lots)
{
	return DIV_ROUND_UP(runs->queries, (size_t)lots * FLASH_QUERIES);
}

/* Slices keep the device busy, but fewer queries then share each read of the keys. */
static uint32_t flash_slices(const struct gpu_traits *traits, const struct runs *runs,
			     uint32_t warps)
{
	if (warps == 1)
		return 1;
	if (flash_run_groups(runs, warps / 2) == 1)
		return 2;
	return runs->count * flash_run_groups(runs, warps) < 2 * (size_t)traits->compute_units ? 2 :
												 1;
}

static void describe_staged(struct codegen *codegen, const struct runs *runs, uint32_t operand)
{
	const struct lowering *lowering = codegen->lowering;
	const enum npu_type type = stored_type(lowering, runs->node->inputs[operand]);
	const uint32_t lanes = attention_lanes(runs, operand, 16 / (uint32_t)npu_type_size(type));
	const bool is_operand =
		type == (may_halve(lowering) ? NPU_TYPE_FLOAT16 : NPU_TYPE_BFLOAT16);

	attention_describe_operand(codegen, runs, operand, lanes);
	codegen_switches(codegen, SETTINGS({ operand == ATTENTION_KEY ? "keys_IS_COPIED" :
									"values_IS_COPIED",
					     is_operand && lanes == 8 }));
}

int flash_lower(struct lowering *lowering, const struct runs *runs)
{
	const struct attention *attention = &runs->attention;
	const uint32_t warps = MAX(MIN(lowering->traits->group_size / WARP, FLASH_WARPS), 1);
	const uint32_t slices = flash_slices(lowering->traits, runs, warps);
	const size_t run_groups = flash_run_groups(runs, warps / slices);
	const size_t out_size = npu_type_size(stored_type(lowering, runs->node->outputs[0]));
	const bool is_plain = attention->mask == MASK_NONE && attention->logit_cap == 0;
	struct codegen codegen;

	codegen_start(&codegen, lowering, runs->node, "flash", 1);
	attention_describe_operand(&codegen, runs, ATTENTION_QUERY,
				   attention_lanes(runs, ATTENTION_QUERY, 2));
	describe_staged(&codegen, runs, ATTENTION_KEY);
	describe_staged(&codegen, runs, ATTENTION_VALUE);
	attention_describe_operand(&codegen, runs, NEST_OUTPUT,
				   attention_lanes(runs, NEST_OUTPUT, 16 / (uint32_t)out_size));
	attention_describe_scores(&codegen, runs);
	codegen_define(&codegen, "value_t", "float");
	codegen_switches(
		&codegen,
		SETTINGS({ "IS_FLOAT", true }, { "ROW_TILES", 1 },
			 { "KEY_TILES", key_tiles(lowering->traits, attention) },
			 { "USES_BFLOAT", !may_halve(lowering) },
			 { "KEY_PITCH", row_chunks(attention->depth) },
			 { "VALUE_PITCH", row_chunks(attention->value_depth) },
			 { "SCALES_LATE", is_plain && attention->scale > 0 },
			 { "MASK_IS_ROW", !nest_stride(runs->nest, ATTENTION_MASK, runs->axis) }));
	codegen_lengths(&codegen, SETTINGS({ "SLICES", slices }, { "RUN_GROUPS", run_groups }));
	return codegen_end(&codegen, TEXTS(opencl_scores, opencl_flash), runs->count * run_groups,
			   (size_t)warps * WARP);
}
