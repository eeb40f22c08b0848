"""examples/java-service under Maven Surefire and as a Spring Boot jar, with each kind of Python.

`make test-java` first builds the wheel. The project gets its jar from that alone.
"""

import contextlib
import re
import shutil
import signal
import socket
import subprocess
import sys
import zipfile
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPConnection

import java_build
import pytest
from support import PYBOOF, ROOT, built, conda_python, environment, run
from test_plain_java import OWN, classpath, java

SLOW = 900


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    folder = tmp_path_factory.mktemp("project") / "service"
    shutil.copytree(ROOT / "examples" / "java-service", folder)
    unpacked = folder.with_name("wheel")
    run([sys.executable, "-m", "pip", "install", "-q", "--no-deps", "--target", unpacked, built()])
    run([*PYBOOF, "maven"], cwd=unpacked)
    done = run(["mvn", "--batch-mode", "package"], cwd=folder, timeout=SLOW, **OWN)
    assert "Tests run: 2, Failures: 0, Errors: 0, Skipped: 0" in done.stdout
    with zipfile.ZipFile(folder / "target/service.jar") as service:
        own = service.read(f"BOOT-INF/lib/pyboof-{java_build.VERSION}.jar")
    assert own == (unpacked / "pyboof/_jars/pyboof.jar").read_bytes()
    return folder


@pytest.fixture(scope="module", params=["venv", "Debian", "conda"])
def python(request, tmp_path_factory):
    if request.param == "venv":
        return sys.executable
    folder = tmp_path_factory.mktemp("python") / "an environment"
    if request.param == "Debian":
        run(["/usr/bin/python3", "-m", "venv", folder], timeout=SLOW)
    else:
        conda_python(folder, "3.13")
    interpreter = folder / "bin" / "python"
    run([interpreter, "-m", "pip", "install", "-q", built(), "scikit-learn"], timeout=SLOW)
    return str(interpreter)


def assert_serves_and_drains(launcher, project, python):
    command = [*launcher, "-jar", "target/service.jar"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    variables = environment(PYBOOF_PYTHON=python)
    with subprocess.Popen(command, cwd=project, env=variables, **pipes) as process:
        try:
            port = int(process.stdout.readline().split()[-1])
            with socket.create_connection(("127.0.0.1", port), timeout=60) as client:
                client.sendall(
                    b"POST /classify HTTP/1.1\r\nHost: 127.0.0.1\r\n"
                    b"Content-Length: 7\r\nExpect: 100-continue\r\n\r\n"
                )
                answer = client.makefile("rb")
                assert b" 100 " in answer.readline()  # A thread has the request now.
                process.send_signal(signal.SIGTERM)
                assert process.stdout.readline() == "draining\n"
                client.sendall(b"7 3 6 2")
                assert answer.read().endswith(b"virginica\n")
            assert (process.wait(60), process.stderr.read()) == (143, "")
        finally:
            process.kill()


@pytest.mark.timeout(3 * SLOW)
@pytest.mark.parametrize("release", [17, 25])
def test_under_plain_java(project, python, release):
    launcher = java(release) + ["-XX:+UseShenandoahGC"] * (release == 17)
    assert_serves_and_drains(launcher, project, python)
    assert (
        run([*launcher, *classpath(), "Calls", "true"], PYBOOF_PYTHON=python).stdout == "passed\n"
    )


@pytest.mark.timeout(3 * SLOW)
def test_with_workers(project, python):
    assert_serves_and_drains([*java(17), "-Dworkers=2"], project, python)


@pytest.mark.timeout(3 * SLOW)
def test_a_conda_environments_cpp_packages_import_or_the_error_gives_the_fix(tmp_path):
    python = conda_python(tmp_path / "environment", "3.14", "scipy")
    run([python, "-m", "pip", "install", "-q", built()], timeout=SLOW)
    (tmp_path / "task.py").write_text(
        "import scipy.fft\ndef run(): return scipy.fft.fft([3])[0].real"
    )

    def attempt(release, **variables):
        command = [*java(release), *classpath(), "Hosting", "print", "task:run"]
        variables = environment(PYBOOF_PYTHON=str(python), **variables)
        return subprocess.run(command, cwd=tmp_path, env=variables, capture_output=True, text=True)

    assert attempt(25).stdout == "3.0\n"
    # A Java that the system built has loaded the system's C++ library, which may be too old.
    if (done := attempt(17)).returncode:
        done = attempt(17, LD_PRELOAD=re.search(r"LD_PRELOAD=(.*), or", done.stderr)[1])
    assert done.stdout == "3.0\n"
    assert run([*java(), *classpath(), "Calls", "true"], PYBOOF_PYTHON=python).stdout == "passed\n"


def test_under_java_17_with_no_flags_while_jstack_samples_it(project):
    command = [*java(17), "-jar", "target/service.jar"]
    settings = {"cwd": project, "env": environment(**OWN), "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, **settings) as process, ThreadPoolExecutor(1) as pool:
        try:
            port = int(process.stdout.readline().split()[-1])
            jstack = [java_build.jdk_tool("jstack"), str(process.pid)]
            dumps = pool.submit(lambda: [run(jstack).stdout for _ in range(10)])
            while not dumps.done():
                with contextlib.closing(HTTPConnection("127.0.0.1", port, timeout=60)) as client:
                    client.request("POST", "/classify", b"5 3.4 1.5 0.2")
                    assert client.getresponse().read() == b"setosa\n"
            assert all("HTTP-Dispatcher" in dump for dump in dumps.result())
            assert process.poll() is None
        finally:
            process.kill()


def test_under_pyboof_run(project):
    assert_serves_and_drains([*PYBOOF, "run"], project, sys.executable)
