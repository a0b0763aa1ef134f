"""The structs of <xlact.h> and <xlact/compiler.h>, for ctypes."""

from ctypes import POINTER, Structure, c_bool, c_char_p, c_int32, c_int64, c_size_t, c_uint64


class Argument(Structure):
    _fields_ = (
        ("path", c_char_p),
        ("dtype", c_char_p),
        ("shape", POINTER(c_int64)),
        ("rank", c_size_t),
        ("value", c_char_p),
        ("placement", c_char_p),
    )


class Pair(Structure):
    _fields_ = (("name", c_char_p), ("value", c_char_p))


class Guard(Structure):
    _fields_ = (("path", c_char_p), ("cause", c_int32), ("text", c_char_p), ("number", c_uint64))


class Signature(Structure):
    _fields_ = (
        ("definition", c_char_p),
        ("object", c_uint64),
        ("arguments", POINTER(Argument)),
        ("arguments_length", c_size_t),
        ("structures", POINTER(Pair)),
        ("structures_length", c_size_t),
        ("settings", POINTER(Pair)),
        ("settings_length", c_size_t),
        ("number", c_uint64),
        ("failed_guards", POINTER(Guard)),
        ("failed_guards_length", c_size_t),
    )


class Phase(Structure):
    _fields_ = (("name", c_char_p), ("duration_us", c_int64))


class Outcome(Structure):
    _fields_ = (
        ("error", c_char_p),
        ("phases", POINTER(Phase)),
        ("phases_length", c_size_t),
        ("cache_key", POINTER(Pair)),
        ("cache_key_length", c_size_t),
        ("not_cached", c_char_p),
    )


class Compilation(Structure):
    _fields_ = (
        ("name", c_char_p),
        ("compile_count", c_int32),
        ("compile_time_us", c_int64),
        ("cumulative_compile_time_us", c_int64),
        ("used_persistent_cache", c_bool),
        ("eager", c_bool),
        ("cause", c_int32),
        ("cluster_name", c_char_p),
        ("site", c_char_p),
        ("detail", c_char_p),
        ("signature", POINTER(Signature)),
        ("outcome", POINTER(Outcome)),
    )


class Start(Structure):
    _fields_ = (("name", c_char_p), ("site", c_char_p))


class Remark(Structure):
    _fields_ = (
        ("warning", c_int32),
        ("debug_information", c_char_p),
        ("name", c_char_p),
        ("site", c_char_p),
    )


class Pass(Structure):
    _fields_ = (
        ("name", c_char_p),
        ("pipeline", c_char_p),
        ("module", c_char_p),
        ("duration_us", c_int64),
        ("nested_us", c_int64),
        ("changed", c_bool),
        ("dump", c_char_p),
        ("error", c_char_p),
    )


class Hook(Structure):
    _fields_ = (("name", c_char_p), ("error", c_char_p))


class Process(Structure):
    _fields_ = (
        ("program", c_char_p),
        ("framework", c_char_p),
        ("framework_version", c_char_p),
        ("rank", c_char_p),
    )
