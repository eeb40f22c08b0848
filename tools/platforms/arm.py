"""Installs the wheel for Linux on Arm, and runs the tests under qemu.

Usage: python -m platforms.arm [PYTHON'S ARGUMENTS]
"""

import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import java_build

from platforms import downloads, emulation, wheels
from platforms.downloads import FOLDER, PYTHON, once

_JAVA_HOME = "usr/lib/jvm/java-17-openjdk-arm64"
_SITE_PACKAGES = f"lib/python{PYTHON}/site-packages"
# The first bytes of an Arm program, and which of their bits count.
_MAGIC = r"\x7fELF\x02\x01\x01" + r"\x00" * 9 + r"\x02\x00\xb7\x00"
_MASK = r"\xff" * 7 + r"\x00" + r"\xff" * 8 + r"\xfe\xff\xff\xff"
# In a namespace of its own, the kernel hands each Arm program to qemu, child processes too.
_REGISTER = (
    'mount -t binfmt_misc none "$1" && printf %s "$2" > "$1/register" && shift 2 && exec "$@"'
)


@once
def _qemu(folder: Path) -> None:
    downloads.debian(folder, "trixie", "amd64", ["qemu-user"])
    (folder / "binfmt").mkdir()


@once
def _arm_debian(folder: Path) -> None:
    packages = [f"python{PYTHON}", f"libpython{PYTHON}", "libstdc++6", "openjdk-17-jre-headless"]
    downloads.debian(folder, "bookworm", "arm64", packages, alone=False)


@once
def _arm_venv(folder: Path) -> None:
    python = _arm_debian() / f"usr/bin/python{PYTHON}"
    (folder / "bin").mkdir(parents=True)
    for name in ("python", "python3"):
        (folder / "bin" / name).symlink_to(python)
    (folder / "pyvenv.cfg").write_text(f"home = {python.parent}\n")
    emulation.install_dependencies(folder / _SITE_PACKAGES, "linux-aarch64")
    # Classes are the same on any processor, so the tests compile theirs at full speed.
    javac = _arm_debian() / _JAVA_HOME / "bin" / "javac"
    javac.write_text(f'#!/bin/sh\nexec {shlex.quote(java_build.jdk_tool("javac"))} "$@"\n')
    javac.chmod(0o755)


def main() -> None:
    venv, system, project = _arm_venv(), _arm_debian(), FOLDER / "arm_project"
    for old in (venv / _SITE_PACKAGES).glob("pyboof*"):
        shutil.rmtree(old)
    wheel = wheels.build("linux-aarch64")
    downloads.pip(venv / _SITE_PACKAGES, "linux-aarch64", "--no-deps", "--upgrade", wheel)
    if f"{sys.version_info[0]}.{sys.version_info[1]}" == PYTHON:  # Twelve times as fast as in qemu.
        subprocess.run(
            [sys.executable, "-m", "compileall", "-qq", "-j0", venv, system], check=False
        )
    emulation.copy_tests(project)
    variables = {
        "JAVA_HOME": str(system / _JAVA_HOME),
        "PATH": f"{venv / 'bin'}:{os.environ['PATH']}",
        "PYBOOF_TEST_EMULATOR": "qemu",
        "PYTHONPATH": "",
        "QEMU_CPU": "cortex-a72",
        "QEMU_LD_PREFIX": str(system),
    }
    rule = f":arm:M::{_MAGIC}:{_MASK}:{_qemu() / 'usr/bin/qemu-aarch64'}:F"
    command = ["unshare", "--user", "--map-root-user", "--mount", "sh", "-c", _REGISTER, "sh"]
    command += [_qemu() / "binfmt", rule, venv / "bin/python", *emulation.python_arguments()]
    sys.exit(
        subprocess.run(command, cwd=project, env=os.environ | variables, check=False).returncode
    )


if __name__ == "__main__":
    main()
