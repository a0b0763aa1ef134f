"""Uses PyTorch's logging and profiler, and prints what they saw."""

import logging
import sys
import traceback

import torch

logging.basicConfig(stream=sys.stdout, format="root: %(name)s %(message)s")


@torch.compile(backend="eager", dynamic=False)
def step(x):
    return x.sin()


@torch.compile(backend="eager", fullgraph=True)
def whole(x):
    print(x)


step(torch.ones(2))
torch._logging.set_logs(recompiles=True)
step(torch.ones(3))
torch._logging.set_logs()
torch._dynamo.reset()
with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CPU]) as profile:
    step(torch.ones(4))
    step(torch.ones(5))
print(sorted(event.name for event in profile.events()))

try:
    whole(torch.ones(2))
except torch._dynamo.exc.Unsupported as error:
    print([frame.name for frame in traceback.extract_tb(error.__traceback__)])

x = torch.ones(5)
files = set()
sys.setprofile(lambda frame, *_: files.add(frame.f_code.co_filename))
step(x)
sys.setprofile(None)
print("steady:", sorted(files))
print("trace handlers:", len(logging.getLogger("torch.__trace").handlers))
