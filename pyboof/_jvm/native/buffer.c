/* Buffer: a base class that offers the buffer protocol through its subclass's `_memoryview`. */
#include "native.h"

static PyObject *memoryview_of(PyObject *self, int flags) {
    PyObject *view = PyObject_CallMethod(self, "_memoryview", "i", flags);
    if (view == NULL && PyErr_ExceptionMatches(PyExc_KeyboardInterrupt)) {
        /* NumPy discards any error from here, and Ctrl-C or a timeout would be lost with it. */
        PyObject *type = Py_NewRef(PyErr_Occurred());
        PyErr_Clear();
        view = PyObject_CallMethod(self, "_memoryview", "i", flags);
        raise_again(type);
        Py_DECREF(type);
    }
    return view;
}

static int get_buffer(PyObject *self, Py_buffer *buffer, int flags) {
    PyObject *view = memoryview_of(self, flags);
    int status = view == NULL ? -1 : PyObject_GetBuffer(view, buffer, flags);
    Py_XDECREF(view);
    return status;
}

static PyObject *buffer_method(PyObject *self, PyObject *arguments, PyObject *keywords) {
    static char *names[] = {"flags", NULL};
    int flags;
    return PyArg_ParseTupleAndKeywords(arguments, keywords, "i", names, &flags) ? memoryview_of(self, flags) : NULL;
}

/* From 3.12, Python would make this method by itself, but without the keyword. */
static PyMethodDef methods[] = {
    {"__buffer__", (PyCFunction)(void (*)(void))buffer_method, METH_VARARGS | METH_KEYWORDS | METH_COEXIST,
     "__buffer__(self, flags)\n--\n\n"},
    {NULL, NULL, 0, NULL},
};
static PyType_Slot slots[] = {{Py_bf_getbuffer, get_buffer}, {Py_tp_methods, methods}, {0, NULL}};
PyType_Spec buffer_spec = {"pyboof._jvm.native._native.Buffer", sizeof(PyObject), 0,
                           Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE, slots};
