# Models behind Flax's wrappers. Each Linen model has the same `apply`.
# expect: {"name": "predict", "causes": ["first", "shape", "structure"]}
# expect: {"name": "apply", "causes": ["first", "shape", "first", "shape"], "detail": "args[0]"}
# expect: {"name": "Lifted", "causes": ["first", "shape"]}
# expect: {"name": "loss", "causes": ["first"]}
import flax.linen as nn
import jax
import numpy as np
from flax import nnx


class Encoder(nn.Module):
    def __call__(self, x):
        return x + 1


class Decoder(nn.Module):
    def __call__(self, x):
        return x - 1


@nn.jit
class Lifted(nn.Module):
    def __call__(self, x):
        return x * 2


@nnx.jit
def predict(model, x):
    return model(x)


batches = [np.ones((rows, 4), "float32") for rows in (2, 3, 2)]
for model in (Encoder(), Decoder()):
    forward = jax.jit(model.apply)
    for x in batches:
        forward({}, x)
for x in batches:
    Lifted().apply({}, x)

dropout = nnx.Dropout(0.0)
for x in batches:
    predict(dropout, x)
dropout.eval()
predict(dropout, batches[0])


def loss(x):
    return x.sum()


jax.jit(nnx.grad(loss))(batches[0])
