// SPDX-License-Identifier: MIT
/* libnpu in a guest whose device fails. The device is dead afterwards. */
#include <fcntl.h>
#include <glob.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

#include "ioctl_count.h"
#include "kernels/macros.h"
#include "pair.h"
#include "util/fence.h"

#define DRIVER "/sys/bus/pci/drivers/npu/"
#define JOB_TIMEOUT "/sys/module/npu/parameters/job_timeout_ms"
#define RUN_DIGITS NPU " run tools/demo/digits.tflite"
#define SEVEN "tools/demo/seven.png"

static void write_file(const char *path, const char *text)
{
	int fd = open(path, O_WRONLY);

	assert_int_equal(write(fd, text, strlen(text)), strlen(text));
	close(fd);
}

static uint32_t count_resets(const struct npu_device *device)
{
	struct npu_device_info info = NPU_INIT(npu_device_info);

	assert_ok(npu_device_query(device, &info));
	return info.reset_count;
}

static void state_survives_another_clients_faults(void **state)
{
	static const uint32_t faults[] = { NPU_TEST_FAULT_CRASH, NPU_TEST_FAULT_HANG };
	struct pair pair = pair_create(sample_lstm(), &strict);

	write_file(JOB_TIMEOUT, "1000");
	pair_check(pair);
	for (size_t i = 0; i < ARRAY_SIZE(faults); i++) {
		struct npu_device *culprit =
			queue_test_program((struct npu_test_program){ .fault = faults[i] });

		assert_eventually((pair_check(pair), count_resets(culprit) == i + 1));
		pair_check(pair);
		npu_device_close(culprit);
	}
	write_file(JOB_TIMEOUT, "10000");
	pair_destroy(pair);
}

/* It is paused or running when the device is reset, unless this guest is very slow. */
static void a_long_run_ends_on_the_device_across_a_reset(void **state)
{
	struct npu_plan_options endless = strict;
	struct net *net = sample_loop();
	const uint32_t count = 3000000;
	struct npu_device *culprit = NULL;
	unsigned long before;
	int fence;

	endless.max_iterations = NPU_NO_LIMIT;
	net_plan(net, &endless);
	write_file(JOB_TIMEOUT, "100");
	*(uint32_t *)npu_runner_input(net->runner, 0) = count;
	for (int crashes = 0; crashes < 2; crashes++) {
		before = ioctl_count;
		assert_ok(npu_runner_reset(net->runner));
		assert_ok(npu_runner_submit(net->runner, NULL, &fence));
		if (crashes)
			culprit = queue_test_program(
				(struct npu_test_program){ .fault = NPU_TEST_FAULT_CRASH });
		assert_true(becomes_readable(fence, 10 * PATIENCE_MS));
		assert_ok(fence_wait(fence));
		assert_ok(npu_runner_wait(net->runner));
		assert_int_equal(*(const uint32_t *)npu_runner_output(net->runner, 0),
				 (uint32_t)(100 + count * (count - UINT64_C(1)) / 2));
		assert_true(ioctl_count - before > 2);
		close(fence);
	}
	write_file(JOB_TIMEOUT, "10000");
	npu_device_close(culprit);
	net_destroy(net);
}

/* As when the driver has no memory to save a removed device's buffer in. */
static void wipe_memory(struct pair pair)
{
	struct npu_buffer *home =
		buffer_find(plan_device(pair.net->plan), npu_runner_input(pair.runner, 0), 1);

	memset(home->data, 0, home->bytes);
}

/* Unbinds the device with that address, or else kills it, under runs that are queued. */
static void lose_the_device(const char *address)
{
	struct pair lstm = pair_create(sample_lstm(), &lenient);
	struct pair idle = pair_create(sample_convolution(), &lenient);
	struct pair insistent = pair_create(sample_convolution(), &strict);
	struct pair follower = pair_create(sample_convolution(), &on_cpu);
	struct pair loop = pair_create(sample_loop(), &lenient);
	struct pair wiped = pair_create(sample_lstm(), &lenient);
	struct npu_device *culprit = NULL;
	int fence;

	pair_check(loop);
	pair_check(lstm);
	pair_fill(lstm);
	pair_fill(idle);
	hold_up(lstm.net->plan, UINT32_MAX);
	hold_up(insistent.net->plan, UINT32_MAX);
	assert_ok(npu_runner_submit(lstm.runner, NULL, &fence));
	assert_ok(npu_runner_submit(follower.runner, AFTER(fence), NULL));
	assert_ok(npu_runner_submit(insistent.runner, NULL, NULL));
	if (address)
		write_file(DRIVER "unbind", address);
	else
		culprit = queue_test_program(
			(struct npu_test_program){ .fault = NPU_TEST_FAULT_KILL_DEVICE });

	assert_refused(npu_runner_wait(follower.runner), -ECANCELED, "before the in-fence failed");
	assert_refused(npu_runner_wait(insistent.runner), address ? -ENODEV : -EIO, "strict");
	assert_ok(npu_runner_wait(lstm.runner));
	pair_compare(lstm);
	assert_non_null(npu_runner_fallback(lstm.runner));
	pair_check(lstm);

	pair_check(loop);
	pair_check(loop);
	wipe_memory(wiped);
	for (int run = 0; run < 2; run++)
		assert_refused(npu_runner_run(wiped.runner), -ENODEV, "memory is lost");

	assert_ok(npu_runner_run(idle.runner));
	pair_compare(idle);
	assert_ok(npu_runner_create(idle.net->plan, NULL, &idle.runner));
	pair_check(idle);
	assert_non_null(strstr(npu_runner_fallback(idle.runner), "the device"));
	npu_runner_destroy(idle.runner);

	close(fence);
	npu_device_close(culprit);
	pair_destroy(lstm);
	pair_destroy(loop);
	pair_destroy(wiped);
	pair_destroy(idle);
	pair_destroy(insistent);
	pair_destroy(follower);
}

static void the_cpu_takes_over_from_an_unbound_device(void **state)
{
	struct pair pair;
	glob_t devices;

	assert_int_equal(glob(DRIVER "*:*", 0, NULL, &devices), 0);
	lose_the_device(basename(devices.gl_pathv[0]));
	write_file(DRIVER "bind", basename(devices.gl_pathv[0]));
	globfree(&devices);
	pair = pair_create(sample_convolution(), &strict);
	pair_check(pair);
	pair_destroy(pair);
}

/* The command has planned a model with two device workloads by the time it opens its second file.
 */
static void the_cpu_takes_over_from_a_dead_device(void **state)
{
	static const char script[] = RUN_DIGITS
		" " SEVEN " /tmp/late --batch 1 -o /tmp/fallen 2>&1 >/dev/null && " RUN_DIGITS
		" -i " SEVEN " -o /tmp/cpu --backend cpu && "
		"cmp /tmp/fallen/tmp/late/output_0.npy /tmp/cpu/output_0.npy";
	const int image = open(SEVEN, O_RDONLY);
	char report[4096] = "";
	FILE *command;
	int late;

	assert_int_equal(mkfifo("/tmp/late", 0600), 0);
	command = popen(script, "r"); /* NOLINT(cert-env33-c): a fixed command */
	late = open("/tmp/late", O_WRONLY);
	lose_the_device(NULL);
	assert_true(sendfile(late, image, NULL, PIPE_BUF) > 0);
	close(late);
	close(image);
	assert_true(fread(report, 1, sizeof(report) - 1, command) > 0);
	assert_non_null(strstr(report, "moved to the CPU: /dev/"));
	assert_int_equal(pclose(command), 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(state_survives_another_clients_faults),
		cmocka_unit_test(a_long_run_ends_on_the_device_across_a_reset),
		cmocka_unit_test(the_cpu_takes_over_from_an_unbound_device),
		cmocka_unit_test(the_cpu_takes_over_from_a_dead_device), /* for good, so last */
	};

	return cmocka_run_group_tests_name("faults", tests, NULL, NULL);
}
