"""How a fault in a file, or a lack of memory for it, is reported."""

import contextlib
import re
from collections.abc import Iterator

import pyarrow as pa

from pyboof._system import system

# pyarrow reports some valid files that it cannot read with the same classes as damaged ones.
_UNSUPPORTED = re.compile(r"support|implemented|[de][en]crypt|overflow|thread", re.IGNORECASE)
_ALWAYS_FITS_BYTES = 64 << 20

STREAM_IT = "Read it in pieces with iter_batches."
MAP_IT = "Copy it to a local file, which load and iter_batches map."


class Unreadable(ValueError):
    """A fault whose message names its file already."""


class TooLarge(MemoryError):
    """A lack of memory whose message names its file already."""


def _printable(error: Exception) -> str:
    """The start of pyarrow's message, which may go on to quote the file."""
    return re.split(r"[^ -~]", str(error), maxsplit=1)[0][:200]


@contextlib.contextmanager
def naming(name: str, *, is_remote: bool = False) -> Iterator[None]:
    """Makes every fault in a file's content a ValueError that names the file."""
    try:
        yield
    except (Unreadable, TooLarge):
        raise
    except MemoryError as error:
        advice = (
            "" if "iter_batches" in str(error) else " Use iter_batches, with a small batch_size."
        )
        raise TooLarge(f"cannot read {name}: {error}{advice}") from error
    except (pa.ArrowException, OSError) as error:
        if isinstance(error, OSError) and error.errno is not None:
            raise
        # A connection that fails looks the same as a file that ends early.
        may_be_valid = is_remote or isinstance(error, NotImplementedError | pa.ArrowCapacityError)
        may_be_valid = may_be_valid or bool(_UNSUPPORTED.search(str(error)))
        verdict = "pyarrow cannot decode it" if may_be_valid else "it is truncated or damaged"
        raise Unreadable(f"cannot read {name}: {verdict}. {_printable(error)}") from error
    except (ValueError, TypeError, OverflowError) as error:
        raise Unreadable(f"cannot read {name}: {error}") from error


def check_fits(size: int, what: str = "it", advice: str = STREAM_IT) -> None:
    """Refuses what the kernel would grant, only to kill the process that fills it."""
    if size <= _ALWAYS_FITS_BYTES:
        return
    limit = min(system.machine_bytes(), system.limit_on_memory())
    if size > limit:
        raise MemoryError(
            f"{what} needs at least {size:,} bytes of memory, but this process can have "
            f"{limit:,}. {advice}"
        )
