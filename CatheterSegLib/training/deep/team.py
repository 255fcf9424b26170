"""The processes that train one network together under `torchrun`, or one process alone."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import TypeVar

import torch
from torch import distributed, nn
from torch.nn.parallel import DistributedDataParallel

from ...utils.tensors import choose_device
from ..common import launch

Value = TypeVar("Value")

# The others wait this long for a process that is still making its examples.
_PATIENCE = timedelta(hours=1)


@contextmanager
def joining_team(device_name: str) -> Iterator[torch.device]:
    """Yields this process's device. In a team, each process of a machine takes its own GPU."""
    device = choose_device(device_name)
    if launch.process_count() == 1:
        yield device
        return
    if device.type == "cuda":
        device = choose_device(f"cuda:{launch.local_rank()}")
        torch.cuda.set_device(device)
    has_nccl = device.type == "cuda" and distributed.is_nccl_available()
    distributed.init_process_group("nccl" if has_nccl else "gloo", timeout=_PATIENCE)
    try:
        yield device
    finally:
        distributed.destroy_process_group()


def sharing_gradients(network: nn.Module) -> nn.Module:
    if launch.process_count() == 1:
        return network
    # A stage trains only a part of the network.
    return DistributedDataParallel(network, find_unused_parameters=True)


def from_leader(work: Callable[[], Value]) -> Value:
    """Only the leader does the work, and all get its result. So they need no shared disk."""
    if launch.process_count() == 1:
        return work()
    parcel: list = [None if launch.rank() else work()]
    distributed.broadcast_object_list(parcel)
    return parcel[0]
