"""Backwards that compile when first needed: in a compiled step too, and without success."""

import contextlib

import torch
from torch._dynamo.backends.common import aot_autograd

w = torch.ones(4, requires_grad=True)


@torch.compile(backend="aot_eager", dynamic=False)
def loss(w, x):
    return (w * x).sin().sum()


with torch.no_grad():
    loss(w, torch.ones(2, 4))
for rows in (2, 3, 3):
    loss(w, torch.ones(rows, 4)).backward()  # loss goes backward


@torch.compile(backend="aot_eager")
def step(w):
    w.cos().sum().backward()


step(w)


def refuse(graph, inputs):
    raise ValueError("no way back")


@torch.compile(backend=aot_autograd(fw_compiler=lambda graph, _: graph, bw_compiler=refuse))
def one_way(w):
    return w.tan().sum()


with contextlib.suppress(ValueError):
    one_way(w).backward()


@torch.compile(backend="aot_eager")
def layer(w, x):
    return (w * x).sin()


# Only the first layer's input needs no gradient, and its backward runs last.
layer(w, layer(w, torch.ones(4))).sum().backward()
