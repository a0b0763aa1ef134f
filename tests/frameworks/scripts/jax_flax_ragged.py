"""Trains Flax's own embedding and attention layers with optax on batches of many lengths.

Usage: jax_flax_ragged.py [BUCKET...], to pad each batch to the least of them that holds it.
"""

import sys

import flax.linen as nn
import jax
import numpy as np
import optax
from flax.training.train_state import TrainState

LENGTHS = (7, 8, 31, 32, 7)
BUCKETS = sorted(map(int, sys.argv[1:]))

jax.config.update("jax_disable_most_optimizations", True)  # the test needs no fast code
model = nn.Sequential([nn.Embed(16, 4), nn.SelfAttention(num_heads=1)])


@jax.jit
def create_state(tokens):
    params = model.init(jax.random.key(0, impl="rbg"), tokens)
    return TrainState.create(apply_fn=model.apply, params=params, tx=optax.sgd(0.1))


@jax.jit
def train_step(state, batch):
    def loss(params):
        logits = state.apply_fn(params, batch["tokens"])
        return optax.softmax_cross_entropy_with_integer_labels(logits, batch["labels"]).mean()

    return state.apply_gradients(grads=jax.grad(loss)(state.params))


state = create_state(np.zeros((2, 4), "int32"))
for length in LENGTHS:
    padded = min((bucket for bucket in BUCKETS if bucket >= length), default=length)
    tokens = np.pad(np.ones((2, length), "int32"), ((0, 0), (0, padded - length)))
    state = train_step(state, {"tokens": tokens, "labels": tokens})
