/* SPDX-License-Identifier: MIT */
/* What the parts of npu._native share. _native.pyi describes the module. */
#ifndef BINDING_H
#define BINDING_H

/* One binary serves CPython 3.11 and all that follow. */
#define Py_LIMITED_API 0x030B0000
#define PY_SSIZE_T_CLEAN
#include <Python.h>
#include <errno.h>
#include <npu/npu.h>
#include <string.h>

struct graph_object {
	PyObject base;
	struct npu_model *model;
	PyObject *content; /* the bytes that the model points into, or None */
};

struct pool_object {
	PyObject base;
	struct npu_runner_pool *pool;
	PyObject *graph;
};

extern PyType_Spec function_spec, generator_spec, graph_spec, pool_spec;
extern PyTypeObject *graph_type, *pool_type;

/* For methods that take keywords. */
#define AS_METHOD(function) ((PyCFunction)(void (*)(void))(function))

/* module.c */
PyObject *import_name(const char *module, const char *name);
void free_object(PyObject *self);
/* Raises libnpu's error, unless a signal's handler has raised its own. Returns NULL. */
PyObject *raise_error(int err);

/* values.c. Bytes that are no UTF-8 become surrogates, as in file names, and NULL becomes None. */
PyObject *text_object(const char *text);
PyObject *shape_object(const struct npu_shape *shape);
/* Takes the item, which may be NULL after an error. If it fails, it clears the list. */
void list_add(PyObject **list, PyObject *item);
/* For "O&". They give a const char *, which None makes NULL, and a struct npu_plan_options. */
int read_text(PyObject *object, void *text);
int read_plan_options(PyObject *object, void *result);

/* placement.c */
PyObject *plan_steps(const struct npu_plan *plan);
PyObject *plan_fallbacks(const struct npu_plan *plan);

/* unlocked.c: the time that a thread spends in libnpu without the GIL. */
struct unlocked {
	PyThreadState *thread;
	struct unlocked *outer; /* a signal's handler may call a model too */
	uint64_t next_check_ns; /* 0 before the first */
	bool is_interrupted;
};

void unlocked_begin(struct unlocked *unlocked);
void unlocked_end(struct unlocked *unlocked);
/* An npu_stop_fn, which runs Python's signal handlers and stops if one raises. */
bool is_interrupted(void *unused);

#define WITHOUT_GIL(call)                   \
	({                                  \
		struct unlocked unlocked_;  \
		int result_;                \
                                            \
		unlocked_begin(&unlocked_); \
		result_ = (call);           \
		unlocked_end(&unlocked_);   \
		result_;                    \
	})

/* function.c */
int function_import_numpy(void);

#endif
