"""The paths and URIs that users give."""

import os
import re
from pathlib import Path
from typing import Any

_URI = re.compile(r"file:/|[A-Za-z][A-Za-z0-9+.-]+://")
_MOST_PATH_LENGTH = 4096


def is_uri(name: str) -> bool:
    return bool(_URI.match(name))


def path_name(path: Any) -> str:
    name = os.fspath(path)
    # Before decoding, which on Windows fails for most bytes.
    if len(name) > _MOST_PATH_LENGTH or (b"\0" if isinstance(name, bytes) else "\0") in name:
        raise ValueError(
            f"this {type(path).__name__} of length {len(name):,} is not a path. If it is a "
            "file's content, wrap it in io.BytesIO."
        )
    return os.fsdecode(name)


def shown(name: str) -> str:
    """A name for messages, without the password or options that a URI may hold."""
    return re.sub(r"(?<=://)[^/]*:[^/]*@|\?.*", "", name) if is_uri(name) else name


def resolve(name: str) -> tuple[Any, str]:
    """The file system of a path or URI, and the path within it, with forward slashes."""
    from pyarrow import fs  # Slow to import, so not before it is needed.

    if is_uri(name):
        return fs.FileSystem.from_uri(name)  # type: ignore[no-any-return]
    # Not abspath, which takes "link/.." for the folder that the link is in.
    return fs.LocalFileSystem(), Path(os.path.expanduser(name)).absolute().as_posix()


def local_path(path: Any) -> str:
    name = path_name(path)
    if not is_uri(name):
        return os.path.expanduser(name)
    if not name.startswith("file:"):
        raise ValueError(
            f"cannot save to {shown(name)}: only a local file can be replaced in one step. "
            "Save it locally, and upload it with pyarrow.fs.copy_files."
        )
    return resolve(name)[1]
