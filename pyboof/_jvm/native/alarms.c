/* Raises an exception inside a call whose time limit has passed. Alarm.java is the other end.
 *
 * Up to Python 3.12 it is sent to the thread, which gets it when it next runs Python code, and that may be in
 * a later call. So a call can be struck only while it is in the list, and it takes delivery before it ends.
 * From 3.13 the call is marked as late, and its thread raises the exception: see _bridge/alarms.py.
 */
#include "native.h"

#include <string.h>

typedef struct Running {
    jlong token;
    unsigned long thread;
    PyThreadState *state;
    bool is_sent;
    enum { UNTOUCHED, LATE, RAISED } alarm;
    struct Running *next;
} Running;

static Running *running; /* The GIL guards this. */

static void take_delivery(void) {
    PyObject *type, *error, *traceback;
    PyErr_Fetch(&type, &error, &traceback);
    Py_XDECREF(PyObject_CallFunction(hooks.descend, "i", 1));
    PyErr_Restore(type, error, traceback);
}

PyObject *call_with_alarm(jlong token, PyObject *function, PyObject *arguments) {
    Running own = {token, PyThread_get_thread_ident(), PyThreadState_Get(), false, UNTOUCHED, running};
    Running **link = &running;
    running = &own;
    PyObject *result = PyObject_Call(function, arguments, NULL);
    while (*link != &own) {
        link = &(*link)->next;
    }
    *link = own.next;
    if (own.is_sent) {
        take_delivery();
    }
    return result;
}

/* In Python 3.11 a thread that is being started still has its starter's id, and would be struck in
 * its place. The starter would then wait for it for ever. */
static bool is_thread_starting(void) {
    PyObject *threading = Py_Version < 0x030c0000 ? PyDict_GetItemString(PyImport_GetModuleDict(), "threading") : NULL;
    PyObject *starting = threading == NULL ? NULL : PyObject_GetAttrString(threading, "_limbo");
    bool is_starting = starting != NULL && PyObject_IsTrue(starting) > 0;
    Py_XDECREF(starting);
    PyErr_Clear();
    return is_starting;
}

/* These functions of logging, threading and asyncio take a lock, move a task or open a socket in several
 * steps. An exception between two would leave that half done, and something would wait or leak for ever. */
static const char *const DELICATE[] = {
    "_acquireLock",        "_releaseLock",       "Handler.acquire",         "Handler.release",
    "Condition.__enter__", "Condition.__exit__", "Condition._release_save", "Condition._acquire_restore",
    "Thread.start",        "Handle.__init__",    "Handle._run",             "socketpair",
    "socket.__init__",
};
static const char EVENT_LOOP[] = "BaseEventLoop.";
/* Nearly every function of this one handles a lock that all imports need. */
static const char IMPORTER[] = "<frozen importlib._bootstrap>";

/* A step in JPype's making of a class begins again at each exception, so a long one would never end. */
static bool is_making_class(PyFrameObject *innermost) {
    bool is_making = false;
    PyObject *frame = Py_NewRef((PyObject *)innermost);
    while (!is_making && frame != NULL && frame != Py_None) {
        PyObject *code = (PyObject *)PyFrame_GetCode((PyFrameObject *)frame);
        PyObject *name = PyObject_GetAttrString(code, "co_name"), *outer = PyObject_GetAttrString(frame, "f_back");
        is_making = name != NULL && (PyUnicode_CompareWithASCIIString(name, "_begin_jpype_class") == 0 ||
                                     PyUnicode_CompareWithASCIIString(name, "_finish_jpype_class") == 0);
        Py_XDECREF(name);
        Py_DECREF(code);
        Py_DECREF(frame);
        frame = outer;
    }
    Py_XDECREF(frame);
    PyErr_Clear();
    return is_making;
}

static bool is_delicate(PyFrameObject *frame) {
    PyObject *code = (PyObject *)PyFrame_GetCode(frame), *name = PyObject_GetAttrString(code, "co_qualname");
    PyObject *file = name == NULL ? NULL : PyObject_GetAttrString(code, "co_filename");
    const char *text = file == NULL ? NULL : PyUnicode_AsUTF8AndSize(name, NULL);
    bool is_listed = text != NULL && (strncmp(text, EVENT_LOOP, strlen(EVENT_LOOP)) == 0 ||
                                      PyUnicode_CompareWithASCIIString(file, IMPORTER) == 0);
    for (size_t i = 0; text != NULL && i < sizeof DELICATE / sizeof *DELICATE; i++) {
        is_listed = is_listed || strcmp(text, DELICATE[i]) == 0;
    }
    Py_XDECREF(file);
    Py_XDECREF(name);
    Py_DECREF(code);
    PyErr_Clear();
    return is_listed || is_making_class(frame);
}

static bool is_in_delicate_step(PyThreadState *state) {
    int was_collecting = PyGC_Disable(); /* A finalizer could let the call end meanwhile. */
    PyFrameObject *frame = PyThreadState_GetFrame(state);
    bool is_there = frame != NULL && is_delicate(frame);
    Py_XDECREF((PyObject *)frame);
    if (was_collecting) {
        PyGC_Enable();
    }
    return is_there;
}

/* A kind of KeyboardInterrupt, since logging and asyncio would swallow any other exception. */
static PyObject *time_limit_passed(void) {
    static PyObject *type;
    if (type == NULL && (type = PyErr_NewException("pyboof.TimeLimitPassed", PyExc_KeyboardInterrupt, NULL)) == NULL) {
        PyErr_Clear();
    }
    return type;
}

/* For an interrupt that struck where it cannot be passed up. This thread gets it when it next runs Python code. */
void raise_again(PyObject *type) {
    for (Running *call = running; call != NULL; call = call->next) {
        call->is_sent |= call->thread == PyThread_get_thread_ident();
    }
    PyThreadState_SetAsyncExc(PyThread_get_thread_ident(), type);
}

static bool send_to(Running *call) {
    if (is_in_delicate_step(call->state)) {
        return false;
    }
    call->is_sent = true;
    PyThreadState_SetAsyncExc(call->thread, time_limit_passed());
    return true;
}

/* True once the thread has raised the exception. Until then, whatever it has gone on to run is watched too. */
static bool mark_as_late(Running *call) {
    if (call->alarm == RAISED) {
        call->alarm = UNTOUCHED;
        return true;
    }
    call->alarm = LATE;
    PyObject *frame = (PyObject *)PyThreadState_GetFrame(call->state);
    /* The call may end during this one, and is not to be touched after it. */
    PyObject *done = PyObject_CallFunctionObjArgs(hooks.watch, frame == NULL ? Py_None : frame, NULL);
    bool has_failed = done == NULL;
    if (has_failed) {
        PyErr_WriteUnraisable(hooks.watch);
    }
    Py_XDECREF(done);
    Py_XDECREF(frame);
    return has_failed; /* So that it is not reported at every look. */
}

/* False if the call has to be tried again later. */
JNIEXPORT jboolean JNICALL Java_pyboof_internal_handoff_Native_strike(JNIEnv *env, jclass owner, jlong token) {
    PyGILState_STATE state;
    if (!enter_python(&state)) {
        return false;
    }
    Running *call = time_limit_passed() == NULL || is_thread_starting() ? NULL : running;
    while (call != NULL && call->token != token) {
        call = call->next;
    }
    bool is_done = call != NULL && (Py_Version < 0x030d0000 ? send_to(call) : mark_as_late(call));
    PyGILState_Release(state);
    return is_done;
}

static PyObject *is_delicate_frame(PyObject *module, PyObject *frame) {
    return PyBool_FromLong(is_delicate((PyFrameObject *)frame));
}

static PyObject *is_any_call_late(PyObject *module, PyObject *unused) {
    Running *call = running;
    while (call != NULL && call->alarm != LATE) {
        call = call->next;
    }
    return PyBool_FromLong(call != NULL);
}

static PyObject *raise_if_late(PyObject *module, PyObject *unused) {
    for (Running *call = running; call != NULL; call = call->next) {
        if (call->alarm == LATE && call->thread == PyThread_get_thread_ident()) {
            call->alarm = RAISED;
            PyErr_SetNone(time_limit_passed());
            return NULL;
        }
    }
    Py_RETURN_NONE;
}

PyMethodDef alarm_functions[] = {
    {"is_delicate", is_delicate_frame, METH_O, NULL},
    {"is_any_call_late", is_any_call_late, METH_NOARGS, NULL},
    {"raise_if_late", raise_if_late, METH_NOARGS, NULL},
    {NULL, NULL, 0, NULL},
};
