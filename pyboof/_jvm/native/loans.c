/* Loans, which keep Python's memory alive while Java can reach it, and their accounting.
 *
 * Java's collector sees only small buffer objects. So this file counts the bytes behind them, and
 * reports those now and then to Gauge.java, which decides when to collect.
 */
#include "native.h"

#include <time.h>

enum {
    LARGE = 1 << 20,
    OVERHEAD = 512, /* An array of a few bytes still holds Python objects. */
    REPORT_BYTES = 8 << 20,
    REPORT_NANOSECONDS = 10000000,
};

/* For the address of each lent ndarray, the number of Java buffers that hold a reference to it. */
typedef struct {
    PyObject *counts;
    jlong bytes;
} Book;

static Book small_arrays, large_arrays;
static jclass resident_class;
static jmethodID resident_report;

static Book *book_of(PyArrayObject *whole) {
    return PyArray_NBYTES(whole) >= LARGE ? &large_arrays : &small_arrays;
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
        book_of(whole)->bytes -= PyArray_NBYTES(whole) + OVERHEAD;
    }
    Py_DECREF(whole);
}

/* What a Java collection could free. Large arrays are few enough to look at, and count only if
 * nothing but their loans refers to them. */
static jlong collectable_bytes(void) {
    jlong total = small_arrays.bytes;
    PyObject *key, *count;
    for (Py_ssize_t at = 0; large_arrays.counts != NULL && PyDict_Next(large_arrays.counts, &at, &key, &count);) {
        PyArrayObject *whole = PyLong_AsVoidPtr(key);
        total += Py_REFCNT((PyObject *)whole) <= PyLong_AsLong(count) ? PyArray_NBYTES(whole) : 0;
    }
    return total;
}

/* Whether a while has passed since this was last true. */
static bool is_time_again(jlong *last) {
    struct timespec time;
    timespec_get(&time, TIME_UTC);
    jlong now = time.tv_sec * (jlong)1000000000 + time.tv_nsec;
    bool is_time = now - *last >= REPORT_NANOSECONDS || now < *last;
    *last = is_time ? now : *last;
    return is_time;
}

/* This runs no Python code and never waits, so it is safe in the middle of Python's collection. */
static void report_resident(void) {
    static jlong last;
    JNIEnv *env;
    if (is_closed() || !is_time_again(&last) ||
        (*java_vm)->GetEnv(java_vm, (void **)&env, JNI_VERSION_10) != JNI_OK ||
        (*env)->ExceptionCheck(env)) {
        return;
    }
    jvalue bytes = {.j = resident_bytes()};
    if (bytes.j > 0) {
        (*env)->CallStaticVoidMethodA(env, resident_class, resident_report, &bytes);
        (*env)->ExceptionClear(env); /* Out of memory or of stack. The next report will do. */
    }
}

static PyObject *on_collection(PyObject *module, PyObject *arguments) {
    report_resident();
    Py_RETURN_NONE;
}

JNIEXPORT void JNICALL Java_pyboof_internal_handoff_Native_reportResidentTo(JNIEnv *env, jclass owner,
                                                                            jclass resident) {
    resident_class = (*env)->NewGlobalRef(env, resident);
    resident_report = (*env)->GetStaticMethodID(env, resident, "report", "(J)V");
}

/* Notes that Java is about to hold this many more bytes. What `may_hide_more` can keep any amount
 * alive, as a slice of an Arrow array does, so then the whole process is measured as well. */
static bool note_holding(jlong bytes, bool may_hide_more) {
    static jlong unreported, last_measure;
    unreported += bytes;
    bool measures = may_hide_more && is_time_again(&last_measure);
    if (measures) {
        report_resident();
    }
    if (unreported < REPORT_BYTES && !measures) {
        return true;
    }
    unreported = 0;
    PyObject *report = Py_BuildValue("(LO)", (long long)collectable_bytes(), measures ? Py_True : Py_False);
    PyObject *done = report == NULL ? NULL : call_jpype(hooks.report_memory, report);
    Py_XDECREF(report);
    Py_XDECREF(done);
    return done != NULL;
}

static bool begin_loan(PyArrayObject *whole) {
    long count = recount(whole, 1);
    if (count < 0) {
        return false;
    }
    Py_INCREF((PyObject *)whole);
    jlong bytes = count == 1 ? PyArray_NBYTES(whole) + OVERHEAD : 0;
    book_of(whole)->bytes += bytes;
    if (!note_holding(bytes, PyArray_BASE(whole) != NULL)) {
        end_loan(whole);
        return false;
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
    if (parcel.words[TYPE] < 0 || env_or_raise() == NULL) {
        return NULL;
    }
    if (java_array != NULL) { /* Java counts its own arrays, so this is held as any other object. */
        parcel.words[EXTENT] = -(jlong)(intptr_t)Py_NewRef((PyObject *)whole);
    } else if (!begin_loan(whole)) {
        return NULL;
    }
    /* The loan is Java's to end from here on. If the call fails there is no telling whether Java
     * has taken it, and a leak is the safe side. */
    return exchange(&parcel, hooks.arrow_tensor, NULL);
}

static PyObject *new_handle(PyObject *module, PyObject *object) {
    return note_holding(OVERHEAD, true) ? PyLong_FromVoidPtr(Py_NewRef(object)) : NULL;
}

static PyObject *count_malloc(PyObject *module, PyObject *unused) { return PyLong_FromLongLong(malloc_bytes()); }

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
    {"on_collection", on_collection, METH_VARARGS, NULL},
    {"malloc_bytes", count_malloc, METH_NOARGS, NULL},
    {NULL, NULL, 0, NULL},
};
