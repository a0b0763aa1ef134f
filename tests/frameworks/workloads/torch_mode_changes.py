# The arguments stay as they are, and the state of PyTorch or of a module changes.
# expect: {"name": "evaluates", "causes": ["first", "config"], "detail": "grad_mode"}
# expect: {"name": "infers", "causes": ["first", "config"]}
# expect: {"name": "mixes_precision", "causes": ["first", "config"], "detail": "autocast"}
# expect: {"name": "doubles", "causes": ["first", "config"], "detail": "default_dtype"}
# expect: {"name": "repeatable", "causes": ["first", "config"], "detail": "deterministic_algorithms"}
# expect: {"name": "threaded", "causes": ["first", "config"], "detail": "num_threads"}
# expect: {"name": "placed", "causes": ["first", "config"]}
# expect: {"name": "Scaler.forward", "causes": ["first", "value"], "detail": "self.scale"}
# expect: {"name": "Noisy.forward", "causes": ["first", "value"], "detail": "self.dropout.training"}
# expect: {"name": "Cache.forward", "causes": ["first", "shape", "shape"], "detail": "self.keys"}
# expect: {"name": "Head.forward", "causes": ["first", "shape"], "detail": "self.linear.weight"}
# expect: {"name": "Linear.forward", "causes": ["first", "shape"], "detail": "input"}
# expect: {"name": "Sequential.forward", "causes": ["first", "shape"], "detail": "input"}
# expect: {"name": "decorated", "causes": ["first", "shape"], "detail": "tokens"}
# expect: {"name": "also_decorated", "causes": ["first", "dtype"], "detail": "mask"}
import functools

import torch
from torch import nn

static = torch.compile(backend="eager", dynamic=False)
x = torch.ones(4)


@static
def evaluates(x):
    return x + 1


evaluates(x)
with torch.no_grad():
    evaluates(x)


@static
def infers(x):
    return x + 1


with torch.no_grad():
    infers(x)
with torch.inference_mode():
    infers(x)


@static
def mixes_precision(x):
    return x @ x


mixes_precision(x)
with torch.autocast("cpu", torch.bfloat16):
    mixes_precision(x)


@static
def doubles(x):
    return x + torch.ones(4)


doubles(x)
torch.set_default_dtype(torch.float64)
doubles(x)
torch.set_default_dtype(torch.float32)


@static
def repeatable(x):
    return x + 1


for deterministic in (True, False):
    torch.use_deterministic_algorithms(deterministic)
    repeatable(x)


@static
def threaded(x):
    return x + 1


for threads in (2, 1):
    torch.set_num_threads(threads)
    threaded(x)


@static
def placed(x):
    return x + torch.ones(4)


placed(x)
with torch.device("cpu"):
    placed(x)


class Scaler(nn.Module):
    def forward(self, x):
        return x * self.scale


scaler = Scaler()
for scaler.scale in (2, 3):
    static(scaler)(x)


class Noisy(nn.Module):
    def __init__(self):
        super().__init__()
        self.dropout = nn.Dropout()

    def forward(self, x):
        return self.dropout(x)


noisy = static(Noisy())
noisy.train()(x)
noisy.eval()(x)


class Cache(nn.Module):
    def __init__(self):
        super().__init__()
        self.register_buffer("keys", torch.ones(2))

    def forward(self, x):
        self.keys = torch.cat([self.keys, x])
        return self.keys.sum()


cache = static(Cache())
for _ in range(3):
    cache(x)


class Head(nn.Module):
    def __init__(self, classes):
        super().__init__()
        self.linear = nn.Linear(4, classes, bias=False)

    def forward(self, x):
        return self.linear(x)


for classes in (2, 2, 3):
    static(Head(classes))(x)

# PyTorch compiles all of its own modules through one wrapper.
for module in (nn.Linear(4, 4), nn.Sequential(nn.Linear(4, 4), nn.ReLU())):
    for rows in (2, 3):
        static(module)(torch.ones(rows, 4))


def doubled(function):
    @functools.wraps(function)
    def wrapper(*args, **kwargs):
        return function(*args, **kwargs) * 2

    return wrapper


@static
@doubled
def decorated(tokens):
    return tokens + 1


@static
@doubled
def also_decorated(tokens, mask):
    return tokens * mask


for length in (4, 5):
    decorated(torch.ones(length))
for dtype in (torch.bool, torch.int8):
    also_decorated(x, mask=torch.ones(4, dtype=dtype))
