# The ways in which an argument makes a jitted function compile again, one function for each.
# expect: {"name": "nested", "causes": ["first", "shape"], "detail": "batch['tokens']"}
# expect: {"name": "fielded", "causes": ["first", "dtype"], "detail": "state.weights"}
# expect: {"name": "ranked", "causes": ["first", "shape"], "detail": "x"}
# expect: {"name": "counted", "causes": ["first", "dtype", "dtype"], "detail": "step"}
# expect: {"name": "keyed", "causes": ["first", "structure"], "detail": "batch['mask']"}
# expect: {"name": "optional", "causes": ["first", "structure"], "detail": "mask"}
# expect: {"name": "listed", "causes": ["first", "structure"], "detail": "pair"}
# expect: {"name": "growing", "causes": ["first", "structure", "structure"]}
# expect: {"name": "tagged", "causes": ["first", "structure"], "detail": "state"}
# expect: {"name": "by_keyword", "causes": ["first", "structure"]}
# expect: {"name": "flagged", "causes": ["first", "value"], "detail": "training"}
# expect: {"name": "configured", "causes": ["first", "value", "shape"]}
# expect: {"name": "activated", "causes": ["first", "value"], "detail": "activation"}
# expect: {"name": "predict", "causes": ["first", "value"], "detail": "self"}
# expect: {"name": "spread", "causes": ["first", "shape"], "detail": "rest[1]"}
# expect: {"name": "drawn", "causes": ["first", "shape"], "detail": "key"}
# expect: {"name": "from_numpy", "causes": ["first"]}
# expect: {"name": "labelled", "causes": ["first", "dtype", "placement"], "detail": "x"}
# expect: {"name": "counting", "causes": ["first", "value"], "detail": "scale"}
# expect: {"name": "located", "causes": ["first", "value", "value", "value", "value", "value"], "detail": "where"}
# expect: {"name": "optimized", "causes": ["first", "structure"], "detail": "state.update"}
import dataclasses
from datetime import timedelta
from decimal import Decimal
from functools import partial
from pathlib import Path

import jax
import numpy as np


def ones(*shape, dtype="float32"):
    return np.ones(shape, dtype)


@partial(jax.tree_util.register_dataclass, data_fields=["weights"], meta_fields=["tag"])
@dataclasses.dataclass
class State:
    weights: np.ndarray
    tag: str = "train"


@dataclasses.dataclass(frozen=True)
class Config:
    scale: float


class Model:
    @partial(jax.jit, static_argnums=0)
    def predict(self, x):
        return x


@jax.jit
def nested(batch):
    return batch["tokens"]


@jax.jit
def fielded(state):
    return state.weights


@jax.jit
def ranked(x):
    return x


@jax.jit
def counted(step):
    return step


@jax.jit
def keyed(batch):
    return batch["x"]


@jax.jit
def optional(x, mask):
    return x


@jax.jit
def listed(pair):
    return pair[0]


@jax.jit
def growing(history):
    return history[-1]


@jax.jit
def tagged(state):
    return state.weights


@jax.jit
def by_keyword(x):
    return x


@partial(jax.jit, static_argnames="training")
def flagged(x, training):
    return x


@partial(jax.jit, static_argnums=0)
def configured(config, x):
    return x * config.scale


@partial(jax.jit, static_argnums=-1)
def activated(x, activation):
    return activation(x)


@jax.jit
def spread(x, *rest):
    return rest[1]


@jax.jit
def drawn(key):
    return key


@jax.jit
def from_numpy(x):
    return x


x = ones(4)
for length in (4, 8, 4):
    nested({"labels": x, "tokens": ones(2, length)})
    spread(x, x, ones(length))
for dtype in ("float32", "float16"):
    fielded(State(ones(4, dtype=dtype)))
for value in (x, ones(1, 4)):
    ranked(value)
for step in (0, 1, np.int32(2), 3.0):
    counted(step)
for batch in ({"x": x}, {"x": x, "mask": x}):
    keyed(batch)
for mask in (None, x):
    optional(x, mask)
for pair in ((x, x), [x, x]):
    listed(pair)
for count in (1, 2, 3):
    growing([x] * count)
for tag in ("train", "test"):
    tagged(State(x, tag))
by_keyword(x)
by_keyword(x=x)
for training in (True, False, True):
    flagged(x, training=training)
for scale, length in ((1.0, 4), (1.0, 4), (2.0, 4), (2.0, 8)):
    configured(Config(scale), ones(length))
for _ in range(2):
    activated(x, lambda v: v)
    Model().predict(x)
for key in (jax.random.PRNGKey(0), jax.random.key(0)):
    drawn(key)
for value in (x, jax.device_put(x)):
    from_numpy(value)


@dataclasses.dataclass(frozen=True)
class Experiment:
    depth: int
    label: str = dataclasses.field(compare=False)


class Counter:
    calls = 0

    def __eq__(self, other):
        return self is other

    def __hash__(self):
        return 0


@jax.tree_util.register_dataclass
@dataclasses.dataclass
class Training:
    weights: np.ndarray
    apply: object = dataclasses.field(metadata={"static": True})
    update: object = dataclasses.field(metadata={"static": True})


@partial(jax.jit, static_argnums=1)
def labelled(x, experiment):
    return x


@partial(jax.jit, static_argnums=(0, 1))
def counting(counter, scale):
    counter.calls += 1
    return scale


@partial(jax.jit, static_argnums=0)
def located(where):
    return 0


@jax.jit
def optimized(state):
    return state.weights


# What an object's equality ignores is never the cause.
committed = jax.device_put(x, jax.devices()[0])
for value, label in ((x, "a"), (ones(4, dtype="int8"), "b"), (committed, "c")):
    labelled(value, Experiment(2, label))
counter = Counter()
for scale in (1, 2):
    counting(counter, scale)
    optimized(Training(x, ones, lambda v: v))
for where in (Path("a"), Path("b"), Decimal(1), Decimal(2), timedelta(1), timedelta(2)):
    located(where)
