// SPDX-License-Identifier: MIT
/* What the back end picks when a driver says this or that: fast paths, and tuned sizes. */
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "backends/gpu/device.h"
#include "folder.h"
#include "support/support.h"

#include <CL/cl_ext.h>

#define KHRONOS "cl_khr_fp16 cl_khr_integer_dot_product"
#define ARM "cl_arm_integer_dot_product_int8 cl_arm_integer_dot_product_accumulate_int8"
/* An entry with sizes is smaller than any program. */
#define MAX_SIZES_BYTES 128
#define TABLE_FLOATS 4096

static struct gpu_device *device;
static struct opencl real;

static const struct driver {
	const char *version, *extensions;
	bool is_accelerated;
	enum gpu_dot dot;
} drivers[] = {
	{ "OpenCL 3.0 a", KHRONOS, true, GPU_DOT_KHRONOS },
	{ "OpenCL 3.0 a", KHRONOS, false, GPU_DOT_NONE },
	{ "OpenCL 2.1 a", KHRONOS, true, GPU_DOT_NONE },
	{ "OpenCL 3.0 a", KHRONOS " " ARM, true, GPU_DOT_KHRONOS },
	{ "OpenCL 3.0 a", KHRONOS " " ARM, false, GPU_DOT_ARM },
	{ "OpenCL 2.0 a", ARM, false, GPU_DOT_ARM },
	{ "OpenCL 3.0 a", "cl_khr_fp16", true, GPU_DOT_NONE },
}, *driver;

static cl_int describe_driver(cl_device_id id, cl_device_info name, size_t room, void *to,
			      size_t *bytes)
{
	const char *text = name == CL_DEVICE_VERSION ? driver->version : driver->extensions;

	if (name == CL_DEVICE_INTEGER_DOT_PRODUCT_ACCELERATION_PROPERTIES_4x8BIT_PACKED_KHR) {
		for (size_t i = 0; i < room / sizeof(cl_bool); i++)
			((cl_bool *)to)[i] = driver->is_accelerated;
		return CL_SUCCESS;
	}
	if (name != CL_DEVICE_VERSION && name != CL_DEVICE_EXTENSIONS)
		return real.GetDeviceInfo(id, name, room, to, bytes);
	if (bytes)
		*bytes = strlen(text) + 1;
	if (to)
		memcpy(to, text, room);
	return CL_SUCCESS;
}

static void test_capabilities_pick_the_dot_product(void **state)
{
	struct gpu_device other = { device->id };

	opencl.GetDeviceInfo = describe_driver;
	for (driver = drivers; driver < drivers + sizeof(drivers) / sizeof(*drivers); driver++)
		assert_int_equal(gpu_device_traits(&other).dot, driver->dot);
	opencl = real;
}

static size_t last_group_size, refused_group_size, timings;

static cl_int note_launch(cl_command_queue queue, cl_kernel kernel, cl_uint rank,
			  const size_t *offset, const size_t *items, const size_t *group_size,
			  cl_uint wait_count, const cl_event *waits, cl_event *event)
{
	last_group_size = *group_size;
	if (*group_size == refused_group_size)
		return CL_INVALID_WORK_GROUP_SIZE;
	return real.EnqueueNDRangeKernel(queue, kernel, rank, offset, items, group_size, wait_count,
					 waits, event);
}

/* The smaller the group, the less time. */
static cl_int invent_time(cl_event event, cl_profiling_info name, size_t room, void *to,
			  size_t *bytes)
{
	timings++;
	*(cl_ulong *)to = name == CL_PROFILING_COMMAND_START ? 0 : last_group_size;
	return CL_SUCCESS;
}

static size_t group_size_of_a_run(int32_t width, uint32_t flags)
{
	struct net *net = net_create();
	int in = net_input(net, TENSOR(FLOAT32, 1, 1, width, 3));
	int weights = net_constant(net, TENSOR(FLOAT32, 1, 1, 2, 3), NULL);

	net_output(net, net_op(net, "DEPTHWISE_CONV_2D", LIST(in, weights), TENSOR(FLOAT32),
			       PARAMS({ "stride_h", 1 }, { "stride_w", 1 })));
	timings = 0;
	net_compare(net, &NPU_INIT(npu_plan_options, .backends = "gpu",
				   .flags = NPU_PLAN_STRICT | flags));
	net_destroy(net);
	return last_group_size;
}

static void damage_sizes(void)
{
	glob_t found = cache_entries();
	struct stat status;

	for (size_t i = 0; i < found.gl_pathc; i++)
		if (!stat(found.gl_pathv[i], &status) && status.st_size <= MAX_SIZES_BYTES)
			damage_file(found.gl_pathv[i], status.st_size - 1);
	globfree(&found);
}

static void test_tuned_sizes_are_kept(void **state)
{
	opencl.EnqueueNDRangeKernel = note_launch;
	opencl.GetEventProfilingInfo = invent_time;
	assert_int_equal(group_size_of_a_run(5, 0), 128);
	assert_int_equal(timings, 0);
	assert_int_equal(group_size_of_a_run(5, NPU_PLAN_TUNE), 32);
	assert_int_equal(group_size_of_a_run(5, 0), 32);
	assert_int_equal(group_size_of_a_run(5, NPU_PLAN_TUNE), 32);
	assert_int_equal(timings, 0);

	/* They are for one shape and one driver. */
	assert_int_equal(group_size_of_a_run(6, 0), 128);
	device->driver_version[0]++;
	assert_int_equal(group_size_of_a_run(5, 0), 128);
	device->driver_version[0]--;

	damage_sizes();
	assert_int_equal(group_size_of_a_run(5, 0), 128);
	refused_group_size = 32;
	assert_int_equal(group_size_of_a_run(5, NPU_PLAN_TUNE), 64);
	assert_int_equal(group_size_of_a_run(5, 0), 64);
	opencl = real;
}

/* The entries in tuned-1.0 are what release 1.0 wrote for this device and these layers. */
static void name_device(void)
{
	strcpy(device->platform, "platform");
	strcpy(device->name, "device");
	strcpy(device->driver_version, "1");
	strcpy(device->options, "-cl-std=CL1.2");
	device->traits.has_mma = false;
}

static void tune_products(void)
{
	struct net *net = net_create();
	int x = net_input(net, TENSOR(FLOAT32, 1, 3, 3, 4));

	x = net_op(net, "TRANSPOSE_CONV",
		   LIST(net_ints(net, LIST(1, 6, 6, 4)),
			net_constant(net, TENSOR(FLOAT32, 4, 4, 4, 4), NULL), x),
		   TENSOR(FLOAT32), PARAMS({ "stride_h", 2 }, { "stride_w", 2 }));
	x = net_op(net, "BATCH_MATMUL", LIST(x, net_constant(net, TENSOR(FLOAT32, 6, 4, 4), NULL)),
		   TENSOR(FLOAT32), NULL);
	x = net_op(net, "FULLY_CONNECTED", LIST(x, net_constant(net, TENSOR(FLOAT32, 4, 4), NULL)),
		   TENSOR(FLOAT32), NULL);
	net_output(net, x);
	net_compare(net, &NPU_INIT(npu_plan_options, .backends = "gpu",
				   .flags = NPU_PLAN_STRICT | NPU_PLAN_TUNE));
	net_destroy(net);
}

/* The last layer of those, twice in one launch, with narrow weights, and before attention. */
static void tune_projections(void)
{
	const struct npu_tensor_info out = TENSOR(FLOAT32);
	struct net *net = net_create();
	int x = net_input(net, TENSOR(FLOAT32, 36, 4)), projections[2], scores;

	for (size_t i = 0; i < 2; i++)
		projections[i] = net_op(
			net, "FULLY_CONNECTED",
			LIST(x, net_constant(net, QUANT(INT8, 0.01f, 0, 4, 4), NULL)), out, NULL);
	scores = net_op(net, "BATCH_MATMUL", LIST(projections[0], projections[1]), out,
			PARAMS({ "adj_y", 1 }));
	scores = net_op(net, "SOFTMAX", LIST(scores), out, PARAMS({ "beta", 1 }));
	net_output(net, net_op(net, "BATCH_MATMUL", LIST(scores, x), out, NULL));
	net_compare(net, &NPU_INIT(npu_plan_options, .backends = "gpu",
				   .flags = NPU_PLAN_STRICT | NPU_PLAN_TUNE));
	net_destroy(net);
}

static void copy_into_cache(const char *path)
{
	FILE *from = fopen(path, "rb"), *to = fopen(cache_path(strrchr(path, '/') + 1), "wb");
	char entry[MAX_SIZES_BYTES];

	assert_true(from && to);
	assert_true(fwrite(entry, 1, fread(entry, 1, sizeof(entry), from), to) > 0);
	fclose(from);
	fclose(to);
}

static void test_released_tuned_sizes_are_found(void **state)
{
	const struct gpu_device before = *device;
	glob_t entries;

	name_device();
	mkdir(cache_path(""), 0700);
	assert_int_equal(glob(TEST_FOLDER "/tuned-1.0/*", 0, NULL, &entries), 0);
	for (size_t i = 0; i < entries.gl_pathc; i++)
		copy_into_cache(entries.gl_pathv[i]);
	globfree(&entries);
	opencl.EnqueueNDRangeKernel = note_launch;
	opencl.GetEventProfilingInfo = invent_time;
	assert_int_equal(group_size_of_a_run(5, 0), 32);
	tune_projections();
	tune_products();
	assert_int_equal(timings, 0);
	/* Tensor cores would take these layers of floats if they had no sizes. */
	device->traits.has_mma = true;
	tune_products();
	assert_int_equal(timings, 0);
	opencl = real;
	*device = before;
}

static size_t uploads, uploaded_bytes;

static cl_mem count_upload(cl_context context, cl_mem_flags flags, size_t bytes, void *data,
			   cl_int *status)
{
	uploads += !!(flags & CL_MEM_COPY_HOST_PTR);
	uploaded_bytes += flags & CL_MEM_COPY_HOST_PTR ? bytes : 0;
	return real.CreateBuffer(context, flags, bytes, data, status);
}

static void test_plans_and_shapes_share_uploaded_weights(void **state)
{
	static uint16_t halves[8 * 12];
	struct net *net = net_create();
	int x = net_input(net, TENSOR(FLOAT32, 2, 12)), weights;

	for (size_t i = 0; i < sizeof(halves) / sizeof(*halves); i++)
		halves[i] = (uint16_t)(0x3000 + 0x8013 * i);
	weights = net_constant(net, TENSOR(FLOAT16, 8, 12), halves);
	weights = net_op(net, "DEQUANTIZE", LIST(weights), TENSOR(FLOAT32), NULL);
	net_output(net, net_op(net, "FULLY_CONNECTED", LIST(x, weights), TENSOR(FLOAT32), NULL));
	opencl.CreateBuffer = count_upload;
	net_compare(net, &NPU_INIT(npu_plan_options, .backends = "gpu", .flags = NPU_PLAN_STRICT));
	for (int32_t rows = 2; rows < 4; rows++)
		net_plan(net, &NPU_INIT(npu_plan_options, .backends = "gpu",
					.flags = NPU_PLAN_STRICT, .shape_count = 1,
					.shapes = &(struct npu_input_shape){ 0, SHAPE(rows, 12) }));
	assert_int_equal(uploads, 1);
	net_destroy(net);
	opencl = real;
}

static void count_compilation(void *user, size_t done, size_t total)
{
	*(size_t *)user += done < total;
}

static int add_open_input(struct net *net, struct npu_tensor_info info)
{
	info.unknown_dims = 1;
	return net_input(net, info);
}

/* The positions are folded anew for each length, and the sum could be the look-up's epilogue. */
static void test_lengths_share_a_table(void **state)
{
	const struct npu_tensor_info out = TENSOR(FLOAT32);
	struct net *net = net_create();
	int ids = add_open_input(net, TENSOR(INT32, 2)), x, positions;

	positions = net_op(net, "SHAPE", LIST(ids), TENSOR(INT32), NULL);
	positions = net_op(net, "FILL", LIST(positions, net_constant(net, TENSOR(FLOAT32), NULL)),
			   out, NULL);
	x = net_op(net, "GATHER", LIST(net_constant(net, TENSOR(FLOAT32, TABLE_FLOATS), NULL), ids),
		   out, NULL);
	net_output(net, net_op(net, "ADD", LIST(x, positions), out, NULL));
	opencl.CreateBuffer = count_upload;
	uploaded_bytes = 0;
	for (int32_t length = 2; length < 5; length++)
		net_plan(net, &NPU_INIT(npu_plan_options, .backends = "gpu",
					.flags = NPU_PLAN_STRICT, .shape_count = 1,
					.shapes = &(struct npu_input_shape){ 0, SHAPE(length) }));
	assert_int_equal(uploaded_bytes / sizeof(float[TABLE_FLOATS]), 1);
	net_destroy(net);
	opencl = real;
}

/* As of learned queries. Their results are too large to be folded. */
static void test_products_of_constant_rows(void **state)
{
	struct net *net = net_create();
	int rows = net_constant(net, TENSOR(FLOAT32, 132, 4), NULL);

	net_output(net, net_op(net, "NEG", LIST(net_input(net, TENSOR(FLOAT32, 1))),
			       TENSOR(FLOAT32), NULL));
	for (int i = 0; i < 2; i++)
		net_output(net, net_op(net, "FULLY_CONNECTED",
				       LIST(rows, net_constant(net, TENSOR(FLOAT32, 128, 4), NULL)),
				       TENSOR(FLOAT32), NULL));
	net_compare(net, &NPU_INIT(npu_plan_options, .backends = "gpu", .flags = NPU_PLAN_STRICT));
	net_destroy(net);
}

/* Three do not divide a group. */
static void test_few_rows_suit_a_small_group(void **state)
{
	const struct gpu_traits before = device->traits;
	struct net *net = net_create();
	int x = net_input(net, TENSOR(FLOAT32, 3, 4));

	net_output(net, net_op(net, "FULLY_CONNECTED",
			       LIST(x, net_constant(net, TENSOR(FLOAT32, 32, 4), NULL)),
			       TENSOR(FLOAT32), NULL));
	device->traits.group_size = MIN_GROUP_SIZE;
	device->traits.compute_units = 1;
	net_compare(net, &NPU_INIT(npu_plan_options, .backends = "gpu", .flags = NPU_PLAN_STRICT));
	device->traits = before;
	net_destroy(net);
}

/* Odd and even, and with a mask that is small enough for a chain and one that is not. */
static void test_a_new_length_compiles_nothing(void **state)
{
	static const int32_t lengths[] = { 9, 16, 23, 100, 511 };
	const struct npu_tensor_info out = TENSOR(FLOAT32);
	struct net *net = net_create();
	int in = add_open_input(net, TENSOR(FLOAT32, 9, 8)), x;
	int mask = add_open_input(net, TENSOR(INT32, 9));
	int weights = net_constant(net, TENSOR(FLOAT32, 8, 8), NULL), keys;

	mask = net_op(net, "CAST", LIST(mask), out, NULL);
	net_output(net, net_op(net, "CONCATENATION", LIST(mask, mask), out, NULL));
	net_output(net, net_op(net, "NEG", LIST(in), out, NULL));
	keys = net_op(net, "FULLY_CONNECTED", LIST(in, weights), out, NULL);
	x = net_op(net, "BATCH_MATMUL", LIST(in, keys), out, PARAMS({ "adj_y", 1 }));
	x = net_op(net, "SOFTMAX", LIST(x), out, PARAMS({ "beta", 1 }));
	x = net_op(net, "BATCH_MATMUL", LIST(x, in), out, NULL);
	net_output(net, net_op(net, "MEAN", LIST(x, net_ints(net, LIST(0))), out, NULL));
	for (size_t i = 0; i < sizeof(lengths) / sizeof(*lengths); i++) {
		const struct npu_input_shape shapes[] = { { 0, SHAPE(lengths[i], 8) },
							  { 1, SHAPE(lengths[i]) } };
		size_t compilations = 0;

		net_plan(net,
			 &NPU_INIT(npu_plan_options, .backends = "gpu", .flags = NPU_PLAN_STRICT,
				   .progress = count_compilation, .progress_user = &compilations,
				   .shape_count = 2, .shapes = shapes));
		assert_int_equal(compilations > 0, !i);
	}
	net_destroy(net);
}

static cl_int allow_64(cl_kernel kernel, cl_device_id id, cl_kernel_work_group_info name,
		       size_t room, void *to, size_t *bytes)
{
	*(size_t *)to = 64;
	return CL_SUCCESS;
}

static void test_tuning_starts_within_the_kernels_limit(void **state)
{
	cache_empty();
	refused_group_size = 128;
	opencl.EnqueueNDRangeKernel = note_launch;
	opencl.GetEventProfilingInfo = invent_time;
	opencl.GetKernelWorkGroupInfo = allow_64;
	assert_int_equal(group_size_of_a_run(5, 0), 64);
	assert_int_equal(group_size_of_a_run(5, NPU_PLAN_TUNE), 32);
	assert_int_equal(group_size_of_a_run(5, 0), 32);
	opencl = real;
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_capabilities_pick_the_dot_product),
		cmocka_unit_test(test_released_tuned_sizes_are_found),
		cmocka_unit_test(test_plans_and_shapes_share_uploaded_weights),
		cmocka_unit_test(test_lengths_share_a_table),
		cmocka_unit_test(test_products_of_constant_rows),
		cmocka_unit_test(test_few_rows_suit_a_small_group),
		cmocka_unit_test(test_a_new_length_compiles_nothing),
		cmocka_unit_test(test_tuned_sizes_are_kept),
		cmocka_unit_test(test_tuning_starts_within_the_kernels_limit),
	};

	cache_create();
	assert_ok(gpu_device_open(0, &device));
	real = opencl;
	return cmocka_run_group_tests(tests, NULL, NULL);
}
