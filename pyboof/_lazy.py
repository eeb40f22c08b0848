"""Deferred imports, which keep JPype and the file readers out of `import pyboof`."""

import importlib
import importlib.machinery
import sys
from collections.abc import Sequence
from types import ModuleType
from typing import Any

AFTER_ATTACH: list[str] = []
"""Modules whose `install()` runs once pyboof's classes are in a JVM."""


class Deferred:
    """Stands for a module, and imports it when a name in it is first used."""

    def __init__(self, module: str) -> None:
        self.__module = module

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        value = getattr(importlib.import_module(self.__module), name)
        setattr(self, name, value)
        return value


class _ImportWatcher:
    """Finds nothing itself: it adds a step to the loading of one module, and then leaves."""

    def __init__(self, watched: str, followers: Sequence[str]) -> None:
        self._watched, self._followers = watched, followers

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> importlib.machinery.ModuleSpec | None:
        if name != self._watched:
            return None
        others = (
            finder
            for finder in sys.meta_path
            if finder is not self and hasattr(finder, "find_spec")
        )
        spec = next(filter(None, (finder.find_spec(name, path, target) for finder in others)), None)
        if spec is not None and spec.loader is not None:
            spec.loader = _FollowedLoader(spec.loader, self)  # type: ignore[assignment]
        return spec

    def finish(self) -> None:
        # A new list, because another thread may be walking the old one.
        if self in sys.meta_path:
            sys.meta_path = [finder for finder in sys.meta_path if finder is not self]
        for follower in self._followers:
            importlib.import_module(follower)


class _FollowedLoader:
    def __init__(self, loader: Any, watcher: _ImportWatcher) -> None:
        self._loader, self._watcher = loader, watcher

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    def exec_module(self, module: ModuleType) -> None:
        self._loader.exec_module(module)
        self._watcher.finish()


def import_after(watched: str, *followers: str) -> None:
    """Imports the followers as soon as anyone has imported `watched`."""
    watcher = _ImportWatcher(watched, followers)
    if watched in sys.modules:
        watcher.finish()
    else:
        sys.meta_path.insert(0, watcher)
