// SPDX-License-Identifier: MIT
/* Where a plan's layers run, and why. */
#include "binding.h"

static PyObject *step_layers(const struct npu_plan *plan, size_t step, size_t count)
{
	PyObject *layers = PyList_New(0);

	for (size_t i = 0; layers && i < count; i++) {
		struct npu_layer_info info = NPU_INIT(npu_layer_info);

		npu_plan_layer_info(plan, step, i, &info);
		list_add(&layers, Py_BuildValue("NNK", text_object(info.name),
						text_object(info.operator_name),
						(unsigned long long)info.guid.value));
	}
	return layers;
}

PyObject *plan_steps(const struct npu_plan *plan)
{
	PyObject *steps = PyList_New(0);

	for (size_t i = 0; steps && i < npu_plan_workload_count(plan); i++) {
		struct npu_workload_info info = NPU_INIT(npu_workload_info);

		npu_plan_workload_info(plan, i, &info);
		list_add(&steps, Py_BuildValue("NNNNKI", step_layers(plan, i, info.layer_count),
					       text_object(info.backend), text_object(info.kernel),
					       text_object(info.reason),
					       (unsigned long long)info.multiply_adds, info.depth));
	}
	return steps;
}

struct fallbacks {
	PyObject *list;
	const char *last_reason; /* most neighbours have the same */
};

static void note_fallback(void *user, const struct npu_entity *entity)
{
	struct fallbacks *fallbacks = user;

	if (!fallbacks->list || entity->type != NPU_ENTITY_WORKLOAD ||
	    !(entity->flags & NPU_ENTITY_FALLBACK) || entity->reason == fallbacks->last_reason)
		return;
	fallbacks->last_reason = entity->reason;
	list_add(&fallbacks->list,
		 Py_BuildValue("NN", text_object(entity->backend), text_object(entity->reason)));
}

PyObject *plan_fallbacks(const struct npu_plan *plan)
{
	struct fallbacks fallbacks = { .list = PyList_New(0) };

	npu_plan_describe(plan, note_fallback, &fallbacks);
	return fallbacks.list;
}
