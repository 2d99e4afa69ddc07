// SPDX-License-Identifier: MIT
/* Texts, shapes and options, between C and Python. */
#include "binding.h"

PyObject *text_object(const char *text)
{
	if (!text)
		return Py_NewRef(Py_None);
	return PyUnicode_DecodeUTF8(text, (Py_ssize_t)strlen(text), "surrogateescape");
}

PyObject *shape_object(const struct npu_shape *shape)
{
	PyObject *tuple = PyTuple_New(shape->rank);

	for (uint32_t i = 0; tuple && i < shape->rank; i++) {
		PyObject *size = PyLong_FromLong(shape->dims[i]);

		if (!size || PyTuple_SetItem(tuple, i, size))
			Py_CLEAR(tuple);
	}
	return tuple;
}

void list_add(PyObject **list, PyObject *item)
{
	if (!item || PyList_Append(*list, item))
		Py_CLEAR(*list);
	Py_XDECREF(item);
}

int read_text(PyObject *object, void *text)
{
	*(char **)text = NULL;
	return object == Py_None || !PyBytes_AsStringAndSize(object, text, NULL);
}

int read_plan_options(PyObject *object, void *result)
{
	struct npu_plan_options *options = result;
	unsigned long long memory, iterations;
	int strict, fp16, tune, priority;

	*options = NPU_INIT(npu_plan_options, .should_stop = is_interrupted);
	if (!PyArg_ParseTuple(object, "O&O&O&O&IpppKKi", read_text, &options->backends, read_text,
			      &options->device, read_text, &options->isa, read_text,
			      &options->scheduler, &options->threads, &strict, &fp16, &tune,
			      &memory, &iterations, &priority))
		return 0;
	options->flags = (strict ? NPU_PLAN_STRICT : 0) | (fp16 ? NPU_PLAN_FP16 : 0) |
			 (tune ? NPU_PLAN_TUNE : 0);
	options->max_tensor_memory = memory;
	options->max_iterations = iterations;
	options->priority = priority;
	return 1;
}
