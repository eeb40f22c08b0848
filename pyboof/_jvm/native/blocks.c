/* Block: the native memory that an argument is copied into, on a JVM that cannot share its array.
 *
 * Java holds a block for the length of a call, and Python for as long as it has a view. Whichever
 * lets go last frees it. Block.java is the other end.
 */
#include "native.h"

#include <stdatomic.h>
#include <stdlib.h>

/* The start of the memory. The elements follow. */
typedef struct {
    _Atomic jlong holders;
    _Atomic jlong is_stale; /* Python has passed the original to Java, which may have written to it. */
} Header;

typedef struct {
    PyObject_HEAD
    Header *header;
    PyObject *copy; /* A Held of the ArgumentCopy.java. */
} Block;

PyTypeObject *block_type;

static void let_go(Header *header) {
    if (--header->holders == 0) {
        free(header);
    }
}

JNIEXPORT jlong JNICALL Java_pyboof_internal_handoff_Native_newBlock(JNIEnv *env, jclass owner,
                                                                     jlong bytes) {
    Header *header = malloc((size_t)bytes);
    if (header != NULL) {
        header->holders = 1;
        header->is_stale = false;
    }
    return (jlong)(intptr_t)header;
}

JNIEXPORT void JNICALL Java_pyboof_internal_handoff_Native_dropBlock(JNIEnv *env, jclass owner,
                                                                     jlong address) {
    let_go((Header *)(intptr_t)address);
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

static PyObject *is_stale(PyObject *module, PyObject *array) {
    Block *block = block_under(array);
    return PyBool_FromLong(block != NULL && block->header->is_stale && !is_closed());
}

PyMethodDef block_functions[] = {
    {"copy_under", copy_under, METH_O, NULL},
    {"is_stale", is_stale, METH_O, NULL},
    {NULL, NULL, 0, NULL},
};

static PyType_Slot slots[] = {{Py_tp_dealloc, block_dealloc}, {0, NULL}};
PyType_Spec block_spec = {"pyboof._jvm.native._native.Block", sizeof(Block), 0,
                          Py_TPFLAGS_DEFAULT | Py_TPFLAGS_DISALLOW_INSTANTIATION, slots};
