"""Prints how often its objects' methods ran, and whether its tensors are freed."""

import collections
import contextlib
import gc
import os
import weakref

import numpy as np
import torch

calls = collections.Counter()
SECRET = 987654321


class Hostile:
    def __init__(self, scale):
        self.scale = scale
        self.history = [[0] * 1000] * 100_000

    def __repr__(self):
        calls["repr"] += 1
        raise RuntimeError("repr")

    def __eq__(self, other):
        calls["eq"] += 1
        raise RuntimeError("eq")

    def __hash__(self):
        calls["hash"] += 1
        raise RuntimeError("hash")


class Lazy:
    def __init__(self, scale):
        self._scale = scale

    @property
    def scale(self):
        return self._scale

    def __getattr__(self, name):
        calls["getattr"] += 1
        raise AttributeError(name)


class Spying(torch.Tensor):
    @classmethod
    def __torch_function__(cls, function, types, args=(), kwargs=None):
        if not torch.compiler.is_compiling():
            calls["torch_function"] += 1
        return super().__torch_function__(function, types, args, kwargs or {})


static = torch.compile(backend="eager", dynamic=False)


@static
def scales(x, options, unused):
    return x * options.scale


@static
def labels(x, label):
    return x + len(label)


@static
def spied_on(x):
    return x + 1


@torch.compile(backend="eager", dynamic=True)
def slices(x, count):
    return x[:count] + 1


def telling(graph, inputs):
    raise ValueError(f"cannot take {inputs[0]}")


@torch.compile(backend=telling)
def tells(x):
    return x + 1


@static
def reads_the_environment(x):
    return x + len(os.environ["TOKEN"])


@static
def lists(x, values):
    return x * values.tolist()[0]


@static
def weighs(x, weight):
    return x * weight


x = torch.full((4,), SECRET)
for options in (Hostile(2), Hostile(3), Lazy(4), Lazy(5)):
    scales(x, options, Hostile(0))
for letter in "ab":
    labels(x, letter * 1_000_000)
for length in (2, 3):
    spied_on(torch.ones(length).as_subclass(Spying))
for count in (SECRET, 2):
    slices(x, torch.tensor(count))
with contextlib.suppress(torch._dynamo.exc.BackendCompilerFailed):
    tells(x)
for digit in (0, 1):
    os.environ["TOKEN"] = f"{SECRET}{digit}"
    reads_the_environment(x)
    lists(x, torch.tensor([SECRET + digit / 2], dtype=torch.float64))
weighs(x, np.float64(SECRET))

reference = weakref.ref(x)
del x
gc.collect()
print(sorted(calls.items()), "freed" if reference() is None else "alive")
