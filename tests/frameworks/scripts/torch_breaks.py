"""Graph breaks of several kinds, the limit on recompiling, and compilations that fail."""

import contextlib

import torch
import xlact

compiled = torch.compile(backend="eager")
x = torch.ones(4)


@compiled
def branches(x):
    if x.sum() > 0:  # branches breaks
        return x + 1
    return x - 1


def helper(x):
    print(end="")  # helper breaks
    return x * 2


@compiled
def calls_a_helper(x):
    return helper(x + 1)


@compiled
def loops(x):
    for _ in range(2):
        x = x + 1
        print(end="")  # loops breaks
    return x


@torch.compile(backend="eager", dynamic=False)
def limited(x):
    return x + 1


def picky(graph, inputs):
    if len(inputs[0]) == 5:
        raise ValueError("five is too many")
    return graph.forward


@torch.compile(backend=picky, dynamic=False)
def fails(x):
    return x + 1


with xlact.annotate("train"):
    branches(x)
    branches(-x)
calls_a_helper(x)
loops(x)

with torch._dynamo.config.patch(recompile_limit=2):
    for length in range(2, 7):
        limited(torch.ones(length))  # limited is refused

forbidden = torch._dynamo.config.patch(error_on_recompile=True)
with forbidden, contextlib.suppress(torch._dynamo.exc.RecompileError):
    branches(torch.ones(9))

for length in (4, 5, 6):
    with contextlib.suppress(torch._dynamo.exc.BackendCompilerFailed):
        fails(torch.ones(length))
