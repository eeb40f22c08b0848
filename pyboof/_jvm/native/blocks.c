/* Block: the native memory that an argument is copied into, on a JVM that cannot share its array.
 *
 * Java holds a block for the length of a call, and Python for as long as it has a view. Whichever
 * lets go last frees it. Block.java is the other end.
 */
#include "native.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#ifdef __SSE2__
#include <emmintrin.h>
#endif

enum {
    ALIGNMENT = 64,
    MAPPED_BYTES = 1 << 20,
    COMPARED_BYTES = 256,
    PIECE_BYTES = 8 << 10,
    CACHED_BYTES = 4 << 20, /* A larger copy will have left the processor's cache before it is used. */
};

/* The start of the memory. The elements follow. */
typedef struct {
    _Atomic jlong holders;
    _Atomic jlong is_stale; /* Python has passed the original to Java, which may write to it at any time. */
    size_t bytes;
} Header;

typedef struct {
    PyObject_HEAD
    Header *header;
    PyObject *copy; /* A Held of the ArgumentCopy.java. */
} Block;

PyTypeObject *block_type;

/* The C library would keep a large block in the arena of whichever thread made it, long after it
 * was freed. With many threads that comes to gigabytes, so those come straight from the system. */
static Header *allocate(size_t bytes) {
    return bytes < MAPPED_BYTES ? allocate_aligned(ALIGNMENT, bytes) : map_pages(bytes);
}

static void let_go(Header *header) {
    if (--header->holders > 0) {
        return;
    }
    if (header->bytes < MAPPED_BYTES) {
        free_aligned(header);
    } else {
        unmap_pages(header, header->bytes);
    }
}

JNIEXPORT jlong JNICALL Java_pyboof_internal_handoff_Native_newBlock(JNIEnv *env, jclass owner,
                                                                     jlong bytes) {
    Header *header = allocate((size_t)bytes);
    if (header != NULL) {
        header->bytes = (size_t)bytes;
        header->holders = 1;
        header->is_stale = false;
    }
    return (jlong)(intptr_t)header;
}

JNIEXPORT void JNICALL Java_pyboof_internal_handoff_Native_dropBlock(JNIEnv *env, jclass owner,
                                                                     jlong address) {
    let_go((Header *)(intptr_t)address);
}

static void read_array(JNIEnv *env, jarray array, jint element_type, jsize start, jsize count, void *to) {
    switch (numpy_type(element_type)) {
    case NPY_FLOAT32:
        (*env)->GetFloatArrayRegion(env, array, start, count, to);
        break;
    case NPY_FLOAT64:
        (*env)->GetDoubleArrayRegion(env, array, start, count, to);
        break;
    case NPY_INT32:
        (*env)->GetIntArrayRegion(env, array, start, count, to);
        break;
    case NPY_INT64:
        (*env)->GetLongArrayRegion(env, array, start, count, to);
        break;
    case NPY_INT16:
        (*env)->GetShortArrayRegion(env, array, start, count, to);
        break;
    case NPY_UINT16:
        (*env)->GetCharArrayRegion(env, array, start, count, to);
        break;
    case NPY_BOOL:
        (*env)->GetBooleanArrayRegion(env, array, start, count, to);
        break;
    default:
        (*env)->GetByteArrayRegion(env, array, start, count, to);
    }
}

/* An ordinary store first reads what it is about to overwrite, which nearly doubles the time. */
static void store_past_cache(const char *piece, char *one, char *other) {
#ifdef __SSE2__
    for (size_t at = 0; at < PIECE_BYTES; at += sizeof(__m128i)) {
        __m128i bytes = _mm_load_si128((const __m128i *)(piece + at));
        _mm_stream_si128((__m128i *)(one + at), bytes);
        _mm_stream_si128((__m128i *)(other + at), bytes);
    }
#else
    memcpy(one, piece, PIECE_BYTES);
    memcpy(other, piece, PIECE_BYTES);
#endif
}

/* Reads each element once, so that the two copies agree even while other threads write. */
JNIEXPORT void JNICALL Java_pyboof_internal_handoff_Native_copyTwice(
    JNIEnv *env, jclass owner, jarray array, jint element_type, jint start, jint length,
    jlong one_address, jlong other_address) {
    char *one = (char *)(intptr_t)one_address, *other = (char *)(intptr_t)other_address;
    size_t width = (size_t)element_width(element_type), bytes = (size_t)length * width, done = 0;
    if (bytes > CACHED_BYTES && other != NULL) {
        _Alignas(ALIGNMENT) char piece[PIECE_BYTES];
        for (; done + PIECE_BYTES <= bytes; done += PIECE_BYTES) {
            read_array(env, array, element_type, start + (jsize)(done / width), PIECE_BYTES / width, piece);
            store_past_cache(piece, one + done, other + done);
        }
#ifdef __SSE2__
        _mm_sfence();
#endif
    }
    jsize first = (jsize)(done / width);
    read_array(env, array, element_type, start + first, length - first, one + done);
    if (other != NULL) {
        memcpy(other + done, one + done, bytes - done);
    }
}

/* How many bytes are the same, in whole steps unless all are. */
static jlong equal_bytes(const char *one, const char *other, jlong bytes) {
    for (jlong done = 0; done < bytes; done += COMPARED_BYTES) {
        if (memcmp(one + done, other + done, bytes - done < COMPARED_BYTES ? bytes - done : COMPARED_BYTES)) {
            return done;
        }
    }
    return bytes;
}

JNIEXPORT void JNICALL Java_pyboof_internal_handoff_Native_takeChanges(
    JNIEnv *env, jclass owner, jlong now_address, jlong before_address, jlong work_address, jlong bytes,
    jint width) {
    char *now = (char *)(intptr_t)now_address, *before = (char *)(intptr_t)before_address;
    for (jlong done = 0; done < bytes;) {
        done += equal_bytes(now + done, before + done, bytes - done);
        for (jlong end = done + COMPARED_BYTES; done < end && done < bytes; done += width) {
            if (memcmp(now + done, before + done, (size_t)width) != 0) {
                memcpy(before + done, now + done, (size_t)width);
                memcpy((char *)(intptr_t)work_address + done, now + done, (size_t)width);
            }
        }
    }
}

/* Takes over `copy`, which may be NULL after a failure. */
PyObject *hold_block(jlong address, PyObject *copy) {
    Block *self = copy == NULL ? NULL : PyObject_New(Block, block_type);
    if (self == NULL) {
        Py_XDECREF(copy);
        return NULL;
    }
    self->header = (Header *)(intptr_t)address;
    self->header->holders++;
    self->copy = copy;
    return (PyObject *)self;
}

static void block_dealloc(Block *self) {
    let_go(self->header);
    Py_DECREF(self->copy);
    free_instance((PyObject *)self);
}

static Block *block_under(PyObject *array) {
    PyObject *owner = PyArray_Check(array) ? owner_of((PyArrayObject *)array) : NULL;
    return owner != NULL && Py_TYPE(owner) == block_type ? (Block *)owner : NULL;
}

static PyObject *copy_under(PyObject *module, PyObject *array) {
    Block *block = block_under(array);
    return Py_NewRef(block == NULL ? Py_None : block->copy);
}

static PyObject *fresh_values(PyObject *module, PyObject *store) {
    PyObject *values = PyObject_GetAttrString(store, "_values");
    Block *block = values == NULL ? NULL : block_under(values);
    if (block != NULL && block->header->is_stale && !is_closed()) {
        PyObject *copy = PyObject_CallMethod(block->copy, "get", NULL);
        PyObject *done = copy == NULL ? NULL : PyObject_CallMethod(copy, "refresh", NULL);
        if (done == NULL) {
            Py_CLEAR(values);
        }
        Py_XDECREF(done);
        Py_XDECREF(copy);
    }
    return values;
}

PyMethodDef block_functions[] = {
    {"copy_under", copy_under, METH_O, NULL},
    {"fresh_values", fresh_values, METH_O, NULL},
    {NULL, NULL, 0, NULL},
};

static PyType_Slot slots[] = {{Py_tp_dealloc, block_dealloc}, {0, NULL}};
PyType_Spec block_spec = {"pyboof._jvm.native._native.Block", sizeof(Block), 0,
                          Py_TPFLAGS_DEFAULT | Py_TPFLAGS_DISALLOW_INSTANTIATION, slots};
