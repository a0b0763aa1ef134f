# The tensors stay as they are, and something about the Python around them changes.
# expect: {"name": "counts", "causes": ["first", "value"], "detail": "step"}
# expect: {"name": "repeats", "causes": ["first", "value", "value"], "detail": "times"}
# expect: {"name": "decays", "causes": ["first", "value", "value"], "detail": "rate"}
# expect: {"name": "toggles", "causes": ["first", "value"], "detail": "negate"}
# expect: {"name": "reduces", "causes": ["first", "value"], "detail": "how"}
# expect: {"name": "pools", "causes": ["first", "value"], "detail": "pooling"}
# expect: {"name": "casts", "causes": ["first", "value"], "detail": "dtype"}
# expect: {"name": "reads_a_global", "causes": ["first", "value"], "detail": "TEMPERATURE"}
# expect: {"name": "closes_over", "causes": ["first", "value"], "detail": "power"}
# expect: {"name": "configured", "causes": ["first", "value"], "detail": "options['bias']"}
# expect: {"name": "stacks", "causes": ["first", "structure", "structure"]}
# expect: {"name": "sums_values", "causes": ["first", "structure"]}
# expect: {"name": "looks_up", "causes": ["first", "structure"]}
# expect: {"name": "gains_a_mask", "causes": ["first", "structure"], "detail": "mask"}
# expect: {"name": "loses_its_mask", "causes": ["first", "structure"], "detail": "mask"}
# expect: {"name": "clamps", "causes": ["first", "structure"], "detail": "limit"}
# expect: {"name": "scales", "causes": ["first", "value", "structure"], "detail": "factor"}
# expect: {"name": "reshapes", "causes": ["first", "value"], "detail": "shape[0]"}
# expect: {"name": "list_or_tuple", "causes": ["first", "structure"], "detail": "xs"}
# expect: {"name": "activates", "causes": ["first", "guard"], "detail": "activation"}
# expect: {"name": "changes_backend", "causes": ["first", "config"], "detail": "backend"}
# expect: {"name": "generated", "causes": ["first", "new_function", "new_function"]}
# expect: {"name": "<lambda>", "causes": ["first"]}
# expect: {"name": "is_reset", "causes": ["first", "unknown"]}
# expect: {"name": "bound", "causes": ["first", "shape"], "detail": "x"}
# expect: {"name": "Shift.__call__", "causes": ["first"]}
# expect: {"name": "sin", "causes": ["first"]}
# expect: {"name": "cos", "causes": ["first"]}
import enum
import functools

import torch

compiled = torch.compile(backend="eager")
static = torch.compile(backend="eager", dynamic=False)
x = torch.ones(4)


@compiled
def counts(x, step):
    return x + step


for step in range(2, 8):
    counts(x, step)


@compiled
def repeats(x, times):
    for _ in range(times):
        x = x * 2
    return x


for times in (2, 3, 4, 3):
    repeats(x, times)


@static
def decays(x, rate):
    return x * rate


for rate in (0.1, 0.01, 0.001):
    decays(x, rate)


@compiled
def toggles(x, negate):
    return -x if negate else x + 1


for negate in (True, False, True):
    toggles(x, negate)


@compiled
def reduces(x, how):
    return x.sum() if how == "x.size()[0]  # sum" else x.mean()


for how in ("x.size()[0]  # sum", "mean"):
    reduces(x, how)


class Pooling(enum.Enum):
    MAX = 1
    MEAN = 2


@compiled
def pools(x, pooling):
    return x.max() if pooling is Pooling.MAX else x.mean()


for pooling in Pooling:
    pools(x, pooling)


@compiled
def casts(x, dtype):
    return x.to(dtype) + 1


for dtype in (torch.float16, torch.float64):
    casts(x, dtype)


@static
def reads_a_global(x):
    return x / TEMPERATURE


TEMPERATURE = 1.0
reads_a_global(x)
TEMPERATURE = 0.7
reads_a_global(x)


def raising_to(power):
    @static
    def closes_over(x):
        return x**power

    return closes_over


for power in (2, 3, 2):
    raising_to(power)(x)


@static
def configured(x, options):
    return x * options["gain"] + options["bias"]


for bias in (2, 3):
    configured(x, {"gain": 2, "bias": bias})


@compiled
def stacks(xs):
    return torch.stack(xs)


for count in (2, 3, 1):
    stacks([torch.ones(4) for _ in range(count)])


@compiled
def sums_values(batch):
    return sum(batch.values())


for keys in ("ab", "ac"):
    sums_values({key: torch.ones(4) for key in keys})


@compiled
def looks_up(batch):
    return batch["x"] * batch["weights"] if "weights" in batch else batch["x"] + 1


looks_up({"x": x})
looks_up({"x": x, "weights": torch.ones(4)})


@compiled
def gains_a_mask(x, mask=None):
    return x + 1 if mask is None else x * mask


gains_a_mask(x)
gains_a_mask(x, torch.ones(4))


@compiled
def loses_its_mask(x, mask=None):
    return x + 1 if mask is None else x * mask


loses_its_mask(x, torch.ones(4))
loses_its_mask(x)


@compiled
def clamps(x, limit):
    return x.clamp(min=0, max=limit)


for limit in (6, None):
    clamps(x, limit)


@static
def scales(x, factor):
    return x * factor


for factor in (2, 2.5, torch.tensor(3.0)):
    scales(x, factor)


@static
def reshapes(x, shape):
    return x.reshape(shape) + 1


for shape in ((2, -1), (4, -1)):
    reshapes(x, shape)


@compiled
def list_or_tuple(xs):
    return torch.cat(xs)


for container in (list, tuple):
    list_or_tuple(container(torch.ones(4) for _ in range(2)))


@compiled
def activates(x, activation):
    return activation(x)


for activation in (torch.relu, torch.tanh):
    activates(x, activation)


def changes_backend(x):
    return x + 1


for _ in range(2):
    torch.compile(changes_backend, backend=lambda graph, inputs: graph.forward)(x)

for _ in range(3):
    scope = {}
    exec(compile("def generated(x): return x + 1", "template.py", "exec"), scope)
    compiled(scope["generated"])(x)

# Compiled code belongs to the code object, which these functions share.
for _ in range(3):
    compiled(lambda x: x + 1)(x)


@compiled
def is_reset(x):
    return x + 1


is_reset(x)
torch.compiler.reset()
is_reset(x)


def bound(scale, x):
    return x * scale


class Shift:
    def __call__(self, x):
        return x + 1


# Dynamo compiles all of these through one wrapper of its own.
for target in (functools.partial(bound, 2), Shift(), torch.sin, torch.cos):
    static(target)(torch.ones(4))
static(functools.partial(bound, 2))(torch.ones(5))
