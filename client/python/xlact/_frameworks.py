"""Which frameworks have an adapter, and the guard that keeps an adapter's trouble from the job."""

import os
import sys

from . import _imports

# A framework's module, and its adapter: a module of this package with `attach(framework)`.
ADAPTERS = {
    "jax": "_jax",
    "tensorflow": "_tensorflow",
    "torch": "_torch",
}

# The same spellings as libxlact reads.
DISABLED = os.environ.get("XLACT_DISABLE", "").lower() not in ("", "0", "no", "false", "off")

# Whether loading the library also starts a personal daemon, if no other answers.
starts_daemon = False


def say(message: str) -> None:
    """Writes one line to the process's stderr, past whatever the job has made of sys.stderr."""
    line = f"xlact: {' '.join(message.split())}\n"
    try:
        if sys.__stderr__ is not None:
            os.write(sys.__stderr__.fileno(), line.encode(errors="replace"))
    except (OSError, ValueError):
        pass


def attach(name: str, part: str = "") -> None:
    """`part` is a module of the adapter's that has waited for more of the framework."""
    try:
        adapter = __import__(f"{__package__}.{ADAPTERS[name]}{part}", fromlist=["attach"])
        adapter.attach(sys.modules[name])
    except Exception as error:
        say(f"cannot attach to {name} ({error}); the job runs unrecorded")


def watch() -> None:
    if not DISABLED:
        for name in ADAPTERS:
            _imports.when_imported(name, attach)
