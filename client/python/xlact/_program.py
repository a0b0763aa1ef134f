"""What the user calls this process. No argument after the script or module is ever read."""

from __future__ import annotations

import os
import sys
from types import FrameType


def _module_being_found() -> str:
    """With `-m package.module`, the package is imported before __main__ says what is running."""
    frame: FrameType | None = sys._getframe()
    while frame:
        if frame.f_code.co_name == "_run_module_as_main":
            return str(frame.f_locals.get("mod_name", ""))
        frame = frame.f_back
    return ""


def name() -> str:
    """The script's base name or the `-m` module, or "" for `-c` and the prompt."""
    # A spawned worker runs its parent's script under the first of these names.
    main = sys.modules.get("__mp_main__") or sys.modules.get("__main__")
    module = getattr(getattr(main, "__spec__", None), "name", None)
    if isinstance(module, str) and module != "__main__":
        return module.removesuffix(".__main__")

    path = getattr(main, "__file__", None)
    if not isinstance(path, str):
        return _module_being_found()
    directory, script = os.path.split(path)
    if script == "__main__.py" and directory:
        return os.path.basename(os.path.abspath(directory))
    return "" if script == "<stdin>" else script
