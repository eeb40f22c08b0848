"""The native module, which owns every JNI reference, pin and loan."""

from collections.abc import Callable
from types import FrameType
from typing import Any, Self

from pyboof._core.dtypes import Array, DType

class Held:
    """A Java object that any thread may drop. `on_drop` is called then, if the JVM still runs.

    `take` is called first, for what `on_drop` is to undo.
    """

    def __new__(
        cls,
        java_object: Any,
        on_drop: Callable[[], object] = ...,
        take: Callable[[], object] = ...,
        /,
    ) -> Self: ...
    def get(self) -> Any:
        """The object. Raises if the JVM may not be called."""

class HeapView:
    """One view of a Java array. A view of a small array may give its pin up between uses."""

    @property
    def array(self) -> Array: ...
    @property
    def shape(self) -> tuple[int, ...]: ...
    @property
    def dtype(self) -> DType: ...
    @property
    def has_stock_tensor(self) -> bool: ...
    @property
    def fits_stock_layers(self) -> bool: ...
    def derive(self, view: Array, /) -> Self: ...
    def to_java(self) -> Any:
        """A stock tensor: the last one again, unless Java has changed its fields."""

    def other_than_stock(self) -> Any:
        """For a subclass to define: what Java gets for a view that no stock tensor can be."""

def set_import_hooks(
    *,
    require_jvm: Callable[[], object],
    object_class: type,
    array_class: type,
    heap_store: type[HeapView],
    tensor_classes: tuple[type | None, ...],
    as_tensor: Callable[[Any], object],
) -> None:
    """See pyboof/_bridge/hooks.py."""

def set_value_hooks(
    *, plain_form: list[Any], content_form: list[Any], from_tagged: Callable[[int, Any], object]
) -> None: ...
def set_jvm_hooks(
    *,
    attach: Callable[[], object],
    give: Any,
    keep: Any,
    fetch: Any,
    stock_tensor: Any,
    arrow_tensor: Any,
    new_array: Any,
    to_java: Callable[[Any, tuple[Any, ...], Held], Any],
    to_exception: Callable[[BaseException], Any],
    collect_python: Callable[[], object],
    collect_to_cap: Any,
    report_memory: Callable[[tuple[int, bool]], None],
    descend: Callable[[int], object],
    watch: Callable[[FrameType | None], None],
) -> None:
    """See pyboof/_bridge/hooks.py. From here on the module takes the JVM to be ready."""

def decode(encoded: bytes, sides: tuple[Any, ...], /) -> Any:
    """The value that Encoder.java has written. The bytes are trusted."""

def encode(value: object, form: list[Any], /) -> tuple[bytes, list[Any] | None]:
    """A value's bytes, and its sides if it has any."""

def start_watcher(
    requests: int, replies: int, jvm_process: int, status: object, one: bytes, other: bytes, /
) -> None:
    """Takes a worker's two pipes, its JVM, its status words, and its pool's two folders."""

def clean_up_for_jvm() -> None: ...
def is_delicate(frame: FrameType, /) -> bool: ...
def is_any_call_late() -> bool: ...
def raise_if_late() -> None: ...
def copy_under(array: Array, /) -> Held | None:
    """The ArgumentCopy.java that an ndarray lies in, if any."""

def fresh_values(store: Any, /) -> Array:
    """A store's `_values`, with Java's changes if they are a copy whose original Java has."""

def share(java_object: Any, /) -> Any:
    """A Java object's elements, after Java has checked its fields.

    Gives a HeapView where they fit the "jvm" backend, and otherwise an ndarray; the shape, the
    dtype and the reason, if they can only be copied; or None if the object has no elements.
    """

def shared_tensor(data: object, /) -> Any:
    """A Tensor, if this is a Java object other than an array and can be shared, and else None."""

def new_array(element_type: int, shape: tuple[int, ...], /) -> Any:
    """A HeapView of zeros in a new Java array, or None if the heap needs collecting first."""

def share_result(action: Callable[[], object], /) -> Any:
    """As `share`, for whatever the action has Java send."""

def lend(array: Array, /) -> Any:
    """An ArrowTensor on an ndarray's memory, which lives until Java's collector lets go of it."""

def send_region(array: Array, method: Any, argument: Any, /) -> Any:
    """Calls a Java method, which takes the ndarray's place in a Java array from the parcel.

    Gives the method's result, or None if the ndarray lies in no Java array.
    """

class Buffer:
    """Offers the array of a subclass's `_store` through the buffer protocol."""
    def __buffer__(self, flags: int) -> memoryview: ...

def new_handle(python_object: object, /) -> int:
    """A reference for Handle.java to take over."""

def on_collection(phase: str, info: dict[str, int], /) -> None:
    """For `gc.callbacks`: tells Java now and then how large the process has grown."""

def malloc_bytes() -> int:
    """How much of malloc's memory is in use."""

def call_again_on_error(function: Callable[..., object], /, *arguments: Any) -> Any:
    """If the call raises, this makes it once more, and then raises the first exception.

    Ctrl-C or a timeout, however often, is instead put off until the thread next runs Python code.
    """

def instances_of(types: tuple[type, ...], /) -> list[Any]:
    """Every object of exactly these types that Python's collector knows."""

def drop_idle_pins() -> None: ...
def close() -> None: ...
def pause_for_fork() -> None: ...
def resume_in_parent() -> None: ...
def resume_in_child() -> None: ...
def close_in_child() -> None: ...
def detach_thread() -> bool: ...
def is_closed() -> bool: ...
def is_forked_child() -> bool: ...
def save_signals() -> None: ...
def restore_signals() -> None: ...
def jvm_handles(signal_number: int, /) -> bool: ...
