"""A model that is only shown volumes with a catheter learns to find one in every volume."""

from ...dataset import Dataset

MIN_EMPTY_FRACTION = 0.2
MAX_SIMULATED_EMPTY = 12


def lacks_empty_cases(cases: Dataset) -> bool:
    """Whether there are cases, and too few of them show no instrument."""
    return sum(not case.has_instrument for case in cases) < MIN_EMPTY_FRACTION * len(cases)


def count_for_effort(effort: float) -> int:
    """How many empty volumes to simulate. A short run would not get round to more."""
    return min(max(1, round(effort * MAX_SIMULATED_EMPTY)), MAX_SIMULATED_EMPTY)
