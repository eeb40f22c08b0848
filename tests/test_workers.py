"""PythonWorkers, under plain `java`. test_values.py runs its calls through them too."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import java_build
import psutil
import pytest
from support import SLOWNESS, environment, run
from support.called_from_java.in_workers import is_running
from support.systems import IS_WINDOWS, needs_fork, needs_signals, not_on_windows, only_on_linux
from test_plain_java import OWN, classpath, java

WRAPPER = f"""#!/bin/sh
echo >> starts
echo "Something prints as Python starts."
if [ -e broken ]; then echo "it is broken" >&2; exit 1; fi
if [ -e doomed ] && [ "$1" = -c ]; then rm doomed; kill -9 $$; fi
exec {sys.executable} "$@"
"""


@pytest.fixture
def command(tmp_path):
    wrapper = tmp_path / "python"
    wrapper.write_text(WRAPPER)
    wrapper.chmod(0o700)
    python = sys.prefix if IS_WINDOWS else wrapper
    for name in ("shm", "temporary"):
        (tmp_path / name).mkdir()

    def make(method, count, *options, release=17, bundles=()):
        folders = [f"-Dpyboof.shm={tmp_path}/shm", f"-Djava.io.tmpdir={tmp_path}/temporary"]
        program = ["Workers", method, str(count), python]
        return [
            *java(release),
            *folders,
            f"-Dslowness={SLOWNESS}",
            *options,
            *classpath(*bundles),
            *program,
        ]

    return make


def leftovers(folder):
    """Windows cannot remove a folder until the last mapping of its files has ended."""
    found = [*folder.glob("shm/**/*"), *folder.glob("temporary/pyboof*")]
    return [path for path in found if not (IS_WINDOWS and path.is_dir())]


def passes(command, folder, **options):
    done = run(command, cwd=folder, **OWN, **options)
    assert (done.stdout, leftovers(folder)) == ("passed\n", [])
    return done


@pytest.mark.parametrize(
    ("method", "count"),
    [
        *[("objects", 2), ("droppedObjectsAreFreedUnasked", 1), ("order", 1), ("memory", 2)],
        *[("deaths", 1), ("stopping", 1), ("restarting", 2), ("badRestarts", 1)],
        *[("timeoutsLeaveLoggingUsable", 1), ("aModuleThatCrashedIsTriedAgain", 1)],
        *[("brokenLoggingCostsNoWorker", 1), ("waitsHaveADeadlineThatCannotOverflow", 1)],
        pytest.param("anIdlePoolKeepsTheThreadThatStopsCalls", 1, marks=pytest.mark.slow),
        pytest.param(
            "aModuleThatGetsItsWorkersKilledCostsLaterOnesOneTry",
            1,
            marks=not_on_windows("has no SIGKILL"),
        ),
        pytest.param("signalsAndForks", 1, marks=only_on_linux("/proc/self/fd")),
        pytest.param("startFailures", 1, marks=not_on_windows("runs no shell script as Python")),
        pytest.param("aDeletedFolderIsNamed", 1, marks=not_on_windows("keeps a mapped file")),
        pytest.param("aForkKeepsItsArguments", 1, marks=needs_fork),
        pytest.param("aStuckFinalizerCostsOnlyItsWorker", 1, marks=pytest.mark.stress),
    ],
)
def test_workers(command, tmp_path, method, count):
    passes(command(method, count), tmp_path, PYTHONDONTWRITEBYTECODE="")


@only_on_linux("/proc")
def test_a_worker_is_killed_though_java_had_no_files_left(command, tmp_path):
    """On Java 25, since 17 and 21 can close a standard stream when they fail to start a process."""
    limited = ["sh", "-c", 'ulimit -n 200; exec "$@"', "sh"]
    passes([*limited, *command("aKillNeedsNoFreeFile", 1, release=25)], tmp_path)


@pytest.mark.slow
@pytest.mark.parametrize(
    "method",
    [
        pytest.param("aFullHeapCancelsNoTimeout", marks=pytest.mark.stress),
        "aFullHeapCostsNoWorker",
        "aResultIsUnmappedInAFullHeap",
        "aReaderStaysFailedAfterAnError",
        "aResultThatFailsLeavesNoFiles",
    ],
)
def test_running_out_of_memory(command, tmp_path, method):
    limits = ["-Xmx48m", "-XX:MaxDirectMemorySize=8m", "--add-opens=java.base/java.nio=ALL-UNNAMED"]
    passes(command(method, 1, *limits), tmp_path, timeout=60)


@pytest.mark.slow
@pytest.mark.parametrize("host", ["process", "worker"])
def test_the_first_timeout_outlasts_a_full_heap(host, tmp_path):
    options = ["-Xmx16m", f"-Dpyboof.shm={tmp_path}", *classpath()]
    done = run([*java(17), *options, "FirstTimeout", host], **OWN)
    assert done.stdout == "ended\n"


def test_the_jvm_loads_nothing_native_and_gets_pythons_output(command, tmp_path):
    said = passes(command("isolation", 1, release=25), tmp_path).stderr
    assert said == "printed \0 and more\n" + "x" * 200_000 + "\n"


@pytest.mark.parametrize(("release", "options"), [(17, ["-XX:+UseShenandoahGC"]), (25, [])])
def test_separate_wraps_of_the_same_bytes_are_refused(command, tmp_path, release, options):
    program = command("separateWraps", 1, *options, release=release, bundles=["jna"])
    assert passes(program, tmp_path).stderr == ""


@pytest.mark.stress
@only_on_linux("vm.max_map_count")
def test_the_limit_on_mappings_is_an_exception_and_no_abort(command, tmp_path):
    if int(Path("/proc/sys/vm/max_map_count").read_text()) > 100_000:
        pytest.skip("this system's limit would take too long to reach")
    passes(command("tooManyMappingsAreRefused", 1), tmp_path, timeout=240)


def test_tables_stream_and_can_go_back_to_their_worker(command, tmp_path):
    passes(command("tables", 1, *java_build.ARROW_FLAGS), tmp_path)


@only_on_linux("prlimit")
def test_no_room_in_shared_memory_is_an_exception_with_the_fix(command, tmp_path):
    passes(["prlimit", f"--fsize={8 << 20}", *command("noRoom", 1)], tmp_path)


def test_every_call_is_right_or_fails_while_workers_are_killed(command, tmp_path, repeats):
    passes(command("randomKills", 3, f"-Dseconds={3 + repeats(30)}"), tmp_path)


def started(command, folder, **options):
    pipes = {"stdout": subprocess.PIPE, "text": True}
    return subprocess.Popen(command, cwd=folder, env=environment(), **pipes, **options)


def await_nothing_left(folder, processes=()):
    """pytest's own time limit ends a wait that never does."""
    while any(map(is_running, processes)) or leftovers(folder):
        time.sleep(0.05)


def test_nothing_outlives_a_jvm_that_is_killed_during_a_call(command, tmp_path):
    with started(command("outlive", 2), tmp_path) as jvm:
        try:
            idle_workers_child = int(jvm.stdout.readline())
            left = [child.pid for child in psutil.Process(jvm.pid).children(recursive=True)]
            assert (idle_workers_child in left, len(left) >= 4) == (True, True)
            assert len([*tmp_path.glob("shm/*/tensor*")]) == 1
        finally:
            jvm.kill()
    await_nothing_left(tmp_path, left)


@needs_signals
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_terminals_signals_are_javas_so_that_a_hook_can_drain_calls(command, tmp_path, number):
    with started(command("drain", 1), tmp_path, start_new_session=True) as jvm:
        try:
            assert jvm.stdout.readline() == "up\n"
            os.killpg(jvm.pid, number)  # To the whole group, as a terminal does.
            assert (jvm.stdout.read(), jvm.wait()) == ("drained\n", 128 + number)
        finally:
            jvm.kill()
    await_nothing_left(tmp_path)
