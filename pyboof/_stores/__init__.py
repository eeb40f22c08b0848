"""The backends, by name."""

from pyboof._core.dtypes import DType
from pyboof._core.store import Backend, Store
from pyboof._stores.arrow import ArrowStore
from pyboof._stores.heap import HeapStore

BACKENDS: dict[Backend, type[Store]] = {kind.backend: kind for kind in (ArrowStore, HeapStore)}


def named(backend: object) -> type[Store]:
    if not isinstance(backend, str) or backend not in BACKENDS:
        choices = " or ".join(f'"{name}"' for name in BACKENDS)
        raise ValueError(f"there is no backend {backend!r}. Use {choices}.")
    return BACKENDS[backend]


def allocate(shape: tuple[int, ...], dtype: DType, backend: str, *, zeroed: bool = False) -> Store:
    return named(backend).allocate(shape, dtype, zeroed=zeroed)
