"""Installs the wheel for Windows, and runs the tests under Wine.

Usage: python -m platforms.windows [PYTHON'S ARGUMENTS]
"""

import shutil
import subprocess
import sys
import time
from pathlib import Path

from platforms import downloads, emulation, wheels
from platforms.downloads import FOLDER, PYTHON, once

# Wine 10 needs a newer C library than Debian 12 has, so it gets its own.
_PACKAGES = ["wine64", "libwine", "libz-mingw-w64", "libc6", "libgcc-s1", "libunwind8", "liblzma5"]
_LIBRARIES = "usr/lib/x86_64-linux-gnu"
_PREFIX = FOLDER / "wine_prefix"
# Everything runs from C:. On Z:, Linux's /dev and /proc would be there, and hide faults.
_DRIVE = _PREFIX / "drive_c"
_PYTHON = r"C:\venv\Scripts\python.exe"


@once
def _wine(folder: Path) -> None:
    downloads.debian(folder, "trixie", "amd64", _PACKAGES)
    libraries, patchelf = folder / _LIBRARIES, Path(sys.executable).with_name("patchelf")
    for name in ("wine64", "wineserver64"):
        program = folder / "usr/lib/wine" / name
        downloads.run(patchelf, "--set-interpreter", libraries / "ld-linux-x86-64.so.2", program)
        downloads.run(patchelf, "--force-rpath", "--set-rpath", libraries, program)
    (folder / "usr/lib/wine/wineserver").unlink()  # A script that looks for the system's Wine.
    (folder / "usr/share/wine/wine").symlink_to(".")  # A server that was moved looks there.
    # Wine takes a library for one of its own by this mark, which Debian's installer adds.
    zlib = bytearray((folder / "usr/x86_64-w64-mingw32/lib/zlib1.dll").read_bytes())
    zlib[64:96] = b"Wine builtin DLL".ljust(32, b"\0")
    (libraries / "wine/x86_64-windows/zlib1.dll").write_bytes(zlib)


def _variables() -> dict[str, str]:
    programs = _wine() / "usr/lib/wine"
    return {
        "HOME": str(_PREFIX),
        "JAVA_HOME": r"C:\jdk",
        "LANG": "C.UTF-8",
        "PYBOOF_TEST_EMULATOR": "wine",
        "WINEDEBUG": "-all",
        # The first part keeps Wine from downloading, and NumPy needs Microsoft's own C library.
        "WINEDLLOVERRIDES": "mscoree,mshtml,winemenubuilder.exe=;ucrtbase=n,b",
        "WINELOADER": str(programs / "wine64"),
        "WINEPATH": r"C:\venv\Scripts",
        "WINEPREFIX": str(_PREFIX),
        "WINESERVER": str(programs / "wineserver64"),
    }


def _run(*command: str, folder: Path = _DRIVE) -> int:
    """Its output comes through a file, since Wine's helpers would keep a pipe open."""
    variables, log = _variables(), FOLDER / "wine.log"
    with log.open("wb") as output, log.open("rb") as printed:
        pipes = {"stdin": subprocess.DEVNULL, "stdout": output, "stderr": output}
        process = subprocess.Popen(
            [variables["WINELOADER"], *command], cwd=folder, env=variables, **pipes
        )
        while True:
            code = process.poll()
            sys.stdout.buffer.write(printed.read())
            sys.stdout.flush()
            if code is not None:
                return code
            time.sleep(0.2)


def _check(*command: str, folder: Path = _DRIVE) -> None:
    if code := _run(*command, folder=folder):
        sys.exit(code)


@once
def _wine_prefix(folder: Path) -> None:
    folder.mkdir()
    _check("wineboot", "--init", folder=folder)
    downloads.conda(_DRIVE / "python", "win-64", f"python={PYTHON}")
    for made_for_linux in ("lib", "bin"):
        shutil.rmtree(_DRIVE / "python" / made_for_linux, ignore_errors=True)
    downloads.conda(_DRIVE / "conda", "win-64", "--no-deps", "openjdk=17")
    (_DRIVE / "conda/Library/lib/jvm").rename(_DRIVE / "jdk")
    # Java 17 would seed random numbers from the network adapters, which Wine fails to list.
    with (_DRIVE / "jdk/conf/security/java.security").open("a") as security:
        security.write("security.provider.1=SunMSCAPI\nsecurity.provider.12=SUN\n")
    # Windows has these, where Wine has only partial ones of its own.
    for library in [*(_DRIVE / "python").glob("*140*.dll"), _DRIVE / "python/ucrtbase.dll"]:
        shutil.copy(library, _DRIVE / "windows/system32")
    _check(r"C:\python\python.exe", "-m", "venv", r"C:\venv")
    # pip judges a package's conditions by the system that it runs on, and would leave these out.
    emulation.install_dependencies(
        _DRIVE / "venv/Lib/site-packages", "windows", "colorama", "tzdata"
    )


def main() -> None:
    try:
        _wine_prefix()
        wheel = Path(shutil.copy(wheels.build("windows"), _DRIVE))
        install = ["install", "--quiet", "--no-index", "--no-deps", "--force-reinstall", wheel.name]
        _check(_PYTHON, "-m", "pip", *install)
        emulation.copy_tests(_DRIVE / "project")
        _check(_PYTHON, *emulation.python_arguments(), folder=_DRIVE / "project")
    finally:  # This ends the processes of this prefix alone.
        subprocess.run([_variables()["WINESERVER"], "--kill"], env=_variables(), check=False)


if __name__ == "__main__":
    main()
