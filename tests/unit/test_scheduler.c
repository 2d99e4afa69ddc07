// SPDX-License-Identifier: MIT
#include <errno.h>
#include <ftw.h>
#include <limits.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "kernels/macros.h"
#include "sched/cpus.h"
#include "sched/scheduler.h"
#include "support/support.h"

#define MAX_TASKS 300
#define CALLERS 8

#ifdef __SANITIZE_THREAD__
/* ThreadSanitizer cannot see how libgomp orders its threads. */
static const char *const names[] = { "single", "pool" };
#else
static const char *const names[] = { "single", "pool", "openmp" };
#endif

struct tally {
	uint32_t workers;
	int runs[MAX_TASKS];
	atomic_bool is_busy[NPU_MAX_THREADS];
	atomic_int faults;
};

static struct scheduler *make(struct npu_plan_options options)
{
	struct scheduler *scheduler = NULL;

	assert_ok(scheduler_create(&options, &scheduler));
	scheduler_start(scheduler);
	return scheduler;
}

static void count_task(void *job, size_t task, uint32_t worker)
{
	struct tally *tally = job;

	if (worker >= tally->workers || atomic_exchange(&tally->is_busy[worker], true)) {
		tally->faults++;
		return;
	}
	tally->runs[task]++;
	if (task % 64 == 3)
		sched_yield();
	tally->is_busy[worker] = false;
}

static bool runs_each_task_once(struct scheduler *scheduler)
{
	for (size_t count = 0; count < MAX_TASKS; count += 1 + count / 4) {
		struct tally tally = { .workers = MIN(count, scheduler_threads(scheduler)) };

		scheduler_run(scheduler, count_task, &tally, count);
		for (size_t i = 0; i < MAX_TASKS; i++)
			tally.faults += tally.runs[i] != (i < count);
		if (tally.faults)
			return false;
	}
	return true;
}

static void every_task_runs_once(void **state)
{
	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		for (uint32_t threads = 1; threads < 12; threads += threads / 2 + 1) {
			struct scheduler *scheduler = make(NPU_INIT(
				npu_plan_options, .scheduler = names[i], .threads = threads));

			assert_int_equal(scheduler_threads(scheduler), i ? threads : 1);
			assert_true(runs_each_task_once(scheduler));
			scheduler_destroy(scheduler);
		}
	}
}

static void schedule_backwards(void *calls, npu_worker_fn work, void *job, uint32_t workers)
{
	++*(int *)calls;
	while (workers--)
		work(job, workers);
}

static void record_task(void *job, size_t task, uint32_t worker)
{
	char *order = job;

	order[strlen(order)] = (char)('0' + task);
}

static void a_worker_takes_its_share_and_then_steals_from_the_far_end(void **state)
{
	int calls = 0;
	struct scheduler *scheduler =
		make(NPU_INIT(npu_plan_options, .threads = 3, .schedule = schedule_backwards,
			      .schedule_user = &calls));
	char order[16] = "";

	scheduler_run(scheduler, record_task, order, 8);
	assert_string_equal(order, "56710432");
	scheduler_run(scheduler, record_task, order, 1);
	assert_int_equal(calls, 1);
	assert_true(runs_each_task_once(scheduler));
	scheduler_destroy(scheduler);
}

/* Only one of them comes, or all but one. */
static void schedule_some(void *choice, npu_worker_fn work, void *job, uint32_t workers)
{
	const uint32_t chosen = *(uint32_t *)choice / 2 % workers;

	for (uint32_t worker = 0; worker < workers; worker++)
		if ((worker == chosen) == *(uint32_t *)choice % 2)
			work(job, worker);
}

static void absent_workers_leave_no_task(void **state)
{
	for (uint32_t choice = 0; choice < 12; choice++) {
		struct scheduler *scheduler =
			make(NPU_INIT(npu_plan_options, .threads = 6, .schedule = schedule_some,
				      .schedule_user = &choice));

		assert_true(runs_each_task_once(scheduler));
		scheduler_destroy(scheduler);
	}
}

struct race {
	atomic_uint done;
	unsigned int begun[4], tasks[4];
};

static void begin_race(void *opaque, uint32_t worker)
{
	((struct race *)opaque)->begun[worker]++;
}

/* The caller is as slow as a core can be: its task lasts until all others are done. */
static void run_race(void *opaque, size_t task, uint32_t worker)
{
	struct race *race = opaque;

	race->tasks[worker] += race->begun[worker];
	race->done++;
	while (!worker && race->done < 12)
		usleep(100);
}

static void others_take_the_tasks_of_a_slow_worker(void **state)
{
	struct scheduler *scheduler = make(NPU_INIT(npu_plan_options, .threads = 4));
	struct race race = {};

	scheduler_run_list(scheduler, &(struct task_list){ .run = run_race,
							   .context = &race,
							   .count = 12,
							   .workers = 3,
							   .begin = begin_race });
	assert_in_range(race.tasks[0], 0, 1);
	assert_int_equal(race.tasks[0] + race.tasks[1] + race.tasks[2], 12);
	assert_int_equal(race.begun[3], 0);
	scheduler_destroy(scheduler);
}

struct meeting {
	pthread_barrier_t barrier;
	pid_t threads[3];
	sigset_t masks[3];
};

/* Returns only once three threads run it at the same time. */
static void meet(void *job, size_t task, uint32_t worker)
{
	struct meeting *meeting = job;

	meeting->threads[worker] = gettid();
	pthread_sigmask(SIG_BLOCK, NULL, &meeting->masks[worker]);
	pthread_barrier_wait(&meeting->barrier);
	/* Long enough for the caller to fall asleep too. */
	if (worker)
		usleep(2000);
}

static bool is_asleep(pid_t thread)
{
	char path[64], text[256] = "";
	FILE *file;

	snprintf(path, sizeof(path), "/proc/self/task/%d/status", thread);
	file = fopen(path, "r");
	assert_non_null(file);
	assert_true(fread(text, 1, sizeof(text) - 1, file));
	fclose(file);
	return strstr(text, "(sleeping)");
}

static void idle_workers_sleep_and_wake_and_take_no_signals(void **state)
{
	struct scheduler *scheduler = make(NPU_INIT(npu_plan_options, .threads = 3));
	struct meeting meeting;

	pthread_barrier_init(&meeting.barrier, NULL, 3);
	for (int round = 0; round < 3; round++) {
		scheduler_run(scheduler, meet, &meeting, 3);
		assert_int_equal(meeting.threads[0], gettid());
		assert_false(sigismember(&meeting.masks[0], SIGINT));
		for (int i = 1; i < 3; i++) {
			assert_true(sigismember(&meeting.masks[i], SIGINT));
			assert_false(sigismember(&meeting.masks[i], SIGSEGV));
			while (!is_asleep(meeting.threads[i]))
				usleep(1000);
		}
	}
	pthread_barrier_destroy(&meeting.barrier);
	scheduler_destroy(scheduler);
}

static int threads_left = INT_MAX;

/* NOLINTBEGIN(bugprone-reserved-identifier): the linker's names for --wrap */
int __real_pthread_create(pthread_t *, const pthread_attr_t *, void *(*)(void *), void *);
int __wrap_pthread_create(pthread_t *, const pthread_attr_t *, void *(*)(void *), void *);

int __wrap_pthread_create(pthread_t *thread, const pthread_attr_t *attributes,
			  void *(*start)(void *), void *argument)
{
	if (!threads_left)
		return EAGAIN;
	threads_left--;
	return __real_pthread_create(thread, attributes, start, argument);
}
/* NOLINTEND(bugprone-reserved-identifier) */

static struct net *pooling_net(int32_t side)
{
	struct net *net = net_create();
	int x = net_input(net, QUANT(INT8, 0.1f, 3, 1, side, side, 64));

	net_output(net, net_op(net, "MAX_POOL_2D", LIST(x), QUANT(INT8, 0.1f, 3),
			       PARAMS({ "stride_h", 1 }, { "stride_w", 1 }, { "filter_h", 3 },
				      { "filter_w", 3 })));
	return net;
}

static void plans_share_threads_that_start_on_need(void **state)
{
	const struct npu_plan_options options =
		NPU_INIT(npu_plan_options, .backends = "cpu", .threads = 3);
	const int most = (int)MAX(cpus_available(), 3) - 1;
	struct net *small = pooling_net(2), *large = pooling_net(96);
	struct npu_plan *plans[40];

	threads_left = INT_MAX;
	net_compare(small, &options);
	assert_int_equal(threads_left, INT_MAX);
	net_compare(large, &options);
	assert_int_equal(INT_MAX - threads_left, 2);
	for (size_t i = 0; i < ARRAY_SIZE(plans); i++)
		assert_ok(npu_plan_create(large->model, &options, &plans[i]));
	assert_in_range(INT_MAX - threads_left, 2, most);
	for (size_t i = 0; i < ARRAY_SIZE(plans); i++)
		npu_plan_destroy(plans[i]);
	net_destroy(large);
	net_destroy(small);
}

static void the_last_user_ends_the_workers(void **state)
{
	struct scheduler *scheduler = make(NPU_INIT(npu_plan_options, .threads = 3));
	struct meeting meeting;
	char path[64];

	pthread_barrier_init(&meeting.barrier, NULL, 3);
	scheduler_run(scheduler, meet, &meeting, 3);
	pthread_barrier_destroy(&meeting.barrier);
	scheduler_destroy(scheduler);
	for (int i = 1; i < 3; i++) {
		snprintf(path, sizeof(path), "/proc/self/task/%d", meeting.threads[i]);
		while (!access(path, F_OK))
			usleep(1000);
	}
}

static void a_limit_on_threads_is_a_reason_and_no_failure(void **state)
{
	struct npu_workload_info info = NPU_INIT(npu_workload_info);
	struct net *net = pooling_net(96);

	threads_left = 6;
	net_compare(net, &NPU_INIT(npu_plan_options, .backends = "cpu", .threads = 16));
	threads_left = INT_MAX;
	assert_ok(npu_plan_workload_info(net->plan, 0, &info));
	assert_non_null(strstr(info.reason, "only 4 of 16 threads run"));
	net_destroy(net);
}

struct rivals {
	struct scheduler *scheduler;
	atomic_bool has_begun, is_over;
	struct meeting meeting;
};

static void stay(void *opaque, size_t task, uint32_t worker)
{
	struct rivals *rivals = opaque;

	rivals->has_begun = true;
	while (!rivals->is_over)
		usleep(100);
}

static void *call_and_stay(void *opaque)
{
	struct rivals *rivals = opaque;

	scheduler_run(rivals->scheduler, stay, rivals, 2);
	return NULL;
}

static void note_worker(void *opaque, size_t task, uint32_t worker)
{
	atomic_fetch_or((atomic_uint *)opaque, 1u << worker);
	usleep(200);
}

static void a_second_caller_gets_its_part_of_the_pool(void **state)
{
	struct rivals rivals = { make(NPU_INIT(npu_plan_options, .threads = 6)) };
	atomic_uint workers = 0;
	pthread_t first;

	assert_int_equal(pthread_create(&first, NULL, call_and_stay, &rivals), 0);
	while (!rivals.has_begun)
		usleep(100);
	pthread_barrier_init(&rivals.meeting.barrier, NULL, 3);
	scheduler_run(rivals.scheduler, meet, &rivals.meeting, 3);
	pthread_barrier_destroy(&rivals.meeting.barrier);
	scheduler_run(rivals.scheduler, note_worker, &workers, 60);
	rivals.is_over = true;
	pthread_join(first, NULL);
	/* Four are free, and three are half of them all. */
	assert_in_range(workers, 1, 0xf);
	scheduler_destroy(rivals.scheduler);
}

static void a_child_works_alone(void **state)
{
	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		struct npu_plan_options options =
			NPU_INIT(npu_plan_options, .scheduler = names[i], .threads = 4);
		struct scheduler *scheduler = make(options);
		int status = -1;
		pid_t child;

		assert_true(runs_each_task_once(scheduler));
		child = fork();
		if (!child) {
			bool is_right = runs_each_task_once(scheduler);

			scheduler_destroy(scheduler);
			if (!strcmp(names[i], "openmp"))
				is_right &= scheduler_create(&options, &scheduler) == -ENOTSUP;
			_exit(!is_right);
		}
		assert_int_equal(waitpid(child, &status, 0), child);
		assert_int_equal(status, 0);
		assert_true(runs_each_task_once(scheduler));
		scheduler_destroy(scheduler);
	}
}

struct caller {
	pthread_t thread;
	struct npu_plan *plan;
	uint8_t in[64 * 64 * 48], expected[32 * 32 * 48];
	int matches;
};

static void *run_shared_plan(void *opaque)
{
	struct caller *caller = opaque;
	struct npu_runner *runner;

	if (npu_runner_create(caller->plan, NULL, &runner))
		return NULL;
	for (int i = 0; i < 10; i++) {
		memcpy(npu_runner_input(runner, 0), caller->in, sizeof(caller->in));
		caller->matches += !npu_runner_run(runner) &&
				   !memcmp(npu_runner_output(runner, 0), caller->expected,
					   sizeof(caller->expected));
	}
	npu_runner_destroy(runner);
	return NULL;
}

static void eight_threads_share_a_plan(void **state)
{
	static struct caller callers[CALLERS];
	struct net *net = net_create();
	int x = net_input(net, QUANT(INT8, 0.1f, 3, 1, 64, 64, 48)), scores;

	x = net_op(net, "RESIZE_BILINEAR", LIST(x, net_ints(net, LIST(95, 95))),
		   QUANT(INT8, 0.1f, 3), NULL);
	x = net_op(
		net, "MAX_POOL_2D", LIST(x), QUANT(INT8, 0.1f, 3),
		PARAMS({ "stride_h", 3 }, { "stride_w", 3 }, { "filter_h", 3 }, { "filter_w", 3 }));
	x = net_op(net, "CONV_2D",
		   LIST(x, net_constant(net, QUANT(INT8, 0.01f, 0, 48, 1, 1, 48), NULL)),
		   QUANT(INT8, 1, 0), PARAMS({ "stride_h", 1 }, { "stride_w", 1 }));
	x = net_op(net, "DEPTHWISE_CONV_2D",
		   LIST(x, net_constant(net, QUANT(INT8, 0.01f, 0, 1, 3, 3, 48), NULL)),
		   QUANT(INT8, 3, 0), PARAMS({ "stride_h", 1 }, { "stride_w", 1 }));
	/* These pack their weights in each run. */
	scores = net_op(net, "BATCH_MATMUL", LIST(x, x), QUANT(INT8, 9000, 0),
			PARAMS({ "adj_y", 1 }));
	x = net_op(net, "BATCH_MATMUL", LIST(scores, x), QUANT(INT8, 1e7f, 0), NULL);
	net_output(net, x);
	net_plan(net, NULL);
	for (struct caller *caller = callers; caller < callers + CALLERS; caller++) {
		random_fill(caller->in, NPU_TYPE_INT8, sizeof(caller->in));
		memcpy(caller->expected, net_run(net, caller->in), sizeof(caller->expected));
	}
	net_plan(net, &NPU_INIT(npu_plan_options, .backends = "cpu", .threads = 3));
	for (struct caller *caller = callers; caller < callers + CALLERS; caller++) {
		caller->plan = net->plan;
		assert_int_equal(pthread_create(&caller->thread, NULL, run_shared_plan, caller), 0);
	}
	for (struct caller *caller = callers; caller < callers + CALLERS; caller++)
		pthread_join(caller->thread, NULL);
	for (struct caller *caller = callers; caller < callers + CALLERS; caller++)
		assert_int_equal(caller->matches, 10);
	net_destroy(net);
}

static void bad_options_are_refused(void **state)
{
	struct scheduler *scheduler;

	assert_refused(
		scheduler_create(&NPU_INIT(npu_plan_options, .scheduler = "tbb"), &scheduler),
		-EINVAL, "unknown scheduler 'tbb'");
	assert_refused(scheduler_create(&NPU_INIT(npu_plan_options, .threads = 257), &scheduler),
		       -E2BIG, "limit of 256");
	assert_refused(scheduler_create(&NPU_INIT(npu_plan_options, .scheduler = "pool",
						  .schedule = schedule_backwards),
					&scheduler),
		       -EINVAL, "callback");
}

static void the_default_follows_the_affinity_mask(void **state)
{
	struct scheduler *scheduler;
	cpu_set_t all, one;

	assert_int_equal(sched_getaffinity(0, sizeof(all), &all), 0);
	CPU_ZERO(&one);
	CPU_SET(sched_getcpu(), &one);
	assert_int_equal(sched_setaffinity(0, sizeof(one), &one), 0);
	scheduler = make(NPU_INIT(npu_plan_options));
	assert_int_equal(sched_setaffinity(0, sizeof(all), &all), 0);
	assert_int_equal(scheduler_threads(scheduler), 1);
	scheduler_destroy(scheduler);
}

static void put(const char *root, const char *name, const char *text)
{
	char path[PATH_MAX];
	FILE *file;

	snprintf(path, sizeof(path), "%s/%s", root, name);
	if (!text) {
		assert_int_equal(mkdir(path, 0700), 0);
		return;
	}
	file = fopen(path, "w");
	assert_non_null(file);
	fputs(text, file);
	fclose(file);
}

static uint32_t quota_of(const char *root, const char *groups)
{
	char list[PATH_MAX];

	put(root, "list", groups);
	snprintf(list, sizeof(list), "%s/list", root);
	return cpus_quota(list, root);
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk)
{
	return remove(path);
}

static void the_tightest_quota_counts(void **state)
{
	char root[] = "/tmp/npu-cgroup-XXXXXX";

	assert_non_null(mkdtemp(root));
	put(root, "a", NULL);
	put(root, "a/b", NULL);
	put(root, "a/b/cpu.max", "max 100000\n");
	assert_int_equal(quota_of(root, "0::/a/b\n"), UINT32_MAX);
	put(root, "a/cpu.max", "250000 100000\n");
	assert_int_equal(quota_of(root, "0::/a/b\n"), 3);
	put(root, "a/b/cpu.max", "1000 100000\n");
	assert_int_equal(quota_of(root, "0::/a/b\n"), 1);
	put(root, "cpu.max", "800000 100000\n");
	assert_int_equal(quota_of(root, "0::/\n"), 8);

	put(root, "cpu", NULL);
	put(root, "cpu/cpu.cfs_period_us", "50000\n");
	put(root, "cpu/cpu.cfs_quota_us", "-1\n");
	assert_int_equal(quota_of(root, "4:cpu,cpuacct:/docker/1f\n"), UINT32_MAX);
	put(root, "cpu/cpu.cfs_quota_us", "100000\n");
	assert_int_equal(quota_of(root, "5:memory:/\n4:cpu,cpuacct:/docker/1f\n0::/\n"), 2);
	assert_int_equal(quota_of(root, "3:cpuset:/\nnonsense\n"), UINT32_MAX);
	assert_int_equal(nftw(root, remove_entry, 4, FTW_DEPTH), 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_task_runs_once),
		cmocka_unit_test(a_worker_takes_its_share_and_then_steals_from_the_far_end),
		cmocka_unit_test(absent_workers_leave_no_task),
		cmocka_unit_test(others_take_the_tasks_of_a_slow_worker),
		cmocka_unit_test(idle_workers_sleep_and_wake_and_take_no_signals),
		cmocka_unit_test(plans_share_threads_that_start_on_need),
		cmocka_unit_test(the_last_user_ends_the_workers),
		cmocka_unit_test(a_limit_on_threads_is_a_reason_and_no_failure),
		cmocka_unit_test(a_second_caller_gets_its_part_of_the_pool),
		cmocka_unit_test(a_child_works_alone),
		cmocka_unit_test(eight_threads_share_a_plan),
		cmocka_unit_test(bad_options_are_refused),
		cmocka_unit_test(the_default_follows_the_affinity_mask),
		cmocka_unit_test(the_tightest_quota_counts),
	};

	/* A lost wake-up shows as a hang. */
	alarm(300);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
