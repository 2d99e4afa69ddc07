// SPDX-License-Identifier: MIT
#include "samples.h"

#include <stdlib.h>
#include <string.h>

#include "kernels/half.h"
#include "kernels/macros.h"
#include "runtime/plan.h"

struct net *(*const samples[])(void) = { sample_convolution, sample_lstm, sample_gather,
					 sample_loop,	     sample_wide, sample_embedding };

struct net *sample_convolution(void)
{
	struct net *net = net_create();
	int x = net_input(net, QUANT(INT8, 0.5f, -3, 1, 8, 8, 4));
	int w = net_constant(net, QUANT(INT8, 0.001f, 0, 4, 3, 3, 4), NULL);
	int y = net_op(net, "CONV_2D", LIST(x, w), QUANT(INT8, 0.4f, 1),
		       PARAMS({ "stride_h", 1 }, { "stride_w", 1 }));
	int sum = net_op(net, "ADD", LIST(x, y), QUANT(INT8, 0.8f, 2), NULL);

	net_output(net, net_op(net, "RESHAPE", LIST(sum, net_ints(net, LIST(16, 16))),
			       QUANT(INT8, 0.8f, 2), NULL));
	return net;
}

struct net *sample_lstm(void)
{
	struct npu_tensor_info state = TENSOR(FLOAT32, 1, 4);
	struct net *net = net_create();
	int32_t in[24];

	memset(in, NPU_NO_TENSOR, sizeof(in));
	in[0] = net_input(net, TENSOR(FLOAT32, 1, 2, 3));
	for (int gate = 0; gate < 4; gate++) {
		in[1 + gate] = net_constant(net, TENSOR(FLOAT32, 4, 3), NULL);
		in[5 + gate] = net_constant(net, TENSOR(FLOAT32, 4, 4), NULL);
		in[12 + gate] = net_constant(net, TENSOR(FLOAT32, 4), NULL);
	}
	state.flags = NPU_TENSOR_STATE;
	in[18] = net_tensor(net, state);
	in[19] = net_tensor(net, state);
	net_output(net, net_op(net, "UNIDIRECTIONAL_SEQUENCE_LSTM", (struct int_list){ in, 24 },
			       TENSOR(FLOAT32), PARAMS({ "activation", NPU_ACTIVATION_TANH })));
	return net;
}

struct net *sample_gather(void)
{
	struct net *net = net_create();
	int indices = net_input(net, TENSOR(INT32, SAMPLE_INDICES));
	int table = net_constant(net, TENSOR(INT8, SAMPLE_TABLE_ROWS, 16), NULL);

	net_output(net, net_op(net, "GATHER", LIST(table, indices), TENSOR(INT8), NULL));
	return net;
}

struct net *sample_embedding(void)
{
	uint16_t scales[SAMPLE_TABLE_ROWS * 2];
	struct net *net = net_create();
	int ids = net_input(net, TENSOR(INT32, 3)), table, rows;

	for (size_t i = 0; i < ARRAY_SIZE(scales); i++)
		scales[i] = half_from_float(random_float(-1, 1));
	table = net_constant(net, in_blocks(TENSOR(INT4, SAMPLE_TABLE_ROWS, 64), 32, scales), NULL);
	rows = net_op(net, "EMBEDDING_LOOKUP", LIST(ids, table), TENSOR(FLOAT32), NULL);
	net_output(net, net_op(net, "FULLY_CONNECTED", LIST(rows, table), TENSOR(FLOAT32), NULL));
	return net;
}

static int variable(struct net *net)
{
	return net_op(net, "VAR_HANDLE", (struct int_list){}, TENSOR(RESOURCE), NULL);
}

static void assign(struct net *net, int value)
{
	assert_ok(net_try_op(net, "ASSIGN_VARIABLE", LIST(variable(net), value),
			     (struct int_list){}, NULL));
}

static int read_total(struct net *net)
{
	return net_op(net, "READ_VARIABLE", LIST(variable(net)), TENSOR(INT32, 1), NULL);
}

struct net *sample_loop(void)
{
	struct net *net = net_create();
	int count = net_input(net, TENSOR(INT32, 1)), step;

	assert_ok(net_try_op(net, "CALL_ONCE", (struct int_list){}, (struct int_list){},
			     PARAMS({ "init_subgraph_index", 1 })));
	assert_ok(net_try_op(net, "WHILE", LIST(net_ints(net, LIST(0)), count),
			     LIST(net_tensor(net, TENSOR(INT32)), net_tensor(net, TENSOR(INT32))),
			     PARAMS({ "cond_subgraph_index", 2 }, { "body_subgraph_index", 3 })));
	net_output(net, read_total(net));

	assert_ok(npu_builder_add_subgraph(net->builder));
	assign(net, net_ints(net, LIST(100)));

	assert_ok(npu_builder_add_subgraph(net->builder));
	step = net_input(net, TENSOR(INT32, 1));
	count = net_input(net, TENSOR(INT32, 1));
	net_output(net, net_op(net, "LESS", LIST(step, count), TENSOR(BOOL), NULL));

	assert_ok(npu_builder_add_subgraph(net->builder));
	step = net_input(net, TENSOR(INT32, 1));
	count = net_input(net, TENSOR(INT32, 1));
	assign(net, net_op(net, "ADD", LIST(read_total(net), step), TENSOR(INT32), NULL));
	net_output(net,
		   net_op(net, "ADD", LIST(step, net_ints(net, LIST(1))), TENSOR(INT32), NULL));
	net_output(net, count);
	return net;
}

struct net *sample_wide(void)
{
	struct net *net = net_create();

	for (int i = 0; i < NPU_PROGRAM_MAX_RANGES + 6; i++) {
		int x = net_input(net, QUANT(INT8, 0.5f, 0, 1 + i));

		net_output(net, net_op(net, "ADD", LIST(x, x), QUANT(INT8, 1.5f, i), NULL));
	}
	return net;
}

struct net *sample_hungry(int32_t mebibytes)
{
	struct net *net = net_create();
	int x = net_input(net, QUANT(INT8, 1, 0, mebibytes, 1 << 20));
	int sum = net_op(net, "ADD", LIST(x, x), QUANT(INT8, 2, 0), NULL);

	net_output(net, net_op(net, "ADD", LIST(sum, x), QUANT(INT8, 3, 0), NULL));
	return net;
}

struct net *sample_dense(int32_t rows, int32_t side)
{
	struct net *net = net_create();
	int x = net_input(net, TENSOR(FLOAT32, rows, side));
	int weights = net_constant(net, TENSOR(FLOAT32, side, side), NULL);
	int bias = net_constant(net, TENSOR(FLOAT32, side), NULL);

	net_output(net,
		   net_op(net, "FULLY_CONNECTED", LIST(x, weights, bias), TENSOR(FLOAT32), NULL));
	return net;
}

const struct decoding sample_decoding = {
	.ports = { .tokens = 1,
		   .ids = 0,
		   .positions = 1,
		   .mask = 2,
		   .mask_kind = NPU_PROGRAM_MASK_CAUSAL,
		   .logits = 1,
		   .cache_count = 1 },
	.caches =
		&(const struct npu_program_cache){
			.input = 3, .output = 0, .heads = 1, .row_size = SAMPLE_ROW_BYTES },
};

struct net *sample_decoder(void)
{
	struct net *net = net_create();
	int id = net_input(net, TENSOR(INT32, 1)), position = net_input(net, TENSOR(INT32, 1));
	int mask = net_input(net, TENSOR(FLOAT32, 1, SAMPLE_CAPACITY));
	int cache = net_input(net, TENSOR(FLOAT32, SAMPLE_CAPACITY, 4));
	int table = net_constant(net, TENSOR(FLOAT32, SAMPLE_TABLE_ROWS, 4), NULL);
	int row = net_op(net, "EMBEDDING_LOOKUP", LIST(id, table), TENSOR(FLOAT32), NULL);
	int start = net_op(net, "CONCATENATION", LIST(position, net_ints(net, LIST(0))),
			   TENSOR(INT32), NULL);
	int shares = net_op(net, "SOFTMAX", LIST(mask), TENSOR(FLOAT32), PARAMS({ "beta", 1 }));
	int mean;

	cache = net_op(net, "DYNAMIC_UPDATE_SLICE", LIST(cache, row, start), TENSOR(FLOAT32), NULL);
	mean = net_op(net, "BATCH_MATMUL", LIST(shares, cache), TENSOR(FLOAT32), NULL);
	net_output(net, cache);
	net_output(net, net_op(net, "FULLY_CONNECTED", LIST(mean, table), TENSOR(FLOAT32), NULL));
	return net;
}

static struct npu_program_binding add_bytes(struct weight_range *range, size_t bytes)
{
	const size_t offset = range->bytes;

	range->bytes += ROUND_UP(bytes, CACHE_LINE);
	range->data = realloc(range->data, range->bytes);
	assert_non_null(range->data);
	memset(range->data + offset, 0, range->bytes - offset);
	return (struct npu_program_binding){ .offset = offset };
}

static int place_in_order(struct weight_placer *placer, struct shared_constant *constants,
			  uint32_t count)
{
	struct weight_range *range = (struct weight_range *)placer;

	for (struct shared_constant *next = constants; next < constants + count; next++) {
		next->is_placed = true;
		next->elements = add_bytes(range, tensor_bytes(next->tensor));
		next->scales = add_bytes(range, tensor_block_scale_bytes(next->tensor));
		assert_ok(weights_copy(range->cache, next->tensor,
				       range->data + next->elements.offset,
				       range->data + next->scales.offset));
	}
	return 0;
}

static struct blob write_blob(struct npu_plan *plan, const struct decoding *decoding,
			      struct weight_placer *placer)
{
	struct network *network = &plan->network;
	const struct graph *entry = network->graphs[0];
	struct graph whole = { .nodes = entry->nodes,
			       .node_count = entry->node_count,
			       .outputs = entry->outputs,
			       .output_count = entry->output_count };
	struct blob blob;

	for (uint32_t i = 0; i < entry->input_count; i++)
		assert_ok(arena_append(&network->arena, whole.inputs, whole.input_count,
				       entry->inputs[i]));
	for (uint32_t i = 0; i < network->tensor_count; i++)
		if (network->tensors[i]->is_state)
			assert_ok(arena_append(&network->arena, whole.inputs, whole.input_count,
					       network->tensors[i]));
	assert_ok(interface_lay_out(&blob.interface, &whole, decoding, NPU_PROGRAM_MAX_RANGES,
				    &network->arena));
	assert_ok(program_write(&(struct program_source){ .part = whole,
							  .graphs = network->graphs,
							  .weights = network->weights,
							  .options = &plan->options,
							  .placer = placer },
				&blob.interface, &blob.data, &blob.bytes));
	return blob;
}

struct blob blob_of_plan(struct npu_plan *plan)
{
	return write_blob(plan, NULL, NULL);
}

struct blob blob_sharing(struct npu_plan *plan, const struct decoding *decoding,
			 struct weight_range *weights)
{
	*weights = (struct weight_range){ .placer.place = place_in_order,
					  .cache = plan->network.weights };
	return write_blob(plan, decoding, &weights->placer);
}

void fill_inputs(struct npu_plan *plan, struct npu_runner *runner, struct npu_runner *twin)
{
	for (size_t i = 0; i < npu_plan_input_count(plan); i++) {
		const struct tensor *input = plan->network.graphs[0]->inputs[i];
		void *data = npu_runner_input(runner, i);

		random_fill(data, input->type, tensor_elements(input));
		for (size_t k = 0; input->type == NPU_TYPE_INT32 && k < tensor_elements(input); k++)
			((int32_t *)data)[k] = random_int(0, SAMPLE_TABLE_ROWS - 1);
		if (twin)
			memcpy(npu_runner_input(twin, i), data, tensor_bytes(input));
	}
}

void assert_same_outputs(struct npu_plan *plan, struct npu_runner *runner, struct npu_runner *twin)
{
	for (size_t i = 0; i < npu_plan_output_count(plan); i++) {
		const struct tensor *output = plan->network.graphs[0]->outputs[i];

		assert_elements_match(npu_runner_output(runner, i), npu_runner_output(twin, i),
				      output->type, tensor_elements(output), output->name);
	}
}
