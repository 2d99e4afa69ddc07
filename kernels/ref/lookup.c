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

/* The runs along the innermost axis outside a run. */
struct line {
	ptrdiff_t count;
	ptrdiff_t first_index, index_stride;
	ptrdiff_t first_place, table_stride;
};

/* Moves a place in the table by an index, which is int32 or int64. False if it is out of range. */
ALWAYS_INLINE bool follow(const struct lookup *lookup, struct indexed_axis axis, bool is_wide,
			  const void *indices, ptrdiff_t at, ptrdiff_t *place)
{
	int64_t index = is_wide ? ((const int64_t *)indices)[at] : ((const int32_t *)indices)[at];

	if (__builtin_expect((uint64_t)index >= (uint64_t)axis.length, 0)) {
		if (index >= 0 || index < -axis.length || !lookup->counts_from_end)
			return false;
		index += axis.length;
	}
	*place += index * axis.stride;
	return true;
}

ALWAYS_INLINE bool gather_line(const struct lookup *lookup, const struct line line,
			       const char *table, const void *indices, char *values, size_t bytes)
{
	const struct indexed_axis first = lookup->axes[0];
	const ptrdiff_t size = (ptrdiff_t)lookup->element_bytes, depth = lookup->depth;
	const bool is_wide = lookup->index_type == NUMBER_INT64;
	ptrdiff_t at = line.first_index;

	for (ptrdiff_t i = 0; i < line.count; i++, at += line.index_stride, values += bytes) {
		ptrdiff_t place = line.first_place + i * line.table_stride;

		if (!follow(lookup, first, is_wide, indices, at, &place))
			return false;
		for (ptrdiff_t k = 1; __builtin_expect(k < depth, 0); k++)
			if (!follow(lookup, lookup->axes[k], is_wide, indices, at + k, &place))
				return false;
		memcpy(values, table + place * size, bytes);
	}
	return true;
}

/* The usual gather, a line at a time. False if it is another kind, or has a bad index. */
static bool gather_lines(const struct lookup *lookup, struct walk walk, const void *table,
			 const void *indices, char *values)
{
	const size_t bytes = walk.run * lookup->element_bytes;
	bool is_good = true;
	struct line line;

	if (!walk.rank || !lookup->depth || lookup->index_stride != 1 ||
	    lookup->above == OUT_OF_RANGE_CLAMPED ||
	    (lookup->index_type != NUMBER_INT32 && lookup->index_type != NUMBER_INT64))
		return false;
	walk.rank--;
	line = (struct line){ .count = (ptrdiff_t)lookup->table.dims[walk.rank],
			      .index_stride = lookup->indices.strides[walk.rank],
			      .table_stride = lookup->table.strides[walk.rank] };
	for (size_t i = 0; is_good && i < walk.runs; i += (size_t)line.count, step(lookup, &walk)) {
		line.first_index = walk.indices.offset;
		line.first_place = walk.table.offset;
		SPECIALISE_BY_SIZE(bytes, is_good = gather_line(lookup, line, table, indices,
								values + i * bytes, SIZE));
	}
	return is_good;
}

bool ref_gather(const struct lookup *lookup, const void *table, const void *indices, void *values,
		size_t *bad)
{
	struct walk walk = start_walk(lookup);
	size_t bytes = walk.run * lookup->element_bytes, place;

	if (gather_lines(lookup, walk, table, indices, values))
		return true;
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
