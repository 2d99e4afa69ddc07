// SPDX-License-Identifier: MIT
/* Jobs on a guest's own pages. With "--large", only one, on 1 GiB of them that are all scattered.
 */
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "kernels/macros.h"
#include "server_log.h"
#include "tools/npud/config.h"
#include "vfio_client.h"

#define PAGE NPU_PTE_PAGE_SIZE
#define OUTSIDE_RAM UINT64_C(0x7000000000)

enum program {
	COPY = 1,
	ADD,
	ECHO,
	NOTHING,
	ENDLESS
};

/* Bytes of the guest's RAM in the worker's address space. */
struct reach {
	uint64_t read_only;
	uint64_t writable;
};

static struct server server;
static struct vfio_client guest;
static struct player *const player = &guest.player;

static void load(enum program name, struct npu_test_program text)
{
	assert_status(vfio_load(&guest, name, &text, sizeof(text)), OK, "");
}

static void load_programs(void)
{
	load(COPY, TEST_PROGRAM(NPU_TEST_COPY));
	load(ADD, TEST_PROGRAM(NPU_TEST_ADD));
	load(ECHO, TEST_PROGRAM(NPU_TEST_ECHO));
	load(NOTHING, TEST_PROGRAM(NPU_TEST_NOTHING));
	load(ENDLESS, TEST_PROGRAM(.delay_us = UINT32_MAX));
}

static void start_with(const char *engines, const char *memory, size_t ram_mib)
{
	server_log_begin();
	vfio_server_start(&server, OPTIONS("--fault-injection", "--engines", engines, "--memory",
					   memory, "--threads", "1"));
	server_log_end();
	vfio_connect(&guest, &server, ram_mib * MIB);
	load_programs();
}

static int with_views(void **state)
{
	start_with("npu", "16", 64);
	return 0;
}

/* A worker that has the gpu engine gets only copies, on any engine. */
static int with_copies(void **state)
{
	start_with("npu,gpu", "16", 64);
	assert_logged("buffers are copied, as a worker with the gpu engine");
	return 0;
}

static int stop(void **state)
{
	vfio_disconnect(&guest);
	server_stop(&server);
	return 0;
}

static struct npu_proto_command job_on(enum program program, const struct npu_proto_range *ranges,
				       uint32_t count)
{
	struct npu_proto_command command = RUN(program, .space = VFIO_SPACE, .range_count = count);

	memcpy(command.ranges, ranges, count * sizeof(*ranges));
	return command;
}

#define JOB(program, ...)                                          \
	job_on(program, (struct npu_proto_range[]){ __VA_ARGS__ }, \
	       ARRAY_SIZE(((struct npu_proto_range[]){ __VA_ARGS__ })))
#define run(...) player_call(player, JOB(__VA_ARGS__))

static __le64 *entry_of(uint64_t address)
{
	return vfio_page_entry(&guest, VFIO_SPACE, address);
}

static uint8_t *byte_at(uint64_t address)
{
	return (uint8_t *)vfio_ram_at(&guest, ROUND_DOWN(*entry_of(address), PAGE)) +
	       address % PAGE;
}

/* Its pages run backwards in RAM, so that no two can share a mapping. */
static struct npu_proto_range scattered(uint64_t bytes, uint32_t flags)
{
	struct npu_proto_range range = vfio_range(&guest, NULL, bytes, flags);

	for (uint64_t low = 0, high = bytes - PAGE; low < high; low += PAGE, high -= PAGE) {
		__le64 *a = entry_of(range.address + low), *b = entry_of(range.address + high);
		__le64 kept = *a;

		*a = *b;
		*b = kept;
	}
	return range;
}

static struct npu_proto_range part(struct npu_proto_range whole, uint64_t offset, uint64_t size,
				   uint32_t flags)
{
	return (struct npu_proto_range){ .address = whole.address + offset,
					 .size = size,
					 .flags = flags };
}

static uint8_t pattern(uint64_t offset)
{
	return (uint8_t)(offset % 251 + 1);
}

static void fill(struct npu_proto_range range)
{
	for (uint64_t i = 0; i < range.size; i++)
		*byte_at(range.address + i) = pattern(i);
}

static void request_unmap(struct player *driver, struct npu_proto_range range)
{
	struct npu_proto_header *header = driver->header;

	header->unmaps[header->unmaps_sent % NPU_PROTO_UNMAP_SLOTS] = (struct npu_proto_unmap){
		.address = range.address,
		.size = ROUND_UP(range.size, PAGE),
		.space = VFIO_SPACE,
	};
	__atomic_add_fetch(&header->unmaps_sent, 1, __ATOMIC_RELEASE);
	driver->ring_doorbell(driver, NPU_PROTO_VECTOR_CONTROL);
}

static void await_unmaps(const struct player *driver)
{
	while (__atomic_load_n(&driver->header->unmaps_done, __ATOMIC_ACQUIRE) !=
	       driver->header->unmaps_sent)
		assert_true(player_interrupted(driver, NPU_PROTO_VECTOR_CONTROL, PATIENCE_MS));
	assert_false(driver->header->stopped);
}

static void clear_entries(struct npu_proto_range range)
{
	for (uint64_t offset = 0; offset < range.size; offset += PAGE)
		*entry_of(range.address + offset) = 0;
}

static void unmap(struct npu_proto_range range)
{
	clear_entries(range);
	request_unmap(player, range);
	await_unmaps(player);
}

static pid_t worker(void)
{
	return first_child(first_child(server.pid));
}

static FILE *open_worker_file(const char *name)
{
	char path[64];
	FILE *file;

	snprintf(path, sizeof(path), "/proc/%d/%s", worker(), name);
	file = fopen(path, "re");
	assert_non_null(file);
	return file;
}

static struct reach worker_reach(void)
{
	FILE *maps = open_worker_file("maps");
	struct reach reach = {};
	char line[512], *rest;

	while (fgets(line, sizeof(line), maps)) {
		uint64_t start = strtoull(line, &rest, 16), end = strtoull(rest + 1, &rest, 16);

		if (strstr(line, "/memfd:guest-ram"))
			*(rest[2] == 'w' ? &reach.writable : &reach.read_only) += end - start;
		if (strstr(line, "/memfd:npud ")) /* the BAR, whose header it must not have */
			assert_int_equal(strtoull(rest + 5, NULL, 16), NPU_PROTO_ALIGN);
	}
	fclose(maps);
	return reach;
}

static void assert_reach(uint64_t read_only, uint64_t writable)
{
	struct reach reach = worker_reach();

	assert_int_equal(reach.read_only, read_only);
	assert_int_equal(reach.writable, writable);
}

static void assert_fault(const struct npu_proto_completion *completion, uint64_t address,
			 const char *cause)
{
	char text[128];

	snprintf(text, sizeof(text), "address 0x%" PRIx64 " %s", address, cause);
	assert_status(completion, FAULT, text);
}

static void writes_only_its_bytes_of_scattered_pages(void **state)
{
	const uint64_t bytes = 150 * PAGE, used = bytes - 2 * PAGE - 7, lead = PAGE + 3;
	struct npu_proto_range in = scattered(bytes, READ), out = scattered(bytes, WRITE);

	fill(in);
	for (int round = 0; round < 2; round++) {
		*byte_at(out.address + lead) = 0;
		assert_status(run(COPY, part(in, 5, used, READ), part(out, lead, used, WRITE)), OK,
			      "");
		for (uint64_t i = 0; i < bytes; i++)
			assert_int_equal(*byte_at(out.address + i),
					 i - lead < used ? pattern(i - lead + 5) : 0);
	}
}

/* Each sum is the next one's operand, which it is only if the ranges are the same memory. */
static void ranges_overlap_as_their_addresses_do(void **state)
{
	const uint64_t used = PAGE + 100;
	struct npu_proto_range buffer = scattered(3 * PAGE, READ | WRITE);
	struct npu_proto_range steps = scattered(2 * PAGE, READ);
	uint8_t sum = 0;

	fill(steps);
	assert_status(run(ADD, part(buffer, PAGE - 1, used, READ), part(steps, 0, used, READ),
			  part(buffer, PAGE, used, WRITE)),
		      OK, "");
	for (uint64_t i = 0; i < used; i++) {
		sum += pattern(i);
		assert_int_equal(*byte_at(buffer.address + PAGE + i), sum);
	}
}

static void a_bad_address_fails_only_its_job(void **state)
{
	struct npu_proto_range good = vfio_range(&guest, NULL, PAGE, READ | WRITE);
	struct npu_proto_range bad = vfio_range(&guest, NULL, 3 * PAGE, READ);
	struct npu_proto_command command = JOB(NOTHING, good);
	const uint64_t second = bad.address + PAGE, far = UINT64_C(1) << 35;

	assert_fault(run(NOTHING, good, part(good, 1, PAGE, READ)), good.address + PAGE,
		     "is not mapped");
	assert_fault(run(NOTHING, part(good, far + 9, far, READ)), good.address + far + 9,
		     "is not mapped");
	assert_fault(run(NOTHING, part(good, 0, UINT64_MAX, READ)), NPU_PTE_SPACE_SIZE,
		     "is outside");
	*entry_of(second) = OUTSIDE_RAM | NPU_PTE_VALID;
	assert_fault(run(NOTHING, bad), second, "is mapped outside the RAM");
	command.opcode = NPU_PROTO_OP_LOAD;
	command.program = 100;
	command.memory_limit = UINT64_MAX;
	command.ranges[0] = part(bad, PAGE - 4, 64, READ);
	assert_fault(player_call(player, command), second, "is mapped outside the RAM");

	/* Another space has none of this one's pages, and zero is no space. */
	command.ranges[0] = good;
	((__le64 *)vfio_ram_at(&guest, guest.space_table))[3] = OUTSIDE_RAM | NPU_PTE_VALID;
	for (command.space = 0; command.space <= 3; command.space += command.space ? 1 : 2)
		assert_fault(player_call(player, command), good.address,
			     command.space == 3 ? "has a page table outside" : "is not mapped");
	assert_status(run(NOTHING, good, part(bad, 0, PAGE, READ), part(bad, PAGE, 0, READ)), OK,
		      "");
}

static void writing_needs_the_entry_and_the_region_to_allow_it(void **state)
{
	struct npu_proto_range in = vfio_range(&guest, NULL, 2 * PAGE, READ);
	struct npu_proto_range out = vfio_range(&guest, NULL, 2 * PAGE, WRITE);
	struct npu_proto_range rom = vfio_range(&guest, NULL, 2 * PAGE, WRITE);
	const uint64_t rom_page = ROUND_DOWN(*entry_of(rom.address + PAGE), PAGE);

	fill(in);
	*entry_of(out.address + PAGE) &= ~NPU_PTE_WRITE;
	assert_int_equal(vfio_dma_unmap(&guest, rom_page, PAGE), 0);
	assert_int_equal(vfio_dma_map(&guest, rom_page, PAGE, guest.ram_fd,
				      rom_page - VFIO_RAM_ADDRESS, false),
			 0);
	assert_status(run(NOTHING, part(out, 0, out.size, READ)), OK, ""); /* which caches it */
	assert_fault(run(COPY, in, out), out.address + PAGE, "is read-only");
	assert_fault(run(COPY, in, rom), rom.address + PAGE, "is read-only");
	assert_int_equal(*byte_at(out.address) | *byte_at(rom.address), 0);
	assert_status(run(COPY, part(out, PAGE, PAGE, READ), part(out, 0, PAGE, WRITE)), OK, "");
}

static void an_address_can_be_given_to_other_pages(void **state)
{
	struct npu_proto_range in = vfio_range(&guest, "a", 1, READ);
	struct npu_proto_range out = vfio_range(&guest, NULL, 1, WRITE);
	const uint8_t *old = byte_at(out.address);

	assert_status(run(COPY, in, out), OK, "");
	unmap(out);
	assert_fault(run(COPY, in, out), out.address, "is not mapped");
	*entry_of(out.address) = vfio_take_pages(&guest, 1) | NPU_PTE_VALID | NPU_PTE_WRITE;
	*byte_at(in.address) = 'b';
	assert_status(run(COPY, in, out), OK, "");
	assert_int_equal(*old, 'a');
	assert_int_equal(*byte_at(out.address), 'b');
}

static bool survives_an_unmap(struct npu_proto_command command, struct npu_proto_range unmapped)
{
	if (player_call(player, command)->status != NPU_PROTO_STATUS_PAUSED)
		return false;
	unmap(unmapped);
	command.flags |= NPU_PROTO_COMMAND_RESUME;
	return player_call(player, command)->status == NPU_PROTO_STATUS_PAUSED;
}

static void a_paused_run_is_lost_with_its_memory(void **state)
{
	struct npu_proto_range held = vfio_range(&guest, NULL, PAGE, WRITE);
	struct npu_proto_range other = vfio_range(&guest, NULL, PAGE, WRITE);
	struct npu_proto_command command = JOB(ENDLESS, held);
	const __le64 entry = *entry_of(held.address);

	command.flags = NPU_PROTO_COMMAND_MAY_PAUSE;
	command.queue = 1;
	command.budget_ns = 20000000;
	/* A busy host can make a layer outlast the whole budget. */
	assert_eventually(survives_an_unmap(command, other));
	unmap(held);
	assert_reach(0, 0);
	*entry_of(held.address) = entry;
	command.flags |= NPU_PROTO_COMMAND_RESUME;
	assert_status(player_call(player, command), LOST, "");
}

static void a_job_sees_the_guests_own_pages(void **state)
{
	struct npu_proto_range in = scattered(2 * PAGE, READ), out = scattered(2 * PAGE, WRITE);
	uint64_t tag = player_send(player, JOB(ECHO, in, out));

	assert_eventually(*(volatile uint8_t *)byte_at(out.address));
	*byte_at(in.address) = 7;
	assert_status(player_await(player, tag), OK, "");
	assert_int_equal(*byte_at(out.address), 7);

	/* The views are kept, so the tables are not walked again. */
	clear_entries(in);
	assert_status(run(COPY, in, out), OK, "");
}

static bool worker_is_stopped(void)
{
	FILE *file = open_worker_file("stat");
	char line[512] = "";

	assert_non_null(fgets(line, sizeof(line), file));
	fclose(file);
	return strstr(line, ") T ");
}

static void the_worker_has_a_page_only_until_its_unmap_is_answered(void **state)
{
	struct npu_proto_range in = scattered(5 * PAGE, READ), out = scattered(5 * PAGE, WRITE);

	assert_reach(0, 0); /* programs are copied */
	assert_status(run(COPY, part(in, 1, 2 * PAGE, READ), part(out, 0, 2 * PAGE, WRITE)), OK,
		      "");
	assert_reach(3 * PAGE, 2 * PAGE);
	unmap(part(out, 2 * PAGE, 3 * PAGE, 0));
	assert_reach(3 * PAGE, 2 * PAGE);
	unmap(in);
	assert_reach(0, 2 * PAGE);

	kill(worker(), SIGSTOP);
	assert_eventually(worker_is_stopped());
	clear_entries(out);
	request_unmap(player, out);
	/* The supervisor takes messages in order, so it has seen the doorbell by the second. */
	for (int i = 0; i < 2; i++)
		vfio_read(&guest, VFIO_PCI_CONFIG_REGION_INDEX, PCI_COMMAND, 2);
	assert_int_not_equal(player->header->unmaps_done, player->header->unmaps_sent);
	kill(worker(), SIGCONT);
	await_unmaps(player);
	assert_reach(0, 0);
}

/* As behind a virtual IOMMU, each page is a region, at an address that says nothing of its place.
 */
static void qemu_stops_the_worker_only_by_taking_pages_in_use(void **state)
{
	struct npu_proto_range ranges[2];

	for (uint64_t i = 0; i < 2; i++) {
		ranges[i] = vfio_range(&guest, NULL, 8 * PAGE, WRITE);
		for (uint64_t page = 0; page < 8; page++) {
			__le64 *entry = entry_of(ranges[i].address + page * PAGE);
			uint64_t address = OUTSIDE_RAM + (8 * i + 7 - page) * PAGE;

			assert_int_equal(vfio_dma_map(&guest, address, PAGE, guest.ram_fd,
						      ROUND_DOWN(*entry, PAGE) - VFIO_RAM_ADDRESS,
						      true),
					 0);
			*entry = address | NPU_PTE_VALID | NPU_PTE_WRITE;
		}
		assert_status(run(NOTHING, ranges[i]), OK, "");
	}
	unmap(ranges[0]);
	assert_int_equal(vfio_dma_unmap(&guest, OUTSIDE_RAM, 8 * PAGE), 0);
	assert_reach(0, 8 * PAGE);

	assert_int_equal(vfio_dma_unmap(&guest, OUTSIDE_RAM, 9 * PAGE), 0);
	assert_true(player->header->stopped);
	assert_logged("QEMU took back memory that was in use");
	player_reset(player);
	load_programs();
	assert_fault(run(NOTHING, ranges[1]), ranges[1].address + 7 * PAGE, "is mapped outside");
}

static void old_views_make_room_for_new_ones(void **state)
{
	struct npu_proto_range buffer = vfio_range(&guest, NULL, 12 * MIB, READ);

	for (uint64_t i = 0; i < 5; i++)
		assert_status(run(NOTHING, part(buffer, i * PAGE, 6 * MIB, READ)), OK, "");
	assert_reach(12 * MIB, 0);
	assert_false(server_log_has("copied"));
	unmap(buffer);
	assert_reach(0, 0);
}

static void views_in_use_are_not_dropped(void **state)
{
	struct npu_proto_range buffer = vfio_range(&guest, "x", 1, READ);
	struct npu_proto_range large = vfio_range(&guest, NULL, 18 * MIB, READ | WRITE);

	*byte_at(large.address) = 5;
	assert_status(run(NOTHING, buffer), OK, "");
	assert_status(
		run(COPY, part(large, 0, 9 * MIB, READ), part(large, 9 * MIB, 9 * MIB, WRITE)), OK,
		"");
	assert_int_equal(*byte_at(large.address + 9 * MIB), 5);
	assert_logged("buffers are copied, as running jobs use up --memory");
	assert_reach(0, 9 * MIB);
}

/* Views are built, shared, dropped for room and revoked all at once, and a freeze interrupts any.
 */
static void many_queues_come_and_go(void **state)
{
	enum {
		QUEUES = 6,
		ROUNDS = 20
	};
	const uint64_t bytes = 24 * PAGE;
	struct npu_proto_range in = scattered(bytes + ROUNDS * PAGE, READ), outs[QUEUES];
	struct npu_proto_range ballast = vfio_range(&guest, NULL, 8 * MIB, READ);
	const pid_t frozen = worker();
	uint64_t tags[QUEUES];

	fill(in);
	for (uint64_t round = 0; round < ROUNDS; round++) {
		uint64_t evicting = player_send(
			player, JOB(NOTHING, part(ballast, round * PAGE, 7 * MIB, READ)));

		for (uint64_t i = 0; i < QUEUES; i++) {
			struct npu_proto_command command;

			if (round && i % 2) {
				clear_entries(outs[i]);
				request_unmap(player, outs[i]);
			}
			outs[i] = scattered(bytes, WRITE);
			command = JOB(COPY, part(in, round * PAGE, bytes, READ), outs[i]);
			command.queue = 1 + i;
			tags[i] = player_send(player, command);
			kill(frozen, SIGSTOP);
			usleep(100);
			kill(frozen, SIGCONT);
		}
		for (uint64_t i = 0; i < QUEUES; i++) {
			assert_status(player_await(player, tags[i]), OK, "");
			for (uint64_t at = 0; at < bytes; at += PAGE)
				assert_int_equal(*byte_at(outs[i].address + at),
						 pattern(round * PAGE + at));
		}
		assert_status(player_await(player, evicting), OK, "");
		await_unmaps(player);
	}
	assert_false(server_log_has("copied"));
	request_unmap(player, (struct npu_proto_range){ .size = NPU_PTE_SPACE_SIZE });
	await_unmaps(player);
	assert_reach(0, 0);
}

static void a_job_cannot_take_more_than_the_guests_memory(void **state)
{
	struct npu_proto_range buffer = vfio_range(&guest, NULL, 17 * MIB, READ);

	assert_status(run(NOTHING, buffer), NO_MEMORY, "--memory");
	assert_status(run(NOTHING, part(buffer, 0, 16 * MIB, READ)), OK, "");
}

static void one_users_copies_leave_room_for_anothers(void **state)
{
	struct npu_proto_range buffer = vfio_range(&guest, NULL, 8 * MIB, READ);
	struct npu_proto_command holder = JOB(ENDLESS, buffer), other = JOB(NOTHING, buffer);

	holder.flags = NPU_PROTO_COMMAND_MAY_PAUSE;
	holder.budget_ns = 2;
	assert_status(player_call(player, holder), PAUSED, "");
	assert_status(player_call(player, holder), NO_MEMORY, "--memory");
	other.user = 1;
	assert_status(player_call(player, other), OK, "");
}

static uint64_t most_pieces_of_a_view(void)
{
	FILE *file = fopen("/proc/sys/vm/max_map_count", "re");
	char text[32];

	assert_non_null(file);
	assert_non_null(fgets(text, sizeof(text), file));
	fclose(file);
	return strtoull(text, NULL, 10) / 4;
}

/* Shifts the buffer by a page, while a small job comes and goes. */
static void run_on_scattered_pages(uint64_t pages)
{
	struct npu_proto_range buffer, small;
	uint64_t tag;

	start_with("npu", "2048", pages * PAGE / MIB + 16);
	buffer = scattered(pages * PAGE, READ | WRITE);
	small = vfio_range(&guest, NULL, 1, READ);
	for (uint64_t i = 0; i < pages; i++)
		memcpy(byte_at(buffer.address + i * PAGE), &i, sizeof(i));
	tag = player_send(player, JOB(COPY, part(buffer, PAGE, buffer.size - PAGE, READ),
				      part(buffer, 0, buffer.size - PAGE, WRITE)));
	assert_status(run(NOTHING, small), OK, "");
	assert_status(player_await(player, tag), OK, "");
	for (uint64_t i = 1; i < pages; i++)
		assert_memory_equal(byte_at(buffer.address + (i - 1) * PAGE), &i, sizeof(i));
	if (pages > most_pieces_of_a_view()) {
		assert_logged("buffers are copied, as a buffer is in more pieces");
		assert_reach(PAGE, 0);
	} else {
		assert_reach(PAGE, pages * PAGE);
	}
	unmap(buffer);
	assert_reach(PAGE, 0);
}

static void thousands_of_pieces_are_mapped(void **state)
{
	run_on_scattered_pages(5000);
}

/* On a host with Linux's default vm.max_map_count, this is one piece too many. */
static void too_many_pieces_are_copied(void **state)
{
	run_on_scattered_pages(65530 / 4 + 1);
}

static void a_gibibyte_of_pieces_runs(void **state)
{
	run_on_scattered_pages(1024 * MIB / PAGE);
}

static void a_heap_is_cleared_by_an_unmap_but_its_front_is_not(void **state)
{
	struct npu_proto_range range = { .address = NPU_PROTO_HEAP_OFFSET + PAGE, .size = PAGE };
	struct player other;
	uint8_t *heap;

	assert_true(player_connect(&other, &server));
	heap = memset(other.memory + NPU_PROTO_HEAP_OFFSET, 1, 3 * PAGE);
	request_unmap(&other, range);
	await_unmaps(&other);
	for (uint64_t i = 0; i < 3 * PAGE; i++)
		assert_int_equal(heap[i], i / PAGE != 1);
	request_unmap(&other, (struct npu_proto_range){ .size = UINT64_MAX - PAGE });
	await_unmaps(&other);
	assert_int_equal(heap[0], 0);
	assert_int_equal(other.header->magic, NPU_PROTO_MAGIC);
	player_disconnect(&other);
}

#define WITH_VIEWS(test) cmocka_unit_test_setup_teardown(test, with_views, stop)
#define BOTH_WAYS(test)                                    \
	WITH_VIEWS(test),                                  \
	{                                                  \
#test " (copied)", test, with_copies, stop \
	}

int main(int argc, char **argv)
{
	const struct CMUnitTest large[] = {
		cmocka_unit_test_teardown(a_gibibyte_of_pieces_runs, stop),
	};
	const struct CMUnitTest tests[] = {
		BOTH_WAYS(writes_only_its_bytes_of_scattered_pages),
		BOTH_WAYS(ranges_overlap_as_their_addresses_do),
		BOTH_WAYS(a_bad_address_fails_only_its_job),
		BOTH_WAYS(writing_needs_the_entry_and_the_region_to_allow_it),
		BOTH_WAYS(an_address_can_be_given_to_other_pages),
		BOTH_WAYS(a_paused_run_is_lost_with_its_memory),
		BOTH_WAYS(a_job_cannot_take_more_than_the_guests_memory),
		WITH_VIEWS(a_job_sees_the_guests_own_pages),
		WITH_VIEWS(the_worker_has_a_page_only_until_its_unmap_is_answered),
		WITH_VIEWS(qemu_stops_the_worker_only_by_taking_pages_in_use),
		WITH_VIEWS(old_views_make_room_for_new_ones),
		WITH_VIEWS(views_in_use_are_not_dropped),
		WITH_VIEWS(many_queues_come_and_go),
		WITH_VIEWS(a_heap_is_cleared_by_an_unmap_but_its_front_is_not),
		cmocka_unit_test_setup_teardown(one_users_copies_leave_room_for_anothers,
						with_copies, stop),
		cmocka_unit_test_teardown(thousands_of_pieces_are_mapped, stop),
		cmocka_unit_test_teardown(too_many_pieces_are_copied, stop),
	};

	if (argc > 1 && !strcmp(argv[1], "--large"))
		return cmocka_run_group_tests_name("dma", large, NULL, NULL);
	return cmocka_run_group_tests_name("dma", tests, NULL, NULL);
}
