/* What a Java thread needs in order to run Python code: a thread state that lasts, Python's own
 * signal mask, and a safe end if Python shuts down under it. */
#include "native.h"

#ifndef _WIN32
#include <pthread.h>
#include <unistd.h>
#endif

#ifdef _WIN32
static void keep_thread_state(void) {}
#else
static pthread_key_t kept_state;

static void drop_thread_state(void *state) {
    if (!begin_arrival()) {
        return;
    }
    /* By now the system may have cleared Python's own note of this thread's state. */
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
    static bool has_key;
    has_key = has_key || pthread_key_create(&kept_state, drop_thread_state) == 0;
    if (has_key && pthread_setspecific(kept_state, PyThreadState_Get()) == 0) {
        PyGILState_Ensure();
    }
}

static void wait_for_ever(void *unused) {
    for (;;) {
        pause();
    }
}
#endif

typedef struct {
    void (*action)(void *);
    void *argument;
} Task;

static void run_guarded(void *pending) {
    Task *task = pending;
#ifdef _WIN32
    task->action(task->argument);
#else
    /* While it shuts down, Python ends each thread that asks for the GIL by unwinding its stack.
     * That aborts the process in Java's frames or JPype's, so the thread stops here instead. */
    pthread_cleanup_push(wait_for_ever, NULL);
    task->action(task->argument);
    pthread_cleanup_pop(false);
#endif
}

Entry run_in_python(JNIEnv *env, void (*action)(void *), void *argument) {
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
    run_on_python_stack(env, run_guarded, &(Task){action, argument});
    bool has_closed = is_closed();
    PyGILState_Release(gil);
    return has_closed ? CLOSED : RAN;
}
