/* HeapView: one view of a Java array. It holds a pin, but a view of a small array can give that
 * up, and then pins again when it is next used. */
#include "native.h"

typedef struct HeapView {
    PyObject_HEAD
    JavaArray *java_array;
    npy_intp offset; /* In bytes. */
    /* There is always an ndarray, or else the two tuples from which to make it again. */
    PyObject *array, *shape, *strides;
    /* The stock tensor that Java was last given: JPype's object, and its Header.java. */
    PyObject *stock;
    jobject header;
    /* Views that hold a pin on a small array are in a ring. */
    struct HeapView *previous, *next;
} HeapView;

PyTypeObject *view_type;
jmethodID header_is_intact;

static HeapView ring = {.previous = &ring, .next = &ring};

static void leave_ring(HeapView *self) {
    if (self->next != NULL) {
        self->previous->next = self->next;
        self->next->previous = self->previous;
        self->previous = self->next = NULL;
    }
}

/* Takes over the ndarray. */
static void set_array(HeapView *self, PyObject *array) {
    self->array = array;
    if (is_small(self->java_array)) {
        self->previous = &ring;
        self->next = ring.next;
        ring.next = ring.next->previous = self;
    }
}

/* Fills a cache of the view with a tuple of its ndarray's lengths or strides. */
static bool remember(HeapView *self, PyObject **cache, bool is_strides) {
    if (*cache != NULL) {
        return true;
    }
    /* Allocating can start a collection, whose finalizers may use this very view. */
    PyArrayObject *array = (PyArrayObject *)Py_NewRef(self->array);
    PyObject *tuple = PyArray_IntTupleFromIntp(
        PyArray_NDIM(array), is_strides ? PyArray_STRIDES(array) : PyArray_DIMS(array));
    Py_DECREF(array);
    if (*cache == NULL) {
        *cache = tuple;
    } else {
        Py_XDECREF(tuple);
    }
    return tuple != NULL;
}

/* Views that users hold are ndarrays of their own, and keep the array pinned. */
void drop_idle_pins(void) {
    while (ring.next != &ring && !is_closed()) {
        HeapView *view = (HeapView *)Py_NewRef((PyObject *)ring.next);
        leave_ring(view);
        if (remember(view, &view->shape, false) && remember(view, &view->strides, true)) {
            Py_CLEAR(view->array);
        } else {
            PyErr_Clear(); /* Out of memory: this one keeps its pin for good. */
        }
        Py_DECREF(view);
    }
}

static PyObject *pinned_array(HeapView *self, int rank, const npy_intp *shape,
                              const npy_intp *strides) {
    PyObject *pin = new_pin(self->java_array);
    char *data = pin == NULL ? NULL : self->java_array->address + self->offset;
    return array_on(data, self->java_array->element_type, rank, shape, strides, true, pin);
}

static HeapView *blank_view(PyTypeObject *type, JavaArray *array, npy_intp offset) {
    HeapView *self = (HeapView *)PyType_GenericAlloc(type, 0);
    if (self != NULL) {
        self->java_array = (JavaArray *)Py_NewRef((PyObject *)array);
        self->offset = offset;
    }
    return self;
}

PyObject *new_view(JavaArray *array, jlong offset, int rank, const npy_intp *shape,
                   const npy_intp *strides) {
    HeapView *self = blank_view((PyTypeObject *)hooks.heap_store, array, (npy_intp)offset);
    PyObject *elements = self == NULL ? NULL : pinned_array(self, rank, shape, strides);
    if (elements == NULL) {
        Py_XDECREF((PyObject *)self);
        return NULL;
    }
    set_array(self, elements);
    return (PyObject *)self;
}

static PyObject *get_array(HeapView *self, void *unused) {
    if (self->array != NULL) {
        return Py_NewRef(self->array);
    }
    npy_intp shape[NPY_MAXDIMS], strides[NPY_MAXDIMS];
    int rank = (int)PyTuple_Size(self->shape);
    for (int axis = 0; axis < rank; axis++) {
        shape[axis] = PyLong_AsSsize_t(PyTuple_GetItem(self->shape, axis));
        strides[axis] = PyLong_AsSsize_t(PyTuple_GetItem(self->strides, axis));
    }
    PyObject *array = pinned_array(self, rank, shape, strides);
    if (array != NULL && self->array == NULL) { /* Pinning may have let another thread be first. */
        set_array(self, Py_NewRef(array));
    }
    return array;
}

static PyObject *get_shape(HeapView *self, void *unused) {
    return remember(self, &self->shape, false) ? Py_NewRef(self->shape) : NULL;
}

static PyObject *get_dtype(HeapView *self, void *unused) {
    return (PyObject *)PyArray_DescrFromType(numpy_type(self->java_array->element_type));
}

static PyObject *get_is_stock(HeapView *self, void *unused) {
    return PyBool_FromLong(has_stock_tensor(self->java_array->element_type));
}

static PyObject *derive(HeapView *self, PyObject *part) {
    if (!PyArray_Check(part)) {
        return PyErr_Format(PyExc_TypeError, "%R is not an ndarray.", part);
    }
    /* The part holds a pin, so the address is valid. An empty part's own may point anywhere. */
    PyArrayObject *array = (PyArrayObject *)part;
    npy_intp offset = PyArray_SIZE(array) ? PyArray_BYTES(array) - self->java_array->address : 0;
    HeapView *view = blank_view(Py_TYPE((PyObject *)self), self->java_array, offset);
    if (view != NULL) {
        set_array(view, Py_NewRef(part));
    }
    return (PyObject *)view;
}

static void set_stock(JNIEnv *env, HeapView *self, PyObject *stock, jobject header) {
    PyObject *old = self->stock;
    if (env != NULL && self->header != NULL) {
        (*env)->DeleteGlobalRef(env, self->header);
    }
    self->header = header;
    self->stock = stock;
    Py_XDECREF(old);
}

static PyObject *new_stock(JNIEnv *env, HeapView *self) {
    PyArrayObject *array = (PyArrayObject *)get_array(self, NULL);
    if (array == NULL) {
        return NULL;
    }
    Parcel parcel;
    parcel.object = self->java_array->reference;
    parcel.words[OFFSET] = self->offset / PyArray_ITEMSIZE(array);
    pack_layout(parcel.words, array);
    bool fits = PyArray_IS_C_CONTIGUOUS(array) && PyArray_NDIM(array) > 0 &&
                has_stock_tensor(self->java_array->element_type);
    Py_DECREF(array);
    if (!fits) {
        return PyObject_CallMethod((PyObject *)self, "other_than_stock", NULL);
    }
    PyObject *stock = exchange(&parcel, hooks.stock_tensor, NULL);
    if (stock != NULL) {
        set_stock(env, self, Py_NewRef(stock), parcel.object);
    }
    return stock;
}

static PyObject *to_java(HeapView *self, PyObject *unused) {
    JNIEnv *env = env_or_raise();
    if (env == NULL) {
        return NULL;
    }
    /* Java may have reshaped the last one, and even a reshape that throws changes its shape. */
    if (self->stock != NULL) {
        jboolean is_intact = (*env)->CallBooleanMethodA(env, self->header, header_is_intact, NULL);
        if (is_intact) {
            return Py_NewRef(self->stock);
        }
        (*env)->ExceptionClear(env); /* Such as a StackOverflowError, which will come again. */
    }
    return new_stock(env, self);
}

static void view_dealloc(HeapView *self) {
    leave_ring(self);
    if (self->stock != NULL) {
        set_stock(env_if_running(), self, NULL, NULL);
    }
    Py_XDECREF(self->array);
    Py_XDECREF(self->shape);
    Py_XDECREF(self->strides);
    Py_DECREF(self->java_array);
    free_instance((PyObject *)self);
}

static PyObject *drop_idle(PyObject *module, PyObject *unused) {
    drop_idle_pins();
    Py_RETURN_NONE;
}

PyMethodDef view_functions[] = {
    {"drop_idle_pins", drop_idle, METH_NOARGS, NULL},
    {NULL, NULL, 0, NULL},
};

static PyGetSetDef properties[] = {
    {"array", (getter)get_array, NULL, NULL, NULL},
    {"shape", (getter)get_shape, NULL, NULL, NULL},
    {"dtype", (getter)get_dtype, NULL, NULL, NULL},
    {"has_stock_tensor", (getter)get_is_stock, NULL, NULL, NULL},
    {"fits_stock_layers", (getter)get_is_stock, NULL, NULL, NULL},
    {NULL, NULL, NULL, NULL, NULL},
};
static PyMethodDef methods[] = {
    {"derive", (PyCFunction)derive, METH_O, NULL},
    {"to_java", (PyCFunction)to_java, METH_NOARGS, NULL},
    {NULL, NULL, 0, NULL},
};
static PyType_Slot slots[] = {
    {Py_tp_dealloc, view_dealloc},
    {Py_tp_getset, properties},
    {Py_tp_methods, methods},
    {0, NULL},
};
PyType_Spec view_spec = {
    "pyboof._jvm.native._native.HeapView", sizeof(HeapView), 0,
    Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE | Py_TPFLAGS_DISALLOW_INSTANTIATION, slots};
