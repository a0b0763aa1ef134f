"""Attaches xlact to an interpreter that has this directory on PYTHONPATH.

Every Python that a job starts runs this file, so it keeps to syntax that Python 2 parses.
"""

import os
import sys


def _import_xlact(boot):
    # type: (str) -> None
    root = os.path.dirname(os.path.dirname(boot))
    sys.path.insert(0, root)
    try:
        __import__("xlact")
    except Exception as error:
        sys.stderr.write("xlact: cannot attach to this Python: " + repr(error) + "\n")
    finally:
        sys.path.remove(root)


def _run_shadowed():
    # type: () -> None
    """Runs the next sitecustomize on the path, whose errors are for Python to report."""
    ours = sys.modules.pop(__name__)
    try:
        __import__(__name__)
    except ImportError as error:
        if getattr(error, "name", __name__) != __name__:
            raise
    finally:
        sys.modules.setdefault(__name__, ours)


def _boot():
    # type: () -> None
    boot = os.path.dirname(os.path.realpath(__file__))
    spellings = (boot, os.path.dirname(os.path.abspath(__file__)))
    sys.path[:] = [entry for entry in sys.path if os.path.abspath(entry) not in spellings]
    if sys.version_info[:2] >= (3, 9):  # noqa: UP036
        _import_xlact(boot)
    _run_shadowed()


_boot()
