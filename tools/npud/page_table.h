/* SPDX-License-Identifier: MIT */
/* From a device address to the guest's RAM, through tables that the guest can change at any time.
 */
#ifndef NPUD_PAGE_TABLE_H
#define NPUD_PAGE_TABLE_H

#include "dma_channel.h"
#include "dma_regions.h"

/* One pass over a space, in which each entry is read once. The regions must not change meanwhile.
 */
struct page_walk {
	const struct dma_regions *regions;
	uint64_t space_table;
	uint32_t space;

	/* The rest starts as zero. The tables that led to the last address, from the root down: */
	uint64_t last_address;
	const uint64_t *tables[NPU_PTE_LEVELS];
	struct dma_region *last_region;
};

/* Where a byte is. The rest of its page follows it. */
struct translation {
	struct dma_region *region;
	uint64_t offset; /* in the region's file */
	uint8_t *data;
	bool writable;
};

enum dma_fault page_walk_translate(struct page_walk *walk, uint64_t address, bool write,
				   struct translation *translation);

/* Whether the device sees the memory that the driver wrote. Sets the error message if not. */
int space_table_check(const struct dma_regions *regions, uint64_t space_table);

#endif
