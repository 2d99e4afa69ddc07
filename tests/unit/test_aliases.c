// SPDX-License-Identifier: MIT
/* Tensors that share memory: updates in place, variables, and outputs that are bound to inputs. */
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "kernels/macros.h"
#include "support/support.h"

#define LENGTH 6
#define PORTS 2
#define VARIABLES 2
#define STEPS 10
#define VALUES (PORTS + STEPS)

#define CPU (&NPU_INIT(npu_plan_options, .backends = "cpu", .threads = 1))

enum action {
	READ,
	ASSIGN,
	UPDATE,
	SUBTRACT,
	REVERSE,
	VIEW,
	VIEW_BY_DATA,
	ACTIONS,
};

/* Value K is input K, or what step K - PORTS gives. An ASSIGN gives what it assigns. */
struct program {
	struct {
		enum action action;
		int a, b, variable, start;
	} steps[STEPS];
	int outputs[PORTS];
};

/* Mostly a recent one, so that values die and their memory can be taken over. */
static int earlier_value(int value)
{
	return random_int(0, 2) ? value - 1 : random_int(0, value - 1);
}

static struct program random_program(void)
{
	struct program program;

	for (int i = 0; i < STEPS; i++) {
		program.steps[i].action = (enum action)(random_int(0, 4 * ACTIONS - 4) / 4);
		program.steps[i].a = earlier_value(PORTS + i);
		program.steps[i].b = random_int(0, PORTS + i - 1);
		program.steps[i].variable = random_int(0, VARIABLES - 1);
		program.steps[i].start = random_int(0, LENGTH - 2);
	}
	for (int i = 0; i < PORTS; i++)
		program.outputs[i] = random_int(0, VALUES - 1);
	return program;
}

static void interpret(const struct program *program, int32_t values[VALUES][LENGTH],
		      int32_t variables[VARIABLES][LENGTH])
{
	for (int i = 0; i < STEPS; i++) {
		const int32_t *a = values[program->steps[i].a], *b = values[program->steps[i].b];
		int32_t *variable = variables[program->steps[i].variable], *out = values[PORTS + i];
		const enum action action = program->steps[i].action;

		memcpy(out, action == READ ? variable : a, sizeof(values[0]));
		if (action == ASSIGN)
			memcpy(variable, a, sizeof(values[0]));
		if (action == UPDATE)
			memcpy(out + program->steps[i].start, (int32_t[]){ i, -i }, 8);
		for (int k = 0; action == SUBTRACT && k < LENGTH; k++)
			out[k] -= b[k];
		for (int k = 0; action == REVERSE && k < LENGTH; k++)
			out[k] = a[LENGTH - 1 - k];
	}
}

static struct net *build(const struct program *program)
{
	const struct npu_tensor_info vector = TENSOR(INT32, LENGTH);
	struct npu_tensor_info state = vector;
	struct net *net = net_create();
	int values[VALUES], variables[VARIABLES], shape;

	state.flags = NPU_TENSOR_STATE;
	for (int i = 0; i < PORTS; i++)
		values[i] = net_input(net, vector);
	shape = net_input(net, TENSOR(INT32, 1));
	for (int i = 0; i < VARIABLES; i++)
		variables[i] = net_tensor(net, state);
	for (int i = 0; i < STEPS; i++) {
		const int a = values[program->steps[i].a], b = values[program->steps[i].b];
		const int variable = variables[program->steps[i].variable];
		int *out = &values[PORTS + i];

		switch (program->steps[i].action) {
		case READ:
			*out = net_op(net, "READ_VARIABLE", LIST(variable), vector, NULL);
			break;
		case ASSIGN:
			assert_ok(net_try_op(net, "ASSIGN_VARIABLE", LIST(variable, a),
					     (struct int_list){}, NULL));
			*out = a;
			break;
		case UPDATE:
			*out = net_op(net, "DYNAMIC_UPDATE_SLICE",
				      LIST(a, net_ints(net, LIST(i, -i)),
					   net_ints(net, LIST(program->steps[i].start))),
				      vector, NULL);
			break;
		case SUBTRACT:
			*out = net_op(net, "SUB", LIST(a, b), vector, NULL);
			break;
		case REVERSE:
			*out = net_ints(net, LIST(-1));
			*out = net_op(net, "STRIDED_SLICE", LIST(a, *out, *out, *out), vector,
				      PARAMS({ "end_mask", 1 }));
			break;
		case VIEW:
			*out = net_op(net, "RESHAPE", LIST(a, net_ints(net, LIST(-1))), vector,
				      NULL);
			break;
		default:
			*out = net_op(net, "RESHAPE", LIST(a, shape), vector, NULL);
		}
	}
	for (int i = 0; i < PORTS; i++)
		net_output(net, values[program->outputs[i]]);
	net_plan(net, CPU);
	*(int32_t *)npu_runner_input(net->runner, PORTS) = LENGTH;
	return net;
}

/* Each output goes to an input's memory or to its own, and no two to the same. */
static void bind_at_random(struct net *net, int32_t memory[PORTS][LENGTH])
{
	const int first = random_int(0, PORTS - 1);

	for (size_t i = 0; i < PORTS; i++) {
		struct npu_tensor_info info = NPU_INIT(npu_tensor_info);
		bool is_bound;

		assert_ok(npu_runner_output_info(net->runner, i, &info));
		is_bound = random_int(0, 2) && !(info.flags & NPU_TENSOR_DYNAMIC);
		assert_ok(npu_runner_bind_output(net->runner, i,
						 is_bound ? memory[(first + i) % PORTS] : NULL,
						 sizeof(memory[0])));
	}
	for (size_t i = 0; i < PORTS; i++)
		assert_ok(npu_runner_bind_input(net->runner, i, random_int(0, 3) ? memory[i] : NULL,
						sizeof(memory[0])));
}

static void sharing_memory_changes_no_result(void **state)
{
	for (int round = 0; round < 3000; round++) {
		const struct program program = random_program();
		int32_t values[VALUES][LENGTH], memory[PORTS][LENGTH];
		int32_t variables[VARIABLES][LENGTH] = {};
		struct net *net = build(&program);

		for (int run = 0; run < 3; run++) {
			bind_at_random(net, memory);
			for (size_t i = 0; i < PORTS; i++) {
				for (int k = 0; k < LENGTH; k++)
					values[i][k] = random_int(-9, 9);
				memcpy(npu_runner_input(net->runner, i), values[i],
				       sizeof(values[i]));
			}
			assert_ok(npu_runner_run(net->runner));
			interpret(&program, values, variables);
			for (size_t i = 0; i < PORTS; i++)
				assert_memory_equal(npu_runner_output(net->runner, i),
						    values[program.outputs[i]], sizeof(values[0]));
		}
		net_destroy(net);
	}
}

static void an_update_in_place_touches_only_its_slice(void **state)
{
	const int32_t page = getpagesize();
	const size_t bytes = 4 * (size_t)page;
	uint8_t *cache = guarded_alloc(bytes, true);
	struct net *net = net_create();
	const int old = net_input(net, TENSOR(UINT8, 4, page));
	const int row = net_input(net, TENSOR(UINT8, 1, page));

	net_output(net, net_op(net, "DYNAMIC_UPDATE_SLICE",
			       LIST(old, row, net_ints(net, LIST(2, 0))), TENSOR(UINT8), NULL));
	net_plan(net, CPU);
	memset(npu_runner_input(net->runner, 1), 7, (size_t)page);
	assert_ok(npu_runner_bind_input(net->runner, 0, cache, bytes));
	assert_ok(npu_runner_bind_output(net->runner, 0, cache, bytes));
	assert_int_equal(mprotect(cache, bytes, PROT_NONE), 0);
	assert_int_equal(mprotect(cache + 2 * (size_t)page, (size_t)page, PROT_READ | PROT_WRITE),
			 0);
	assert_ok(npu_runner_run(net->runner));
	assert_memory_equal(cache + 2 * (size_t)page, npu_runner_input(net->runner, 1),
			    (size_t)page);
	net_destroy(net);
	guarded_free(cache, bytes);
}

static void a_variable_is_updated_where_it_is(void **state)
{
	struct npu_workload_info info = NPU_INIT(npu_workload_info);
	struct npu_tensor_info cache = TENSOR(INT32, 100);
	struct net *net = net_create();
	const int start = net_input(net, TENSOR(INT32, 1));
	int variable, value;

	cache.flags = NPU_TENSOR_STATE;
	variable = net_tensor(net, cache);
	value = net_op(net, "READ_VARIABLE", LIST(variable), TENSOR(INT32), NULL);
	value = net_op(net, "DYNAMIC_UPDATE_SLICE", LIST(value, start, start), TENSOR(INT32), NULL);
	assert_ok(net_try_op(net, "ASSIGN_VARIABLE", LIST(variable, value), (struct int_list){},
			     NULL));
	net_output(net,
		   net_op(net, "SUM", LIST(value, net_ints(net, LIST(0))), TENSOR(INT32), NULL));
	net_plan(net, CPU);
	for (size_t step = 0; step < 3; step += 2) {
		assert_ok(npu_plan_workload_info(net->plan, step, &info));
		assert_string_equal(info.kernel, "view");
	}
	assert_int_equal(*(const int32_t *)net_run(net, INTS(5)), 5);
	assert_int_equal(*(const int32_t *)net_run(net, INTS(70)), 75);
	net_destroy(net);
}

static void a_streams_history_is_written_in_its_variable(void **state)
{
	struct npu_workload_info info = NPU_INIT(npu_workload_info);
	struct npu_tensor_info history = TENSOR(INT32, 2);
	struct net *net = net_create();
	const int sample = net_input(net, TENSOR(INT32, 1));
	int variable, window, kept;

	history.flags = NPU_TENSOR_STATE;
	variable = net_tensor(net, history);
	window = net_op(net, "READ_VARIABLE", LIST(variable), TENSOR(INT32), NULL);
	window = net_op(net, "CONCATENATION", LIST(window, sample), TENSOR(INT32), NULL);
	kept = net_op(net, "SLICE", LIST(window, net_ints(net, LIST(1)), net_ints(net, LIST(2))),
		      TENSOR(INT32), NULL);
	assert_ok(net_try_op(net, "ASSIGN_VARIABLE", LIST(variable, kept), (struct int_list){},
			     NULL));
	net_output(net, window);
	net_plan(net, CPU);
	assert_ok(npu_plan_workload_info(net->plan, 3, &info));
	assert_string_equal(info.kernel, "view");
	net_run(net, INTS(1));
	net_run(net, INTS(2));
	assert_memory_equal(net_run(net, INTS(3)), INTS(1, 2, 3), 12);
	assert_memory_equal(net_run(net, INTS(4)), INTS(2, 3, 4), 12);
	net_destroy(net);
}

/* It moves to its ADD if it reads a copy, and must stay if it reads the variable itself. */
static void a_convolution_sees_a_variable_before_its_assignment(void **state)
{
	static const float weight = 2;

	for (int reads_copy = 0; reads_copy < 2; reads_copy++) {
		struct npu_tensor_info info = TENSOR(FLOAT32, 1, 1, 1, 1);
		struct net *net = net_create();
		const int x = net_input(net, info), weights = net_constant(net, info, &weight);
		int variable, y;
		float port;

		info.flags = NPU_TENSOR_STATE;
		y = variable = net_tensor(net, info);
		if (reads_copy)
			y = net_op(net, "READ_VARIABLE", LIST(variable), TENSOR(FLOAT32), NULL);
		y = net_op(net, "CONV_2D", LIST(y, weights, NPU_NO_TENSOR), TENSOR(FLOAT32),
			   PARAMS({ "stride_h", 1 }, { "stride_w", 1 }));
		assert_ok(net_try_op(net, "ASSIGN_VARIABLE", LIST(variable, x), (struct int_list){},
				     NULL));
		net_output(net, net_op(net, "ADD", LIST(y, x), TENSOR(FLOAT32), NULL));
		net_plan(net, CPU);
		assert_int_equal(!!strstr(net_workloads(net), "CONV_2D+ADD"), reads_copy);
		assert_ok(npu_runner_bind_input(net->runner, 0, &port, sizeof(port)));
		assert_ok(npu_runner_bind_output(net->runner, 0, &port, sizeof(port)));
		for (int run = 0; run < 3; run++) {
			port = (float)run + 1;
			assert_ok(npu_runner_run(net->runner));
			assert_float_equal(port, 3 * run + 1, 0);
		}
		net_destroy(net);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(sharing_memory_changes_no_result),
		cmocka_unit_test(an_update_in_place_touches_only_its_slice),
		cmocka_unit_test(a_variable_is_updated_where_it_is),
		cmocka_unit_test(a_streams_history_is_written_in_its_variable),
		cmocka_unit_test(a_convolution_sees_a_variable_before_its_assignment),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
