"""What each operating system does in its own way, through what users see of it."""

import os
import re
import subprocess
import sys
import zipfile
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import psutil
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from java_build import PACKAGED, VERSION, jdk_tool, path_of
from support import (
    PYBOOF,
    ROOT,
    SLOWNESS,
    assert_same,
    collect,
    environment,
    java,
    run,
    run_script,
    script,
)
from support.ipc_files import files
from support.systems import IS_WINDOWS, not_under
from test_examples import blocks
from test_plain_java import OWN, classpath
from test_plain_java import java as java_command

import pyboof as pb
from pyboof._jvm.native import _native
from pyboof._system import system

VALUES = np.arange(6.0)


def test_the_count_of_mallocs_memory_follows_arrays():
    before = _native.malloc_bytes()
    arrays = [np.ones(size, "uint8") for size in [48 << 20, *[16 << 10] * 1024]]
    assert _native.malloc_bytes() - before > 60 << 20
    arrays.clear()
    assert _native.malloc_bytes() - before < 16 << 20


def test_more_memory_than_the_machine_has_is_refused():
    assert 1 << 28 < system.machine_bytes() <= psutil.virtual_memory().total
    with pytest.raises(MemoryError, match="this machine has"):
        pb.zeros(system.machine_bytes() + 1, "uint8")


def test_every_spelling_of_a_path(tmp_path, monkeypatch):
    (folder := tmp_path / "é 1" / "year=2024").mkdir(parents=True)
    pb.save(path := folder / "a.arrow", VALUES)
    monkeypatch.chdir(tmp_path)
    near = path.relative_to(tmp_path)
    with_drive = [f"{path.drive}{near}", str(path).lower(), str(path).removeprefix(path.drive)]
    for name in [path, near, path.as_posix(), path.as_uri(), *with_drive * IS_WINDOWS]:
        assert_same(pb.load(name), VALUES)
    for name in (folder.parent, f"{folder.parent}{os.sep}", "é 1", "."):
        assert pb.load(name, "year").tolist() == [2024] * 6
    assert len(pb.load([path, near, folder])) == 6


def test_a_partition_of_a_delta_table_is_refused(tmp_path):
    for name in ("_delta_log", "day=1"):
        (tmp_path / name).mkdir()
    pq.write_table(pa.table({"x": [1]}), tmp_path / "day=1" / "stale.parquet")
    with pytest.raises(ValueError, match="a Delta table"):
        pb.load(tmp_path / "day=1")


@pytest.mark.parametrize("language", ["Python", "Java"])
def test_a_mapped_file_is_replaced_or_the_error_says_why_not(tmp_path, language):
    def save():
        if language == "Python":
            pb.save(path, -VALUES)
        else:
            files().write(path, pb.tensor(-VALUES).to_java())

    pb.save(path := tmp_path / "a.arrow", VALUES)
    mapped = pb.load(path)
    if IS_WINDOWS:
        with pytest.raises((OSError, java("java.io.IOException")), match="open or mapped"):
            save()
        assert os.listdir(tmp_path) == [path.name]
    else:
        save()
    assert_same(mapped, VALUES)
    del mapped
    collect()
    save()
    assert_same(pb.load(path), -VALUES)


def test_a_jvm_that_cannot_start_leaves_python_running():
    source = """
        vectors = "--add-modules=jdk.incubator.vector"
        for option, said in [("-Xmx1k", "-Xmx1k"), (vectors, "java_home")]:
            with pytest.raises(ValueError, match=said):
                pb.start_jvm(option)
        assert pb.zeros(1, backend="jvm").tolist() == [0]
    """
    run_script(source)


def test_ctrl_c_ends_a_wait_in_either_language():
    source = """
        import ctypes, signal
        def press():
            time.sleep(1)
            if sys.platform == "win32":
                ctypes.windll.kernel32.GenerateConsoleCtrlEvent(signal.CTRL_C_EVENT, 0)
            else:
                os.kill(os.getpid(), signal.SIGINT)
        pb.start_jvm()
        for wait in (lambda: time.sleep(600), lambda: java("java.lang.Thread").sleep(600_000)):
            with pytest.raises(KeyboardInterrupt):
                threading.Thread(target=press).start()
                wait()
    """
    flags = getattr(subprocess, "CREATE_NEW_CONSOLE", 0)  # So that nothing else gets it.
    assert (
        subprocess.run(
            script(source), env=environment(), creationflags=flags, timeout=120 * SLOWNESS
        ).returncode
        == 0
    )


def test_python_threads_leave_the_jvm_while_java_threads_start():
    run_script(
        """
        pb.start_jvm()
        Thread, seen, own = jpype.JClass("java.lang.Thread"), [], threading.local()

        def use_java():
            own.tensor = pb.zeros(3, backend="jvm")  # It is freed as the thread ends.
            seen.append(Thread.currentThread())
            for _ in range(3):
                Thread().start()

        def come_and_go():
            for _ in range(50):
                (brief := threading.Thread(target=use_java)).start()
                brief.join()

        threads = [threading.Thread(target=come_and_go) for _ in range(4)]
        for step in (threading.Thread.start, threading.Thread.join):
            for thread in threads:
                step(thread)
        assert len(seen) == 200
        for each in seen:
            each.join()
        """,
        timeout=30,
    )


def test_a_thread_leaves_the_jvm_after_all_that_it_holds_and_without_the_gil():
    run_script(
        """
        import contextvars
        from pyboof._jvm.process.threads import detach_as_they_end

        pb.start_jvm()
        if sys.platform != "win32":  # Only Windows needs it, but it is the same code.
            detach_as_they_end()
        lang, held, own, turn = jpype.java.lang, [], threading.local(), threading.Barrier(2)

        def hold(seen):
            own.item, other = lang.Object(), lang.Object()
            contextvars.ContextVar("other").set(other)
            held.extend(map(lang.ref.WeakReference, [own.item, other]))
            seen.append(lang.Thread.currentThread())
            turn.wait()
            turn.wait()

        for _ in range(10):
            threading.Thread(target=hold, args=[seen := []]).start()
            turn.wait()
            with jpype.synchronized(seen[0]):
                turn.wait()
                time.sleep(0.02)
            seen[0].join()
        lang.System.gc()
        assert [each.get() for each in held] == [None] * 20

        class Copying:
            def __del__(self):
                held.append(contextvars.copy_context())

        main = lang.Thread.currentThread()
        (brief := threading.Thread(target=lambda: setattr(own, "item", Copying()))).start()
        brief.join()
        while len(held) == 20:
            time.sleep(0.01)
        held.clear()
        assert main.isAlive()
        """,
        timeout=30,
    )


def test_java_finds_the_python_of_an_active_environment():
    command = [*java_command(), *classpath(), "Hosting", "print", "hosted:own_programs"]
    assert run(command, VIRTUAL_ENV=sys.prefix).stdout == f"[{sys.prefix}, 4.0]\n"


def test_a_python_that_is_too_slow_is_not_called_broken():
    command = [
        *java_command(),
        "-Dpyboof.startSeconds=0",
        *classpath(),
        "Hosting",
        "print",
        "os:getpid",
    ]
    assert "took over 0 s" in run(command, code=1, **OWN).stderr


@pytest.mark.parametrize("way", ["folder", "settings", "variable", "default"])
def test_the_jar_is_installed_for_maven(tmp_path, way):
    home = {"MAVEN_OPTS": f'-Duser.home="{tmp_path}"', "MAVEN_ARGS": ""}
    repository = tmp_path / (".m2/repository" if way == "default" else "a repository")
    if way == "variable":
        home["MAVEN_OPTS"] = f'-Xmx1g "-Dmaven.repo.local={repository}"'
    if way == "settings":
        (tmp_path / ".m2").mkdir()
        (tmp_path / ".m2/settings.xml").write_text(
            '<settings xmlns="urn:maven"><localRepository>${user.home}/a repository'
            "</localRepository></settings>"
        )
    run([*PYBOOF, "maven", *[repository] * (way == "folder")], **home)
    stem = repository / f"pyboof/pyboof/{VERSION}/pyboof-{VERSION}"
    assert Path(f"{stem}.jar").read_bytes() == (PACKAGED / "pyboof.jar").read_bytes()
    assert "pyboof/Python.java" in zipfile.ZipFile(f"{stem}-sources.jar").namelist()
    required = ElementTree.parse(f"{stem}.pom").find("{*}dependencies")[0]
    assert [part.text for part in required][:2] == ["org.deepboof", "main"]


def test_a_small_stack_is_replaced_or_warned_of():
    command = [*java_command(), "-Xss1m", *classpath(), "Hosting", "print", "os:getpid"]
    assert ("Run Java with -Xss8m" in run(command, **OWN).stderr) == (sys.platform != "linux")


def test_the_readmes_examples(tmp_path):
    """As they are given there: the Java one under plain `java`, with the installed jars."""
    readme = ROOT / "README.md"
    assert run_script("\n".join(blocks(readme, "python")), prelude="", cwd=tmp_path).stderr == ""
    (source,) = blocks(readme, "java")
    (tmp_path / "Hello.java").write_text(source)
    jars = run([*PYBOOF, "classpath"]).stdout.strip()
    run([jdk_tool("javac"), "-cp", jars, "Hello.java"], cwd=tmp_path)
    command = [*java_command(17), "-XX:+UseShenandoahGC", "-cp", path_of([".", jars]), "Hello"]
    done = run(command, cwd=tmp_path, VIRTUAL_ENV=sys.prefix)
    assert (done.stdout.splitlines(), done.stderr) == (re.findall(r"println.*// (.*)", source), "")


@not_under("wine", "gives every thread 1 MiB of stack or more")
def test_a_very_small_stack_is_replaced_or_refused():
    is_refused = sys.platform != "linux" and sys.version_info < (3, 14)
    command = [*java_command(), "-Xss512k", *classpath(), "Hosting", "print", "os:getpid"]
    assert ("Give it 8 MiB" in run(command, code=int(is_refused), **OWN).stderr) == is_refused
