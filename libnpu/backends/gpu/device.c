// SPDX-License-Identifier: MIT
#include "backends/gpu/device.h"

#include <CL/cl_ext.h>
#include <npu/gpu.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "kernels/macros.h"
#include "util/error.h"
#include "util/sized.h"

#define MAX_PLATFORMS 16
#define MAX_DEVICES 32
#define MAX_GROUP_SIZE 256
#define LEAST_RUSTICL "26.1"
/* This driver is known to compile for sm_90a, whose kernels may have more than OpenCL says. */
#define WGMMA_DRIVER 580
#define HOPPER_LOCAL_BYTES (225 << 10)

static struct gpu_device devices[MAX_DEVICES];
static size_t device_count;
static char absence[256] = "OpenCL has no device";

/* What the device does not know is 0. */
#define query(id, name, type)                                                \
	({                                                                   \
		type value_ = 0;                                             \
                                                                             \
		opencl.GetDeviceInfo(id, name, sizeof(type), &value_, NULL); \
		value_;                                                      \
	})

static bool text_holds(cl_device_id id, cl_device_info name, const char *part)
{
	size_t bytes = 0;
	bool holds;
	char *text;

	opencl.GetDeviceInfo(id, name, 0, NULL, &bytes);
	text = calloc(bytes + 1, 1);
	holds = text && !opencl.GetDeviceInfo(id, name, bytes, text, NULL) && strstr(text, part);
	free(text);
	return holds;
}

/* Some drivers only emulate the Khronos product, and its functions need OpenCL C 3.0. */
static enum gpu_dot dot_extension(cl_device_id id)
{
	cl_device_integer_dot_product_acceleration_properties_khr packed = {};

	if (text_holds(id, CL_DEVICE_EXTENSIONS, "cl_khr_integer_dot_product") &&
	    text_holds(id, CL_DEVICE_VERSION, "OpenCL 3."))
		opencl.GetDeviceInfo(
			id, CL_DEVICE_INTEGER_DOT_PRODUCT_ACCELERATION_PROPERTIES_4x8BIT_PACKED_KHR,
			sizeof(packed), &packed, NULL);
	if (packed.signed_accelerated && packed.mixed_signedness_accelerated)
		return GPU_DOT_KHRONOS;
	if (text_holds(id, CL_DEVICE_EXTENSIONS, "cl_arm_integer_dot_product_accumulate_int8"))
		return GPU_DOT_ARM;
	return GPU_DOT_NONE;
}

struct gpu_traits gpu_device_traits(const struct gpu_device *device)
{
	cl_device_id id = device->id;
	size_t group_size = MIN(query(id, CL_DEVICE_MAX_WORK_GROUP_SIZE, size_t), MAX_GROUP_SIZE);
	cl_uint architecture = 0;
	bool has_wgmma;

	/* Other drivers of the same cards take no PTX. */
	if (!strcmp(device->platform, "NVIDIA CUDA"))
		architecture = 10 * query(id, CL_DEVICE_COMPUTE_CAPABILITY_MAJOR_NV, cl_uint) +
			       query(id, CL_DEVICE_COMPUTE_CAPABILITY_MINOR_NV, cl_uint);
	has_wgmma = architecture == 90 && strtol(device->driver_version, NULL, 10) >= WGMMA_DRIVER;
	return (struct gpu_traits){
		.dot = architecture >= 61 ? GPU_DOT_PTX : dot_extension(id),
		.has_mma = architecture >= 80,
		.has_relays = architecture >= 80,
		.limits_registers = architecture,
		.has_wgmma = has_wgmma,
		.local_bytes = has_wgmma ? HOPPER_LOCAL_BYTES :
					   query(id, CL_DEVICE_LOCAL_MEM_SIZE, cl_ulong),
		.divides_exactly = query(id, CL_DEVICE_SINGLE_FP_CONFIG, cl_device_fp_config) &
				   CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT,
		.specialises = !device->is_cpu,
		.compute_units = MAX(query(id, CL_DEVICE_MAX_COMPUTE_UNITS, cl_uint), 1),
		.group_size = 1u << (31 - __builtin_clz((uint32_t)group_size)),
	};
}

static void add_device(cl_platform_id platform, cl_device_id id, bool is_cpu)
{
	struct gpu_device *device = &devices[device_count];

	if (!query(id, CL_DEVICE_AVAILABLE, cl_bool) ||
	    !query(id, CL_DEVICE_COMPILER_AVAILABLE, cl_bool) ||
	    !query(id, CL_DEVICE_ENDIAN_LITTLE, cl_bool) ||
	    query(id, CL_DEVICE_MAX_WORK_GROUP_SIZE, size_t) < MIN_GROUP_SIZE)
		return;
	device->id = id;
	device->is_cpu = is_cpu;
	device->has_own_memory = !query(id, CL_DEVICE_HOST_UNIFIED_MEMORY, cl_bool);
	opencl.GetDeviceInfo(id, CL_DEVICE_NAME, sizeof(device->name), device->name, NULL);
	opencl.GetDeviceInfo(id, CL_DRIVER_VERSION, sizeof(device->driver_version),
			     device->driver_version, NULL);
	opencl.GetPlatformInfo(platform, CL_PLATFORM_NAME, sizeof(device->platform),
			       device->platform, NULL);
	device->memory_bytes = query(id, CL_DEVICE_GLOBAL_MEM_SIZE, cl_ulong);
	device->largest_buffer = query(id, CL_DEVICE_MAX_MEM_ALLOC_SIZE, cl_ulong);
	device->traits = gpu_device_traits(device);
	snprintf(device->options, sizeof(device->options), "-w -cl-std=CL%s%s",
		 device->traits.dot == GPU_DOT_KHRONOS ? "3.0" : "1.2",
		 device->traits.divides_exactly ? " -cl-fp32-correctly-rounded-divide-sqrt" : "");
	device_count++;
}

/* A simulator claims every type, and is there to run what a GPU would. */
static bool is_only_cpu(cl_device_id id)
{
	cl_device_type type = query(id, CL_DEVICE_TYPE, cl_device_type);

	return type & CL_DEVICE_TYPE_CPU && !(type & CL_DEVICE_TYPE_GPU);
}

static void add_devices(cl_platform_id platform, bool cpus)
{
	cl_device_id ids[MAX_DEVICES];
	cl_uint count;

	if (opencl.GetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, MAX_DEVICES, ids, &count))
		return;
	for (cl_uint i = 0; i < MIN(count, MAX_DEVICES) && device_count < MAX_DEVICES; i++)
		if (cpus == is_only_cpu(ids[i]))
			add_device(platform, ids[i], cpus);
}

static void find_devices(void)
{
	cl_platform_id platforms[MAX_PLATFORMS];
	cl_uint count;

	if (opencl_load()) {
		snprintf(absence, sizeof(absence), "%s", npu_last_error());
		return;
	}
	if (opencl.GetPlatformIDs(MAX_PLATFORMS, platforms, &count))
		return;
	for (int cpus = 0; cpus < 2; cpus++)
		for (cl_uint i = 0; i < MIN(count, MAX_PLATFORMS); i++)
			add_devices(platforms[i], cpus);
}

/* The search is made once, and with no free descriptor it would find nothing, for good. */
static int search_once(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	static atomic_bool is_done;
	int spare;

	if (is_done)
		return 0;
	spare = eventfd(0, EFD_CLOEXEC);
	if (spare < 0)
		return fail(-errno, "cannot look for GPUs: %m");
	close(spare);
	pthread_once(&once, find_devices);
	is_done = true;
	return 0;
}

static int find_device(size_t index, struct gpu_device **device)
{
	if (opencl_check_owner() || search_once())
		return -ENODEV;
	if (!device_count)
		return fail(-ENODEV, "%s", absence);
	if (index >= device_count)
		return fail(-ENODEV, "there is no GPU %zu; the last is %zu", index,
			    device_count - 1);
	*device = &devices[index];
	return 0;
}

/* Mesa 25.0 loses stores to a struct that is then copied, and so computes wrong products. */
static int check_driver(const struct gpu_device *device)
{
	if (!strcmp(device->platform, "rusticl") &&
	    strverscmp(device->driver_version, LEAST_RUSTICL) < 0)
		return fail(-ENODEV,
			    "rusticl %s may compile kernels wrongly; it takes Mesa %s or later",
			    device->driver_version, LEAST_RUSTICL);
	return 0;
}

/* The context stays for the life of the process: drivers take long to make one. */
int gpu_device_open(size_t index, struct gpu_device **device)
{
	static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
	cl_int status = CL_SUCCESS;
	int err = find_device(index, device);

	if (!err)
		err = check_driver(*device);
	if (err)
		return err;
	pthread_mutex_lock(&lock);
	if (!(*device)->context)
		(*device)->context =
			opencl.CreateContext(NULL, 1, &(*device)->id, NULL, NULL, &status);
	pthread_mutex_unlock(&lock);
	return opencl_check(status, "cannot create a context") ? -ENODEV : 0;
}

int npu_gpu_query(size_t index, struct npu_gpu_info *info)
{
	static const char *const dot_names[] = { [GPU_DOT_NONE] = "",
						 [GPU_DOT_PTX] = "dp4a",
						 [GPU_DOT_KHRONOS] = "khr_dot",
						 [GPU_DOT_ARM] = "arm_dot" };
	struct gpu_device *device;
	struct npu_gpu_info whole;
	int err = find_device(index, &device);

	if (err)
		return err;
	whole = NPU_INIT(npu_gpu_info, .name = device->name, .platform = device->platform,
			 .driver_version = device->driver_version,
			 .fast_paths = dot_names[device->traits.dot],
			 .memory_bytes = device->memory_bytes,
			 .compute_units = device->traits.compute_units,
			 .flags = device->is_cpu ? NPU_GPU_IS_CPU : 0);
	if (device->traits.has_mma)
		whole.fast_paths =
			device->traits.has_wgmma ? "dp4a,mma,wgmma,relay" : "dp4a,mma,relay";
	return sized_write(info, &whole);
}
