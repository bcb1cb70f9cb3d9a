"""Makes the Spark connector's jar of what has been built. Run it as `./run package jar`."""

import argparse
import hashlib
import shutil
import subprocess
import tempfile
import zipfile
from collections.abc import Callable
from pathlib import Path

from wheels import bundle, elf, licences, project
from wheels.archive import Archive

SPARK = project.ROOT / "spark"
BUILD = project.ROOT / "build"
PARTS = BUILD / "jar"
ENGINE = BUILD / "lib/libfluvial_jni.so"
JAR = project.ROOT / f"dist/fluvial-spark_4.1_2.13-{project.version()}.jar"
# NativeLibrary.java unpacks the files that the index of this folder names.
NATIVE = "META-INF/native/linux-x86_64"
# The JVM exits while other threads are in the engine, so no library's globals may be destroyed.
# The call that would arrange that goes to a function that ignores its arguments and returns 0.
NO_DESTRUCTORS_AT_EXIT = {"__cxa_atexit": "sched_yield"}


def digest_of(*inputs: Path | str) -> str:
    digest = hashlib.sha256()
    for each in inputs:
        digest.update(f"{each}\0".encode())
        for file in project.files_under(each) if isinstance(each, Path) else []:
            digest.update(bytes(file) + hashlib.sha256(file.read_bytes()).digest())
    return digest.hexdigest()


def update(target: Path, digest: str, make: Callable[[Path], None]) -> None:
    """Makes `target` in a scratch folder, unless it was made from inputs with this digest."""
    stamp = PARTS / f"{target.name}.inputs"
    if target.exists() and stamp.exists() and stamp.read_text() == digest:
        return
    stamp.unlink(missing_ok=True)
    with tempfile.TemporaryDirectory(dir=PARTS) as scratch:
        make(Path(scratch, target.name))
        shutil.move(Path(scratch, target.name), target)
    stamp.write_text(digest)


def bundle_of(engine: elf.Binary, environment: Path) -> bundle.Bundle:
    return bundle.Bundle([engine], BUILD, environment, ["libpq.so.5"], NO_DESTRUCTORS_AT_EXIT)


def make_classes(target: Path, maven: list[str]) -> None:
    # Maven would keep what it made of files that have since been deleted.
    shutil.rmtree(SPARK / "target", ignore_errors=True)
    revision = f"-Drevision={project.version()}"
    if subprocess.call([*maven, "--file", SPARK / "pom.xml", revision, "package"]) != 0:
        raise SystemExit("The connector's Java could not be built. The messages above say why.")
    shutil.move(SPARK / "target/classes.jar", target)


def make_libraries(target: Path, engine: elf.Binary, environment: Path) -> None:
    needed = bundle_of(engine, environment)
    libraries = list(needed.libraries.values())
    needed.copy_libraries(target.parent)
    archive = Archive(target)
    files = project.files_under(target.parent / bundle.FOLDER)
    for file in files:
        archive.add(f"{NATIVE}/{file.name}", file.read_bytes())
    # The largest first, since they are unpacked on several threads.
    files.sort(key=lambda file: -file.stat().st_size)
    index = "".join(f"{file.name}\n" for file in [ENGINE, *files])
    archive.add(f"{NATIVE}/index", index.encode())
    paths = (library.path for library in libraries)
    for name, text in licences.collect(paths, environment, "jar", {"nlohmann_json"}).items():
        archive.add(f"META-INF/licenses/{name}", text)


def make_jar(target: Path, engine: elf.Binary, environment: Path) -> None:
    archive = Archive(PARTS / "libraries.zip").copy(target)
    copied = target.parent / bundle.FOLDER / ENGINE.name
    bundle_of(engine, environment).copy(engine, copied, target.parent)
    archive.add(f"{NATIVE}/{ENGINE.name}", copied.read_bytes())
    archive.add("META-INF/LICENSE", (project.ROOT / "LICENSE").read_bytes())
    with zipfile.ZipFile(PARTS / "classes.jar") as classes:
        for entry in classes.infolist():
            if not entry.is_dir():
                archive.add(entry.filename, classes.read(entry))


def main() -> None:
    parser = argparse.ArgumentParser(prog="./run package jar", description=__doc__)
    parser.add_argument("--environment", type=Path, required=True, help=argparse.SUPPRESS)
    parser.add_argument("maven", nargs=argparse.REMAINDER, help=argparse.SUPPRESS)
    options = parser.parse_args()
    environment = options.environment
    engine = elf.read(ENGINE)
    for folder in (PARTS, JAR.parent):
        folder.mkdir(exist_ok=True)
    for other in set(JAR.parent.glob("fluvial-spark_*.jar")) - {JAR}:
        other.unlink()

    classes = digest_of(SPARK / "pom.xml", SPARK / "src", SPARK / "python", project.version())
    update(PARTS / "classes.jar", classes, lambda to: make_classes(to, options.maven))
    libraries = digest_of(Path(__file__).parent, str(environment), *engine.libraries)
    update(PARTS / "libraries.zip", libraries, lambda to: make_libraries(to, engine, environment))
    everything = digest_of(classes, libraries, ENGINE, project.ROOT / "LICENSE")
    update(JAR, everything, lambda to: make_jar(to, engine, environment))
    print(JAR)


if __name__ == "__main__":
    main()
