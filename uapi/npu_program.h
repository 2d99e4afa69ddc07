/* SPDX-License-Identifier: (GPL-2.0-only WITH Linux-syscall-note) OR MIT */
#ifndef _UAPI_NPU_PROGRAM_H_
#define _UAPI_NPU_PROGRAM_H_

#include <linux/types.h>

/**
 * DOC: The program format
 *
 * A program is a network as the library sends it to the device. The kernel does
 * not read it. It is a stream of records and arrays with no offsets in it, so it
 * is checked in one pass and no two parts can overlap:
 *
 *	header, [weight set], tensors, graphs (each with its nodes), [decoder], bindings
 *
 * Each record and array starts at the next multiple of NPU_PROGRAM_ALIGN, and a
 * constant's elements at the next multiple of NPU_PROGRAM_DATA_ALIGN. Padding,
 * reserved fields and unknown flags are zero. A name is its bytes and one NUL,
 * which its size counts. Tensors and graphs are numbered in the order in which
 * they appear; graph 0 is the entry point.
 *
 * Element types are numbered as in libnpu's enum npu_type. Operators have
 * TFLite's codes, inputs and meaning; codes from 1000 up are libnpu's own.
 */

#define NPU_PROGRAM_MAGIC 0x00474f525055504eULL /* "NPUPROG" */
#define NPU_PROGRAM_VERSION 1

#define NPU_PROGRAM_ALIGN 8
#define NPU_PROGRAM_DATA_ALIGN 64
#define NPU_PROGRAM_MAX_RANK 8
#define NPU_PROGRAM_MAX_RANGES 64
#define NPU_PROGRAM_OPERATOR_CODES 2048

/* In place of a tensor's number, for an optional input that is left out. */
#define NPU_PROGRAM_NO_TENSOR 0xffffffffU

/* The engine may compute floats in half precision. */
#define NPU_PROGRAM_FP16 (1U << 0)
/* A struct npu_program_weight_set follows the header. */
#define NPU_PROGRAM_WEIGHT_SET (1U << 1)
/* A struct npu_program_decoder follows the graphs. */
#define NPU_PROGRAM_DECODER (1U << 2)

/**
 * struct npu_program_header - The start of a program.
 * @magic: NPU_PROGRAM_MAGIC.
 * @version: NPU_PROGRAM_VERSION.
 * @flags: NPU_PROGRAM_FP16, NPU_PROGRAM_WEIGHT_SET and NPU_PROGRAM_DECODER.
 * @size: Of the whole program, in bytes.
 * @tensor_count: Tensors, of all graphs.
 * @graph_count: Graphs; at least one.
 * @range_count: The ranges that each job has for the bindings.
 * @max_iterations: A job whose loops make more iterations than this fails. Zero
 *	for no limit.
 * @reserved: Zero, apart from the first word, which is @max_iterations.
 */
struct npu_program_header {
	__le64 magic;
	__le32 version;
	__le32 flags;
	__le64 size;
	__le32 tensor_count;
	__le32 graph_count;
	__le32 range_count;
	union {
		__le32 max_iterations;
		__le32 reserved[7];
	};
};

/**
 * struct npu_program_weight_set - Which programs share their weights.
 * @id: Any number. The programs of a client that have the same one share all that
 *	the device makes of their weights' ranges, until the last is unloaded. Until
 *	then, a range that one of them has named must keep its place and its bytes.
 */
struct npu_program_weight_set {
	__le64 id;
};

#define NPU_PROGRAM_TENSOR_CONSTANT (1U << 0)
/* Recurrent state, which a job reads from one range and writes to another. */
#define NPU_PROGRAM_TENSOR_STATE (1U << 1)
/* With NPU_PROGRAM_TENSOR_CONSTANT: a struct npu_program_blocks follows its elements. */
#define NPU_PROGRAM_TENSOR_BLOCKS (1U << 2)
/*
 * With NPU_PROGRAM_TENSOR_CONSTANT, in a program with a weight set: a struct
 * npu_program_binding stands in place of its elements, and another in place of its
 * block scales. Their ranges are the load's weights, and their offsets are aligned
 * for the type.
 */
#define NPU_PROGRAM_TENSOR_SHARED (1U << 3)

/**
 * struct npu_program_tensor - A tensor. Followed by its name, @quant_count float
 *	scales, as many 32-bit zero points and, for a constant, its elements.
 * @type: Its element type.
 * @flags: NPU_PROGRAM_TENSOR_*. No tensor is both a constant and state.
 * @name_size: Bytes in its name.
 * @quant_count: Zero if it is not quantised, one, or the length of @quant_axis.
 * @quant_axis: The dimension along which the scales run.
 * @rank: Valid @dims; the others are zero.
 * @dims: Its shape. Elements are dense, in C order. Where several share a byte,
 *	the first is in its low bits.
 */
struct npu_program_tensor {
	__le32 type;
	__le32 flags;
	__le32 name_size;
	__le32 quant_count;
	__le32 quant_axis;
	__le32 rank;
	__le32 dims[NPU_PROGRAM_MAX_RANK];
};

/**
 * struct npu_program_blocks - Quantisation in blocks along a tensor's last
 *	dimension. Followed by a scale for each block, in C order.
 * @length: Elements in a block. The last block of a row may have fewer.
 * @scale_type: The element type of the scales: float16 or float32.
 */
struct npu_program_blocks {
	__le32 length;
	__le32 scale_type;
};

/**
 * struct npu_program_graph - A graph. Followed by the 32-bit numbers of its input
 *	tensors, those of its output tensors, and its nodes in the order they run.
 * @input_count: Inputs.
 * @output_count: Outputs.
 * @node_count: Nodes.
 * @reserved: Zero.
 */
struct npu_program_graph {
	__le32 input_count;
	__le32 output_count;
	__le32 node_count;
	__le32 reserved;
};

/**
 * struct npu_program_node - An operator. Followed by the 32-bit numbers of its
 *	input tensors, those of its output tensors, its layers and its parameters.
 * @code: Which operator.
 * @input_count: Inputs.
 * @output_count: Outputs.
 * @layer_count: Layers.
 * @param_count: Parameters. Those left out have their defaults.
 * @reserved: Zero.
 */
struct npu_program_node {
	__le32 code;
	__le32 input_count;
	__le32 output_count;
	__le32 layer_count;
	__le32 param_count;
	__le32 reserved;
};

/**
 * struct npu_program_layer - An operator of the client's model that a node stands for.
 * @guid: Its GUID, from which those of the device's workloads are made.
 * @subgraph: Its subgraph in that model.
 * @index: Its place there.
 */
struct npu_program_layer {
	__le64 guid;
	__le32 subgraph;
	__le32 index;
};

/**
 * struct npu_program_param - A parameter. Followed by its name, as the manual's
 *	operator table has it, and its 32-bit values: integers, or a float's bits.
 * @name_size: Bytes in its name.
 * @value_count: One, unless it is a list.
 */
struct npu_program_param {
	__le32 name_size;
	__le32 value_count;
};

/**
 * struct npu_program_binding - Where a job has a tensor.
 * @range: Which of the job's ranges.
 * @reserved: Zero.
 * @offset: The first byte in that range.
 *
 * There is one for each input of graph 0, then one for each of its outputs, then
 * two for each state tensor: its value before the job and after it. A range is
 * only read or only written, and its bindings ascend without overlap.
 */
struct npu_program_binding {
	__le32 range;
	__le32 reserved;
	__le64 offset;
};

/* In place of the number of an input or output that a decoder lacks. */
#define NPU_PROGRAM_NO_PORT 0xffffffffU

/**
 * enum npu_program_mask - What a decoder's mask holds.
 * @NPU_PROGRAM_MASK_CAUSAL: A row for each token, which shows the positions up to its
 *	own: true and false, or 0 and minus infinity in float32 or float16.
 * @NPU_PROGRAM_MASK_PADDING: One row of integers or booleans: ones for the positions up
 *	to the last token's, and zeros for the padding before and after them.
 */
enum npu_program_mask {
	NPU_PROGRAM_MASK_CAUSAL = 0,
	NPU_PROGRAM_MASK_PADDING = 1,
};

/**
 * struct npu_program_decoder - Makes a program read tokens with a cache that stays in
 *	the device. Followed by its caches.
 * @tokens: How many a job reads.
 * @ids: The number, among graph 0's inputs, of the one for their ids: int32 or int64.
 * @positions: Likewise.
 * @mask: Likewise.
 * @mask_kind: An &enum npu_program_mask.
 * @logits: The number of the output that has the next token's logits.
 * @cache_count: Caches.
 * @reserved: Zero.
 *
 * These inputs and all outputs have no binding. A job names a state program, and has
 * two more ranges: it reads a &struct npu_program_step from the first, and writes the
 * answer to the second.
 */
struct npu_program_decoder {
	__le32 tokens;
	__le32 ids;
	__le32 positions;
	__le32 mask;
	__le32 mask_kind;
	__le32 logits;
	__le32 cache_count;
	__le32 reserved;
};

/**
 * struct npu_program_cache - Part of the state: @heads times the step's capacity rows.
 * @input: The number of the input that reads it, from the step's padding on.
 * @output: That of the output that updates it. One that is as large as the input is
 *	written in place, and both are then the whole cache. Otherwise each head of the
 *	input gets as many rows as it has, and the tokens' rows of the output are kept.
 * @heads: At least one.
 * @reserved: Zero.
 * @row_size: Bytes in a row.
 * @start: Times the capacity, the first byte of position 0. The caches ascend, and
 *	do not overlap even with their padding.
 */
struct npu_program_cache {
	__le32 input;
	__le32 output;
	__le32 heads;
	__le32 reserved;
	__le64 row_size;
	__le64 start;
};

/**
 * enum npu_program_answer - What a decoder's job writes.
 * @NPU_PROGRAM_ANSWER_NONE: Nothing.
 * @NPU_PROGRAM_ANSWER_TOKEN: The next token's 32-bit id, or -1 if the logits are no numbers.
 * @NPU_PROGRAM_ANSWER_LOGITS: The logits, as float32.
 */
enum npu_program_answer {
	NPU_PROGRAM_ANSWER_NONE = 0,
	NPU_PROGRAM_ANSWER_TOKEN = 1,
	NPU_PROGRAM_ANSWER_LOGITS = 2,
};

/**
 * struct npu_program_step - One job of a decoder. Followed by @id_count 32-bit ids.
 * @serial: How many jobs have succeeded with this state. Any other number means that
 *	the state is lost.
 * @random: The state of SplitMix64, from which sampling draws one number.
 * @first: The position of the first token.
 * @id_count: At most the decoder's tokens. The others get id 0.
 * @capacity: Rows that each head of a cache has.
 * @padding: Rows before position 0, in the caches' inputs and outputs and in the mask.
 * @answer: An &enum npu_program_answer.
 * @top_k: This and the next two are as in libnpu's struct npu_sampling.
 * @temperature: A float's bits.
 * @top_p: Likewise.
 */
struct npu_program_step {
	__le64 serial;
	__le64 random;
	__le32 first;
	__le32 id_count;
	__le32 capacity;
	__le32 padding;
	__le32 answer;
	__le32 top_k;
	__le32 temperature;
	__le32 top_p;
};

#define NPU_STATE_MAGIC 0x005441545355504eULL /* "NPUSTAT" */

/**
 * struct npu_state_program - A whole program, which holds zeroed memory in the device.
 * @magic: NPU_STATE_MAGIC.
 * @size: Bytes of state.
 *
 * One job at a time may name it as its state. A job that runs it names it so too, and
 * has two ranges: a &struct npu_state_transfer, and bytes. Those are copied into the
 * state if the range is only read, and else out of it.
 */
struct npu_state_program {
	__le64 magic;
	__le64 size;
};

/**
 * struct npu_state_transfer - Which bytes of a state a job copies.
 * @serial: As in &struct npu_program_step.
 * @offset: The first.
 */
struct npu_state_transfer {
	__le64 serial;
	__le64 offset;
};

/**
 * struct npu_program_capabilities - What an engine runs: the answer to
 *	DRM_NPU_QUERY_CAPABILITIES. It grows only at its end.
 * @oldest_version: The first program version that the engine reads.
 * @newest_version: The last.
 * @types: Bit N is set if tensors other than constants may have element type N.
 * @reserved: Zero.
 * @operators: Bit N % 8 of byte N / 8 is set if it has the operator with code N.
 */
struct npu_program_capabilities {
	__le32 oldest_version;
	__le32 newest_version;
	__le32 types;
	__le32 reserved;
	__u8 operators[NPU_PROGRAM_OPERATOR_CODES / 8];
};

#endif /* _UAPI_NPU_PROGRAM_H_ */
