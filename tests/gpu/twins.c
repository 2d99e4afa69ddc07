// SPDX-License-Identifier: MIT
#include "twins.h"

#define POSITIONS 40

/* The logits are the row of the table that the sum of all ids so far names. */
static struct net *language_model(const float *table)
{
	const struct npu_tensor_info ints = TENSOR(INT32);
	struct net *net = net_create();
	int id = net_input(net, TENSOR(INT32, 1, 1)), position = net_input(net, TENSOR(INT32, 1));
	struct npu_tensor_info kept = TENSOR(INT32, POSITIONS);
	int old, cache, row;

	kept.name = "cache";
	old = net_input(net, kept);
	id = net_op(net, "RESHAPE", LIST(id, net_ints(net, LIST(1))), ints, NULL);
	cache = net_op(net, "DYNAMIC_UPDATE_SLICE", LIST(old, id, position), ints, NULL);
	row = net_op(net, "SUM", LIST(cache, net_ints(net, LIST(0))), ints,
		     PARAMS({ "keep_dims", 1 }));
	row = net_op(net, "FLOOR_MOD", LIST(row, net_ints(net, LIST(ROWS))), ints, NULL);
	row = net_op(net, "GATHER",
		     LIST(net_constant(net, TENSOR(FLOAT32, ROWS, VOCABULARY), table), row),
		     TENSOR(FLOAT32), NULL);
	net_output(net, row);
	net_output(net,
		   net_op(net, "RESHAPE", LIST(cache, net_ints(net, LIST(POSITIONS))), kept, NULL));
	net_plan(net, NULL);
	return net;
}

static struct npu_generator *generator_on(const struct net *net, const char *backend,
					  uint32_t flags)
{
	const struct npu_plan_options plan =
		NPU_INIT(npu_plan_options, .backends = backend, .flags = flags, .threads = 1);
	struct npu_generator *generator;

	assert_ok(npu_generator_create(net->model, &NPU_INIT(npu_generator_options, .plan = &plan),
				       &generator));
	assert_ok(npu_generator_append(generator, INTS(3, 1000, 8), 3));
	return generator;
}

struct twins twins_create(const float *table, const char *backend, uint32_t flags)
{
	struct net *net = language_model(table);

	return (struct twins){ .net = net,
			       .gpu = generator_on(net, backend, flags),
			       .cpu = generator_on(net, "cpu", 0) };
}

void twins_destroy(struct twins twins)
{
	npu_generator_destroy(twins.gpu);
	npu_generator_destroy(twins.cpu);
	net_destroy(twins.net);
}

void twins_set_sampling(struct twins twins, struct npu_sampling rule)
{
	rule.size = sizeof(rule);
	assert_ok(npu_generator_set_sampling(twins.gpu, &rule));
	assert_ok(npu_generator_set_sampling(twins.cpu, &rule));
}

void assert_same_tokens(struct twins twins, int count)
{
	while (count--) {
		int32_t token = -1, expected = -1;

		assert_int_equal(npu_generator_next(twins.gpu, &token),
				 npu_generator_next(twins.cpu, &expected));
		assert_int_equal(token, expected);
	}
}
