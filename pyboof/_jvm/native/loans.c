/* Loans, which keep Python's memory alive while Java can reach it, and their accounting.
 *
 * Java's collector sees only small buffer objects, and might not run for a long time. So this file
 * counts the bytes behind them, and asks for a collection when they have grown far.
 */
#include "native.h"

#ifdef __GLIBC__
#include <malloc.h>
#endif

enum {
    ALLOWANCE = 256 << 20,
    LARGE = 1 << 20,
    /* An array of a few bytes still holds Python objects. This collects every 16,384 of them. */
    OVERHEAD = 16 << 10,
};

/* For the address of each lent ndarray, the number of Java buffers that hold a reference to it. */
typedef struct {
    PyObject *counts;
    Gauge bytes;
} Book;

static Book small = {NULL, {0, 0, ALLOWANCE}}, large = {NULL, {0, 0, ALLOWANCE}};

static Book *book_of(PyArrayObject *whole) {
    return PyArray_NBYTES(whole) >= LARGE ? &large : &small;
}

/* Changes an array's number of loans, and gives the new number, or -1 after a failure. */
static long recount(PyArrayObject *whole, long change) {
    Book *book = book_of(whole);
    if (book->counts == NULL && (book->counts = PyDict_New()) == NULL) {
        return -1;
    }
    PyObject *key = PyLong_FromVoidPtr(whole);
    if (key == NULL) {
        return -1;
    }
    PyObject *old = PyDict_GetItem(book->counts, key);
    long count = (old == NULL ? 0 : PyLong_AsLong(old)) + change;
    PyObject *value = PyLong_FromLong(count);
    if (value == NULL || (count > 0 ? PyDict_SetItem(book->counts, key, value)
                                    : PyDict_DelItem(book->counts, key)) < 0) {
        count = -1;
    }
    Py_XDECREF(value);
    Py_DECREF(key);
    return count;
}

static void end_loan(PyArrayObject *whole) {
    if (recount(whole, -1) == 0) {
        gauge_subtract(&book_of(whole)->bytes, PyArray_NBYTES(whole) + OVERHEAD);
    }
    Py_DECREF(whole);
}

/* What a Java collection could free: large arrays that nothing but their loans refers to. */
static jlong collectable_bytes(void) {
    jlong total = 0;
    PyObject *key, *count;
    for (Py_ssize_t at = 0; PyDict_Next(large.counts, &at, &key, &count);) {
        PyArrayObject *whole = PyLong_AsVoidPtr(key);
        total += Py_REFCNT((PyObject *)whole) <= PyLong_AsLong(count) ? PyArray_NBYTES(whole) : 0;
    }
    return total;
}

static bool begin_loan(PyArrayObject *whole) {
    long count = recount(whole, 1);
    if (count < 0) {
        return false;
    }
    Py_INCREF((PyObject *)whole);
    Book *book = book_of(whole);
    bool is_due = gauge_add(&book->bytes, count == 1 ? PyArray_NBYTES(whole) + OVERHEAD : 0);
    /* Large arrays are few enough to look at, which spares a collection while all are in use. */
    if (is_due && (book == &small || collectable_bytes() >= ALLOWANCE / 2)) {
        PyObject *done = call_jpype(hooks.collect_java, NULL);
        if (done == NULL) {
            return false; /* The array stays lent, which only leaks it. */
        }
        Py_DECREF(done);
    }
    return true;
}

static PyObject *lend(PyObject *module, PyObject *object) {
    if (!PyArray_Check(object)) {
        return PyErr_Format(PyExc_TypeError, "%R is not an ndarray.", object);
    }
    PyArrayObject *array = (PyArrayObject *)object, *whole = array;
    while (PyArray_BASE(whole) != NULL && PyArray_CheckExact(PyArray_BASE(whole))) {
        whole = (PyArrayObject *)PyArray_BASE(whole); /* A slice keeps all of its parent alive. */
    }
    JavaArray *java_array = java_array_under(array);
    Parcel parcel;
    parcel.object = java_array == NULL ? NULL : java_array->reference;
    parcel.words[TYPE] = element_type_of(array);
    parcel.words[OFFSET] = (jlong)(intptr_t)PyArray_DATA(array);
    parcel.words[EXTENT] = (jlong)(intptr_t)whole;
    pack_layout(parcel.words, array);
    if (parcel.words[TYPE] < 0 || env_or_raise() == NULL || !begin_loan(whole)) {
        return NULL;
    }
    /* The loan is Java's to end from here on. If the call fails there is no telling whether Java
     * has taken it, and a leak is the safe side. */
    return exchange(&parcel, hooks.arrow_tensor, NULL);
}

static PyObject *new_handle(PyObject *module, PyObject *object) {
    return PyLong_FromVoidPtr(Py_NewRef(object));
}

static PyObject *malloc_bytes(PyObject *module, PyObject *unused) {
#if defined(__GLIBC__) && (__GLIBC__ > 2 || __GLIBC_MINOR__ >= 33)
    struct mallinfo2 counts = mallinfo2();
    return PyLong_FromSize_t(counts.uordblks + counts.hblkhd);
#else
    return PyLong_FromLong(0);
#endif
}

JNIEXPORT jobject JNICALL Java_pyboof_internal_handoff_Native_window(JNIEnv *env, jclass owner,
                                                                  jlong address, jint length) {
    return (*env)->NewDirectByteBuffer(env, (void *)(intptr_t)address, length);
}

/* A positive number is a lent array, and a negative one is any other object that Java held. */
JNIEXPORT void JNICALL Java_pyboof_internal_handoff_Native_release(JNIEnv *env, jclass owner,
                                                                jlongArray handles, jint count) {
    jlong *each = (*env)->GetLongArrayElements(env, handles, NULL);
    PyGILState_STATE state;
    if (each != NULL && enter_python(&state)) {
        for (jint i = 0; i < count; i++) {
            if (each[i] > 0) {
                end_loan((PyArrayObject *)(intptr_t)each[i]);
            } else {
                Py_DECREF((PyObject *)(intptr_t)-each[i]);
            }
            PyErr_Clear();
        }
        PyGILState_Release(state);
    }
    if (each != NULL) {
        (*env)->ReleaseLongArrayElements(env, handles, each, JNI_ABORT);
    }
}

PyMethodDef loan_functions[] = {
    {"lend", lend, METH_O, NULL},
    {"new_handle", new_handle, METH_O, NULL},
    {"malloc_bytes", malloc_bytes, METH_NOARGS, NULL},
    {NULL, NULL, 0, NULL},
};
