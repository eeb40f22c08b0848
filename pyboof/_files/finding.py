"""Works out which files a path, URI, folder, list or file object stands for."""

import contextlib
import errno
import io
import json
import os
import posixpath
import re
from collections import deque
from collections.abc import Iterable, Iterator
from pathlib import PurePosixPath
from typing import Any

import pyarrow as pa

from pyboof._files import parts
from pyboof._files.parts import Part

_SIDECARS = (".json", ".md", ".txt", ".yaml", ".yml", ".crc", ".lock")
_HUGGING_FACE_CACHE = re.compile(r"cache-[0-9a-f]+(_\w+)?\.arrow")
_MOST_LIST_BYTES = 64 << 20
# By the folder that holds its log: the kind of table, and its own reader's Arrow stream.
_LOGS = {
    "_delta_log": ("a Delta table", "deltalake.DeltaTable(path).scan()"),
    "metadata": ("an Iceberg table", "pyiceberg's table.scan().to_arrow_batch_reader()"),
    ".hoodie": ("a Hudi table", "daft.read_hudi(path)"),
    "_spark_metadata": ("a Spark streaming table", "spark.read.parquet(path).toArrow()"),
}


def find(source: Any) -> list[Part]:
    """At least one file, and none twice."""
    if isinstance(source, str | bytes | os.PathLike):
        return _at(parts.path_name(source))
    if hasattr(source, "read"):
        return [_open_file(source)]
    if not isinstance(source, Iterable) or isinstance(source, bytearray | memoryview):
        raise TypeError(
            f"cannot read from this {type(source).__name__}. Pass a path, a URI, a list of them, "
            "a binary file object such as io.BytesIO, or an Arrow stream."
        )
    found: dict[Any, Part] = {}
    for item in source:
        for part in find(item):
            found.setdefault(id(part.file) if part.file is not None else _identity(part), part)
    if not found:
        raise ValueError("the list of files is empty. Give it at least one.")
    return list(found.values())


def _open_file(file: Any) -> Part:
    name = getattr(file, "name", None)
    name = name if isinstance(name, str) else f"this {type(file).__name__}"
    if isinstance(file, io.TextIOBase):
        raise TypeError(f'cannot read {name}: it is open as text. Open it with mode "rb".')
    if not file.seekable():
        raise ValueError(
            f"cannot read {name}: it cannot seek. Save it to a file or, if it is an Arrow stream, "
            "pass pyarrow.ipc.open_stream(file)."
        )
    return Part(name, file=file)


def _identity(part: Part) -> str:
    return os.path.realpath(part.path) if part.is_local else part.name


def _at(name: str) -> list[Part]:
    filesystem, path = parts.resolve(name)
    part, kind = Part(parts.shown(name), filesystem, path), filesystem.get_file_info(path).type.name
    if kind == "NotFound" or not name:
        hint = ". For a pattern, pass the list from glob.glob" if "*" in name else ""
        raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT) + hint, part.name)
    if kind == "Directory":
        return _Folder(part).parts()
    if kind != "File":
        raise ValueError(f"cannot read {part.name}: it is not a regular file. Save it to one.")
    return [part]


def _natural(path: str) -> str:
    return re.sub(r"\d+", lambda run: run[0].zfill(40), path)


def _is_hidden(entry: Any) -> bool:
    is_partition = entry.type.name == "Directory" and "=" in entry.base_name
    return str(entry.base_name).startswith("." if is_partition else (".", "_"))


class _Folder:
    def __init__(self, root: Part) -> None:
        self._root, self._filesystem = root, root.filesystem
        self._base = root.path.rstrip("/")

    def parts(self) -> list[Part]:
        self._refuse_enclosing_table()
        found = [self._part(path) for path in self._files()]
        if not found:
            raise ValueError(f"the folder {self._root.name} has no data files.")
        if any("=" in posixpath.dirname(part.path[len(self._base) :]) for part in found):
            self._add_keys(found)
        return found

    def _part(self, path: str) -> Part:
        name = self._root.name.rstrip("/") + path[len(self._base) :]
        return Part(name, self._filesystem, path, folder=self._root.name)

    def _entries(self, folder: str) -> dict[str, Any]:
        from pyarrow.fs import FileInfo, FileSelector, FileType

        listing = self._filesystem.get_file_info(FileSelector(folder or "/"))
        entries = {entry.base_name: entry for entry in listing}
        # pyarrow leaves out broken links, which is how data looks that DVC has not fetched.
        for name in os.listdir(folder or "/") if self._root.is_local else ():
            if name not in entries and os.path.islink(path := f"{folder}/{name}"):
                entries[name] = FileInfo(path, FileType.NotFound)
        return entries

    def _files(self) -> list[str]:
        """In natural order, but for those of a folder that lists them in an order of its own."""
        found: list[tuple[str, list[str]]] = []
        # A link to a folder above this one would bring in rows of other data sets.
        seen = {str(above) for above in PurePosixPath(_identity(self._root)).parents}
        queue = deque([(self._base, True)])
        while queue:
            path, is_folder = queue.popleft()
            if (identity := _identity(self._part(path))) in seen:
                continue
            seen.add(identity)
            if not is_folder:
                found.append((path, [path]))
                continue
            entries = self._entries(path)
            self._refuse_table(path, entries)
            if (own := self._own_list(path, entries)) is not None:
                found.append((path, own))
                continue
            for entry in self._data_among(entries):
                item = f"{path}/{entry.base_name}", entry.type.name == "Directory"
                # Links come last, so that a file goes by its own name and partition.
                is_link = self._root.is_local and os.path.islink(item[0])
                (queue.append if is_link else queue.appendleft)(item)
        found.sort(key=lambda item: _natural(item[0]))
        return list(dict.fromkeys(path for _, paths in found for path in paths))

    def _data_among(self, entries: dict[str, Any]) -> Iterator[Any]:
        for name, entry in sorted(entries.items()):
            kind = entry.type.name
            is_cache = "dataset_info.json" in entries and _HUGGING_FACE_CACHE.fullmatch(name)
            is_marker = kind != "Directory" and (name.endswith(_SIDECARS) or entry.size == 0)
            if _is_hidden(entry) or is_marker or is_cache:
                continue
            if kind not in ("File", "Directory"):
                raise ValueError(f"cannot read {entry.path}: it is a broken link, or no file.")
            yield entry

    def _refuse_table(self, folder: str, names: Iterable[str]) -> None:
        for name in _LOGS.keys() & names:
            log = f"{folder}/{name}"
            if self._filesystem.get_file_info(log).type.name != "Directory":
                continue
            if name != "metadata" or any(".metadata.json" in n for n in self._entries(log)):
                kind, stream = _LOGS[name]
                raise ValueError(
                    f"cannot read {self._root.name}: {folder} is {kind}, and only its log says "
                    f"which rows are current. Pass its reader's Arrow stream, such as {stream}."
                )

    def _refuse_enclosing_table(self) -> None:
        """A table's partition, or Iceberg's data folder, has stale files just as the table has."""
        folder = _identity(self._root) if self._root.is_local else self._base
        while "=" in (name := posixpath.basename(folder)) or name == "data":
            folder = posixpath.dirname(folder)
            # The caller may have no right to look above the folder, or it may be a whole bucket.
            with contextlib.suppress(OSError, pa.ArrowInvalid):
                self._refuse_table(folder, _LOGS)

    def _own_list(self, folder: str, entries: dict[str, Any]) -> list[str] | None:
        """The files that Hugging Face, or a Parquet summary, says that the folder consists of."""
        if (splits := self._names_in(entries.get("dataset_dict.json"), "splits")) is not None:
            splits = [f"{folder}/{split}" for split in splits]
            return [path for split in splits for path in _Folder(self._part(split))._files()]
        if (names := self._names_in(entries.get("state.json"), "_data_files")) is not None:
            for name in names:
                if name not in entries or not entries[name].is_file:
                    listing = self._part(f"{folder}/state.json").name
                    raise ValueError(f"cannot read {listing}: its file {name!r:.80} is missing.")
            return [f"{folder}/{name}" for name in names]
        if "_metadata" in entries:
            import pyarrow.dataset as ds

            # Some writers leave a summary that names no files.
            with contextlib.suppress(pa.ArrowException, OSError):
                summary = ds.parquet_dataset(f"{folder}/_metadata", filesystem=self._filesystem)
                return sorted(summary.files, key=_natural) or None
        return None

    def _names_in(self, entry: Any, key: str) -> list[str] | None:
        """A JSON file's list of names in its own folder, or None if the file is another kind."""
        if entry is None or not entry.is_file or not 0 < entry.size <= _MOST_LIST_BYTES:
            return None
        with self._filesystem.open_input_file(entry.path) as file:
            text = file.read()
        if key.encode() not in text.replace(b"\0", b""):  # UTF-16 has zeros between the letters.
            return None
        with contextlib.suppress(ValueError, LookupError, TypeError, RecursionError):
            items = json.loads(text)[key]
            names = [item["filename"] if isinstance(item, dict) else item for item in items]
            if isinstance(items, list) and all(re.fullmatch(r"[^/.][^/]*", n) for n in names):
                return names
        raise ValueError(
            f"cannot read {self._part(entry.path).name}: it is not JSON whose {key!r} lists names "
            "in its folder. Repair it, or pass a list of the files to read."
        )

    def _add_keys(self, found: list[Part]) -> None:
        import pyarrow.dataset as ds

        options = ds.FileSystemFactoryOptions(self._base, ds.HivePartitioning.discover())
        paths = [part.path for part in found]
        # With no fragment inspected, no file is opened, so the format does not matter.
        factory = ds.FileSystemDatasetFactory(self._filesystem, paths, ds.IpcFileFormat(), options)
        try:
            schema = factory.inspect(fragments=0)
        except pa.ArrowInvalid:
            return  # Every value of some key is null, which gives it no type.
        for part, fragment in zip(found, factory.finish(schema).get_fragments(), strict=True):
            values = ds.get_partition_keys(fragment.partition_expression)
            part.keys = {key.name: pa.scalar(values.get(key.name), key.type) for key in schema}
