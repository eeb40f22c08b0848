/* Keeps Ctrl-C and SIGTERM meaning what they do in any other Python program.
 *
 * Python's handler for Ctrl-C only sets a flag, which a main thread that waits in Java never looks
 * at. So another thread gets the signal first, passes it on, and ends such a wait.
 */
#include "native.h"

static jobject interrupter; /* An Interrupter.java. */
static jmethodID is_waiting, interrupt, forget;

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
    /* Under the GIL, or Python might handle the signal and begin a new wait, which would get the interrupt. */
    PyGILState_STATE gil;
    bool waits_in_java = is_attached && (*env)->CallBooleanMethod(env, interrupter, is_waiting) && enter_python(&gil);
    /* Python's flag must be set before the wait ends, for JPype to raise that in place of Java's exception. */
    pass_ctrl_c_on(waits_in_java);
    if (waits_in_java) {
        (*env)->CallVoidMethod(env, interrupter, interrupt);
        Py_AddPendingCall(forget_interrupt, NULL);
        PyGILState_Release(gil);
    }
    if (is_attached) {
        (*env)->ExceptionClear(env);
        (*java_vm)->DetachCurrentThread(java_vm);
    }
}

/* Called on Python's main thread, while Python's own handler is in place. */
JNIEXPORT void JNICALL Java_pyboof_internal_handoff_Native_watchCtrlC(JNIEnv *env, jclass owner,
                                                                      jobject given) {
    interrupter = (*env)->NewGlobalRef(env, given);
    jclass kind = (*env)->GetObjectClass(env, given);
    is_waiting = (*env)->GetMethodID(env, kind, "isWaiting", "()Z");
    interrupt = (*env)->GetMethodID(env, kind, "interrupt", "()V");
    forget = (*env)->GetMethodID(env, kind, "forget", "()V");
    watch_ctrl_c(deliver, is_closed);
}

static PyObject *save(PyObject *module, PyObject *unused) {
    save_signals();
    Py_RETURN_NONE;
}

static PyObject *restore(PyObject *module, PyObject *unused) {
    restore_signals();
    Py_RETURN_NONE;
}

static PyObject *is_the_jvms(PyObject *module, PyObject *number) {
    return PyBool_FromLong(jvm_handles((int)PyLong_AsLong(number)));
}

PyMethodDef signal_functions[] = {
    {"save_signals", save, METH_NOARGS, NULL},
    {"restore_signals", restore, METH_NOARGS, NULL},
    {"jvm_handles", is_the_jvms, METH_O, NULL},
    {NULL, NULL, 0, NULL},
};
