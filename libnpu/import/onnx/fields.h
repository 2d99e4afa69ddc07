/* SPDX-License-Identifier: MIT */
/* The numbers and wire types of the fields in proto.h, in the form that nanopb's PB_BIND() takes.
 */
#ifndef IMPORT_ONNX_FIELDS_H
#define IMPORT_ONNX_FIELDS_H

/* clang-format off */
#define ONNX_MESSAGES(X) \
	X(entry) X(tensor) X(sparse_tensor) X(attribute) X(node) X(dimension) X(shape) \
	X(tensor_type) X(type) X(value_info) X(graph) X(opset) X(function) X(model)

#define onnx_entry_FIELDLIST(X, a) \
	X(a, CALLBACK, SINGULAR, STRING, key, 1) \
	X(a, CALLBACK, SINGULAR, STRING, value, 2)
#define onnx_entry_CALLBACK decode_field
#define onnx_entry_DEFAULT NULL

#define onnx_tensor_FIELDLIST(X, a) \
	X(a, CALLBACK, REPEATED, INT64, dims, 1) \
	X(a, STATIC, SINGULAR, INT32, data_type, 2) \
	X(a, CALLBACK, SINGULAR, BYTES, segment, 3) \
	X(a, CALLBACK, REPEATED, FLOAT, float_data, 4) \
	X(a, CALLBACK, REPEATED, INT64, int32_data, 5) \
	X(a, CALLBACK, REPEATED, INT64, int64_data, 7) \
	X(a, CALLBACK, SINGULAR, STRING, name, 8) \
	X(a, CALLBACK, SINGULAR, BYTES, raw_data, 9) \
	X(a, CALLBACK, REPEATED, DOUBLE, double_data, 10) \
	X(a, CALLBACK, REPEATED, INT64, uint64_data, 11) \
	X(a, CALLBACK, REPEATED, MESSAGE, external_data, 13) \
	X(a, STATIC, SINGULAR, INT32, data_location, 14)
#define onnx_tensor_external_data_MSGTYPE onnx_entry
#define onnx_tensor_CALLBACK decode_field
#define onnx_tensor_DEFAULT NULL

#define onnx_sparse_tensor_FIELDLIST(X, a) \
	X(a, CALLBACK, SINGULAR, MESSAGE, values, 1) \
	X(a, CALLBACK, SINGULAR, MESSAGE, indices, 2) \
	X(a, CALLBACK, REPEATED, INT64, dims, 3)
#define onnx_sparse_tensor_values_MSGTYPE onnx_tensor
#define onnx_sparse_tensor_indices_MSGTYPE onnx_tensor
#define onnx_sparse_tensor_CALLBACK decode_field
#define onnx_sparse_tensor_DEFAULT NULL

#define onnx_attribute_FIELDLIST(X, a) \
	X(a, CALLBACK, SINGULAR, STRING, name, 1) \
	X(a, STATIC, SINGULAR, FLOAT, f, 2) \
	X(a, STATIC, SINGULAR, INT64, i, 3) \
	X(a, CALLBACK, SINGULAR, STRING, s, 4) \
	X(a, CALLBACK, SINGULAR, MESSAGE, t, 5) \
	X(a, CALLBACK, SINGULAR, MESSAGE, g, 6) \
	X(a, CALLBACK, REPEATED, FLOAT, floats, 7) \
	X(a, CALLBACK, REPEATED, INT64, ints, 8) \
	X(a, CALLBACK, REPEATED, STRING, strings, 9) \
	X(a, STATIC, SINGULAR, INT32, type, 20) \
	X(a, CALLBACK, SINGULAR, STRING, ref_attr_name, 21) \
	X(a, CALLBACK, SINGULAR, MESSAGE, sparse_tensor, 22)
#define onnx_attribute_t_MSGTYPE onnx_tensor
#define onnx_attribute_g_MSGTYPE onnx_graph
#define onnx_attribute_sparse_tensor_MSGTYPE onnx_sparse_tensor
#define onnx_attribute_CALLBACK decode_field
#define onnx_attribute_DEFAULT NULL

#define onnx_node_FIELDLIST(X, a) \
	X(a, CALLBACK, REPEATED, STRING, input, 1) \
	X(a, CALLBACK, REPEATED, STRING, output, 2) \
	X(a, CALLBACK, SINGULAR, STRING, name, 3) \
	X(a, CALLBACK, SINGULAR, STRING, op_type, 4) \
	X(a, CALLBACK, REPEATED, MESSAGE, attribute, 5) \
	X(a, CALLBACK, SINGULAR, STRING, domain, 7) \
	X(a, CALLBACK, SINGULAR, STRING, overload, 8)
#define onnx_node_attribute_MSGTYPE onnx_attribute
#define onnx_node_CALLBACK decode_field
#define onnx_node_DEFAULT NULL

#define onnx_dimension_FIELDLIST(X, a) \
	X(a, STATIC, OPTIONAL, INT64, dim_value, 1) \
	X(a, CALLBACK, SINGULAR, STRING, dim_param, 2)
#define onnx_dimension_CALLBACK decode_field
#define onnx_dimension_DEFAULT NULL

#define onnx_shape_FIELDLIST(X, a) \
	X(a, CALLBACK, REPEATED, MESSAGE, dim, 1)
#define onnx_shape_dim_MSGTYPE onnx_dimension
#define onnx_shape_CALLBACK decode_field
#define onnx_shape_DEFAULT NULL

#define onnx_tensor_type_FIELDLIST(X, a) \
	X(a, STATIC, SINGULAR, INT32, elem_type, 1) \
	X(a, CALLBACK, SINGULAR, MESSAGE, shape, 2)
#define onnx_tensor_type_shape_MSGTYPE onnx_shape
#define onnx_tensor_type_CALLBACK decode_field
#define onnx_tensor_type_DEFAULT NULL

#define onnx_type_FIELDLIST(X, a) \
	X(a, CALLBACK, SINGULAR, MESSAGE, tensor_type, 1) \
	X(a, CALLBACK, SINGULAR, BYTES, sequence_type, 4) \
	X(a, CALLBACK, SINGULAR, BYTES, map_type, 5) \
	X(a, CALLBACK, SINGULAR, BYTES, sparse_tensor_type, 8) \
	X(a, CALLBACK, SINGULAR, BYTES, optional_type, 9)
#define onnx_type_tensor_type_MSGTYPE onnx_tensor_type
#define onnx_type_CALLBACK decode_field
#define onnx_type_DEFAULT NULL

#define onnx_value_info_FIELDLIST(X, a) \
	X(a, CALLBACK, SINGULAR, STRING, name, 1) \
	X(a, CALLBACK, SINGULAR, MESSAGE, type, 2)
#define onnx_value_info_type_MSGTYPE onnx_type
#define onnx_value_info_CALLBACK decode_field
#define onnx_value_info_DEFAULT NULL

#define onnx_graph_FIELDLIST(X, a) \
	X(a, CALLBACK, REPEATED, MESSAGE, node, 1) \
	X(a, CALLBACK, SINGULAR, STRING, name, 2) \
	X(a, CALLBACK, REPEATED, MESSAGE, initializer, 5) \
	X(a, CALLBACK, SINGULAR, STRING, doc_string, 10) \
	X(a, CALLBACK, REPEATED, MESSAGE, input, 11) \
	X(a, CALLBACK, REPEATED, MESSAGE, output, 12) \
	X(a, CALLBACK, REPEATED, MESSAGE, sparse_initializer, 15)
#define onnx_graph_node_MSGTYPE onnx_node
#define onnx_graph_initializer_MSGTYPE onnx_tensor
#define onnx_graph_input_MSGTYPE onnx_value_info
#define onnx_graph_output_MSGTYPE onnx_value_info
#define onnx_graph_sparse_initializer_MSGTYPE onnx_sparse_tensor
#define onnx_graph_CALLBACK decode_field
#define onnx_graph_DEFAULT NULL

#define onnx_opset_FIELDLIST(X, a) \
	X(a, CALLBACK, SINGULAR, STRING, domain, 1) \
	X(a, STATIC, SINGULAR, INT64, version, 2)
#define onnx_opset_CALLBACK decode_field
#define onnx_opset_DEFAULT NULL

#define onnx_function_FIELDLIST(X, a) \
	X(a, CALLBACK, SINGULAR, STRING, name, 1) \
	X(a, CALLBACK, REPEATED, STRING, input, 4) \
	X(a, CALLBACK, REPEATED, STRING, output, 5) \
	X(a, CALLBACK, REPEATED, MESSAGE, node, 7) \
	X(a, CALLBACK, REPEATED, MESSAGE, opset_import, 9) \
	X(a, CALLBACK, SINGULAR, STRING, domain, 10) \
	X(a, CALLBACK, REPEATED, MESSAGE, attribute_proto, 11) \
	X(a, CALLBACK, SINGULAR, STRING, overload, 13)
#define onnx_function_node_MSGTYPE onnx_node
#define onnx_function_opset_import_MSGTYPE onnx_opset
#define onnx_function_attribute_proto_MSGTYPE onnx_attribute
#define onnx_function_CALLBACK decode_field
#define onnx_function_DEFAULT NULL

#define onnx_model_FIELDLIST(X, a) \
	X(a, STATIC, SINGULAR, INT64, ir_version, 1) \
	X(a, CALLBACK, SINGULAR, STRING, producer_name, 2) \
	X(a, CALLBACK, SINGULAR, STRING, domain, 4) \
	X(a, STATIC, OPTIONAL, INT64, model_version, 5) \
	X(a, CALLBACK, SINGULAR, STRING, doc_string, 6) \
	X(a, CALLBACK, SINGULAR, MESSAGE, graph, 7) \
	X(a, CALLBACK, REPEATED, MESSAGE, opset_import, 8) \
	X(a, CALLBACK, REPEATED, MESSAGE, metadata_props, 14) \
	X(a, CALLBACK, REPEATED, MESSAGE, functions, 25)
#define onnx_model_graph_MSGTYPE onnx_graph
#define onnx_model_opset_import_MSGTYPE onnx_opset
#define onnx_model_metadata_props_MSGTYPE onnx_entry
#define onnx_model_functions_MSGTYPE onnx_function
#define onnx_model_CALLBACK decode_field
#define onnx_model_DEFAULT NULL
/* clang-format on */

#endif
