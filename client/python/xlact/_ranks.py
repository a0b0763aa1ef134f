"""The rank of this process, which a job may settle long after it has imported its framework."""

from __future__ import annotations

import os
import sys


def find() -> str:
    """In digits, or "" if only the launcher's variables can tell. It imports nothing."""
    if (given := os.environ.get("RANK", "")).isdecimal():
        return given
    jax = getattr(sys.modules.get("jax._src.distributed"), "global_state", None)
    if jax and jax.client is not None and jax.num_processes > 1:
        return str(jax.process_id)
    torch = sys.modules.get("torch.distributed.distributed_c10d")
    if torch and torch.is_initialized() and torch.get_world_size() > 1:
        return str(torch.get_rank())
    return ""
