"""A listener in jax.monitoring, which stays when the job clears its own."""

from __future__ import annotations

import functools
import sys
from collections.abc import Callable


class Listener:
    def __init__(self, kind: str, callback: Callable[..., None]) -> None:
        monitoring = sys.modules["jax.monitoring"]
        self._callback = callback
        self._register = getattr(monitoring, f"register_{kind}_listener")
        self._register(callback)
        # Some kinds survive a clearing, so it takes JAX's own list to know.
        self._listed = getattr(
            sys.modules[self._register.__module__], f"get_{kind}_listeners", None
        )
        if clear := getattr(monitoring, "clear_event_listeners", None):
            vars(monitoring)["clear_event_listeners"] = self._restoring(clear)

    def _restoring(self, clear: Callable[[], None]) -> Callable[[], None]:
        @functools.wraps(clear)
        def clear_the_jobs() -> None:
            clear()
            if self._listed and all(listed is not self._callback for listed in self._listed()):
                self._register(self._callback)

        return clear_the_jobs
