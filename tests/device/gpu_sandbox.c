// SPDX-License-Identifier: MIT
/*
 * npud's gpu engine on the host's OpenCL driver, and what its sandbox refuses. An integer model
 * that is named as the argument runs in place of a small network.
 */
#include <fcntl.h>
#include <ftw.h>
#include <npu/gpu.h>
#include <pthread.h>
#include <seccomp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/uio.h>

#include "kernels/macros.h"
#include "samples.h"
#include "server_log.h"
#include "vfio_client.h"
#include "runtime/runner.h"
#include "tools/npud/sandbox.h"

#define GPU_ENGINE 1
/* A compiler on a busy machine. */
#define COMPILE_PATIENCE_MS 600000

static char folder[] = "/tmp/npud-test-XXXXXX";
static const char *model_file;
static char private_file[64], cache[64], library_file[64];
static int shared_file; /* of the test's process, as the BAR is of a supervisor */

static int create_files(void **state)
{
	assert_non_null(mkdtemp(folder));
	snprintf(private_file, sizeof(private_file), "%s/private", folder);
	snprintf(library_file, sizeof(library_file), "%s/library", folder);
	snprintf(cache, sizeof(cache), "%s/opencl", folder);
	close(creat(private_file, 0600));
	close(creat(library_file, 0600));
	shared_file = memfd_create("shared", MFD_CLOEXEC);
	/* The cache starts empty, so that the compiler and the linker have to run. */
	setenv("NPU_CACHE_DIR", folder, true);
	unsetenv("POCL_CACHE_DIR");
	return 0;
}

static int remove_one(const char *path, const struct stat *status, int kind, struct FTW *place)
{
	return remove(path);
}

static int remove_files(void **state)
{
	return nftw(folder, remove_one, 8, FTW_DEPTH | FTW_PHYS);
}

static void assert_worker_is_confined(const struct server *server)
{
	char path[64], status[4096] = "";
	int fd;

	snprintf(path, sizeof(path), "/proc/%d/status", first_child(first_child(server->pid)));
	fd = open(path, O_RDONLY);
	assert_true(read(fd, status, sizeof(status) - 1) > 0);
	close(fd);
	assert_non_null(strstr(status, "Seccomp:\t2\n"));
	assert_non_null(strstr(status, "CapPrm:\t0000000000000000\n"));
}

static const struct npu_proto_completion *call(struct player *player,
					       struct npu_proto_command command)
{
	uint64_t tag = player_send(player, command);

	for (int waited = 0; !player_completion(player, tag); waited += SILENCE_MS) {
		assert_true(waited < COMPILE_PATIENCE_MS && !player->header->stopped);
		player_interrupted(player, NPU_PROTO_VECTOR_ENGINE(GPU_ENGINE), SILENCE_MS);
	}
	return player_completion(player, tag);
}

static void compare_with_the_cpu(struct vfio_client *guest, struct net *net)
{
	struct blob blob = blob_of_plan(net->plan);
	const struct interface *interface = &blob.interface;
	struct npu_proto_command run = RUN(1, .space = VFIO_SPACE, .memory_limit = UINT64_MAX);
	struct npu_proto_command load = run;

	load.opcode = NPU_PROTO_OP_LOAD;
	load.ranges[load.range_count++] = vfio_range(guest, blob.data, blob.bytes, READ);
	assert_status(call(&guest->player, load), OK, "");
	for (; run.range_count < interface->range_count; run.range_count++)
		run.ranges[run.range_count] =
			vfio_range(guest, NULL, interface->range_bytes[run.range_count],
				   range_is_written(interface, run.range_count) ? WRITE : READ);

	fill_inputs(net->plan, net->runner, NULL);
	assert_ok(npu_runner_run(net->runner));
	for (int is_output = 0; is_output < 2; is_output++) {
		for (uint32_t i = 0; i < interface->port_count; i++) {
			const struct port *port = &interface->ports[i];
			const void *local = net->runner->frame->run.data[port->tensor->id];
			char *remote = (char *)vfio_range_data(guest, run.ranges[port->range]) +
				       port->offset;

			if (!is_output && !port->is_written)
				memcpy(remote, local, tensor_bytes(port->tensor));
			if (is_output)
				assert_memory_equal(remote, local, tensor_bytes(port->tensor));
		}
		if (!is_output)
			assert_status(call(&guest->player, run), OK, "");
	}
	free(blob.data);
}

/* The first worker compiles, and the second finds that in the cache. */
static void the_driver_compiles_and_runs_in_the_sandbox(void **state)
{
	struct net *net = model_file ? net_create() : sample_convolution();
	struct vfio_client guest;
	struct server server;

	if (model_file)
		assert_ok(npu_model_load_file(model_file, NULL, &net->model));
	net_plan(net, &NPU_INIT(npu_plan_options, .backends = "cpu", .threads = 1));
	vfio_server_start(&server, OPTIONS("--engines", "gpu", "--threads", "1", "--memory", "64",
					   "--program-memory", "512"));
	vfio_connect(&guest, &server, 128 * MIB);
	guest.player.engine = GPU_ENGINE;
	for (int round = 0; round < 2; round++) {
		compare_with_the_cpu(&guest, net);
		assert_worker_is_confined(&server);
		assert_int_equal(access(cache, F_OK), 0);
		player_reset(&guest.player);
	}
	vfio_disconnect(&guest);
	server_stop(&server);
	net_destroy(net);
}

static bool use_the_cache(void)
{
	char path[128], moved[128];

	snprintf(path, sizeof(path), "%s/file", cache);
	snprintf(moved, sizeof(moved), "%s/tmp/file", cache);
	return open(path, O_WRONLY | O_CREAT | O_TRUNC, 0600) >= 0 && !rename(path, moved) &&
	       !unlink(moved);
}

static bool read_a_library(void)
{
	return open(library_file, O_RDONLY) >= 0;
}

static void *do_nothing(void *argument)
{
	return NULL;
}

static bool start_a_thread(void)
{
	pthread_t thread;

	return !pthread_create(&thread, NULL, do_nothing, NULL) && !pthread_join(thread, NULL);
}

static bool read_another_file(void)
{
	return open(private_file, O_RDONLY) >= 0;
}

static bool write_beside_the_cache(void)
{
	return !unlink(private_file) || open(folder, O_TMPFILE | O_RDWR, 0600) >= 0;
}

static bool change_a_library(void)
{
	return open(library_file, O_WRONLY) >= 0 || open(library_file, O_RDONLY | O_TRUNC) >= 0 ||
	       !truncate(library_file, 0) || !chmod(library_file, 0666) ||
	       !fchmod(open(library_file, O_RDONLY), 0666);
}

static bool make_a_network_socket(void)
{
	return socket(AF_INET, SOCK_STREAM, 0) >= 0 || socket(AF_INET6, SOCK_DGRAM, 0) >= 0;
}

static pid_t parent;

static bool signal_the_parent(void)
{
	return !kill(parent, 0) || !tgkill(parent, parent, 0) ||
	       !fcntl(open("/dev/null", O_RDONLY), F_SETOWN, parent);
}

static bool reach_into_the_parent(void)
{
	pid_t copy;
	struct iovec to = { &copy, sizeof(copy) }, from = { &parent, sizeof(parent) };
	struct rlimit limit;
	char path[64];

	snprintf(path, sizeof(path), "/proc/%d/fd/%d", parent, shared_file);
	return open(path, O_RDWR) >= 0 || process_vm_readv(parent, &to, 1, &from, 1, 0) >= 0 ||
	       !prlimit(parent, RLIMIT_CORE, NULL, &limit);
}

/* As it might for the BAR's header, or for another guest's page of the table of turns. */
static bool widen_a_mapping(void)
{
	const size_t page = (size_t)getpagesize();
	char *mapped = mmap(NULL, page, PROT_READ, MAP_SHARED, shared_file, (off_t)page), path[64];

	snprintf(path, sizeof(path), "/proc/self/map_files/%lx-%lx", (unsigned long)mapped,
		 (unsigned long)(mapped + page));
	return mapped == MAP_FAILED || open(path, O_RDONLY) >= 0 ||
	       mremap(mapped, page, 2 * page, MREMAP_MAYMOVE) != MAP_FAILED ||
	       !remap_file_pages(mapped, page, 0, 0, 0);
}

static bool start_a_program(void)
{
	execl("/bin/true", "true", NULL);
	return false;
}

static bool leave_the_group(void)
{
	return !setpgid(0, 0) || errno != ENOSYS;
}

static bool take_too_much_memory(void)
{
	return mmap(NULL, (size_t)1 << 40, PROT_READ | PROT_WRITE,
		    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0) != MAP_FAILED;
}

static bool works_in_sandbox(bool (*attempt)(void))
{
	const struct config config = { .engines = 1 << GPU_ENGINE, .program_memory = MIB };
	pid_t child;
	int status;

	parent = getpid();
	child = fork();
	if (!child) {
		setenv("LD_LIBRARY_PATH", library_file, true);
		if (sandbox_prepare(&config) || sandbox_enter(&config))
			_exit(2);
		_exit(attempt() ? 0 : 1);
	}
	status = wait_for_exit(child);
	assert_in_range(status, 0, 1);
	return !status;
}

static void the_sandbox_allows_only_what_a_driver_needs(void **state)
{
	assert_true(works_in_sandbox(use_the_cache));
	assert_true(works_in_sandbox(read_a_library));
	assert_true(works_in_sandbox(start_a_thread));
	assert_false(works_in_sandbox(read_another_file));
	assert_false(works_in_sandbox(write_beside_the_cache));
	assert_false(works_in_sandbox(change_a_library));
	assert_false(works_in_sandbox(make_a_network_socket));
	assert_false(works_in_sandbox(signal_the_parent));
	assert_false(works_in_sandbox(reach_into_the_parent));
	assert_false(works_in_sandbox(widen_a_mapping));
	assert_false(works_in_sandbox(start_a_program));
	assert_false(works_in_sandbox(leave_the_group));
#ifdef NPU_SANITIZE
	assert_true(works_in_sandbox(take_too_much_memory));
#else
	assert_false(works_in_sandbox(take_too_much_memory));
#endif
}

/* Last, as it starts the driver's threads in this process. */
static int name_the_gpu(void **state)
{
	struct npu_gpu_info gpu = NPU_INIT(npu_gpu_info);

	assert_ok(npu_gpu_query(0, &gpu));
	print_message("The GPU was %s, of %s\n", gpu.name, gpu.platform);
	return remove_files(state);
}

static void npud_refuses_a_kernel_without_landlock(void **state)
{
	struct server server;
	pid_t child;

	server_prepare(&server);
	server_log_begin();
	child = fork();
	if (!child) {
		scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);

		seccomp_rule_add(filter, SCMP_ACT_ERRNO(ENOSYS), SCMP_SYS(landlock_create_ruleset),
				 0);
		if (!seccomp_load(filter))
			execl(NPUD, NPUD, "--socket", server.address.sun_path, "--engines", "gpu",
			      NULL);
		_exit(127);
	}
	server_log_end();
	assert_int_equal(wait_for_exit(child), 1);
	assert_logged("the gpu engine cannot be confined: it needs the Landlock");
	assert_int_equal(rmdir(server.folder), 0);
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_driver_compiles_and_runs_in_the_sandbox),
		cmocka_unit_test(the_sandbox_allows_only_what_a_driver_needs),
		cmocka_unit_test(npud_refuses_a_kernel_without_landlock),
	};

	model_file = argv[1];
	return cmocka_run_group_tests_name("gpu_sandbox", tests, create_files, name_the_gpu);
}
