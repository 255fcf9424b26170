"""This process's place among those that `torchrun` started. Without it, there is just one."""

import os


def rank() -> int:
    """From 0. Rank 0 is the one process that reports, and writes the results."""
    return int(os.environ.get("RANK", 0)) if process_count() > 1 else 0


def process_count() -> int:
    """How many ranks train together, over all machines."""
    return int(os.environ.get("WORLD_SIZE", 1))


def local_rank() -> int:
    """The rank among this machine's processes, which is also the index of its GPU."""
    return int(os.environ.get("LOCAL_RANK", 0))


def own_cores() -> int:
    """This process's equal part of the machine's cores."""
    return (os.cpu_count() or 1) // int(os.environ.get("LOCAL_WORLD_SIZE", 1))
