"""What was measured on one device, and its file."""

import json
import re
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Literal

from cases.base import Size

CROQ = "Croq"


@dataclass
class Trial:
    """One variant of one contender, at one size."""

    contender: str
    variant: str
    status: Literal["ok", "skipped", "FAILED"] = "ok"
    reason: str = ""
    error: float | None = None
    # Medians of the tuning rounds, and for finalists of the rounds that count.
    tuning_seconds: float | None = None
    seconds: float | None = None
    # The interquartile range, as a fraction of `seconds`.
    spread: float | None = None


@dataclass
class Result:
    case: str
    size: Size
    date: str
    # The first is Croq's untuned variant.
    trials: list[Trial]
    uses_graphs: bool = True

    @property
    def has_failed(self) -> bool:
        return any(trial.status == "FAILED" for trial in self.trials)

    def find_winner(self, contender: str) -> Trial | None:
        """The variant that tuning chose, unless it has failed since."""
        finalists = [t for t in self.trials if t.contender == contender and t.seconds]
        return min(finalists, key=lambda trial: trial.tuning_seconds or 0, default=None)

    def get_seconds(self, contender: str) -> float | None:
        winner = self.find_winner(contender)
        return winner.seconds if winner else None


@dataclass
class Results:
    """Each device has its own files in `directory`, and a run adds to what they hold."""

    directory: Path
    device: str
    software: str
    by_job: dict[tuple[str, Size], Result] = field(default_factory=dict)

    def get_path(self, suffix: str) -> Path:
        return self.directory / (re.sub(r"[^A-Za-z0-9]+", "-", self.device).strip("-") + suffix)

    def add(self, result: Result) -> None:
        self.by_job[result.case, result.size] = result

    def load(self) -> None:
        if self.get_path(".json").exists():
            for entry in json.loads(self.get_path(".json").read_text())["results"]:
                trials = [Trial(**trial) for trial in entry["trials"]]
                self.add(Result(**entry | {"size": tuple(entry["size"]), "trials": trials}))

    def save(self) -> None:
        results = [asdict(result) for result in self.by_job.values()]
        content = {"device": self.device, "software": self.software, "results": results}
        self.write(".json", json.dumps(content, indent=1).encode() + b"\n")

    def write(self, suffix: str, content: bytes) -> None:
        """The file is whole at every moment, since a run may be cut off."""
        self.directory.mkdir(parents=True, exist_ok=True)
        partial = self.get_path(f"{suffix}.partial")
        partial.write_bytes(content)
        partial.replace(self.get_path(suffix))
