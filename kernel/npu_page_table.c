// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The device's page tables, in coherent memory. */

#include <linux/dma-mapping.h>
#include <linux/sched.h>
#include <linux/slab.h>

#include <npu_protocol.h>

#include "npu_page_table.h"

#define NPU_TABLE_ENTRIES BIT(NPU_PTE_INDEX_BITS)
/* The addresses that one table of the last level covers. */
#define NPU_LEAF_SPAN (NPU_PTE_PAGE_SIZE << NPU_PTE_INDEX_BITS)

struct npu_table {
	__le64 *entries;
	dma_addr_t dma;
};

/* Level zero is the last. */
static unsigned int npu_table_shift(unsigned int level)
{
	return NPU_PTE_PAGE_SHIFT + level * NPU_PTE_INDEX_BITS;
}

static unsigned long npu_table_key(u64 address, unsigned int level)
{
	return (address >> npu_table_shift(level + 1)) * NPU_PTE_LEVELS + level;
}

/* The table must exist. */
static __le64 *npu_table_entry(struct npu_page_table *page_table, u64 address, unsigned int level)
{
	struct npu_table *table;

	if (level == NPU_PTE_LEVELS)
		return page_table->root;
	table = xa_load(&page_table->tables, npu_table_key(address, level));
	return &table->entries[(address >> npu_table_shift(level)) & (NPU_TABLE_ENTRIES - 1)];
}

static void npu_table_free(struct npu_page_table *page_table, struct npu_table *table)
{
	if (table->entries)
		dma_free_coherent(page_table->dev, NPU_PTE_PAGE_SIZE, table->entries, table->dma);
	kfree(table);
}

static int npu_table_add(struct npu_page_table *page_table, u64 address, unsigned int level)
{
	const unsigned long key = npu_table_key(address, level);
	struct npu_table *table;

	if (xa_load(&page_table->tables, key))
		return 0;
	table = kzalloc(sizeof(*table), GFP_KERNEL_ACCOUNT);
	if (!table)
		return -ENOMEM;
	table->entries = dma_alloc_coherent(page_table->dev, NPU_PTE_PAGE_SIZE, &table->dma,
					    GFP_KERNEL_ACCOUNT);
	if (!table->entries || xa_insert(&page_table->tables, key, table, GFP_KERNEL_ACCOUNT)) {
		npu_table_free(page_table, table);
		return -ENOMEM;
	}

	/* The device must find the new table empty. */
	dma_wmb();
	WRITE_ONCE(*npu_table_entry(page_table, address, level + 1),
		   cpu_to_le64(table->dma | NPU_PTE_VALID));
	return 0;
}

void npu_page_table_init(struct npu_page_table *page_table, struct device *dev, __le64 *root)
{
	page_table->dev = dev;
	page_table->root = root;
	xa_init(&page_table->tables);
}

/* A device that has not stopped could follow whatever the next owner writes, so it keeps them. */
void npu_page_table_fini(struct npu_page_table *page_table, bool stopped)
{
	struct npu_table *table;
	unsigned long key;

	xa_for_each(&page_table->tables, key, table) {
		if (!stopped)
			table->entries = NULL;
		npu_table_free(page_table, table);
	}
	xa_destroy(&page_table->tables);
}

/* Adds the tables that a range needs, so that mapping it cannot fail halfway. */
int npu_page_table_reserve(struct npu_page_table *page_table, u64 address, u64 size)
{
	for (u64 at = round_down(address, NPU_LEAF_SPAN); at < address + size;
	     at += NPU_LEAF_SPAN) {
		for (unsigned int level = NPU_PTE_LEVELS; level--;) {
			const int ret = npu_table_add(page_table, at, level);

			if (ret)
				return ret;
		}
	}
	return 0;
}

/* Takes the entry of the page before, or NULL. */
static __le64 *npu_page_table_step(struct npu_page_table *page_table, __le64 *entry, u64 address)
{
	if (entry && !IS_ALIGNED(address, NPU_LEAF_SPAN))
		return entry + 1;
	cond_resched();
	return npu_table_entry(page_table, address, 0);
}

/* The segments must be whole pages of the device's. Different ranges need no lock. */
void npu_page_table_map(struct npu_page_table *page_table, u64 address, u64 size,
			struct sg_table *sgt, bool writable)
{
	const u64 flags = NPU_PTE_VALID | (writable ? NPU_PTE_WRITE : 0);
	const u64 end = address + size;
	struct scatterlist *segment;
	__le64 *entry = NULL;
	unsigned int i;

	for_each_sgtable_dma_sg(sgt, segment, i) {
		for (u64 at = 0; at < sg_dma_len(segment) && address < end;
		     at += NPU_PTE_PAGE_SIZE) {
			entry = npu_page_table_step(page_table, entry, address);
			WRITE_ONCE(*entry, cpu_to_le64((sg_dma_address(segment) + at) | flags));
			address += NPU_PTE_PAGE_SIZE;
		}
	}
}

void npu_page_table_clear(struct npu_page_table *page_table, u64 address, u64 size)
{
	__le64 *entry = NULL;

	for (u64 at = address; at < address + size; at += NPU_PTE_PAGE_SIZE) {
		entry = npu_page_table_step(page_table, entry, at);
		WRITE_ONCE(*entry, 0);
	}
}
