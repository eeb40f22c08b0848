"""The one JVM of this process: started or joined on first use."""

import os
import threading
import warnings
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import jpype

from pyboof._jvm.jni import Jni
from pyboof._jvm.process import classpath as installed
from pyboof._jvm.process import launch, signals, support
from pyboof._jvm.process.life import life
from pyboof._jvm.sharing.ledger import Ledger
from pyboof._jvm.sharing.port import Port

PathLike = str | os.PathLike[str]

_IDLE_REGIONS = 16


class Runtime:
    def __init__(self) -> None:
        self.machine = support.inspect_machine()
        self.refusal = support.refusal(self.machine)
        """Why this JVM cannot share its heap, or None if it can."""
        self.jni = Jni()
        self.ports = [Port(self.jni)]
        """Idle ports. A hand-off takes one and puts it back, so threads never share one."""
        self.pinned_regions = Ledger(_IDLE_REGIONS)
        self.pinned_bytes = Ledger(self.machine.heap_bytes // 8)

    def take_port(self) -> Port:
        try:
            return self.ports.pop()
        except IndexError:
            return Port(self.jni)


on_start: list[Callable[[], None]] = []
"""What the layers above set up in Java, once pyboof's classes are there."""

_runtime: Runtime | None = None
_starting = threading.RLock()


def _entries(classpath: PathLike | Iterable[PathLike]) -> list[Path]:
    items = [classpath] if isinstance(classpath, str | os.PathLike) else classpath
    entries: list[Path] = []
    for item in items:
        for entry in map(Path, filter(None, os.fspath(item).split(os.pathsep))):
            place = entry.parent if entry.name == "*" else entry
            if not place.exists():
                raise FileNotFoundError(f"the class path names {place}, which does not exist.")
            entries += sorted(place.glob("*.jar")) if entry.name == "*" else [entry]
    return [entry.absolute() for entry in entries]


def _join(entries: list[Path]) -> None:
    """Adds to the class path of a JVM that is already running."""
    if (version := jpype.getJVMVersion())[0] < 17:
        raise RuntimeError(f"the running JVM is Java {version[0]}. Use Java 17 or later.")
    for entry in entries:
        jpype.addClassPath(entry)


def start(
    options: tuple[str, ...] = (),
    classpath: PathLike | Iterable[PathLike] = (),
    java_home: PathLike | None = None,
) -> Runtime:
    global _runtime
    for option in options:
        if not isinstance(option, str) or not option.startswith("-"):
            raise ValueError(f'{option!r} is not a JVM option. Give strings such as "-Xmx4g".')
    entries = _entries(classpath)
    if _runtime is not None or life.ended:
        life.check()
    with _starting:
        if _runtime is None:
            entries += installed.jars()
        if not jpype.isJVMStarted():
            launch.launch(options, entries, java_home)
        else:
            if options or java_home:
                warnings.warn(
                    f"the JVM is already running, so {[*options, java_home][0]!r} has no effect. "
                    "Call start_jvm before anything else that uses Java.",
                    RuntimeWarning,
                    stacklevel=3,
                )
            _join(entries)
        if _runtime is None:
            life.begin()
            attached = Runtime()
            for action in on_start:
                action()
            signals.rescue_interrupts()
            _runtime = attached
        return _runtime


def runtime() -> Runtime:
    """The running JVM, with pyboof's classes in it. Raises if it may not be called."""
    if _runtime is None:
        return start()
    life.check()
    return _runtime


def java_class(name: str) -> Any:
    runtime()
    return jpype.JClass(name)
