/* How Java's objects and numbers reach this module, and leave it.
 *
 * JPype keeps its JNI references to itself. So this module calls a Java method through JPype, and
 * that method calls back on the same thread, to take from or add to the parcel that waits here.
 */
#include "native.h"

static _Thread_local Parcel *waiting;

/* Java puts an object, and words if it has any, into the parcel. */
JNIEXPORT void JNICALL Java_pyboof_internal_handoff_Native_put(JNIEnv *env, jclass owner,
                                                            jobject object, jlongArray words,
                                                            jint count) {
    if (waiting != NULL && count <= MOST_WORDS) {
        waiting->object = (*env)->NewGlobalRef(env, object);
        if (count > 0) {
            (*env)->GetLongArrayRegion(env, words, 0, count, waiting->words);
        }
    }
}

/* Java takes the parcel's object, which was only lent to it, and the words if it wants them. */
JNIEXPORT jobject JNICALL Java_pyboof_internal_handoff_Native_take(JNIEnv *env, jclass owner,
                                                                jlongArray words) {
    if (waiting == NULL) {
        return NULL;
    }
    if (words != NULL) {
        (*env)->SetLongArrayRegion(env, words, 0, LENGTHS + 2 * (jsize)waiting->words[RANK],
                                   waiting->words);
    }
    jobject object = waiting->object;
    waiting->object = NULL;
    return object;
}

JNIEXPORT jlong JNICALL Java_pyboof_internal_handoff_Native_address(JNIEnv *env, jclass owner,
                                                                 jobject buffer) {
    return (jlong)(intptr_t)(*env)->GetDirectBufferAddress(env, buffer);
}

/* Calls a Java method while the parcel waits. If that succeeds, the caller owns whatever object
 * Java has put into the parcel. */
PyObject *exchange(Parcel *parcel, PyObject *method, PyObject *argument) {
    Parcel *outer = waiting;
    jobject lent = parcel->object;
    waiting = parcel;
    PyObject *result = call_jpype(method, argument);
    waiting = outer;
    if (result == NULL && parcel->object != NULL && parcel->object != lent) {
        JNIEnv *env = env_if_running();
        if (env != NULL) {
            (*env)->DeleteGlobalRef(env, parcel->object);
        }
    }
    return result;
}

/* JPype's object for a reference, which stays the caller's. */
PyObject *wrap_reference(jobject global) {
    Parcel parcel;
    parcel.object = global;
    return env_or_raise() == NULL ? NULL : exchange(&parcel, hooks.fetch, NULL);
}

void pack_layout(jlong *words, PyArrayObject *array) {
    int rank = PyArray_NDIM(array);
    words[READ_ONLY] = !PyArray_ISWRITEABLE(array);
    words[RANK] = rank;
    for (int axis = 0; axis < rank; axis++) {
        words[LENGTHS + axis] = PyArray_DIM(array, axis);
        words[LENGTHS + rank + axis] = PyArray_STRIDE(array, axis) / PyArray_ITEMSIZE(array);
    }
}

PyObject *text_from_java(JNIEnv *env, jstring text) {
    const jchar *units = (*env)->GetStringChars(env, text, NULL);
    if (units == NULL) {
        (*env)->ExceptionClear(env);
        return PyErr_NoMemory();
    }
    int order = PY_LITTLE_ENDIAN ? -1 : 1;
    Py_ssize_t bytes = 2 * (Py_ssize_t)(*env)->GetStringLength(env, text);
    PyObject *result = PyUnicode_DecodeUTF16((const char *)units, bytes, "surrogatepass", &order);
    (*env)->ReleaseStringChars(env, text, units);
    return result;
}

static PyObject *unpack_heap(JNIEnv *env, const jlong *words, jarray global, npy_intp width,
                             const npy_intp *shape, const npy_intp *strides) {
    JavaArray *array = new_java_array(env, global, words[TYPE], words[EXTENT] * width);
    if (array == NULL) {
        return NULL;
    }
    PyObject *result;
    int rank = (int)words[RANK];
    /* Java's own arrays of the other types, such as a GrayS16's, have always had the "arrow" backend. */
    if (words[KIND] == NEW_ARRAY || (can_pin && has_stock_tensor(words[TYPE]) && !words[READ_ONLY])) {
        result = new_view(array, words[OFFSET] * width, rank, shape, strides);
    } else {
        PyObject *pin = new_pin(array);
        char *data = pin == NULL ? NULL : array->address + words[OFFSET] * width;
        result = array_on(data, words[TYPE], rank, shape, strides, !words[READ_ONLY], pin);
    }
    Py_DECREF(array);
    return result;
}

/* What share() gives for a COPY, a NEW_ARRAY, or any kind from OBJECT to INVALID. Takes over the reference. */
PyObject *unpack_tensor(JNIEnv *env, const jlong *words, jobject global) {
    if (words[KIND] == OBJECT) {
        Py_RETURN_NONE;
    }
    if (global == NULL) {
        return PyErr_NoMemory();
    }
    PyObject *reason = NULL;
    if (words[KIND] == INVALID || words[KIND] == UNSHARED) {
        reason = text_from_java(env, global);
        (*env)->DeleteGlobalRef(env, global);
        if (reason == NULL) {
            return NULL;
        }
        if (words[KIND] == INVALID) {
            PyErr_SetObject(PyExc_ValueError, reason);
            Py_DECREF(reason);
            return NULL;
        }
    }
    int rank = (int)words[RANK];
    npy_intp width = element_width(words[TYPE]), shape[NPY_MAXDIMS], strides[NPY_MAXDIMS];
    for (int axis = 0; axis < rank; axis++) {
        shape[axis] = (npy_intp)words[LENGTHS + axis];
        strides[axis] = (npy_intp)words[LENGTHS + rank + axis] * width;
    }
    if (words[KIND] == UNSHARED) {
        return Py_BuildValue("NNN", PyArray_IntTupleFromIntp(rank, shape),
                             PyArray_DescrFromType(numpy_type(words[TYPE])), reason);
    }
    if (words[KIND] == HEAP || words[KIND] == NEW_ARRAY) {
        return unpack_heap(env, words, global, width, shape, strides);
    }
    /* An empty buffer need not have an address, but NumPy would take NULL as a call to allocate. */
    static jlong nothing;
    void *data = words[OFFSET] == 0 ? &nothing : (void *)(intptr_t)words[OFFSET];
    PyObject *owner = hold_reference(env, global);
    return array_on(data, words[TYPE], rank, shape, strides, !words[READ_ONLY],
                    words[KIND] == COPY ? hold_block(words[EXTENT], owner) : owner);
}

/* The method is passed by address, since the hooks are not set until the JVM has started. */
static PyObject *receive(Parcel *parcel, PyObject **method, PyObject *argument) {
    JNIEnv *env = env_or_raise();
    parcel->object = NULL;
    parcel->words[KIND] = OBJECT;
    PyObject *done = env == NULL ? NULL : exchange(parcel, *method, argument);
    if (done == NULL) {
        return NULL;
    }
    Py_DECREF(done);
    return unpack_tensor(env, parcel->words, parcel->object);
}

static PyObject *share(PyObject *module, PyObject *object) {
    Parcel parcel;
    return receive(&parcel, &hooks.give, object);
}

static PyObject *share_result(PyObject *module, PyObject *action) {
    Parcel parcel;
    return receive(&parcel, &action, NULL);
}

/* Takes over what unpack_tensor gave. For a HeapView this does what _tensor.wrap does, since a call
 * into Python would be a fifth of the whole hand-off. */
PyObject *as_tensor(PyObject *shared, jlong element_type) {
    static PyObject *store_name, *names_name;
    if (shared == NULL || Py_TYPE(shared) != (PyTypeObject *)hooks.heap_store) {
        PyObject *tensor = shared ? PyObject_CallFunctionObjArgs(hooks.as_tensor, shared, NULL) : NULL;
        Py_XDECREF(shared);
        return tensor;
    }
    if (names_name == NULL && (store_name = PyUnicode_InternFromString("_store")) != NULL) {
        names_name = PyUnicode_InternFromString("_names");
    }
    PyObject *kind = PyTuple_GetItem(hooks.tensor_classes, (Py_ssize_t)element_type);
    PyObject *tensor = kind && names_name ? PyType_GenericAlloc((PyTypeObject *)kind, 0) : NULL;
    if (tensor != NULL && (PyObject_GenericSetAttr(tensor, store_name, shared) < 0 ||
                           PyObject_GenericSetAttr(tensor, names_name, Py_None) < 0)) {
        Py_CLEAR(tensor);
    }
    Py_DECREF(shared);
    return tensor;
}

static PyObject *shared_tensor(PyObject *module, PyObject *object) {
    if (!PyObject_TypeCheck(object, (PyTypeObject *)hooks.object_class) ||
        PyObject_TypeCheck(object, (PyTypeObject *)hooks.array_class)) {
        Py_RETURN_NONE;
    }
    Parcel parcel;
    PyObject *shared = receive(&parcel, &hooks.give, object);
    if (shared != NULL && parcel.words[KIND] != HEAP && parcel.words[KIND] != NATIVE) {
        Py_DECREF(shared);
        Py_RETURN_NONE;
    }
    return shared == NULL ? NULL : as_tensor(shared, parcel.words[TYPE]);
}

static PyObject *new_array(PyObject *module, PyObject *arguments) {
    Parcel parcel;
    int element_type;
    PyObject *shape;
    if (!PyArg_ParseTuple(arguments, "iO!", &element_type, &PyTuple_Type, &shape)) {
        return NULL;
    }
    parcel.words[TYPE] = element_type;
    parcel.words[RANK] = PyTuple_Size(shape);
    for (int axis = 0; axis < parcel.words[RANK] && axis < NPY_MAXDIMS; axis++) {
        parcel.words[LENGTHS + axis] = PyLong_AsLongLong(PyTuple_GetItem(shape, axis));
    }
    if (parcel.words[RANK] > NPY_MAXDIMS) {
        PyErr_SetString(PyExc_ValueError, "the shape has too many axes.");
    }
    return PyErr_Occurred() ? NULL : receive(&parcel, &hooks.new_array, NULL);
}

static PyObject *send_region(PyObject *module, PyObject *arguments) {
    PyArrayObject *array;
    PyObject *method, *argument;
    if (!PyArg_ParseTuple(arguments, "O!OO", &PyArray_Type, &array, &method, &argument) ||
        env_or_raise() == NULL) {
        return NULL;
    }
    JavaArray *java_array = java_array_under(array);
    npy_intp offset = java_array == NULL ? 0 : PyArray_BYTES(array) - java_array->address;
    if (java_array == NULL || offset % PyArray_ITEMSIZE(array) != 0) {
        Py_RETURN_NONE;
    }
    Parcel parcel;
    parcel.object = java_array->reference;
    parcel.words[TYPE] = element_type_of(array);
    parcel.words[OFFSET] = PyArray_SIZE(array) ? offset / PyArray_ITEMSIZE(array) : 0;
    pack_layout(parcel.words, array);
    return parcel.words[TYPE] < 0 ? NULL : exchange(&parcel, method, argument);
}

PyMethodDef parcel_functions[] = {
    {"send_region", send_region, METH_VARARGS, NULL},
    {"new_array", new_array, METH_VARARGS, NULL},
    {"shared_tensor", shared_tensor, METH_O, NULL},
    {"share", share, METH_O, NULL},
    {"share_result", share_result, METH_O, NULL},
    {NULL, NULL, 0, NULL},
};
