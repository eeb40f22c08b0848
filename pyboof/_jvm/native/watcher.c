/* The thread that watches over a worker process. It needs no GIL, since a call may hold that for ever.
 *
 * It interrupts a call that Java wants stopped. When the JVM has gone, it removes the pool's files
 * and ends the worker, with the processes that the worker has started.
 */
#include "native.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum { LOOK_MILLIS = 25, EXIT_MILLIS = 1000, OPEN_FOLDERS = 16 };
/* The words of the status file, which Status.java explains. */
enum { BEGUN, ENDED, TO_STOP };

static struct {
    int requests, replies;
    _Atomic int64_t *status;
    char *folders[2];
    pid_t parent;
    pthread_t main_thread;
} watched;

static int remove_entry(const char *path, const struct stat *facts, int kind, struct FTW *place) {
    remove(path);
    return 0;
}

static void remove_folders(void) {
    for (size_t i = 0; i < sizeof watched.folders / sizeof *watched.folders; i++) {
        nftw(watched.folders[i], remove_entry, OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS);
    }
}

/* A fork of the JVM can keep the pipe open, so this looks at the parent too. */
static bool wait_for_jvm_to_end(int millis) {
    struct pollfd pipe = {.fd = watched.requests};
    return (poll(&pipe, 1, millis) > 0 && pipe.revents & POLLHUP) || getppid() != watched.parent;
}

static void kill_group(void) {
    fflush(NULL);
    kill(0, SIGKILL);
}

static void *watch(void *unused) {
    for (int64_t stopped = 0; !wait_for_jvm_to_end(LOOK_MILLIS);) {
        int64_t call = watched.status[TO_STOP];
        if (call != stopped && call == watched.status[BEGUN] && call != watched.status[ENDED]) {
            stopped = call;
            pthread_kill(watched.main_thread, SIGINT);
        }
    }
    remove_folders();
    poll(NULL, 0, EXIT_MILLIS); /* An idle worker exits by itself meanwhile, in the usual way. */
    remove_folders();
    kill(0, SIGKILL);
    return NULL;
}

/* While a child held the pipes, Java would not notice that the worker has died. */
static void drop_pipes_in_child(void) {
    if (watched.requests >= 0) {
        int nothing = open("/dev/null", O_RDWR | O_CLOEXEC);
        dup2(nothing, watched.requests);
        dup2(nothing, watched.replies);
        close(nothing);
        watched.requests = -1; /* The child may reuse the numbers before it forks in turn. */
    }
}

static PyObject *start_watcher(PyObject *module, PyObject *arguments) {
    const char *one, *other;
    PyObject *words;
    Py_buffer status; /* It is never released, since this thread runs on after Python has ended. */
    if (!PyArg_ParseTuple(arguments, "iiOyy", &watched.requests, &watched.replies, &words, &one, &other) ||
        PyObject_GetBuffer(words, &status, PyBUF_WRITABLE) < 0) {
        return NULL;
    }
    watched.status = status.buf;
    watched.folders[0] = strdup(one);
    watched.folders[1] = strdup(other);
    watched.parent = getppid();
    watched.main_thread = pthread_self();
    setsid(); /* Ctrl-C on a terminal goes to a whole group of processes, and is Java's to handle. */
    pthread_atfork(NULL, NULL, drop_pipes_in_child);

    /* Signals are for Python's threads. A new thread starts with its maker's mask. */
    sigset_t signals;
    pthread_t thread;
    sigfillset(&signals);
    pthread_sigmask(SIG_SETMASK, &signals, NULL);
    errno = pthread_create(&thread, NULL, watch, NULL);
    sigemptyset(&signals);
    pthread_sigmask(SIG_SETMASK, &signals, NULL);
    return errno != 0 ? PyErr_SetFromErrno(PyExc_OSError) : Py_NewRef(Py_None);
}

/* For a worker that finds the JVM gone before this thread does, and is about to exit. */
static PyObject *clean_up_for_jvm(PyObject *module, PyObject *unused) {
    remove_folders();
    Py_AtExit(kill_group);
    Py_RETURN_NONE;
}

PyMethodDef watcher_functions[] = {
    {"start_watcher", start_watcher, METH_VARARGS, NULL},
    {"clean_up_for_jvm", clean_up_for_jvm, METH_NOARGS, NULL},
    {NULL, NULL, 0, NULL},
};
