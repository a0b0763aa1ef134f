"""Prints all that a job could notice of a guest: its objects' use, its tracebacks, its tools."""

import contextlib
import dataclasses
import gc
import logging
import pathlib
import sys
import tempfile
import traceback
import weakref

import jax
import numpy as np
from jax._src import xla_bridge

print("backends", xla_bridge.backends_are_initialized())
uses = set()
x = np.ones(4, "float32")


def note(use):
    callers = (frame.f_globals["__name__"] for frame, _ in traceback.walk_stack(sys._getframe()))
    uses.update((use, module.partition(".")[0]) for module in callers)


class Hostile:
    def __init__(self, number):
        self.number = number
        self.ballast = [list(range(1000))] * 1000

    def __repr__(self):
        note("repr")
        raise SystemExit("repr")

    def __eq__(self, other):
        note("eq")
        return self.number == other.number

    def __hash__(self):
        note("hash")
        return self.number


@jax.tree_util.register_pytree_node_class
class Box:
    def __init__(self, content, label):
        self.content, self.label = content, label

    def tree_flatten(self):
        note("flatten")
        return (self.content,), self.label

    @classmethod
    def tree_unflatten(cls, label, children):
        return cls(*children, label)


def hostile(box, option):
    return box.content


jitted = jax.jit(hostile, static_argnums=1)
for label, option in ((1, 1), (1, 2), (2, 2)):
    jitted(Box(np.full(4, 1234.5, "float32"), Hostile(label)), Hostile(option))


class Refusal(Exception):
    def __str__(self):
        note("str")
        return "refused"


def refuse(v):
    raise Refusal


with contextlib.suppress(Refusal):
    jax.jit(refuse)(x)
print(sorted(uses))

fields = [(f"setting_{i}", int, 0) for i in range(20)]
password = "password", str, dataclasses.field(default="", repr=False)
Options = dataclasses.make_dataclass("Options", [*fields, password], frozen=True)


def configured(options):
    return 0


for options in (Options(), Options(setting_19=1, password="hunter2")):
    jax.jit(configured, static_argnums=0)(options)


def passing():
    array, function = jax.device_put(x), lambda v: v * 2
    jax.jit(function)(array)
    jax.jit(function).trace(array[:2]).lower().compile()
    return weakref.ref(array), weakref.ref(function)


gc.disable()
array, function = passing()
print("array is freed", array() is None)
gc.collect()
print("function is freed", function() is None)

for mistake in (
    lambda: jax.jit(lambda v: v @ v[:2])(x),
    lambda: jax.jit(lambda v: jax.ffi.ffi_call("absent", v)(v))(x),
    lambda: jax.profiler.TraceAnnotation(),
):
    try:
        mistake()
    except Exception as error:
        print(type(error), [tuple(frame) for frame in traceback.extract_tb(error.__traceback__)])

with tempfile.TemporaryDirectory() as directory:
    with jax.profiler.trace(directory), jax.profiler.StepTraceAnnotation("profiled", step_num=7):
        jax.jit(lambda v: v - 1)(x)
    (profile,) = pathlib.Path(directory).rglob("*.xplane.pb")
    names = b"profiled", b"step_num", b"lower_sharding_computation"
    print("profile", [name in profile.read_bytes() for name in names])


class Printer(logging.Handler):
    def emit(self, record):
        print(record.name, record.levelname, record.funcName, str(record.msg).split()[:2])


def listener(event, seconds, **_):
    print(event)


def logged(v):
    return v + 2


jax.monitoring.clear_event_listeners()
jax.monitoring.register_event_duration_secs_listener(listener)
print("levels", {logging.getLogger(name).level for name in logging.root.manager.loggerDict})
logging.getLogger("jax").handlers = [Printer()]
logging.getLogger("jax").setLevel(logging.DEBUG)
logged = jax.jit(logged)
logged(x)
logging.getLogger("jax").setLevel(logging.WARNING)

files = set()
sys.setprofile(lambda frame, *_: files.add(frame.f_code.co_filename))
for _ in range(3):
    np.asarray(logged(x))
    jitted(Box(x, Hostile(1)), Hostile(1))
sys.setprofile(None)
print("a cached call runs", sorted(files))
