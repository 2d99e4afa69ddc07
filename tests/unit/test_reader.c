// SPDX-License-Identifier: MIT
/* Files as converters write them, and files that are damaged. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "import/schema.h"
#include "model/model.h"
#include "ops/weighted.h"
#include "support/file.h"

#define FLOATS(...) ((const float[]){ __VA_ARGS__ })
#define DATA_OFFSET 4096

static const float addend[] = { 10, 20 };

static struct net *load(struct file file, const struct npu_model_options *options)
{
	struct net *net;

	assert_ok(file_try_load(file, options, &net));
	net_plan(net, NULL);
	return net;
}

/* The model turns { 1, 2 } into these two values. */
static void expect(struct file file, float first, float second)
{
	struct net *net = load(file, NULL);

	assert_memory_equal(net_run(net, FLOATS(1, 2)), FLOATS(first, second), 2 * sizeof(float));
	net_destroy(net);
}

static void expect_refusal(struct file file, int code, const char *text)
{
	struct net *net;

	assert_refused(file_try_load(file, NULL, &net), code, text);
	assert_null(net->model);
	net_destroy(net);
}

static int32_t pair(const char *name, int buffer)
{
	return file_tensor(name, FILE_FLOAT32, LIST(1, 2), buffer);
}

/* y = operator(x, c), where buffer 1 is the one given. */
static struct file binary_file(int32_t code, int32_t c, int32_t buffer)
{
	int32_t graph = file_subgraph(TABLES(pair("x", 0), c, pair("y", 0)), LIST(0), LIST(2),
				      TABLES(file_operator(0, LIST(0, 1), LIST(2))));

	return file_finish(TABLES(code), TABLES(graph), TABLES(file_buffer(NULL, 0), buffer), 0);
}

static struct file with_code(int32_t code)
{
	return binary_file(code, pair("c", 1), file_buffer(addend, sizeof(addend)));
}

static struct file with_constant(int32_t tensor)
{
	return binary_file(file_code(OP_ADD), tensor, file_buffer(addend, sizeof(addend)));
}

static struct file append(struct file file, size_t offset, const void *data, size_t bytes)
{
	struct file longer = { calloc(offset + bytes, 1), offset + bytes };

	assert_non_null(longer.data);
	assert_true(offset >= file.bytes);
	memcpy(longer.data, file.data, file.bytes);
	memcpy(longer.data + offset, data, bytes);
	free(file.data);
	return longer;
}

static void either_opcode_field_names_the_operator(void **state)
{
	expect(with_code(TABLE(NUMBER(0, OP_MUL))), 10, 40);
	expect(with_code(TABLE(NUMBER(3, OP_MUL))), 10, 40);
	expect(with_code(file_code(OP_MUL)), 10, 40);
	expect_refusal(with_code(file_code(OP_RANDOM_UNIFORM)), -ENOTSUP, "RANDOM_UNIFORM");
}

static struct file with_buffer_at(int64_t offset, int64_t bytes)
{
	return binary_file(file_code(OP_ADD), pair("c", 1),
			   TABLE(NUMBER(1, offset), NUMBER(2, bytes)));
}

static void buffers_may_follow_the_flatbuffer_at_any_alignment(void **state)
{
	for (int at = DATA_OFFSET; at < DATA_OFFSET + 4; at++)
		expect(append(with_buffer_at(at, 8), (size_t)at, addend, 8), 11, 22);
	expect_refusal(append(with_buffer_at(DATA_OFFSET, 8), DATA_OFFSET, addend, 7), -EINVAL,
		       "past its end");
	expect_refusal(with_buffer_at(8, -1), -EINVAL, "past its end");
	expect_refusal(with_buffer_at(8, 7), -EINVAL, "needs 8 bytes, and its buffer has 7");
}

static void an_appended_zip_is_ignored(void **state)
{
	static const char empty_zip[22] = "PK\5\6";
	struct file file = with_code(file_code(OP_ADD));

	expect(append(file, file.bytes, empty_zip, sizeof(empty_zip)), 11, 22);
}

static void half_precision_weights_are_widened_while_planning(void **state)
{
	static const uint16_t halves[] = { 0x3800, 0xc000 };
	int32_t tensors = TABLES(pair("x", 0), file_tensor("half", FILE_FLOAT16, LIST(1, 2), 1),
				 pair("wide", 0), pair("y", 0));
	int32_t operators =
		TABLES(file_operator(0, LIST(1), LIST(2)), file_operator(1, LIST(0, 2), LIST(3)));
	struct net *net =
		load(file_finish(TABLES(file_code(OP_DEQUANTIZE), file_code(OP_MUL)),
				 TABLES(file_subgraph(tensors, LIST(0), LIST(3), operators)),
				 TABLES(file_buffer(NULL, 0), file_buffer(halves, 4)), 0),
		     NULL);

	assert_string_equal(net_workloads(net), "MUL");
	assert_memory_equal(net_run(net, FLOATS(1, 2)), FLOATS(0.5f, -4), 8);
	net_destroy(net);
}

static struct file dense_file(struct int_list inputs, int32_t quant)
{
	static const int8_t weights[] = { 1, 2, 3, -4 };
	int32_t w =
		TABLE(PART(0, VECTOR(2, 2)), NUMBER(1, FILE_INT8), NUMBER(2, 1), PART(4, quant));
	int32_t graph = file_subgraph(TABLES(pair("x", 0), w, pair("y", 0)), LIST(0), LIST(2),
				      TABLES(file_operator(0, inputs, LIST(2))));

	return file_finish(TABLES(file_code(OP_FULLY_CONNECTED)), TABLES(graph),
			   TABLES(file_buffer(NULL, 0), file_buffer(weights, 4)), 0);
}

static int32_t scales(size_t count)
{
	return TABLE(PART(2, file_vector(FLOATS(0.5f, 2, 1), count, sizeof(float))));
}

static void dynamic_range_layers_are_exact_on_the_reference(void **state)
{
	for (size_t count = 1; count <= 2; count++) {
		struct net *net = load(
			dense_file(count > 1 ? LIST(0, 1) : LIST(0, 1, -1), scales(count)), NULL);

		/* TFLite would round the 0.75 to a step of 1. */
		assert_memory_equal(net_run(net, FLOATS(0.75f, 127)),
				    FLOATS(127.375f, count > 1 ? -1011.5f : -252.875f), 8);
		assert_true(node_may_quantize_input(net->model->network.graphs[0]->nodes[0]));
		net_destroy(net);
	}
	expect_refusal(dense_file(LIST(0, 1), scales(3)), -EINVAL, "3 scales along axis 0");
}

static int32_t signature(const char *key, int subgraph)
{
	return TABLE(PART(0, TABLES(TABLE(PART(0, file_string("in")), NUMBER(1, 0)))),
		     PART(1, TABLES(TABLE(PART(0, file_string("out")), NUMBER(1, 1)))),
		     PART(2, file_string(key)), NUMBER(4, subgraph));
}

static int32_t unary_graph(int code_index)
{
	return file_subgraph(TABLES(pair("x", 0), pair("y", 0)), LIST(0), LIST(1),
			     TABLES(file_operator(code_index, LIST(0), LIST(1))));
}

/* What a third entry point lacks does not stand in the way of the others. */
static struct file signed_file(void)
{
	return file_finish(
		TABLES(file_code(OP_NEG), file_code(OP_SQUARE), file_code(OP_RANDOM_UNIFORM)),
		TABLES(unary_graph(0), unary_graph(1), unary_graph(2)), 0,
		TABLES(signature("square", 1), signature("negate", 0), signature("sum", 2)));
}

static void a_signature_picks_the_entry_point_and_names_its_tensors(void **state)
{
	struct net *net = load(signed_file(), &NPU_INIT(npu_model_options, .signature = "square"));

	assert_memory_equal(net_run(net, FLOATS(3, 4)), FLOATS(9, 16), 8);
	assert_int_equal(npu_model_find_input(net->model, "in"), 0);
	assert_int_equal(npu_model_find_input(net->model, "x"), 0);
	assert_int_equal(npu_model_find_output(net->model, "out"), 0);
	assert_refused(npu_model_find_input(net->model, "out"), -ENOENT, "no input named 'out'");
	assert_string_equal(npu_model_signature_name(net->model, 1), "negate");
	assert_null(npu_model_signature_name(net->model, 3));
	net_destroy(net);
	expect(signed_file(), -1, -2);
	assert_refused(file_try_load(signed_file(),
				     &NPU_INIT(npu_model_options, .signature = "cube"), &net),
		       -ENOENT, "no signature 'cube'; it has square, negate, sum");
	net_destroy(net);
}

static int32_t named(const char *name, int tensor)
{
	return TABLE(PART(0, file_string(name)), NUMBER(1, tensor));
}

/* The input is also the first output, and y has two names, whether it is listed once or twice. */
static void a_tensor_keeps_each_of_its_signature_names(void **state)
{
	static const char *const names[] = { "echo", "out", "again" };

	for (int twice = 0; twice < 2; twice++) {
		int32_t graph = file_subgraph(TABLES(pair("x", 0), pair("y", 0)), LIST(0),
					      twice ? LIST(0, 1, 1) : LIST(0, 1),
					      TABLES(file_operator(0, LIST(0), LIST(1))));
		int32_t entry = TABLE(
			PART(0, TABLES(named("in", 0))),
			PART(1, TABLES(named("out", 1), named("echo", 0), named("again", 1))));
		struct net *net = load(
			file_finish(TABLES(file_code(OP_NEG)), TABLES(graph), 0, TABLES(entry)),
			NULL);
		struct npu_tensor_info info = NPU_INIT(npu_tensor_info);

		assert_int_equal(npu_model_find_input(net->model, "in"), 0);
		assert_ok(npu_plan_input_info(net->plan, 0, &info));
		assert_string_equal(info.signature_name, "in");
		assert_int_equal(npu_model_output_count(net->model), 3);
		for (int i = 0; i < 3; i++) {
			assert_int_equal(npu_model_find_output(net->model, names[i]), i);
			assert_ok(npu_plan_output_info(net->plan, (size_t)i, &info));
			assert_string_equal(info.signature_name, names[i]);
		}
		assert_memory_equal(net_run(net, FLOATS(3, 4)), FLOATS(3, 4), 8);
		assert_memory_equal(npu_runner_output(net->runner, 2), FLOATS(-3, -4), 8);
		net_destroy(net);
	}
}

/* y = operator(x, x), with one field set in its options. */
static struct file with_option(int code, int table, struct field field)
{
	int32_t node = TABLE(PART(1, VECTOR(0, 0)), PART(2, VECTOR(1)), NUMBER(3, table),
			     PART(4, TABLE(field)));
	int32_t graph =
		file_subgraph(TABLES(pair("x", 0), pair("y", 0)), LIST(0), LIST(1), TABLES(node));

	return file_finish(TABLES(file_code(code)), TABLES(graph), 0, 0);
}

static void what_changes_an_operators_meaning_is_refused_by_name(void **state)
{
	expect(with_code(TABLE(NUMBER(0, OP_ADD), NUMBER(2, 6))), 11, 22);
	expect_refusal(with_code(TABLE(NUMBER(0, OP_ADD), NUMBER(2, 99))), -ENOTSUP,
		       "ADD version 99");
	expect(with_option(OP_ADD, 11, NUMBER(1, 0)), 2, 4);
	expect_refusal(with_option(OP_ADD, 11, NUMBER(2, 1)), -ENOTSUP, "ADD with option number 2");
	expect_refusal(with_option(OP_FULLY_CONNECTED, 8, PART(5, file_string("spec"))), -ENOTSUP,
		       "FULLY_CONNECTED with quant_spec");
	expect_refusal(with_option(OP_ARG_MAX, 40, NUMBER(0, FILE_INT32)), -ENOTSUP, "output_type");
	expect_refusal(with_constant(TABLE(PART(0, VECTOR(1, 2)), NUMBER(10, 1))), -ENOTSUP,
		       "external_buffer");
	expect_refusal(with_constant(file_tensor("c", 20, LIST(1, 2), 1)), -ENOTSUP,
		       "uint4 tensors");
}

static void the_importer_and_the_operator_table_agree(void **state)
{
	for (int32_t code = 0; code < OP_TFLITE_COUNT; code++) {
		const struct operator_schema *schema = operator_schema(code);
		const struct op *op = op_by_code((enum op_code)code);

		/* Some are imported as other operators. */
		if (!op && schema && schema->expand)
			continue;
		if (!op != !schema && code != OP_STABLEHLO_COMPOSITE && code != OP_STABLEHLO_CASE)
			fail_msg("%s needs a row in both ops/ and import/schema.c",
				 builtin_operator_name(code));
		if (!op || !schema)
			continue;
		/* A file has no options for these. */
		assert_true(!op->params || schema->options || code == OP_GATHER_ND ||
			    code == OP_QUANTIZE);
		for (const struct option *option = schema->options; option && option->kind;
		     option++)
			assert_int_equal(op_param(op, option->name) != NULL,
					 option->use == OPTION_PARAM);
	}
}

static void unknown_dimensions_are_reported_and_default_to_one(void **state)
{
	for (int32_t stated = -1; stated <= 1; stated += 2) {
		int32_t x = TABLE(PART(0, VECTOR(stated, 2)), PART(7, VECTOR(-1, 2)));
		int32_t graph = file_subgraph(TABLES(x, TABLE(NUMBER(1, FILE_FLOAT32))), LIST(0),
					      LIST(1), TABLES(file_operator(0, LIST(0), LIST(1))));
		struct net *net =
			load(file_finish(TABLES(file_code(OP_NEG)), TABLES(graph), 0, 0), NULL);
		struct npu_tensor_info info = NPU_INIT(npu_tensor_info);

		assert_ok(npu_model_input_info(net->model, 0, &info));
		assert_int_equal(info.unknown_dims, 1);
		assert_int_equal(npu_model_output_count(net->model), 1);
		assert_ok(npu_model_output_info(net->model, 0, &info));
		assert_int_equal(info.shape.rank, 0);
		assert_int_equal(npu_model_output_info(net->model, 1, &info), -EINVAL);
		assert_ok(npu_plan_output_info(net->plan, 0, &info));
		assert_memory_equal(info.shape.dims, INTS(1, 2), 8);
		net_destroy(net);
	}
}

static void all_that_is_unsupported_is_listed_at_once(void **state)
{
	int32_t codes = TABLES(file_code(OP_RANDOM_UNIFORM), file_code(9999), file_code(OP_NEG),
			       TABLE(NUMBER(0, OP_CUSTOM), PART(1, file_string("FlexErf"))));
	int32_t operators =
		TABLES(file_operator(0, LIST(0), LIST(1)), file_operator(1, LIST(0), LIST(1)),
		       file_operator(2, LIST(0), LIST(1)), file_operator(3, LIST(0), LIST(1)));
	int32_t tensors = TABLES(pair("x", 0), file_tensor("y", FILE_STRING, LIST(1), 0));

	expect_refusal(file_finish(codes,
				   TABLES(file_subgraph(tensors, LIST(0), LIST(1), operators)), 0,
				   0),
		       -ENOTSUP, "RANDOM_UNIFORM");
	assert_non_null(strstr(npu_last_error(), "operator number 9999"));
	assert_non_null(strstr(npu_last_error(), "string tensors"));
	assert_non_null(strstr(npu_last_error(), "custom operator 'FlexErf'"));
}

static int scale_by_option(const struct npu_custom_call *call)
{
	assert_int_equal(call->options_bytes, 1);
	*(float *)call->output_data[0] =
		*(const float *)call->input_data[0] * (float)*(const uint8_t *)call->options;
	return 0;
}

static void a_custom_operator_gets_its_options(void **state)
{
	const struct npu_custom_operator *custom =
		&NPU_INIT(npu_custom_operator, .name = "Scale", .run = scale_by_option);
	int32_t node = TABLE(PART(1, VECTOR(0)), PART(2, VECTOR(1)), PART(5, file_string("\7")));
	int32_t graph =
		file_subgraph(TABLES(pair("x", 0), pair("y", 0)), LIST(0), LIST(1), TABLES(node));
	int32_t code = TABLE(NUMBER(0, OP_CUSTOM), PART(1, file_string("Scale")));
	struct net *net = load(file_finish(TABLES(code), TABLES(graph), 0, 0),
			       &NPU_INIT(npu_model_options, .custom_operators = &custom,
					 .custom_operator_count = 1));

	assert_memory_equal(net_run(net, FLOATS(3, 0)), FLOATS(21), 4);
	net_destroy(net);
}

static void bad_tensors_are_named(void **state)
{
	expect_refusal(with_constant(pair("c", 0)), -EINVAL, "'c' is read before anything writes");
	expect_refusal(with_constant(pair("c", 2)), -EINVAL, "'c' names buffer 2");
	expect_refusal(with_constant(file_tensor("c", FILE_FLOAT32, LIST(-2), 1)), -EINVAL,
		       "'c' has a negative dimension");
	expect_refusal(with_constant(file_tensor("c", FILE_FLOAT32, LIST(1 << 15, 1 << 14), 1)),
		       -E2BIG, "'c' of shape [32768,16384] is over the limit");
	expect_refusal(
		with_constant(file_tensor("c", FILE_FLOAT32, LIST(1, 1, 1, 1, 1, 1, 1, 1, 2), 1)),
		-E2BIG, "'c' has rank 9");
}

/* The last few bytes are padding, which nobody misses. */
static void a_file_that_is_cut_anywhere_is_refused(void **state)
{
	struct file file = with_code(file_code(OP_ADD));
	struct npu_model *model;

	for (size_t bytes = 0; bytes + 16 < file.bytes; bytes++) {
		void *part = memcpy(guarded_alloc(bytes, false), file.data, bytes);

		assert_refused(npu_model_load_memory(part, bytes, NULL, &model), -EINVAL,
			       bytes < 8 ? "not a TFLite model" : "truncated");
		guarded_free(part, bytes);
	}
	file.data[7] = '4';
	expect_refusal(file, -EINVAL, "not a TFLite model");
	assert_refused(npu_model_load_file("tests", NULL, &model), -EINVAL,
		       "tests: not a regular file");
	assert_refused(npu_model_load_file("tests/absent", NULL, &model), -ENOENT, "tests/absent");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(either_opcode_field_names_the_operator),
		cmocka_unit_test(buffers_may_follow_the_flatbuffer_at_any_alignment),
		cmocka_unit_test(an_appended_zip_is_ignored),
		cmocka_unit_test(half_precision_weights_are_widened_while_planning),
		cmocka_unit_test(dynamic_range_layers_are_exact_on_the_reference),
		cmocka_unit_test(a_signature_picks_the_entry_point_and_names_its_tensors),
		cmocka_unit_test(a_tensor_keeps_each_of_its_signature_names),
		cmocka_unit_test(what_changes_an_operators_meaning_is_refused_by_name),
		cmocka_unit_test(the_importer_and_the_operator_table_agree),
		cmocka_unit_test(unknown_dimensions_are_reported_and_default_to_one),
		cmocka_unit_test(all_that_is_unsupported_is_listed_at_once),
		cmocka_unit_test(a_custom_operator_gets_its_options),
		cmocka_unit_test(bad_tensors_are_named),
		cmocka_unit_test(a_file_that_is_cut_anywhere_is_refused),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
