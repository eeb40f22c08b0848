"""Lets a Tensor be passed straight to Java."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import jpype

from pyboof._core.dtypes import STOCK_CLASSES, Array, DType
from pyboof._create import tensor
from pyboof._jvm import jpype_internals
from pyboof._jvm.sharing import kinds
from pyboof._tensor import ARROW_KIND, JVM_KINDS, STOCK_BACKED_KINDS, Tensor

_DTYPES = {name: dtype for dtype, name in STOCK_CLASSES.items()}
# The methods whose tensor parameters are generic, so that JPype cannot check their type.
_GENERIC_METHODS = {
    "deepboof.Function": ("forward", "setParameters"),
    "deepboof.DFunction": ("backwards",),
    "deepboof.graph.FunctionSequence": ("process",),
}
# DeepBoof's helpers for one element type. JPype refuses another type, but does not give the fix.
_HELPERS = {
    "deepboof.misc.TensorOps_F32": _DTYPES["deepboof.tensors.Tensor_F32"],
    "deepboof.misc.TensorOps_F64": _DTYPES["deepboof.tensors.Tensor_F64"],
}
_HELPER_METHODS = (
    *("elementAdd", "elementMult", "elementSum", "fill", "fillSpatialBorder"),
    *("insertSpatial", "insertSubChannel", "printSpatial"),
)


def _share(_: Any, given: Tensor) -> Any:
    if jpype_internals.tried:  # JPype has chosen an overload that takes no array.
        jpype_internals.tried.pop(id(given), None)
    return given._store.to_java()


def _as_java(argument: Any) -> Any:
    return argument.to_java() if isinstance(argument, Tensor) else argument


def _refuse(java_class: Any, tensor: Tensor) -> Any:
    raise kinds.not_stock(java_class.__name__, tensor._store)


def _give_back(java_class: Any, tensor: Any) -> Any:
    stock = tensor._store.stock_tensor()
    return _refuse(java_class, tensor) if stock is None else stock


def _as_object(_: Any, tensor: Any) -> Any:
    """An Object may be a generic parameter, which on any other JVM would get the stock tensor."""
    stock = tensor._store.stock_tensor()
    return tensor.to_java() if stock is None else stock


def _misfit(function: Any, arguments: Iterable[Any]) -> TypeError | None:
    """The error for the first tensor that is not of the function's type, if there is one."""
    wanted = function.getTensorType()
    for argument in arguments:
        is_list = isinstance(argument, jpype.JClass("java.util.List"))
        for item in argument if is_list else [argument]:
            java = _as_java(item)
            if not wanted.isInstance(java) and (dtype := _DTYPES.get(str(wanted.getName()))):
                actual = type(java).__name__
                return TypeError(
                    f"{type(function).__name__} works on {dtype} tensors on the JVM heap, but got "
                    f'{_DTYPES.get(actual, "a " + actual)}. Pass x.to("{dtype}", '
                    f'backend="jvm"), or create it with that dtype and backend.'
                )
    return None


def _explaining(cls: Any, name: str, java_method: Any) -> Callable[..., Any]:
    """Calls a Java method, making a tensor of the wrong type a TypeError with the fix."""
    original = f"_pyboof_{name}"

    def method(self: Any, *arguments: Any) -> Any:
        try:
            return getattr(self, original)(*arguments)
        except jpype.JClass("java.lang.ClassCastException") as error:
            raise (_misfit(self, arguments) or error) from None

    return method


def _explaining_helper(dtype: DType, cls: Any, name: str, java_method: Any) -> Any:
    """Calls a static Java method, adding the fix if JPype refuses a tensor of another dtype."""

    def method(*arguments: Any) -> Any:
        try:
            return java_method(*arguments)
        except TypeError:
            for argument in arguments:
                if isinstance(argument, Tensor) and argument.dtype != dtype:
                    raise TypeError(
                        f"{cls.__name__}.{name} works on {dtype} tensors on the JVM heap, but got "
                        f'{argument.dtype}. Pass x.to("{dtype}", backend="jvm").'
                    ) from None
            raise

    return staticmethod(method)


class _AsArray:
    def __array__(self: Any, dtype: Any = None, copy: bool | None = None) -> Array:
        """NumPy's view of a Java tensor, which is shared wherever `tensor` would share it."""
        return tensor(self, dtype, copy=copy).to_numpy()


class _AsStream:
    def __arrow_c_stream__(self: Any, requested_schema: object = None) -> Any:
        """Lets pyarrow, polars and DuckDB read one of Arrow Java's tables, on its own buffers."""
        from pyboof._values import tables  # Slow to import.

        return tables.from_java(self).__arrow_c_stream__(requested_schema)


@jpype.JImplementationFor("pyboof.Python")
class _PythonFunction:
    # JPype would take a lone tensor, being a sequence, for the whole array of arguments.

    @jpype.JOverride  # type: ignore[untyped-decorator]
    def call(self: Any, *arguments: Any) -> Any:
        return self._call(*map(_as_java, arguments))

    @jpype.JOverride  # type: ignore[untyped-decorator]
    def callAs(self: Any, *arguments: Any) -> Any:
        return self._callAs(*map(_as_java, arguments))


@jpype.JImplementationFor("pyboof.ArrowTensor")
class _Copies:
    # An "arrow" tensor would match the overload for a stock tensor too, only to be refused there.

    @jpype.JOverride  # type: ignore[untyped-decorator]
    def copyTo(self: Any, target: Any) -> None:
        self._copyTo(_as_java(target))

    @jpype.JOverride  # type: ignore[untyped-decorator]
    def copyFrom(self: Any, source: Any) -> None:
        self._copyFrom(_as_java(source))


def register() -> None:
    for dtype, kind in JVM_KINDS.items():
        for name in (STOCK_CLASSES[dtype], "deepboof.Tensor", "deepboof.BaseTensor"):
            jpype.JConversion(name, exact=kind)(_share)
            jpype.JConversion(name, exact=STOCK_BACKED_KINDS[dtype])(_give_back)
        jpype.JConversion("pyboof.ArrowTensor", exact=STOCK_BACKED_KINDS[dtype])(_share)
        jpype.JConversion("java.lang.Object", exact=STOCK_BACKED_KINDS[dtype])(_as_object)
    jpype.JConversion("pyboof.ArrowTensor", exact=ARROW_KIND)(_share)
    for name in ("deepboof.ITensor", "java.lang.Object"):
        jpype.JConversion(name, instanceof=Tensor)(_share)
    for name in ("deepboof.Tensor", *STOCK_CLASSES.values()):
        jpype.JConversion(name, exact=ARROW_KIND)(_refuse)
    for name in ("deepboof.Tensor", "pyboof.ArrowTensor"):
        jpype.JImplementationFor(name)(_AsArray)
    for name in ("VectorSchemaRoot", "ipc.ArrowReader"):
        jpype.JImplementationFor(f"org.apache.arrow.vector.{name}")(_AsStream)
    for name, methods in _GENERIC_METHODS.items():
        jpype_internals.wrap_methods(name, methods, _explaining)
    for name, dtype in _HELPERS.items():
        jpype_internals.wrap_methods(name, _HELPER_METHODS, partial(_explaining_helper, dtype))
