// SPDX-License-Identifier: MIT
#include "kernels/ref/find.h"

static bool is_zero(const struct elements *in, size_t at)
{
	return element_key(in->type, in->data, at) == number_key(in->type, 0);
}

size_t count_nonzero(const struct elements *in)
{
	size_t count = 0;

	for (size_t i = 0; i < in->count; i++)
		count += !is_zero(in, i);
	return count;
}

void ref_where(const struct elements *in, uint32_t rank, const int32_t *dims, int64_t *coordinates)
{
	for (size_t i = 0; i < in->count; i++) {
		size_t rest = i;

		if (is_zero(in, i))
			continue;
		for (uint32_t axis = rank; axis--;) {
			coordinates[axis] = (int64_t)(rest % (size_t)dims[axis]);
			rest /= (size_t)dims[axis];
		}
		coordinates += rank;
	}
}

/* Counts the distinct values. Unless firsts is NULL, it gets where each element's first occurs. */
static size_t group_equal(const struct elements *in, enum number_type index_type, void *firsts,
			  struct ranked *heap)
{
	size_t left = in->count, groups = 0;

	for (size_t i = 0; i < in->count; i++)
		heap[i] = (struct ranked){ .key = element_key(in->type, in->data, i), .index = i };
	heap_make(heap, left);
	for (; left; groups++) {
		const struct ranked first = heap[0];

		while (left && heap[0].key == first.key) {
			size_t index = heap_pop(heap, &left);

			if (firsts)
				number_store(index_type, firsts, index, (int64_t)first.index);
		}
	}
	return groups;
}

size_t count_distinct(const struct elements *in, struct ranked *heap)
{
	return group_equal(in, NUMBER_INT64, NULL, heap);
}

void ref_unique(const struct elements *in, void *values, enum number_type index_type, void *indices,
		struct ranked *heap)
{
	size_t count = 0;

	group_equal(in, index_type, indices, heap);
	for (size_t i = 0; i < in->count; i++) {
		size_t first = (size_t)number_load(index_type, indices, i);

		if (first < i) {
			number_store(index_type, indices, i,
				     number_load(index_type, indices, first));
			continue;
		}
		element_copy(in->type, values, count, in->data, i);
		number_store(index_type, indices, i, (int64_t)count++);
	}
}
