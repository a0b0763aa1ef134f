"""`python -m xlact`: the command, and the one thing that it cannot do without knowing a Python."""

from __future__ import annotations

import argparse
import os
import signal
import site
import sys
from pathlib import Path

from . import _layout

# pip does not know of this file, so it outlasts an upgrade, and must be harmless with no package.
# An uninstall can leave an empty directory, which imports, and would then hide another xlact.
_HOOK_NAME = "xlact-always.pth"
_HOOK = r"""# Made by `python -m xlact always on`. It does nothing unless xlact is installed.
import sys; exec("try: import xlact._always\nexcept ImportError: sys.modules.pop('xlact', None)")
"""


def _hook_path() -> Path:
    """Beside the package, where the same Pythons read it as can import that."""
    user = [site.getusersitepackages()] if site.ENABLE_USER_SITE else []
    for directory in map(Path, [*user, *site.getsitepackages()]):
        if (directory / "xlact/__main__.py").resolve() == Path(__file__).resolve():
            return directory / _HOOK_NAME
    sys.exit(
        f"xlact: {_layout.PACKAGE} is not among this Python's own packages: install the wheel "
        f"with `{sys.executable} -m pip`, or put {_layout.BOOT} on PYTHONPATH"
    )


def _write_hook(path: Path) -> None:
    """Whole or not at all, since a Python may be starting, and for all who can read the package."""
    partial = path.with_suffix(f".{os.getpid()}")
    try:
        partial.write_text(_HOOK)
        partial.chmod(os.stat(__file__).st_mode & 0o666)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def _always(arguments: list[str]) -> None:
    parser = argparse.ArgumentParser(
        prog="python -m xlact always",
        description="Makes every Python of this environment record, with no `xlact run`.",
    )
    parser.add_argument(
        "state", nargs="?", type=str.lower, choices=("on", "off"), help="leave it out to ask"
    )
    state = parser.parse_args(arguments).state
    path = _hook_path()
    try:
        if state == "on":
            _write_hook(path)
        elif state == "off" and path.exists():
            path.unlink()
    except OSError as error:
        sys.exit(f"xlact: cannot change {path}: {error.strerror}; ask the environment's owner")
    print(f"on, by {path}" if path.exists() else "off")


def main() -> None:
    if sys.argv[1:2] == ["always"]:
        _always(sys.argv[2:])
        return
    # Python ignores these, and a job would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    try:
        # Nor may it inherit the LC_CTYPE that Python gives itself in the C locale.
        given = Path("/proc/self/environ").read_bytes().split(b"\0")
        variables = dict(each.split(b"=", 1) for each in given if each.find(b"=") > 0)
        os.execve(_layout.COMMAND, ["xlact", *sys.argv[1:]], variables)
    except OSError as error:
        sys.exit(f"xlact: cannot run {_layout.COMMAND}: {error.strerror}; install xlact again")


if __name__ == "__main__":
    main()
