/* Raises TimeoutError inside a call whose time limit has passed. Alarm.java is the other end.
 *
 * Python delivers such an exception when the thread next runs Python code, which may be in a later
 * call. So a call can be struck only while it is in the list, and it takes delivery before it ends.
 */
#include "native.h"

typedef struct Running {
    jlong token;
    unsigned long thread;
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
    Running own = {token, PyThread_get_thread_ident(), false, running}, **link = &running;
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

/* False if the call has to be tried again later. */
JNIEXPORT jboolean JNICALL Java_pyboof_internal_handoff_Native_strike(JNIEnv *env, jclass owner, jlong token) {
    PyGILState_STATE state;
    if (!enter_python(&state)) {
        return false;
    }
    Running *call = is_thread_starting() ? NULL : running;
    while (call != NULL && call->token != token) {
        call = call->next;
    }
    if (call != NULL) {
        call->is_struck = true;
        PyThreadState_SetAsyncExc(call->thread, PyExc_TimeoutError);
    }
    PyGILState_Release(state);
    return call != NULL;
}
