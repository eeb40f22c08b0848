/* Held: a Java object that any thread may drop, at any time. */
#include "native.h"

typedef struct {
    PyObject_HEAD
    jobject reference; /* Either this global reference is set from the start, */
    PyObject *wrapper; /* or JPype's object is. */
    PyObject *on_drop;
} Held;

PyTypeObject *held_type;

/* Takes over the reference. */
PyObject *hold_reference(JNIEnv *env, jobject global) {
    Held *self = (Held *)PyType_GenericAlloc(held_type, 0);
    if (self == NULL) {
        (*env)->DeleteGlobalRef(env, global);
    } else {
        self->reference = global;
    }
    return (PyObject *)self;
}

static PyObject *held_new(PyTypeObject *type, PyObject *arguments, PyObject *keywords) {
    PyObject *wrapper, *on_drop = NULL, *take = NULL;
    if (!PyArg_UnpackTuple(arguments, "Held", 1, 3, &wrapper, &on_drop, &take)) {
        return NULL;
    }
    /* In Python code, a timeout or Ctrl-C could come between taking a thing and owning it. */
    PyObject *taken = take == NULL ? Py_NewRef(Py_None) : PyObject_CallNoArgs(take);
    if (taken == NULL) {
        return NULL;
    }
    Py_DECREF(taken);
    Held *self = (Held *)PyType_GenericAlloc(type, 0);
    if (self != NULL) {
        self->wrapper = Py_NewRef(wrapper);
        self->on_drop = Py_XNewRef(on_drop);
    }
    return (PyObject *)self;
}

static void run_on_drop(PyObject *action) {
    PyObject *type, *value, *traceback;
    PyErr_Fetch(&type, &value, &traceback);
    PyObject *done = PyObject_CallNoArgs(action);
    if (done == NULL && !is_closed()) {
        PyErr_WriteUnraisable(action);
    }
    Py_XDECREF(done);
    PyErr_Restore(type, value, traceback);
}

static void held_dealloc(Held *self) {
    /* JPype leaks an object that is dropped on a thread the JVM does not know, so attach first. */
    JNIEnv *env = env_if_running();
    if (env != NULL && self->reference != NULL) {
        (*env)->DeleteGlobalRef(env, self->reference);
    }
    if (env != NULL && self->on_drop != NULL) {
        run_on_drop(self->on_drop);
    }
    Py_XDECREF(self->on_drop);
    Py_XDECREF(self->wrapper);
    free_instance((PyObject *)self);
}

static PyObject *held_get(Held *self, PyObject *unused) {
    if (env_or_raise() == NULL) {
        return NULL;
    }
    if (self->wrapper == NULL) {
        PyObject *wrapper = wrap_reference(self->reference);
        if (wrapper == NULL || self->wrapper != NULL) { /* Another thread may have been first. */
            return wrapper;
        }
        self->wrapper = wrapper;
    }
    return Py_NewRef(self->wrapper);
}

static PyMethodDef methods[] = {
    {"get", (PyCFunction)held_get, METH_NOARGS, NULL},
    {NULL, NULL, 0, NULL},
};
static PyType_Slot slots[] = {
    {Py_tp_new, held_new},
    {Py_tp_dealloc, held_dealloc},
    {Py_tp_methods, methods},
    {0, NULL},
};
PyType_Spec held_spec = {"pyboof._jvm.native._native.Held", sizeof(Held), 0, Py_TPFLAGS_DEFAULT, slots};
