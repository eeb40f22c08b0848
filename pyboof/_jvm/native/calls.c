/* Calls from Java into Python. Calls.java is the other end. */
#include "native.h"

#include <string.h>

static PyObject *unpack_object(JNIEnv *env, const jlong *words, jobject local) {
    if (words[KIND] == TEXT) {
        return text_from_java(env, local);
    }
    jobject global = (*env)->NewGlobalRef(env, local);
    if (words[KIND] == OBJECT) {
        PyObject *wrapper = wrap_reference(global);
        if (!is_closed()) {
            (*env)->DeleteGlobalRef(env, global);
        }
        return wrapper;
    }
    return as_tensor(unpack_tensor(env, words, global), words[TYPE]);
}

static PyObject *unpack(JNIEnv *env, const jlong *words, jobjectArray objects, jsize index) {
    double real;
    switch (words[KIND]) {
    case NONE:
        Py_RETURN_NONE;
    case BOOLEAN:
        return PyBool_FromLong(words[VALUE] != 0);
    case INTEGER:
        return PyLong_FromLongLong(words[VALUE]);
    case REAL:
        memcpy(&real, &words[VALUE], sizeof real);
        return PyFloat_FromDouble(real);
    case HANDLE:
        return Py_NewRef((PyObject *)(intptr_t)words[VALUE]);
    default:
        break;
    }
    /* An earlier argument may have let go of the GIL, and the gate may have closed meanwhile. */
    if (env_or_raise() == NULL) {
        return NULL;
    }
    jobject local = (*env)->GetObjectArrayElement(env, objects, index);
    PyObject *value = unpack_object(env, words, local);
    if (!is_closed()) {
        (*env)->DeleteLocalRef(env, local);
    }
    return value;
}

static PyObject *unpack_all(JNIEnv *env, const jlong *words, jobjectArray objects, jsize count) {
    PyObject *arguments = PyTuple_New(count);
    for (jsize i = 0; arguments != NULL && i < count; i++) {
        PyObject *value = unpack(env, words, objects, i);
        if (value == NULL || PyTuple_SetItem(arguments, i, value) < 0) {
            Py_CLEAR(arguments);
        }
        bool is_tensor = words[KIND] == HEAP || words[KIND] == NATIVE || words[KIND] == COPY;
        words += is_tensor ? LENGTHS + 2 * words[RANK] : VALUE + 1;
    }
    return arguments;
}

/* The commonest results need no Java object. False if this is none of them. */
static bool pack_plain(jlong *answer, PyObject *result, PyObject *arguments) {
    int overflow;
    if (result == Py_None || PyBool_Check(result)) {
        answer[KIND] = result == Py_None ? NONE : BOOLEAN;
        answer[VALUE] = result == Py_True;
        return true;
    }
    if (PyLong_CheckExact(result)) {
        answer[KIND] = INTEGER;
        answer[VALUE] = PyLong_AsLongLongAndOverflow(result, &overflow);
        return !overflow;
    }
    if (PyFloat_CheckExact(result)) {
        double real = PyFloat_AsDouble(result);
        answer[KIND] = REAL;
        memcpy(&answer[VALUE], &real, sizeof real);
        return true;
    }
    for (Py_ssize_t i = 0; !PyUnicode_Check(result) && i < PyTuple_Size(arguments); i++) {
        if (PyTuple_GetItem(arguments, i) == result) {
            answer[KIND] = ARGUMENT;
            answer[VALUE] = i;
            return true;
        }
    }
    return false;
}

/* A global reference to one of JPype's objects, which this takes over. False after a failure. */
static bool unwrap(PyObject *wrapper, jobject *global) {
    Parcel parcel;
    parcel.object = NULL;
    PyObject *done = wrapper == NULL ? NULL : exchange(&parcel, hooks.keep, wrapper);
    *global = done == NULL ? NULL : parcel.object;
    Py_XDECREF(wrapper);
    Py_XDECREF(done);
    return done != NULL;
}

static bool pack_object(JNIEnv *env, PyObject *result, PyObject *arguments, jobject originals,
                        jobject *global) {
    PyObject *held = env_or_raise() ? hold_reference(env, (*env)->NewGlobalRef(env, originals)) : NULL;
    PyObject *wrapper =
        held ? PyObject_CallFunctionObjArgs(hooks.to_java, result, arguments, held, NULL) : NULL;
    Py_XDECREF(held);
    return unwrap(wrapper, global);
}

/* The Java exception for Python's current one, or NULL if even making that fails. */
static jobject pack_exception(void) {
    PyObject *type, *error, *traceback;
    PyErr_Fetch(&type, &error, &traceback);
    PyErr_NormalizeException(&type, &error, &traceback);
    if (traceback != NULL) {
        PyException_SetTraceback(error, traceback);
    }
    jobject global = NULL;
    if (!is_closed()) {
        unwrap(PyObject_CallFunctionObjArgs(hooks.to_exception, error, NULL), &global);
    }
    PyErr_Clear();
    Py_XDECREF(type);
    Py_XDECREF(error);
    Py_XDECREF(traceback);
    return global;
}

typedef struct {
    JNIEnv *env;
    PyObject *function;
    const jlong *words;
    jobjectArray objects, originals;
    jsize count;
    jlong answer[VALUE + 1];
    jobject result; /* A global reference. */
} Call;

static void run(void *pending) {
    Call *call = pending;
    PyObject *arguments = unpack_all(call->env, call->words, call->objects, call->count);
    PyObject *result = arguments == NULL ? NULL : PyObject_Call(call->function, arguments, NULL);
    if (result == NULL || !pack_plain(call->answer, result, arguments)) {
        call->answer[KIND] = OBJECT;
        if (result == NULL ||
            !pack_object(call->env, result, arguments, call->originals, &call->result)) {
            call->answer[KIND] = INVALID;
            call->result = pack_exception();
        }
    }
    Py_XDECREF(result);
    Py_XDECREF(arguments);
}

/* Leaves the answer's kind and value in the first two words, and returns its object, if any. */
JNIEXPORT jobject JNICALL Java_pyboof_internal_handoff_Native_call(
    JNIEnv *env, jclass owner, jlong function, jlongArray words, jint word_count,
    jobjectArray objects, jobjectArray originals, jint count) {
    jlong few[64], *all = few;
    if (word_count > (jint)(sizeof few / sizeof *few)) {
        if ((all = (*env)->GetLongArrayElements(env, words, NULL)) == NULL) {
            return NULL;
        }
    } else if (word_count > 0) {
        (*env)->GetLongArrayRegion(env, words, 0, word_count, few);
    }
    Call call = {env, (PyObject *)(intptr_t)function, all, objects, originals, count, {0}, NULL};
    Entry entry = run_in_python(env, run, &call);
    if (entry != RAN) {
        call.answer[KIND] = entry == TOO_DEEP ? NO_STACK : NO_PYTHON;
    }
    if (all != few) {
        (*env)->ReleaseLongArrayElements(env, words, all, JNI_ABORT);
    }
    (*env)->SetLongArrayRegion(env, words, 0, VALUE + 1, call.answer);
    if (call.result == NULL) {
        return NULL;
    }
    jobject result = (*env)->NewLocalRef(env, call.result);
    (*env)->DeleteGlobalRef(env, call.result);
    return result;
}
