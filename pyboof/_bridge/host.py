"""What Python does for Java: the other end of Host.java."""

import shutil
import sys
import warnings
from pathlib import Path
from typing import Any

import jpype

from pyboof import _jvm
from pyboof._bridge import lookup, modules
from pyboof._core.dtypes import DTYPES
from pyboof._create import tensor, zeros
from pyboof._jvm import jpype_internals
from pyboof._jvm.process import java_exit
from pyboof._jvm.sharing.handles import handle
from pyboof._values import forms


def _warn_of_copies() -> None:
    warnings.warn(
        "Java's tensors are being copied in for each call, and their changes back: "
        f"{_jvm.runtime().refusal}",
        RuntimeWarning,
        stacklevel=1,  # The caller is in Java.
    )


def _imported(kind: str, name: str) -> Any:
    modules.look_on_class_path(name.partition(":")[0])
    return handle(lookup.imported(kind, name))


def _is_interpreter(choice: str) -> bool:
    """Two environments can share an executable, so this compares the folders that name it."""
    given = shutil.which(choice)
    own = Path(sys.executable)
    return given is not None and all(
        mine.resolve() == theirs.resolve()
        for mine, theirs in ((own, Path(given)), (own.parent, Path(given).parent))
    )


_SERVICES: dict[str, lookup.Function] = {
    "import": _imported,
    "attribute": lambda owner, name: handle(getattr(owner, name)),
    "with_keywords": lambda *arguments: handle(lookup.with_keywords(*arguments)),
    "method": lookup.method,
    "form": lambda description: handle(forms.described(bytes(description))),
    "warn_of_copies": _warn_of_copies,
    "allocate": lambda ordinal, shape: zeros(list(shape), DTYPES[ordinal]),
    "pin": lambda stock: _jvm.lend(tensor(stock, copy=False).to_numpy()).get(),
    "executable": lambda: sys.executable,
    "is_interpreter": _is_interpreter,
    "before_process_ends": java_exit.before_process_ends,
    "before_jvm_ends": jpype_internals.before_shutdown_hook,
}


def _serve(service: str, *arguments: Any) -> Any:
    return _SERVICES[service](*arguments)


def install() -> None:
    jpype.JClass("pyboof.internal.host.Host").install(handle(_serve))
