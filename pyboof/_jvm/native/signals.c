/* Keeps Ctrl-C and SIGTERM meaning what they do in any other Python program.
 *
 * Python's handler for Ctrl-C only sets a flag, which a main thread that waits in Java never looks
 * at. So a thread of this file gets the signal first, passes it on, and ends such a wait.
 */
#include "native.h"

#ifdef __linux__
#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum { CHECK_NANOSECONDS = 50000000, SECOND = 1000000000 };

static const int KEPT[] = {SIGINT, SIGTERM, SIGHUP};
static struct sigaction kept[sizeof KEPT / sizeof *KEPT];
static sigset_t kept_mask;

static void (*pythons_handler)(int);
static pid_t process;
static pthread_t main_thread;
static sem_t pressed;
static atomic_bool is_delivered;
static jobject interrupter; /* An Interrupter.java. */
static jmethodID is_waiting, interrupt, forget;

static void on_ctrl_c(int number, siginfo_t *information, void *context) {
    /* What is sent to one thread is from the watcher below, or from a raise(), which must not wait. */
    if (information->si_code == SI_TKILL || getpid() != process || is_closed()) {
        pythons_handler(number);
        is_delivered = true;
    } else {
        int saved = errno;
        sem_post(&pressed);
        errno = saved;
    }
}

/* signal.signal puts Python's handler back, even when it only restores an earlier function. */
static void stay_in_front(void) {
    struct sigaction action, replaced;
    if (sigaction(SIGINT, NULL, &action) == 0 && action.sa_handler == pythons_handler) {
        action.sa_sigaction = on_ctrl_c;
        action.sa_flags |= SA_SIGINFO;
        if (sigaction(SIGINT, &action, &replaced) == 0 && replaced.sa_handler != pythons_handler) {
            sigaction(SIGINT, &replaced, NULL); /* The program changed it in that very instant. */
        }
    }
}

/* Python runs this on its main thread, when that is back from Java. */
static int forget_interrupt(void *unused) {
    JNIEnv *env = env_if_running();
    if (env != NULL) {
        (*env)->CallVoidMethod(env, interrupter, forget);
        (*env)->ExceptionClear(env);
    }
    return 0;
}

static void deliver(void) {
    JNIEnv *env;
    bool is_attached =
        !is_closed() && (*java_vm)->AttachCurrentThreadAsDaemon(java_vm, (void **)&env, NULL) == JNI_OK;
    /* Asked first: once Python has the signal, its handling of it may begin a new wait. */
    bool waits_in_java = is_attached && (*env)->CallBooleanMethod(env, interrupter, is_waiting);
    is_delivered = false;
    pthread_kill(main_thread, SIGINT);
    if (waits_in_java) {
        /* Python's flag must be set by then, for JPype to raise that in place of Java's exception. */
        for (int tries = 0; !is_delivered && tries < 1000; tries++) {
            usleep(1000);
        }
        (*env)->CallVoidMethod(env, interrupter, interrupt);
        if (!is_closed()) {
            Py_AddPendingCall(forget_interrupt, NULL);
        }
    }
    if (is_attached) {
        (*env)->ExceptionClear(env);
        (*java_vm)->DetachCurrentThread(java_vm);
    }
}

static void *watch(void *unused) {
    while (true) {
        struct timespec until;
        clock_gettime(CLOCK_REALTIME, &until);
        until.tv_sec += (until.tv_nsec + CHECK_NANOSECONDS) / SECOND;
        until.tv_nsec = (until.tv_nsec + CHECK_NANOSECONDS) % SECOND;
        if (sem_timedwait(&pressed, &until) == 0) {
            deliver();
        } else if (is_closed()) {
            return NULL;
        } else {
            stay_in_front();
        }
    }
}

/* Called on Python's main thread, while Python's own handler is in place. */
JNIEXPORT void JNICALL Java_pyboof_internal_handoff_Native_watchCtrlC(JNIEnv *env, jclass owner,
                                                                      jobject given) {
    struct sigaction current;
    sigaction(SIGINT, NULL, &current);
    pythons_handler = current.sa_handler;
    process = getpid();
    main_thread = pthread_self();
    interrupter = (*env)->NewGlobalRef(env, given);
    jclass kind = (*env)->GetObjectClass(env, given);
    is_waiting = (*env)->GetMethodID(env, kind, "isWaiting", "()Z");
    interrupt = (*env)->GetMethodID(env, kind, "interrupt", "()V");
    forget = (*env)->GetMethodID(env, kind, "forget", "()V");
    pthread_t thread;
    if (!(current.sa_flags & SA_SIGINFO) && sem_init(&pressed, 0, 0) == 0 &&
        pthread_create(&thread, NULL, watch, NULL) == 0) {
        pthread_detach(thread);
        stay_in_front();
    }
}

static PyObject *save_signals(PyObject *module, PyObject *unused) {
    for (size_t i = 0; i < sizeof KEPT / sizeof *KEPT; i++) {
        sigaction(KEPT[i], NULL, &kept[i]);
    }
    pthread_sigmask(SIG_SETMASK, NULL, &kept_mask);
    Py_RETURN_NONE;
}

static PyObject *restore_signals(PyObject *module, PyObject *unused) {
    for (size_t i = 0; i < sizeof KEPT / sizeof *KEPT; i++) {
        sigaction(KEPT[i], &kept[i], NULL);
    }
    if (sigismember(&kept_mask, SIGQUIT) == 0) {
        unblock_sigquit();
    }
    Py_RETURN_NONE;
}

static PyObject *jvm_handles(PyObject *module, PyObject *number) {
    struct sigaction current;
    Dl_info place;
    return PyBool_FromLong(sigaction((int)PyLong_AsLong(number), NULL, &current) == 0 &&
                           dladdr((void *)current.sa_handler, &place) &&
                           strstr(place.dli_fname, "libjvm") != NULL);
}

/* The JVM blocks this on its threads, and each thread and process that Python starts would inherit
 * that. The JVM's handler works on any thread. */
void unblock_sigquit(void) {
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGQUIT);
    pthread_sigmask(SIG_UNBLOCK, &signals, NULL);
}
#else
/* Elsewhere, Ctrl-C does not end a wait in Java, and the JVM's handlers stay as it sets them. */
JNIEXPORT void JNICALL Java_pyboof_internal_handoff_Native_watchCtrlC(JNIEnv *env, jclass owner,
                                                                      jobject given) {}
static PyObject *save_signals(PyObject *module, PyObject *unused) { Py_RETURN_NONE; }
static PyObject *restore_signals(PyObject *module, PyObject *unused) { Py_RETURN_NONE; }
static PyObject *jvm_handles(PyObject *module, PyObject *number) { Py_RETURN_TRUE; }
void unblock_sigquit(void) {}
#endif

PyMethodDef signal_functions[] = {
    {"save_signals", save_signals, METH_NOARGS, NULL},
    {"restore_signals", restore_signals, METH_NOARGS, NULL},
    {"jvm_handles", jvm_handles, METH_O, NULL},
    {NULL, NULL, 0, NULL},
};
