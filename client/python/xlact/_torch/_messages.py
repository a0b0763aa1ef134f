"""PyTorch's long messages, cut down to a line that holds no tensor's contents."""

from __future__ import annotations

import re

from .. import _values

_CHARACTERS_MAX = 400
_PRINTED_ARRAY = re.compile(r"\b(tensor|array)\((?=[-\[\d]|nan|inf|True|False).*")
_EXPLAINED = re.compile(r"^(.+)\n +Explanation: (.*)", re.MULTILINE)


def one_line(message: str) -> str:
    """Of a graph break, its kind and explanation. The hints and the context are dropped."""
    message = message[: 16 * _CHARACTERS_MAX]
    explained = _EXPLAINED.search(message)
    paragraph = ": ".join(explained.groups()) if explained else message.strip().split("\n\n")[0]
    return _PRINTED_ARRAY.sub(r"\1(...)", " ".join(paragraph.split()))[:_CHARACTERS_MAX]


def of_error(error: BaseException) -> str:
    """An exception is asked for its text only if that runs none of the user's code."""
    kind = type(error)
    is_plain = kind.__module__ == "builtins" and all(type(it) in (str, int) for it in error.args)
    text = one_line(str(error)) if is_plain or kind.__module__.startswith("torch.") else ""
    return ": ".join(filter(None, (_values.type_name(kind), text)))
