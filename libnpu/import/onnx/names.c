// SPDX-License-Identifier: MIT
/* Tables of names, and the scopes that are made of them. */
#include <search.h>

#include "import/onnx/reader.h"

struct name_entry {
	const char *name;
	void *value;
};

static int compare(const void *a, const void *b)
{
	return strcmp(((const struct name_entry *)a)->name, ((const struct name_entry *)b)->name);
}

void *name_table_find(const struct name_table *table, const char *name)
{
	struct name_entry **found =
		tfind(&(struct name_entry){ .name = name }, &table->root, compare);

	return found ? (*found)->value : NULL;
}

int name_table_add(struct name_table *table, struct arena *arena, const char *name, void *value)
{
	struct name_entry *entry = arena_new(arena, struct name_entry, 1), **found;

	if (!entry)
		return -ENOMEM;
	*entry = (struct name_entry){ .name = name, .value = value };
	found = tsearch(entry, &table->root, compare);
	if (!found)
		return fail_no_memory();
	return *found == entry ? 0 : -EEXIST;
}

static void leave_to_arena(void *entry)
{
}

void name_table_free(struct name_table *table)
{
	tdestroy(table->root, leave_to_arena);
	table->root = NULL;
}

int scope_define(struct scope *scope, const char *name, struct tensor *tensor)
{
	int err = *name ? name_table_add(&scope->names, &scope->reader->arena, name, tensor) : 0;

	return err == -EEXIST ? fail(-EINVAL, "tensor '%s' is defined twice", name) : err;
}

int scope_add_tensor(struct scope *scope, const char *name, enum npu_type type,
		     struct tensor **tensor)
{
	return network_add_tensor(scope->reader->network,
				  &(struct tensor){ .name = name, .type = type }, tensor);
}

/* NOLINTNEXTLINE(misc-no-recursion): up to NPU_MAX_NESTING */
int scope_find(struct scope *scope, const char *name, struct tensor **tensor)
{
	struct capture capture;
	int err;

	*tensor = name_table_find(&scope->names, name);
	if (*tensor || !*name) {
		if (*tensor == &scope->reader->absent)
			*tensor = NULL;
		return 0;
	}
	if (!scope->outer)
		return fail(-EINVAL, "tensor '%s' is read before anything writes it", name);
	err = scope_find(scope->outer, name, tensor);
	if (err || !*tensor || (*tensor)->data || *tensor == &scope->reader->refused ||
	    scope->graph == scope->outer->graph)
		return err;
	capture.outer = *tensor;
	err = scope_add_tensor(scope, name, capture.outer->type, &capture.inner);
	if (err)
		return err;
	*tensor = capture.inner;
	if (arena_append(&scope->reader->arena, scope->captures.at, scope->captures.count, capture))
		return -ENOMEM;
	return scope_define(scope, name, capture.inner);
}

int scope_require(struct scope *scope, const char *name, struct tensor **tensor)
{
	int err = scope_find(scope, text_or_empty(name), tensor);

	if (!err && !*tensor)
		return fail(-EINVAL, "an output is left out");
	return err;
}
