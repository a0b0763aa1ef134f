"""Runs the `xlact` that was installed with this package."""

import subprocess
import threading

from ._layout import COMMAND

# A job that ignores SIGCHLD, or reaps every child, takes the status away, and Python then gives 0.
_WITH_STATUS = ("/bin/sh", "-c", '"$@"; printf "\\n%d" $?', "sh")


def ask(*arguments: str, timeout_s: float = 60) -> str:
    """Returns the command's complaint, or "" if it succeeds. One that is late is left to finish."""
    try:
        process = subprocess.Popen(
            [*_WITH_STATUS, COMMAND, *arguments],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
        )
    except OSError as error:
        return f"cannot run {COMMAND}: {error}"
    try:
        output = process.communicate(timeout=timeout_s)[0]
    except subprocess.TimeoutExpired:
        # From a cold network disk it may not yet have started the daemon that the job needs.
        threading.Thread(target=process.communicate, name="xlact", daemon=True).start()
        return f"the daemon has not answered in {timeout_s:g} s: see `xlact doctor`"
    words, _, status = output.decode(errors="replace").rpartition("\n")
    if status == "0":
        return ""
    return words.strip().removeprefix("xlact: ") or f"{COMMAND} ended with status {status or '?'}"
