"""The results as Markdown: each ratio beside its target, then all times, then what went wrong."""

import statistics
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from cases import CASES
from cases.base import Case, Size, Target
from results import CROQ, Result, Results, Trial


class Score(NamedTuple):
    """Croq's speed relative to `against`."""

    case: str
    size: str
    against: str
    ratio: float | None
    target: float

    @property
    def verdict(self) -> str:
        if self.ratio is None:
            return "not measured"
        return "met" if self.ratio >= self.target else "MISSED"


def format_size(size: Size) -> str:
    return "x".join(map(str, size))


def get_ratio(result: Result | None, peers: Sequence[str]) -> float | None:
    """To the fastest of `peers`. It takes all of them, since the absent one may be the fastest."""
    seconds = [result.get_seconds(name) if result else None for name in [CROQ, *peers]]
    ours, *theirs = known = [time for time in seconds if time] or [0]
    return min(theirs) / ours if len(known) == len(seconds) else None


def score(results: Results, case: Case, target: Target) -> Iterator[Score]:
    against = " or ".join(target.peers)
    ratios = [get_ratio(results.by_job.get((case.name, s)), target.peers) for s in target.sizes]
    for size, ratio in zip(target.sizes, ratios, strict=True):
        yield Score(case.name, format_size(size), against, ratio, target.floor or target.ratio)
    if target.floor:
        known = [ratio for ratio in ratios if ratio]
        mean = statistics.geometric_mean(known) if known == ratios else None
        yield Score(case.name, f"geometric mean of {len(ratios)}", against, mean, target.ratio)


def list_scores(results: Results) -> list[Score]:
    return [s for case in CASES.values() for t in case.targets for s in score(results, case, t)]


def format_table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(header, *rows, strict=True)]
    lines = [header, ["-" * width for width in widths], *rows]
    cells = (map(str.ljust, (cell.replace("|", "\\|") for cell in line), widths) for line in lines)
    return "".join(f"| {' | '.join(line)} |\n" for line in cells)


def format_scores(scores: Sequence[Score]) -> str:
    rows = [
        (*s[:3], "" if s.ratio is None else f"{s.ratio:.3f}", f"{s.target:.2f}", s.verdict)
        for s in scores
    ]
    return format_table(["Case", "Size", "Against", "Ratio", "Target", "Verdict"], rows)


def format_time(result: Result, trial: Trial) -> list[str]:
    assert trial.seconds
    case, ours = CASES[result.case], result.get_seconds(CROQ)
    is_untuned = trial.contender == CROQ and trial is not result.find_winner(CROQ)
    rate = case.work(*result.size) / trial.seconds / 1e12
    return [
        result.case,
        format_size(result.size),
        trial.contender + " untuned" * is_untuned,
        f"{trial.seconds * 1e6:.2f}",
        f"{trial.spread:.1%}",
        f"{rate:.4g} {case.unit}" if case.unit else "",
        f"{trial.seconds / ours:.3f}" if ours else "",
        "" if trial.error is None else f"{trial.error:.0e}",
        trial.variant,
    ]


def list_troubles(result: Result) -> Iterator[list[str]]:
    """Each failure, and each contender of which no variant ran."""
    if not result.uses_graphs:
        yield [result.case, format_size(result.size), "All", "timed with no CUDA graph"]
    settled = {trial.contender for trial in result.trials if trial.status != "skipped"}
    for trial in result.trials:
        if trial.status == "FAILED" or trial.contender not in settled:
            settled.add(trial.contender)
            name = f"{trial.contender} {trial.variant}"
            yield [result.case, format_size(result.size), name, f"{trial.status}: {trial.reason}"]


def summarize(result: Result) -> str:
    """A line for the progress of a run."""
    right = sum(trial.status == "ok" for trial in result.trials)
    parts = [f"{result.case} {format_size(result.size)}: {right} right"]
    for name in dict.fromkeys(trial.contender for trial in result.trials):
        if seconds := result.get_seconds(name):
            parts.append(f"{name} {seconds * 1e6:.1f} us")
    return "\n  ".join([", ".join(parts), *(": ".join(row[2:]) for row in list_troubles(result))])


def format_report(results: Results) -> str:
    known = [r for name in CASES for r in results.by_job.values() if r.case == name]
    times = [format_time(r, trial) for r in known for trial in r.trials if trial.seconds]
    troubles = [row for result in known for row in list_troubles(result)]
    parts = [f"# {results.device}\n", f"With {results.software}.\n", "## Targets\n"]
    parts.append(format_scores(list_scores(results)))
    if times:
        header = ["Case", "Size", "Contender", "µs", "Spread", "Rate"]
        header += ["Time over Croq's", "Error", "Variant"]
        parts += ["## Times\n", format_table(header, times)]
    if troubles:
        header = ["Case", "Size", "Contender", "Outcome"]
        parts += ["## Remarks\n", format_table(header, troubles)]
    return "\n".join(parts)
