// SPDX-License-Identifier: MIT
#include "page_table.h"

#include <inttypes.h>

#include "layout.h"
#include "util/error.h"

#define PAGE_MASK (NPU_PTE_PAGE_SIZE - 1)
#define INDEX_MASK ((UINT64_C(1) << NPU_PTE_INDEX_BITS) - 1)

/* Regions are whole pages, so an aligned entry or table lies in one. */
static const uint64_t *find_entries(const struct dma_regions *regions, uint64_t address)
{
	const struct dma_region *region = dma_regions_find(regions, address);

	return region ? (const uint64_t *)dma_region_data(regions, region, address) : NULL;
}

/* How many bytes an entry of a level stands for, as a power of two. The space table is level -1. */
static int entry_shift(int level)
{
	return NPU_PTE_PAGE_SHIFT + (NPU_PTE_LEVELS - 1 - level) * NPU_PTE_INDEX_BITS;
}

static const uint64_t *entry_at(const struct page_walk *walk, int level, uint64_t address)
{
	uint64_t root = walk->space_table + walk->space * sizeof(uint64_t);

	if (level >= 0)
		return &walk->tables[level][address >> entry_shift(level) & INDEX_MASK];
	if (root < walk->space_table || root % sizeof(uint64_t))
		return NULL;
	return find_entries(walk->regions, root);
}

/* Leaves the tables that lead to an address in the walk. */
static enum dma_fault descend(struct page_walk *walk, uint64_t address)
{
	for (int level = 0; level < NPU_PTE_LEVELS; level++)
		if ((address ^ walk->last_address) >> entry_shift(level - 1))
			walk->tables[level] = NULL;
	walk->last_address = address;

	for (int level = 0; level < NPU_PTE_LEVELS; level++) {
		const uint64_t *place;
		uint64_t entry;

		if (walk->tables[level])
			continue;
		place = entry_at(walk, level - 1, address);
		if (!place)
			return DMA_FAULT_BAD_TABLE;
		entry = load_shared(*place);
		if (!(entry & NPU_PTE_VALID))
			return DMA_FAULT_UNMAPPED;
		walk->tables[level] = find_entries(walk->regions, entry & ~PAGE_MASK);
		if (!walk->tables[level])
			return DMA_FAULT_BAD_TABLE;
	}
	return DMA_FAULT_NONE;
}

enum dma_fault page_walk_translate(struct page_walk *walk, uint64_t address, bool write,
				   struct translation *translation)
{
	struct dma_region *region = walk->last_region;
	uint64_t entry, target;
	enum dma_fault fault;

	if (!walk->space || walk->space >= NPU_PROTO_SPACES || address >= NPU_PTE_SPACE_SIZE)
		return DMA_FAULT_UNMAPPED;
	fault = descend(walk, address);
	if (fault)
		return fault;
	entry = load_shared(*entry_at(walk, NPU_PTE_LEVELS - 1, address));
	if (!(entry & NPU_PTE_VALID))
		return DMA_FAULT_UNMAPPED;

	target = (entry & ~PAGE_MASK) | (address & PAGE_MASK);
	if (!region || target - region->address >= region->size)
		region = dma_regions_find(walk->regions, target);
	if (!region)
		return DMA_FAULT_BAD_PAGE;
	walk->last_region = region;
	*translation = (struct translation){
		.region = region,
		.offset = dma_region_offset(region, target),
		.data = dma_region_data(walk->regions, region, target),
		.writable = (entry & NPU_PTE_WRITE) && region->writable,
	};
	return write && !translation->writable ? DMA_FAULT_READ_ONLY : DMA_FAULT_NONE;
}

int space_table_check(const struct dma_regions *regions, uint64_t space_table)
{
	const uint64_t *magic;

	if (space_table % sizeof(*magic))
		return fail(-EFAULT, "the space table at %#" PRIx64 " is not aligned", space_table);
	magic = find_entries(regions, space_table);
	if (!magic || load_shared(*magic) != NPU_PROTO_MAGIC)
		return fail(-EFAULT, "it cannot read the space table at %#" PRIx64, space_table);
	return 0;
}
