// SPDX-License-Identifier: MIT
#include "kernels/ref/lookup.h"

/* The values go by in runs, which are neighbours in the table and have the same indices. */
struct walk {
	uint32_t rank; /* of the axes outside a run */
	size_t run, runs;
	struct view_cursor indices, table;
};

void lookup_walk(struct lookup *lookup, size_t dim, ptrdiff_t index_stride, ptrdiff_t table_stride)
{
	view_append(&lookup->indices, dim, index_stride);
	view_append(&lookup->table, dim, table_stride);
}

void lookup_index(struct lookup *lookup, const struct view *table, uint32_t axis)
{
	lookup->axes[lookup->depth++] = (struct indexed_axis){
		.length = (int64_t)table->dims[axis],
		.stride = table->strides[axis],
	};
}

static bool may_leave_table(const struct lookup *lookup, uint32_t axis)
{
	for (uint32_t k = 0; k < lookup->depth; k++)
		if (lookup->axes[k].has_window && lookup->axes[k].window_axis == axis)
			return lookup->above != OUT_OF_RANGE_CLAMPED;
	return false;
}

static bool extends_run(const struct lookup *lookup, uint32_t axis, size_t run)
{
	if (lookup->table.dims[axis] == 1)
		return true;
	return !lookup->indices.strides[axis] && lookup->table.strides[axis] == (ptrdiff_t)run &&
	       !lookup->has_one_value && !may_leave_table(lookup, axis);
}

static struct walk start_walk(const struct lookup *lookup)
{
	struct walk walk = { .rank = lookup->table.rank, .run = 1 };

	while (walk.rank && extends_run(lookup, walk.rank - 1, walk.run))
		walk.run *= lookup->table.dims[--walk.rank];
	walk.runs = walk.run ? view_span(&lookup->table, walk.rank) : 0;
	return walk;
}

ALWAYS_INLINE void step(const struct lookup *lookup, struct walk *walk)
{
	view_step(&lookup->indices, walk->rank, &walk->indices);
	view_step(&lookup->table, walk->rank, &walk->table);
}

enum place {
	PLACE_FOUND,
	PLACE_SKIPPED,
	PLACE_BAD
};

/* Gives the run's place in the table, or else that of the bad index. */
ALWAYS_INLINE enum place locate(const struct lookup *lookup, const struct walk *walk,
				const void *indices, size_t *place)
{
	ptrdiff_t offset = walk->table.offset;

	for (uint32_t k = 0; k < lookup->depth; k++) {
		const struct indexed_axis *axis = &lookup->axes[k];
		size_t at = (size_t)(walk->indices.offset + k * lookup->index_stride);
		int64_t index = number_load(lookup->index_type, indices, at), within = 0;

		if (index < 0 && lookup->counts_from_end)
			index += axis->length;
		if (axis->has_window)
			within = (int64_t)walk->table.index[axis->window_axis];
		if (lookup->above == OUT_OF_RANGE_CLAMPED) {
			size_t window =
				axis->has_window ? lookup->table.dims[axis->window_axis] : 1;

			index = CLAMP(index, 0, axis->length - (int64_t)window);
		} else if (index < -within || index >= axis->length - within) {
			enum out_of_range rule = index < 0 ? lookup->below : lookup->above;

			*place = at;
			return rule == OUT_OF_RANGE_SKIPPED ? PLACE_SKIPPED : PLACE_BAD;
		}
		offset += index * axis->stride;
	}
	*place = (size_t)offset;
	return PLACE_FOUND;
}

bool ref_gather(const struct lookup *lookup, const void *table, const void *indices, void *values,
		size_t *bad)
{
	struct walk walk = start_walk(lookup);
	size_t bytes = walk.run * lookup->element_bytes, place;

	for (size_t i = 0; i < walk.runs; i++, step(lookup, &walk)) {
		if (locate(lookup, &walk, indices, &place) != PLACE_FOUND) {
			*bad = place;
			return false;
		}
		copy_item((char *)values + i * bytes,
			  (const char *)table + place * lookup->element_bytes, bytes);
	}
	return true;
}

bool ref_scatter(const struct lookup *lookup, void *table, const void *indices, const void *values,
		 size_t *bad)
{
	struct walk walk = start_walk(lookup);
	size_t bytes = walk.run * lookup->element_bytes, place;

	for (size_t i = 0; i < walk.runs; i++, step(lookup, &walk)) {
		const char *from = (const char *)values + (lookup->has_one_value ? 0 : i * bytes);
		enum place found = locate(lookup, &walk, indices, &place);
		char *to;

		if (found == PLACE_SKIPPED)
			continue;
		if (found == PLACE_BAD) {
			*bad = place;
			return false;
		}
		to = (char *)table + place * lookup->element_bytes;
		if (lookup->combiner == COMBINE_REPLACE)
			copy_item(to, from, bytes);
		else
			ref_combine(lookup->combiner, lookup->type, to, from, walk.run);
	}
	return true;
}
