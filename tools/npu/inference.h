/* SPDX-License-Identifier: MIT */
/* A model, planned as the command line says. */
#ifndef CLI_INFERENCE_H
#define CLI_INFERENCE_H

#include <argp.h>
#include <stdbool.h>

#include <npu/npu.h>

struct inference {
	/* From the command line. */
	const char *path;
	struct npu_model_options model_options;
	struct npu_plan_options plan_options;
	struct npu_input_shape *shapes;
	const char **shape_inputs; /* each shape's input, by number or name */
	size_t given_shapes; /* those of --shape, which come first */

	struct npu_model *model;
	struct npu_plan *plan;
	struct npu_runner *runner;
};

/* Takes the MODEL argument and the options of a plan. Its input is a zeroed struct inference. */
extern const struct argp inference_argp;

int inference_load(struct inference *inference);
/* Before the plan is made: a shape for an input that --shape has given none. */
void inference_add_shape(struct inference *inference, size_t input, struct npu_shape shape);
/* A failure drops the added shapes. */
int inference_plan(struct inference *inference);
bool inference_has_given_shape(const struct inference *inference, size_t input);
void inference_close(struct inference *inference);

/* The index of the input with this number or name, or a negative value. Reports nothing. */
int inference_find_input(const struct inference *inference, const char *name);
int inference_fail_no_input(const struct inference *inference, const char *name);

/* As the model has it, or with the shape of --shape, which leaves no dimension open. */
struct npu_tensor_info inference_declared_input(const struct inference *inference, size_t index);
/* With its present shape, once the plan is made. */
struct npu_tensor_info inference_input(const struct inference *inference, size_t index);
/* A shape that depends on the data is that of the last run. */
struct npu_tensor_info inference_output(const struct inference *inference, size_t index);

/* Says on standard error what did not run on the first back end or with all its threads, and why.
 */
void inference_report_fallbacks(const struct inference *inference);
/* The same for another plan with these options, and what npu_runner_fallback() says of it. */
void inference_report_plan(const struct inference *inference, const struct npu_plan *plan,
			   const char *during_run);

#endif
