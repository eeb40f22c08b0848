/* Plain data as bytes, so that a whole value crosses between the languages in one step.
 *
 * Tag.java describes the format. This file handles Python's commonest types, and leaves every other
 * to pyboof/_values. Nothing here uses the JVM.
 */
#include "native.h"

#include <string.h>

enum { T_NONE, T_FALSE, T_TRUE, T_INTEGER, T_REAL, T_UTF8, T_UTF16, T_BYTES, T_LIST, T_MAP, T_RECORD, T_SIDE, T_SET };
enum { AS_IT_IS = -1, MOST_DEPTH = 1000, MOST_BYTES = INT32_MAX - 16 };
/* A form is a list of these, which forms.py explains. */
enum { FORM_TAKES, FORM_CONVERT, FORM_ITEM, FORM_KEY, FORM_FIELDS };

/* Reading. The bytes come from pyboof's own Java code, and are trusted. */

typedef struct {
    const char *at;
    PyObject *sides, *records; /* A tuple, and a list with the names of each kind of record so far. */
} Reader;

static PyObject *read_value(Reader *reader);

static void read_bytes(Reader *reader, void *value, size_t count) {
    memcpy(value, reader->at, count);
    reader->at += count;
}

static Py_ssize_t read_count(Reader *reader) {
    int32_t count;
    read_bytes(reader, &count, sizeof count);
    return count;
}

static PyObject *read_list(Reader *reader) {
    Py_ssize_t count = read_count(reader);
    PyObject *list = PyList_New(0);
    for (Py_ssize_t i = 0; list != NULL && i < count; i++) {
        PyObject *item = read_value(reader);
        if (item == NULL || PyList_Append(list, item) < 0) {
            Py_CLEAR(list);
        }
        Py_XDECREF(item);
    }
    return list;
}

/* The keys are the names, if there are any, and otherwise each comes before its value. */
static PyObject *read_dict(Reader *reader, Py_ssize_t count, PyObject *names) {
    PyObject *dict = PyDict_New();
    for (Py_ssize_t i = 0; dict != NULL && i < count; i++) {
        PyObject *key = names == NULL ? read_value(reader) : Py_NewRef(PyList_GetItem(names, i));
        PyObject *value = key == NULL ? NULL : read_value(reader);
        if (value != NULL && (PyDict_CheckExact(key) || PyList_CheckExact(key) || PySet_CheckExact(key))) {
            PyErr_SetString(PyExc_TypeError, "a Python dict cannot have records, lists, sets or maps as keys. "
                                             "Use strings as the Java map's keys, or pass a List of records.");
            Py_CLEAR(dict);
        } else if (value == NULL || PyDict_SetItem(dict, key, value) < 0) {
            Py_CLEAR(dict);
        } else if (PyDict_Size(dict) <= i) {
            PyErr_Format(PyExc_ValueError, "two keys of a Java map are both %R in Python. Use keys of one type.", key);
            Py_CLEAR(dict);
        }
        Py_XDECREF(key);
        Py_XDECREF(value);
    }
    return dict;
}

static PyObject *read_record(Reader *reader) {
    if (reader->records == NULL && (reader->records = PyList_New(0)) == NULL) {
        return NULL;
    }
    Py_ssize_t number = read_count(reader);
    if (number == PyList_Size(reader->records)) {
        PyObject *names = read_value(reader);
        int status = names == NULL ? -1 : PyList_Append(reader->records, names);
        Py_XDECREF(names);
        if (status < 0) {
            return NULL;
        }
    }
    PyObject *names = PyList_GetItem(reader->records, number);
    return read_dict(reader, PyList_Size(names), names);
}

static PyObject *read_run(Reader *reader, int tag) {
    Py_ssize_t count = read_count(reader);
    const char *start = reader->at;
    int little_endian = -1;
    reader->at += count;
    return tag == T_BYTES  ? PyBytes_FromStringAndSize(start, count)
           : tag == T_UTF8 ? PyUnicode_DecodeUTF8(start, count, NULL)
                           : PyUnicode_DecodeUTF16(start, count, "surrogatepass", &little_endian);
}

static PyObject *read_value(Reader *reader) {
    int tag = *reader->at++;
    int64_t integer;
    double real;
    switch (tag) {
    case T_NONE:
        Py_RETURN_NONE;
    case T_FALSE:
    case T_TRUE:
        return PyBool_FromLong(tag == T_TRUE);
    case T_INTEGER:
        read_bytes(reader, &integer, sizeof integer);
        return PyLong_FromLongLong(integer);
    case T_REAL:
        read_bytes(reader, &real, sizeof real);
        return PyFloat_FromDouble(real);
    case T_UTF8:
    case T_UTF16:
    case T_BYTES:
        return read_run(reader, tag);
    case T_LIST:
        return read_list(reader);
    case T_MAP:
        return read_dict(reader, read_count(reader), NULL);
    case T_RECORD:
        return read_record(reader);
    case T_SIDE:
        return Py_XNewRef(PyTuple_GetItem(reader->sides, read_count(reader)));
    default: {
        PyObject *content = read_value(reader);
        return content == NULL ? NULL : PyObject_CallFunction(hooks.from_tagged, "iN", tag, content);
    }
    }
}

PyObject *decode_value(const char *bytes, PyObject *sides) {
    Reader reader = {bytes, sides, NULL};
    PyObject *value = read_value(&reader);
    Py_XDECREF(reader.records);
    return value;
}

/* Writing. Each function gives false, with an exception set, if it fails. */

static bool write_value(Encoded *out, PyObject *value, PyObject *form, int depth);

static bool write_bytes(Encoded *out, const void *bytes, size_t count) {
    if (out->size + count > out->room) {
        if (out->size + count > MOST_BYTES) {
            PyErr_SetString(PyExc_OverflowError, "the result has over 2 GiB of plain data. Return a "
                                                 "tensor or an Arrow table, which are not copied.");
            return false;
        }
        size_t room = 2 * (out->size + count) + 256;
        room = room > MOST_BYTES ? MOST_BYTES : room;
        char *larger = PyMem_Realloc(out->bytes, room);
        if (larger == NULL) {
            PyErr_NoMemory();
            return false;
        }
        out->bytes = larger;
        out->room = room;
    }
    memcpy(out->bytes + out->size, bytes, count);
    out->size += count;
    return true;
}

static bool write_tag(Encoded *out, char tag) { return write_bytes(out, &tag, 1); }

/* A count that does not fit is never read, since what it counts cannot be written either. */
static bool write_counted(Encoded *out, char tag, Py_ssize_t count) {
    return write_tag(out, tag) && write_bytes(out, &(int32_t){(int32_t)count}, sizeof(int32_t));
}

static bool write_run(Encoded *out, char tag, const char *bytes, Py_ssize_t count) {
    return write_counted(out, tag, count) && write_bytes(out, bytes, (size_t)count);
}

static bool write_text(Encoded *out, PyObject *text) {
    Py_ssize_t count;
    const char *bytes = PyUnicode_AsUTF8AndSize(text, &count);
    if (bytes != NULL) {
        return write_run(out, T_UTF8, bytes, count);
    }
    if (!PyErr_ExceptionMatches(PyExc_UnicodeEncodeError)) {
        return false;
    }
    PyErr_Clear(); /* It has a lone surrogate. */
    PyObject *units = PyUnicode_AsEncodedString(text, "utf-16-le", "surrogatepass");
    bool is_done = units && write_run(out, T_UTF16, PyBytes_AsString(units), PyBytes_Size(units));
    Py_XDECREF(units);
    return is_done;
}

/* Converting an item runs Python code, during which another thread may change the container. */
static bool check_unchanged(Py_ssize_t count, Py_ssize_t now) {
    if (count != now) {
        PyErr_SetString(PyExc_RuntimeError, "the result changed its size on its way to Java. Return a copy.");
    }
    return count == now;
}

static bool write_list(Encoded *out, PyObject *list, PyObject *form, int depth) {
    PyObject *item_form = PyList_GetItem(form, FORM_ITEM);
    Py_ssize_t count = PySequence_Size(list);
    bool is_fine = write_counted(out, T_LIST, count);
    for (Py_ssize_t i = 0; is_fine && i < count; i++) {
        PyObject *item = PyList_CheckExact(list) ? PyList_GetItem(list, i) : PyTuple_GetItem(list, i);
        Py_INCREF(item);
        is_fine = write_value(out, item, item_form, depth + 1);
        Py_DECREF(item);
        is_fine = is_fine && check_unchanged(count, Py_SIZE(list));
    }
    return is_fine;
}

static bool write_dict(Encoded *out, PyObject *dict, PyObject *form, int depth) {
    PyObject *fields = PyList_GetItem(form, FORM_FIELDS), *key, *value;
    Py_ssize_t count = PyDict_Size(dict), written = 0;
    bool is_fine = write_counted(out, T_MAP, count);
    for (Py_ssize_t at = 0; is_fine && written <= count && PyDict_Next(dict, &at, &key, &value); written++) {
        Py_INCREF(key);
        Py_INCREF(value);
        PyObject *field = fields != Py_None && PyUnicode_CheckExact(key) ? PyDict_GetItem(fields, key) : NULL;
        is_fine = write_value(out, key, PyList_GetItem(form, FORM_KEY), depth + 1) &&
                  write_value(out, value, field ? field : PyList_GetItem(form, FORM_ITEM), depth + 1);
        Py_DECREF(key);
        Py_DECREF(value);
    }
    return is_fine && check_unchanged(count, written);
}

static bool write_side(Encoded *out, PyObject *value) {
    return (out->sides != NULL || (out->sides = PyList_New(0)) != NULL) &&
           write_counted(out, T_SIDE, PyList_Size(out->sides)) && PyList_Append(out->sides, value) == 0;
}

/* 1 if it is written, -1 after a failure, and 0 if it is none of the kinds that `takes` allows. */
static int write_builtin(Encoded *out, PyObject *value, long takes, PyObject *form, int depth) {
    bool is_fine;
    if (takes & TAKES_SCALARS && PyFloat_CheckExact(value)) {
        is_fine = write_tag(out, T_REAL) && write_bytes(out, &(double){PyFloat_AsDouble(value)}, 8);
    } else if (takes & TAKES_SCALARS && PyLong_CheckExact(value)) {
        int overflow;
        int64_t integer = PyLong_AsLongLongAndOverflow(value, &overflow);
        if (overflow) {
            return 0;
        }
        is_fine = write_tag(out, T_INTEGER) && write_bytes(out, &integer, sizeof integer);
    } else if (takes & TAKES_SCALARS && PyUnicode_CheckExact(value)) {
        is_fine = write_text(out, value);
    } else if (takes & TAKES_SCALARS && (value == Py_None || PyBool_Check(value))) {
        is_fine = write_tag(out, value == Py_None ? T_NONE : value == Py_True ? T_TRUE : T_FALSE);
    } else if (takes & TAKES_LISTS && (PyList_CheckExact(value) || PyTuple_CheckExact(value))) {
        is_fine = write_list(out, value, form, depth);
    } else if (takes & TAKES_DICTS && PyDict_CheckExact(value)) {
        is_fine = write_dict(out, value, form, depth);
    } else if (takes & TAKES_BYTES && PyBytes_CheckExact(value)) {
        is_fine = write_run(out, T_BYTES, PyBytes_AsString(value), PyBytes_Size(value));
    } else {
        return 0;
    }
    return is_fine ? 1 : -1;
}

long form_takes(PyObject *form) { return PyLong_AsLong(PyList_GetItem(form, FORM_TAKES)); }

static bool write_value(Encoded *out, PyObject *value, PyObject *form, int depth) {
    if (depth > MOST_DEPTH) {
        PyErr_Format(PyExc_RecursionError, "the result contains itself, or is nested more than %d deep. "
                                           "Return a flatter one, or ask for it as a Python.", MOST_DEPTH);
        return false;
    }
    int status = write_builtin(out, value, form_takes(form), form, depth), tag;
    if (status != 0) {
        return status > 0;
    }
    PyObject *content, *pair = PyObject_CallFunctionObjArgs(PyList_GetItem(form, FORM_CONVERT), value, NULL);
    if (pair == NULL || !PyArg_ParseTuple(pair, "iO", &tag, &content)) {
        status = -1;
    } else if (tag == T_SIDE) {
        status = write_side(out, content) ? 1 : -1;
    } else if (tag == AS_IT_IS || write_tag(out, (char)tag)) {
        /* What is inside a tag's content is Python's own, but for the items of a set. */
        bool keeps_form = tag == AS_IT_IS || tag == T_SET;
        status = write_builtin(out, content, ~0L, keeps_form ? form : hooks.content_form, depth);
    }
    if (status == 0 && !PyErr_Occurred()) {
        PyErr_Format(PyExc_TypeError, "a %R cannot go to Java.", Py_TYPE(content));
    }
    Py_XDECREF(pair);
    return status > 0;
}

bool encode_value(Encoded *out, PyObject *value, PyObject *form) { return write_value(out, value, form, 0); }

bool is_lone_side(const Encoded *encoded) { return encoded->bytes[0] == T_SIDE; }

void free_encoded(Encoded *encoded) {
    PyMem_Free(encoded->bytes);
    Py_XDECREF(encoded->sides);
}

static PyObject *decode(PyObject *module, PyObject *arguments) {
    PyObject *bytes, *sides;
    if (!PyArg_ParseTuple(arguments, "SO!", &bytes, &PyTuple_Type, &sides)) {
        return NULL;
    }
    return decode_value(PyBytes_AsString(bytes), sides);
}

static PyObject *encode(PyObject *module, PyObject *arguments) {
    PyObject *value, *form, *pair = NULL;
    Encoded out = {0};
    if (PyArg_ParseTuple(arguments, "OO!", &value, &PyList_Type, &form) && encode_value(&out, value, form)) {
        pair = Py_BuildValue("y#O", out.bytes, (Py_ssize_t)out.size, out.sides ? out.sides : Py_None);
    }
    free_encoded(&out);
    return pair;
}

PyMethodDef value_functions[] = {
    {"decode", decode, METH_VARARGS, NULL},
    {"encode", encode, METH_VARARGS, NULL},
    {NULL, NULL, 0, NULL},
};
