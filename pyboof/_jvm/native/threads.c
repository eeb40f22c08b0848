/* What a Java thread needs in order to run Python code: a thread state that lasts, a limit on
 * recursion that fits its stack, and a safe end if Python shuts down under it. */
#include "native.h"

#ifndef _WIN32
#include <pthread.h>
#include <unistd.h>
#endif

enum {
    /* Kept free for the JVM's guard pages, and for reporting a RecursionError. */
    RESERVED_STACK = 128 << 10,
    LEAST_STACK = 32 << 10,
    /* With this much left, a thread is as good as one of Python's own. */
    FULL_STACK = 7 << 20,
};

typedef struct {
    bool is_known;
    uintptr_t stack_end; /* The lowest address, or 0 if the system does not say. */
    int depth;           /* Calls from Java that are running on this thread. */
    int spent;           /* Levels of recursion that were used up in advance. */
    int levels;          /* How many there were in all when that was done, */
    int limit;           /* and sys.getrecursionlimit() at the time. */
} JavaThread;

static _Thread_local JavaThread this_thread;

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
#endif

static uintptr_t find_stack_end(void) {
    void *end = NULL;
#ifdef __linux__
    pthread_attr_t attributes;
    size_t size;
    if (pthread_getattr_np(pthread_self(), &attributes) == 0) {
        pthread_attr_getstack(&attributes, &end, &size);
        pthread_attr_destroy(&attributes);
    }
#endif
    return (uintptr_t)end;
}

/* Python counts levels of recursion and assumes a stack of 8 MiB, where Java's threads have 1 MiB
 * or less. Using up some levels in advance makes it raise RecursionError while there is room. */
static void fit_recursion(JavaThread *thread, uintptr_t room) {
    /* The most that one level was measured to take. From Python 3.12 only C code is counted. */
    const uintptr_t bytes_per_level = Py_Version < 0x030C0000 ? 1800 : 2700;
    if (thread->limit != Py_GetRecursionLimit()) {
        thread->limit = Py_GetRecursionLimit();
        /* The only way to learn the number is to use them all. Python 3.14 checks the stack. */
        while (Py_Version < 0x030E0000 && thread->spent < (1 << 20) &&
               Py_EnterRecursiveCall("") == 0) {
            thread->spent++;
        }
        PyErr_Clear();
        thread->levels = thread->spent;
    }
    uintptr_t fitting = room >= FULL_STACK ? UINTPTR_MAX : room / bytes_per_level;
    int wanted = fitting < (uintptr_t)thread->levels ? thread->levels - (int)fitting : 0;
    for (; thread->spent > wanted; thread->spent--) {
        Py_LeaveRecursiveCall();
    }
    while (thread->spent < wanted && Py_EnterRecursiveCall("") == 0) {
        thread->spent++;
    }
    PyErr_Clear();
}

#ifndef _WIN32
static void wait_for_ever(void *unused) {
    for (;;) {
        pause();
    }
}
#endif

static void run_guarded(void (*action)(void *), void *argument) {
#ifdef _WIN32
    action(argument);
#else
    /* While it shuts down, Python ends each thread that asks for the GIL by unwinding its stack.
     * That aborts the process in Java's frames or JPype's, so the thread stops here instead. */
    pthread_cleanup_push(wait_for_ever, NULL);
    action(argument);
    pthread_cleanup_pop(false);
#endif
}

Entry run_in_python(void (*action)(void *), void *argument) {
    JavaThread *thread = &this_thread;
    bool is_new = !thread->is_known;
    if (is_new) {
        thread->stack_end = find_stack_end();
    }
    uintptr_t left = (uintptr_t)&thread - thread->stack_end;
    if (left < RESERVED_STACK + LEAST_STACK) {
        return TOO_DEEP;
    }
    bool is_from_java = is_new ? PyGILState_GetThisThreadState() == NULL : thread->limit != 0;
    PyGILState_STATE gil;
    if (!enter_python(&gil)) {
        return CLOSED;
    }
    thread->is_known = true;
    if (is_from_java && is_new) {
        keep_thread_state();
    }
    if (is_from_java && thread->depth == 0) {
        fit_recursion(thread, left - RESERVED_STACK);
    }
    thread->depth++;
    run_guarded(action, argument);
    thread->depth--;
    bool has_closed = is_closed();
    PyGILState_Release(gil);
    return has_closed ? CLOSED : RAN;
}
