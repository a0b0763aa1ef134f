# What JAX takes for a new function and what it does not, and the ways to compile without a call.
# expect: {"name": "rejitted", "causes": ["first", "shape"], "detail": "x"}
# expect: {"name": "scaled", "causes": ["first", "new_function", "new_function"]}
# expect: {"name": "inner", "causes": ["first", "new_function"]}
# expect: {"name": "regraded", "causes": ["first", "new_function"]}
# expect: {"name": "decorated", "causes": ["first", "shape"], "detail": "x"}
# expect: {"name": "forward", "causes": ["first", "shape"], "detail": "x"}
# expect: {"name": "Layer", "causes": ["first", "shape", "config"]}
# expect: {"name": "lowered", "causes": ["first", "shape", "shape"], "detail": "x"}
# expect: {"name": "traced", "causes": ["first", "value"], "detail": "power"}
# expect: {"name": "cleared", "causes": ["first", "unknown"]}
# expect: {"name": "threaded", "causes": ["first", "shape", "shape"], "detail": "x"}
# expect: {"name": "scanned", "causes": ["first", "shape"], "detail": "xs"}
# expect: {"name": "looped", "causes": ["first", "new_function"]}
# expect: {"name": "repeated", "causes": ["first", "value"], "detail": "length"}
# expect: {"name": "halved", "causes": ["first", "shape"], "detail": "carry"}
# expect: {"name": "chosen", "causes": ["first", "new_function"]}
# expect: {"name": "filtered", "causes": ["first", "first", "shape", "shape"]}
# expect: {"name": "doubled", "causes": ["first"]}
# expect: {"name": "tripled", "causes": ["first"]}
# expect: {"name": "checked", "causes": ["first"]}
import functools
from concurrent.futures import ThreadPoolExecutor

import jax
import numpy as np
from jax.experimental import checkify


def ones(length):
    return np.ones(length, "float32")


def rejitted(x):
    return x


def scaled(x, scale):
    return x * scale


def make_inner():
    @jax.jit
    def inner(x):
        return x

    return inner


def regraded(x):
    return x.sum()


def logged(function):
    @functools.wraps(function)
    def wrapper(*args):
        return function(*args)

    return wrapper


@jax.jit
@logged
def decorated(x):
    return x


def filter_jit(function):
    """In the manner of Equinox."""

    def stand_in(x, static):
        return static[0](x)

    stand_in.__name__, stand_in.__qualname__ = function.__name__, function.__qualname__
    return lambda x: jax.jit(stand_in, static_argnums=1)(x, (function,))


class Left:
    @filter_jit
    def filtered(x):
        return x


class Right:
    @filter_jit
    def filtered(x):
        return x


class Layer:
    def __call__(self, x):
        return x

    def forward(self, x):
        return x


@jax.jit
def lowered(x):
    return x


@functools.partial(jax.jit, static_argnums=1)
def traced(x, power):
    return x**power


@jax.jit
def cleared(x):
    return x


@jax.jit
def threaded(x):
    return x


def scanned(total, x):
    return total + x, None


def loop(x):
    def looped(i, x):
        return x + 1

    return jax.lax.fori_loop(0, 3, looped, x)


def repeated(i, x):
    return x + 1


def is_large(x):
    return x.sum() > 1


def halved(x):
    return x / 2


def chosen(x):
    return x + 1


x, layer = ones(4), Layer()
methods = [jax.jit(layer.forward) for _ in range(2)]
for length, method in zip((4, 4, 8), (methods[0], *methods)):
    jax.jit(rejitted)(ones(length))
    decorated(ones(length))
    method(ones(length))
    jax.jit(layer)(ones(length))
    Left.filtered(ones(length))
    Right.filtered(ones(length))
    jax.lax.scan(scanned, np.float32(0), ones(length))
    jax.lax.fori_loop(0, length, repeated, x)
    jax.lax.while_loop(is_large, halved, ones(length))
jax.jit(jax.vmap(layer))(x)
for _ in range(3):
    jax.jit(functools.partial(scaled, scale=2.0))(x)
for _ in range(2):
    make_inner()(x)
    jax.jit(jax.grad(regraded))(x)
    loop(x)
    jax.lax.cond(True, chosen, lambda x: x, x)

for stage in [lowered.lower(jax.ShapeDtypeStruct((length,), "float32")) for length in (4, 8)]:
    stage.compile()
lowered(ones(16))
for stage in [traced.trace(x, power) for power in (2, 3)]:
    stage.lower().compile()

with ThreadPoolExecutor(3) as pool:
    list(pool.map(lambda length: threaded(ones(length)), (1, 2, 3)))

cleared(x)
jax.clear_caches()
cleared(x)


def unmarked(function):
    def wrapper(*args):
        return function(*args)

    return wrapper


@jax.jit
@unmarked
def doubled(x):
    return x * 2


@jax.jit
@unmarked
def tripled(x):
    return x * 3


def checked(x):
    return x + 1


doubled(x)
tripled(x)
jax.jit(checkify.checkify(checked))(x)
