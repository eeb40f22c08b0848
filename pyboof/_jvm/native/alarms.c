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

static bool has_in_text(PyObject *code, const char *attribute, const char *part) {
    PyObject *text = PyObject_GetAttrString(code, attribute);
    const char *bytes = text == NULL ? NULL : PyUnicode_AsUTF8AndSize(text, NULL);
    bool has_it = bytes != NULL && strstr(bytes, part) != NULL;
    Py_XDECREF(text);
    PyErr_Clear();
    return has_it;
}

/* Before Python 3.13, logging takes and releases its locks in functions of its own. An exception
 * inside one would leave the lock held, and every other thread that logs would wait for ever. */
static bool is_at_loggings_lock(PyThreadState *state) {
    int was_collecting = PyGC_Disable(); /* A finalizer could let the call end meanwhile. */
    PyFrameObject *frame = PyThreadState_GetFrame(state);
    PyObject *code = frame == NULL ? NULL : (PyObject *)PyFrame_GetCode(frame);
    bool is_there = code != NULL && has_in_text(code, "co_filename", "logging") &&
                    (has_in_text(code, "co_name", "acquire") || has_in_text(code, "co_name", "release"));
    Py_XDECREF(code);
    Py_XDECREF((PyObject *)frame);
    if (was_collecting) {
        PyGC_Enable();
    }
    return is_there;
}

/* No Exception, or handlers such as logging's own would swallow it. */
static PyObject *time_limit_passed(void) {
    static PyObject *type;
    if (type == NULL && (type = PyErr_NewException("pyboof.TimeLimitPassed", PyExc_BaseException, NULL)) == NULL) {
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
    bool strikes = call != NULL && !is_at_loggings_lock(call->state);
    if (strikes) {
        call->is_struck = true;
        PyThreadState_SetAsyncExc(call->thread, exception);
    }
    PyGILState_Release(state);
    return strikes;
}
