// SPDX-License-Identifier: MIT
/* Sparse tensors, and operators that are read as others, in files that are damaged or hostile. */
#include <errno.h>

#include "ops/codes.h"
#include "support/file.h"

#define FLOATS(...) ((const float[]){ __VA_ARGS__ })
#define NUMBERS(...) TABLE(PART(0, VECTOR(__VA_ARGS__)))
#define DENSE(length) TABLE(NUMBER(1, length))

static void expect_refusal(struct file file, int code, const char *text)
{
	struct net *net;
	int err = file_try_load(file, NULL, &net);

	assert_refused(err ?: net_try_plan(net, NULL), code, text);
	net_destroy(net);
}

static int32_t compressed(int32_t segments, int32_t indices)
{
	return TABLE(NUMBER(0, 1), NUMBER(2, 1), PART(3, segments), NUMBER(4, 1), PART(5, indices));
}

/* Adds its input to a sparse tensor that has the values 5 and 7. */
static struct file sparse_sum(struct int_list dims, int32_t order, int32_t block_map,
			      int32_t levels)
{
	int32_t sparsity = TABLE(PART(0, order), PART(1, block_map), PART(2, levels));
	int32_t tensors = TABLES(file_tensor("x", FILE_FLOAT32, LIST(1), 0),
				 TABLE(PART(0, file_ints(dims)), NUMBER(2, 1),
				       PART(3, file_string("w")), PART(6, sparsity)),
				 file_tensor("dense", FILE_FLOAT32, dims, 0),
				 file_tensor("sum", FILE_FLOAT32, dims, 0));
	int32_t operators =
		TABLES(file_operator(0, LIST(1), LIST(2)), file_operator(1, LIST(0, 2), LIST(3)));

	return file_finish(TABLES(file_code(OP_DENSIFY), file_code(OP_ADD)),
			   TABLES(file_subgraph(tensors, LIST(0), LIST(3), operators)),
			   TABLES(file_buffer("", 0), file_buffer(FLOATS(5, 7), 8)), 0);
}

static struct file by_rows(int32_t segments, int32_t indices)
{
	return sparse_sum(LIST(2, 2), VECTOR(0, 1), file_vector("", 0, 4),
			  TABLES(DENSE(2), compressed(segments, indices)));
}

static void a_sparse_tensor_s_indices_are_checked(void **state)
{
	struct net *net;

	assert_ok(file_try_load(by_rows(NUMBERS(0, 1, 2), NUMBERS(1, 0)), NULL, &net));
	net_plan(net, NULL);
	assert_memory_equal(net_run(net, FLOATS(1)), FLOATS(1, 6, 8, 1), 4 * sizeof(float));
	net_destroy(net);

	expect_refusal(by_rows(NUMBERS(0, 1, 2), NUMBERS(1, 2)), -EINVAL, "'w': level 1: index 2");
	expect_refusal(by_rows(NUMBERS(0, 1, 2), NUMBERS(-1, 0)), -EINVAL, "index -1");
	expect_refusal(by_rows(NUMBERS(0, 1), NUMBERS(1, 0)), -EINVAL, "cover 2 rows");
	expect_refusal(by_rows(NUMBERS(1, 1, 2), NUMBERS(1, 0)), -EINVAL, "start from 0");
	expect_refusal(by_rows(NUMBERS(0, 2, 1), NUMBERS(1, 0)), -EINVAL, "from 2 to 1");
	expect_refusal(by_rows(NUMBERS(0, 1, 3), NUMBERS(1, 0)), -EINVAL, "of 2 indices");
	expect_refusal(by_rows(NUMBERS(0, 1, 3), NUMBERS(1, 0, 1)), -EINVAL, "it has 3 values");
}

static struct file with_blocks(int32_t order, int32_t block_map, int32_t block_length)
{
	return sparse_sum(LIST(4), order, block_map,
			  TABLES(compressed(NUMBERS(0, 1), NUMBERS(1)), DENSE(block_length)));
}

static void a_sparse_tensor_s_levels_are_checked(void **state)
{
	expect_refusal(with_blocks(VECTOR(0), VECTOR(0), 2), -EINVAL, "an order of 1");
	expect_refusal(with_blocks(VECTOR(0, 0), VECTOR(0), 2), -EINVAL,
		       "level 1 of its traversal");
	expect_refusal(with_blocks(VECTOR(1, 0), VECTOR(0), 2), -EINVAL,
		       "level 0 of its traversal");
	expect_refusal(with_blocks(VECTOR(0, 1), VECTOR(1), 2), -EINVAL, "block map names axis 1");
	for (int32_t length = -3; length <= 3; length += 3)
		expect_refusal(with_blocks(VECTOR(0, 1), VECTOR(0), length), -EINVAL,
			       "does not suit");
}

static void a_few_values_cannot_claim_much_memory(void **state)
{
	expect_refusal(sparse_sum(LIST(1 << 28), VECTOR(0), file_vector("", 0, 4),
				  TABLES(compressed(NUMBERS(0, 2), NUMBERS(0, 1)))),
		       -E2BIG, "sparse tensors unfold");
}

/* One operator, on a float32 image. */
static struct file lone(int32_t code, int32_t operator)
{
	int32_t tensors = TABLES(file_tensor("x", FILE_FLOAT32, LIST(1, 2, 2, 1), 0),
				 file_tensor("y", FILE_FLOAT32, LIST(1), 0));

	return file_finish(TABLES(code),
			   TABLES(file_subgraph(tensors, LIST(0), LIST(1), TABLES(operator))), 0,
			   0);
}

static void missing_operands_are_named(void **state)
{
	static const int codes[] = {
		OP_BIDIRECTIONAL_SEQUENCE_LSTM,
		OP_BIDIRECTIONAL_SEQUENCE_RNN,
		OP_DENSIFY,
		OP_LSTM,
		OP_RNN,
		OP_STABLEHLO_CASE,
		OP_SVDF,
	};

	for (size_t i = 0; i < sizeof(codes) / sizeof(codes[0]); i++) {
		expect_refusal(lone(file_code(codes[i]), file_operator(0, LIST(-1), LIST(1))),
			       -EINVAL, "(operator 0)");
		expect_refusal(lone(file_code(codes[i]), file_operator(0, LIST(0), LIST(1))),
			       -EINVAL, "(operator 0)");
	}
}

static struct file with_raw_options(const char *name, const int32_t *words, size_t bytes)
{
	int32_t code = TABLE(NUMBER(0, OP_CUSTOM), PART(1, file_string(name)));

	return lone(code, TABLE(PART(1, VECTOR(0, 0)), PART(2, VECTOR(1)),
				PART(5, file_vector(words, bytes, 1))));
}

static void mediapipe_s_options_are_checked(void **state)
{
	const char *const convolution = "Convolution2DTransposeBias";

	expect_refusal(with_raw_options(convolution, INTS(1, 2, 2), 11), -EINVAL,
		       "end before stride_h");
	expect_refusal(with_raw_options(convolution, INTS(1, 0, 2), 12), -EINVAL, "strides");
	expect_refusal(with_raw_options(convolution, INTS(0, 2, 2), 12), -EINVAL, "padding is -1");
	expect_refusal(with_raw_options("MaxUnpooling2D", INTS(1, 2, 2, 0, 2, 0), 24), -EINVAL,
		       "size is 0");
}

static int32_t with_options_2(struct int_list inputs, int kind, int32_t options)
{
	return TABLE(PART(1, file_ints(inputs)), PART(2, VECTOR(1)), NUMBER(11, kind),
		     PART(12, options));
}

static void subgraphs_are_checked(void **state)
{
	enum {
		SCATTER = 7,
		CASE = 23
	};

	expect_refusal(lone(file_code(OP_STABLEHLO_CASE),
			    with_options_2(LIST(0, 0), CASE, TABLE(PART(0, VECTOR(5))))),
		       -EINVAL, "no subgraph 5");
	expect_refusal(lone(file_code(OP_STABLEHLO_CASE),
			    with_options_2(LIST(0, 0), CASE, TABLE(PART(0, VECTOR(0, 0))))),
		       -E2BIG, "");
	expect_refusal(lone(file_code(OP_STABLEHLO_SCATTER),
			    with_options_2(LIST(0, 0, 0), SCATTER, TABLE(NUMBER(6, 0)))),
		       -ENOTSUP, "STABLEHLO_SCATTER with another kind of region");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_sparse_tensor_s_indices_are_checked),
		cmocka_unit_test(a_sparse_tensor_s_levels_are_checked),
		cmocka_unit_test(a_few_values_cannot_claim_much_memory),
		cmocka_unit_test(missing_operands_are_named),
		cmocka_unit_test(mediapipe_s_options_are_checked),
		cmocka_unit_test(subgraphs_are_checked),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
