/* SPDX-License-Identifier: MIT */
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>

#include <npu/npu.h>

#include "command.h"
#include "driver.h"
#include "json.h"
#include "report.h"
#include "text.h"

enum {
	OPTION_JSON = 256,
	OPTION_DEVICE
};

struct listing {
	const char *only; /* the one node to show */
	struct json_object *root; /* NULL: print text */
	struct json_object *devices;
};

static error_t parse_option(int key, char *arg, struct argp_state *state)
{
	struct listing *listing = state->input;

	switch (key) {
	case OPTION_JSON:
		listing->root = listing->root ? listing->root : json_new();
		return 0;
	case OPTION_DEVICE:
		listing->only = arg;
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static const struct argp devices_argp = {
	.doc = "Lists the accelerators with their engines, the GPUs, and the instruction sets of this CPU.",
	.parser = parse_option,
	.options =
		(const struct argp_option[]){
			{ "device", OPTION_DEVICE, "PATH", 0, "show this device node only" },
			{ "json", OPTION_JSON, NULL, 0, "print one JSON object" },
			{ 0 } },
};

static struct npu_engine_info engine_get(const struct npu_device *device, size_t index)
{
	struct npu_engine_info engine = NPU_INIT(npu_engine_info);

	npu_device_engine_info(device, index, &engine);
	return engine;
}

/* NULL for a bit that is clear, or that stands for a type newer than the library. */
static const char *engine_type(const struct npu_engine_info *engine, unsigned int bit)
{
	return engine->types >> bit & 1 ? npu_type_name(bit) : NULL;
}

static struct driver_line transport_of(const struct npu_device_info *info)
{
	struct driver_line transport = driver_node_attribute(info->path, "transport");

	/* A module of version 1.0 has one, and does not name it. */
	return *transport.text ? transport : (struct driver_line){ "ivshmem" };
}

static void print_device(const struct npu_device *device, const struct npu_device_info *info)
{
	text_print(stdout, info->path);
	printf(": protocol %u, %" PRIu64 " of %" PRIu64 " MiB used, job timeout %u ms, %u resets\n",
	       info->protocol_version, info->memory_used >> MIB_SHIFT,
	       info->memory_bytes >> MIB_SHIFT, info->job_timeout_ms, info->reset_count);
	printf("  over %s; this user holds %" PRIu64 " of %" PRIu64 " MiB for buffers, %" PRIu64
	       " of %" PRIu64 " MiB for programs\n",
	       transport_of(info).text, info->memory_charged >> MIB_SHIFT,
	       info->memory_quota >> MIB_SHIFT, info->program_charged >> MIB_SHIFT,
	       info->program_quota >> MIB_SHIFT);
	for (size_t i = 0; i < info->engine_count; i++) {
		struct npu_engine_info engine = engine_get(device, i);

		printf("  --backend %s: ", engine.backend);
		text_print(stdout, engine.description);
		printf("\n    %zu operators in", engine.operator_count);
		for (unsigned int bit = 0; bit < sizeof(engine.types) * CHAR_BIT; bit++)
			if (engine_type(&engine, bit))
				printf(" %s", engine_type(&engine, bit));
		putchar('\n');
	}
}

static void add_engine_json(struct json_object *object, struct npu_engine_info engine)
{
	struct json_object *types, *operators;

	json_add_text(object, "name", engine.name);
	json_add_text(object, "backend", engine.backend);
	json_add_text(object, "description", engine.description);
	json_add_integer(object, "program_version", engine.program_version);
	types = json_add_array(object, "types");
	for (unsigned int bit = 0; bit < sizeof(engine.types) * CHAR_BIT; bit++)
		if (engine_type(&engine, bit))
			json_add_text(types, NULL, engine_type(&engine, bit));
	operators = json_add_array(object, "operators");
	for (size_t i = 0; i < engine.operator_count; i++)
		json_add_text(operators, NULL, engine.operators[i]);
}

static void add_device_json(struct json_object *object, const struct npu_device *device,
			    const struct npu_device_info *info)
{
	struct json_object *engines;

	json_add_text(object, "path", info->path);
	json_add_text(object, "transport", transport_of(info).text);
	json_add_integer(object, "protocol_version", info->protocol_version);
	json_add_integer(object, "memory_bytes", (int64_t)info->memory_bytes);
	json_add_integer(object, "memory_used", (int64_t)info->memory_used);
	json_add_integer(object, "memory_quota", (int64_t)info->memory_quota);
	json_add_integer(object, "program_quota", (int64_t)info->program_quota);
	json_add_integer(object, "memory_charged", (int64_t)info->memory_charged);
	json_add_integer(object, "program_charged", (int64_t)info->program_charged);
	json_add_integer(object, "job_timeout_ms", info->job_timeout_ms);
	json_add_integer(object, "stall_timeout_ms", info->stall_timeout_ms);
	json_add_integer(object, "reset_count", info->reset_count);
	engines = json_add_array(object, "engines");
	for (size_t i = 0; i < info->engine_count; i++)
		add_engine_json(json_add_object(engines, NULL), engine_get(device, i));
}

static int list_device(const struct listing *listing, const char *path)
{
	struct npu_device_info info = NPU_INIT(npu_device_info);
	struct npu_device *device;
	int err;

	if (path && driver_node_is_wedged(path))
		return fail("%s is wedged: npud does not answer, and the driver keeps trying",
			    path);
	if (check_npu(npu_device_open(path, &device)))
		return -1;
	err = check_npu(npu_device_query(device, &info));
	if (!err && listing->root)
		add_device_json(json_add_object(listing->devices, NULL), device, &info);
	else if (!err)
		print_device(device, &info);
	npu_device_close(device);
	return err;
}

static int list_devices(const struct listing *listing)
{
	char path[PATH_MAX];
	size_t count = 0;
	int err = 0;

	if (listing->only)
		return list_device(listing, listing->only);
	for (; !npu_device_path(count, path, sizeof(path)); count++)
		err |= list_device(listing, path);
	/* Having none is no failure, but the attempt to open one says why. */
	if (!count)
		list_device(listing, NULL);
	return err;
}

static void print_gpu(size_t index, const struct npu_gpu_info *gpu)
{
	char line[1024] = "";

	append(line, sizeof(line), "gpu:%zu: %s (%s %s), %u compute units, %" PRIu64 " MiB", index,
	       gpu->name, gpu->platform, gpu->driver_version, gpu->compute_units,
	       gpu->memory_bytes >> MIB_SHIFT);
	if (*gpu->fast_paths)
		append(line, sizeof(line), ", fast paths %s", gpu->fast_paths);
	text_print(stdout, line);
	puts(gpu->flags & NPU_GPU_IS_CPU ? ", on this CPU" : "");
}

static void add_gpu_json(struct json_object *object, const struct npu_gpu_info *gpu)
{
	json_add_text(object, "name", gpu->name);
	json_add_text(object, "kind", gpu->flags & NPU_GPU_IS_CPU ? "cpu" : "gpu");
	json_add_text(object, "platform", gpu->platform);
	json_add_text(object, "driver_version", gpu->driver_version);
	json_add_text(object, "fast_paths", gpu->fast_paths);
	json_add_integer(object, "compute_units", gpu->compute_units);
	json_add_integer(object, "memory_bytes", (int64_t)gpu->memory_bytes);
}

static void list_gpus(struct json_object *root)
{
	struct json_object *array = root ? json_add_array(root, "gpus") : NULL;
	struct npu_gpu_info gpu = NPU_INIT(npu_gpu_info);
	size_t count = 0;

	for (; !npu_gpu_query(count, &gpu); count++) {
		if (array)
			add_gpu_json(json_add_object(array, NULL), &gpu);
		else
			print_gpu(count, &gpu);
	}
	if (!count && !array)
		printf("gpu: none (%s)\n", npu_last_error());
}

static void list_instruction_sets(struct json_object *root)
{
	struct json_object *array = root ? json_add_array(root, "instruction_sets") : NULL;
	char list[256] = "";

	for (size_t i = 0; npu_isa_name(i); i++) {
		if (array)
			json_add_text(array, NULL, npu_isa_name(i));
		append(list, sizeof(list), " %s", npu_isa_name(i));
	}
	if (!array)
		printf("cpu: instruction sets%s\n", list);
}

int cmd_devices(int argc, char **argv)
{
	struct listing listing = { 0 };
	int err;

	argp_parse(&devices_argp, argc, argv, 0, NULL, &listing);
	if (listing.root)
		listing.devices = json_add_array(listing.root, "devices");
	err = list_devices(&listing);
	list_gpus(listing.root);
	list_instruction_sets(listing.root);
	if (listing.root)
		json_print(listing.root);
	return err ? EXIT_FAILURE : EXIT_SUCCESS;
}
