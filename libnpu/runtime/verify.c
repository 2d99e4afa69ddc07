// SPDX-License-Identifier: MIT
/* Checks a plan's workloads against the reference kernels, by planning pieces of it again. */
#include <math.h>
#include <npu/verify.h>
#include <string.h>

#include "kernels/ref/real.h"
#include "ops/operand.h"
#include "ops/transformer.h"
#include "ops/weighted.h"
#include "runtime/deferred.h"
#include "runtime/piece.h"
#include "util/sized.h"

#define FLOAT_TOLERANCE 1e-4
/* The reference is exact, and rounding a layer's input moves its output by about a percent. */
#define ROUNDED_INPUT_TOLERANCE 3e-2

struct verifier {
	struct frame *frame;
	const struct step *step;
	const void **expected; /* by tensor id: the reference's elements, within this step */
	struct tensor **copies; /* for piece_create() */
	struct npu_verify_report report;
};

static double element(const struct tensor *tensor, const void *data, size_t index)
{
	return real_load(tensor->type == NPU_TYPE_RESOURCE ? NUMBER_INT32 : operand_type(tensor),
			 data, index);
}

static double largest_magnitude(const struct tensor *tensor, const void *data)
{
	double largest = 0;

	for (size_t i = 0; i < tensor_elements(tensor); i++)
		if (isfinite(element(tensor, data, i)))
			largest = fmax(largest, fabs(element(tensor, data, i)));
	return largest;
}

static double distance(const struct tensor *tensor, const void *a, const void *b, size_t index)
{
	size_t size = npu_type_size(tensor->type);
	double x = element(tensor, a, index), y = element(tensor, b, index);

	if (tensor_is_packed(tensor))
		return fabs(x - y);
	if (!memcmp((const char *)a + index * size, (const char *)b + index * size, size) ||
	    (isnan(x) && isnan(y)))
		return 0;
	if (!tensor_has_type(tensor, TYPES_FLOAT))
		return fmax(fabs(x - y), 1); /* a double may be too coarse to tell them apart */
	return isnan(x - y) ? INFINITY : fabs(x - y);
}

static size_t first_layer_of(const struct workload *workload, const struct node *node)
{
	size_t layer = 0;

	for (uint32_t i = 0; i < workload->node_count; i++) {
		if (workload->nodes[i] == node)
			return layer;
		layer += workload->nodes[i]->layer_count;
	}
	return 0;
}

static void compare(struct verifier *verifier, const struct tensor *tensor, const void *expected,
		    const void *actual, double tolerance)
{
	size_t elements = tensor_elements(tensor), wrong = 0, worst = 0;
	bool is_float = tensor_has_type(tensor, TYPES_FLOAT);
	double allowed = is_float ? tolerance * largest_magnitude(tensor, expected) : 0;
	double farthest = 0;

	for (size_t i = 0; i < elements; i++) {
		double apart = distance(tensor, expected, actual, i);

		wrong += apart > allowed;
		if (apart > farthest) {
			farthest = apart;
			worst = i;
		}
	}
	if (!wrong || verifier->report.differs)
		return;
	verifier->report =
		NPU_INIT(npu_verify_report, .layers_checked = verifier->report.layers_checked,
			 .differs = true,
			 .workload = (size_t)(verifier->step - verifier->frame->plan->steps),
			 .layer = first_layer_of(&verifier->step->workload, tensor->producer),
			 .tensor = tensor->name, .elements = elements, .wrong_elements = wrong,
			 .worst_element = worst, .expected = element(tensor, expected, worst),
			 .actual = element(tensor, actual, worst), .tolerance = allowed);
}

/* NOLINTNEXTLINE(misc-no-recursion): as deep as subgraphs nest */
static size_t count_roundings(const struct network *network, struct node *const *nodes,
			      uint32_t count)
{
	size_t roundings = 0;

	for (uint32_t i = 0; i < count; i++) {
		roundings +=
			node_may_quantize_input(nodes[i]) || node_is_rounded_attention(nodes[i]);
		for (uint32_t k = 0; k < nodes[i]->op->subgraphs; k++) {
			const struct graph *graph = network->graphs[node_subgraphs(nodes[i])[k]];

			roundings += count_roundings(network, graph->nodes, graph->node_count);
		}
	}
	return roundings;
}

/* The layers' errors are independent, so their squares add up. */
static double tolerance_of(const struct verifier *verifier, struct node *const *nodes,
			   uint32_t count)
{
	const size_t roundings = count_roundings(&verifier->frame->plan->network, nodes, count);

	return roundings ? ROUNDED_INPUT_TOLERANCE * sqrt((double)roundings) : FLOAT_TOLERANCE;
}

static void load_piece(const struct verifier *verifier, const struct piece *piece,
		       struct npu_runner *runner)
{
	const struct network *network = &piece->model->network;
	const struct graph *graph = network->graphs[0];
	void *const *data = verifier->frame->run.data;

	for (uint32_t i = 0; i < graph->input_count; i++) {
		const struct tensor *input = piece->originals[graph->inputs[i]->id];

		memcpy(npu_runner_input(runner, i),
		       verifier->expected[input->id] ?: data[input->id], tensor_bytes(input));
	}
	for (uint32_t id = 0; id < network->tensor_count; id++)
		if (network->tensors[id]->is_state)
			memcpy(runner->frame->run.data[id], data[piece->originals[id]->id],
			       tensor_bytes(network->tensors[id]));
}

static int run_piece(const struct verifier *verifier, const struct piece *piece,
		     const char *backend, struct npu_runner **runner)
{
	struct npu_plan_options options = verifier->frame->plan->options;
	struct npu_plan *plan;
	int err;

	options.backends = backend;
	options.threads = strcmp(backend, "ref") != 0 ? options.threads : 1;
	err = npu_plan_create(piece->model, &options, &plan);
	if (err)
		return err;
	err = npu_runner_create(plan, NULL, runner);
	npu_plan_destroy(plan);
	if (err)
		return err;
	load_piece(verifier, piece, *runner);
	return npu_runner_run(*runner);
}

static int verify_layer(struct verifier *verifier, struct node *const *node)
{
	struct npu_runner *expected = NULL, *actual = NULL;
	const struct workload layer = {
		.nodes = node,
		.node_count = 1,
		.inputs = (*node)->inputs,
		.input_count = (*node)->input_count,
	};
	struct piece piece;
	int err = piece_create(&piece, &verifier->frame->plan->network, &layer, verifier->copies);

	if (!err)
		err = run_piece(verifier, &piece, "ref", &expected);
	if (!err)
		err = run_piece(verifier, &piece, verifier->step->candidate->name, &actual);
	for (uint32_t i = 0; !err && i < (*node)->output_count; i++)
		compare(verifier, (*node)->outputs[i], npu_runner_output(expected, i),
			npu_runner_output(actual, i), tolerance_of(verifier, node, 1));
	npu_runner_destroy(actual);
	npu_runner_destroy(expected);
	npu_model_destroy(piece.model);
	return err;
}

/* An integer that comes of float arithmetic within the workload may round the other way. */
static bool computes_floats(const struct workload *workload)
{
	for (uint32_t i = 0; i + 1 < workload->node_count; i++) {
		const struct node *node = workload->nodes[i];

		if (node->output_count && node->outputs[0]->type == NPU_TYPE_FLOAT32 &&
		    node->op->multiply_adds)
			return true;
	}
	return false;
}

static void compare_outputs(struct verifier *verifier)
{
	const struct workload *workload = &verifier->step->workload;
	double tolerance = tolerance_of(verifier, workload->nodes, workload->node_count);
	bool only_floats = computes_floats(workload);

	for (uint32_t i = 0; i < workload->output_count; i++) {
		const struct tensor *output = workload->outputs[i];

		/* A loop does not write the variables that nothing reads. */
		if (!output->reader_count && !output->is_output && !output->is_state)
			continue;
		if (!only_floats || output->type == NPU_TYPE_FLOAT32)
			compare(verifier, output, verifier->expected[output->id],
				verifier->frame->run.data[output->id], tolerance);
	}
}

/* A difference that no single layer shows comes of running them together. */
static int check_step(struct verifier *verifier)
{
	const struct workload *workload = &verifier->step->workload;
	uint32_t number = (uint32_t)(verifier->step - verifier->frame->plan->steps);
	int err = frame_execute(verifier->frame,
				(struct step_range){ .first = number, .end = number + 1 });

	for (uint32_t i = 0; !err && !verifier->report.differs && i < workload->node_count; i++) {
		if (workload->node_count > 1)
			err = verify_layer(verifier, &workload->nodes[i]);
		verifier->report.layers_checked += workload->nodes[i]->layer_count;
	}
	if (!err)
		compare_outputs(verifier);
	return err;
}

static void note_expected(struct verifier *verifier, const struct piece *piece,
			  struct npu_runner *reference)
{
	const struct network *network = &piece->model->network;
	const struct graph *graph = network->graphs[0];

	for (uint32_t i = 0; i < graph->output_count; i++)
		verifier->expected[piece->originals[graph->outputs[i]->id]->id] =
			npu_runner_output(reference, i);
	for (uint32_t id = 0; id < network->tensor_count; id++)
		if (network->tensors[id]->is_state)
			verifier->expected[piece->originals[id]->id] =
				reference->frame->run.data[id];
}

static void forget_expected(struct verifier *verifier, const struct piece *piece)
{
	for (uint32_t id = 0; id < piece->model->network.tensor_count; id++)
		verifier->expected[piece->originals[id]->id] = NULL;
}

static int verify_step(struct verifier *verifier)
{
	const struct npu_plan *plan = verifier->frame->plan;
	const struct workload *workload = &verifier->step->workload;
	struct npu_runner *reference = NULL;
	struct piece piece;
	int err = piece_create(&piece, &plan->network, workload, verifier->copies);

	if (!err)
		err = run_piece(verifier, &piece, "ref", &reference);
	if (!err) {
		note_expected(verifier, &piece, reference);
		err = check_step(verifier);
		forget_expected(verifier, &piece);
	}
	npu_runner_destroy(reference);
	npu_model_destroy(piece.model);
	return err;
}

/* Running it a second time would give another result, or have another effect. */
static bool has_no_reference(const struct node *node)
{
	return node->op->code == OP_CUSTOM || node->op->code == OP_NOISE;
}

static int verify_frame(struct frame *frame, void *report);

/* The report's numbers are those of the outermost plan, which has one layer list for them all. */
static int verify_deferred(struct verifier *verifier)
{
	const struct step *step = verifier->step;
	struct npu_verify_report *report = &verifier->report;
	int err = deferred_execute(verifier->frame, step->workload.nodes[0], verify_frame, report);

	if (report->differs) {
		report->workload = (size_t)(step - verifier->frame->plan->steps);
		report->layer = 0;
		for (uint32_t i = 0; i < step->workload.nodes[0]->layer_count; i++)
			if (!strcmp(step->workload.nodes[0]->layers[i]->name, report->tensor))
				report->layer = i;
	}
	return err;
}

static int verify_frame(struct frame *frame, void *report)
{
	const struct npu_plan *plan = frame->plan;
	struct arena arena = {};
	struct verifier verifier = {
		.frame = frame,
		.expected = arena_new(&arena, const void *, plan->network.tensor_count),
		.copies = arena_new(&arena, struct tensor *, plan->network.tensor_count),
		.report = *(struct npu_verify_report *)report,
	};
	int err = verifier.expected && verifier.copies ? 0 : -ENOMEM;

	for (uint32_t i = 0; !err && !verifier.report.differs && i < plan->ranges[0].end; i++) {
		verifier.step = &plan->steps[i];
		/* The application's operator is its own reference, and may have effects. */
		if (has_no_reference(verifier.step->workload.nodes[0]))
			err = frame_execute(frame, (struct step_range){ .first = i, .end = i + 1 });
		else if (verifier.step->kind == STEP_DEFERRED)
			err = verify_deferred(&verifier);
		else
			err = verify_step(&verifier);
	}
	arena_free(&arena);
	*(struct npu_verify_report *)report = verifier.report;
	return err;
}

int npu_runner_verify(struct npu_runner *runner, struct npu_verify_report *report)
{
	struct npu_verify_report whole = NPU_INIT(npu_verify_report);
	int err;

	if (async_check_idle(runner))
		return -EBUSY;
	runner_begin(runner);
	err = runner_end(runner, verify_frame(runner->frame, &whole));
	if (err)
		return err;
	return sized_write(report, &whole);
}
