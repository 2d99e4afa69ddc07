// SPDX-License-Identifier: MIT
/*
 * The region table and the page-table walker, against a model that keeps one record for each page.
 * An input is a list of steps: QEMU's maps and unmaps, the guest's stores, walks and handovers.
 */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "fuzz.h"
#include "kernels/macros.h"
#include "tools/npud/page_table.h"

#define PAGE NPU_PTE_PAGE_SIZE
#define ENTRIES (PAGE / sizeof(uint64_t))
#define FILES 3 /* the last is open only for reading */
#define FILE_PAGES 16
#define BUS_PAGES 256 /* half at each end of the DMA addresses */
#define REGION_LIMIT 24
#define MAX_STEPS 1024

#define expect(condition) ((condition) ? (void)0 : mismatch(__LINE__, #condition))

enum operation {
	MAP,
	UNMAP,
	STORE,
	STORE_ANY,
	WALK,
	SET_TABLE,
	USE,
	HAND_OVER,
	OPERATIONS
};

struct step {
	uint8_t operation;
	uint8_t arguments[7];
};

struct model_page {
	uint32_t region; /* zero if it is not mapped; the two sides of a hole keep their number */
	uint32_t file;
	uint64_t offset;
	bool writable;
};

static int files[FILES];
static uint8_t *ram[FILES];
static struct model_page model[BUS_PAGES];
static uint32_t last_region;
static uint64_t space_table;
static struct dma_regions regions;

static _Noreturn void mismatch(int line, const char *condition)
{
	fprintf(stderr, "%s:%d: not so: %s\n", __FILE__, line, condition);
	abort();
}

static uint64_t bus_address(uint8_t page)
{
	return (uint64_t)(int8_t)page * PAGE;
}

static const struct model_page *model_page(uint64_t address)
{
	uint8_t page = (uint8_t)(address / PAGE);

	return address - bus_address(page) < PAGE && model[page].region ? &model[page] : NULL;
}

static uint8_t *model_data(uint64_t address)
{
	const struct model_page *page = model_page(address);

	return page ? ram[page->file] + page->offset + address % PAGE : NULL;
}

static bool model_covers(uint64_t address, uint64_t size, uint8_t page)
{
	return size && model[page].region && address <= bus_address(page) + (PAGE - 1) &&
	       (address >= bus_address(page) || bus_address(page) - address < size);
}

static uint32_t model_region_count(void)
{
	uint32_t count = 0;

	for (int i = 0; i < BUS_PAGES; i++)
		count += model[i].region && (!i || model[i].region != model[i - 1].region);
	return count;
}

static int model_map_error(const struct dma_mapping *mapping)
{
	if (!mapping->size || mapping->address + (mapping->size - 1) < mapping->address ||
	    (mapping->address | mapping->offset) % PAGE || mapping->offset > FILE_PAGES * PAGE ||
	    mapping->size > FILE_PAGES * PAGE - mapping->offset)
		return -EINVAL;
	for (int i = 0; i < BUS_PAGES; i++)
		if (model_covers(mapping->address, mapping->size, (uint8_t)i))
			return -EEXIST;
	return model_region_count() == REGION_LIMIT ? -ENOSPC : 0;
}

static void map(const uint8_t *arguments)
{
	const uint8_t first = arguments[0];
	const uint32_t file = arguments[2] % FILES;
	const uint32_t room = first < BUS_PAGES / 2 ? BUS_PAGES / 2 - first : BUS_PAGES;
	const uint32_t count = MIN(arguments[1] % (FILE_PAGES + 2u), room);
	const struct dma_mapping mapping = {
		.address = bus_address(first) + (arguments[5] == 0xff),
		.size = count * PAGE,
		.fd = dup(files[file]),
		.offset = bus_address(arguments[3]) + (arguments[6] == 0xff),
		.writable = arguments[4] & 1,
	};
	int error = model_map_error(&mapping);

	expect(dma_regions_add(&regions, &mapping) == error);
	last_region++;
	for (uint32_t i = 0; !error && i < count; i++)
		model[first + i] = (struct model_page){
			.region = last_region,
			.file = file,
			.offset = mapping.offset + i * PAGE,
			.writable = mapping.writable && file != FILES - 1,
		};
}

static uint64_t size_from(const uint8_t *arguments)
{
	return arguments[0] == 0xff ? UINT64_MAX : arguments[0] * PAGE + arguments[1];
}

static void unmap(const uint8_t *arguments)
{
	const uint64_t address = bus_address(arguments[0]) + arguments[3];
	const uint64_t size = size_from(arguments + 1);
	int last = -1;

	for (int i = 0; i < BUS_PAGES; i++) {
		if (model_covers(address, size, (uint8_t)i)) {
			last = i;
			model[i].region = 0;
		}
	}
	expect(dma_regions_remove(&regions, address, size) ==
	       (model_region_count() > REGION_LIMIT ? -ENOSPC : 0));
	/* With no room for both sides of the hole, the second is lost. */
	if (model_region_count() > REGION_LIMIT) {
		const uint32_t lost = model[last + 1].region;

		while (++last < BUS_PAGES && model[last].region == lost)
			model[last].region = 0;
	}
}

/* Indices near both ends of a table, so that walks cross from one to the next. */
static uint64_t index_from(uint8_t byte)
{
	return (uint64_t)(int8_t)byte % ENTRIES;
}

static void store(const uint8_t *arguments, uint64_t value)
{
	uint8_t *table = model_data(bus_address(arguments[0]));

	if (table)
		memcpy(table + index_from(arguments[1]) * sizeof(value), &value, sizeof(value));
}

static enum dma_fault model_translate(uint32_t space, uint64_t address, bool write,
				      uint64_t *target, bool *writable)
{
	uint64_t place = space_table + space * sizeof(uint64_t), entry;

	if (!space || space >= NPU_PROTO_SPACES || address >> 39)
		return DMA_FAULT_UNMAPPED;
	if (place < space_table || place % sizeof(entry))
		return DMA_FAULT_BAD_TABLE;
	for (int shift = 30;; shift -= 9) {
		if (!model_data(place))
			return DMA_FAULT_BAD_TABLE;
		memcpy(&entry, model_data(place), sizeof(entry));
		if (!(entry & NPU_PTE_VALID))
			return DMA_FAULT_UNMAPPED;
		if (shift < 12)
			break;
		place = ROUND_DOWN(entry, PAGE) + (address >> shift) % ENTRIES * sizeof(entry);
	}
	*target = ROUND_DOWN(entry, PAGE) + address % PAGE;
	if (!model_page(*target))
		return DMA_FAULT_BAD_PAGE;
	*writable = (entry & NPU_PTE_WRITE) && model_page(*target)->writable;
	return write && !*writable ? DMA_FAULT_READ_ONLY : DMA_FAULT_NONE;
}

static void check_translation(struct page_walk *walk, uint64_t address, bool write)
{
	struct translation found;
	uint64_t target = 0;
	bool writable = false;
	enum dma_fault fault = model_translate(walk->space, address, write, &target, &writable);
	volatile uint8_t *byte = model_data(target);

	expect(page_walk_translate(walk, address, write, &found) == fault);
	if (fault)
		return;
	expect(found.writable == writable);
	expect(found.offset == model_page(target)->offset + target % PAGE);
	/* It is the same byte of the same file. */
	*byte ^= 0xff;
	expect(*(volatile uint8_t *)found.data == *byte);
	*byte ^= 0xff;
	expect(*(volatile uint8_t *)found.data == *byte);
	if (writable)
		*(volatile uint8_t *)found.data = *byte;
}

static void walk_pages(const uint8_t *arguments)
{
	static const uint64_t strides[] = { PAGE, 1001, PAGE << 9, -PAGE };
	uint64_t address = index_from(arguments[1]) << 30 | index_from(arguments[2]) << 21 |
			   index_from(arguments[3]) << 12 | arguments[4];
	struct page_walk walk = {
		.regions = &regions,
		.space_table = space_table,
		.space =
			arguments[0] < 0xf0 ? arguments[0] : NPU_PROTO_SPACES + 0xf8 - arguments[0],
	};

	for (int i = 0; i <= arguments[5] % 16; i++, address += strides[arguments[6] / 2 % 4])
		check_translation(&walk, address, arguments[6] & 1);
}

static void set_table(const uint8_t *arguments)
{
	uint64_t magic = 0;

	space_table = bus_address(arguments[0]) + index_from(arguments[1]) * sizeof(magic) +
		      (arguments[2] == 0xff);
	if (space_table % sizeof(magic) == 0 && model_data(space_table)) {
		if (arguments[3] & 1)
			*(uint64_t *)model_data(space_table) = NPU_PROTO_MAGIC;
		memcpy(&magic, model_data(space_table), sizeof(magic));
	}
	expect(!space_table_check(&regions, space_table) == (magic == NPU_PROTO_MAGIC));
}

static void use(const uint8_t *arguments)
{
	struct dma_region *region = dma_regions_find(&regions, bus_address(arguments[0]));
	const uint64_t address = bus_address(arguments[1]), size = size_from(arguments + 2);
	bool overlaps = false;

	if (!region)
		return;
	for (uint64_t offset = 0; offset < region->size; offset += PAGE)
		overlaps |=
			model_covers(address, size, (uint8_t)((region->address + offset) / PAGE));
	region->users++;
	expect(dma_regions_have_users(&regions, address, size) == overlaps);
	region->users--;
	expect(!dma_regions_have_users(&regions, 0, UINT64_MAX));
}

static void hand_over(void)
{
	int fds[DMA_MAX_SAVED_FDS];
	size_t count = dma_regions_save(&regions, fds);

	for (size_t i = 0; i < count; i++)
		fds[i] = dup(fds[i]);
	dma_regions_destroy(&regions);
	expect(!dma_regions_init(&regions, REGION_LIMIT, fds, count));
}

static void check_regions(void)
{
	int fds[DMA_MAX_SAVED_FDS];
	uint32_t used_files = 0;

	for (int i = 0; i < BUS_PAGES; i++) {
		const uint64_t address = bus_address((uint8_t)i);
		const struct dma_region *region = dma_regions_find(&regions, address);

		expect(!region == !model[i].region);
		if (!region)
			continue;
		expect(dma_region_offset(region, address) == model[i].offset);
		expect(region->writable == model[i].writable);
		used_files |= 1u << model[i].file;
	}
	expect(regions.count == model_region_count());
	expect(dma_regions_save(&regions, fds) == 1u + __builtin_popcount(used_files));
}

static void take_step(const struct step *step)
{
	const uint8_t *arguments = step->arguments;
	uint64_t any = 0;

	switch (step->operation % OPERATIONS) {
	case MAP:
		map(arguments);
		break;
	case UNMAP:
		unmap(arguments);
		break;
	case STORE:
		store(arguments, bus_address(arguments[2]) | arguments[3]);
		break;
	case STORE_ANY:
		memcpy(&any, arguments + 2, 5);
		store(arguments, any << 48 | any >> 16);
		break;
	case WALK:
		walk_pages(arguments);
		break;
	case SET_TABLE:
		set_table(arguments);
		break;
	case USE:
		use(arguments);
		break;
	case HAND_OVER:
		hand_over();
		break;
	}
}

static void create_ram(void)
{
	char path[32];

	for (int i = 0; i < FILES; i++) {
		files[i] = memfd_create("guest-ram", MFD_CLOEXEC);
		expect(!ftruncate(files[i], FILE_PAGES * PAGE));
		ram[i] = mmap(NULL, FILE_PAGES * PAGE, PROT_READ | PROT_WRITE, MAP_SHARED, files[i],
			      0);
		expect(ram[i] != MAP_FAILED);
	}
	snprintf(path, sizeof(path), "/proc/self/fd/%d", files[FILES - 1]);
	files[FILES - 1] = open(path, O_RDONLY | O_CLOEXEC);
}

static int lowest_free_fd(void)
{
	int fd = dup(files[0]);

	close(fd);
	return fd;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t bytes)
{
	const struct step *steps = (const struct step *)data;
	int free_fd;

	if (!ram[0])
		create_ram();
	for (int i = 0; i < FILES; i++)
		memset(ram[i], 0, FILE_PAGES * PAGE);
	memset(model, 0, sizeof(model));
	space_table = last_region = 0;
	free_fd = lowest_free_fd();
	expect(!dma_regions_init(&regions, REGION_LIMIT, NULL, 0));
	for (size_t i = 0; i < MIN(bytes / sizeof(*steps), MAX_STEPS); i++)
		take_step(&steps[i]);
	check_regions();
	dma_regions_destroy(&regions);
	expect(lowest_free_fd() == free_fd);
	return 0;
}
