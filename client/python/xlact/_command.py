"""Runs the `xlact` that was installed with this package."""

import subprocess

from ._layout import COMMAND


def ask(*arguments: str, timeout_s: float = 60) -> str:
    """Returns the command's complaint, or "" if it succeeds."""
    try:
        done = subprocess.run(
            [COMMAND, *arguments],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            timeout=timeout_s,
        )
    except subprocess.TimeoutExpired:
        return f"the daemon has not answered in {timeout_s:g} s: see `xlact doctor`"
    except OSError as error:
        return f"cannot run {COMMAND}: {error}"
    words = done.stdout.decode(errors="replace").strip().removeprefix("xlact: ")
    return (words or f"{COMMAND} ended with status {done.returncode}") if done.returncode else ""
