// SPDX-License-Identifier: MIT
/* Pool, which is an npu_runner_pool. */
#include "binding.h"

static PyObject *pool_new(PyTypeObject *type, PyObject *args, PyObject *keywords)
{
	struct npu_plan_options options;
	struct graph_object *graph;
	struct pool_object *self;
	int err;

	if (!PyArg_ParseTuple(args, "O!O&", graph_type, &graph, read_plan_options, &options))
		return NULL;
	self = (struct pool_object *)PyType_GenericAlloc(type, 0);
	if (!self)
		return NULL;
	self->graph = Py_NewRef(&graph->base);
	err = WITHOUT_GIL(npu_runner_pool_create(graph->model, &options, &self->pool));
	if (!err)
		return &self->base;
	raise_error(err);
	Py_DECREF(&self->base);
	return NULL;
}

static void pool_free(PyObject *object)
{
	struct pool_object *self = (struct pool_object *)object;

	npu_runner_pool_destroy(self->pool);
	Py_DECREF(self->graph);
	free_object(object);
}

static PyObject *pool_reset(PyObject *self, PyObject *unused)
{
	const int err = WITHOUT_GIL(npu_runner_pool_reset(((struct pool_object *)self)->pool));

	return err ? raise_error(err) : Py_NewRef(Py_None);
}

static PyMethodDef methods[] = {
	{ .ml_name = "reset", .ml_meth = pool_reset, .ml_flags = METH_NOARGS },
	{},
};

static PyType_Slot slots[] = {
	{ .slot = Py_tp_new, .pfunc = pool_new },
	{ .slot = Py_tp_dealloc, .pfunc = pool_free },
	{ .slot = Py_tp_methods, .pfunc = methods },
	{},
};

PyType_Spec pool_spec = {
	.name = "npu._native.Pool",
	.basicsize = sizeof(struct pool_object),
	.flags = Py_TPFLAGS_DEFAULT,
	.slots = slots,
};
