// SPDX-License-Identifier: MIT
/* The supervisor's side of DMA and the sandbox, against a stand-in worker that breaks the rules. */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "kernels/macros.h"
#include "player.h"
#include "tools/npud/dma_client.h"
#include "tools/npud/job_views.h"
#include "tools/npud/npud.h"
#include "tools/npud/process.h"
#include "tools/npud/process_maps.h"

#define PAGE NPU_PTE_PAGE_SIZE
#define SPACE 1
#define RW (PROT_READ | PROT_WRITE)

/* RAM starts at DMA address zero. The space has its two pages from address zero on. */
enum {
	SPACE_TABLE,
	ROOT,
	MIDDLE,
	LEAVES,
	WRITABLE_PAGE,
	READ_ONLY_PAGE,
	OTHER_PAGE,
	RAM_PAGES
};

static const struct config config = { .memory = 16 * MIB, .program_memory = MIB, .engines = 1 };
static struct dma *dma;
static int bar;

/* The stand-in's. */
static uint8_t *window;
static uint32_t view;
static struct dma_run runs[2];

static int create_guest(void **state)
{
	struct dma_mapping ram = { .size = RAM_PAGES * PAGE, .writable = true };
	uint64_t pages[RAM_PAGES][PAGE / sizeof(uint64_t)] = {
		[SPACE_TABLE] = { NPU_PROTO_MAGIC, ROOT * PAGE | NPU_PTE_VALID },
		[ROOT] = { MIDDLE * PAGE | NPU_PTE_VALID },
		[MIDDLE] = { LEAVES * PAGE | NPU_PTE_VALID },
		[LEAVES] = { WRITABLE_PAGE * PAGE | NPU_PTE_VALID | NPU_PTE_WRITE,
			     READ_ONLY_PAGE * PAGE | NPU_PTE_VALID },
	};

	bar = memfd_create("bar", MFD_CLOEXEC);
	ram.fd = memfd_create("guest-ram", MFD_CLOEXEC);
	assert_int_equal(write(ram.fd, pages, sizeof(pages)), sizeof(pages));
	assert_ok(dma_create(&(struct dma_options){ .config = &config, .bar = bar }, &dma));
	assert_ok(dma_add_region(dma, &ram));
	assert_ok(dma_reset(dma, SPACE_TABLE * PAGE));
	return 0;
}

static int destroy_guest(void **state)
{
	dma_destroy(dma);
	close(bar);
	return 0;
}

static void call(enum dma_operation operation, uint64_t address, uint64_t size)
{
	struct dma_request request = { operation, SPACE, address, size, view };
	struct dma_reply reply;

	if (dma_call(&request, runs, &reply))
		_exit(3);
	if (operation == DMA_VIEW_OPEN)
		view = reply.view;
}

static bool map_at(void *address, size_t size, int protection, int fd, uint64_t offset)
{
	return mmap(address, size, protection, MAP_SHARED | MAP_FIXED, fd, (off_t)offset) ==
	       address;
}

static void end_mapping(void)
{
	map_at(window, 0, PROT_READ, RAM_FD_FIRST, 0);
}

static void clear_window(void)
{
	window = mmap(window, 2 * PAGE, PROT_NONE,
		      MAP_PRIVATE | MAP_ANONYMOUS | (window ? MAP_FIXED : 0), -1, 0);
}

/* Each attempt starts with both pages mapped by the rules, and the grant still open. */
static _Noreturn void stand_in(int fds[WORKER_FD_END], bool (*attempt)(void))
{
	signal(SIGSYS, SIG_DFL);
	signal(SIGSEGV, SIG_DFL);
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	if (place_descriptors(fds + WORKER_FD_FIRST, WORKER_FD_END - WORKER_FD_FIRST) ||
	    sandbox_prepare(&config) || dma_client_init() || job_views_init() ||
	    sandbox_enter(&config) || write(WORKER_FD_NOTES, "", 1) != 1)
		_exit(2);
	clear_window();
	call(DMA_VIEW_OPEN, 0, 2 * PAGE);
	call(DMA_VIEW_WALK, 0, 0);
	call(DMA_VIEW_PLACE, (uintptr_t)window, 0);
	if (!map_at(window, PAGE, RW, runs[0].fd, runs[0].offset) ||
	    !map_at(window + PAGE, PAGE, PROT_READ, runs[1].fd, runs[1].offset))
		_exit(4);
	_exit(attempt() ? 0 : 1);
}

/* Serves it until it ends or is caught. Returns its exit status, or the supervisor's error. */
static int supervise(bool (*attempt)(void))
{
	int fds[WORKER_FD_END], notes[2], error = 0, status;
	pid_t worker;
	char note;

	assert_int_equal(pipe(notes), 0);
	for (int i = 0; i < WORKER_FD_END; i++)
		fds[i] = notes[1];
	assert_ok(dma_prepare_worker(dma, fds + WORKER_FD_DMA));
	worker = fork();
	if (!worker)
		stand_in(fds, attempt);
	close(notes[1]);
	assert_int_equal(read(notes[0], &note, 1), 1);
	close(notes[0]);
	dma_worker_started(dma, worker);
	while (!error) {
		struct pollfd events[DMA_POLL_FDS];

		dma_poll_fds(dma, events);
		assert_true(poll(events, DMA_POLL_FDS, PATIENCE_MS) > 0);
		error = dma_handle(dma, events);
	}
	if (error != -EPIPE)
		kill(worker, SIGKILL);
	status = wait_for_exit(worker);
	dma_worker_stopped(dma);
	assert_false(dma_regions_in_use(dma, 0, UINT64_MAX));
	return error == -EPIPE ? status : error;
}

static bool give_back(void)
{
	end_mapping();
	clear_window();
	call(DMA_VIEW_DROP, 0, 0);
	return true;
}

static bool map_again(void)
{
	return map_at(window, PAGE, RW, runs[0].fd, runs[0].offset);
}

static bool map_another_page(void)
{
	return map_at(window, PAGE, RW, runs[0].fd, OTHER_PAGE * PAGE);
}

static bool map_more(void)
{
	return map_at(window, 2 * PAGE, RW, runs[0].fd, runs[0].offset);
}

static bool map_elsewhere(void)
{
	uint8_t *other = mmap(NULL, PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	return map_at(other, PAGE, RW, runs[0].fd, runs[0].offset);
}

static bool map_for_writing(void)
{
	return map_at(window + PAGE, PAGE, PROT_READ, runs[0].fd, runs[1].offset);
}

static bool map_after_giving_back(void)
{
	return give_back() && map_again();
}

static bool make_writable(void)
{
	return !mprotect(window + PAGE, PAGE, RW);
}

static bool grow(void)
{
	return mremap(window, PAGE, 3 * PAGE, MREMAP_MAYMOVE) != MAP_FAILED;
}

static void only_the_granted_runs_can_be_mapped(void **state)
{
	bool (*const refused[])(
		void) = { map_another_page,	 map_more,	map_elsewhere, map_for_writing,
			  map_after_giving_back, make_writable, grow };

	assert_int_equal(supervise(give_back), 0);
	assert_int_equal(supervise(map_again), 0);
	for (size_t i = 0; i < ARRAY_SIZE(refused); i++)
		assert_int_equal(supervise(refused[i]), 1);
}

static bool read_the_file(void)
{
	char byte;

	return read(runs[0].fd, &byte, 1) >= 0;
}

static bool copy_the_descriptor(void)
{
	return dup(runs[0].fd) >= 0;
}

static void the_descriptors_are_good_for_nothing_else(void **state)
{
	int status = supervise(read_the_file);

	/* With sanitizers, a forbidden call only fails. */
	assert_true(status == 128 + SIGSYS || status == 1);
	assert_int_equal(supervise(copy_the_descriptor), status);
}

static bool keep_a_page(void)
{
	end_mapping();
	munmap(window, PAGE);
	call(DMA_VIEW_DROP, 0, 0);
	return true;
}

static bool drop_with_a_grant_open(void)
{
	clear_window();
	call(DMA_VIEW_DROP, 0, 0);
	return true;
}

static bool move_the_window(void)
{
	call(DMA_VIEW_PLACE, PAGE, 0);
	return true;
}

static bool overrun_the_staging_memory(void)
{
	call(DMA_READ, 0, DMA_STAGING_SIZE + 1);
	return true;
}

static bool drop_twice(void)
{
	give_back();
	return give_back();
}

static void a_worker_that_lies_is_caught(void **state)
{
	assert_refused(supervise(keep_a_page), -EPROTO, "kept pages");
	assert_refused(supervise(drop_with_a_grant_open), -EPROTO, "may still be mapping");
	assert_refused(supervise(move_the_window), -EPROTO, "placed a view twice");
	assert_refused(supervise(overrun_the_staging_memory), -EPROTO, "too much at once");
	assert_refused(supervise(drop_twice), -EPROTO, "a view that there is not");
}

static void the_bar_is_no_target_of_dma(void **state)
{
	const uint64_t magic = NPU_PROTO_MAGIC, address = 64 * PAGE;

	assert_int_equal(write(bar, &magic, sizeof(magic)), sizeof(magic));
	assert_int_equal(ftruncate(bar, PAGE), 0);
	assert_ok(dma_add_region(
		dma, &(struct dma_mapping){ .address = address, .size = PAGE, .fd = dup(bar) }));
	assert_refused(dma_reset(dma, address), -EFAULT, "cannot read the space table");
}

static void both_ways_to_read_maps_agree(void **state)
{
	bool (*const ways[])(FILE *, uint64_t, uint64_t) = { process_maps_no_file,
							     process_maps_list_no_file };
	FILE *maps = fopen("/proc/self/maps", "re");
	const uint64_t page = (uint64_t)getpagesize();

	for (size_t i = 0; i < ARRAY_SIZE(ways); i++) {
		uint8_t *pages =
			mmap(NULL, 3 * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
		const uint64_t start = (uintptr_t)pages;

		assert_true(ways[i](maps, start, start + 3 * page));
		assert_true(map_at(pages + page, page, PROT_NONE, bar, 0));
		assert_false(ways[i](maps, start, start + 3 * page));
		assert_false(ways[i](maps, start + page, start + 2 * page));
		assert_true(ways[i](maps, start, start + page));
		assert_true(ways[i](maps, start + 2 * page, start + 3 * page));
		munmap(pages, 3 * page);
	}
	fclose(maps);
}

#define WITH_GUEST(test) cmocka_unit_test_setup_teardown(test, create_guest, destroy_guest)

int main(void)
{
	const struct CMUnitTest tests[] = {
		WITH_GUEST(only_the_granted_runs_can_be_mapped),
		WITH_GUEST(the_descriptors_are_good_for_nothing_else),
		WITH_GUEST(a_worker_that_lies_is_caught),
		WITH_GUEST(the_bar_is_no_target_of_dma),
		WITH_GUEST(both_ways_to_read_maps_agree),
	};

	return cmocka_run_group_tests_name("dma_guards", tests, NULL, NULL);
}
