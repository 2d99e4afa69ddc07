// SPDX-License-Identifier: MIT
#include "checkup.h"

#include <errno.h>
#include <glob.h>
#include <grp.h>
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <npu/npu.h>

#include "command.h"
#include "driver.h"
#include "report.h"

#define DRIVER_FOLDER "/sys/bus/pci/drivers/npu"

/* With less than this left, hardly any model loads. */
#define LEAST_ROOM (1 << MIB_SHIFT)

/* How the PCI bus names the device. ivshmem has the same name whatever it is used for. */
static const struct transport {
	const char *name;
	const char *modalias;
} transports[] = {
	{ .name = "ivshmem", .modalias = "pci:v00001AF4d00001110" },
	{ .name = "vfio-user", .modalias = "pci:v00001AF4d000010FA" },
};

struct listener {
	finding_fn tell;
	void *user;
};

__attribute__((format(printf, 5, 6))) static void say(const struct listener *listener,
						      const char *subject, enum health health,
						      const char *advice, const char *format, ...)
{
	char found[1024];
	va_list args;

	va_start(args, format);
	vsnprintf(found, sizeof(found), format, args);
	va_end(args);
	listener->tell(listener->user, &(struct finding){ subject, health, found, advice });
}

static int build_doubler(struct npu_builder *builder, struct npu_model **model)
{
	struct npu_tensor_info number =
		NPU_INIT(npu_tensor_info, .type = NPU_TYPE_FLOAT32, .shape = { 1, { 1 } });
	int32_t x = npu_builder_add_tensor(builder, &number, NULL);
	int32_t y = npu_builder_add_tensor(builder, &number, NULL);
	struct npu_operator_info add =
		NPU_INIT(npu_operator_info, .name = "ADD", .inputs = (int32_t[]){ x, x },
			 .input_count = 2, .outputs = &y, .output_count = 1);

	return x < 0 || y < 0 || npu_builder_add_operator(builder, &add) ||
	       npu_builder_add_input(builder, x) || npu_builder_add_output(builder, y) ||
	       npu_builder_finish(builder, model);
}

/* Runs a model of one operator there. Returns NULL or, to be freed, what went wrong. */
static char *try_backend(const char *backend, const char *node)
{
	struct npu_plan_options options = NPU_INIT(npu_plan_options, .backends = backend,
						   .device = node, .flags = NPU_PLAN_STRICT);
	struct npu_builder *builder = NULL;
	struct npu_model *model = NULL;
	struct npu_plan *plan = NULL;
	struct npu_runner *runner = NULL;
	float x = 21, y = 0;
	char *trouble = NULL;

	if (npu_builder_create(&builder) || build_doubler(builder, &model) ||
	    npu_plan_create(model, &options, &plan) || npu_runner_create(plan, NULL, &runner) ||
	    npu_runner_bind_input(runner, 0, &x, sizeof(x)) ||
	    npu_runner_bind_output(runner, 0, &y, sizeof(y)) || npu_runner_run(runner))
		trouble = must_have(strdup(npu_last_error()));
	else if (y != x + x)
		trouble = must_have(strdup("a sum came out wrong"));
	npu_runner_destroy(runner);
	npu_plan_destroy(plan);
	npu_model_destroy(model);
	npu_builder_destroy(builder);
	return trouble;
}

static void check_cpu(const struct listener *listener)
{
	char list[256] = "";

	for (size_t i = 0; npu_isa_name(i); i++)
		append(list, sizeof(list), " %s", npu_isa_name(i));
	if (npu_isa_name(1))
		say(listener, "cpu", HEALTH_OK, NULL, "instruction sets%s", list);
	else
		say(listener, "cpu", HEALTH_MISSING,
		    "The vector kernels need AVX2 and FMA. In a guest, give QEMU -cpu host or -cpu max.",
		    "instruction sets%s", list);
}

static void check_opencl(const struct listener *listener)
{
	struct npu_gpu_info gpu = NPU_INIT(npu_gpu_info);
	size_t count = 0;

	for (; !npu_gpu_query(count, &gpu); count++) {
		char backend[32], *trouble;

		snprintf(backend, sizeof(backend), "gpu:%zu", count);
		trouble = try_backend(backend, NULL);
		if (trouble)
			say(listener, "opencl", HEALTH_BROKEN,
			    "Update its OpenCL driver; clinfo shows whether other programs can use it.",
			    "%s, %s: %s", backend, gpu.name, trouble);
		else
			say(listener, "opencl", HEALTH_OK, NULL, "%s runs a model: %s%s", backend,
			    gpu.name, gpu.flags & NPU_GPU_IS_CPU ? ", which is this CPU" : "");
		free(trouble);
	}
	if (!count)
		say(listener, "opencl", HEALTH_MISSING,
		    "For --backend gpu, install ocl-icd-libopencl1 and your GPU's OpenCL driver.",
		    "%s", npu_last_error());
}

static const char *remedy_for_refusal(const char *refusal)
{
	if (strstr(refusal, "protocol"))
		return "Upgrade whichever is older: the package npud on the host, or npu-dkms here. Then load the module again, or after an upgrade of npud 1.0 start the guest again.";
	if (strstr(refusal, "DMA"))
		return "npud cannot reach this guest's RAM. Give QEMU -object memory-backend-memfd,id=ram,size=SIZE,share=on -machine memory-backend=ram.";
	return "See npud's log on the host. With ivshmem, QEMU needs ivshmem-doorbell with vectors=4.";
}

/* Returns whether the driver has the device, or has said why not. */
static bool check_binding(const struct listener *listener, const char *folder)
{
	const char *address = strrchr(folder, '/') + 1;
	struct driver_line refusal;
	char link[PATH_MAX];

	snprintf(link, sizeof(link), DRIVER_FOLDER "/%s", address);
	if (!access(link, F_OK))
		return true;
	refusal = driver_refusal(address);
	if (*refusal.text)
		say(listener, "module", HEALTH_BROKEN, remedy_for_refusal(refusal.text),
		    "npu has refused %s: %s", address, refusal.text);
	return *refusal.text;
}

struct census {
	size_t devices;
	size_t explained;
};

static void check_transport(const struct listener *listener, const struct transport *transport,
			    struct census *census)
{
	glob_t folders = {};
	size_t count = 0;

	glob("/sys/bus/pci/devices/*", 0, NULL, &folders);
	for (size_t i = 0; i < folders.gl_pathc; i++) {
		struct driver_line alias = driver_device_attribute(folders.gl_pathv[i], "modalias");

		if (strncmp(alias.text, transport->modalias, strlen(transport->modalias)))
			continue;
		count++;
		census->explained += check_binding(listener, folders.gl_pathv[i]);
	}
	globfree(&folders);
	if (count)
		say(listener, "device", HEALTH_OK, NULL, "%s devices on the PCI bus: %zu",
		    transport->name, count);
	census->devices += count;
}

static bool driver_has_a_device(void)
{
	glob_t links = {};
	bool found = !glob(DRIVER_FOLDER "/*:*", 0, NULL, &links);

	globfree(&links);
	return found;
}

/* Returns whether there is a device and the driver has taken it. */
static bool check_driver(const struct listener *listener)
{
	struct census census = {};
	struct utsname kernel;

	for (size_t i = 0; i < ARRAY_SIZE(transports); i++)
		check_transport(listener, &transports[i], &census);
	if (!census.devices) {
		say(listener, "device", HEALTH_MISSING,
		    "For --backend npu, run npud on the host and add its device to this guest; see npud(1).",
		    "there is no ivshmem or vfio-user device on the PCI bus, so the module is not needed");
		return false;
	}
	uname(&kernel);
	if (access(DRIVER_FOLDER, F_OK)) {
		say(listener, "module", HEALTH_BROKEN,
		    "Run 'modprobe npu' as root. The package npu-dkms builds it for Linux 6.12 and later.",
		    "npu is not loaded in Linux %s", kernel.release);
		return false;
	}
	if (!census.explained)
		say(listener, "module", HEALTH_BROKEN,
		    "As root, 'dmesg | grep npu' says why. A module of version 1.0 knows only ivshmem.",
		    "npu is loaded, and has taken no device");
	if (!driver_has_a_device())
		return false;
	say(listener, "module", HEALTH_OK, NULL, "npu is loaded in Linux %s", kernel.release);
	return true;
}

static void check_memory_type(const struct listener *listener, const char *node)
{
	struct driver_line type = driver_node_attribute(node, "memory_type");

	if (!strcmp(driver_node_attribute(node, "transport").text, "vfio-user"))
		say(listener, "memory", HEALTH_OK, NULL,
		    "the device reads this guest's RAM by DMA, over vfio-user");
	else if (!strcmp(type.text, "uncached"))
		say(listener, "memory", HEALTH_BROKEN,
		    "The driver could not move it above 4 GiB. Put the device on the root bus or behind a bridge of its own, and leave QEMU's 64-bit PCI window on.",
		    "device memory is uncached, which makes every tensor slow to read and write");
	else if (!strcmp(type.text, "write-back"))
		say(listener, "memory", HEALTH_OK, NULL,
		    "device memory is write-back, over ivshmem");
	else
		say(listener, "memory", HEALTH_MISSING,
		    "Upgrade the package npu-dkms, and load the module again.",
		    "the module is too old to say whether device memory is cached");
}

static bool is_used_up(uint64_t used, uint64_t limit)
{
	return used + LEAST_ROOM > limit;
}

/* Returns whether this user has room for a model. */
static bool check_room(const struct listener *listener, const struct npu_device_info *info)
{
	char amounts[128];

	snprintf(amounts, sizeof(amounts),
		 "%" PRIu64 " of %" PRIu64 " MiB for buffers, %" PRIu64 " of %" PRIu64
		 " MiB for programs",
		 info->memory_charged >> MIB_SHIFT, info->memory_quota >> MIB_SHIFT,
		 info->program_charged >> MIB_SHIFT, info->program_quota >> MIB_SHIFT);
	if (is_used_up(info->memory_charged, info->memory_quota) ||
	    is_used_up(info->program_charged, info->program_quota)) {
		say(listener, "quota", HEALTH_BROKEN,
		    "All of a user's processes share it, and 'npu top' shows what each holds. End one, or have root raise the module's quota_percent.",
		    "the quota of user %u is used up: %s", getuid(), amounts);
		return false;
	}
	say(listener, "quota", HEALTH_OK, NULL, "user %u holds %s", getuid(), amounts);
	if (is_used_up(info->memory_used, info->memory_bytes)) {
		say(listener, "memory", HEALTH_BROKEN,
		    "As root, 'npu top' shows who holds it. The module's quota_percent limits each user.",
		    "this guest's users hold all %" PRIu64 " MiB of the device's memory",
		    info->memory_bytes >> MIB_SHIFT);
		return false;
	}
	return true;
}

static void explain_refusal(const struct listener *listener, const char *node)
{
	const mode_t group_access = S_IRGRP | S_IWGRP;
	char advice[256] =
		"Install the udev rule of the package npu-dkms, which gives it to the group render, and join that group.";
	const struct group *group = NULL;
	struct stat status;

	if (!stat(node, &status) && status.st_gid &&
	    (status.st_mode & group_access) == group_access)
		group = getgrgid(status.st_gid);
	if (group)
		snprintf(advice, sizeof(advice),
			 "Run 'sudo usermod -aG %s $USER', and log in again.", group->gr_name);
	say(listener, "node", HEALTH_BROKEN, advice, "no permission to open %s", node);
}

static void check_engine(const struct listener *listener, const char *node,
			 const struct npu_engine_info *engine)
{
	char *trouble = try_backend(engine->backend, node);

	if (trouble)
		say(listener, "engine", HEALTH_BROKEN,
		    "See npud's log on the host. The test adds two floats, which --operators or --types may rule out.",
		    "%s: %s", engine->backend, trouble);
	else
		say(listener, "engine", HEALTH_OK, NULL, "%s runs a model: %s", engine->backend,
		    engine->description);
	free(trouble);
}

static void check_node(const struct listener *listener, const char *node)
{
	struct npu_device_info info = NPU_INIT(npu_device_info);
	struct npu_engine_info engine = NPU_INIT(npu_engine_info);
	struct npu_device *device = NULL;
	int error = npu_device_open(node, &device);

	if (!error)
		error = npu_device_query(device, &info);
	check_memory_type(listener, node);
	if (error == -EACCES) {
		explain_refusal(listener, node);
	} else if (error && driver_node_is_wedged(node)) {
		say(listener, "node", HEALTH_BROKEN,
		    "The driver retries every second, so this guest needs nothing. On the host, see that npud runs and is not frozen. One that ended without handing its guests over serves them again from their next start.",
		    "%s is wedged: npud does not answer", node);
	} else if (error) {
		say(listener, "node", HEALTH_BROKEN,
		    "See 'dmesg | grep npu' here, and npud's log on the host.", "%s",
		    npu_last_error());
	} else {
		say(listener, "node", HEALTH_OK, NULL, "%s opens", node);
		say(listener, "protocol", HEALTH_OK, NULL,
		    "the driver and npud agree on version %u", info.protocol_version);
		if (check_room(listener, &info))
			for (size_t i = 0; !npu_device_engine_info(device, i, &engine); i++)
				check_engine(listener, node, &engine);
	}
	npu_device_close(device);
}

void checkup(finding_fn tell, void *user)
{
	const struct listener listener = { tell, user };
	char node[PATH_MAX];
	size_t nodes = 0;

	say(&listener, "library", HEALTH_OK, NULL, "libnpu %s", npu_version());
	check_cpu(&listener);
	check_opencl(&listener);
	if (!check_driver(&listener))
		return;
	for (; !npu_device_path(nodes, node, sizeof(node)); nodes++)
		check_node(&listener, node);
	if (!nodes)
		say(&listener, "node", HEALTH_BROKEN,
		    "In a container, pass the node in, as with --device /dev/accel/accel0.", "%s",
		    npu_last_error());
}
