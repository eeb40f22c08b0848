"""Objects that stay what they are on their own side, and are only held by the other."""

import functools
from typing import Any

import jpype

from pyboof._jvm.sharing.handles import handle

_class = functools.cache(jpype.JClass)


def python_object(value: object) -> Any:
    """A pyboof.Python that holds the value."""
    description = f"a Python {type(value).__name__}"
    return _class("pyboof.internal.results.Outcomes").object(handle(value), description)


class JavaFunction:
    """A Java lambda, whose arguments and result are converted. Callback.java is the other end."""

    def __init__(self, callback: Any) -> None:
        self._callback = callback

    def __call__(self, *arguments: object) -> object:
        results: list[object] = []

        def exchange(position: int, *result: object) -> object:
            results.extend(result)
            return None if position < 0 else arguments[position]

        expected = self._callback.apply(python_object(exchange), jpype.JInt(len(arguments)))
        if expected is not None:
            raise TypeError(f"this Java function takes {expected} arguments, not {len(arguments)}.")
        return results[0]

    def java_object(self) -> Any:
        return self._callback.get()

    def __getattr__(self, name: str) -> Any:
        """It is still a Java object too, with methods such as `apply`."""
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(self.java_object(), name)
