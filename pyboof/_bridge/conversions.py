"""Lets a Tensor be passed straight to Java."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import _jpype
import jpype

from pyboof._core.dtypes import STOCK_CLASSES, DType
from pyboof._tensor import ARROW_KIND, JVM_KINDS, Tensor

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


def _share(_: Any, tensor: Tensor) -> Any:
    return tensor._store.to_java()


def _refuse(java_class: Any, tensor: Tensor) -> Any:
    wanted = _DTYPES.get(java_class.__name__, tensor.dtype)
    if wanted not in STOCK_CLASSES:
        wanted = _DTYPES["deepboof.tensors.Tensor_F32"]
    cast = "" if wanted == tensor.dtype else f'"{wanted}", '
    raise TypeError(
        f"a {java_class.__name__} lives on the JVM heap, but this tensor has backend "
        f'{tensor.backend!r}. Pass x.to({cast}backend="jvm"), or create it with backend="jvm".'
    )


def _misfit(function: Any, arguments: Iterable[Any]) -> TypeError | None:
    """The error for the first tensor that is not of the function's type, if there is one."""
    wanted = function.getTensorType()
    for argument in arguments:
        is_list = isinstance(argument, jpype.JClass("java.util.List"))
        for item in argument if is_list else [argument]:
            java = item.to_java() if isinstance(item, Tensor) else item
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
    cls._customize(original, java_method)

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


def _customise(java_class: str, names: tuple[str, ...], explaining: Callable[..., Any]) -> None:
    # Unlike a sticky JOverride, this hook also reaches classes that JPype has already loaded.
    def __jclass_init__(cls: Any) -> None:
        for name in names:
            method = cls.__dict__.get(name)
            if isinstance(method, _jpype._JMethod):
                cls._customize(name, explaining(cls, name, method))

    hooks = type("Explaining", (), {"__jclass_init__": __jclass_init__})
    jpype.JImplementationFor(java_class)(hooks)


@jpype.JImplementationFor("pyboof.Python")
class _PythonFunction:
    @jpype.JOverride  # type: ignore[untyped-decorator]
    def call(self: Any, *arguments: Any) -> Any:
        # JPype would take a lone tensor, being a sequence, for the whole array of arguments.
        return self._call(*(a.to_java() if isinstance(a, Tensor) else a for a in arguments))


def _register() -> None:
    for dtype, kind in JVM_KINDS.items():
        for name in (STOCK_CLASSES[dtype], "deepboof.Tensor", "deepboof.BaseTensor"):
            jpype.JConversion(name, exact=kind)(_share)
    jpype.JConversion("pyboof.ArrowTensor", exact=ARROW_KIND)(_share)
    for name in ("deepboof.ITensor", "java.lang.Object"):
        jpype.JConversion(name, instanceof=Tensor)(_share)
    for name in ("deepboof.Tensor", *STOCK_CLASSES.values()):
        jpype.JConversion(name, exact=ARROW_KIND)(_refuse)
    for name, methods in _GENERIC_METHODS.items():
        _customise(name, methods, _explaining)
    for name, dtype in _HELPERS.items():
        _customise(name, _HELPER_METHODS, partial(_explaining_helper, dtype))


_register()
