"""Adds what auditwheel leaves out to a repaired wheel that has been unpacked.

That is the libraries which it expects of every system, and the licences of all that is carried.
It also takes away the paths that lead out of the wheel.

usage: finish.py WHEEL_DIRECTORY LIBRARY_DIRECTORY CONDA_PREFIX DEBIAN_PACKAGE...
"""

from __future__ import annotations

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

GLIBC = re.compile(r"ld-linux.*|lib(c|dl|m|pthread|resolv|rt|util)\.so\..*")


def output_of(*command: str | Path) -> str:
    return subprocess.check_output(command, text=True)


def is_elf(path: Path) -> bool:
    return path.is_file() and path.read_bytes().startswith(b"\x7fELF")


def carry_the_rest(wheel: Path, libraries: Path) -> None:
    """Whatever needs one of these also needs another that is carried, and so looks there."""
    carried = wheel / "xlact.libs"
    files = [path for path in wheel.rglob("*") if is_elf(path)]
    for file in files:  # which grows
        for name in output_of("patchelf", "--print-needed", file).split():
            if not GLIBC.fullmatch(name) and all(path.name != name for path in files):
                files.append(Path(shutil.copy(libraries / name, carried)))


def forget_the_builder(wheel: Path) -> None:
    """conda-forge's compiler has each file look first in a directory that may be anyone's later."""
    for file in filter(is_elf, wheel.rglob("*")):
        paths = output_of("patchelf", "--print-rpath", file).strip().split(":")
        kept = ":".join(path for path in paths if path.startswith("$ORIGIN"))
        if kept != ":".join(paths):
            change = ["--force-rpath", "--set-rpath", kept] if kept else ["--remove-rpath"]
            output_of("patchelf", *change, file)


def copy_debian_licence(package: str, licences: Path) -> None:
    """A Debian package refers to the common licences, and does not repeat them."""
    copyright_file = Path(f"/usr/share/doc/{package}/copyright")
    text = copyright_file.read_text()
    common = re.findall(r"/usr/share/common-licenses/[\w.-]*\w", text)
    (licences / package).mkdir(exist_ok=True)
    for path in map(Path, [copyright_file, *common]):
        shutil.copy(path, licences / package)


def copy_licence(library: Path, conda: Path, licences: Path) -> str:
    """Returns the package that the library came from, with its version."""
    if not library.is_relative_to(conda):
        package = output_of("dpkg-query", "--search", f"*/{library.name}").split(":")[0]
        copy_debian_licence(package, licences)
        return debian_origin(package)
    records = [json.loads(path.read_text()) for path in conda.glob("conda-meta/*.json")]
    (record,) = (each for each in records if str(library.relative_to(conda)) in each["files"])
    texts, to = Path(record["extracted_package_dir"], "info/licenses"), licences / record["name"]
    if record["license"] != "blessing":  # SQLite's, which is in the public domain
        shutil.copytree(texts, to, dirs_exist_ok=True)
    return "{name} {version} (conda-forge, build {build}): {license}".format(**record)


def debian_origin(package: str) -> str:
    return f"{package} {output_of('dpkg-query', '-Wf', '${Version}', package)} (Debian)"


def main() -> None:
    wheel, libraries, conda = (Path(argument).resolve() for argument in sys.argv[1:4])
    carry_the_rest(wheel, libraries)
    forget_the_builder(wheel)

    (licences,) = wheel.glob("*.dist-info/licenses")
    lines = ["Other people's code in this wheel. Its licences are in the directories here.", ""]
    for carried in sorted(wheel.glob("xlact.libs/*")):
        # auditwheel puts a hash in each name.
        original = libraries / re.sub(r"-[0-9a-f]{8}\.", ".", carried.name)
        lines.append(f"{carried.name}: {copy_licence(original.resolve(), conda, licences)}")
    for package in sys.argv[4:]:
        copy_debian_licence(package, licences)
        lines.append(f"compiled in: {debian_origin(package)}")
    (licences / "THIRD-PARTY").write_text("\n".join(lines) + "\n")


if __name__ == "__main__":
    main()
