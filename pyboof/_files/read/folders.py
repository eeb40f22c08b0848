"""Works out which of the files in a folder are its data, and in what order."""

import contextlib
import errno
import json
import os
import posixpath
import re
import stat
from collections import deque
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow as pa

from pyboof._files.read import partitions
from pyboof._files.read.part import Part

_SIDECARS = (".json", ".md", ".txt", ".yaml", ".yml", ".crc", ".lock")
_HUGGING_FACE_CACHE = re.compile(r"cache-[0-9a-f]+(_\w+)?\.arrow")
_KINDS = {stat.S_IFREG: "File", stat.S_IFDIR: "Directory"}
_ABSENT = (errno.ENOENT, errno.ENOTDIR, errno.ELOOP, errno.EINVAL)  # The last is a * on Windows.
_MOST_LIST_BYTES = 64 << 20
# By the folder that holds its log: the kind of table, and its own reader's Arrow stream.
_LOGS = {
    "_delta_log": ("a Delta table", "deltalake.DeltaTable(path).scan()"),
    "metadata": ("an Iceberg table", "pyiceberg's table.scan().to_arrow_batch_reader()"),
    ".hoodie": ("a Hudi table", "daft.read_hudi(path)"),
    "_spark_metadata": ("a Spark streaming table", "spark.read.parquet(path).toArrow()"),
}


def identity_of(part: Part) -> str:
    """With forward slashes, as every path here has."""
    return Path(os.path.realpath(part.path)).as_posix() if part.is_local else part.name


class _Entry(NamedTuple):
    path: str
    kind: str
    """The name of one of pyarrow's file types, such as "File", "Directory" or "NotFound"."""
    size: int

    @property
    def name(self) -> str:
        return posixpath.basename(self.path)


def entry_at(filesystem: Any, path: str) -> _Entry:
    if filesystem.type_name != "local":
        found = filesystem.get_file_info(path)
        return _Entry(path, found.type.name, found.size)
    try:  # Not through pyarrow, which takes only names that are UTF-8.
        facts = os.stat(path)
    except OSError as error:
        if error.errno not in _ABSENT:
            raise
        return _Entry(path, "NotFound", 0)
    return _Entry(path, _KINDS.get(stat.S_IFMT(facts.st_mode), "Unknown"), facts.st_size)


def _natural(path: str) -> str:
    return re.sub(r"\d+", lambda run: run[0].zfill(40), path)


def _is_hidden(entry: _Entry) -> bool:
    is_partition = entry.kind == "Directory" and "=" in entry.name
    return entry.name.startswith("." if is_partition else (".", "_"))


class Folder:
    def __init__(self, root: Part) -> None:
        self._root, self._filesystem = root, root.filesystem
        self._base = root.path.rstrip("/")

    def parts(self) -> list[Part]:
        self._refuse_enclosing_table()
        found = [self._part(path) for path in self._files()]
        if not found:
            raise ValueError(f"the folder {self._root.name} has no data files.")
        below = [posixpath.dirname(part.path[len(self._base) :]) for part in found]
        for part, texts in zip(found, partitions.texts_of(below), strict=True):
            part.key_texts = texts
        return found

    def _part(self, path: str) -> Part:
        name = self._root.name.rstrip("/") + path[len(self._base) :]
        return Part(name, self._filesystem, path, folder=self._root.name)

    def _entries(self, folder: str) -> dict[str, _Entry]:
        from pyarrow.fs import FileSelector

        if self._root.is_local:
            names = os.listdir(f"{folder}/")
            return {name: entry_at(self._filesystem, f"{folder}/{name}") for name in names}
        listing = self._filesystem.get_file_info(FileSelector(folder or "/"))
        return {each.base_name: _Entry(each.path, each.type.name, each.size) for each in listing}

    def _files(self) -> list[str]:
        """In natural order, but for those of a folder that lists them in an order of its own."""
        found: list[tuple[str, list[str]]] = []
        # A link to a folder above this one would bring in rows of other data sets.
        seen = {above.as_posix() for above in Path(identity_of(self._root)).parents}
        queue = deque([(self._base, True)])
        while queue:
            path, is_folder = queue.popleft()
            if (identity := identity_of(self._part(path))) in seen:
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
                item = f"{path}/{entry.name}", entry.kind == "Directory"
                # Links come last, so that a file goes by its own name and partition.
                is_link = self._root.is_local and os.path.islink(item[0])
                (queue.append if is_link else queue.appendleft)(item)
        found.sort(key=lambda item: _natural(item[0]))
        return list(dict.fromkeys(path for _, files in found for path in files))

    def _data_among(self, entries: dict[str, _Entry]) -> Iterator[_Entry]:
        for name, entry in sorted(entries.items()):
            kind = entry.kind
            is_cache = "dataset_info.json" in entries and _HUGGING_FACE_CACHE.fullmatch(name)
            is_marker = kind != "Directory" and (
                name.endswith(_SIDECARS) or (kind, entry.size) == ("File", 0)
            )
            if _is_hidden(entry) or is_marker or is_cache:
                continue
            if kind not in ("File", "Directory"):
                raise ValueError(f"cannot read {entry.path}: it is a broken link, or no file.")
            yield entry

    def _refuse_table(self, folder: str, names: Iterable[str]) -> None:
        for name in _LOGS.keys() & names:
            log = f"{folder}/{name}"
            if entry_at(self._filesystem, log).kind != "Directory":
                continue
            if name != "metadata" or any(".metadata.json" in n for n in self._entries(log)):
                kind, stream = _LOGS[name]
                raise ValueError(
                    f"cannot read {self._root.name}: {folder} is {kind}, and only its log says "
                    f"which rows are current. Pass its reader's Arrow stream, such as {stream}."
                )

    def _refuse_enclosing_table(self) -> None:
        """A table's partition, or Iceberg's data folder, has stale files just as the table has."""
        folder = identity_of(self._root) if self._root.is_local else self._base
        while "=" in (name := posixpath.basename(folder)) or name == "data":
            folder = posixpath.dirname(folder)
            # The caller may have no right to look above the folder, or it may be a whole bucket.
            with contextlib.suppress(OSError, pa.ArrowInvalid):
                self._refuse_table(folder, _LOGS)

    def _own_list(self, folder: str, entries: dict[str, _Entry]) -> list[str] | None:
        """The files that Hugging Face, or a Parquet summary, says that the folder consists of."""
        if (splits := self._names_in(entries.get("dataset_dict.json"), "splits")) is not None:
            splits = [f"{folder}/{split}" for split in splits]
            return [path for split in splits for path in Folder(self._part(split))._files()]
        if (names := self._names_in(entries.get("state.json"), "_data_files")) is not None:
            for name in names:
                if name not in entries or entries[name].kind != "File":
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

    def _names_in(self, entry: _Entry | None, key: str) -> list[str] | None:
        """A JSON file's list of names in its own folder, or None if the file is another kind."""
        if entry is None or entry.kind != "File" or not 0 < entry.size <= _MOST_LIST_BYTES:
            return None
        with self._filesystem.open_input_file(entry.path) as file:
            text = file.read()
        if key.encode() not in text.replace(b"\0", b""):  # UTF-16 has zeros between the letters.
            return None
        with contextlib.suppress(ValueError, LookupError, TypeError, RecursionError):
            items = json.loads(text)[key]
            names = [item["filename"] if isinstance(item, dict) else item for item in items]
            if isinstance(items, list) and all(re.fullmatch(r"[^/\\.][^/\\]*", n) for n in names):
                return names
        raise ValueError(
            f"cannot read {self._part(entry.path).name}: it is not JSON whose {key!r} lists names "
            "in its folder. Repair it, or pass a list of the files to read."
        )
