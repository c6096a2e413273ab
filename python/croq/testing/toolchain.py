"""Running Croq's tools once for each input, or replaying what they gave elsewhere."""

import hashlib
import json
import os
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from croq._capi import PREFIX

TOOLS = PREFIX / "bin"


class CompileError(Exception):
    """A tool failed."""

    def __init__(self, status: int, stderr: str) -> None:
        super().__init__(f"exit status {status}\n{stderr}")
        self.status, self.stderr = status, stderr


class Toolchain:
    """Keeps the outcome of each command in `store`, which processes may share.

    A store that was filled on one machine serves on another with no compiler.
    It does not notice a new compiler, so it is good for one run.
    """

    def __init__(self, store: Path) -> None:
        self.store = store.absolute()

    def run(
        self, command: Sequence[str], files: Mapping[str, bytes], include: Path | None = None
    ) -> Path:
        """Runs a tool among `files`. Returns that directory, with `stdout` and `stderr` added."""
        job = json.dumps([command, {name: data.hex() for name, data in files.items()}])
        directory = self.store / hashlib.sha256(job.encode()).hexdigest()[:24]
        if not directory.exists():
            self._record([*command, *(["-I", str(include)] if include else [])], files, directory)
        if status := int((directory / "status").read_text()):
            raise CompileError(status, (directory / "stderr").read_text(errors="replace"))
        return directory

    def _record(self, command: Sequence[str], files: Mapping[str, bytes], target: Path) -> None:
        tool = TOOLS / command[0]
        if not tool.exists():
            raise FileNotFoundError(f"{tool} is not built, and {self.store} lacks {command}")
        self.store.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=self.store) as scratch:
            work = Path(scratch) / "work"
            work.mkdir()
            for name, data in files.items():
                (work / name).write_bytes(data)
            process = subprocess.run(
                [tool, *command[1:]],
                cwd=work,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                check=False,
            )
            (work / "stdout").write_bytes(process.stdout)
            (work / "stderr").write_bytes(process.stderr)
            (work / "status").write_text(str(process.returncode))
            try:
                os.rename(work, target)
            except OSError:
                # Another process may have done the same job meanwhile.
                if not target.exists():
                    raise


@dataclass(frozen=True)
class Program:
    """A source file, or source text that is given the name kernel`suffix`, with its options."""

    toolchain: Toolchain
    source: str | Path
    arch: str = "sm_90a"
    defines: Mapping[str, object] | None = None
    flags: Sequence[str] = ()
    suffix: str = ".co"

    def emit(self, kind: str) -> Path:
        """The output of `croq build --emit kind`."""
        if isinstance(self.source, Path):
            name, text = self.source.name, self.source.read_bytes()
            include = self.source.absolute().parent
        else:
            name, text, include = f"kernel{self.suffix}", self.source.encode(), None
        command = ["croq", "build", name, "--emit", kind, "-o", "out", "--arch", self.arch]
        for macro, value in (self.defines or {}).items():
            command += ["-D", f"{macro}={value}"]
        return self.toolchain.run([*command, *self.flags], {name: text}, include) / "out"
