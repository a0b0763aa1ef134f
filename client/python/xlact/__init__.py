"""A flight recorder for ML compilers.

Importing this package attaches it to the frameworks that the process has imported, or imports
later. `xlact run` imports it into every Python that it starts, so the rest loads on first use.
"""

from . import _frameworks

TYPE_CHECKING = False  # typing takes longer to import than all of this
if TYPE_CHECKING:
    from ._annotate import annotate
    from ._events import WarningKind, broadcast_compilation, broadcast_remark, flush
    from ._runs import attach, expect

__all__ = [
    "WarningKind",
    "annotate",
    "attach",
    "broadcast_compilation",
    "broadcast_remark",
    "expect",
    "flush",
]

if not TYPE_CHECKING:

    def __getattr__(name):
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        home = {"annotate": "_annotate", "attach": "_runs", "expect": "_runs"}.get(name, "_events")
        module = __import__(f"{__name__}.{home}", fromlist=[name])
        value = globals()[name] = getattr(module, name)
        return value

    def __dir__():
        return sorted({*globals(), *__all__})


_frameworks.watch()
