"""The processes that train one network together under `torchrun`, or one process alone."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta

import torch
from torch import distributed, nn
from torch.nn.parallel import DistributedDataParallel

from ...utils.tensors import choose_device
from ..common import ranks

# The others wait this long for a process that is still making its examples.
_PATIENCE = timedelta(hours=1)


@contextmanager
def join_process_group(device_name: str) -> Iterator[torch.device]:
    """Yields this process's device. Under `torchrun`, each one of a machine takes its own GPU."""
    device = choose_device(device_name)
    if ranks.process_count() == 1:
        yield device
        return
    if device.type == "cuda":
        device = choose_device(f"cuda:{ranks.local_rank()}")
        torch.cuda.set_device(device)
    has_nccl = device.type == "cuda" and distributed.is_nccl_available()
    distributed.init_process_group("nccl" if has_nccl else "gloo", timeout=_PATIENCE)
    try:
        yield device
    finally:
        distributed.destroy_process_group()


def distribute(network: nn.Module) -> nn.Module:
    """The network, wrapped so that ranks average its gradients, or itself if there is one rank."""
    if ranks.process_count() == 1:
        return network
    # A stage trains only a part of the network.
    return DistributedDataParallel(network, find_unused_parameters=True)


def run_on_rank_zero[Value](work: Callable[[], Value]) -> Value:
    """Only rank 0 does the work, and all get its result. So they need no shared disk."""
    if ranks.process_count() == 1:
        return work()
    parcel: list = [None if ranks.rank() else work()]
    distributed.broadcast_object_list(parcel)
    return parcel[0]
