"""Installed as `tensorflow`, beside a build of listener_list.c."""

import ctypes
import os

__version__ = "9.9.9"

_library = ctypes.CDLL(os.path.join(os.path.dirname(__file__), "libtensorflow_cc.so.2"))
_library.send_bytes.argtypes = (ctypes.c_int, ctypes.c_char_p, ctypes.c_size_t)


def send(kind, message):
    """Broadcasts these bytes as a message of this kind, and fails as an op would."""
    index = ["clustering", "compilation", "remark"].index(kind)
    if not _library.send_bytes(index, message, len(message)):
        raise RuntimeError("a listener's status was not OK")


def compile_function(name):
    send("compilation", b"\x0a%c%s\x10\x01" % (len(name), name.encode()))
