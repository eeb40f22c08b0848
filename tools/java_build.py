"""Builds the Java side with a JDK and Maven alone, so that pip needs no Gradle.

Usage: python tools/java_build.py {jars,test}
"""

import argparse
import hashlib
import json
import os
import shutil
import subprocess
import sys
import tempfile
import tomllib
import zipfile
from collections.abc import Iterable, Sequence
from pathlib import Path
from string import Template

ROOT = Path(__file__).resolve().parent.parent
BUILD = ROOT / "build"
PACKAGED = ROOT / "pyboof" / "_jars"
CATALOG = tomllib.loads((ROOT / "gradle" / "libs.versions.toml").read_text(encoding="utf-8"))
VERSION = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]["version"]
DEBIAN_JARS = [Path("/usr/share/java/deepboof.jar"), Path("/usr/share/java/ddogleg.jar")]
ARROW_FLAGS = ["--add-opens=java.base/java.nio=ALL-UNNAMED"]
MAIN = ROOT / "java" / "src" / "main"
# For each optional bundle: a class that shows its jars are there, and the sources that need them.
OPTIONAL = {
    "arrow": ("org/apache/arrow/vector/FieldVector.class", "pyboof/arrow"),
    "jna": ("com/sun/jna/SymbolProvider.class", "pyboof/internal/pins/JnaJni.java"),
    "onnx": ("ai/onnxruntime/OrtSession.class", "pyboof/onnx"),
}
OFFLINE_HINT = "To build without Maven, list DeepBoof's and DDogleg's jars in PYBOOF_JARS."


class BuildError(RuntimeError):
    """A step failed for a reason that the message explains."""


def jdk_tool(name: str) -> str:
    home = os.environ.get("JAVA_HOME")
    found = (home and shutil.which(name, path=Path(home, "bin"))) or shutil.which(name)
    if not found:
        raise BuildError(f"{name} was not found. Install a JDK 17 or later, or set JAVA_HOME.")
    return found


def path_of(entries: Iterable[Path]) -> str:
    return os.pathsep.join(map(str, entries))


def _dependencies_in_xml(bundle: str, more: str = "") -> str:
    lines = ""
    for name in CATALOG["bundles"][bundle]:
        library = CATALOG["libraries"][name]
        group, artifact = library["module"].split(":")
        version = CATALOG["versions"][library["version"]["ref"]]
        lines += (
            f"    <dependency><groupId>{group}</groupId><artifactId>{artifact}</artifactId>"
            f"<version>{version}</version>{more}</dependency>\n"
        )
    return lines


def _pom(bundle: str) -> str:
    """A project that does nothing but depend on one bundle."""
    return (
        "<project><modelVersion>4.0.0</modelVersion><groupId>pyboof</groupId>"
        f"<artifactId>{bundle}</artifactId><version>0</version><packaging>pom</packaging>"
        f"<dependencies>{_dependencies_in_xml(bundle)}</dependencies></project>"
    )


def resolve(bundle: str) -> list[Path]:
    """The jars of one bundle of the version catalog, fetched by Maven once for each content."""
    pom = _pom(bundle)
    folder = BUILD / "jars" / f"{bundle}-{hashlib.sha256(pom.encode()).hexdigest()[:10]}"
    if not folder.is_dir():
        maven = shutil.which("mvn")
        if not maven:
            raise BuildError(f"mvn was not found. Install Maven. {OFFLINE_HINT}")
        folder.parent.mkdir(parents=True, exist_ok=True)
        plugin = CATALOG["versions"]["maven-dependency-plugin"]
        with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
            Path(scratch, "pom.xml").write_text(pom, encoding="utf-8")
            command = [
                maven,
                "--batch-mode",
                "--quiet",
                f"org.apache.maven.plugins:maven-dependency-plugin:{plugin}:copy-dependencies",
                "-DoutputDirectory=jars",
                "-Dmdep.prependGroupId=true",
                f"-DexcludeTransitive={str(bundle == 'wheel').lower()}",
            ]
            done = subprocess.run(command, cwd=scratch, capture_output=True, text=True, check=False)
            if done.returncode:
                raise BuildError(
                    f"Maven could not fetch the {bundle!r} jars. {OFFLINE_HINT}\n"
                    f"{done.stdout}{done.stderr}"
                )
            try:
                Path(scratch, "jars").rename(folder)
            except OSError:
                # Another process may have fetched the same jars meanwhile.
                if not folder.is_dir():
                    raise
    return sorted(folder.glob("*.jar"))


def _given_jars(variable: str) -> list[Path]:
    jars = []
    for entry in map(Path, filter(None, os.environ.get(variable, "").split(os.pathsep))):
        if not entry.exists():
            raise BuildError(f"{variable} names {entry}, which does not exist.")
        jars += sorted(entry.glob("*.jar")) if entry.is_dir() else [entry]
    return jars


def _dependencies() -> tuple[list[Path], list[Path]]:
    """The jars to ship, and the optional ones, which are only compiled against."""
    optional = _given_jars("PYBOOF_OPTIONAL_JARS") + _given_jars("PYBOOF_ARROW_JARS")
    if given := _given_jars("PYBOOF_JARS"):
        return given, optional
    try:
        return resolve("wheel"), [jar for bundle in OPTIONAL for jar in resolve(bundle)]
    except BuildError as error:
        if not all(jar.exists() for jar in DEBIAN_JARS):
            raise
        print(f"{error}\nUsing Debian's DeepBoof instead.", file=sys.stderr)
        return DEBIAN_JARS, optional


def _main_sources(classpath: Iterable[Path]) -> list[Path]:
    """The library's sources, less those that need a jar which is not on the class path."""
    classes: set[str] = set()
    for jar in classpath:
        with zipfile.ZipFile(jar) as archive:
            classes.update(archive.namelist())
    sources = sorted((MAIN / "java").rglob("*.java"))
    for bundle, (marker, part) in OPTIONAL.items():
        if marker not in classes:
            print(f"No {bundle} jars in PYBOOF_OPTIONAL_JARS: leaving out {part}.", file=sys.stderr)
            sources = [file for file in sources if not file.is_relative_to(MAIN / "java" / part)]
    return sources


def javac(
    sources: Sequence[Path],
    classpath: Iterable[Path],
    output: Path,
    *flags: str,
    strict: bool = True,
) -> None:
    shutil.rmtree(output, ignore_errors=True)
    lines = (ROOT / "config" / "javac.args").read_text(encoding="utf-8").splitlines()
    left_out = "#" if strict else ("#", "-Xlint", "-Werror")
    command = [
        jdk_tool("javac"),
        *(line for line in lines if not line.startswith(left_out)),
        *flags,
    ]
    # Windows limits the length of a command, so the long part goes into a file.
    words = ["-cp", path_of(classpath), "-d", output, *sources]
    with tempfile.TemporaryDirectory() as scratch:
        quoted = (json.dumps(str(word), ensure_ascii=False) for word in words)
        (file := Path(scratch, "arguments")).write_text("\n".join(quoted), encoding="utf-8")
        subprocess.run([*command, "-J-Dfile.encoding=UTF-8", f"@{file}"], check=True)


def _fill_in(template: Path, output: Path, **values: str) -> None:
    text = Template(template.read_text(encoding="utf-8")).substitute(version=VERSION, **values)
    output.write_text(text, encoding="utf-8")


def _add_maven_files() -> None:
    """For `pyboof maven`. They are in a folder of their own, to stay off the class path."""
    (folder := PACKAGED / "maven").mkdir()
    dependencies = _dependencies_in_xml("required")
    for bundle in OPTIONAL:
        dependencies += _dependencies_in_xml(bundle, "<optional>true</optional>")
    _fill_in(ROOT / "config" / "pom.xml", folder / "pom.xml", dependencies=dependencies.rstrip())
    sources = [jdk_tool("jar"), "cf", folder / "sources.jar", "-C", MAIN / "java", "."]
    subprocess.run(sources, check=True)


def build_jars(strict: bool = True) -> None:
    """Fills pyboof/_jars with pyboof.jar, the jars it needs and their licence."""
    shipped, optional = _dependencies()
    classpath = shipped + optional
    classes = BUILD / "javac" / "main"
    javac(_main_sources(classpath), classpath, classes, "-proc:none", strict=strict)
    manifest = classes.with_suffix(".mf")
    _fill_in(ROOT / "config" / "MANIFEST.MF", manifest)
    version = "pyboof/version.txt"
    _fill_in(MAIN / "resources" / version, classes / version)
    shutil.rmtree(PACKAGED, ignore_errors=True)
    PACKAGED.mkdir()
    jar = [jdk_tool("jar"), "cfm", PACKAGED / "pyboof.jar", manifest, "-C", classes, "."]
    subprocess.run(jar, check=True)
    for file in [*shipped, ROOT / "LICENSE", ROOT / "NOTICE"]:
        shutil.copyfile(file, PACKAGED / file.name)
    _add_maven_files()


def packaged_jars() -> list[Path]:
    return sorted(PACKAGED.glob("*.jar"))


def run_junit(javas: Sequence[str]) -> None:
    classes = BUILD / "javac" / "test"
    classpath = packaged_jars() + resolve("arrow") + resolve("test")
    javac(sorted((ROOT / "java/src/test/java").rglob("*.java")), classpath, classes, "-proc:none")
    for java in javas:
        subprocess.run([java, "--version"], check=True)
        launcher = ["org.junit.platform.console.ConsoleLauncher", "execute", "--disable-banner"]
        selection = ["--scan-class-path", classes, "--details=summary", "--fail-if-no-tests"]
        flags = [*ARROW_FLAGS, "-Xmx4g", "-ea", "-cp", path_of([classes, *classpath])]
        subprocess.run([java, *flags, *launcher, *selection], check=True, timeout=600)


def build_jmh() -> list[Path]:
    """Compiles the JMH benchmarks and returns their class path."""
    classes = BUILD / "javac" / "jmh"
    classpath = packaged_jars() + resolve("jmh")
    processor = ["-processorpath", path_of(resolve("jmh")), "-Xlint:-processing"]
    javac(sorted((ROOT / "benchmarks/java/bench").glob("*.java")), classpath, classes, *processor)
    return [classes, *classpath]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("step", choices=["jars", "test"])
    parser.add_argument("--also-on", metavar="JAVA", action="append", default=[])
    arguments = parser.parse_args()
    try:
        if arguments.step == "jars":
            build_jars()
        else:
            run_junit([jdk_tool("java"), *arguments.also_on])
    except BuildError as error:
        sys.exit(str(error))
    except subprocess.CalledProcessError as error:
        sys.exit(error.returncode)


if __name__ == "__main__":
    main()
