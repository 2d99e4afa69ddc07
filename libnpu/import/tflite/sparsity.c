// SPDX-License-Identifier: MIT
/* Where a file says how a sparse tensor is stored. */
#include "import/sparse.h"
#include "import/tflite/reader.h"
#include "kernels/macros.h"

enum {
	SPARSITY_ORDER,
	SPARSITY_BLOCK_MAP,
	SPARSITY_LEVELS,
};

/* Each of the last two is a union, whose table is in the next field. */
enum {
	LEVEL_FORMAT,
	LEVEL_DENSE_SIZE,
	LEVEL_SEGMENTS,
	LEVEL_INDICES = 4,
};

static int read_numbers(struct reader *reader, struct fb_table level, int field,
			struct sparse_numbers *numbers)
{
	static const size_t widths[] = { [1] = sizeof(int32_t), sizeof(uint16_t), sizeof(uint8_t) };
	const uint8_t kind = (uint8_t)fb_int(level, field, 1, 0);

	if (!kind || kind >= ARRAY_SIZE(widths))
		return fail(-EINVAL, "its indices are of kind %u", kind);
	numbers->bytes = widths[kind];
	numbers->array = fb_array(fb_table(level, field + 1), 0, numbers->bytes);
	return reader_spend(reader, numbers->array.count * numbers->bytes);
}

static int read_level(struct reader *reader, struct fb_table table, struct sparse_level *level)
{
	const int64_t format = fb_int(table, LEVEL_FORMAT, 1, 0);
	int err;

	level->is_compressed = format;
	level->dense_size = (int32_t)fb_int(table, LEVEL_DENSE_SIZE, 4, 0);
	if (!format)
		return 0;
	if (format != 1)
		return fail(-EINVAL, "one of its levels has format %d", (int)format);
	err = read_numbers(reader, table, LEVEL_SEGMENTS, &level->segments);
	if (err)
		return err;
	return read_numbers(reader, table, LEVEL_INDICES, &level->indices);
}

int reader_read_levels(struct reader *reader, struct fb_table table,
		       struct source_sparsity *sparsity)
{
	const struct fb_vector levels = fb_tables(table, SPARSITY_LEVELS);
	int err = 0;

	sparsity->order = fb_array(table, SPARSITY_ORDER, sizeof(int32_t));
	sparsity->block_map = fb_array(table, SPARSITY_BLOCK_MAP, sizeof(int32_t));
	sparsity->level_count = levels.count;
	for (uint32_t i = 0; !err && i < MIN(levels.count, SPARSE_MAX_LEVELS); i++)
		err = read_level(reader, fb_table_at(levels, i), &sparsity->levels[i]);
	return err;
}
