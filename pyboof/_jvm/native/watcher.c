/* The thread that watches over a worker process. It needs no GIL, since a call may hold that for ever.
 *
 * It interrupts a call that Java wants stopped. When the JVM has gone, it removes the pool's files
 * and ends the worker, with the processes that the worker has started.
 */
#include "native.h"

#include <stdatomic.h>
#include <stdio.h>

enum { LOOK_MILLIS = 25, EXIT_MILLIS = 1000 };
/* The words of the status file, which Status.java explains. */
enum { BEGUN, ENDED, TO_STOP, LOGGED, TO_DIE };

static _Atomic int64_t *status;
static const char *folders[2];

static void remove_folders(void) {
    for (size_t i = 0; i < sizeof folders / sizeof *folders; i++) {
        remove_folder(folders[i]);
    }
}

static void flush_and_kill(void) {
    fflush(NULL);
    kill_own_processes();
}

static void watch(void *unused) {
    while (!jvm_ends_within(LOOK_MILLIS)) {
        if (status[TO_DIE]) { /* Java cannot kill a process while it has no free file. */
            kill_own_processes();
        }
        int64_t call = status[TO_STOP]; /* The handler clears it, once it has found a safe moment. */
        if (call == status[BEGUN] && call != status[ENDED]) {
            interrupt_main_thread();
        }
    }
    remove_folders();
    sleep_millis(EXIT_MILLIS); /* An idle worker exits by itself meanwhile, in the usual way. */
    remove_folders();
    kill_own_processes();
}

static PyObject *start_watcher(PyObject *module, PyObject *arguments) {
    int requests, replies;
    long long jvm_process;
    PyObject *words;
    Py_buffer buffer;
    if (!PyArg_ParseTuple(arguments, "iiLOyy", &requests, &replies, &jvm_process, &words, &folders[0], &folders[1]) ||
        PyObject_GetBuffer(words, &buffer, PyBUF_WRITABLE) < 0) {
        return NULL;
    }
    Py_INCREF(arguments); /* Neither they nor the buffer are let go, since the thread outlives Python. */
    status = buffer.buf;
    if (!become_worker(requests, replies, jvm_process) || !start_thread_without_signals(watch)) {
        return PyErr_Format(PyExc_OSError, "this worker cannot watch its JVM, process %lld.", jvm_process);
    }
    Py_RETURN_NONE;
}

/* For a worker that finds the JVM gone before this thread does, and is about to exit. */
static PyObject *clean_up_for_jvm(PyObject *module, PyObject *unused) {
    remove_folders();
    Py_AtExit(flush_and_kill);
    Py_RETURN_NONE;
}

PyMethodDef watcher_functions[] = {
    {"start_watcher", start_watcher, METH_VARARGS, NULL},
    {"clean_up_for_jvm", clean_up_for_jvm, METH_NOARGS, NULL},
    {NULL, NULL, 0, NULL},
};
