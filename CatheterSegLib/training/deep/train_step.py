"""One step of learning, and on a GPU a recording of it: launching its kernels is the slow part."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn

from .muon import Muon
from .recipes import Stage
from .training_module import TrainingModule

# These steps run kernel by kernel, while cuDNN picks its algorithms and the optimisers their state.
_STEPS_BEFORE_RECORDING = 3


class TrainStep:
    """A stage's optimisers: Muon for the kernels that the module names, and Adam for the rest."""

    def __init__(
        self, module: TrainingModule, stage: Stage, learner: nn.Module | None = None
    ) -> None:
        """`learner` wraps the module for distributed training, whose steps are not recorded."""
        self._module, self._stage, self._learner = module, stage, learner or module
        on_gpu = module.device.type == "cuda"
        self._rate = torch.zeros((), device=module.device)
        # Weights outside the stage get no gradient, so the optimisers pass over them.
        kernels = module.muon_kernels()
        others = [w for w in module.parameters() if not any(w is kernel for kernel in kernels)]
        self._optimisers: list[torch.optim.Optimizer] = [
            torch.optim.Adam(others, self._rate, (0.9, 0.99), capturable=on_gpu, fused=on_gpu)
        ]
        if kernels:
            self._optimisers.append(Muon(kernels, self._rate, module.recipe.weight_decay))
        self._stream = (
            torch.cuda.Stream(module.device) if on_gpu and self._learner is module else None
        )
        self._graph: torch.cuda.CUDAGraph | None = None
        self._steps = 0

    def state(self) -> list[dict[str, Any]]:
        """Each optimiser's running averages, for a checkpoint."""
        return [optimiser.state_dict()["state"] for optimiser in self._optimisers]

    def restore(self, states: Sequence[dict[str, Any]]) -> None:
        """Go on from what `state` returned."""
        for optimiser, state in zip(self._optimisers, states, strict=True):
            optimiser.load_state_dict({**optimiser.state_dict(), "state": state})
            optimiser.param_groups[0]["lr"] = self._rate

    # Every batch of a stage has one shape, so it pays to let cuDNN time its algorithms.
    @torch.backends.cudnn.flags(enabled=True, benchmark=True)
    def step(self, batch: Sequence[Tensor], learning_rate: float) -> Tensor:
        """Learn from a batch, and return its loss."""
        self._rate.fill_(learning_rate)
        self._steps += 1
        if self._stream is None:
            return self._learn(batch)
        if self._steps <= _STEPS_BEFORE_RECORDING:
            torch.cuda.synchronize(self._stream.device)
            with torch.cuda.stream(self._stream):
                loss = self._learn(batch)
            self._stream.synchronize()
            return loss
        if self._graph is None:
            self._graph, self._inputs = torch.cuda.CUDAGraph(), [part.clone() for part in batch]
            with torch.cuda.graph(self._graph, stream=self._stream):
                self._loss = self._learn(self._inputs)
        for recorded, part in zip(self._inputs, batch, strict=True):
            recorded.copy_(part)
        self._graph.replay()
        return self._loss.clone()

    def _learn(self, batch: Sequence[Tensor]) -> Tensor:
        self._module.zero_grad()
        loss = self._learner(self._stage, batch)
        loss.backward()
        torch.nn.utils.clip_grad_norm_(self._module.parameters(), 2.0)
        for optimiser in self._optimisers:
            optimiser.step()
        return loss.detach()
