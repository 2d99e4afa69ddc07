// SPDX-License-Identifier: MIT
/* Indices, masks and the other small operators around a model's layers. */
#include <errno.h>
#include <math.h>

#include "families.h"
#include "kernels/macros.h"

static int add_integer(struct net *net, struct npu_tensor_info like, int64_t value)
{
	const int32_t narrow = (int32_t)value;

	like.shape = SHAPE(1);
	return net_constant(net, like,
			    like.type == NPU_TYPE_INT64 ? (const void *)&value : &narrow);
}

/* An input of random integers, brought within [0, end). */
static int add_indices(struct net *net, struct npu_tensor_info info, int32_t end)
{
	return net_op(net, "FLOOR_MOD", LIST(net_input(net, info), add_integer(net, info, end)),
		      info, NULL);
}

static int add_rotation(struct net *net, int x, int32_t tokens, int32_t pairs)
{
	const struct npu_tensor_info real = TENSOR(FLOAT32);
	int halves[2], tables[2], terms[4];

	for (int32_t i = 0; i < 2; i++) {
		halves[i] = net_op(net, "SLICE",
				   LIST(x, net_ints(net, LIST(0, 0, i * pairs)),
					net_ints(net, LIST(-1, -1, pairs))),
				   real, NULL);
		tables[i] = net_input(net, TENSOR(FLOAT32, tokens, 1, pairs));
	}
	for (int i = 0; i < 4; i++)
		terms[i] = net_op(net, "MUL", LIST(halves[i % 2], tables[i == 1 || i == 2]), real,
				  NULL);
	return net_op(net, "CONCATENATION",
		      LIST(net_op(net, "SUB", LIST(terms[0], terms[1]), real, NULL),
			   net_op(net, "ADD", LIST(terms[3], terms[2]), real, NULL)),
		      real, PARAMS({ "axis", 2 }));
}

/* Keys are rotated and written to two caches, at a start that may not fit and at repeated places.
 */
void cache_step(long number)
{
	const int32_t tokens = random_int(1, 5), pairs = random_pick(3, 8), capacity = 7;
	const struct npu_tensor_info cache = TENSOR(FLOAT32, capacity, 2, 2 * pairs);
	struct net *net = net_create();
	int x = net_input(net, TENSOR(FLOAT32, tokens, 2, 2 * pairs)),
	    first = net_input(net, cache);
	int start = add_indices(net, TENSOR(INT32, 3), capacity + 2);
	int places = add_indices(net, TENSOR(INT64, tokens, 1), 3);

	start_case(number);
	x = add_rotation(net, x, tokens, pairs);
	net_output(net, net_op(net, "DYNAMIC_UPDATE_SLICE", LIST(first, x, start), cache, NULL));
	/* A cache that something else reads is copied first. */
	net_output(net, net_op(net, "SCATTER_ND_UPDATE",
			       LIST(number % 2 ? first : net_input(net, cache), places, x), cache,
			       NULL));
	check_with(net, 0, device->traits.specialises ? "chain" : NULL);
}

static struct npu_tensor_info table_of(long number, int32_t rows, int32_t length)
{
	static const float scales[] = { 0.5f, 0.25f, 0.1f, 0.7f, 3 };
	static const uint16_t halves[32] = {
		0x3c00, 0xb400, 0x3123, 0x2aaa, 0x3555, 0xbc01, 0x3800
	};

	if (number % 3 == 0)
		return in_blocks(TENSOR(INT4, rows, length), 16, halves);
	if (number % 3 == 1)
		return quantized(TENSOR(INT8, rows, length), (uint32_t)rows, 0, scales, NULL);
	return TENSOR(FLOAT16, rows, length);
}

/* A bad index fails its run, and not the next. */
static void check_bad_index(void)
{
	struct net *net = net_create();
	int ids = net_input(net, TENSOR(INT32, 1));
	int table = net_constant(net, TENSOR(INT32, 3), INTS(5, 6, 7));

	net_output(net, net_op(net, "GATHER", LIST(table, ids), TENSOR(INT32), NULL));
	net_plan(net, &NPU_INIT(npu_plan_options, .backends = "gpu", .flags = NPU_PLAN_STRICT));
	*(int32_t *)npu_runner_input(net->runner, 0) = random_pick(-1, 3, INT32_MIN);
	assert_refused(npu_runner_run(net->runner), -EINVAL, "is out of range for");
	assert_int_equal(*(const int32_t *)net_run(net, INTS(2)), 7);
	net_destroy(net);
}

void lookups(long number)
{
	const int32_t rows = 5, length = random_pick(21, 32);
	const struct npu_tensor_info real = TENSOR(FLOAT32);
	struct net *net = net_create();
	int ids = add_indices(net, number % 2 ? TENSOR(INT64, 3, 2) : TENSOR(INT32, 3, 2), 3);
	int x = net_constant(net, table_of(number, rows, length), NULL);

	start_case(number);
	x = net_op(net, "EMBEDDING_LOOKUP", LIST(ids, x), real, NULL);
	net_output(net,
		   net_op(net, "GATHER", LIST(x, ids), real, PARAMS({ "axis", number % 2 * 2 })));
	net_output(net,
		   net_op(net, "GATHER_ND", LIST(net_input(net, TENSOR(INT8, 3, 4, length)), ids),
			  TENSOR(INT8), NULL));
	check_with(net, 0, NULL);
	check_bad_index();
}

static __typeof__(clCreateBuffer) *create_any_buffer;

static cl_mem create_within_limit(cl_context context, cl_mem_flags flags, size_t bytes, void *data,
				  cl_int *status)
{
	assert_in_range(bytes, 1, device->largest_buffer);
	return create_any_buffer(context, flags, bytes, data, status);
}

/* A tied embedding, on a device whose largest buffer cannot hold it. */
void large_tables(long number)
{
	enum {
		WORDS = 300,
		WIDTH = 64
	};
	static float scales[WORDS];
	static uint16_t halves[WORDS * WIDTH / 32];
	const struct npu_tensor_info real = TENSOR(FLOAT32);
	const struct npu_tensor_info forms[] = {
		in_blocks(TENSOR(INT4, WORDS, WIDTH), 32, halves),
		quantized(TENSOR(INT8, WORDS, WIDTH), WORDS, 0, scales, NULL),
		TENSOR(FLOAT32, WORDS, WIDTH),
	};
	const uint64_t largest_buffer = device->largest_buffer;
	struct net *net = net_create();
	int ids = add_indices(net, TENSOR(INT32, number % 2 ? 1 : 6), WORDS), table, x;

	start_case(number);
	for (size_t i = 0; i < ARRAY_SIZE(halves); i++) {
		halves[i] = (uint16_t)random_int(0x2000, 0x3000);
		scales[i % WORDS] = random_float(0.001f, 0.01f);
	}
	table = net_constant(net, forms[number % 3], NULL);
	x = net_op(net, "EMBEDDING_LOOKUP", LIST(ids, table), real, NULL);
	x = net_op(net, "NEG", LIST(x), real, NULL);
	x = net_op(net, "FULLY_CONNECTED",
		   LIST(x, table, net_constant(net, TENSOR(FLOAT32, WORDS), NULL)), real, NULL);
	device->largest_buffer = (const uint64_t[]){ 13000, 16384, 65536 }[number % 3];
	create_any_buffer = opencl.CreateBuffer;
	opencl.CreateBuffer = create_within_limit;
	check(net, x, NULL);
	opencl.CreateBuffer = create_any_buffer;
	device->largest_buffer = largest_buffer;
}

void masks(long number)
{
	static const char *const comparisons[] = { "LESS",    "EQUAL",	   "GREATER_EQUAL",
						   "GREATER", "NOT_EQUAL", "LESS_EQUAL" };
	static const char *const steps[] = { "ADD", "FLOOR_DIV", "MUL", "DIV", "SUB" };
	const struct npu_tensor_info wide = number % 2 ? TENSOR(INT32, 6, 1) : TENSOR(INT64, 6, 1);
	struct npu_tensor_info row = wide;
	struct net *net = net_create();
	int x = net_input(net, wide), real = net_input(net, TENSOR(FLOAT32, 4)), mask;

	start_case(number);
	row.shape = SHAPE(4);
	x = net_op(net, steps[number % 5], LIST(x, add_integer(net, wide, 3001)), wide, NULL);
	mask = net_op(net, comparisons[number % 6], LIST(x, add_indices(net, row, 3)), TENSOR(BOOL),
		      NULL);
	mask = net_op(net, "LOGICAL_OR", LIST(mask, net_input(net, TENSOR(BOOL, 4))), TENSOR(BOOL),
		      NULL);
	net_output(net, net_op(net, number % 2 ? "REDUCE_ANY" : "REDUCE_ALL",
			       LIST(mask, net_ints(net, LIST(1))), TENSOR(BOOL), NULL));
	x = net_op(net, "SELECT_V2",
		   LIST(mask, real, net_op(net, "CAST", LIST(x), TENSOR(FLOAT32), NULL)),
		   TENSOR(FLOAT32), NULL);
	x = net_op(net, "CAST", LIST(x), TENSOR(INT16), NULL);
	x = net_op(net, "MIRROR_PAD",
		   LIST(x, net_constant(net, TENSOR(INT32, 2, 2), INTS(2, 5, number % 3, 0))),
		   TENSOR(INT16), PARAMS({ "mode", number % 2 }));
	net_output(net,
		   net_op(net, "BROADCAST_TO", LIST(x, net_ints(net, LIST(2, 13, 4 + number % 3))),
			  TENSOR(INT16), NULL));
	check_with(net, 0, NULL);
}

/* Few outputs of many inputs, which teams share out. Of bytes, many are the largest. */
void long_reductions(long number)
{
	static const char *const reductions[] = { "MEAN", "REDUCE_MAX", "SUM", "REDUCE_MIN" };
	const enum npu_type type = start_case(number);
	const int32_t height = 9 + random_size(60), width = 65 + random_size(30);
	const struct npu_tensor_info image =
		random_tensor(type, SHAPE(1, height, width, random_pick(1, 3, 4)), 0.1f);
	struct net *net = net_create();
	int x = net_input(net, image);

	device->traits.specialises = true;
	net_output(net, net_op(net, reductions[number % 4], LIST(x, net_ints(net, LIST(1, 2))),
			       image, NULL));
	net_output(net, net_op(net, number % 2 ? "ARG_MAX" : "ARG_MIN",
			       LIST(x, net_ints(net, LIST(2))), TENSOR(INT32), NULL));
	check(net,
	      net_op(net, number % 2 ? "AVERAGE_POOL_2D" : "MAX_POOL_2D", LIST(x), image,
		     PARAMS({ "filter_h", height }, { "filter_w", width }, { "stride_h", height },
			    { "stride_w", 40 })),
	      "reduce+search+pool");
}
