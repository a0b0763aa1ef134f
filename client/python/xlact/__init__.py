"""A flight recorder for ML compilers.

Importing this package attaches it to the frameworks that the process has imported, or imports
later. `xlact run` imports it into every Python that it starts, so the rest loads on first use.
"""

from . import _frameworks

TYPE_CHECKING = False  # typing takes longer to import than all of this
if TYPE_CHECKING:
    from ._annotate import annotate
    from ._events import WarningKind, broadcast_compilation, broadcast_remark, flush

__all__ = ["WarningKind", "annotate", "broadcast_compilation", "broadcast_remark", "flush"]

if not TYPE_CHECKING:

    def __getattr__(name):
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from . import _annotate, _events

        value = globals()[name] = getattr(_annotate if name == "annotate" else _events, name)
        return value

    def __dir__():
        return sorted({*globals(), *__all__})


_frameworks.watch()
