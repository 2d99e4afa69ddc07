// SPDX-License-Identifier: MIT
/* Graph, which is an npu_model. */
#include "binding.h"

typedef int (*port_info_fn)(const struct npu_model *model, size_t index,
			    struct npu_tensor_info *info);

/* It takes the model. */
static PyObject *wrap(struct npu_model *model, PyObject *content)
{
	struct graph_object *self = (struct graph_object *)PyType_GenericAlloc(graph_type, 0);

	if (!self) {
		npu_model_destroy(model);
		return NULL;
	}
	self->model = model;
	self->content = Py_NewRef(content);
	return &self->base;
}

static PyObject *graph_new(PyTypeObject *type, PyObject *args, PyObject *keywords)
{
	struct npu_model_options options = NPU_INIT(npu_model_options);
	struct npu_model *model;
	PyObject *content;
	const char *path;
	Py_ssize_t bytes;
	char *data;
	int err;

	if (!PyArg_ParseTuple(args, "O&OO&", read_text, &path, &content, read_text,
			      &options.signature))
		return NULL;
	if (path)
		err = WITHOUT_GIL(npu_model_load_file(path, &options, &model));
	else if (!PyBytes_AsStringAndSize(content, &data, &bytes))
		err = WITHOUT_GIL(npu_model_load_memory(data, (size_t)bytes, &options, &model));
	else
		return NULL;
	return err ? raise_error(err) : wrap(model, content);
}

static void graph_free(PyObject *object)
{
	struct graph_object *self = (struct graph_object *)object;

	npu_model_destroy(self->model);
	Py_DECREF(self->content);
	free_object(object);
}

static PyObject *graph_signature(PyObject *object, PyObject *args)
{
	struct graph_object *self = (struct graph_object *)object;
	struct npu_model *other;
	const char *name;
	int err;

	if (!PyArg_ParseTuple(args, "y", &name))
		return NULL;
	err = WITHOUT_GIL(npu_model_load_signature(self->model, name, &other));
	return err ? raise_error(err) : wrap(other, self->content);
}

static PyObject *dim_names(const struct npu_tensor_info *info)
{
	PyObject *names = PyList_New(0);

	for (uint32_t i = 0; names && i < info->shape.rank; i++)
		list_add(&names, text_object(info->dim_names ? info->dim_names[i] : NULL));
	return names;
}

static PyObject *scales_and_zero_points(const struct npu_tensor_info *info)
{
	PyObject *pairs = PyList_New(0);

	for (uint32_t i = 0; pairs && i < info->quant_count; i++)
		list_add(&pairs, Py_BuildValue("fi", info->scales[i], info->zero_points[i]));
	return pairs;
}

static PyObject *ports(const struct npu_model *model, size_t count, port_info_fn describe)
{
	PyObject *list = PyList_New(0);

	for (size_t i = 0; list && i < count; i++) {
		struct npu_tensor_info info = NPU_INIT(npu_tensor_info);

		describe(model, i, &info);
		list_add(&list,
			 Py_BuildValue("NNsNINNIn", text_object(info.name),
				       text_object(info.signature_name), npu_type_name(info.type),
				       shape_object(&info.shape), info.unknown_dims,
				       dim_names(&info), scales_and_zero_points(&info),
				       info.quant_axis, (Py_ssize_t)info.file_index));
	}
	return list;
}

static PyObject *graph_inputs(PyObject *self, PyObject *unused)
{
	const struct npu_model *model = ((struct graph_object *)self)->model;

	return ports(model, npu_model_input_count(model), npu_model_input_info);
}

static PyObject *graph_outputs(PyObject *self, PyObject *unused)
{
	const struct npu_model *model = ((struct graph_object *)self)->model;

	return ports(model, npu_model_output_count(model), npu_model_output_info);
}

static PyObject *signature_names(const struct npu_model *model)
{
	PyObject *names = PyList_New(0);

	for (size_t i = 0; names && npu_model_signature_name(model, i); i++)
		list_add(&names, text_object(npu_model_signature_name(model, i)));
	return names;
}

static PyObject *properties(const struct npu_model_info *info)
{
	PyObject *pairs = PyList_New(0);

	for (size_t i = 0; pairs && i < info->property_count; i++)
		list_add(&pairs, Py_BuildValue("NN", text_object(info->properties[i].key),
					       text_object(info->properties[i].value)));
	return pairs;
}

static PyObject *graph_about(PyObject *self, PyObject *unused)
{
	const struct npu_model *model = ((struct graph_object *)self)->model;
	struct npu_model_info info = NPU_INIT(npu_model_info);

	npu_model_query(model, &info);
	/* clang-format off */
	return Py_BuildValue("{ss sN sN sN sN sN sN sN sL sN}",
			     "format", info.format,
			     "signature", text_object(info.signature),
			     "signatures", signature_names(model),
			     "producer", text_object(info.producer),
			     "domain", text_object(info.domain),
			     "description", text_object(info.description),
			     "graph_name", text_object(info.graph_name),
			     "graph_description", text_object(info.graph_description),
			     "version", (long long)info.version,
			     "properties", properties(&info));
	/* clang-format on */
}

static PyMethodDef methods[] = {
	{ .ml_name = "signature", .ml_meth = graph_signature, .ml_flags = METH_VARARGS },
	{ .ml_name = "inputs", .ml_meth = graph_inputs, .ml_flags = METH_NOARGS },
	{ .ml_name = "outputs", .ml_meth = graph_outputs, .ml_flags = METH_NOARGS },
	{ .ml_name = "about", .ml_meth = graph_about, .ml_flags = METH_NOARGS },
	{},
};

static PyType_Slot slots[] = {
	{ .slot = Py_tp_new, .pfunc = graph_new },
	{ .slot = Py_tp_dealloc, .pfunc = graph_free },
	{ .slot = Py_tp_methods, .pfunc = methods },
	{},
};

PyType_Spec graph_spec = {
	.name = "npu._native.Graph",
	.basicsize = sizeof(struct graph_object),
	.flags = Py_TPFLAGS_DEFAULT,
	.slots = slots,
};
