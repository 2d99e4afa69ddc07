// SPDX-License-Identifier: MIT
/* Each pass fires where it should, stays away where it must, and changes no result. */
#include <errno.h>
#include <string.h>

#include "passes/pattern.h"
#include "runtime/plan.h"
#include "support/floats.h"

#define BYTES(...) QUANT(INT8, 0.5f, -3, __VA_ARGS__)
#define MAX_TENSORS 128

/* Runs the nodes that the model was built from, one by one, on the runner's input. */
static void evaluate_as_given(const struct net *net, struct arena *arena, void **data)
{
	const struct network *network = &net->model->network;
	const struct graph *graph = network->graphs[0];

	assert_true(network->tensor_count <= MAX_TENSORS);
	for (uint32_t i = 0; i < network->tensor_count; i++)
		data[i] = (void *)network->tensors[i]->data ?:
				  arena_alloc(arena, tensor_bytes(network->tensors[i]), 1);
	data[graph->inputs[0]->id] = npu_runner_input(net->runner, 0);
	for (uint32_t n = 0; n < graph->node_count; n++) {
		const struct node *node = graph->nodes[n];
		void *in[4] = {};

		for (uint32_t i = 0; i < node->input_count; i++)
			in[i] = data[node->inputs[i]->id];
		assert_ok(node_evaluate(node, in, &data[node->outputs[0]->id]));
	}
}

/* Makes the tensor an output, compares, and ends the net. Workloads may be NULL for any. */
static void check(struct net *net, int output, const char *workloads)
{
	void *data[MAX_TENSORS];
	const struct graph *graph;
	struct arena arena = {};

	net_output(net, output);
	net_plan(net, NULL);
	if (workloads)
		assert_string_equal(net_workloads(net), workloads);
	graph = net->model->network.graphs[0];
	random_fill(npu_runner_input(net->runner, 0), graph->inputs[0]->type,
		    tensor_elements(graph->inputs[0]));
	evaluate_as_given(net, &arena, data);
	assert_ok(npu_runner_run(net->runner));
	for (uint32_t i = 0; i < graph->output_count; i++)
		assert_elements_match(npu_runner_output(net->runner, i),
				      data[graph->outputs[i]->id], graph->outputs[i]->type,
				      tensor_elements(graph->outputs[i]), net_workloads(net));
	arena_free(&arena);
	net_compare(net, &NPU_INIT(npu_plan_options, .backends = "cpu"));
	net_destroy(net);
}

static int pairs(struct net *net, struct int_list values)
{
	return net_constant(net, TENSOR(INT32, (int32_t)values.count / 2, 2), values.values);
}

static int pad(struct net *net, int x, struct int_list amounts)
{
	return net_op(net, "PAD", LIST(x, pairs(net, amounts)), BYTES(), NULL);
}

static int transpose(struct net *net, int x, struct int_list order)
{
	return net_op(net, "TRANSPOSE", LIST(x, net_ints(net, order)), BYTES(), NULL);
}

/* From 4 channels to 4. */
static int convolve(struct net *net, int x, enum npu_padding padding, int32_t stride)
{
	int weights = net_constant(net, QUANT(INT8, 0.002f, 0, 4, 3, 3, 4), NULL);

	return net_op(
		net, "CONV_2D", LIST(x, weights), BYTES(),
		PARAMS({ "padding", padding }, { "stride_h", stride }, { "stride_w", stride }));
}

static void constants_and_shapes_fold(void **state)
{
	struct net *net = net_create();
	int x = net_input(net, TENSOR(FLOAT32, 2, 3));
	int shape = net_op(net, "SHAPE", LIST(x), TENSOR(INT32), NULL);
	int flat = net_op(net, "NEG", LIST(net_constant(net, TENSOR(FLOAT32, 6), NULL)),
			  TENSOR(FLOAT32), NULL);
	int c = net_op(net, "RESHAPE", LIST(flat, shape), TENSOR(FLOAT32), NULL);

	net_output(net, net_op(net, "ADD", LIST(x, c), TENSOR(FLOAT32), NULL));
	net_compare(net, &NPU_INIT(npu_plan_options, .backends = "cpu"));
	assert_string_equal(net_workloads(net), "ADD");
	net_destroy(net);
}

static void gelu_is_found_around_erf(void **state)
{
	struct net *net = net_create();
	const int x = float_input(net, LIST(3, 50));
	const int erf = float_unary(net, "ERF", float_with_scalar(net, "DIV", x, 1.4142135f));
	const int product = float_binary(net, "MUL", x, float_with_scalar(net, "ADD", erf, 1));

	net_output(net, float_with_scalar(net, "MUL", product, 0.5f));
	net_compare(net, &NPU_INIT(npu_plan_options, .backends = "cpu"));
	assert_string_equal(net_workloads(net), "DIV+ERF+ADD+MUL+MUL");
	net_destroy(net);
}

static void dead_code_goes(void **state)
{
	struct net *net = net_create();
	int x = net_input(net, BYTES(1, 5, 5, 4));

	pad(net, convolve(net, x, NPU_PADDING_SAME, 1), LIST(0, 0, 1, 1, 1, 1, 0, 0));
	check(net, net_op(net, "ABS", LIST(x), BYTES(), NULL), "ABS");
}

static void a_convolution_moves_up_to_its_only_reader(void **state)
{
	for (int is_shared = 0; is_shared < 2; is_shared++) {
		struct net *net = net_create();
		const int x = net_input(net, BYTES(1, 5, 5, 4));
		const int sum = convolve(net, x, NPU_PADDING_SAME, 1);
		const int bent = net_op(net, "HARD_SWISH", LIST(sum), BYTES(), NULL);
		const int other = transpose(net, x, LIST(0, 2, 1, 3));

		if (is_shared)
			net_output(net, bent);
		check(net, net_op(net, "ADD", LIST(other, bent), BYTES(), NULL),
		      is_shared ? "CONV_2D HARD_SWISH TRANSPOSE ADD" :
				  "TRANSPOSE CONV_2D HARD_SWISH ADD");
	}
}

static void spatial_padding_moves_into_a_convolution(void **state)
{
	for (int round = 0; round < 60; round++) {
		struct net *net = net_create();
		int x = net_input(net, BYTES(1, random_int(3, 8), random_int(3, 8), 4));
		int32_t most = round % 2 ? 1 : 2;

		x = pad(net, x,
			LIST(0, 0, random_int(0, most), random_int(0, most), random_int(0, most),
			     random_int(0, most), 0, 0));
		check(net,
		      convolve(net, x, round % 2 ? NPU_PADDING_SAME : NPU_PADDING_VALID,
			       random_int(1, 3)),
		      "PAD+CONV_2D");
	}
}

static void other_padding_stays(void **state)
{
	struct net *net = net_create();
	int x = pad(net, net_input(net, BYTES(1, 5, 5, 3)), LIST(0, 0, 1, 1, 1, 1, 0, 1));

	check(net, convolve(net, x, NPU_PADDING_VALID, 1), "PAD CONV_2D");
	for (int8_t fill = -3; fill <= 0; fill += 3) {
		net = net_create();
		x = net_op(net, "PADV2",
			   LIST(net_input(net, BYTES(1, 5, 5, 4)),
				pairs(net, LIST(0, 0, 1, 1, 1, 1, 0, 0)),
				net_constant(net, BYTES(1), &fill)),
			   BYTES(), NULL);
		check(net, convolve(net, x, NPU_PADDING_VALID, 1),
		      fill ? "PADV2+CONV_2D" : "PADV2 CONV_2D");
	}
}

static void a_clamp_fuses_unless_it_rescales_or_its_input_is_needed(void **state)
{
	for (int kind = 0; kind < 3; kind++) {
		struct net *net = net_create();
		int x = convolve(net, net_input(net, BYTES(1, 5, 5, 4)), NPU_PADDING_SAME, 1);

		if (kind == 2)
			net_output(net, x);
		check(net,
		      net_op(net, "RELU6", LIST(x), QUANT(INT8, kind == 1 ? 0.3f : 0.5f, -3), NULL),
		      kind ? "CONV_2D RELU6" : "CONV_2D+RELU6");
	}
}

static void transposes_merge_and_cancel(void **state)
{
	struct net *net = net_create();
	int x = transpose(net, net_input(net, BYTES(2, 3, 4, 5)), LIST(0, 3, 1, 2));

	check(net, transpose(net, x, LIST(1, 0, 3, 2)), "TRANSPOSE+TRANSPOSE");
	net = net_create();
	x = transpose(net, net_input(net, BYTES(2, 3, 4, 5)), LIST(0, 3, 1, 2));
	x = pad(net, x, LIST(0, 1, 2, 0, 1, 1, 0, 3));
	check(net, transpose(net, x, LIST(0, 2, 3, 1)), "TRANSPOSE+PAD+TRANSPOSE");
}

static int reshape(struct net *net, int x, struct int_list dims)
{
	return net_op(net, "RESHAPE", LIST(x, net_ints(net, dims)), BYTES(), NULL);
}

static void transposes_cancel_through_views(void **state)
{
	for (int kind = 0; kind < 3; kind++) {
		static const char *const workloads[] = {
			"TRANSPOSE+RESHAPE+TRANSPOSE",
			"TRANSPOSE+RESHAPE+ABS TRANSPOSE",
			"TRANSPOSE RESHAPE ABS TRANSPOSE",
		};
		struct net *net = net_create();
		int x = transpose(net, net_input(net, BYTES(2, 3, 4, 5)), LIST(0, 3, 1, 2));

		x = reshape(net, x, kind == 2 ? LIST(2, 15, 4) : LIST(2, 5, 12));
		if (kind)
			x = net_op(net, "ABS", LIST(x), BYTES(), NULL);
		check(net, transpose(net, x, LIST(0, 2, 1)), workloads[kind]);
	}
}

static void a_mask_becomes_numbers_before_it_is_repeated(void **state)
{
	for (uint8_t last = 0; last < 2; last++) {
		const uint8_t rows[] = { 1, 1, last };
		struct net *net = net_create();
		int x = net_input(net, TENSOR(BOOL, 2, 1, 7));

		x = net_op(net, "LOGICAL_AND", LIST(net_constant(net, TENSOR(BOOL, 3, 1), rows), x),
			   TENSOR(BOOL), NULL);
		check(net,
		      net_op(net, "SELECT_V2",
			     LIST(x, net_constant(net, TENSOR(FLOAT32, 1), NULL),
				  net_constant(net, TENSOR(FLOAT32, 1), NULL)),
			     TENSOR(FLOAT32), NULL),
		      last ? "SELECT_V2 LOGICAL_AND" : "LOGICAL_AND SELECT_V2");
	}
}

static void a_dilation_that_was_taken_apart_is_put_together(void **state)
{
	struct net *net = net_create();
	int x = net_input(net, BYTES(1, 7, 8, 4)), blocks = net_ints(net, LIST(2, 2));

	x = net_op(net, "SPACE_TO_BATCH_ND", LIST(x, blocks, pairs(net, LIST(2, 3, 2, 2))), BYTES(),
		   NULL);
	x = convolve(net, x, NPU_PADDING_VALID, 1);
	check(net,
	      net_op(net, "BATCH_TO_SPACE_ND", LIST(x, blocks, pairs(net, LIST(0, 1, 0, 0))),
		     BYTES(), NULL),
	      "SPACE_TO_BATCH_ND+CONV_2D+BATCH_TO_SPACE_ND");
}

static void views_in_a_row_become_one(void **state)
{
	for (int is_needed = 0; is_needed < 2; is_needed++) {
		struct net *net = net_create();
		int x = net_op(net, "SQUEEZE", LIST(net_input(net, BYTES(2, 1, 6))), BYTES(), NULL);

		if (is_needed)
			net_output(net, x);
		x = net_op(net, "RESHAPE", LIST(x, net_ints(net, LIST(3, -1))), BYTES(), NULL);
		x = net_op(net, "EXPAND_DIMS", LIST(x, net_ints(net, LIST(1))), BYTES(), NULL);
		check(net, x,
		      is_needed ? "SQUEEZE RESHAPE+EXPAND_DIMS" : "SQUEEZE+RESHAPE+EXPAND_DIMS");
	}
}

static void a_reshape_shares_memory(void **state)
{
	struct net *net = net_create();
	int x = net_input(net, BYTES(2, 6));
	int y = net_op(net, "ABS", LIST(x), BYTES(), NULL);

	net_output(net, net_op(net, "RESHAPE", LIST(y, net_ints(net, LIST(3, -1))), BYTES(), NULL));
	net_plan(net, NULL);
	assert_true(net->plan->steps[1].kind == STEP_VIEW);
	net_destroy(net);
}

static void outputs_may_be_inputs_constants_or_each_other(void **state)
{
	struct net *net = net_create();
	int x = net_input(net, BYTES(7)), y = net_op(net, "ABS", LIST(x), BYTES(), NULL);

	net_output(net, x);
	net_output(net, net_constant(net, BYTES(3), NULL));
	net_output(net, y);
	check(net, y, "ABS COPY COPY COPY");
}

/* Every tensor is [4,4,4,4], so any step can follow any other. */
static int add_step(struct net *net, int x, int other)
{
	const int32_t before = random_int(0, 2);

	switch (random_int(0, 8)) {
	case 0:
	case 1:
		return transpose(net, x, LIST(0, 3, 1, 2));
	case 2:
	case 3:
		return transpose(net, x, LIST(0, 2, 3, 1));
	case 4:
		return net_op(net, "ADD", LIST(x, other), BYTES(), NULL);
	case 5:
		return net_op(net, "SUB",
			      LIST(net_constant(net, before ? BYTES(1) : BYTES(4), NULL), x),
			      BYTES(), NULL);
	case 6:
		return net_op(net, before ? "RELU" : "RELU6", LIST(x), BYTES(), NULL);
	case 7:
		return net_op(net, "RESHAPE", LIST(x, net_ints(net, LIST(4, 4, 4, 4))), BYTES(),
			      NULL);
	default:
		return convolve(net, pad(net, x, LIST(0, 0, before, 2 - before, 1, 1, 0, 0)),
				NPU_PADDING_VALID, 1);
	}
}

static void random_graphs_keep_their_results(void **state)
{
	for (int round = 0; round < 400; round++) {
		struct net *net = net_create();
		int tensors[12] = { net_input(net, BYTES(4, 4, 4, 4)) }, count = random_int(3, 12);

		for (int i = 1; i < count; i++) {
			tensors[i] = add_step(
				net, tensors[random_int(0, 3) ? i - 1 : random_int(0, i - 1)],
				tensors[random_int(0, i - 1)]);
			if (!random_int(0, 7))
				net_output(net, tensors[i]);
		}
		check(net, tensors[count - 1], NULL);
	}
}

static int try_shape(struct net *net, uint32_t input, struct npu_shape shape)
{
	return net_try_plan(net, &NPU_INIT(npu_plan_options, .backends = "cpu", .shape_count = 1,
					   .shapes = &(struct npu_input_shape){ input, shape }));
}

static void assert_output_shape(const struct net *net, struct npu_shape shape)
{
	struct npu_tensor_info info = NPU_INIT(npu_tensor_info);

	assert_ok(npu_plan_output_info(net->plan, 0, &info));
	assert_string_equal(shape_text(&info.shape).text, shape_text(&shape).text);
}

/* As a detector's head: the constant shape has the batch and the image size built in. */
static void a_model_is_planned_again_for_a_new_batch_or_image(void **state)
{
	struct net *net = net_create();
	int x = convolve(net, net_input(net, BYTES(1, 6, 6, 4)), NPU_PADDING_SAME, 2);
	int8_t images[2][6 * 6 * 4], singly[2][18 * 2];

	net_output(net,
		   net_op(net, "RESHAPE", LIST(x, net_ints(net, LIST(1, 18, 2))), BYTES(), NULL));
	random_fill(images, NPU_TYPE_INT8, sizeof(images));
	net_plan(net, NULL);
	for (int i = 0; i < 2; i++)
		memcpy(singly[i], net_run(net, images[i]), sizeof(singly[i]));
	assert_ok(try_shape(net, 0, SHAPE(2, 6, 6, 4)));
	assert_output_shape(net, SHAPE(2, 18, 2));
	assert_memory_equal(net_run(net, images), singly, sizeof(singly));
	assert_ok(try_shape(net, 0, SHAPE(3, 10, 7, 4)));
	assert_output_shape(net, SHAPE(3, 40, 2));
	net_plan(net, NULL);
	assert_output_shape(net, SHAPE(1, 18, 2));

	assert_refused(try_shape(net, 0, SHAPE(1, 6, 6, 3)), -EINVAL, "CONV_2D");
	assert_refused(try_shape(net, 0, SHAPE(1, -6, 6, 4)), -EINVAL, "negative dimension");
	assert_refused(try_shape(net, 0, SHAPE(1, 1 << 15, 1 << 15, 4)), -E2BIG, "over the limit");
	assert_refused(try_shape(net, 1, SHAPE(1)), -EINVAL, "input 1");
	net_destroy(net);
}

static void a_reshape_that_fits_new_inputs_means_what_it_says(void **state)
{
	struct net *net = net_create();
	int x = net_input(net, BYTES(1, 4));

	net_output(net, net_op(net, "RESHAPE", LIST(x, net_ints(net, LIST(1, -1))), BYTES(), NULL));
	assert_ok(try_shape(net, 0, SHAPE(3, 4)));
	assert_output_shape(net, SHAPE(1, 12));
	net_destroy(net);
}

static void a_dense_layer_may_have_no_rows(void **state)
{
	struct net *net = net_create();
	int x = net_input(net, TENSOR(FLOAT32, 1, 2, 4));
	int weights = net_constant(net, TENSOR(FLOAT32, 3, 4), NULL);

	net_output(net, net_op(net, "FULLY_CONNECTED", LIST(x, weights), TENSOR(FLOAT32),
			       PARAMS({ "keep_num_dims", 1 })));
	assert_ok(try_shape(net, 0, SHAPE(1, 0, 4)));
	assert_output_shape(net, SHAPE(1, 0, 3));
	assert_ok(npu_runner_run(net->runner));
	net_destroy(net);
}

/* Both operands of the ADD are a NEG, and only the second is that of an ABS. */
static void a_pattern_tries_each_operand(void **state)
{
	struct pattern_node pattern[] = {
		{ OPS(OP_ADD) },
		{ OPS(OP_NEG), FEEDS(0, ANY_INPUT) },
		{ OPS(OP_ABS), FEEDS(1, 0) },
	};
	const struct fusion fusion = { PATTERN(pattern) };
	struct node *matched[MAX_PATTERN_NODES], **nodes;
	struct net *net = net_create();
	int x = net_input(net, TENSOR(FLOAT32, 2));
	int size = net_op(net, "ABS", LIST(x), TENSOR(FLOAT32), NULL);
	int first = net_op(net, "NEG", LIST(x), TENSOR(FLOAT32), NULL);
	int second = net_op(net, "NEG", LIST(size), TENSOR(FLOAT32), NULL);

	net_output(net, net_op(net, "ADD", LIST(first, second), TENSOR(FLOAT32), NULL));
	net_output(net, size);
	net_plan(net, NULL);
	nodes = net->plan->network.graphs[0]->nodes;
	assert_true(fusion_match(&fusion, nodes[3], matched));
	assert_ptr_equal(matched[1], nodes[2]);
	assert_ptr_equal(matched[2], nodes[0]);
	pattern[2].has_one_use = true;
	assert_false(fusion_match(&fusion, nodes[3], matched));
	pattern[2].has_one_use = false;
	pattern[1].input = 0;
	assert_false(fusion_match(&fusion, nodes[3], matched));
	net_destroy(net);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(constants_and_shapes_fold),
		cmocka_unit_test(gelu_is_found_around_erf),
		cmocka_unit_test(dead_code_goes),
		cmocka_unit_test(a_convolution_moves_up_to_its_only_reader),
		cmocka_unit_test(spatial_padding_moves_into_a_convolution),
		cmocka_unit_test(other_padding_stays),
		cmocka_unit_test(a_clamp_fuses_unless_it_rescales_or_its_input_is_needed),
		cmocka_unit_test(transposes_merge_and_cancel),
		cmocka_unit_test(transposes_cancel_through_views),
		cmocka_unit_test(a_mask_becomes_numbers_before_it_is_repeated),
		cmocka_unit_test(a_dilation_that_was_taken_apart_is_put_together),
		cmocka_unit_test(views_in_a_row_become_one),
		cmocka_unit_test(a_reshape_shares_memory),
		cmocka_unit_test(outputs_may_be_inputs_constants_or_each_other),
		cmocka_unit_test(a_reshape_that_fits_new_inputs_means_what_it_says),
		cmocka_unit_test(a_dense_layer_may_have_no_rows),
		cmocka_unit_test(a_pattern_tries_each_operand),
		cmocka_unit_test(random_graphs_keep_their_results),
		cmocka_unit_test(a_model_is_planned_again_for_a_new_batch_or_image),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
