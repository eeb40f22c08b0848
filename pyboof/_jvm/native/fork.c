/* What is paused across a fork. This is C so that nothing can cut the resuming short: in Python
 * code, a signal's handler may raise at any point, and leave the signals blocked for good. */
#include "native.h"

static _Thread_local bool has_paused;
static int forking_threads;
static bool was_collecting;

static PyObject *pause_for_fork(PyObject *module, PyObject *unused) {
    /* A signal that is sent to the child at once has to wait until the child has its own handlers. */
    block_signals();
    /* Other hooks run in the child before pyboof's, and a collection there would call the JVM. */
    if (forking_threads++ == 0) {
        was_collecting = PyGC_Disable();
    }
    has_paused = true;
    Py_RETURN_NONE;
}

static PyObject *resume_in_parent(PyObject *module, PyObject *unused) {
    if (has_paused) {
        has_paused = false;
        if (--forking_threads == 0 && was_collecting) {
            PyGC_Enable();
        }
        unblock_signals();
    }
    Py_RETURN_NONE;
}

static PyObject *resume_in_child(PyObject *module, PyObject *unused) {
    forking_threads = has_paused;
    return resume_in_parent(module, unused);
}

PyMethodDef fork_functions[] = {
    {"pause_for_fork", pause_for_fork, METH_NOARGS, NULL},
    {"resume_in_parent", resume_in_parent, METH_NOARGS, NULL},
    {"resume_in_child", resume_in_child, METH_NOARGS, NULL},
    {NULL, NULL, 0, NULL},
};
