"""Which JVMs can keep an array pinned.

The JNI specification allows only short pins, and a trial proves nothing: the JVMs that fail do so
at some later collection, by hanging or by moving the array. So this is a list of the release
lines in which pins were measured to hold. `make soak` is the test for adding another.
"""

from typing import Any, NamedTuple

import jpype

_COLLECTORS = ("G1", "Shenandoah", "Serial", "Parallel", "Z", "Epsilon")
# The first qualified update of each release line. G1 before 25.0.3 can move a pinned array, and a
# later line may lack that fix in its first builds.
_QUALIFIED = {
    ("G1", 25): (25, 0, 3),
    ("Shenandoah", 17): (17, 0, 15),
    ("Shenandoah", 25): (25, 0, 3),
}
_FIX = (
    "Let pyboof start its bundled Java with the default collector, or run Java 25.0.3 or a later "
    "25 with G1, or Java 17.0.15 or a later 17 with -XX:+UseShenandoahGC."
)


class Machine(NamedTuple):
    name: str
    home: str
    version: tuple[int, int, int]
    collector: str
    checks_jni: bool
    heap_bytes: int
    region_bytes: int


def _option_reader() -> Any:
    try:
        factory = jpype.JClass("java.lang.management.ManagementFactory")
        return factory.getPlatformMXBean(jpype.JClass("com.sun.management.HotSpotDiagnosticMXBean"))
    except (TypeError, jpype.JException):
        return None  # Not HotSpot, or a runtime without the management modules.


def inspect_machine() -> Machine:
    reader = _option_reader()

    def option(name: str) -> str:
        try:
            return "" if reader is None else str(reader.getVMOption(name).getValue())
        except jpype.JException:
            return ""

    runtime, system = jpype.JClass("java.lang.Runtime"), jpype.JClass("java.lang.System")
    version, heap = runtime.version(), int(runtime.getRuntime().maxMemory())
    collector = next((name for name in _COLLECTORS if option(f"Use{name}GC") == "true"), "unknown")
    if collector == "Shenandoah" and (mode := option("ShenandoahGCMode")) != "satb":
        collector = f"Shenandoah ({mode})"
    # Shenandoah does not report its region size, but aims at 2048 regions of 256 KiB to 32 MiB.
    estimate = min(max(1 << (heap // 2048).bit_length() >> 1, 256 << 10), 32 << 20)
    return Machine(
        name=str(system.getProperty("java.vm.name")),
        home=str(system.getProperty("java.home")),
        version=(int(version.feature()), int(version.interim()), int(version.update())),
        collector=collector,
        checks_jni=option("CheckJNICalls") == "true",
        heap_bytes=heap,
        region_bytes=int(option("G1HeapRegionSize")) if collector == "G1" else estimate,
    )


def refusal(machine: Machine) -> str | None:
    """Why this JVM cannot share its heap and what to do about it, or None if it can."""
    if machine.checks_jni:
        return "-Xcheck:jni makes the JVM hand out copies of its arrays. Remove that option."
    first = _QUALIFIED.get((machine.collector, machine.version[0]))
    if first is None or machine.version < first:
        return (
            f"Java {'.'.join(map(str, machine.version))} with the {machine.collector} collector is "
            f"not known to keep a pinned array in place without hanging. {_FIX}"
        )
    return None
