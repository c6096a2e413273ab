"""Time on the host."""

import statistics
import time
from collections.abc import Callable


def measure(
    action: Callable[[], object], runs: int, clock: Callable[[], float] = time.perf_counter
) -> list[float]:
    """Seconds for each of `runs` runs, after one to warm up."""
    action()
    samples = []
    for _ in range(runs):
        start = clock()
        action()
        samples.append(clock() - start)
    return samples


def report(label: str, samples: list[float], scale: float, unit: str) -> None:
    low, median, high = (f(samples) * scale for f in (min, statistics.median, max))
    print(f"{label:<44}{median:9.3f} {unit}  (median of {len(samples)}, {low:.3f} to {high:.3f})")
