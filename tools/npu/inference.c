/* SPDX-License-Identifier: MIT */
#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "command.h"
#include "progress.h"
#include "report.h"
#include "inference.h"
#include "tensor.h"
#include "text.h"
#include "workload.h"

#define MAX_FALLBACK_NOTES 8
#define MAX_LISTED_INPUTS 6

enum {
	OPTION_DEVICE = 256,
	OPTION_STRICT,
	OPTION_ISA,
	OPTION_SCHEDULER,
	OPTION_FP16,
	OPTION_TUNE,
	OPTION_SHAPE,
	OPTION_SIGNATURE,
	OPTION_PRIORITY,
	OPTION_MAX_MEMORY,
	OPTION_MAX_ITERATIONS,
};

static bool parse_dims(const char *text, struct npu_shape *shape)
{
	char *end;

	do {
		long long dim = strtoll(text, &end, 10);

		if (end == text || dim < 1 || dim > INT32_MAX || shape->rank == NPU_MAX_RANK)
			return false;
		shape->dims[shape->rank++] = (int32_t)dim;
		text = end + 1;
	} while (*end == ',' || *end == 'x');
	return !*end;
}

static void add_shape(const struct argp_state *state, struct inference *inference, char *arg)
{
	size_t index = inference->plan_options.shape_count++;
	char *equals = strrchr(arg, '=');

	if (!equals || !parse_dims(equals + 1, &inference->shapes[index].shape))
		usage_error(
			state,
			"--shape takes an input and up to %d positive sizes, as in 0=1x320x320x3, not '%s'",
			NPU_MAX_RANK, arg);
	*equals = '\0';
	inference->shape_inputs[index] = arg;
	inference->given_shapes++;
}

/* A terminal gets a bar, and a log one line. */
static void show_progress(void *user, size_t done, size_t total)
{
	if (!done)
		report("note: compiling %zu GPU kernels; later runs find them in the cache", total);
	if (done < total)
		progress_show(done, total);
	else
		progress_hide();
}

/* The library uses one that needs the kernel's permission, such as AMX, only when it is named. */
static const char *highest_isa(void)
{
	size_t index = 0;

	while (npu_isa_name(index + 1))
		index++;
	return npu_isa_name(index);
}

static void init_inference(struct inference *inference, int argc)
{
	inference->shapes = allocate(argc, sizeof(*inference->shapes));
	inference->shape_inputs = allocate(argc, sizeof(*inference->shape_inputs));
	inference->model_options = NPU_INIT(npu_model_options);
	inference->plan_options =
		NPU_INIT(npu_plan_options, .backends = "npu,cpu", .isa = highest_isa(),
			 .shapes = inference->shapes, .progress = show_progress);
}

static error_t parse_option(int key, char *arg, struct argp_state *state)
{
	static const char *const schedulers[] = { "single", "pool", "openmp", NULL };
	/* In the order of enum npu_priority. */
	static const char *const priorities[] = { "normal", "low", "high", NULL };
	struct inference *inference = state->input;
	struct npu_plan_options *plan = &inference->plan_options;

	switch (key) {
	case ARGP_KEY_INIT:
		init_inference(inference, state->argc);
		break;
	case ARGP_KEY_ARG:
		if (inference->path)
			usage_error(state, "one model at a time: '%s' is an argument too many",
				    arg);
		inference->path = arg;
		break;
	case ARGP_KEY_NO_ARGS:
		usage_error(state, "name a model");
	case 'b':
		plan->backends = arg;
		break;
	case 't':
		plan->threads = parse_count(state, "--threads", arg, 1, NPU_MAX_THREADS);
		break;
	case OPTION_DEVICE:
		plan->device = arg;
		break;
	case OPTION_STRICT:
		plan->flags |= NPU_PLAN_STRICT;
		break;
	case OPTION_ISA:
		plan->isa = arg;
		break;
	case OPTION_SCHEDULER:
		plan->scheduler = schedulers[parse_choice(state, "--scheduler", arg, schedulers)];
		break;
	case OPTION_FP16:
		plan->flags |= NPU_PLAN_FP16;
		break;
	case OPTION_TUNE:
		plan->flags |= NPU_PLAN_TUNE;
		break;
	case OPTION_SHAPE:
		add_shape(state, inference, arg);
		break;
	case OPTION_SIGNATURE:
		inference->model_options.signature = arg;
		break;
	case OPTION_PRIORITY:
		plan->priority = parse_choice(state, "--priority", arg, priorities);
		break;
	case OPTION_MAX_MEMORY:
		plan->max_tensor_memory = parse_limit(state, "--max-memory", arg);
		break;
	case OPTION_MAX_ITERATIONS:
		plan->max_iterations = parse_limit(state, "--max-iterations", arg);
		break;
	default:
		return ARGP_ERR_UNKNOWN;
	}
	return 0;
}

const struct argp inference_argp = {
	.parser = parse_option,
	.args_doc = "MODEL",
	.options =
		(const struct argp_option[]){
			{ "backend", 'b', "LIST", 0,
			  "order of preference among npu, npu:gpu, gpu, gpu:K, cpu and ref (npu,cpu); cpu and ref close every list" },
			{ "strict", OPTION_STRICT, NULL, 0,
			  "fail if an operator leaves the first back end" },
			{ "device", OPTION_DEVICE, "PATH", 0, "the device node to open" },
			{ "priority", OPTION_PRIORITY, "LEVEL", 0,
			  "low, normal or high, in the device's queue" },
			{ "threads", 't', "N", 0,
			  "CPU threads (as many as affinity and quota allow)" },
			{ "scheduler", OPTION_SCHEDULER, "NAME", 0,
			  "single, pool (the default) or openmp" },
			{ "isa", OPTION_ISA, "NAME", 0,
			  "the highest instruction set to use; 'npu devices' lists them" },
			{ "fp16", OPTION_FP16, NULL, 0,
			  "let float models compute in half precision" },
			{ "tune", OPTION_TUNE, NULL, 0,
			  "time tile sizes on the GPU, and keep the best for later runs" },
			{ "shape", OPTION_SHAPE, "K=DIMS", 0,
			  "a new shape for the input with this number or name, as in 0=4x224x224x3" },
			{ "signature", OPTION_SIGNATURE, "NAME", 0,
			  "the model's entry point to use" },
			{ "max-memory", OPTION_MAX_MEMORY, "SIZE", 0,
			  "the most bytes that the tensors may take, such as 8G, or none" },
			{ "max-iterations", OPTION_MAX_ITERATIONS, "N", 0,
			  "the most iterations of the model's loops in one run, or none" },
			{ 0 } },
};

int inference_find_input(const struct inference *inference, const char *name)
{
	char *end;
	unsigned long number = strtoul(name, &end, 10);

	if (isdigit((uint8_t)*name) && !*end && number < npu_model_input_count(inference->model))
		return (int)number;
	return npu_model_find_input(inference->model, name);
}

int inference_fail_no_input(const struct inference *inference, const char *name)
{
	char list[1024] = "";

	for (size_t i = 0; i < npu_model_input_count(inference->model); i++) {
		struct npu_tensor_info info = NPU_INIT(npu_tensor_info);

		npu_model_input_info(inference->model, i, &info);
		append(list, sizeof(list), "%s%zu '%s'", i ? ", " : "", i,
		       shorten_name(tensor_name(&info)).text);
	}
	return fail("the model has no input '%s'; it has %s", name, *list ? list : "none");
}

int inference_load(struct inference *inference)
{
	if (check_npu(npu_model_load_file(inference->path, &inference->model_options,
					  &inference->model)))
		return -1;
	for (size_t i = 0; i < inference->plan_options.shape_count; i++) {
		int input = inference_find_input(inference, inference->shape_inputs[i]);

		if (input < 0)
			return inference_fail_no_input(inference, inference->shape_inputs[i]);
		inference->shapes[i].input = input;
	}
	return 0;
}

static bool has_shape(const struct inference *inference, size_t count, size_t input)
{
	for (size_t i = 0; i < count; i++)
		if (inference->shapes[i].input == input)
			return true;
	return false;
}

bool inference_has_given_shape(const struct inference *inference, size_t input)
{
	return has_shape(inference, inference->given_shapes, input);
}

void inference_add_shape(struct inference *inference, size_t input, struct npu_shape shape)
{
	struct npu_plan_options *options = &inference->plan_options;

	inference->shapes = must_have(reallocarray(inference->shapes, options->shape_count + 1,
						   sizeof(*inference->shapes)));
	inference->shapes[options->shape_count++] =
		(struct npu_input_shape){ .input = (uint32_t)input, .shape = shape };
	options->shapes = inference->shapes;
}

/* A model need not make sense with 1 in each open dimension. */
static void report_open_inputs(const struct inference *inference)
{
	char list[1024] = "";
	size_t count = 0;

	for (size_t i = 0; i < npu_model_input_count(inference->model); i++) {
		const struct npu_tensor_info info = inference_declared_input(inference, i);

		if (!info.unknown_dims ||
		    has_shape(inference, inference->plan_options.shape_count, i) ||
		    count++ >= MAX_LISTED_INPUTS)
			continue;
		append(list, sizeof(list), "%s'%s' [", *list ? ", " : "",
		       shorten_name(tensor_name(&info)).text);
		for (uint32_t k = 0; k < info.shape.rank; k++)
			append(list, sizeof(list), info.unknown_dims >> k & 1 ? "%s?" : "%s%d",
			       k ? "," : "", info.shape.dims[k]);
		append(list, sizeof(list), "]");
	}
	if (count > MAX_LISTED_INPUTS)
		append(list, sizeof(list), " and %zu more", count - MAX_LISTED_INPUTS);
	if (count)
		report("note: open dimensions are 1 until --shape NAME=DIMS gives their sizes: %s",
		       list);
}

int inference_plan(struct inference *inference)
{
	const int err =
		npu_plan_create(inference->model, &inference->plan_options, &inference->plan);

	if (!check_npu(err))
		return 0;
	if (err == -EINVAL)
		report_open_inputs(inference);
	inference->plan_options.shape_count = inference->given_shapes;
	return -1;
}

void inference_close(struct inference *inference)
{
	npu_runner_destroy(inference->runner);
	npu_plan_destroy(inference->plan);
	npu_model_destroy(inference->model);
	free(inference->shapes);
	free(inference->shape_inputs);
}

struct npu_tensor_info inference_declared_input(const struct inference *inference, size_t index)
{
	struct npu_tensor_info info = NPU_INIT(npu_tensor_info);

	npu_model_input_info(inference->model, index, &info);
	for (size_t i = 0; i < inference->given_shapes; i++) {
		if (inference->shapes[i].input == index) {
			tensor_set_shape(&info, &inference->shapes[i].shape);
			info.unknown_dims = 0;
		}
	}
	return info;
}

struct npu_tensor_info inference_input(const struct inference *inference, size_t index)
{
	struct npu_tensor_info info = NPU_INIT(npu_tensor_info);

	if (inference->runner)
		npu_runner_input_info(inference->runner, index, &info);
	else
		npu_plan_input_info(inference->plan, index, &info);
	return info;
}

struct npu_tensor_info inference_output(const struct inference *inference, size_t index)
{
	struct npu_tensor_info info = NPU_INIT(npu_tensor_info);

	if (inference->runner)
		npu_runner_output_info(inference->runner, index, &info);
	else
		npu_plan_output_info(inference->plan, index, &info);
	return info;
}

static bool is_first_backend(const struct inference *inference, const char *backend)
{
	const char *list = inference->plan_options.backends;
	size_t length = strcspn(list, ",");

	return length == strlen(backend) && !strncmp(list, backend, length);
}

/* A reason may end with a note, which is known by its start and some words in it. */
static void report_note(const struct placements *placements, const char *start, const char *words)
{
	for (size_t i = 0; i < placements->count; i++) {
		const char *note = strstr(placements->items[i].reason, start);

		if (note && strstr(note, words)) {
			report("note: %s", note);
			return;
		}
	}
}

void inference_report_plan(const struct inference *inference, const struct npu_plan *plan,
			   const char *during_run)
{
	struct placements placements = placements_of(plan);
	size_t notes = 0, others = 0;

	for (size_t i = 0; i < placements.count; i++) {
		const struct placement *placement = &placements.items[i];

		if (is_first_backend(inference, placement->backend))
			continue;
		if (notes++ < MAX_FALLBACK_NOTES)
			report("note: %zu of %zu operators fell back to %s (%s)", placement->layers,
			       placements.layers, placement->backend, placement->reason);
		else
			others += placement->layers;
	}
	if (others)
		report("note: %zu more fell back; 'npu plan' gives every reason", others);
	report_note(&placements, "only ", " threads run");
	report_note(&placements, "kernels cannot ", "be cached");
	if (during_run)
		report("note: the device's work moved to the CPU: %s", during_run);
	free(placements.items);
}

void inference_report_fallbacks(const struct inference *inference)
{
	inference_report_plan(inference, npu_runner_plan(inference->runner),
			      npu_runner_fallback(inference->runner));
}
