// SPDX-License-Identifier: MIT
/* npud's restarts under a guest on each transport, with a mock of systemd's descriptor store. */
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include "kernels/macros.h"
#include "server_log.h"
#include "tools/npud/device.h"
#include "tools/npud/handover.h"
#include "tools/npud/process.h"
#include "vfio_client.h"

#define RAM_BYTES (1 << 20)
#define STORE_SIZE 8

/* What systemd keeps for a service. */
struct store {
	int socket;
	struct sockaddr_un address;
	bool is_ready;
	size_t count;
	int fds[STORE_SIZE];
	char names[STORE_SIZE][64];
};

static struct server server;
static struct store store;
static char program[PATH_MAX]; /* a second name for npud, which an upgrade can replace */

static struct player ivshmem;
static struct vfio_client vfio;
static struct player *const guests[] = { &ivshmem, &vfio.player };
/* Filled before any restart. */
static struct npu_proto_range heap_text, dma_text;

static void remove_stored(const char *name)
{
	for (size_t i = store.count; i-- > 0;) {
		if (strcmp(store.names[i], name) != 0)
			continue;
		close(store.fds[i]);
		store.fds[i] = store.fds[--store.count];
		memmove(store.names[i], store.names[store.count], sizeof(store.names[i]));
	}
}

/* Returns how many descriptors the store has, after the notifications so far. */
static size_t update_store(void)
{
	for (;;) {
		struct message_fds fds = {};
		char text[128] = "", name[64];

		if (message_receive(store.socket, text, sizeof(text) - 1, 0, &fds) < 0)
			return store.count;
		if (sscanf(text, "FDSTORE=1\nFDNAME=%63s", name) == 1) {
			assert_int_equal(fds.count, 1);
			assert_true(store.count < STORE_SIZE);
			memcpy(store.names[store.count], name, sizeof(name));
			store.fds[store.count++] = fds.fds[0];
		} else if (sscanf(text, "FDSTOREREMOVE=1\nFDNAME=%63s", name) == 1) {
			remove_stored(name);
		} else {
			store.is_ready = !strcmp(text, "READY=1");
		}
	}
}

static void set_number(const char *variable, size_t number)
{
	char text[24];

	snprintf(text, sizeof(text), "%zu", number);
	setenv(variable, text, true);
}

static _Noreturn void exec_service(const char *memory)
{
	const struct sockaddr_un vfio_address = vfio_server_address(&server);

	prctl(PR_SET_PDEATHSIG, SIGTERM);
	setenv("NOTIFY_SOCKET", store.address.sun_path, true);
	set_number("LISTEN_PID", (size_t)getpid());
	if (store.count)
		set_number("LISTEN_FDS", store.count);
	if (!place_descriptors(store.fds, store.count))
		execl(program, "npud", "--socket", server.address.sun_path, "--vfio-user",
		      vfio_address.sun_path, "--fault-injection", "--threads=1", "--memory", memory,
		      NULL);
	_exit(127);
}

static void start_service(const char *memory)
{
	update_store();
	store.is_ready = false;
	server_log_begin();
	server.pid = fork();
	if (!server.pid)
		exec_service(memory);
	server_log_end();
	assert_eventually((update_store(), store.is_ready));
}

static void end_service(int number, int status)
{
	kill(server.pid, number);
	assert_int_equal(wait_for_exit(server.pid), status);
}

static int start(void **state)
{
	server_prepare(&server);
	store = (struct store){
		.socket = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0),
		.address.sun_family = AF_UNIX,
	};
	snprintf(store.address.sun_path, sizeof(store.address.sun_path), "%s/notify",
		 server.folder);
	assert_int_equal(bind(store.socket, (void *)&store.address, sizeof(store.address)), 0);
	snprintf(program, sizeof(program), "%s-%d", NPUD, getpid());
	assert_int_equal(link(NPUD, program), 0);

	start_service("16");
	assert_true(player_connect(&ivshmem, &server));
	vfio_connect(&vfio, &server, RAM_BYTES);
	ivshmem.heap_used = 8 << 20;
	heap_text = player_range(&ivshmem, "heap", 4, READ);
	dma_text = vfio_range(&vfio, "page", 4, READ);
	assert_int_equal(update_store(), 4);
	return 0;
}

static int stop(void **state)
{
	unlink(program);
	player_disconnect(&ivshmem);
	vfio_disconnect(&vfio);
	assert_eventually(update_store() == 2);
	end_service(SIGTERM, 0);
	assert_int_equal(update_store(), 0);
	close(store.socket);
	unlink(store.address.sun_path);
	return rmdir(server.folder);
}

static bool has_ended(const struct player *guest)
{
	return __atomic_load_n(&guest->header->life, __ATOMIC_ACQUIRE) & NPU_PROTO_LIFE_ENDED;
}

static void await_successor(struct player *guest)
{
	assert_true(player_interrupted(guest, NPU_PROTO_VECTOR_CONTROL, PATIENCE_MS));
	assert_true(guest->header->stopped);
	assert_false(has_ended(guest));
	player_reset(guest);
}

/* Both guests are told, and their memory is as they left it. */
static void assert_guests_go_on(void)
{
	const struct npu_test_program copy = TEST_PROGRAM(.operation = NPU_TEST_COPY);
	const struct npu_proto_range in_heap = player_range(&ivshmem, NULL, 4, WRITE);
	const struct npu_proto_range in_ram = vfio_range(&vfio, NULL, 4, WRITE);

	await_successor(&ivshmem);
	assert_status(player_load(&ivshmem, 1, &copy, sizeof(copy), UINT64_MAX), OK, "");
	assert_status(
		player_call(&ivshmem, RUN(1, .range_count = 2, .ranges = { heap_text, in_heap })),
		OK, "");
	assert_memory_equal(ivshmem.memory + in_heap.address, "heap", 4);

	await_successor(&vfio.player);
	assert_status(vfio_load(&vfio, 1, &copy, sizeof(copy)), OK, "");
	assert_status(player_call(&vfio.player, RUN(1, .space = VFIO_SPACE, .range_count = 2,
						    .ranges = { dma_text, in_ram })),
		      OK, "");
	assert_memory_equal(vfio_range_data(&vfio, in_ram), "page", 4);
	assert_int_equal(update_store(), 4);
}

static void a_test_program_restarts_it(void **state)
{
	const struct npu_test_program restart = TEST_PROGRAM(.fault = NPU_TEST_FAULT_RESTART);

	assert_status(vfio_load(&vfio, 2, &restart, sizeof(restart)), OK, "");
	player_send(&vfio.player, RUN(2, .space = VFIO_SPACE));
	assert_guests_go_on();
	assert_logged("taking over 2 guests");
}

static void install(const char *text, mode_t mode)
{
	int fd;

	assert_int_equal(unlink(program), 0);
	fd = creat(program, mode);
	assert_int_equal(write(fd, text, strlen(text)), strlen(text));
	close(fd);
}

static void becomes_the_program_now_at_its_path(void **state)
{
	install("not a program", 0600);
	kill(server.pid, SIGUSR2);
	assert_guests_go_on();
	assert_logged("the old version goes on");

	install("#!/bin/sh\necho the new version >&2\nexec '" NPUD "' \"$@\"\n", 0700);
	kill(server.pid, SIGUSR2);
	assert_guests_go_on();
	assert_logged("the new version");
}

static void replaces_a_supervisor_that_dies(void **state)
{
	kill(first_child(server.pid), SIGKILL);
	await_successor(&ivshmem);
	assert_logged("died: Killed");
	assert_status(player_call(&vfio.player, NOP()), OK, "");

	kill(first_child(server.pid), SIGKILL);
	await_successor(&vfio.player);
	assert_status(player_call(&vfio.player, NOP()), OK, "");
	assert_status(player_call(&ivshmem, NOP()), OK, "");
}

static void restarts_through_the_store_with_other_options(void **state)
{
	struct vfio_client newcomer;

	end_service(SIGUSR1, 0);
	for (size_t i = 0; i < ARRAY_SIZE(guests); i++) {
		assert_true(guests[i]->header->stopped);
		assert_false(has_ended(guests[i]));
	}
	start_service("4");
	assert_guests_go_on();
	assert_int_equal(ivshmem.header->memory, (16 << 20) - NPU_PROTO_HEAP_OFFSET);
	assert_int_equal(vfio.player.header->memory, 4 << 20);

	/* What comes while there is no server waits for the next. */
	end_service(SIGUSR1, 0);
	vfio_open(&newcomer, &server);
	for (size_t i = 0; i < ARRAY_SIZE(guests); i++)
		player_request_reset(guests[i]);
	start_service("16");
	for (size_t i = 0; i < ARRAY_SIZE(guests); i++) {
		const volatile struct npu_proto_header *header = guests[i]->header;

		assert_eventually(header->reset_done == header->reset_request);
		assert_status(player_call(guests[i], NOP()), OK, "");
	}
	assert_int_equal(vfio_call(&newcomer, VFIO_USER_VERSION, &(struct vfio_user_message){},
				   sizeof(struct vfio_user_version), NULL, 0),
			 0);
	vfio_disconnect(&newcomer);
}

static void guests_learn_that_it_has_gone_and_come_back(void **state)
{
	end_service(SIGKILL, 128 + SIGKILL);
	for (size_t i = 0; i < ARRAY_SIZE(guests); i++)
		assert_eventually(has_ended(guests[i]));
	start_service("16");
	assert_guests_go_on();

	end_service(SIGTERM, 0);
	for (size_t i = 0; i < ARRAY_SIZE(guests); i++) {
		assert_true(has_ended(guests[i]));
		assert_true(player_interrupted(guests[i], NPU_PROTO_VECTOR_CONTROL, 0));
	}
	start_service("16");
	assert_guests_go_on();
}

static void ends_a_device_of_another_format(void **state)
{
	end_service(SIGUSR1, 0);
	for (size_t i = 0; i < store.count; i++) {
		struct parcel parcel = { .holder = store.fds[i] };
		struct message_fds contents;
		struct parcel_label label;

		if (!handover_is_parcel(parcel.holder))
			continue;
		assert_int_equal(parcel_open(&parcel, &label, &contents), 0);
		label.format = 99;
		assert_int_equal(parcel_pack(&parcel, &label, &contents), 0);
		message_close_fds(&contents);
		close(parcel.sender);
	}
	start_service("16");
	for (size_t i = 0; i < ARRAY_SIZE(guests); i++) {
		assert_true(player_interrupted(guests[i], NPU_PROTO_VECTOR_CONTROL, PATIENCE_MS));
		assert_true(has_ended(guests[i]));
		assert_true(becomes_readable(guests[i]->connection, PATIENCE_MS));
	}
	assert_logged("saved in format 99");
}

int main(void)
{
#define TEST(name) cmocka_unit_test_setup_teardown(name, start, stop)
	const struct CMUnitTest tests[] = {
		TEST(a_test_program_restarts_it),
		TEST(becomes_the_program_now_at_its_path),
		TEST(replaces_a_supervisor_that_dies),
		TEST(restarts_through_the_store_with_other_options),
		TEST(guests_learn_that_it_has_gone_and_come_back),
		TEST(ends_a_device_of_another_format),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
