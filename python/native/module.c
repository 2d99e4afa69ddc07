// SPDX-License-Identifier: MIT
/* The module npu._native. */
#include "binding.h"

PyTypeObject *graph_type, *pool_type;
static PyObject *error_for;

PyObject *import_name(const char *module_name, const char *name)
{
	PyObject *module = PyImport_ImportModule(module_name);
	PyObject *found = module ? PyObject_GetAttrString(module, name) : NULL;

	Py_XDECREF(module);
	return found;
}

void free_object(PyObject *self)
{
	PyTypeObject *type = Py_TYPE(self);

	((freefunc)PyType_GetSlot(type, Py_tp_free))(self);
	Py_DECREF(type);
}

PyObject *raise_error(int err)
{
	const char *message = npu_last_error();
	PyObject *error;

	if (PyErr_Occurred())
		return NULL;
	error = PyObject_CallFunction(
		error_for, "iN", -err,
		PyUnicode_DecodeUTF8(message, (Py_ssize_t)strlen(message), "backslashreplace"));
	if (error)
		PyErr_SetObject((PyObject *)Py_TYPE(error), error);
	Py_XDECREF(error);
	return NULL;
}

static PyObject *version(PyObject *module, PyObject *unused)
{
	return text_object(npu_version());
}

static PyObject *has_device(PyObject *module, PyObject *unused)
{
	char path[PATH_MAX];

	return PyBool_FromLong(npu_device_path(0, path, sizeof(path)) != -ENODEV);
}

static PyMethodDef methods[] = {
	{ .ml_name = "version", .ml_meth = version, .ml_flags = METH_NOARGS },
	{ .ml_name = "has_device", .ml_meth = has_device, .ml_flags = METH_NOARGS },
	{},
};

static struct PyModuleDef definition = {
	.m_base = PyModuleDef_HEAD_INIT,
	.m_name = "npu._native",
	.m_size = -1,
	.m_methods = methods,
};

/* The type lasts as long as the process. */
static PyTypeObject *add_type(PyObject *module, PyType_Spec *spec)
{
	PyTypeObject *type = (PyTypeObject *)PyType_FromSpec(spec);

	return type && !PyModule_AddType(module, type) ? type : NULL;
}

static bool add_types(PyObject *module)
{
	graph_type = add_type(module, &graph_spec);
	if (!graph_type)
		return false;
	pool_type = add_type(module, &pool_spec);
	return pool_type && add_type(module, &function_spec) && add_type(module, &generator_spec);
}

PyMODINIT_FUNC PyInit__native(void); /* NOLINT(bugprone-reserved-identifier): Python's name */

PyMODINIT_FUNC PyInit__native(void)
{
	PyObject *module;

	error_for = import_name("npu._errors", "error_for");
	if (!error_for || function_import_numpy())
		return NULL;
	module = PyModule_Create(&definition);
	if (module && !add_types(module))
		Py_CLEAR(module);
	return module;
}
