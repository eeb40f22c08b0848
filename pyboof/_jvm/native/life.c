/* The gate between Python and the JVM. It is closed at exit and in a forked child.
 *
 * It closes under the GIL, and this module's JNI calls hold the GIL. So the JVM never stops in the
 * middle of one, which would leave that thread waiting for ever with the GIL in its hands.
 */
#include "native.h"

#include <stdatomic.h>

JavaVM *java_vm;
static atomic_bool closed;
/* Java is ending the process. A thread that the JVM has stopped may then hold the GIL for ever. */
static atomic_bool is_ending;
/* Java threads that have found the gate open, and do not have the GIL yet. */
static atomic_int arriving;

static bool forked;

bool is_closed(void) { return closed; }

bool is_forked_child(void) { return forked; }

static JNIEnv *attached_env(void) {
    JNIEnv *env;
    if ((*java_vm)->GetEnv(java_vm, (void **)&env, JNI_VERSION_10) == JNI_OK) {
        return env;
    }
    /* Unlike raw JNI, JPype detaches the thread again when it ends. */
    PyObject *done = call_jpype(hooks.attach, NULL);
    if (done == NULL) {
        return NULL;
    }
    Py_DECREF(done);
    return attached_env();
}

JNIEnv *env_or_raise(void) {
    if (closed || hooks.attach == NULL) {
        /* This starts the JVM, or else raises the error that says why it cannot be used. */
        PyObject *runtime = PyObject_CallNoArgs(hooks.require_jvm);
        if (runtime == NULL) {
            return NULL;
        }
        Py_DECREF(runtime);
    }
    return attached_env();
}

/* For deallocators, which cannot raise. NULL means that there is nothing left to give back to. */
JNIEnv *env_if_running(void) {
    JNIEnv *env;
    if (closed || hooks.attach == NULL) {
        return NULL;
    }
    if ((*java_vm)->GetEnv(java_vm, (void **)&env, JNI_VERSION_10) != JNI_OK) {
        PyObject *type, *value, *traceback;
        PyErr_Fetch(&type, &value, &traceback);
        env = attached_env();
        PyErr_Restore(type, value, traceback);
    }
    return env;
}

/* JPype lets go of the GIL during a call, so the gate may have closed by the time that it returns.
 * A result from here means that it is still open. */
PyObject *call_jpype(PyObject *method, PyObject *argument) {
    PyObject *result = PyObject_CallFunctionObjArgs(method, argument, NULL);
    if (closed) {
        Py_CLEAR(result);
        PyErr_Clear();
        env_or_raise();
    }
    return result;
}

/* Python ends a thread that asks for the GIL during its shutdown, and a Java thread does not
 * survive that. So a Java thread announces itself first, and close() waits for it. */
bool begin_arrival(void) {
    arriving++;
    if (closed || is_ending) {
        arriving--;
        return false;
    }
    return true;
}

void end_arrival(void) { arriving--; }

/* Takes the GIL for a Java thread. False, without the GIL, if the gate is closed. */
bool enter_python(PyGILState_STATE *state) {
    if (!begin_arrival()) {
        return false;
    }
    *state = PyGILState_Ensure();
    bool is_open = !closed;
    if (!is_open) {
        PyGILState_Release(*state);
    }
    end_arrival();
    return is_open;
}

static PyObject *close_gate(PyObject *module, PyObject *unused) {
    closed = true;
    while (arriving > 0) {
        PyEval_RestoreThread(PyEval_SaveThread());
    }
    Py_RETURN_NONE;
}

JNIEXPORT void JNICALL Java_pyboof_internal_handoff_Native_close(JNIEnv *env, jclass owner) {
    PyGILState_STATE state;
    if (enter_python(&state)) {
        Py_DECREF(close_gate(NULL, NULL));
        PyGILState_Release(state);
    }
}

JNIEXPORT void JNICALL Java_pyboof_internal_handoff_Native_abandon(JNIEnv *env, jclass owner) {
    is_ending = true;
    skip_destructors_at_exit();
}

/* Without the GIL, since the JVM takes the monitor of the Thread, whose holder may want the GIL.
 * The result says whether the gate is still open. */
static PyObject *detach_thread(PyObject *module, PyObject *unused) {
    if (begin_arrival()) {
        PyThreadState *state = PyEval_SaveThread();
        (*java_vm)->DetachCurrentThread(java_vm);
        PyEval_RestoreThread(state);
        end_arrival();
    }
    return PyBool_FromLong(!closed && !is_ending);
}

/* The threads that were arriving do not exist in the child. */
static PyObject *close_in_child(PyObject *module, PyObject *unused) {
    closed = forked = true;
    arriving = 0;
    Py_RETURN_NONE;
}

/* gc.get_objects() refers to tuples that other threads are still filling, and those threads fail
 * if they run meanwhile. So this drops the list again before any other thread can run. */
static PyObject *instances_of(PyObject *module, PyObject *types) {
    PyObject *found = PyList_New(0), *gc = found == NULL ? NULL : PyImport_ImportModule("gc");
    PyObject *all = gc == NULL ? NULL : PyObject_CallMethod(gc, "get_objects", NULL);
    for (Py_ssize_t i = 0; all != NULL && i < PyList_Size(all); i++) {
        PyObject *each = PyList_GetItem(all, i);
        for (Py_ssize_t k = 0; k < PyTuple_Size(types); k++) {
            if (PyTuple_GetItem(types, k) == (PyObject *)Py_TYPE(each)) {
                PyList_Append(found, each);
            }
        }
    }
    Py_XDECREF(all);
    Py_XDECREF(gc);
    if (PyErr_Occurred()) {
        Py_CLEAR(found);
    }
    return found;
}

/* Python code cannot do this, since Ctrl-C may strike before its first line. */
static PyObject *call_again_on_error(PyObject *module, PyObject *all) {
    PyObject *function = PyTuple_GetItem(all, 0), *type, *error, *traceback;
    PyObject *arguments = function == NULL ? NULL : PyTuple_GetSlice(all, 1, PyTuple_Size(all));
    if (arguments == NULL) {
        return NULL;
    }
    PyObject *result = PyObject_CallObject(function, arguments);
    if (result == NULL) {
        bool is_interrupt = PyErr_ExceptionMatches(PyExc_KeyboardInterrupt);
        PyErr_Fetch(&type, &error, &traceback);
        while ((result = PyObject_CallObject(function, arguments)) == NULL &&
               PyErr_ExceptionMatches(PyExc_KeyboardInterrupt)) {
            PyErr_Clear();
        }
        if (result != NULL && is_interrupt) {
            raise_again(type);
            Py_DECREF(type);
            Py_XDECREF(error);
            Py_XDECREF(traceback);
        } else {
            Py_CLEAR(result);
            PyErr_Restore(type, error, traceback);
        }
    }
    Py_DECREF(arguments);
    return result;
}

static PyObject *gate_is_closed(PyObject *module, PyObject *unused) {
    return PyBool_FromLong(closed);
}

static PyObject *is_child(PyObject *module, PyObject *unused) { return PyBool_FromLong(forked); }

PyMethodDef life_functions[] = {
    {"call_again_on_error", call_again_on_error, METH_VARARGS, NULL},
    {"close", close_gate, METH_NOARGS, NULL},
    {"close_in_child", close_in_child, METH_NOARGS, NULL},
    {"detach_thread", detach_thread, METH_NOARGS, NULL},
    {"instances_of", instances_of, METH_O, NULL},
    {"is_closed", gate_is_closed, METH_NOARGS, NULL},
    {"is_forked_child", is_child, METH_NOARGS, NULL},
    {NULL, NULL, 0, NULL},
};
