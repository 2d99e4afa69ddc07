// SPDX-License-Identifier: MIT
/* The operator table: the rows of every family, and look-ups in them. */
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "ops/family.h"

#define FAMILY(name) extern const struct op_family name##_ops;
#include "ops/families.h"
#undef FAMILY

#define FAMILY(name) &name##_ops,
static const struct op_family *const families[] = {
#include "ops/families.h"
	NULL
};
#undef FAMILY

/* Room for each TFLite operator and all the others. */
#define MAX_OPS (OP_TFLITE_COUNT + 128)

static struct {
	const struct op *by_name[MAX_OPS];
	const struct op *by_code[OP_TFLITE_COUNT];
	size_t count;
} table;

static int compare_names(const void *a, const void *b)
{
	return strcmp((*(const struct op *const *)a)->name, (*(const struct op *const *)b)->name);
}

static void index_rows(void)
{
	for (const struct op_family *const *family = families; *family; family++) {
		for (size_t i = 0; i < (*family)->count; i++) {
			const struct op *op = &(*family)->ops[i];

			table.by_name[table.count++] = op;
			if (op->code < OP_TFLITE_COUNT)
				table.by_code[op->code] = op;
		}
	}
	qsort(table.by_name, table.count, sizeof(const struct op *), compare_names);
}

static void need_index(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, index_rows);
}

const struct op *op_at(size_t index)
{
	need_index();
	return index < table.count ? table.by_name[index] : NULL;
}

const struct op *op_by_code(enum op_code code)
{
	need_index();
	if ((uint32_t)code < OP_TFLITE_COUNT)
		return table.by_code[code];
	for (size_t i = 0; i < table.count; i++)
		if (table.by_name[i]->code == code)
			return table.by_name[i];
	return NULL;
}

const struct op *op_by_name(const char *name)
{
	const struct op wanted = { .name = name }, *key = &wanted;
	const struct op *const *found;

	need_index();
	found = bsearch(&key, table.by_name, table.count, sizeof(const struct op *), compare_names);
	return found ? *found : NULL;
}
