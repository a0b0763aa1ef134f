"""What a compilation found in the caches on disk: AOTAutograd's, and inductor's beneath it."""

from __future__ import annotations

import re
import zlib
from collections.abc import Mapping
from typing import Any

from ._messages import one_line

# Inductor lists what goes into a key as lines of "[digest] part[entry]: value".
_COMPONENT = re.compile(r"\[\w+\] (\w+)")
_PARTS = {
    "gm": "graph",
    "example_inputs": "inputs",
    "fx_kwargs": "compile options",
    "inductor_config": "inductor config",
    "torch_version": "torch version",
    "system_info": "system",
}


class Lookups:
    """A compilation makes one for each of its graphs."""

    def __init__(self) -> None:
        self._hits: list[bool] = []
        self._digests: dict[str, int] = {}
        self.not_cached = ""

    def add(self, event: str, facts: Mapping[str, Any]) -> None:
        if event == "autograd_cache_hit":
            self._hits.append(True)
        elif event.startswith("fx_graph_cache_"):
            self._hits.append(event == "fx_graph_cache_hit")
            if event == "fx_graph_cache_bypass":
                self.not_cached = one_line(facts.get("cache_bypass_reason") or "it was bypassed")
            for component in filter(None, map(_COMPONENT.match, facts.get("components") or ())):
                part = _PARTS.get(component[1], "other settings")
                self._digests[part] = zlib.crc32(component[0].encode(), self._digests.get(part, 0))

    @property
    def all_hit(self) -> bool:
        return bool(self._hits) and all(self._hits)

    @property
    def key(self) -> dict[str, str]:
        return {part: f"{digest:08x}" for part, digest in self._digests.items()}
