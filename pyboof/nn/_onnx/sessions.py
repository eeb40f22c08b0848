"""onnxruntime sessions: their options, and their failures as Python's own errors."""

import ctypes
import os
from collections.abc import Callable
from typing import Any, Literal, NamedTuple

from pyboof._shape import as_int
from pyboof.nn._onnx import packages

_PROVIDERS = {"cpu": "CPUExecutionProvider", "cuda": "CUDAExecutionProvider"}
_SIDE_FILES = "session.model_external_initializers_file_folder_path"
# In onnxruntime 1.32, each breaks a model in onnx_cases.py.
_UNSOUND_OPTIMIZERS = (
    "DivMulFusion;FuseReluClip;GatherToSliceFusion;LayerNormFusionL1;LayerNormFusionL2;"
    "MatmulTransposeFusion;NoopElimination;SimplifiedLayerNormFusion"
)
_NO_LOCALE = (
    " Or export the model for a locale that is here, as with skl2onnx's "
    'options={TfidfVectorizer: {"locale": "C.UTF-8"}}.'
)
_FATAL_ONLY = 4  # Failures are raised, so onnxruntime need not log them as well.
_leak = ctypes.PYFUNCTYPE(None, ctypes.py_object)(("Py_IncRef", ctypes.pythonapi))


class ForkGuard:
    """A forked child has none of a session's threads, and crashes if it tries to end them."""

    def __init__(self, session: Any) -> None:
        self._session, self._process = session, os.getpid()

    def __del__(
        self, process: Callable[[], int] = os.getpid, leak: Callable[[Any], None] = _leak
    ) -> None:
        # The functions are parameters because the module's names may be gone at exit.
        if self._process != process():
            leak(self._session)


class NoKernel(ValueError):
    """onnxruntime knows an operator, but not for this element type."""


class RunFailed(ValueError):
    """onnxruntime could not run a model on some values."""


Device = Literal["cpu", "cuda"]


class Options(NamedTuple):
    device: Device = "cpu"
    threads: int | None = None


def checked_options(device: Device, threads: int | None) -> Options:
    if threads is not None and not 1 <= (threads := as_int(threads, "threads")) <= 1024:
        raise ValueError(f"threads must be 1 or more, and at most 1024, but got {threads}.")
    if not isinstance(device, str) or device not in _PROVIDERS:
        raise ValueError(f'there is no device {device!r}. Use "cpu" or "cuda".')
    if (
        device != "cpu"
        and _PROVIDERS[device] not in packages.onnxruntime().get_available_providers()
    ):
        raise RuntimeError(
            f'device="{device}" needs the package onnxruntime-gpu, in place of onnxruntime: '
            "pip uninstall onnxruntime && pip install onnxruntime-gpu"
        )
    return Options(device, threads)


def open_session(serialised: bytes, options: Options, folder: str | None = None) -> Any:
    """`folder` has the model's side files, if its weights are not inside it."""
    onnxruntime, provider = packages.onnxruntime(), _PROVIDERS[options.device]
    settings = onnxruntime.SessionOptions()
    settings.intra_op_num_threads = options.threads or 0
    settings.log_severity_level = _FATAL_ONLY
    settings.add_session_config_entry(
        "optimization.disable_specified_optimizers", _UNSOUND_OPTIMIZERS
    )
    if folder is not None:
        settings.add_session_config_entry(_SIDE_FILES, folder)
    try:
        session = onnxruntime.InferenceSession(
            serialised, settings, providers=[provider], enable_fallback=False
        )
    except onnxruntime.capi.onnxruntime_pybind11_state.NotImplemented as error:
        raise NoKernel(f"onnxruntime lacks a kernel: {error}") from None
    except Exception as error:
        raise failure(error) from None
    # Where a provider's libraries do not load, onnxruntime carries on with the CPU.
    if provider not in session.get_providers():
        raise RuntimeError(
            f'device="{options.device}" did not start. Check the driver, and that CUDA and cuDNN '
            "are the versions that the package onnxruntime-gpu was built for."
        )
    return session


def failure(error: Exception) -> Exception:
    """onnxruntime's errors derive straight from `Exception`, and only their text differs."""
    if isinstance(error, MemoryError) or "Failed to allocate memory" in str(error):
        return MemoryError(f"onnxruntime is out of memory. Use smaller batches. {error}")
    advice = _NO_LOCALE if "construct locale" in str(error) else ""
    return RunFailed(f"onnxruntime cannot run the model: {error}{advice}")
