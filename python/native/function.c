// SPDX-License-Identifier: MIT
/*
 * Function: calls one signature of a pool on NumPy's arrays. It takes what needs no conversion, and
 * leaves names, other inputs, their errors and warnings to methods of its subclass.
 */
#include "binding.h"

#define ANY_SIZE (-1)

struct port {
	PyObject *dtype;
	bool has_any_rank;
	struct npu_shape shape; /* that an input must have, with ANY_SIZE where it is free */
	int fixed_rows; /* the file's first size, if another means a batch; else ANY_SIZE */
};

struct function {
	PyObject base;
	struct pool_object *pool;
	PyObject *signature; /* bytes or None */
	const char *signature_name;
	PyObject *port_list; /* what _ports() gave at the first call; it keeps the dtypes alive */
	struct port *ports; /* inputs, then outputs */
	size_t input_count, output_count;
};

struct argument {
	PyObject *array;
	void *data;
	size_t bytes;
};

struct call {
	struct function *function;
	struct argument *arguments;
	struct npu_input_shape *shapes;
	struct npu_runner *runner;
};

static PyObject *ndarray, *empty, *dtype_name;

int function_import_numpy(void)
{
	ndarray = import_name("numpy", "ndarray");
	if (!ndarray)
		return -1;
	empty = import_name("numpy", "empty");
	if (!empty)
		return -1;
	dtype_name = PyUnicode_InternFromString("dtype");
	return dtype_name ? 0 : -1;
}

static int read_shape(PyObject *tuple, struct npu_shape *shape)
{
	int32_t *dims = shape->dims;

	_Static_assert(NPU_MAX_RANK == 8, "the format has an i for each axis");
	if (!PyArg_ParseTuple(tuple, "|iiiiiiii", &dims[0], &dims[1], &dims[2], &dims[3], &dims[4],
			      &dims[5], &dims[6], &dims[7]))
		return -1;
	shape->rank = (uint32_t)PyTuple_Size(tuple);
	return 0;
}

static int read_port(PyObject *tuple, struct port *port)
{
	PyObject *shape;

	if (!PyArg_ParseTuple(tuple, "OOi", &port->dtype, &shape, &port->fixed_rows))
		return -1;
	port->has_any_rank = shape == Py_None;
	return port->has_any_rank ? 0 : read_shape(shape, &port->shape);
}

static int read_ports(struct function *self, PyObject *answer)
{
	Py_ssize_t input_count, count;
	struct port *ports;
	PyObject *list;

	if (!PyArg_ParseTuple(answer, "nO!", &input_count, &PyTuple_Type, &list))
		return -1;
	count = PyTuple_Size(list);
	ports = PyMem_Calloc((size_t)count, sizeof(*ports));
	if (!ports) {
		PyErr_NoMemory();
		return -1;
	}
	for (Py_ssize_t i = 0; i < count; i++) {
		if (read_port(PyTuple_GetItem(list, i), &ports[i])) {
			PyMem_Free(ports);
			return -1;
		}
	}
	self->port_list = Py_NewRef(list);
	self->ports = ports;
	self->input_count = (size_t)input_count;
	self->output_count = (size_t)(count - input_count);
	return 0;
}

static int need_ports(struct function *self)
{
	PyObject *answer;
	int err;

	if (self->ports)
		return 0;
	answer = PyObject_CallMethod(&self->base, "_ports", NULL);
	if (!answer)
		return -1;
	/* Another thread may have come first meanwhile. */
	err = self->ports ? 0 : read_ports(self, answer);
	Py_DECREF(answer);
	return err;
}

static bool has_dtype(PyObject *array, PyObject *wanted)
{
	PyObject *dtype = PyObject_GetAttr(array, dtype_name);
	const bool is_equal = dtype && PyObject_RichCompareBool(dtype, wanted, Py_EQ) == 1;

	Py_XDECREF(dtype);
	return is_equal;
}

static bool has_shape(const Py_buffer *view, const struct port *port, struct npu_shape *shape)
{
	if (view->ndim > NPU_MAX_RANK)
		return false;
	shape->rank = (uint32_t)view->ndim;
	if (!port->has_any_rank && shape->rank != port->shape.rank)
		return false;
	for (uint32_t i = 0; i < shape->rank; i++) {
		const int32_t wanted = port->has_any_rank ? ANY_SIZE : port->shape.dims[i];

		if (view->shape[i] > INT32_MAX || (wanted != ANY_SIZE && view->shape[i] != wanted))
			return false;
		shape->dims[i] = (int32_t)view->shape[i];
	}
	return true;
}

/* Whether libnpu can read the value where it is. It raises nothing. */
static bool use_in_place(struct call *call, size_t index, PyObject *value)
{
	const struct port *port = &call->function->ports[index];
	Py_buffer view;
	bool fits;

	if ((PyObject *)Py_TYPE(value) != ndarray || !has_dtype(value, port->dtype) ||
	    PyObject_GetBuffer(value, &view, PyBUF_C_CONTIGUOUS)) {
		PyErr_Clear();
		return false;
	}
	fits = has_shape(&view, port, &call->shapes[index].shape) &&
	       (!view.len || !((uintptr_t)view.buf % (size_t)view.itemsize));
	if (fits)
		call->arguments[index] = (struct argument){ .array = Py_NewRef(value),
							    .data = view.len ? view.buf : NULL,
							    .bytes = (size_t)view.len };
	call->shapes[index].input = (uint32_t)index;
	PyBuffer_Release(&view);
	return fits;
}

static int add_argument(struct call *call, size_t index, PyObject *value)
{
	PyObject *converted;
	bool fits;

	if (use_in_place(call, index, value))
		return 0;
	converted = PyObject_CallMethod(&call->function->base, "_convert", "nO", (Py_ssize_t)index,
					value);
	if (!converted)
		return -1;
	fits = use_in_place(call, index, converted);
	Py_DECREF(converted);
	if (fits)
		return 0;
	PyErr_Format(PyExc_SystemError, "input %zu was converted in vain", index);
	return -1;
}

static PyObject *in_order(struct function *self, PyObject *args, PyObject *keywords)
{
	if ((size_t)PyTuple_Size(args) == self->input_count &&
	    (!keywords || !PyDict_Size(keywords)))
		return Py_NewRef(args);
	return PyObject_CallMethod(&self->base, "_order", "OO", args, keywords ?: Py_None);
}

static int read_arguments(struct call *call, PyObject *args, PyObject *keywords)
{
	const size_t count = call->function->input_count;
	PyObject *values;
	int err = 0;

	call->arguments = PyMem_Calloc(count, sizeof(*call->arguments));
	call->shapes = PyMem_Calloc(count, sizeof(*call->shapes));
	if (!call->arguments || !call->shapes) {
		PyErr_NoMemory();
		return -1;
	}
	values = in_order(call->function, args, keywords);
	if (!values)
		return -1;
	for (size_t i = 0; !err && i < count; i++) {
		PyObject *value = PyTuple_GetItem(values, (Py_ssize_t)i);

		err = value ? add_argument(call, i, value) : -1;
	}
	Py_DECREF(values);
	return err;
}

/* Takes the argument. */
static int tell(struct function *self, const char *method, PyObject *argument)
{
	PyObject *answer = PyObject_CallMethod(&self->base, method, "(N)", argument);

	Py_XDECREF(answer);
	return answer ? 0 : -1;
}

static int take_runner(struct call *call, size_t shape_count)
{
	struct function *self = call->function;
	struct npu_take_options options = NPU_INIT(
		npu_take_options, .signature = self->signature_name, .shapes = call->shapes,
		.shape_count = shape_count, .flags = NPU_TAKE_READY);
	int err = npu_runner_pool_take(self->pool->pool, &options, &call->runner);

	if (!err)
		return 0;
	options.flags = 0;
	err = WITHOUT_GIL(npu_runner_pool_take(self->pool->pool, &options, &call->runner));
	if (err) {
		raise_error(err);
		return -1;
	}
	return tell(self, "_planned", plan_fallbacks(npu_runner_plan(call->runner)));
}

static int check_is_set_up(const struct function *self)
{
	if (self->pool)
		return 0;
	PyErr_SetString(PyExc_TypeError, "__init__() has not been called");
	return -1;
}

static struct npu_tensor_info output_info(const struct call *call, size_t index)
{
	struct npu_tensor_info info = NPU_INIT(npu_tensor_info);

	npu_runner_output_info(call->runner, index, &info);
	return info;
}

static PyObject *output_shapes(const struct call *call)
{
	const size_t count = npu_plan_output_count(npu_runner_plan(call->runner));
	PyObject *shapes = PyList_New(0);

	for (size_t i = 0; shapes && i < count; i++) {
		const struct npu_tensor_info info = output_info(call, i);

		list_add(&shapes, info.flags & NPU_TENSOR_DYNAMIC ? Py_NewRef(Py_None) :
								    shape_object(&info.shape));
	}
	return shapes;
}

static int check_batches(const struct call *call)
{
	struct function *self = call->function;

	for (size_t i = 0; i < self->input_count; i++) {
		const int fixed_rows = self->ports[i].fixed_rows;
		const int rows = call->shapes[i].shape.dims[0];

		if (fixed_rows != ANY_SIZE && rows != fixed_rows &&
		    tell(self, "_batched",
			 Py_BuildValue("niN", (Py_ssize_t)i, rows, output_shapes(call))))
			return -1;
	}
	return 0;
}

/* It needs end_call() whether it fails or not. */
static int begin_call(struct call *call, PyObject *args, PyObject *keywords)
{
	if (check_is_set_up(call->function) || need_ports(call->function) ||
	    read_arguments(call, args, keywords) || take_runner(call, call->function->input_count))
		return -1;
	return check_batches(call);
}

static void end_call(struct call *call)
{
	if (call->runner)
		npu_runner_pool_give(call->function->pool->pool, call->runner);
	for (size_t i = 0; call->arguments && i < call->function->input_count; i++)
		Py_XDECREF(call->arguments[i].array);
	PyMem_Free(call->arguments);
	PyMem_Free(call->shapes);
}

/* Puts a new array in the list, and gives its memory. NULL after an error. */
static void *add_output(const struct call *call, PyObject *outputs, size_t index,
			const struct npu_shape *shape)
{
	const struct function *self = call->function;
	PyObject *dtype = self->ports[self->input_count + index].dtype;
	PyObject *sizes = shape_object(shape);
	PyObject *array = sizes ? PyObject_CallFunctionObjArgs(empty, sizes, dtype, NULL) : NULL;
	Py_buffer view;
	void *data;

	Py_XDECREF(sizes);
	if (!array || PyList_SetItem(outputs, (Py_ssize_t)index, array) ||
	    PyObject_GetBuffer(array, &view, PyBUF_WRITABLE))
		return NULL;
	data = view.buf;
	PyBuffer_Release(&view);
	return data;
}

/* These two give libnpu's errors, or any negative value once they have raised. */
static int bind_all(const struct call *call, PyObject *outputs)
{
	int err = 0;

	for (size_t i = 0; !err && i < call->function->input_count; i++)
		err = npu_runner_bind_input(call->runner, i, call->arguments[i].data,
					    call->arguments[i].bytes);
	for (size_t i = 0; !err && i < call->function->output_count; i++) {
		const struct npu_tensor_info info = output_info(call, i);
		void *data;

		if (info.flags & NPU_TENSOR_DYNAMIC) {
			PyList_SetItem(outputs, (Py_ssize_t)i, Py_NewRef(Py_None));
			continue;
		}
		data = add_output(call, outputs, i, &info.shape);
		if (!data)
			return -1;
		if (info.bytes)
			err = npu_runner_bind_output(call->runner, i, data, info.bytes);
	}
	return err;
}

static int copy_dynamic_outputs(const struct call *call, PyObject *outputs)
{
	for (size_t i = 0; i < call->function->output_count; i++) {
		struct npu_tensor_info info;
		void *data;

		if (PyList_GetItem(outputs, (Py_ssize_t)i) != Py_None)
			continue;
		info = output_info(call, i);
		data = add_output(call, outputs, i, &info.shape);
		if (!data)
			return -1;
		if (info.bytes)
			memcpy(data, npu_runner_output(call->runner, i), info.bytes);
	}
	return 0;
}

static PyObject *execute(const struct call *call)
{
	PyObject *outputs = PyList_New((Py_ssize_t)call->function->output_count);
	const char *fallback;
	int err;

	if (!outputs)
		return NULL;
	err = bind_all(call, outputs);
	if (!err)
		err = WITHOUT_GIL(npu_runner_run(call->runner));
	if (!err)
		err = copy_dynamic_outputs(call, outputs);
	fallback = npu_runner_fallback(call->runner);
	if (!err && fallback)
		err = tell(call->function, "_moved", text_object(fallback));
	if (!err)
		return outputs;
	raise_error(err);
	Py_DECREF(outputs);
	return NULL;
}

static PyObject *function_run(PyObject *self, PyObject *args, PyObject *keywords)
{
	struct call call = { .function = (struct function *)self };
	PyObject *outputs = begin_call(&call, args, keywords) ? NULL : execute(&call);

	end_call(&call);
	return outputs;
}

static PyObject *function_call(PyObject *self, PyObject *args, PyObject *keywords)
{
	PyObject *outputs = function_run(self, args, keywords), *lone;

	if (!outputs || PyList_Size(outputs) != 1)
		return outputs;
	lone = Py_NewRef(PyList_GetItem(outputs, 0));
	Py_DECREF(outputs);
	return lone;
}

/* The steps of a loop run many times. */
static void add_time(void *user, const struct npu_event *event)
{
	uint64_t *totals = user;

	if (event->type == NPU_EVENT_WORKLOAD_START)
		totals[event->workload] -= event->time_ns;
	else if (event->type == NPU_EVENT_WORKLOAD_END)
		totals[event->workload] += event->time_ns;
}

static PyObject *execute_timed(const struct call *call)
{
	const struct npu_plan *plan = npu_runner_plan(call->runner);
	const size_t count = npu_plan_workload_count(plan);
	uint64_t *totals = PyMem_Calloc(count, sizeof(*totals));
	PyObject *outputs, *times;

	if (!totals)
		return PyErr_NoMemory();
	npu_runner_observe(call->runner, add_time, totals);
	outputs = execute(call);
	times = outputs ? PyList_New(0) : NULL;
	for (size_t i = 0; times && i < count; i++)
		list_add(&times, PyLong_FromUnsignedLongLong(totals[i]));
	Py_XDECREF(outputs);
	PyMem_Free(totals);
	return times ? Py_BuildValue("NN", plan_steps(plan), times) : NULL;
}

static PyObject *function_time(PyObject *self, PyObject *args, PyObject *keywords)
{
	struct call call = { .function = (struct function *)self };
	PyObject *answer = begin_call(&call, args, keywords) ? NULL : execute_timed(&call);

	end_call(&call);
	return answer;
}

static int take_for_shapes(struct call *call, PyObject *shapes)
{
	const size_t count = (size_t)PyTuple_Size(shapes);

	if (check_is_set_up(call->function))
		return -1;
	call->shapes = PyMem_Calloc(count, sizeof(*call->shapes));
	if (!call->shapes) {
		PyErr_NoMemory();
		return -1;
	}
	for (size_t i = 0; i < count; i++) {
		call->shapes[i].input = (uint32_t)i;
		if (read_shape(PyTuple_GetItem(shapes, (Py_ssize_t)i), &call->shapes[i].shape))
			return -1;
	}
	return take_runner(call, count);
}

static PyObject *function_output_shapes(PyObject *self, PyObject *shapes)
{
	struct call call = { .function = (struct function *)self };
	PyObject *answer = take_for_shapes(&call, shapes) ? NULL : output_shapes(&call);

	end_call(&call);
	return answer;
}

static PyObject *function_steps(PyObject *self, PyObject *shapes)
{
	struct call call = { .function = (struct function *)self };
	PyObject *answer =
		take_for_shapes(&call, shapes) ? NULL : plan_steps(npu_runner_plan(call.runner));

	end_call(&call);
	return answer;
}

static int function_init(PyObject *object, PyObject *args, PyObject *keywords)
{
	struct function *self = (struct function *)object;
	PyObject *pool, *signature;

	if (self->pool) {
		PyErr_SetString(PyExc_TypeError, "__init__() has been called already");
		return -1;
	}
	if (!PyArg_ParseTuple(args, "O!O", pool_type, &pool, &signature) ||
	    !read_text(signature, &self->signature_name))
		return -1;
	self->pool = (struct pool_object *)Py_NewRef(pool);
	self->signature = Py_NewRef(signature);
	return 0;
}

static void function_free(PyObject *object)
{
	struct function *self = (struct function *)object;

	Py_XDECREF((PyObject *)self->pool);
	Py_XDECREF(self->signature);
	Py_XDECREF(self->port_list);
	PyMem_Free(self->ports);
	free_object(object);
}

static PyMethodDef methods[] = {
	{ .ml_name = "run",
	  .ml_meth = AS_METHOD(function_run),
	  .ml_flags = METH_VARARGS | METH_KEYWORDS,
	  .ml_doc =
		  "run($self, /, *inputs, **named)\n--\n\n"
		  "Runs the model on inputs by position or by name, and gives a list of new arrays." },
	{ .ml_name = "_time",
	  .ml_meth = AS_METHOD(function_time),
	  .ml_flags = METH_VARARGS | METH_KEYWORDS },
	{ .ml_name = "_output_shapes",
	  .ml_meth = function_output_shapes,
	  .ml_flags = METH_VARARGS },
	{ .ml_name = "_steps", .ml_meth = function_steps, .ml_flags = METH_VARARGS },
	{},
};

static PyType_Slot slots[] = {
	{ .slot = Py_tp_new, .pfunc = PyType_GenericNew },
	{ .slot = Py_tp_init, .pfunc = function_init },
	{ .slot = Py_tp_dealloc, .pfunc = function_free },
	{ .slot = Py_tp_call, .pfunc = function_call },
	{ .slot = Py_tp_methods, .pfunc = methods },
	{},
};

PyType_Spec function_spec = {
	.name = "npu._native.Function",
	.basicsize = sizeof(struct function),
	.flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE,
	.slots = slots,
};
