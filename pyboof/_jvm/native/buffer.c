/* Buffer: a base class that gives Python 3.11 the `__buffer__` method of later releases. */
#include "native.h"

static int get_buffer(PyObject *self, Py_buffer *buffer, int flags) {
    PyObject *view = PyObject_CallMethod(self, "__buffer__", "i", flags);
    int status = view == NULL ? -1 : PyObject_GetBuffer(view, buffer, flags);
    Py_XDECREF(view);
    return status;
}

static PyType_Slot slots[] = {{Py_bf_getbuffer, get_buffer}, {0, NULL}};
PyType_Spec buffer_spec = {"pyboof._jvm.native._native.Buffer", sizeof(PyObject), 0,
                           Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE, slots};
