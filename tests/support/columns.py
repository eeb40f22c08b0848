"""Arrow columns of known values, in each layout that users write."""

import json
import pickle

import numpy as np
import pyarrow as pa


def fixed_lists(values, rows, size):
    return pa.Array.from_buffers(pa.list_(values.type, size), rows, [None], children=[values])


def padded_values(array):
    """The flat values, at an offset into their buffer as in a polars slice."""
    flat = array.reshape(-1)
    return pa.array(np.concatenate([np.ones(3, flat.dtype), flat]))[3:]


def nested(array, kind):
    column = padded_values(array)
    for axis in range(array.ndim - 1, 0, -1):
        rows, size = int(np.prod(array.shape[:axis])), array.shape[axis]
        offsets = np.arange(rows + 1) * size
        if kind is pa.FixedSizeListArray:
            column = fixed_lists(column, rows, size)
        elif kind in (pa.ListViewArray, pa.LargeListViewArray):
            column = kind.from_arrays(offsets[:-1].tolist(), [size] * rows, column)
        else:
            column = kind.from_arrays(offsets.tolist(), column)
    return column


def flat_rows(array, kind):
    return nested(array.reshape(len(array), int(np.prod(array.shape[1:]))), kind)


def physical(array, permutation):
    """By the specification, logical axis i is physical axis permutation[i]."""
    return np.ascontiguousarray(array.transpose(0, *(1 + np.argsort(permutation))))


def fixed_shape(array, permutation=None, dim_names=None):
    stored = array if permutation is None else physical(array, permutation)
    storage = flat_rows(stored, pa.FixedSizeListArray)
    kind = pa.fixed_shape_tensor(
        storage.type.value_type, stored.shape[1:], dim_names=dim_names, permutation=permutation
    )
    return pa.ExtensionArray.from_storage(kind, storage)


def extension(storage, name, metadata):
    """A table whose one column has an extension type that need not be registered."""
    text = metadata if isinstance(metadata, bytes) else json.dumps(metadata)
    entries = {"ARROW:extension:name": name, "ARROW:extension:metadata": text}
    return pa.table([storage], pa.schema([pa.field("x", storage.type, metadata=entries)]))


def variable_shape(array, permutation=None):
    stored = array if permutation is None else physical(array, permutation)
    shapes = np.tile(np.array(stored.shape[1:], "int32"), (len(array), 1))
    parts = [flat_rows(stored, pa.ListArray), nested(shapes, pa.FixedSizeListArray)]
    storage = pa.StructArray.from_arrays(parts, ["data", "shape"])
    entries = {} if permutation is None else {"permutation": list(permutation)}
    return extension(storage, "arrow.variable_shape_tensor", entries)


def hugging_face(array):
    name = f"datasets.features.features.Array{array.ndim - 1}DExtensionType"
    return extension(nested(array, pa.ListArray), name, [array.shape[1:], array.dtype.name])


def ray(array, metadata=None):
    shape = pickle.dumps(array.shape[1:]) if metadata is None else metadata
    return extension(flat_rows(array, pa.LargeListArray), "ray.data.arrow_tensor_v2", shape)


def ray_variable(array):
    shapes = np.tile(array.shape[1:], (len(array), 1))
    parts = [flat_rows(array, pa.LargeListArray), nested(shapes, pa.ListArray)]
    storage = pa.StructArray.from_arrays(parts, ["data", "shape"])
    return extension(storage, "ray.data.arrow_variable_shaped_tensor", array.ndim - 1)


def daft(storage, datatype):
    return extension(storage, "daft.super_extension", {"datatype": datatype})


def daft_fixed(array):
    datatype = {"FixedShapeTensor": ["Float32", array.shape[1:]]}
    return daft(flat_rows(array, pa.FixedSizeListArray), datatype)


def daft_variable(array):
    shapes = np.tile(np.array(array.shape[1:], "uint64"), (len(array), 1))
    parts = [flat_rows(array, pa.LargeListArray), nested(shapes, pa.LargeListArray)]
    return daft(pa.StructArray.from_arrays(parts, ["data", "shape"]), {"Tensor": "Float32"})


SPARK_VECTOR = pa.struct(
    {
        "type": pa.int8(),
        "size": pa.int32(),
        "indices": pa.list_(pa.int32()),
        "values": pa.list_(pa.float64()),
    }
)


def dense(*values):
    return {"type": 1, "values": values}


def sparse(size, indices, values):
    return {"type": 0, "size": size, "indices": indices, "values": values}


def table(column):
    return column if isinstance(column, pa.Table) else pa.table({"x": column})


LAYOUTS = {
    "fixed shape": fixed_shape,
    "fixed-size lists": lambda array: nested(array, pa.FixedSizeListArray),
    "lists": lambda array: nested(array, pa.ListArray),
    "large lists": lambda array: nested(array, pa.LargeListArray),
    "list views": lambda array: nested(array, pa.ListViewArray),
    "large list views": lambda array: nested(array, pa.LargeListViewArray),
    "variable shape": variable_shape,
    "Hugging Face": hugging_face,
    "Ray": lambda array: ray(array, array.shape[1:]),
    "Ray, pickled": ray,
    "Ray, variable": ray_variable,
    "Daft": daft_fixed,
    "unknown extension": lambda array: extension(nested(array, pa.ListArray), "some.type", b""),
}


class Dataset:
    """A sequence that inherits nothing, and does not check its index."""

    def __init__(self, items):
        self.items = items

    def __len__(self):
        return len(self.items)

    def __getitem__(self, index):
        return self.items[index % len(self.items)]
