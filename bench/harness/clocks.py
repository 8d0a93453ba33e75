"""Turns repeated timings into one figure. All times are in microseconds."""

import statistics
import time
from collections.abc import Callable, Sequence

# Runs something a given number of times and returns each run's time.
Sampler = Callable[[int], Sequence[float]]

FEWEST_RUNS, MOST_RUNS = 5, 201
BUDGET = 4_000
SLOW = 50_000  # Anything that takes this long varies little, and one run serves.


def median_time(sample: Sampler, effort: int) -> float:
    """Warms up, then fits the number of runs to the time that one takes."""
    trial_run = sample(2)[1]
    runs = min(max(FEWEST_RUNS if trial_run < SLOW else 1, int(BUDGET / trial_run)), MOST_RUNS)
    return statistics.median(sample(runs * effort))


def wall_time(work: Callable[[], object]) -> float:
    start = time.perf_counter_ns()
    work()
    return (time.perf_counter_ns() - start) / 1e3


def repeated(time_once: Callable[[], float]) -> Sampler:
    return lambda runs: [time_once() for _ in range(runs)]
