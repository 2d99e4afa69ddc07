// SPDX-License-Identifier: MIT
/* Generator, which is an npu_generator. */
#include "binding.h"

struct generator_object {
	PyObject base;
	struct npu_generator *generator;
	PyObject *graphs; /* that it was made from */
	bool is_busy;
};

/* NULL, with an exception, while a call has released the GIL. */
static struct npu_generator *idle_generator(PyObject *object)
{
	struct generator_object *self = (struct generator_object *)object;

	if (!self->is_busy)
		return self->generator;
	PyErr_SetString(PyExc_RuntimeError, "a conversation is for one thread at a time");
	return NULL;
}

#define WHILE_BUSY(object, call)                                        \
	({                                                              \
		int status_;                                            \
                                                                        \
		((struct generator_object *)(object))->is_busy = true;  \
		status_ = WITHOUT_GIL(call);                            \
		((struct generator_object *)(object))->is_busy = false; \
		status_;                                                \
	})

static PyObject *none_or_error(int err)
{
	return err ? raise_error(err) : Py_NewRef(Py_None);
}

static PyObject *generator_new(PyTypeObject *type, PyObject *args, PyObject *keywords)
{
	struct graph_object *graph, *embedder;
	struct npu_generator_options options;
	struct generator_object *self;
	struct npu_plan_options plan;
	int err;

	if (!PyArg_ParseTuple(args, "O!O!O&", graph_type, &graph, graph_type, &embedder,
			      read_plan_options, &plan))
		return NULL;
	self = (struct generator_object *)PyType_GenericAlloc(type, 0);
	if (!self)
		return NULL;
	self->graphs = Py_NewRef(args);
	options = NPU_INIT(npu_generator_options, .plan = &plan, .embedder = embedder->model);
	err = WITHOUT_GIL(npu_generator_create(graph->model, &options, &self->generator));
	if (!err)
		return &self->base;
	raise_error(err);
	Py_DECREF(&self->base);
	return NULL;
}

static void generator_free(PyObject *object)
{
	struct generator_object *self = (struct generator_object *)object;

	/* It is busy in a child of fork() whose parent had another thread inside a call. */
	if (!self->is_busy)
		npu_generator_destroy(self->generator);
	Py_DECREF(self->graphs);
	free_object(object);
}

static PyObject *generator_set_sampling(PyObject *self, PyObject *args)
{
	struct npu_sampling sampling = NPU_INIT(npu_sampling);
	struct npu_generator *generator;
	unsigned long long seed;
	Py_ssize_t bytes;
	const char *stops;

	if (!PyArg_ParseTuple(args, "fIfKy#", &sampling.temperature, &sampling.top_k,
			      &sampling.top_p, &seed, &stops, &bytes))
		return NULL;
	generator = idle_generator(self);
	if (!generator)
		return NULL;
	sampling.seed = seed;
	sampling.stop_tokens = (const int32_t *)stops;
	sampling.stop_token_count = (size_t)bytes / sizeof(int32_t);
	return none_or_error(npu_generator_set_sampling(generator, &sampling));
}

static PyObject *generator_append(PyObject *self, PyObject *args)
{
	struct npu_generator *generator = idle_generator(self);
	Py_ssize_t bytes;
	const char *ids;

	if (!generator || !PyArg_ParseTuple(args, "y#", &ids, &bytes))
		return NULL;
	return none_or_error(
		WHILE_BUSY(self, npu_generator_append(generator, (const int32_t *)ids,
						      (size_t)bytes / sizeof(int32_t))));
}

static PyObject *generator_next(PyObject *self, PyObject *unused)
{
	struct npu_generator *generator = idle_generator(self);
	int32_t token;
	int status;

	if (!generator)
		return NULL;
	status = WHILE_BUSY(self, npu_generator_next(generator, &token));
	if (status < 0)
		return raise_error(status);
	return Py_BuildValue("iN", token, PyBool_FromLong(status == NPU_GENERATOR_STOP));
}

static struct npu_generator_info query(const struct npu_generator *generator)
{
	struct npu_generator_info info = NPU_INIT(npu_generator_info);

	npu_generator_query(generator, &info);
	return info;
}

static PyObject *generator_logits(PyObject *self, PyObject *unused)
{
	struct npu_generator *generator = idle_generator(self);
	const float *logits;
	int err;

	if (!generator)
		return NULL;
	err = WHILE_BUSY(self, npu_generator_logits(generator, &logits));
	if (err)
		return raise_error(err);
	return PyByteArray_FromStringAndSize(
		(const char *)logits, (Py_ssize_t)(query(generator).vocabulary * sizeof(*logits)));
}

static PyObject *generator_reset(PyObject *self, PyObject *unused)
{
	struct npu_generator *generator = idle_generator(self);

	if (!generator)
		return NULL;
	return none_or_error(WHILE_BUSY(self, npu_generator_reset(generator)));
}

static PyObject *generator_sizes(PyObject *self, PyObject *unused)
{
	const struct npu_generator *generator = idle_generator(self);
	struct npu_generator_info info;

	if (!generator)
		return NULL;
	info = query(generator);
	return Py_BuildValue("nnn", (Py_ssize_t)info.vocabulary, (Py_ssize_t)info.cache_length,
			     (Py_ssize_t)info.length);
}

typedef PyObject *(*describe_fn)(const struct npu_generator_signature *signature);

/* A list, with an item for each signature that has been planned. */
static PyObject *describe_planned(PyObject *self, describe_fn describe)
{
	const struct npu_generator *generator = idle_generator(self);
	PyObject *list = generator ? PyList_New(0) : NULL;

	for (size_t i = 0; list && i < query(generator).signature_count; i++) {
		struct npu_generator_signature info = NPU_INIT(npu_generator_signature);

		npu_generator_signature_info(generator, i, &info);
		if (info.plan)
			list_add(&list, describe(&info));
	}
	return list;
}

static PyObject *named_steps(const struct npu_generator_signature *signature)
{
	return Py_BuildValue("NN", text_object(signature->name), plan_steps(signature->plan));
}

static PyObject *fallbacks(const struct npu_generator_signature *signature)
{
	return plan_fallbacks(signature->plan);
}

static PyObject *why_moved(const struct npu_generator_signature *signature)
{
	return text_object(signature->fallback);
}

static PyObject *generator_steps(PyObject *self, PyObject *unused)
{
	return describe_planned(self, named_steps);
}

static PyObject *generator_fallbacks(PyObject *self, PyObject *unused)
{
	return describe_planned(self, fallbacks);
}

static PyObject *generator_moves(PyObject *self, PyObject *unused)
{
	return describe_planned(self, why_moved);
}

static PyMethodDef methods[] = {
	{ .ml_name = "set_sampling", .ml_meth = generator_set_sampling, .ml_flags = METH_VARARGS },
	{ .ml_name = "append", .ml_meth = generator_append, .ml_flags = METH_VARARGS },
	{ .ml_name = "next", .ml_meth = generator_next, .ml_flags = METH_NOARGS },
	{ .ml_name = "logits", .ml_meth = generator_logits, .ml_flags = METH_NOARGS },
	{ .ml_name = "reset", .ml_meth = generator_reset, .ml_flags = METH_NOARGS },
	{ .ml_name = "sizes", .ml_meth = generator_sizes, .ml_flags = METH_NOARGS },
	{ .ml_name = "steps", .ml_meth = generator_steps, .ml_flags = METH_NOARGS },
	{ .ml_name = "fallbacks", .ml_meth = generator_fallbacks, .ml_flags = METH_NOARGS },
	{ .ml_name = "moves", .ml_meth = generator_moves, .ml_flags = METH_NOARGS },
	{},
};

static PyType_Slot slots[] = {
	{ .slot = Py_tp_new, .pfunc = generator_new },
	{ .slot = Py_tp_dealloc, .pfunc = generator_free },
	{ .slot = Py_tp_methods, .pfunc = methods },
	{},
};

PyType_Spec generator_spec = {
	.name = "npu._native.Generator",
	.basicsize = sizeof(struct generator_object),
	.flags = Py_TPFLAGS_DEFAULT,
	.slots = slots,
};
