/* What a Java thread needs in order to run Python code: a thread state that lasts, Python's own
 * signal mask, and a safe end if Python shuts down under it. */
#include "native.h"

enum { SPARE_LEVELS = 30 };

static void drop_thread_state(void *state) {
    if (!begin_arrival()) {
        return;
    }
    /* This may be another thread, or the system may have cleared Python's note of the state. */
    bool is_forgotten = PyGILState_GetThisThreadState() != state;
    PyGILState_STATE gil = PyGILState_Ensure();
    if (is_forgotten) {
        PyThreadState_Clear(state);
        PyGILState_Release(gil);
        PyThreadState_Delete(state);
    } else {
        PyGILState_Release(PyGILState_LOCKED);
        PyGILState_Release(gil);
    }
    end_arrival();
}

/* Python would drop the state after each call, and with it whatever is in a threading.local. */
static void keep_thread_state(void) {
    if (at_thread_exit(drop_thread_state, PyThreadState_Get())) {
        PyGILState_Ensure();
    }
}

/* JPype crashes if Python's limit on recursion strikes inside it. So Java may call back into Python
 * only while there are some levels to spare. */
static bool has_levels_to_spare(void) {
    if (PyEval_GetGlobals() == NULL) {
        return true; /* No Python code is running on this thread. */
    }
    int entered = 0;
    while (entered < SPARE_LEVELS && Py_EnterRecursiveCall("") == 0) {
        entered++;
    }
    bool has_room = entered == SPARE_LEVELS;
    for (; entered > 0; entered--) {
        Py_LeaveRecursiveCall();
    }
    if (has_room && Py_Version >= 0x030C0000) { /* From 3.12, Python's own frames are counted apart. */
        PyObject *done = PyObject_CallFunction(hooks.descend, "i", SPARE_LEVELS);
        has_room = done != NULL || !PyErr_ExceptionMatches(PyExc_RecursionError);
        if (done == NULL && PyErr_ExceptionMatches(PyExc_KeyboardInterrupt)) {
            raise_again(PyErr_Occurred()); /* It is meant for the code that is about to run. */
        }
        Py_XDECREF(done);
    }
    PyErr_Clear();
    return has_room;
}

typedef struct {
    Action *action;
    void *argument;
    bool has_room;
} Task;

static void run_if_there_is_room(void *pending) {
    Task *task = pending;
    if ((task->has_room = has_levels_to_spare())) {
        task->action(task->argument);
    }
}

static void run_guarded(void *task) { run_without_unwinding(run_if_there_is_room, task); }

Entry run_in_python(JNIEnv *env, Action *action, void *argument) {
    if (!has_stack_for_python()) {
        return TOO_DEEP;
    }
    bool is_new = PyGILState_GetThisThreadState() == NULL;
    PyGILState_STATE gil;
    if (!enter_python(&gil)) {
        return CLOSED;
    }
    if (is_new) {
        keep_thread_state();
        unblock_sigquit();
    }
    Task task = {action, argument, false};
    run_on_python_stack(env, run_guarded, &task);
    bool has_closed = is_closed();
    PyGILState_Release(gil);
    return !task.has_room ? TOO_DEEP : has_closed ? CLOSED : RAN;
}
