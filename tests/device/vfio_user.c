// SPDX-License-Identifier: MIT
/* npud as a vfio-user server: its messages, its PCI function, and what stops its DMA. */
#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#include "kernels/macros.h"
#include "server_log.h"
#include "vfio_client.h"

#define RAM_BYTES (4 << 20)
#define PAGE NPU_PTE_PAGE_SIZE
#define CONFIG VFIO_PCI_CONFIG_REGION_INDEX
#define HEADER_SIZE sizeof(struct vfio_user_header)

static struct server server;
static struct vfio_client client;
static struct player *const guest = &client.player;

static int start(void **state)
{
	server_log_begin();
	vfio_server_start(&server, OPTIONS("--fault-injection", "--threads", "1"));
	server_log_end();
	return 0;
}

static int stop(void **state)
{
	vfio_disconnect(&client);
	server_stop(&server);
	return 0;
}

static void copies(uint64_t name)
{
	const struct npu_test_program text = TEST_PROGRAM(.operation = NPU_TEST_COPY);
	const struct npu_proto_range from = vfio_range(&client, "by DMA", 6, READ);
	const struct npu_proto_range to = vfio_range(&client, NULL, 6, WRITE);

	assert_status(vfio_load(&client, name, &text, sizeof(text)), OK, "");
	assert_status(player_call(guest, RUN(name, .space = VFIO_SPACE, .range_count = 2,
					     .ranges = { from, to })),
		      OK, "");
	assert_memory_equal(vfio_range_data(&client, to), "by DMA", 6);
}

static uint32_t capability(uint32_t id)
{
	uint32_t at = vfio_read(&client, CONFIG, PCI_CAPABILITY_LIST, 1);

	while (at && vfio_read(&client, CONFIG, at + PCI_CAP_LIST_ID, 1) != id)
		at = vfio_read(&client, CONFIG, at + PCI_CAP_LIST_NEXT, 1);
	assert_int_not_equal(at, 0);
	return at;
}

static uint32_t size_bar(uint32_t bar)
{
	vfio_write(&client, CONFIG, PCI_BASE_ADDRESS_0 + 4 * bar, 4, UINT32_MAX);
	return vfio_read(&client, CONFIG, PCI_BASE_ADDRESS_0 + 4 * bar, 4);
}

static void is_a_pci_express_accelerator(void **state)
{
	struct vfio_user_message message = { .irq.index = VFIO_PCI_MSIX_IRQ_INDEX };

	vfio_attach(&client, &server);
	vfio_write(&client, CONFIG, PCI_VENDOR_ID, 4, 0);
	assert_int_equal(vfio_read(&client, CONFIG, PCI_VENDOR_ID, 4), 0x10fa1af4);
	assert_int_equal(vfio_read(&client, CONFIG, PCI_CLASS_REVISION, 4) >> 8, 0x120000);
	assert_int_equal(size_bar(0), 0xffffc000);
	assert_int_equal(size_bar(1), 0);
	assert_int_equal(size_bar(2), 0xffe0000c);
	assert_int_equal(size_bar(3), UINT32_MAX);
	assert_int_equal(
		vfio_read(&client, CONFIG, capability(PCI_CAP_ID_MSIX) + PCI_MSIX_FLAGS, 2),
		NPU_PROTO_VECTORS - 1);
	assert_int_equal(vfio_read(&client, CONFIG, capability(PCI_CAP_ID_EXP) + PCI_EXP_FLAGS, 2),
			 2);
	assert_int_equal(vfio_read(&client, CONFIG, PCI_CFG_SPACE_SIZE, 4), 0);
	assert_int_equal(vfio_call(&client, VFIO_USER_DEVICE_GET_IRQ_INFO, &message,
				   sizeof(message.irq), NULL, 0),
			 0);
	assert_int_equal(message.irq.count, NPU_PROTO_VECTORS);

	/* A client need not map the front. */
	assert_int_equal(vfio_read(&client, NPU_PCI_BAR_FRONT, 8, 4), NPU_PROTO_VERSION);
	vfio_write(&client, NPU_PCI_BAR_FRONT, offsetof(struct npu_proto_header, session), 4, 77);
	assert_int_equal(guest->header->session, 77);
}

static void agrees_on_a_version_first(void **state)
{
	struct vfio_user_message message = {};
	const size_t size = sizeof(message.version);

	vfio_open(&client, &server);
	assert_int_equal(vfio_call(&client, VFIO_USER_DEVICE_RESET, &message, 0, NULL, 0), EINVAL);
	message.version = (struct vfio_user_version){ .major = 1 };
	assert_int_equal(vfio_call(&client, VFIO_USER_VERSION, &message, size, NULL, 0), ENOTSUP);
	assert_logged("speaks version 1.0, and npud 0.0");
	message.version = (struct vfio_user_version){ .minor = 9 };
	memcpy(message.bytes + size, "{}", 3);
	assert_int_equal(vfio_call(&client, VFIO_USER_VERSION, &message, size + 2, NULL, 0),
			 EINVAL);
	assert_int_equal(vfio_call(&client, VFIO_USER_VERSION, &message, size + 3, NULL, 0), 0);
	assert_int_equal(message.version.minor, 0);
	assert_non_null(strstr(message.bytes + size, "\"max_data_xfer_size\":4096"));
	assert_int_equal(vfio_call(&client, VFIO_USER_VERSION, &message, size, NULL, 0), EINVAL);
}

static void refuses_bad_commands_and_goes_on(void **state)
{
	const uint32_t eventfds = VFIO_IRQ_SET_DATA_EVENTFD | VFIO_IRQ_SET_ACTION_TRIGGER;
	const uint32_t msix = VFIO_PCI_MSIX_IRQ_INDEX;
	struct {
		uint16_t command;
		uint32_t error;
		size_t size;
		size_t fd_count;
		struct vfio_user_message message;
	} cases[] = {
		{ 99, ENOTTY },
		{ VFIO_USER_DMA_MAP, EINVAL, 31 },
		{ VFIO_USER_DMA_MAP, EINVAL, 32, 2, { .map = { .flags = 1, .size = PAGE } } },
		{ VFIO_USER_DMA_MAP, EINVAL, 32, 1, { .map = { .flags = 9, .size = PAGE } } },
		{ VFIO_USER_DMA_MAP,
		  EEXIST,
		  32,
		  1,
		  { .map = { 32, 1, 0, VFIO_RAM_ADDRESS, PAGE } } },
		{ VFIO_USER_DMA_UNMAP, ENOTSUP, 24, 0, { .unmap.flags = 1 } },
		{ VFIO_USER_DEVICE_GET_REGION_INFO, EINVAL, 32, 0, { .region.index = 9 } },
		{ VFIO_USER_DEVICE_SET_IRQS,
		  EINVAL,
		  20,
		  0,
		  { .irq_set = { 20, eventfds, msix, 1, -1u } } },
		{ VFIO_USER_DEVICE_SET_IRQS,
		  EINVAL,
		  20,
		  1,
		  { .irq_set = { 20, eventfds, msix, 0, 2 } } },
		{ VFIO_USER_DEVICE_SET_IRQS,
		  EINVAL,
		  20,
		  1,
		  { .irq_set = { 20, eventfds, msix, 0, 1 } } },
		{ VFIO_USER_REGION_READ, EINVAL, 16, 0, { .access = { 4094, CONFIG, 4 } } },
		{ VFIO_USER_REGION_READ, EINVAL, 16, 0, { .access = { UINT64_MAX, 2, 2 } } },
		{ VFIO_USER_REGION_READ, EINVAL, 16, 0, { .access = { 0, 2, 4097 } } },
		{ VFIO_USER_REGION_READ, EINVAL, 16, 0, { .access = { 0, 1, 1 } } },
		{ VFIO_USER_REGION_WRITE, EINVAL, 18, 0, { .access = { 0, 2, 4 } } },
	};

	vfio_connect(&client, &server, RAM_BYTES);
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		assert_int_equal(vfio_call(&client, cases[i].command, &cases[i].message,
					   cases[i].size, (int[]){ client.ram_fd, client.ram_fd },
					   cases[i].fd_count),
				 cases[i].error);
	assert_logged("no eventfd");
	copies(1);
}

static void hangs_up_on_a_stream_that_it_cannot_follow(void **state)
{
	static const struct vfio_user_header headers[] = {
		{ .size = HEADER_SIZE - 1 },
		{ .size = 1 << 20 },
		{ .size = HEADER_SIZE, .flags = VFIO_USER_TYPE_REPLY },
	};

	for (size_t i = 0; i < ARRAY_SIZE(headers); i++) {
		if (i)
			vfio_disconnect(&client);
		vfio_attach(&client, &server);
		assert_int_equal(send(guest->connection, &headers[i], HEADER_SIZE, 0), HEADER_SIZE);
		assert_true(becomes_readable(guest->connection, PATIENCE_MS));
		assert_int_equal(recv(guest->connection, &(char){ 0 }, 1, 0), 0);
		assert_true(guest->header->life & NPU_PROTO_LIFE_ENDED);
	}
	assert_logged("a message has 1048576 bytes");
}

static bool is_all_read(void)
{
	int unread;

	return !ioctl(guest->connection, TIOCOUTQ, &unread) && !unread;
}

/* As behind an IOMMU: a region for each page, sent without waiting and among doorbells. */
static void matches_descriptors_to_messages(void **state)
{
	const uint16_t pages = RAM_BYTES / PAGE, batch = 128;
	struct vfio_user_message message = {};

	vfio_attach(&client, &server);
	vfio_create_ram(&client, RAM_BYTES);
	for (uint16_t page = 0; page < pages; page++) {
		const size_t size = HEADER_SIZE + sizeof(message.map);
		const size_t first = page < size ? page + 1u : size;

		message.header = (struct vfio_user_header){ page, VFIO_USER_DMA_MAP, size };
		message.map = (struct vfio_user_dma_map){
			.flags = VFIO_DMA_MAP_FLAG_READ | VFIO_DMA_MAP_FLAG_WRITE,
			.offset = page * PAGE,
			.address = VFIO_RAM_ADDRESS + page * PAGE,
			.size = PAGE,
		};
		player_kick(guest);
		assert_int_equal(
			message_send(guest->connection, &message, first, &client.ram_fd, 1), 0);
		if (first < size && page % 2)
			assert_eventually(is_all_read());
		assert_int_equal(message_send(guest->connection, (char *)&message + first,
					      size - first, NULL, 0),
				 0);
		for (uint16_t i = 0; (page + 1) % batch == 0 && i < batch; i++) {
			assert_int_equal(vfio_receive(&client, &message, NULL), 0);
			assert_int_equal(message.header.id, page + 1 - batch + i);
		}
	}
	player_reset(guest);
	copies(1);
	/* Only a region that has its file can be in the way. */
	for (uint16_t page = 0; page < pages; page++)
		assert_int_equal(vfio_dma_map(&client, VFIO_RAM_ADDRESS + page * PAGE, PAGE,
					      client.ram_fd, 0, true),
				 EEXIST);
}

static void replies_with_bare_headers_after_a_stall(void **state)
{
	struct vfio_user_message message = { .access = { PCI_INTERRUPT_LINE, CONFIG, 1 },
					     .data = { 9 } };
	pid_t supervisor;

	vfio_connect(&client, &server, RAM_BYTES);
	supervisor = first_child(server.pid);
	kill(supervisor, SIGSTOP);
	usleep((VFIO_USER_STALL_MS + 100) * 1000);
	vfio_send(&client, VFIO_USER_REGION_READ, &message, sizeof(message.access), NULL, 0);
	vfio_send(&client, VFIO_USER_REGION_WRITE, &message, sizeof(message.access) + 1, NULL, 0);
	kill(supervisor, SIGCONT);

	assert_int_equal(vfio_receive(&client, &message, NULL), ETIMEDOUT);
	assert_int_equal(message.header.size, HEADER_SIZE);
	assert_int_equal(vfio_receive(&client, &message, NULL), 0);
	assert_int_equal(message.header.size, HEADER_SIZE);
	assert_int_equal(vfio_read(&client, CONFIG, PCI_INTERRUPT_LINE, 1), 9);
	copies(1);
}

/* QEMU aborts at the ECONNRESET that an unread message would cause. */
static void leaves_no_message_unread_when_it_stops(void **state)
{
	struct vfio_user_message message = { .access = { PCI_INTERRUPT_LINE, CONFIG, 1 } };
	char bytes[256];
	ssize_t count;

	vfio_connect(&client, &server, RAM_BYTES);
	kill(first_child(server.pid), SIGSTOP);
	vfio_send(&client, VFIO_USER_REGION_READ, &message, sizeof(message.access), NULL, 0);
	server_stop(&server);
	start(state);
	/* The signal may have been too late to keep it from replying. */
	do
		count = recv(guest->connection, bytes, sizeof(bytes), 0);
	while (count > 0);
	assert_int_equal(count, 0);
}

static void assert_reset_finds_no_dma(void)
{
	player_request_reset(guest);
	do
		assert_true(player_interrupted(guest, NPU_PROTO_VECTOR_CONTROL, PATIENCE_MS));
	while (guest->header->reset_done != guest->header->reset_request);
	assert_int_equal(guest->header->reset_status, NPU_PROTO_RESET_NO_DMA);
	assert_true(guest->header->stopped);
}

static void names_the_remedy_for_ram_that_is_not_shared(void **state)
{
	vfio_attach(&client, &server);
	vfio_create_ram(&client, RAM_BYTES);
	assert_int_equal(vfio_dma_map(&client, VFIO_RAM_ADDRESS, RAM_BYTES, -1, 0, true), 0);
	assert_reset_finds_no_dma();
	assert_logged("memory-backend-memfd");

	assert_int_equal(vfio_dma_unmap(&client, VFIO_RAM_ADDRESS, RAM_BYTES), 0);
	assert_int_equal(vfio_dma_map(&client, VFIO_RAM_ADDRESS, RAM_BYTES, client.ram_fd, 0, true),
			 0);
	player_reset(guest);
	assert_int_equal(guest->header->reset_status, NPU_PROTO_RESET_OK);
	copies(1);
}

static void turn_bus_mastering_off(void)
{
	vfio_write(&client, CONFIG, PCI_COMMAND, 2, PCI_COMMAND_MEMORY);
}

static void power_down(void)
{
	vfio_write(&client, CONFIG, capability(PCI_CAP_ID_PM) + PCI_PM_CTRL, 2, 3);
}

static void reset_the_function(void)
{
	vfio_write(&client, CONFIG, capability(PCI_CAP_ID_EXP) + PCI_EXP_DEVCTL, 2,
		   PCI_EXP_DEVCTL_BCR_FLR);
}

static void reset_the_machine(void)
{
	assert_int_equal(vfio_call(&client, VFIO_USER_DEVICE_RESET, &(struct vfio_user_message){},
				   0, NULL, 0),
			 0);
}

static void take_the_ram_back(void)
{
	assert_int_equal(vfio_dma_unmap(&client, VFIO_RAM_ADDRESS, RAM_BYTES), 0);
}

static void stops_its_worker_before_it_replies(void **state)
{
	static const struct {
		void (*act)(void);
		bool keeps_session;
	} cases[] = {
		{ turn_bus_mastering_off, true }, { power_down, true },
		{ reset_the_function },		  { reset_the_machine },
		{ take_the_ram_back, true },
	};
	const struct npu_test_program text = TEST_PROGRAM(.operation = NPU_TEST_ECHO);

	vfio_connect(&client, &server, RAM_BYTES);
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		const struct npu_proto_range from = vfio_range(&client, NULL, 1, READ);
		const struct npu_proto_range to = vfio_range(&client, NULL, 1, WRITE);
		const volatile uint8_t *has_begun = vfio_range_data(&client, to);
		pid_t worker;

		vfio_write(&client, CONFIG, PCI_COMMAND, 2, PCI_COMMAND_MASTER);
		vfio_write(&client, CONFIG, capability(PCI_CAP_ID_PM) + PCI_PM_CTRL, 2, 0);
		guest->header->session = 5;
		guest->header->space_table = client.space_table;
		player_reset(guest);
		worker = first_child(first_child(server.pid));
		assert_status(vfio_load(&client, 1, &text, sizeof(text)), OK, "");
		player_send(guest,
			    RUN(1, .space = VFIO_SPACE, .range_count = 2, .ranges = { from, to }));
		assert_eventually(*has_begun);

		cases[i].act();
		assert_int_equal(kill(worker, 0), -1);
		assert_true(guest->header->stopped);
		assert_int_equal(guest->header->session, cases[i].keeps_session ? 5 : 0);
		guest->header->space_table = client.space_table;
		assert_reset_finds_no_dma();
	}
}

int main(void)
{
#define TEST(name) cmocka_unit_test_setup_teardown(name, start, stop)
	const struct CMUnitTest tests[] = {
		TEST(is_a_pci_express_accelerator),
		TEST(agrees_on_a_version_first),
		TEST(refuses_bad_commands_and_goes_on),
		TEST(hangs_up_on_a_stream_that_it_cannot_follow),
		TEST(matches_descriptors_to_messages),
		TEST(replies_with_bare_headers_after_a_stall),
		TEST(leaves_no_message_unread_when_it_stops),
		TEST(names_the_remedy_for_ram_that_is_not_shared),
		TEST(stops_its_worker_before_it_replies),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
