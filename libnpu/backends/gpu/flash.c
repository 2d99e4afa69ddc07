// SPDX-License-Identifier: MIT
/* Attention on tensor cores, for flash.cl. */
#include "backends/gpu/attention.h"

#define LOT 16
#define MAX_WARPS 4
#define MAX_KEY_TILES 8
/* Of a head's operands. More would not fit a thread's registers. */
#define MAX_ROW_BYTES 256
/* More would leave a compute unit too few groups. */
#define MAX_LOCAL_BYTES (72 << 10)

/* What tensor cores multiply. Floats are split. */
static enum npu_type operand_type(const struct lowering *lowering, const struct node *node)
{
	if (may_halve(lowering))
		return NPU_TYPE_FLOAT16;
	return node_is_rounded_attention(node) ? NPU_TYPE_BFLOAT16 : NPU_TYPE_FLOAT32;
}

bool flash_takes(const struct lowering *lowering, const struct node *node)
{
	const struct runs runs = attention_runs(node);
	const size_t depth = runs.attention.depth, value_depth = runs.attention.value_depth;

	return lowering->traits->has_mma && runs.queries > MAX_LOT &&
	       !((depth | value_depth) % 16) &&
	       type_bytes(operand_type(lowering, node), MAX(depth, value_depth)) <= MAX_ROW_BYTES;
}

/* The chunks that a key or a value takes in local memory. */
static uint32_t pitch_of(enum npu_type type, size_t depth)
{
	return power_reaching(type_bytes(type, depth) / CHUNK_BYTES, MAX_ROW_BYTES / CHUNK_BYTES);
}

/* The most with which two stages of two steps fit local memory. */
static uint32_t key_tiles(const struct gpu_traits *traits, size_t key_chunks)
{
	const size_t tile_bytes = 8 * (key_chunks * CHUNK_BYTES + sizeof(float));
	uint32_t tiles = MAX_KEY_TILES;

	while (tiles > 2 && tile_bytes * tiles * 4 > MIN(traits->local_bytes, MAX_LOCAL_BYTES))
		tiles /= 2;
	return tiles;
}

static size_t run_groups(const struct runs *runs, uint32_t lots)
{
	return DIV_ROUND_UP(runs->queries, (size_t)lots * LOT);
}

/* Slices keep the device busy, but fewer queries then share each read of the keys. */
static uint32_t slice_count(const struct gpu_traits *traits, const struct runs *runs,
			    uint32_t warps)
{
	if (warps == 1)
		return 1;
	if (run_groups(runs, warps / 2) == 1)
		return 2;
	return runs->count * run_groups(runs, warps) < 2 * (size_t)traits->compute_units ? 2 : 1;
}

static void describe_staged(struct codegen *codegen, const struct runs *runs, uint32_t operand,
			    const char *is_copied)
{
	const enum npu_type type = operand_type(codegen->lowering, runs->node);
	const enum npu_type stored = stored_type(codegen->lowering, runs->node->inputs[operand]);
	const uint32_t most = CHUNK_BYTES / MAX(npu_type_size(type), npu_type_size(stored));
	const uint32_t lanes = attention_lanes(runs, operand, most);

	attention_describe_operand(codegen, runs, operand, lanes);
	codegen_switches(codegen, SETTINGS({ is_copied, stored == type && lanes == most }));
}

static void describe_operands(struct codegen *codegen, const struct runs *runs)
{
	const size_t size = npu_type_size(operand_type(codegen->lowering, runs->node));
	const size_t out_size =
		npu_type_size(stored_type(codegen->lowering, runs->node->outputs[0]));

	attention_describe_operand(codegen, runs, ATTENTION_QUERY,
				   attention_lanes(runs, ATTENTION_QUERY, sizeof(cl_uint) / size));
	describe_staged(codegen, runs, ATTENTION_KEY, "keys_IS_COPIED");
	describe_staged(codegen, runs, ATTENTION_VALUE, "values_IS_COPIED");
	attention_describe_operand(codegen, runs, NEST_OUTPUT,
				   attention_lanes(runs, NEST_OUTPUT, CHUNK_BYTES / out_size));
	attention_describe_scores(codegen, runs);
}

int flash_lower(struct lowering *lowering, const struct runs *runs)
{
	const struct attention *attention = &runs->attention;
	const enum npu_type type = operand_type(lowering, runs->node);
	const uint32_t key_pitch = pitch_of(type, attention->depth);
	const uint32_t value_pitch = pitch_of(type, attention->value_depth);
	const uint32_t warps = MAX(MIN(lowering->traits->group_size / WARP, MAX_WARPS), 1);
	const uint32_t slices = slice_count(lowering->traits, runs, warps);
	const size_t groups = run_groups(runs, warps / slices);
	const bool is_plain = attention->mask == MASK_NONE && attention->logit_cap == 0;
	struct codegen codegen;

	codegen_start(&codegen, lowering, runs->node, "flash", 1);
	describe_operands(&codegen, runs);
	codegen_define(&codegen, "value_t", "float");
	codegen_switches(
		&codegen,
		SETTINGS({ "IS_FLOAT", true }, { "ROW_TILES", 1 },
			 { "KEY_TILES", key_tiles(lowering->traits, key_pitch + value_pitch) },
			 { "USES_BFLOAT", type == NPU_TYPE_BFLOAT16 },
			 { "SPLITS_FLOATS", type == NPU_TYPE_FLOAT32 }, { "KEY_PITCH", key_pitch },
			 { "VALUE_PITCH", value_pitch },
			 { "SCALES_LATE", is_plain && attention->scale > 0 },
			 { "MASK_IS_ROW", !nest_stride(runs->nest, ATTENTION_MASK, runs->axis) }));
	codegen_lengths(&codegen, SETTINGS({ "SLICES", slices }, { "RUN_GROUPS", groups }));
	return codegen_end(&codegen, TEXTS(opencl_scores, opencl_split, opencl_flash),
			   runs->count * groups, (size_t)warps * WARP);
}
