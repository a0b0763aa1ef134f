# Each function is called with tensors that differ in one way. None of the last calls compiles.
# expect: {"name": "grows", "causes": ["first", "shape", "shape"], "detail": "x"}
# expect: {"name": "gains_an_axis", "causes": ["first", "shape"], "detail": "x"}
# expect: {"name": "widens", "causes": ["first", "shape"], "detail": "x"}
# expect: {"name": "branches_on_size", "causes": ["first", "shape"], "detail": "x"}
# expect: {"name": "broadcasts", "causes": ["first", "shape"], "detail": "y"}
# expect: {"name": "parts_ways", "causes": ["first", "shape"], "detail": "x"}
# expect: {"name": "embeds", "causes": ["first", "shape"], "detail": "batch['ids']"}
# expect: {"name": "walks", "causes": ["first", "shape"], "detail": "batch['b']"}
# expect: {"name": "unpacks", "causes": ["first", "shape"], "detail": "pair.right"}
# expect: {"name": "from_numpy", "causes": ["first", "shape"], "detail": "array"}
# expect: {"name": "halves", "causes": ["first", "dtype", "dtype"], "detail": "x"}
# expect: {"name": "moves", "causes": ["first", "placement"], "detail": "x"}
# expect: {"name": "transposed", "causes": ["first", "guard"], "detail": "x"}
# expect: {"name": "needs_grad", "causes": ["first", "guard"], "detail": "x"}
# expect: {"name": "aliased", "causes": ["first", "guard"]}
# expect: {"name": "takes_turns", "causes": ["first", "shape", "dtype", "shape"], "detail": "x"}
# expect: {"name": "after_grad", "causes": ["first", "guard", "shape"], "detail": "x"}
# expect: {"name": "after_strides", "causes": ["first", "guard", "value"]}
import collections
import dataclasses

import numpy as np
import torch

compiled = torch.compile(backend="eager")
static = torch.compile(backend="eager", dynamic=False)
dynamic = torch.compile(backend="eager", dynamic=True)


@compiled
def grows(x):
    return x + 1


# The second size makes the axis dynamic, but 0 and 1 are always special.
for rows in (4, 5, 1, 6):
    grows(torch.ones(rows, 3))


@compiled
def gains_an_axis(x):
    return x + 1


for shape in ((4,), (4, 2), (4,)):
    gains_an_axis(torch.ones(shape))


@static
def widens(x):
    return x + 1


for columns in (3, 5, 3):
    widens(torch.ones(4, columns))


@dynamic
def branches_on_size(x):
    return x + 1 if len(x) > 10 else x - 1


for length in (4, 20, 30):
    branches_on_size(torch.ones(length))


@dynamic
def broadcasts(x, y):
    return x + y


for length in (4, 1, 4):
    broadcasts(torch.ones(4), torch.ones(length))


@dynamic
def parts_ways(x, y):
    return x + y if len(x) == len(y) else x.sum() + y


for length in (4, 6, 7):
    parts_ways(torch.ones(length), torch.ones(4))


@static
def embeds(batch):
    return batch["ids"] * batch["scale"]


for step, length in enumerate((4, 5, 4)):
    embeds({"ids": torch.ones(length), "scale": torch.ones(1), "step": step})


@static
def walks(batch):
    return [value + len(key) for key, value in batch.items()]


for length in (4, 5, 4):
    walks(collections.OrderedDict(a=torch.ones(2), b=torch.ones(length)))


@dataclasses.dataclass
class Pair:
    left: torch.Tensor
    right: torch.Tensor


@static
def unpacks(pair):
    return pair.left.sum() + pair.right


for length in (4, 5, 4):
    unpacks(Pair(torch.ones(2), torch.ones(length)))


@static
def from_numpy(array):
    return torch.from_numpy(array) + 1


for length in (4, 5, 4):
    from_numpy(np.ones(length))


@compiled
def halves(x):
    return x / 2


for dtype in (torch.float32, torch.bfloat16, torch.int64, torch.float32):
    halves(torch.ones(4, dtype=dtype))


@compiled
def moves(x):
    return x + 1


for device in ("cpu", "meta", "cpu"):
    moves(torch.ones(4, device=device))


@static
def transposed(x):
    return x + 1


for x in (torch.ones(4, 4), torch.ones(4, 4).t(), torch.ones(4, 4)):
    transposed(x)


@compiled
def needs_grad(x):
    return x + 1


for requires_grad in (False, True, False):
    needs_grad(torch.ones(4, requires_grad=requires_grad))


@compiled
def aliased(x, y):
    return x + y


x, y = torch.ones(4), torch.ones(4)
for other in (y, x, y):
    aliased(x, other)


@static
def takes_turns(x):
    return x + 1


# Each is one step away from some earlier call, though not always from the last.
for length, dtype in ((4, torch.int8), (5, torch.int8), (4, torch.int16), (6, torch.int8)):
    takes_turns(torch.ones(length, dtype=dtype))
takes_turns(torch.ones(5, dtype=torch.int8))


@static
def after_grad(x):
    return x + 1


@static
def after_strides(x, offset):
    return x + offset


# The last of each differs from the first in one way, and from the second in two.
for x in (torch.ones(3), torch.ones(3, requires_grad=True), torch.ones(4)):
    after_grad(x)
x = torch.ones(2, 2)
for value, offset in ((x, 1), (x.T, 1), (x, 2)):
    after_strides(value, offset)
