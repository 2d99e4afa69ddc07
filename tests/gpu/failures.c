// SPDX-License-Identifier: MIT
/* Placement, the cache, and a driver that fails: each ends with the right answer and a reason. */
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "backends/gpu/device.h"
#include "folder.h"
#include "kernels/ref/lstm.h"
#include "runtime/runner.h"
#include "support/support.h"

static struct gpu_device *device;
static struct opencl real;
static size_t compilations;

static void count_compilation(void *user, size_t done, size_t total)
{
	compilations += done < total;
}

static const struct npu_plan_options lenient = { sizeof(lenient), "gpu",
						 .progress = count_compilation };
static const struct npu_plan_options strict = { sizeof(strict), "gpu", .flags = NPU_PLAN_STRICT };

static int negate(struct net *net, int in)
{
	return net_op(net, "NEG", LIST(in), TENSOR(FLOAT32), NULL);
}

static struct net *small_net(void)
{
	struct net *net = net_create();

	net_output(net, negate(net, net_input(net, TENSOR(FLOAT32, 5))));
	return net;
}

static void assert_placed(const struct net *net, size_t index, const char *backend, const char *why)
{
	struct npu_workload_info info = NPU_INIT(npu_workload_info);

	assert_ok(npu_plan_workload_info(net->plan, index, &info));
	assert_string_equal(info.backend, backend);
	if (!strstr(info.reason, why))
		fail_msg("the reason is '%s'", info.reason);
}

static int restore_driver(void **state)
{
	opencl = real;
	return 0;
}

static size_t compilations_of_a_run(void)
{
	struct net *net = small_net();

	compilations = 0;
	net_compare(net, &lenient);
	assert_placed(net, 0, "gpu", "first choice");
	net_destroy(net);
	return compilations;
}

static void damage_entry(off_t place)
{
	glob_t found = cache_entries();

	assert_int_equal(found.gl_pathc, 1);
	damage_file(found.gl_pathv[0], place);
	globfree(&found);
}

static void test_bad_cache_entries_are_rebuilt(void **state)
{
	static const off_t version = 4, binary = 100, end = -1;
	const off_t places[] = { version, binary, end };

	cache_empty();
	assert_int_equal(compilations_of_a_run(), 1);
	assert_int_equal(compilations_of_a_run(), 0);
	for (size_t i = 0; i < 3; i++) {
		damage_entry(places[i]);
		assert_int_equal(compilations_of_a_run(), 1);
		assert_int_equal(compilations_of_a_run(), 0);
	}
}

static void test_another_driver_has_its_own_entries(void **state)
{
	cache_empty();
	assert_int_equal(compilations_of_a_run(), 1);
	device->driver_version[0]++;
	assert_int_equal(compilations_of_a_run(), 1);
	device->driver_version[0]--;
	assert_int_equal(compilations_of_a_run(), 0);
}

static void make_old_file(const char *path, off_t bytes, time_t used)
{
	int fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);

	assert_int_equal(bytes ? ftruncate(fd, bytes) : 0, 0);
	assert_int_equal(futimens(fd, (struct timespec[]){ { used }, { used } }), 0);
	close(fd);
}

static void test_the_cache_drops_what_is_least_used(void **state)
{
	static const struct {
		const char *name;
		time_t used;
		bool stays;
	} files[] = {
		{ "00000000000000000000000000000001", 50, true },
		{ "00000000000000000000000000000002", 20, false },
		{ "00000000000000000000000000000003", 40, true },
		{ "00000000000000000000000000000004.Ab12Cd", 30, false },
		{ "not-an-entry", 10, true },
	};
	glob_t found;

	cache_empty();
	assert_int_equal(compilations_of_a_run(), 1);
	found = cache_entries();
	make_old_file(found.gl_pathv[0], 0, 1);
	assert_int_equal(compilations_of_a_run(), 0);
	for (size_t i = 0; i < 5; i++)
		make_old_file(cache_path(files[i].name), 100 << 20, files[i].used);
	device->name[0]++;
	assert_int_equal(compilations_of_a_run(), 1);
	device->name[0]--;
	for (size_t i = 0; i < 5; i++)
		assert_int_equal(!access(cache_path(files[i].name), F_OK), files[i].stays);
	assert_int_equal(access(found.gl_pathv[0], F_OK), 0);
	globfree(&found);
}

static void test_a_cache_that_cannot_be_written_is_reported(void **state)
{
	struct net *net = small_net();
	char *folder = strndup(cache_path(""), strlen(cache_path("")) - 1);

	cache_empty();
	assert_int_equal(rmdir(folder), 0);
	make_old_file(folder, 0, 0);
	assert_int_equal(compilations_of_a_run(), 1);
	net_compare(net, &strict);
	assert_placed(net, 0, "gpu", "first choice; kernels cannot be cached in ");
	assert_placed(net, 0, "gpu", "/opencl: Not a directory");
	net_destroy(net);
	assert_int_equal(unlink(folder), 0);
	free(folder);
}

/* Runs this program as a child that plays the part. */
static pid_t start_child(char *part)
{
	pid_t child;

	assert_int_equal(posix_spawn(&child, "/proc/self/exe", NULL, NULL,
				     (char *[]){ "gpu_failures", part, NULL }, environ),
			 0);
	return child;
}

static void assert_succeeds(pid_t child)
{
	int status;

	assert_int_equal(waitpid(child, &status, 0), child);
	assert_int_equal(status, 0);
}

static int run_without_drivers(void)
{
	struct net *net = small_net();

	setenv("OCL_ICD_VENDORS", "/nonexistent", 1);
	unsetenv("OCL_ICD_FILENAMES");
	net_compare(net, &lenient);
	assert_placed(net, 0, "cpu", "gpu: OpenCL has no device");
	assert_true(net_try_plan(net, &strict) < 0);
	assert_non_null(strstr(npu_last_error(), "OpenCL has no device"));
	net_destroy(net);
	return 0;
}

static void test_no_device_falls_back(void **state)
{
	assert_succeeds(start_child("no-drivers"));
}

static void test_processes_share_the_cache(void **state)
{
	pid_t first;
	glob_t found;

	cache_empty();
	first = start_child("run");
	assert_succeeds(start_child("run"));
	assert_succeeds(first);
	assert_int_equal(compilations_of_a_run(), 0);
	found = cache_entries();
	assert_int_equal(found.gl_pathc, 1);
	globfree(&found);
}

static bool negates(struct npu_plan *plan, float value)
{
	struct npu_runner *runner;
	bool is_right;

	if (npu_runner_create(plan, NULL, &runner))
		return false;
	*(float *)npu_runner_input(runner, 0) = value;
	is_right =
		!npu_runner_run(runner) && *(const float *)npu_runner_output(runner, 0) == -value;
	npu_runner_destroy(runner);
	return is_right;
}

/* Returns NULL if every result was right. */
static void *plan_and_run(void *shared)
{
	const struct net *net = shared;
	bool is_right = true;

	for (int i = 0; is_right && i < 10; i++) {
		struct npu_plan *own = NULL;

		is_right = !npu_plan_create(net->model, &strict, &own) &&
			   negates(own, (float)(gettid() + i)) &&
			   negates(net->plan, (float)(gettid() - i));
		npu_plan_destroy(own);
	}
	return is_right ? NULL : shared;
}

static void test_threads_share_a_device_and_a_plan(void **state)
{
	struct net *net = small_net();
	pthread_t threads[3];
	void *failure;

	net_plan(net, &strict);
	for (size_t i = 0; i < 3; i++)
		assert_int_equal(pthread_create(&threads[i], NULL, plan_and_run, net), 0);
	for (size_t i = 0; i < 3; i++) {
		assert_int_equal(pthread_join(threads[i], &failure), 0);
		assert_null(failure);
	}
	net_destroy(net);
}

static cl_program create_nonsense(cl_context context, cl_uint count, const char **texts,
				  const size_t *lengths, cl_int *status)
{
	return real.CreateProgramWithSource(context, 1, &(const char *){ "nonsense;" }, NULL,
					    status);
}

static void test_a_failed_build_falls_back(void **state)
{
	struct net *net = small_net();

	cache_empty();
	opencl.CreateProgramWithSource = create_nonsense;
	net_compare(net, &lenient);
	assert_placed(net, 0, "cpu", "gpu: kernel map: the compiler says: error");
	assert_refused(net_try_plan(net, &strict), -EIO, "the compiler says");
	net_destroy(net);
}

static void assert_cpu_takes_over(const char *why)
{
	struct net *net = small_net();

	net_compare(net, &lenient);
	assert_placed(net, 0, "gpu", "first choice");
	assert_string_equal(npu_runner_fallback(net->runner), why);
	assert_true(net_try_plan(net, &strict) || npu_runner_run(net->runner));
	assert_non_null(strstr(npu_last_error(), why));
	net_destroy(net);
}

static cl_mem create_nothing(cl_context context, cl_mem_flags flags, size_t bytes, void *data,
			     cl_int *status)
{
	if (status)
		*status = CL_MEM_OBJECT_ALLOCATION_FAILURE;
	return NULL;
}

static void test_lack_of_memory_falls_back(void **state)
{
	struct net *net = net_create();
	int in = net_input(net, TENSOR(FLOAT32, 5));
	int constant = net_constant(net, TENSOR(FLOAT32, 5), NULL);

	opencl.CreateBuffer = create_nothing;
	assert_cpu_takes_over("cannot hold the tensors: the GPU is out of memory");
	net_output(net, net_op(net, "ADD", LIST(in, constant), TENSOR(FLOAT32), NULL));
	net_compare(net, &lenient);
	assert_placed(net, 0, "cpu", "cannot hold the constants: the GPU is out of memory");
	net_destroy(net);
}

static cl_int finish_lost(cl_command_queue queue)
{
	real.Finish(queue);
	return CL_OUT_OF_RESOURCES;
}

static void test_a_lost_device_falls_back(void **state)
{
	opencl.Finish = finish_lost;
	assert_cpu_takes_over("cannot wait for the GPU: the GPU is out of resources, or lost");
}

static size_t bytes_moved;

static cl_int count_write(cl_command_queue queue, cl_mem buffer, cl_bool blocks, size_t offset,
			  size_t bytes, const void *data, cl_uint wait_count, const cl_event *waits,
			  cl_event *event)
{
	bytes_moved += bytes;
	return real.EnqueueWriteBuffer(queue, buffer, blocks, offset, bytes, data, 0, NULL, NULL);
}

static cl_int count_read(cl_command_queue queue, cl_mem buffer, cl_bool blocks, size_t offset,
			 size_t bytes, void *data, cl_uint wait_count, const cl_event *waits,
			 cl_event *event)
{
	bytes_moved += bytes;
	return real.EnqueueReadBuffer(queue, buffer, blocks, offset, bytes, data, 0, NULL, NULL);
}

/* Only new rows cross, and since the host has them all, the CPU can go on. */
static void test_a_cache_stays_on_the_device(void **state)
{
	static int32_t cache[1000], expected[1000];
	struct net *net = net_create();
	int old = net_input(net, TENSOR(INT32, 1000)), row = net_input(net, TENSOR(INT32, 1));
	int new = net_op(net, "DYNAMIC_UPDATE_SLICE", LIST(old, row, row), TENSOR(INT32), NULL);

	net_output(net, new);
	net_output(net, net_op(net, "SUM", LIST(new, net_ints(net, LIST(0))), TENSOR(INT32), NULL));
	net_plan(net, &lenient);
	assert_ok(npu_runner_bind_input(net->runner, 0, cache, sizeof(cache)));
	assert_ok(npu_runner_bind_output(net->runner, 0, cache, sizeof(cache)));
	opencl.EnqueueWriteBuffer = count_write;
	opencl.EnqueueReadBuffer = count_read;
	for (int32_t step = 1; step <= 5; step++) {
		/* As a generator says it. */
		net->runner->frame->run.has_same_caches = step != 3;
		opencl.Finish = step == 4 ? finish_lost : real.Finish;
		*(int32_t *)npu_runner_input(net->runner, 1) = expected[step] = step;
		bytes_moved = 0;
		assert_ok(npu_runner_run(net->runner));
		assert_int_equal(bytes_moved > sizeof(cache), step == 1 || step == 3);
		assert_memory_equal(cache, expected, sizeof(cache));
		assert_int_equal(*(const int32_t *)npu_runner_output(net->runner, 1),
				 step * (step + 1) / 2);
	}
	assert_non_null(npu_runner_fallback(net->runner));
	net_destroy(net);
}

static size_t kernel_limit, largest_group;

static cl_int answer_limit(cl_kernel kernel, cl_device_id id, cl_kernel_work_group_info name,
			   size_t bytes, void *value, size_t *written)
{
	assert_int_equal(name, CL_KERNEL_WORK_GROUP_SIZE);
	*(size_t *)value = kernel_limit;
	return CL_SUCCESS;
}

static cl_int launch_within_limit(cl_command_queue queue, cl_kernel kernel, cl_uint rank,
				  const size_t *offset, const size_t *items, const size_t *group,
				  cl_uint wait_count, const cl_event *waits, cl_event *event)
{
	if (*group > kernel_limit)
		return CL_INVALID_WORK_GROUP_SIZE;
	largest_group = *group > largest_group ? *group : largest_group;
	return real.EnqueueNDRangeKernel(queue, kernel, rank, offset, items, group, wait_count,
					 waits, event);
}

/* As on Mali, where a kernel that needs many registers gets less than the device's limit. */
static void test_groups_fit_each_kernels_limit(void **state)
{
	struct gpu_traits traits = device->traits;
	struct net *net = net_create();
	int x = net_input(net, TENSOR(FLOAT32, 64, 8));
	int weights = net_constant(net, TENSOR(FLOAT32, 200, 8), NULL);

	x = net_op(net, "FULLY_CONNECTED", LIST(x, weights), TENSOR(FLOAT32), NULL);
	x = net_op(net, "SOFTMAX", LIST(x), TENSOR(FLOAT32), NULL);
	net_output(net, net_op(net, "CONCATENATION", LIST(x, x), TENSOR(FLOAT32), NULL));
	opencl.GetKernelWorkGroupInfo = answer_limit;
	opencl.EnqueueNDRangeKernel = launch_within_limit;
	device->traits.specialises = true;
	kernel_limit = 48;
	net_compare(net, &strict);
	assert_int_equal(largest_group, 32);

	kernel_limit = 16;
	net_compare(net, &lenient);
	assert_placed(net, 0, "cpu", "and the GPU allows it 16");
	device->traits = traits;
	net_destroy(net);
}

static void *map_shared(cl_command_queue queue, cl_mem buffer, cl_bool blocks, cl_map_flags flags,
			size_t offset, size_t bytes, cl_uint wait_count, const cl_event *waits,
			cl_event *event, cl_int *status)
{
	return mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
}

static void test_a_child_gets_a_copy_of_pinned_memory(void **state)
{
	bool has_own_memory = device->has_own_memory;
	struct net *net = small_net();
	float *input;
	pid_t child;

	opencl.EnqueueMapBuffer = map_shared;
	device->has_own_memory = true;
	net_plan(net, &lenient);
	device->has_own_memory = has_own_memory;
	input = npu_runner_input(net->runner, 0);
	input[0] = 3;
	child = fork();
	if (!child) {
		const float *output = npu_runner_output(net->runner, 0);
		bool is_right = !npu_runner_run(net->runner) && output[0] == -3;

		input[0] = 4;
		net_destroy(net);
		_exit(!is_right);
	}
	assert_succeeds(child);
	assert_true(input[0] == 3);
	net_destroy(net);
}

static void test_light_work_stays_with_its_neighbours(void **state)
{
	struct net *net = net_create();
	int x = negate(net, net_input(net, TENSOR(FLOAT32, 5)));

	net_output(net, net_op(net, "FLOOR_MOD", LIST(x, x), TENSOR(FLOAT32), NULL));
	net_plan(net, &lenient);
	assert_placed(net, 0, "cpu", "not worth the transfers");
	assert_placed(net, 1, "cpu", "gpu: no kernel for FLOOR_MOD of float32");
	assert_refused(net_try_plan(net, &strict), -ENOTSUP, "no kernel for FLOOR_MOD");
	net_destroy(net);
}

static void test_a_driver_that_miscompiles_is_refused(void **state)
{
	const struct gpu_device before = *device;
	struct net *net = small_net();

	strcpy(device->platform, "rusticl");
	strcpy(device->driver_version, "25.0.7-2+deb13u1");
	net_compare(net, &lenient);
	*device = before;
	assert_placed(net, 0, "cpu", "rusticl 25.0.7-2+deb13u1 may compile kernels wrongly");
	net_destroy(net);
}

/* State changes only once a run has succeeded, so the CPU repeats it from the right one. */
static void test_a_lost_device_leaves_the_state(void **state)
{
	const struct npu_tensor_info one = TENSOR(FLOAT32, 1, 1);
	struct npu_tensor_info kept = one;
	struct net *net = net_create();
	int32_t inputs[LSTM_NORM_WEIGHTS];

	kept.flags = NPU_TENSOR_STATE;
	inputs[LSTM_INPUT] = net_input(net, TENSOR(FLOAT32, 1, 2, 1));
	for (int i = LSTM_INPUT_WEIGHTS; i < LSTM_OUTPUT_STATE; i++)
		inputs[i] = i < LSTM_PEEPHOLES ? net_constant(net, one, NULL) : NPU_NO_TENSOR;
	for (int i = LSTM_BIASES; i < LSTM_PROJECTION; i++)
		inputs[i] = net_constant(net, TENSOR(FLOAT32, 1), NULL);
	inputs[LSTM_OUTPUT_STATE] = net_tensor(net, kept);
	inputs[LSTM_CELL_STATE] = net_tensor(net, kept);
	net_output(net, net_op(net, "UNIDIRECTIONAL_SEQUENCE_LSTM",
			       (struct int_list){ inputs, LSTM_NORM_WEIGHTS }, one, NULL));
	opencl.Finish = finish_lost;
	net_compare(net, &lenient);
	assert_non_null(npu_runner_fallback(net->runner));
	net_destroy(net);
}

static void test_a_number_picks_the_device(void **state)
{
	struct net *net = small_net();

	net_compare(net, &NPU_INIT(npu_plan_options, .backends = "gpu:99,gpu:0"));
	assert_placed(net, 0, "gpu:0", "there is no GPU 99");
	assert_refused(net_try_plan(net, &NPU_INIT(npu_plan_options, .backends = "gpu:-1")),
		       -EINVAL, "'-1' is not the number of a GPU");
	net_destroy(net);
}

#define TEST(name) cmocka_unit_test_teardown(name, restore_driver)

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		TEST(test_no_device_falls_back),
		TEST(test_a_failed_build_falls_back),
		TEST(test_bad_cache_entries_are_rebuilt),
		TEST(test_another_driver_has_its_own_entries),
		TEST(test_the_cache_drops_what_is_least_used),
		TEST(test_a_cache_that_cannot_be_written_is_reported),
		TEST(test_processes_share_the_cache),
		TEST(test_threads_share_a_device_and_a_plan),
		TEST(test_lack_of_memory_falls_back),
		TEST(test_a_lost_device_falls_back),
		TEST(test_a_cache_stays_on_the_device),
		TEST(test_groups_fit_each_kernels_limit),
		TEST(test_a_child_gets_a_copy_of_pinned_memory),
		TEST(test_light_work_stays_with_its_neighbours),
		TEST(test_a_driver_that_miscompiles_is_refused),
		TEST(test_a_lost_device_leaves_the_state),
		TEST(test_a_number_picks_the_device),
	};

	if (argc == 2)
		return strcmp(argv[1], "run") != 0 ? run_without_drivers() :
						     compilations_of_a_run() > 1;
	cache_create();
	assert_ok(gpu_device_open(0, &device));
	real = opencl;
	return cmocka_run_group_tests(tests, NULL, NULL);
}
