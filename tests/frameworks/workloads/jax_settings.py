# The same arguments under another configuration or transformation.
# expect: {"name": "precise", "causes": ["first", "config"], "detail": "jax_default_matmul_precision"}
# expect: {"name": "widened", "causes": ["first", "config"], "detail": "jax_enable_x64"}
# expect: {"name": "strict", "causes": ["first", "config"], "detail": "jax_numpy_rank_promotion"}
# expect: {"name": "donating", "causes": ["first", "config"], "detail": "donate_argnums"}
# expect: {"name": "tuned", "causes": ["first", "config"], "detail": "compiler_options"}
# expect: {"name": "both", "causes": ["first", "config", "config"], "detail": "transformation"}
# expect: {"name": "passes", "causes": ["first", "config", "config"], "detail": "transformation"}
# expect: {"name": "ragged", "causes": ["first", "config", "shape", "shape"]}
# expect: {"name": "mapped", "causes": ["first", "config", "shape"]}
# expect: {"name": "cell", "causes": ["first", "config"], "detail": "transformation"}
# expect: {"name": "body", "causes": ["first", "config", "config"], "detail": "transformation"}
import jax
import jax.numpy as jnp
import numpy as np


@jax.jit
def precise(x):
    return x @ x


@jax.jit
def widened(x):
    return x


@jax.jit
def strict(x):
    return x


def donating(x):
    return x + 1


@jax.jit
def tuned(x):
    return x


def both(x):
    return x.sum()


@jax.jit
def passes(x):
    return jnp.sin(x).sum()


@jax.jit
def ragged(x):
    return jnp.sin(x).sum()


@jax.jit
def mapped(x):
    return x + 1


@jax.jit
def body(x):
    return x + 1


def cell(total, x):
    return jnp.sin(total * x), None


x = np.ones(4, "float32")
precise(x)
with jax.default_matmul_precision("highest"):
    precise(x)

strict(x)
with jax.numpy_rank_promotion("raise"):
    strict(x)

jax.jit(donating)(x)
jax.jit(donating, donate_argnums=0)(jnp.asarray(x))

tuned(x)
tuned.lower(x).compile({"xla_embed_ir_in_executable": True})

for transformed in (both, jax.grad(both), jax.vmap(both)):
    jax.jit(transformed)(x)

passes(x)
jax.grad(passes)(x)
for length in (4, 8, 4):
    jax.grad(ragged)(np.ones(length, "float32"))

mapped(x)
for rows in (2, 3):
    jax.vmap(mapped)(np.ones((rows, 4), "float32"))

jax.grad(lambda xs: jax.lax.scan(cell, np.float32(1), xs)[0])(x)

body(x)
jax.lax.map(body, x)
jax.pmap(body)(x[:1])

widened(np.ones(4))
jax.config.update("jax_enable_x64", True)
widened(np.ones(4))
