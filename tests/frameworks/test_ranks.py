"""A rank that the job settles after it has imported its framework."""

import pytest
from test_torchrun import free_port

pytestmark = pytest.mark.unsanitized

JAX = """
import sys, jax
rank, port = map(int, sys.argv[1:])
address = f"127.0.0.1:{port}"
jax.distributed.initialize(address, 2, rank, coordinator_bind_address=address)
jax.jit(lambda x: x + 1)(1)
"""

TORCH = """
import os, sys, torch._dynamo
rank, port = map(int, sys.argv[1:])
if rank == 0:
    os.environ["RANK"] = "0"
else:
    from torch.testing._internal.distributed.fake_pg import FakeStore
    torch.distributed.init_process_group("fake", rank=rank, world_size=2, store=FakeStore())
torch.compile(lambda x: x + 1, backend="eager")(torch.ones(2))
"""


@pytest.mark.parametrize(
    ("jobs", "source"), [("jax_jobs", JAX), ("torch_jobs", TORCH)], ids=["jax", "torch"]
)
def test_it_outweighs_the_launchers(request, daemon, jobs, source):
    command = ["xlact", "run", request.getfixturevalue(jobs).python, "-c", source]
    port, env = free_port(), {"SLURM_PROCID": 7, "GLOO_SOCKET_IFNAME": "lo"}
    for worker in [daemon.start(*command, rank, port, env=env) for rank in range(2)]:
        worker.finish()
    assert sorted(event["rank"] for event in daemon.events("--kind", "compilation")) == [0, 1]
