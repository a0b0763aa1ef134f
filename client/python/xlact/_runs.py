"""What `xlact run` and `xlact check` do, from inside the process. The command does the work."""

from __future__ import annotations

import contextlib
import os
import time
from collections.abc import Iterable, Iterator

from . import _command, _events, _frameworks, _layout, _library

_CONNECT_TIMEOUT_S = 1
_FLUSH_TIMEOUT_S = 30


def _connect() -> str:
    """Returns the run's id, or "" if xlact is off. Any command starts a personal daemon."""
    complaint = "" if _frameworks.DISABLED else _command.ask("sync")
    library = _library.load()
    if library is None:
        return ""
    if complaint:
        _frameworks.say(complaint)
    else:
        _events.flush(_CONNECT_TIMEOUT_S)
    return os.fsdecode(library.run_id())


def attach() -> str:
    """Records this process and the Pythons that it starts from now on, and returns the run's id.

    It starts a personal daemon if there is no other. It never raises.
    """
    run = _connect()
    if run:
        os.environ["XLACT_RUN"] = run
        others = os.environ.get("PYTHONPATH", "").split(os.pathsep)
        if _layout.BOOT not in map(os.path.realpath, others):
            os.environ["PYTHONPATH"] = os.pathsep.join(
                [_layout.BOOT, *(others if any(others) else ())]
            )
    return run


def _now() -> str:
    return "@{}.{:06}".format(*divmod(time.time_ns() // 1000, 10**6))


@contextlib.contextmanager
def expect(
    compilations: int | None = None,
    *,
    recompiles: int | None = None,
    compile_time: float | None = None,
    forbid: str | Iterable[str] = (),
) -> Iterator[None]:
    """Raises AssertionError, naming the offender, if this process does more inside the block.

    The limits are those of `xlact check`: compilations in all, recompiles of any one function,
    seconds of compile time, and the names of warnings.
    """
    limits = {
        "max-compilations": compilations,
        "max-recompiles": recompiles,
        "max-compile-time": None if compile_time is None else f"{compile_time:f}s",
        "forbid": (forbid if isinstance(forbid, str) else ",".join(forbid)) or None,
    }
    options = [f"--{name}={limit}" for name, limit in limits.items() if limit is not None]
    if not options:
        raise TypeError("expect takes a limit, as in expect(compilations=0)")
    run, since = _connect(), _now()
    yield
    until = _now()
    if not run:
        raise AssertionError("xlact is disabled or cannot load, so nothing was recorded")
    if not _events.flush(_FLUSH_TIMEOUT_S):
        raise AssertionError("the daemon did not store the block's events: see `xlact doctor`")
    block = [f"--run={run}", f"--pid={os.getpid()}", f"--since={since}", f"--until={until}"]
    if complaint := _command.ask("check", "--running", *block, *options):
        raise AssertionError(complaint)
