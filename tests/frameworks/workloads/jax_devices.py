# Two devices, and arrays that move between them.
# expect: {"name": "moved", "causes": ["first", "placement"], "detail": "x"}
# expect: {"name": "resharded", "causes": ["first", "placement", "placement"], "detail": "x"}
# expect: {"name": "remeshed", "causes": ["first", "shape"], "detail": "x"}
# expect: {"name": "defaulted", "causes": ["first", "config"], "detail": "jax_default_device"}
# expect: {"name": "meshed", "causes": ["first", "config"]}
# expect: {"name": "gathered", "causes": ["first", "config"], "detail": "out_shardings"}
# expect: {"name": "parallel", "causes": ["first", "shape"], "detail": "batch['x']"}
# expect: {"name": "broadcast", "causes": ["first", "value"], "detail": "scale"}
# expect: {"name": "per_shard", "causes": ["first", "shape"], "detail": "block"}
import jax
import numpy as np
from jax.sharding import Mesh, NamedSharding
from jax.sharding import PartitionSpec as P

jax.config.update("jax_num_cpu_devices", 2)


def ones(*shape):
    return np.ones(shape, "float32")


def make_mesh():
    return Mesh(np.array(jax.devices()), ("data",))


@jax.jit
def moved(x):
    return x + 1


@jax.jit
def resharded(x):
    return x + 1


@jax.jit
def remeshed(x):
    return x + 1


@jax.jit
def defaulted(x):
    return x + 1


@jax.jit
def meshed(x):
    return x + 1


def gathered(x):
    return x + 1


@jax.pmap
def parallel(batch):
    return batch["x"] + 1


def broadcast(x, scale):
    return x * scale


def per_shard(block):
    return jax.lax.psum(block, "data")


x, mesh = ones(2, 2), make_mesh()
for device in jax.devices():
    moved(jax.device_put(x, device))
for spec in (P(), P("data"), P(None, "data")):
    resharded(jax.device_put(x, NamedSharding(mesh, spec)))
for length in (2, 2, 4):
    remeshed(jax.device_put(ones(length), NamedSharding(make_mesh(), P("data"))))

defaulted(x)
with jax.default_device(jax.devices()[1]):
    defaulted(x)
meshed(x)
with mesh:
    meshed(x)
for spec in (P(), P("data")):
    jax.jit(gathered, out_shardings=NamedSharding(mesh, spec))(x)

sharded = jax.shard_map(per_shard, mesh=mesh, in_specs=P("data"), out_specs=P())
for length in (2, 4):
    parallel({"x": ones(2, length)})
    jax.pmap(broadcast, static_broadcasted_argnums=1)(x, length)
    jax.jit(sharded)(ones(length))
sharded(x)
