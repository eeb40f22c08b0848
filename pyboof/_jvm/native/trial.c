/* Starts a throwaway JVM, since one that cannot start ends its process.
 *
 * It runs in a fork of this process, and not under the `java` command. So it meets the same limits
 * with the same memory in use, and takes just the options that the real one will take.
 */
#include "native.h"

#ifdef __linux__
#include <dlfcn.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static void start_and_exit(const char *library, JavaVMInitArgs *arguments, int output) {
    dup2(output, STDOUT_FILENO);
    dup2(output, STDERR_FILENO);
    signal(SIGABRT, SIG_DFL); /* Not Python's fault handler. */
    unsetenv("JAVA_TOOL_OPTIONS");
    unsetenv("_JAVA_OPTIONS");
    jint (*create)(JavaVM **, void **, void *);
    void *handle = dlopen(library, RTLD_LAZY | RTLD_GLOBAL), *env;
    JavaVM *vm;
    if (handle == NULL || (*(void **)&create = dlsym(handle, "JNI_CreateJavaVM")) == NULL) {
        fputs(dlerror(), stderr);
    } else if (create(&vm, &env, arguments) == JNI_OK) {
        /* The exit code is of no use: a program that ignores SIGCHLD never gets it. */
        fputs("\npyboof: the JVM started", stderr);
    }
    fflush(stdout);
    fflush(stderr);
    _exit(0);
}

static PyObject *fork_trial(PyObject *module, PyObject *given) {
    const char *library;
    PyObject *texts;
    int output;
    if (!PyArg_ParseTuple(given, "yO!i", &library, &PyList_Type, &texts, &output)) {
        return NULL;
    }
    jint count = (jint)PyList_Size(texts);
    JavaVMOption *options = PyMem_Calloc((size_t)count + 1, sizeof *options);
    if (options == NULL) {
        return PyErr_NoMemory();
    }
    for (jint i = 0; i < count && !PyErr_Occurred(); i++) {
        options[i].optionString = PyBytes_AsString(PyList_GetItem(texts, i));
    }
    JavaVMInitArgs arguments = {JNI_VERSION_1_8, count, options, JNI_FALSE};
    fflush(stdout); /* Or the child would write what is in the buffer too. */
    pid_t child = PyErr_Occurred() ? -1 : fork();
    if (child == 0) {
        start_and_exit(library, &arguments, output);
    }
    PyMem_Free(options);
    return PyErr_Occurred() ? NULL : PyLong_FromLong(child);
}
#else
static PyObject *fork_trial(PyObject *module, PyObject *given) { return PyLong_FromLong(-1); }
#endif

PyMethodDef trial_functions[] = {
    {"fork_trial", fork_trial, METH_VARARGS, NULL},
    {NULL, NULL, 0, NULL},
};
