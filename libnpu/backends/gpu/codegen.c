// SPDX-License-Identifier: MIT
#include "backends/gpu/codegen.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "backends/gpu/decoding.h"
#include "util/memory.h"

#define CONSTANT_ALIGNMENT 128

static const char *const type_names[] = {
	[NPU_TYPE_FLOAT32] = "float", [NPU_TYPE_UINT8] = "uchar",    [NPU_TYPE_INT8] = "char",
	[NPU_TYPE_INT16] = "short",   [NPU_TYPE_INT32] = "int",	     [NPU_TYPE_INT64] = "long",
	[NPU_TYPE_BOOL] = "uchar",    [NPU_TYPE_FLOAT16] = "ushort", [NPU_TYPE_BFLOAT16] = "ushort",
};

/* By the logarithm of their size. */
static const char *const bits_names[] = { "uchar", "ushort", "uint",   "uint2",
					  "uint4", "uint8",  "uint16", "ulong16" };

const char *opencl_type_name(enum npu_type type)
{
	return type_names[type];
}

void codegen_start(struct codegen *codegen, struct lowering *lowering, const struct node *node,
		   const char *kernel, uint32_t lanes)
{
	*codegen = (struct codegen){
		.lowering = lowering,
		.launch = { .kernel = kernel, .node = node },
		.lanes = lanes,
		.head = "",
		.parameters = "",
		.arguments = "",
	};
	weight_key_init(&codegen->key, lowering->work->gpu->device->context);
	codegen_switches(codegen, SETTINGS({ "LANES", lanes }));
}

void *codegen_room(struct codegen *codegen, size_t count, size_t element_bytes)
{
	void *room =
		codegen->err ? NULL : arena_alloc(codegen->lowering->scratch, count, element_bytes);

	if (!room)
		codegen->err = codegen->err ?: -ENOMEM;
	return room;
}

void *codegen_copy(struct codegen *codegen, const void *data, size_t bytes)
{
	void *room = codegen_room(codegen, bytes, 1);

	return room ? memcpy(room, data, bytes) : NULL;
}

const void *codegen_prepared(struct codegen *codegen, const struct node *node)
{
	struct op_prepared prepared = {};

	if (!codegen->err)
		codegen->err = node->op->prepare(node, codegen->lowering->scratch, &prepared);
	return codegen->err ? NULL : prepared.data;
}

const char *codegen_text(struct codegen *codegen, const char *format, ...)
{
	va_list args, again;
	size_t bytes;
	char *text;

	va_start(args, format);
	va_copy(again, args);
	bytes = (size_t)vsnprintf(NULL, 0, format, args) + 1;
	text = codegen_room(codegen, bytes, 1);
	if (text)
		vsnprintf(text, bytes, format, again);
	va_end(again);
	va_end(args);
	return text ?: "";
}

static void add_lines(struct codegen *codegen, const char *lines)
{
	codegen->head = codegen_text(codegen, "%s%s", codegen->head, lines);
}

void codegen_define(struct codegen *codegen, const char *name, const char *text)
{
	add_lines(codegen, codegen_text(codegen, "#define %s %s\n", name, text));
}

void codegen_switches(struct codegen *codegen, const struct setting *settings)
{
	const char *lines = "";

	for (; settings->name; settings++)
		lines = codegen_text(codegen, "%s#define %s %d\n", lines, settings->name,
				     (int)settings->value);
	add_lines(codegen, lines);
}

static const char *argument(struct codegen *codegen, int64_t value)
{
	if (codegen->launch.number_count == MAX_NUMBERS) {
		codegen->err = codegen->err ?: fail(-ENOTSUP, "the kernel has too many arguments");
		return "";
	}
	codegen->numbers[codegen->launch.number_count] = (int32_t)value;
	return codegen_text(codegen, "numbers.list[%u]", codegen->launch.number_count++);
}

const char *codegen_int(struct codegen *codegen, int64_t value)
{
	if (codegen->lowering->traits->specialises)
		return codegen_text(codegen, "((int)%d)", (int32_t)value);
	return argument(codegen, value);
}

const char *codegen_length(struct codegen *codegen, int64_t value)
{
	return (codegen->lowering->has_sequences ? argument : codegen_int)(codegen, value);
}

static void define_all(struct codegen *codegen, const struct setting *settings,
		       const char *(*expression)(struct codegen *codegen, int64_t value))
{
	const char *lines = "";

	for (; settings->name; settings++)
		lines = codegen_text(codegen, "%s#define %s %s\n", lines, settings->name,
				     expression(codegen, settings->value));
	add_lines(codegen, lines);
}

void codegen_numbers(struct codegen *codegen, const struct setting *settings)
{
	define_all(codegen, settings, codegen_int);
}

void codegen_lengths(struct codegen *codegen, const struct setting *settings)
{
	define_all(codegen, settings, codegen_length);
}

void codegen_variables(struct codegen *codegen, const struct setting *settings)
{
	define_all(codegen, settings, argument);
}

const char *codegen_float(struct codegen *codegen, float value)
{
	return codegen_text(codegen, "as_float(%s)", codegen_int(codegen, float_bits(value)));
}

/* A GPU has no instruction for it, so a division by an argument would take hundreds of cycles. */
static const char *quotient_by(struct codegen *codegen, size_t divisor)
{
	const uint32_t shift = divisor > 1 ? 64 - (uint32_t)__builtin_clzl(divisor - 1) : 0;
	const char *multiplier =
		argument(codegen, (int64_t)DIV_ROUND_UP((uint64_t)1 << (31 + shift), divisor));

	return codegen_text(codegen, "quotient(at, %s, %s)", multiplier, argument(codegen, shift));
}

/* Each step along an axis also takes back a whole run of the next, so no remainder is needed. */
static const char *index_by_arguments(struct codegen *codegen, const struct view *view,
				      const char *sum)
{
	size_t inner = 1;
	int64_t run = 0;

	for (uint32_t axis = view->rank; axis--; inner *= view->dims[axis]) {
		if (view->strides[axis] || run) {
			const char *steps =
				axis + 1 < view->rank ? quotient_by(codegen, inner) : "(at)";

			sum = codegen_text(codegen, "%s + %s * %s", sum, steps,
					   argument(codegen, view->strides[axis] - run));
		}
		run = view->strides[axis] * (int64_t)view->dims[axis];
	}
	return sum;
}

static const char *index_by_numbers(struct codegen *codegen, const struct view *view,
				    const char *sum)
{
	size_t inner = 1;

	for (uint32_t axis = view->rank; axis--; inner *= view->dims[axis]) {
		const char *place = "(at)";

		if (!view->strides[axis])
			continue;
		if (axis + 1 < view->rank)
			place = codegen_text(codegen, "(at) / %s",
					     codegen_int(codegen, (int64_t)inner));
		if (axis)
			place = codegen_text(codegen, "%s %% %s", place,
					     codegen_int(codegen, (int64_t)view->dims[axis]));
		sum = codegen_text(codegen, "%s + %s * %s", sum, place,
				   codegen_int(codegen, view->strides[axis]));
	}
	return sum;
}

const char *codegen_index(struct codegen *codegen, const struct view *view)
{
	const struct lowering *lowering = codegen->lowering;
	const char *first = view->offset ? codegen_length(codegen, view->offset) : "0";

	return codegen_text(codegen, "(%s)",
			    lowering->has_sequences || !lowering->traits->specialises ?
				    index_by_arguments(codegen, view, first) :
				    index_by_numbers(codegen, view, first));
}

uint32_t lanes_within(const struct view *view, uint32_t most)
{
	const uint32_t last = view->rank - 1;
	uint32_t lanes = power_dividing(view->dims[last] | (size_t)view->offset, most);

	for (uint32_t axis = 0; axis < last; axis++)
		lanes = power_dividing((size_t)view->strides[axis], lanes);
	return view->strides[last] == 1 ? lanes : 1;
}

static void add_parameter(struct codegen *codegen, const char *type, const char *name)
{
	const char *comma = *codegen->arguments ? ", " : "";

	codegen->parameters =
		codegen_text(codegen, "%s%s%s %s", codegen->parameters, comma, type, name);
	codegen->arguments = codegen_text(codegen, "%s%s%s", codegen->arguments, comma, name);
}

/* Between a stored element and its value. */
struct conversion {
	const char *reading, *writing;
};

static struct conversion conversion_of(enum npu_type type)
{
	if (type == NPU_TYPE_FLOAT16)
		return (struct conversion){ .reading = "from_half", .writing = "to_half" };
	if (type == NPU_TYPE_BFLOAT16)
		return (struct conversion){ .reading = "from_bfloat", .writing = "to_bfloat" };
	return (struct conversion){ .reading = type == NPU_TYPE_BOOL ? "!!" : "", .writing = "" };
}

void codegen_pack(struct codegen *codegen, const char *name, enum npu_type type, uint32_t lanes)
{
	const char *bits = bits_names[__builtin_ctzl(npu_type_size(type) * lanes)];
	const struct conversion conversion = conversion_of(type);

	add_lines(codegen, codegen_text(codegen,
					"typedef %s %s_bits;\n"
					"typedef union { %s bits; %s lanes[%u]; } %s_pack;\n"
					"#define %s_value(x) %s(x)\n#define %s_element(x) %s(x)\n"
					"#define %s_LANES %u\n",
					bits, name, bits, type_names[type], lanes, name, name,
					conversion.reading, name, conversion.writing, name, lanes));
}

static void add_constant(struct codegen *codegen, const char *name, const char *type,
			 struct constant constant)
{
	const size_t start = codegen->constant_bytes;
	const int64_t place = (int64_t)(start / sizeof(cl_uint4));

	constant.offset = start;
	constant.next = codegen->constants;
	codegen->constants = codegen_copy(codegen, &constant, sizeof(constant));
	codegen->constant_bytes += ROUND_UP(constant.bytes, CONSTANT_ALIGNMENT);
	weight_key_add(&codegen->key, constant.bytes);
	add_lines(
		codegen,
		codegen_text(codegen,
			     "typedef %s %s_t;\n#define %s ((global const %s *)(constants + %s))\n",
			     type, name, name, type,
			     codegen->has_shaped_constants ? codegen_length(codegen, place) :
							     codegen_int(codegen, place)));
}

void codegen_vectors(struct codegen *codegen, const char *name, const char *type, const void *data,
		     size_t bytes)
{
	if (codegen->err)
		return;
	weight_key_add_bytes(&codegen->key, data, bytes);
	add_constant(
		codegen, name, type,
		(struct constant){ .bytes = bytes, .params = codegen_copy(codegen, data, bytes) });
}

void codegen_weights(struct codegen *codegen, const char *name, const char *type,
		     struct constant constant)
{
	codegen->has_weights = true;
	weight_key_add(&codegen->key, (uintptr_t)constant.fill);
	add_constant(codegen, name, type, constant);
}

void codegen_array(struct codegen *codegen, const char *name, enum npu_type type, const void *data,
		   size_t count)
{
	codegen_vectors(codegen, name, type_names[type], data, count * npu_type_size(type));
	codegen_pack(codegen, name, type, codegen->lanes);
}

static void add_operand(struct codegen *codegen, struct launch_operand operand)
{
	struct launch *launch = &codegen->launch;

	if (launch->operand_count == MAX_OPERANDS)
		codegen->err = codegen->err ?: fail(-ENOTSUP, "the kernel has too many operands");
	else
		launch->operands[launch->operand_count++] = operand;
}

size_t report_reserve(struct gpu_workload *work, size_t words)
{
	/* A journal's pieces are aligned. */
	const size_t start = work->report.bytes ?: sizeof(cl_uint4);

	work->report.bytes = start + ROUND_UP(words * sizeof(cl_uint), sizeof(cl_uint4));
	return start / sizeof(cl_uint);
}

size_t codegen_report(struct codegen *codegen, size_t words)
{
	struct gpu_workload *work = codegen->lowering->work;

	add_parameter(codegen, "global uint *qualifier", "report");
	add_operand(codegen, (struct launch_operand){ .tensor = work->report.tensor });
	return report_reserve(work, words);
}

/* Defines the name as a place in the state's buffer, and gives the name of that. */
static const char *define_window(struct codegen *codegen, const char *name, const char *pointer,
				 const struct cache_window *window)
{
	const char *state = codegen_text(codegen, "%s_state", name);
	const char *start = argument(codegen, window->start);

	if (window->row_length)
		start = codegen_text(codegen, "%s - *(global const int *)%s * %s", start, state,
				     codegen_int(codegen, window->row_length));
	codegen_define(
		codegen, name,
		codegen_text(codegen, "((%s)((global uint4 *)%s + (%s)))", pointer, state, start));
	return state;
}

static void add_tensor(struct codegen *codegen, const char *name, const struct tensor *tensor,
		       bool is_written)
{
	const struct cache_window *window = window_holding(codegen->lowering, tensor);
	const size_t start = window ? window->start * sizeof(cl_uint4) : 0;
	enum npu_type type = stored_type(codegen->lowering, tensor);
	const char *pointer = codegen_text(codegen, "global %s%s *", is_written ? "" : "const ",
					   type_names[type]);

	add_lines(codegen, codegen_text(codegen, "typedef %s %s_t;\n", type_names[type], name));
	add_parameter(codegen, codegen_text(codegen, "%squalifier", pointer),
		      window ? define_window(codegen, name, pointer, window) : name);
	codegen_pack(codegen, name, type, codegen->lanes);
	add_operand(codegen, (struct launch_operand){
				     .tensor = home_of(codegen->lowering, tensor),
				     .bytes = start + tensor_elements(tensor) * npu_type_size(type),
				     .is_written = is_written,
				     .is_window = window,
			     });
}

void codegen_read(struct codegen *codegen, const char *name, const struct tensor *tensor)
{
	if (!tensor->data) {
		add_tensor(codegen, name, tensor, false);
		return;
	}
	weight_key_add_constant(&codegen->key, tensor);
	add_constant(codegen, name, type_names[tensor->type],
		     (struct constant){ .source = tensor,
					.bytes = tensor_bytes(tensor),
					.params = tensor->data });
	codegen_pack(codegen, name, tensor->type, codegen->lanes);
	/* A mask or a table of positions may have been folded for this length. */
	codegen->has_shaped_constants = true;
}

void codegen_write(struct codegen *codegen, const char *name, const struct tensor *tensor)
{
	add_tensor(codegen, name, tensor, true);
}

/* Gives the name to the copy that follows the last operand, which has those floats. */
static void define_rounded(struct codegen *codegen, const char *name, const char *floats,
			   const struct tensor *tensor)
{
	const size_t start = ROUND_UP(tensor_elements(tensor), CONSTANT_ALIGNMENT / sizeof(float));
	struct launch *launch = &codegen->launch;

	if (codegen->err)
		return;
	launch->operands[launch->operand_count - 1].bytes =
		start * sizeof(float) + tensor_elements(tensor) * sizeof(cl_ushort);
	add_lines(codegen, codegen_text(codegen, "typedef ushort %s_t;\n", name));
	codegen_define(codegen, name,
		       codegen_text(codegen, "((global ushort *)(%s + %s))", floats,
				    codegen_length(codegen, (int64_t)start)));
	codegen_pack(codegen, name, NPU_TYPE_BFLOAT16, codegen->lanes);
}

void codegen_write_rounded(struct codegen *codegen, const struct tensor *out)
{
	define_rounded(codegen, "rounded_out", "out", out);
}

void codegen_read_rounded(struct codegen *codegen, const char *name, const struct tensor *tensor)
{
	add_tensor(codegen, "unrounded", tensor, false);
	define_rounded(codegen, name, "unrounded", tensor);
}

uint32_t codegen_unrolling(const struct codegen *codegen, size_t turns, uint32_t most)
{
	return codegen->lowering->traits->specialises ? (uint32_t)MIN(turns, most) : 1;
}

static int fill_constant(struct weight_cache *cache, const struct constant *constant,
			 struct arena *arena, char *all)
{
	int err = constant->source ? weights_pin(cache, constant->source) : 0;

	if (err)
		return err;
	if (constant->fill)
		err = constant->fill(constant->params, arena, all + constant->offset);
	else
		memcpy(all + constant->offset, constant->params, constant->bytes);
	if (constant->source)
		weights_unpin(cache, constant->source);
	return err;
}

/* There is an arena only if the buffer is the cache's. */
static int upload(void *user, struct arena *arena, const void **buffer)
{
	const struct codegen *codegen = user;
	const struct gpu *gpu = codegen->lowering->work->gpu;
	struct arena temporary = {};
	char *all = arena_alloc(&temporary, codegen->constant_bytes, 1);
	int err = all ? memory_charge(codegen->constant_bytes) : -ENOMEM;
	cl_int status;

	for (const struct constant *next = codegen->constants; next && !err; next = next->next)
		err = fill_constant(gpu->config->weights, next, &temporary, all);
	if (!err) {
		*buffer = opencl.CreateBuffer(gpu->device->context,
					      CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR,
					      codegen->constant_bytes, all, &status);
		err = opencl_check(status, "cannot hold the constants");
	}
	if (!err && arena)
		weight_cache_count_outside(gpu->config->weights, codegen->constant_bytes);
	arena_free(&temporary);
	return err;
}

static void release_buffer(const void *buffer)
{
	if (!opencl_is_inherited())
		opencl.ReleaseMemObject((cl_mem)buffer);
}

/* The model keeps only weights, and not those of the many tilings that tuning tries. */
static void pass_constants(struct codegen *codegen)
{
	const struct backend_config *config = codegen->lowering->work->gpu->config;
	struct launch *launch = &codegen->launch;
	const void *buffer;

	add_parameter(codegen, "global const uint4 *qualifier", "constants");
	if (codegen->err)
		return;
	launch->owns_constants = !codegen->has_weights || codegen->key.is_private ||
				 config->options->flags & NPU_PLAN_TUNE;
	if (launch->owns_constants)
		codegen->err = upload(codegen, NULL, &buffer);
	else
		codegen->err = weight_cache_hold(config->weights, &codegen->key, upload,
						 release_buffer, codegen, &buffer);
	launch->constants = codegen->err ? NULL : (cl_mem)buffer;
}

static void pass_numbers(struct codegen *codegen)
{
	struct launch *launch = &codegen->launch;

	add_lines(codegen, codegen_text(codegen, "struct numbers { int list[%u]; };\n",
					launch->number_count));
	add_parameter(codegen, "struct numbers", "numbers");
	launch->numbers = arena_copy(codegen->lowering->work->gpu->config->arena, codegen->numbers,
				     launch->number_count * sizeof(int32_t));
	if (!launch->numbers)
		codegen->err = -ENOMEM;
}

const char *instructions_of(const struct gpu_traits *traits)
{
	return traits->dot == GPU_DOT_PTX ? opencl_ptx : opencl_portable;
}

int codegen_end(struct codegen *codegen, const char *const *texts, size_t groups, size_t group_size)
{
	struct gpu_workload *work = codegen->lowering->work;
	const struct gpu_traits *traits = codegen->lowering->traits;
	struct launch *launch = &codegen->launch;
	const char *body = opencl_finish;

	if (codegen->constants)
		pass_constants(codegen);
	if (launch->number_count)
		pass_numbers(codegen);
	codegen_define(codegen, "DECLARATIONS(qualifier)", codegen->parameters);
	codegen_define(codegen, "ARGUMENTS", codegen->arguments);
	for (; *texts; texts++)
		body = codegen_text(codegen, "%s%s", body, *texts);
	if (launch->link_items)
		launch->part_source =
			codegen_text(codegen, "%s%s%s", codegen->head, body, opencl_link);
	if (codegen->is_leg) {
		launch->part_source = codegen_text(codegen, "%s%s", codegen->head, body);
		codegen_define(codegen, "LEG_NAME", launch->kernel);
		body = codegen_text(codegen, "%s%s%s", opencl_turn, body, opencl_leg);
	}
	codegen_switches(codegen, SETTINGS({ "GROUP_SIZE", (int64_t)group_size },
					   { "HAS_KHRONOS_DOT", traits->dot == GPU_DOT_KHRONOS },
					   { "HAS_ARM_DOT", traits->dot == GPU_DOT_ARM }));
	launch->source = codegen_text(codegen, "%s%s%s%s", codegen->head, opencl_common,
				      instructions_of(traits), body);
	launch->groups = groups;
	launch->group_size = group_size;
	/* A failed launch is listed too, so that its constants are released with the others. */
	work->launches[work->launch_count++] = *launch;
	return codegen->err;
}

int codegen_end_items(struct codegen *codegen, const char *const *texts, size_t elements)
{
	size_t group_size = MIN(ITEMS_IN_GROUP, codegen->lowering->traits->group_size);
	size_t items = elements / codegen->lanes;

	codegen_lengths(codegen, SETTINGS({ "ITEMS", (int64_t)items }));
	return codegen_end(codegen, texts, DIV_ROUND_UP(items, group_size), group_size);
}

int codegen_end_link(struct codegen *codegen, const char *const *texts, size_t elements)
{
	codegen->launch.link_items =
		codegen->lowering->keeps_links_apart ? SIZE_MAX : elements / codegen->lanes;
	return codegen_end_items(codegen, texts, elements);
}

int codegen_end_leg(struct codegen *codegen, const char *const *texts, size_t groups,
		    size_t group_size)
{
	codegen->is_leg = true;
	return codegen_end(codegen, texts, groups, group_size);
}

int codegen_end_teams(struct codegen *codegen, const char *const *texts, size_t results,
		      struct team team)
{
	const uint32_t most = codegen->lowering->traits->group_size;
	const uint32_t group_size = MAX(MIN(ITEMS_IN_GROUP, most), team.size);
	const uint32_t teams = group_size / team.size;

	codegen_switches(codegen, SETTINGS({ "TEAM", team.size },
					   { "TEAM_STEP", team.reads_along ? 1 : teams }));
	codegen_lengths(codegen, SETTINGS({ "ITEMS", (int64_t)results }));
	return codegen_end(codegen, texts, DIV_ROUND_UP(results, teams), group_size);
}
