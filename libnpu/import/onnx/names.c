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

bool is_sequence(const struct tensor *tensor)
{
	const struct node *maker = tensor->producer;

	return maker && maker->op->expand &&
	       ((const struct onnx_operator *)maker->op)->gives_sequence;
}

static int capture_tensor(struct scope *scope, struct tensor **tensor)
{
	struct capture capture = { .outer = *tensor };
	int err;

	if (!*tensor || (*tensor)->data)
		return 0;
	err = scope_add_tensor(scope, capture.outer->name, capture.outer->type, &capture.inner);
	if (err)
		return err;
	*tensor = capture.inner;
	return arena_append(&scope->reader->arena, scope->captures.at, scope->captures.count,
			    capture);
}

/* Only tensors enter a subgraph, so it makes a sequence again, of what that was made of. */
/* NOLINTNEXTLINE(misc-no-recursion): up to MAX_SEQUENCE_STEPS */
static int capture(struct scope *scope, struct tensor **tensor, uint32_t depth)
{
	const struct node *maker;
	struct node *copy;
	int err;

	if (!*tensor || !is_sequence(*tensor))
		return capture_tensor(scope, tensor);
	if (depth == MAX_SEQUENCE_STEPS)
		return fail(-E2BIG, "a sequence is made in over the limit of %d steps",
			    MAX_SEQUENCE_STEPS);
	maker = (*tensor)->producer;
	err = spend_work(scope->reader, 2 + maker->input_count);
	if (err)
		return err;
	copy = node_create(&scope->reader->network->arena, maker->op, maker->input_count, 1);
	if (!copy)
		return -ENOMEM;
	copy->params = maker->params;
	for (uint32_t i = 0; i < maker->input_count; i++) {
		copy->inputs[i] = maker->inputs[i];
		err = capture(scope, &copy->inputs[i], depth + 1);
		if (err)
			return err;
	}
	err = scope_add_tensor(scope, (*tensor)->name, (*tensor)->type, copy->outputs);
	if (err)
		return err;
	*tensor = copy->outputs[0];
	return scope_add_node(scope, copy);
}

/* NOLINTNEXTLINE(misc-no-recursion): up to NPU_MAX_NESTING */
int scope_find(struct scope *scope, const char *name, struct tensor **tensor)
{
	int err;

	*tensor = name_table_find(&scope->names, name);
	if (!*tensor && *name) {
		err = scope_read_writer(scope, name);
		if (err)
			return err;
		*tensor = name_table_find(&scope->names, name);
	}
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
	err = capture(scope, tensor, 0);
	if (err)
		return err;
	return scope_define(scope, name, *tensor);
}

int scope_require(struct scope *scope, const char *name, struct tensor **tensor)
{
	int err = scope_find(scope, text_or_empty(name), tensor);

	if (!err && !*tensor)
		return fail(-EINVAL, "an output is left out");
	return err;
}
