// SPDX-License-Identifier: MIT
/* Field ids, and the versions that exist, are those of LiteRT 2.4.1. */
#include "import/schema.h"

#include "import/expansion.h"

/* clang-format off */
#define OPTION(how, why, id, number) \
	{ .name = #id, .kind = OPTION_##how, .use = OPTION_##why, .field = (number) }
#define OPTIONS(table, ...) \
	.options_table = (table), .options = (const struct option[MAX_OPTIONS + 1]){ __VA_ARGS__ }
/* clang-format on */

#define BOOL(name, field) OPTION(BOOL, PARAM, name, field)
#define INT(name, field) OPTION(INT, PARAM, name, field)
#define FLOAT(name, field) OPTION(FLOAT, PARAM, name, field)
#define ENUM(name, field) OPTION(ENUM, PARAM, name, field)
#define SHIFTED_ENUM(name, field) OPTION(SHIFTED_ENUM, PARAM, name, field)
#define TYPE(name, field) OPTION(TYPE, PARAM, name, field)
#define LIST(name, field) OPTION(LIST, PARAM, name, field)
#define LONG(name, field) OPTION(LONG, PARAM, name, field)
#define LONG_LIST(name, field) OPTION(LONG_LIST, PARAM, name, field)
#define AXIS_LIST(name, field) OPTION(AXIS_LIST, PARAM, name, field)
#define PAIRS(firsts, seconds, field) \
	OPTION(PAIR_FIRSTS, PARAM, firsts, field), OPTION(PAIR_SECONDS, PARAM, seconds, field)
#define REGION(field) OPTION(REGION, PARAM, reduction, field)
#define SUBGRAPH(name, field) OPTION(SUBGRAPH, PARAM, name, field)
#define VARIABLE(name, field) OPTION(VARIABLE, PARAM, name, field)
#define IGNORED(kind, name, field) OPTION(kind, IGNORED, name, field)
#define REFUSED(kind, name, field) OPTION(kind, REFUSED, name, field)
#define INDEX_TYPE(name, field) OPTION(TYPE, INDEX_TYPE, name, field)
#define ASYMMETRIC(field) IGNORED(BOOL, asymmetric_quantize_inputs, field)

#define SUM_OPTIONS ENUM(activation, 0), BOOL(pot_scale_int16, 1)
#define WINDOW_OPTIONS SHIFTED_ENUM(padding, 0), INT(stride_w, 1), INT(stride_h, 2)
#define POOL_OPTIONS WINDOW_OPTIONS, INT(filter_w, 3), INT(filter_h, 4), ENUM(activation, 5)
#define VOLUME_OPTIONS                                                                  \
	SHIFTED_ENUM(padding, 0), INT(stride_w, 2), INT(stride_h, 3), INT(stride_d, 1), \
		INT(dilation_w, 6), INT(dilation_h, 7), INT(dilation_d, 5), ENUM(activation, 4)
#define LSTM_OPTIONS ENUM(activation, 0), FLOAT(cell_clip, 1), FLOAT(proj_clip, 2)
#define SEQUENCE_RNN_OPTIONS BOOL(time_major, 0), ENUM(activation, 1)

static const struct operator_schema operators[OP_TFLITE_COUNT] = {
	[OP_ABS] = { .max_version = 5 },
	[OP_ADD] = { .max_version = 6, OPTIONS(11, SUM_OPTIONS) },
	[OP_ADD_N] = { .max_version = 1, .expand = expand_add_n },
	[OP_ARG_MAX] = { .max_version = 3, OPTIONS(40, INDEX_TYPE(output_type, 0)) },
	[OP_ARG_MIN] = { .max_version = 3, OPTIONS(57, INDEX_TYPE(output_type, 0)) },
	[OP_ASSIGN_VARIABLE] = { .max_version = 1 },
	[OP_ATAN2] = { .max_version = 1 },
	[OP_AVERAGE_POOL_2D] = { .max_version = 3, OPTIONS(5, POOL_OPTIONS) },
	[OP_BATCH_MATMUL] = { .max_version = 5,
			      OPTIONS(101, BOOL(adj_x, 0), BOOL(adj_y, 1), ASYMMETRIC(2)) },
	[OP_BATCH_TO_SPACE_ND] = { .max_version = 4 },
	[OP_BIDIRECTIONAL_SEQUENCE_LSTM] = { .max_version = 3,
					     .expand = expand_bidirectional_lstm,
					     OPTIONS(69, LSTM_OPTIONS, BOOL(merge_outputs, 3),
						     BOOL(time_major, 4), ASYMMETRIC(5)) },
	[OP_BIDIRECTIONAL_SEQUENCE_RNN] = { .max_version = 3,
					    .expand = expand_bidirectional_rnn,
					    OPTIONS(70, SEQUENCE_RNN_OPTIONS,
						    BOOL(merge_outputs, 2), ASYMMETRIC(3)) },
	[OP_BITCAST] = { .max_version = 1 },
	[OP_BITWISE_XOR] = { .max_version = 1 },
	[OP_BROADCAST_ARGS] = { .max_version = 1 },
	[OP_BROADCAST_TO] = { .max_version = 5 },
	[OP_BUCKETIZE] = { .max_version = 1, OPTIONS(115, OPTION(FLOATS, INPUT, boundaries, 0)) },
	[OP_CALL_ONCE] = { .max_version = 1, OPTIONS(103, SUBGRAPH(init_subgraph_index, 0)) },
	[OP_CAST] = { .max_version = 10,
		      OPTIONS(37, IGNORED(TYPE, in_data_type, 0),
			      IGNORED(TYPE, out_data_type, 1)) },
	[OP_CEIL] = { .max_version = 1 },
	[OP_COMPLEX_ABS] = { .max_version = 1 },
	[OP_CONCATENATION] = { .max_version = 7,
			       OPTIONS(10, INT(axis, 0), ENUM(fused_activation_function, 1)) },
	[OP_CONV_2D] = { .max_version = 8,
			 OPTIONS(1, WINDOW_OPTIONS, ENUM(activation, 3), INT(dilation_w, 4),
				 INT(dilation_h, 5), TYPE(quantized_bias_type, 6)) },
	[OP_CONV_3D] = { .max_version = 1, OPTIONS(106, VOLUME_OPTIONS) },
	[OP_CONV_3D_TRANSPOSE] = { .max_version = 1, OPTIONS(106, VOLUME_OPTIONS) },
	[OP_COS] = { .max_version = 2 },
	[OP_CUMSUM] = { .max_version = 1, OPTIONS(102, BOOL(exclusive, 0), BOOL(reverse, 1)) },
	[OP_DENSIFY] = { .max_version = 1, .expand = expand_densify },
	[OP_DEPTHWISE_CONV_2D] = { .max_version = 7,
				   OPTIONS(2, WINDOW_OPTIONS, IGNORED(INT, depth_multiplier, 3),
					   ENUM(activation, 4), INT(dilation_w, 5),
					   INT(dilation_h, 6)) },
	[OP_DEPTH_TO_SPACE] = { .max_version = 2, OPTIONS(94, INT(block_size, 0)) },
	[OP_DEQUANTIZE] = { .max_version = 10 },
	[OP_DILATE] = { .max_version = 1 },
	[OP_DIV] = { .max_version = 2, OPTIONS(29, ENUM(activation, 0)) },
	[OP_DYNAMIC_UPDATE_SLICE] = { .max_version = 6 },
	[OP_ELU] = { .max_version = 1 },
	[OP_EMBEDDING_LOOKUP] = { .max_version = 6 },
	[OP_EMBEDDING_LOOKUP_SPARSE] = { .max_version = 1, OPTIONS(20, ENUM(combiner, 0)) },
	[OP_EQUAL] = { .max_version = 5 },
	[OP_EXP] = { .max_version = 2 },
	[OP_EXPAND_DIMS] = { .max_version = 1 },
	[OP_FAKE_QUANT] = { .max_version = 2,
			    OPTIONS(58, FLOAT(min, 0), FLOAT(max, 1), INT(num_bits, 2),
				    BOOL(narrow_range, 3)) },
	[OP_FILL] = { .max_version = 5 },
	[OP_FLOOR] = { .max_version = 1 },
	[OP_FLOOR_DIV] = { .max_version = 3 },
	[OP_FLOOR_MOD] = { .max_version = 2 },
	[OP_FULLY_CONNECTED] = { .max_version = 17,
				 OPTIONS(8, ENUM(activation, 0), ENUM(weights_format, 1),
					 BOOL(keep_num_dims, 2), ASYMMETRIC(3),
					 TYPE(quantized_bias_type, 4),
					 REFUSED(BYTES, quant_spec, 5)) },
	[OP_GATHER] = { .max_version = 8, OPTIONS(23, INT(axis, 0), INT(batch_dims, 1)) },
	[OP_GATHER_ND] = { .max_version = 6 },
	[OP_GELU] = { .max_version = 3, OPTIONS(116, BOOL(approximate, 0)) },
	[OP_GREATER] = { .max_version = 3 },
	[OP_GREATER_EQUAL] = { .max_version = 3 },
	[OP_HARD_SWISH] = { .max_version = 1 },
	[OP_IF] = { .max_version = 1,
		    OPTIONS(92, SUBGRAPH(then_subgraph_index, 0),
			    SUBGRAPH(else_subgraph_index, 1)) },
	[OP_IMAG] = { .max_version = 1 },
	[OP_L2_NORMALIZATION] = { .max_version = 2, OPTIONS(12, ENUM(activation, 0)) },
	[OP_L2_POOL_2D] = { .max_version = 1, OPTIONS(5, POOL_OPTIONS) },
	[OP_LEAKY_RELU] = { .max_version = 2, OPTIONS(75, FLOAT(alpha, 0)) },
	[OP_LESS] = { .max_version = 3 },
	[OP_LESS_EQUAL] = { .max_version = 2 },
	[OP_LOCAL_RESPONSE_NORMALIZATION] = { .max_version = 1,
					      OPTIONS(13, INT(radius, 0), FLOAT(bias, 1),
						      FLOAT(alpha, 2), FLOAT(beta, 3)) },
	[OP_LOG] = { .max_version = 2 },
	[OP_LOGICAL_AND] = { .max_version = 1 },
	[OP_LOGICAL_NOT] = { .max_version = 1 },
	[OP_LOGICAL_OR] = { .max_version = 1 },
	[OP_LOGISTIC] = { .max_version = 3 },
	[OP_LOG_SOFTMAX] = { .max_version = 2 },
	[OP_LSTM] = { .max_version = 4,
		      .first_intermediate = 24,
		      .expand = expand_lstm,
		      OPTIONS(14, LSTM_OPTIONS, ENUM(kernel_type, 3), ASYMMETRIC(4)) },
	[OP_MATRIX_DIAG] = { .max_version = 1 },
	[OP_MATRIX_SET_DIAG] = { .max_version = 1 },
	[OP_MAXIMUM] = { .max_version = 4 },
	[OP_MAX_POOL_2D] = { .max_version = 3, OPTIONS(5, POOL_OPTIONS) },
	[OP_MEAN] = { .max_version = 3, OPTIONS(27, BOOL(keep_dims, 0)) },
	[OP_MINIMUM] = { .max_version = 4 },
	[OP_MIRROR_PAD] = { .max_version = 3, OPTIONS(77, SHIFTED_ENUM(mode, 0)) },
	[OP_MUL] = { .max_version = 8, OPTIONS(21, ENUM(activation, 0)) },
	[OP_NEG] = { .max_version = 1 },
	[OP_NON_MAX_SUPPRESSION_V4] = { .max_version = 1 },
	[OP_NON_MAX_SUPPRESSION_V5] = { .max_version = 1 },
	[OP_NOT_EQUAL] = { .max_version = 4 },
	[OP_ONE_HOT] = { .max_version = 1, OPTIONS(61, INT(axis, 0)) },
	[OP_PACK] = { .max_version = 5, OPTIONS(59, IGNORED(INT, values_count, 0), INT(axis, 1)) },
	[OP_PAD] = { .max_version = 6 },
	[OP_PADV2] = { .max_version = 6 },
	[OP_POW] = { .max_version = 1 },
	[OP_PRELU] = { .max_version = 1 },
	[OP_QUANTIZE] = { .max_version = 6 },
	[OP_RANGE] = { .max_version = 2 },
	[OP_RANK] = { .max_version = 1 },
	[OP_READ_VARIABLE] = { .max_version = 1 },
	[OP_REAL] = { .max_version = 1 },
	[OP_REDUCE_ALL] = { .max_version = 1, OPTIONS(27, BOOL(keep_dims, 0)) },
	[OP_REDUCE_ANY] = { .max_version = 1, OPTIONS(27, BOOL(keep_dims, 0)) },
	[OP_REDUCE_MAX] = { .max_version = 3, OPTIONS(27, BOOL(keep_dims, 0)) },
	[OP_REDUCE_MIN] = { .max_version = 3, OPTIONS(27, BOOL(keep_dims, 0)) },
	[OP_REDUCE_PROD] = { .max_version = 2, OPTIONS(27, BOOL(keep_dims, 0)) },
	[OP_REDUCE_WINDOW] = { .max_version = 1,
			       OPTIONS(SECOND_UNION + 20, INT(reduce_function, 0)) },
	[OP_RELU] = { .max_version = 3 },
	[OP_RELU6] = { .max_version = 3 },
	[OP_RELU_0_TO_1] = { .max_version = 1 },
	[OP_RELU_N1_TO_1] = { .max_version = 1 },
	[OP_RESHAPE] = { .max_version = 1, OPTIONS(17, LIST(new_shape, 0)) },
	[OP_RESIZE_BILINEAR] = { .max_version = 4,
				 OPTIONS(15, BOOL(align_corners, 2), BOOL(half_pixel_centers, 3)) },
	[OP_RESIZE_NEAREST_NEIGHBOR] = { .max_version = 4,
					 OPTIONS(74, BOOL(align_corners, 0),
						 BOOL(half_pixel_centers, 1)) },
	[OP_REVERSE_SEQUENCE] = { .max_version = 1,
				  OPTIONS(87, INT(seq_dim, 0), INT(batch_dim, 1)) },
	[OP_REVERSE_V2] = { .max_version = 4 },
	[OP_RFFT2D] = { .max_version = 1 },
	[OP_RIGHT_SHIFT] = { .max_version = 1 },
	[OP_RNN] = { .max_version = 3,
		     .expand = expand_rnn,
		     OPTIONS(7, ENUM(activation, 0), ASYMMETRIC(1)) },
	[OP_ROUND] = { .max_version = 1 },
	[OP_RSQRT] = { .max_version = 3 },
	[OP_SCATTER_ND] = { .max_version = 1 },
	[OP_SEGMENT_SUM] = { .max_version = 1 },
	[OP_SELECT] = { .max_version = 4 },
	[OP_SELECT_V2] = { .max_version = 2 },
	[OP_SHAPE] = { .max_version = 1, OPTIONS(55, INDEX_TYPE(out_type, 0)) },
	[OP_SIGN] = { .max_version = 2 },
	[OP_SIN] = { .max_version = 2 },
	[OP_SLICE] = { .max_version = 8 },
	[OP_SOFTMAX] = { .max_version = 4, OPTIONS(9, FLOAT(beta, 0)) },
	[OP_SPACE_TO_BATCH_ND] = { .max_version = 4 },
	[OP_SPACE_TO_DEPTH] = { .max_version = 2, OPTIONS(19, INT(block_size, 0)) },
	[OP_SPARSE_TO_DENSE] = { .max_version = 3,
				 OPTIONS(50, IGNORED(BOOL, validate_indices, 0)) },
	[OP_SPLIT] = { .max_version = 5, OPTIONS(35, IGNORED(INT, num_splits, 0)) },
	[OP_SPLIT_V] = { .max_version = 3, OPTIONS(79, IGNORED(INT, num_splits, 0)) },
	[OP_SQRT] = { .max_version = 2 },
	[OP_SQUARE] = { .max_version = 1 },
	[OP_SQUARED_DIFFERENCE] = { .max_version = 2 },
	[OP_SQUEEZE] = { .max_version = 2, OPTIONS(30, LIST(squeeze_dims, 0)) },
	[OP_STABLEHLO_ADD] = { .max_version = 1, .expand = expand_stablehlo_binary },
	[OP_STABLEHLO_AND] = { .max_version = 1, .expand = expand_stablehlo_binary },
	[OP_STABLEHLO_CASE] = { .max_version = 1,
				OPTIONS(SECOND_UNION + 23,
					IGNORED(BRANCHES, branch_subgraph_indices, 0)) },
	[OP_STABLEHLO_COMPOSITE] = { .max_version = 1 },
	[OP_STABLEHLO_GATHER] = { .max_version = 1,
				  OPTIONS(SECOND_UNION + 16, LONG_LIST(offset_dims, 0),
					  LONG_LIST(collapsed_slice_dims, 1),
					  LONG_LIST(start_index_map, 2), LONG(index_vector_dim, 3),
					  LONG_LIST(slice_sizes, 4),
					  IGNORED(BOOL, indices_are_sorted, 5)) },
	[OP_STABLEHLO_MAXIMUM] = { .max_version = 1, .expand = expand_stablehlo_binary },
	[OP_STABLEHLO_MINIMUM] = { .max_version = 1, .expand = expand_stablehlo_binary },
	[OP_STABLEHLO_MULTIPLY] = { .max_version = 1, .expand = expand_stablehlo_binary },
	[OP_STABLEHLO_PAD] = { .max_version = 1,
			       OPTIONS(SECOND_UNION + 10, AXIS_LIST(edge_padding_low, 0),
				       AXIS_LIST(edge_padding_high, 1),
				       AXIS_LIST(interior_padding, 2)) },
	[OP_STABLEHLO_REDUCE_WINDOW] = { .max_version = 1,
					 .expand = expand_reduce_window,
					 OPTIONS(SECOND_UNION + 13, AXIS_LIST(window_dimensions, 0),
						 AXIS_LIST(window_strides, 1),
						 AXIS_LIST(base_dilations, 2),
						 AXIS_LIST(window_dilations, 3),
						 PAIRS(edge_padding_low, edge_padding_high, 4),
						 REGION(5)) },
	[OP_STABLEHLO_SCATTER] = { .max_version = 1,
				   OPTIONS(SECOND_UNION + 7, IGNORED(BOOL, indices_are_sorted, 0),
					   LONG_LIST(update_window_dims, 1),
					   LONG_LIST(inserted_window_dims, 2),
					   LONG_LIST(scatter_dims_to_operand_dims, 3),
					   LONG(index_vector_dim, 4),
					   IGNORED(BOOL, unique_indices, 5), REGION(6)) },
	[OP_STABLEHLO_SHIFT_LEFT] = { .max_version = 1, .expand = expand_stablehlo_binary },
	[OP_STRIDED_SLICE] = { .max_version = 8,
			       OPTIONS(32, INT(begin_mask, 0), INT(end_mask, 1),
				       INT(ellipsis_mask, 2), INT(new_axis_mask, 3),
				       INT(shrink_axis_mask, 4), BOOL(offset, 5)) },
	[OP_SUB] = { .max_version = 5, OPTIONS(28, SUM_OPTIONS) },
	[OP_SUM] = { .max_version = 2, OPTIONS(27, BOOL(keep_dims, 0)) },
	[OP_SVDF] = { .max_version = 4,
		      .expand = expand_svdf,
		      OPTIONS(6, INT(rank, 0), ENUM(activation, 1), ASYMMETRIC(2)) },
	[OP_TANH] = { .max_version = 3 },
	[OP_TILE] = { .max_version = 3 },
	[OP_TOPK_V2] = { .max_version = 3 },
	[OP_TRANSPOSE] = { .max_version = 9 },
	[OP_TRANSPOSE_CONV] = { .max_version = 5,
				OPTIONS(49, WINDOW_OPTIONS, ENUM(activation, 3),
					TYPE(quantized_bias_type, 4)) },
	[OP_UNIDIRECTIONAL_SEQUENCE_LSTM] = { .max_version = 4,
					      .first_intermediate = 24,
					      .expand = expand_sequence_lstm,
					      OPTIONS(71, LSTM_OPTIONS, BOOL(time_major, 3),
						      ASYMMETRIC(4),
						      IGNORED(BOOL, diagonal_recurrent_tensors,
							      5)) },
	[OP_UNIDIRECTIONAL_SEQUENCE_RNN] = { .max_version = 3,
					     .expand = expand_sequence_rnn,
					     OPTIONS(31, SEQUENCE_RNN_OPTIONS, ASYMMETRIC(2)) },
	[OP_UNIQUE] = { .max_version = 1, OPTIONS(80, IGNORED(TYPE, idx_out_type, 0)) },
	[OP_UNPACK] = { .max_version = 6, OPTIONS(64, IGNORED(INT, num, 0), INT(axis, 1)) },
	[OP_UNSORTED_SEGMENT_MAX] = { .max_version = 1 },
	[OP_UNSORTED_SEGMENT_MIN] = { .max_version = 1 },
	[OP_UNSORTED_SEGMENT_PROD] = { .max_version = 1 },
	[OP_UNSORTED_SEGMENT_SUM] = { .max_version = 1 },
	[OP_VAR_HANDLE] = { .max_version = 1, OPTIONS(111, VARIABLE(variable, 0)) },
	[OP_WHERE] = { .max_version = 2 },
	[OP_WHILE] = { .max_version = 1,
		       OPTIONS(93, SUBGRAPH(cond_subgraph_index, 0),
			       SUBGRAPH(body_subgraph_index, 1)) },
	[OP_ZEROS_LIKE] = { .max_version = 1 },
};

const struct operator_schema *operator_schema(int32_t code)
{
	if ((uint32_t)code >= OP_TFLITE_COUNT || !operators[code].max_version)
		return NULL;
	return &operators[code];
}

static const struct {
	const char *name;
	struct operator_schema schema;
} custom_operators[] = {
	{ "TFLite_Detection_PostProcess", { .max_version = 1 } },
	{ "Convolution2DTransposeBias",
	  { .max_version = 1, .expand = expand_transpose_conv_bias, OPTIONS(0, WINDOW_OPTIONS) } },
	{ "MaxPoolingWithArgmax2D", { .max_version = 1, OPTIONS(0, POOL_OPTIONS) } },
	{ "MaxUnpooling2D", { .max_version = 1, OPTIONS(0, POOL_OPTIONS) } },
};

const struct operator_schema *custom_operator_schema(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(custom_operators); i++)
		if (!strcmp(custom_operators[i].name, name))
			return &custom_operators[i].schema;
	return NULL;
}

#define OP_CODE_NAME(name) #name,

const char *builtin_operator_name(int32_t code)
{
	static const char *const names[] = { TFLITE_OPERATORS(OP_CODE_NAME) };

	return (uint32_t)code < ARRAY_SIZE(names) ? names[code] : NULL;
}

static const struct type_schema types[] = {
	[0] = { .type = NPU_TYPE_FLOAT32 },	 [1] = { .type = NPU_TYPE_FLOAT16 },
	[2] = { .type = NPU_TYPE_INT32 },	 [3] = { .type = NPU_TYPE_UINT8 },
	[4] = { .type = NPU_TYPE_INT64 },	 [5] = { .lacking_name = "string" },
	[6] = { .type = NPU_TYPE_BOOL },	 [7] = { .type = NPU_TYPE_INT16 },
	[8] = { .type = NPU_TYPE_COMPLEX64 },	 [9] = { .type = NPU_TYPE_INT8 },
	[10] = { .type = NPU_TYPE_FLOAT64 },	 [11] = { .lacking_name = "complex128" },
	[12] = { .type = NPU_TYPE_UINT64 },	 [13] = { .type = NPU_TYPE_RESOURCE },
	[14] = { .lacking_name = "variant" },	 [15] = { .type = NPU_TYPE_UINT32 },
	[16] = { .type = NPU_TYPE_UINT16 },	 [17] = { .type = NPU_TYPE_INT4 },
	[18] = { .type = NPU_TYPE_BFLOAT16 },	 [19] = { .type = NPU_TYPE_INT2 },
	[20] = { .lacking_name = "uint4" },	 [21] = { .type = NPU_TYPE_FLOAT8_E4M3FN },
	[22] = { .type = NPU_TYPE_FLOAT8_E5M2 },
};

const struct type_schema *type_schema(int type)
{
	return (size_t)type < ARRAY_SIZE(types) ? &types[type] : NULL;
}
