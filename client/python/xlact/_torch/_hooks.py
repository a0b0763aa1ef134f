"""Watches calls of the compiler's functions, and changes nothing about them.

PyTorch's structured trace tells much the same, but any handler on it makes the compiler print
every graph and guard, and `set_logs` removes the handler.
"""

from __future__ import annotations

import functools
import inspect
import sys
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from .._imports import hide_own_frame
from .._reporter import Reporter

torch: Any = sys.modules["torch"]


class Call(NamedTuple):
    arguments: Mapping[str, Any]
    result: Any = None
    error: BaseException | None = None


def watch(
    reporter: Reporter,
    feature: str,
    path: str,
    before: Callable[[Call], None] | None = None,
    after: Callable[[Call], None] | None = None,
) -> None:
    """Raises if torch._dynamo has no such function. What a callback raises costs the feature."""
    *owners, name = path.split(".")
    owner = functools.reduce(getattr, owners, torch._dynamo)
    original = getattr(owner, name)
    parameters = tuple(inspect.signature(original).parameters)
    set_eval_frame = torch._C._dynamo.eval_frame.set_eval_frame

    def tell(callback: Callable[[Call], None] | None, args: Any, kwargs: Any, *end: Any) -> None:
        if callback:
            # A backward can compile inside a compiled function, where dynamo would trace us too.
            tracer = set_eval_frame(None)
            try:
                with reporter.feature(feature):
                    callback(Call(dict(zip(parameters, args), **kwargs), *end))
            finally:
                set_eval_frame(tracer)

    @functools.wraps(original)
    def watched(*args: Any, **kwargs: Any) -> Any:
        tell(before, args, kwargs)
        try:
            result = original(*args, **kwargs)
        except BaseException as error:
            hide_own_frame(error)
            tell(after, args, kwargs, None, error)
            raise
        tell(after, args, kwargs, result)
        return result

    ours: tuple[Any, ...] = (tell, watched)
    for function in ours:
        torch._dynamo.eval_frame.skip_code(function.__code__)
    setattr(owner, name, watched)
