/* The module itself, and how NumPy's arrays and types line up with Java's. */
#define PYBOOF_IMPORTS_NUMPY
#include "native.h"

Hooks hooks;

/* In the order of pyboof.ElementType. */
static const struct {
    int number;
    char kind;
    int width;
    bool has_stock_tensor;
} ELEMENT_TYPES[] = {
    {NPY_FLOAT16, 'f', 2, false}, {NPY_FLOAT32, 'f', 4, true}, {NPY_FLOAT64, 'f', 8, true},
    {NPY_INT8, 'i', 1, false},    {NPY_INT16, 'i', 2, false},  {NPY_INT32, 'i', 4, true},
    {NPY_INT64, 'i', 8, true},    {NPY_UINT8, 'u', 1, true},   {NPY_UINT16, 'u', 2, false},
    {NPY_UINT32, 'u', 4, false},  {NPY_UINT64, 'u', 8, false}, {NPY_BOOL, 'b', 1, false},
};

int numpy_type(jlong element_type) { return ELEMENT_TYPES[element_type].number; }

int element_width(jlong element_type) { return ELEMENT_TYPES[element_type].width; }

bool has_stock_tensor(jlong element_type) { return ELEMENT_TYPES[element_type].has_stock_tensor; }

/* -1, with an exception set, if Java has no such type. */
jlong element_type_of(PyArrayObject *array) {
    for (size_t i = 0; i < sizeof ELEMENT_TYPES / sizeof *ELEMENT_TYPES; i++) {
        if (ELEMENT_TYPES[i].kind == PyArray_DESCR(array)->kind &&
            ELEMENT_TYPES[i].width == PyArray_ITEMSIZE(array) && PyArray_ISNOTSWAPPED(array)) {
            return (jlong)i;
        }
    }
    PyErr_Format(PyExc_TypeError, "Java cannot see an array of %S.", PyArray_DESCR(array));
    return -1;
}

/* An ndarray on memory that `owner` keeps valid. Takes over `owner`, which may be NULL after a
 * failure. Strides are in bytes, or NULL for row-major. */
PyObject *array_on(void *data, jlong element_type, int rank, const npy_intp *shape,
                   const npy_intp *strides, bool is_writable, PyObject *owner) {
    if (owner == NULL) {
        return NULL;
    }
    PyObject *array =
        PyArray_NewFromDescr(&PyArray_Type, PyArray_DescrFromType(numpy_type(element_type)), rank,
                             shape, strides, data, is_writable ? NPY_ARRAY_WRITEABLE : 0, NULL);
    if (array == NULL) {
        Py_DECREF(owner);
    } else if (PyArray_SetBaseObject((PyArrayObject *)array, owner) < 0) {
        Py_CLEAR(array);
    }
    return array;
}

/* The last step of each deallocator. */
void free_instance(PyObject *self) {
    PyTypeObject *type = Py_TYPE(self);
    ((freefunc)PyType_GetSlot(type, Py_tp_free))(self);
    Py_DECREF(type);
}

static PyObject *set_hooks(PyObject *module, PyObject *arguments, PyObject *keywords) {
    const struct {
        const char *name;
        PyObject **place;
    } all[] = {
        {"require_jvm", &hooks.require_jvm},   {"attach", &hooks.attach},
        {"make_room", &hooks.make_room},       {"collect_java", &hooks.collect_java},
        {"give", &hooks.give},                 {"keep", &hooks.keep},
        {"fetch", &hooks.fetch},               {"heap_store", &hooks.heap_store},
        {"stock_tensor", &hooks.stock_tensor}, {"arrow_tensor", &hooks.arrow_tensor},
        {"as_tensor", &hooks.as_tensor},       {"to_java", &hooks.to_java},
        {"to_exception", &hooks.to_exception}, {"new_array", &hooks.new_array},
        {"object_class", &hooks.object_class}, {"array_class", &hooks.array_class},
        {"tensor_classes", &hooks.tensor_classes},
    };
    for (size_t i = 0; keywords != NULL && i < sizeof all / sizeof *all; i++) {
        PyObject *given = PyDict_GetItemString(keywords, all[i].name);
        if (given != NULL) {
            *all[i].place = Py_NewRef(given);
        }
    }
    Py_RETURN_NONE;
}

static PyMethodDef functions[] = {
    {"set_hooks", (PyCFunction)(void (*)(void))set_hooks, METH_VARARGS | METH_KEYWORDS, NULL},
    {NULL, NULL, 0, NULL},
};

static struct PyModuleDef definition = {
    PyModuleDef_HEAD_INIT, "pyboof._jvm.native._native", "See _native.pyi.", -1, functions,
    NULL, NULL, NULL, NULL,
};

static bool add_type(PyObject *module, PyType_Spec *spec, PyTypeObject **type) {
    *type = (PyTypeObject *)PyType_FromSpec(spec);
    return *type != NULL && PyModule_AddType(module, *type) == 0;
}

PyMODINIT_FUNC PyInit__native(void) {
    if (PyArray_ImportNumPyAPI() < 0) {
        return NULL;
    }
    PyObject *module = PyModule_Create(&definition);
    PyTypeObject *buffer_type;
    if (module == NULL || !add_type(module, &buffer_spec, &buffer_type) ||
        !add_type(module, &held_spec, &held_type) ||
        !add_type(module, &java_array_spec, &java_array_type) ||
        !add_type(module, &pin_spec, &pin_type) || !add_type(module, &view_spec, &view_type) ||
        PyModule_AddFunctions(module, life_functions) < 0 ||
        PyModule_AddFunctions(module, signal_functions) < 0 ||
        PyModule_AddFunctions(module, pin_functions) < 0 ||
        PyModule_AddFunctions(module, view_functions) < 0 ||
        PyModule_AddFunctions(module, parcel_functions) < 0 ||
        PyModule_AddFunctions(module, loan_functions) < 0) {
        Py_XDECREF(module);
        return NULL;
    }
    return module;
}

/* Java loads this same library, which is how the module learns of the JVM. */
JNIEXPORT jint JNICALL JNI_OnLoad(JavaVM *vm, void *reserved) {
    JNIEnv *env;
    if ((*vm)->GetEnv(vm, (void **)&env, JNI_VERSION_10) != JNI_OK) {
        return JNI_ERR;
    }
    jclass header = (*env)->FindClass(env, "pyboof/internal/stock/Header");
    if (header == NULL) {
        return JNI_ERR;
    }
    header_is_intact = (*env)->GetMethodID(env, header, "isIntact", "()Z");
    java_vm = vm;
    return JNI_VERSION_10;
}
