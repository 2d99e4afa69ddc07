// SPDX-License-Identifier: MIT
#include "graph/refusals.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#define MAX_ITEM_BYTES 128

static bool is_listed(const struct refusals *refusals, const char *entry)
{
	for (const char *at = refusals->text; (at = strstr(at, entry)); at++)
		if (at == refusals->text || (at > refusals->text + 1 && at[-2] == ','))
			return true;
	return false;
}

void refusals_add(struct refusals *refusals, const char *format, ...)
{
	char item[MAX_ITEM_BYTES], entry[MAX_ITEM_BYTES + 2];
	va_list args;
	size_t length;

	va_start(args, format);
	vsnprintf(item, sizeof(item), format, args);
	va_end(args);
	length = (size_t)snprintf(entry, sizeof(entry), "%s, ", item);
	if (is_listed(refusals, entry))
		return;
	if (refusals->length + length >= sizeof(refusals->text)) {
		refusals->is_cut = true;
		return;
	}
	memcpy(refusals->text + refusals->length, entry, length + 1);
	refusals->length += length;
}

void refusals_check_type(struct refusals *refusals, const struct node *node)
{
	const struct op *op = node->op;
	const struct tensor *typed = node_input(node, op->typed_input);

	if (typed && npu_type_name(typed->type) && !op_takes_type(op, typed->type))
		refusals_add(refusals, "%s of %s", op->name, npu_type_name(typed->type));
}

int refusals_report(const struct refusals *refusals)
{
	if (!refusals->length)
		return 0;
	return fail(-ENOTSUP, "the model uses what is not supported: %.*s%s",
		    (int)refusals->length - 2, refusals->text,
		    refusals->is_cut ? ", and more" : "");
}
