/* Calls from Java into Python. Handle.java is the other end. */
#include "native.h"

#include <string.h>

static jclass reserve_class;
static jmethodID reserve_require;

JNIEXPORT void JNICALL Java_pyboof_internal_handoff_Native_keepReserveIn(JNIEnv *env, jclass owner, jclass reserve) {
    reserve_class = (*env)->NewGlobalRef(env, reserve);
    reserve_require = (*env)->GetStaticMethodID(env, reserve, "require", "()V");
}

/* Reserve.java says why JPype must not be used in a full heap. */
static bool has_room_for_jpype(JNIEnv *env) {
    (*env)->CallStaticVoidMethodA(env, reserve_class, reserve_require, NULL);
    bool has_room = !(*env)->ExceptionCheck(env);
    (*env)->ExceptionClear(env);
    return has_room;
}

static PyObject *unpack_object(JNIEnv *env, const jlong *words, jobject local) {
    if (words[KIND] == TEXT) {
        return text_from_java(env, local);
    }
    if (words[KIND] == OBJECT && !has_room_for_jpype(env)) {
        return PyErr_NoMemory();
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
static bool pack_plain(jlong *answer, PyObject *result, PyObject *sides, long takes) {
    int overflow;
    if (!(takes & TAKES_SCALARS)) {
        return false;
    }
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
    bool may_be_argument = takes & TAKES_ARGUMENTS && !PyUnicode_Check(result);
    for (Py_ssize_t i = 0; may_be_argument && i < PyTuple_Size(sides); i++) {
        if (PyTuple_GetItem(sides, i) == result) {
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

/* The Java exception for Python's current one, or NULL if even making that fails. */
static jobject pack_exception(JNIEnv *env, jlong *answer) {
    PyObject *type, *error, *traceback;
    PyErr_Fetch(&type, &error, &traceback);
    PyErr_NormalizeException(&type, &error, &traceback);
    if (traceback != NULL) {
        PyException_SetTraceback(error, traceback);
    }
    jobject global = NULL;
    answer[KIND] = is_closed() || has_room_for_jpype(env) ? INVALID : NO_MEMORY;
    if (is_forked_child() || (!is_closed() && answer[KIND] == INVALID)) {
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
    jlong token; /* Not 0 if the call has a time limit. */
    PyObject *function, *form;
    const jlong *words;
    jobjectArray objects, originals;
    jsize count;
    jbyteArray encoded; /* The arguments, or NULL if the parcels themselves are the arguments. */
    jlong answer[VALUE + 1];
    jobject result; /* A global reference. */
} Call;

/* Makes a new local reference global. False, with Python's exception in place of Java's, if it is NULL. */
static bool keep_new(JNIEnv *env, jobject local, jobject *global) {
    *global = local == NULL ? NULL : (*env)->NewGlobalRef(env, local);
    if (*global == NULL) {
        (*env)->ExceptionClear(env);
        PyErr_SetString(PyExc_MemoryError, "Java's heap has no room for the result. Raise -Xmx.");
    }
    (*env)->DeleteLocalRef(env, local);
    return *global != NULL;
}

static bool pack_bytes(JNIEnv *env, const Encoded *encoded, jobject *global) {
    if (env_or_raise() == NULL || !keep_new(env, (*env)->NewByteArray(env, (jsize)encoded->size), global)) {
        return false;
    }
    (*env)->SetByteArrayRegion(env, *global, 0, (jsize)encoded->size, (const jbyte *)encoded->bytes);
    return true;
}

/* The result is an Object[] of the sides, and then the bytes. */
static bool pack_with_sides(Call *call, const Encoded *encoded, PyObject *arguments, PyObject *originals) {
    JNIEnv *env = call->env;
    jsize count = (jsize)PyList_Size(encoded->sides);
    jclass any = (*env)->FindClass(env, "java/lang/Object");
    jobject all, each;
    if (!keep_new(env, any ? (*env)->NewObjectArray(env, count + 1, any, NULL) : NULL, &all)) {
        return false;
    }
    bool is_fine = true;
    for (jsize i = 0; is_fine && i <= count; i++) {
        PyObject *side = i == count ? NULL : PyList_GetItem(encoded->sides, i);
        is_fine = side ? unwrap(PyObject_CallFunctionObjArgs(hooks.to_java, side, arguments, originals, NULL), &each)
                       : pack_bytes(env, encoded, &each);
        if (is_fine) {
            (*env)->SetObjectArrayElement(env, all, i, each);
            (*env)->DeleteGlobalRef(env, each);
        }
    }
    if (is_fine) {
        call->result = all;
    } else if (!is_closed()) {
        (*env)->DeleteGlobalRef(env, all);
    }
    return is_fine;
}

static bool pack_encoded(Call *call, const Encoded *encoded, PyObject *arguments) {
    JNIEnv *env = call->env;
    call->answer[KIND] = is_lone_side(encoded) ? OBJECT : ENCODED;
    if (encoded->sides == NULL) {
        return pack_bytes(env, encoded, &call->result);
    }
    if (env_or_raise() == NULL) {
        return false;
    }
    if (!has_room_for_jpype(env)) {
        PyErr_NoMemory();
        return false;
    }
    PyObject *held = hold_reference(env, (*env)->NewGlobalRef(env, call->originals));
    PyObject *first = PyList_GetItem(encoded->sides, 0);
    bool is_fine = held != NULL &&
                   (is_lone_side(encoded)
                        ? unwrap(PyObject_CallFunctionObjArgs(hooks.to_java, first, arguments, held, NULL), &call->result)
                        : pack_with_sides(call, encoded, arguments, held));
    Py_XDECREF(held);
    return is_fine;
}

static bool pack_result(Call *call, PyObject *result, PyObject *sides) {
    PyObject *form = call->form == NULL ? hooks.plain_form : call->form;
    if (pack_plain(call->answer, result, sides, form_takes(form))) {
        return true;
    }
    Encoded encoded = {0};
    bool is_fine = encode_value(&encoded, result, form) && pack_encoded(call, &encoded, sides);
    free_encoded(&encoded);
    return is_fine;
}

static PyObject *decode_arguments(Call *call, PyObject *sides) {
    JNIEnv *env = call->env;
    if (env_or_raise() == NULL) {
        return NULL;
    }
    jsize size = (*env)->GetArrayLength(env, call->encoded);
    char *bytes = PyMem_Malloc((size_t)size);
    if (bytes == NULL) {
        return PyErr_NoMemory();
    }
    (*env)->GetByteArrayRegion(env, call->encoded, 0, size, (jbyte *)bytes);
    PyObject *list = decode_value(bytes, sides), *arguments = list == NULL ? NULL : PyList_AsTuple(list);
    PyMem_Free(bytes);
    Py_XDECREF(list);
    return arguments;
}

static void run(void *pending) {
    Call *call = pending;
    PyObject *sides = unpack_all(call->env, call->words, call->objects, call->count);
    PyObject *arguments = sides != NULL && call->encoded != NULL ? decode_arguments(call, sides) : Py_XNewRef(sides);
    PyObject *result = arguments == NULL  ? NULL
                       : call->token == 0 ? PyObject_Call(call->function, arguments, NULL)
                                          : call_with_alarm(call->token, call->function, arguments);
    if (result != NULL && is_forked_child()) { /* It must not go on with the Java program. */
        Py_CLEAR(result);
        PyErr_SetNone(PyExc_SystemExit);
    }
    if (result == NULL || !pack_result(call, result, sides)) {
        call->result = pack_exception(call->env, call->answer);
    }
    Py_XDECREF(result);
    Py_XDECREF(arguments);
    Py_XDECREF(sides);
}

/* Leaves the answer's kind and value in the first two words, and returns its object, if any. */
JNIEXPORT jobject JNICALL Java_pyboof_internal_handoff_Native_call(
    JNIEnv *env, jclass owner, jlong function, jlongArray words, jint word_count,
    jobjectArray objects, jobjectArray originals, jint count, jbyteArray encoded, jlong form, jlong token) {
    jlong few[64], *all = few;
    if (word_count > (jint)(sizeof few / sizeof *few)) {
        if ((all = (*env)->GetLongArrayElements(env, words, NULL)) == NULL) {
            return NULL;
        }
    } else if (word_count > 0) {
        (*env)->GetLongArrayRegion(env, words, 0, word_count, few);
    }
    Call call = {env, token, (PyObject *)(intptr_t)function, (PyObject *)(intptr_t)form, all, objects,
                 originals, count, encoded, {0}, NULL};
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
