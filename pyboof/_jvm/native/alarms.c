/* Raises an exception inside a call whose time limit has passed. Alarm.java is the other end.
 *
 * Python delivers such an exception when the thread next runs Python code, which may be in a later
 * call. So a call can be struck only while it is in the list, and it takes delivery before it ends.
 */
#include "native.h"

#include <string.h>

typedef struct Running {
    jlong token;
    unsigned long thread;
    PyThreadState *state;
    bool is_struck;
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
    Running own = {token, PyThread_get_thread_ident(), PyThreadState_Get(), false, running}, **link = &running;
    running = &own;
    PyObject *result = PyObject_Call(function, arguments, NULL);
    while (*link != &own) {
        link = &(*link)->next;
    }
    *link = own.next;
    if (own.is_struck) {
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

/* These functions of logging, threading and asyncio take a lock or move a task in several steps. An
 * exception between two would leave that half done, and something would wait for ever. */
static const char *const DELICATE[] = {
    "_acquireLock",        "_releaseLock",       "Handler.acquire",         "Handler.release",
    "Condition.__enter__", "Condition.__exit__", "Condition._release_save", "Condition._acquire_restore",
    "Thread.start",        "Handle.__init__",    "Handle._run",
};
static const char EVENT_LOOP[] = "BaseEventLoop.";

static bool is_delicate(PyFrameObject *frame) {
    PyObject *code = (PyObject *)PyFrame_GetCode(frame), *name = PyObject_GetAttrString(code, "co_qualname");
    const char *text = name == NULL ? NULL : PyUnicode_AsUTF8AndSize(name, NULL);
    bool is_listed = text != NULL && strncmp(text, EVENT_LOOP, strlen(EVENT_LOOP)) == 0;
    for (size_t i = 0; text != NULL && i < sizeof DELICATE / sizeof *DELICATE; i++) {
        is_listed = is_listed || strcmp(text, DELICATE[i]) == 0;
    }
    Py_XDECREF(name);
    Py_DECREF(code);
    PyErr_Clear();
    return is_listed;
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

/* For a worker's signal handler, which is given a frame or None. */
static PyObject *is_delicate_frame(PyObject *module, PyObject *frame) {
    return PyBool_FromLong(frame != Py_None && is_delicate((PyFrameObject *)frame));
}

PyMethodDef alarm_functions[] = {
    {"is_delicate", is_delicate_frame, METH_O, NULL},
    {NULL, NULL, 0, NULL},
};

/* A kind of KeyboardInterrupt, since logging and asyncio would swallow any other exception. */
static PyObject *time_limit_passed(void) {
    static PyObject *type;
    if (type == NULL && (type = PyErr_NewException("pyboof.TimeLimitPassed", PyExc_KeyboardInterrupt, NULL)) == NULL) {
        PyErr_Clear();
    }
    return type;
}

/* False if the call has to be tried again later. */
JNIEXPORT jboolean JNICALL Java_pyboof_internal_handoff_Native_strike(JNIEnv *env, jclass owner, jlong token) {
    PyGILState_STATE state;
    if (!enter_python(&state)) {
        return false;
    }
    PyObject *exception = time_limit_passed();
    Running *call = exception == NULL || is_thread_starting() ? NULL : running;
    while (call != NULL && call->token != token) {
        call = call->next;
    }
    bool strikes = call != NULL && !is_in_delicate_step(call->state);
    if (strikes) {
        call->is_struck = true;
        PyThreadState_SetAsyncExc(call->thread, exception);
    }
    PyGILState_Release(state);
    return strikes;
}
