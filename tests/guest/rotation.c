// SPDX-License-Identifier: MIT
#include "rotation.h"

#include <err.h>
#include <stdlib.h>

/* What goes round the loop, in order. The last two are the model's inputs. */
enum {
	STEP,
	STEPS,
	VALUES,
	CARRIED
};

enum {
	INPUT_STEPS,
	INPUT_VALUES
};

int check(int result)
{
	if (result < 0)
		errx(EXIT_FAILURE, "%s", npu_last_error());
	return result;
}

static int32_t add_integer(struct npu_builder *builder, const int32_t *constant)
{
	struct npu_tensor_info info = NPU_INIT(npu_tensor_info, .type = NPU_TYPE_INT32,
					       .shape = { 1, { 1 } }, .bytes = sizeof(*constant));

	return check(npu_builder_add_tensor(builder, &info, constant));
}

static int32_t add_floats(struct npu_builder *builder, struct npu_shape shape,
			  const float *constant)
{
	struct npu_tensor_info info = NPU_INIT(npu_tensor_info, .type = NPU_TYPE_FLOAT32,
					       .shape = shape, .bytes = sizeof(*constant));

	for (uint32_t i = 0; i < shape.rank; i++)
		info.bytes *= (size_t)shape.dims[i];
	return check(npu_builder_add_tensor(builder, &info, constant));
}

static int32_t add_operator(struct npu_builder *builder, const char *name, const int32_t *inputs,
			    size_t input_count, enum npu_type type)
{
	int32_t output = check(
		npu_builder_add_tensor(builder, &NPU_INIT(npu_tensor_info, .type = type), NULL));

	check(npu_builder_add_operator(builder,
				       &NPU_INIT(npu_operator_info, .name = name, .inputs = inputs,
						 .input_count = input_count, .outputs = &output,
						 .output_count = 1)));
	return output;
}

static void add_carried(struct npu_builder *builder, const struct rotation *rotation,
			const int32_t *first_step, int32_t *carried)
{
	struct npu_shape shape = { 2, { rotation->rows, rotation->width } };

	carried[STEP] = add_integer(builder, first_step);
	carried[STEPS] = add_integer(builder, NULL);
	carried[VALUES] = add_floats(builder, shape, NULL);
}

static void add_loop(struct npu_builder *builder, const struct rotation *rotation)
{
	const struct npu_param graphs[] = { { .name = "cond_subgraph_index", .value = 1 },
					    { .name = "body_subgraph_index", .value = 2 } };
	int32_t before[CARRIED], after[CARRIED];

	add_carried(builder, rotation, &(int32_t){ 0 }, before);
	add_carried(builder, rotation, NULL, after);
	check(npu_builder_add_operator(builder, &NPU_INIT(npu_operator_info, .name = "WHILE",
							  .inputs = before, .input_count = CARRIED,
							  .outputs = after, .output_count = CARRIED,
							  .params = graphs, .param_count = 2)));
	check(npu_builder_add_input(builder, before[STEPS]));
	check(npu_builder_add_input(builder, before[VALUES]));
	check(npu_builder_add_output(builder, after[VALUES]));
}

static void start_subgraph(struct npu_builder *builder, const struct rotation *rotation,
			   int32_t *carried)
{
	check(npu_builder_add_subgraph(builder));
	add_carried(builder, rotation, NULL, carried);
	for (int i = 0; i < CARRIED; i++)
		check(npu_builder_add_input(builder, carried[i]));
}

static void add_condition(struct npu_builder *builder, const struct rotation *rotation)
{
	int32_t carried[CARRIED];

	start_subgraph(builder, rotation, carried);
	check(npu_builder_add_output(builder,
				     add_operator(builder, "LESS", carried, 2, NPU_TYPE_BOOL)));
}

static void add_body(struct npu_builder *builder, const struct rotation *rotation)
{
	int32_t carried[CARRIED], sum[2], product[3], width = rotation->width;
	float *weights = calloc((size_t)width * (size_t)width, sizeof(*weights));
	float *bias = calloc((size_t)width, sizeof(*bias));

	if (!weights || !bias)
		err(EXIT_FAILURE, "weights");
	for (int32_t i = 0; i < width; i++) {
		weights[(size_t)i * (size_t)width + (size_t)((i + 1) % width)] = 1;
		bias[i] = 1;
	}
	start_subgraph(builder, rotation, carried);
	sum[0] = carried[STEP];
	sum[1] = add_integer(builder, &(int32_t){ 1 });
	product[0] = carried[VALUES];
	product[1] = add_floats(builder, (struct npu_shape){ 2, { width, width } }, weights);
	product[2] = add_floats(builder, (struct npu_shape){ 1, { width } }, bias);
	carried[STEP] = add_operator(builder, "ADD", sum, 2, NPU_TYPE_INT32);
	carried[VALUES] = add_operator(builder, "FULLY_CONNECTED", product, 3, NPU_TYPE_FLOAT32);
	for (int i = 0; i < CARRIED; i++)
		check(npu_builder_add_output(builder, carried[i]));
	free(weights);
	free(bias);
}

struct npu_plan *rotation_plan(const struct rotation *rotation, uint32_t flags)
{
	struct npu_plan_options options = NPU_INIT(npu_plan_options, .threads = 1, .flags = flags,
						   .max_iterations = NPU_NO_LIMIT);
	struct npu_builder *builder;
	struct npu_model *model;
	struct npu_plan *plan;

	check(npu_builder_create(&builder));
	add_loop(builder, rotation);
	add_condition(builder, rotation);
	add_body(builder, rotation);
	check(npu_builder_finish(builder, &model));
	npu_builder_destroy(builder);
	check(npu_plan_create(model, &options, &plan));
	npu_model_destroy(model);
	return plan;
}

/* Small enough that float sums stay exact for millions of steps. */
static int32_t first_value(int32_t row, int32_t column, uint32_t seed)
{
	return (int32_t)(((uint32_t)row * 31 + (uint32_t)column * 7 + seed) % 65521);
}

void rotation_fill(const struct rotation *rotation, struct npu_runner *runner, uint32_t seed)
{
	float *value = npu_runner_input(runner, INPUT_VALUES);

	*(int32_t *)npu_runner_input(runner, INPUT_STEPS) = rotation->steps;
	for (int32_t row = 0; row < rotation->rows; row++)
		for (int32_t column = 0; column < rotation->width; column++)
			*value++ = (float)first_value(row, column, seed);
}

void rotation_check(const struct rotation *rotation, struct npu_runner *runner, uint32_t seed)
{
	const float *value = npu_runner_output(runner, 0);

	for (int32_t row = 0; row < rotation->rows; row++) {
		for (int32_t column = 0; column < rotation->width; column++, value++) {
			int32_t source = (column + rotation->steps) % rotation->width;
			int32_t expected = first_value(row, source, seed) + rotation->steps;

			if (*value != (float)expected)
				errx(EXIT_FAILURE, "run %u is wrong at [%d, %d]: %f, not %d", seed,
				     row, column, (double)*value, expected);
		}
	}
}
