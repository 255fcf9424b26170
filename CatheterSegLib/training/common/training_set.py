"""What a method is trained on: a user's cases, simulated ones, or both."""

import json
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path
from typing import Any

import numpy as np

from ...dataset import Dataset
from ...dataset.splits import hold_out
from ...io.models import Model
from ...utils.errors import InputError
from ...utils.progress import Progress
from .backgrounds import NO_BACKGROUNDS, Backgrounds
from .empty_volumes import MAX_SIMULATED_EMPTY, lacks_empty_cases
from .examples import Example
from .inlaid_examples import inlaid_example, plain_example
from .simulated_examples import SimulatedExamples

MIN_SIMULATED_ALONE = 4
MIN_OWN_HELD_OUT_FRACTION = 0.2
MAX_FOR_VALIDATION = 24
# Of the examples that are made of backgrounds, one in so many is a whole one, with nothing laid in.
PLAIN_EVERY = 6


@dataclass(frozen=True)
class TrainingSet:
    """Numbered examples, made on demand: the user's cases, then the simulated ones."""

    voxel_mm: float
    simulated: int = 0
    own: Dataset = ()
    seed: int = 0
    cache: Path | None = None
    """A folder in which to keep the simulated examples, so that a resumed run can skip them."""
    backgrounds: Backgrounds = NO_BACKGROUNDS
    """If there are any, every second simulated example is laid into them."""

    def __post_init__(self) -> None:
        if self.simulated < 0:
            raise InputError(f"Simulate 0 volumes or more, not {self.simulated}.")
        if not self.own and self.simulated < MIN_SIMULATED_ALONE:
            raise InputError(
                f"Training needs --cases, or at least {MIN_SIMULATED_ALONE} simulated volumes."
            )
        if self.seed < 0:
            raise InputError(f"The seed must be 0 or more, not {self.seed}.")

    def is_own(self, number: int) -> bool:
        """Whether the example is one of the user's cases, and not simulated."""
        return number < len(self.own)

    def own_and_simulated(self, numbers: Sequence[int]) -> tuple[list[int], list[int]]:
        """The numbers of each kind, in the order given."""
        return [n for n in numbers if self.is_own(n)], [n for n in numbers if not self.is_own(n)]

    def split(self, held_out_fraction: float) -> tuple[list[int], list[int]]:
        """The numbers to train on, and those to hold out. In both, the user's come first."""
        sides = hold_out(self.own, max(held_out_fraction, MIN_OWN_HELD_OUT_FRACTION), self.seed)
        own, own_held_out = ([self.own.index(case) for case in side] for side in sides)
        can_learn, can_judge = (any(case.has_instrument for case in side) for side in sides)
        order = len(self.own) + np.random.default_rng(self.seed).permutation(self.simulated)
        if not can_judge:  # so that one with an instrument is held out
            order = order[np.argsort(order < len(self.own) + self._simulator.empty, kind="stable")]
        count = max(round(held_out_fraction * self.simulated), int(not can_judge))
        if not (can_learn or len(order[count:])) or not (can_judge or len(order[:count])):
            raise InputError(
                "There is no instrument to learn from, or none to validate on. "
                "Give two groups of cases that show one, or add simulated volumes."
            )
        return own + order[count:].tolist(), own_held_out + order[:count].tolist()

    def for_validation(self, held_out: Sequence[int]) -> list[int]:
        """The user's own, if any shows an instrument: they are what the model is meant for."""
        own = self.own_and_simulated(held_out)[0]
        own.sort(key=lambda number: not self.own[number].has_instrument)
        chosen = own if own and self.own[own[0]].has_instrument else list(held_out)
        return chosen[:MAX_FOR_VALIDATION]

    def record(self, start: Model | None = None) -> dict[str, Any]:
        """For a model's file: what it has seen, which must never be used to test it. No names."""
        seen = {case.fingerprint for case in self.own}
        seen.update(start.training.get("fingerprints", ()) if start else ())
        record: dict[str, Any] = {
            "cases": self.simulated,
            "own_cases": len(self.own),
            "seed": self.seed,
        }
        earlier = start.training.get("backgrounds", ()) if start else ()
        if backgrounds := sorted({*self.backgrounds.fingerprints, *earlier}):
            record["backgrounds"] = backgrounds
        if any(case.is_group_guessed for case in self.own):
            record["guessed_groups"] = True
        return {**record, "start": start and _digest_of(start), "fingerprints": sorted(seen)}

    def digest(self, *sides: Sequence[int]) -> str:
        """Changes with the user's images, their truth and their split."""
        contents = [(case.fingerprint, case.truth_digest) for case in self.own]
        return sha256(json.dumps([contents, sides]).encode()).hexdigest()

    def example(self, number: int) -> Example:
        """Read or simulate one. The same number always gives the same example."""
        if self._is_wholly_simulated(number):
            return self._simulator.example(number - len(self.own))
        rng = np.random.default_rng([self.seed, number])
        if not self.is_own(number):
            is_plain = (number - len(self.own)) // 2 % PLAIN_EVERY == PLAIN_EVERY - 1
            make = plain_example if is_plain else inlaid_example
            return make(self.backgrounds.paths, self.voxel_mm, rng)
        return Example.from_case(self.own[number].read(), self.voxel_mm, rng)

    def examples_with_progress(
        self, numbers: Sequence[int], step: str, progress: Progress
    ) -> Iterator[Example]:
        """As `examples`, reporting each one under the name `step`."""
        for done, example in enumerate(self.examples(numbers)):
            progress(done / len(numbers), step)
            yield example

    def examples(self, numbers: Sequence[int]) -> Iterator[Example]:
        """In order. Those with real echo are never made ahead of need, or copied to disk."""
        indices = [n - len(self.own) for n in numbers if self._is_wholly_simulated(n)]
        with closing(self._simulator.examples(indices)) as simulated:
            for number in numbers:
                yield next(simulated) if self._is_wholly_simulated(number) else self.example(number)

    def _is_wholly_simulated(self, number: int) -> bool:
        index = number - len(self.own)
        return index >= 0 and not (self.backgrounds.paths and index % 2)

    @property
    def _simulator(self) -> SimulatedExamples:
        empty = min(self.simulated // 2, MAX_SIMULATED_EMPTY) if lacks_empty_cases(self.own) else 0
        return SimulatedExamples(self.voxel_mm, self.seed, self.cache, empty)


def _digest_of(model: Model) -> str:
    return sha256(b"".join(array.tobytes() for array in model.arrays.values())).hexdigest()
